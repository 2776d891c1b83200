//! How each runner's reports name the tests that coverage names in its own way.

use ctsel_base::path::tails;
use foldhash::HashMap;
use itertools::Itertools;

use super::Entry;

/// One way to get from a result to a test's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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
    /// `module.Class.function`, for all its parameters, as coverage.py's `dynamic_context` has it.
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

const SCRIPT_EXTENSIONS: &[&str] = &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

/// The `classname::name` that pytest reports for a node id.
pub(crate) fn pytest_key(node_id: &str) -> Option<String> {
    let (address, parameters) = node_id.split_at(node_id.find('[').unwrap_or(node_id.len()));
    let (scope, name) = address.rsplit_once("::")?;
    let (file, classes) = scope.split_at(scope.find("::").unwrap_or(scope.len()));
    let module = file.strip_suffix(".py").unwrap_or(file).replace('/', ".");
    Some(format!(
        "{module}{}::{name}{parameters}",
        classes.replace("::", ".")
    ))
}

impl Entry {
    pub fn key(&self) -> String {
        self.class.as_ref().map_or_else(
            || self.name.clone(),
            |class| format!("{class}::{}", self.name),
        )
    }

    /// The file that holds the test, if the report says.
    pub(super) fn source_file(&self) -> Option<&str> {
        let is_script = |class: &&str| {
            class
                .rsplit_once('.')
                .is_some_and(|(_, extension)| SCRIPT_EXTENSIONS.contains(&extension))
        };
        self.file
            .as_deref()
            .or(self.class.as_deref().filter(is_script))
    }

    fn without_parameters(&self) -> &str {
        self.name.split(['[', '(', '{']).next().unwrap_or_default()
    }
}

impl Rule {
    /// What the entry stands for under this rule, and the names that its test may have, the exactest first.
    /// Entries that stand for different things never share a test.
    pub fn candidates(self, entry: &Entry) -> Option<(String, Vec<String>)> {
        let (name, key) = (&entry.name, entry.key());
        let class = entry.class.as_ref();
        Some(match self {
            Self::AsWritten => (String::new(), vec![key]),
            Self::Pytest => (String::new(), class.map(|_| vec![key])?),
            Self::Go => (
                key,
                vec![format!("{}/{name}", class?), format!("{}.{name}", class?)],
            ),
            Self::Java => {
                let (class, method) = (class?, entry.without_parameters());
                let typed = name
                    .split('[')
                    .next()
                    .unwrap_or_default()
                    .replace('{', "(")
                    .replace('}', ")");
                (
                    class.clone(),
                    [method, &typed, name]
                        .iter()
                        .rev()
                        .map(|method| format!("{class}#{method}"))
                        .collect(),
                )
            }
            // node calls every class `test`, and its titles say nothing of the files that coverage is named by.
            Self::NameAlone => (
                key,
                class
                    .filter(|class| *class != "test")
                    .map(|_| vec![name.clone()])?,
            ),
            Self::File => {
                let file = entry.source_file()?.replace('\\', "/");
                let stem = file.rsplit_once('.').map_or(&*file, |(stem, _)| stem);
                let bare = stem
                    .strip_suffix(".test")
                    .or(stem.strip_suffix(".spec"))
                    .unwrap_or(stem);
                let ends = [&*file, stem, bare]
                    .into_iter()
                    .flat_map(|path| tails(path.as_bytes()));
                let names = ends
                    .map(|end| String::from_utf8_lossy(end).into_owned())
                    .collect();
                (file, names)
            }
            Self::Function => {
                let dotted = format!("{}.{}", class?, entry.without_parameters());
                let starts = [0]
                    .into_iter()
                    .chain(dotted.match_indices('.').map(|(dot, _)| dot + 1));
                let names = starts
                    .map(|start| dotted[start..].to_owned())
                    .filter(|end| end.contains('.'))
                    .collect();
                (dotted, names)
            }
            Self::Flattened => {
                let whole = if class == Some(name) { name } else { &key };
                let names = vec![
                    whole.replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
                    whole.replace("::", "."),
                ];
                (key, names)
            }
        })
    }

    /// A name in this rule's manner for a result that has no coverage, so that its runner can be told to run it.
    /// `scopes` has the start of the node id for each pytest class name that the coverage shows.
    pub fn name_for(self, entry: &Entry, scopes: &HashMap<String, String>) -> String {
        let name = &entry.name;
        match (self, &entry.class, entry.source_file()) {
            (Self::Pytest, Some(class), _) => format!("{}::{name}", pytest_scope(class, scopes)),
            (Self::Go, Some(package), _) => format!("{package}/{name}"),
            (Self::Java, Some(class), _) => format!("{class}#{}", entry.without_parameters()),
            (Self::NameAlone, Some(class), _) if class == name => name.clone(),
            (Self::File, _, Some(file)) => file.to_owned(),
            _ => entry.key(),
        }
    }
}

fn pytest_scope(class: &str, scopes: &HashMap<String, String>) -> String {
    let parts = class.split('.').collect_vec();
    let known = (1..=parts.len())
        .rev()
        .find_map(|length| Some((length, scopes.get(&parts[..length].join("."))?.clone())));
    let (length, start) = known.unwrap_or_else(|| {
        // By convention only classes start with a capital.
        let length = parts
            .iter()
            .rposition(|part| !part.starts_with(char::is_uppercase))
            .map_or(1, |module| module + 1);
        (length, parts[..length].join("/") + ".py")
    });
    [&*start]
        .into_iter()
        .chain(parts[length..].iter().copied())
        .join("::")
}

/// For [`Rule::name_for`].
pub(super) fn pytest_scopes(tests: &[String]) -> HashMap<String, String> {
    let files = tests
        .iter()
        .filter_map(|test| Some(test.split_once("::")?.0))
        .dedup();
    files
        .map(|file| {
            (
                file.strip_suffix(".py").unwrap_or(file).replace('/', "."),
                file.to_owned(),
            )
        })
        .collect()
}
