//! One thread's way into a builder. It packs lines into words, and runs for every line of input.

use std::mem::take;

use bstr::BString;
use ctsel_base::path::LAST_LINE;

use super::builder::{CoverageBuilder, Page, UNKNOWN, WriterCache};
use super::slicer::{PAGE, Word};

/// A writer caches the ids of a file's pages up to this number. A far line must not cost a huge table.
const CACHED_PAGES: u32 = 1 << 10;

/// One thread's way into a builder: open a file, give its lines, and in the end name the test.
pub struct Writer<'a> {
    builder: &'a CoverageBuilder,
    cache: WriterCache,
    /// The page of the last line.
    page: Page,
    /// A bit for each line of that page that was hit.
    hit: u64,
    /// A bit for each line of that page that was given, hit or not.
    listed: u64,
    /// The hits on the pages before it.
    words: Vec<Word>,
}

impl CoverageBuilder {
    /// Records that `test` hit these lines of these files. Line 0 and lines past [`LAST_LINE`] are left out.
    pub fn add<P: AsRef<[u8]>, L: IntoIterator<Item = u32>>(
        &self,
        test: &str,
        files: impl IntoIterator<Item = (P, L)>,
    ) {
        let mut writer = self.writer();
        for (path, lines) in files {
            writer.open_file(path.as_ref());
            for line in lines {
                if line <= LAST_LINE {
                    writer.line(line, true);
                }
            }
        }
        writer.submit_as(test);
    }

    /// A writer for the calling thread.
    #[doc(hidden)]
    pub fn writer(&self) -> Writer<'_> {
        Writer {
            builder: self,
            cache: self.idle_caches.lock().pop().unwrap_or_default(),
            page: Page { file: 0, number: 0 },
            hit: 0,
            listed: 0,
            words: Vec::new(),
        }
    }
}

impl Writer<'_> {
    /// Says which file the next lines are of.
    pub fn open_file(&mut self, path: &[u8]) {
        self.close_page();
        self.page.file = match self.cache.files.get(path) {
            Some(&id) => id,
            None => self.look_up_file(path),
        };
    }

    fn look_up_file(&mut self, path: &[u8]) -> u32 {
        let id = self.builder.file_id(path);
        self.cache.files.insert(path.to_owned(), id);
        grow_to_hold(&mut self.cache.pages, id, Vec::new());
        id
    }

    /// The open file's path, as the index will have it.
    pub fn file_path(&self) -> BString {
        self.builder.file_path(self.page.file)
    }

    /// Gives a line of the open file, and whether the test hit it.
    #[inline(always)]
    pub fn line(&mut self, line: u32, hit: bool) {
        if line / PAGE != self.page.number {
            self.close_page();
            self.page.number = line / PAGE;
        }
        self.listed |= 1 << (line % PAGE);
        self.hit |= u64::from(hit) << (line % PAGE);
    }

    fn close_page(&mut self) {
        // Lines count from 1, so the first bit of the first page is no line.
        let real_lines = !u64::from(self.page.number == 0);
        let hit = take(&mut self.hit) & real_lines;
        let listed = take(&mut self.listed) & real_lines;
        if listed == 0 {
            return;
        }

        let cached = &self.cache.pages[self.page.file as usize];
        let page = match cached.get(self.page.number as usize) {
            Some(&id) if id != UNKNOWN => id,
            _ => self.look_up_page(),
        };
        if hit != 0 {
            self.words.push(Word { page, lines: hit });
        }
        if listed != hit {
            grow_to_hold(&mut self.cache.missed, page, 0);
            self.cache.missed[page as usize] |= listed & !hit;
        }
    }

    #[cold]
    fn look_up_page(&mut self) -> u32 {
        let id = self.builder.page_id(self.page);
        if self.page.number < CACHED_PAGES {
            let cached = &mut self.cache.pages[self.page.file as usize];
            grow_to_hold(cached, self.page.number, UNKNOWN);
            cached[self.page.number as usize] = id;
        }
        id
    }

    /// The hits since the last call, for a test that is named later.
    pub fn take(&mut self) -> Vec<Word> {
        self.close_page();
        // The copy has no spare room, and the buffer keeps its own for the next test.
        let words = self.words.clone();
        self.words.clear();
        words
    }

    /// Records the hits since the last call as those of `test`.
    pub fn submit_as(&mut self, test: &str) {
        let words = self.take();
        self.submit(test, words);
    }

    /// Records hits that [`Writer::take`] gave as those of `test`.
    pub fn submit(&mut self, test: &str, words: Vec<Word>) {
        self.builder.submit(test, words, &mut self.cache.slicer);
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        self.builder.idle_caches.lock().push(take(&mut self.cache));
    }
}

#[inline]
fn grow_to_hold<T: Clone>(table: &mut Vec<T>, place: u32, filler: T) {
    if table.len() <= place as usize {
        table.resize(place as usize + 1, filler);
    }
}

#[test]
fn a_far_line_takes_no_table_of_pages() {
    let builder = CoverageBuilder::default();
    let mut writer = builder.writer();
    writer.open_file(b"f");
    for line in [PAGE, PAGE * CACHED_PAGES, LAST_LINE, 1] {
        writer.line(line, true);
    }
    assert_eq!(writer.take().len(), 4);
    assert_eq!(writer.cache.pages[0].len(), 2);
}
