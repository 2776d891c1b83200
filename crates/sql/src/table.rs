//! A table's columns and constraints, and how the parts of a statement change them.

use std::path::PathBuf;

use sqlparser::ast::{
    AlterColumnOperation, AlterTableOperation, ColumnDef, ColumnOption, DataType, Expr,
    ForeignKeyConstraint, Ident, IndexColumn, RenameTableNameKind, TableConstraint,
};

use crate::column_type::Type;
use crate::dialect::Dialect;
use crate::name::last_part;

/// A column whose values are stored.
#[derive(Debug, Clone)]
pub struct Column {
    /// Its name, without quotes.
    pub name: String,
    /// The values that it holds.
    pub kind: Type,
    /// Whether it may hold NULL.
    pub is_nullable: bool,
    /// Whether it has rules of its own for comparing text.
    pub is_collated: bool,
}

/// A column that is computed from the others.
#[derive(Debug, Clone)]
pub struct GeneratedColumn {
    /// Its place among all columns, stored and generated.
    pub place: usize,
    /// Its name, without quotes.
    pub name: String,
    /// What computes it.
    pub expr: Expr,
}

/// A foreign key.
#[derive(Debug, Clone)]
pub struct Reference {
    /// The places of its columns in its own table.
    pub columns: Vec<usize>,
    /// The name of the other table.
    pub table: String,
    /// The names of the columns there. With none, it means the primary key.
    pub referred: Vec<String>,
}

/// A table, as the statements so far define it.
#[derive(Debug, Clone)]
pub struct Table {
    /// Its name, without its schema and its quotes.
    pub name: String,
    /// The file that creates it.
    pub path: PathBuf,
    /// The line of its CREATE TABLE.
    pub line: u64,
    /// The dialect of that file.
    pub dialect: Dialect,
    /// Its stored columns.
    pub columns: Vec<Column>,
    /// The places of the columns of each unique key. The primary key, if there is one, comes first.
    pub keys: Vec<Vec<usize>>,
    /// Its foreign keys.
    pub references: Vec<Reference>,
    /// The conditions of its CHECK constraints.
    pub checks: Vec<Expr>,
    /// Its generated columns.
    pub generated: Vec<GeneratedColumn>,
}

/// Why a definition makes no sense.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Mistake {
    #[error("`{table}` has the column `{column}` twice")]
    RepeatedColumn { table: String, column: String },
    #[error("`{table}` has no column `{column}`")]
    UnknownColumn { table: String, column: String },
    #[error("`{0}` has no columns")]
    NoColumns(String),
    #[error("there are two tables named `{0}`")]
    RepeatedTable(String),
}

