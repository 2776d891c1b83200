//! Turns a trace into the inputs of each test, and the lines that ran once on its behalf.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::mem::take;
use std::path::{Path, PathBuf};

use ctsel_core::index::SharedRun;
use ctsel_core::index::inputs::{Input, Step};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::build_step::{inputs_of_plugins, settings};
use super::classes::{Class, Classes};
use super::graph::NodeId;
use super::layout::Layout;
use super::libraries::Libraries;
use super::reach::{Reach, Reached};
use super::trace::{Asker, Fork, Kind, Node, Phase, TestRun, Trace};
use crate::collection::Collection;
use crate::project::Project;

pub(super) fn record(
    project: &Project,
    collection: &Collection,
    modules: &[PathBuf],
    classes: Vec<Class>,
    trace: &Trace,
) {
    let classes = Classes::new(&classes);
    let layout = Layout::new(project, modules, &classes, trace);
    let reach = Reach::new(trace, &classes);
    let mut evidence = Evidence {
        trace,
        classes: &classes,
        layout: &layout,
        reach: &reach,
        inputs: Users::default(),
        class_users: Users::default(),
        node_users: Users::default(),
        borrowers: Users::default(),
    };

    let of_plugins = inputs_of_plugins(&layout, trace);
    for fork in &trace.forks {
        evidence.add_fork(fork, &of_plugins);
    }
    evidence.give_each_class_a_user();
    evidence.submit(collection);
}

/// The names of the tests that use each of some things.
struct Users<'a, T> {
    tests: HashMap<T, BTreeSet<&'a str>>,
}

impl<T> Default for Users<'_, T> {
    fn default() -> Self {
        Self {
            tests: HashMap::default(),
        }
    }
}

impl<'a, T: Eq + Hash> Users<'a, T> {
    fn add(&mut self, test: &'a str, things: impl IntoIterator<Item = T>) {
        for thing in things {
            self.tests.entry(thing).or_default().insert(test);
        }
    }

    /// Each set of tests, with the things that just these use.
    fn groups(self) -> impl Iterator<Item = (Vec<String>, Vec<T>)> {
        let mut groups: BTreeMap<BTreeSet<&str>, Vec<T>> = BTreeMap::new();
        for (thing, tests) in self.tests {
            groups.entry(tests).or_default().push(thing);
        }
        let names = |tests: BTreeSet<&str>| tests.into_iter().map(str::to_owned).collect();
        groups
            .into_iter()
            .map(move |(tests, things)| (names(tests), things))
    }
}

struct Evidence<'a> {
    trace: &'a Trace<'a>,
    classes: &'a Classes<'a>,
    layout: &'a Layout<'a>,
    reach: &'a Reach<'a>,
    inputs: Users<'a, Input>,
    class_users: Users<'a, &'a str>,
    /// Of the nodes that are no methods.
    node_users: Users<'a, NodeId>,
    /// For each method, the tests that depend on it though their coverage does not have it.
    borrowers: Users<'a, NodeId>,
}

impl<'a> Evidence<'a> {
    fn add_fork(&mut self, fork: &'a Fork<'a>, of_plugins: &[Input]) {
        let libraries = Libraries::new(self.layout, fork);
        let mut common = settings(self.layout, self.classes, fork.jvm);
        common.extend_from_slice(of_plugins);
        common.extend(self.kept_by_libraries(fork));
        let common = common.into_iter().unique().collect_vec();

        for test in &fork.tests {
            let reached = self.reach.of(test);
            self.inputs.add(test.name, common.iter().cloned());
            let is_process = |&node: &NodeId| self.trace.nodes[node].kind == Kind::Process;
            if reached.nodes.iter().any(is_process) {
                self.inputs.add(test.name, libraries.all_inputs().cloned());
            } else {
                let jars = libraries.inputs_of(&reached.classes);
                self.inputs.add(test.name, jars.cloned());
            }
            self.add_test(test, reached);
        }
    }

    fn add_test(&mut self, test: &TestRun<'a>, reached: Reached<'a>) {
        if test.is_cut_short {
            self.inputs.add(test.name, [Input::Anything]);
        }
        self.class_users.add(test.name, reached.classes);

        let spans = test.work.iter().map(|&place| &self.trace.work[place]);
        let own_spans = spans.filter(|work| work.phase == Phase::Test);
        let covered: HashSet<NodeId> = own_spans
            .flat_map(|work| work.graph.all_callees())
            .collect();
        for node in reached.nodes {
            let Some(found) = self.reach.methods[node].first() else {
                self.node_users.add(test.name, [node]);
                continue;
            };
            if !covered.contains(&node) || !found.method.is_counted {
                self.borrowers.add(test.name, [node]);
            }
        }
    }

