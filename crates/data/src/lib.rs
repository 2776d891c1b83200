//! A few rows that take every path of a SQL pipeline. This runs the programs `z3` and `duckdb`.

mod cover;
mod duckdb;
mod emit;
mod expr;
mod faults;
mod folder;
mod gather;
mod load;
mod lower;
mod original;
mod paths;
mod plan;
mod program;
mod real;
mod reduce;
mod report;
mod rows;
mod sites;
mod smt;
mod source;
mod verdict;

use std::path::PathBuf;

use ctsel_base::error::{Error, Result};
use ctsel_base::text::{some_of, suggestion};
use ctsel_sql::{Dialect, Table};
use duckdb::Duck;
pub use folder::TestData;
use itertools::Itertools;
use lower::{Lowerer, Refusal};
use plan::{Plan, Query, Step};
pub use report::{End, FaultKind, FaultReport, PathReport, Report, Status, ViewReport};
use source::Source;

/// What to read, and how far to go.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The views to work on, or else all.
    pub views: Vec<String>,
    /// By default, the first in which a file parses.
    pub dialect: Option<Dialect>,
    /// The bounds of the search.
    pub limits: Limits,
}

/// The bounds of the search.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The most elements of a list, and the size up to which groups are tried; 2 by default.
    pub elements: usize,
    /// Past this many paths to one point, further choices are no longer combined with them; 32 by default.
    pub paths: usize,
    /// Multiplies the work that Z3 may spend on one question; 1 by default.
    pub effort: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            elements: 2,
            paths: 32,
            effort: 1.0,
        }
    }
}

/// Tables, and the views that are computed from them.
pub struct Pipeline {
    source: Source,
    views: Vec<View>,
    /// For each table: plans that have a row if one of its rows breaks a CHECK.
    breaches: Vec<Vec<Plan>>,
    limits: Limits,
}

struct View {
    name: String,
    /// Or else the construct that is not supported.
    query: Result<Query, String>,
    /// The highest number of a column.
    columns: usize,
    notes: Vec<String>,
}

impl Pipeline {
    /// Reads SQL files, and the `.sql` files of folders. None of their statements is run against any data.
    pub fn open(paths: &[PathBuf], options: &Options) -> Result<Self> {
        let (source, mut duck) = (Source::open(paths, options.dialect)?, Duck::start(&[])?);
        if let Some(name) = options
            .views
            .iter()
            .find(|name| source.view(name).is_none())
        {
            let names = || source.views.iter().map(|view| &*view.name);
            return Err(Error::usage(format!(
                "there is no view `{name}`{}\n  hint: the views are {}",
                suggestion(name, names()),
                some_of(names())
            )));
        }
        let mut views = Vec::new();
        for view in source.views.iter().filter(|view| {
            options.views.is_empty()
                || options
                    .views
                    .iter()
                    .any(|name| view.name.eq_ignore_ascii_case(name))
        }) {
            let mut lowerer = Lowerer::new(&source, &mut duck, &view.written);
            let query = Refusal::split(lowerer.view(&view.name))?.map(|query| query.pruned());
            let query =
                query.and_then(|query| collation(&source.tables, &query).map_or(Ok(query), Err));
            views.push(View {
                name: view.name.clone(),
                query,
                columns: lowerer.columns,
                notes: lowerer.notes.into_iter().unique().collect(),
            });
        }
        if views.iter().all(|view| view.query.is_err()) {
            let causes = views
                .iter()
                .filter_map(|view| view.query.as_ref().err())
                .unique()
                .join("\n  ");
            return Err(Error::usage(format!(
                "{causes}\n  hint: rewrite that part, or give its result as a table"
            )));
        }
        let mut pipeline = Self {
            breaches: vec![Vec::new(); source.tables.len()],
            source,
            views,
            limits: options.limits,
        };
        for table in pipeline.used_tables() {
            let Table {
                checks,
                path,
                line,
                dialect,
                ..
            } = &pipeline.source.tables[table];
            let written = source::Written {
                path: path.clone(),
                dialect: *dialect,
                line: *line,
                offset: 0,
            };
            for check in checks {
                let breach = Refusal::split(
                    Lowerer::new(&pipeline.source, &mut duck, &written).breach(table, check),
                )?;
                pipeline.breaches[table].push(breach.map_err(|cause| {
                    Error::usage(format!(
                        "{cause} in a CHECK\n  hint: leave that constraint out"
                    ))
                })?);
            }
        }
        Ok(pipeline)
    }

    fn tables(&self) -> &[Table] {
        &self.source.tables
    }

    fn queries(&self) -> impl Iterator<Item = (usize, &Query)> {
        self.views
            .iter()
            .enumerate()
            .filter_map(|(at, view)| Some((at, view.query.as_ref().ok()?)))
    }

    fn used_tables(&self) -> Vec<usize> {
        self.with_parents(self.queries().flat_map(|(_, query)| query.plan.tables()))
    }

    /// These tables, and those that their foreign keys lead to.
    fn with_parents(&self, tables: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let (mut found, mut waiting) = (std::collections::BTreeSet::new(), Vec::from_iter(tables));
        while let Some(table) = waiting.pop() {
            if found.insert(table) {
                waiting.extend(self.references(table).map(|it| it.1));
            }
        }
        found.into_iter().collect()
    }

    /// The foreign keys of a table to tables that are known: its columns, the other table, and that one's columns.
    fn references(&self, table: usize) -> impl Iterator<Item = (&[usize], usize, Vec<usize>)> {
        self.tables()[table].references.iter().filter_map(|key| {
            let (at, parent) = self
                .tables()
                .iter()
                .find_position(|parent| parent.name.eq_ignore_ascii_case(&key.table))?;
            let referred = if key.referred.is_empty() {
                parent.keys.first().cloned()
            } else {
                key.referred
                    .iter()
                    .map(|name| parent.column(name))
                    .collect()
            };
            Some((&key.columns[..], at, referred?))
        })
    }
}

/// The refusal of a query that reads a column with COLLATE. In other dialects, DuckDB's rules hold anyway.
fn collation(tables: &[Table], query: &Query) -> Option<String> {
    query.plan.steps().iter().find_map(|plan| {
        let Step::Scan { table, columns, .. } = &plan.step else {
            return None;
        };
        let Table {
            columns: all,
            path,
            line,
            dialect,
            ..
        } = &tables[*table];
        let column = columns
            .iter()
            .map(|it| &all[it.0])
            .find(|it| it.is_collated && *dialect == Dialect::Duckdb)?;
        Some(format!(
            "{}:{line}: COLLATE on `{}` is not supported",
            path.display(),
            column.name
        ))
    })
}
