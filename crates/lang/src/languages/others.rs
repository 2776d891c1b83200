//! Languages of which ctsel knows some conventions, and has no grammar.

use super::python;
use crate::language::{Family, Language};

pub(super) static CYTHON: Language = Language {
    extensions: &["pyx"],
    skips_blank_lines: true,
    lines: &python::LINES,
    ..Language::USUAL
};

pub(super) static JVM: Language = Language {
    family: Family::Jvm,
    extensions: &["kt", "scala", "groovy"],
    test_files: &["*{Test,Tests}.{kt,scala}"],
    source_folders: &["src/main/kotlin/", "src/main/scala/"],
    shares_process: true,
    loses_lines: true,
    ..Language::USUAL
};

pub(super) static CSHARP: Language = Language {
    extensions: &["cs"],
    test_files: &["*{Test,Tests}.cs"],
    ..Language::USUAL
};

/// Ruby, PHP, the shell, and documents whose examples run as tests.
pub(super) static SCRIPTS: Language = Language {
    extensions: &["rb", "php", "sh", "rst", "txt", "md"],
    test_places: &["./spec/**/*.rb", "**/test/**/*.rb"],
    test_files: &["*_{test,spec}.rb"],
    names_tests_by_file: true,
    ..Language::USUAL
};
