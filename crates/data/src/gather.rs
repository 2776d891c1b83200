//! Gathers rows until they meet every target together, and drops those that later ones make needless.

use ctsel_base::error::Result;
use itertools::Itertools;

use super::cover::{Case, Cover, State, Target};
use super::duckdb::Answer;
use super::pipeline::ForeignKey;
use super::rows::{Dataset, Row, keys};
use super::smt::Found;

/// How often rows are added for what later rows have hidden.
const ROUNDS: usize = 3;

impl Cover<'_> {
    /// Adds to `start` until it meets every target that can be met, or sets rows apart for it.
    pub fn complete(&mut self, start: Dataset) -> Result<()> {
        self.pieces.push((None, start));
        for round in 1..=ROUNDS + 1 {
            let before = self.pieces.len();
            for target in 0..self.targets.len() {
                if matches!(self.targets[target].state, State::Open | State::Main) {
                    self.targets[target].state = self.meet(target, round <= ROUNDS)?;
                }
            }
            if self.pieces.len() == before {
                break;
            }
        }
        self.prune()
    }

    fn adopt(&mut self, target: usize, piece: Dataset) -> Result<bool> {
        let all = self.main().with(&piece);
        let is_good = !self.hides_others(&all, &piece)?
            && self.is_sound(&all, &piece)?
            && self.holds(target, &all)?;
        self.pieces.extend(is_good.then_some((Some(target), piece)));
        Ok(is_good)
    }

    /// Whether `new` takes rows out of a result, as a NULL does under NOT IN, and so undoes several targets.
    fn hides_others(&mut self, all: &Dataset, new: &Dataset) -> Result<bool> {
        let (main, size) = (self.main(), |result: Answer<Vec<Row>>| {
            result.ok()?[0][0].as_ref()?.parse::<u64>().ok()
        });
        let (views, mut lost) = (self.views_reading(new), 0);
        let before: Vec<_> = views
            .iter()
            .map(|&view| self.result(view, &main).map(size))
            .try_collect()?;
        for (view, before) in views.into_iter().zip(before) {
            if self.result(view, all).map(size)? < before {
                for target in self
                    .targets
                    .iter()
                    .positions(|it| it.view == view && it.state == State::Main)
                    .collect_vec()
                {
                    lost += usize::from(!self.holds(target, all)?);
                }
            }
        }
        Ok(lost > 1)
    }

    fn meet(&mut self, target: usize, may_add: bool) -> Result<State> {
        let (main, view, crashes) = (self.main(), self.targets[target].view, self.crashes(target));
        if !crashes && self.holds(target, &main)? {
            return Ok(State::Main);
        }
        let known = self.targets[target].proof.clone();
        let alone = match known
            .clone()
            .map_or_else(|| self.prove(target, true), |proof| Ok(Ok(proof)))?
        {
            Ok(alone) => alone,
            Err(state) => return Ok(state),
        };
        if may_add && !crashes {
            if known.is_none() && self.adopt(target, alone.clone())? {
                return Ok(State::Main);
            }
            if let Found::Rows(piece) = self.finder.find(view, &self.goal(target, true), &main)?
                && self.adopt(target, piece)?
            {
                return Ok(State::Main);
            }
        }
        for case in self
            .cases
            .iter()
            .positions(|case| case.view == view && !case.crashes && !crashes)
            .collect_vec()
        {
            if self.holds(target, &self.cases[case].data.clone())? {
                return Ok(State::Apart(case));
            }
        }
        self.cases.push(Case {
            view,
            crashes,
            data: alone,
        });
        Ok(State::Apart(self.cases.len() - 1))
    }

    /// Takes out each piece that later ones have made needless.
    fn prune(&mut self) -> Result<()> {
        for at in (0..self.pieces.len()).rev() {
            let Some(own) = self.pieces[at].0 else {
                continue;
            };
            let piece = self.pieces.remove(at);
            let rest = self.main();
            let views = self.views_reading(&piece.1);
            let is_touched =
                |target: &Target| target.state == State::Main && views.contains(&target.view);
            let others = self
                .targets
                .iter()
                .positions(is_touched)
                .sorted_by_key(|target| target.abs_diff(own));
            let mut is_needed = !self.has_parents(&rest);
            for target in others {
                is_needed = is_needed || !self.holds(target, &rest)?;
            }
            if is_needed || !self.is_sound(&rest, &piece.1)? {
                self.pieces.insert(at, piece);
            }
        }
        Ok(())
    }

    pub fn has_parents(&self, data: &Dataset) -> bool {
        data.0.iter().all(|(&table, rows)| {
            self.pipeline.references(table).all(
                |ForeignKey {
                     columns,
                     parent,
                     referred,
                 }| {
                    keys(rows, columns).all(|own| keys(data.of(parent), &referred).contains(&own))
                },
            )
        })
    }

    /// Whether `data`, which has gained `new`, keeps its keys and lets every view run.
    pub fn is_sound(&mut self, data: &Dataset, new: &Dataset) -> Result<bool> {
        for (&table, key) in new.0.keys().flat_map(|table| {
            self.pipeline.tables()[*table]
                .keys
                .iter()
                .map(move |key| (table, key))
        }) {
            if !keys(data.of(table), key).all_unique() {
                return Ok(false);
            }
        }
        for view in self.views_reading(new) {
            if self.result(view, data)?.is_err() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn views_reading(&self, data: &Dataset) -> Vec<usize> {
        let is_touched = |view: &usize| {
            self.query(*view)
                .plan
                .tables()
                .iter()
                .any(|table| data.0.contains_key(table))
        };
        self.targets
            .iter()
            .map(|target| target.view)
            .dedup()
            .filter(is_touched)
            .collect()
    }
}
