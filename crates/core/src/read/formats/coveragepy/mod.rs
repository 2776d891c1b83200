//! coverage.py's SQLite database. Each context is a test, and the empty one holds what runs at
//! import.

mod context;
mod first_runs;

use std::collections::BTreeMap;
use std::path::Path;

use context::{Context, FixtureRun, Phase, lines_run_once};
use ctsel_base::error::{Error, Result};
use ctsel_base::open::{Content, SQLITE};
use ctsel_base::output::starts_with;
use ctsel_base::path::LAST_LINE;
use first_runs::{FirstRuns, LostCall};
use foldhash::HashMap;
use roaring::RoaringBitmap;
use rusqlite::{Connection, MAIN_DB, OpenFlags};

use super::format::{Format, Kind};
use crate::index::{Writer, ones};
use crate::read::coverage_file::{CoverageFile, Found};

pub(super) const FORMAT: Format = Format {
    recognises: |head| head.bytes.starts_with(SQLITE),
    kind: Kind::Coverage(read),
};

const SCHEMA: i64 = 7;
/// coverage.py also books the code that is made from a template to that template, under the line
/// numbers of the code.
const PYTHON_ENDINGS: [&str; 5] = [".py", ".pyw", ".pyx", ".pxd", ".pxi"];

/// SQLite's complaint, or ours about what the tables hold.
type Damage = Box<dyn std::error::Error>;

fn read(file: &CoverageFile, content: Content) -> Result<Found> {
    // SQLite reads a plain file in place. One that is compressed, or a pipe, goes through memory.
    let size;
    let database;
    if starts_with(file.path(), SQLITE) {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        size = file.path().metadata().map_or(0, |metadata| metadata.len());
        database = Connection::open_with_flags(file.path(), flags);
    } else {
        let bytes = content.into_bytes()?;
        size = bytes.len() as u64;
        database = open_in_memory(&bytes);
    }

    let database = database.map_err(|error| not_whole(file, error.into()))?;
    expect_readable(&database, size).map_err(|damage| not_whole(file, damage))?;
    match read_tables(file, &database).map_err(|damage| not_whole(file, damage))? {
        Some(call) => Err(wrong_contexts(file, call)),
        None => Ok(Found::Tests),
    }
}

fn wrong_contexts(file: &CoverageFile, LostCall { test, function }: LostCall) -> Error {
    let cause = format!(
        "its contexts cannot be right: {test} calls {function}() and has no line of it. The \
         `sysmon` core of coverage.py gives a line only to the first test that runs it"
    );
    let cure = "record again with COVERAGE_CORE=ctrace, or use `ctsel collect pytest`";
    Error::input(file.path(), cause, cure)
}

fn not_whole(file: &CoverageFile, damage: Damage) -> Error {
    file.error(format!(
        "this is not a whole coverage.py database: {damage}"
    ))
}

fn open_in_memory(bytes: &[u8]) -> rusqlite::Result<Connection> {
    let mut database = Connection::open_in_memory()?;
    let read_only = true;
    database.deserialize_read_exact(MAIN_DB, bytes, bytes.len(), read_only)?;
    Ok(database)
}

/// Checks the size and the schema, and keeps the database from running functions of its own choice.
fn expect_readable(database: &Connection, size: u64) -> Result<(), Damage> {
    database.pragma_update(None, "trusted_schema", false)?;

    // SQLite would read zeros for the rest of a last page.
    let page_size: u32 = database.pragma_query_value(None, "page_size", |row| row.get(0))?;
    if !size.is_multiple_of(page_size.into()) {
        return Err("it is cut short".into());
    }

    let schema: i64 =
        database.query_row("select version from coverage_schema", [], |row| row.get(0))?;
    if schema != SCHEMA {
        return Err(format!("it has schema {schema}, and ctsel reads schema {SCHEMA}").into());
    }
    Ok(())
}

fn names_by_id(database: &Connection, query: &str) -> rusqlite::Result<HashMap<i64, String>> {
    let mut query = database.prepare(query)?;
    let rows = query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
    rows.collect()
}

/// Returns a call that shows the contexts to be wrong, if there is one.
fn read_tables(file: &CoverageFile, database: &Connection) -> Result<Option<LostCall>, Damage> {
    let sources = names_by_id(database, "select id, path from file")?;
    let context_names = names_by_id(database, "select id, context from context")?;

    // A database without contexts is one test, unless it is a piece that one of several processes
    // wrote.
    let file_name = file.path().file_name().unwrap_or_default();
    let is_piece = file_name.as_encoded_bytes().starts_with(b".coverage.");
    let has_no_contexts = context_names.values().all(String::is_empty);
    let is_one_test = file.is_one_test() || (has_no_contexts && !is_piece);

    let mut contexts = HashMap::default();
    for (&id, name) in &context_names {
        let context = if is_one_test {
            Context::of_only_test(file.test())
        } else {
            Context::named(name)
        };
        contexts.insert(id, context);
    }

    let mut hits = Hits::new(file.writer(), &sources, &contexts);
    if !is_one_test {
        hits.first_runs = Some(FirstRuns::default());
    }
    read_line_bits(database, &mut hits)?;
    read_arcs(database, &mut hits)?;
    let folder = file.path().parent().unwrap_or(Path::new(""));
    let first_runs = hits.first_runs.take();
    let lost_call = first_runs.and_then(|runs| runs.lost_call(folder));
    hits.finish(file);

    let mut tests: Vec<&str> = contexts.values().map(|context| context.test).collect();
    if is_one_test {
        tests.push(file.test());
    }
    file.name_tests(tests.into_iter().filter(|test| !test.is_empty()));
    Ok(lost_call)
}

