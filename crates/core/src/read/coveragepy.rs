//! coverage.py's SQLite database. Each context is a test, and the empty one holds what runs at import.

use std::collections::BTreeMap;

use ctsel_base::error::Result;
use ctsel_base::open::{Content, SQLITE};
use ctsel_base::output::starts_with;
use foldhash::HashMap;
use itertools::Itertools;
use roaring::{MultiOps, RoaringBitmap};
use rusqlite::{Connection, MAIN_DB, OpenFlags};

use super::Source;
use crate::index::{LAST_LINE, Writer, ones};

const SCHEMA: i64 = 7;

type Fault = Box<dyn std::error::Error>;

pub(super) fn read(source: &Source, content: Content) -> Result<()> {
    let is_plain = starts_with(source.path(), SQLITE);
    let size;
    let database = if is_plain {
        size = source.path().metadata().map_or(0, |file| file.len());
        Connection::open_with_flags(
            source.path(),
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )
    } else {
        let bytes = content.into_bytes()?;
        size = bytes.len() as u64;
        let fill = |mut database: Connection| {
            database
                .deserialize_read_exact(MAIN_DB, &bytes[..], bytes.len(), true)
                .map(|()| database)
        };
        Connection::open_in_memory().and_then(fill)
    };
    let read = database
        .map_err(Fault::from)
        .and_then(|database| read_database(source, &database, size));
    read.map_err(|cause| source.fault(format!("this is not a whole coverage.py database: {cause}")))
}

/// What ctsel's own plugin adds to a test while a fixture that outlives it is set up.
const SHARED: &str = "|shared";

/// pytest-cov adds the phase. A test's own name may hold bars too.
fn test_of(context: &str) -> &str {
    ["|setup", "|run", "|teardown", SHARED]
        .iter()
        .find_map(|phase| context.strip_suffix(phase))
        .unwrap_or(context)
}

/// The class or file of a test that pytest-cov shows being set up or torn down, with that phase.
fn fixture_scope(context: &str) -> Option<(&str, &str)> {
    let (test, phase) = context
        .rsplit_once('|')
        .filter(|(_, phase)| ["setup", "teardown"].contains(phase))?;
    Some((test.split('[').next()?.rsplit_once("::")?.0, phase))
}

/// Of the lines that fixtures ran, by file and context, those that may serve several tests from one run.
fn run_once<'a>(
    of_fixtures: HashMap<(i64, i64), Vec<u32>>,
    contexts: &'a HashMap<i64, String>,
) -> impl Iterator<Item = (i64, RoaringBitmap)> + 'a {
    let by_file = of_fixtures
        .into_iter()
        .into_group_map_by(|&((file, _), _)| file);
    by_file.into_iter().map(|(file, runs)| {
        // Of all the runs of one fixture, most are alike.
        let mut seen = HashMap::<_, (RoaringBitmap, RoaringBitmap)>::default();
        for ((scope, lines), times) in runs
            .into_iter()
            .map(|((_, context), lines)| (fixture_scope(&contexts[&context]), lines))
            .counts()
        {
            let ((seen, repeated), lines) = (
                seen.entry(scope).or_default(),
                RoaringBitmap::from_iter(lines),
            );
            *repeated |= if times > 1 {
                lines.clone()
            } else {
                &*seen & &lines
            };
            *seen |= lines;
        }
        let (seen, repeated): (Vec<_>, Vec<_>) = seen.into_values().unzip();
        (file, seen.union() - repeated.union())
    })
}

/// What a context's lines say beyond its test.
#[derive(Clone, Copy)]
enum Phase {
    Own,
    Fixtures,
    Shared,
}

/// Takes lines in the order of the tables, in which those of one context and file mostly stand together.
struct Booking<'a> {
    writer: Writer<'a>,
    files: &'a HashMap<i64, String>,
    tests: &'a HashMap<i64, (&'a str, Phase)>,
    place: Option<(i64, i64)>,
    /// The test of the present place; empty at import time.
    test: &'a str,
    phase: Phase,
    at_import: BTreeMap<i64, RoaringBitmap>,
    shared: BTreeMap<i64, RoaringBitmap>,
    of_fixtures: HashMap<(i64, i64), Vec<u32>>,
}

