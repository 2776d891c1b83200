//! Gathers hits from many threads.
//!
//! Hits wait until there is a batch of 64 tests. The thread that completes a batch slices it, and
//! splits the shared partition by the slices. So memory follows the result: at most a few batches
//! of raw hits are held at once.

use bstr::BString;
use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::coverage::{Coverage, Run, SourceFile};
use super::ids::GroupId;
use super::marks::Lines;
use super::partition::Partition;
use super::relocate::Relocation;
use super::slicer::{BATCH, PAGE, Slicer, TestHits, Word};
use super::source_path::SourcePath;
use super::words::ones;

/// Tests held back from a batch, because more of their hits may still be on the way.
const STRAGGLERS: usize = 4;
/// A batch goes early once it holds this many words.
const MOST_PENDING_WORDS: usize = 1 << 22;
/// Stands in a table for an id that is not known yet.
pub(super) const UNKNOWN: u32 = u32::MAX;

/// 64 neighbouring lines of a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Page {
    pub file: u32,
    /// The number of its first line, divided by 64.
    pub number: u32,
}

/// A page of a known file.
#[derive(Clone, Copy)]
struct FilePage {
    first_line: u32,
    id: u32,
}

/// The files and pages so far. The id of each is its place, which depends on the threads' timing.
#[derive(Default)]
struct Ids {
    files: IndexSet<BString, RandomState>,
    pages: IndexSet<Page, RandomState>,
}

/// The hits that wait for a batch.
#[derive(Default)]
struct Pending {
    tests: IndexMap<String, TestHits, RandomState>,
    words: usize,
    /// A hash of each name so far.
    seen: HashSet<u64>,
}

/// Up to 64 tests, each with its hits.
struct Batch {
    names: Vec<String>,
    hits: Vec<TestHits>,
}

/// What one writer remembers, so that it rarely needs a lock. The next writer inherits it.
#[derive(Default)]
pub(super) struct WriterCache {
    /// The id for each path, as the input spells it.
    pub files: HashMap<Vec<u8>, u32>,
    /// For each file's id, the ids of its pages, by their numbers.
    pub pages: Vec<Vec<u32>>,
    /// For each page's id, the lines that were listed and not hit.
    pub missed: Vec<u64>,
    pub slicer: Slicer,
}

/// Builds [`Coverage`] from hits that arrive in any order, on any thread.
///
/// ```
/// let builder = ctsel_core::index::CoverageBuilder::default();
/// builder.add("quick", [("src/a.c", 1..=3)]);
/// builder.add("broad", [("src/a.c", 1..=9), ("src/b.c", 5..=6)]);
/// assert_eq!(builder.finish().group_sizes(), [3, 8]);
/// ```
#[derive(Default)]
pub struct CoverageBuilder {
    pub(crate) relocation: Relocation,
    ids: Mutex<Ids>,
    pending: Mutex<Pending>,
    partition: Mutex<Partition>,
    pub(super) idle_caches: Mutex<Vec<WriterCache>>,
}

impl CoverageBuilder {
    pub(crate) fn relocating(relocation: Relocation) -> Self {
        Self {
            relocation,
            ..Self::default()
        }
    }

    pub(crate) fn tests_so_far(&self) -> usize {
        self.pending.lock().seen.len()
    }

    /// The id of the file that an input spells so.
    pub(super) fn file_id(&self, spelling: &[u8]) -> u32 {
        let path = self.relocation.apply(spelling);
        let (id, _) = self.ids.lock().files.insert_full(path);
        id as u32
    }

    pub(super) fn file_path(&self, id: u32) -> BString {
        self.ids.lock().files[id as usize].clone()
    }

    pub(super) fn page_id(&self, page: Page) -> u32 {
        let (id, _) = self.ids.lock().pages.insert_full(page);
        id as u32
    }

    /// Takes some hits of a test. If they complete a batch, this thread works it in.
    pub(super) fn submit(&self, test: &str, words: Vec<Word>, slicer: &mut Slicer) {
        let mut pending = self.pending.lock();
        pending.add(test, words);
        if pending.is_full() {
            let batch = pending.take_batch();
            drop(pending);
            self.absorb(batch, slicer);
        }
    }

    fn absorb(&self, batch: Batch, slicer: &mut Slicer) {
        let pages = self.ids.lock().pages.len();
        let slices = slicer.slice(&batch.hits, pages);
        // The raw hits go before the wait for the lock.
        drop(batch.hits);
        self.partition.lock().refine(batch.names, &slices, pages);
    }

    /// The coverage of everything that was added.
    pub fn finish(self) -> Coverage {
        let (coverage, _) = self.finish_with_missed();
        coverage
    }

    /// Also returns the lines that some input listed as missed.
    pub(crate) fn finish_with_missed(self) -> (Coverage, Lines) {
        let mut caches = std::mem::take(&mut *self.idle_caches.lock());
        let slicer = caches
            .first_mut()
            .map(|cache| std::mem::take(&mut cache.slicer));
        self.absorb_the_rest(slicer.unwrap_or_default());
        let missed_by_writer: Vec<Vec<u64>> =
            caches.into_iter().map(|cache| cache.missed).collect();

        let partition = self.partition.into_inner();
        let mut numbering = GroupNumbering::new(partition.class_count());
        let mut missed = Lines::default();
        let mut files = Vec::new();
        for (path, pages) in self.ids.into_inner().into_sorted_files() {
            missed.add(&path, missed_lines(&pages, &missed_by_writer));
            let mut file = SourceFile::new(SourcePath::new(path));
            for page in &pages {
                for line in partition.lines(page.id) {
                    let group = numbering.group_of(line.class);
                    file.push(Run::of_line(page.first_line + line.offset, group));
                }
            }
            files.push(file);
        }

        let columns = partition.into_columns(&numbering.classes);
        (
            Coverage::assemble(files, columns, numbering.classes.len()),
            missed,
        )
    }

