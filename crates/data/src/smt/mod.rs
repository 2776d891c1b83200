//! Finds rows with Z3. Every table gets a few rows of unknowns, and a plan is computed over them as a formula.

mod calendar;
mod cell;
mod chars;
mod database;
mod formula;
mod functions;
mod language;
mod literal;
mod model;
mod reading;
mod relation;
mod scalar;
mod terms;
mod text;
mod value;
mod z3;

use std::collections::BTreeMap;

use ctsel_base::error::Result;
use ctsel_base::term::Term;
use formula::{Formula, Fresh, Rank, TooLarge};
pub(super) use functions::is_modelled;
use itertools::Itertools;
use reading::Fields;
use z3::{Answer, Z3};

use super::pipeline::Pipeline;
use super::rows::Dataset;
use super::sites;
use super::tree::{Expr, Op, Plan, Query, Step};

/// The most rows of one table in one witness.
const MOST_ROWS: usize = 12;

/// What rows are to do.
#[derive(Clone, Default)]
pub(super) struct Goal {
    /// This has a row.
    pub reached: Option<Plan>,
    /// These give different results. With `reached`, that is only wished for.
    pub differing: Option<[Query; 2]>,
    /// This should have a row too.
    pub onward: Option<Plan>,
    /// Whether the view may raise an error.
    pub crashes: bool,
}

#[derive(Clone)]
pub(super) enum Found {
    Rows(Dataset),
    /// There are none, with up to this many rows in a table.
    None {
        rows: usize,
        is_proof: bool,
    },
    Unknown(String),
}

pub(super) struct Finder<'a> {
    pipeline: &'a Pipeline,
    z3: Z3,
    fresh: Fresh,
    /// For each view: the rows that raise an error in it.
    crashes: Vec<Vec<Plan>>,
    /// The rows that might raise one in any view.
    risks: Vec<Plan>,
}

impl<'a> Finder<'a> {
    pub fn new(pipeline: &'a Pipeline) -> Result<Self> {
        let crashes = pipeline.views.iter().map(|view| {
            view.query
                .iter()
                .flat_map(|query| sites::crashes(&query.plan))
                .collect()
        });
        Ok(Self {
            pipeline,
            z3: Z3::start(pipeline.limits.effort)?,
            fresh: Fresh::default(),
            crashes: crashes.collect(),
            risks: pipeline
                .queries()
                .flat_map(|(_, query)| sites::risks(&query.plan))
                .collect(),
        })
    }

    /// Whether any rows give a plan a row. They are not worked out.
    pub fn check(&mut self, plan: &Plan) -> Result<Found> {
        self.search(
            None,
            &Goal {
                reached: Some(plan.clone()),
                crashes: true,
                ..Goal::default()
            },
            &Dataset::default(),
        )
    }

    /// Rows that meet a goal of a view, when they are added to `given`.
    pub fn find(&mut self, view: usize, goal: &Goal, given: &Dataset) -> Result<Found> {
        self.search(Some(view), goal, given)
    }

    /// Tries ever more rows. A wish for a difference is worth more rows, so it is insisted on at first.
    fn search(&mut self, view: Option<usize>, goal: &Goal, given: &Dataset) -> Result<Found> {
        match self.sizes(view, goal, given)? {
            Found::None { .. } | Found::Unknown(_)
                if goal.reached.is_some()
                    && (goal.differing.is_some() || goal.onward.is_some()) =>
            {
                self.sizes(
                    view,
                    &Goal {
                        differing: None,
                        onward: None,
                        ..goal.clone()
                    },
                    given,
                )
            }
            found => Ok(found),
        }
    }

