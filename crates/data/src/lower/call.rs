//! Calls: of the user's functions, of aggregates, and of DuckDB's functions under any dialect's name for them.

use ctsel_sql::{Dialect, last_part};
use itertools::Itertools;
use sqlparser::ast::{self, DuplicateTreatment, FunctionArg, FunctionArgExpr, FunctionArguments};

use super::expr::common_kind;
use super::lowerer::{Lowered, Lowerer, Refusal};
use crate::kind::Kind;
use crate::remark::NoteKind;
use crate::smt::is_modelled;
use crate::source::Function;
use crate::tree::{Aggregate, Expr, Op, Origin};

/// The aggregates that the solver computes come first.
const AGGREGATES: [&str; 28] = [
    "count",
    "sum",
    "avg",
    "min",
    "max",
    "bool_and",
    "bool_or",
    "any_value",
    "first",
    "last",
    "string_agg",
    "listagg",
    "list",
    "array_agg",
    "median",
    "mode",
    "stddev",
    "stddev_samp",
    "stddev_pop",
    "variance",
    "var_samp",
    "var_pop",
    "arg_min",
    "arg_max",
    "min_by",
    "max_by",
    "approx_count_distinct",
    "product",
];
const MODELLED_AGGREGATES: usize = 8;

const OTHER_NAMES: [(&str, &[&str]); 22] = [
    ("substr", &["substring", "mid"]),
    (
        "length",
        &[
            "len",
            "char_length",
            "character_length",
            "size",
            "array_length",
            "cardinality",
        ],
    ),
    ("string_split", &["split", "str_split", "string_to_array"]),
    (
        "list_extract",
        &["element_at", "array_extract", "list_element"],
    ),
    ("list_value", &["array"]),
    ("list_contains", &["array_contains"]),
    ("unnest", &["explode"]),
    ("coalesce", &["ifnull", "nvl"]),
    ("if", &["iff"]),
    ("lower", &["lcase"]),
    ("upper", &["ucase"]),
    ("strpos", &["instr"]),
    ("starts_with", &["startswith", "prefix"]),
    ("ends_with", &["endswith", "suffix"]),
    ("error", &["raise_error"]),
    ("ceil", &["ceiling"]),
    ("day", &["dayofmonth"]),
    ("date_diff", &["datediff"]),
    ("current_date", &["curdate", "today"]),
    ("current_timestamp", &["now"]),
    ("string_agg", &["group_concat"]),
    ("list", &["collect_list"]),
];

/// The arguments of a call, each with its name if it has one. `*` is none.
pub(super) fn arguments(args: &[FunctionArg]) -> Vec<(Option<String>, &ast::Expr)> {
    let split = args.iter().map(|arg| match arg {
        FunctionArg::Named { name, arg, .. } => (Some(name.value.to_lowercase()), arg),
        FunctionArg::ExprNamed { name, arg, .. } => (Some(name.to_string().to_lowercase()), arg),
        FunctionArg::Unnamed(arg) => (None, arg),
    });
    split
        .filter_map(|(name, arg)| {
            if let FunctionArgExpr::Expr(expr) = arg {
                Some((name, expr))
            } else {
                None
            }
        })
        .collect()
}

impl<'a> Lowerer<'a> {
    pub(super) fn function_call(&mut self, call: &ast::Function) -> Lowered<Expr> {
        let written = last_part(&call.name).to_lowercase();
        let (args, is_distinct) = match &call.args {
            _ if call.over.is_some() => {
                return self.unsupported(format!("the window function `{written}`"));
            }
            FunctionArguments::None => (Vec::new(), false),
            FunctionArguments::List(list)
                if list.clauses.is_empty() && call.within_group.is_empty() =>
            {
                (
                    arguments(&list.args),
                    list.duplicate_treatment == Some(DuplicateTreatment::Distinct),
                )
            }
            _ => return self.unsupported(format!("this form of `{written}`")),
        };
        if let Some(function) = self.function(&written) {
            let origin = self.origin(call);
            let given = self.bound(function, &args)?;
            let body = function
                .body
                .as_ref()
                .map_err(|cause| Refusal::Unsupported(cause.clone()))?;
            let outer = self.call.replace(origin);
            let inlined = self.within(&function.written, Vec::new(), given, |this| this.expr(body));
            self.call = outer;
            return inlined;
        }
        if args.iter().any(|(name, _)| name.is_some()) {
            return self.unsupported(format!("a named argument of `{written}`"));
        }
        let name = OTHER_NAMES
            .iter()
            .find(|(_, others)| others.contains(&&*written))
            .map_or(&*written, |(name, _)| name);
        let mut args = self.exprs(args.into_iter().map(|(_, arg)| arg))?;
        if !AGGREGATES.contains(&name) && name != "count_if" {
            return self.call(name, args);
        }
        let mut conditions = Vec::from_iter(
            call.filter
                .as_ref()
                .map(|filter| self.condition(filter))
                .transpose()?,
        );
        let name = if name == "count_if" {
            conditions.append(&mut args);
            "count"
        } else {
            name
        };
        if !conditions.is_empty() {
            let first = args.first().cloned().unwrap_or(Expr::int(1));
            args.splice(
                ..args.len().min(1),
                [self
                    .case(vec![Expr::joined(Op::And, conditions), first, Expr::null()])?
                    .at(self.origin(call))],
            );
        }
        let origin = self.origin(call);
        self.aggregate(
            Aggregate {
                name: name.into(),
                args,
                is_distinct,
            },
            origin,
        )
    }

