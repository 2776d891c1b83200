//! Python, and the conventions of pytest and unittest.

use crate::grammar::{Draft, Grammar, Usage, is_in, last_name, lines_of};
use crate::language::{Calls, Family, Language, Loading};
use crate::line::{LineRules, before, has_word, leading_word};
use crate::outline::{Binding, Form, Import, Kind, Reach, Scope};
use crate::tree::Node;

pub(super) static PYTHON: Language = Language {
    family: Family::Python,
    extensions: &["py", "pyw"],
    // Below the root, a package named `test` is often a product, as in Django.
    test_places: &["conftest.py"],
    test_files: &["test_*.py", "*_test.py"],
    folder_modules: &["__init__"],
    folder_settings: &["__init__", "conftest", "sitecustomize"],
    note_readers: &[
        "__doc__",
        "__annotations__",
        "getdoc",
        "get_annotations",
        "get_type_hints",
        "signature",
        "getfullargspec",
        "render_doc",
        "testmod",
        "DocTestSuite",
        "DocTestFinder",
    ],
    heir_reader: Some("__subclasses__"),
    importers: &[
        "import_module",
        "__import__",
        "modules",
        "importorskip",
        "import_string",
    ],
    constructors: &["__init__", "__new__", "__post_init__"],
    loading: Loading::Imported,
    calls: Calls::Dynamic,
    names_tests_by_file: true,
    shares_process: true,
    skips_blank_lines: true,
    lines: &LINES,
    grammar: Some(&Python),
    ..Language::USUAL
};

/// Decorators that keep nothing outside what they return, and look into nothing.
const INERT_DECORATORS: &str = "property setter getter deleter staticmethod classmethod \
    abstractmethod cached_property cache lru_cache wraps contextmanager asynccontextmanager final \
    override dataclass total_ordering unique runtime_checkable no_type_check fixture skip skipIf \
    skipUnless expectedFailure patch parametrize";
/// Bases that keep no list of their heirs, and call none of their private methods.
const INERT_BASES: &str = "object dict list set frozenset tuple str bytes int float type ABC \
    ABCMeta Generic Protocol NamedTuple TypedDict Enum IntEnum StrEnum Flag IntFlag Mapping \
    MutableMapping Sequence MutableSequence Set MutableSet Iterable Iterator Container Collection \
    OrderedDict defaultdict deque date time datetime timedelta tzinfo BaseException Exception \
    ValueError TypeError KeyError IndexError LookupError AttributeError RuntimeError OSError \
    AssertionError ConnectionError TimeoutError ImportError SyntaxError IOError EOFError \
    ArithmeticError PermissionError FileNotFoundError RuntimeWarning FutureWarning TestCase \
    NotImplementedError UnicodeError Warning UserWarning DeprecationWarning";
/// Calls that only make a value.
const PURE_CALLS: &str = "compile frozenset set dict list tuple str bytes int float bool object \
    range len ord chr min max sum sorted zip enumerate map filter join format split strip lower \
    upper replace encode escape items keys values get union maketrans startswith TypeVar \
    ParamSpec NewType TypeVarTuple namedtuple cast field auto getLogger Path dirname abspath \
    resolve partial property timedelta Decimal defaultdict OrderedDict deque Lock RLock \
    ContextVar param attrgetter itemgetter MappingProxyType";
/// Modules of the standard library that change nothing by being imported.
const INERT_MODULES: &str = "abc argparse ast asyncio base64 codecs collections contextlib copy \
    csv dataclasses datetime decimal enum errno functools gc glob hashlib inspect io itertools \
    json logging math operator os pathlib pickle platform pytest random re shutil socket string \
    struct subprocess sys tempfile textwrap threading time traceback types typing unittest uuid \
    array bisect calendar cmath difflib fnmatch fractions getpass gzip heapq hmac ipaddress \
    keyword locale mimetypes numbers pprint sqlite3 tarfile tomllib unicodedata \
    warnings weakref concurrent email html http importlib multiprocessing queue secrets shlex \
    signal ssl stat statistics urllib xml zipfile zlib";
