//! Branch and bound. It dives from the open node with the best bound, so the bound of the whole keeps improving.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::core::{Aim, Choice, Core, Found};
use super::local;
use super::proof::Proof;
use super::relax::{Patience, relax};

/// A node starts from its parent's prices, which are nearly right.
const AT_A_NODE: Patience = Patience {
    most_batches: 8,
    idle_batches: 1,
};

struct Node {
    parent: Arc<Core>,
    branch: Option<(usize, Choice)>,
}

pub(super) struct Tree {
    /// Bounds, each with its place in `nodes`.
    open: BinaryHeap<(Reverse<i128>, usize)>,
    nodes: Vec<Option<Node>>,
    /// The child that the present dive goes on with.
    next: Option<(i128, Node)>,
}

/// Prices the core, and shrinks it by the choices that the prices prove, for as long as that pays.
/// There is no result if the core holds no solution that meets the aim.
pub(super) fn tighten(
    mut core: Core,
    aim: Aim,
    patience: Patience,
    work: &mut u64,
) -> Option<(Core, Proof)> {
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
            return Some((core, proof));
        }
        *work += 6 * core.size();
        core = core
            .after(choices, aim.capacity)?
            .reduced(aim.capacity, work)?;
    }
}

impl Tree {
    pub fn new(root: Core, bound: i128) -> Self {
        Self {
            open: BinaryHeap::new(),
            nodes: Vec::new(),
            next: Some((
                bound,
                Node {
                    parent: Arc::new(root),
                    branch: None,
                },
            )),
        }
    }

    /// No solution that is better than the best one known has a lower score. There is no bound once all is searched.
    pub fn bound(&self) -> Option<i128> {
        self.open
            .peek()
            .map(|(bound, _)| bound.0)
            .into_iter()
            .chain(self.next.as_ref().map(|next| next.0))
            .min()
    }

    /// Searches until about `most_work` is done, and improves `best` on the way.
    pub fn advance(&mut self, best: &mut Found, most_work: u64) {
        let mut work = 0;
        while work < most_work {
            let mut pop = || {
                self.open
                    .pop()
                    .and_then(|(bound, place)| Some((bound.0, self.nodes[place].take()?)))
            };
            let Some((bound, node)) = self.next.take().or_else(&mut pop) else {
                return;
            };
            if bound < node.parent.goal.score(best) {
                self.visit(bound, node, best, &mut work);
            }
        }
    }

    fn visit(
        &mut self,
        bound: i128,
        Node { parent, branch }: Node,
        best: &mut Found,
        work: &mut u64,
    ) -> Option<()> {
        let goal = parent.goal;
        let aim = goal.aim(best.cost, best.value)?;
        let mut choices = parent.open_choices();
        if let Some((column, choice)) = branch {
            choices[column] = choice;
        }
        *work += 6 * parent.size() + parent.base.columns.len() as u64 + 1000;
        let (core, proof) = tighten(parent.after(choices, aim.capacity)?, aim, AT_A_NODE, work)?;
        let bound = bound.max(proof.bound(goal, aim));

        let rounded = (0..core.columns.len()).filter(|&column| core.columns[column].share > 0.5);
        let (found, spent) = local::improve(
            &core,
            aim,
            rounded,
            self.nodes.len() as u64,
            10 * core.size(),
        );
        *work += spent;
        if let Some(found) = found {
            *best = found;
        }

        // The dearest column that is most in doubt moves the bound most. With no column left, the search above has
        // seen the only solution.
        let doubt = |&column: &usize| {
            let column = &core.columns[column];
            ((column.share.min(1.0 - column.share) + 1e-3) * column.cost as f64).to_bits()
        };
        let column = (0..core.columns.len()).max_by_key(doubt)?;
        let (first, second) = if core.columns[column].share > 0.5 {
            (Choice::Take, Choice::Leave)
        } else {
            (Choice::Leave, Choice::Take)
        };
        let parent = Arc::new(core);
        self.open.push((Reverse(bound), self.nodes.len()));
        self.nodes.push(Some(Node {
            parent: parent.clone(),
            branch: Some((column, second)),
        }));
        self.next = Some((
            bound,
            Node {
                parent,
                branch: Some((column, first)),
            },
        ));
        Some(())
    }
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
            let Some((
                _,
                Node {
                    parent,
                    branch: Some((column, choice)),
                },
            )) = tree.next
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
