//! The types of values.

use ctsel_sql::Type;

/// As much of a type as the solver tells apart.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// That of a bare NULL.
    Null,
    Bool,
    Int,
    Real,
    Text,
    Date,
    Timestamp,
    Time,
    Interval,
    List(Box<Kind>),
    Other,
}

impl Kind {
    pub fn of(kind: &Type) -> Self {
        match kind {
            Type::Integer { .. } => Self::Int,
            Type::Decimal { .. } | Type::Float(_) => Self::Real,
            Type::Text(_) | Type::Enum(_) => Self::Text,
            Type::Boolean => Self::Bool,
            Type::Date => Self::Date,
            Type::Timestamp { .. } => Self::Timestamp,
            Type::List(element) => Self::List(Box::new(Self::of(element))),
            Type::Other(name) if name == "INTERVAL" => Self::Interval,
            Type::Other(name) if name.contains("NULL") => Self::Null,
            Type::Time => Self::Time,
            Type::Other(_) => Self::Other,
        }
    }

    pub fn sql(&self) -> String {
        match self {
            Self::Bool => "BOOLEAN".into(),
            Self::Int | Self::Null => "INTEGER".into(),
            Self::Real => "DOUBLE".into(),
            Self::Text | Self::Other => "VARCHAR".into(),
            Self::Date => "DATE".into(),
            Self::Timestamp => "TIMESTAMP".into(),
            Self::Time => "TIME".into(),
            Self::Interval => "INTERVAL".into(),
            Self::List(element) => element.sql() + "[]",
        }
    }

    /// That of a list's elements.
    pub fn element(&self) -> &Self {
        if let Self::List(element) = self {
            element
        } else {
            &Self::Null
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Real)
    }

    pub fn is_moment(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }
}
