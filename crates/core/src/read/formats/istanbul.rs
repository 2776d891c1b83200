//! Istanbul's JSON. A line is hit when a statement that starts on it ran.

use std::borrow::Cow;

use ctsel_base::error::Result;
use ctsel_base::json;
use ctsel_base::open::Content;
use foldhash::HashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use xxhash_rust::xxh3::xxh3_64;

use super::format::{Format, Kind};
use crate::index::marks::Sign;
use crate::read::coverage_file::{CodeLayout, CoverageFile, Found};
use crate::read::limits::line_number;

pub(super) const FORMAT: Format = Format {
    // A test that loads no source file leaves an empty object.
    recognises: |head| head.is_json_with("\"statementMap\"") || head.starts_with_tokens("{}"),
    kind: Kind::Coverage(read),
};

/// The coverage of one source file. Its two maps share their keys.
#[derive(Deserialize)]
struct File<'a> {
    #[serde(rename = "statementMap", borrow)]
    statements: HashMap<&'a str, Span>,
    #[serde(rename = "s", borrow)]
    counts: HashMap<&'a str, Option<f64>>,
    /// Only Istanbul's own instrumenter writes this. Maps that are converted from V8's depend on
    /// what ran, and so show no version.
    #[serde(rename = "_coverageSchema")]
    schema: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Span {
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: Option<u64>,
}

struct Statement {
    line: u64,
    is_hit: bool,
}

fn read(file: &CoverageFile, content: Content) -> Result<Found> {
    let bytes = content.into_bytes()?;
    let sources: HashMap<Cow<str>, File> = json::parse(file.path(), "Istanbul coverage", &bytes)?;

    let mut writer = file.writer();
    let mut layouts = Vec::new();
    for (path, source) in sources {
        let statements = statements_by_line(&source);
        writer.open_file(path.as_bytes());
        for statement in &statements {
            let line = line_number(statement.line).map_err(|cause| file.error(cause))?;
            writer.line(line, statement.is_hit);
        }
        if source.schema.is_some() {
            layouts.push(CodeLayout {
                source: writer.file_path(),
                digest: digest_of_lines(&statements),
            });
        }
    }

    file.check_layouts(Sign::Statements, layouts)?;
    Ok(file.submit(writer))
}

fn statements_by_line(source: &File) -> Vec<Statement> {
    let mut statements = Vec::with_capacity(source.statements.len());
    for (id, span) in &source.statements {
        if let Some(line) = span.start.line {
            let count = source.counts.get(id).copied().flatten();
            let is_hit = count.is_some_and(|count| count > 0.0);
            statements.push(Statement { line, is_hit });
        }
    }
    statements.sort_unstable_by_key(|statement| statement.line);
    statements
}

fn digest_of_lines(statements: &[Statement]) -> u64 {
    let bytes: Vec<u8> = statements
        .iter()
        .flat_map(|statement| statement.line.to_le_bytes())
        .collect();
    xxh3_64(&bytes)
}
