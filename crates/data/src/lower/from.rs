//! Tables and joins.

use ctsel_base::text::suggestion;
use ctsel_sql::{GeneratedColumn, last_part};
use itertools::Itertools;
use sqlparser::ast::{
    self, JoinConstraint, JoinOperator as J, TableAlias, TableFactor, TableWithJoins,
};

use super::call::arguments;
use super::lowerer::{Lowered, Lowerer, MOST_STEPS, Named, Scope};
use crate::kind::Kind;
use crate::tree::{Expr, Op, Plan, Query, Step};

type Relation = (Plan, Vec<Named>);

fn named(table: &str, outputs: impl IntoIterator<Item = (String, Expr)>) -> Vec<Named> {
    outputs
        .into_iter()
        .map(|(name, column)| Named {
            table: table.into(),
            name,
            column,
            is_hidden: false,
        })
        .collect()
}

fn aliased(mut columns: Vec<Named>, alias: Option<&TableAlias>) -> Vec<Named> {
    if let Some(alias) = alias {
        columns
            .iter_mut()
            .for_each(|column| column.table.clone_from(&alias.name.value));
        columns
            .iter_mut()
            .zip(&alias.columns)
            .for_each(|(column, name)| column.name.clone_from(&name.name.value));
    }
    columns
}

/// The list that a table function unnests, with its alias.
fn unnesting(factor: &TableFactor) -> Option<(&ast::Expr, Option<&TableAlias>)> {
    let is_unnest = |name| ["unnest", "explode"].contains(&&*last_part(name).to_lowercase());
    let (lists, alias) = match factor {
        TableFactor::UNNEST {
            alias,
            array_exprs,
            with_offset: false,
            with_ordinality: false,
            ..
        } => (array_exprs.iter().collect_vec(), alias),
        TableFactor::Table {
            name,
            alias,
            args: Some(ast::TableFunctionArgs { args, .. }),
            with_ordinality: false,
            ..
        }
        | TableFactor::Function {
            name,
            alias,
            args,
            with_ordinality: false,
            ..
        } if is_unnest(name) => (
            arguments(args).into_iter().map(|arg| arg.1).collect(),
            alias,
        ),
        _ => return None,
    };
    Some((lists.into_iter().exactly_one().ok()?, alias.as_ref()))
}

