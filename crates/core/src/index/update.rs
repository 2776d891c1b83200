//! Folds a new run into an index.
//!
//! First each test of the run gets a role, from its outcome and from what the index has of it.
//! Then, if the run is of other source, the older side is carried to the newer. Last, the two
//! coverages are laid over each other, and each test takes the lines that its role calls for.

use std::collections::BTreeSet;
use std::mem::take;
use std::path::Path;

use ctsel_base::trace::Stage;
use itertools::EitherOrBoth::{Both, Left, Right};

use super::coverage::Coverage;
use super::history::{History, Outcome, RunInfo};
use super::inputs::Inputs;
use super::merge::Overlay;
use super::model::Index;
use super::notes::UpdateNote;
use super::origin::Origin;
use super::store::run_digest;

/// How many runs are remembered, so that one given twice counts once.
const REMEMBERED_RUNS: usize = 1000;

/// How to fold in a run.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Update<'a> {
    /// The project's root, where git is asked what changed between two commits.
    pub root: Option<&'a Path>,
    /// Every test that existed at the time of the run. Others are retired. Without it, no test is.
    pub all_tests: Option<&'a BTreeSet<String>>,
}

/// The tests that a run recorded, by what becomes of their coverage.
#[derive(Default)]
struct Roles {
    /// They take their coverage from the run.
    refreshed: BTreeSet<String>,
    /// Those of them that ran to their end on the same source before. They keep what both runs hit.
    repeated: BTreeSet<String>,
    /// They failed or were skipped, and keep their coverage.
    cut_short: BTreeSet<String>,
    /// The index has their coverage from a later run, and keeps that.
    outdated: BTreeSet<String>,
}

impl Index {
    /// Refreshes the tests that `run` has and keeps the others. Returns what happened.
    ///
    /// A test that failed or was skipped keeps its coverage. Where both runs are of one commit, a
    /// test keeps the lines that both hit, and the rest count as unstable. Otherwise lines are
    /// carried across the diff to the later commit.
    pub fn update(&mut self, run: Self, update: Update) -> Vec<UpdateNote> {
        let _stage = Stage::start("updating");
        if self.origin.applied.is_empty() {
            self.prepare_for_updates();
        }

        let mut notes = Vec::new();
        let last_run = run.history.runs.last().cloned();
        let digest = run_digest(&run);
        if self.has_run(&run, digest) {
            notes.push(UpdateNote::KnownRun);
        } else {
            self.origin.remember_run(digest);
            self.fold_in(run, update.root, &mut notes);
        }

        if let Some(all_tests) = update.all_tests {
            let retired = self.tests_to_retire(all_tests, last_run.as_ref());
            if !retired.is_empty() {
                self.retain_tests(|test| !retired.contains(test));
                notes.push(UpdateNote::Retired(retired));
            }
        }
        notes
    }

    /// Before the first update, the index is itself one run. Records which, and when it was.
    fn prepare_for_updates(&mut self) {
        self.origin.applied.push(run_digest(self));

        let dates = self.history.tests.iter().filter_map(|(test, seen)| {
            let last_run = &self.history.runs[seen.last()?.run as usize];
            Some((test.clone(), last_run.timestamp?))
        });
        self.origin.recorded_at = dates.collect();
    }

    fn has_run(&self, run: &Self, digest: u64) -> bool {
        // Only results tell one run from another with the same coverage.
        if run.history.runs.is_empty() {
            return false;
        }
        let has_only_results = run.coverage.files.is_empty();
        self.origin.applied.contains(&digest)
            || (has_only_results && self.history.has_all_of(&run.history))
    }

    /// The tests that the list lacks, but for those that came after the list's run.
    fn tests_to_retire(
        &self,
        listed: &BTreeSet<String>,
        run: Option<&RunInfo>,
    ) -> BTreeSet<String> {
        let place = run.and_then(|run| self.history.place_of(run));
        let mut retired = BTreeSet::new();
        for test in &self.coverage.tests {
            let is_newer = place.is_some() && self.history.last_run_of(test) > place;
            if !listed.contains(test) && !is_newer {
                retired.insert(test.clone());
            }
        }
        retired
    }

