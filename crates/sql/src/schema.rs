//! The tables that scripts define, found by applying their statements in order.

use ctsel_base::error::{Error, Result};
use sqlparser::ast::{AlterTable, CreateIndex, CreateTable, Statement};

use crate::dialect::Dialect;
use crate::name::last_part;
use crate::script::{Parsed, Script};
use crate::subject::Subject;
use crate::table::{Mistake, Table};

/// The tables that scripts define by their columns.
///
/// A statement about a table must parse, since a constraint that is missed would allow wrong rows.
pub fn tables(scripts: &[Script]) -> Result<Vec<Table>> {
    let mut schema = Schema::default();
    for script in scripts {
        for unparsed in &script.unparsed {
            if unparsed.subject == Subject::Table {
                return Err(script.error(unparsed));
            }
        }

        for parsed in &script.statements {
            if let Err(mistake) = schema.apply(parsed, script) {
                let error = Error::input(&script.path, mistake, "correct the definition");
                return Err(error.at_line(parsed.line));
            }
        }
    }
    Ok(schema.tables)
}

#[derive(Default)]
struct Schema {
    tables: Vec<Table>,
}

impl Schema {
    fn apply(&mut self, parsed: &Parsed, script: &Script) -> Result<(), Mistake> {
        match &parsed.statement {
            Statement::CreateTable(create) if create.query.is_none() => {
                let table = created_table(create, parsed.line, script)?;
                self.add_table(table, create)?;
            }
            Statement::CreateIndex(index) => self.add_unique_index(index),
            Statement::AlterTable(alter) => self.alter(alter, script.dialect)?,
            _ => {}
        }
        Ok(())
    }

    fn find(&mut self, name: &str) -> Option<&mut Table> {
        self.tables
            .iter_mut()
            .find(|table| table.name.eq_ignore_ascii_case(name))
    }

    fn add_table(&mut self, table: Table, create: &CreateTable) -> Result<(), Mistake> {
        match self.find(&table.name) {
            None => self.tables.push(table),
            Some(old) if create.or_replace => *old = table,
            Some(_) if create.if_not_exists => {}
            Some(_) => return Err(Mistake::RepeatedTable(table.name)),
        }
        Ok(())
    }

    /// A script holds no index that is not unique.
    fn add_unique_index(&mut self, index: &CreateIndex) {
        // An index on some rows, or on an expression, makes no key.
        if index.predicate.is_none()
            && let Some(table) = self.find(&last_part(&index.table_name))
            && let Ok(key) = table.places(&index.columns)
        {
            table.keys.push(key);
        }
    }

    fn alter(&mut self, alter: &AlterTable, dialect: Dialect) -> Result<(), Mistake> {
        if let Some(table) = self.find(&last_part(&alter.name)) {
            for operation in &alter.operations {
                table.alter(operation, dialect)?;
            }
        }
        Ok(())
    }
}

fn created_table(create: &CreateTable, line: u64, script: &Script) -> Result<Table, Mistake> {
    let mut table = Table {
        name: last_part(&create.name),
        path: script.path.clone(),
        line,
        dialect: script.dialect,
        columns: Vec::new(),
        keys: Vec::new(),
        references: Vec::new(),
        checks: Vec::new(),
        generated: Vec::new(),
    };
    for column in &create.columns {
        table.add_column(column, script.dialect)?;
    }
    for constraint in &create.constraints {
        table.add_constraint(constraint)?;
    }

    if table.columns.is_empty() {
        return Err(Mistake::NoColumns(table.name));
    }
    Ok(table)
}
