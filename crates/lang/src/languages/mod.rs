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

use crate::language::Language;

pub(crate) static ALL: &[&Language] = &[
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