    fn fold_in(&mut self, mut run: Self, root: Option<&Path>, notes: &mut Vec<UpdateNote>) {
        self.take_ties(&mut run);
        self.origin.places.append(&mut run.origin.places);

        if !run.coverage.files.is_empty() {
            let roles = self.roles_in(&run);
            let stale = self.align_sources(&mut run, &roles, root, notes);
            roles.describe(&stale, notes);

            self.take_evidence(run.borrowed, run.inputs, &roles);
            self.take_lines(run.coverage, run.unstable, &roles);
            self.marks.merge(run.marks);
            self.origin.update_trust(&run.origin, &roles, stale);
            if let Some(date) = run.history.latest_timestamp() {
                self.origin.record_date(roles.refreshed, date);
            }
        }

        run.history.date_after(&self.history);
        self.add_history(run.history);
    }

    /// A runner's listing says all about a test's ties. Reports only fill in for other tests.
    fn take_ties(&mut self, run: &mut Self) {
        let listed_now = &run.origin.places;
        let listed_before = &self.origin.places;
        let mut ties = take(&mut run.ties);
        ties.retain_tests(|test| {
            listed_now.contains_key(test) || !listed_before.contains_key(test)
        });
        self.ties.update(ties, |test| listed_now.contains_key(test));
    }

    fn roles_in(&self, run: &Self) -> Roles {
        let is_same_source = self.origin.is_same_source(&run.origin);
        let date = run.history.latest_timestamp();

        let mut roles = Roles::default();
        for test in &run.coverage.tests {
            if run.origin.unrecorded.contains(test) {
                continue;
            }
            let is_known = self.coverage.has_lines(test);
            let is_repeat = is_same_source
                && self.origin.confirmed.contains(test)
                && run.coverage.has_lines(test);

            if is_known && was_cut_short(test, &run.history) {
                roles.cut_short.insert(test.clone());
            } else if is_repeat {
                roles.repeated.insert(test.clone());
                roles.refreshed.insert(test.clone());
            } else if is_known && is_later(self.origin.recorded_at.get(test), date) {
                roles.outdated.insert(test.clone());
            } else {
                roles.refreshed.insert(test.clone());
            }
        }
        roles
    }

    /// Brings the index and the run to the line numbers of the later one. Returns the tests that
    /// this leaves stale.
    fn align_sources(
        &mut self,
        run: &mut Self,
        roles: &Roles,
        root: Option<&Path>,
        notes: &mut Vec<UpdateNote>,
    ) -> BTreeSet<String> {
        if self.origin.is_same_source(&run.origin) {
            return BTreeSet::new();
        }

        // A run that comes late must not take the index back to its commit.
        let own_date = self.origin.recorded_at.values().max();
        if is_later(own_date, run.history.latest_timestamp()) {
            let not_carried = run.carry_to(self, root, notes);
            run.origin.confirmed.clear();
            return &not_carried & &roles.refreshed;
        }

        let not_carried = self.carry_to(run, root, notes);
        self.origin.commit = run.origin.commit.take();
        self.origin.edited = take(&mut run.origin.edited);
        self.origin.confirmed.clear();
        &not_carried - &roles.refreshed
    }

    /// A test that starts afresh has only the run's borrowed lines and inputs. Any other adds them
    /// to its own.
    fn take_evidence(&mut self, borrowed: Coverage, mut inputs: Inputs, roles: &Roles) {
        self.borrowed
            .retain(|test| !roles.starts_afresh(test), |_| true);
        self.borrowed = take(&mut self.borrowed).merge(borrowed);

        // A test that was cut short has not shown all its inputs, so they cannot stand alone.
        let known: BTreeSet<&str> = self.inputs.tests().iter().map(String::as_str).collect();
        inputs.retain_tests(|test| !roles.cut_short.contains(test) || known.contains(test));
        self.inputs.retain_tests(|test| !roles.starts_afresh(test));
        self.inputs.merge(inputs);
    }

