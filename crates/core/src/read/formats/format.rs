//! What a format must provide, and the start of a file by which it is known.

use std::path::Path;

use bstr::ByteSlice;
use ctsel_base::error::Result;
use ctsel_base::open::Content;
use ctsel_base::warnings::Warnings;
use ctsel_base::xml;

use crate::read::coverage_file::{CoverageFile, Found};
use crate::read::entry::Report;

/// How to know a format, and how to read it.
pub(super) struct Format {
    pub recognises: fn(&Head) -> bool,
    pub kind: Kind,
}

/// What a file holds.
#[derive(Clone, Copy)]
pub(in crate::read) enum Kind {
    /// Coverage, which this function reads.
    Coverage(fn(&CoverageFile, Content) -> Result<Found>),
    /// A runner's report, which this function reads.
    Results(fn(&Path, &[u8], &Warnings) -> Result<Report>),
    /// A table of times, which a person may have written.
    Times,
    OtherXml,
    OtherJson,
    Binary,
    /// Text in no known format.
    Unknown,
}

/// The language of a file, by its first character that is not blank.
#[derive(PartialEq, Eq)]
pub(super) enum Syntax {
    Xml {
        /// The name of the root element, if the start of the file shows it.
        root: Option<String>,
    },
    /// A JSON object.
    Json,
    Other,
}

/// The start of a file.
pub(super) struct Head<'a> {
    pub bytes: &'a [u8],
    pub syntax: Syntax,
}

impl<'a> Head<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let syntax = match bytes.trim_ascii_start().first() {
            Some(b'<') => Syntax::Xml {
                root: xml::root(bytes),
            },
            Some(b'{') => Syntax::Json,
            _ => Syntax::Other,
        };
        Self { bytes, syntax }
    }

    /// Whether `text` stands anywhere in it.
    pub fn has(&self, text: &str) -> bool {
        self.bytes.contains_str(text)
    }

    /// Whether it is XML with this root element.
    pub fn has_root(&self, name: &str) -> bool {
        matches!(&self.syntax, Syntax::Xml { root: Some(root) } if root == name)
    }

    /// Whether it is JSON in which `text` stands.
    pub fn is_json_with(&self, text: &str) -> bool {
        self.syntax == Syntax::Json && self.has(text)
    }

    /// Whether it starts with `text` once all blanks are left out.
    pub fn starts_with_tokens(&self, text: &str) -> bool {
        let visible = self.bytes.iter().filter(|byte| !byte.is_ascii_whitespace());
        visible.take(text.len()).eq(text.as_bytes())
    }
}
