//! The test code inside Rust source files: items under `#[cfg(test)]`, and `#[test]` functions.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ctsel_core::index::Index;
use ctsel_core::index::relocate::bytes_of;
use indexmap::IndexSet;
use rayon::prelude::*;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, Meta, Token};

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
    lines: Vec<RangeInclusive<u32>>,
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
        let mut found = Self::default();
        if let Ok(file) = syn::parse_file(source) {
            found.visit_file(&file);
        }
        found
    }

    fn add(&mut self, item: &impl Spanned) {
        let span = item.span();
        let first = span.start().line as u32;
        let last = span.end().line as u32;
        self.lines.push(first..=last);
    }
}

impl Visit<'_> for InlineTests {
    fn visit_item(&mut self, item: &Item) {
        if !is_test(attributes_of(item)) {
            visit::visit_item(self, item);
        } else if let Item::Mod(module) = item
            && module.content.is_none()
        {
            self.modules.push(module.ident.to_string());
        } else {
            self.add(item);
        }
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        if is_test(&function.attrs) {
            self.add(function);
        }
    }
}

/// The attributes of the kinds of item that are marked as test code.
fn attributes_of(item: &Item) -> &[Attribute] {
    match item {
        Item::Mod(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        _ => &[],
    }
}

fn is_test(attributes: &[Attribute]) -> bool {
    attributes
        .iter()
        .any(|attribute| is_named_test(attribute) || needs_test(&attribute.meta))
}

/// `#[test]`, or one like `#[tokio::test]`.
fn is_named_test(attribute: &Attribute) -> bool {
    let last = attribute.path().segments.last();
    last.is_some_and(|segment| segment.ident == "test")
}

/// Whether a condition can hold in tests only.
fn needs_test(condition: &Meta) -> bool {
    match condition {
        Meta::Path(path) => path.is_ident("test"),
        Meta::List(list) if list.path.is_ident("cfg") || list.path.is_ident("all") => {
            let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
            parts.is_ok_and(|parts| parts.iter().any(needs_test))
        }
        _ => false,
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
        assert_eq!(found.lines, [2..=5, 8..=9]);
        assert_eq!(found.modules, ["more"]);
    }
}
