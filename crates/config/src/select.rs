//! The plan for a change of configuration. Each changed parameter becomes a line that its tests hit, so budgets, shards,
//! history and order are those of any other change.

use ctsel_base::error::Result;
use ctsel_base::text::{counted, some_of};
use ctsel_core::change::{Change, Impact, Rules};
use ctsel_core::index::{CoverageBuilder, Index};
use ctsel_core::plan::{ConfigReport, Plan};
use ctsel_core::select::by_change::select_for;
use ctsel_core::select::suite::Suite;
use ctsel_core::select::{Budget, Options};
use foldhash::HashMap;
use itertools::Itertools;

use super::{Difference, Mapping};

/// The file whose lines stand for the changed parameters.
const PARAMETERS: &[u8] = b"(configuration)";
/// A parameter weighs as much as a changed line does.
const WEIGHT: u64 = 8;

/// Selects the tests of the changed parameters, and those that a `code` change can affect.
/// `index` gives times and history, and for a code change coverage; it may be empty.
pub fn select(
    mapping: &Mapping,
    difference: &Difference,
    index: &Index,
    code: Option<(&Change, &Rules)>,
    budget: Option<Budget>,
    options: &Options,
) -> Result<Plan> {
    let relations = &difference.relations;
    let readers = mapping
        .0
        .iter()
        .map(|(name, tests)| (relations.present_name(name), tests))
        .into_group_map();
    let pairs = relations
        .dependencies
        .iter()
        .map(|(a, b)| (relations.present_name(a), relations.present_name(b)));
    let partners = pairs.flat_map(|(a, b)| [(a, b), (b, a)]).into_group_map();
    let changed = difference.changed().collect_vec();
    let (mut lines_of, mut untested) = (HashMap::<&String, Vec<u32>>::default(), Vec::new());
    for (&name, line) in changed.iter().zip(1..) {
        let related = partners.get(name).into_iter().flatten().chain([&name]);
        related
            .filter_map(|name| readers.get(name))
            .flatten()
            .copied()
            .flatten()
            .for_each(|test| lines_of.entry(test).or_default().push(line));
        if readers
            .get(name)
            .is_none_or(|lists| lists.iter().all(|tests| tests.is_empty()))
        {
            untested.push(name.to_owned());
        }
    }

    let builder = CoverageBuilder::default();
    lines_of.values_mut().for_each(Vec::dedup);
    // In order, tests that share parameters come together, and split few groups.
    lines_of
        .iter()
        .sorted_unstable_by_key(|(_, lines)| *lines)
        .for_each(|(test, lines)| builder.add(test, [(PARAMETERS, lines.iter().copied())]));
    let mut index = index.clone();
    if code.is_none() {
        index.coverage.retain(|_| true, |_| false);
    }
    index.coverage = index.coverage.merge(builder.finish());
    index.coverage.add_tests(
        mapping
            .0
            .values()
            .flatten()
            .collect::<foldhash::HashSet<_>>(),
    );
    let mut impact = code.map_or(Ok(Impact::default()), |(change, rules)| {
        Impact::of(change, &index, rules)
    })?;
    for run in index
        .coverage
        .file(PARAMETERS)
        .map(|file| file.runs())
        .unwrap_or_default()
    {
        let weight = WEIGHT * u64::from(run.end - run.start);
        impact.add_parameter(changed[run.start as usize - 1], run.group, weight);
    }

    let mut plan = select_for(
        Suite::new(&index, options)?,
        impact,
        code.map(|(change, _)| change),
        budget,
    )?;
    for test in &mut plan.tests {
        test.parameters = lines_of
            .get(&test.name)
            .into_iter()
            .flatten()
            .map(|&line| changed[line as usize - 1].to_owned())
            .collect();
    }
    plan.summary.insert(
        1,
        if changed.is_empty() {
            "no parameter changed".into()
        } else {
            format!(
                "{}: {}",
                counted(changed.len(), "changed parameter"),
                some_of(&changed)
            )
        },
    );
    plan.warnings.extend((!untested.is_empty()).then(|| {
        format!(
            "no test reads {}: {}",
            counted(untested.len(), "changed parameter"),
            untested.join(", ")
        )
    }));
    let mut report = ConfigReport::default();
    report.changed = difference.changed.clone();
    report.untested = untested;
    plan.config = Some(report);
    Ok(plan)
}
