//! What the user's files define: tables, views and functions. Every other statement is passed over.

use std::path::{Path, PathBuf};

use ctsel_base::discover::discover;
use ctsel_base::error::{Error, Result};
use ctsel_sql as sql;
use ctsel_sql::{Dialect, Parsed, Script, Subject, Table, last_part};
use foldhash::HashMap;
use itertools::Itertools;
use sqlparser::ast::{self, CreateFunctionBody as Body, MacroDefinition, Statement};
use sqlparser::keywords::Keyword;

use super::remark::Obstacle;

/// Where a definition stands.
#[derive(Clone)]
pub(super) struct Written {
    pub path: PathBuf,
    pub dialect: Dialect,
    pub line: u64,
    /// What to add to the lines that the parser gives, for a body that stood in a string.
    pub offset: u64,
}

pub(super) struct View {
    pub name: String,
    pub columns: Vec<String>,
    /// Or else why it cannot be read.
    pub query: Result<ast::Query, Obstacle>,
    pub written: Written,
}

pub(super) struct Function {
    /// Each with its default.
    pub parameters: Vec<(String, Option<ast::Expr>)>,
    pub body: Result<ast::Expr, Obstacle>,
    pub written: Written,
}

#[derive(Default)]
pub(super) struct Source {
    pub tables: Vec<Table>,
    pub views: Vec<View>,
    pub functions: HashMap<String, Function>,
}

impl Source {
    /// Reads files, and the `.sql` files of folders. A bare query is a view with its file's name.
    pub fn open(paths: &[PathBuf], dialect: Option<Dialect>) -> Result<Self> {
        // dbt compiles its own tests into a folder that is named like their YAML file.
        let is_dbt_test = |path: &Path| {
            path.parent()
                .and_then(Path::extension)
                .is_some_and(|it| it == "yml" || it == "yaml")
        };
        let files = discover(paths, &[])?.into_iter();
        let files = files.filter(|file| {
            !file.in_folder || file.extension() == "sql" && !is_dbt_test(&file.path)
        });
        let mut scripts: Vec<Script> = files
            .map(|file| Script::open(&file.path, dialect))
            .try_collect()?;
        // A short query parses in every dialect, so it is read in that of the other files.
        if let Some(shared) = scripts.iter().map(|script| script.dialect).max() {
            for script in scripts.iter_mut().filter(|script| script.dialect != shared) {
                let again = Script::open(&script.path, Some(shared)).ok();
                again
                    .filter(|again| again.unparsed.len() <= script.unparsed.len())
                    .into_iter()
                    .for_each(|again| *script = again);
            }
        }
        let mut source = Self {
            tables: sql::tables(&scripts)?,
            ..Self::default()
        };
        scripts.iter().try_for_each(|script| source.add(script))?;
        if source.views.is_empty() {
            return Err(Error::input(
                &paths[0],
                "there is no view or query",
                "give CREATE TABLE for the inputs, and CREATE VIEW or SELECT for the pipeline",
            ));
        }
        Ok(source)
    }

    pub fn view(&self, name: &str) -> Option<&View> {
        self.views
            .iter()
            .find(|view| view.name.eq_ignore_ascii_case(name))
    }

