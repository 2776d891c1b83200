//! What the agent saw in all JVMs, and for which tests.
//!
//! The hook cuts a JVM's time into spans, wherever a node of JUnit's tree starts or ends. A span
//! serves the tests at or below one node.

use std::mem::take;
use std::path::{Path, PathBuf};

use ctsel_base::error::Result;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use serde::Deserialize;

use super::event::{self, Event, Jvm, ancestors};
use super::graph::{Graph, NodeId};
use super::list::class_of;
use super::log::Log;
use super::outcomes::Outcomes;
use crate::files::{files_with_extension, read_json};
use crate::watch::{Labels, Seen};

/// Stands for the id of a node around all tests of a JVM.
const WHOLE_JVM: &str = "";

/// One span, as the agent writes it.
#[derive(Deserialize)]
pub(super) struct Span {
    /// The nodes that are new in this span. A JVM numbers its nodes in the order in which they come.
    nodes: Vec<Node>,
    /// Each is a caller and a callee.
    calls: Vec<[usize; 2]>,
    changed: Vec<String>,
    jars: Vec<LoadedJar>,
}

/// A method of the project, or something that one uses.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
pub(super) struct Node {
    pub kind: Kind,
    pub name: String,
    pub by: Asker,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Runner,
    OtherThread,
    /// Named by its class, a dot, its name and its signature.
    Method,
    /// A class that is looked at through reflection.
    Class,
    Read,
    Listed,
    Sought,
    Wrote,
    /// A child process, named by its label in the watcher's log.
    Process,
    /// Something may read files out of sight.
    NativeCode,
    /// Something ran of which nothing is known.
    Untraced,
}

/// Who stands between the project's code and a file, and so may keep what was found.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Asker {
    Project,
    Library,
    /// A static initialiser outside the project.
    Initialiser,
}

/// What is known so far of a jar from which classes were loaded.
#[derive(Deserialize)]
pub(super) struct LoadedJar {
    pub path: PathBuf,
    /// The packages of those classes.
    pub defines: Vec<String>,
    /// The packages that they name.
    pub names: Vec<String>,
    /// Whether a test may use it though no code of the project leads to it.
    pub is_common: bool,
}

/// When a span ran.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Before any test: the build, or JUnit's search for tests.
    Discovery,
    /// Around tests: the hooks of a class, or the making of an instance.
    Setup,
    /// In a test, whose coverage has the span's lines.
    Test,
}

/// What ran in one span.
pub(super) struct Work {
    pub graph: Graph,
    /// The lasting state that it changed, as `Class.field`, or `Class.this` for an instance.
    pub changed: Vec<String>,
    pub phase: Phase,
}

/// One run of a test.
pub(super) struct TestRun<'a> {
    pub name: &'a str,
    /// The classes that JUnit has around it. An inherited nested test has the subclass among them.
    pub classes: Vec<String>,
    /// The places in [`Trace::work`] of the spans that serve it.
    pub work: Vec<usize>,
    /// Whether its JVM ended in it, so that its last span is lost.
    pub is_cut_short: bool,
}

/// The tests of one JVM.
pub(super) struct Fork<'a> {
    pub jvm: &'a Jvm,
    pub tests: Vec<TestRun<'a>>,
    pub jars: Vec<&'a LoadedJar>,
    pub nodes: Vec<NodeId>,
}

#[derive(Default)]
pub(super) struct Trace<'a> {
    pub nodes: IndexSet<Node>,
    pub work: Vec<Work>,
    pub forks: Vec<Fork<'a>>,
    /// What Maven itself did. Empty if it was killed, or had no agent.
    pub builds: Vec<Work>,
    /// What the child processes did, by label, if they were watched.
    children: Option<Labels>,
}

impl<'a> Trace<'a> {
    /// The agent in Maven's own JVM has left its span in `folder`.
    pub fn read(log: &'a Log, folder: &Path, children: Option<Labels>) -> Result<Self> {
        let mut trace = Self {
            children,
            ..Self::default()
        };
        for file in files_with_extension(folder, "build")? {
            let span: Span = read_json(&file, "trace of the build")?;
            let work = trace.work_of(&span, &mut Vec::new(), Phase::Discovery);
            trace.builds.push(work);
        }
        for events in &log.jvms {
            trace.add_fork(events);
        }
        Ok(trace)
    }

    fn add_fork(&mut self, events: &'a [Event]) {
        let Some(jvm) = events.iter().find_map(|event| match event {
            Event::Jvm(jvm) => Some(jvm),
            _ => None,
        }) else {
            return;
        };
        let mut fork = Fork {
            jvm,
            tests: Vec::new(),
            jars: Vec::new(),
            nodes: Vec::new(),
        };

        let tree = Tree::of(events);
        let mut work_by_id: HashMap<&str, Vec<usize>> = HashMap::default();
        for placed in &tree.spans {
            let work = self.work_of(placed.span, &mut fork.nodes, placed.phase);
            let places = work_by_id.entry(placed.serves).or_default();
            places.push(self.work.len());
            self.work.push(work);
            fork.jars.extend(&placed.span.jars);
        }

        for result in Outcomes::of(events).results() {
            let ids: Vec<&str> = ancestors(result.id).chain([result.id, WHOLE_JVM]).collect();
            let work = ids.iter().filter_map(|id| work_by_id.get(id)).flatten();
            let classes = ids.iter().filter_map(|id| tree.classes.get(id).copied());
            let classes = classes.chain([class_of(result.test)]);
            fork.tests.push(TestRun {
                name: result.test,
                classes: classes.map(|class| class.replace('.', "/")).collect(),
                work: work.copied().collect(),
                is_cut_short: result.is_cut_short,
            });
        }
        self.forks.push(fork);
    }

