//! All that a test depends on: what ran for it, and what it found done already.
//!
//! A test that runs alone does work that the recorded run left to another. That work is found in
//! three places:
//!
//! - A class that the test uses was initialised. The test gets all that the initialiser called.
//! - Some lasting state that the test touches was changed, as when a cache is filled. The branch
//!   that would have filled it for this test is in a method that the test enters. So the test gets
//!   all that its own methods called in the spans that changed the state.
//! - A framework that the test's class declares has called the project's code, and may have kept
//!   the result, as Spring keeps a context.

use foldhash::{HashMap, HashSet};

use super::classes::{Class, Classes, Declared};
use super::graph::{Graph, NodeId, OTHER_THREAD, RUNNER};
use super::trace::{Kind, Phase, TestRun, Trace, Work};

const INITIALISER: &str = ".<clinit>()V";
/// The starts of the names of classes that belong to no framework that keeps the project's objects.
const NO_FRAMEWORKS: &[&str] = &["java/", "kotlin/", "scala/", "org/junit/", "junit/"];

/// What one test depends on.
#[derive(Default)]
pub(super) struct Reached<'a> {
    pub nodes: HashSet<NodeId>,
    /// The classes that it may initialise, outside ones too.
    used: HashSet<&'a str>,
    /// Those, and the ones of which only the declaration matters.
    pub classes: HashSet<&'a str>,
}

/// What ran in the spans that changed one piece of lasting state.
#[derive(Default)]
struct Cache {
    graph: Graph,
    /// The nodes there that touch the state.
    fillers: HashSet<NodeId>,
}

/// The work that was done once, by what leads a test to it.
pub(super) struct Reach<'a> {
    trace: &'a Trace<'a>,
    classes: &'a Classes<'a>,
    /// What each node is, if it is a method.
    pub methods: Vec<Vec<Declared<'a>>>,
    /// The lasting state that each node touches: static fields, outside stores and files.
    touched: Vec<Vec<String>>,
    /// By class: its initialiser, and what JUnit called of it while it looked for tests.
    by_class: HashMap<&'a str, HashSet<NodeId>>,
    by_state: HashMap<String, Cache>,
    by_framework: HashMap<&'a str, HashSet<NodeId>>,
    /// For each span, what serves all its tests.
    by_work: Vec<HashSet<NodeId>>,
    /// The project's code that the build ran.
    of_build: HashSet<NodeId>,
}

impl<'a> Reach<'a> {
    pub fn new(trace: &'a Trace<'a>, classes: &'a Classes<'a>) -> Self {
        let mut reach = Self {
            trace,
            classes,
            methods: Vec::new(),
            touched: Vec::new(),
            by_class: HashMap::default(),
            by_state: HashMap::default(),
            by_framework: HashMap::default(),
            by_work: Vec::new(),
            of_build: HashSet::default(),
        };
        reach.describe_nodes();

        let tests = || trace.forks.iter().flat_map(|fork| &fork.tests);
        let around_tests = tests().flat_map(|test| &test.classes).map(String::as_str);
        let test_classes = classes.lineage(around_tests).into_iter().collect();
        for work in &trace.work {
            reach.add_initialisers(work);
            reach.add_caches(work);
            let nodes = match work.phase {
                Phase::Discovery => reach.split_discovery(work, &test_classes),
                Phase::Setup | Phase::Test => work.graph.nodes(),
            };
            reach.by_work.push(nodes);
        }
        for work in &trace.builds {
            let mut nodes = reach.split_discovery(work, &test_classes);
            nodes.retain(|&node| trace.nodes[node].kind == Kind::Method);
            reach.of_build.extend(nodes);
        }
        reach.add_frameworks(tests(), &test_classes);
        reach
    }

    fn describe_nodes(&mut self) {
        for node in &self.trace.nodes {
            let mut methods = Vec::new();
            let mut touched = Vec::new();
            match node.kind {
                Kind::Method => methods = self.classes.methods(&node.name),
                Kind::Read | Kind::Sought | Kind::Wrote => touched.push(node.name.clone()),
                _ => {}
            }
            let fields = methods.iter().flat_map(|found| &found.method.fields);
            touched.extend(fields.map(|field| self.classes.declared_field(field)));
            self.methods.push(methods);
            self.touched.push(touched);
        }
    }

