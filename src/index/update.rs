//! Folds a new run into an index.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::EitherOrBoth::{Both, Left, Right};
use itertools::Itertools;
use roaring::RoaringBitmap;

use super::history::History;
use super::merge::Overlay;
use super::{Coverage, Index, Outcome, store};
use crate::text::{counted, some_of};

/// How many runs are remembered, so that one given twice counts once.
const REMEMBERED_RUNS: usize = 1000;

/// How to fold in a run.
#[derive(Debug, Clone, Copy, Default)]
pub struct Update<'a> {
    /// The project's root, where git is asked what changed between two commits.
    pub root: Option<&'a Path>,
    /// Every test that existed at the time of the run. Others are retired. Without it, no test is.
    pub all_tests: Option<&'a BTreeSet<String>>,
}

/// What a run means for the coverage of the tests that it recorded.
#[derive(Default)]
struct Fates {
    refreshed: BTreeSet<String>,
    /// Those of them that ran to their end on the same source before.
    repeated: BTreeSet<String>,
    cut_short: BTreeSet<String>,
    /// The index has coverage from a later run.
    outdated: BTreeSet<String>,
}

fn has_lines(coverage: &Coverage, test: &str) -> bool {
    coverage.test_id(test).is_some_and(|test| !coverage.groups_of[test].is_empty())
}

impl Index {
    /// Refreshes the tests that `run` has and keeps the others. Returns what happened, in words.
    ///
    /// A test that failed or was skipped keeps its coverage. Where both runs are of one commit, a test keeps the lines
    /// that both hit, and the rest count as unstable. Otherwise lines are carried across the diff to the later commit.
    pub fn update(&mut self, mut run: Self, update: Update) -> Vec<String> {
        let mut notes = Vec::new();
        // Only results tell one run from another with the same coverage.
        let (last_run, digest) = (run.history.runs.last().cloned(), store::run_digest(&run));
        if self.origin.applied.is_empty() {
            self.origin.applied.push(store::run_digest(self));
            let dates = self.history.tests.iter().filter_map(|(test, seen)| {
                Some((test.clone(), self.history.runs[seen.last()?.run as usize].timestamp?))
            });
            self.origin.recorded_at = dates.collect();
        }
        if last_run.is_some()
            && (self.origin.applied.contains(&digest)
                || run.coverage.files.is_empty() && self.history.has_all_of(&run.history))
        {
            notes.push(
                "this run is in the index already: its results, timestamp and commit are those of an earlier one"
                    .into(),
            );
        } else {
            self.origin.applied.push(digest);
            self.origin.applied.drain(..self.origin.applied.len().saturating_sub(REMEMBERED_RUNS));
            let mut history = std::mem::take(&mut run.history);
            self.origin.places.append(&mut run.origin.places);
            if !run.coverage.files.is_empty() {
                self.fold_in(run, &history, update.root, &mut notes);
            }
            history.date_after(&self.history);
            self.add_history(history);
        }
        if let Some(all) = update.all_tests {
            let place = last_run.and_then(|run| self.history.place_of(&run)).unwrap_or(usize::MAX);
            let is_newer = |test: &str| {
                self.history.tests.get(test).and_then(|seen| seen.last()).is_some_and(|last| last.run as usize > place)
            };
            let retired = self
                .coverage
                .tests
                .iter()
                .filter(|test| !all.contains(*test) && !is_newer(test))
                .cloned()
                .collect_vec();
            if !retired.is_empty() {
                notes.push(format!("{} retired: {}", counted(retired.len(), "test"), some_of(&retired)));
                self.retain_tests(|test| retired.binary_search_by(|other| other.as_str().cmp(test)).is_err());
            }
        }
        notes
    }

