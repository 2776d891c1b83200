//! Rust, and the conventions of its test harness.

use crate::grammar::{Draft, Grammar, Usage, last_name};
use crate::language::{Family, Language};
use crate::outline::{Binding, Form, Import, Kind, Reach, Scope};
use crate::tree::Node;

pub(super) static RUST: Language = Language {
    family: Family::Rust,
    extensions: &["rs"],
    test_places: &["tests.rs"],
    folder_modules: &["lib", "main", "mod"],
    grammar: Some(&Rust),
    ..Language::USUAL
};

/// Attributes that change no behaviour.
const HINTS: &[&str] = &[
    "inline",
    "cold",
    "must_use",
    "allow",
    "warn",
    "deny",
    "forbid",
    "expect",
    "deprecated",
];
/// Attributes that the compiler itself reads. Any other is a macro, which may do anything.
const BUILT_IN: &[&str] = &[
    "cfg",
    "cfg_attr",
    "doc",
    "derive",
    "repr",
    "non_exhaustive",
    "track_caller",
    "macro_export",
    "should_panic",
    "ignore",
    "test",
    "bench",
    "skip",
];
const STANDARD_DERIVES: &[&str] = &[
    "derive",
    "Clone",
    "Copy",
    "Debug",
    "Default",
    "PartialEq",
    "Eq",
    "PartialOrd",
    "Ord",
    "Hash",
];
/// Where the compiler works out an expression. What a macro does with one is not known.
const CONSTANT_PLACES: &[&str] = &[
    "const_item",
    "static_item",
    "const_block",
    "array_type",
    "type_arguments",
    "token_tree",
];

struct Rust;

impl Grammar for Rust {
    fn parser(&self) -> tree_sitter::Language {
        tree_sitter_rust::LANGUAGE.into()
    }

    fn declare<'t>(&self, node: Node<'t>, before: &[Node<'t>]) -> Vec<Draft<'t>> {
        let name = node.field_text("name");
        let mut drafts = match node.kind() {
            "use_declaration" => imports(node),
            "function_item" | "function_signature_item" => vec![function(node)],
            "struct_item" | "union_item" | "type_item" | "associated_type" => {
                vec![Draft::named(node, Kind::Type, name).flat()]
            }
            "enum_item" => vec![enumeration(node)],
            "trait_item" => vec![Draft::named(node, Kind::Type, name).holding(node.field("body"))],
            "const_item" | "macro_definition" => vec![Draft::named(node, Kind::Value, name).flat()],
            "static_item" => vec![Draft::named(node, Kind::Value, name)],
            "impl_item" => vec![implementation(node)],
            "mod_item" => vec![module(node)],
            "empty_statement" => Vec::new(),
            _ => vec![Draft::effect(node).flat()],
        };

        let attributes = before.iter().filter_map(|above| above.child("attribute"));
        let attributes: Vec<Node> = attributes.collect();
        for draft in &mut drafts {
            apply_attributes(draft, &attributes);
            if let Some(holder) = node.inside(&["impl_item"]) {
                let outer = implementation(holder).declaration;
                draft.declaration.owner = outer.owner;
                draft.declaration.reach = draft.declaration.reach.max(outer.reach);
            }
        }
        drafts
    }

    fn is_statement(&self, node: Node) -> bool {
        let parent = node.parent();
        parent.kind() == "block" && node.kind() != "label"
            || node.fills("match_arm", "value")
            || parent.kind() == "else_clause" && node.kind() == "if_expression"
    }

    fn is_hoisted(&self, statement: Node) -> bool {
        is_item(statement) || statement.kind().ends_with("attribute_item")
    }

    fn is_attribute(&self, node: Node) -> bool {
        node.kind() == "attribute_item"
    }

    fn is_note(&self, node: Node) -> bool {
        let is_hint = |attribute: Node| HINTS.contains(&name_of(attribute));
        node.kind().ends_with("attribute_item") && node.child("attribute").is_some_and(is_hint)
    }

    fn usage(&self, identifier: Node) -> Option<Usage> {
        let is_length = |above: Node| above.fills("array_expression", "length");
        let mut places = std::iter::once(identifier).chain(identifier.ancestors());
        Some(Usage {
            is_constant: places.any(|above| above.is(CONSTANT_PLACES) || is_length(above)),
            ..Usage::of(Form::Bare)
        })
    }

    fn binding(&self, node: Node) -> Option<Binding> {
        is_item(node).then(|| Binding {
            name: node.field("name").map(|name| name.text().to_owned()),
            place: node.field_text("argument").to_owned(),
        })
    }
}

fn is_item(node: Node) -> bool {
    let is_attribute = node.kind().ends_with("attribute_item");
    node.kind().ends_with("_item") && !is_attribute
        || node.is(&["use_declaration", "macro_definition"])
}

fn name_of<'t>(attribute: Node<'t>) -> &'t str {
    last_name(attribute.children().next().map_or("", Node::text))
}

