//! Queries: SELECT, set operations and limits.

use std::rc::Rc;

use ctsel_sql::{Dialect, last_part};
use itertools::Itertools;
use sqlparser::ast::{
    self, Distinct, GroupByExpr, LimitClause, OrderByKind, SelectItem, SetExpr, SetOperator,
    SetQuantifier,
};

use super::expr::common_kind;
use super::from::filtered;
use super::lowerer::{Cte, Lowered, Lowerer, MOST_STEPS, Scope};
use crate::tree::{Aggregate, Definition, Expr, Op, Plan, Query, Step};

type Outputs = Vec<(String, Expr)>;

impl Lowerer<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Lowered<Query> {
        let known = self.ctes.len();
        for definition in query.with.iter().flat_map(|with| &with.cte_tables) {
            if query.with.as_ref().is_some_and(|with| with.recursive) {
                self.origin(&ast::Expr::Identifier(definition.alias.name.clone()));
                return self.unsupported("WITH RECURSIVE");
            }
            self.ctes.push(Rc::new(Cte {
                definition: definition.clone(),
                earlier: self.ctes.clone(),
                written: self.written,
            }));
        }
        let lowered = self.nested(|this| this.limited(query));
        self.ctes.truncate(known);
        lowered
    }

    fn limited(&mut self, query: &ast::Query) -> Lowered<Query> {
        let (limit, offset) = match &query.limit_clause {
            _ if query.fetch.is_some() || !query.pipe_operators.is_empty() => {
                return self.unsupported("FETCH, or a pipe operator,");
            }
            // Without a limit, the order changes no row.
            None => return self.body(&query.body, &[]),
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
        };
        let mut cut = String::new();
        for (word, count) in [("LIMIT", limit), ("OFFSET", offset)]
            .into_iter()
            .filter_map(|(word, count)| Some((word, count?)))
        {
            let Ok(count) = count.to_string().parse::<u64>() else {
                return self.unsupported(format!("a computed {word}"));
            };
            cut += &format!(" {word} {count}");
        }
        let order = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(order)) => &order[..],
            Some(OrderByKind::All(_)) => return self.unsupported("ORDER BY ALL with a limit"),
            None => &[],
        };
        let Query { plan, mut outputs } = self.body(&query.body, order)?;
        let keys = outputs
            .split_off(outputs.len() - order.len())
            .into_iter()
            .zip(order);
        let step = Step::Limit(
            keys.map(|((_, key), by)| (key, by.options.to_string()))
                .collect(),
            cut.clone(),
        );
        Ok(Query {
            plan: Plan::new(step, [plan], self.here(cut.trim())),
            outputs,
        })
    }

    /// The keys of `order` come as further outputs.
    fn body(&mut self, body: &SetExpr, order: &[ast::OrderByExpr]) -> Lowered<Query> {
        let mut query = match body {
            SetExpr::Select(select) => {
                self.scopes.push(Scope::default());
                let query = self.select(select, order);
                self.scopes.pop();
                return query;
            }
            SetExpr::Query(query) => self.query(query)?,
            SetExpr::SetOperation {
                left,
                op,
                set_quantifier,
                right,
            } => {
                let sides = [
                    self.nested(|this| this.body(left, &[]))?,
                    self.body(right, &[])?,
                ];
                self.set_operation(sides, *op, *set_quantifier)?
            }
            SetExpr::Values(values) => {
                let mut whole = None;
                for row in &values.rows {
                    self.steps += 1;
                    let cells = self
                        .exprs(&row.content)?
                        .into_iter()
                        .enumerate()
                        .map(|(at, cell)| (format!("col{at}"), cell))
                        .collect();
                    let row = self.projected(
                        Plan::new(Step::Unit, [], self.here("a row of VALUES")),
                        cells,
                    );
                    whole = Some(match whole {
                        _ if self.steps > MOST_STEPS / 10 => {
                            return self.unsupported("a long list of VALUES");
                        }
                        Some(earlier) => self.set_operation(
                            [earlier, row],
                            SetOperator::Union,
                            SetQuantifier::All,
                        )?,
                        None => row,
                    });
                }
                whole.map_or_else(|| self.unsupported("VALUES without a row"), Ok)?
            }
            _ => return self.unsupported("a statement that is no query"),
        };
        for key in order {
            let key = output_named(&key.expr, &query.outputs)
                .map_or_else(|| self.unsupported("this ORDER BY"), Ok)?;
            query.outputs.push((String::new(), key));
        }
        Ok(query)
    }

    fn set_operation(
        &mut self,
        [left, right]: [Query; 2],
        operator: SetOperator,
        quantifier: SetQuantifier,
    ) -> Lowered<Query> {
        if left.outputs.len() != right.outputs.len()
            && quantifier != SetQuantifier::ByName
            && quantifier != SetQuantifier::AllByName
        {
            return self.wrong(
                format!("the sides of {operator} differ in their number of columns"),
                "give both the same",
            );
        }
        let pairs = left
            .outputs
            .iter()
            .zip(&right.outputs)
            .map(|(left, right)| self.unified(vec![left.1.clone(), right.1.clone()]))
            .collect::<Lowered<Vec<_>>>()?;
        let query = match (operator, quantifier) {
            (
                SetOperator::Union,
                SetQuantifier::All | SetQuantifier::None | SetQuantifier::Distinct,
            ) => {
                let columns = pairs
                    .iter()
                    .map(|pair| {
                        (
                            self.fresh(common_kind(pair)),
                            [pair[0].clone(), pair[1].clone()],
                        )
                    })
                    .collect_vec();
                let outputs = left
                    .outputs
                    .iter()
                    .zip(&columns)
                    .map(|((name, _), (column, _))| (name.clone(), column.clone()))
                    .collect();
                Query {
                    plan: Plan::new(
                        Step::Union(columns),
                        [left.plan, right.plan],
                        self.here("UNION"),
                    ),
                    outputs,
                }
            }
            (_, SetQuantifier::None | SetQuantifier::Distinct) => {
                let same = Expr::joined(
                    Op::And,
                    pairs.into_iter().map(|pair| Expr::test(Op::Same, pair)),
                );
                let exists = Expr::test(Op::Exists(right.plan.filter(same)), [])
                    .at(self.here(&operator.to_string()));
                Query {
                    plan: left.plan.filter(if operator == SetOperator::Intersect {
                        exists
                    } else {
                        exists.not()
                    }),
                    outputs: left.outputs,
                }
            }
            _ => return self.unsupported(format!("{operator} {quantifier}")),
        };
        Ok(if quantifier == SetQuantifier::All {
            query
        } else {
            self.distinct(query, &operator.to_string())
        })
    }

    fn distinct(&mut self, Query { plan, outputs }: Query, word: &str) -> Query {
        let keys = outputs
            .iter()
            .map(|(_, column)| self.define(column.clone()))
            .collect_vec();
        let outputs = outputs
            .into_iter()
            .zip(&keys)
            .map(|((name, _), (column, _))| (name, column.clone()))
            .collect();
        Query {
            plan: Plan::new(
                Step::Group {
                    keys,
                    aggregates: Vec::new(),
                },
                [plan],
                self.here(word),
            ),
            outputs,
        }
    }

    /// Gives a column of its own to each output that is written out.
    fn projected(&mut self, plan: Plan, mut outputs: Outputs) -> Query {
        let mut definitions = Vec::new();
        for (_, expr) in outputs
            .iter_mut()
            .filter(|(_, expr)| !expr.origin.place.is_empty() || !matches!(expr.op, Op::Column(_)))
        {
            let column = self.fresh(expr.kind.clone());
            definitions.push((column.clone(), std::mem::replace(expr, column)));
        }
        Query {
            plan: if definitions.is_empty() {
                plan
            } else {
                plan.then(Step::Extend(definitions))
            },
            outputs,
        }
    }

    fn select(&mut self, select: &ast::Select, order: &[ast::OrderByExpr]) -> Lowered<Query> {
        self.line = Some(select.select_token.0.span.start.line)
            .filter(|&line| line > 0)
            .map_or(self.line, |line| line + self.written.offset);
        let clauses = [
            (
                matches!(select.distinct, Some(Distinct::On(_))),
                "DISTINCT ON",
            ),
            (select.top.is_some(), "TOP"),
            (select.into.is_some(), "SELECT INTO"),
            (
                select.exclude.is_some()
                    || select.prewhere.is_some()
                    || !select.connect_by.is_empty(),
                "this kind of SELECT",
            ),
        ];
        if let Some((_, clause)) = clauses.iter().find(|(is_used, _)| *is_used) {
            return self.unsupported(clause);
        }
        if let Some(qualify) = &select.qualify {
            self.origin(qualify);
            return self.unsupported("QUALIFY, with its window function,");
        }
        let (line, mut plan) = (self.line, self.from(select)?);
        let mut outputs = self.items(&select.projection)?;
        let shown = outputs.len();
        if let Some(condition) = &select.selection {
            plan = filtered(plan, &self.condition(condition)?);
        }
        let having = select
            .having
            .as_ref()
            .map(|having| self.condition(having))
            .transpose()?;
        for key in order {
            let key = output_named(&key.expr, &outputs[..shown])
                .map_or_else(|| self.expr(&key.expr), Ok)?;
            outputs.push((String::new(), key));
        }
        let keys = self.group_keys(&select.group_by, &outputs[..shown])?;
        let mut unnests = std::mem::take(&mut self.scope().unnests);
        if !keys.is_empty() || !self.scope().aggregates.is_empty() || having.is_some() {
            let origin = if keys.is_empty() {
                self.here("the aggregate")
            } else {
                self.origin(&select.group_by)
            };
            let keys = keys
                .into_iter()
                .unique()
                .map(|key| self.define(key))
                .collect_vec();
            let inner = plan.columns();
            for expr in outputs
                .iter_mut()
                .map(|(_, expr)| expr)
                .chain(unnests.iter_mut().map(|(_, list)| list))
            {
                *expr = self.over_groups(expr, &keys, &inner)?;
            }
            let having = having
                .map(|having| self.over_groups(&having, &keys, &inner))
                .transpose()?;
            let aggregates = std::mem::take(&mut self.scope().aggregates);
            plan = Plan::new(Step::Group { keys, aggregates }, [plan], origin);
            plan = having.iter().fold(plan, filtered);
        }
        self.line = line;
        if let Some(definition) = unnests
            .into_iter()
            .at_most_one()
            .or_else(|_| self.unsupported("more than one UNNEST in a SELECT"))?
        {
            plan = Plan::new(
                Step::Unnest(definition.clone()),
                [plan],
                definition.1.origin.clone(),
            );
        }
        let query = self.projected(plan, outputs);
        Ok(if select.distinct == Some(Distinct::Distinct) {
            self.distinct(query, "DISTINCT")
        } else {
            query
        })
    }

    fn items(&mut self, items: &[SelectItem]) -> Lowered<Outputs> {
        let mut outputs = Vec::new();
        if items.is_empty() {
            outputs = self.all_of(None, &Default::default())?;
        }
        for item in items {
            match item {
                SelectItem::UnnamedExpr(expr) => {
                    let name = match expr {
                        ast::Expr::Identifier(name) => name.value.clone(),
                        ast::Expr::CompoundIdentifier(parts) => {
                            parts[parts.len() - 1].value.clone()
                        }
                        other => other.to_string(),
                    };
                    outputs.push((name, self.expr(expr)?));
                }
                SelectItem::ExprWithAlias { expr, alias } => {
                    let output = (alias.value.clone(), self.expr(expr)?);
                    self.scope().aliases.push(output.clone());
                    outputs.push(output);
                }
                SelectItem::Wildcard(options) => outputs.extend(self.all_of(None, options)?),
                SelectItem::QualifiedWildcard(
                    ast::SelectItemQualifiedWildcardKind::ObjectName(table),
                    options,
                ) => {
                    outputs.extend(self.all_of(Some(&last_part(table)), options)?);
                }
                other => return self.unsupported(format!("`{other}`")),
            }
        }
        if outputs.is_empty() {
            self.wrong(
                "the SELECT has no column",
                "correct the name before the `*`",
            )
        } else {
            Ok(outputs)
        }
    }

    fn all_of(
        &mut self,
        table: Option<&str>,
        options: &ast::WildcardAdditionalOptions,
    ) -> Lowered<Outputs> {
        if options.opt_ilike.is_some()
            || options.opt_replace.is_some()
            || options.opt_rename.is_some()
        {
            return self.unsupported(format!("`*{options}`"));
        }
        let mut left_out = match &options.opt_exclude {
            Some(ast::ExcludeSelectItem::Single(name)) => vec![last_part(name)],
            Some(ast::ExcludeSelectItem::Multiple(names)) => names.iter().map(last_part).collect(),
            None => Vec::new(),
        };
        let excepted = options.opt_except.iter().flat_map(|except| {
            [&except.first_element]
                .into_iter()
                .chain(&except.additional_elements)
        });
        left_out.extend(excepted.map(|name| name.value.clone()));
        let columns =
            self.scope().columns.iter().filter(|it| {
                table.map_or(!it.is_hidden, |table| it.table.eq_ignore_ascii_case(table))
            });
        Ok(columns
            .filter(|it| {
                !left_out
                    .iter()
                    .any(|name| name.eq_ignore_ascii_case(&it.name))
            })
            .map(|it| (it.name.clone(), it.column.clone()))
            .collect())
    }

    fn group_keys(
        &mut self,
        group_by: &GroupByExpr,
        outputs: &[(String, Expr)],
    ) -> Lowered<Vec<Expr>> {
        match group_by {
            GroupByExpr::All(modifiers) if modifiers.is_empty() => {
                let aggregates = &self.scope().aggregates;
                let is_key = |expr: &&Expr| {
                    !expr.any(|part| aggregates.iter().any(|(column, _)| column == part))
                };
                Ok(outputs
                    .iter()
                    .map(|(_, expr)| expr)
                    .filter(is_key)
                    .cloned()
                    .collect())
            }
            GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => {
                let by_place = |key: &ast::Expr| {
                    output_named(key, outputs).filter(|_| matches!(key, ast::Expr::Value(_)))
                };
                keys.iter()
                    .map(|key| by_place(key).map_or_else(|| self.expr(key), Ok))
                    .collect()
            }
            _ => self.unsupported("ROLLUP, CUBE or GROUPING SETS"),
        }
    }

    /// An expression as it is computed from the keys of a group. `inner` holds the columns of the groups' rows.
    fn over_groups(&mut self, expr: &Expr, keys: &[Definition], inner: &[Expr]) -> Lowered<Expr> {
        if let Some((column, _)) = keys.iter().find(|(_, key)| key == expr) {
            return Ok(column.at(expr.origin.clone()));
        }
        if inner.contains(expr) {
            if self.dialect() != Dialect::Mysql {
                return self.wrong(
                    format!(
                        "`{}` is neither in GROUP BY nor in an aggregate",
                        expr.origin.text
                    ),
                    "add it to GROUP BY",
                );
            }
            return self.aggregate(
                Aggregate {
                    name: "any_value".into(),
                    args: vec![expr.clone()],
                    is_distinct: false,
                },
                expr.origin.clone(),
            );
        }
        let is_correlated = |plan: &Plan| {
            plan.steps()
                .iter()
                .flat_map(|plan| plan.step.exprs())
                .any(|used| used.any(|part| inner.contains(part)))
        };
        if expr.subquery().is_some_and(is_correlated) {
            return self.unsupported("a correlated subquery over groups");
        }
        let args = expr
            .args
            .iter()
            .map(|arg| self.over_groups(arg, keys, inner))
            .try_collect()?;
        Ok(expr.with(expr.op.clone(), args))
    }
}

/// The output that a key names by its alias or its place.
fn output_named(key: &ast::Expr, outputs: &[(String, Expr)]) -> Option<Expr> {
    let found = match key {
        ast::Expr::Identifier(name) => outputs
            .iter()
            .find(|output| output.0.eq_ignore_ascii_case(&name.value)),
        ast::Expr::Value(place) => {
            outputs.get(place.to_string().parse::<usize>().ok()?.checked_sub(1)?)
        }
        _ => None,
    };
    found.map(|(_, expr)| expr.clone())
}
