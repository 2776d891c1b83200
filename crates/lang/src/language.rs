//! The facts about a language that hold without reading a file.

use crate::grammar::Grammar;
use crate::line::LineRules;
use crate::outline::Outline;
use crate::reader;

/// Languages whose files can use each other's names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Family {
    Python,
    C,
    Go,
    Rust,
    Jvm,
    JavaScript,
    Other,
}

/// How a file comes to be part of a test's process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loading {
    /// An import runs it from top to bottom.
    Imported,
    /// The build links it, if the build's settings or another file name it.
    Linked,
    /// The build links it with the other files of its folder.
    WithFolder,
}

/// What a function's signature means to its callers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Calls {
    /// A call that does not fit fails when it runs.
    Dynamic,
    /// A call that does not fit fails to build.
    Checked,
    /// Signatures decide which function a call means.
    Overloaded,
}

/// All that ctsel knows of one language.
pub struct Language {
    /// The languages that it shares names with.
    pub family: Family,
    /// Without the dot.
    pub extensions: &'static [&'static str],
    /// Globs of where its tests and their helpers lie.
    pub test_places: &'static [&'static str],
    /// Globs of the files that a runner finds by their names alone.
    pub test_files: &'static [&'static str],
    /// Folders from which its coverage tools name files.
    pub source_folders: &'static [&'static str],
    /// The stems of the files that stand for their folder.
    pub folder_modules: &'static [&'static str],
    /// The stems of the files that are loaded for all that lies below their folder.
    pub folder_settings: &'static [&'static str],
    /// The names by which a program reads docstrings and annotations, if it can.
    pub note_readers: &'static [&'static str],
    /// The name by which a program lists the heirs of a class, if it can.
    pub heir_reader: Option<&'static str>,
    /// The names by which a program imports a module that a string names.
    pub importers: &'static [&'static str],
    /// The methods that a call of their class runs.
    pub constructors: &'static [&'static str],
    /// Those of its extensions whose files are only included in others.
    pub headers: &'static [&'static str],
    /// How its files are loaded.
    pub loading: Loading,
    /// What signatures mean.
    pub calls: Calls,
    /// The names of its tests may start with their file's path.
    pub names_tests_by_file: bool,
    /// Its tests share a process, so some code runs once for many of them.
    pub shares_process: bool,
    /// Its compiler copies a constant into code that then runs without the constant's file.
    pub copies_constants: bool,
    /// Its macros can put a name together.
    pub pastes_names: bool,
    /// Its coverage lacks the lines just before an exception, so it shows only who enters a function.
    pub loses_lines: bool,
    /// Its coverage tools never count a blank line.
    pub skips_blank_lines: bool,
    /// How to judge a line without its file.
    pub lines: &'static LineRules,
    pub(crate) grammar: Option<&'static dyn Grammar>,
}

impl Language {
    /// What a language has unless its file says otherwise.
    pub(crate) const USUAL: Self = Self {
        family: Family::Other,
        extensions: &[],
        test_places: &[],
        test_files: &[],
        source_folders: &[],
        folder_modules: &[],
        folder_settings: &[],
        note_readers: &[],
        heir_reader: None,
        importers: &[],
        constructors: &[],
        headers: &[],
        loading: Loading::Linked,
        calls: Calls::Checked,
        names_tests_by_file: false,
        shares_process: false,
        copies_constants: false,
        pastes_names: false,
        loses_lines: false,
        skips_blank_lines: false,
        lines: &LineRules::BRACES,
        grammar: None,
    };

    /// Whether its files can be outlined.
    pub fn has_grammar(&self) -> bool {
        self.grammar.is_some()
    }

    /// The outline of a source text, if the language has a grammar.
    pub fn outline(&self, source: &[u8]) -> Option<Outline> {
        reader::read(self.grammar?, source)
    }

    /// The name by which a file of this language is imported, without its packages.
    pub fn module_name<'a>(&self, path: &'a [u8]) -> &'a [u8] {
        if self.stands_for_folder(path) {
            let mut names = path.rsplit(|&byte| byte == b'/');
            return names.nth(1).unwrap_or_default();
        }
        stem_of(path)
    }

    /// Whether a file is only included in others.
    pub fn is_header(&self, path: &[u8]) -> bool {
        self.headers
            .iter()
            .any(|own| own.as_bytes() == extension_of(path))
    }

    /// Whether a file is the module of its folder, as `__init__.py` is.
    pub fn stands_for_folder(&self, path: &[u8]) -> bool {
        has_stem(path, self.folder_modules)
    }

    /// Whether a file is loaded for all that lies below its folder, as `conftest.py` is.
    pub fn rules_its_folder(&self, path: &[u8]) -> bool {
        has_stem(path, self.folder_settings)
    }
}

fn has_stem(path: &[u8], stems: &[&str]) -> bool {
    stems.iter().any(|stem| stem.as_bytes() == stem_of(path))
}

fn file_name_of(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

pub(crate) fn extension_of(path: &[u8]) -> &[u8] {
    let name = file_name_of(path);
    name.get(stem_of(path).len() + 1..).unwrap_or_default()
}

fn stem_of(path: &[u8]) -> &[u8] {
    let name = file_name_of(path);
    let dot = name.iter().rposition(|&byte| byte == b'.');
    &name[..dot.unwrap_or(name.len())]
}

#[test]
fn a_file_is_known_by_its_extension_and_imported_by_its_stem_or_folder() {
    let python = Language::of(b"shop/rates.py");
    assert_eq!(python.family, Family::Python);
    assert_eq!(python.module_name(b"shop/rates.py"), b"rates");
    assert_eq!(python.module_name(b"src/shop/__init__.py"), b"shop");
    assert!(!Language::of(b"a.py/Port.pm").has_grammar());
    assert!(!Language::of(b"py").has_grammar());
}
