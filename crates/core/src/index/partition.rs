//! Exact grouping: classes of lines are split, 64 tests at a time, until each holds the lines of
//! one set of tests.
//!
//! A class is a node in a tree. Its parent is the class that it was split from, and its mask says
//! which tests of one batch hit it. So the way from a class to the root names all its tests, and
//! no list of tests is kept for any line.

use foldhash::HashMap;
use rayon::prelude::*;

use super::bitmaps::bitmap_of_sorted;
use super::coverage::Column;
use super::slicer::{PAGE, Slice};
use super::words::ones;

/// The root of the tree: the class of lines that no test has hit.
const UNHIT: u32 = 0;

#[derive(Clone, Copy)]
struct Class {
    parent: u32,
    batch: u32,
    /// A bit for each test of that batch that hits the class.
    tests: u64,
}

/// The lines of one page that are of one class.
#[derive(Clone, Copy)]
struct Part {
    lines: u64,
    class: u32,
}

/// A line that some test hits.
pub(super) struct ClassedLine {
    /// Its place in its page.
    pub offset: u32,
    pub class: u32,
}

/// A group on its way to the root, and the class that it has reached.
#[derive(Clone, Copy)]
struct Climber {
    group: u32,
    class: u32,
}

struct ClassTree {
    classes: Vec<Class>,
    /// The classes that the current batch has made, by their parent and their tests.
    children: HashMap<(u32, u64), u32>,
}

/// The class of every line that has been hit so far.
pub(super) struct Partition {
    /// For each page, its lines by class.
    pages: Vec<Vec<Part>>,
    tree: ClassTree,
    /// The names of each batch's tests.
    batches: Vec<Vec<String>>,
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
            tree: ClassTree {
                classes: vec![root],
                children: HashMap::default(),
            },
            batches: Vec::new(),
        }
    }
}

impl ClassTree {
    /// The class for the lines of `parent` that just these tests of the current batch hit.
    #[inline]
    fn child(&mut self, parent: u32, batch: u32, tests: u64) -> u32 {
        *self.children.entry((parent, tests)).or_insert_with(|| {
            self.classes.push(Class {
                parent,
                batch,
                tests,
            });
            self.classes.len() as u32 - 1
        })
    }
}

impl Partition {
    /// Splits every class by what the tests `names` hit.
    ///
    /// Where a slice meets a part of its page, the lines that they share move to a child of the
    /// part's class. What is left of the slice was not hit before.
    pub fn refine(&mut self, names: Vec<String>, slices: &[Slice], pages: usize) {
        let batch = self.batches.len() as u32;
        self.batches.push(names);
        self.pages.resize(pages.max(self.pages.len()), Vec::new());
        self.tree.children.clear();

        for slice in slices {
            let parts = &mut self.pages[slice.page as usize];
            let mut left = slice.lines;
            for at in 0..parts.len() {
                let Part { lines, class } = parts[at];
                let both = lines & left;
                if both == 0 {
                    continue;
                }
                parts[at] = Part {
                    lines: both,
                    class: self.tree.child(class, batch, slice.tests),
                };
                if both != lines {
                    parts.push(Part {
                        lines: lines & !both,
                        class,
                    });
                }
                left &= !both;
                if left == 0 {
                    break;
                }
            }
            if left != 0 {
                let class = self.tree.child(UNHIT, batch, slice.tests);
                parts.push(Part { lines: left, class });
            }
        }
    }

    pub fn class_count(&self) -> usize {
        self.tree.classes.len()
    }

    /// The lines of a page that are hit, in order.
    pub fn lines(&self, page: u32) -> impl Iterator<Item = ClassedLine> {
        let mut class_of = [UNHIT; PAGE as usize];
        let mut hit = 0;
        for part in self.pages.get(page as usize).into_iter().flatten() {
            hit |= part.lines;
            for offset in ones(part.lines) {
                class_of[offset as usize] = part.class;
            }
        }
        ones(hit).map(move |offset| ClassedLine {
            offset,
            class: class_of[offset as usize],
        })
    }

    /// The groups that each test hit, where group `g` is the class `groups[g]`. A name may come
    /// more than once.
    ///
    /// Every group climbs from its class to the root, and each class on the way gives its tests of
    /// one batch. The latest batch goes first, so a group waits at only one batch at a time. The
    /// climb is on one thread, and the others make the bitmaps of the batches that it has passed.
    pub fn into_columns(self, groups: &[u32]) -> Vec<Column> {
        let classes = self.tree.classes;
        let batch_of = |class: u32| classes[class as usize].batch as usize;

        let mut waiting = vec![Vec::new(); self.batches.len()];
        for (group, &class) in (0..).zip(groups) {
            waiting[batch_of(class)].push(Climber { group, class });
        }

        let latest_first = self.batches.into_iter().enumerate().rev();
        let steps = latest_first.map(|(batch, names)| {
            let climbers = std::mem::take(&mut waiting[batch]);
            for &Climber { group, class } in &climbers {
                let parent = classes[class as usize].parent;
                if parent != UNHIT {
                    waiting[batch_of(parent)].push(Climber {
                        group,
                        class: parent,
                    });
                }
            }
            (names, climbers)
        });
        steps
            .par_bridge()
            .flat_map_iter(|(names, climbers)| columns_of_batch(names, climbers, &classes))
            .collect()
    }
}

fn columns_of_batch(
    names: Vec<String>,
    mut climbers: Vec<Climber>,
    classes: &[Class],
) -> impl Iterator<Item = Column> + use<> {
    // A stable sort is the quicker here, since the groups arrive in sorted stretches.
    climbers.sort_by_key(|climber| climber.group);

    let mut hit = vec![Vec::new(); names.len()];
    for Climber { group, class } in climbers {
        for test in ones(classes[class as usize].tests) {
            hit[test as usize].push(group);
        }
    }
    names.into_iter().zip(hit).map(|(name, groups)| Column {
        name,
        groups: bitmap_of_sorted(&groups),
    })
}
