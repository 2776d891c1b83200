//! JavaScript, with modules of both kinds, and the conventions of jest and vitest.

use crate::grammar::{Draft, Grammar, Usage, is_bare_body, is_in, lines_of};
use crate::language::{Calls, Family, Language, Loading};
use crate::line::{LineRules, borders_on_closure, keeps_shape};
use crate::outline::{Binding, Form, Import, Kind, Reach, Scope};
use crate::tree::Node;

pub(super) static JAVASCRIPT: Language = Language {
    extensions: &["js", "jsx", "mjs", "cjs"],
    test_places: &["__tests__/", "__mocks__/", "**/test/**/*.{js,jsx,mjs,cjs}"],
    test_files: &["*.{test,spec}.{js,jsx,mjs,cjs}"],
    grammar: Some(&Script {
        parser: || tree_sitter_javascript::LANGUAGE.into(),
        is_erased: |_| false,
    }),
    ..SCRIPT
};

/// What TypeScript shares with it.
pub(super) const SCRIPT: Language = Language {
    family: Family::JavaScript,
    folder_modules: &["index"],
    constructors: &["constructor"],
    loading: Loading::Imported,
    calls: Calls::Dynamic,
    names_tests_by_file: true,
    shares_process: true,
    lines: &LineRules {
        keeps_reach: keeps_shape,
        may_be_hit_in_part: borders_on_closure,
        ..LineRules::BRACES
    },
    ..Language::USUAL
};

const FUNCTION_DECLARATIONS: &[&str] = &["function_declaration", "generator_function_declaration"];
const FUNCTION_VALUES: &[&str] = &[
    "arrow_function",
    "function_expression",
    "generator_function",
];
const CLASSES: &[&str] = &["class_declaration", "abstract_class_declaration"];
const CALLS: &[&str] = &["call_expression", "new_expression"];
/// Calls that only make a value.
const PURE_CALLS: &[&str] = &[
    "Symbol",
    "Symbol.for",
    "Map",
    "Set",
    "WeakMap",
    "WeakSet",
    "RegExp",
    "String",
    "Number",
    "Object.freeze",
    "Object.create",
    "Object.keys",
    "Math.pow",
    "TextEncoder",
    "TextDecoder",
];
/// The modules of Node.js that are imported without `node:`.
const NODE_MODULES: &str = "assert buffer child_process crypto events fs fs/promises http https net \
    os path querystring readline stream url util zlib";
/// Comments that a runner or a compiler reads.
const PRAGMAS: &[&str] = &[
    "@jest-",
    "@vitest-",
    "@jsx",
    "@flow",
    "@ts-",
    "<reference",
    "@vite-",
];

/// The grammar of JavaScript, or of a language that adds types to it.
pub(super) struct Script {
    pub parser: fn() -> tree_sitter::Language,
    /// Whether a node is gone once the code is compiled.
    pub is_erased: fn(Node) -> bool,
}

impl Grammar for Script {
    fn parser(&self) -> tree_sitter::Language {
        (self.parser)()
    }

