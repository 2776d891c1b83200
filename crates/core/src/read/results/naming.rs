//! How each runner's reports name the tests that coverage names in its own way.

use ctsel_base::path::tails;
use foldhash::HashMap;
use itertools::Itertools;

use crate::read::entry::Entry;
use crate::read::xdist;

/// One way to get from a result to a test's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rule {
    /// `classname::name`, or the name in a table. nextest, and ctsel's own names for Go.
    AsWritten,
    /// A node id, whose slashes the report has turned into dots.
    Pytest,
    /// `package/Test`.
    Go,
    /// `Class#method`, for all its invocations.
    Java,
    /// The name without its class, as for ctest.
    NameAlone,
    /// The test file, as for jest and vitest.
    File,
    /// `module.Class.function`, for all its parameters, as coverage.py's `dynamic_context` has
    /// it.
    Function,
    /// What is left of a name in a file name, or after lcov's `-t`.
    Flattened,
}

/// The rules in the order in which they are tried.
pub(super) const RULES: [Rule; 8] = [
    Rule::AsWritten,
    Rule::Pytest,
    Rule::Go,
    Rule::Java,
    Rule::NameAlone,
    Rule::File,
    Rule::Function,
    Rule::Flattened,
];

/// What a rule makes of an entry.
pub(super) struct Candidates {
    /// What the entry stands for. Entries that stand for different things never share a test.
    pub identity: String,
    /// The names that its test may have, the exactest first.
    pub names: Vec<String>,
}

impl Rule {
    /// The tests that the entry may belong to, if it has what this rule needs.
    pub fn candidates(self, entry: &Entry) -> Option<Candidates> {
        let name = &entry.name;
        let class = entry.class.as_deref();
        let candidates = match self {
            Self::Pytest if class.is_none() => return None,
            Self::AsWritten | Self::Pytest => Candidates {
                identity: String::new(),
                names: vec![entry.key()],
            },
            Self::Go => {
                let package = class?;
                Candidates {
                    identity: entry.key(),
                    names: vec![format!("{package}/{name}"), format!("{package}.{name}")],
                }
            }
            Self::Java => java_method(class?, name),
            // node calls every class `test`, and its titles say nothing of the files that coverage
            // is named by.
            Self::NameAlone if matches!(class, None | Some("test")) => return None,
            Self::NameAlone => Candidates {
                identity: entry.key(),
                names: vec![name.clone()],
            },
            Self::File => test_file(entry.source_file()?),
            Self::Function => python_function(class?, name),
            Self::Flattened => flattened(entry),
        };
        Some(candidates)
    }

    /// A name in this rule's manner for a result that has no coverage, so that its runner can be
    /// told to run it. `scopes` is from [`pytest_scopes`].
    pub fn name_for(self, entry: &Entry, scopes: &HashMap<String, String>) -> String {
        let name = &entry.name;
        match (self, &entry.class) {
            (Self::Pytest, Some(class)) => format!("{}::{name}", pytest_scope(class, scopes)),
            (Self::Go, Some(package)) => format!("{package}/{name}"),
            (Self::Java, Some(class)) => format!("{class}#{}", without_parameters(name)),
            (Self::NameAlone, Some(class)) if class == name => name.clone(),
            (Self::File, _) if let Some(file) = entry.source_file() => file.to_owned(),
            _ => entry.key(),
        }
    }
}

fn without_parameters(name: &str) -> &str {
    name.split(['[', '(', '{']).next().unwrap_or_default()
}

/// For `price{int}[2]`: the class with that, with `price(int)`, and with `price`.
fn java_method(class: &str, name: &str) -> Candidates {
    let without_invocation = name.split('[').next().unwrap_or_default();
    let with_types = without_invocation.replace('{', "(").replace('}', ")");
    let methods = [name, &with_types, without_parameters(name)];
    Candidates {
        identity: class.to_owned(),
        names: methods
            .iter()
            .map(|method| format!("{class}#{method}"))
            .collect(),
    }
}