/// Names that pytest and unittest look for in a module.
const RUNNER_NAMES: &str = "pytestmark collect_ignore collect_ignore_glob load_tests setup \
    teardown setup_module teardown_module setup_function teardown_function setUpModule \
    tearDownModule";
const MUTATORS: &str =
    "update setdefault append extend insert add remove discard pop popitem clear";
/// Fixtures that pytest or a common plugin asks for, and that a project may override.
const PLUGIN_FIXTURES: &str = "tmp_path tmp_path_factory tmpdir_factory monkeypatch anyio_backend \
    event_loop event_loop_policy base_url live_server vcr_config celery_config browser_context_args \
    browser_type_launch_args docker_compose_file";
const REFLECTION: &str = "getattr hasattr dir vars globals getmembers eval exec methodcaller";
/// In a decorator's name, these mean that a function's result is kept.
const MEMOISERS: &[&str] = &["cache", "memo", "once", "lazy", "singleton"];
const FUNCTIONS: &[&str] = &["function_definition", "lambda"];
const DEFINITIONS: &[&str] = &["function_definition", "class_definition"];

struct Python;

impl Grammar for Python {
    fn parser(&self) -> tree_sitter::Language {
        tree_sitter_python::LANGUAGE.into()
    }

    fn declare<'t>(&self, node: Node<'t>, _before: &[Node<'t>]) -> Vec<Draft<'t>> {
        let inner = match node.kind() {
            "decorated_definition" => node.field("definition"),
            "expression_statement" if node.children().count() == 1 => node.children().next(),
            _ => None,
        };
        let inner = inner.unwrap_or(node);
        let draft = match inner.kind() {
            "pass_statement" | "ellipsis" => return Vec::new(),
            "import_statement" | "import_from_statement" => return declare_imports(node),
            "function_definition" => return Vec::from_iter(function(node, inner)),
            "if_statement" => return Vec::from_iter(condition(node)),
            "try_statement" | "elif_clause" | "else_clause" | "except_clause"
            | "finally_clause" => branches(node),
            "class_definition" => class(node, inner),
            "assignment" | "type_alias_statement" => value(node, inner),
            _ if is_docstring(node) => Draft::named(node, Kind::Value, "__doc__"),
            _ => effect(node),
        };
        vec![placed(draft)]
    }

    fn is_statement(&self, node: Node) -> bool {
        // Each of these is reached by all who pass the clause before it.
        let is_branch = node.is(&["elif_clause", "except_clause"])
            || node.kind() == "else_clause" && node.parent().kind() == "if_statement";
        is_branch || node.parent().kind() == "block"
    }

    fn is_directive(&self, comment: Node) -> bool {
        let text = comment.text();
        comment.lines().start <= 2 && (text.starts_with("#!") || text.contains("coding"))
    }

    fn is_note(&self, node: Node) -> bool {
        match node.kind() {
            "type" if node.parent().kind() == "assignment" => !is_field_annotation(node),
            "type" => nesting(node) == 1,
            "->" => nesting(node) == 1,
            _ => is_docstring(node) && nesting(node) <= 1,
        }
    }

    /// The grammar lets a statement stand deeper than its neighbours.
    fn is_faulty(&self, node: Node) -> bool {
        let parent = node.parent();
        let expected = match parent.kind() {
            "module" => Some(""),
            "block" => parent.children().next().and_then(Node::indentation),
            _ => None,
        };
        let depths = expected.filter(|_| node.is_named()).zip(node.indentation());
        depths.is_some_and(|(expected, own)| expected != own)
    }

    fn runs_notes(&self, root: Node) -> bool {
        let mut futures = root
            .children()
            .filter(|own| own.kind() == "future_import_statement");
        !futures.any(|own| own.text().contains("annotations"))
    }

    fn usage(&self, identifier: Node) -> Option<Usage> {
        let parent = identifier.parent();
        if parent.kind() == "dotted_name" {
            // Outside a pattern, it is part of an import.
            identifier.inside(&["case_pattern"])?;
            let earlier = parent
                .children()
                .take_while(|own| own.place < identifier.place);
            let receiver = earlier.last().map(|own| own.text().into());
            return Some(Usage::of(receiver.map_or(Form::Bare, Form::Member)));
        }
        if identifier.fills("keyword_argument", "name") {
            return None;
        }
        let (form, whole) = if identifier.fills("attribute", "attribute") {
            let receiver = parent.field_text("object").rsplit('.').next();
            (Form::Member(receiver.unwrap_or_default().into()), parent)
        } else {
            (Form::Bare, identifier)
        };
        let is_call = whole.fills("call", "function") || whole.parent().kind() == "decorator";
        Some(Usage {
            form,
            is_call,
            escapes: !is_call && !stays(whole),
            is_constant: false,
        })
    }

    fn is_callee(&self, identifier: Node) -> bool {
        let whole = identifier.or_parent("attribute", "attribute");
        whole.fills("call", "function")
    }

    fn lookup(&self, node: Node) -> Option<Form> {
        if node.kind() != "call" {
            return None;
        }
        let callee = last_name(node.field_text("function"));
        let mut arguments = node.fields("arguments").flat_map(Node::children);
        let first = arguments.next();
        let is_written_out =
            |name: Node| name.kind() == "string" && !name.holds(&["interpolation"]);
        if ["import_module", "__import__"].contains(&callee) {
            return (!first.is_some_and(is_written_out)).then_some(Form::Module);
        }
        if !is_in(REFLECTION, callee) || arguments.next().is_some_and(is_written_out) {
            return None;
        }
        let object = first.map_or("", Node::text);
        let is_module = ["globals", "eval", "exec"].contains(&node.field_text("function"))
            || object.contains("sys.modules");
        let is_own = ["self", "cls"].iter().any(|own| object.contains(own));
        match (is_module, is_own) {
            (true, _) => Some(Form::Bare),
            (false, true) => Some(Form::Member("self".into())),
            (false, false) => None,
        }
    }

    fn imports(&self, node: Node) -> Vec<Import> {
        let imports = imports_of(node).into_iter();
        imports.map(|imported| imported.import).collect()
    }

    fn binding(&self, node: Node) -> Option<Binding> {
        let name = match node.kind() {
            "yield" | "global_statement" | "nonlocal_statement" => None,
            "identifier" if is_bound(node) => Some(node.text().to_owned()),
            _ => return None,
        };
        // The name of a nested function belongs to the function around it.
        let start = if node.role() == "name" {
            node.parent()
        } else {
            node
        };
        let mut place = start.inside(FUNCTIONS)?.field_text("name").to_owned();
        if node.kind().ends_with("_statement") {
            place += node.text();
        }
        Some(Binding { name, place })
    }
}

/// How many functions hold a node.
fn nesting(node: Node) -> usize {
    node.ancestors().filter(|above| above.is(FUNCTIONS)).count()
}

fn class_around(node: Node<'_>) -> Option<Node<'_>> {
    let around = node.inside(DEFINITIONS)?;
    (around.kind() == "class_definition").then_some(around)
}

/// Dataclasses and models read the annotations of their fields.
fn is_field_annotation(annotation: Node) -> bool {
    class_around(annotation).is_some_and(|class| {
        class.field("superclasses").is_some() || class.parent().kind() == "decorated_definition"
    })
}

fn is_docstring(node: Node) -> bool {
    let is_string = |node: Node| node.kind() == "string" && !node.holds(&["interpolation"]);
    let is_statement = node.place > 0 && node.parent().is(&["block", "module"]);
    let is_wrapped = node.kind() == "expression_statement" && node.children().all(is_string);
    is_statement && (is_wrapped || is_string(node))
}

/// Whether a value is only looked at where it stands, and is handed to nobody.
fn stays(value: Node) -> bool {
    let parent = value.parent();
    let is_type_check = parent.kind() == "argument_list" && {
        let callee = last_name(parent.parent().field_text("function"));
        ["isinstance", "issubclass", "cast", "super"].contains(&callee)
    };
    is_type_check
        || value.fills("attribute", "object") && parent.field_text("attribute") != "__dict__"
        || value.role() == "left"
        || parent.role() == "superclasses"
        || parent.is(&["except_clause", "raise_statement", "comparison_operator"])
        || value.inside(&["type"]).is_some()
}

/// Whether an identifier makes its name local.
fn is_bound(identifier: Node) -> bool {
    const PATTERNS: &[&str] = &[
        "pattern_list",
        "tuple_pattern",
        "list_pattern",
        "list_splat_pattern",
    ];
    let mut target = identifier;
    while target.parent().is(PATTERNS) {
        target = target.parent();
    }
    let parent = target.parent();
    match parent.kind() {
        "assignment" | "augmented_assignment" | "for_statement" => target.role() == "left",
        "function_definition" | "class_definition" | "named_expression" => target.role() == "name",
        "aliased_import" | "as_pattern_target" | "delete_statement" => true,
        "dotted_name" => parent.role() != "module_name",
        _ => false,
    }
}

/// Gives a draft the scope and the reach that its place and its name call for.
fn placed(mut draft: Draft) -> Draft {
    let own = &mut draft.declaration;
    let Some(name) = own.names.first() else {
        return draft;
    };
    let is_special = name.starts_with("__") && name.ends_with("__");
    if let Some(class) = class_around(draft.node) {
        own.scope = Scope::Member;
        own.owner = Some(class.field_text("name").to_owned());
        // Only the class's own family calls a private method.
        let is_private =
            own.kind == Kind::Function && name.starts_with('_') && !name.ends_with('_');
        if !is_private {
            own.reach = own.reach.max(Reach::Owner);
        }
    } else {
        own.scope = Scope::Module;
        if name == "__all__" {
            // It says what a star imports.
            own.names.push("*".into());
            return draft;
        }
        let is_implicit = is_special && !["__doc__", "__version__"].contains(&name.as_str());
        if is_implicit || name.starts_with("pytest_") || is_in(RUNNER_NAMES, name) {
            own.reach = Reach::Loaders;
        }
    }
    draft
}

fn decorators_of<'t>(node: Node<'t>) -> Vec<&'t str> {
    let decorators = node.children().filter(|child| child.kind() == "decorator");
    decorators.map(Node::text).collect()
}

