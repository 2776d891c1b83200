//! Runs, from CSV, JSON lines, JUnit reports and the store.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use ctsel_base::discover::discover;
use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::open::{SQLITE, read_bytes};
use ctsel_base::sheet::{Problem, Sheet};
use ctsel_base::text::{excerpt, from_bytes};
use ctsel_base::warnings::Warnings;
use ctsel_core::index::Outcome;
use ctsel_core::read::results::{junit, outcome_named, timestamp_of};
use itertools::Itertools;
use serde_json::Value;

use super::run::{FIELDS, Run};
use super::store::Store;

const FORM: &str = "give each run a `status` of passed or failed, and its dimensions by name";

/// A name in lower case. A field's may be written in several words, as in `Time stamp` or `test_name`.
fn folded(name: &str) -> String {
    let name = name.trim().to_lowercase();
    let joined = name.replace([' ', '_', '-'], "");
    if FIELDS.iter().any(|names| names.contains(&&*joined)) {
        joined
    } else {
        name
    }
}

/// The runs of each file, in the order in which they stand there. Skipped runs are left out.
pub fn read_runs(paths: &[PathBuf]) -> Result<Vec<Vec<Run>>> {
    files(paths)?.iter().map(|file| read_file(file)).collect()
}

/// The same as one list for the store, in which a run without a time has that of its file.
///
/// The times of files that are copied together say nothing, so a failure that its own file leaves standing comes last.
pub fn runs_to_store(paths: &[PathBuf]) -> Result<Vec<Run>> {
    let (mut all, mut standing, mut latest) = (Vec::new(), Vec::new(), 0);
    for file in files(paths)? {
        let modified = file
            .metadata()
            .and_then(|it| it.modified())
            .in_file(&file)?;
        let (time, runs) = (
            modified
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default()
                .as_secs(),
            read_file(&file)?,
        );
        let key = |run: &Run| (run.test.clone(), run.version.clone(), run.settings.clone());
        let last_passes: BTreeMap<_, _> = runs
            .iter()
            .enumerate()
            .filter(|it| it.1.passed)
            .map(|(at, run)| (key(run), at))
            .collect();
        for (at, run) in runs.into_iter().enumerate() {
            if last_passes.get(&key(&run)).is_some_and(|&pass| pass >= at) {
                all.push(Run {
                    time: run.time.or(Some(time)),
                    ..run
                });
            } else {
                standing.push(run);
            }
        }
        latest = latest.max(time);
    }
    Ok(all
        .into_iter()
        .chain(standing.into_iter().map(|run| Run {
            time: run.time.or(Some(latest)),
            ..run
        }))
        .collect())
}

fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    const WANTED: [&str; 8] = [
        "xml", "csv", "tsv", "json", "jsonl", "ndjson", "db", "sqlite",
    ];
    let files = discover(paths, &[])?
        .into_iter()
        .filter(|file| !file.in_folder || WANTED.contains(&&*file.extension()));
    Ok(files.map(|file| file.path).collect())
}

fn read_file(path: &Path) -> Result<Vec<Run>> {
    let text = read_bytes(path)?;
    match text.trim_ascii_start().first() {
        _ if text.starts_with(SQLITE) => Store::open(path)?.runs(),
        None => Ok(Vec::new()),
        Some(b'<') => from_junit(path, &text),
        Some(b'{' | b'[') => from_json(path, &text),
        _ => from_sheet(path, &text),
    }
}

/// A run from its named values, unless it was skipped.
fn run(values: impl IntoIterator<Item = (String, String)>) -> Result<Option<Run>, Problem> {
    let mut settings = BTreeMap::<String, Vec<String>>::new();
    for (name, value) in values
        .into_iter()
        .filter(|(_, value)| !value.trim().is_empty())
    {
        settings
            .entry(folded(&name))
            .or_default()
            .push(value.trim().into());
    }
    let [test, statuses, version, time] =
        FIELDS.map(|names| names.iter().find_map(|name| settings.remove(*name)));
    let outcome = worst_outcome(&statuses.unwrap_or_default())?;
    let [test, version, time] = [test, version, time].map(|values| values?.pop());
    let (test, version, time) = (
        test.unwrap_or_default(),
        version.unwrap_or_default(),
        time.as_deref().map(moment).transpose()?,
    );
    Ok((outcome != Outcome::Skipped).then_some(Run {
        test,
        passed: outcome != Outcome::Failed,
        version,
        time,
        settings,
    }))
}

/// A run has several statuses where its steps have their own, or where two columns have one title.
fn worst_outcome(statuses: &[String]) -> Result<Outcome, Problem> {
    let mut worst = None;
    for status in statuses {
        let outcome = outcome_named(status.as_bytes())
            .ok_or_else(|| (format!("{} is no status", excerpt(status.as_bytes())), FORM))?;
        worst = worst.max(Some(outcome));
    }
    worst.ok_or_else(|| ("the run has no status".to_owned(), FORM))
}