    /// Gives each test the lines that its role calls for, and adds those in doubt to the unstable.
    fn take_lines(&mut self, coverage: Coverage, unstable: Coverage, roles: &Roles) {
        let overlay = Overlay::new(take(&mut self.coverage), coverage);
        self.coverage = overlay.assemble(|test, sides| {
            Some(match sides {
                Both(old, new) if roles.repeated.contains(test) => old & new,
                Both(_, new) if roles.refreshed.contains(test) => new.clone(),
                Both(only, _) | Left(only) | Right(only) => only.clone(),
            })
        });

        let in_doubt = overlay.assemble(|test, sides| {
            let groups = match sides {
                Both(old, new) if roles.repeated.contains(test) => old ^ new,
                Both(old, new) if roles.cut_short.contains(test) => new - old,
                _ => return None,
            };
            (!groups.is_empty()).then_some(groups)
        });
        self.unstable
            .retain(|test| !roles.starts_afresh(test), |_| true);
        self.unstable = take(&mut self.unstable).merge(in_doubt).merge(unstable);
    }
}

fn was_cut_short(test: &str, history: &History) -> bool {
    let observations = history.tests.get(test).into_iter().flatten();
    let worst = observations.map(|seen| seen.outcome).max();
    matches!(worst, Some(Outcome::Failed | Outcome::Skipped))
}

/// Whether both dates are known, and the index's is after the run's.
fn is_later(own: Option<&u64>, run: Option<u64>) -> bool {
    own.zip(run).is_some_and(|(&own, run)| own > run)
}

impl Roles {
    /// Whether nothing of the test's earlier coverage stays.
    fn starts_afresh(&self, test: &str) -> bool {
        self.refreshed.contains(test) && !self.repeated.contains(test)
    }

    fn describe(&self, stale: &BTreeSet<String>, notes: &mut Vec<UpdateNote>) {
        notes.push(UpdateNote::Refreshed(self.refreshed.len()));
        if !self.cut_short.is_empty() {
            notes.push(UpdateNote::CutShort(self.cut_short.clone()));
        }
        if !self.outdated.is_empty() {
            notes.push(UpdateNote::Outdated(self.outdated.clone()));
        }
        if !stale.is_empty() {
            notes.push(UpdateNote::Stale(stale.clone()));
        }
    }
}

impl Origin {
    fn is_same_source(&self, other: &Self) -> bool {
        let is_clean = self.edited.is_empty() && other.edited.is_empty();
        is_clean && self.commit.is_some() && self.commit == other.commit
    }

    fn remember_run(&mut self, digest: u64) {
        self.applied.push(digest);
        let too_old = self.applied.len().saturating_sub(REMEMBERED_RUNS);
        self.applied.drain(..too_old);
    }

    /// A refreshed test is as stale or as confirmed as the run says. `stale` are those that
    /// could not be carried.
    fn update_trust(&mut self, run: &Self, roles: &Roles, stale: BTreeSet<String>) {
        self.stale.retain(|test| !roles.refreshed.contains(test));
        self.stale.extend(&run.stale & &roles.refreshed);
        self.stale.extend(stale);

        self.confirmed.extend(&run.confirmed & &roles.refreshed);
        self.unrecorded
            .retain(|test| !roles.refreshed.contains(test) && !roles.cut_short.contains(test));
    }

    fn record_date(&mut self, tests: BTreeSet<String>, date: u64) {
        for test in tests {
            let known = self.recorded_at.entry(test).or_insert(date);
            *known = date.max(*known);
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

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
        assert_eq!(
            notes.last().unwrap().to_string(),
            "2 tests retired: gone, old"
        );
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
            notes.iter().map(ToString::to_string).collect_vec(),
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