fn apply_attributes(draft: &mut Draft, attributes: &[Node]) {
    let own = &mut draft.declaration;
    for &attribute in attributes {
        let name = name_of(attribute);
        own.is_test |= name == "test";
        own.is_test_code |= name == "test" || name == "cfg" && needs_test(attribute);
        own.is_registered |= !HINTS.contains(&name) && !BUILT_IN.contains(&name);

        // A derive macro sees doc comments, as clap's does for its help.
        let derives = attribute.texts_of(&["identifier"]);
        let is_standard = |name: &String| STANDARD_DERIVES.contains(&name.as_str());
        let has_derive = derives.iter().any(|name| name == "derive");
        draft.keeps_comments |= has_derive && !derives.iter().all(is_standard);
    }
    // The helper attributes of a derive macro, such as `#[serde(..)]`, register nothing.
    own.is_registered &= !draft.keeps_comments && !own.is_test;
    draft.keeps_comments |= own.is_registered;
}

/// Whether the condition of a `cfg`, or of an `all` in it, can hold in tests only.
fn needs_test(condition: Node) -> bool {
    let list = condition.field("arguments").unwrap_or(condition);
    let mut previous = "";
    list.children().any(|part| {
        let is_all = std::mem::replace(&mut previous, part.text()) == "all";
        part.text() == "test" || is_all && needs_test(part)
    })
}

fn function(node: Node) -> Draft {
    let name = node.field_text("name");
    let mut draft = Draft::named(node, Kind::Function, name);
    let modifiers = node.child("function_modifiers");
    draft.declaration.runs_at_compile_time =
        modifiers.is_some_and(|own| own.child("const").is_some());
    if name == "main" {
        return draft.reaching(Reach::Loaders);
    }
    draft
}

/// `use Colour::*` lets code name a variant without its enum.
fn enumeration(node: Node) -> Draft {
    let mut names = vec![node.field_text("name").to_owned()];
    let variants = node
        .subtree()
        .filter(|inner| inner.kind() == "enum_variant");
    names.extend(variants.map(|variant| variant.field_text("name").to_owned()));
    Draft::new(node, Kind::Type, names).flat()
}

/// A trait's methods are called by code that never names them. That takes a value of the type, which
/// names show only if the type is one of this file's own.
fn implementation(node: Node) -> Draft {
    let target = node.field_text("type");
    let label = format!("{} for {target}", node.field_text("trait"));
    let mut draft = Draft::group(node, &label, Vec::new()).holding(node.field("body"));

    let types = node
        .fields("type")
        .flat_map(|own| own.texts_of(&["type_identifier"]));
    let owner = types.into_iter().next();
    let declares_it = |item: Node| {
        item.is(&["struct_item", "enum_item", "union_item"])
            && Some(item.field_text("name")) == owner.as_deref()
    };
    if node.field("trait").is_some() {
        let is_own = node.parent().children().any(declares_it);
        draft.declaration.reach = if is_own { Reach::Owner } else { Reach::Loaders };
    }
    draft.declaration.owner = owner;
    draft
}

fn module(node: Node) -> Draft {
    let name = node.field_text("name");
    let mut draft = Draft::group(node, name, Vec::new()).holding(node.field("body"));
    if node.field("body").is_none() {
        draft.declaration.names.push(name.to_owned());
        return draft.reaching(Reach::Loaders);
    }
    draft
}

fn imports(node: Node) -> Vec<Draft> {
    let mut drafts = Vec::new();
    if let Some(tree) = node.field("argument") {
        add_imports(node, tree, "", &mut drafts);
    }
    drafts
}

fn add_imports<'t>(node: Node<'t>, tree: Node<'t>, prefix: &str, drafts: &mut Vec<Draft<'t>>) {
    if tree.is(&["use_list", "scoped_use_list"]) {
        let path = tree
            .field("path")
            .filter(|_| tree.kind() == "scoped_use_list");
        let prefix = path.map_or(prefix.to_owned(), |path| {
            format!("{prefix}{}::", path.text())
        });
        for item in tree.field("list").unwrap_or(tree).children() {
            add_imports(node, item, &prefix, drafts);
        }
        return;
    }

    let alias = tree.field("alias").map(Node::text);
    let written = tree
        .field("path")
        .filter(|_| alias.is_some())
        .unwrap_or(tree);
    let path = format!("{prefix}{}", written.text());
    let original = last_name(path.trim_end_matches("::self")).to_owned();
    let name = alias.unwrap_or(&original).to_owned();

    // A glob may shadow any name, and a trait lends its methods without being named. What a file
    // calls on a trait that it also names is settled by the build.
    let is_private = node.child("visibility_modifier").is_none();
    let is_unnamed = is_private && node.root().text().matches(&name).nth(1).is_none();
    let is_wide = name == "*" || name == "_" || is_unnamed;
    let import = Import {
        path,
        original: Some(original),
        ..Import::default()
    };
    let mut draft = Draft::import(node, Some(&name), import, Scope::Global);
    draft.declaration.label = if is_private { "" } else { "pub" }.into();
    drafts.push(if is_wide {
        draft.reaching(Reach::Loaders)
    } else {
        draft
    });
}
