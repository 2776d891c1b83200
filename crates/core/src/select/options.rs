//! What can be asked, and how.

use std::str::FromStr;

use ctsel_base::amount::{Micros, Share};
use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_solve::Solver;

use super::filters::Filters;

/// How long each machine may run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Budget {
    /// This long.
    Time(Micros),
    /// This share of the whole suite's time.
    Share(Share),
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains('%') {
            text.parse().map(Self::Share)
        } else {
            text.parse().map(Self::Time)
        }
    }
}

/// What a cover should spend least of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Minimize {
    /// The sum of the tests' times.
    #[default]
    Time,
    /// The number of tests.
    Tests,
}

/// What to select for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// The most lines within a budget.
    Budget(Budget),
    /// This share of the lines, as cheaply as possible.
    Cover(Share, Minimize),
}

/// How many machines there are.
#[derive(Debug, Clone, PartialEq)]
pub enum Shards {
    /// This many equal ones.
    Count(usize),
    /// One for each of these speeds, where 1 is that of the machine that measured the times.
    Speeds(Vec<f64>),
    /// The fewest equal ones that finish within this time.
    Within(Micros),
}

/// Which tests must share a machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Together {
    /// Those of one file.
    File,
    /// Those of one class, module or package.
    Class,
}

/// Every test runs at least once in any `nights` nights in a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rotation {
    /// How many nights a round has.
    pub nights: u32,
    /// This night's number. Any count that rises by one each night will do.
    pub night: u64,
}

/// What all questions share. Start from the default, and set the fields that should differ.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Which lines count, and which tests must or must not run.
    pub filters: Filters,
    /// How to choose.
    pub solver: Solver,
    /// The machines.
    pub shards: Shards,
    /// Which tests share a machine and run one after the other, and the set-up time that each such
    /// group needs once.
    pub keep_together: Option<(Together, Micros)>,
    /// How many tests should cover each line, where that many hit it.
    pub depth: u32,
    /// Gives every test a turn. It needs a budget.
    pub rotation: Option<Rotation>,
    /// Orders each test by its own worth. Otherwise the tests of a file that has a set-up stand
    /// together, so that it is made once.
    pub exact_order: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            filters: Filters::default(),
            solver: Solver::default(),
            shards: Shards::Count(1),
            keep_together: None,
            depth: 1,
            rotation: None,
            exact_order: false,
        }
    }
}

impl Options {
    /// The default options, with these filters.
    pub(crate) fn filtered(filters: Filters) -> Self {
        Self {
            filters,
            ..Self::default()
        }
    }

    /// Refuses values that no question can take.
    pub(super) fn check(&self) -> Result<()> {
        if self.depth == 0 {
            return Err(Error::usage(format!("{} must be at least 1", Term::Depth)));
        }
        if let Solver::Best { effort } = self.solver
            && !(effort > 0.0 && effort <= 1e6)
        {
            return Err(Error::usage(format!(
                "{} must be above 0, and at most 1,000,000",
                Term::Effort
            )));
        }
        Ok(())
    }
}
