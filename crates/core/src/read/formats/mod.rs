//! The formats of coverage and results, and how they are told apart.
//!
//! To add a format, write a file with a `FORMAT` and put it in [`FORMATS`].

mod cobertura;
mod coveragepy;
mod format;
mod go_profile;
mod go_test;
pub(super) mod index;
mod istanbul;
mod jacoco;
pub mod junit;
pub(super) mod lcov;
mod llvm;
mod statuses;
mod teamscale;
pub(super) mod times;
mod title;

use ctsel_base::open::SQLITE;
pub(super) use format::Kind;
use format::{Format, Head, Syntax};

/// A file is in the first of these that recognises it, so those with the surest signs come first.
const FORMATS: &[Format] = &[
    index::FORMAT,
    coveragepy::FORMAT,
    junit::FORMAT,
    cobertura::FORMAT,
    jacoco::FORMAT,
    istanbul::FORMAT,
    llvm::FORMAT,
    teamscale::FORMAT,
    go_profile::FORMAT,
    lcov::FORMAT,
    go_test::FORMAT,
    times::FORMAT,
];

/// What a file holds, by its start.
pub(super) fn kind_of(start: &[u8]) -> Kind {
    let head = Head::new(start);
    if let Some(format) = FORMATS.iter().find(|format| (format.recognises)(&head)) {
        return format.kind;
    }

    match head.syntax {
        // A web page need not be well-formed XML.
        Syntax::Xml { .. } if head.has_root("html") => Kind::Unknown,
        Syntax::Xml { .. } => Kind::OtherXml,
        Syntax::Json => Kind::OtherJson,
        Syntax::Other if start.contains(&0) => Kind::Binary,
        Syntax::Other => Kind::Unknown,
    }
}

/// Whether a file ends within the bytes that begin a format of coverage.
pub(super) fn is_cut_signature(start: &[u8]) -> bool {
    let start = start.trim_ascii();
    SQLITE.starts_with(start) || go_profile::MODE.starts_with(start)
}