    fn absorb_the_rest(&self, mut slicer: Slicer) {
        let mut pending = self.pending.lock();
        while !pending.tests.is_empty() {
            self.absorb(pending.take_batch(), &mut slicer);
        }
    }
}

impl Pending {
    fn add(&mut self, test: &str, words: Vec<Word>) {
        self.words += words.len();
        self.seen.insert(xxh3_64(test.as_bytes()));
        self.tests.entry(test.to_owned()).or_default().push(words);
    }

    fn is_full(&self) -> bool {
        self.tests.len() >= BATCH + STRAGGLERS || self.words >= MOST_PENDING_WORDS
    }

    /// The tests that have waited longest.
    fn take_batch(&mut self) -> Batch {
        let size = self.tests.len().min(BATCH);
        let (names, hits) = self.tests.drain(..size).unzip();
        self.words = self.tests.values().flatten().map(Vec::len).sum();
        Batch { names, hits }
    }
}

impl Ids {
    /// Each path with its pages, both in an order that does not depend on the threads' timing.
    fn into_sorted_files(self) -> Vec<(BString, Vec<FilePage>)> {
        let mut pages_of = vec![Vec::new(); self.files.len()];
        for (id, page) in (0..).zip(&self.pages) {
            let first_line = page.number * PAGE;
            pages_of[page.file as usize].push(FilePage { first_line, id });
        }
        for pages in &mut pages_of {
            pages.sort_unstable_by_key(|page| page.first_line);
        }

        let mut files: Vec<_> = self.files.into_iter().zip(pages_of).collect();
        files.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        files
    }
}

/// Makes groups of the classes that hold lines, in the order in which they are first asked for.
struct GroupNumbering {
    /// For each class, its group.
    groups: Vec<u32>,
    /// For each group, its class.
    classes: Vec<u32>,
}

impl GroupNumbering {
    fn new(class_count: usize) -> Self {
        Self {
            groups: vec![UNKNOWN; class_count],
            classes: Vec::new(),
        }
    }

    #[inline]
    fn group_of(&mut self, class: u32) -> GroupId {
        let group = &mut self.groups[class as usize];
        if *group == UNKNOWN {
            *group = self.classes.len() as u32;
            self.classes.push(class);
        }
        GroupId(*group)
    }
}

/// The lines of these pages that any writer saw listed and not hit.
fn missed_lines(pages: &[FilePage], by_writer: &[Vec<u64>]) -> impl Iterator<Item = u32> {
    pages.iter().flat_map(move |page| {
        let words = by_writer
            .iter()
            .filter_map(|missed| missed.get(page.id as usize));
        let lines = words.fold(0, |all, lines| all | lines);
        ones(lines).map(|offset| page.first_line + offset)
    })
}

#[cfg(test)]
mod tests {
    use ctsel_base::path::LAST_LINE;

    use super::super::samples::{hits, random_hits};
    use super::*;

    #[test]
    fn every_hit_comes_back() {
        let expected = random_hits(&mut fastrand::Rng::with_seed(1), 300);
        assert_eq!(Coverage::of(&expected).hits(), expected);
        let far = [1, 63, 64, 65_535, 65_536, 65_537, LAST_LINE];
        let given = hits(&[
            ("a", &[&far[..], &[0, LAST_LINE + 1]].concat()),
            ("b", &far[2..]),
        ]);
        assert_eq!(
            Coverage::of(&given).hits(),
            hits(&[("a", &far), ("b", &far[2..])])
        );
    }

    #[test]
    fn lines_that_any_writer_missed_are_kept() {
        let builder = CoverageBuilder::default();
        for (mut writer, missed) in [
            (builder.writer(), [0, 2, 130]),
            (builder.writer(), [2, 3, 200]),
        ] {
            writer.open_file(b"f");
            writer.line(1, true);
            for line in missed {
                writer.line(line, false);
            }
            writer.submit_as("a");
        }
        let (_, missed) = builder.finish_with_missed();
        assert_eq!(missed.of(b"f"), Some(&[2, 3, 130, 200].into()));
    }

    #[test]
    fn raw_hits_do_not_pile_up() {
        let builder = CoverageBuilder::default();
        let waiting = |test: usize| {
            builder.add(&test.to_string(), [("f", [1, 99])]);
            builder.pending.lock().tests.len()
        };
        assert!(
            (0..70)
                .map(waiting)
                .eq((1..BATCH + STRAGGLERS).chain(STRAGGLERS..7))
        );
        assert_eq!(
            (builder.tests_so_far(), builder.pending.lock().words),
            (70, 12)
        );
        builder.pending.lock().words = MOST_PENDING_WORDS - 4;
        assert_eq!([70, 71].map(waiting), [7, 0]);
    }
}
