//! The test code inside Rust source files: items under `#[cfg(test)]`, and `#[test]` functions.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ctsel_core::index::Index;
use ctsel_core::index::relocate::bytes_of;
use itertools::Itertools;
use rayon::prelude::*;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, Meta};

/// Marks the test code in the files of an index.
pub(super) fn mark(root: &Path, index: &mut Index) {
    let files = index
        .coverage
        .files()
        .iter()
        .filter_map(|file| file.path().to_str().ok())
        .collect_vec();
    // A file that only declares modules has no coverage, so each file's parents are read too.
    let folders = files
        .iter()
        .flat_map(|file| Path::new(file).ancestors().skip(1))
        .unique();
    let parents = folders.flat_map(|folder| {
        ["lib.rs", "main.rs", "mod.rs"]
            .map(|name| folder.join(name))
            .into_iter()
            .chain([folder.with_extension("rs")])
    });
    let sources = files
        .iter()
        .map(PathBuf::from)
        .chain(parents)
        .unique()
        .collect_vec();
    let found = sources.par_iter().filter_map(|file| {
        Some((
            file,
            InlineTests::of(&std::fs::read_to_string(root.join(file)).ok()?),
        ))
    });
    for (file, inline) in found.collect::<Vec<_>>() {
        index
            .marks
            .test_code
            .add(&bytes_of(file), inline.lines.into_iter().flatten());
        let is_folder_root = ["lib.rs", "main.rs", "mod.rs"]
            .iter()
            .any(|name| file.ends_with(name));
        for module in inline.modules {
            let place = if is_folder_root {
                file.with_file_name(module)
            } else {
                file.with_extension("").join(module)
            };
            for inside in index.coverage.files().iter().filter(|file| {
                file.path()
                    .to_path()
                    .is_ok_and(|path| path.with_extension("").starts_with(&place))
            }) {
                index.marks.test_code.add(
                    inside.path(),
                    inside.runs().iter().flat_map(|run| run.start..run.end),
                );
            }
        }
    }
}

#[derive(Default)]
struct InlineTests {
    lines: Vec<RangeInclusive<u32>>,
    /// Test modules that have files of their own.
    modules: Vec<String>,
}

/// Whether a condition can hold in tests only.
fn needs_test(condition: &Meta) -> bool {
    let parts = |list: &syn::MetaList| {
        list.parse_args_with(syn::punctuated::Punctuated::<Meta, syn::Token![,]>::parse_terminated)
    };
    match condition {
        Meta::Path(path) => path.is_ident("test"),
        Meta::List(list) if list.path.is_ident("cfg") || list.path.is_ident("all") => {
            parts(list).is_ok_and(|parts| parts.iter().any(needs_test))
        }
        _ => false,
    }
}

fn is_test(attributes: &[Attribute]) -> bool {
    let names_test = |attribute: &Attribute| {
        attribute
            .path()
            .segments
            .last()
            .is_some_and(|last| last.ident == "test")
    };
    attributes
        .iter()
        .any(|attribute| names_test(attribute) || needs_test(&attribute.meta))
}

impl InlineTests {
    fn of(source: &str) -> Self {
        let mut found = Self::default();
        if let Ok(file) = syn::parse_file(source) {
            found.visit_file(&file);
        }
        found
    }

    fn add(&mut self, item: &impl Spanned) {
        self.lines
            .push(item.span().start().line as u32..=item.span().end().line as u32);
    }
}

impl Visit<'_> for InlineTests {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(module) if module.content.is_none() && is_test(&module.attrs) => {
                self.modules.push(module.ident.to_string())
            }
            Item::Mod(syn::ItemMod { attrs, .. })
            | Item::Fn(syn::ItemFn { attrs, .. })
            | Item::Impl(syn::ItemImpl { attrs, .. })
            | Item::Macro(syn::ItemMacro { attrs, .. })
            | Item::Struct(syn::ItemStruct { attrs, .. })
            | Item::Enum(syn::ItemEnum { attrs, .. })
                if is_test(attrs) =>
            {
                self.add(item)
            }
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        if is_test(&function.attrs) {
            self.add(function);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_needs_a_test_build_is_test_code() {
        let source = "fn a() {}\n#[cfg(all(unix, test))]\nmod t {\n  fn b() { \"}\"; }\n}\n#[cfg(not(test))]\nfn c() {}\n\
                      #[tokio::test]\nasync fn d() {}\n#[cfg(test)]\nmod more;\n";
        let found = InlineTests::of(source);
        assert_eq!(
            (found.lines, found.modules),
            (vec![2..=5, 8..=9], vec!["more".to_owned()])
        );
    }
}