    /// The class of a node that is a method.
    fn owner(&self, node: NodeId) -> Option<&'a str> {
        Some(&self.methods[node].first()?.class.name)
    }

    fn is_initialiser(&self, node: NodeId) -> bool {
        self.owner(node).is_some() && self.trace.nodes[node].name.ends_with(INITIALISER)
    }

    fn add_initialisers(&mut self, work: &Work) {
        for node in work.graph.all_callees() {
            if let Some(class) = self.owner(node)
                && self.is_initialiser(node)
            {
                let called = work.graph.below(&[node, OTHER_THREAD]);
                self.by_class.entry(class).or_default().extend(called);
            }
        }
    }

    fn add_caches(&mut self, work: &Work) {
        let nodes = work.graph.nodes();
        let mut changed: HashSet<&String> = work.changed.iter().collect();
        for &node in &nodes {
            let methods = self.methods[node].iter();
            changed.extend(methods.flat_map(|found| &found.method.stores));
            if self.trace.nodes[node].kind == Kind::Wrote {
                changed.insert(&self.trace.nodes[node].name);
            }
        }

        for &state in &changed {
            let cache = self.by_state.entry(state.clone()).or_default();
            cache.graph.merge(&work.graph);
        }
        for &node in &nodes {
            for state in &self.touched[node] {
                if changed.contains(state)
                    && let Some(cache) = self.by_state.get_mut(state)
                {
                    cache.fillers.insert(node);
                }
            }
        }
    }

    /// Returns what serves every test. JUnit looks at all classes of tests here, and runs the
    /// methods that give JUnit 4's parameters, each of which serves only its own class.
    fn split_discovery(&mut self, work: &Work, test_classes: &HashSet<&str>) -> HashSet<NodeId> {
        let mut tops = vec![OTHER_THREAD];
        for &node in work.graph.callees(RUNNER) {
            let test_class = self.owner(node).filter(|own| test_classes.contains(own));
            if let Some(class) = test_class {
                let called = work.graph.below(&[node]);
                self.by_class.entry(class).or_default().extend(called);
            } else if !self.is_initialiser(node) && self.trace.nodes[node].kind != Kind::Class {
                tops.push(node);
            }
        }
        work.graph.below(&tops)
    }

    fn add_frameworks(
        &mut self,
        tests: impl Iterator<Item = &'a TestRun<'a>>,
        test_classes: &HashSet<&str>,
    ) {
        let mut spans: HashSet<(&str, usize)> = HashSet::default();
        for test in tests {
            for framework in self.frameworks_of(test) {
                spans.extend(test.work.iter().map(|&place| (framework, place)));
            }
        }
        for (framework, place) in spans {
            let called = self.called_by_framework(&self.trace.work[place], test_classes);
            let known = self.by_framework.entry(framework).or_default();
            known.extend(called);
        }
    }

    /// What was called from outside, other than the tests' own methods and hooks.
    fn called_by_framework(&self, work: &Work, test_classes: &HashSet<&str>) -> HashSet<NodeId> {
        let mut tops = match work.phase {
            Phase::Discovery => return HashSet::default(),
            Phase::Setup => vec![OTHER_THREAD],
            Phase::Test => Vec::new(),
        };
        for &node in work.graph.callees(RUNNER) {
            let class = self.owner(node).unwrap_or(&self.trace.nodes[node].name);
            if !test_classes.contains(class) && !self.is_initialiser(node) {
                tops.push(node);
            }
        }
        work.graph.below(&tops)
    }

    /// The makers of the outside classes in the annotations and supertypes of a test's classes, each
    /// as the start of a package, such as `org/springframework`.
    fn frameworks_of(&self, test: &'a TestRun) -> HashSet<&'a str> {
        let around = test.classes.iter().map(String::as_str);
        let mut declared = self.classes.follow(around, supertypes_and_annotations);
        declared.retain(|name| self.classes.named(name).is_empty());
        declared.retain(|name| !NO_FRAMEWORKS.iter().any(|start| name.starts_with(start)));
        let maker = |name: &'a str| match name.match_indices('/').nth(1) {
            Some((slash, _)) => &name[..slash],
            None => name,
        };
        declared.into_iter().map(maker).collect()
    }

    pub fn of(&'a self, test: &'a TestRun) -> Reached<'a> {
        let mut search = Search {
            reach: self,
            reached: Reached::default(),
            waiting: self.of_build.iter().copied().collect(),
            open: HashMap::default(),
            literals: HashSet::default(),
        };
        for &place in &test.work {
            search.waiting.extend(&self.by_work[place]);
        }
        for framework in self.frameworks_of(test) {
            let called = self.by_framework.get(framework);
            search.waiting.extend(called.into_iter().flatten());
        }
        for class in &test.classes {
            search.use_class(class);
        }
        search.finish()
    }
}

