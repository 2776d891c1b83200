//! Turns what Python has logged of a piece of work, and what the watcher saw of it, into inputs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::BString;
use ctsel_core::index::inputs::{Ecosystem, Input, Package};
use foldhash::{HashMap, HashSet};

use super::distributions::{Distributions, SITE_FOLDERS};
use super::evidence::{Evidence, Fact, Work};
use crate::project::Project;
use crate::watch::{Seen, input_path};

/// Of compiled code, whose sources nothing names.
const BINARY_EXTENSIONS: [&str; 4] = ["so", "pyd", "dylib", "dll"];
/// These may say how such code is built.
const BUILD_FILES: [&str; 6] = [
    "CMakeLists.txt",
    "Cargo.lock",
    "Cargo.toml",
    "MANIFEST.in",
    "Makefile",
    "meson.build",
];
/// A folder with one of these is an environment. pytest looks for them in each folder.
const ENVIRONMENT_SIGNS: [&str; 2] = ["pyvenv.cfg", "conda-meta/history"];
const CACHES: [&str; 3] = ["__pycache__", ".pytest_cache", ".hypothesis"];

pub(super) struct Translator<'a> {
    project: &'a Project,
    distributions: Distributions,
    /// What [`Self::name`] has found so far.
    names: HashMap<PathBuf, Option<BString>>,
    /// The project's folders on Python's path.
    import_folders: Vec<PathBuf>,
    /// What Python or pytest read or listed for their own ends.
    tooling: HashSet<PathBuf>,
}

impl<'a> Translator<'a> {
    pub fn new(project: &'a Project, evidence: &Evidence) -> Self {
        let real_paths = |fact| evidence.values(fact).into_iter().map(real_path);
        let mut distributions = Distributions::default();
        for file in evidence.values(Fact::Installed) {
            distributions.of_file(Path::new(file));
        }
        Self {
            project,
            distributions,
            names: HashMap::default(),
            import_folders: real_paths(Fact::Path).collect(),
            tooling: real_paths(Fact::Tooling)
                .chain(real_paths(Fact::Path))
                .collect(),
        }
    }

    /// A path as the index has it, if it is of the project's own.
    pub fn name(&mut self, path: &Path) -> Option<BString> {
        if !self.names.contains_key(path) {
            let real = real_path(path);
            let name = input_path(self.project, &real).filter(|_| !self.is_foreign(&real));
            self.names.insert(path.to_owned(), name);
        }
        self.names[path].clone()
    }

    /// Whether a path in the checkout is of an environment or a cache.
    fn is_foreign(&self, path: &Path) -> bool {
        let root = &self.project.real_root;
        let mut folders = path.ancestors().take_while(|folder| folder != root);
        folders.any(|folder| {
            let mut names = SITE_FOLDERS.iter().chain(&CACHES);
            let mut signs = ENVIRONMENT_SIGNS.iter();
            names.any(|name| folder.ends_with(name)) || signs.any(|sign| folder.join(sign).exists())
        })
    }

    /// Adds what the log says. `is_watched` is whether system calls were watched too.
    pub fn add_logged(&mut self, work: &Work, is_watched: bool, inputs: &mut BTreeSet<Input>) {
        for (fact, value) in &work.facts {
            let path = Path::new(value);
            match fact {
                Fact::Source => inputs.extend(self.name(path).map(Input::Source)),
                Fact::Read => self.add_read(path, inputs),
                Fact::Listed => inputs.extend(self.name(path).map(Input::Listed)),
                Fact::Sought => inputs.extend(self.name(path).map(Input::Sought)),
                Fact::Settings => inputs.extend(self.name(path).map(Input::Settings)),
                // pytest loads a conftest by its path.
                Fact::Name if value == "conftest" => {}
                Fact::Name => self.add_rivals(value, inputs),
                Fact::Installed => {
                    inputs.extend(self.distributions.of_file(path).iter().map(package))
                }
                Fact::Package => inputs.extend([package(value)]),
                Fact::AnyPackage => {
                    inputs.extend(self.distributions.all().into_iter().map(package))
                }
                Fact::Built => self.add_unknown_sources(inputs),
                Fact::UnseenLines => inputs.extend([Input::UnseenLines]),
                Fact::Spawned if !is_watched => inputs.extend([Input::Anything]),
                Fact::Session if !is_watched => inputs.extend([Input::UnseenReads]),
                _ => {}
            }
        }
    }

