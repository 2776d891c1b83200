//! The state of lowering: what is in scope, where in the files it is, and how it refuses.

use std::rc::Rc;

use ctsel_base::error::Error;
use ctsel_sql::{Dialect, Type};
use foldhash::HashMap;
use itertools::Itertools;
use sqlparser::ast::{self, Spanned};

use crate::duckdb::{Duck, as_row};
use crate::emit::Emit;
use crate::expr::quoted;
use crate::kind::Kind;
use crate::remark::{Note, NoteKind, Obstacle};
use crate::source::{Function, Source, Written};
use crate::tree::{Aggregate, Definition, Expr, Op, Origin};

/// Inlining can multiply a short text.
pub(super) const MOST_STEPS: usize = 600;
const MOST_NODES: usize = 20_000;
const DEEPEST: usize = 120;

/// Why a view has no plan.
pub(crate) enum Refusal {
    /// The SQL may be right, but it cannot be read or is not modelled.
    Unsupported(Obstacle),
    /// The SQL is wrong, or DuckDB is missing.
    Fatal(Error),
}

pub(super) type Lowered<T> = Result<T, Refusal>;

impl Refusal {
    /// An error that ends the command, or else the result or what is not supported.
    pub fn split<T>(lowered: Lowered<T>) -> Result<Result<T, Obstacle>, Error> {
        match lowered {
            Ok(value) => Ok(Ok(value)),
            Err(Self::Unsupported(what)) => Ok(Err(what)),
            Err(Self::Fatal(error)) => Err(error),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

/// A column as a query names it.
#[derive(Clone)]
pub(super) struct Named {
    pub table: String,
    pub name: String,
    pub column: Expr,
    /// Whether USING has merged it, so that only its table's name finds it.
    pub is_hidden: bool,
}

/// What the expressions of one SELECT see and collect.
#[derive(Default)]
pub(super) struct Scope {
    pub columns: Vec<Named>,
    pub aliases: Vec<(String, Expr)>,
    pub aggregates: Vec<(Expr, Aggregate)>,
    pub unnests: Vec<Definition>,
}

/// A common table expression, with those that it sees.
pub(super) struct Cte<'a> {
    pub definition: ast::Cte,
    pub earlier: Vec<Rc<Cte<'a>>>,
    pub written: &'a Written,
}

pub(crate) struct Lowerer<'a> {
    pub(super) source: &'a Source,
    duck: &'a mut Duck,
    /// The file that is being read.
    pub(super) written: &'a Written,
    pub(super) scopes: Vec<Scope>,
    pub(super) ctes: Vec<Rc<Cte<'a>>>,
    pub(super) arguments: HashMap<String, Expr>,
    /// The call of the function that is being inlined.
    pub(super) call: Option<Origin>,
    pub(super) line: u64,
    pub(super) depth: usize,
    pub(super) steps: usize,
    pub columns: usize,
    /// What is run as it stands, but not modelled.
    pub notes: Vec<Note>,
}

impl<'a> Lowerer<'a> {
    pub fn new(source: &'a Source, duck: &'a mut Duck, written: &'a Written) -> Self {
        let (scopes, ctes, notes, line) = (Vec::new(), Vec::new(), Vec::new(), written.line);
        Self {
            source,
            duck,
            written,
            scopes,
            ctes,
            arguments: HashMap::default(),
            call: None,
            line,
            depth: 0,
            steps: 0,
            columns: 0,
            notes,
        }
    }

