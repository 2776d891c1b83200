//! Branch and bound.
//!
//! A node decides one column, prices what is left, and has two children unless the prices show that
//! it holds nothing better. The search dives through the likelier children. When a dive ends, the
//! next starts from the waiting node with the best bound, so the bound of the whole keeps improving.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::choice::Choice;
use super::core::{Core, CoreColumn};
use super::goal::{Aim, Found};
use super::nearby;
use super::proof::Proof;
use super::relax::{Patience, relax};
use crate::queue::sort_key;

/// A node starts from its parent's prices, which are nearly right.
const AT_A_NODE: Patience = Patience {
    most_batches: 8,
    idle_batches: 1,
    is_at_root: false,
};

/// A core, and the bound that its prices give.
pub(super) struct Priced {
    pub core: Core,
    pub proof: Proof,
}

/// Prices the core, and shrinks it by the choices that the prices prove, for as long as that pays.
/// There is no result if the core holds no solution that meets the aim.
pub(super) fn tighten(
    mut core: Core,
    aim: Aim,
    patience: Patience,
    work: &mut u64,
) -> Option<Priced> {
    loop {
        let proof = relax(&mut core, aim, patience, work);
        if proof.slack(aim) < 0 {
            return None;
        }
        let choices = proof.choices(aim);
        let decided = choices
            .iter()
            .filter(|&&choice| choice != Choice::Open)
            .count();
        if decided * 8 <= choices.len() {
            return Some(Priced { core, proof });
        }
        *work += 6 * core.size();
        core = core
            .after(choices, aim.capacity)?
            .reduced(aim.capacity, work)?;
    }
}

#[derive(Clone, Copy)]
struct Branch {
    column: usize,
    choice: Choice,
}

struct Node {
    /// No solution below it has a lower score.
    bound: i128,
    parent: Arc<Core>,
    /// The root has none.
    branch: Option<Branch>,
}

/// A waiting node. These sort so that the greatest has the best bound, and then is the newest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    bound: Reverse<i128>,
    place: usize,
}

pub(super) struct Tree {
    root_size: u64,
    waiting: BinaryHeap<Waiting>,
    /// Every node that has waited. One that has had its turn is taken out.
    nodes: Vec<Option<Node>>,
    /// The child that the present dive goes on with.
    next: Option<Node>,
}

impl Tree {
    pub fn new(root: Core, bound: i128) -> Self {
        Self {
            root_size: root.size(),
            waiting: BinaryHeap::new(),
            nodes: Vec::new(),
            next: Some(Node {
                bound,
                parent: Arc::new(root),
                branch: None,
            }),
        }
    }

    pub fn root_size(&self) -> u64 {
        self.root_size
    }

    /// No solution that is better than the best one known has a lower score. There is no bound once
    /// all is searched.
    pub fn bound(&self) -> Option<i128> {
        let of_waiting = self.waiting.peek().map(
            |&Waiting {
                 bound: Reverse(bound),
                 ..
             }| bound,
        );
        let of_dive = self.next.as_ref().map(|node| node.bound);
        of_waiting.into_iter().chain(of_dive).min()
    }

    /// Searches until about `most_work` is done, and improves `best` on the way.
    pub fn advance(&mut self, best: &mut Found, most_work: u64) {
        let mut work = 0;
        while work < most_work {
            let Some(node) = self.next_node() else { return };
            if node.bound < node.parent.goal.score(best) {
                self.visit(&node, best, &mut work);
            }
        }
    }

    fn next_node(&mut self) -> Option<Node> {
        if let Some(node) = self.next.take() {
            return Some(node);
        }
        let place = self.waiting.pop()?.place;
        self.nodes[place].take()
    }

    fn visit(&mut self, node: &Node, best: &mut Found, work: &mut u64) {
        let goal = node.parent.goal;
        let Some(aim) = goal.aim_beyond(best) else {
            return;
        };
        let Some(Priced { core, proof }) = node.priced(aim, work) else {
            return;
        };

        let seed = self.nodes.len() as u64;
        let nearby = nearby::improve(&core, aim, &core.rounded(), seed, 10 * core.size());
        *work += nearby.work;
        if let Some(found) = nearby.best {
            *best = found;
        }

        self.branch(core, node.bound.max(proof.bound(goal, aim)));
    }