    /// A library reads its own settings and services once, for all tests of its JVM. It is taken
    /// to read a resource anew for each test if the project's code names it.
    fn kept_by_libraries(&self, fork: &Fork) -> Vec<Input> {
        let file_names = self.classes.all.iter().flat_map(|class| &class.file_names);
        let file_names: HashSet<&str> = file_names.map(String::as_str).collect();
        let is_named = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_own_service = !self.classes.named(&name.replace('.', "/")).is_empty();
            is_own_service || file_names.contains(name.as_ref())
        };
        let is_kept = |node: &&Node| {
            let path = Path::new(&node.name);
            match node.by {
                Asker::Project => false,
                Asker::Library => self.layout.is_in_target(path) && !is_named(path),
                Asker::Initialiser => true,
            }
        };
        let nodes = fork.nodes.iter().map(|&node| &self.trace.nodes[node]);
        let kept = nodes.filter(is_kept);
        kept.flat_map(|node| self.inputs_of_node(node)).collect()
    }

    /// A class that no test uses must still compile, and may have constants that are inlined
    /// without a trace. So one test of its module stands for it, or else any one.
    fn give_each_class_a_user(&mut self) {
        let tests = self.trace.forks.iter().flat_map(|fork| &fork.tests);
        let tests = tests
            .sorted_by_key(|test| (!self.has_run(test), test.name))
            .collect_vec();
        let mut by_module: HashMap<&Path, &str> = HashMap::default();
        for test in &tests {
            for class in test
                .classes
                .iter()
                .flat_map(|name| self.classes.named(name))
            {
                by_module.entry(&class.module).or_insert(test.name);
            }
        }

        let is_used = |class: &&Class| self.class_users.tests.contains_key(class.name.as_str());
        let used = self.classes.all.iter().filter(is_used);
        let used: HashSet<&PathBuf> = used
            .flat_map(|class| self.layout.sources_of(class))
            .collect();
        for class in self.classes.all {
            let unused = self
                .layout
                .sources_of(class)
                .iter()
                .filter(|file| !used.contains(file));
            let any_test = tests.first().map(|test| test.name);
            if let Some(test) = by_module.get(class.module.as_path()).copied().or(any_test) {
                let names = unused.filter_map(|file| self.layout.name(file));
                self.inputs.add(test, names.map(Input::Source));
            }
        }
    }

    fn has_run(&self, test: &TestRun) -> bool {
        let mut spans = test.work.iter().map(|&place| &self.trace.work[place]);
        spans.any(|work| work.phase == Phase::Test)
    }

    fn inputs_of_node(&self, node: &Node) -> Vec<Input> {
        match node.kind {
            Kind::Read | Kind::Listed | Kind::Sought => {
                self.layout.inputs_of(node.kind, Path::new(&node.name))
            }
            Kind::NativeCode => vec![Input::UnseenReads],
            Kind::Untraced => vec![Input::Anything],
            _ => Vec::new(),
        }
    }

    fn inputs_of_class(&self, class: &'a Class) -> Vec<Input> {
        let mut inputs = Vec::new();
        let mut files = self.layout.sources_of(class).to_vec();
        if files.is_empty() {
            // A generated class names the ones that it was made for.
            inputs = self.layout.inputs_of_generated_file();
            let in_methods = class.methods.iter().flat_map(|method| &method.classes);
            let named = in_methods.chain(&class.member_types).unique();
            for named in named.flat_map(|name| self.classes.named(name)) {
                files.extend_from_slice(self.layout.sources_of(named));
            }
        }
        let packages = files
            .iter()
            .map(|file| file.with_file_name("package-info.java"));
        let packages = packages.filter(|file| file.is_file()).collect_vec();
        let names = files
            .iter()
            .chain(&packages)
            .filter_map(|file| self.layout.name(file));
        inputs.extend(names.map(Input::Source));
        inputs
    }

    /// The lines of these methods. Test code has none, as in the coverage.
    fn run_of(&self, methods: &[NodeId], users: Vec<String>) -> SharedRun {
        let mut run = SharedRun {
            users,
            ..SharedRun::default()
        };
        let methods = methods.iter().flat_map(|&node| &self.reach.methods[node]);
        for found in methods.filter(|found| !found.class.is_test_code) {
            let files = self.layout.sources_of(found.class).iter();
            for file in files.filter_map(|file| self.layout.name(file)) {
                run.lines.add(&file, found.method.lines.iter().copied());
            }
        }
        run
    }

    fn submit(mut self, collection: &Collection) {
        for (tests, inputs) in take(&mut self.inputs).groups() {
            collection.depend(Step { tests, inputs });
        }
        for (tests, names) in take(&mut self.class_users).groups() {
            let classes = names.iter().flat_map(|name| self.classes.named(name));
            let inputs = classes
                .flat_map(|class| self.inputs_of_class(class))
                .collect();
            collection.depend(Step { tests, inputs });
        }
        for (tests, nodes) in take(&mut self.node_users).groups() {
            let nodes = nodes.iter().map(|&node| &self.trace.nodes[node]);
            let inputs = nodes.flat_map(|node| self.inputs_of_node(node)).collect();
            collection.depend(Step { tests, inputs });
        }
        for (users, methods) in take(&mut self.borrowers).groups() {
            let run = self.run_of(&methods, users);
            if run.lines.files().next().is_some() {
                collection.share(run);
            }
        }
    }
}
