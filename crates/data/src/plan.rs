//! Building plans, walking them and rewriting them.

use super::tree::{Aggregate, Expr, Op, Origin, Plan, Query, Step};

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
