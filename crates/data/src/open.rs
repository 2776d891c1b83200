//! From SQL files to a pipeline.

use std::path::PathBuf;

use ctsel_base::error::{Error, Result};
use ctsel_base::text::{some_of, suggestion};
use ctsel_sql::{Dialect, Table};
use itertools::Itertools;

use super::duckdb::Duck;
use super::lower::{Lowerer, Refusal};
use super::options::Options;
use super::pipeline::{Pipeline, View};
use super::remark::Obstacle;
use super::source::{self, Source, Written};
use super::tree::{Plan, Query, Step};

impl Pipeline {
    /// Reads SQL files, and the `.sql` files of folders. None of their statements is run against
    /// any data.
    pub fn open(paths: &[PathBuf], options: &Options) -> Result<Self> {
        let source = Source::open(paths, options.dialect)?;
        let mut duck = Duck::start(&[])?;
        expect_known(&source, &options.views)?;

        let mut views = Vec::new();
        for view in &source.views {
            let is_named = options
                .views
                .iter()
                .any(|name| view.name.eq_ignore_ascii_case(name));
            if is_named || options.views.is_empty() {
                views.push(lowered_view(&source, &mut duck, view)?);
            }
        }
        expect_a_query(&views)?;

        let mut pipeline = Self {
            breaches: vec![Vec::new(); source.tables.len()],
            source,
            views,
            limits: options.limits,
        };
        for table in pipeline.used_tables() {
            pipeline.breaches[table] = breaches(&pipeline.source, &mut duck, table)?;
        }
        Ok(pipeline)
    }
}

/// Refuses a name that no view has.
fn expect_known(source: &Source, names: &[String]) -> Result<()> {
    let Some(name) = names.iter().find(|name| source.view(name).is_none()) else {
        return Ok(());
    };
    let known = source.views.iter().map(|view| &*view.name);
    Err(Error::usage(format!(
        "there is no view `{name}`{}\n  hint: the views are {}",
        suggestion(name, known.clone()),
        some_of(known)
    )))
}

/// Refuses views of which none has a plan.
fn expect_a_query(views: &[View]) -> Result<()> {
    if views.iter().any(|view| view.query.is_ok()) {
        return Ok(());
    }
    let obstacles = views.iter().filter_map(|view| view.query.as_ref().err());
    Err(Error::usage(format!(
        "{}\n  hint: rewrite that part, or give its result as a table",
        obstacles.unique().join("\n  ")
    )))
}

fn lowered_view(source: &Source, duck: &mut Duck, view: &source::View) -> Result<View> {
    let mut lowerer = Lowerer::new(source, duck, &view.written);
    let query = Refusal::split(lowerer.view(&view.name))?
        .map(|query| query.pruned())
        .and_then(|query| without_collation(&source.tables, query));
    Ok(View {
        name: view.name.clone(),
        query,
        columns: lowerer.columns,
        notes: lowerer.notes.into_iter().unique().collect(),
    })
}

/// Refuses a query that reads a column with COLLATE. In other dialects, DuckDB's rules hold anyway.
fn without_collation(tables: &[Table], query: Query) -> Result<Query, Obstacle> {
    for plan in query.plan.steps() {
        let Step::Scan { table, columns, .. } = &plan.step else {
            continue;
        };
        let table = &tables[*table];
        for (place, _) in columns {
            let column = &table.columns[*place];
            if column.is_collated && table.dialect == Dialect::Duckdb {
                return Err(Obstacle::Unsupported {
                    place: format!("{}:{}", table.path.display(), table.line),
                    what: format!("COLLATE on `{}`", column.name),
                });
            }
        }
    }
    Ok(query)
}

/// For each CHECK of a table, the plan of the rows that break it.
fn breaches(source: &Source, duck: &mut Duck, table: usize) -> Result<Vec<Plan>> {
    let definition = &source.tables[table];
    let written = Written {
        path: definition.path.clone(),
        dialect: definition.dialect,
        line: definition.line,
        offset: 0,
    };

    let mut plans = Vec::new();
    for check in &definition.checks {
        let breach = Lowerer::new(source, duck, &written).breach(table, check);
        match Refusal::split(breach)? {
            Ok(plan) => plans.push(plan),
            Err(obstacle) => {
                return Err(Error::usage(format!(
                    "{obstacle} in a CHECK\n  hint: leave that constraint out"
                )));
            }
        }
    }
    Ok(plans)
}