    fn sizes(&mut self, view: Option<usize>, goal: &Goal, given: &Dataset) -> Result<Found> {
        let plans = goal
            .reached
            .iter()
            .chain(&goal.onward)
            .chain(goal.differing.iter().flatten().map(|query| &query.plan))
            .collect_vec();
        let mut needs = BTreeMap::new();
        for plan in &plans {
            rows_needed(
                plan,
                self.pipeline.limits.elements.max(largest_count(plan) + 1),
            )
            .into_iter()
            .for_each(|(table, rows)| {
                _ = needs.insert(table, rows.max(needs.get(&table).copied().unwrap_or(0)))
            });
        }
        self.add_parents(&mut needs);
        let most = needs.values().copied().max().unwrap_or(1);
        // A difference that needs many rows is rare, and a proof that there is none is slow.
        let cap = if goal.differing.is_some() {
            plans
                .iter()
                .map(|plan| largest_count(plan) + 1)
                .max()
                .unwrap_or(0)
                .max(3)
        } else {
            most
        };
        let mut last = Found::Unknown(String::new());
        for size in [1, 2, 3, 4, 6, MOST_ROWS]
            .into_iter()
            .map(|size| size.min(most).min(cap))
            .dedup()
        {
            let sizes = needs
                .iter()
                .map(|(&table, &rows)| (table, rows.min(size)))
                .collect();
            last = match self.solve(
                view,
                goal,
                given,
                &sizes,
                &plans,
                size == most.min(cap).min(MOST_ROWS),
            )? {
                Ok(Found::None { .. })
                    if size == most && plans.iter().all(|plan| is_decided_by_few_rows(plan)) =>
                {
                    Found::None {
                        rows: size,
                        is_proof: true,
                    }
                }
                Ok(Found::None { .. }) => match &goal.reached {
                    Some(plan) if size == 1 && self.is_never_reached(plan)? => {
                        return Ok(Found::None {
                            rows: size,
                            is_proof: true,
                        });
                    }
                    _ => Found::None {
                        rows: size,
                        is_proof: false,
                    },
                },
                Ok(found) => return Ok(found),
                Err(TooLarge) if size > 1 => break,
                Err(TooLarge) => {
                    return Ok(Found::Unknown(
                        "the query joins too many tables for the solver".into(),
                    ));
                }
            };
        }
        Ok(last)
    }

    /// Whether a plan has no row, whatever its tables, groups and limits give.
    fn is_never_reached(&mut self, plan: &Plan) -> Result<bool> {
        let fields = Fields::read([plan].into_iter(), self.pipeline.limits.elements);
        let mut formula = Formula::new(self.pipeline, &mut self.fresh, fields);
        formula.is_loose = true;
        let Ok(has_row) = formula.has_row(std::slice::from_ref(plan)) else {
            return Ok(false);
        };
        formula.require(has_row);
        formula.script(false, false).map_or(Ok(true), |script| {
            Ok(matches!(self.z3.solve(&script)?, Answer::Unsatisfiable))
        })
    }

    /// A row needs the rows that its foreign keys name.
    fn add_parents(&self, needs: &mut BTreeMap<usize, usize>) {
        let mut waiting = needs.clone().into_iter().collect_vec();
        while let Some((table, rows)) = waiting.pop() {
            for parent in self
                .pipeline
                .references(table)
                .map(|key| key.parent)
                .filter(|&parent| parent != table)
            {
                let known = needs.entry(parent).or_insert(0);
                waiting.extend((*known < rows).then_some((parent, rows)));
                *known = rows.max(*known);
            }
        }
    }

    fn solve(
        &mut self,
        view: Option<usize>,
        goal: &Goal,
        given: &Dataset,
        sizes: &BTreeMap<usize, usize>,
        plans: &[&Plan],
        is_last: bool,
    ) -> Result<Result<Found, TooLarge>> {
        let shares_a_table =
            |plan: &&Plan| plan.tables().iter().any(|table| sizes.contains_key(table));
        let others = self
            .crashes
            .iter()
            .flatten()
            .chain(&self.risks)
            .filter(shares_a_table)
            .filter(|_| view.is_some() && !goal.crashes)
            .collect_vec();
        let fields = Fields::read(
            plans.iter().chain(&others).copied(),
            self.pipeline.limits.elements,
        );
        let mut formula = Formula::new(self.pipeline, &mut self.fresh, fields);
        let mut build = || {
            formula.add_rows(sizes, given)?;
            for plan in goal.reached.iter().chain(&goal.onward) {
                let has_row = formula.has_row(std::slice::from_ref(plan))?;
                formula.require(has_row);
            }
            if let Some(view) = view.filter(|_| !goal.crashes) {
                let crashes = formula.has_row(&self.crashes[view])?;
                formula.forbid(crashes);
            }
            if let Some([original, changed]) = &goal.differing {
                let (differs, crashes) = (
                    formula.differ(original, changed)?,
                    formula.has_row(&sites::crashes(&changed.plan))?,
                );
                let (either, is_clean) = (
                    formula.terms.any([differs, crashes]),
                    formula.terms.not(crashes),
                );
                formula.require(either);
                formula.wish(None, Rank::Sound, is_clean);
            }
            for plan in &others {
                // What is too large to rule out here is caught when the rows are run.
                if let Ok(crashes) = formula.has_row(std::slice::from_ref(plan)) {
                    let is_clean = formula.terms.not(crashes);
                    formula.wish(None, Rank::Sound, is_clean);
                }
            }
            Ok(())
        };
        if let Err(too_large) = build() {
            return Ok(Err(too_large));
        }
        let mut may_spell = true;
        let (script, answer) = loop {
            let Some(script) = formula.script(view.is_some(), may_spell) else {
                return Ok(Ok(Found::None {
                    rows: 0,
                    is_proof: true,
                }));
            };
            match self.z3.solve(&script)? {
                // Longer texts might do it.
                Answer::Unsatisfiable | Answer::Unknown if script.is_spelt && is_last => {
                    may_spell = false
                }
                answer => break (script, answer),
            }
        };
        Ok(Ok(match answer {
            Answer::Model(_) if view.is_none() => Found::Rows(Dataset::default()),
            Answer::Model(model) => Found::Rows(
                formula.rows(&script.variables.iter().map(|it| it.0).zip(model).collect()),
            ),
            Answer::Unsatisfiable => Found::None {
                rows: 0,
                is_proof: true,
            },
            Answer::Unknown => Found::Unknown(format!(
                "the solver reached its limit; {} raises it",
                Term::Effort
            )),
        }))
    }
}