fn is_inert(decorator: &str) -> bool {
    let is_of_tests = decorator.contains("mark.") || decorator.contains("patch.");
    let is_autouse = decorator.contains("autouse");
    !is_autouse && (is_of_tests || is_in(INERT_DECORATORS, last_name(decorator)))
}

fn is_memoiser(decorator: &str) -> bool {
    let name = last_name(decorator).to_ascii_lowercase();
    MEMOISERS.iter().any(|word| name.contains(word)) && name != "cached_property"
}

/// A stub for a type checker declares nothing.
fn function<'t>(node: Node<'t>, definition: Node<'t>) -> Option<Draft<'t>> {
    let decorators = decorators_of(node);
    if decorators.iter().any(|own| last_name(own) == "overload") {
        return None;
    }
    let name = definition.field_text("name");
    let fixture = decorators.iter().find(|own| last_name(own) == "fixture");
    let mut draft = Draft::named(node, Kind::Function, name);
    let body = definition.field("body");
    draft.body_lines = body.and_then(|body| lines_of(body.children()));

    let own = &mut draft.declaration;
    own.is_test = name.starts_with("test") && fixture.is_none();
    own.is_registered = !decorators.iter().all(|own| is_inert(own));
    own.is_memoised = decorators.iter().any(|own| is_memoiser(own));
    own.stores = stores_of(definition);
    if definition.child("async").is_some() {
        let place = "async".into();
        own.bindings.insert(Binding { name: None, place });
    }
    // Another decorator makes another kind of member, as an abstract one is.
    if class_around(node).is_some() && !own.is_test {
        own.label = decorators.iter().map(|own| last_name(own)).collect();
    }
    if own.label.contains("abstract") {
        own.reach = Reach::Owner;
    }

    let mut draft = placed(draft);
    if let Some(fixture) = fixture {
        // Tests ask for a fixture by the name of a parameter, with no import.
        draft.declaration.scope = Scope::Global;
        draft.declaration.is_registered |=
            is_in(PLUGIN_FIXTURES, name) || name.starts_with("django_");
        let given = fixture.split_once("name=").map(|(_, rest)| rest);
        let given = given.and_then(|rest| rest.split(['"', '\'']).nth(1));
        draft.declaration.names.extend(given.map(String::from));
    }
    Some(draft)
}

