//! Holds runs against rules.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_base::text::{counted, some_of};
use itertools::Itertools;

use super::requirements::{ON, Requirements, Scope};
use super::rules::{Rule, Rules};
use super::run::Run;
use crate::allowed::Allowed;
use crate::logic::{Cell, Expr, FREE};
use crate::space::Space;

const DAY: u64 = 86_400;

/// Which runs count.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Window {
    /// Only the runs of this version. Without one, all runs must have the same.
    pub version: Option<String>,
    /// The present, in seconds since 1970, against which runs expire.
    pub now: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    NotRequired,
    Untested,
    Passed,
    Failing,
}

/// Dimensions and their values, in order, or the name of a value that the rules lack. A dimension may stand many times.
pub(super) type Configuration = Vec<(usize, Result<Cell, String>)>;

/// A test's last word in one configuration.
pub(super) struct Verdict {
    pub test: String,
    pub configuration: Configuration,
    pub state: State,
}

/// What the runs say of each required combination.
pub(super) struct Findings<'a> {
    pub rules: &'a Rules,
    pub requirements: Requirements,
    /// For each combination.
    pub states: Vec<State>,
    /// The failures that stand, each with a rule that it counts for.
    pub failures: Vec<(usize, String, Configuration)>,
    /// The same for those that lack a dimension of the rule, so that no combination shows them.
    pub unplaced: Vec<(usize, String)>,
}

impl<'a> Findings<'a> {
    /// Adds to `warnings` the runs and values that are not counted.
    pub fn new(
        rules: &'a Rules,
        files: &[Vec<Run>],
        window: &Window,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let requirements = Requirements::new(rules)?;
        let verdicts = verdicts(rules, files, window, warnings)?;
        let (mut states, mut failures) =
            (vec![State::Untested; requirements.space.len()], Vec::new());
        let (mut allowed, mut counted_runs) = (
            Allowed::new(&requirements.model)?,
            vec![0; rules.features.len()],
        );
        let (mut has_test, mut unplaced) = (foldhash::HashMap::default(), Vec::new());
        for (at, (rule, scope)) in rules.rules.iter().zip(&requirements.scopes).enumerate() {
            let is_own = |verdict: &&'_ Verdict| {
                verdict.test.is_empty() && verdict.state == State::Failing
                    || *has_test
                        .entry((rule.feature, verdict.test.clone()))
                        .or_insert_with(|| rules.features[rule.feature].has_test(&verdict.test))
            };
            let own = verdicts
                .iter()
                .filter(is_own)
                .filter(|verdict| applies(rules, rule, verdict))
                .collect_vec();
            counted_runs[rule.feature] += own.len();
            for (configuration, state) in own
                .iter()
                .map(|verdict| (&verdict.configuration, verdict.state))
                .unique_by(|it| (it.0, it.1 as u8))
            {
                each_combination(&requirements.space, scope, configuration, |at| {
                    states[at] = states[at].max(state)
                });
            }
            switch_off(&requirements, scope, &mut states);
            allowed.each_forbidden(
                &requirements.space,
                scope.sets.clone(),
                &mut states,
                |state| *state != State::NotRequired,
                |state| *state = State::NotRequired,
            );
            for Verdict {
                test,
                configuration,
                ..
            } in own
                .into_iter()
                .filter(|verdict| verdict.state == State::Failing)
            {
                let (mut matters, mut is_placed) = (false, false);
                each_combination(&requirements.space, scope, configuration, |at| {
                    (matters, is_placed) = (matters || states[at] == State::Failing, true);
                });
                let lacking = rule
                    .dimensions
                    .iter()
                    .find(|&&it| entries_of(configuration, it).next().is_none());
                if let Some(&lacking) = lacking.filter(|_| !is_placed) {
                    unplaced.push((
                        at,
                        format!("{test} (with no {})", rules.dimensions.all[lacking].name),
                    ));
                }
                failures.extend(matters.then(|| (at, test.clone(), configuration.clone())));
            }
        }
        drop(allowed);
        for (feature, _) in rules
            .features
            .iter()
            .zip(counted_runs)
            .filter(|(_, runs)| *runs == 0 && !verdicts.is_empty())
        {
            let tests = verdicts.iter().map(|verdict| {
                if verdict.test.is_empty() {
                    "no named test"
                } else {
                    &verdict.test
                }
            });
            let tests = some_of(tests.dedup());
            warnings.push(format!(
                "no run counts for `{}`; the runs are of {tests}",
                feature.name
            ));
        }
        Ok(Self {
            rules,
            requirements,
            states,
            failures,
            unplaced,
        })
    }
}

