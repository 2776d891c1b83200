//! lcov tracefiles, where nearly all the time of reading goes.
//!
//! A tracefile is a record on each line. `TN:` names the test of all that follows. A section runs
//! from `SF:`, which names a source file, to `end_of_record`, and each `DA:line,count` in it gives
//! one line:
//!
//! ```text
//! TN:adds_two_numbers
//! SF:src/add.c
//! DA:3,1
//! DA:4,0
//! end_of_record
//! ```
//!
//! The file is streamed, in three steps:
//!
//! 1. `chunks` cuts it into pieces that each start at a section.
//! 2. `parse` reads each piece on its own, on any thread, with the inner loop in `scan`.
//! 3. This file puts the pieces in order. A piece cannot know its first line number, nor which test
//!    its first sections belong to. So once it is parsed, it waits for a [`SoFar`] from the piece
//!    before it, adds its own part, and sends that on. Only this short step is serial.

mod chunks;
mod parse;
mod scan;

use std::sync::mpsc::{self, Receiver, Sender};

use bstr::ByteSlice;
use chunks::{Chunk, Chunks};
use ctsel_base::error::Result;
use ctsel_base::open::Content;
use ctsel_base::warnings::Oddity;
use parking_lot::Mutex;
use parse::{Owner, Parsed, Stretch};
use rayon::prelude::*;

use super::format::{Format, Head, Kind, Syntax};
use crate::index::Word;
use crate::read::coverage_file::{CoverageFile, Found, Threads};

pub(super) const FORMAT: Format = Format {
    recognises,
    kind: Kind::Coverage(read),
};

fn recognises(head: &Head) -> bool {
    let mut lines = head.bytes.split(|&byte| byte == b'\n' || byte == b'\r');
    head.syntax == Syntax::Other && lines.any(names_test_or_source)
}

fn names_test_or_source(line: &[u8]) -> bool {
    let Some((tag, _)) = line.split_once_str(":") else {
        return false;
    };
    let tag = tag.trim_ascii();
    [b"TN", b"SF", b"KF"]
        .iter()
        .any(|known| tag.eq_ignore_ascii_case(*known))
}

/// What the chunks so far have shown.
#[derive(Default)]
struct SoFar {
    lines: u64,
    /// The test of the last TN record, if that had a name.
    named_test: Option<String>,
    /// The first test that got anything from the file.
    first_test: Option<String>,
    /// Whether there was a TN or SF record.
    has_records: bool,
    /// The first line that is neither, and stands outside every section.
    first_stray: Option<u64>,
}

/// A chunk, with its ties to the chunks on either side.
struct Link<'a> {
    chunk: Result<Chunk<'a>>,
    from_previous: Receiver<SoFar>,
    to_next: Sender<SoFar>,
}

/// Hits whose test is known.
struct TestHits {
    test: String,
    words: Vec<Word>,
}

/// Reads a tracefile.
pub(in crate::read) fn read(file: &CoverageFile, content: Content) -> Result<Found> {
    let whole = read_chunks(file, content)?;

    if !whole.has_records
        && let Some(line) = whole.first_stray
    {
        return Err(file.not_coverage().at_line(line));
    }
    match whole.first_test {
        Some(test) => Ok(Found::Test(test)),
        None => {
            file.warnings()
                .add(Oddity::EmptyCoverage, file.path(), None);
            Ok(file.submit(file.writer()))
        }
    }
}

/// Reads every chunk, and returns what the last one sends on.
///
/// No thread waits for ever, since chunks are handed out in order: the one before is always in the
/// hands of a thread that is running.
fn read_chunks(file: &CoverageFile, content: Content) -> Result<SoFar> {
    let (to_first, mut from_latest) = mpsc::channel();
    to_first
        .send(SoFar::default())
        .expect("the receiver is at hand");

    let failure = Mutex::new(None);
    let links = Chunks::new(content, file.buffers())
        .take_while(|_| failure.lock().is_none())
        .map(|chunk| {
            let (to_next, from_this) = mpsc::channel();
            let from_previous = std::mem::replace(&mut from_latest, from_this);
            Link {
                chunk,
                from_previous,
                to_next,
            }
        });

    match file.threads {
        Threads::All => links.par_bridge().for_each(|link| {
            if let Err(error) = read_chunk(file, link) {
                failure.lock().get_or_insert(error);
            }
        }),
        Threads::One => {
            for link in links {
                read_chunk(file, link)?;
            }
        }
    }

    match failure.into_inner() {
        Some(error) => Err(error),
        None => Ok(from_latest.recv().expect("every chunk sent its part on")),
    }
}

/// Parses a chunk, waits for its turn, and submits its hits.
///
/// A chunk that fails sends nothing on. So those after it stop, and only the file's first fault is
/// told.
fn read_chunk(file: &CoverageFile, link: Link) -> Result<()> {
    let mut writer = file.writer();
    let parsed = link.chunk.map(|chunk| parse::parse(&chunk, &mut writer));

    let Ok(mut so_far) = link.from_previous.recv() else {
        return Ok(());
    };
    let hits = so_far.append(file, parsed?)?;
    // The next chunk is gone only if its thread has panicked, which rayon passes on.
    let _ = link.to_next.send(so_far);

    // To submit may take long, so it comes after the next chunk is free to go on.
    for TestHits { test, words } in hits {
        writer.submit(&test, words);
    }
    file.expect_few_tests()
}

impl SoFar {
    /// Takes the next chunk, and returns its hits under the names of their tests.
    fn append(&mut self, file: &CoverageFile, chunk: Parsed) -> Result<Vec<TestHits>> {
        if let Some(cause) = chunk.fault {
            return Err(file.error(cause).at_line(self.lines + chunk.lines));
        }
        for section in chunk.versions {
            file.check_version(&section.source, section.digests)?;
        }
        for tally in chunk.oddities {
            let line = Some(self.lines + tally.first_line);
            file.warnings()
                .add_many(tally.kind, file.path(), line, tally.count);
        }

        if let Some(line) = chunk.first_stray {
            self.first_stray.get_or_insert(self.lines + line);
        }
        self.has_records |= chunk.has_records;
        self.lines += chunk.lines;
        Ok(self.name_stretches(file, chunk.stretches))
    }

    fn name_stretches(&mut self, file: &CoverageFile, stretches: Vec<Stretch>) -> Vec<TestHits> {
        let mut hits = Vec::new();
        for stretch in stretches {
            match stretch.owner {
                Owner::Earlier => {}
                Owner::Named(name) if !file.is_one_test() => self.named_test = Some(name),
                Owner::Named(_) | Owner::File => self.named_test = None,
            }

            // A test that a TN record names exists even with no section.
            let test = match &self.named_test {
                Some(name) => name.as_str(),
                None if stretch.has_section => file.test(),
                None => continue,
            };
            self.first_test.get_or_insert_with(|| test.to_owned());
            hits.push(TestHits {
                test: test.to_owned(),
                words: stretch.words,
            });
        }
        hits
    }
}