/// What a function stores into that is not its own. Of `os.environ[key]`, that is `environ`.
fn stores_of(definition: Node) -> Vec<String> {
    let locals = definition.subtree().filter(|node| {
        node.kind() == "identifier" && (is_bound(*node) || node.inside(&["parameters"]).is_some())
    });
    let locals: Vec<&str> = locals.map(Node::text).collect();

    let mut names = Vec::new();
    for node in definition.subtree() {
        let is_target = node.role() == "left" && node.parent().kind().ends_with("assignment")
            || node.parent().kind() == "delete_statement";
        let is_changed =
            node.fills("call", "function") && is_in(MUTATORS, node.field_text("attribute"));
        let path = match node.kind() {
            "identifier" if node.parent().kind() == "global_statement" => {
                names.push(node.text().to_owned());
                continue;
            }
            "attribute" | "subscript" if is_target => node.text(),
            "attribute" if is_changed => node.field_text("object"),
            _ => continue,
        };
        let path = path.split('[').next().unwrap_or_default();
        let base = path.split('.').next().unwrap_or_default();
        let is_of_class = base == "cls" || path.contains("__class__");
        if !path.contains(['(', '"', '\'']) && (is_of_class || !locals.contains(&base)) {
            names.push(last_name(path).to_owned());
            names.extend(path.ends_with("environ").then(|| "getenv".to_owned()));
        }
    }
    names
}