impl Booking<'_> {
    fn go_to(&mut self, file: i64, context: i64) -> Result<(), Fault> {
        if self.place.replace((file, context)) != Some((file, context)) {
            let test;
            (test, self.phase) = *self.tests.get(&context).ok_or("a row names no context")?;
            if test != self.test {
                self.submit();
                self.test = test;
            }
            self.writer.open_file(
                self.files
                    .get(&file)
                    .ok_or("a row names no file")?
                    .as_bytes(),
            );
        }
        Ok(())
    }

    fn hit(&mut self, line: i64) {
        let (Ok(line @ 1..=LAST_LINE), Some(place @ (file, _))) = (u32::try_from(line), self.place)
        else {
            return;
        };
        if self.test.is_empty() {
            self.at_import.entry(file).or_default().insert(line);
            return;
        }
        match self.phase {
            Phase::Own => {}
            Phase::Fixtures => self.of_fixtures.entry(place).or_default().push(line),
            Phase::Shared => _ = self.shared.entry(file).or_default().insert(line),
        }
        self.writer.line(line, true);
    }

    fn submit(&mut self) {
        if !self.test.is_empty() {
            self.writer.submit_as(self.test);
        }
    }
}

fn read_database(source: &Source, database: &Connection, size: u64) -> Result<(), Fault> {
    database.pragma_update(None, "trusted_schema", false)?;
    // SQLite would read zeros for the rest of a last page.
    if !size.is_multiple_of(
        database
            .pragma_query_value(None, "page_size", |row| row.get::<_, u32>(0))?
            .into(),
    ) {
        return Err("it is cut short".into());
    }
    let schema: i64 =
        database.query_row("select version from coverage_schema", [], |row| row.get(0))?;
    if schema != SCHEMA {
        return Err(format!("it has schema {schema}, and ctsel reads schema {SCHEMA}").into());
    }
    let names = |query: &str| -> rusqlite::Result<HashMap<i64, String>> {
        database
            .prepare(query)?
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect()
    };
    let (files, contexts) = (
        names("select id, path from file")?,
        names("select id, context from context")?,
    );
    // A database without contexts is one test, unless it is a piece that one of several processes wrote.
    let is_piece = source
        .path()
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b".coverage."));
    let is_one_test = source.is_one_test() || !is_piece && contexts.values().all(String::is_empty);
    let tests = contexts
        .iter()
        .map(|(&id, context)| {
            let phase = match fixture_scope(context) {
                _ if context.ends_with(SHARED) => Phase::Shared,
                Some(_) if !is_one_test => Phase::Fixtures,
                _ => Phase::Own,
            };
            (
                id,
                (
                    if is_one_test {
                        source.test()
                    } else {
                        test_of(context)
                    },
                    phase,
                ),
            )
        })
        .collect();
    let mut booking = Booking {
        writer: source.writer(),
        files: &files,
        tests: &tests,
        place: None,
        test: "",
        phase: Phase::Own,
        at_import: BTreeMap::new(),
        shared: BTreeMap::new(),
        of_fixtures: HashMap::default(),
    };

    let mut query = database.prepare("select file_id, context_id, numbits from line_bits")?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        booking.go_to(row.get(0)?, row.get(1)?)?;
        for (&byte, first) in row.get_ref(2)?.as_blob()?.iter().zip((0..).step_by(8)) {
            ones(byte.into()).for_each(|bit| booking.hit(first + i64::from(bit)));
        }
    }
    let mut query =
        database.prepare("select file_id, context_id, fromno, tono from arc not indexed")?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        booking.go_to(row.get(0)?, row.get(1)?)?;
        booking.hit(row.get(2)?);
        booking.hit(row.get(3)?);
    }
    booking.submit();
    source.name_tests(
        tests
            .values()
            .map(|(test, _)| *test)
            .chain(is_one_test.then(|| source.test()))
            .filter(|test| !test.is_empty()),
    );
    for (file, lines) in booking.at_import {
        source.mark(|marks| &mut marks.at_import, files[&file].as_bytes(), lines);
    }
    for (file, lines) in booking
        .shared
        .into_iter()
        .chain(run_once(booking.of_fixtures, &contexts))
    {
        source.mark(|marks| &mut marks.once, files[&file].as_bytes(), lines);
    }
    Ok(())
}
