//! Parameters, their values, and the constraints between them.

use std::path::PathBuf;

use ctsel_base::error::Error;
use itertools::Itertools;

use super::logic::{Cell, Expr};

/// The most parameters of a model, and the most values of a parameter.
pub(super) const MOST_NAMES: usize = 65_000;

/// What a covering array is made for.
#[derive(Debug, Clone, Default)]
pub struct Model {
    /// What was odd about the file, but could be read.
    pub warnings: Vec<String>,
    pub(super) path: PathBuf,
    pub(super) parameters: Vec<Parameter>,
    pub(super) sub_models: Vec<SubModel>,
    pub(super) constraints: Vec<Constraint>,
    /// Rows, perhaps partial, that every array starts with.
    pub(super) seeds: Vec<Vec<Cell>>,
    pub(super) is_case_sensitive: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Parameter {
    pub name: String,
    pub values: Vec<Value>,
}

#[derive(Debug, Clone)]
pub(super) struct Value {
    /// What constraints compare: the first name, without the mark of a negative value.
    pub key: String,
    /// The names to print in turn.
    pub names: Vec<String>,
    pub weight: u32,
    pub is_negative: bool,
}

/// Parameters whose own array stands for them as one parameter.
#[derive(Debug, Clone)]
pub(super) struct SubModel {
    pub parameters: Vec<usize>,
    pub strength: Option<usize>,
    pub line: u64,
}

#[derive(Debug, Clone)]
pub(super) struct Constraint {
    pub expr: Expr,
    /// Its line and its text, for messages.
    pub source: Option<(u64, String)>,
}

impl Parameter {
    pub fn plain(
        name: impl Into<String>,
        values: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let value = |key: String| Value {
            names: vec![key.clone()],
            key,
            weight: 1,
            is_negative: false,
        };
        Self {
            name: name.into(),
            values: values.into_iter().map(|name| value(name.into())).collect(),
        }
    }
}

impl Model {
    /// The names of the parameters.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = &str> {
        self.parameters.iter().map(|parameter| &*parameter.name)
    }

    /// The first name of a value in a row of an array.
    pub fn value(&self, parameter: usize, value: u16) -> &str {
        &self.parameters[parameter].values[usize::from(value)].names[0]
    }

    pub(super) fn sizes(&self) -> Vec<usize> {
        self.parameters
            .iter()
            .map(|parameter| parameter.values.len())
            .collect()
    }

    /// A name as it is compared.
    pub(super) fn folded(&self, name: &str) -> String {
        if self.is_case_sensitive {
            name.to_owned()
        } else {
            name.to_lowercase()
        }
    }

    /// Parameters by their folded names.
    pub(super) fn ids(&self) -> foldhash::HashMap<String, usize> {
        self.parameters()
            .enumerate()
            .map(|(id, name)| (self.folded(name), id))
            .collect()
    }

    pub(super) fn require(&mut self, expr: Expr) {
        self.constraints.push(Constraint { expr, source: None });
    }

    /// For each parameter that has negative values: that it takes one.
    pub(super) fn negatives(&self) -> Vec<Expr> {
        let has_negative = |id: &usize| {
            self.parameters[*id]
                .values
                .iter()
                .any(|value| value.is_negative)
        };
        (0..self.parameters.len())
            .filter(has_negative)
            .map(|id| self.such_that(id, |value| value.is_negative))
            .collect()
    }

    pub(super) fn such_that(&self, parameter: usize, test: impl FnMut(&Value) -> bool) -> Expr {
        Expr::In(
            parameter,
            self.parameters[parameter].values.iter().map(test).collect(),
        )
    }

    /// The same without its negative values, if it has any.
    pub(super) fn positive(&self) -> Option<Self> {
        let negatives = self.negatives();
        (!negatives.is_empty()).then(|| {
            let mut positive = self.clone();
            positive
                .constraints
                .retain(|constraint| !matches!(constraint.expr, Expr::AtMostOne(_)));
            negatives
                .into_iter()
                .for_each(|negative| positive.require(!negative));
            positive
        })
    }

    pub(super) fn has_negative(&self, row: &[Cell]) -> bool {
        let value = |(parameter, &cell): (&Parameter, &Cell)| {
            Some(parameter.values.get(usize::from(cell))?.is_negative)
        };
        self.parameters
            .iter()
            .zip(row)
            .any(|cell| value(cell) == Some(true))
    }

    /// Cells as people read them.
    pub(super) fn spell(&self, cells: &[(usize, Cell)]) -> String {
        let spelt = |&(at, value): &(usize, Cell)| {
            format!("{}={}", self.parameters[at].name, self.value(at, value))
        };
        cells.iter().sorted().map(spelt).join(", ")
    }

    /// The same as a JSON object.
    pub(super) fn as_json(
        &self,
        cells: impl IntoIterator<Item = (usize, Cell)>,
    ) -> serde_json::Value {
        cells
            .into_iter()
            .map(|(at, value)| (self.parameters[at].name.clone(), self.value(at, value)))
            .collect()
    }

    pub(super) fn error(&self, cause: impl std::fmt::Display, hint: impl Into<String>) -> Error {
        Error::input(&self.path, cause, hint)
    }
}
