//! The tests that a change can affect, the likeliest to fail first.

use std::collections::BTreeMap;

use ctsel_base::error::Result;
use ctsel_solve::{Bucket, Fading, Problem, Solution, Status};
use foldhash::HashSet;

use super::affected::Affected;
use super::cut_edits::cut_edits;
use super::options::{Budget, Options};
use super::parameters::{self, ChangedParameter, ParameterGroup};
use super::pick::Pick;
use super::suite::Suite;
use super::{arrange, assemble, machines, summary};
use crate::change::{Change, Impact, Rules, impact_of};
use crate::index::Index;
use crate::plan::{ChangeReport, Note, Plan, Reason, Warning};

/// A changed parameter weighs as much as a changed line does.
const PARAMETER_WEIGHT: u64 = 8;
/// How many of the causes that affect every test the summary names.
const CAUSES_SHOWN: usize = 5;

/// The order in which reasons are served. The tests of one tier are ordered together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tier {
    First,
    OnChange,
    InChangedFile,
    Unknown,
    Rest,
}

impl Tier {
    fn of(reason: Reason) -> Self {
        match reason {
            Reason::Always | Reason::FailedLast | Reason::ChangedTest => Self::First,
            Reason::ChangedLine | Reason::Parameter | Reason::Rule | Reason::Input => {
                Self::OnChange
            }
            Reason::ChangedFile => Self::InChangedFile,
            Reason::Stale | Reason::NoCoverage => Self::Unknown,
            _ => Self::Rest,
        }
    }

    fn among(self, picks: &[Pick]) -> Vec<usize> {
        let own = picks.iter().filter(|pick| Self::of(pick.reason) == self);
        own.map(|pick| pick.column).collect()
    }
}

/// Selects every test that `change` can affect. The filters on lines do not narrow that. With a
/// budget, the changed lines are covered first, and the plan names what was cut.
pub fn select_changed(
    index: &Index,
    change: &Change,
    rules: &Rules,
    budget: Option<Budget>,
    options: &Options,
) -> Result<Plan> {
    select_reconfigured(index, &[], Some((change, rules)), budget, options)
}

/// Selects the tests of some changed parameters, and those that a change of `code` can affect.
pub fn select_reconfigured(
    index: &Index,
    parameters: &[ChangedParameter],
    code: Option<(&Change, &Rules)>,
    budget: Option<Budget>,
    options: &Options,
) -> Result<Plan> {
    let parameters = parameters::group(parameters);
    let (suite, impact) = rayon::join(
        || Suite::with_parameters(index, options, &parameters),
        || code.map(|(change, rules)| impact_of(change, index, rules)),
    );
    let suite = suite?;
    let impact = impact.transpose()?;

    let mut picks = Affected::new(&suite, impact.as_ref(), &parameters).picks();
    let kept_out = take_out(&mut picks, |column| {
        suite.problem.columns[column].status == Status::Banned
    });
    let on_change = problem_of_change(&suite, impact.as_ref(), &parameters);
    sort(&suite, &on_change, impact.as_ref(), &mut picks);

    let mut cut = Vec::new();
    let mut untested = Vec::new();
    let mut plan = if let Some(budget) = budget {
        let buckets = machines::with_budget(&options.shards, suite.capacity(budget)?)?;
        let solution = within(&suite, on_change, &picks, &buckets)?;
        let mut taken: HashSet<usize> = solution.columns().into_iter().collect();
        for placed in &solution.taken {
            taken.extend(suite.fixtures.of(placed.column));
        }
        cut = take_out(&mut picks, |column| !taken.contains(&column));
        if let Some(impact) = &impact {
            untested = cut_edits(&suite, impact, &solution, &cut);
        }
        assemble::plan(&suite, &solution, &buckets, by_files(&suite, picks))
    } else {
        let columns: Vec<usize> = picks.iter().map(|pick| pick.column).collect();
        let solution = Solution::of(suite.problem.with_needs(&columns));
        let buckets = machines::for_all_of(&suite, &solution)?;
        assemble::plan(&suite, &solution, &buckets, by_files(&suite, picks))
    };

    if code.is_some() && budget.is_none() {
        plan.let_run_add_tests();
    }

    let impact = impact.unwrap_or_default();
    let report = ChangeReport {
        everything: impact.wide_causes(),
        gaps: impact.gaps,
        new_test_files: impact.new_test_files,
        ignored: impact.ignored,
        cut: suite.names(cut),
        cut_edits: untested,
        kept_out: suite.names(kept_out),
    };
    let change = code.map(|(change, _)| change);
    summary::describe_size(&suite, &mut plan);
    describe(&mut plan, &report, change);
    warn(&mut plan, &report, change);
    summary::describe_assumptions(&suite, &mut plan);
    plan.change = Some(report);
    Ok(plan)
}

/// Removes the picks whose columns are `unwanted`, and returns those columns.
fn take_out(picks: &mut Vec<Pick>, unwanted: impl Fn(usize) -> bool) -> Vec<usize> {
    let removed = picks.extract_if(.., |pick| unwanted(pick.column));
    removed.map(|pick| pick.column).collect()
}

/// The problem in which only the changed lines and parameters count.
fn problem_of_change(
    suite: &Suite,
    code: Option<&Impact>,
    parameters: &[ParameterGroup],
) -> Problem {
    let mut weights = Vec::new();
    for (group, impact) in code.iter().flat_map(|impact| &impact.groups) {
        weights.push((group.index(), impact.weight));
    }
    let line_groups = suite.index.coverage().sharing().len();
    for (row, group) in (line_groups..).zip(parameters) {
        weights.push((row, PARAMETER_WEIGHT * group.size));
    }
    suite.weighing(weights)
}

