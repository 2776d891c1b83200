//! Follows the classes and the resources in `target` back to the files that they were made from.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::BString;
use ctsel_core::index::inputs::Input;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::classes::{Class, Classes};
use super::trace::{Kind, Trace};
use crate::project::Project;
use crate::watch::input_path;

/// A folder of compiled classes and copied resources.
#[derive(Default)]
struct Output {
    /// The folders whose sources are compiled into it.
    source_roots: BTreeSet<PathBuf>,
    /// The folders that are copied into it.
    resource_roots: BTreeSet<PathBuf>,
}

pub(super) struct Layout<'a> {
    project: &'a Project,
    root: PathBuf,
    classes: &'a Classes<'a>,
    pub modules: &'a [PathBuf],
    outputs: BTreeMap<PathBuf, Output>,
    /// By a class's module and name. A generated class has none.
    sources: HashMap<(&'a Path, &'a str), Vec<PathBuf>>,
    /// The files that tests have written.
    written: HashSet<&'a Path>,
}

impl<'a> Layout<'a> {
    pub fn new(
        project: &'a Project,
        modules: &'a [PathBuf],
        classes: &'a Classes<'a>,
        trace: &'a Trace,
    ) -> Self {
        let mut layout = Self {
            project,
            root: root_for_jvm(project),
            classes,
            modules,
            outputs: BTreeMap::new(),
            sources: HashMap::default(),
            written: HashSet::default(),
        };
        for module in modules {
            for is_test_code in [false, true] {
                let output = layout.output_mut(module, is_test_code);
                let usual = usual_sources(module, is_test_code).join("resources");
                output.resource_roots.insert(usual);
            }
        }
        let files = files_by_name(&layout.root);
        for class in classes.all {
            layout.find_source(class, &files);
        }

        for node in trace.work.iter().flat_map(|work| work.graph.all_callees()) {
            if trace.nodes[node].kind == Kind::Wrote {
                layout.written.insert(Path::new(&trace.nodes[node].name));
            }
        }
        layout.find_resource_roots(trace);
        layout
    }

    fn output_mut(&mut self, module: &Path, is_test_code: bool) -> &mut Output {
        let folder = output_folder(module, is_test_code);
        self.outputs.entry(folder).or_default()
    }

    /// Takes the files of the right name that fit best. A source need not lie in its package's folder.
    fn find_source(&mut self, class: &'a Class, files: &HashMap<OsString, Vec<PathBuf>>) {
        let simple_name = class.name.rsplit('/').next().unwrap_or_default();
        let outermost = simple_name.split('$').next().unwrap_or_default();
        let name = class.source_name.clone();
        let name = OsString::from(name.unwrap_or_else(|| format!("{outermost}.java")));
        let in_package = Path::new(class.package()).join(&name);
        let usual = usual_sources(&class.module, class.is_test_code);

        let candidates = files.get(&name).into_iter().flatten();
        let fitting =
            candidates.filter(|file| file.ends_with(&in_package) || file.starts_with(&usual));
        let sources = fitting.cloned().max_set_by_key(|file| {
            let is_in_module = file.starts_with(&class.module);
            (
                file.ends_with(&in_package),
                file.starts_with(&usual),
                is_in_module,
            )
        });

        let output = self.output_mut(&class.module, class.is_test_code);
        let roots = sources
            .iter()
            .filter_map(|file| without_end(file, &in_package));
        output.source_roots.extend(roots);
        self.sources.insert((&class.module, &class.name), sources);
    }

    /// Finds other folders of resources than the usual ones, by the files that the build has copied.
    fn find_resource_roots(&mut self, trace: &Trace) {
        let nodes = trace
            .builds
            .iter()
            .flat_map(|work| work.graph.all_callees());
        for node in nodes.map(|node| &trace.nodes[node]) {
            let file = Path::new(&node.name);
            let is_copied = matches!(node.kind, Kind::Read | Kind::Sought)
                && file.is_file()
                && !self.is_in_target(file);
            if !is_copied || self.is_below_resource_root(file) {
                continue;
            }
            for (folder, output) in &mut self.outputs {
                let roots = file.ancestors().skip(1);
                let roots = roots.take_while(|root| root.starts_with(&self.root));
                let has_copy = |root: &&Path| {
                    let name = file.strip_prefix(root).unwrap_or(file);
                    folder.join(name).is_file()
                };
                output
                    .resource_roots
                    .extend(roots.filter(has_copy).map(Path::to_owned));
            }
        }
    }

