//! Who calls or uses what. The nodes are those of a [`Trace`](super::trace::Trace), by number.

use foldhash::{HashMap, HashSet};

pub(super) type NodeId = usize;

/// The caller of what no method of the project calls.
pub(super) const RUNNER: NodeId = 0;
/// A second caller of all that happens on other threads than that of the tests. Any method may
/// have asked for that work.
pub(super) const OTHER_THREAD: NodeId = 1;

#[derive(Default)]
pub(super) struct Graph {
    callees: HashMap<NodeId, Vec<NodeId>>,
}

impl Graph {
    pub fn add(&mut self, caller: NodeId, callee: NodeId) {
        let callees = self.callees.entry(caller).or_default();
        if let Err(place) = callees.binary_search(&callee) {
            callees.insert(place, callee);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (&caller, callees) in &other.callees {
            for &callee in callees {
                self.add(caller, callee);
            }
        }
    }

    pub fn callees(&self, caller: NodeId) -> &[NodeId] {
        self.callees.get(&caller).map_or(&[], Vec::as_slice)
    }

    /// All that was called or used.
    pub fn all_callees(&self) -> HashSet<NodeId> {
        self.callees.values().flatten().copied().collect()
    }

    /// The callers too. On another thread, one may have been entered long before.
    pub fn nodes(&self) -> HashSet<NodeId> {
        let mut nodes = self.all_callees();
        nodes.extend(self.callees.keys());
        nodes
    }

    /// These nodes, and all that they call, directly or not.
    pub fn below(&self, tops: &[NodeId]) -> HashSet<NodeId> {
        let mut found = HashSet::default();
        let mut waiting = tops.to_vec();
        while let Some(node) = waiting.pop() {
            if found.insert(node) {
                waiting.extend(self.callees(node));
            }
        }
        found
    }
}