    fn add(&mut self, script: &Script) -> Result<()> {
        let at = |line: u64| Written {
            path: script.path.clone(),
            dialect: script.dialect,
            line,
            offset: 0,
        };
        let refusal = |line: u64, what: &str| Obstacle::Unsupported {
            place: format!("{}:{line}", script.path.display()),
            what: what.into(),
        };
        let mut views = Vec::new();
        for Parsed { line, statement } in &script.statements {
            let mut view = |name: String, columns: Vec<String>, query: &ast::Query| {
                views.push(View {
                    name,
                    columns,
                    query: Ok(query.clone()),
                    written: at(*line),
                })
            };
            match statement {
                Statement::Query(query) => view(String::new(), Vec::new(), query),
                Statement::CreateView(it) => view(
                    last_part(&it.name),
                    it.columns
                        .iter()
                        .map(|column| column.name.value.clone())
                        .collect(),
                    &it.query,
                ),
                Statement::CreateTable(it) if let Some(query) = &it.query => {
                    view(last_part(&it.name), Vec::new(), query)
                }
                Statement::CreateMacro {
                    name,
                    args,
                    definition,
                    ..
                } => {
                    let parameters = args
                        .iter()
                        .flatten()
                        .map(|arg| (arg.name.value.to_lowercase(), arg.default_expr.clone()))
                        .collect();
                    let body = if let MacroDefinition::Expr(body) = definition {
                        Ok(body.clone())
                    } else {
                        Err(refusal(*line, "a table macro"))
                    };
                    self.functions.insert(
                        last_part(name).to_lowercase(),
                        Function {
                            parameters,
                            body,
                            written: at(*line),
                        },
                    );
                }
                Statement::CreateFunction(it) => {
                    let name = |(at, arg): (usize, &ast::OperateFunctionArg)| {
                        arg.name
                            .as_ref()
                            .map_or(format!("${}", at + 1), |name| name.value.to_lowercase())
                    };
                    let parameters = it
                        .args
                        .iter()
                        .flatten()
                        .enumerate()
                        .map(|arg| (name(arg), arg.1.default_expr.clone()))
                        .collect();
                    let is_sql = it
                        .language
                        .as_ref()
                        .is_none_or(|language| language.value.eq_ignore_ascii_case("sql"));
                    let (body, offset) = it
                        .function_body
                        .as_ref()
                        .filter(|_| is_sql)
                        .and_then(|body| body_of(body, script.dialect))
                        .unzip();
                    let (body, written) = (
                        body.ok_or_else(|| {
                            refusal(*line, "a function that is not one SQL expression")
                        }),
                        Written {
                            offset: offset.unwrap_or(0),
                            ..at(*line)
                        },
                    );
                    self.functions.insert(
                        last_part(&it.name).to_lowercase(),
                        Function {
                            parameters,
                            body,
                            written,
                        },
                    );
                }
                _ => {}
            }
        }
        for unparsed in &script.unparsed {
            let written = at(unparsed.line);
            let obstacle = Obstacle::Unparsed {
                place: format!("{}:{}", script.path.display(), unparsed.line),
                cause: unparsed.cause.clone(),
            };
            let name = match &unparsed.subject {
                Subject::View(name) => name.clone(),
                Subject::Query => String::new(),
                Subject::Function(name) => {
                    let function = Function {
                        parameters: Vec::new(),
                        body: Err(obstacle),
                        written,
                    };
                    self.functions.insert(name.to_lowercase(), function);
                    continue;
                }
                // Reading the tables has refused these.
                Subject::Table => continue,
            };
            views.push(View {
                name,
                columns: Vec::new(),
                query: Err(obstacle),
                written,
            });
        }
        views.sort_by_key(|view| view.written.line);
        let stem = script
            .path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let mut unnamed = views
            .iter_mut()
            .filter(|view| view.name.is_empty())
            .collect_vec();
        let is_alone = unnamed.len() == 1;
        unnamed.iter_mut().zip(1..).for_each(|(view, number)| {
            view.name = if is_alone {
                stem.clone().into()
            } else {
                format!("{stem}_{number}")
            }
        });
        for view in views {
            match self
                .views
                .iter()
                .position(|other| other.name.eq_ignore_ascii_case(&view.name))
            {
                Some(old) if self.views[old].written.path == view.written.path => {
                    self.views[old] = view
                }
                Some(_) => {
                    return Err(Error::input(
                        &script.path,
                        format!("another file defines `{}` too", view.name),
                        "give only one of them",
                    )
                    .at_line(view.written.line));
                }
                None => self.views.push(view),
            }
        }
        Ok(())
    }
}

/// The expression of a function, with the lines above it if it stands in a string.
fn body_of(body: &Body, dialect: Dialect) -> Option<(ast::Expr, u64)> {
    let (Body::Return(expr)
    | Body::AsReturnExpr(expr)
    | Body::AsAfterOptions(expr)
    | Body::AsBeforeOptions { body: expr, .. }) = body
    else {
        return None;
    };
    let (ast::Expr::Value(value), Body::AsBeforeOptions { .. }, Dialect::Postgres) =
        (expr, body, dialect)
    else {
        return Some((expr.clone(), 0));
    };
    let text = value.value.clone().into_string()?;
    let mut parser = sqlparser::parser::Parser::new(&sqlparser::dialect::PostgreSqlDialect {})
        .try_with_sql(text.trim_end().trim_end_matches(';'))
        .ok()?;
    let expr = parser
        .expect_keyword(Keyword::SELECT)
        .and_then(|_| parser.parse_expr())
        .ok()?;
    parser
        .expect_token(&sqlparser::tokenizer::Token::EOF)
        .ok()
        .map(|_| (expr, value.span.start.line.saturating_sub(1)))
}
