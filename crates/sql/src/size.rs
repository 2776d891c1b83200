//! Limits on the size of a statement.
//!
//! The parser builds a chain of operators as a deep tree, which all later steps recurse into. So a
//! statement is measured by its tokens, before it can overflow the stack.

use std::fmt;

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::subject::keyword;

const MOST_TOKENS: usize = 200_000;
const LONGEST_CHAIN: usize = 4_000;
/// A set operator makes a larger node, so it counts as this many tokens.
const SET_OPERATOR_TOKENS: usize = 16;

/// The limit that a statement is past.
pub(crate) enum Excess {
    Tokens,
    Chain,
}

impl Excess {
    pub(crate) fn of(tokens: &[TokenWithSpan]) -> Option<Self> {
        if tokens.len() > MOST_TOKENS {
            Some(Self::Tokens)
        } else if longest_chain(tokens) > LONGEST_CHAIN {
            Some(Self::Chain)
        } else {
            None
        }
    }
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, limit) = match self {
            Self::Tokens => ("statement", MOST_TOKENS),
            Self::Chain => ("chain of operators", LONGEST_CHAIN),
        };
        write!(f, "the {what} is longer than the limit of {limit} tokens")
    }
}

/// The lengths of the chains at one depth of nesting.
#[derive(Default)]
struct Level {
    current: usize,
    longest: usize,
}

/// The most tokens with no comma or WHEN between them.
///
/// Parentheses and CASE each open a level. When it closes, its longest chain is added to the chain
/// around it. Set operators lie above every chain in the tree, so they add to all of them.
fn longest_chain(tokens: &[TokenWithSpan]) -> usize {
    let mut level = Level::default();
    let mut enclosing = Vec::new();
    let mut set_operators = 0;

    for token in tokens {
        match (&token.token, keyword(token)) {
            (Token::LParen, _) | (_, Some(Keyword::CASE)) => {
                enclosing.push(std::mem::take(&mut level));
            }
            (Token::RParen, _) | (_, Some(Keyword::END))
                if let Some(mut outer) = enclosing.pop() =>
            {
                outer.current += level.longest;
                level = outer;
            }
            (Token::Comma, _) | (_, Some(Keyword::WHEN)) => level.current = 0,
            (_, Some(Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT)) => {
                level.current = 0;
                set_operators += 1;
            }
            _ => level.current += 1,
        }
        level.longest = level.longest.max(level.current);
    }

    let unclosed: usize = enclosing.iter().map(|outer| outer.longest).sum();
    unclosed + level.longest + SET_OPERATOR_TOKENS * set_operators
}
