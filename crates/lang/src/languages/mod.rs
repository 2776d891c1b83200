//! One file a language.

mod c;
mod cpp;
mod go;
mod java;
mod javascript;
mod others;
mod python;
mod rust;
mod typescript;

use crate::language::{Language, extension_of};

static ALL: &[&Language] = &[
    &python::PYTHON,
    &c::C,
    &cpp::CPP,
    &go::GO,
    &rust::RUST,
    &java::JAVA,
    &javascript::JAVASCRIPT,
    &typescript::TYPESCRIPT,
    &typescript::TSX,
    &others::CYTHON,
    &others::JVM,
    &others::CSHARP,
    &others::SCRIPTS,
];

impl Language {
    /// Every language, with or without a grammar.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        ALL.iter().copied()
    }

    /// The language of a file, going by its extension. Any other file gets one of which nothing is known.
    pub fn of(path: &[u8]) -> &'static Self {
        let extension = extension_of(path);
        let has_it = |language: &&Self| {
            let mut own = language.extensions.iter();
            own.any(|own| own.as_bytes() == extension)
        };
        Self::all().find(has_it).unwrap_or(&Self::USUAL)
    }
}
