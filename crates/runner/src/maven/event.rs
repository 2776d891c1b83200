//! What the hook logs in each JVM.
//!
//! JUnit's tests are a tree of nodes: engines, classes, methods, and the invocations or dynamic tests
//! inside a method. A node's id is its parent's, a slash, and a part without slashes. A test of ctsel
//! is a method, with all that is inside it.

use std::path::PathBuf;

use ctsel_core::index::Outcome;
use serde::Deserialize;

use super::trace::Span;

/// One line of a JVM's log.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Event {
    /// Surefire would run this test.
    Listed {
        id: String,
        test: String,
        is_chosen: bool,
    },
    /// Surefire's groups or patterns leave this test out.
    Deselected {
        test: String,
    },
    /// JUnit has found the tests, and is about to run them. Logged only by `collect`.
    Jvm(Jvm),
    /// What the agent saw since the last span. The next event says what it led up to.
    Span(Span),
    Started(Node),
    /// A node that is skipped ends without a start.
    Ended {
        node: Node,
        outcome: Outcome,
        coverage: Option<PathBuf>,
    },
}

/// What the tests of a JVM run on.
#[derive(Deserialize)]
pub(super) struct Jvm {
    /// Maven's local repository.
    pub repository: Option<PathBuf>,
    class_path: String,
    module_path: String,
}

impl Jvm {
    /// The jars and the folders of classes.
    pub fn code(&self) -> impl Iterator<Item = PathBuf> {
        let paths = [&self.class_path, &self.module_path];
        paths.into_iter().flat_map(std::env::split_paths)
    }
}

/// A node of JUnit's tree, at some moment.
#[derive(Deserialize)]
pub(super) struct Node {
    pub id: String,
    /// Microseconds, on a clock that stands still while coverage is saved.
    pub at: u64,
    /// The test's name, if the node is one.
    pub test: Option<String>,
    /// The class's name, if the node is one.
    pub class: Option<String>,
    /// Whether its work is done by other nodes, as for a class or a method with parameters.
    pub is_container: bool,
}

/// The ids of the nodes around this one, from the nearest outwards.
pub(super) fn ancestors(id: &str) -> impl Iterator<Item = &str> {
    id.rmatch_indices('/').map(|(slash, _)| &id[..slash])
}
