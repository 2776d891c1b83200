//! `llvm-cov export` JSON. It has segments, not lines; this gives the lines of llvm-cov's own lcov export.

use ctsel_base::error::Result;
use ctsel_base::json;
use serde::Deserialize;

use super::limits::Spans;
use super::{Source, line_number};
use crate::index::Writer;

#[derive(Deserialize)]
struct Export {
    data: Vec<Data>,
}

#[derive(Deserialize)]
struct Data {
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    segments: Option<Vec<Segment>>,
}

/// From here to the next segment, the code ran `count` times. In JSON it is an array of these fields.
#[derive(Deserialize)]
struct Segment {
    line: u64,
    _column: u64,
    count: f64,
    has_count: bool,
    enters_region: bool,
    #[serde(default)]
    is_gap: bool,
}

pub(super) fn read(source: &Source, bytes: &[u8]) -> Result<()> {
    let export: Export = json::parse(source.path(), "llvm-cov JSON", bytes)?;
    let (mut writer, spanned) = (source.writer(), Spans::for_file(bytes));
    for file in export.data.iter().flat_map(|data| &data.files) {
        let no_lines =
            || source.fault("the export has no line data; write it without -summary-only".into());
        writer.open_file(file.filename.as_bytes());
        write_lines(
            file.segments.as_ref().ok_or_else(no_lines)?,
            &spanned,
            &mut writer,
        )
        .map_err(|cause| source.fault(cause))?;
    }
    writer.submit_as(source.test());
    Ok(())
}

fn write_lines(segments: &[Segment], spanned: &Spans, writer: &mut Writer) -> Result<(), String> {
    // The segment that is in force when a line begins.
    let mut carried: Option<&Segment> = None;
    for on_line in segments.chunk_by(|a, b| a.line == b.line) {
        let line = line_number(on_line[0].line)?;
        if let Some(before) = carried.filter(|before| before.has_count) {
            spanned
                .take(before.line, line.into())?
                .skip(1)
                .take_while(|&between| between < line)
                .for_each(|between| writer.line(between, before.count > 0.0));
        }
        let entries = || {
            on_line
                .iter()
                .filter(|segment| segment.enters_region && segment.has_count)
        };
        let starts_skipped = on_line[0].enters_region && !on_line[0].has_count;
        if entries().next().is_some()
            || !starts_skipped && carried.is_some_and(|before| before.has_count)
        {
            let mut counted = entries().filter(|segment| !segment.is_gap).chain(carried);
            writer.line(line, counted.any(|segment| segment.count > 0.0));
        }
        carried = on_line.last();
    }
    Ok(())
}
