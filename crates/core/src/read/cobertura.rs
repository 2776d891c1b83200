//! Cobertura XML.

use ctsel_base::error::Result;
use ctsel_base::path::is_absolute;
use ctsel_base::xml;
use ctsel_base::xml::Step;

use super::{Source, line_number};

pub(super) fn read(source: &Source, bytes: &[u8]) -> Result<()> {
    let mut writer = source.writer();
    let (mut folders, mut in_folder, mut in_class) = (Vec::new(), None::<String>, false);
    xml::walk(source.path(), bytes, |step| {
        match step {
            Step::Open("source", _) => in_folder = Some(String::new()),
            Step::Text(text) => in_folder.iter_mut().for_each(|folder| *folder += text),
            Step::Close("source") => {
                folders.extend(in_folder.take().map(|folder| folder.trim().to_owned()))
            }
            Step::Open("class", class) => {
                let name = class.required("filename")?;
                // A folder of another machine would only keep equal files apart.
                let joined = folders
                    .iter()
                    .map(|folder| format!("{folder}/{name}"))
                    .filter(|_| !is_absolute(name.as_bytes()));
                let mut in_project =
                    joined.filter(|path| !is_absolute(&source.relocated(path.as_bytes())));
                let path = in_project
                    .clone()
                    .find(|path| source.exists(path.as_bytes()))
                    .or_else(|| in_project.next());
                writer.open_file(path.as_deref().unwrap_or(&name).as_bytes());
                in_class = true;
            }
            Step::Close("class") => in_class = false,
            Step::Open("line", line) if in_class => writer.line(
                line_number(line.number("number")?)?,
                line.number::<f64>("hits")? > 0.0,
            ),
            _ => {}
        }
        Ok(())
    })?;
    writer.submit_as(source.test());
    Ok(())
}