    /// `ids` has the id of each node of the span's JVM so far, by its number there.
    fn work_of(&mut self, span: &Span, ids: &mut Vec<NodeId>, phase: Phase) -> Work {
        for node in &span.nodes {
            ids.push(self.nodes.insert_full(node.clone()).0);
        }
        let mut graph = Graph::default();
        for &[caller, callee] in &span.calls {
            if let (Some(&caller), Some(&callee)) = (ids.get(caller), ids.get(callee)) {
                graph.add(caller, callee);
            }
        }
        for node in graph.all_callees() {
            if self.nodes[node].kind == Kind::Process {
                for used in self.used_by_process(&self.nodes[node].name) {
                    graph.add(node, self.nodes.insert_full(used).0);
                }
            }
        }
        Work {
            graph,
            changed: span.changed.clone(),
            phase,
        }
    }

    fn used_by_process(&self, label: &str) -> Vec<Node> {
        let node = |kind, name| Node {
            kind,
            name,
            by: Asker::Project,
        };
        let labels = self.children.as_ref().filter(|_| !label.is_empty());
        let seen = labels.and_then(|labels| labels.get(label));
        let Some(seen) = seen.filter(|seen| !seen.processes.is_empty()) else {
            return vec![node(Kind::Untraced, String::new())];
        };
        let Seen {
            read,
            listed,
            sought,
            written,
            ..
        } = seen;

        let mut used = Vec::new();
        for (kind, paths) in [
            (Kind::Read, read),
            (Kind::Listed, listed),
            (Kind::Sought, sought),
            (Kind::Wrote, written),
        ] {
            let names = paths.iter().map(|path| path.to_string_lossy().into_owned());
            used.extend(names.map(|name| node(kind, name)));
        }
        if seen.is_partial {
            used.push(node(Kind::NativeCode, String::new()));
        }
        used
    }
}

/// A span, and the id of the node whose tests it serves.
struct PlacedSpan<'a> {
    span: &'a Span,
    serves: &'a str,
    phase: Phase,
}

/// The spans of one JVM, in JUnit's tree.
#[derive(Default)]
struct Tree<'a> {
    spans: Vec<PlacedSpan<'a>>,
    is_last_unplaced: bool,
    /// The name of each class, by id.
    classes: HashMap<&'a str, &'a str>,
    /// The nodes that have started and not ended.
    open: HashSet<&'a str>,
    /// A node in which nothing has started yet.
    fresh: Option<&'a str>,
    /// Whether nodes ran side by side, so that no span can be told to be one's own.
    is_mixed: bool,
}

impl<'a> Tree<'a> {
    fn of(events: &'a [Event]) -> Self {
        let mut tree = Self::default();
        for event in events {
            match event {
                Event::Span(span) => tree.add(span),
                Event::Started(node) => tree.start(node),
                Event::Ended { node, coverage, .. } => tree.end(node, coverage.is_some()),
                _ => {}
            }
        }
        if tree.is_mixed {
            for placed in &mut tree.spans {
                placed.serves = WHOLE_JVM;
                placed.phase = Phase::Setup;
            }
        }
        tree
    }

    fn add(&mut self, span: &'a Span) {
        self.is_last_unplaced = true;
        self.spans.push(PlacedSpan {
            span,
            serves: WHOLE_JVM,
            phase: Phase::Discovery,
        });
    }

    fn start(&mut self, node: &'a event::Node) {
        let id = node.id.as_str();
        self.is_mixed |= self.open.iter().any(|open| !id.starts_with(open));
        let is_engine = ancestors(id).next().is_none();
        if !is_engine {
            self.lead_up_to(node, Phase::Setup);
        }
        self.open.insert(id);
        self.fresh = (!is_engine).then_some(id);
    }

    fn end(&mut self, node: &'a event::Node, is_test: bool) {
        self.lead_up_to(node, if is_test { Phase::Test } else { Phase::Setup });
        self.open.remove(node.id.as_str());
        self.fresh = None;
    }

    /// Places the span that ends here, if one does. The first span in a class has its hooks.
    fn lead_up_to(&mut self, node: &'a event::Node, phase: Phase) {
        if let Some(class) = &node.class {
            self.classes.insert(&node.id, class);
        }
        if take(&mut self.is_last_unplaced)
            && let Some(placed) = self.spans.last_mut()
        {
            placed.serves = self.fresh.unwrap_or(&node.id);
            placed.phase = phase;
        }
    }
}
