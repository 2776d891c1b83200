//! Table definitions, with their types and constraints.

use std::path::PathBuf;

use ctsel_base::error::{Error, Result};
use sqlparser::ast::{
    AlterColumnOperation, AlterTableOperation, ColumnDef, ColumnOption, DataType, Expr,
    ForeignKeyConstraint, IndexColumn, RenameTableNameKind, Statement, TableConstraint,
};
use sqlparser::keywords::Keyword;

use super::{Dialect, Script, last_part};

#[derive(Debug, Clone, PartialEq)]
pub enum Type {
    /// With its least and its greatest value.
    Integer(i128, i128),
    /// With its digits in all, and those after the point.
    Decimal(u32, u32),
    /// With its bits.
    Float(u32),
    /// With its greatest length.
    Text(Option<u64>),
    Enum(Vec<String>),
    Boolean,
    Date,
    Time,
    /// MySQL's TIMESTAMP counts seconds since 1970 in 31 bits.
    Timestamp {
        ends_in_2038: bool,
    },
    List(Box<Type>),
    Other(String),
}

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    pub kind: Type,
    pub is_nullable: bool,
    /// Whether it has rules of its own for comparing text.
    pub is_collated: bool,
}

#[derive(Debug, Clone)]
pub struct Table {
    pub name: String,
    pub path: PathBuf,
    pub line: u64,
    pub dialect: Dialect,
    pub columns: Vec<Column>,
    /// The primary key, if there is one, comes first.
    pub keys: Vec<Vec<usize>>,
    pub references: Vec<Reference>,
    pub checks: Vec<Expr>,
    /// The columns that are computed from the others, each with its place among all.
    pub generated: Vec<(usize, String, Expr)>,
}

/// A foreign key. With no columns named in the other table, it means its primary key.
#[derive(Debug, Clone)]
pub struct Reference {
    pub columns: Vec<usize>,
    pub table: String,
    pub referred: Vec<String>,
}

impl Type {
    pub fn of(data_type: &DataType, dialect: Dialect) -> Self {
        Self::named(&data_type.to_string(), dialect)
    }