/// Of the runs that have not expired: the passes, and the failures that no later pass has put right.
fn verdicts(
    rules: &Rules,
    files: &[Vec<Run>],
    window: &Window,
    warnings: &mut Vec<String>,
) -> Result<Vec<Verdict>> {
    let versions: BTreeSet<&str> = files.iter().flatten().map(|run| &*run.version).collect();
    if window.version.is_none() && versions.len() > 1 {
        let names = some_of(
            versions
                .iter()
                .rev()
                .map(|name| if name.is_empty() { "none" } else { name }),
        );
        return Err(Error::usage(format!(
            "the runs are of several versions: {names}\n  hint: choose one with {}",
            Term::Version
        )));
    }
    let (mut unknown, mut left_out, mut histories) = (
        BTreeSet::new(),
        BTreeMap::new(),
        BTreeMap::<_, Vec<_>>::new(),
    );
    for (file, (place, run)) in files
        .iter()
        .enumerate()
        .flat_map(|(file, runs)| runs.iter().enumerate().map(move |run| (file, run)))
    {
        if window
            .version
            .as_ref()
            .is_some_and(|version| *version != run.version)
        {
            *left_out
                .entry("of another version, or of none")
                .or_insert(0) += 1;
            continue;
        }
        if run.passed
            && run
                .time
                .is_some_and(|time| time > window.now.saturating_add(DAY))
        {
            *left_out.entry("dated in the future").or_insert(0) += 1;
            continue;
        }
        let mut configuration = Vec::new();
        for (id, values) in run
            .settings
            .iter()
            .filter_map(|(name, values)| Some((rules.dimensions.id(name)?, values)))
        {
            let dimension = &rules.dimensions.all[id];
            for name in values {
                configuration.push((id, dimension.id(name).ok_or_else(|| name.to_lowercase())));
                unknown.extend(
                    dimension
                        .id(name)
                        .is_none()
                        .then(|| format!("{}={name}", dimension.name)),
                );
            }
        }
        histories
            .entry((
                &run.test,
                configuration.into_iter().sorted().dedup().collect_vec(),
            ))
            .or_default()
            .push((file, place, run));
    }
    let mut verdicts = Vec::new();
    for ((test, configuration), history) in histories {
        type Placed<'a> = (usize, usize, &'a Run);
        // A date without a time of day reads as midnight.
        let may_be_one =
            |a: u64, b: u64| a == b || a / DAY == b / DAY && a.min(b).is_multiple_of(DAY);
        let is_after = |later: &Placed, earlier: &Placed| match (later.2.time, earlier.2.time) {
            (Some(later), Some(earlier)) if !may_be_one(later, earlier) => later > earlier,
            _ => later.0 == earlier.0 && later.1 > earlier.1,
        };
        let (passes, failures): (Vec<Placed>, Vec<Placed>) =
            history.iter().partition(|run| run.2.passed);
        let is_within = |age: Duration, time: u64| window.now.saturating_sub(time) <= age.as_secs();
        let is_fresh = |(.., run): &Placed| {
            rules
                .expire
                .is_none_or(|age| run.time.map_or(!run.passed, |time| is_within(age, time)))
        };
        let stands = |failure: &Placed| {
            is_fresh(failure) && !passes.iter().rev().any(|pass| is_after(pass, failure))
        };
        let state = match failures.iter().rev().any(stands) {
            true => State::Failing,
            false if passes.iter().any(is_fresh) => State::Passed,
            false => {
                *left_out
                    .entry("that expired, or without the timestamp that `expire` needs")
                    .or_insert(0) += history.len();
                continue;
            }
        };
        verdicts.push(Verdict {
            test: test.clone(),
            configuration,
            state,
        });
    }
    warnings.extend(
        left_out
            .iter()
            .map(|(why, count)| format!("not counted: {} {why}", counted(*count, "run"))),
    );
    warnings.extend((!unknown.is_empty()).then(|| {
        format!(
            "values that no dimension has are ignored: {}",
            some_of(unknown)
        )
    }));
    let fields = files
        .iter()
        .flatten()
        .flat_map(|run| run.settings.keys())
        .unique();
    let unused = some_of(fields.filter(|name| rules.dimensions.id(name).is_none()));
    warnings.extend(
        (!unused.is_empty()).then(|| format!("fields that are no dimension are ignored: {unused}")),
    );
    warnings.extend(versions.is_empty().then(|| "there are no runs".into()));
    Ok(verdicts)
}

