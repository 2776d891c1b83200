//! Istanbul's JSON. A line is hit when a statement that starts on it ran.

use std::borrow::Cow;

use ctsel_base::error::Result;
use ctsel_base::json;
use foldhash::HashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use xxhash_rust::xxh3::xxh3_64;

use super::versions::Sign;
use super::{Source, line_number};

#[derive(Deserialize)]
struct File<'a> {
    #[serde(rename = "statementMap", borrow)]
    statements: HashMap<&'a str, Span>,
    #[serde(rename = "s", borrow)]
    counts: HashMap<&'a str, Option<f64>>,
    /// Only Istanbul's own instrumenter writes this. Maps that are converted from V8's depend on what ran.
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

pub(super) fn read(source: &Source, bytes: &[u8]) -> Result<()> {
    let files: HashMap<Cow<str>, File> = json::parse(source.path(), "Istanbul coverage", bytes)?;
    let (mut writer, mut signs) = (source.writer(), Vec::new());
    for (path, file) in files {
        let is_hit = |id| {
            file.counts
                .get(id)
                .copied()
                .flatten()
                .is_some_and(|count| count > 0.0)
        };
        let mut lines: Vec<_> = file
            .statements
            .iter()
            .filter_map(|(id, span)| Some((span.start.line?, is_hit(id))))
            .collect();
        lines.sort_unstable();
        writer.open_file(path.as_bytes());
        for &(line, is_hit) in &lines {
            writer.line(
                line_number(line).map_err(|cause| source.fault(cause))?,
                is_hit,
            );
        }
        let layout = || {
            xxh3_64(
                &lines
                    .iter()
                    .flat_map(|(line, _)| line.to_le_bytes())
                    .collect::<Vec<_>>(),
            )
        };
        signs.extend(file.schema.map(|_| (writer.file_path(), layout())));
    }
    source.check_versions(Sign::Statements, signs)?;
    writer.submit_as(source.test());
    Ok(())
}