impl Lowerer<'_> {
    pub(super) fn scan(&mut self, table: usize) -> Lowered<Relation> {
        let definition = &self.source.tables[table];
        let columns = definition
            .columns
            .iter()
            .map(|column| self.fresh(Kind::of(&column.kind)))
            .collect_vec();
        let step = Step::Scan {
            table,
            columns: columns.iter().cloned().enumerate().collect(),
            row: self.fresh(Kind::Int),
        };
        let names = definition.columns.iter().map(|column| column.name.clone());
        let (mut plan, mut columns) = (
            Plan::new(step, [], self.here(&definition.name)),
            named(&definition.name, names.zip(columns)),
        );
        for GeneratedColumn { place, name, expr } in &definition.generated {
            let (line, computed) = (self.line, self.seeing(&columns, |this| this.expr(expr))?);
            let column = self.fresh(computed.kind.clone());
            (self.line, plan) = (
                line,
                plan.then(Step::Extend(vec![(column.clone(), computed)])),
            );
            let at = columns.len().min(*place);
            columns.splice(at..at, named(&definition.name, [(name.clone(), column)]));
        }
        Ok((plan, columns))
    }

    /// The whole FROM clause. Its columns go into the present scope.
    pub(super) fn from(&mut self, select: &ast::Select) -> Lowered<Plan> {
        let mut whole: Option<Relation> = None;
        for item in &select.from {
            whole = Some(match (whole, unnesting(&item.relation)) {
                (Some(left), Some(_)) => {
                    let first =
                        self.join(left, &item.relation, &J::CrossJoin(JoinConstraint::None))?;
                    item.joins.iter().try_fold(first, |left, join| {
                        self.join(left, &join.relation, &join.join_operator)
                    })?
                }
                (Some((left, columns)), None) => {
                    let (right, more) = self.joined(item)?;
                    let step = Step::Join {
                        on: Expr::bool(true),
                        keeps: [false; 2],
                    };
                    (
                        Plan::new(step, [left, right], self.origin(item)),
                        [columns, more].concat(),
                    )
                }
                (None, _) => self.joined(item)?,
            });
        }
        let mut whole =
            whole.unwrap_or_else(|| (Plan::new(Step::Unit, [], self.here("one row")), Vec::new()));
        for view in &select.lateral_views {
            let ast::Expr::Function(ast::Function {
                name,
                args: ast::FunctionArguments::List(list),
                ..
            }) = &view.lateral_view
            else {
                return self.unsupported("this LATERAL VIEW");
            };
            match (&arguments(&list.args)[..], &view.lateral_col_alias[..]) {
                ([(_, list)], [column])
                    if !view.outer && last_part(name).eq_ignore_ascii_case("explode") =>
                {
                    whole = self.unnest(
                        whole,
                        list,
                        &last_part(&view.lateral_view_name),
                        &column.value,
                    )?;
                }
                _ => return self.unsupported("this LATERAL VIEW"),
            }
        }
        self.scope().columns = whole.1;
        Ok(whole.0)
    }

    fn joined(&mut self, item: &TableWithJoins) -> Lowered<Relation> {
        let first = self.factor(&item.relation)?;
        item.joins.iter().try_fold(first, |left, join| {
            self.join(left, &join.relation, &join.join_operator)
        })
    }

    fn seeing<T>(
        &mut self,
        columns: &[Named],
        read: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<T> {
        self.scopes.push(Scope {
            columns: columns.into(),
            ..Scope::default()
        });
        let read = read(self);
        self.scopes.pop();
        read
    }

    fn unnest(
        &mut self,
        (plan, mut columns): Relation,
        list: &ast::Expr,
        table: &str,
        name: &str,
    ) -> Lowered<Relation> {
        let list = self.seeing(&columns, |this| this.expr(list))?;
        let Kind::List(element) = &list.kind else {
            return self.unsupported("unnesting what is no list");
        };
        let column = self.fresh((**element).clone());
        columns.extend(named(table, [(name.into(), column.clone())]));
        Ok((
            Plan::new(
                Step::Unnest((column, list.clone())),
                [plan],
                list.origin.clone(),
            ),
            columns,
        ))
    }

    fn join(
        &mut self,
        (left, mut columns): Relation,
        factor: &TableFactor,
        operator: &J,
    ) -> Lowered<Relation> {
        let origin = self.origin(factor);
        let (keeps, constraint) = match operator {
            J::Join(on) | J::Inner(on) | J::CrossJoin(on) | J::StraightJoin(on) => {
                ([false, false], on)
            }
            J::Semi(on) | J::LeftSemi(on) | J::Anti(on) | J::LeftAnti(on) => ([false, false], on),
            J::Left(on) | J::LeftOuter(on) => ([true, false], on),
            J::Right(on) | J::RightOuter(on) => ([false, true], on),
            J::FullOuter(on) => ([true, true], on),
            _ => return self.unsupported("this kind of join"),
        };
        if let Some((list, alias)) = unnesting(factor) {
            let (J::CrossJoin(_) | J::Join(JoinConstraint::None)) = operator else {
                return self.unsupported("a join of UNNEST with a condition");
            };
            let table = alias.map_or("unnest", |alias| &alias.name.value);
            return self.unnest(
                (left, columns),
                list,
                table,
                alias
                    .and_then(|alias| alias.columns.first())
                    .map_or("unnest", |it| &it.name.value),
            );
        }
        let (right, more) = self.factor(factor)?;
        let visible = |columns: &[Named]| {
            columns
                .iter()
                .filter(|it| !it.is_hidden)
                .map(|it| it.name.to_lowercase())
                .collect_vec()
        };
        let shared = match constraint {
            JoinConstraint::Using(names) => names
                .iter()
                .map(|name| last_part(name).to_lowercase())
                .collect(),
            JoinConstraint::Natural => visible(&columns)
                .into_iter()
                .filter(|name| visible(&more).contains(name))
                .collect(),
            JoinConstraint::UsingAlias(..) => return self.unsupported("USING with an alias"),
            JoinConstraint::On(_) | JoinConstraint::None => Vec::new(),
        };
        let (split, mut parts, mut merged) = (columns.len(), Vec::new(), Vec::new());
        columns.extend(more);
        for name in shared {
            let find = |side: std::ops::Range<usize>| {
                side.into_iter().find(|&at| {
                    !columns[at].is_hidden && columns[at].name.eq_ignore_ascii_case(&name)
                })
            };
            let (Some(first), Some(second)) = (find(0..split), find(split..columns.len())) else {
                return self.wrong(
                    format!("both sides of the join must have a column `{name}`"),
                    "correct the name",
                );
            };
            let pair = self.unified(vec![
                columns[first].column.clone(),
                columns[second].column.clone(),
            ])?;
            parts.push(
                Expr::test(Op::Compare("="), pair.clone())
                    .at(self.here(&format!("USING ({name})"))),
            );
            columns[second].is_hidden = true;
            if keeps[1] {
                merged.push((first, self.call("coalesce", pair)?));
            }
        }
        if let JoinConstraint::On(condition) = constraint {
            parts.push(self.seeing(&columns, |this| this.condition(condition))?);
        }
        let on = Expr::joined(Op::And, parts);
        if let J::Semi(_) | J::LeftSemi(_) | J::Anti(_) | J::LeftAnti(_) = operator {
            let exists = Expr::test(Op::Exists(right.filter(on)), [])
                .at(self.here(&format!("a match in {factor}")));
            let is_semi = matches!(operator, J::Semi(_) | J::LeftSemi(_));
            return Ok((
                left.filter(if is_semi {
                    exists
                } else {
                    exists.not().at(self.here(&format!("no match in {factor}")))
                }),
                columns[..split].into(),
            ));
        }
        let mut plan = Plan::new(Step::Join { on, keeps }, [left, right], origin);
        for (at, either) in merged {
            let definition = self.define(either);
            columns.push(Named {
                is_hidden: true,
                ..columns[at].clone()
            });
            (columns[at].table, columns[at].column) = (String::new(), definition.0.clone());
            plan = plan.then(Step::Extend(vec![definition]));
        }
        Ok((plan, columns))
    }

    fn factor(&mut self, factor: &TableFactor) -> Lowered<Relation> {
        self.origin(factor);
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return self.unsupported(format!(
                "a query that reads tables and views over {MOST_STEPS} times"
            ));
        }
        if unnesting(factor).is_some() {
            return self.join(
                (Plan::new(Step::Unit, [], self.here("one row")), Vec::new()),
                factor,
                &J::CrossJoin(JoinConstraint::None),
            );
        }
        let of_query = |name: &str, query: Query| (query.plan, named(name, query.outputs));
        let ((plan, columns), alias) = match factor {
            TableFactor::Table {
                name,
                alias,
                args: None,
                sample: None,
                version: None,
                ..
            } => {
                let (is_plain, name) = (name.0.len() == 1, last_part(name));
                let cte = self
                    .ctes
                    .iter()
                    .rev()
                    .find(|cte| {
                        is_plain && cte.definition.alias.name.value.eq_ignore_ascii_case(&name)
                    })
                    .cloned();
                let relation = if let Some(cte) = cte {
                    let query = self.within(
                        cte.written,
                        cte.earlier.clone(),
                        self.arguments.clone(),
                        |this| this.query(&cte.definition.query),
                    )?;
                    (
                        query.plan,
                        aliased(named(&name, query.outputs), Some(&cte.definition.alias)),
                    )
                } else if let Some(table) = self
                    .source
                    .tables
                    .iter()
                    .position(|table| table.name.eq_ignore_ascii_case(&name))
                {
                    self.scan(table)?
                } else if self.source.view(&name).is_some() {
                    of_query(&name, self.view(&name)?)
                } else {
                    let near = suggestion(
                        &name,
                        self.source
                            .tables
                            .iter()
                            .map(|table| &*table.name)
                            .chain(self.source.views.iter().map(|view| &*view.name)),
                    );
                    return self.wrong(
                        format!("there is no table or view `{name}`{near}"),
                        "give a file with its CREATE TABLE too",
                    );
                };
                (relation, alias)
            }
            TableFactor::Derived {
                lateral: false,
                subquery,
                alias,
                sample: None,
            } => (of_query("", self.query(subquery)?), alias),
            TableFactor::NestedJoin {
                table_with_joins,
                alias,
            } => (self.joined(table_with_joins)?, alias),
            TableFactor::Derived { lateral: true, .. } => return self.unsupported("LATERAL"),
            other => {
                return self.unsupported(format!(
                    "`{}` as a table",
                    self.here(&other.to_string()).text
                ));
            }
        };
        Ok((plan, aliased(columns, alias.as_ref())))
    }
}

