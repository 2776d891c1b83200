//! Local search for a solution that meets an aim, and then for better ones. It guarantees nothing.

use fastrand::Rng;

use super::core::{Aim, Core, Found, Goal};
use super::state::State;

struct Search<'a> {
    state: State<'a>,
    aim: Aim,
    best: Option<Found>,
    rng: Rng,
    step: u64,
    /// The step of each column's last change.
    changed: Vec<u64>,
    /// The step from which each column may change again.
    free_from: Vec<u64>,
    cheapness: Vec<f64>,
}

/// The best solution found from `start` that meets `aim`, and the work done.
pub(super) fn improve(
    core: &Core,
    aim: Aim,
    start: impl Iterator<Item = usize>,
    seed: u64,
    most_work: u64,
) -> (Option<Found>, u64) {
    let columns = core.columns.len();
    let mut search = Search {
        state: State::new(core, start),
        aim,
        best: None,
        rng: Rng::with_seed(seed),
        step: 1,
        changed: vec![0; columns],
        free_from: vec![0; columns],
        cheapness: core
            .columns
            .iter()
            .map(|column| 1.0 / column.cost as f64)
            .collect(),
    };
    let most_work = most_work + search.state.work;
    while search.state.work < most_work {
        let went_on = if core.goal == Goal::Cover {
            search.cover_step()
        } else {
            search.swing_step()
        };
        if went_on.is_none() {
            break;
        }
        search.step += 1;
        search.state.work += 40;
    }
    (search.best, search.state.work)
}

impl Search<'_> {
    /// Keeps the solution if it meets the aim. There is no going on if nothing can be better.
    fn record(&mut self) -> Option<()> {
        let state = &mut self.state;
        if state.cost <= self.aim.capacity && state.value >= self.aim.needed {
            state.work += state.taken.list.len() as u64;
            self.best = Some(state.found());
            self.aim = state.core.goal.aim(state.cost, state.value)?;
        }
        Some(())
    }

    fn flip(&mut self, column: usize, rest: u64) {
        if self.state.taken.contains(column) {
            self.state.drop(column)
        } else {
            self.state.take(column)
        }
        self.changed[column] = self.step;
        self.free_from[column] = self.step + rest;
    }

    /// The column with the highest score. One that may not change yet is the last resort; ties go to the one that has
    /// rested longest.
    fn choose(
        &self,
        columns: impl Iterator<Item = usize>,
        score: impl Fn(usize) -> f64,
    ) -> Option<usize> {
        let (mut best, mut best_score, mut resting) = (None, f64::MIN, None);
        for column in columns {
            let score = score(column) * self.cheapness[column];
            if score < best_score {
                continue;
            }
            if self.free_from[column] > self.step {
                resting = resting
                    .filter(|&other| self.changed[other] <= self.changed[column])
                    .or(Some(column));
            } else if score > best_score
                || best.is_some_and(|best| self.changed[column] < self.changed[best])
            {
                (best, best_score) = (Some(column), score);
            }
        }
        best.or(resting)
    }

    fn least_missed(&mut self) -> Option<usize> {
        self.state.work += 2 * self.state.taken.list.len() as u64;
        self.choose(self.state.taken.iter(), |column| {
            -self.state.losses[column] as f64
        })
    }

    /// Row weighting: covers a row that is short, drops columns until the cost beats the best, and makes the rows that
    /// are still short weigh more, so that the search cannot stay in one place.
    fn cover_step(&mut self) -> Option<()> {
        if self.state.short.list.is_empty() {
            self.record()?;
        } else {
            let row =
                self.state.short.list[self.rng.u32(..self.state.short.list.len() as u32) as usize];
            let columns = &self.state.core.columns_of[row as usize];
            self.state.work += 2 * columns.len() as u64;
            let open = columns
                .iter()
                .map(|&column| column as usize)
                .filter(|&column| !self.state.taken.contains(column));
            let column = self.choose(open, |column| self.state.gains[column] as f64)?;
            self.flip(column, 1);
        }
        while self.state.cost > self.aim.capacity {
            let column = self.least_missed()?;
            let rest = self.rng.u64(1..4);
            self.flip(column, rest);
        }
        self.state.stress_short_rows();
        Some(())
    }

    /// Tabu search that swings around the capacity: it takes the best column while there is room, and drops the worst
    /// while there is none. At each step it also looks for one change that would meet the aim.
    fn swing_step(&mut self) -> Option<()> {
        self.record()?;
        let (state, aim) = (&self.state, self.aim);
        let cost = |column: usize| state.core.columns[column].cost;
        let lacking = aim.needed as i64 - state.value as i64;
        let (finishing, next, rest) = if let Some(room) = aim.capacity.checked_sub(state.cost) {
            let open = || (0..state.gains.len()).filter(|&column| !state.taken.contains(column));
            let finishing =
                open().find(|&column| state.gains[column] >= lacking && cost(column) <= room);
            let next = self.choose(open(), |column| state.gains[column] as f64);
            self.state.work += 3 * self.cheapness.len() as u64;
            (finishing, next, self.rng.u64(1..6))
        } else {
            let excess = state.cost - aim.capacity;
            let finishing = state
                .taken
                .iter()
                .find(|&column| -state.losses[column] >= lacking && cost(column) >= excess);
            (finishing, self.least_missed(), self.rng.u64(5..20))
        };
        self.flip(finishing.or(next)?, rest);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::super::samples::GOALS;
    use super::*;

    #[test]
    fn local_search_alone_finds_the_optimum_of_small_cores() {
        for (seed, goal) in (0..12).cartesian_product(GOALS) {
            let core = Core::random(
                &mut Rng::with_seed(seed),
                goal,
                [22, 13],
                1 + seed as u32 % 2,
            );
            let (found, work) = improve(&core, goal.aim(9999, 0).unwrap(), 0..0, seed, 100_000);
            assert_eq!(goal.score(&found.unwrap()), core.optimum(), "seed {seed}");
            assert!(work < 101_000);
        }
    }
}
