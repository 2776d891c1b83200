//! Turns what each test of a batch hit into slices: lines that the same tests of the batch hit.
//!
//! Lines live in pages of 64, so one word holds what a test hit in a page. The batch's words are
//! sorted by page, and each page is then cut into slices with bit operations alone.

/// The tests in a batch: one for each bit of a mask.
pub(super) const BATCH: usize = 64;
/// The lines in a page: one for each bit of a word.
pub(super) const PAGE: u32 = 64;

/// Some lines of one page.
#[derive(Clone, Copy, Default)]
pub struct Word {
    /// The page's id in the builder.
    pub page: u32,
    /// A bit for each line.
    pub lines: u64,
}

/// What one test hit, in the parts in which it arrived.
pub(super) type TestHits = Vec<Vec<Word>>;

/// Lines of one page that the same tests of a batch hit.
pub(super) struct Slice {
    pub page: u32,
    pub lines: u64,
    /// A bit for each of those tests.
    pub tests: u64,
}

/// Turns the words of up to 64 tests into slices. It keeps its buffers between batches.
#[derive(Default)]
pub(super) struct Slicer {
    /// For each page, a place in the two lists below. All are 0 between batches.
    cursor: Vec<u32>,
    /// The lines of each word of the batch, sorted by page.
    lines: Vec<u64>,
    /// The test of each of those words.
    tests: Vec<u8>,
}

impl Slicer {
    /// The slices of a batch whose page ids are all below `pages`.
    pub fn slice(&mut self, batch: &[TestHits], pages: usize) -> Vec<Slice> {
        let touched = self.sort_by_page(batch, pages);
        let mut slices = Vec::new();
        let mut start = 0;
        for page in touched {
            let end = std::mem::take(&mut self.cursor[page as usize]) as usize;
            slice_page(
                page,
                &self.lines[start..end],
                &self.tests[start..end],
                &mut slices,
            );
            start = end;
        }
        slices
    }

    /// A counting sort that visits only the pages in use, and returns them. It leaves each page's
    /// cursor at the end of its words.
    fn sort_by_page(&mut self, batch: &[TestHits], pages: usize) -> Vec<u32> {
        self.cursor.resize(pages, 0);
        let mut touched = Vec::new();
        for word in batch.iter().flatten().flatten() {
            let count = &mut self.cursor[word.page as usize];
            if *count == 0 {
                touched.push(word.page);
            }
            *count += 1;
        }

        // Each page's count becomes the place of its first word.
        let mut total = 0;
        for &page in &touched {
            let count = std::mem::replace(&mut self.cursor[page as usize], total);
            total += count;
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

/// Takes the first line that is left, with every line that the same tests hit, until none is left.
#[inline]
fn slice_page(page: u32, words: &[u64], tests: &[u8], slices: &mut Vec<Slice>) {
    let mut left = words.iter().fold(0, |all, lines| all | lines);
    while left != 0 {
        let line = left.trailing_zeros();
        let mut slice = Slice {
            page,
            lines: left,
            tests: 0,
        };
        for (&lines, &test) in words.iter().zip(tests) {
            let hit = lines >> line & 1;
            slice.tests |= hit << test;
            // Without a branch: keep this word's lines if it has the line, and else all others.
            slice.lines &= lines ^ hit.wrapping_sub(1);
        }
        left &= !slice.lines;
        slices.push(slice);
    }
}
