//! What the hook logs in each JVM.
//!
//! JUnit's tests are a tree of nodes: engines, classes, methods, and the invocations or dynamic tests
//! inside a method. A node's id is its parent's, a slash, and a part without slashes. A test of ctsel
//! is a method, with all that is inside it.

use std::path::PathBuf;

use ctsel_core::index::Outcome;
use serde::Deserialize;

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
    Started(Node),
    /// A node that is skipped ends without a start.
    Ended {
        node: Node,
        outcome: Outcome,
        coverage: Option<PathBuf>,
    },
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
