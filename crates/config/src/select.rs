//! The plan for a change of configuration. A changed parameter is a requirement that its tests meet,
//! as a changed line is. So budgets, shards, history and order are those of any other change.

use ctsel_base::error::Result;
use ctsel_core::change::{Change, Rules};
use ctsel_core::index::{Coverage, Index};
use ctsel_core::plan::{ConfigReport, Note, Plan, Warning};
use ctsel_core::select::{Budget, ChangedParameter, Options, select_reconfigured};
use foldhash::{HashMap, HashSet};

use crate::difference::Difference;
use crate::mapping::Mapping;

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
    let mut index = index.clone();
    if code.is_none() {
        index.coverage.retain(|_| true, |_| false);
    }
    let mapped_tests: HashSet<&String> = mapping.0.values().flatten().collect();
    index.coverage.add_tests(mapped_tests);

    let readers = Readers::new(mapping, difference);
    let mut parameters = Vec::new();
    let mut untested = Vec::new();
    for name in difference.changed() {
        parameters.push(readers.affected_by(name, index.coverage()));
        if readers.of(name).is_empty() {
            untested.push(name.to_owned());
        }
    }

    let mut plan = select_reconfigured(&index, &parameters, code, budget, options)?;
    name_parameters(&mut plan, &parameters, index.coverage());

    let changed = parameters.into_iter().map(|parameter| parameter.name);
    let is_size = |note: &&Note| matches!(note, Note::Size { .. } | Note::Setups(_));
    let place = plan.summary.iter().take_while(is_size).count();
    plan.summary
        .insert(place, Note::ChangedParameters(changed.collect()));
    if !untested.is_empty() {
        plan.warnings.push(Warning::Untested(untested.clone()));
    }
    let mut report = ConfigReport::default();
    report.changed = difference.changed.clone();
    report.untested = untested;
    plan.config = Some(report);
    Ok(plan)
}

/// The tests that read each parameter, under its present name.
struct Readers<'a> {
    tests: HashMap<&'a str, Vec<&'a str>>,
    /// The parameters that depend on each, or that it depends on.
    partners: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Readers<'a> {
    fn new(mapping: &'a Mapping, difference: &'a Difference) -> Self {
        let relations = &difference.relations;
        let mut tests: HashMap<_, Vec<_>> = HashMap::default();
        for (name, readers) in &mapping.0 {
            let known = tests.entry(relations.present_name(name)).or_default();
            known.extend(readers.iter().map(String::as_str));
        }

        let mut partners: HashMap<_, Vec<_>> = HashMap::default();
        for (one, other) in &relations.dependencies {
            let one = relations.present_name(one);
            let other = relations.present_name(other);
            partners.entry(one).or_default().push(other);
            partners.entry(other).or_default().push(one);
        }
        Self { tests, partners }
    }

    fn of(&self, name: &str) -> &[&'a str] {
        self.tests.get(name).map_or(&[], Vec::as_slice)
    }

    /// A changed parameter affects the tests that read it, or a partner of it.
    fn affected_by(&self, name: &str, coverage: &Coverage) -> ChangedParameter {
        let mut names = self.of(name).to_vec();
        for partner in self.partners.get(name).into_iter().flatten() {
            names.extend(self.of(partner));
        }

        let mut tests: Vec<_> = names
            .iter()
            .filter_map(|test| coverage.test_id(test))
            .collect();
        tests.sort_unstable();
        tests.dedup();
        let name = name.to_owned();
        ChangedParameter { name, tests }
    }
}

/// Tells each planned test which changed parameters affect it.
fn name_parameters(plan: &mut Plan, parameters: &[ChangedParameter], coverage: &Coverage) {
    let mut names = vec![Vec::new(); coverage.tests().len()];
    for parameter in parameters {
        for test in &parameter.tests {
            names[test.index()].push(parameter.name.clone());
        }
    }
    for planned in &mut plan.tests {
        if let Some(test) = coverage.test_id(&planned.name) {
            planned.parameters = std::mem::take(&mut names[test.index()]);
        }
    }
}
