//! C, and what C++ shares with it.

use crate::grammar::{Draft, Grammar, is_bare_body};
use crate::language::{Family, Language};
use crate::outline::{Kind, Reach};
use crate::tree::Node;

pub(super) static C: Language = Language {
    family: Family::C,
    extensions: &["c"],
    test_places: &["**/test/**/*.c", "test_*.c", "*_{test,unittest}.c"],
    pastes_names: true,
    grammar: Some(&CGrammar),
    ..Language::USUAL
};

const CONDITIONS: &[&str] = &[
    "preproc_if",
    "preproc_ifdef",
    "preproc_else",
    "preproc_elif",
    "preproc_elifdef",
];
const MACROS: &[&str] = &["preproc_def", "preproc_function_def"];
pub(super) const TYPES: &[&str] = &[
    "struct_specifier",
    "union_specifier",
    "enum_specifier",
    "class_specifier",
];

struct CGrammar;

impl Grammar for CGrammar {
    fn parser(&self) -> tree_sitter::Language {
        tree_sitter_c::LANGUAGE.into()
    }

    fn declare<'t>(&self, node: Node<'t>, _before: &[Node<'t>]) -> Vec<Draft<'t>> {
        declare(node)
    }

    fn is_statement(&self, node: Node) -> bool {
        is_statement(node)
    }

    fn is_hoisted(&self, statement: Node) -> bool {
        is_hoisted(statement)
    }

    fn is_unread_code(&self, leaf: Node) -> bool {
        leaf.kind() == "preproc_arg"
    }
}

pub(super) fn is_statement(node: Node) -> bool {
    let parent = node.parent();
    match parent.kind() {
        // A label counts as hit only where it matched, so labels belong to their `switch`.
        "compound_statement" => node.kind() != "case_statement",
        "case_statement" => node.role() != "value",
        _ if parent.is(CONDITIONS) => node.role().is_empty(),
        _ => is_bare_body(node, "compound_statement"),
    }
}

pub(super) fn is_hoisted(statement: Node) -> bool {
    let is_static = statement.child("storage_class_specifier").is_some();
    is_static
        || statement.kind().starts_with("preproc_")
        || statement.is(TYPES)
        || statement.is(&["type_definition", "labeled_statement"])
}

/// The first draft is the node's own.
pub(super) fn declare(node: Node) -> Vec<Draft> {
    let draft = match node.kind() {
        "function_definition" => return function_with_macros(node),
        "declaration" | "field_declaration" => variables(node),
        "linkage_specification" => match node.field("body") {
            Some(body) if body.kind() == "declaration_list" => {
                Draft::group(node, "extern", body.all_children().collect())
            }
            _ => Draft::effect(node),
        },
        _ if node.is(CONDITIONS) => condition(node),
        // A macro's name may be pasted together, and a type's size reaches code that never names it.
        _ if node.is(MACROS) => {
            Draft::named(node, Kind::Value, node.field_text("name")).reaching(Reach::Loaders)
        }
        _ if node.is(TYPES) || node.kind() == "type_definition" => {
            let mut names = declared_names(node);
            names.extend(node.field("name").map(|name| name.text().to_owned()));
            Draft::new(node, Kind::Type, names).reaching(Reach::Loaders)
        }
        _ => Draft::effect(node).flat(),
    };
    vec![draft]
}

fn condition(node: Node) -> Draft {
    let test = node.field("condition").or(node.field("name"));
    let is_member = |child: &Node| child.is_named() && ["", "alternative"].contains(&child.role());
    let members = node.all_children().filter(is_member).collect();
    Draft::group(node, test.map_or("", Node::text), members).reaching(Reach::Loaders)
}

/// The innermost part of a declarator, which is its name.
pub(super) fn innermost(declarator: Node) -> Node {
    let inner = match declarator.kind() {
        "parenthesized_declarator" | "reference_declarator" => declarator.children().last(),
        "qualified_identifier" | "template_function" => declarator.field("name"),
        _ => declarator.field("declarator"),
    };
    inner.map_or(declarator, innermost)
}

fn declared_names(node: Node) -> Vec<String> {
    let names = node.fields("declarator").map(innermost);
    names.map(|name| name.text().to_owned()).collect()
}

/// A macro that is defined inside a function holds for the rest of the file.
fn function_with_macros(node: Node) -> Vec<Draft> {
    let mut draft = Draft::new(node, Kind::Function, declared_names(node));
    let own = &mut draft.declaration;
    let name = own.names.first().map_or("", String::as_str);

    // A name in capitals is a macro that makes the real head, as `TEST(Suite, Case)` does.
    let is_made_by_macro = !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let head = node.text().split('{').next().unwrap_or_default();
    let is_called_by_loader = ["constructor", "destructor", "weak", "section"]
        .iter()
        .any(|word| head.contains("attribute") && head.contains(word));
    if is_made_by_macro {
        own.label = node.field_text("declarator").split_whitespace().collect();
    }
    own.is_registered = is_made_by_macro || is_called_by_loader || name == "main";

    let mut drafts = vec![draft];
    let lasting = node
        .subtree()
        .filter(|inner| inner.is(MACROS) || inner.kind() == "preproc_call");
    drafts.extend(lasting.flat_map(declare));
    drafts
}

fn variables(node: Node) -> Draft {
    let names = declared_names(node);
    let is_prototype = |own: Node| innermost(own).parent().kind() == "function_declarator";
    if node.fields("declarator").all(is_prototype) && !names.is_empty() {
        return Draft::new(node, Kind::Function, names);
    }
    let defines_type = node.holds(&["field_declaration_list", "enumerator_list"]);
    let runs_code = node.holds(&["call_expression", "new_expression", "argument_list"]);
    let is_placed = node.holds(&["attribute_specifier"]);
    let draft = Draft::new(node, Kind::Value, names);
    if defines_type || runs_code || is_placed || node.subtree().any(Node::is_error) {
        return draft.reaching(Reach::Loaders);
    }
    draft
}
