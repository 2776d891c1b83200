//! The user's own SQL, as a check on the plans that were made from it. It only ever sees rows that ctsel holds.

use std::ops::ControlFlow;

use ctsel_base::error::Result;
use ctsel_sql::Dialect;
use itertools::Itertools;
use sqlparser::ast::{VisitMut, visit_relations_mut};

use super::duckdb::{Answer, Duck};
use super::emit::name;
use super::pipeline::Pipeline;
use super::remark::NoteKind;
use super::rows::Row;
use super::tree::{Query, Step};

/// SQL on one line, so that none of it can be a command to the program, and with tables by their bare names.
fn local(mut sql: impl VisitMut + std::fmt::Display) -> Option<String> {
    let _ = visit_relations_mut(&mut sql, |table| {
        table.0.drain(..table.0.len().saturating_sub(1));
        ControlFlow::<()>::Continue(())
    });
    Some(sql.to_string()).filter(|sql| !sql.contains(char::is_control))
}

/// Defines the macros and views of DuckDB's dialect, as far as DuckDB takes them.
pub(super) fn define(pipeline: &Pipeline, duck: &mut Duck) -> Result<()> {
    let source = &pipeline.source;
    let macros = source
        .functions
        .iter()
        .sorted_by_key(|(_, function)| function.written.line)
        .filter_map(|(macro_name, function)| {
            let parameter = |(name, default): &(String, Option<_>)| {
                default
                    .as_ref()
                    .map_or(Some(name.clone()), |default: &sqlparser::ast::Expr| {
                        Some(format!("{name} := {}", local(default.clone())?))
                    })
            };
            let parameters: Vec<String> = function
                .parameters
                .iter()
                .map(parameter)
                .collect::<Option<_>>()?;
            let body = local(
                function
                    .body
                    .clone()
                    .ok()
                    .filter(|_| function.written.dialect == Dialect::Duckdb)?,
            )?;
            Some(format!(
                "CREATE MACRO {}({}) AS {body}",
                name(macro_name),
                parameters.join(", ")
            ))
            .filter(|_| {
                function
                    .parameters
                    .iter()
                    .all(|it| it.0.chars().all(|c| c.is_alphanumeric() || c == '_'))
            })
        });
    let views = source
        .views
        .iter()
        .filter(|view| view.written.dialect == Dialect::Duckdb)
        .filter_map(|view| {
            let columns = if view.columns.is_empty() {
                String::new()
            } else {
                format!(
                    "({})",
                    view.columns.iter().map(|column| name(column)).format(", ")
                )
            };
            Some(format!(
                "CREATE VIEW {}{columns} AS {}",
                name(&view.name),
                local(view.query.clone().ok()?)?
            ))
        });
    // One may need another that comes later.
    let mut waiting = macros.chain(views).collect_vec();
    loop {
        let mut failed = Vec::new();
        for statement in &waiting {
            failed.extend(duck.rows(statement)?.is_err().then(|| statement.clone()));
        }
        if failed.len() == std::mem::replace(&mut waiting, failed).len() {
            return Ok(());
        }
    }
}

/// What the view as it was written gives on the rows that are loaded, unless DuckDB could not define it.
pub(super) fn result(
    duck: &mut Duck,
    view: &str,
    query: &Query,
) -> Result<Option<Answer<Vec<Row>>>> {
    let is_undefined = |error: &String| {
        ["Catalog Error", "Binder Error"]
            .iter()
            .any(|kind| error.starts_with(kind))
    };
    let answer = duck.fingerprint(&format!("FROM {}", name(view)), query)?;
    Ok(Some(answer).filter(|answer| !answer.as_ref().is_err_and(is_undefined)))
}

/// Whether the view as it was written gives another result than its plan does, on the rows that are loaded.
pub(super) fn disagrees(
    pipeline: &Pipeline,
    duck: &mut Duck,
    view: &str,
    query: &Query,
) -> Result<bool> {
    let depends_on_order = query.plan.steps().iter().any(|plan| match &plan.step {
        Step::Group { aggregates, .. } => aggregates
            .iter()
            .any(|(_, aggregate)| aggregate.depends_on_order()),
        step => matches!(step, Step::Limit(..)),
    });
    let is_of_today = pipeline.views.iter().any(|it| {
        it.name == view
            && it
                .notes
                .iter()
                .any(|note| note.kind == NoteKind::ReadsClock)
    });
    if depends_on_order || is_of_today {
        return Ok(false);
    }
    let Some(written) = result(duck, view, query)? else {
        return Ok(false);
    };
    Ok(written != duck.result(pipeline.tables(), query)?)
}