    /// Reads something that was defined elsewhere, and that sees nothing of here.
    pub(super) fn within<T>(
        &mut self,
        written: &'a Written,
        ctes: Vec<Rc<Cte<'a>>>,
        arguments: HashMap<String, Expr>,
        read: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<T> {
        use std::mem::replace;
        let before = (
            replace(&mut self.written, written),
            replace(&mut self.ctes, ctes),
            replace(&mut self.arguments, arguments),
            self.line,
        );
        let read = self.nested(read);
        (self.written, self.ctes, self.arguments, self.line) = before;
        read
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        if self.depth == DEEPEST {
            return self.unsupported(format!("recursion, or nesting deeper than {DEEPEST},"));
        }
        self.depth += 1;
        let read = read(self);
        self.depth -= 1;
        read
    }

    pub(super) fn scope(&mut self) -> &mut Scope {
        self.scopes
            .last_mut()
            .expect("expressions stand in a SELECT")
    }

    pub(super) fn dialect(&self) -> Dialect {
        self.written.dialect
    }

    pub(super) fn fresh(&mut self, kind: Kind) -> Expr {
        self.columns += 1;
        Expr::column(self.columns, kind)
    }

    pub(super) fn define(&mut self, expr: Expr) -> Definition {
        (self.fresh(expr.kind.clone()).at(expr.origin.clone()), expr)
    }

    /// Moves to a piece of SQL, for messages.
    pub(super) fn origin(&mut self, piece: &(impl Spanned + std::fmt::Display)) -> Origin {
        self.line = Some(piece.span().start.line)
            .filter(|&line| line > 0)
            .map_or(self.line, |line| line + self.written.offset);
        self.here(&piece.to_string())
    }

    pub(super) fn here(&self, text: &str) -> Origin {
        const LONGEST: usize = 110;
        let text = self
            .call
            .as_ref()
            .map_or(text.into(), |call| format!("{text} in {}", call.text));
        let short = text
            .chars()
            .take(LONGEST)
            .chain(text.chars().nth(LONGEST).map(|_| '\u{2026}'))
            .collect::<String>();
        Origin {
            place: format!("{}:{}", self.written.path.display(), self.line).into(),
            text: short.into(),
        }
    }

    pub(super) fn unsupported<T>(&self, what: impl std::fmt::Display) -> Lowered<T> {
        Err(Refusal::Unsupported(Obstacle::Unsupported {
            place: self.here("").place.to_string(),
            what: what.to_string(),
        }))
    }

    pub(super) fn wrong<T>(&self, cause: impl std::fmt::Display, hint: &str) -> Lowered<T> {
        Err(Error::input(&self.written.path, cause, hint)
            .at_line(self.line)
            .into())
    }

    pub(super) fn note(&mut self, function: &str, kind: NoteKind) {
        self.notes.push(Note {
            place: self.here("").place.to_string(),
            function: function.into(),
            kind,
        });
    }

    pub(super) fn function(&self, name: &str) -> Option<&'a Function> {
        self.source.functions.get(name)
    }

    /// Asks DuckDB for the type of some SQL, and for its value.
    pub(super) fn evaluate(
        &mut self,
        sql: &str,
    ) -> Lowered<Result<(String, Option<String>), String>> {
        let answer = self.duck.rows(&format!(
            "SELECT {} FROM (SELECT {sql} AS x)",
            as_row(["typeof(x)", "x"])
        ))?;
        Ok(answer.map(|mut rows| (rows[0][0].take().unwrap_or_default(), rows[0][1].take())))
    }

    /// The kind of what `sql` makes of such arguments.
    pub(super) fn kind_of(
        &mut self,
        what: &str,
        args: &[Expr],
        sql: impl Fn(Emit, Vec<Expr>) -> String,
    ) -> Lowered<Kind> {
        let stand_in = |arg: &Expr| match arg.op {
            Op::Literal(..) => arg.clone(),
            _ if arg.kind == Kind::Other => Expr::null(),
            _ => Expr::literal(
                None,
                format!("(SELECT CAST(NULL AS {}))", arg.kind.sql()),
                arg.kind.clone(),
            ),
        };
        match self.evaluate(&sql(self.emit(), args.iter().map(stand_in).collect_vec()))? {
            Ok((name, _)) => Ok(Kind::of(&Type::named(&name, Dialect::Duckdb))),
            Err(cause) => {
                self.unsupported(format!("{what}, which DuckDB cannot run here ({cause}),"))
            }
        }
    }

    pub(super) fn emit(&self) -> Emit<'a> {
        Emit::strict(&self.source.tables)
    }

    /// An operation on constants, as its value.
    pub(super) fn folded(&mut self, expr: Expr) -> Lowered<Expr> {
        if expr.size > MOST_NODES {
            return self.unsupported(format!("an expression of over {MOST_NODES} parts"));
        }
        let is_constant = expr
            .args
            .iter()
            .all(|arg| matches!(arg.op, Op::Literal(..)))
            && matches!(expr.op, Op::Call(_) | Op::Binary(_) | Op::Cast(..));
        if !is_constant || matches!(expr.kind, Kind::List(_)) {
            return Ok(expr);
        }
        Ok(self
            .constant(&self.emit().expr(&expr))?
            .filter(|it| !matches!(it.kind, Kind::List(_)))
            .unwrap_or(expr))
    }

    pub(super) fn constant(&mut self, sql: &str) -> Lowered<Option<Expr>> {
        Ok(self.evaluate(sql)?.ok().map(|(name, value)| {
            let kind = Kind::of(&Type::named(&name, Dialect::Duckdb));
            match value {
                Some(text) if name == "VARCHAR" => Expr::text(&text),
                Some(text) => Expr::literal(
                    Some(text.clone()),
                    format!("CAST({} AS {name})", quoted(&text)),
                    kind,
                ),
                None => Expr::literal(None, format!("CAST(NULL AS {})", kind.sql()), kind),
            }
        }))
    }
}
