//! Folds a new run into an index.

use std::collections::BTreeSet;
use std::path::Path;

use ctsel_base::text::{counted, some_of};
use itertools::EitherOrBoth::{Both, Left, Right};
use itertools::Itertools;
use roaring::RoaringBitmap;

use super::history::History;
use super::merge::Overlay;
use super::{Coverage, Index, Outcome, store};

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
    coverage
        .test_id(test)
        .is_some_and(|test| !coverage.groups_of(test).is_empty())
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
                Some((
                    test.clone(),
                    self.history.runs[seen.last()?.run as usize].timestamp?,
                ))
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
            self.origin
                .applied
                .drain(..self.origin.applied.len().saturating_sub(REMEMBERED_RUNS));
            let mut history = std::mem::take(&mut run.history);
            self.origin.places.append(&mut run.origin.places);
            if !run.coverage.files.is_empty() {
                self.fold_in(run, &history, update.root, &mut notes);
            }
            history.date_after(&self.history);
            self.add_history(history);
        }
        if let Some(all) = update.all_tests {
            let place = last_run
                .and_then(|run| self.history.place_of(&run))
                .unwrap_or(usize::MAX);
            let is_newer = |test: &str| {
                self.history
                    .tests
                    .get(test)
                    .and_then(|seen| seen.last())
                    .is_some_and(|last| last.run as usize > place)
            };
            let retired = self
                .coverage
                .tests
                .iter()
                .filter(|test| !all.contains(*test) && !is_newer(test))
                .cloned()
                .collect_vec();
            if !retired.is_empty() {
                notes.push(format!(
                    "{} retired: {}",
                    counted(retired.len(), "test"),
                    some_of(&retired)
                ));
                self.retain_tests(|test| {
                    retired
                        .binary_search_by(|other| other.as_str().cmp(test))
                        .is_err()
                });
            }
        }
        notes
    }

    fn fates(&self, run: &Self, history: &History, is_same_source: bool) -> Fates {
        let (mut fates, date) = (
            Fates::default(),
            history.latest().and_then(|(timestamp, _)| timestamp),
        );
        for test in run
            .coverage
            .tests
            .iter()
            .filter(|test| !run.origin.unrecorded.contains(*test))
        {
            let outcome = history
                .tests
                .get(test)
                .into_iter()
                .flatten()
                .map(|seen| seen.outcome)
                .max();
            let is_known = has_lines(&self.coverage, test);
            let fate = match () {
                () if is_known && matches!(outcome, Some(Outcome::Failed | Outcome::Skipped)) => {
                    &mut fates.cut_short
                }
                () if is_same_source
                    && self.origin.confirmed.contains(test)
                    && has_lines(&run.coverage, test) =>
                {
                    &mut fates.repeated
                }
                () if is_known
                    && date.is_some()
                    && self.origin.recorded_at.get(test).copied() > date =>
                {
                    &mut fates.outdated
                }
                () => &mut fates.refreshed,
            };
            fate.insert(test.clone());
        }
        fates.refreshed.extend(fates.repeated.iter().cloned());
        fates
    }

    fn fold_in(
        &mut self,
        mut run: Self,
        history: &History,
        root: Option<&Path>,
        notes: &mut Vec<String>,
    ) {
        let is_clean = self.origin.edited.is_empty() && run.origin.edited.is_empty();
        let is_same_source =
            run.origin.commit.is_some() && self.origin.commit == run.origin.commit && is_clean;
        let Fates {
            refreshed,
            repeated,
            cut_short,
            outdated,
        } = self.fates(&run, history, is_same_source);
        let date = history.latest().and_then(|(timestamp, _)| timestamp);
        let mut stale = BTreeSet::new();
        if !is_same_source
            && date.is_some()
            && self.origin.recorded_at.values().max().copied() > date
        {
            // A run that comes late must not take the index back to its commit.
            stale = &run.carry_to(self, root, notes) & &refreshed;
            run.origin.confirmed.clear();
        } else if !is_same_source {
            stale = &self.carry_to(&run, root, notes) - &refreshed;
            (self.origin.commit, self.origin.edited) = (
                run.origin.commit.take(),
                std::mem::take(&mut run.origin.edited),
            );
            self.origin.confirmed.clear();
        }
        notes.push(format!("{} refreshed", counted(refreshed.len(), "test")));
        for (tests, what) in [
            (
                &cut_short,
                "failed or skipped, and kept their earlier coverage",
            ),
            (&outdated, "kept the coverage of a later run"),
            (&stale, "now stale, as code that they ran has changed"),
        ] {
            notes.extend((!tests.is_empty()).then(|| {
                format!(
                    "{} {what}: {}",
                    counted(tests.len(), "test"),
                    some_of(tests)
                )
            }));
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
        self.unstable.retain(
            |test| repeated.contains(test) || !refreshed.contains(test),
            |_| true,
        );
        self.unstable = std::mem::take(&mut self.unstable)
            .merge(differing)
            .merge(run.unstable);
        self.marks.merge(run.marks);

        let origin = &mut self.origin;
        origin.stale =
            &(&origin.stale - &refreshed) | &(&stale | &(&run.origin.stale & &refreshed));
        origin.confirmed.extend(&run.origin.confirmed & &refreshed);
        origin.unrecorded = &(&origin.unrecorded - &refreshed) - &cut_short;
        if let Some(date) = date {
            refreshed.into_iter().for_each(|test| {
                _ = origin
                    .recorded_at
                    .entry(test)
                    .and_modify(|known| *known = date.max(*known))
                    .or_insert(date)
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::{hits, names};
    use super::Outcome::*;
    use super::*;

    fn updated(mut index: Index, run: Index) -> Index {
        index.update(run, Update::default());
        index
    }

    fn dated(day: u64, tests: &[(&str, &[u32])]) -> Index {
        Index::of(tests).with_run(
            Some(day),
            &tests.iter().map(|(test, _)| (*test, Passed)).collect_vec(),
        )
    }

    #[test]
    fn a_repeat_on_the_same_source_keeps_what_both_runs_hit() {
        let first = || dated(1, &[("a", &[1, 2]), ("b", &[4]), ("c", &[5])]).at("one");
        let second = || dated(2, &[("a", &[2, 3]), ("b", &[]), ("new", &[6])]).at("one");
        let index = updated(first(), second());
        assert_eq!(
            index.coverage.hits(),
            hits(&[("a", &[2]), ("b", &[]), ("c", &[5]), ("new", &[6])])
        );
        assert_eq!(index.unstable.hits(), hits(&[("a", &[1, 3])]));
        assert_eq!(index.origin.confirmed, names(["a", "b", "c", "new"]));

        let third = updated(index.clone(), dated(3, &[("a", &[2, 7])]).at("one"));
        assert_eq!(third.unstable.hits(), hits(&[("a", &[1, 3, 7])]));
        let unstable_after = |test| {
            updated(index.clone(), dated(3, &[(test, &[2])]).at("two"))
                .unstable
                .tests
        };
        assert_eq!(
            [unstable_after("a"), unstable_after("b")],
            [vec![], vec!["a"]]
        );

        let mut edited = second();
        edited.origin.edited.insert("f".into());
        assert_eq!(
            updated(first(), edited).coverage.hits()["a"],
            second().coverage.hits()["a"]
        );
    }

    #[test]
    fn a_test_that_was_cut_short_adds_lines_only_as_unstable_ones() {
        let run = Index::of(&[("a", &[1, 3]), ("new", &[4])])
            .with_run(Some(2), &[("a", Failed), ("new", Failed)]);
        let index = updated(dated(1, &[("a", &[1, 2])]), run);
        assert_eq!(
            index.coverage.hits(),
            hits(&[("a", &[1, 2]), ("new", &[4])])
        );
        assert_eq!(index.unstable.hits(), hits(&[("a", &[3])]));
    }

    #[test]
    fn only_a_strictly_later_run_outdates_another() {
        let line_after =
            |run| updated(dated(5, &[("a", &[1])]), run).coverage.files[0].runs[0].start;
        assert_eq!(
            [4, 5, 6].map(|day| line_after(dated(day, &[("a", &[2])]))),
            [1, 2, 2]
        );
        assert_eq!(line_after(Index::of(&[("a", &[2])])), 2);
        let commit_after = |run: Index| {
            updated(dated(5, &[("a", &[1])]).at("one"), run.at("two"))
                .origin
                .commit
                .unwrap()
        };
        assert_eq!(
            [4, 5, 6].map(|day| commit_after(dated(day, &[("b", &[2])]))),
            ["one", "two", "two"]
        );
        assert_eq!(commit_after(Index::of(&[("b", &[2])])), "two");
    }

    #[test]
    fn a_test_is_stale_until_it_is_refreshed() {
        let index = updated(
            dated(5, &[("a", &[1]), ("b", &[2]), ("c", &[3])]).at("one"),
            dated(6, &[("a", &[1])]).at("two"),
        );
        assert_eq!(
            (&index.origin.stale, &index.origin.confirmed),
            (&names(["b", "c"]), &names(["a"]))
        );
        let stale_after = |run| updated(index.clone(), run).origin.stale;
        assert_eq!(
            stale_after(dated(7, &[("b", &[2])]).at("two")),
            names(["c"])
        );
        assert_eq!(
            stale_after(dated(7, &[("b", &[2])]).at("three")),
            names(["a", "c"])
        );
        // Of a late run, what is taken in is stale.
        assert_eq!(
            stale_after(dated(4, &[("a", &[1]), ("d", &[4])]).at("zero")),
            names(["b", "c", "d"])
        );
        let mut again = dated(4, &[("d", &[4])]).at("zero");
        again.origin.stale = names(["d"]);
        assert_eq!(stale_after(again), names(["b", "c", "d"]));
        let mut late = dated(4, &[("a", &[1]), ("d", &[4])]).at("two");
        late.origin.confirmed.clear();
        late.origin.stale = names(["d", "gone"]);
        assert_eq!(stale_after(late), names(["b", "c", "d"]));
    }

    #[test]
    fn results_alone_change_no_coverage_and_a_recording_ends_that() {
        let timed =
            Index::default().with_run(Some(2), &[("a", Passed), ("b", Passed), ("c", Passed)]);
        let index = updated(dated(1, &[("a", &[1])]).at("one"), timed.at("two"));
        assert_eq!(
            (index.commit(), &index.origin.unrecorded),
            (Some("one"), &names(["b", "c"]))
        );
        let index = updated(
            index,
            Index::of(&[("b", &[2])])
                .with_run(Some(3), &[("a", Passed)])
                .at("one"),
        );
        assert_eq!(
            index.coverage.hits(),
            hits(&[("a", &[1]), ("b", &[2]), ("c", &[])])
        );
        assert_eq!(index.origin.unrecorded, names(["c"]));
    }

    #[test]
    fn a_list_of_tests_retires_the_others_unless_they_came_after_its_run() {
        let mut index = updated(
            dated(1, &[("old", &[1]), ("listed", &[2])]),
            dated(3, &[("newer", &[3])]),
        );
        let all_tests = Some(&names(["listed"]));
        let notes = index.update(
            dated(2, &[("gone", &[4])]),
            Update {
                all_tests,
                root: None,
            },
        );
        assert_eq!(index.coverage.tests, ["listed", "newer"]);
        assert_eq!(notes.last().unwrap(), "2 tests retired: gone, old");
    }

    #[test]
    fn a_run_that_is_known_changes_nothing() {
        let run = || dated(2, &[("a", &[2])]);
        let once = updated(dated(1, &[("a", &[1])]), run());
        let later = updated(once.clone(), dated(2, &[("a", &[3])]));
        assert_eq!(updated(later.clone(), run()), later);
        assert_eq!(
            updated(
                once.clone(),
                Index::default().with_run(Some(2), &[("a", Passed)])
            ),
            once
        );
    }

    #[test]
    fn coverage_that_was_not_taken_in_confirms_nothing() {
        let cut_short = Index::of(&[("a", &[1])])
            .with_run(Some(5), &[("a", Failed)])
            .at("one");
        let mut index = cut_short.clone();
        let notes = index.update(dated(4, &[("a", &[1, 2])]).at("one"), Update::default());
        assert_eq!(
            notes,
            [
                "0 tests refreshed",
                "1 test kept the coverage of a later run: a"
            ]
        );
        assert_eq!(
            (index.coverage, index.origin.confirmed),
            (cut_short.coverage, names([]))
        );
    }
}