    pub(super) fn aggregate(&mut self, aggregate: Aggregate, origin: Origin) -> Lowered<Expr> {
        let kind = match (&*aggregate.name, &aggregate.args[..]) {
            ("count", [] | [_]) => Kind::Int,
            ("sum" | "min" | "max" | "any_value", [arg])
                if arg.kind.is_number() || aggregate.name != "sum" =>
            {
                arg.kind.clone()
            }
            (name, args) => self.kind_of(&format!("`{name}`"), args, |emit, args| {
                emit.aggregate(&Aggregate {
                    args,
                    ..aggregate.clone()
                })
            })?,
        };
        if !AGGREGATES[..MODELLED_AGGREGATES].contains(&&*aggregate.name) {
            self.note(&aggregate.name, NoteKind::UnknownValue);
        }
        let column = self.fresh(kind).at(origin);
        self.scope().aggregates.push((column.clone(), aggregate));
        Ok(column)
    }

    /// The value of each of a function's parameters.
    fn bound(
        &mut self,
        function: &'a Function,
        args: &[(Option<String>, &ast::Expr)],
    ) -> Lowered<foldhash::HashMap<String, Expr>> {
        let mut given = foldhash::HashMap::default();
        for (at, (name, default)) in function.parameters.iter().enumerate() {
            let named = args
                .iter()
                .find(|arg| arg.0.as_ref() == Some(name))
                .or(args.get(at).filter(|arg| arg.0.is_none()));
            let Some(arg) = named
                .map(|arg| arg.1)
                .or(default.as_ref())
                .filter(|_| args.len() <= function.parameters.len())
            else {
                return self.wrong(
                    format!(
                        "the function takes {}",
                        ctsel_base::text::counted(function.parameters.len(), "argument")
                    ),
                    "correct the call",
                );
            };
            given.insert(name.clone(), self.expr(arg)?);
        }
        Ok(given)
    }

    pub(super) fn call_on<'e>(
        &mut self,
        name: &str,
        args: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Lowered<Expr> {
        self.exprs(args).and_then(|args| self.call(name, args))
    }

