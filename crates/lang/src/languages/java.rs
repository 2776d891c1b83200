//! Java, and the conventions of Maven and JUnit.

use crate::grammar::{Draft, Grammar, last_name};
use crate::language::{Calls, Family, Language};
use crate::outline::{Import, Kind, Reach, Scope};
use crate::tree::Node;

pub(super) static JAVA: Language = Language {
    family: Family::Jvm,
    extensions: &["java"],
    test_places: &["**/src/test/"],
    test_files: &["*{Test,Tests}.java"],
    source_folders: &["src/main/java/"],
    calls: Calls::Overloaded,
    shares_process: true,
    copies_constants: true,
    loses_lines: true,
    skips_blank_lines: true,
    grammar: Some(&Java),
    ..Language::USUAL
};

const TYPES: &[&str] = &[
    "class_declaration",
    "interface_declaration",
    "enum_declaration",
    "record_declaration",
    "annotation_type_declaration",
];
const TEST_ANNOTATIONS: &[&str] = &["Test", "ParameterizedTest", "RepeatedTest", "TestFactory"];
const INERT_ANNOTATIONS: &[&str] = &["Override", "Deprecated", "SafeVarargs", "SuppressWarnings"];
/// Private methods that serialisation calls.
const HOOKS: &[&str] = &["readObject", "writeObject", "readResolve", "writeReplace"];

struct Java;

impl Grammar for Java {
    fn parser(&self) -> tree_sitter::Language {
        tree_sitter_java::LANGUAGE.into()
    }

    /// Overrides and reflection can reach nearly any member, and classes load one by one. So most
    /// declarations count for all who use their class.
    fn declare<'t>(&self, node: Node<'t>, _before: &[Node<'t>]) -> Vec<Draft<'t>> {
        let name = node.field_text("name");
        let draft = match node.kind() {
            "import_declaration" => return vec![import(node)],
            "method_declaration" | "constructor_declaration" => return vec![method(node)],
            "enum_body_declarations" => {
                return vec![Draft::group(node, "", Vec::new()).holding(Some(node))];
            }
            "field_declaration" | "constant_declaration" => {
                let names = node
                    .fields("declarator")
                    .map(|own| own.field_text("name").to_owned());
                Draft::new(node, Kind::Value, names.collect())
            }
            "enum_constant" => Draft::named(node, Kind::Value, name),
            _ if node.is(TYPES) => Draft::named(node, Kind::Type, name).holding(node.field("body")),
            _ => Draft::effect(node).flat(),
        };
        vec![draft.reaching(Reach::Loaders)]
    }

    fn is_statement(&self, node: Node) -> bool {
        node.parent().is(&["block", "constructor_body"])
    }

    fn is_callee(&self, identifier: Node) -> bool {
        identifier.fills("method_invocation", "name")
    }

    fn is_note(&self, node: Node) -> bool {
        let is_annotation = node.is(&["annotation", "marker_annotation"]);
        is_annotation && ["Override", "SuppressWarnings"].contains(&node.field_text("name"))
    }
}

fn import(node: Node) -> Draft {
    let path = node.children().next().map_or("", Node::text);
    if node.child("asterisk").is_some() {
        return Draft::effect(node);
    }
    let import = Import {
        path: path.to_owned(),
        ..Import::default()
    };
    Draft::import(node, Some(last_name(path)), import, Scope::File)
}

fn method(node: Node) -> Draft {
    let name = node.field_text("name");
    let modifiers = node.child("modifiers");
    let annotations = modifiers.into_iter().flat_map(Node::children);
    let annotations: Vec<&str> = annotations
        .map(|own| last_name(own.field_text("name")))
        .collect();

    let mut draft = Draft::named(node, Kind::Function, name);
    let own = &mut draft.declaration;
    let parameters = node.fields("parameters").flat_map(Node::children);
    own.label = parameters.map(|own| own.field_text("type")).collect();
    own.is_test = annotations.iter().any(|own| TEST_ANNOTATIONS.contains(own));
    own.is_registered = !annotations
        .iter()
        .all(|own| INERT_ANNOTATIONS.contains(own));
    own.is_registered |= node
        .fields("parameters")
        .any(|own| own.holds(&["annotation", "marker_annotation"]));
    own.stores = stores_of(node);

    let is_private = modifiers.is_some_and(|own| own.child("private").is_some());
    if is_private && !HOOKS.contains(&name) {
        return draft;
    }
    draft.reaching(Reach::Loaders)
}

/// The static fields that a method assigns to or fills. A setting of the JDK is known by its getter.
fn stores_of(method: Node) -> Vec<String> {
    let is_static = |name: &str| {
        let mut fields = method.parent().children().filter(|member| {
            member
                .child("modifiers")
                .is_some_and(|own| own.child("static").is_some())
        });
        fields.any(|field| {
            field
                .fields("declarator")
                .any(|own| own.field_text("name") == name)
        })
    };
    let targets = method.subtree().filter_map(|node| match node.kind() {
        "assignment_expression" => node.field("left"),
        "update_expression" => node.children().next(),
        "method_invocation" => {
            let starts = ["put", "compute", "add", "set", "remove", "clear"];
            let stores = starts
                .iter()
                .any(|start| node.field_text("name").starts_with(start));
            node.field("object").filter(|_| stores)
        }
        _ => None,
    });
    let mut names = Vec::new();
    for target in targets {
        // A field after the name of a class is a static of that class.
        let is_of_class = target.field_text("object").starts_with(char::is_uppercase);
        let name = last_name(target.text());
        match name {
            "System" => names.push("getProperty"),
            "Locale" | "TimeZone" => names.push("getDefault"),
            _ if is_of_class || is_static(name) => names.push(name),
            _ => {}
        }
    }
    names.into_iter().map(String::from).collect()
}
