//! The places in expressions where a row can go one way or another, or raise an error.

use indexmap::IndexMap;
use itertools::Itertools;

use super::kind::Kind;
use super::tree::{Expr, Op, Plan, Step};

/// Conditions, each with its words. The first that is true is the way that a row goes.
pub(super) type Ways = Vec<(Expr, String)>;

#[derive(Default)]
pub(super) struct Sites {
    /// Each with the conditions under which it is reached. What a function repeats stands once.
    choices: IndexMap<Vec<Expr>, (Vec<String>, Vec<Expr>)>,
    failures: IndexMap<Expr, (String, Vec<Expr>)>,
}

pub(super) fn words(expr: &Expr, what: &str) -> String {
    format!("`{}` {what} ({})", expr.origin.text, expr.origin.place)
}

impl Sites {
    pub fn of(exprs: &[Expr]) -> Self {
        let mut sites = Self::default();
        exprs
            .iter()
            .for_each(|expr| sites.visit(expr, &Expr::bool(true)));
        sites
    }

    /// Those of a step that the columns of one of its inputs decide.
    pub fn before(plan: &Plan, input: usize) -> Self {
        let mut sites = Self::of(&plan.step.exprs());
        if let [_, _] = plan.inputs[..] {
            let foreign = plan.inputs[1 - input].columns();
            let is_own = |exprs: &[Expr]| {
                !exprs.iter().any(|expr| {
                    expr.any(|part| foreign.contains(part) || part.subquery().is_some())
                })
            };
            sites
                .choices
                .retain(|conditions, (_, contexts)| is_own(conditions) && is_own(contexts));
            sites.failures.retain(|condition, (_, contexts)| {
                is_own(std::slice::from_ref(condition)) && is_own(contexts)
            });
        }
        sites
    }

    /// Each choice, and whether some rows may not come to it.
    pub fn choices(&self) -> Vec<(Ways, bool)> {
        let choice = |(conditions, (words, contexts)): (&Vec<Expr>, &(Vec<String>, Vec<Expr>))| {
            let ways = conditions
                .iter()
                .map(|condition| within(contexts, condition))
                .zip(words.clone());
            (ways.collect(), !contexts.contains(&Expr::bool(true)))
        };
        self.choices.iter().map(choice).collect()
    }

    pub fn failures(&self) -> Ways {
        self.failures
            .iter()
            .map(|(condition, (words, contexts))| (within(contexts, condition), words.clone()))
            .collect()
    }

    fn fail(&mut self, condition: Expr, words: String, context: &Expr) {
        self.failures
            .entry(condition)
            .or_insert((words, Vec::new()))
            .1
            .push(context.clone());
    }

