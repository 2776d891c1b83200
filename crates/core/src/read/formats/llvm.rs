//! `llvm-cov export` JSON. It has segments, not lines; this gives the lines of llvm-cov's own lcov
//! export.

use ctsel_base::error::{Cause, Result};
use ctsel_base::json;
use ctsel_base::open::Content;
use serde::Deserialize;

use super::format::{Format, Head, Kind};
use crate::index::Writer;
use crate::read::coverage_file::{CoverageFile, Found};
use crate::read::limits::{RangeAllowance, line_number};

pub(super) const FORMAT: Format = Format {
    recognises,
    kind: Kind::Coverage(read),
};

fn recognises(head: &Head) -> bool {
    // The name of the format comes after the data, so only a small file shows it at its start.
    head.is_json_with("llvm.coverage.json.export")
        || head.starts_with_tokens(r#"{"data":[{"files""#)
}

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

/// From here to the next segment, the code ran `count` times. In JSON it is an array of these
/// fields.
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

impl Segment {
    fn starts_counted_region(&self) -> bool {
        self.enters_region && self.has_count
    }

    /// Whether it starts code that the preprocessor left out.
    fn starts_skipped_region(&self) -> bool {
        self.enters_region && !self.has_count
    }

    fn ran(&self) -> bool {
        self.count > 0.0
    }
}

fn read(file: &CoverageFile, content: Content) -> Result<Found> {
    let bytes = content.into_bytes()?;
    let export: Export = json::parse(file.path(), "llvm-cov JSON", &bytes)?;

    let mut writer = file.writer();
    let allowance = RangeAllowance::for_file(&bytes);
    for source in export.data.iter().flat_map(|data| &data.files) {
        let Some(segments) = &source.segments else {
            return Err(file.error("the export has no line data; write it without -summary-only"));
        };
        writer.open_file(source.filename.as_bytes());
        write_lines(segments, &allowance, &mut writer).map_err(|cause| file.error(cause))?;
    }
    Ok(file.submit(writer))
}

/// Turns segments into lines.
///
/// The last segment of a line stays in force until the next segment, and the lines between them take
/// its count. A line with segments of its own is code if a counted region starts on it or runs into
/// it, and is hit if any of those ran.
fn write_lines(
    segments: &[Segment],
    allowance: &RangeAllowance,
    writer: &mut Writer,
) -> Result<(), Cause> {
    // The segment that is in force when a line begins.
    let mut carried: Option<&Segment> = None;
    for on_line in segments.chunk_by(|a, b| a.line == b.line) {
        let line = line_number(on_line[0].line)?;

        let counted_before = carried.filter(|before| before.has_count);
        if let Some(before) = counted_before {
            let reach = allowance.take(before.line, line.into())?;
            for between in reach.start() + 1..line {
                writer.line(between, before.ran());
            }
        }

        let regions = on_line
            .iter()
            .filter(|segment| segment.starts_counted_region());
        let starts_region = regions.clone().next().is_some();
        let continues_region = counted_before.is_some() && !on_line[0].starts_skipped_region();
        if starts_region || continues_region {
            let mut in_force = regions.filter(|segment| !segment.is_gap).chain(carried);
            writer.line(line, in_force.any(Segment::ran));
        }

        carried = on_line.last();
    }
    Ok(())
}
