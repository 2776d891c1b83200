//! Walks an XML document. A DTD is passed over, and no entity but XML's own five is resolved.

use std::borrow::Cow;
use std::path::Path;

use bstr::ByteSlice;
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use crate::error::{Cause, Result};
use crate::text::{counted, excerpt, line_at};

/// How deep elements may nest.
const DEEPEST_XML: usize = 1000;

/// The attributes of an element.
pub struct Element<'a>(&'a BytesStart<'a>);

/// What a walk meets next. An empty element is opened and closed.
pub enum Step<'a> {
    /// The start of the element with this name.
    Open(&'a str, Element<'a>),
    /// Text. What stands between two tags may come in several pieces.
    Text(&'a str),
    /// The end of the element with this name.
    Close(&'a str),
}

impl<'a> Element<'a> {
    /// The value of an attribute, if the element has it.
    pub fn get(&self, name: &str) -> Result<Option<Cow<'a, str>>, Cause> {
        let attribute = match self.0.try_get_attribute(name) {
            Ok(Some(attribute)) => attribute,
            Ok(None) => return Ok(None),
            Err(error) => return Err(Cause::Damaged(error.to_string())),
        };
        match attribute.normalized_value(XmlVersion::Implicit1_0) {
            Ok(value) => Ok(Some(value)),
            Err(error) => Err(Cause::Damaged(format!(
                "the attribute `{name}` holds a stray `&`, or an entity, which is never loaded \
                 ({error})"
            ))),
        }
    }

    /// The name and the value of each attribute.
    pub fn all(&self) -> Result<Vec<(String, String)>, Cause> {
        let mut all = Vec::new();
        for attribute in self.0.attributes() {
            let attribute = attribute.map_err(|error| Cause::Damaged(error.to_string()))?;
            let name = attribute.key.0;
            all.push((name.to_owned(), self.required(name)?.into_owned()));
        }
        Ok(all)
    }

    /// The value of an attribute that the element must have.
    pub fn required(&self, name: &str) -> Result<Cow<'a, str>, Cause> {
        self.get(name)?.ok_or_else(|| {
            let element = self.0.name().0;
            Cause::Damaged(format!("<{element}> lacks the attribute `{name}`"))
        })
    }

    /// The same as a number.
    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Result<T, Cause> {
        let value = self.required(name)?;
        value.trim().parse().map_err(|_| {
            let value = excerpt(value.as_bytes());
            Cause::Damaged(format!("`{name}` is {value}, which is not a valid number"))
        })
    }
}

/// The name of the root element without its namespace, if the start of a file shows one.
pub fn root(head: &[u8]) -> Option<String> {
    let head = head.trim_ascii_start().to_str_lossy();
    if !head.starts_with('<') {
        return None;
    }

    let mut reader = quick_xml::Reader::from_str(&head);
    loop {
        match reader.read_event().ok()? {
            Event::Start(element) | Event::Empty(element) => {
                let local_name = element.name().0.rsplit(':').next()?;
                return Some(local_name.to_owned());
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// The document as text: UTF-8 if it can be, and else in the encoding that it declares.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    if let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_reader(bytes).read_event()
        && let Some(encoding) = declaration.encoder()
    {
        let (text, _encoding, _had_errors) = encoding.output_encoding().decode(bytes);
        return text;
    }
    bytes.to_str_lossy()
}

/// Calls `visit` for every step. The cause that it returns is told with the file and the line.
pub fn walk(path: &Path, bytes: &[u8], visit: impl FnMut(Step) -> Result<(), Cause>) -> Result<()> {
    let document = decode(bytes);
    let mut reader = quick_xml::Reader::from_str(&document);
    reader.config_mut().allow_dangling_amp = true;

    visit_all(&mut reader, visit).map_err(|cause| {
        let last_read = reader.buffer_position().saturating_sub(1) as usize;
        cause
            .in_file(path)
            .at_line(line_at(document.as_bytes(), last_read))
    })
}

/// Fails if the document is cut short or damaged.
pub fn expect_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    walk(path, bytes, |_| Ok(()))
}

fn visit_all(
    reader: &mut quick_xml::Reader<&[u8]>,
    mut visit: impl FnMut(Step) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut depth = 0;
    let mut has_root = false;
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) if depth == DEEPEST_XML => {
                return Err(Cause::PastLimit(format!(
                    "elements nest deeper than the limit of {DEEPEST_XML}"
                )));
            }
            Ok(Event::Start(element)) => {
                depth += 1;
                has_root = true;
                visit(Step::Open(element.name().0, Element(&element)))?;
            }
            Ok(Event::Empty(element)) => {
                has_root = true;
                visit(Step::Open(element.name().0, Element(&element)))?;
                visit(Step::Close(element.name().0))?;
            }
            Ok(Event::End(element)) => {
                depth -= 1;
                visit(Step::Close(element.name().0))?;
            }
            Ok(Event::Text(content)) => visit(Step::Text(&content))?,
            Ok(Event::CData(content)) => visit(Step::Text(&content))?,
            Ok(Event::GeneralRef(name)) => {
                // An entity that XML does not define stays as it was written.
                let written = format!("&{};", &*name);
                let text = quick_xml::escape::unescape(&written).unwrap_or(Cow::Borrowed(&written));
                visit(Step::Text(&text))?;
            }
            Ok(Event::Eof) => break,
            Ok(_) => {}
            Err(error) => return Err(format!("the XML is cut short or damaged: {error}").into()),
        }
    }

    if depth > 0 {
        let open = counted(depth, "element");
        return Err(format!("the file is cut short: {open} still open").into());
    }
    if !has_root {
        return Err("the file is empty or cut short: it holds no XML element".into());
    }
    Ok(())
}
