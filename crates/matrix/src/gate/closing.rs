//! Few runs that close the gaps of all rules.

use std::io::{self, Write};

use ctsel_base::error::Result;
use ctsel_base::table::Table;
use itertools::Itertools;
use serde_json::Value;

use super::check::Check;
use super::dimensions::FEATURES;
use super::findings::{Findings, State, each_combination, entries_of};
use crate::algebra::Recipe;
use crate::allowed::filled;
use crate::array::{Array, Layout};
use crate::cover::cover;
use crate::logic::{Cell, FREE};
use crate::model::{Model, Parameter};
use crate::options::Options;

/// Configurations to run, each with the features to test in it.
pub struct Closing {
    model: Model,
    rows: Vec<Vec<Cell>>,
}

impl Check<'_> {
    /// Runs that open the gate if they pass: each configuration that fails, and few more for what is untested.
    pub fn closing(&self, options: &Options) -> Result<Closing> {
        self.findings.closing(options)
    }
}

impl Findings<'_> {
    fn closing(&self, options: &Options) -> Result<Closing> {
        let (model, space, scopes) = (
            &self.requirements.model,
            &self.requirements.space,
            &self.requirements.scopes,
        );
        // A failure is put right by a run of just its configuration, so that one is printed as it was.
        let mut again: indexmap::IndexMap<_, Vec<usize>> = Default::default();
        self.failures.iter().for_each(|(rule, _, configuration)| {
            again.entry(configuration).or_default().push(*rule)
        });
        let mut open = self
            .states
            .iter()
            .map(|state| matches!(state, State::Untested | State::Failing))
            .collect_vec();
        for (&configuration, rules) in &again {
            rules.iter().unique().for_each(|&rule| {
                each_combination(space, &scopes[rule], configuration, |at| open[at] = false)
            });
        }
        let only_rule = self
            .rules
            .rules
            .iter()
            .exactly_one()
            .ok()
            .filter(|rule| rule.dimensions.len() == space.sizes.len());
        let recipe = only_rule.and_then(|rule| Recipe::new(&space.sizes, rule.strength));
        let mut rows = if open.contains(&true) {
            cover(model, space, &open, &[], recipe, options)?
        } else {
            Vec::new()
        };
        let features = |rules: &mut dyn Iterator<Item = usize>| {
            rules
                .map(|rule| &self.rules.features[self.rules.rules[rule].feature].name)
                .unique()
                .join("|")
        };
        let mut named = Vec::new();
        rows.retain(|row| {
            let mut closes = |set| {
                space
                    .find(set, row)
                    .is_some_and(|at| std::mem::take(&mut open[at]))
            };
            let served = scopes
                .iter()
                .positions(|scope| scope.sets.clone().filter(|&set| closes(set)).count() > 0)
                .collect_vec();
            named.extend((!served.is_empty()).then(|| features(&mut served.iter().copied())));
            !served.is_empty()
        });
        let in_rules = self.rules.rules.iter().flat_map(|rule| {
            rule.condition
                .iter()
                .flat_map(|it| it.parameters())
                .chain(rule.dimensions.clone())
        });
        let used = in_rules
            .chain(again.keys().copied().flatten().map(|cell| cell.0))
            .sorted_unstable()
            .dedup();
        let mut columns = Vec::new();
        for at in used {
            let failed = again.keys().map(|configuration| {
                entries_of(configuration, at)
                    .map(|value| {
                        value
                            .as_ref()
                            .map_or_else(String::as_str, |&value| model.value(at, value))
                    })
                    .join("|")
            });
            columns.push((
                &*model.parameters[at].name,
                failed
                    .chain(rows.iter().map(|row| model.value(at, row[at]).to_owned()))
                    .collect_vec(),
            ));
        }
        columns.push((
            FEATURES,
            again
                .values()
                .map(|rules| features(&mut rules.iter().copied()))
                .chain(named)
                .collect(),
        ));
        Ok(Closing::of(columns))
    }
}

impl Closing {
    fn of(columns: Vec<(&str, Vec<String>)>) -> Self {
        let (mut model, mut rows) = (Model::default(), vec![Vec::new(); columns[0].1.len()]);
        for (name, cells) in columns {
            let values: indexmap::IndexSet<&String> =
                cells.iter().filter(|cell| !cell.is_empty()).collect();
            rows.iter_mut().zip(&cells).for_each(|(row, cell)| {
                row.push(values.get_index_of(cell).map_or(FREE, |at| at as Cell))
            });
            model.parameters.push(Parameter::plain(name, values));
        }
        Self { model, rows }
    }

    /// The number of runs.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there is no gap.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Prints the runs.
    pub fn write(&self, layout: Layout, out: &mut dyn Write) -> io::Result<()> {
        Array::of(&self.model, 0, self.rows.clone())
            .write(layout, out)
            .map(drop)
    }

    pub(super) fn as_json(&self) -> Vec<Value> {
        self.rows
            .iter()
            .map(|row| self.model.as_json(filled(row)))
            .collect()
    }

    pub(super) fn as_table(&self) -> Table {
        let row = |row: &Vec<Cell>| {
            let cells = filled(row).collect_vec();
            let (&(at, features), configuration) =
                cells.split_last().expect("every run is for a feature");
            vec![
                self.model.spell(configuration),
                self.model.value(at, features).into(),
            ]
        };
        Table {
            header: vec!["configuration", FEATURES],
            text_columns: vec![0, 1],
            rows: self.rows.iter().map(row).collect(),
        }
    }
}