    fn declare<'t>(&self, node: Node<'t>, _before: &[Node<'t>]) -> Vec<Draft<'t>> {
        if (self.is_erased)(node) {
            let name = node.field("declaration").unwrap_or(node).field_text("name");
            let mut draft = Draft::new(node, Kind::Value, Vec::new());
            draft.declaration.label = format!("type {name}");
            return vec![draft];
        }
        if node.parent().kind() == "class_body" {
            return vec![member(node)];
        }
        let is_default = node.kind() == "export_statement" && node.child("default").is_some();
        let mut drafts = declare(node);
        for draft in &mut drafts {
            let is_exported = node.is(&["export_statement", "expression_statement"]);
            draft.declaration.scope = if is_exported {
                Scope::Module
            } else {
                Scope::File
            };
            // Each importer gives the default export a name of its own.
            if is_default {
                draft.declaration.reach = Reach::Loaders;
            }
        }
        drafts
    }

    fn is_statement(&self, node: Node) -> bool {
        let parent = node.parent();
        match parent.kind() {
            "statement_block" => true,
            "switch_case" | "switch_default" => node.role() == "body",
            // Not every tool counts the expression of a nested arrow function.
            "arrow_function" => {
                let is_outermost = parent.inside(&["statement_block", "arguments"]).is_none();
                node.role() == "body" && node.kind() != "statement_block" && is_outermost
            }
            _ => is_bare_body(node, "statement_block"),
        }
    }

    fn is_hoisted(&self, statement: Node) -> bool {
        statement.is(FUNCTION_DECLARATIONS) || statement.is(CLASSES)
    }

    fn is_attribute(&self, node: Node) -> bool {
        node.kind() == "decorator"
    }

    fn is_directive(&self, comment: Node) -> bool {
        PRAGMAS.iter().any(|pragma| comment.text().contains(pragma))
    }

    fn is_note(&self, node: Node) -> bool {
        (self.is_erased)(node)
    }

    fn usage(&self, identifier: Node) -> Option<Usage> {
        let parent = identifier.parent();
        let (form, whole) = match identifier.kind() {
            _ if identifier.fills("pair", "key") => return None,
            _ if identifier.fills("member_expression", "property") => {
                (Form::Member(parent.field_text("object").into()), parent)
            }
            "property_identifier" | "shorthand_property_identifier_pattern" => {
                (Form::Member("".into()), identifier)
            }
            _ => (Form::Bare, identifier),
        };
        let is_call = whole.parent().is(CALLS) && whole.role() != "arguments";
        Some(Usage {
            form,
            is_call,
            escapes: !is_call && !whole.fills("member_expression", "object"),
            is_constant: false,
        })
    }

    fn lookup(&self, node: Node) -> Option<Form> {
        let is_eval = node.kind() == "call_expression" && node.field_text("function") == "eval";
        is_eval.then_some(Form::Bare)
    }

    fn binding(&self, node: Node) -> Option<Binding> {
        let parent = node.parent();
        let declares = parent.kind() == "variable_declarator" || self.is_hoisted(parent);
        let is_bound = declares && node.role() == "name"
            || node.kind() == "shorthand_property_identifier_pattern";
        if !is_bound && node.text() != "'use strict';" && node.text() != "\"use strict\";" {
            return None;
        }
        Some(Binding {
            name: is_bound.then(|| node.text().to_owned()),
            place: node.ancestors().count().to_string(),
        })
    }
}

fn declare(node: Node) -> Vec<Draft> {
    if let Some(source) = node.field("source") {
        return imports(node, source);
    }
    let inner = node.field("declaration").unwrap_or(node);
    let name = inner.field_text("name");
    let mut draft = match inner.kind() {
        _ if inner.is(FUNCTION_DECLARATIONS) => function(node, name, inner),
        _ if inner.is(CLASSES) => Draft::named(node, Kind::Type, name).holding(inner.field("body")),
        "enum_declaration" => Draft::named(node, Kind::Value, name),
        "lexical_declaration" | "variable_declaration" => return variables(node, inner),
        "export_statement" => return exports(node),
        "expression_statement" if let Some(drafts) = export_object(node) => return drafts,
        "expression_statement" => assignment(node).unwrap_or_else(|| Draft::effect(node)),
        "empty_statement" => return Vec::new(),
        _ => Draft::effect(node),
    };
    draft.declaration.is_registered = inner
        .child("decorator")
        .or(node.child("decorator"))
        .is_some();
    vec![draft]
}

/// A function's first and last lines count as hit when its file loads.
fn function<'t>(node: Node<'t>, name: &str, definition: Node<'t>) -> Draft<'t> {
    let mut draft = Draft::named(node, Kind::Function, name);
    let body = definition.field("body");
    let block = body.filter(|body| body.kind() == "statement_block");
    let runs_in_turn = |statement: &Node| !statement.is(FUNCTION_DECLARATIONS);
    draft.body_lines = block.and_then(|block| lines_of(block.children().filter(runs_in_turn)));
    draft
}

fn member(node: Node) -> Draft {
    let Some(name) = node.field("name").or(node.field("property")) else {
        return Draft::effect(node).flat();
    };
    let mut draft = match node.kind() {
        "method_definition" => function(node, name.text(), node),
        _ => Draft::named(node, Kind::Value, name.text()),
    };
    let class = node.parent().parent();
    let is_private = name.text().starts_with('#') && draft.declaration.kind == Kind::Function;
    let own = &mut draft.declaration;
    own.scope = Scope::Member;
    own.owner = Some(class.field_text("name").to_owned());
    own.is_registered = class.holds(&["decorator"]);
    own.reach = if is_private {
        Reach::Names
    } else {
        Reach::Owner
    };
    draft
}

/// A name for `value`, which is a function or else is worked out as the file loads.
fn bound<'t>(node: Node<'t>, names: Vec<String>, value: Option<Node<'t>>) -> Draft<'t> {
    if let (Some(value), [name]) = (value, &names[..])
        && value.is(FUNCTION_VALUES)
    {
        return function(node, name, value);
    }
    let is_pure = |call: Node| {
        let callee = call.field("function").or(call.field("constructor"));
        let runs_later = call
            .inside(FUNCTION_VALUES)
            .or(call.inside(&["method_definition"]));
        runs_later.is_some() || PURE_CALLS.contains(&callee.map_or("", Node::text))
    };
    let is_pure = node.subtree().filter(|inner| inner.is(CALLS)).all(is_pure);
    let reach = if is_pure {
        Reach::Names
    } else {
        Reach::Loaders
    };
    Draft::new(node, Kind::Value, names).reaching(reach)
}

fn variables<'t>(node: Node<'t>, declaration: Node<'t>) -> Vec<Draft<'t>> {
    let declarators: Vec<Node> = declaration.children().collect();
    let targets = declarators.iter().filter_map(|own| own.field("name"));
    let kinds = ["identifier", "shorthand_property_identifier_pattern"];
    let names = targets.flat_map(|target| target.texts_of(&kinds)).collect();
    let [only] = declarators[..] else {
        return vec![bound(node, names, None)];
    };

    let value = only.field("value");
    if let Some(call) = value.filter(|call| call.field_text("function") == "require")
        && let Some(source) = call.field("arguments").and_then(|all| all.child("string"))
        && let Some(drafts) = required(node, only, source)
    {
        return drafts;
    }
    vec![bound(node, names, value)]
}

/// The imports of `const a = require(..)` or `const { a, b: c } = require(..)`.
fn required<'t>(node: Node<'t>, declarator: Node<'t>, source: Node) -> Option<Vec<Draft<'t>>> {
    let target = declarator.field("name")?;
    if target.kind() == "identifier" {
        return Some(vec![import(node, Some(target.text()), None, source)]);
    }
    let one = |item: Node| {
        let original = item.field("key").unwrap_or(item);
        let name = item.field("value").unwrap_or(item);
        let is_plain = original.is_leaf() && name.is_leaf() && target.kind() == "object_pattern";
        is_plain.then(|| import(node, Some(name.text()), Some(original.text()), source))
    };
    target.children().map(one).collect()
}

/// `exports.name = ..` or `module.exports.name = ..`.
fn assignment(node: Node) -> Option<Draft> {
    let assignment = node.child("assignment_expression")?;
    let target = assignment.field("left")?;
    let name = target.field("property")?.text().to_owned();
    let is_export = ["exports", "module.exports"].contains(&target.field_text("object"));
    (is_export && name != "default").then(|| bound(node, vec![name], assignment.field("right")))
}

/// `module.exports = { a, b: c }`, if each of its keys is written out.
fn export_object(node: Node<'_>) -> Option<Vec<Draft<'_>>> {
    let assignment = node.child("assignment_expression")?;
    let object = assignment
        .field("right")
        .filter(|own| own.kind() == "object")?;
    if assignment.field_text("left") != "module.exports" {
        return None;
    }
    let mut drafts = Vec::new();
    for item in object.children() {
        let key = item.field("key").unwrap_or(item);
        if !key.kind().ends_with("property_identifier") {
            return None;
        }
        let mut draft = bound(item, vec![key.text().to_owned()], item.field("value"));
        draft.repeats_name = true;
        drafts.push(draft);
    }
    Some(drafts)
}

/// `export { a, b as c }`, or a default that is an expression.
fn exports(node: Node) -> Vec<Draft> {
    let Some(clause) = node.child("export_clause") else {
        return vec![Draft::effect(node)];
    };
    let one = |item| {
        let alias = Node::field(item, "alias").or(item.field("name"));
        let name = alias.map_or("", Node::text);
        let reach = if name == "default" {
            Reach::Loaders
        } else {
            Reach::Names
        };
        let mut draft = Draft::named(item, Kind::Value, name).reaching(reach);
        draft.repeats_name = true;
        draft
    };
    clause.children().map(one).collect()
}

/// An import, or an export of another module's names.
fn imports<'t>(node: Node<'t>, source: Node) -> Vec<Draft<'t>> {
    let mut drafts = Vec::new();
    for item in node.subtree() {
        let (name, original) = match item.kind() {
            "import_specifier" | "export_specifier" => {
                let original = item.field_text("name");
                (
                    item.field("alias").map_or(original, Node::text),
                    Some(original),
                )
            }
            "identifier" if item.parent().kind().starts_with("namespace_") => (item.text(), None),
            // It may be the whole of a CommonJS module.
            "identifier" if item.parent().kind() == "import_clause" => (item.text(), None),
            _ => continue,
        };
        let mut draft = import(node, Some(name), original, source);
        draft.declaration.label = item.parent().kind().to_owned();
        let is_default = name == "default";
        drafts.push(if is_default {
            draft.reaching(Reach::Loaders)
        } else {
            draft
        });
    }
    if drafts.is_empty() {
        let original = node.child("*").map(Node::text);
        drafts.push(import(node, None, original, source).reaching(Reach::Loaders));
    }
    drafts
}

fn import<'t>(
    node: Node<'t>,
    name: Option<&str>,
    original: Option<&str>,
    source: Node,
) -> Draft<'t> {
    let path = source.text().trim_matches(['"', '\'']);
    let stems = path.rsplit('/').map(|name| match name.rsplit_once('.') {
        Some((stem, _)) if Language::of(name.as_bytes()).family == Family::JavaScript => stem,
        _ => name,
    });
    let module = stems.into_iter().find(|stem| *stem != "index");
    let import = Import {
        path: path.to_owned(),
        module: module.unwrap_or_default().trim_matches('.').to_owned(),
        original: original.map(String::from),
        is_inert: path.starts_with("node:") || is_in(NODE_MODULES, path),
    };
    Draft::import(node, name, import, Scope::Module)
}
