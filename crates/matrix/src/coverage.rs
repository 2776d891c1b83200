//! How much of a model a table of runs covers, what would complete it, and which of its rows can go.

use std::io::{self, Write};

use ctsel_base::amount::Micros;
use ctsel_base::error::Result;
use ctsel_base::table::{Format, Table, write_json};
use ctsel_base::text::{counted, grouped, percent};
use ctsel_solve::{Column, Problem, Question, Row, RowSet, Solver};
use itertools::Itertools;
use serde_json::json;

use super::allowed::Allowed;
use super::array::{Array, Layout};
use super::model::{Model, Parameter};
use super::options::Options;
use super::rows::Rows;
use super::space::Space;

/// The most pairs of a row and a combination that `reduce` hands to the solver.
const MOST_PAIRS: usize = 100_000_000;

/// The combinations that a table has and lacks.
pub struct Coverage<'a> {
    /// The combinations that the constraints allow.
    pub required: u64,
    /// Those of them that some row has.
    pub covered: u64,
    /// What the user should know.
    pub warnings: Vec<String>,
    model: &'a Model,
    strength: usize,
    space: Space,
    missing: Vec<bool>,
    table: &'a Rows,
    /// The rows that break no constraint.
    valid: Vec<usize>,
}

/// The rows of a table that keep its coverage.
pub struct Reduction {
    /// Their places among the rows, in order.
    pub kept: Vec<usize>,
    /// What was kept, and how near that is to the optimum.
    pub summary: String,
    written: Vec<Vec<String>>,
}

impl<'a> Coverage<'a> {
    /// Measures a table. A row that breaks a constraint counts for nothing.
    pub fn of(table: &'a Rows, model: &'a Model, strength: Option<usize>) -> Result<Self> {
        let strength = model.strength(strength)?;
        let (space, mut allowed) = (Space::of(model, strength)?, Allowed::new(model)?);
        let valid = table
            .cells
            .iter()
            .positions(|row| allowed.draft(row).is_some())
            .collect_vec();
        let rows = || valid.iter().map(|&row| &table.cells[row]);
        let mut missing = space.missing_from(rows());
        let mut present = missing.iter().filter(|is| !**is).count() as u64;
        allowed.keep_allowed(&space, &mut missing);
        // A row with a negative value says nothing about its positive combinations.
        if let Some(Ok(mut positive)) = model.positive().as_ref().map(Allowed::new) {
            let mut hidden = space.missing_from(rows().filter(|row| !model.has_negative(row)));
            positive.keep_allowed(&space, &mut hidden);
            for (missing, _) in missing
                .iter_mut()
                .zip(hidden)
                .filter(|(missing, is_hidden)| *is_hidden && !**missing)
            {
                (*missing, present) = (true, present - 1);
            }
        }
        let mut warnings = [&model.warnings[..], &table.warnings].concat();
        let broken = table.cells.len() - valid.len();
        warnings.extend((broken > 0).then(|| {
            format!(
                "{} not counted for breaking a constraint",
                counted(broken, "row")
            )
        }));
        let required = present + missing.iter().filter(|is| **is).count() as u64;
        Ok(Self {
            required,
            covered: present,
            warnings,
            model,
            strength,
            space,
            missing,
            table,
            valid,
        })
    }

    /// The figures in one line.
    pub fn summary(&self) -> String {
        let (rows, share) = (
            counted(self.valid.len(), "row"),
            percent(self.covered, self.required),
        );
        format!(
            "strength {}: {} of {} ({share}) in {rows}",
            self.strength,
            grouped(self.covered),
            counted(self.required, "combination")
        )
    }

    /// The missing combinations, as parameters and their values.
    pub fn missing(&self) -> impl Iterator<Item = Vec<(usize, u16)>> {
        self.space
            .marked(self.space.sets(), |combination| self.missing[combination])
    }

    /// Prints the figures, and up to `most` of the missing combinations.
    pub fn write(&self, most: usize, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let missing = self.missing().take(most);
        if format == Format::Json {
            let missing = missing.map(|cells| self.model.as_json(cells)).collect_vec();
            let Self {
                strength,
                required,
                covered,
                ..
            } = self;
            return write_json(
                &json!({"strength": strength, "rows": self.valid.len(), "required": required, "covered": covered, "missing": missing}),
                out,
            );
        }
        if format != Format::Csv {
            format.paragraph(out, &self.summary())?;
        }
        let rows = missing
            .map(|cells| vec![self.model.spell(&cells)])
            .collect_vec();
        let table = Table {
            header: vec!["missing"],
            text_columns: vec![0],
            rows,
        };
        if table.rows.is_empty() && format != Format::Csv {
            Ok(())
        } else {
            table.write(format, out)
        }
    }

