//! Plans as SQL for DuckDB.

use ctsel_sql::{Table, Type};
use itertools::Itertools;

use super::tree::{Aggregate, Definition, Expr, Op, Plan, Query, Step};

#[derive(Clone, Copy)]
pub(super) struct Emit<'a> {
    tables: &'a [Table],
    is_lenient: bool,
    stored: &'a [Plan],
}

pub(super) fn name(name: &str) -> String {
    format!(
        "\"{}\"",
        name.replace('"', "\"\"").replace(char::is_control, " ")
    )
}

/// The type in DuckDB that holds every value of a type.
pub(super) fn type_name(kind: &Type) -> String {
    match kind {
        &Type::Integer { greatest, .. } => {
            let widths = [
                ("TINYINT", i8::MAX.into()),
                ("SMALLINT", i16::MAX.into()),
                ("INTEGER", i32::MAX.into()),
                ("BIGINT", i64::MAX.into()),
            ];
            widths
                .into_iter()
                .find(|(_, most)| greatest <= *most)
                .map_or("HUGEINT", |(name, _)| name)
                .into()
        }
        Type::Decimal {
            digits: digits @ ..=38,
            scale,
        } => format!("DECIMAL({digits}, {scale})"),
        Type::Float(32) => "FLOAT".into(),
        Type::Decimal { .. } | Type::Float(_) => "DOUBLE".into(),
        Type::Boolean => "BOOLEAN".into(),
        Type::Date => "DATE".into(),
        Type::Time => "TIME".into(),
        Type::Timestamp { .. } => "TIMESTAMP".into(),
        Type::List(element) => type_name(element) + "[]",
        Type::Other(name) if ["UUID", "INTERVAL"].contains(&&**name) => name.clone(),
        Type::Text(_) | Type::Enum(_) | Type::Other(_) => "VARCHAR".into(),
    }
}

pub(super) fn stored_name(number: usize) -> String {
    format!("ctsel_stored_{number}")
}

impl<'a> Emit<'a> {
    pub fn strict(tables: &'a [Table]) -> Self {
        Self {
            tables,
            is_lenient: false,
            stored: &[],
        }
    }

    /// What would raise an error gives NULL.
    pub fn lenient(tables: &'a [Table]) -> Self {
        Self {
            is_lenient: true,
            ..Self::strict(tables)
        }
    }

    /// The rows of these plans are read from the tables that [`stored_name`] names.
    pub fn reading(self, stored: &'a [Plan]) -> Self {
        Self { stored, ..self }
    }

    /// The result, with its columns named by their places.
    pub fn query(self, query: &Query) -> String {
        let outputs = query
            .outputs
            .iter()
            .enumerate()
            .map(|(at, (_, column))| format!("{} AS o{at}", self.expr(column)));
        format!(
            "SELECT {} FROM {}",
            outputs.format(", "),
            self.from(&query.plan)
        )
    }

    pub fn from(self, plan: &Plan) -> String {
        if let Some(number) = self.stored.iter().position(|stored| stored == plan) {
            return stored_name(number);
        }
        let input = |side: usize| self.from(&plan.inputs[side]);
        let defined =
            |(column, expr): &Definition| format!("{} AS {}", self.expr(expr), self.expr(column));
        let select = match &plan.step {
            Step::Scan {
                table,
                columns,
                row,
            } => {
                let table = &self.tables[*table];
                let columns = columns.iter().map(|(at, column)| {
                    format!(
                        "{} AS {}, ",
                        name(&table.columns[*at].name),
                        self.expr(column)
                    )
                });
                format!(
                    "{}rowid AS {} FROM {}",
                    columns.format(""),
                    self.expr(row),
                    name(&table.name)
                )
            }
            Step::Unit => "1".into(),
            Step::Filter(condition) => {
                format!("* FROM {} WHERE {}", input(0), self.expr(condition))
            }
            Step::Extend(definitions) => {
                format!(
                    "*{} FROM {}",
                    definitions
                        .iter()
                        .map(|it| format!(", {}", defined(it)))
                        .format(""),
                    input(0)
                )
            }
            Step::Join { on, keeps } => {
                let kind = ["INNER", "LEFT", "RIGHT", "FULL"]
                    [usize::from(keeps[0]) + 2 * usize::from(keeps[1])];
                format!(
                    "* FROM {} {kind} JOIN {} ON {}",
                    input(0),
                    input(1),
                    self.expr(on)
                )
            }
            Step::Group { keys, aggregates } => {
                let aggregated = aggregates
                    .iter()
                    .map(|(column, it)| format!("{} AS {}", self.aggregate(it), self.expr(column)));
                let by = if keys.is_empty() {
                    String::new()
                } else {
                    format!(" GROUP BY {}", (1..=keys.len()).format(", "))
                };
                format!(
                    "{} FROM {}{by}",
                    keys.iter().map(defined).chain(aggregated).format(", "),
                    input(0)
                )
            }
            Step::Union(columns) => {
                let side = |side: usize| {
                    let columns = columns
                        .iter()
                        .map(|(column, sides)| defined(&(column.clone(), sides[side].clone())));
                    format!("{} FROM {}", columns.format(", "), input(side))
                };
                format!("{} UNION ALL SELECT {}", side(0), side(1))
            }
            Step::Unnest((column, list)) => {
                format!(
                    "*, unnest({}) AS {} FROM {}",
                    self.expr(list),
                    self.expr(column),
                    input(0)
                )
            }
            Step::Limit(order, cut) => {
                // Ties are settled by all columns, so that the rows are the same each time.
                let keys = order
                    .iter()
                    .map(|(key, direction)| format!("{} {direction}", self.expr(key)));
                let all = plan.columns().into_iter().map(|column| self.expr(&column));
                format!(
                    "* FROM {} ORDER BY {} {cut}",
                    input(0),
                    keys.chain(all).format(", ")
                )
            }
        };
        format!("(SELECT {select})")
    }

