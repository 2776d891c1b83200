//! A file of SQL, parsed one statement at a time, so that one that fails does not hide the others.

use std::path::{Path, PathBuf};

use ctsel_base::error::{Error, Result};
use ctsel_base::open::read_text;
use ctsel_base::term::Term;
use sqlparser::ast::Statement;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use crate::dialect::Dialect;
use crate::size::Excess;
use crate::subject::Subject;

/// The statements of a file that define or query something.
pub struct Script {
    /// The file.
    pub path: PathBuf,
    /// The dialect that it was read in.
    pub dialect: Dialect,
    /// The statements that parse, in order.
    pub statements: Vec<Parsed>,
    /// The statements that do not, in order.
    pub unparsed: Vec<Unparsed>,
}

/// A statement that parses.
pub struct Parsed {
    /// The line that it starts on.
    pub line: u64,
    /// Its syntax tree.
    pub statement: Statement,
}

/// A statement that does not parse.
pub struct Unparsed {
    /// The line where the parser gave up.
    pub line: u64,
    /// Why it did, in its own words.
    pub cause: String,
    /// What the statement would have defined.
    pub subject: Subject,
}

impl Script {
    /// Reads a file. With no dialect given, it is the first in which the fewest statements fail.
    pub fn open(path: &Path, dialect: Option<Dialect>) -> Result<Self> {
        let text = read_text(path)?;
        if let Some(dialect) = dialect {
            return Self::parse(path, &text, dialect);
        }

        // What mysqldump writes parses as Spark SQL too, whose types have other ranges.
        if text.contains(") ENGINE=") {
            return Self::parse(path, &text, Dialect::Mysql);
        }

        let mut attempts = Vec::new();
        for dialect in Dialect::ALL {
            let attempt = Self::parse(path, &text, dialect);
            if failures(&attempt) == 0 {
                return attempt;
            }
            attempts.push(attempt);
        }
        let best = attempts.into_iter().min_by_key(failures);
        best.expect("a dialect was tried")
    }

    fn parse(path: &Path, text: &str, dialect: Dialect) -> Result<Self> {
        let mut tokens = Tokenizer::new(dialect.grammar(), text)
            .tokenize_with_location()
            .map_err(|error| syntax_error(path, error.location.line, error.message))?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));

        let mut script = Self {
            path: path.into(),
            dialect,
            statements: Vec::new(),
            unparsed: Vec::new(),
        };
        for statement in tokens.split(|token| token.token == Token::SemiColon) {
            script.add(statement)?;
        }
        Ok(script)
    }

    /// Adds the statement with these tokens, unless it is of a kind that is passed over.
    fn add(&mut self, tokens: &[TokenWithSpan]) -> Result<()> {
        let Some(subject) = Subject::of(tokens) else {
            return Ok(());
        };
        let line = tokens[0].span.start.line;
        if let Some(excess) = Excess::of(tokens) {
            return Err(Error::input(&self.path, excess, "split it into views").at_line(line));
        }

        match parse_statement(tokens, self.dialect) {
            Ok(statement) => self.statements.push(Parsed { line, statement }),
            Err(error) => {
                let message = error.to_string();
                let cause = message.trim_start_matches("sql parser error: ");
                self.unparsed.push(Unparsed {
                    line: line_named_in(cause).unwrap_or(line),
                    cause: cause.to_owned(),
                    subject,
                });
            }
        }
        Ok(())
    }

    /// The error for a statement that cannot be done without.
    pub(crate) fn error(&self, unparsed: &Unparsed) -> Error {
        let cause = format!("the SQL cannot be parsed: {}", unparsed.cause);
        syntax_error(&self.path, unparsed.line, cause)
    }
}

/// How many statements failed in an attempt to read a file. An error is worse than any number.
fn failures(attempt: &Result<Script>) -> usize {
    match attempt {
        Ok(script) => script.unparsed.len(),
        Err(_) => usize::MAX,
    }
}

fn parse_statement(tokens: &[TokenWithSpan], dialect: Dialect) -> Result<Statement, ParserError> {
    let mut parser = Parser::new(dialect.grammar()).with_tokens_with_locations(tokens.into());
    let statement = parser.parse_statement()?;
    parser.expect_token(&Token::EOF)?;
    Ok(statement)
}

/// The parser tells where it gave up only in its message, which ends like `at Line: 3, Column: 7`.
fn line_named_in(message: &str) -> Option<u64> {
    let (_, place) = message.rsplit_once("at Line: ")?;
    place.split(',').next()?.parse().ok()
}

fn syntax_error(path: &Path, line: u64, cause: String) -> Error {
    let hint = format!(
        "correct the SQL, or name its dialect with {}",
        Term::Dialect
    );
    Error::input(path, cause, hint).at_line(line)
}