/// Filters a plan. A part of the condition that ties the sides of a product together makes it a join.
pub(super) fn filtered(plan: Plan, condition: &Expr) -> Plan {
    condition.conjuncts().into_iter().fold(plan, |plan, part| {
        as_join(&plan, &part).unwrap_or_else(|| plan.filter(part))
    })
}

fn as_join(plan: &Plan, part: &Expr) -> Option<Plan> {
    let is_in = |side: &Plan| {
        side.columns()
            .iter()
            .any(|column| part.any(|used| used == column))
    };
    match &plan.step {
        _ if part.any(|it| it.subquery().is_some()) => None,
        Step::Filter(_) => Some(plan.with(plan.step.clone(), [as_join(&plan.inputs[0], part)?])),
        Step::Join {
            on,
            keeps: keeps @ [false, false],
        } => match plan.inputs.iter().map(is_in).collect_vec()[..] {
            [true, true] if *on == Expr::bool(true) || part.op == Op::Compare("=") => {
                Some(plan.with(
                    Step::Join {
                        on: Expr::joined(Op::And, [on.clone(), part.clone()]),
                        keeps: *keeps,
                    },
                    plan.inputs.clone(),
                ))
            }
            [true, false] => Some(plan.with(
                plan.step.clone(),
                [as_join(&plan.inputs[0], part)?, plan.inputs[1].clone()],
            )),
            _ => None,
        },
        _ => None,
    }
}