    pub fn aggregate(
        self,
        aggregate @ Aggregate {
            name,
            args,
            is_distinct,
        }: &Aggregate,
    ) -> String {
        let list = args.iter().map(|arg| self.expr(arg)).join(", ");
        let order = args
            .first()
            .filter(|_| aggregate.depends_on_order())
            .map(|first| format!(" ORDER BY {}", self.expr(first)))
            .unwrap_or_default();
        format!(
            "{name}({}{list}{order})",
            if *is_distinct { "DISTINCT " } else { "" }
        )
    }

    pub fn expr(self, expr: &Expr) -> String {
        let args = expr.args.iter().map(|arg| self.expr(arg)).collect_vec();
        let infix = |sign: &str| format!("({})", args.join(&format!(" {sign} ")));
        match &expr.op {
            Op::Column(id) => format!("c{id}"),
            Op::Literal(_, sql) => sql.clone(),
            Op::And => infix("AND"),
            Op::Or => infix("OR"),
            Op::Not => format!("(NOT {})", args[0]),
            Op::IsNull => format!("({} IS NULL)", args[0]),
            Op::Same => infix("IS NOT DISTINCT FROM"),
            Op::Binary(sign @ ("//" | "%")) if self.is_lenient => {
                format!("({} {sign} nullif({}, 0))", args[0], args[1])
            }
            Op::Compare(sign) | Op::Binary(sign) => infix(sign),
            Op::Case => {
                let arms = args
                    .iter()
                    .tuples()
                    .map(|(condition, result)| format!("WHEN {condition} THEN {result}"));
                format!(
                    "CASE {} ELSE {} END",
                    arms.format(" "),
                    args[args.len() - 1]
                )
            }
            Op::Coalesce => format!("coalesce({})", args.join(", ")),
            Op::Cast(to, is_try) => {
                format!(
                    "{}CAST({} AS {to})",
                    if *is_try || self.is_lenient {
                        "TRY_"
                    } else {
                        ""
                    },
                    args[0]
                )
            }
            Op::Like(ignores_case, escape) => {
                let escape = escape
                    .map(|escape| format!(" ESCAPE {}", super::expr::quoted(&escape.to_string())))
                    .unwrap_or_default();
                format!(
                    "({} {}LIKE {}{escape})",
                    args[0],
                    if *ignores_case { "I" } else { "" },
                    args[1]
                )
            }
            Op::Call(function) => format!("{}({})", name(function), args.join(", ")),
            Op::Fail if self.is_lenient => "NULL".into(),
            Op::Fail => format!("error({})", args[0]),
            Op::Exists(plan) => format!("EXISTS {}", self.from(plan)),
            Op::Scalar(plan) => format!("(SELECT {} FROM {})", args[0], self.from(plan)),
            Op::In(plan) => format!(
                "({} IN (SELECT {} FROM {}))",
                args[0],
                args[1],
                self.from(plan)
            ),
        }
    }
}
