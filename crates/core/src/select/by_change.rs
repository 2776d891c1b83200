//! The tests that a change can affect, the likeliest to fail first.

use std::collections::BTreeMap;

use ctsel_base::error::Result;
use ctsel_base::text::{counted, some_of};
use ctsel_solve as solve;
use ctsel_solve::{Question, RowMask, Solution, Status};
use itertools::Itertools;
use rayon::prelude::*;

use super::suite::{Pick, Suite};
use super::{Budget, Options};
use crate::change::{Cause, CauseId, Change, Impact, Rules};
use crate::index::{GroupId, Index, TestId};
use crate::plan::{ChangeReport, Plan, Reason};

/// The order in which reasons are served. Tests of one tier are ordered together.
const TIERS: [&[Reason]; 5] = [
    &[Reason::Always, Reason::FailedLast, Reason::ChangedTest],
    &[Reason::ChangedLine, Reason::Parameter, Reason::Rule],
    &[Reason::ChangedFile],
    &[Reason::Stale, Reason::NoCoverage],
    &[Reason::Everything],
];

/// Selects every test that `change` can affect. The filters on lines do not narrow that. With a budget, the changed
/// lines are covered first, and the plan names what was cut.
pub fn select_changed(
    index: &Index,
    change: &Change,
    rules: &Rules,
    budget: Option<Budget>,
    options: &Options,
) -> Result<Plan> {
    let (suite, impact) = rayon::join(
        || Suite::new(index, options),
        || Impact::of(change, index, rules),
    );
    select_for(suite?, impact?, Some(change), budget)
}

/// Without a change of `code`, only the line groups of the impact select tests.
pub fn select_for(
    mut suite: Suite,
    impact: Impact,
    code: Option<&Change>,
    budget: Option<Budget>,
) -> Result<Plan> {
    suite.rows_are_parameters = code.is_none();
    let picks = affected(&suite, &impact, code.is_some());
    let (banned, picks): (Vec<_>, Vec<_>) = picks
        .into_iter()
        .partition(|pick| suite.problem.columns[pick.test].status == Status::Banned);
    let on_lines = impact
        .groups
        .iter()
        .map(|(group, impact)| (group.0, impact.weight))
        .collect();
    let mut picks = ordered(&mut suite, picks, &on_lines, &impact);

    let mut cut = Vec::new();
    let (solution, buckets) = if let Some(budget) = budget {
        let buckets = suite.buckets(suite.capacity(budget)?)?;
        let solution = suite.with_weights(on_lines, |suite| within(suite, &picks, &buckets))?;
        let taken: foldhash::HashSet<usize> = solution.columns().into_iter().collect();
        cut = picks
            .extract_if(.., |pick| !taken.contains(&pick.test))
            .collect();
        (solution, buckets)
    } else {
        let solution = Solution::of(picks.iter().map(|pick| pick.test));
        let buckets = suite.buckets_for(&solution)?;
        (solution, buckets)
    };
    let mut plan = suite.plan(&solution, &buckets, picks);
    suite.describe_size(&mut plan);
    plan.warnings.extend(
        code.iter()
            .flat_map(|change| &change.notes)
            .map(ToString::to_string),
    );
    let names = |picks: &[Pick]| {
        picks
            .iter()
            .map(|pick| suite.name(pick.test).to_owned())
            .collect_vec()
    };
    let Impact {
        wide,
        gaps,
        new_test_files,
        ignored,
        ..
    } = impact;
    let report = ChangeReport {
        everything: wide,
        gaps,
        new_test_files,
        ignored,
        cut: names(&cut),
        kept_out: names(&banned),
    };
    describe(&mut plan, &report, code.map(|change| change.files.len()));
    suite.describe_assumptions(&mut plan);
    plan.change = Some(report);
    Ok(plan)
}

