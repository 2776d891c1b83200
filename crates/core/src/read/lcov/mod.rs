//! lcov tracefiles. Chunks are parsed side by side; each then learns from the one before it which test it belongs to.

mod chunks;
mod parse;
mod scan;

use std::sync::mpsc::{self, Receiver, Sender};

use bstr::ByteSlice;
pub(super) use chunks::Buffers;
use chunks::{Chunk, Chunks};
use ctsel_base::error::Result;
use ctsel_base::open::Content;
use parking_lot::Mutex;
use parse::{Owner, Parsed};
use rayon::prelude::*;

use super::{Source, limits};

const EMPTY: &str = "the file holds no coverage, so its test counts as hitting no lines";

/// What the chunks so far have shown.
#[derive(Default)]
struct Seen {
    lines: u64,
    /// The test of the last TN record, if that had a name.
    named: Option<String>,
    /// The first test that got anything from the file.
    first_test: Option<String>,

    has_records: bool,
    first_stray: Option<u64>,
}

/// Whether the start of a file shows an lcov record.
pub(super) fn recognises(head: &[u8]) -> bool {
    head.split(|&byte| byte == b'\n' || byte == b'\r')
        .any(|line| {
            let tag = line
                .split_once_str(":")
                .map_or(&b""[..], |(tag, _)| tag.trim_ascii());
            [b"TN", b"SF", b"KF"]
                .iter()
                .any(|known| tag.eq_ignore_ascii_case(*known))
        })
}

/// Reads a tracefile, on all cores if `spread`, and returns the name of its first test.
pub(super) fn read(source: &Source, content: Content, spread: bool) -> Result<String> {
    let (start, mut latest) = mpsc::channel();
    let _ = start.send(Seen::default());
    let failure = Mutex::new(None);
    let links = Chunks::new(content, &source.reader.buffers)
        .take_while(|_| failure.lock().is_none())
        .map(|chunk| {
            let (after, next) = mpsc::channel();
            (chunk, std::mem::replace(&mut latest, next), after)
        });
    let read_link = |(chunk, before, after)| {
        // A chunk that fails passes nothing on, so that those after it stop and only the first fault is told.
        if let Err(error) = read_chunk(source, chunk, before, after) {
            failure.lock().get_or_insert(error);
        }
    };
    if spread {
        links.par_bridge().for_each(read_link);
    } else {
        links.for_each(read_link);
    }
    if let Some(error) = failure.into_inner() {
        return Err(error);
    }
    let seen = latest.recv().expect("every chunk passed its state on");
    if let (false, Some(line)) = (seen.has_records, seen.first_stray) {
        return Err(super::source::not_coverage(source.path()).at_line(line));
    }
    Ok(seen.first_test.unwrap_or_else(|| {
        source.reader.warnings.add(EMPTY, source.path(), None);
        source.writer().submit_as(source.test());
        source.test().to_owned()
    }))
}

fn read_chunk(
    source: &Source,
    chunk: Result<Chunk>,
    before: Receiver<Seen>,
    after: Sender<Seen>,
) -> Result<()> {
    let mut writer = source.writer();
    let parsed = chunk.map(|chunk| parse::parse(&chunk, &mut writer));
    let Ok(mut seen) = before.recv() else {
        return Ok(());
    };
    let Parsed {
        stretches,
        lines,
        fault,
        warnings,
        has_records,
        first_stray,
        signs,
    } = parsed?;
    if let Some(fault) = fault {
        return Err(source.fault(fault.0).at_line(seen.lines + lines));
    }
    signs
        .into_iter()
        .try_for_each(|(file, signs)| source.check_version(&file, signs))?;
    for (kind, line, count) in warnings {
        source
            .reader
            .warnings
            .add_many(kind, source.path(), Some(seen.lines + line), count);
    }
    let mut booked = Vec::new();
    for stretch in stretches {
        match stretch.owner {
            Owner::Earlier => {}
            Owner::File => seen.named = None,
            Owner::Named(name) => seen.named = Some(name).filter(|_| !source.is_one_test()),
        }
        if stretch.has_section || seen.named.is_some() {
            booked.push((
                seen.named.as_deref().unwrap_or(source.test()).to_owned(),
                stretch.words,
            ));
        }
    }
    seen.first_test = seen
        .first_test
        .or_else(|| booked.first().map(|(test, _)| test.clone()));
    seen.first_stray = seen
        .first_stray
        .or(first_stray.map(|line| seen.lines + line));
    seen.has_records |= has_records;
    seen.lines += lines;
    let _ = after.send(seen);
    for (test, words) in booked {
        writer.submit(&test, words);
    }
    limits::expect_few_tests(source.path(), source.reader.builder.tests_so_far())
}
