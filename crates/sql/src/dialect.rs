//! The flavours of SQL that are read.

use sqlparser::dialect::{DuckDbDialect, MySqlDialect, PostgreSqlDialect, SparkSqlDialect};

/// A flavour of SQL.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    /// DuckDB.
    Duckdb,
    /// Spark SQL.
    Spark,
    /// PostgreSQL.
    Postgres,
    /// MySQL and MariaDB.
    Mysql,
}

impl Dialect {
    /// Every dialect, in the order in which they are tried on a file.
    pub(crate) const ALL: [Self; 4] = [Self::Duckdb, Self::Spark, Self::Postgres, Self::Mysql];

    pub(crate) fn grammar(self) -> &'static dyn sqlparser::dialect::Dialect {
        match self {
            Self::Duckdb => &DuckDbDialect,
            Self::Spark => &SparkSqlDialect {},
            Self::Postgres => &PostgreSqlDialect {},
            Self::Mysql => &MySqlDialect {},
        }
    }
}