pub(super) fn entries_of(
    configuration: &Configuration,
    dimension: usize,
) -> impl Iterator<Item = &Result<Cell, String>> {
    let from = configuration.partition_point(|entry| entry.0 < dimension);
    configuration[from..]
        .iter()
        .take_while(move |entry| entry.0 == dimension)
        .map(|entry| &entry.1)
}

fn values_in(configuration: &Configuration, dimension: usize) -> impl Iterator<Item = Cell> {
    entries_of(configuration, dimension).flatten().copied()
}

/// A pass must show that it meets the rule's condition. A failure counts unless it shows that it does not.
fn applies(
    rules: &Rules,
    rule: &Rule,
    Verdict {
        configuration,
        state,
        ..
    }: &Verdict,
) -> bool {
    let is_in = |dimension: usize, marked: &[bool]| {
        values_in(configuration, dimension)
            .map(|value| marked[usize::from(value)])
            .reduce(|a, b| a || b)
    };
    let is_single = |dimension: usize, marked: &[bool]| {
        is_in(dimension, marked).filter(|_| values_in(configuration, dimension).count() == 1)
    };
    let is_excluded = rules
        .exclusions
        .iter()
        .any(|(_, excluded)| excluded.holds_if(&is_single) == Some(true));
    let is_foreign = |&dimension: &usize| {
        entries_of(configuration, dimension)
            .map(Result::is_err)
            .reduce(|a, b| a && b)
            == Some(true)
    };
    // Some combinations of several values may meet the condition, though the run as a whole does not.
    let each_decides = |condition: &Expr| {
        rule.strength == rule.dimensions.len()
            && condition
                .parameters()
                .iter()
                .all(|at| rule.dimensions.contains(at))
            && condition.holds_if(&is_single).is_none()
    };
    let meets = |condition: &Expr| {
        condition
            .holds_if(&is_in)
            .unwrap_or(*state == State::Failing)
            || each_decides(condition)
    };
    !is_excluded
        && !rule.dimensions.iter().any(is_foreign)
        && rule.condition.as_ref().is_none_or(meets)
}

/// Visits the combinations of a rule that a configuration has.
pub(super) fn each_combination(
    space: &Space,
    scope: &Scope,
    configuration: &Configuration,
    mut visit: impl FnMut(usize),
) {
    let mut values = vec![Vec::new(); space.sizes.len()];
    for view in &scope.views {
        values[view.parameter] = values_in(configuration, view.dimension)
            .filter_map(|value| view.values[usize::from(value)])
            .collect();
    }
    scope
        .switch
        .into_iter()
        .for_each(|switch| values[switch] = vec![ON]);
    let mut row = values
        .iter()
        .map(|values| values.first().copied().unwrap_or(FREE))
        .collect_vec();
    let has_several = values.iter().any(|values| values.len() > 1);
    for set in scope.sets.clone() {
        let mut note = |row: &[Cell]| space.find(set, row).into_iter().for_each(&mut visit);
        let members = || space.members(set).iter().map(|&member| usize::from(member));
        if has_several && members().any(|member| values[member].len() > 1) {
            for cells in members()
                .map(|member| &values[member])
                .multi_cartesian_product()
            {
                members()
                    .zip(cells)
                    .for_each(|(member, &cell)| row[member] = cell);
                note(&row);
            }
        } else {
            note(&row);
        }
    }
}

fn switch_off(Requirements { space, .. }: &Requirements, scope: &Scope, states: &mut [State]) {
    let Some(switch) = scope.switch else { return };
    for set in scope.sets.clone() {
        let later = space
            .members(set)
            .iter()
            .rev()
            .take_while(|&&member| usize::from(member) != switch);
        let step: usize = later
            .map(|&member| space.sizes[usize::from(member)])
            .product();
        states[space.combinations(set)]
            .chunks_mut(step)
            .step_by(2)
            .for_each(|off| off.fill(State::NotRequired));
    }
}