impl Table {
    /// The place of the stored column with this name, in any letter case.
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.name.eq_ignore_ascii_case(name))
    }

    /// The same for a column that must be there.
    fn place(&self, name: &str) -> Result<usize, Mistake> {
        self.column(name).ok_or_else(|| Mistake::UnknownColumn {
            table: self.name.clone(),
            column: name.to_owned(),
        })
    }

    /// The places of the columns of a key or an index.
    pub(crate) fn places(&self, columns: &[IndexColumn]) -> Result<Vec<usize>, Mistake> {
        let names = columns.iter().map(indexed_name);
        names.map(|name| self.place(&name)).collect()
    }

    pub(crate) fn add_column(
        &mut self,
        definition: &ColumnDef,
        dialect: Dialect,
    ) -> Result<(), Mistake> {
        let name = definition.name.value.clone();
        if self.column(&name).is_some() {
            return Err(Mistake::RepeatedColumn {
                table: self.name.clone(),
                column: name,
            });
        }

        let at = self.columns.len();
        let options = definition.options.iter().map(|named| &named.option);
        if let Some(expr) = options.clone().find_map(generating_expr) {
            self.generated.push(GeneratedColumn {
                place: at + self.generated.len(),
                name,
                expr: expr.clone(),
            });
            return Ok(());
        }

        self.columns.push(Column {
            name,
            kind: Type::of(&definition.data_type, dialect),
            is_nullable: !is_serial(&definition.data_type),
            is_collated: false,
        });
        for option in options {
            self.add_option(at, option);
        }
        Ok(())
    }

    fn add_option(&mut self, at: usize, option: &ColumnOption) {
        match option {
            ColumnOption::Collation(_) => self.columns[at].is_collated = true,
            ColumnOption::NotNull => self.columns[at].is_nullable = false,
            ColumnOption::PrimaryKey(_) => self.add_primary_key(vec![at]),
            ColumnOption::Unique(_) => self.keys.push(vec![at]),
            ColumnOption::ForeignKey(key) => self.add_reference(vec![at], key),
            ColumnOption::Check(check) => self.checks.push((*check.expr).clone()),
            _ => {}
        }
    }

    pub(crate) fn add_constraint(&mut self, constraint: &TableConstraint) -> Result<(), Mistake> {
        match constraint {
            TableConstraint::PrimaryKey(key) => {
                let columns = self.places(&key.columns)?;
                self.add_primary_key(columns);
            }
            TableConstraint::Unique(key) => {
                let columns = self.places(&key.columns)?;
                self.keys.push(columns);
            }
            TableConstraint::ForeignKey(key) => {
                let mut columns = Vec::new();
                for name in &key.columns {
                    columns.push(self.place(&name.value)?);
                }
                self.add_reference(columns, key);
            }
            TableConstraint::Check(check) => self.checks.push((*check.expr).clone()),
            _ => {}
        }
        Ok(())
    }

    fn add_primary_key(&mut self, columns: Vec<usize>) {
        for &column in &columns {
            self.columns[column].is_nullable = false;
        }
        self.keys.insert(0, columns);
    }

    fn add_reference(&mut self, columns: Vec<usize>, key: &ForeignKeyConstraint) {
        let referred = key.referred_columns.iter().map(|name| name.value.clone());
        self.references.push(Reference {
            columns,
            table: last_part(&key.foreign_table),
            referred: referred.collect(),
        });
    }

    /// Applies one operation of an ALTER TABLE. Those that bear on no value are passed over.
    pub(crate) fn alter(
        &mut self,
        operation: &AlterTableOperation,
        dialect: Dialect,
    ) -> Result<(), Mistake> {
        match operation {
            AlterTableOperation::AddConstraint { constraint, .. } => {
                self.add_constraint(constraint)?
            }
            AlterTableOperation::AddColumn { column_def, .. } => {
                self.add_column(column_def, dialect)?
            }
            AlterTableOperation::RenameTable { table_name } => {
                let (RenameTableNameKind::As(name) | RenameTableNameKind::To(name)) = table_name;
                self.name = last_part(name);
            }
            AlterTableOperation::RenameColumn {
                old_column_name,
                new_column_name,
            } => {
                self.rename_column(old_column_name, new_column_name)?;
            }
            AlterTableOperation::ChangeColumn {
                old_name,
                new_name,
                data_type,
                options,
                ..
            } => {
                let at = self.rename_column(old_name, new_name)?;
                self.redefine_column(at, data_type, options, dialect);
            }
            AlterTableOperation::ModifyColumn {
                col_name,
                data_type,
                options,
                ..
            } => {
                // The name takes the letter case that it has here.
                let at = self.rename_column(col_name, col_name)?;
                self.redefine_column(at, data_type, options, dialect);
            }
            AlterTableOperation::AlterColumn { column_name, op } => {
                let at = self.place(&column_name.value)?;
                self.columns[at].alter(op, dialect);
            }
            AlterTableOperation::DropColumn {
                column_names,
                if_exists,
                ..
            } => {
                for name in column_names {
                    match self.place(&name.value) {
                        Ok(at) => self.drop_column(at),
                        Err(_) if *if_exists => {}
                        Err(mistake) => return Err(mistake),
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns the column's place.
    fn rename_column(&mut self, old: &Ident, new: &Ident) -> Result<usize, Mistake> {
        let at = self.place(&old.value)?;
        self.columns[at].name.clone_from(&new.value);
        Ok(at)
    }

    fn redefine_column(
        &mut self,
        at: usize,
        data_type: &DataType,
        options: &[ColumnOption],
        dialect: Dialect,
    ) {
        self.columns[at].kind = Type::of(data_type, dialect);
        self.columns[at].is_nullable = !is_serial(data_type);
        for option in options {
            self.add_option(at, option);
        }
    }

    /// The keys that have the column go with it. In the others, each later column moves up.
    fn drop_column(&mut self, at: usize) {
        self.columns.remove(at);
        self.keys.retain(|key| !key.contains(&at));
        self.references.retain(|key| !key.columns.contains(&at));

        let foreign_keys = self.references.iter_mut().map(|key| &mut key.columns);
        for column in self.keys.iter_mut().chain(foreign_keys).flatten() {
            if *column > at {
                *column -= 1;
            }
        }
    }
}

impl Column {
    fn alter(&mut self, operation: &AlterColumnOperation, dialect: Dialect) {
        match operation {
            AlterColumnOperation::SetNotNull => self.is_nullable = false,
            AlterColumnOperation::DropNotNull => self.is_nullable = true,
            AlterColumnOperation::SetDataType { data_type, .. } => {
                self.kind = Type::of(data_type, dialect);
            }
            _ => {}
        }
    }
}

/// A SERIAL column is NOT NULL without saying so.
fn is_serial(data_type: &DataType) -> bool {
    data_type.to_string().to_uppercase().ends_with("SERIAL")
}

fn generating_expr(option: &ColumnOption) -> Option<&Expr> {
    match option {
        ColumnOption::Generated {
            generation_expr, ..
        } => generation_expr.as_ref(),
        _ => None,
    }
}

fn indexed_name(column: &IndexColumn) -> String {
    match &column.column.expr {
        Expr::Identifier(name) => name.value.clone(),
        // MySQL's key on the start of a column reads like a call.
        Expr::Function(call) => last_part(&call.name),
        other => other.to_string(),
    }
}