/// Seconds since 1970, from ISO 8601, from such a number, or from a date with slashes or dots that reads one way only.
fn moment(text: &str) -> Result<u64, Problem> {
    const HINT: &str = "write times like 2027-03-09T14:30:00Z";
    let (date, clock) = text.split_once([' ', 'T']).unwrap_or((text, "00:00"));
    let numbers: Option<Vec<_>> = date
        .split(['/', '.', '-'])
        .map(|number| number.parse::<u16>().ok())
        .collect();
    let iso = |year: u16, month: u16, day: u16| {
        let clock = clock.trim().trim_end_matches("UTC").trim_end();
        let zero = if clock.find(':') == Some(1) { "0" } else { "" };
        timestamp_of(&format!("{year}-{month:02}-{day:02}T{zero}{clock}"))
    };
    let read = match numbers.as_deref() {
        Some(&[year @ 1970..=9999, month, day]) => iso(year, month, day),
        Some(&[day, month, year @ 1970..=9999])
            if day > 12 || day == month || date.contains('.') =>
        {
            iso(year, month, day)
        }
        Some(&[month, day @ 13..=31, year @ 1970..=9999]) => iso(year, month, day),
        Some(&[_, _, 1970..=9999]) => {
            return Err((
                format!("`{date}` may start with the day or with the month"),
                HINT,
            ));
        }
        _ => text
            .parse()
            .ok()
            .filter(|count: &f64| (1e8..1e14).contains(count))
            .map(|count| {
                if count < 1e11 {
                    count as u64
                } else {
                    count as u64 / 1000
                }
            }),
    };
    read.ok_or_else(|| (format!("{} is no time", excerpt(text.as_bytes())), HINT))
}

fn from_sheet(path: &Path, text: &[u8]) -> Result<Vec<Run>> {
    let is_field = |name: &str| FIELDS.iter().any(|names| names.contains(&&*folded(name)));
    let sheet = Sheet::find(path, text, is_field)
        .ok_or_else(|| Error::input(path, "there is no column `status`", FORM).at_line(1))?;
    let is_text = sheet.header.iter().map(|name| is_field(name)).collect_vec();
    let mut runs = Vec::new();
    sheet.each(|cells| {
        let named = sheet.header.iter().zip(&cells).zip(&is_text);
        let values = named.flat_map(|((name, cell), is_text)| {
            cell.split(move |c| c == '|' && !is_text)
                .map(|value| (name.clone(), value.into()))
        });
        runs.extend(run(values)?);
        Ok(())
    })?;
    Ok(runs)
}

fn from_json(path: &Path, text: &[u8]) -> Result<Vec<Run>> {
    /// The dimensions may stand in an object of their own, under any name.
    fn flatten(name: &str, value: Value, into: &mut Vec<(String, String)>) {
        match value {
            Value::Object(entries) => entries
                .into_iter()
                .for_each(|(name, value)| flatten(&name, value, into)),
            Value::Array(values) => values
                .into_iter()
                .for_each(|value| flatten(name, value, into)),
            Value::String(text) => into.push((name.into(), text)),
            Value::Null => {}
            other => into.push((name.into(), other.to_string())),
        }
    }
    let text = from_bytes(text);
    let (mut stream, mut runs) = (
        serde_json::Deserializer::from_str(&text).into_iter::<Value>(),
        Vec::new(),
    );
    while let Some(value) = stream.next() {
        let value = value.map_err(|error| {
            Error::input(
                path,
                format!("this is not valid JSON: {error}"),
                "write one object a line",
            )
            .at_line(error.line() as u64)
        })?;
        for object in if let Value::Array(objects) = value {
            objects
        } else {
            vec![value]
        } {
            let mut values = Vec::new();
            flatten("", object, &mut values);
            let line = || ctsel_base::text::line_at(text.as_bytes(), stream.byte_offset() - 1);
            runs.extend(
                run(values)
                    .map_err(|(cause, hint)| Error::input(path, cause, hint).at_line(line()))?,
            );
        }
    }
    Ok(runs)
}

fn from_junit(path: &Path, text: &[u8]) -> Result<Vec<Run>> {
    let report = junit::read(path, text, &Warnings::default())?;
    let mut values = vec![Vec::new(); report.entries.len()];
    // The properties of a case stand in for those of its suite, and those for the ones further out.
    let mut scopes = vec![foldhash::HashMap::default(); report.entries.len()];
    for (scope, (cases, properties)) in report.properties.iter().enumerate() {
        for (case, (name, value)) in cases.clone().cartesian_product(properties) {
            if *scopes[case].entry(name).or_insert(scope) == scope {
                values[case].extend(
                    value
                        .split('|')
                        .map(|value| (name.clone(), value.to_owned())),
                );
            }
        }
    }
    let mut runs = Vec::new();
    for (entry, mut values) in report
        .entries
        .iter()
        .zip(values)
        .filter(|(entry, _)| entry.outcome != Outcome::Skipped)
    {
        values.retain(|(name, _)| folded(name) != "status");
        values.push((
            "test".into(),
            entry.class.iter().chain([&entry.name]).join("."),
        ));
        values.push((
            "status".into(),
            if entry.outcome == Outcome::Failed {
                "failed"
            } else {
                "passed"
            }
            .into(),
        ));
        let run = run(values).map_err(|(cause, hint)| Error::input(path, cause, hint))?;
        runs.extend(run.map(|run| Run {
            time: run.time.or(report.timestamp),
            ..run
        }));
    }
    // A later pass in a report is of another suite or project. The reader has settled the retries.
    runs.sort_by_key(|run| !run.passed);
    Ok(runs)
}