fn effect(node: Node) -> Draft {
    let mut draft = Draft::effect(node).flat();
    draft.declaration.stores = stores_of(node);
    draft
}

fn class<'t>(node: Node<'t>, definition: Node<'t>) -> Draft<'t> {
    let body = definition.field("body");
    let mut draft = Draft::named(node, Kind::Type, definition.field_text("name")).holding(body);
    let own = &mut draft.declaration;
    for base in definition.fields("superclasses").flat_map(Node::children) {
        let name = last_name(base.field("value").unwrap_or(base).text());
        if !is_in(INERT_BASES, name) && !["True", "False"].contains(&name) {
            own.is_registered |= base.kind() == "keyword_argument";
            own.bases.push(name.to_owned());
        }
    }
    own.is_registered |= !decorators_of(node).into_iter().all(is_inert)
        || definition.text().contains("def __init_subclass__");
    draft
}

fn value<'t>(node: Node<'t>, assignment: Node<'t>) -> Draft<'t> {
    // `a = b = 1` is an assignment inside another.
    let chain = std::iter::successors(Some(assignment), |outer| {
        outer
            .field("right")
            .filter(|inner| inner.kind() == "assignment")
    });
    let targets: Vec<Node> = chain.filter_map(|link| link.field("left")).collect();
    if targets
        .iter()
        .any(|target| target.holds(&["attribute", "subscript"]))
    {
        return effect(node);
    }

    let names = targets
        .iter()
        .flat_map(|target| target.texts_of(&["identifier"]));
    let draft = Draft::new(node, Kind::Value, names.collect()).flat();
    let mut calls = node.subtree().filter(|node| node.kind() == "call");
    let is_pure = |call: Node| {
        let callee = call.field_text("function");
        let name = callee.rsplit('.').next().unwrap_or_default();
        let is_of_literal = callee.starts_with(['"', '\'']);
        is_of_literal || is_in(PURE_CALLS, name) || callee.contains("mark.") || nesting(call) > 0
    };
    if calls.all(is_pure) {
        draft
    } else {
        draft.reaching(Reach::Loaders)
    }
}

