//! JaCoCo XML.

use ctsel_base::error::Result;
use ctsel_base::xml;
use ctsel_base::xml::Step;
use xxhash_rust::xxh3::Xxh3Default;

use super::versions::Sign;
use super::{Source, line_number};

pub(super) fn read(source: &Source, bytes: &[u8]) -> Result<()> {
    let mut writer = source.writer();
    let (mut package, mut layout, mut signs) = (String::new(), None, Vec::new());
    xml::walk(source.path(), bytes, |step| {
        match (step, &mut layout) {
            (Step::Open("package", element), _) => package = element.required("name")?.into_owned(),
            (Step::Open("sourcefile", file), _) => {
                writer.open_file(format!("./{package}/{}", file.required("name")?).as_bytes());
                layout = Some(Xxh3Default::new());
            }
            (Step::Open("line", line), Some(layout)) => {
                let (number, covered) =
                    (line_number(line.number("nr")?)?, line.number::<u32>("ci")?);
                writer.line(number, covered > 0);
                layout.update(&number.to_le_bytes());
            }
            (Step::Close("sourcefile"), layout) => signs.extend(
                layout
                    .take()
                    .map(|layout| (writer.file_path(), layout.digest())),
            ),
            _ => {}
        }
        Ok(())
    })?;
    source.check_versions(Sign::JavaInstructions, signs)?;
    writer.submit_as(source.test());
    Ok(())
}
