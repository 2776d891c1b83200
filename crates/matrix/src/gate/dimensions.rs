//! The dimensions of a configuration, with their values, classes and weights.

use std::collections::BTreeMap;

use ctsel_base::text::suggestion;
use foldhash::HashMap;
use itertools::Itertools;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::run::FIELDS;
use crate::glob::{Case, Glob};
use crate::logic::Cell;
use crate::model::MOST_NAMES;

/// The column that names the features whose tests a run is for.
pub(super) const FEATURES: &str = "features";

pub(super) type Written = BTreeMap<String, Spanned<Value>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Details {
    values: Value,
    #[serde(default)]
    classes: BTreeMap<String, Value>,
    #[serde(default)]
    usage: BTreeMap<String, f64>,
    #[serde(default)]
    risk: BTreeMap<String, f64>,
}

pub(super) struct Dimension {
    pub name: String,
    pub values: Vec<String>,
    /// Values that stand for one another, with a name. Every value is in one class, if only by itself.
    pub classes: Vec<(String, Vec<Cell>)>,
    pub weights: Vec<f64>,
    ids: HashMap<String, Cell>,
}

#[derive(Default)]
pub(super) struct Dimensions {
    pub all: Vec<Dimension>,
    ids: HashMap<String, usize>,
}

/// One value or a list of them, as text.
pub(super) fn names(value: &Value) -> Result<Vec<String>, String> {
    match value {
        Value::Array(values) => values.iter().map(names).flatten_ok().collect(),
        Value::String(text) => Ok(vec![text.trim().into()]),
        Value::Float(number) => Err(format!(
            "put {number} in quotes, as 3.10 and 3.1 are one number but two versions"
        )),
        Value::Table(_) => Err("expected a value or a list of values, and found a table".into()),
        other => Ok(vec![other.to_string()]),
    }
}

impl Dimensions {
    pub fn add(&mut self, name: &str, written: Value) -> Result<(), String> {
        if FIELDS
            .iter()
            .any(|names| names[0].eq_ignore_ascii_case(name))
            || ["all", "any", "not", FEATURES].contains(&name)
        {
            return Err(format!(
                "`{name}` has a meaning of its own in runs or rules, and cannot name a dimension"
            ));
        }
        if self
            .ids
            .insert(name.to_lowercase(), self.all.len())
            .is_some()
            || self.all.len() == MOST_NAMES / 2
        {
            return Err(format!(
                "`{name}` is defined twice, or there are over {} dimensions",
                MOST_NAMES / 2
            ));
        }
        self.all
            .push(Dimension::new(name, written).map_err(|cause| format!("`{name}`: {cause}"))?);
        Ok(())
    }

    pub fn id(&self, name: &str) -> Option<usize> {
        self.ids
            .get(name)
            .or_else(|| self.ids.get(&name.to_lowercase()))
            .copied()
    }

    pub fn find(&self, name: &str) -> Result<usize, String> {
        let near = || suggestion(name, self.all.iter().map(|dimension| &*dimension.name));
        self.id(name)
            .ok_or_else(|| format!("`{name}` is no dimension{}", near()))
    }

    /// The dimensions that a name or a pattern stands for.
    pub fn matching(&self, name: &str) -> Result<Vec<usize>, String> {
        let unknown = match self.find(name) {
            Ok(id) => return Ok(vec![id]),
            Err(cause) => cause,
        };
        let ids = matching(name, self.all.iter().map(|dimension| &dimension.name))?;
        if ids.is_empty() {
            Err(unknown)
        } else {
            Ok(ids)
        }
    }
}

impl Dimension {
    fn new(name: &str, written: Value) -> Result<Self, String> {
        let details = match written {
            Value::Table(_) => written
                .try_into()
                .map_err(|error: toml::de::Error| error.message().to_owned())?,
            values => Details {
                values,
                classes: BTreeMap::new(),
                usage: BTreeMap::new(),
                risk: BTreeMap::new(),
            },
        };
        let values = names(&details.values)?;
        let ids: HashMap<String, Cell> = values
            .iter()
            .enumerate()
            .map(|(at, value)| (value.to_lowercase(), at as Cell))
            .collect();
        if ids.len() != values.len() || !(1..=MOST_NAMES).contains(&values.len()) {
            return Err(format!("it needs 1 to {MOST_NAMES} values, each once"));
        }
        let mut dimension = Self {
            name: name.into(),
            weights: vec![1.0; values.len()],
            values,
            classes: Vec::new(),
            ids,
        };
        for (class, members) in &details.classes {
            let members: Vec<Cell> = names(members)?
                .iter()
                .map(|member| dimension.find(member))
                .try_collect()?;
            dimension.classes.push((class.clone(), members));
        }
        let classed = dimension
            .classes
            .iter()
            .flat_map(|class| &class.1)
            .copied()
            .counts();
        for (at, value) in (0..).zip(&dimension.values) {
            match classed.get(&at) {
                None => dimension.classes.push((value.clone(), vec![at])),
                Some(1) => {}
                Some(_) => return Err(format!("`{value}` is in two classes")),
            }
        }
        dimension
            .classes
            .sort_by_key(|class| class.1.iter().min().copied());
        // A value that is new, and has no usage yet, must not weigh nothing.
        let usual = details.usage.values().sum::<f64>() / details.usage.len() as f64;
        for (factors, unit) in [(&details.usage, usual), (&details.risk, 1.0)] {
            for (value, factor) in factors {
                let at = usize::from(dimension.find(value)?);
                dimension.weights[at] *= weight(*factor)? / unit.max(f64::MIN_POSITIVE);
            }
        }
        Ok(dimension)
    }

    pub fn id(&self, value: &str) -> Option<Cell> {
        self.ids
            .get(value)
            .or_else(|| self.ids.get(&value.to_lowercase()))
            .copied()
    }

    pub fn find(&self, value: &str) -> Result<Cell, String> {
        let near = || suggestion(value, self.values.iter().map(String::as_str));
        self.id(value)
            .ok_or_else(|| format!("`{value}` is no value of `{}`{}", self.name, near()))
    }

    /// The values that a name, a class or a pattern stands for.
    pub fn matching(&self, name: &str) -> Result<Vec<Cell>, String> {
        let unknown = match self.find(name) {
            Ok(value) => return Ok(vec![value]),
            Err(cause) => cause,
        };

        let class = self
            .classes
            .iter()
            .find(|(class, _)| class.eq_ignore_ascii_case(name));
        let values = match class {
            Some((_, members)) => members.clone(),
            None => {
                let places = matching(name, self.values.iter())?;
                places.into_iter().map(|at| at as Cell).collect()
            }
        };
        if values.is_empty() {
            Err(unknown)
        } else {
            Ok(values)
        }
    }
}

/// The places of the names that a pattern with `*` and `?` matches.
fn matching<'a>(
    pattern: &str,
    names: impl Iterator<Item = &'a String>,
) -> Result<Vec<usize>, String> {
    let pattern = Glob::new(pattern, Case::Insensitive)?;
    Ok(names.positions(|name| pattern.matches(name)).collect())
}

pub(super) fn weight(factor: f64) -> Result<f64, String> {
    if (0.0..=1e12).contains(&factor) {
        Ok(factor)
    } else {
        Err(format!("the weight {factor} is not between 0 and 1e12"))
    }
}