/// What only a type checker sees declares nothing.
fn condition(node: Node) -> Option<Draft> {
    let test = node.field_text("condition");
    let body = node.field("consequence")?;
    if node.field("alternative").is_none() {
        if last_name(test) == "TYPE_CHECKING" && !test.contains(' ') {
            return None;
        }
        if test.replace('\'', "\"") == "__name__ == \"__main__\"" {
            let mut draft = Draft::named(node, Kind::Function, "__main__").in_scope(Scope::File);
            draft.body_lines = Some(body.lines());
            return Some(draft.reaching(Reach::Loaders));
        }
    }
    Some(branches(node))
}

/// An `if` or a `try`, or one of their clauses.
fn branches(node: Node) -> Draft {
    let mut members = Vec::new();
    for child in node.children() {
        if child.kind() == "block" {
            members.extend(child.all_children());
        } else if child.kind().ends_with("_clause") {
            members.push(child);
        }
    }
    Draft::group(node, node.kind(), members).reaching(Reach::Loaders)
}

/// One name of an import statement.
struct Imported<'t> {
    name: Option<&'t str>,
    import: Import,
}

fn imports_of(node: Node<'_>) -> Vec<Imported<'_>> {
    if !node.is(&["import_statement", "import_from_statement"]) {
        return Vec::new();
    }
    let import = |path: &str, original: Option<&str>| Import {
        path: path.to_owned(),
        module: last_name(path).to_owned(),
        original: original.map(String::from),
        is_inert: is_in(INERT_MODULES, path.split('.').next().unwrap_or_default()),
    };
    let source = node.field("module_name").map(Node::text);
    let mut imports = Vec::new();
    if let (Some(source), Some(_)) = (source, node.child("wildcard_import")) {
        let import = import(source, Some("*"));
        imports.push(Imported { name: None, import });
    }
    for item in node.fields("name") {
        let path = item.field("name").unwrap_or(item).text();
        let alias = item.field("alias").map(Node::text);
        imports.push(Imported {
            name: alias.or(path.split('.').next()),
            import: match source {
                Some(source) => import(source, Some(path)),
                None => import(path, None),
            },
        });
    }
    imports
}

fn declare_imports(node: Node) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for Imported { name, import } in imports_of(node) {
        let package = import.path.split('.').next().unwrap_or_default();
        // A star may shadow any name. And a module that its file never mentions again, or that
        // becomes an attribute of its package, is imported for the sake of other files.
        let is_for_others = import.original.is_none() && !import.is_inert && {
            let mut mentions = node.root().text().matches(name.unwrap_or_default());
            import.path.contains('.') && name == Some(package) || mentions.nth(1).is_none()
        };
        let draft = Draft::import(node, name, import, Scope::Module);
        if name.is_none() || is_for_others {
            drafts.push(draft.reaching(Reach::Loaders));
        } else {
            drafts.push(placed(draft));
        }
    }
    drafts
}

pub(super) static LINES: LineRules = LineRules {
    keeps_reach: |old, new| {
        // These decide who comes to their own line.
        let lead = |line| {
            leading_word(
                line,
                &[
                    "and", "or", "if", "elif", "else", "except", "finally", "case",
                ],
            )
        };
        let keeps_locals = bound_by(new).is_none() || bound_by(old) == bound_by(new);
        let yields = |line| has_word(line, &["yield"]);
        keeps_locals && lead(old) == lead(new) && yields(old) == yields(new)
    },
    hints_at_hidden_runs: |line| {
        let line = String::from_utf8_lossy(line.trim_ascii_start());
        line.starts_with("global ") || line.starts_with('@') && is_memoiser(&line)
    },
    may_be_hit_in_part: |_| false,
    may_declare: |_| false,
    has_no_short_members: true,
};

/// The part of a line that binds names, which makes them local in all of their function.
fn bound_by(line: &[u8]) -> Option<&[u8]> {
    const BINDERS: &[&str] = &[
        "for", "import", "from", "global", "nonlocal", "del", "with", "def", "class",
    ];
    match leading_word(line, BINDERS) {
        Some("for") => before(line, " in ").or(Some(line)),
        Some(_) => Some(line),
        None => before(line, " = "),
    }
}