fn supertypes_and_annotations(class: &Class) -> Vec<&String> {
    class.supertypes.iter().chain(&class.annotations).collect()
}

/// What reflection can find from a class.
fn all_declared(class: &Class) -> Vec<&String> {
    let mut names = supertypes_and_annotations(class);
    names.extend(&class.member_types);
    names
}

/// The search for all that one test reaches.
struct Search<'a> {
    reach: &'a Reach<'a>,
    reached: Reached<'a>,
    waiting: Vec<NodeId>,
    /// The caches that the test touches.
    open: HashMap<&'a str, &'a Cache>,
    /// The classes whose declarations have been followed.
    literals: HashSet<&'a str>,
}

impl<'a> Search<'a> {
    fn finish(mut self) -> Reached<'a> {
        while let Some(node) = self.waiting.pop() {
            if node != RUNNER && self.reached.nodes.insert(node) {
                self.visit(node);
            }
        }
        self.reached
    }

    fn visit(&mut self, node: NodeId) {
        let reach = self.reach;
        for cache in self.open.values() {
            self.waiting.extend(cache.graph.callees(node));
        }
        for state in &reach.touched[node] {
            self.touch(state);
        }
        for found in &reach.methods[node] {
            self.use_class(&found.class.name);
            for class in &found.method.classes {
                self.use_class(class);
            }
            for class in &found.method.literals {
                self.follow_declarations(class);
            }
        }

        let described = &reach.trace.nodes[node];
        if described.kind == Kind::Class {
            self.use_class(&described.name);
            for class in reach.classes.named(&described.name) {
                let member_types = class.member_types.iter().map(String::as_str);
                self.reached.classes.extend(member_types);
            }
        }
    }

    fn touch(&mut self, state: &str) {
        let Some((state, cache)) = self.reach.by_state.get_key_value(state) else {
            return;
        };
        if self.open.insert(state, cache).is_none() {
            self.waiting.extend(&cache.fillers);
            for &node in self.reached.nodes.iter().chain([&OTHER_THREAD]) {
                self.waiting.extend(cache.graph.callees(node));
            }
        }
    }

    fn use_class(&mut self, name: &'a str) {
        if !self.reached.used.insert(name) {
            return;
        }
        let reach = self.reach;
        self.reached.classes.insert(name);
        let initialiser = reach.by_class.get(name);
        self.waiting.extend(initialiser.into_iter().flatten());

        for class in reach.classes.named(name) {
            let mentions = class.mentions.iter().map(String::as_str);
            self.reached.classes.extend(mentions);
            for declared in supertypes_and_annotations(class) {
                self.use_class(declared);
            }
            // A framework hands out its objects, and the JDK an enum's constants, with no field named.
            self.touch(&format!("{name}.this"));
            for field in class.static_fields.iter().filter(|_| class.is_enum) {
                self.touch(&format!("{name}.{field}"));
            }
        }
    }

    /// A library that is given a class may have reflected on it for another test, and kept the result.
    fn follow_declarations(&mut self, literal: &'a str) {
        if self.literals.contains(literal) {
            return;
        }
        let classes = self.reach.classes;
        for name in classes.follow([literal], all_declared) {
            self.literals.insert(name);
            self.reached.classes.insert(name);
            if classes.named(name).iter().any(|class| class.is_enum) {
                self.use_class(name);
            }
        }
    }
}
