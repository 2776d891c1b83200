//! Runs local search beside branch and bound, until the best is proved or the work is used up.
//!
//! Each round first improves the prices and shrinks the core by what they prove. Then the two
//! searches run side by side, for an amount of work that is counted and not timed, and the better
//! result becomes the solution to beat. Each round is half as long again as the last.

use itertools::Itertools;

use super::choice::Choice;
use super::core::Core;
use super::goal::{Aim, Found, Goal};
use super::nearby;
use super::proof::Proof;
use super::relax::{Patience, start_prices};
use super::tree::{Priced, Tree, tighten};

/// A unit of work is about one look at an entry of the matrix.
const FIRST_ROUND: u64 = 1 << 20;
/// The work allowed where the answer is known to be very near the best, and where it may be far
/// from it.
const LEAST_WORK: f64 = 6e7;
const MOST_WORK: f64 = 1.5e9;
/// The gaps between which the allowance grows from the one to the other.
const NARROW_GAP: f64 = 0.005;
const WIDE_GAP: f64 = 0.03;
/// With ties, more of a gap is a poor answer and less is a loose bound. So it counts so many times.
const TIED_GAP_FACTOR: f64 = 5.0;
/// Past this gap the tree will prove nothing, and a second local search takes its place. With ties it
/// goes on, since its dives are the best way to choose set-ups.
const HOPELESS_GAP: f64 = 0.1;
/// How many spare columns local search gets for each row of a cover. The second search trusts the
/// margins less.
const BREADTH: usize = 6;
const WIDE_BREADTH: usize = 24;

/// The best solution found, and a score that none can beat.
pub(super) struct Answer {
    pub best: Found,
    pub bound: i128,
}

/// Improves on `best`, with `effort` times the usual work.
pub(super) fn improve_and_bound(core: Core, mut best: Found, effort: f64) -> Answer {
    let goal = core.goal;
    let bound_on_better = run_rounds(core, &mut best, effort);
    let score = goal.score(&best);
    Answer {
        bound: bound_on_better.map_or(score, |bound| bound.min(score)),
        best,
    }
}

/// Returns a bound on the solutions that are better than `best`, unless there are none.
fn run_rounds(mut core: Core, best: &mut Found, effort: f64) -> Option<i128> {
    let goal = core.goal;
    for column in core.columns_left_of(best) {
        core.columns[column].share = 1.0;
    }
    let first_aim = goal.aim_beyond(best)?;
    core = core.within(first_aim.capacity)?;
    let gap_factor = if core.ties.is_empty() {
        1.0
    } else {
        TIED_GAP_FACTOR
    };
    core.add_cells();
    start_prices(&mut core, first_aim);

    let mut work = 0;
    let mut round_work = FIRST_ROUND.clamp(4 * core.size(), 100 * core.size());
    let mut bound = i128::MIN;
    let mut tree: Option<Tree> = None;
    for number in 0.. {
        let aim = goal.aim_beyond(best)?;
        // With ties, the relaxation takes longer to settle.
        let least_batches = if core.ties.is_empty() { 4 } else { 12 };
        let patience = Patience {
            most_batches: (round_work / (40 * core.size())).clamp(least_batches, 100),
            idle_batches: 4,
            is_at_root: true,
        };
        let priced = tighten(core.within(aim.capacity)?, aim, patience, &mut work)?;
        bound = bound.max(priced.proof.bound(goal, aim));

        // A tree is worth starting again once the core is much smaller than its root.
        tree.take_if(|tree| priced.core.size() * 2 <= tree.root_size());
        let tree = tree.get_or_insert_with(|| Tree::new(priced.core.clone(), bound));

        let round = Round {
            number,
            priced: &priced,
            aim,
            work: round_work,
        };
        *best = round.run(best, tree, gap(goal, bound, best));
        core = priced.core;
        bound = bound.max(tree.bound()?);
        work += round_work;

        let allowed = allowed_work(gap_factor * gap(goal, bound, best), effort);
        let is_proved = bound >= goal.score(best);
        let is_spent = work >= allowed && number >= 2;
        if is_proved || is_spent {
            break;
        }
        let work_left = allowed.saturating_sub(work).max(FIRST_ROUND);
        round_work = work_left.min(round_work * 3 / 2);
    }
    Some(bound)
}

/// The share of its score by which `best` may miss the optimum.
fn gap(goal: Goal, bound: i128, best: &Found) -> f64 {
    let score = goal.score(best);
    (score - bound) as f64 / score.abs().max(1) as f64
}

fn allowed_work(gap: f64, effort: f64) -> u64 {
    let width = ((gap - NARROW_GAP) / (WIDE_GAP - NARROW_GAP)).clamp(0.0, 1.0);
    (effort * (LEAST_WORK + (MOST_WORK - LEAST_WORK) * width)) as u64
}

struct Round<'a> {
    number: u64,
    priced: &'a Priced,
    aim: Aim,
    /// What each of the two searches may do.
    work: u64,
}

impl Round<'_> {
    /// Runs the two searches, and returns the best solution known afterwards.
    fn run(&self, best: &Found, tree: &mut Tree, gap: f64) -> Found {
        let core = &self.priced.core;
        let (first, second) = rayon::join(
            || self.search_nearby(best, 2 * self.number, BREADTH),
            || {
                if gap > HOPELESS_GAP && core.columns.len() > 100 && core.ties.is_empty() {
                    return self.search_nearby(best, 2 * self.number + 1, WIDE_BREADTH);
                }
                let mut found = best.clone();
                tree.advance(&mut found, self.work);
                Some(found)
            },
        );

        let mut best = best.clone();
        for found in [first, second].into_iter().flatten() {
            if core.goal.score(&found) < core.goal.score(&best) {
                best = found;
            }
        }
        best
    }

    /// Local search, from the best solution or now and then from the relaxation's.
    fn search_nearby(&self, best: &Found, seed: u64, breadth: usize) -> Option<Found> {
        let core = promising_part(&self.priced.core, &self.priced.proof, self.aim, breadth)?;
        if !core.ties.is_empty() {
            return nearby::swap_setups(&core, self.aim, best, seed, self.work);
        }
        let start = if seed.is_multiple_of(4) {
            core.rounded()
        } else {
            core.columns_left_of(best)
        };
        nearby::improve(&core, self.aim, &start, seed, self.work).best
    }
}

/// The part of the core in which local search does best: of a cover, each row's columns with the
/// best margins.
fn promising_part(core: &Core, proof: &Proof, aim: Aim, breadth: usize) -> Option<Core> {
    let mut choices = proof.choices(aim);
    if core.goal == Goal::Cover {
        let mut is_kept = vec![false; core.columns.len()];
        for (row, columns) in core.rows.iter().zip(core.columns_of.iter()) {
            let wanted = row.demand as usize + breadth;
            for &column in columns
                .iter()
                .k_largest_by_key(wanted, |&&column| proof.margins[column as usize])
            {
                is_kept[column as usize] = true;
            }
        }
        for (choice, is_kept) in choices.iter_mut().zip(is_kept) {
            if *choice == Choice::Open && !is_kept {
                *choice = Choice::Leave;
            }
        }
    }
    core.after(choices, aim.capacity)
}