    pub fn named(written: &str, dialect: Dialect) -> Self {
        let name = written.to_uppercase();
        if let Some(element) = name
            .strip_suffix("[]")
            .or_else(|| name.strip_prefix("ARRAY<")?.strip_suffix('>'))
        {
            return Self::List(Box::new(Self::named(element, dialect)));
        }
        let arguments = written
            .split_once('(')
            .and_then(|(_, rest)| rest.rsplit_once(')'))
            .map_or("", |(inside, _)| inside);
        let numbers: Vec<u64> = arguments
            .split([',', ' '])
            .filter_map(|number| number.parse().ok())
            .collect();
        let integer = |bits: u32| match name.starts_with('U') || name.contains("UNSIGNED") {
            true => Self::Integer(0, (1 << bits) - 1),
            false => Self::Integer(-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        };
        match name.split(['(', ' ']).next().unwrap_or_default() {
            "TINYINT" | "UTINYINT" | "INT1" | "BYTE" => integer(8),
            "SMALLINT" | "USMALLINT" | "INT2" | "SHORT" | "SMALLSERIAL" => integer(16),
            "MEDIUMINT" => integer(24),
            "INT" | "INTEGER" | "UINTEGER" | "INT4" | "INT32" | "SERIAL" => integer(32),
            "BIGINT" | "UBIGINT" | "INT8" | "INT64" | "LONG" | "BIGSERIAL" | "SIGNED"
            | "UNSIGNED" => integer(64),
            "HUGEINT" => Self::Integer(-i128::MAX, i128::MAX),
            "DECIMAL" | "NUMERIC" | "DEC" | "NUMBER" => match numbers[..] {
                [digits @ 1..=1000, scale] if scale <= digits => {
                    Self::Decimal(digits as u32, scale as u32)
                }
                [digits @ 1..=1000] => Self::Decimal(digits as u32, 0),
                _ if matches!(dialect, Dialect::Spark | Dialect::Mysql) => Self::Decimal(10, 0),
                _ => Self::Decimal(18, 3),
            },
            "FLOAT" | "FLOAT4" | "REAL" => Self::Float(32),
            "DOUBLE" | "FLOAT8" | "FLOAT64" => Self::Float(64),
            "VARCHAR" | "CHAR" | "CHARACTER" | "NVARCHAR" | "NCHAR" | "VARCHAR2" | "BPCHAR"
            | "STRING" | "TEXT" | "MEDIUMTEXT" | "LONGTEXT" | "CLOB" => {
                Self::Text(numbers.first().copied())
            }
            "TINYTEXT" => Self::Text(Some(255)),
            "ENUM" => Self::Enum(
                arguments
                    .trim_matches('\'')
                    .split("', '")
                    .map(|name| name.replace("''", "'"))
                    .collect(),
            ),
            "BOOL" | "BOOLEAN" => Self::Boolean,
            "DATE" => Self::Date,
            "TIME" => Self::Time,
            "TIMESTAMP" => Self::Timestamp {
                ends_in_2038: dialect == Dialect::Mysql,
            },
            "TIMESTAMPTZ" | "TIMESTAMP_NTZ" | "DATETIME" => Self::Timestamp {
                ends_in_2038: false,
            },
            _ => Self::Other(name),
        }
    }
}

impl Table {
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.name.eq_ignore_ascii_case(name))
    }

    fn add_column(&mut self, definition: &ColumnDef, dialect: Dialect) -> Result<(), String> {
        let (at, name) = (self.columns.len(), definition.name.value.clone());
        if self.column(&name).is_some() {
            return Err(format!("`{}` has the column `{name}` twice", self.name));
        }
        for option in &definition.options {
            if let ColumnOption::Generated {
                generation_expr: Some(expr),
                ..
            } = &option.option
            {
                self.generated
                    .push((at + self.generated.len(), name, expr.clone()));
                return Ok(());
            }
        }
        self.columns.push(Column {
            name,
            kind: Type::Boolean,
            is_nullable: true,
            is_collated: false,
        });
        self.define(
            at,
            &definition.data_type,
            definition.options.iter().map(|it| &it.option),
            dialect,
        );
        Ok(())
    }

    fn define<'a>(
        &mut self,
        at: usize,
        kind: &DataType,
        options: impl IntoIterator<Item = &'a ColumnOption>,
        dialect: Dialect,
    ) {
        self.columns[at].kind = Type::of(kind, dialect);
        self.columns[at].is_nullable = !kind.to_string().to_uppercase().ends_with("SERIAL");
        for option in options {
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
    }

    fn alter(&mut self, operation: &AlterTableOperation, dialect: Dialect) -> Result<(), String> {
        use AlterTableOperation as A;
        match operation {
            A::AddConstraint { constraint, .. } => self.add_constraint(constraint)?,
            A::AddColumn { column_def, .. } => self.add_column(column_def, dialect)?,
            A::RenameTable {
                table_name: RenameTableNameKind::As(name) | RenameTableNameKind::To(name),
            } => self.name = last_part(name),
            A::RenameColumn {
                old_column_name,
                new_column_name,
            } => {
                let at = self.place(&old_column_name.value)?;
                self.columns[at].name.clone_from(&new_column_name.value);
            }
            A::ChangeColumn {
                old_name: old,
                new_name: new,
                data_type,
                options,
                ..
            }
            | A::ModifyColumn {
                col_name: old @ new,
                data_type,
                options,
                ..
            } => {
                let at = self.place(&old.value)?;
                self.columns[at].name.clone_from(&new.value);
                self.define(at, data_type, options, dialect);
            }
            A::AlterColumn { column_name, op } => {
                let at = self.place(&column_name.value)?;
                match op {
                    AlterColumnOperation::SetNotNull => self.columns[at].is_nullable = false,
                    AlterColumnOperation::DropNotNull => self.columns[at].is_nullable = true,
                    AlterColumnOperation::SetDataType { data_type, .. } => {
                        self.columns[at].kind = Type::of(data_type, dialect)
                    }
                    _ => {}
                }
            }
            A::DropColumn {
                column_names,
                if_exists,
                ..
            } => {
                for name in column_names {
                    match self.place(&name.value) {
                        Err(_) if *if_exists => {}
                        at => self.drop_column(at?),
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Its keys go with it.
    fn drop_column(&mut self, at: usize) {
        let remains = |columns: &mut Vec<usize>| {
            let remains = !columns.contains(&at);
            columns
                .iter_mut()
                .for_each(|column| *column -= usize::from(*column > at));
            remains
        };
        self.columns.remove(at);
        self.keys.retain_mut(remains);
        self.references.retain_mut(|key| remains(&mut key.columns));
    }

    fn add_constraint(&mut self, constraint: &TableConstraint) -> Result<(), String> {
        match constraint {
            TableConstraint::PrimaryKey(key) => {
                self.add_primary_key(self.find(named(&key.columns))?)
            }
            TableConstraint::Unique(key) => self.keys.push(self.find(named(&key.columns))?),
            TableConstraint::ForeignKey(key) => {
                self.add_reference(
                    self.find(key.columns.iter().map(|name| name.value.clone()).collect())?,
                    key,
                );
            }
            TableConstraint::Check(check) => self.checks.push((*check.expr).clone()),
            _ => {}
        }
        Ok(())
    }

    fn place(&self, name: &str) -> Result<usize, String> {
        self.column(name)
            .ok_or_else(|| format!("`{}` has no column `{name}`", self.name))
    }

    fn find(&self, names: Vec<String>) -> Result<Vec<usize>, String> {
        names.iter().map(|name| self.place(name)).collect()
    }

    fn add_primary_key(&mut self, columns: Vec<usize>) {
        columns
            .iter()
            .for_each(|&column| self.columns[column].is_nullable = false);
        self.keys.insert(0, columns);
    }

    fn add_reference(&mut self, columns: Vec<usize>, key: &ForeignKeyConstraint) {
        let referred = key
            .referred_columns
            .iter()
            .map(|name| name.value.clone())
            .collect();
        self.references.push(Reference {
            columns,
            table: last_part(&key.foreign_table),
            referred,
        });
    }
}

fn named(columns: &[IndexColumn]) -> Vec<String> {
    let name = |column: &IndexColumn| match &column.column.expr {
        Expr::Identifier(name) => name.value.clone(),
        // MySQL's key on the start of a column reads like a call.
        Expr::Function(call) => last_part(&call.name),
        other => other.to_string(),
    };
    columns.iter().map(name).collect()
}

/// The tables that scripts define by their columns.
pub fn tables(scripts: &[Script]) -> Result<Vec<Table>> {
    let mut tables: Vec<Table> = Vec::new();
    for script in scripts {
        if let Some(unparsed) = script
            .unparsed
            .iter()
            .find(|it| matches!(it.kind, Keyword::TABLE | Keyword::ALTER))
        {
            return Err(script.error(unparsed));
        }
        for (line, statement) in &script.statements {
            let added = add(&mut tables, statement, *line, script);
            added.map_err(|cause| {
                Error::input(&script.path, cause, "correct the definition").at_line(*line)
            })?;
        }
    }
    Ok(tables)
}

fn add(
    tables: &mut Vec<Table>,
    statement: &Statement,
    line: u64,
    script: &Script,
) -> Result<(), String> {
    let (path, dialect) = (script.path.clone(), script.dialect);
    let find = |tables: &[Table], name: &str| {
        tables
            .iter()
            .position(|table| table.name.eq_ignore_ascii_case(name))
    };
    match statement {
        Statement::CreateTable(create) if create.query.is_none() => {
            let (columns, keys, references, checks, generated) = Default::default();
            let mut table = Table {
                name: last_part(&create.name),
                path,
                line,
                dialect,
                columns,
                keys,
                references,
                checks,
                generated,
            };
            create
                .columns
                .iter()
                .try_for_each(|column| table.add_column(column, dialect))?;
            create
                .constraints
                .iter()
                .try_for_each(|constraint| table.add_constraint(constraint))?;
            match find(tables, &table.name) {
                _ if table.columns.is_empty() => {
                    return Err(format!("`{}` has no columns", table.name));
                }
                None => tables.push(table),
                Some(old) if create.or_replace => tables[old] = table,
                Some(_) if create.if_not_exists => {}
                Some(_) => return Err(format!("there are two tables named `{}`", table.name)),
            }
        }
        // An index on an expression, or on some rows, makes no key.
        Statement::CreateIndex(index)
            if let Some(at) = find(tables, &last_part(&index.table_name)) =>
        {
            let key = tables[at]
                .find(named(&index.columns))
                .ok()
                .filter(|_| index.predicate.is_none());
            tables[at].keys.extend(key);
        }
        Statement::AlterTable(alter) if let Some(at) = find(tables, &last_part(&alter.name)) => {
            alter
                .operations
                .iter()
                .try_for_each(|operation| tables[at].alter(operation, dialect))?;
        }
        _ => {}
    }
    Ok(())
}