    /// Whether a path is in a usual folder of resources.
    fn is_below_resource_root(&self, path: &Path) -> bool {
        let kinds = self.modules.iter().cartesian_product([false, true]);
        let mut roots =
            kinds.map(|(module, is_test)| usual_sources(module, is_test).join("resources"));
        roots.any(|root| path.starts_with(root))
    }

    /// Whether a path is in a folder that the build goes through to find sources or resources.
    pub fn is_searched(&self, path: &Path) -> bool {
        let outputs = self.outputs.values();
        let mut roots =
            outputs.flat_map(|output| output.source_roots.union(&output.resource_roots));
        roots.any(|root| path.starts_with(root))
    }

    /// Whether the build copies this file into a folder of classes.
    pub fn is_resource(&self, file: &Path) -> bool {
        self.outputs.iter().any(|(folder, output)| {
            let roots = output.resource_roots.iter();
            let mut names = roots.filter_map(|root| file.strip_prefix(root).ok());
            names.any(|name| folder.join(name).is_file())
        })
    }

    pub fn is_in_target(&self, path: &Path) -> bool {
        let mut modules = self.modules.iter();
        modules.any(|module| path.starts_with(module.join("target")))
    }

    /// Empty for a generated class.
    pub fn sources_of(&self, class: &'a Class) -> &[PathBuf] {
        &self.sources[&(class.module.as_path(), class.name.as_str())]
    }

    pub fn all_sources(&self) -> HashSet<&Path> {
        self.sources
            .values()
            .flatten()
            .map(PathBuf::as_path)
            .collect()
    }

    /// A path as the index names it, if it is the project's.
    pub fn name(&self, path: &Path) -> Option<BString> {
        let inside = path.strip_prefix(&self.root).ok()?;
        input_path(self.project, &self.project.real_root.join(inside))
    }

    /// The inputs that a test's use of a path stands for.
    pub fn inputs_of(&self, kind: Kind, path: &Path) -> Vec<Input> {
        for (folder, output) in &self.outputs {
            if let Ok(name) = path.strip_prefix(folder) {
                return self.inputs_in_output(kind, path, output, name);
            }
        }
        if !self.is_in_target(path) {
            return self.plain_inputs(kind, path);
        }
        let is_surefires = path.iter().any(|part| part == "surefire");
        if kind != Kind::Read || is_surefires || !self.is_built(path) {
            Vec::new()
        } else if path.extension() == Some("jar".as_ref()) {
            vec![Input::Anything]
        } else {
            self.inputs_of_generated_file()
        }
    }

    /// A link counts, and so does what it leads to.
    pub fn plain_inputs(&self, kind: Kind, path: &Path) -> Vec<Input> {
        let input = match kind {
            Kind::Read => Input::Read,
            Kind::Listed => Input::Listed,
            Kind::Sought => Input::Sought,
            _ => return Vec::new(),
        };
        let paths = [path.to_owned()].into_iter().chain(path.canonicalize());
        let names = paths.dedup().filter_map(|path| self.name(&path));
        names.map(input).collect()
    }

    fn is_built(&self, file: &Path) -> bool {
        file.is_file() && !self.written.contains(file)
    }

    fn inputs_in_output(
        &self,
        kind: Kind,
        path: &Path,
        output: &Output,
        name: &Path,
    ) -> Vec<Input> {
        if name.extension() == Some("class".as_ref())
            && let Some(inputs) = self.inputs_of_class_file(kind, output, name)
        {
            return inputs;
        }
        let mut inputs = Vec::new();
        let originals = output.resource_roots.iter().map(|root| root.join(name));
        let originals = originals.collect_vec();
        for original in &originals {
            inputs.extend(self.plain_inputs(kind, original));
        }
        if kind != Kind::Read {
            // A folder comes with a package too.
            for root in output
                .source_roots
                .iter()
                .filter(|_| name.extension().is_none())
            {
                inputs.extend(self.plain_inputs(kind, &root.join(name)));
            }
        } else if self.is_built(path) {
            let existing = originals.iter().filter(|original| original.is_file());
            match existing.collect_vec().as_slice() {
                [] => inputs.extend(self.inputs_of_generated_file()),
                [original] if are_equal(original, path) => {}
                // The build has filtered it.
                _ => inputs.extend(self.whole_poms()),
            }
        }
        inputs
    }

