//! Walks an XML document. A DTD is passed over, and no entity but XML's own five is resolved.

use std::borrow::Cow;
use std::path::Path;

use bstr::ByteSlice;
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use crate::error::Result;
use crate::text::{self, excerpt};

const DEEPEST_XML: usize = 1000;

pub struct Element<'a>(&'a BytesStart<'a>);

pub enum Step<'a> {
    Open(&'a str, Element<'a>),
    Text(&'a str),
    Close(&'a str),
}

impl<'a> Element<'a> {
    pub fn get(&self, name: &str) -> Result<Option<Cow<'a, str>>, String> {
        let attribute = self
            .0
            .try_get_attribute(name)
            .map_err(|error| error.to_string())?;
        let value = attribute.map(|attribute| attribute.normalized_value(XmlVersion::Implicit1_0));
        value.transpose().map_err(|error| {
            format!("the attribute `{name}` holds a stray `&`, or an entity, which is never loaded ({error})")
        })
    }

    pub fn required(&self, name: &str) -> Result<Cow<'a, str>, String> {
        self.get(name)?
            .ok_or_else(|| format!("<{}> lacks the attribute `{name}`", self.0.name().0))
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Result<T, String> {
        let value = self.required(name)?;
        value.trim().parse().map_err(|_| {
            format!(
                "`{name}` is {}, which is not a valid number",
                excerpt(value.as_bytes())
            )
        })
    }
}

/// The name of the root element, if the start of a file shows one.
pub fn root(head: &[u8]) -> Option<String> {
    let head = head.trim_ascii_start().to_str_lossy();
    let mut reader = quick_xml::Reader::from_str(head.starts_with('<').then_some(&head)?);
    loop {
        match reader.read_event().ok()? {
            Event::Start(element) | Event::Empty(element) => {
                return Some(element.name().0.rsplit(':').next()?.to_owned());
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes)
        .map(Cow::Borrowed)
        .unwrap_or_else(
            |_| match quick_xml::Reader::from_reader(bytes).read_event() {
                Ok(Event::Decl(declaration)) if let Some(encoding) = declaration.encoder() => {
                    encoding.output_encoding().decode(bytes).0
                }
                _ => bytes.to_str_lossy(),
            },
        )
}

/// Calls `visit` for every step. What it returns as an error is told with the line.
pub fn walk(
    path: &Path,
    bytes: &[u8],
    mut visit: impl FnMut(Step) -> Result<(), String>,
) -> Result<()> {
    let document = decode(bytes);
    let mut reader = quick_xml::Reader::from_str(&document);
    reader.config_mut().allow_dangling_amp = true;
    let (mut depth, mut has_root) = (0usize, false);
    loop {
        let visited = match reader.read_event() {
            Ok(Event::Start(_)) if depth == DEEPEST_XML => Err(format!(
                "elements nest deeper than the limit of {DEEPEST_XML}"
            )),
            Ok(Event::Start(element)) => {
                (depth, has_root) = (depth + 1, true);
                visit(Step::Open(element.name().0, Element(&element)))
            }
            Ok(Event::Empty(element)) => {
                has_root = true;
                visit(Step::Open(element.name().0, Element(&element)))
                    .and_then(|()| visit(Step::Close(element.name().0)))
            }
            Ok(Event::End(element)) => {
                depth -= 1;
                visit(Step::Close(element.name().0))
            }
            Ok(Event::Text(content)) => visit(Step::Text(&content)),
            Ok(Event::CData(content)) => visit(Step::Text(&content)),
            Ok(Event::GeneralRef(name)) => {
                let written = format!("&{};", &*name);
                visit(Step::Text(
                    &quick_xml::escape::unescape(&written).unwrap_or(Cow::Borrowed(&written)),
                ))
            }
            Ok(Event::Eof) if depth > 0 => Err(format!(
                "the file is cut short: {} still open",
                text::counted(depth, "element")
            )),
            Ok(Event::Eof) if !has_root => {
                Err("the file is empty or cut short: it holds no XML element".into())
            }
            Ok(Event::Eof) => return Ok(()),
            Ok(_) => Ok(()),
            Err(error) => Err(format!("the XML is cut short or damaged: {error}")),
        };
        let line = || {
            text::line_at(
                document.as_bytes(),
                reader.buffer_position().saturating_sub(1) as usize,
            )
        };
        visited.map_err(|cause| crate::error::damaged_or_too_large(path, cause).at_line(line()))?;
    }
}