/// The problem in which the lines of the changed files count, those near a change most.
fn problem_of_files(suite: &Suite, impact: &Impact) -> Problem {
    let mut weights = BTreeMap::new();
    for (path, changed_lines) in &impact.files {
        let Some(file) = suite.index.coverage().file(path) else {
            continue;
        };
        for run in file.runs() {
            let distances = changed_lines.iter().map(|line| line.abs_diff(run.start));
            let distance = distances.min().unwrap_or(0);
            let nearness = 1 + 1000 / u64::from(distance + 10);
            *weights.entry(run.group.index()).or_default() += run.lines().len() as u64 * nearness;
        }
    }
    suite.weighing(weights)
}

/// Sorts the picks by tier. Within a tier, the lines that are nearest to its reason decide.
fn sort(suite: &Suite, on_change: &Problem, code: Option<&Impact>, picks: &mut [Pick]) {
    // Many tests read a parameter without minding its value, so one says less about the next than
    // it does for a line.
    let fading = match code {
        Some(_) => Fading::Steep,
        None => Fading::Halving,
    };

    let first = Tier::First.among(picks);
    let second = Tier::OnChange.among(picks);
    let mut order = suite.order_in(on_change, &[], &[&first, &second], fading);

    let in_files = Tier::InChangedFile.among(picks);
    if let Some(impact) = code
        && !in_files.is_empty()
    {
        let problem = problem_of_files(suite, impact);
        order.extend(suite.order_in(&problem, &order, &[&in_files], fading));
    }

    let unknown = Tier::Unknown.among(picks);
    let rest = Tier::Rest.among(picks);
    if !unknown.is_empty() || !rest.is_empty() {
        let earlier: &[usize] = if rest.is_empty() { &[] } else { &order };
        order.extend(suite.order_in(&suite.problem, earlier, &[&unknown, &rest], fading));
    }

    let mut place_of = vec![0; suite.problem.columns.len()];
    for (place, column) in order.into_iter().enumerate() {
        place_of[column] = place;
    }
    picks.sort_by_key(|pick| place_of[pick.column]);
}

/// Puts the tests of a file together. The first tier stays in front, unless groups must stay whole.
fn by_files(suite: &Suite, mut picks: Vec<Pick>) -> Vec<Pick> {
    if suite.options.keep_together.is_some() {
        return arrange::by_first_tests(suite, picks);
    }
    let later = picks.split_off(Tier::First.among(&picks).len());
    let mut picks = arrange::by_first_tests(suite, picks);
    picks.extend(arrange::by_first_tests(suite, later));
    picks
}

/// The first tier while it fits, then the most of the change, and then the rest in order.
fn within(
    suite: &Suite,
    mut on_change: Problem,
    picks: &[Pick],
    buckets: &[Bucket],
) -> Result<Solution> {
    let mut start = machines::forced_on(suite, buckets)?;
    on_change.fill(&mut start, buckets, Tier::First.among(picks));

    let later = picks
        .iter()
        .filter(|pick| Tier::of(pick.reason) != Tier::First);
    let later: Vec<usize> = later.map(|pick| pick.column).collect();
    for column in &mut on_change.columns {
        column.status = Status::Banned;
    }
    for column in on_change.with_needs(&later) {
        on_change.columns[column].status = Status::Free;
    }
    for placed in &start.taken {
        on_change.columns[placed.column].status = Status::Forced;
    }

    let mut solution = on_change.most_value_after(&start, buckets, suite.options.solver);
    on_change.fill(&mut solution, buckets, later);
    Ok(solution)
}

fn describe(plan: &mut Plan, report: &ChangeReport, change: Option<&Change>) {
    let files = change.map(|change| change.files.len());
    let reasons = plan.reasons();
    let notes = &mut plan.summary;
    if files.is_some() || !reasons.is_empty() {
        notes.push(Note::Change { files, reasons });
    }

    for cause in report.everything.iter().take(CAUSES_SHOWN) {
        notes.push(Note::EveryTestAffected(cause.clone()));
    }
    if report.everything.len() > CAUSES_SHOWN {
        notes.push(Note::MoreCauses(report.everything.len() - CAUSES_SHOWN));
    }
    if !report.ignored.is_empty() {
        notes.push(Note::Ignored(report.ignored.clone()));
    }
    if !report.gaps.is_empty() {
        notes.push(Note::Gaps(report.gaps.clone()));
    }
}

fn warn(plan: &mut Plan, report: &ChangeReport, change: Option<&Change>) {
    let warnings = &mut plan.warnings;
    if let Some(revision) = change.and_then(|change| change.assumed_revision.clone()) {
        warnings.push(Warning::CommitAssumed(revision));
    }
    if !report.cut.is_empty() {
        warnings.push(Warning::Cut(report.cut.clone()));
    }
    if !report.cut_edits.is_empty() {
        warnings.push(Warning::CutEdits(report.cut_edits.clone()));
    }
    if !report.kept_out.is_empty() {
        warnings.push(Warning::KeptOut(report.kept_out.clone()));
    }
    if !report.new_test_files.is_empty() {
        warnings.push(Warning::NewTestFiles(report.new_test_files.clone()));
    }
}
