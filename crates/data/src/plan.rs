//! A query as a tree of steps. A step passes on all the columns of its inputs, unless it groups or unites them.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::expr::{Expr, Op, Origin};

/// A column, and what computes it.
pub(super) type Definition = (Expr, Expr);

#[derive(Debug, Clone)]
pub(super) enum Step {
    /// The columns of a table by their places in it, and one for the row's number.
    Scan {
        table: usize,
        columns: Vec<(usize, Expr)>,
        row: Expr,
    },
    /// One row with no columns.
    Unit,
    Filter(Expr),
    Extend(Vec<Definition>),
    /// Whether the rows of the left and of the right side are kept if they match nothing.
    Join {
        on: Expr,
        keeps: [bool; 2],
    },
    /// An aggregate is a call with the arguments of [`Aggregate`].
    Group {
        keys: Vec<Definition>,
        aggregates: Vec<(Expr, Aggregate)>,
    },
    /// Each column, with what the two sides give it.
    Union(Vec<(Expr, [Expr; 2])>),
    Unnest(Definition),
    /// The order, as keys with their directions, and the SQL that cuts it.
    Limit(Vec<(Expr, String)>, String),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Aggregate {
    pub name: String,
    pub args: Vec<Expr>,
    pub is_distinct: bool,
}

#[derive(Debug)]
pub(super) struct Node {
    pub step: Step,
    pub inputs: Vec<Plan>,
    pub origin: Origin,
}

/// Two are equal if they are one.
#[derive(Debug, Clone)]
pub(super) struct Plan(Rc<Node>);

impl std::ops::Deref for Plan {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Plan {}

impl Hash for Plan {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Rc::as_ptr(&self.0).hash(state);
    }
}

/// A plan, and which of its columns are the result.
#[derive(Debug, Clone)]
pub(super) struct Query {
    pub plan: Plan,
    pub outputs: Vec<(String, Expr)>,
}

impl Aggregate {
    pub fn depends_on_order(&self) -> bool {
        [
            "string_agg",
            "listagg",
            "list",
            "array_agg",
            "first",
            "last",
            "any_value",
        ]
        .contains(&&*self.name)
    }
}

impl Step {
    /// The same with each expression that it computes replaced.
    pub fn map(&self, change: &mut impl FnMut(&Expr) -> Expr) -> Self {
        let mut step = self.clone();
        let mut set = |expr: &mut Expr| *expr = change(expr);
        match &mut step {
            Self::Scan { .. } | Self::Unit => {}
            Self::Filter(expr) | Self::Join { on: expr, .. } | Self::Unnest((_, expr)) => set(expr),
            Self::Extend(definitions) => definitions.iter_mut().for_each(|(_, expr)| set(expr)),
            Self::Group { keys, aggregates } => {
                keys.iter_mut()
                    .map(|(_, key)| key)
                    .chain(aggregates.iter_mut().flat_map(|(_, it)| &mut it.args))
                    .for_each(set);
            }
            Self::Union(columns) => columns
                .iter_mut()
                .flat_map(|(_, sides)| sides)
                .for_each(set),
            Self::Limit(order, _) => order.iter_mut().for_each(|(key, _)| set(key)),
        }
        step
    }

    pub fn exprs(&self) -> Vec<Expr> {
        let mut exprs = Vec::new();
        self.map(&mut |expr| {
            exprs.push(expr.clone());
            expr.clone()
        });
        exprs
    }
}

impl Plan {
    pub fn new(step: Step, inputs: impl IntoIterator<Item = Self>, origin: Origin) -> Self {
        Self(Rc::new(Node {
            step,
            inputs: inputs.into_iter().collect(),
            origin,
        }))
    }

    pub fn then(&self, step: Step) -> Self {
        Self::new(step, [self.clone()], Origin::default())
    }

    pub fn filter(&self, condition: Expr) -> Self {
        Self::new(
            Step::Filter(condition.clone()),
            [self.clone()],
            condition.origin.clone(),
        )
    }

