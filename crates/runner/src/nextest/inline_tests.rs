//! The test code inside Rust source files: items under `#[cfg(test)]`, and `#[test]` functions.

use std::ops::Range;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ctsel_core::index::Index;
use ctsel_core::index::relocate::bytes_of;
use ctsel_lang::{Kind, Language};
use indexmap::IndexSet;
use rayon::prelude::*;

/// A file with one of these names declares the modules of the folder that it is in.
const FOLDER_ROOTS: &[&str] = &["lib.rs", "main.rs", "mod.rs"];

/// Marks the test code in the files of an index, which are named from `root`.
pub(super) fn mark(root: &Path, index: &mut Index) {
    let sources = sources_to_read(index);
    let found: Vec<InlineTests> = sources
        .par_iter()
        .map(|file| InlineTests::read(&root.join(file)))
        .collect();

    for (file, inline) in sources.iter().zip(found) {
        let lines = inline.lines.into_iter().flatten();
        index.marks.test_code.add(&bytes_of(file), lines);
        for module in &inline.modules {
            mark_whole_module(index, &module_path(file, module));
        }
    }
}

/// The index's files, and those that may declare them as modules. A file that only declares modules
/// has no coverage, so the index does not name it.
fn sources_to_read(index: &Index) -> Vec<PathBuf> {
    let mut sources = IndexSet::new();
    let mut folders = IndexSet::new();
    for file in index.coverage.files() {
        if let Ok(path) = file.path().to_str() {
            sources.insert(PathBuf::from(path));
            folders.extend(Path::new(path).ancestors().skip(1));
        }
    }

    for folder in folders {
        sources.extend(FOLDER_ROOTS.iter().map(|name| folder.join(name)));
        sources.insert(folder.with_extension("rs"));
    }
    sources.into_iter().collect()
}

/// Where the module that `file` declares is: a folder, or a file without its extension.
fn module_path(file: &Path, module: &str) -> PathBuf {
    if FOLDER_ROOTS.iter().any(|name| file.ends_with(name)) {
        file.with_file_name(module)
    } else {
        file.with_extension("").join(module)
    }
}

/// Marks every line in the files of a module and of the modules inside it.
fn mark_whole_module(index: &mut Index, module: &Path) {
    for file in index.coverage.files() {
        if let Ok(path) = file.path().to_path()
            && path.with_extension("").starts_with(module)
        {
            let lines = file.runs().iter().flat_map(|run| run.start..run.end);
            index.marks.test_code.add(file.path(), lines);
        }
    }
}

/// The test code of one file.
#[derive(Default)]
struct InlineTests {
    lines: Vec<Range<u32>>,
    /// Test modules that have files of their own.
    modules: Vec<String>,
}

impl InlineTests {
    /// A file that is absent, or is no Rust, has none.
    fn read(file: &Path) -> Self {
        match std::fs::read_to_string(file) {
            Ok(source) => Self::of(&source),
            Err(_) => Self::default(),
        }
    }

    fn of(source: &str) -> Self {
        let outline = Language::of(b"lib.rs").outline(source.as_bytes());
        let mut found = Self::default();
        for own in outline.unwrap_or_default().declarations {
            match (own.is_test_code, own.kind, own.names.first()) {
                (false, _, _) => {}
                (true, Kind::Group, Some(module)) => found.modules.push(module.clone()),
                (true, _, _) => found.lines.push(own.lines),
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_needs_a_test_build_is_test_code() {
        let source = r#"fn a() {}
            #[cfg(all(unix, test))]
            mod t {
                fn b() { "}"; }
            }
            #[cfg(not(test))]
            fn c() {}
            #[tokio::test]
            async fn d() {}
            #[cfg(test)]
            mod more;
        "#;
        let found = InlineTests::of(source);
        assert_eq!(found.lines, [2..6, 8..10]);
        assert_eq!(found.modules, ["more"]);
    }
}