fn affected(suite: &Suite, impact: &Impact, code_changed: bool) -> Vec<Pick> {
    let (index, coverage) = (suite.index, suite.index.coverage());
    let mask =
        |groups: &mut dyn Iterator<Item = u32>| RowMask::with(coverage.sharing().len(), groups);
    let changed = mask(&mut impact.groups.keys().map(|group| group.0));
    let files = impact.files.keys().filter_map(|file| coverage.file(file));
    let in_changed_files = mask(&mut files.flat_map(|file| file.runs()).map(|run| run.group.0));
    let pick = |test: usize| {
        let (column, name) = (&suite.problem.columns[test], suite.name(test));
        let cause = |cause: &CauseId| Some(impact.cause(*cause).to_string());
        let unstable = || {
            let groups = index.unstable.groups_of(index.unstable.test_id(name)?);
            impact
                .unstable_groups
                .iter()
                .find(|(group, _)| groups.contains(**group))
                .map(|(_, impact)| &impact.cause)
        };
        let on_line = column
            .rows
            .first_in(&changed)
            .map(|group| &impact.groups[&GroupId::new(group)].cause)
            .or_else(unstable);
        let (reason, cause) = match () {
            () if column.status == Status::Forced => (Reason::Always, None),
            () if let Some(file) = impact.changed_tests.get(&TestId::new(test)) => {
                (Reason::ChangedTest, cause(file))
            }
            () if code_changed && suite.records[test].failed_last => (Reason::FailedLast, None),
            () if on_line
                .is_some_and(|cause| matches!(impact.cause(*cause), Cause::Parameter(_))) =>
            {
                (Reason::Parameter, on_line.and_then(cause))
            }
            () if let Some(line) = on_line => (Reason::ChangedLine, cause(line)),
            () if !code_changed => return None,
            () if let Some(file) = impact.ruled_tests.get(&TestId::new(test)) => {
                (Reason::Rule, cause(file))
            }
            () if !impact.wide.is_empty() && column.rows.meets(&in_changed_files) => {
                (Reason::ChangedFile, impact.wide.first().cloned())
            }
            () if index.origin.stale.contains(name) => (Reason::Stale, None),
            () if coverage.groups_of(TestId::new(test)).is_empty() => (Reason::NoCoverage, None),
            () => (Reason::Everything, Some(impact.wide.first()?.clone())),
        };
        Some(Pick {
            test,
            reason,
            cause,
        })
    };
    let mut picks: Vec<Pick> = (0..coverage.tests().len())
        .into_par_iter()
        .filter_map(pick)
        .collect();
    for file in impact
        .files_with_gaps
        .iter()
        .filter_map(|file| coverage.file(file))
    {
        let in_file = mask(&mut file.runs().iter().map(|run| run.group.0));
        let loads = |test: &usize| {
            suite.problem.columns[*test].status != Status::Banned
                && suite.problem.columns[*test].rows.meets(&in_file)
        };
        if !picks.iter().any(|pick| loads(&pick.test)) {
            let cheapest = (0..coverage.tests().len())
                .filter(loads)
                .min_by_key(|&test| suite.problem.columns[test].cost);
            picks.extend(cheapest.map(|test| Pick {
                test,
                reason: Reason::ChangedFile,
                cause: Some(file.path().to_string()),
            }));
        }
    }
    picks
}

/// The lines of the changed files, those near a change weighing most.
fn near_changes(index: &Index, impact: &Impact) -> BTreeMap<u32, u64> {
    let mut weights = BTreeMap::new();
    for (file, lines) in impact
        .files
        .iter()
        .filter_map(|(file, lines)| Some((index.coverage().file(file)?, lines)))
    {
        for run in file.runs() {
            let distance = lines
                .iter()
                .map(|line| line.abs_diff(run.start))
                .min()
                .unwrap_or(0);
            *weights.entry(run.group.0).or_default() +=
                u64::from(run.end - run.start) * (1 + 1000 / u64::from(distance + 10));
        }
    }
    weights
}