/// For each table: the rows that one row of the plan can stem from or depend on, with groups of this size.
fn rows_needed(plan: &Plan, group: usize) -> BTreeMap<usize, usize> {
    fn add(plan: &Plan, times: usize, group: usize, needs: &mut BTreeMap<usize, usize>) {
        let times = if matches!(plan.step, Step::Group { .. }) {
            times.saturating_mul(group).min(MOST_ROWS + 1)
        } else {
            times
        };
        if let Step::Scan { table, .. } = plan.step {
            *needs.entry(table).or_default() += times;
        }
        plan.inputs
            .iter()
            .for_each(|input| add(input, times, group, needs));
        plan.step.exprs().iter().for_each(|expr| {
            expr.walk(&mut |part| {
                part.subquery()
                    .into_iter()
                    .for_each(|plan| add(plan, times, group, needs))
            })
        });
    }
    let mut needs = BTreeMap::new();
    add(plan, 1, group, &mut needs);
    needs
}

/// The columns whose value can grow with the size of a group.
fn growing(plan: &Plan, names: &[&str]) -> Vec<Expr> {
    let aggregates = plan.steps().into_iter().flat_map(|plan| {
        if let Step::Group { aggregates, .. } = &plan.step {
            aggregates.clone()
        } else {
            Vec::new()
        }
    });
    aggregates
        .filter(|(column, it)| names.contains(&&*it.name) && !column.origin.place.is_empty())
        .map(|it| it.0)
        .collect()
}

/// The largest small number that is compared with something, in a plan that counts.
fn largest_count(plan: &Plan) -> usize {
    let (mut counts, mut largest) = (growing(plan, &["count", "sum"]), 0);
    for step in plan.steps() {
        if let Step::Extend(definitions) = &step.step {
            counts.extend(
                definitions
                    .iter()
                    .filter(|(_, expr)| expr.any(|part| counts.contains(part)))
                    .map(|it| it.0.clone())
                    .collect_vec(),
            );
        }
        for expr in step.step.exprs() {
            expr.walk(&mut |part| {
                if matches!(part.op, Op::Compare(_)) && part.any(|it| counts.contains(it)) {
                    largest = part
                        .args
                        .iter()
                        .filter_map(Expr::integer)
                        .filter(|&it| it < MOST_ROWS as i64)
                        .fold(largest, i64::max);
                }
            });
        }
    }
    largest as usize
}

/// Whether more rows than [`rows_needed`] gives could add nothing.
fn is_decided_by_few_rows(plan: &Plan) -> bool {
    let (steps, totals) = (plan.steps(), growing(plan, &["count", "sum", "avg"]));
    let reads_a_total = |expr: &Expr| {
        expr.any(|part| part.op != Op::IsNull && part.args.iter().any(|arg| totals.contains(arg)))
            || totals.contains(expr)
    };
    !steps.iter().any(|plan| {
        matches!(plan.step, Step::Limit(..)) || plan.step.exprs().iter().any(reads_a_total)
    })
}
