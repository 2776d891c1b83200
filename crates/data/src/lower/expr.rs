//! Scalar expressions.

use ctsel_base::term::Term;
use ctsel_base::text::suggestion;
use ctsel_sql::{Dialect, Type};
use itertools::Itertools;
use sqlparser::ast::{
    self, AccessExpr, BinaryOperator as B, CastKind, Expr as E, InTarget, Subscript, UnaryOperator,
    Value,
};

use super::lowerer::{Lowered, Lowerer, Named};
use crate::emit::type_name;
use crate::kind::Kind;
use crate::tree::{Expr, Op, Query};

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, expr: &E) -> Lowered<Expr> {
        let (origin, line) = (self.origin(expr), self.line);
        let lowered = self.nested(|this| this.unplaced(expr))?;
        self.line = line;
        // An argument keeps the place and the words of the call.
        let is_placed = matches!(expr, E::Nested(_))
            || matches!(expr, E::Identifier(name) if self.arguments.contains_key(&name.value.to_lowercase()));
        self.folded(lowered).map(|lowered| {
            if is_placed {
                lowered
            } else {
                lowered.at(origin)
            }
        })
    }

    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e E>,
    ) -> Lowered<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn condition(&mut self, expr: &E) -> Lowered<Expr> {
        let lowered = self.expr(expr)?;
        self.converted(lowered, &Kind::Bool)
    }

    fn unplaced(&mut self, expr: &E) -> Lowered<Expr> {
        let negated_if =
            |is_negated: &bool, expr: Expr| if *is_negated { expr.not() } else { expr };
        Ok(match expr {
            E::Identifier(name) => self.column(None, &name.value)?,
            E::CompoundIdentifier(parts) => self.column(
                Some(&parts[parts.len() - 2].value),
                &parts[parts.len() - 1].value,
            )?,
            E::Nested(inner) => self.expr(inner)?,
            E::Value(value) => self.literal(&value.value)?,
            E::TypedString(typed) => {
                let text = self.literal(&typed.value.value)?;
                self.cast(text, &typed.data_type, false)?
            }
            E::Interval(interval) => {
                let amount = self.expr(&interval.value)?;
                let unit = interval
                    .leading_field
                    .as_ref()
                    .map(ToString::to_string)
                    .unwrap_or_default();
                match amount.value() {
                    Some(amount) => Expr::new(
                        Op::Cast("INTERVAL".into(), false),
                        vec![Expr::text(&format!("{amount} {unit}"))],
                        Kind::Interval,
                    ),
                    None => self.call(
                        &format!("to_{}s", unit.to_lowercase().trim_end_matches('s')),
                        vec![amount],
                    )?,
                }
            }
            E::IsNull(inner) | E::IsUnknown(inner) => self.expr(inner)?.is_null(),
            E::IsNotNull(inner) | E::IsNotUnknown(inner) => {
                self.expr(inner)?.is_null().at(self.origin(expr)).not()
            }
            E::IsTrue(inner) => self.condition(inner)?.or_else(false),
            E::IsNotTrue(inner) => self.condition(inner)?.or_else(false).not(),
            E::IsFalse(inner) => self.condition(inner)?.or_else(true).not(),
            E::IsNotFalse(inner) => self.condition(inner)?.or_else(true),
            E::IsNotDistinctFrom(left, right) => self.comparison(Op::Same, left, right)?,
            E::IsDistinctFrom(left, right) => self
                .comparison(Op::Same, left, right)?
                .at(self.origin(expr))
                .not(),
            E::Between {
                expr: inner,
                negated,
                low,
                high,
            } => {
                let ends = [
                    self.comparison(Op::Compare(">="), inner, low)?
                        .at(self.here(&format!("{inner} >= {low}"))),
                    self.comparison(Op::Compare("<="), inner, high)?
                        .at(self.here(&format!("{inner} <= {high}"))),
                ];
                negated_if(negated, Expr::test(Op::And, ends))
            }
            E::In {
                expr: inner,
                target: InTarget::List(items),
                negated,
                ..
            } => {
                let mut equal = |item: &E| {
                    Ok(self
                        .comparison(Op::Compare("="), inner, item)?
                        .at(self.here(&format!("{inner} = {item}"))))
                };
                negated_if(
                    negated,
                    Expr::joined(
                        Op::Or,
                        items.iter().map(&mut equal).collect::<Lowered<Vec<_>>>()?,
                    ),
                )
            }
            E::In {
                expr: inner,
                target: InTarget::Subquery(query),
                negated,
                ..
            } => {
                let (sought, (query, column)) = (self.expr(inner)?, self.single_column(query)?);
                negated_if(
                    negated,
                    Expr::test(Op::In(query.plan), self.unified(vec![sought, column])?)
                        .at(self.origin(expr)),
                )
            }
            E::Exists { subquery, negated } => negated_if(
                negated,
                Expr::test(Op::Exists(self.query(subquery)?.plan), []).at(self.origin(expr)),
            ),
            E::Subquery(query) => {
                let (query, column) = self.single_column(query)?;
                Expr::new(
                    Op::Scalar(query.plan),
                    vec![column.clone()],
                    column.kind.clone(),
                )
            }
            E::Like {
                negated,
                any: false,
                expr: inner,
                pattern,
                escape_char,
            }
            | E::ILike {
                negated,
                any: false,
                expr: inner,
                pattern,
                escape_char,
            } => {
                let given = escape_char
                    .as_ref()
                    .map(|escape| self.expr(escape))
                    .transpose()?
                    .and_then(|escape| escape.value()?.chars().next());
                let escape = given.or((self.dialect() != Dialect::Duckdb).then_some('\\'));
                let args = self
                    .exprs([&**inner, pattern])?
                    .into_iter()
                    .map(|arg| self.converted(arg, &Kind::Text))
                    .collect::<Lowered<Vec<_>>>()?;
                negated_if(
                    negated,
                    Expr::test(Op::Like(matches!(expr, E::ILike { .. }), escape), args)
                        .at(self.origin(expr)),
                )
            }
            E::RLike {
                negated,
                expr: inner,
                pattern,
                ..
            } => negated_if(
                negated,
                self.call_on("regexp_matches", [&**inner, pattern])?,
            ),
            E::BinaryOp { left, op, right } => self.binary(expr, left, op, right)?,
            E::UnaryOp {
                op: UnaryOperator::Not,
                expr,
            } => self.condition(expr)?.not(),
            E::UnaryOp {
                op: UnaryOperator::Plus,
                expr,
            } => self.expr(expr)?,
            E::UnaryOp {
                op: UnaryOperator::Minus,
                expr,
            } => self
                .expr(expr)
                .and_then(|inner| self.arithmetic("-", vec![Expr::int(0), inner]))?,
            E::Cast {
                kind,
                expr,
                data_type,
                format: None,
            } => {
                let inner = self.expr(expr)?;
                self.cast(
                    inner,
                    data_type,
                    matches!(kind, CastKind::TryCast | CastKind::SafeCast),
                )?
            }
            E::Case {
                operand,
                conditions,
                else_result,
                ..
            } => {
                let mut arms = Vec::new();
                for arm in conditions {
                    arms.push(match operand {
                        Some(operand) => self
                            .comparison(Op::Compare("="), operand, &arm.condition)?
                            .at(self.here(&format!("{operand} = {}", arm.condition))),
                        None => self.condition(&arm.condition)?,
                    });
                    arms.push(self.expr(&arm.result)?);
                }
                arms.push(
                    else_result
                        .as_ref()
                        .map_or(Ok(Expr::null()), |result| self.expr(result))?,
                );
                self.case(arms)?
            }
            E::Function(function) => self.function_call(function)?,
            E::Substring {
                expr,
                substring_from: Some(from),
                substring_for,
                ..
            } => self.call_on(
                "substr",
                [&**expr, from].into_iter().chain(substring_for.as_deref()),
            )?,
            E::Position { expr, r#in } => self.call_on("strpos", [&**r#in, expr])?,
            E::Trim {
                trim_where,
                trim_what,
                expr,
                trim_characters,
            } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    _ => "trim",
                };
                self.call_on(
                    name,
                    [&**expr]
                        .into_iter()
                        .chain(trim_what.as_deref())
                        .chain(trim_characters.iter().flatten()),
                )?
            }
            E::Extract { field, expr, .. } => self.expr(expr).and_then(|inner| {
                self.call("date_part", vec![Expr::text(&field.to_string()), inner])
            })?,
            E::Ceil {
                expr,
                field: ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime),
            } => self.call_on("ceil", [&**expr])?,
            E::Floor {
                expr,
                field: ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime),
            } => self.call_on("floor", [&**expr])?,
            E::Array(array) => self.call_on("list_value", &array.elem)?,
            E::CompoundFieldAccess { root, access_chain } => {
                let Some((AccessExpr::Subscript(Subscript::Index { index }), before)) =
                    access_chain.split_last()
                else {
                    return self.unsupported(format!("the field or slice in `{expr}`"));
                };
                let list = match (&**root, before) {
                    (root, []) => self.expr(root)?,
                    (E::Identifier(table), [AccessExpr::Dot(E::Identifier(name))]) => {
                        self.column(Some(&table.value), &name.value)?
                    }
                    _ => self.expr(&E::CompoundFieldAccess {
                        root: root.clone(),
                        access_chain: before.into(),
                    })?,
                };
                let mut index = self.expr(index)?;
                if self.dialect() == Dialect::Spark {
                    index = self.arithmetic("+", vec![index, Expr::int(1)])?;
                } else if index.integer() == Some(0) {
                    return self.wrong(
                        "lists are counted from 1 in this dialect",
                        &format!("for Spark SQL, add {}", Term::SparkDialect),
                    );
                }
                self.call("list_extract", vec![list, index])?
            }
            other => return self.unsupported(format!("`{}`", self.here(&other.to_string()).text)),
        })
    }

    fn single_column(&mut self, query: &ast::Query) -> Lowered<(Query, Expr)> {
        let query = self.query(query)?;
        match &query.outputs[..] {
            [(_, column)] => Ok((query.clone(), column.clone())),
            _ => self.unsupported("a subquery of several columns as a value"),
        }
    }

    fn literal(&mut self, value: &Value) -> Lowered<Expr> {
        Ok(match value {
            Value::Null => Expr::null(),
            Value::Boolean(value) => Expr::bool(*value),
            Value::Number(digits, _) => match digits.parse() {
                Ok(number) => Expr::int(number),
                Err(_) => self
                    .constant(digits)?
                    .map_or_else(|| self.unsupported(format!("the number {digits}")), Ok)?,
            },
            other => other.clone().into_string().map_or_else(
                || self.unsupported(format!("the value {other}")),
                |text| Ok(Expr::text(&text)),
            )?,
        })
    }

    fn column(&mut self, table: Option<&str>, name: &str) -> Lowered<Expr> {
        if let Some(argument) = self
            .arguments
            .get(&name.to_lowercase())
            .filter(|_| table.is_none())
        {
            return Ok(argument.clone());
        }
        let is_meant = |named: &&Named| {
            named.name.eq_ignore_ascii_case(name)
                && table.map_or(!named.is_hidden, |table| {
                    named.table.eq_ignore_ascii_case(table)
                })
        };
        for scope in self.scopes.iter().rev() {
            let alias = || {
                scope
                    .aliases
                    .iter()
                    .find(|alias| table.is_none() && alias.0.eq_ignore_ascii_case(name))
            };
            match scope.columns.iter().filter(is_meant).collect_vec()[..] {
                [] if let Some((_, expr)) = alias() => return Ok(expr.clone()),
                [] => {}
                [first, ref rest @ ..] if rest.iter().all(|other| other.table == first.table) => {
                    return Ok(first.column.clone());
                }
                _ => {
                    return self.wrong(
                        format!("`{name}` is a column of several tables"),
                        "put its table's name before it",
                    );
                }
            }
        }
        let all = || self.scopes.iter().flat_map(|scope| &scope.columns);
        if let Some(field) = table.filter(|table| {
            all().any(|named| {
                named.name.eq_ignore_ascii_case(table) && named.column.kind == Kind::Other
            })
        }) {
            return self.unsupported(format!("the field of `{field}`"));
        }
        if table.is_none() && ["current_date", "current_timestamp"].contains(&&*name.to_lowercase())
        {
            return self.call(&name.to_lowercase(), Vec::new());
        }
        let near = suggestion(name, all().map(|named| &*named.name));
        self.wrong(
            format!(
                "there is no column `{}`{near}",
                table.into_iter().chain([name]).join(".")
            ),
            "correct the name, or add the column to its table",
        )
    }

    fn binary(&mut self, whole: &E, left: &E, op: &B, right: &E) -> Lowered<Expr> {
        let sign = match op {
            B::And | B::Or => {
                let (mut rest, mut parts) = (whole, Vec::new());
                while let E::BinaryOp {
                    left,
                    op: same,
                    right,
                } = rest
                    && same == op
                {
                    parts.push(&**right);
                    rest = left;
                }
                let parts = [rest]
                    .into_iter()
                    .chain(parts.into_iter().rev())
                    .map(|part| self.condition(part))
                    .collect::<Lowered<Vec<_>>>()?;
                return Ok(Expr::test(
                    if *op == B::And { Op::And } else { Op::Or },
                    parts,
                ));
            }
            B::Spaceship => return self.comparison(Op::Same, left, right),
            B::DuckIntegerDivide | B::MyIntegerDivide => "//".into(),
            other => other.to_string(),
        };
        if let Some(sign) = ["=", "<>", "<", "<=", ">", ">="]
            .into_iter()
            .find(|known| *known == sign)
        {
            return self.comparison(Op::Compare(sign), left, right);
        }
        let args = self.exprs([left, right])?;
        match ["+", "-", "*", "/", "//", "%", "||"]
            .into_iter()
            .find(|known| *known == sign)
        {
            Some(sign) => self.arithmetic(sign, args),
            None => self.call(&sign, args),
        }
    }

    fn comparison(&mut self, op: Op, left: &E, right: &E) -> Lowered<Expr> {
        let args = self.exprs([left, right])?;
        Ok(Expr::test(op, self.unified(args)?))
    }

    pub(super) fn arithmetic(&mut self, sign: &'static str, mut args: Vec<Expr>) -> Lowered<Expr> {
        use Kind::*;
        let kind = match (sign, &args[0].kind, &args[1].kind) {
            ("||", List(_), _) => return self.unsupported("joining lists"),
            ("||", ..) => {
                args = args
                    .into_iter()
                    .map(|arg| self.converted(arg, &Text))
                    .collect::<Lowered<_>>()?;
                Text
            }
            ("+" | "-", Date, Int) | ("+", Int, Date) => Date,
            ("-", Date, Date) => Int,
            ("-", Date | Timestamp, Date | Timestamp)
            | (_, Interval, Interval | Int)
            | ("*", Int, Interval) => Interval,
            ("+" | "-", Date | Timestamp, Interval) | ("+", Interval, Date | Timestamp) => {
                Timestamp
            }
            ("+", Date, Time) => Timestamp,
            ("+" | "-", Time, Interval) => Time,
            (_, Text, Interval) => {
                args[0] = self.converted(args[0].clone(), &Timestamp)?;
                Timestamp
            }
            (_, Int | Real | Null | Text | Bool, Int | Real | Null | Text | Bool) => {
                let number = |arg: &Expr| {
                    if arg.kind == Text {
                        Real
                    } else if arg.kind == Bool {
                        Int
                    } else {
                        arg.kind.clone()
                    }
                };
                args = args
                    .into_iter()
                    .map(|arg| self.converted(arg.clone(), &number(&arg)))
                    .collect::<Lowered<_>>()?;
                let is_whole = args.iter().all(|arg| arg.kind != Real);
                if sign == "/" && is_whole && self.dialect() == Dialect::Postgres {
                    return self.arithmetic("//", args);
                }
                if sign != "/" && is_whole { Int } else { Real }
            }
            _ => return self.unsupported(format!("`{sign}` on these types")),
        };
        self.folded(Expr::new(Op::Binary(sign), args, kind))
    }

    /// Conditions and results in turn, and then the result for none.
    pub(super) fn case(&mut self, mut arms: Vec<Expr>) -> Lowered<Expr> {
        let places = (1..arms.len())
            .step_by(2)
            .chain([arms.len() - 1])
            .collect_vec();
        let results = self.unified(places.iter().map(|&at| arms[at].clone()).collect())?;
        let kind = common_kind(&results);
        places
            .into_iter()
            .zip(results)
            .for_each(|(at, result)| arms[at] = result);
        Ok(Expr::new(Op::Case, arms, kind))
    }

    fn cast(&mut self, inner: Expr, to: &ast::DataType, is_try: bool) -> Lowered<Expr> {
        let to = Type::of(to, self.dialect());
        if matches!(&to, Type::Other(_)) && type_name(&to) == "VARCHAR"
            || matches!(to, Type::List(_))
        {
            return self.unsupported("a cast to this type");
        }
        Ok(Expr::new(
            Op::Cast(type_name(&to), is_try || self.dialect() == Dialect::Mysql),
            vec![inner],
            Kind::of(&to),
        ))
    }

    /// The same with the cast that SQL leaves unsaid.
    pub(super) fn converted(&mut self, expr: Expr, to: &Kind) -> Lowered<Expr> {
        let from = &expr.kind;
        let is_implied = from.is_number() && to.is_number() || from.is_moment() && to.is_moment();
        if from == to
            || is_implied
            || [from, to]
                .iter()
                .any(|kind| matches!(kind, Kind::Null | Kind::List(_)))
            || *to == Kind::Other
        {
            return Ok(expr);
        }
        let is_fraction = *to == Kind::Int && expr.value().is_some_and(|text| text.contains('.'));
        let (name, kind) = if *to == Kind::Int && !is_fraction {
            ("BIGINT".into(), Kind::Int)
        } else if is_fraction {
            (Kind::Real.sql(), Kind::Real)
        } else {
            (to.sql(), to.clone())
        };
        let cast = Expr::new(
            Op::Cast(name, self.dialect() == Dialect::Mysql),
            vec![expr.clone()],
            kind,
        );
        self.folded(cast).map(|cast| cast.at(expr.origin.clone()))
    }

    pub(super) fn unified(&mut self, exprs: Vec<Expr>) -> Lowered<Vec<Expr>> {
        // MySQL compares anything, and there a text column is read as it is more often than as a number.
        let prefers_text = self.dialect() == Dialect::Mysql
            && exprs
                .iter()
                .any(|it| it.kind == Kind::Text && it.value().is_none());
        let kind = if prefers_text {
            Kind::Text
        } else {
            common_kind(&exprs)
        };
        exprs
            .into_iter()
            .map(|expr| self.converted(expr, &kind))
            .collect()
    }
}

pub(super) fn common_kind(exprs: &[Expr]) -> Kind {
    use Kind::*;
    let rank = |kind: &&Kind| {
        [Null, Text, Bool, Int, Real, Date, Timestamp]
            .iter()
            .position(|each| each == *kind)
            .unwrap_or(usize::MAX)
    };
    exprs
        .iter()
        .map(|expr| &expr.kind)
        .max_by_key(rank)
        .cloned()
        .unwrap_or(Null)
}
