//! Rules as one model, and the combinations that each of them requires.
//!
//! The model's first parameters are the dimensions. A rule that has classes, or only some values, sees a dimension
//! through a parameter of its own. A rule with a condition has a switch in each of its sets, which is on where the
//! condition holds. So one covering array closes the gaps of all rules.

use std::ops::Range;

use ctsel_base::error::{Error, Result};
use foldhash::HashMap;
use itertools::Itertools;

use super::rules::{Rule, Rules};
use crate::allowed::Allowed;
use crate::logic::{Cell, Expr};
use crate::model::{Constraint, MOST_NAMES, Model, Parameter};
use crate::space::Space;

pub(super) const ON: Cell = 1;

pub(super) struct Requirements {
    pub model: Model,
    pub space: Space,
    pub scopes: Vec<Scope>,
    /// For each parameter and value.
    pub weights: Vec<Vec<f64>>,
}

/// The part of the model that a rule has.
pub(super) struct Scope {
    pub views: Vec<View>,
    pub switch: Option<usize>,
    pub sets: Range<usize>,
}

#[derive(Clone)]
pub(super) struct View {
    pub dimension: usize,
    pub parameter: usize,
    /// For each value of the dimension: the parameter's, unless the rule has no use for it.
    pub values: Vec<Option<Cell>>,
}

impl Requirements {
    pub fn new(rules: &Rules) -> Result<Self> {
        let dimensions = &rules.dimensions.all;
        let exclusion = |(line, expr): &(u64, Expr)| Constraint {
            expr: !expr.clone(),
            source: Some((*line, "exclude".into())),
        };
        let base = Model {
            path: rules.path.clone(),
            parameters: dimensions
                .iter()
                .map(|dimension| Parameter::plain(&dimension.name, &dimension.values))
                .collect(),
            constraints: rules.exclusions.iter().map(exclusion).collect(),
            ..Model::default()
        };
        Allowed::new(&base)?;
        let weights = dimensions
            .iter()
            .map(|dimension| dimension.weights.clone())
            .collect();
        let mut all = Self {
            model: base.clone(),
            space: Space::new(Vec::new()),
            scopes: Vec::new(),
            weights,
        };
        let mut views = HashMap::default();
        for rule in &rules.rules {
            let mut scope = Scope {
                views: Vec::new(),
                switch: None,
                sets: 0..0,
            };
            for (&dimension, is_used) in rule.dimensions.iter().zip(used_values(&base, rule)?) {
                let view = views
                    .entry((dimension, is_used))
                    .or_insert_with_key(|(_, is_used)| all.view(rules, dimension, is_used));
                scope.views.push(view.clone());
            }
            if let Some(condition) = &rule.condition {
                let switch = all.add(Parameter::plain("", ["off", "on"]), vec![1.0; 2]);
                all.model
                    .require(Expr::is(switch, 2, ON.into()).implies(condition.clone()));
                scope.switch = Some(switch);
            }
            all.scopes.push(scope);
        }
        if all.model.parameters.len() > MOST_NAMES {
            return Err(all.model.error(
                format!("the rules narrow their dimensions in more than {MOST_NAMES} ways"),
                "split the file",
            ));
        }
        all.space = Space::new(all.model.sizes());
        for (rule, scope) in rules.rules.iter().zip(&mut all.scopes) {
            let (first, units) = (
                all.space.sets().end,
                scope
                    .views
                    .iter()
                    .map(|view| vec![view.parameter])
                    .collect_vec(),
            );
            all.space
                .add(&units, rule.strength, scope.switch)
                .map_err(|extent| {
                    Error::input(
                        &rules.path,
                        format!("with this rule there are {}", extent.excess()),
                        "give the rule a low `strength`, such as 2",
                    )
                    .at_line(rule.line)
                })?;
            scope.sets = first..all.space.sets().end;
        }
        Ok(all)
    }

    fn add(&mut self, parameter: Parameter, weights: Vec<f64>) -> usize {
        self.model.parameters.push(parameter);
        self.weights.push(weights);
        self.weights.len() - 1
    }

    fn view(&mut self, rules: &Rules, id: usize, is_used: &[bool]) -> View {
        let dimension = &rules.dimensions.all[id];
        let used = |members: &[Cell]| {
            members
                .iter()
                .map(|&member| usize::from(member))
                .filter(|&at| is_used[at])
                .collect_vec()
        };
        let classes = dimension
            .classes
            .iter()
            .map(|(name, members)| (name, used(members)))
            .filter(|class| !class.1.is_empty())
            .collect_vec();
        let mut view = View {
            dimension: id,
            parameter: id,
            values: vec![None; is_used.len()],
        };
        for (class, (_, members)) in classes.iter().enumerate() {
            members
                .iter()
                .for_each(|&member| view.values[member] = Some(class as Cell));
        }
        if classes.len() < is_used.len() {
            let weights = classes
                .iter()
                .map(|(_, members)| members.iter().map(|&at| dimension.weights[at]).sum())
                .collect();
            view.parameter = self.add(
                Parameter::plain(&dimension.name, classes.iter().map(|class| class.0)),
                weights,
            );
            for class in 0..classes.len() {
                let is_member = Expr::In(
                    id,
                    view.values
                        .iter()
                        .map(|value| *value == Some(class as Cell))
                        .collect(),
                );
                self.model.require(is_member.implies(Expr::is(
                    view.parameter,
                    classes.len(),
                    class,
                )));
            }
        }
        view
    }
}

/// For each of a rule's dimensions: the values that some configuration of the rule has.
fn used_values(base: &Model, rule: &Rule) -> Result<Vec<Vec<bool>>> {
    let mut model = base.clone();
    model
        .constraints
        .extend(rule.condition.clone().map(|expr| Constraint {
            expr,
            source: Some((rule.line, format!("the rule `{}`", rule.name))),
        }));
    let mut allowed = Allowed::new(&model)?;
    let used = |&dimension: &usize| {
        (0..base.parameters[dimension].values.len() as Cell)
            .map(|value| allowed.allows(&[(dimension, value)]))
            .collect()
    };
    Ok(rule.dimensions.iter().map(used).collect())
}
