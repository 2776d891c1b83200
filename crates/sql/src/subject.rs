//! What a statement is about, told from its tokens, so that it is known even if it does not parse.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

/// The word for what a CREATE makes is among this many first tokens.
const LONGEST_PREAMBLE: usize = 16;

/// The words for what a CREATE makes.
const CREATED: [Keyword; 7] = [
    Keyword::TABLE,
    Keyword::VIEW,
    Keyword::MACRO,
    Keyword::FUNCTION,
    Keyword::INDEX,
    Keyword::TRIGGER,
    Keyword::TYPE,
];

/// The words of an ALTER TABLE that changes columns or constraints.
const RESHAPING: [Keyword; 7] = [
    Keyword::ADD,
    Keyword::DROP,
    Keyword::RENAME,
    Keyword::MODIFY,
    Keyword::CHANGE,
    Keyword::NULL,
    Keyword::TYPE,
];

/// What a statement defines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    /// A table, or a change to its columns or constraints.
    Table,
    /// The view with this name.
    View(String),
    /// The macro or function with this name.
    Function(String),
    /// A query with no name.
    Query,
}

impl Subject {
    /// The subject of a statement, unless it is of a kind that is passed over.
    pub(crate) fn of(tokens: &[TokenWithSpan]) -> Option<Self> {
        let first = tokens.iter().find(|token| token.token != Token::LParen)?;
        let second = tokens.get(1).and_then(keyword);

        match keyword(first)? {
            // A unique index is a key of its table.
            Keyword::CREATE if second == Some(Keyword::UNIQUE) => Some(Self::Table),
            Keyword::CREATE => Self::created_by(tokens),
            Keyword::ALTER if second == Some(Keyword::TABLE) => {
                let reshapes = tokens.iter().any(|token| is_one_of(token, &RESHAPING));
                reshapes.then_some(Self::Table)
            }
            Keyword::SELECT | Keyword::WITH | Keyword::FROM => Some(Self::Query),
            // A misspelt first word must not make a query vanish.
            Keyword::NoKeyword => Some(Self::Query),
            _ => None,
        }
    }

    fn created_by(tokens: &[TokenWithSpan]) -> Option<Self> {
        let mut preamble = tokens.iter().take(LONGEST_PREAMBLE);
        let at = preamble.position(|token| is_one_of(token, &CREATED))?;
        let rest = &tokens[at + 1..];

        match keyword(&tokens[at])? {
            Keyword::TABLE => Some(Self::Table),
            Keyword::VIEW => Some(Self::View(defined_name(rest))),
            Keyword::MACRO | Keyword::FUNCTION => Some(Self::Function(defined_name(rest))),
            _ => None,
        }
    }
}

/// The last word before the first parenthesis or AS, which leaves out IF NOT EXISTS and the schema.
fn defined_name(tokens: &[TokenWithSpan]) -> String {
    let mut name = "";
    for token in tokens {
        match &token.token {
            Token::LParen => break,
            Token::Word(word) if word.keyword == Keyword::AS => break,
            Token::Word(word) => name = &word.value,
            _ => {}
        }
    }
    name.to_owned()
}

/// The keyword of a token that is a word. For a plain name it is `NoKeyword`.
pub(crate) fn keyword(token: &TokenWithSpan) -> Option<Keyword> {
    match &token.token {
        Token::Word(word) => Some(word.keyword),
        _ => None,
    }
}

fn is_one_of(token: &TokenWithSpan, keywords: &[Keyword]) -> bool {
    keyword(token).is_some_and(|keyword| keywords.contains(&keyword))
}