/// The table of line coverage, in which bit `n` of a blob stands for line `n`.
fn read_line_bits(database: &Connection, hits: &mut Hits) -> Result<(), Damage> {
    let mut query = database.prepare("select file_id, context_id, numbits from line_bits")?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        hits.go_to(Place {
            source: row.get(0)?,
            context: row.get(1)?,
        })?;
        let bytes = row.get_ref(2)?.as_blob()?;
        for (&byte, first_line) in bytes.iter().zip((0..).step_by(8)) {
            for bit in ones(byte.into()) {
                hits.add(first_line + i64::from(bit));
            }
        }
    }
    Ok(())
}

/// The table of branch coverage, in which a row is a jump from one line to another.
fn read_arcs(database: &Connection, hits: &mut Hits) -> Result<(), Damage> {
    // The order of the table keeps the rows of a context together, and that of its index does not.
    let mut query =
        database.prepare("select file_id, context_id, fromno, tono from arc not indexed")?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        hits.go_to(Place {
            source: row.get(0)?,
            context: row.get(1)?,
        })?;
        hits.add(row.get(2)?);
        hits.add(row.get(3)?);
    }
    Ok(())
}

/// The ids that a row is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    source: i64,
    context: i64,
}

/// Takes lines in the order of the tables, in which those of one place mostly stand together.
struct Hits<'a> {
    writer: Writer<'a>,
    sources: &'a HashMap<i64, String>,
    contexts: &'a HashMap<i64, Context<'a>>,
    /// The place of the latest row, and its context.
    place: Option<Place>,
    context: Context<'a>,
    /// By source file, the lines that ran at import.
    at_import: BTreeMap<i64, RoaringBitmap>,
    /// Whether the place's file is no Python source, and so has no lines that mean anything.
    is_whole_file: bool,
    /// Kept only while the contexts are in doubt.
    first_runs: Option<FirstRuns<'a>>,
    fixture_runs: HashMap<Place, FixtureRun<'a>>,
}

impl<'a> Hits<'a> {
    fn new(
        writer: Writer<'a>,
        sources: &'a HashMap<i64, String>,
        contexts: &'a HashMap<i64, Context<'a>>,
    ) -> Self {
        Self {
            writer,
            sources,
            contexts,
            place: None,
            context: Context::IMPORT,
            at_import: BTreeMap::new(),
            is_whole_file: false,
            first_runs: None,
            fixture_runs: HashMap::default(),
        }
    }

    /// Makes `place` that of the lines which follow.
    fn go_to(&mut self, place: Place) -> Result<(), Damage> {
        if self.place == Some(place) {
            return Ok(());
        }
        let context = *self
            .contexts
            .get(&place.context)
            .ok_or("a row names no context")?;
        let source = self
            .sources
            .get(&place.source)
            .ok_or("a row names no file")?;

        if context.test != self.context.test {
            self.submit();
        }
        self.place = Some(place);
        self.context = context;
        self.is_whole_file = !PYTHON_ENDINGS.iter().any(|end| source.ends_with(end));
        self.writer.open_file(source.as_bytes());
        Ok(())
    }

    fn add(&mut self, line: i64) {
        // An arc into or out of a function has a negative number at that end.
        let Ok(line @ 1..=LAST_LINE) = u32::try_from(line) else {
            return;
        };
        let Some(place) = self.place else {
            return;
        };
        let line = if self.is_whole_file { 1 } else { line };
        if self.context.test.is_empty() {
            self.at_import.entry(place.source).or_default().insert(line);
            return;
        }

        match self.context.phase {
            Phase::Own => {
                if let Some(runs) = &mut self.first_runs
                    && !self.is_whole_file
                {
                    runs.add(self.context.test, &self.sources[&place.source], line);
                    self.first_runs.take_if(|runs| runs.is_beyond_doubt());
                }
            }
            Phase::Fixtures(scope) => {
                let run = self
                    .fixture_runs
                    .entry(place)
                    .or_insert_with(|| FixtureRun {
                        scope,
                        lines: Vec::new(),
                    });
                run.lines.push(line);
            }
        }
        self.writer.line(line, true);
    }

    fn submit(&mut self) {
        if !self.context.test.is_empty() {
            self.writer.submit_as(self.context.test);
        }
    }

    /// Submits the last test, and marks the lines that do not belong to one test alone.
    fn finish(mut self, file: &CoverageFile) {
        self.submit();

        for (source, lines) in self.at_import {
            file.mark_at_import(self.sources[&source].as_bytes(), lines);
        }

        let mut runs_by_source: HashMap<i64, Vec<FixtureRun>> = HashMap::default();
        for (place, run) in self.fixture_runs {
            runs_by_source.entry(place.source).or_default().push(run);
        }
        for (source, runs) in runs_by_source {
            file.mark_once(self.sources[&source].as_bytes(), lines_run_once(runs));
        }
    }
}