    /// Adds what only the watcher saw: `stat`, and the reads of C libraries and of other programs.
    pub fn add_seen(&mut self, work: &Work, seen: &Seen, inputs: &mut BTreeSet<Input>) {
        for path in &seen.read {
            if !self.tooling.contains(path) {
                self.add_read(path, inputs);
            }
        }
        // A process that records itself leaves this label before it reads anything of the project.
        for process in &seen.processes {
            for path in &process.read {
                self.add_read(&source_of_bytecode(path), inputs);
            }
            if self.name(&process.program).is_some() {
                self.add_unknown_sources(inputs);
            }
        }
        // Another program may list what Python does too. In the session, pytest lists nearly all.
        let has_other_lister = work.has(Fact::Spawned) && !work.has(Fact::Session);
        for path in &seen.listed {
            if has_other_lister || !self.tooling.contains(path) {
                inputs.extend(self.name(path).map(Input::Listed));
            }
        }
        for path in &seen.sought {
            if !(work.has(Fact::Session) && self.is_search_for_tests(path)) {
                inputs.extend(self.name(path).map(Input::Sought));
            }
        }
        if seen.is_partial {
            inputs.insert(Input::UnseenReads);
        }
    }

    /// Whether pytest asks for such a path as it looks for tests and settings.
    fn is_search_for_tests(&self, path: &Path) -> bool {
        let is_listed = |folder| self.tooling.contains(folder);
        path.extension().is_some_and(|extension| extension == "py")
            || ENVIRONMENT_SIGNS.iter().any(|sign| path.ends_with(sign))
            || (path.parent().is_some_and(is_listed) && path.exists())
    }

    fn add_read(&mut self, path: &Path, inputs: &mut BTreeSet<Input>) {
        let Some(name) = self.name(path) else {
            return;
        };
        if !path.is_file() {
            inputs.insert(Input::Sought(name));
            return;
        }
        inputs.insert(Input::Read(name));

        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut parts = file_name.split('.');
        let module = parts.next().unwrap_or_default();
        if parts.any(|part| BINARY_EXTENSIONS.contains(&part)) {
            self.add_unknown_sources(inputs);
            // Cython and mypyc also compile plain Python.
            let source = path.with_file_name(format!("{module}.py"));
            inputs.extend(self.name(&source).map(Input::Read));
        }
    }

    /// For code that was built from files of the project, of which nobody says which.
    fn add_unknown_sources(&mut self, inputs: &mut BTreeSet<Input>) {
        inputs.insert(Input::UnseenReads);
        for file in BUILD_FILES {
            let file = self.project.folder.join(file);
            inputs.extend(self.name(&file).map(Input::Read));
        }
    }

    /// The paths at which a new file would win the name of a top-level module.
    fn add_rivals(&mut self, module: &str, inputs: &mut BTreeSet<Input>) {
        for folder in &self.import_folders {
            let name = input_path(self.project, &folder.join(module));
            inputs.extend(name.map(Input::Sought));
        }
    }
}

/// Its version is filled in later, by the same means as `run` has.
fn package(name: impl ToString) -> Input {
    Input::Package(Package {
        ecosystem: Ecosystem::Python,
        name: name.to_string(),
        version: String::new(),
    })
}

/// Without links and `..`, as far as it exists.
fn real_path(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    path.canonicalize()
        .unwrap_or_else(|_| match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) => real_path(folder).join(name),
            _ => path.to_owned(),
        })
}

/// `a/b.py` for `a/__pycache__/b.cpython-311.pyc`, and any other path as it is.
fn source_of_bytecode(path: &Path) -> PathBuf {
    let cache = path.parent().filter(|folder| folder.ends_with(CACHES[0]));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match (cache, name.split_once('.')) {
        (Some(cache), Some((module, _))) => cache.with_file_name(format!("{module}.py")),
        _ => path.to_owned(),
    }
}