    fn fates(&self, run: &Self, history: &History, is_same_source: bool) -> Fates {
        let (mut fates, date) = (Fates::default(), history.latest().and_then(|(timestamp, _)| timestamp));
        for test in run.coverage.tests.iter().filter(|test| !run.origin.unrecorded.contains(*test)) {
            let outcome = history.tests.get(test).into_iter().flatten().map(|seen| seen.outcome).max();
            let is_known = has_lines(&self.coverage, test);
            let fate = match () {
                () if is_known && matches!(outcome, Some(Outcome::Failed | Outcome::Skipped)) => &mut fates.cut_short,
                () if is_same_source && self.origin.confirmed.contains(test) && has_lines(&run.coverage, test) => {
                    &mut fates.repeated
                }
                () if is_known && date.is_some() && self.origin.recorded_at.get(test).copied() > date => {
                    &mut fates.outdated
                }
                () => &mut fates.refreshed,
            };
            fate.insert(test.clone());
        }
        fates.refreshed.extend(fates.repeated.iter().cloned());
        fates
    }

    fn fold_in(&mut self, mut run: Self, history: &History, root: Option<&Path>, notes: &mut Vec<String>) {
        let is_clean = self.origin.edited.is_empty() && run.origin.edited.is_empty();
        let is_same_source = run.origin.commit.is_some() && self.origin.commit == run.origin.commit && is_clean;
        let Fates { refreshed, repeated, cut_short, outdated } = self.fates(&run, history, is_same_source);
        let date = history.latest().and_then(|(timestamp, _)| timestamp);
        let mut stale = BTreeSet::new();
        if !is_same_source && date.is_some() && self.origin.recorded_at.values().max().copied() > date {
            // A run that comes late must not take the index back to its commit.
            stale = &run.carry_to(self, root, notes) & &refreshed;
            run.origin.confirmed.clear();
        } else if !is_same_source {
            stale = &self.carry_to(&run, root, notes) - &refreshed;
            (self.origin.commit, self.origin.edited) =
                (run.origin.commit.take(), std::mem::take(&mut run.origin.edited));
            self.origin.confirmed.clear();
        }
        notes.push(format!("{} refreshed", counted(refreshed.len(), "test")));
        for (tests, what) in [
            (&cut_short, "failed or skipped, and kept their earlier coverage"),
            (&outdated, "kept the coverage of a later run"),
            (&stale, "now stale, as code that they ran has changed"),
        ] {
            notes.extend(
                (!tests.is_empty()).then(|| format!("{} {what}: {}", counted(tests.len(), "test"), some_of(tests))),
            );
        }

        let overlay = Overlay::new(std::mem::take(&mut self.coverage), run.coverage);
        self.coverage = overlay.assemble(|test, sides| {
            Some(match sides {
                Both(old, new) if repeated.contains(test) => old & new,
                Both(_, new) if refreshed.contains(test) => new.clone(),
                Both(only, _) | Left(only) | Right(only) => only.clone(),
            })
        });
        let differing = overlay.assemble(|test, sides| {
            let lines: Option<RoaringBitmap> = match sides {
                Both(old, new) if repeated.contains(test) => Some(old ^ new),
                Both(old, new) if cut_short.contains(test) => Some(new - old),
                _ => None,
            };
            lines.filter(|lines| !lines.is_empty())
        });
        self.unstable.retain(|test| repeated.contains(test) || !refreshed.contains(test), |_| true);
        self.unstable = std::mem::take(&mut self.unstable).merge(differing).merge(run.unstable);
        self.marks.merge(run.marks);

        let origin = &mut self.origin;
        origin.stale = &(&origin.stale - &refreshed) | &(&stale | &(&run.origin.stale & &refreshed));
        origin.confirmed.extend(&run.origin.confirmed & &refreshed);
        origin.unrecorded = &(&origin.unrecorded - &refreshed) - &cut_short;
        if let Some(date) = date {
            refreshed.into_iter().for_each(|test| {
                _ = origin.recorded_at.entry(test).and_modify(|known| *known = date.max(*known)).or_insert(date)
            });
        }
    }
}