    pub(super) fn call(&mut self, name: &str, mut args: Vec<Expr>) -> Lowered<Expr> {
        let cast = |arg: &Expr, kind: Kind| {
            Expr::new(Op::Cast(kind.sql(), false), vec![arg.clone()], kind)
        };
        let is_duckdb = self.dialect() == Dialect::Duckdb;
        match (name, &args[..]) {
            ("error", [_]) => return Ok(Expr::new(Op::Fail, args, Kind::Null)),
            ("coalesce", [_, ..]) => {
                return self
                    .unified(args)
                    .map(|args| Expr::new(Op::Coalesce, args.clone(), common_kind(&args)));
            }
            ("if", [condition, _, _]) => {
                args[0] = self.converted(condition.clone(), &Kind::Bool)?;
                return self.case(args);
            }
            ("nullif", [value, other]) => {
                let equal = Expr::test(Op::Compare("="), self.unified(args.clone())?)
                    .at(self.here(&format!("{} = {}", value.origin.text, other.origin.text)));
                return self.case(vec![equal, Expr::null(), value.clone()]);
            }
            ("isnull", [value]) => return Ok(value.is_null()),
            ("mod", [_, _]) => return self.arithmetic("%", args),
            ("date" | "to_date", [value]) => return Ok(cast(value, Kind::Date)),
            ("timestamp", [value]) => return Ok(cast(value, Kind::Timestamp)),
            ("timestamp", [day, time]) => {
                let parts = vec![
                    self.folded(cast(day, Kind::Date))?,
                    self.folded(cast(time, Kind::Time))?,
                ];
                return self.arithmetic("+", parts);
            }
            ("date_add" | "date_sub", [moment, amount]) => {
                let moment = if moment.kind == Kind::Text {
                    self.converted(moment.clone(), &Kind::Date)?
                } else {
                    moment.clone()
                };
                return self.arithmetic(
                    if name == "date_add" { "+" } else { "-" },
                    vec![moment, amount.clone()],
                );
            }
            ("date_diff", [later, earlier]) => {
                let days = [later, earlier].map(|moment| self.folded(cast(moment, Kind::Date)));
                return self.arithmetic("-", days.into_iter().try_collect()?);
            }
            ("date_part", [part, moment])
                if let Some(
                    part @ ("year" | "quarter" | "month" | "day" | "hour" | "minute" | "second"
                    | "isodow"),
                ) = part.value().map(str::to_lowercase).as_deref() =>
            {
                return self.call(part, vec![moment.clone()]);
            }
            ("date_part", [part, moment])
                if part
                    .value()
                    .is_some_and(|it| it.eq_ignore_ascii_case("dow")) =>
            {
                return self.call("dayofweek", vec![moment.clone()]);
            }
            // These count Sunday as 1.
            ("dayofweek", [moment])
                if matches!(self.dialect(), Dialect::Spark | Dialect::Mysql) =>
            {
                let day = Expr::call(name, [cast(moment, Kind::Date)], Kind::Int);
                return self.arithmetic("+", vec![day, Expr::int(1)]);
            }
            // Everywhere else, a NULL among the parts makes the whole NULL.
            ("concat", [_, _, ..]) if matches!(self.dialect(), Dialect::Spark | Dialect::Mysql) => {
                let first = args.remove(0);
                return args.into_iter().try_fold(first, |whole, part| {
                    self.arithmetic("||", vec![whole, part])
                });
            }
            ("concat", _) => {
                args = args
                    .into_iter()
                    .map(|arg| self.converted(arg, &Kind::Text))
                    .try_collect()?
            }
            ("string_split", [_, pattern]) if self.dialect() == Dialect::Spark => {
                match pattern.value().and_then(plain_pattern) {
                    Some(separator) => args[1] = Expr::text(&separator),
                    None => return self.unsupported("splitting by a regular expression"),
                }
            }
            ("greatest" | "least" | "list_value", _) => args = self.unified(args)?,
            ("unnest", [list]) => {
                let Kind::List(element) = &list.kind else {
                    return self.unsupported("unnesting what is no list");
                };
                let column = self.fresh((**element).clone());
                self.scope().unnests.push((column.clone(), list.clone()));
                return Ok(column);
            }
            ("current_date" | "current_timestamp", []) => {
                self.note(name, NoteKind::ReadsClock);
                let today = if name == "current_date" {
                    name
                } else {
                    "CAST(date_trunc('second', now()) AS TIMESTAMP)"
                };
                return self
                    .constant(today)?
                    .map_or_else(|| self.unsupported(name), Ok);
            }
            (
                "random" | "rand" | "uuid" | "gen_random_uuid" | "nextval" | "getenv" | "sleep_ms",
                _,
            ) => {
                return self.unsupported(format!("`{name}`, whose value is not the query's own,"));
            }
            ("year" | "quarter" | "month" | "day", [text])
                if !is_duckdb && text.kind == Kind::Text =>
            {
                args[0] = self.converted(text.clone(), &Kind::Date)?
            }
            _ => {}
        }
        let kind = self.kind_of(&format!("`{name}`"), &args, |emit, args| {
            emit.expr(&Expr::call(name, args, Kind::Other))
        })?;
        let call = self.folded(Expr::call(name, args, kind))?;
        if matches!(call.op, Op::Call(_)) && !is_modelled(&call) {
            self.note(name, NoteKind::UnknownValue);
        }
        Ok(call)
    }
}

/// The text that a regular expression matches, if that is just one.
fn plain_pattern(pattern: &str) -> Option<String> {
    let (mut text, mut chars) = (String::new(), pattern.chars());
    while let Some(c) = chars.next() {
        text.push(match c {
            '\\' => {
                chars
                    .find(|&c| c != '\\')
                    .and_then(|c| {
                        [('n', '\n'), ('t', '\t'), (c, c)]
                            .into_iter()
                            .find(|it| it.0 == c && !it.1.is_alphanumeric())
                    })?
                    .1
            }
            '[' => chars.next().filter(|_| chars.next() == Some(']'))?,
            _ if ".^$*+?(){}|".contains(c) => return None,
            _ => c,
        });
    }
    Some(text)
}
