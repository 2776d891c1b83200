//! Go, and the conventions of `go test`.

use crate::grammar::{Draft, Grammar, is_in, last_name};
use crate::language::{Family, Language, Loading};
use crate::line::{LineRules, borders_on_closure};
use crate::outline::{Import, Kind, Reach, Scope};
use crate::tree::Node;

pub(super) static GO: Language = Language {
    family: Family::Go,
    extensions: &["go"],
    test_files: &["*_test.go"],
    loading: Loading::WithFolder,
    lines: &LineRules {
        may_be_hit_in_part: borders_on_closure,
        ..LineRules::BRACES
    },
    grammar: Some(&Go),
    ..Language::USUAL
};

/// The packages of the standard library that register something as they start.
const REGISTERING_PACKAGES: &[&str] = &[
    "image/",
    "crypto/",
    "expvar",
    "net/http/pprof",
    "time/tzdata",
];
/// Calls that only make a value.
const PURE_CALLS: &[&str] = &[
    "make",
    "new",
    "len",
    "string",
    "errors.New",
    "fmt.Errorf",
    "fmt.Sprintf",
    "regexp.MustCompile",
    "strings.NewReplacer",
    "reflect.TypeOf",
    "http.CanonicalHeaderKey",
];

/// Methods that change a map or an atomic of the package `sync`.
const MUTATORS: &[&str] = &["Store", "LoadOrStore", "Swap", "CompareAndSwap", "Delete"];
/// The top folders of the standard library.
const STANDARD_FOLDERS: &str = "archive bufio bytes cmp compress container context crypto database \
    debug embed encoding errors expvar flag fmt go hash html image index io iter log maps math mime \
    net os path plugin reflect regexp runtime slices sort strconv strings structs sync syscall \
    testing text time unicode unique unsafe weak";

struct Go;

impl Grammar for Go {
    fn parser(&self) -> tree_sitter::Language {
        tree_sitter_go::LANGUAGE.into()
    }

