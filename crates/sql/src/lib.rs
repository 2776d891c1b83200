//! SQL files, as statements and table definitions. Nothing here runs SQL.

mod table;

use std::path::{Path, PathBuf};

use ctsel_base::error::{Error, Result};
use ctsel_base::open::read_text;
use itertools::Itertools;
use sqlparser::ast::{Ident, ObjectName, Statement};
use sqlparser::dialect::{DuckDbDialect, MySqlDialect, PostgreSqlDialect, SparkSqlDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
pub use table::{Column, Table, Type, tables};

/// Limits for a statement. The parser builds a chain of operators as a deep tree, which all later steps recurse into.
const MOST_TOKENS: usize = 200_000;
const LONGEST_CHAIN: usize = 4_000;

/// A flavour of SQL.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Dialect {
    /// DuckDB.
    Duckdb,
    /// Spark SQL.
    Spark,
    /// PostgreSQL.
    Postgres,
    /// MySQL and MariaDB.
    Mysql,
}

/// The statements of a file that define or query something, each with its line.
pub struct Script {
    pub path: PathBuf,
    pub dialect: Dialect,
    pub statements: Vec<(u64, Statement)>,
    pub unparsed: Vec<Unparsed>,
}

pub struct Unparsed {
    pub line: u64,
    pub cause: String,
    /// What it would have defined: `TABLE`, `VIEW`, `MACRO` or `FUNCTION`, with the name; or `SELECT`, or `ALTER`.
    pub kind: Keyword,
    pub name: String,
}

impl Script {
    /// With no dialect given, it is the first in which the fewest statements fail to parse.
    pub fn open(path: &Path, dialect: Option<Dialect>) -> Result<Self> {
        let text = read_text(path)?;
        // What mysqldump writes parses as Spark SQL too, whose types have other ranges.
        let dialect = dialect.or(text.contains(") ENGINE=").then_some(Dialect::Mysql));
        let all = <Dialect as clap::ValueEnum>::value_variants();
        let mut scripts = Vec::new();
        for &dialect in all
            .iter()
            .filter(|&&each| dialect.is_none_or(|given| given == each))
        {
            match Self::parse(path, &text, dialect) {
                Ok(script) if script.unparsed.is_empty() => return Ok(script),
                other => scripts.push(other),
            }
        }
        let failures = |script: &Result<Self>| {
            script
                .as_ref()
                .map_or(usize::MAX, |script| script.unparsed.len())
        };
        scripts
            .into_iter()
            .min_by_key(failures)
            .expect("a dialect was tried")
    }

    fn parse(path: &Path, text: &str, dialect: Dialect) -> Result<Self> {
        let grammar: &dyn sqlparser::dialect::Dialect = match dialect {
            Dialect::Duckdb => &DuckDbDialect,
            Dialect::Spark => &SparkSqlDialect {},
            Dialect::Postgres => &PostgreSqlDialect {},
            Dialect::Mysql => &MySqlDialect {},
        };
        let tokens = Tokenizer::new(grammar, text).tokenize_with_location();
        let tokens = tokens
            .map_err(|error| Error::input(path, error.message, FIX).at_line(error.location.line))?;
        let tokens = tokens
            .into_iter()
            .filter(|token| !matches!(token.token, Token::Whitespace(_)))
            .collect_vec();
        let mut script = Self {
            path: path.into(),
            dialect,
            statements: Vec::new(),
            unparsed: Vec::new(),
        };
        for tokens in tokens.split(|token| token.token == Token::SemiColon) {
            let Some((kind, name)) = subject(tokens) else {
                continue;
            };
            let (line, mut parser) = (
                tokens[0].span.start.line,
                Parser::new(grammar).with_tokens_with_locations(tokens.into()),
            );
            for (what, size, limit) in [
                ("statement", tokens.len(), MOST_TOKENS),
                ("chain of operators", longest_chain(tokens), LONGEST_CHAIN),
            ] {
                if size > limit {
                    let cause = format!("the {what} is longer than the limit of {limit} tokens");
                    return Err(Error::input(path, cause, "split it into views").at_line(line));
                }
            }
            match parser
                .parse_statement()
                .and_then(|statement| parser.expect_token(&Token::EOF).map(|_| statement))
            {
                Ok(statement) => script.statements.push((line, statement)),
                Err(error) => {
                    let cause = error
                        .to_string()
                        .trim_start_matches("sql parser error: ")
                        .to_owned();
                    let at = cause
                        .rsplit_once("at Line: ")
                        .and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
                    script.unparsed.push(Unparsed {
                        line: at.unwrap_or(line),
                        cause,
                        kind,
                        name,
                    });
                }
            }
        }
        Ok(script)
    }

