//! C++. Its grammar also reads headers, which may be of either language.

use super::c;
use crate::grammar::{Draft, Grammar};
use crate::language::{Calls, Family, Language};
use crate::outline::{Binding, Kind, Reach};
use crate::tree::Node;

pub(super) static CPP: Language = Language {
    family: Family::C,
    extensions: &[
        "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "tpp",
    ],
    test_places: &[
        "**/test/**/*.{cc,cpp,cxx,h,hpp}",
        "test_*.{cc,cpp}",
        "*_{test,unittest}.{cc,cpp,cxx}",
    ],
    headers: &["h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "tpp"],
    calls: Calls::Overloaded,
    pastes_names: true,
    grammar: Some(&Cpp),
    ..Language::USUAL
};

struct Cpp;

impl Grammar for Cpp {
    fn parser(&self) -> tree_sitter::Language {
        tree_sitter_cpp::LANGUAGE.into()
    }

    fn declare<'t>(&self, node: Node<'t>, _before: &[Node<'t>]) -> Vec<Draft<'t>> {
        if node.kind() == "namespace_definition" {
            let draft = Draft::group(node, node.field_text("name"), Vec::new());
            return vec![draft.holding(node.field("body"))];
        }

        let mut inner = node;
        while inner.is(&["template_declaration", "friend_declaration"]) {
            match inner.children().last() {
                Some(last) => inner = last,
                None => break,
            }
        }
        let mut drafts = c::declare(inner);
        let own = &mut drafts[0];
        own.node = node;
        if inner.is(c::TYPES) && inner.kind() != "enum_specifier" {
            own.members = inner.fields("body").flat_map(Node::all_children).collect();
        }
        let head = node.text().split('{').next().unwrap_or_default();
        // Libraries hide the word in a macro, such as `FMT_CONSTEXPR`.
        let head = head.to_ascii_lowercase();
        own.declaration.runs_at_compile_time =
            head.contains("constexpr") || head.contains("consteval");
        if is_found_without_its_name(inner, own.declaration.kind) {
            own.declaration.reach = Reach::Loaders;
        }
        drafts
    }

    fn is_statement(&self, node: Node) -> bool {
        c::is_statement(node)
    }

    fn is_hoisted(&self, statement: Node) -> bool {
        // An instance of a template has no lines for what it discards, nor for the condition.
        let may_be_discarded = statement.child("constexpr").is_some()
            || statement.inside(&["template_declaration"]).is_some();
        may_be_discarded
            || c::is_hoisted(statement)
            || statement.is(&["using_declaration", "alias_declaration"])
    }

    fn is_unread_code(&self, leaf: Node) -> bool {
        leaf.kind() == "preproc_arg"
    }

    fn binding(&self, node: Node) -> Option<Binding> {
        let makes_coroutine = node.is(&["co_await", "co_yield", "co_return"]);
        makes_coroutine.then(|| Binding {
            name: None,
            place: "coroutine".into(),
        })
    }
}

/// Members, operators and specialisations are called by templates and conversions, and so is a
/// function that the types of its arguments lead to. A variable of a class runs its constructor.
fn is_found_without_its_name(node: Node, kind: Kind) -> bool {
    if node.inside(&["field_declaration_list"]).is_some() {
        return true;
    }
    let Some(declarator) = node.field("declarator") else {
        return false;
    };
    let name = c::innermost(declarator);
    let is_plain = name.kind() == "identifier"
        && !name
            .parent()
            .is(&["qualified_identifier", "template_function"]);
    let names_class = match kind {
        Kind::Function => declarator.holds(&["type_identifier"]),
        _ => node
            .fields("type")
            .any(|own| own.holds(&["type_identifier"])),
    };
    !is_plain || names_class
}