    fn declare<'t>(&self, node: Node<'t>, before: &[Node<'t>]) -> Vec<Draft<'t>> {
        match node.kind() {
            // With a directive above it, it decides whether the file is built.
            "package_clause" if !before.iter().any(|above| self.is_directive(*above)) => Vec::new(),
            "function_declaration" => vec![function(node)],
            "method_declaration" => vec![method(node)],
            "import_declaration" => specs(node, &["import_spec"]).map(import).collect(),
            "type_declaration" => specs(node, &["type_spec", "type_alias"])
                .map(|spec| Draft::named(spec, Kind::Type, spec.field_text("name")))
                .collect(),
            "const_declaration" | "var_declaration" => values(node),
            _ => vec![Draft::effect(node)],
        }
    }

    fn is_statement(&self, node: Node) -> bool {
        let is_else_if = node.kind() == "if_statement" && node.role() == "alternative";
        is_else_if || node.parent().kind() == "statement_list"
    }

    fn is_hoisted(&self, statement: Node) -> bool {
        statement.kind() == "labeled_statement"
    }

    fn is_callee(&self, identifier: Node) -> bool {
        let whole = identifier.or_parent("selector_expression", "field");
        whole.fills("call_expression", "function")
    }

    fn is_directive(&self, comment: Node) -> bool {
        let starts = ["//go:", "// +build", "//export ", "//line "];
        // The comment above `import "C"` is C code.
        let may_be_c = || {
            let mut imports = comment
                .root()
                .children()
                .take_while(|node| node.is(&["package_clause", "import_declaration"]));
            imports.any(|import| import.place > comment.place && import.text().contains("\"C\""))
        };
        starts.iter().any(|start| comment.text().starts_with(start)) || may_be_c()
    }
}

/// The specifications of a declaration, which may hold several in parentheses.
fn specs<'t>(node: Node<'t>, kinds: &'static [&str]) -> impl Iterator<Item = Node<'t>> {
    let is_own = move |spec: &Node| spec.is(kinds) && spec.inside(&["block"]).is_none();
    node.subtree().filter(is_own)
}

fn function(node: Node) -> Draft {
    let name = node.field_text("name");
    let mut draft = Draft::named(node, Kind::Function, name);
    let is_started = ["init", "main", "TestMain"].contains(&name);
    let prefixes = ["Test", "Example", "Fuzz", "Benchmark"];
    draft.declaration.is_registered = is_started;
    draft.declaration.is_test = !is_started && prefixes.iter().any(|start| name.starts_with(start));
    draft.declaration.stores = stores_of(node);
    // An example's output stands in a comment.
    draft.keeps_comments = name.starts_with("Example");
    draft
}

/// An exported method may fulfil an interface of any package.
fn method(node: Node) -> Draft {
    let name = node.field_text("name");
    let mut draft = Draft::named(node, Kind::Function, name);
    let types = node
        .fields("receiver")
        .flat_map(|own| own.texts_of(&["type_identifier"]));
    let owner = types.into_iter().next();
    // Another signature fulfils other interfaces, so it makes another method.
    let parts = ["receiver", "parameters", "result"]
        .iter()
        .filter_map(|part| node.field(part));
    let types = parts
        .flat_map(Node::subtree)
        .filter(|own| own.is_leaf() && own.kind() != "identifier");
    draft.declaration.label = types.map(Node::text).collect();
    draft.declaration.owner = owner;
    draft.declaration.stores = stores_of(node);
    if name.starts_with(char::is_uppercase) {
        return draft.reaching(Reach::Owner);
    }
    draft
}

/// The variables of a package that a function assigns to, or to a part of.
fn stores_of(function: Node) -> Vec<String> {
    let is_declared = |name: &Node| {
        let list = name.parent();
        list.is(&[
            "parameter_declaration",
            "variadic_parameter_declaration",
            "var_spec",
        ]) && name.role() == "name"
            || ["left", "alias"].contains(&list.role())
                && list.parent().kind() != "assignment_statement"
    };
    let names = function
        .subtree()
        .filter(|node| node.kind() == "identifier");
    let locals: Vec<&str> = names.filter(is_declared).map(Node::text).collect();

    let targets = function.subtree().filter_map(|node| match node.kind() {
        "inc_statement" | "dec_statement" => node.children().next(),
        "call_expression" => {
            let callee = node.field_text("function");
            if ["delete", "clear", "copy"].contains(&callee) {
                return node.field("arguments")?.children().next();
            }
            node.field("function")
                .filter(|_| MUTATORS.contains(&last_name(callee)))
        }
        _ => node
            .parent()
            .fills("assignment_statement", "left")
            .then_some(node),
    });
    let bases =
        targets.filter_map(|target| target.subtree().find(|node| node.kind() == "identifier"));
    let outer = bases
        .map(Node::text)
        .filter(|name| *name != "_" && !locals.contains(name));
    let mut names: Vec<String> = outer.map(String::from).collect();
    // The environment is known by its getters.
    if ["os.Setenv(", "os.Unsetenv("]
        .iter()
        .any(|call| function.text().contains(call))
    {
        names.extend(["Getenv".into(), "LookupEnv".into()]);
    }
    names
}

fn import(spec: Node) -> Draft {
    let path = spec.field_text("path").trim_matches(['"', '`']);
    let is_version = |name: &&str| {
        name.strip_prefix('v')
            .is_some_and(|rest| rest.parse::<u32>().is_ok())
    };
    let package = path.rsplit('/').find(|name| !is_version(name));
    let name = spec.field("name").map(Node::text).or(package);
    let import = Import {
        path: path.to_owned(),
        ..Import::default()
    };
    let draft = Draft::import(spec, name, import, Scope::File);

    // Any package from elsewhere may have an `init`.
    let top = path.split('/').next().unwrap_or_default();
    let is_standard = is_in(STANDARD_FOLDERS, top);
    let registers = REGISTERING_PACKAGES
        .iter()
        .any(|start| path.starts_with(start));
    if !is_standard || registers || matches!(name, Some("_" | "." | "C")) {
        return draft.reaching(Reach::Loaders);
    }
    draft
}

fn values(node: Node) -> Vec<Draft> {
    let names_of = |spec: Node| {
        let names = spec.fields("name").filter(|name| name.is_named());
        Vec::from_iter(names.map(|name| name.text().to_owned()))
    };
    let specs: Vec<Node> = specs(node, &["const_spec", "var_spec"]).collect();

    // A constant may repeat the one before it, and a variable may have a directive above it.
    let counts_up = node.holds(&["iota"]) || specs.iter().any(|spec| spec.field("value").is_none());
    if counts_up {
        let names = specs.into_iter().flat_map(names_of).collect();
        return vec![value(node, names)];
    }
    specs
        .into_iter()
        .map(|spec| value(spec, names_of(spec)))
        .collect()
}

fn value(node: Node, names: Vec<String>) -> Draft {
    let is_constant = node.kind().starts_with("const");
    let mut calls = node
        .subtree()
        .filter(|call| call.kind() == "call_expression");
    let is_pure = |call: Node| {
        let callee = call.field_text("function");
        let is_conversion = callee.starts_with(['(', '[']);
        is_conversion || PURE_CALLS.contains(&callee) || call.inside(&["func_literal"]).is_some()
    };
    let draft = Draft::new(node, Kind::Value, names);
    if is_constant || calls.all(is_pure) {
        return draft;
    }
    draft.reaching(Reach::Loaders)
}
