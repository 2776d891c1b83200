//! Gathers hits from many threads. Memory follows the result: at most a few batches of raw hits are held at once.

use bstr::BString;
use ctsel_base::path::LAST_LINE;
use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use parking_lot::Mutex;

use super::coverage::{Coverage, Run, SourceFile};
use super::ids::GroupId;
use super::marks::Lines;
use super::partition::{BATCH, Partition, Slicer, Word, ones};
use super::relocate::Relocation;
use super::source_path::SourcePath;

/// Tests held back from a batch, because more of their hits may still be on the way.
const STRAGGLERS: usize = 4;
/// A batch goes early once it holds this many words.
const MOST_PENDING_WORDS: usize = 1 << 22;
/// Pages below this are found in a table, the others in a map.
const TABLED_PAGES: u32 = 1 << 10;
const UNKNOWN: u32 = u32::MAX;

#[derive(Default)]
struct Places {
    files: IndexSet<BString, RandomState>,
    /// A file, and the line number divided by 64.
    pages: IndexSet<(u32, u32), RandomState>,
}

#[derive(Default)]
struct Pending {
    tests: IndexMap<String, Vec<Vec<Word>>, RandomState>,
    words: usize,
    /// A hash of each name so far.
    seen: HashSet<u64>,
}

/// What one thread remembers, so that it rarely needs a lock.
#[derive(Default)]
struct Desk {
    /// Paths as the input spells them.
    files: HashMap<Vec<u8>, u32>,
    pages: Vec<Vec<u32>>,
    missed: Vec<u64>,
    slicer: Slicer,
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
    places: Mutex<Places>,
    pending: Mutex<Pending>,
    partition: Mutex<Partition>,
    idle_desks: Mutex<Vec<Desk>>,
}

impl CoverageBuilder {
    pub(crate) fn relocating(relocation: Relocation) -> Self {
        Self {
            relocation,
            ..Self::default()
        }
    }

    /// Records that `test` hit these lines of these files. Line 0 and lines past [`LAST_LINE`] are left out.
    pub fn add<P: AsRef<[u8]>, L: IntoIterator<Item = u32>>(
        &self,
        test: &str,
        files: impl IntoIterator<Item = (P, L)>,
    ) {
        let mut writer = self.writer();
        for (path, lines) in files {
            writer.open_file(path.as_ref());
            lines
                .into_iter()
                .filter(|&line| line <= LAST_LINE)
                .for_each(|line| writer.line(line, true));
        }
        writer.submit_as(test);
    }

    /// The coverage of everything that was added.
    pub fn finish(self) -> Coverage {
        self.finish_with_missed().0
    }

    pub(crate) fn tests_so_far(&self) -> usize {
        self.pending.lock().seen.len()
    }

    pub fn writer(&self) -> Writer<'_> {
        let desk = self.idle_desks.lock().pop().unwrap_or_default();
        Writer {
            builder: self,
            desk,
            file: 0,
            page: 0,
            hit: 0,
            listed: 0,
            words: Vec::new(),
        }
    }

    fn absorb(&self, batch: Vec<(String, Vec<Vec<Word>>)>, slicer: &mut Slicer) {
        let (names, words): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let pages = self.places.lock().pages.len();
        let slices = slicer.slice(&words, pages);
        drop(words);
        self.partition.lock().refine(names, &slices, pages);
    }

    /// Also returns the lines that some input listed as missed.
    pub(crate) fn finish_with_missed(self) -> (Coverage, Lines) {
        let mut desks = std::mem::take(&mut *self.idle_desks.lock());
        let mut slicer = desks
            .first_mut()
            .map(|desk| std::mem::take(&mut desk.slicer))
            .unwrap_or_default();
        let mut rest: Vec<_> = self.pending.lock().tests.drain(..).collect();
        while !rest.is_empty() {
            self.absorb(
                rest.split_off(rest.len().saturating_sub(BATCH)),
                &mut slicer,
            );
        }
        let all_missed: Vec<Vec<u64>> = desks.into_iter().map(|desk| desk.missed).collect();
        drop(slicer);

        let (places, partition) = (self.places.into_inner(), self.partition.into_inner());
        let mut pages_of = vec![Vec::new(); places.files.len()];
        for (id, &(file, page)) in (0u32..).zip(&places.pages) {
            pages_of[file as usize].push((page, id));
        }
        let mut sorted: Vec<_> = places.files.into_iter().zip(pages_of).collect();
        sorted.sort_unstable();

        let mut missed = Lines::default();
        let mut group_of = vec![UNKNOWN; partition.class_count()];
        let mut groups = Vec::new();
        let mut files = Vec::new();
        for (path, mut pages) in sorted {
            pages.sort_unstable();
            let mut file = SourceFile {
                path: SourcePath::new(path),
                runs: Vec::new(),
            };
            for &(page, id) in &pages {
                for (offset, class) in partition.lines(id) {
                    let group = &mut group_of[class as usize];
                    if *group == UNKNOWN {
                        *group = groups.len() as u32;
                        groups.push(class);
                    }
                    file.push(Run {
                        start: page * 64 + offset,
                        end: page * 64 + offset + 1,
                        group: GroupId(*group),
                    });
                }
            }
            let missed_lines = pages.iter().flat_map(|&(page, id)| {
                let lines = all_missed
                    .iter()
                    .filter_map(|missed| missed.get(id as usize))
                    .fold(0, |a, b| a | b);
                ones(lines).map(move |offset| page * 64 + offset)
            });
            missed.add(&file.path, missed_lines);
            files.push(file);
        }
        (
            Coverage::assemble(files, partition.into_columns(&groups), groups.len()),
            missed,
        )
    }
}