    /// Few more rows that complete the table.
    pub fn extension(&self, options: &Options) -> Result<Array<'a>> {
        let existing = self
            .valid
            .iter()
            .map(|&row| self.table.cells[row].clone())
            .collect_vec();
        Ok(Array::of(
            self.model,
            self.strength,
            self.model
                .extension(self.strength, &existing, &[], options)?,
        ))
    }

    /// The cheapest rows that have all that the table has. A row with no time costs the median.
    pub fn reduction(&self, solver: Solver) -> Result<Reduction> {
        if self.valid.len() * self.space.sets().len() > MOST_PAIRS {
            let cause = format!(
                "the rows hold more than the limit of {} combinations between them",
                grouped(MOST_PAIRS as u64)
            );
            return Err(self
                .model
                .error(cause, "lower the strength, or reduce the table in parts"));
        }
        let rows = || self.valid.iter().map(|&row| &self.table.cells[row]);
        let absent = self.space.missing_from(rows());
        let hidden = self
            .space
            .missing_from(rows().filter(|row| !self.model.has_negative(row)));
        let times = self.table.times.iter().flatten().sorted().collect_vec();
        let usual = times
            .get(times.len().saturating_sub(1) / 2)
            .map_or(1, |time| time.0);
        let column = |&row: &usize| {
            let (cells, is_negative) = (
                &self.table.cells[row],
                self.model.has_negative(&self.table.cells[row]),
            );
            let found = self
                .space
                .sets()
                .filter_map(|set| self.space.find(set, cells));
            let rows = RowSet::from_sorted(
                found
                    .filter(|&at| !is_negative || hidden[at])
                    .map(|at| at as u32)
                    .collect_vec(),
            );
            Column {
                rows,
                cost: self.table.times[row].map_or(usual, |time| time.0).max(1),
                ..Column::default()
            }
        };
        let demands = absent.iter().map(|&is_absent| Row {
            weight: (!is_absent).into(),
            demand: (!is_absent).into(),
        });
        let problem = Problem {
            rows: demands.collect(),
            columns: self.valid.iter().map(column).collect(),
            setups: Vec::new(),
        };
        let solution = problem
            .solve(&Question::LeastCost(problem.total_value()), solver)
            .expect("all rows are a cover");
        let kept = solution
            .columns()
            .iter()
            .map(|&column| self.valid[column])
            .sorted()
            .collect_vec();
        let (cost, spell) = (problem.cost_of(&solution.columns()), |cost: u64| {
            if times.is_empty() {
                counted(cost, "row")
            } else {
                Micros(cost).to_string()
            }
        });
        let mut summary = format!(
            "kept {} of {}",
            grouped(kept.len() as u64),
            counted(self.table.cells.len(), "row")
        );
        if !times.is_empty() {
            summary += &format!(
                ", which take {} of {}",
                spell(cost),
                spell(problem.columns.iter().map(|column| column.cost).sum())
            );
        }
        summary += &match solution.bound {
            Some(bound) if bound < cost => format!("; no choice is under {}", spell(bound)),
            bound => bound.map_or("", |_| "; optimal").into(),
        };
        let written = [0]
            .into_iter()
            .chain(kept.iter().map(|row| row + 1))
            .map(|row| self.table.written[row].clone())
            .collect_vec();
        Ok(Reduction {
            kept,
            summary,
            written,
        })
    }
}

impl Reduction {
    /// Prints the rows with all of their columns.
    pub fn write(&self, layout: Layout, out: &mut dyn Write) -> io::Result<()> {
        let (header, rows) = self.written.split_first().expect("the header comes first");
        // Each column is one value whose names, printed in turn, are its cells.
        let column = |(at, name): (usize, &String)| {
            let mut parameter = Parameter::plain(name, [""]);
            parameter.values[0].names = rows.iter().map(|row| row[at].clone()).collect();
            parameter
        };
        let model = Model {
            parameters: header.iter().enumerate().map(column).collect(),
            ..Model::default()
        };
        Array::of(&model, 0, vec![vec![0; header.len()]; rows.len()])
            .write(layout, out)
            .map(drop)
    }
}