    fn visit(&mut self, expr: &Expr, context: &Expr) {
        let and =
            |context: &Expr, condition: Expr| Expr::joined(Op::And, [context.clone(), condition]);
        let (mut rest, mut ways) = (context.clone(), Ways::new());
        match &expr.op {
            Op::Case => {
                for (condition, result) in expr.args.iter().tuples() {
                    self.visit(condition, &rest);
                    if result.op == Op::Fail {
                        self.fail(
                            condition.clone(),
                            words(
                                condition,
                                &format!(
                                    "is true, which raises {}",
                                    result.args[0]
                                        .origin
                                        .text
                                        .split(" in ")
                                        .next()
                                        .unwrap_or_default()
                                ),
                            ),
                            &rest,
                        );
                    } else {
                        self.visit(result, &and(&rest, condition.clone()));
                        ways.push((condition.clone(), words(condition, "is true")));
                    }
                    rest = and(&rest, condition.or_else(false).not());
                }
                let last = &expr.args[expr.args.len() - 1];
                self.visit(last, &rest);
                let otherwise = match &ways[..] {
                    [(only, _)] => words(only, "is not true"),
                    _ => words(expr, "takes its ELSE"),
                };
                ways.extend((last.op != Op::Fail).then(|| (Expr::bool(true), otherwise)));
            }
            Op::Coalesce if expr.kind != Kind::Bool => {
                for (at, arg) in expr.args.iter().enumerate() {
                    self.visit(arg, &rest);
                    let is_last = at + 1 == expr.args.len();
                    ways.push((
                        if is_last {
                            Expr::bool(true)
                        } else {
                            arg.is_null().not()
                        },
                        words(expr, &format!("takes argument {}", at + 1)),
                    ));
                    rest = and(&rest, arg.is_null());
                }
            }
            // A subquery's rows are not the ones that are followed here.
            Op::Scalar(_) | Op::Exists(_) => {}
            Op::In(_) => self.visit(&expr.args[0], context),
            _ => expr.args.iter().for_each(|arg| self.visit(arg, context)),
        }
        match &expr.op {
            Op::Fail => self.fail(context.clone(), words(expr, "is raised"), &Expr::bool(true)),
            Op::Cast(to, false)
                if expr.args[0].kind == Kind::Text
                    && (expr.kind.is_number() || expr.kind.is_moment()) =>
            {
                let tried = expr.with(Op::Cast(to.clone(), true), expr.args.clone());
                self.fail(
                    and(&expr.args[0].is_null().not(), tried.is_null()),
                    words(expr, &format!("is no {to}")),
                    context,
                );
            }
            Op::Cast(to, true)
                if expr.args[0].kind == Kind::Text
                    && (expr.kind.is_number() || expr.kind.is_moment()) =>
            {
                let is_bad = and(&expr.args[0].is_null().not(), expr.is_null());
                ways = vec![
                    (is_bad, words(expr, &format!("is no {to}"))),
                    (Expr::bool(true), String::new()),
                ];
            }
            Op::Binary("//" | "%") if expr.args[1].value().is_none() => {
                self.fail(
                    and(
                        &expr.args[0].is_null().not(),
                        expr.args[1].compare("=", Expr::int(0)),
                    ),
                    words(expr, "divides by zero"),
                    context,
                );
            }
            // `/` gives an infinity, and goes on.
            Op::Binary("/") if expr.args[1].value().is_none() => {
                ways = vec![
                    (
                        expr.args[1].compare("=", Expr::int(0)),
                        words(expr, "divides by zero"),
                    ),
                    (Expr::bool(true), String::new()),
                ];
            }
            _ => {}
        }
        if ways.len() > 1 {
            let (conditions, words) = ways.into_iter().unzip();
            self.choices
                .entry(conditions)
                .or_insert((words, Vec::new()))
                .1
                .push(context.clone());
        }
    }
}

fn within(contexts: &[Expr], condition: &Expr) -> Expr {
    if contexts.contains(&Expr::bool(true)) {
        return condition.clone();
    }
    Expr::joined(
        Op::And,
        [
            Expr::joined(Op::Or, contexts.iter().unique().cloned()),
            condition.clone(),
        ],
    )
}

/// Plans that have a row if this one raises an error.
pub(super) fn crashes(plan: &Plan) -> Vec<Plan> {
    let mut found = plan.inputs.iter().flat_map(crashes).collect_vec();
    for (at, input) in plan.inputs.iter().enumerate() {
        let conditions = Sites::before(plan, at)
            .failures()
            .into_iter()
            .map(|it| it.0)
            .collect_vec();
        found.extend(
            (!conditions.is_empty()).then(|| input.filter(Expr::joined(Op::Or, conditions))),
        );
    }
    found
}

/// The same if no condition or join left out a row, as an engine may compute things in any order.
pub(super) fn risks(plan: &Plan) -> Vec<Plan> {
    crashes(&plan.rewritten(&|_, plan| match &plan.step {
        Step::Filter(condition) => {
            let is_kept = Expr::test(Op::Or, [Expr::bool(true), condition.clone()]);
            plan.with(Step::Filter(is_kept), plan.inputs.clone())
        }
        Step::Join { on, .. } => plan.with(
            Step::Join {
                on: on.clone(),
                keeps: [true; 2],
            },
            plan.inputs.clone(),
        ),
        _ => plan,
    }))
}