/// One thread's way into a builder: open a file, give its lines, and in the end name the test.
pub struct Writer<'a> {
    builder: &'a CoverageBuilder,
    desk: Desk,
    file: u32,
    page: u32,
    hit: u64,
    listed: u64,
    words: Vec<Word>,
}

impl Writer<'_> {
    pub fn open_file(&mut self, path: &[u8]) {
        self.close_page();
        self.file = self.desk.files.get(path).copied().unwrap_or_else(|| {
            let relocated = self.builder.relocation.apply(path);
            let id = self.builder.places.lock().files.insert_full(relocated).0;
            self.desk.files.insert(path.to_owned(), id as u32);
            self.desk
                .pages
                .resize(self.desk.pages.len().max(id + 1), Vec::new());
            id as u32
        });
    }

    /// The open file's path, as the index will have it.
    pub fn file_path(&self) -> BString {
        self.builder.places.lock().files[self.file as usize].clone()
    }

    #[inline(always)]
    pub fn line(&mut self, line: u32, hit: bool) {
        if line / 64 != self.page {
            self.close_page();
            self.page = line / 64;
        }
        self.listed |= 1 << (line % 64);
        self.hit |= u64::from(hit) << (line % 64);
    }

    fn close_page(&mut self) {
        // Lines count from 1.
        let real = !u64::from(self.page == 0);
        let (hit, listed) = (
            std::mem::take(&mut self.hit) & real,
            std::mem::take(&mut self.listed) & real,
        );
        if listed == 0 {
            return;
        }
        let page = match self.desk.pages[self.file as usize].get(self.page as usize) {
            Some(&id) if id != UNKNOWN => id,
            _ => self.look_up_page(),
        };
        if hit != 0 {
            self.words.push(Word { page, lines: hit });
        }
        if listed != hit {
            let missed = &mut self.desk.missed;
            missed.resize(missed.len().max(page as usize + 1), 0);
            missed[page as usize] |= listed & !hit;
        }
    }

    #[cold]
    fn look_up_page(&mut self) -> u32 {
        let id = self
            .builder
            .places
            .lock()
            .pages
            .insert_full((self.file, self.page))
            .0 as u32;
        if self.page < TABLED_PAGES {
            let table = &mut self.desk.pages[self.file as usize];
            table.resize(table.len().max(self.page as usize + 1), UNKNOWN);
            table[self.page as usize] = id;
        }
        id
    }

    /// The hits since the last call, for a test that is named later.
    pub fn take(&mut self) -> Vec<Word> {
        self.close_page();
        let words = self.words.clone();
        self.words.clear();
        words
    }

    /// Books the hits since the last call to `test`.
    pub fn submit_as(&mut self, test: &str) {
        let words = self.take();
        self.submit(test, words);
    }

    pub fn submit(&mut self, test: &str, words: Vec<Word>) {
        let mut pending = self.builder.pending.lock();
        pending.words += words.len();
        pending
            .seen
            .insert(xxhash_rust::xxh3::xxh3_64(test.as_bytes()));
        pending
            .tests
            .entry(test.to_owned())
            .or_default()
            .push(words);
        if pending.tests.len() < BATCH + STRAGGLERS && pending.words < MOST_PENDING_WORDS {
            return;
        }
        let size = pending.tests.len().min(BATCH);
        let batch: Vec<_> = pending.tests.drain(..size).collect();
        pending.words = pending.tests.values().flatten().map(Vec::len).sum();
        drop(pending);
        self.builder.absorb(batch, &mut self.desk.slicer);
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        self.builder
            .idle_desks
            .lock()
            .push(std::mem::take(&mut self.desk));
    }
}

#[cfg(test)]
mod tests {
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
            missed.into_iter().for_each(|line| writer.line(line, false));
            writer.submit_as("a");
        }
        assert_eq!(
            builder.finish_with_missed().1.of(b"f"),
            Some(&[2, 3, 130, 200].into())
        );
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

    #[test]
    fn a_far_line_takes_no_table_of_pages() {
        let builder = CoverageBuilder::default();
        let mut writer = builder.writer();
        writer.open_file(b"f");
        [64, 64 * TABLED_PAGES, LAST_LINE, 1]
            .into_iter()
            .for_each(|line| writer.line(line, true));
        assert_eq!((writer.take().len(), writer.desk.pages[0].len()), (4, 2));
    }
}