    /// Adds the two children of a node. With no column left, local search has seen its only solution.
    fn branch(&mut self, core: Core, bound: i128) {
        let Some(column) = most_in_doubt(&core) else {
            return;
        };
        let [likelier, other] = if core.columns[column].share > 0.5 {
            [Choice::Take, Choice::Leave]
        } else {
            [Choice::Leave, Choice::Take]
        };

        let parent = Arc::new(core);
        self.waiting.push(Waiting {
            bound: Reverse(bound),
            place: self.nodes.len(),
        });
        self.nodes.push(Some(Node {
            bound,
            parent: parent.clone(),
            branch: Some(Branch {
                column,
                choice: other,
            }),
        }));
        self.next = Some(Node {
            bound,
            parent,
            branch: Some(Branch {
                column,
                choice: likelier,
            }),
        });
    }
}

impl Node {
    fn priced(&self, aim: Aim, work: &mut u64) -> Option<Priced> {
        let mut choices = self.parent.open_choices();
        if let Some(branch) = self.branch {
            choices[branch.column] = branch.choice;
        }
        *work += 6 * self.parent.size() + self.parent.base.columns.len() as u64 + 1000;
        let core = self.parent.after(choices, aim.capacity)?;
        tighten(core, aim, AT_A_NODE, work)
    }
}

/// The column to branch on. One that others need decides theirs too, so it adds their doubt.
fn most_in_doubt(core: &Core) -> Option<usize> {
    let mut doubts: Vec<f64> = core.columns.iter().map(doubt).collect();
    for need in &core.ties.needs {
        let needed = &core.columns[need.needed as usize];
        let column = &core.columns[need.column as usize];
        let undecided = needed.share.min(1.0 - needed.share);
        doubts[need.needed as usize] += undecided.min(column.share) * column.cost as f64;
    }
    (0..doubts.len()).max_by_key(|&column| sort_key(doubts[column]))
}

/// The dearest column that is most in doubt moves the bound most.
fn doubt(column: &CoreColumn) -> f64 {
    let undecided = column.share.min(1.0 - column.share);
    (undecided + 1e-3) * column.cost as f64
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::super::samples::GOALS;
    use super::*;

    #[test]
    fn the_bound_rises_until_the_optimum_is_proved() {
        for (seed, goal) in (0..12).cartesian_product(GOALS) {
            let core = Core::random(
                &mut fastrand::Rng::with_seed(seed),
                goal,
                [22, 13],
                1 + seed as u32 % 2,
            );
            let (optimum, mut best) = (
                core.optimum(),
                Found {
                    cost: 9999,
                    ..Found::default()
                },
            );
            let mut tree = Tree::new(core, i128::MIN);
            let step = || {
                tree.advance(&mut best, 1);
                tree.bound().map(|bound| bound.min(goal.score(&best)))
            };
            let bounds = std::iter::from_fn(step).take(100).collect_vec();
            assert!(
                bounds.len() < 100 && bounds.iter().chain([&optimum]).is_sorted(),
                "seed {seed}"
            );
            assert_eq!(goal.score(&best), optimum, "seed {seed}");
        }
    }

    #[test]
    fn a_dive_starts_with_the_dearest_doubt_and_goes_the_way_of_its_share() {
        let mut directions = Vec::new();
        for seed in 0..8 {
            let core = Core::random(&mut fastrand::Rng::with_seed(seed), GOALS[0], [90, 60], 1);
            let mut tree = Tree::new(core, i128::MIN);
            tree.advance(
                &mut Found {
                    cost: 9999,
                    ..Found::default()
                },
                1,
            );
            let Some(Node {
                parent,
                branch: Some(Branch { column, choice }),
                ..
            }) = tree.next
            else {
                panic!("no dive")
            };
            let (share, cost) = (parent.columns[column].share, parent.columns[column].cost);
            let is_as_doubtful = |other: f64| (other - 0.5).abs() <= (share - 0.5).abs();
            assert!(
                !parent
                    .columns
                    .iter()
                    .any(|other| other.cost > cost && is_as_doubtful(other.share))
            );
            assert_eq!(choice == Choice::Take, share > 0.5);
            directions.push(share > 0.5);
        }
        assert!(!directions.iter().all_equal());
    }
}
