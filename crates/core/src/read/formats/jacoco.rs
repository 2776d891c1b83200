//! JaCoCo XML. A line is hit when any of its instructions is covered.

use ctsel_base::error::Result;
use ctsel_base::open::Content;
use ctsel_base::xml::{self, Step};
use xxhash_rust::xxh3::Xxh3Default;

use super::format::{Format, Kind};
use crate::index::marks::Sign;
use crate::read::coverage_file::{CodeLayout, CoverageFile, Found};
use crate::read::limits::line_number;

pub(super) const FORMAT: Format = Format {
    recognises: |head| head.has_root("report"),
    kind: Kind::Coverage(read),
};

fn read(file: &CoverageFile, content: Content) -> Result<Found> {
    let bytes = content.into_bytes()?;
    let mut writer = file.writer();
    let mut package = String::new();
    // A hash of the line numbers so far of the `<sourcefile>` that is open.
    let mut listed_lines = None;
    let mut layouts = Vec::new();

    xml::walk(file.path(), &bytes, |step| {
        match step {
            Step::Open("package", element) => package = element.required("name")?.into_owned(),
            Step::Open("sourcefile", element) => {
                let name = element.required("name")?;
                // The dot keeps the path relative where the package has no name.
                writer.open_file(format!("./{package}/{name}").as_bytes());
                listed_lines = Some(Xxh3Default::new());
            }
            Step::Open("line", line) if let Some(listed_lines) = &mut listed_lines => {
                let number = line_number(line.number("nr")?)?;
                let covered_instructions: u32 = line.number("ci")?;
                writer.line(number, covered_instructions > 0);
                listed_lines.update(&number.to_le_bytes());
            }
            Step::Close("sourcefile") => {
                if let Some(listed_lines) = listed_lines.take() {
                    layouts.push(CodeLayout {
                        source: writer.file_path(),
                        digest: listed_lines.digest(),
                    });
                }
            }
            _ => {}
        }
        Ok(())
    })?;

    file.check_layouts(Sign::JavaInstructions, layouts)?;
    Ok(file.submit(writer))
}
