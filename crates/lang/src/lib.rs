//! What ctsel knows of each programming language.
//!
//! [`Language::outline`] turns a source file into an [`Outline`]: its declarations, their
//! statements, and the names that they use. An outline is the same for every language, so nothing
//! outside this crate knows a grammar. To add a language, write a file in `languages/` and list it
//! in `languages/mod.rs`.

mod grammar;
mod language;
mod languages;
mod line;
mod outline;
mod reader;
mod tree;
mod words;

pub use language::{Calls, Family, Language, Loading};
pub use line::indent;
pub use outline::{
    Binding, Call, Declaration, Form, Import, Kind, Outline, Part, Reach, Scope, Statement, Use,
};
pub use words::words;
