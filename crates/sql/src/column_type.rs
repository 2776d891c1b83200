//! The types of columns, by the values that they hold.

use sqlparser::ast::DataType;

use crate::dialect::Dialect;

/// The values that a column can hold.
#[derive(Debug, Clone, PartialEq)]
pub enum Type {
    /// Whole numbers.
    Integer {
        /// The least value.
        least: i128,
        /// The greatest value.
        greatest: i128,
    },
    /// Exact fractions.
    Decimal {
        /// The digits in all.
        digits: u32,
        /// The digits after the point.
        scale: u32,
    },
    /// Floating-point numbers of this many bits.
    Float(u32),
    /// Text, with its greatest length if it has one.
    Text(Option<u64>),
    /// One of these names.
    Enum(Vec<String>),
    /// True or false.
    Boolean,
    /// A day.
    Date,
    /// A time of day.
    Time,
    /// A day and a time.
    Timestamp {
        /// MySQL's TIMESTAMP counts seconds since 1970 in 31 bits.
        ends_in_2038: bool,
    },
    /// A list of values of this type.
    List(Box<Type>),
    /// Any other type, by its name in upper case.
    Other(String),
}

impl Type {
    /// The type that the parser read.
    pub fn of(data_type: &DataType, dialect: Dialect) -> Self {
        Self::named(&data_type.to_string(), dialect)
    }

    /// The type that is written like `DECIMAL(10, 2)`.
    pub fn named(written: &str, dialect: Dialect) -> Self {
        let name = written.to_uppercase();
        if let Some(element) = list_element(&name) {
            return Self::List(Box::new(Self::named(element, dialect)));
        }

        let arguments = in_parentheses(written).unwrap_or_default();
        let first_word = name.split(['(', ' ']).next().unwrap_or_default();
        match first_word {
            "TINYINT" | "UTINYINT" | "INT1" | "BYTE" => Self::integer(&name, 8),
            "SMALLINT" | "USMALLINT" | "INT2" | "SHORT" | "SMALLSERIAL" => Self::integer(&name, 16),
            "MEDIUMINT" => Self::integer(&name, 24),
            "INT" | "INTEGER" | "UINTEGER" | "INT4" | "INT32" | "SERIAL" => {
                Self::integer(&name, 32)
            }
            "BIGINT" | "UBIGINT" | "INT8" | "INT64" | "LONG" | "BIGSERIAL" | "SIGNED"
            | "UNSIGNED" => Self::integer(&name, 64),
            "HUGEINT" => Self::Integer {
                least: -i128::MAX,
                greatest: i128::MAX,
            },
            "DECIMAL" | "NUMERIC" | "DEC" | "NUMBER" => Self::decimal(arguments, dialect),
            "FLOAT" | "FLOAT4" | "REAL" => Self::Float(32),
            "DOUBLE" | "FLOAT8" | "FLOAT64" => Self::Float(64),
            "VARCHAR" | "CHAR" | "CHARACTER" | "NVARCHAR" | "NCHAR" | "VARCHAR2" | "BPCHAR"
            | "STRING" | "TEXT" | "MEDIUMTEXT" | "LONGTEXT" | "CLOB" => {
                Self::Text(numbers_in(arguments).first().copied())
            }
            "TINYTEXT" => Self::Text(Some(255)),
            "ENUM" => Self::Enum(names_in(arguments)),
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

    fn integer(name: &str, bits: u32) -> Self {
        let values: i128 = 1 << bits;
        let is_unsigned = name.starts_with('U') || name.contains("UNSIGNED");
        let least = if is_unsigned { 0 } else { -values / 2 };
        Self::Integer {
            least,
            greatest: least + values - 1,
        }
    }

    /// With no arguments that make sense, it is the dialect's default.
    fn decimal(arguments: &str, dialect: Dialect) -> Self {
        let (digits, scale) = match numbers_in(arguments)[..] {
            [digits @ 1..=1000, scale] if scale <= digits => (digits as u32, scale as u32),
            [digits @ 1..=1000] => (digits as u32, 0),
            _ if matches!(dialect, Dialect::Spark | Dialect::Mysql) => (10, 0),
            _ => (18, 3),
        };
        Self::Decimal { digits, scale }
    }
}

/// The `T` of `T[]` or `ARRAY<T>`.
fn list_element(name: &str) -> Option<&str> {
    if let Some(element) = name.strip_suffix("[]") {
        return Some(element);
    }
    name.strip_prefix("ARRAY<")?.strip_suffix('>')
}

fn in_parentheses(written: &str) -> Option<&str> {
    let (_, rest) = written.split_once('(')?;
    let (inside, _) = rest.rsplit_once(')')?;
    Some(inside)
}

fn numbers_in(arguments: &str) -> Vec<u64> {
    let words = arguments.split([',', ' ']);
    words.filter_map(|word| word.parse().ok()).collect()
}

/// The names in a list like `'a', 'it''s'`.
fn names_in(arguments: &str) -> Vec<String> {
    let names = arguments.trim_matches('\'').split("', '");
    names.map(|name| name.replace("''", "'")).collect()
}
