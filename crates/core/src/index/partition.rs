//! Exact grouping: classes of lines are split, 64 tests at a time, until each holds the lines of one set of tests.
//!
//! Lines live in pages of 64, so one word holds what a test hit in a page. A class is a node in a tree: its parent
//! is the class that it was split from, and its mask says which tests of one batch hit it.

use foldhash::HashMap;
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::coverage::bitmap_of_sorted;

/// The tests in a batch: one for each bit of a mask.
pub(super) const BATCH: usize = 64;
const UNHIT: u32 = 0;

/// Some lines of one page.
#[derive(Clone, Copy, Default)]
pub struct Word {
    pub page: u32,
    pub lines: u64,
}

/// Lines of one page that the same tests of a batch hit.
pub(super) struct Slice {
    page: u32,
    lines: u64,
    tests: u64,
}

/// The positions of a word's set bits, lowest first.
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        (word != 0).then(|| {
            let bit = word.trailing_zeros();
            word &= word - 1;
            bit
        })
    })
}

/// Turns the words of up to 64 tests into slices. It keeps its buffers between batches.
#[derive(Default)]
pub(super) struct Slicer {
    cursor: Vec<u32>,
    lines: Vec<u64>,
    tests: Vec<u8>,
}

impl Slicer {
    pub fn slice(&mut self, batch: &[Vec<Vec<Word>>], pages: usize) -> Vec<Slice> {
        let touched = self.sort_by_page(batch, pages);
        let mut slices = Vec::new();
        let mut start = 0;
        for page in touched {
            let end = std::mem::take(&mut self.cursor[page as usize]) as usize;
            let (lines, tests) = (&self.lines[start..end], &self.tests[start..end]);
            let mut left = lines.iter().fold(0, |all, lines| all | lines);
            while left != 0 {
                // Take the first line that is left, with every line that the same tests hit.
                let line = left.trailing_zeros();
                let mut slice = Slice {
                    page,
                    lines: left,
                    tests: 0,
                };
                for (&lines, &test) in lines.iter().zip(tests) {
                    let hit = lines >> line & 1;
                    slice.tests |= hit << test;
                    slice.lines &= lines ^ hit.wrapping_sub(1);
                }
                left &= !slice.lines;
                slices.push(slice);
            }
            start = end;
        }
        slices
    }

    /// A counting sort that visits only the pages in use. It leaves each page's cursor at the end of its words.
    fn sort_by_page(&mut self, batch: &[Vec<Vec<Word>>], pages: usize) -> Vec<u32> {
        self.cursor.resize(pages, 0);
        let mut touched = Vec::new();
        for word in batch.iter().flatten().flatten() {
            let count = &mut self.cursor[word.page as usize];
            if *count == 0 {
                touched.push(word.page);
            }
            *count += 1;
        }
        let mut total = 0;
        for &page in &touched {
            total += std::mem::replace(&mut self.cursor[page as usize], total);
        }
        self.lines.resize(total as usize, 0);
        self.tests.resize(total as usize, 0);
        for (test, parts) in batch.iter().enumerate() {
            for word in parts.iter().flatten() {
                let at = &mut self.cursor[word.page as usize];
                self.lines[*at as usize] = word.lines;
                self.tests[*at as usize] = test as u8;
                *at += 1;
            }
        }
        touched
    }
}

#[derive(Clone, Copy)]
struct Class {
    parent: u32,
    batch: u32,
    tests: u64,
}

/// The class of every line that has been hit so far.
pub(super) struct Partition {
    /// For each page, its lines by class.
    pages: Vec<Vec<(u64, u32)>>,
    classes: Vec<Class>,
    batches: Vec<Vec<String>>,
    children: HashMap<(u32, u64), u32>,
}

impl Default for Partition {
    fn default() -> Self {
        let root = Class {
            parent: UNHIT,
            batch: 0,
            tests: 0,
        };
        Self {
            pages: Vec::new(),
            classes: vec![root],
            batches: Vec::new(),
            children: HashMap::default(),
        }
    }
}

impl Partition {
    /// Splits every class by what the tests `names` hit.
    pub fn refine(&mut self, names: Vec<String>, slices: &[Slice], pages: usize) {
        let batch = self.batches.len() as u32;
        self.batches.push(names);
        self.pages.resize(pages.max(self.pages.len()), Vec::new());
        self.children.clear();
        let mut child = |parent: u32, tests: u64| {
            *self.children.entry((parent, tests)).or_insert_with(|| {
                self.classes.push(Class {
                    parent,
                    batch,
                    tests,
                });
                self.classes.len() as u32 - 1
            })
        };
        for slice in slices {
            let parts = &mut self.pages[slice.page as usize];
            let mut left = slice.lines;
            for at in 0..parts.len() {
                let (lines, class) = parts[at];
                let both = lines & left;
                if both == 0 {
                    continue;
                }
                parts[at] = (both, child(class, slice.tests));
                if both != lines {
                    parts.push((lines & !both, class));
                }
                left &= !both;
                if left == 0 {
                    break;
                }
            }
            if left != 0 {
                parts.push((left, child(UNHIT, slice.tests)));
            }
        }
    }

    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    /// The class of each line of a page that has one, in line order.
    pub fn lines(&self, page: u32) -> impl Iterator<Item = (u32, u32)> {
        let mut class_of = [UNHIT; 64];
        let mut hit = 0;
        for &(lines, class) in self.pages.get(page as usize).into_iter().flatten() {
            hit |= lines;
            ones(lines).for_each(|line| class_of[line as usize] = class);
        }
        ones(hit).map(move |line| (line, class_of[line as usize]))
    }

    /// The groups that each test hit, where group `g` is the class `groups[g]`. A name may come more than once.
    pub fn into_columns(self, groups: &[u32]) -> Vec<(String, RoaringBitmap)> {
        let Self {
            classes, batches, ..
        } = self;
        // Every group climbs the tree. The latest batch goes first, so that only one step of each is held at a time.
        let mut waiting = vec![Vec::new(); batches.len()];
        for (group, &class) in groups.iter().enumerate() {
            waiting[classes[class as usize].batch as usize].push((group as u32, class));
        }
        let steps = batches.into_iter().enumerate().rev().map(|(batch, names)| {
            let members: Vec<(u32, u32)> = std::mem::take(&mut waiting[batch]);
            for &(group, class) in &members {
                let parent = classes[class as usize].parent;
                if parent != UNHIT {
                    waiting[classes[parent as usize].batch as usize].push((group, parent));
                }
            }
            (names, members)
        });
        let columns = steps.par_bridge().flat_map_iter(|(names, mut members)| {
            // A stable sort is the quicker here, since the members arrive in sorted stretches.
            members.sort_by_key(|&(group, _)| group);
            let mut hit = vec![Vec::new(); names.len()];
            for (group, class) in members {
                ones(classes[class as usize].tests).for_each(|test| hit[test as usize].push(group));
            }
            names
                .into_iter()
                .zip(hit)
                .map(|(name, groups)| (name, bitmap_of_sorted(&groups)))
        });
        columns.collect()
    }
}