    pub fn with(&self, step: Step, inputs: impl IntoIterator<Item = Self>) -> Self {
        Self::new(step, inputs, self.origin.clone())
    }

    /// The columns that it has.
    pub fn columns(&self) -> Vec<Expr> {
        let inherited = || self.inputs.iter().flat_map(Self::columns);
        match &self.step {
            Step::Scan { columns, row, .. } => columns
                .iter()
                .map(|(_, column)| column.clone())
                .chain([row.clone()])
                .collect(),
            Step::Extend(definitions) => inherited()
                .chain(definitions.iter().map(|it| it.0.clone()))
                .collect(),
            Step::Unnest((column, _)) => inherited().chain([column.clone()]).collect(),
            Step::Group { keys, aggregates } => keys
                .iter()
                .map(|it| &it.0)
                .chain(aggregates.iter().map(|it| &it.0))
                .cloned()
                .collect(),
            Step::Union(columns) => columns.iter().map(|it| it.0.clone()).collect(),
            Step::Unit | Step::Filter(_) | Step::Join { .. } | Step::Limit(..) => {
                inherited().collect()
            }
        }
    }

    /// Its steps, each after its inputs and its subqueries.
    pub fn steps(&self) -> Vec<Self> {
        let mut steps: Vec<Self> = self.inputs.iter().flat_map(Self::steps).collect();
        for expr in self.step.exprs() {
            expr.walk(&mut |expr| steps.extend(expr.subquery().into_iter().flat_map(Self::steps)));
        }
        steps.push(self.clone());
        steps
    }

    /// The table of each of its scans.
    pub fn tables(&self) -> Vec<usize> {
        self.steps()
            .iter()
            .filter_map(|plan| {
                if let Step::Scan { table, .. } = plan.step {
                    Some(table)
                } else {
                    None
                }
            })
            .collect()
    }

    /// The same with what `change` gives for each step, which it is shown as it was and with its new inputs.
    pub fn rewritten(&self, change: &impl Fn(&Self, Self) -> Self) -> Self {
        let inputs: Vec<Self> = self
            .inputs
            .iter()
            .map(|input| input.rewritten(change))
            .collect();
        let mut is_same = inputs == self.inputs;
        let step = self.step.map(&mut |expr| {
            let new = within_subqueries(expr, change);
            is_same &= new == *expr;
            new
        });
        change(
            self,
            if is_same {
                self.clone()
            } else {
                self.with(step, inputs)
            },
        )
    }
}

fn within_subqueries(expr: &Expr, change: &impl Fn(&Plan, Plan) -> Plan) -> Expr {
    if !expr.any(|part| part.subquery().is_some()) {
        return expr.clone();
    }
    let mut op = expr.op.clone();
    if let Op::Exists(plan) | Op::Scalar(plan) | Op::In(plan) = &mut op {
        *plan = plan.rewritten(change);
    }
    expr.with(
        op,
        expr.args
            .iter()
            .map(|arg| within_subqueries(arg, change))
            .collect(),
    )
}

impl Query {
    /// The same without the tables' columns that nothing reads, which most of a wide table are.
    pub fn pruned(&self) -> Self {
        let mut used: foldhash::HashSet<Expr> = self
            .outputs
            .iter()
            .map(|(_, column)| column.clone())
            .collect();
        for expr in self.plan.steps().iter().flat_map(|plan| plan.step.exprs()) {
            expr.walk(&mut |part| {
                used.extend(matches!(part.op, Op::Column(_)).then(|| part.clone()))
            });
        }
        let plan = self.plan.rewritten(&|_, plan| match &plan.step {
            Step::Scan {
                table,
                columns,
                row,
            } => {
                let columns = columns
                    .iter()
                    .filter(|(_, column)| used.contains(column))
                    .cloned()
                    .collect();
                plan.with(
                    Step::Scan {
                        table: *table,
                        columns,
                        row: row.clone(),
                    },
                    [],
                )
            }
            _ => plan,
        });
        Self {
            plan,
            outputs: self.outputs.clone(),
        }
    }
}