fn ordered(
    suite: &mut Suite,
    picks: Vec<Pick>,
    on_lines: &BTreeMap<u32, u64>,
    impact: &Impact,
) -> Vec<Pick> {
    let tiers = TIERS.map(|reasons| {
        picks
            .iter()
            .filter(|pick| reasons.contains(&pick.reason))
            .map(|pick| pick.test)
            .collect_vec()
    });
    let sort = |suite: &Suite, earlier: &[usize], tiers: &[&[usize]]| suite.order(earlier, tiers);
    let mut order = suite.with_weights(on_lines.clone(), |suite| {
        sort(suite, &[], &[&tiers[0], &tiers[1]])
    });
    if !tiers[2].is_empty() {
        order.extend(
            suite.with_weights(near_changes(suite.index, impact), |suite| {
                sort(suite, &order, &[&tiers[2]])
            }),
        );
    }
    if tiers[3..].iter().any(|tier| !tier.is_empty()) {
        order.extend(sort(
            suite,
            if tiers[4].is_empty() { &[] } else { &order },
            &[&tiers[3], &tiers[4]],
        ));
    }
    let mut picks: BTreeMap<usize, Pick> =
        picks.into_iter().map(|pick| (pick.test, pick)).collect();
    order
        .into_iter()
        .filter_map(|test| picks.remove(&test))
        .collect()
}

/// The first tier while it fits, then the most changed lines, and then the rest in order.
fn within(suite: &mut Suite, picks: &[Pick], buckets: &[solve::Bucket]) -> Result<Solution> {
    let tests = |is_first: bool| {
        picks
            .iter()
            .filter(|pick| TIERS[0].contains(&pick.reason) == is_first)
            .map(|pick| pick.test)
            .collect_vec()
    };
    let mut start = suite.forced_in(buckets)?;
    suite.problem.fill(&mut start, buckets, tests(true));
    let statuses = suite
        .problem
        .columns
        .iter_mut()
        .map(|column| std::mem::replace(&mut column.status, Status::Banned))
        .collect_vec();
    tests(false)
        .into_iter()
        .for_each(|test| suite.problem.columns[test].status = Status::Free);
    start
        .columns()
        .into_iter()
        .for_each(|test| suite.problem.columns[test].status = Status::Forced);
    let mut solution = suite
        .problem
        .solve(&Question::MostValue(buckets.to_vec()), suite.options.solver)
        .unwrap_or(start);
    suite.problem.fill(&mut solution, buckets, tests(false));
    suite
        .problem
        .columns
        .iter_mut()
        .zip(statuses)
        .for_each(|(column, status)| column.status = status);
    Ok(solution)
}

fn describe(plan: &mut Plan, report: &ChangeReport, files: Option<usize>) {
    let reasons = plan
        .tests
        .iter()
        .map(|test| test.reason)
        .sorted()
        .dedup_with_count()
        .map(|(count, reason)| format!("{count} {reason}"))
        .join(", ");
    let files = files
        .map(|files| counted(files, "changed file"))
        .into_iter();
    let line = files
        .chain((!reasons.is_empty()).then(|| format!("reasons: {reasons}")))
        .join("; ");
    let mut lines = Vec::from_iter((!line.is_empty()).then_some(line));
    lines.extend(report.everything.iter().take(5).map(|why| {
        format!(
            "every test is affected: {}",
            ctsel_base::text::printable(why)
        )
    }));
    lines.extend((report.everything.len() > 5).then(|| {
        format!(
            "and {} like that",
            counted(report.everything.len() - 5, "more cause")
        )
    }));
    let list = |names: &[String], noun, what| {
        (!names.is_empty())
            .then(|| format!("{} {what}: {}", counted(names.len(), noun), some_of(names)))
    };
    lines.extend(list(&report.ignored, "file", "ignored"));
    lines.extend(list(
        &report.gaps,
        "test gap",
        "(changed code that no test reaches)",
    ));
    plan.summary.extend(lines);
    plan.warnings
        .extend(list(&report.cut, "affected test", "cut by the budget"));
    plan.warnings.extend(list(
        &report.kept_out,
        "affected test",
        "kept out by --never",
    ));
    plan.warnings.extend(list(
        &report.new_test_files,
        "new test file",
        "not in the plan, though `ctsel run` runs them",
    ));
}
