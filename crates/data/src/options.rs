//! The options of reading a pipeline and of searching for rows.

use ctsel_sql::Dialect;

/// What to read, and how far to go.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The views to work on, or else all.
    pub views: Vec<String>,
    /// By default, the first in which a file parses.
    pub dialect: Option<Dialect>,
    /// The bounds of the search.
    pub limits: Limits,
}

/// The bounds of the search.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Limits {
    /// The most elements of a list, and the size up to which groups are tried; 2 by default.
    pub elements: usize,
    /// Past this many paths to one point, further choices are no longer combined with them; 32 by default.
    pub paths: usize,
    /// Multiplies the work that Z3 may spend on one question; 1 by default.
    pub effort: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            elements: 2,
            paths: 32,
            effort: 1.0,
        }
    }
}