/// For `a/b.test.js`: that, `a/b.test` and `a/b`, each with and without its folders.
fn test_file(file: &str) -> Candidates {
    let file = file.replace('\\', "/");
    let stem = file
        .rsplit_once('.')
        .map_or(file.as_str(), |(stem, _)| stem);
    let subject = stem
        .strip_suffix(".test")
        .or(stem.strip_suffix(".spec"))
        .unwrap_or(stem);

    let mut names = Vec::new();
    for path in [file.as_str(), stem, subject] {
        for tail in tails(path.as_bytes()) {
            names.push(String::from_utf8_lossy(tail).into_owned());
        }
    }
    Candidates {
        identity: file,
        names,
    }
}

/// For `test_x[1]` of `tests.test_a`: `tests.test_a.test_x` and `test_a.test_x`. How many packages
/// coverage.py names depends on how the module was imported.
fn python_function(class: &str, name: &str) -> Candidates {
    let dotted = format!("{class}.{}", without_parameters(name));

    let mut names = Vec::new();
    let mut tail = dotted.as_str();
    while let Some((_, shorter)) = tail.split_once('.') {
        names.push(tail.to_owned());
        tail = shorter;
    }
    Candidates {
        identity: dotted,
        names,
    }
}

/// For `a::b c`: `a__b_c`, as lcov leaves it, and `a.b c`, as a file may be named.
fn flattened(entry: &Entry) -> Candidates {
    let key = entry.key();
    // CTest gives each test its own name for a class.
    let repeats_name = entry.class.as_ref() == Some(&entry.name);
    let whole = if repeats_name { &entry.name } else { &key };
    let names = vec![
        whole.replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
        whole.replace("::", "."),
    ];
    Candidates {
        identity: key,
        names,
    }
}

/// The `classname::name` that pytest reports for a node id: `t/a.py::B::c[1]` gives `t.a.B::c[1]`.
pub(crate) fn pytest_key(node_id: &str) -> Option<String> {
    let node_id = xdist::without_group(node_id);
    let (address, parameters) = node_id.split_at(node_id.find('[').unwrap_or(node_id.len()));
    let (scope, name) = address.rsplit_once("::")?;
    let (file, classes) = scope.split_at(scope.find("::").unwrap_or(scope.len()));

    let module = pytest_module(file);
    let classes = classes.replace("::", ".");
    Some(format!("{module}{classes}::{name}{parameters}"))
}

fn pytest_module(file: &str) -> String {
    file.strip_suffix(".py").unwrap_or(file).replace('/', ".")
}

/// The file of each module that the node ids among `tests` show.
pub(super) fn pytest_scopes(tests: &[String]) -> HashMap<String, String> {
    let node_ids = tests.iter().filter_map(|test| test.split_once("::"));
    let files = node_ids.map(|(file, _)| file).dedup();
    files
        .map(|file| (pytest_module(file), file.to_owned()))
        .collect()
}

/// The start of a node id for a reported class: `t.a.B` gives `t/a.py::B`.
///
/// A dot may stand for a slash, for `::` or for itself. The longest module that `scopes` knows
/// settles that. Without one, convention does: only classes start with a capital.
fn pytest_scope(class: &str, scopes: &HashMap<String, String>) -> String {
    let parts = class.split('.').collect_vec();
    for length in (1..=parts.len()).rev() {
        let (module, classes) = parts.split_at(length);
        if let Some(file) = scopes.get(&module.join(".")) {
            return node_id(file, classes);
        }
    }

    let last_of_module = parts
        .iter()
        .rposition(|part| !part.starts_with(char::is_uppercase));
    let (module, classes) = parts.split_at(last_of_module.unwrap_or(0) + 1);
    node_id(&format!("{}.py", module.join("/")), classes)
}

fn node_id(file: &str, classes: &[&str]) -> String {
    [&[file], classes].concat().join("::")
}