    /// `None` if a class file is read that the build did not compile.
    fn inputs_of_class_file(&self, kind: Kind, output: &Output, name: &Path) -> Option<Vec<Input>> {
        let class = name.with_extension("");
        let class = class.iter().map(|part| part.to_string_lossy()).join("/");
        let classes = self.classes.named(&class);

        let mut inputs = Vec::new();
        if kind != Kind::Read {
            if !classes.is_empty() {
                return Some(inputs);
            }
            // A class loader looks here for each class of a library too.
            let source = name.with_extension("java");
            for file in output.source_roots.iter().map(|root| root.join(&source)) {
                if file.parent().is_some_and(Path::is_dir) {
                    inputs.extend(self.plain_inputs(Kind::Sought, &file));
                }
            }
            return Some(inputs);
        }

        for class in classes {
            let sources = self.sources_of(class);
            inputs.extend(
                sources
                    .iter()
                    .flat_map(|file| self.plain_inputs(kind, file)),
            );
            if sources.is_empty() {
                inputs.extend(self.inputs_of_generated_file());
            }
        }
        (!inputs.is_empty()).then_some(inputs)
    }

    /// A step of the build that found its output up to date has read nothing.
    pub fn inputs_of_generated_file(&self) -> Vec<Input> {
        self.whole_poms().chain([Input::UnseenReads]).collect()
    }

    /// Any value in a pom may be put into a file, even one that means nothing to the tests.
    fn whole_poms(&self) -> impl Iterator<Item = Input> {
        let poms = self.modules.iter().map(|module| module.join("pom.xml"));
        poms.filter_map(|pom| self.name(&pom)).map(Input::Read)
    }
}

/// The project's root, as a JVM spells it. On Windows a resolved path has a prefix that Java's lack.
pub(super) fn root_for_jvm(project: &Project) -> PathBuf {
    let mut around = project.folder.ancestors();
    let root = around.find(|folder| {
        folder
            .canonicalize()
            .is_ok_and(|real| real == project.real_root)
    });
    root.unwrap_or(&project.real_root).to_owned()
}

pub(super) fn output_folder(module: &Path, is_test_code: bool) -> PathBuf {
    let name = if is_test_code {
        "test-classes"
    } else {
        "classes"
    };
    module.join("target").join(name)
}

fn usual_sources(module: &Path, is_test_code: bool) -> PathBuf {
    let name = if is_test_code { "test" } else { "main" };
    module.join("src").join(name)
}

fn without_end(path: &Path, end: &Path) -> Option<PathBuf> {
    let start = path.ancestors().nth(end.iter().count())?;
    path.ends_with(end).then(|| start.to_owned())
}

fn are_equal(one: &Path, other: &Path) -> bool {
    matches!((std::fs::read(one), std::fs::read(other)), (Ok(one), Ok(other)) if one == other)
}

/// The files of a project, without what its builds have made.
fn files_by_name(root: &Path) -> HashMap<OsString, Vec<PathBuf>> {
    let is_skipped = |entry: &DirEntry| match entry.file_name().to_str() {
        Some(".git" | "node_modules") => true,
        Some("target") => entry.path().with_file_name("pom.xml").exists(),
        _ => false,
    };
    let mut files: HashMap<OsString, Vec<PathBuf>> = HashMap::default();
    let walk = WalkDir::new(root).into_iter();
    for entry in walk.filter_entry(|entry| !is_skipped(entry)).flatten() {
        let paths = files.entry(entry.file_name().to_owned()).or_default();
        paths.push(entry.into_path());
    }
    files
}
