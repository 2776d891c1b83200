//! Cobertura XML. Each `<class>` names a file below one of the `<source>` folders, and has its lines.

use ctsel_base::error::Result;
use ctsel_base::open::Content;
use ctsel_base::path::is_absolute;
use ctsel_base::xml::{self, Step};

use super::format::{Format, Kind};
use crate::index::relocate::Relocation;
use crate::read::coverage_file::{CoverageFile, Found};
use crate::read::limits::line_number;

pub(super) const FORMAT: Format = Format {
    // Clover's root has the same name.
    recognises: |head| head.has_root("coverage") && !head.has("<project"),
    kind: Kind::Coverage(read),
};

fn read(file: &CoverageFile, content: Content) -> Result<Found> {
    let bytes = content.into_bytes()?;
    let mut writer = file.writer();
    let mut folders = Vec::new();
    // The text so far of the `<source>` that is open.
    let mut open_folder: Option<String> = None;
    let mut in_class = false;

    xml::walk(file.path(), &bytes, |step| {
        match step {
            Step::Open("source", _) => open_folder = Some(String::new()),
            Step::Text(text) => {
                if let Some(folder) = &mut open_folder {
                    folder.push_str(text);
                }
            }
            Step::Close("source") => {
                if let Some(folder) = open_folder.take() {
                    folders.push(folder.trim().to_owned());
                }
            }
            Step::Open("class", class) => {
                let name = class.required("filename")?;
                let path = path_in_project(&name, &folders, file.relocation());
                writer.open_file(path.as_deref().unwrap_or(&name).as_bytes());
                in_class = true;
            }
            Step::Close("class") => in_class = false,
            Step::Open("line", line) if in_class => {
                let number = line_number(line.number("number")?)?;
                let hits: f64 = line.number("hits")?;
                writer.line(number, hits > 0.0);
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(file.submit(writer))
}

/// Joins a relative name to the first of the project's folders that holds such a file, or else to
/// the first of them.
fn path_in_project(name: &str, folders: &[String], relocation: &Relocation) -> Option<String> {
    if is_absolute(name.as_bytes()) {
        return None;
    }

    let mut first = None;
    for folder in folders {
        let path = format!("{folder}/{name}");
        let relocated = relocation.apply(path.as_bytes());
        // A folder of another machine would only keep equal files apart.
        if is_absolute(&relocated) {
            continue;
        }
        if relocation.holds(&relocated) {
            return Some(path);
        }
        first.get_or_insert(path);
    }
    first
}
