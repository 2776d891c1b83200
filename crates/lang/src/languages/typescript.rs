//! TypeScript: JavaScript, with types that are gone once it is compiled.

use super::javascript::{SCRIPT, Script};
use crate::language::Language;
use crate::tree::Node;

pub(super) static TYPESCRIPT: Language = Language {
    extensions: &["ts", "mts", "cts"],
    test_places: &["**/test/**/*.{ts,tsx,mts,cts}"],
    test_files: &["*.{test,spec}.{ts,tsx,mts,cts}"],
    grammar: Some(&Script {
        parser: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        is_erased,
    }),
    ..SCRIPT
};

pub(super) static TSX: Language = Language {
    extensions: &["tsx"],
    grammar: Some(&Script {
        parser: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        is_erased,
    }),
    ..SCRIPT
};

const ERASED: &[&str] = &[
    "type_annotation",
    "type_parameters",
    "type_arguments",
    "type_predicate_annotation",
    "implements_clause",
    "interface_declaration",
    "type_alias_declaration",
    "function_signature",
    "method_signature",
    "abstract_method_signature",
];

fn is_erased(node: Node) -> bool {
    match node.kind() {
        "import_statement" => node.child("type").is_some(),
        "export_statement" => {
            node.child("type").is_some() || node.field("declaration").is_some_and(is_erased)
        }
        _ => node.is(ERASED),
    }
}
