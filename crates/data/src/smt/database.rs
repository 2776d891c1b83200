//! Rows of unknowns that meet their tables' constraints.

use std::collections::BTreeMap;

use ctsel_sql::Column;
use itertools::Itertools;

use super::formula::{Formula, Rank, TooLarge};
use super::terms::{Sort, TRUE, Term};
use super::value::UnknownRow;
use crate::kind::Kind;
use crate::pipeline::ForeignKey;
use crate::rows::Dataset;

impl Formula<'_> {
    /// Gives the tables the rows that are `given`, and this many that may be added.
    pub fn add_rows(
        &mut self,
        sizes: &BTreeMap<usize, usize>,
        given: &Dataset,
    ) -> Result<(), TooLarge> {
        let tables = self.pipeline.tables();
        for (&table, &size) in sizes {
            let mut rows = Vec::new();
            for row in given.of(table) {
                let value = |(cell, column): (&Option<String>, &Column)| {
                    self.literal(cell.as_deref(), &Kind::of(&column.kind))
                };
                rows.push(UnknownRow {
                    is_present: TRUE,
                    values: row.iter().zip(&tables[table].columns).map(value).collect(),
                    variables: Vec::new(),
                });
            }
            for _ in 0..size {
                let is_present = self.terms.variable(Sort::Bool);
                let (values, variables) = tables[table]
                    .columns
                    .iter()
                    .map(|column| self.cell(column))
                    .map(|cell| (cell.value, cell.variables))
                    .unzip();
                let (is_absent, follows) = (
                    self.terms.not(is_present),
                    self.terms
                        .implies(is_present, rows.last().map_or(TRUE, |row| row.is_present)),
                );
                self.wish(None, Rank::Few, is_absent);
                self.require(follows);
                rows.push(UnknownRow {
                    is_present,
                    values,
                    variables,
                });
            }
            self.tables.insert(table, rows);
        }
        sizes.keys().try_for_each(|&table| self.constrain(table))
    }

    fn constrain(&mut self, table: usize) -> Result<(), TooLarge> {
        let (rows, pipeline) = (self.tables[&table].clone(), self.pipeline);
        for (at, row) in rows
            .iter()
            .enumerate()
            .filter(|(_, row)| !row.variables.is_empty())
        {
            for (other, key) in rows[..at]
                .iter()
                .cartesian_product(&pipeline.tables()[table].keys)
            {
                let clash = self.agree(row, key, other, key);
                self.forbid(clash);
            }
            for ForeignKey {
                columns,
                parent,
                referred,
            } in pipeline.references(table)
            {
                // A row that names itself, or a later one, could not be loaded.
                let parents = if parent == table {
                    rows[..at].to_vec()
                } else {
                    self.tables[&parent].clone()
                };
                let mut excuses = parents
                    .iter()
                    .map(|other| self.agree(row, columns, other, &referred))
                    .collect_vec();
                excuses.extend(
                    columns
                        .iter()
                        .map(|&column| row.values[column].null)
                        .chain([self.terms.not(row.is_present)]),
                );
                let holds = self.terms.any(excuses);
                self.require(holds);
            }
        }
        let breaches = self.has_row(&pipeline.breaches[table])?;
        self.forbid(breaches);
        Ok(())
    }

    /// Whether both rows are there, with equal values that are not NULL.
    fn agree(
        &mut self,
        row: &UnknownRow,
        columns: &[usize],
        other: &UnknownRow,
        others: &[usize],
    ) -> Term {
        let mut parts = vec![row.is_present, other.is_present];
        for (&own, &others) in columns.iter().zip(others) {
            let equal = self.compare("=", &row.values[own], &other.values[others]);
            parts.push(self.is_true(&equal));
        }
        self.terms.all(parts)
    }
}