    pub fn error(&self, unparsed: &Unparsed) -> Error {
        Error::input(
            &self.path,
            format!("the SQL cannot be parsed: {}", unparsed.cause),
            FIX,
        )
        .at_line(unparsed.line)
    }
}

/// The most tokens with no comma or WHEN between them. What is in parentheses or a CASE counts with its own longest chain, and a
/// set operator counts as 16 tokens of every chain, for its larger nodes.
fn longest_chain(tokens: &[TokenWithSpan]) -> usize {
    let (mut outer, mut present, mut longest, mut unions) = (Vec::new(), 0, 0, 0);
    for token in tokens {
        let keyword = if let Token::Word(word) = &token.token {
            word.keyword
        } else {
            Keyword::NoKeyword
        };
        match (&token.token, keyword) {
            (Token::LParen, _) | (_, Keyword::CASE) => {
                outer.push((std::mem::take(&mut present), std::mem::take(&mut longest)))
            }
            (Token::RParen, _) | (_, Keyword::END)
                if let Some((before, longest_outside)) = outer.pop() =>
            {
                (present, longest) = (before + longest, longest_outside)
            }
            (Token::Comma, _) | (_, Keyword::WHEN) => present = 0,
            (_, Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT) => {
                (present, unions) = (0, unions + 1)
            }
            _ => present += 1,
        }
        longest = longest.max(present);
    }
    outer.iter().map(|(_, longest)| longest).sum::<usize>() + longest + 16 * unions
}

const FIX: &str = "correct the SQL, or name its dialect with --dialect";

/// What a statement defines, unless it is one that is passed over.
fn subject(tokens: &[TokenWithSpan]) -> Option<(Keyword, String)> {
    use Keyword::*;
    let word = |token: &TokenWithSpan| {
        if let Token::Word(word) = &token.token {
            Some(word.clone())
        } else {
            None
        }
    };
    let keyword = |token: &TokenWithSpan| word(token).map(|word| word.keyword);
    match keyword(tokens.iter().find(|token| token.token != Token::LParen)?) {
        Some(CREATE) if tokens.get(1).and_then(keyword) == Some(UNIQUE) => {
            Some((ALTER, String::new()))
        }
        Some(CREATE) => {
            let is_kind = |token| {
                matches!(
                    keyword(token),
                    Some(TABLE | VIEW | MACRO | FUNCTION | INDEX | TRIGGER | TYPE)
                )
            };
            let at = tokens.iter().take(16).position(is_kind)?;
            let name = tokens[at + 1..]
                .iter()
                .take_while(|token| token.token != Token::LParen && keyword(token) != Some(AS));
            let name = name
                .filter_map(word)
                .last()
                .map(|word| word.value)
                .unwrap_or_default();
            Some((keyword(&tokens[at])?, name))
                .filter(|(kind, _)| !matches!(kind, INDEX | TRIGGER | TYPE))
        }
        Some(ALTER) if tokens.get(1).and_then(keyword) == Some(TABLE) => {
            let reshapes = |token| {
                matches!(
                    keyword(token),
                    Some(ADD | DROP | RENAME | MODIFY | CHANGE | NULL | TYPE)
                )
            };
            tokens.iter().any(reshapes).then(|| (ALTER, String::new()))
        }
        // A misspelt first word must not make a query vanish.
        Some(SELECT | WITH | FROM | NoKeyword) => Some((SELECT, String::new())),
        _ => None,
    }
}

/// A name without its schema and its quotes.
pub fn last_part(name: &ObjectName) -> String {
    name.0
        .last()
        .and_then(|part| part.as_ident())
        .map(|Ident { value, .. }| value.clone())
        .unwrap_or_default()
}
