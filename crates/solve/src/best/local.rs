//! Local search for a solution that meets an aim, and then for better ones. It guarantees nothing.

use fastrand::Rng;

use super::core::Core;
use super::goal::{Aim, Found, Goal};
use super::selection::Selection;

pub(super) struct Outcome {
    /// The best solution found that meets the aim.
    pub best: Option<Found>,
    pub work: u64,
}

/// Searches from the columns of `start`, for about `most_work`.
pub(super) fn improve(
    core: &Core,
    aim: Aim,
    start: &[usize],
    seed: u64,
    most_work: u64,
) -> Outcome {
    let mut search = Search {
        selection: Selection::new(core, start),
        aim,
        best: None,
        rng: Rng::with_seed(seed),
        step: 1,
        changed: vec![0; core.columns.len()],
        free_from: vec![0; core.columns.len()],
        cheapness: core
            .columns
            .iter()
            .map(|column| 1.0 / column.cost.max(1) as f64)
            .collect(),
    };
    let most_work = most_work + search.selection.work;
    while search.selection.work < most_work {
        let stepped = if core.goal == Goal::Cover {
            search.cover_step()
        } else {
            search.swing_step()
        };
        if stepped.is_none() {
            break;
        }
        search.step += 1;
        search.selection.work += 40;
    }
    Outcome {
        best: search.best,
        work: search.selection.work,
    }
}

/// A step that returns nothing ends the search: nothing can be better, or no column can change.
struct Search<'a> {
    selection: Selection<'a>,
    aim: Aim,
    best: Option<Found>,
    rng: Rng,
    step: u64,
    /// The step of each column's last change.
    changed: Vec<u64>,
    /// The step from which each column may change again.
    free_from: Vec<u64>,
    /// One over each column's cost, since multiplying is quicker than dividing.
    cheapness: Vec<f64>,
}

impl Search<'_> {
    /// Keeps the solution if it meets the aim, and aims higher.
    fn record(&mut self) -> Option<()> {
        let selection = &mut self.selection;
        if selection.cost <= self.aim.capacity && selection.value >= self.aim.needed {
            selection.work += selection.taken.len() as u64;
            self.best = Some(selection.found());
            self.aim = selection.core.goal.aim(selection.cost, selection.value)?;
        }
        Some(())
    }

    /// Takes or drops a column, which then rests for so many steps.
    fn flip(&mut self, column: usize, rest: u64) {
        if self.selection.taken.contains(column) {
            self.selection.drop(column);
        } else {
            self.selection.take(column);
        }
        self.changed[column] = self.step;
        self.free_from[column] = self.step + rest;
    }

    /// The column with the highest score for its cost. One that may not change yet is the last
    /// resort; ties go to the one that has rested longest.
    fn choose(
        &self,
        columns: impl Iterator<Item = usize>,
        score_of: impl Fn(usize) -> f64,
    ) -> Option<usize> {
        let mut best = None;
        let mut best_score = f64::MIN;
        let mut last_resort = None;
        for column in columns {
            let score = score_of(column) * self.cheapness[column];
            if score < best_score {
                continue;
            }
            if self.free_from[column] > self.step {
                if last_resort.is_none_or(|other| self.has_rested_longer(column, other)) {
                    last_resort = Some(column);
                }
            } else if score > best_score
                || best.is_some_and(|other| self.has_rested_longer(column, other))
            {
                best = Some(column);
                best_score = score;
            }
        }
        best.or(last_resort)
    }

    fn has_rested_longer(&self, column: usize, other: usize) -> bool {
        self.changed[column] < self.changed[other]
    }

    fn most_gaining(&self, columns: impl Iterator<Item = usize>) -> Option<usize> {
        self.choose(columns, |column| self.selection.gains[column] as f64)
    }

    fn least_missed(&mut self) -> Option<usize> {
        self.selection.work += 2 * self.selection.taken.len() as u64;
        self.choose(self.selection.taken.iter(), |column| {
            -self.selection.losses[column] as f64
        })
    }

    /// Row weighting: covers a row that is short, drops columns until the cost beats the best, and
    /// makes the rows that are still short weigh more, so that the search cannot stay in one place.
    fn cover_step(&mut self) -> Option<()> {
        if self.selection.short.is_empty() {
            self.record()?;
        } else {
            self.cover_a_short_row()?;
        }
        while self.selection.cost > self.aim.capacity {
            let column = self.least_missed()?;
            let rest = self.rng.u64(1..4);
            self.flip(column, rest);
        }
        self.selection.stress_short_rows();
        Some(())
    }

    fn cover_a_short_row(&mut self) -> Option<()> {
        let place = self.rng.u32(..self.selection.short.len() as u32);
        let row = self.selection.short.at(place as usize);
        let columns = &self.selection.core.columns_of[row];
        self.selection.work += 2 * columns.len() as u64;

        let columns = columns.iter().map(|&column| column as usize);
        let open = columns.filter(|&column| !self.selection.taken.contains(column));
        let column = self.most_gaining(open)?;
        self.flip(column, 1);
        Some(())
    }

    /// Tabu search that swings around the capacity: it takes the best column while there is room, and
    /// drops the worst while there is none. A single change that would meet the aim goes first.
    fn swing_step(&mut self) -> Option<()> {
        self.record()?;
        let lacking = self.aim.needed as i64 - self.selection.value as i64;
        if self.selection.cost <= self.aim.capacity {
            self.swing_up(lacking)
        } else {
            self.swing_down(lacking)
        }
    }

    fn swing_up(&mut self, lacking: i64) -> Option<()> {
        self.selection.work += 3 * self.cheapness.len() as u64;
        let selection = &self.selection;
        let room = self.aim.capacity - selection.cost;
        let finishing = selection.open_columns().find(|&column| {
            selection.gains[column] >= lacking && selection.core.columns[column].cost <= room
        });
        let column = finishing.or_else(|| self.most_gaining(selection.open_columns()))?;
        let rest = self.rng.u64(1..6);
        self.flip(column, rest);
        Some(())
    }

    fn swing_down(&mut self, lacking: i64) -> Option<()> {
        let selection = &self.selection;
        let excess = selection.cost - self.aim.capacity;
        let finishing = selection.taken.iter().find(|&column| {
            -selection.losses[column] >= lacking && selection.core.columns[column].cost >= excess
        });
        let least_missed = self.least_missed();
        let rest = self.rng.u64(5..20);
        self.flip(finishing.or(least_missed)?, rest);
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
            let Outcome { best: found, work } =
                improve(&core, goal.aim(9999, 0).unwrap(), &[], seed, 100_000);
            assert_eq!(goal.score(&found.unwrap()), core.optimum(), "seed {seed}");
            assert!(work < 101_000);
        }
    }
}
