//! Weighted covering problems and their solvers. Nothing here knows about files, tests or lines.
//!
//! A [`Problem`] has rows, which are requirements, and columns, which meet some rows at a cost.
//! [`Problem::solve`] answers a [`Question`] about it, [`order`] says in what order to take the
//! columns, and [`balance`] spreads them over machines.

mod answer;
mod balance;
mod best;
mod counts;
mod fit;
mod greedy;
mod order;
mod packing;
mod problem;
mod question;
mod queue;
mod rows;
mod sets;
mod worth;

pub use balance::balance;
pub use order::{Preferences, order};
pub use problem::{Column, Problem, Row, Status};
pub use question::{Bucket, Placement, Question, Solution, Solver};
pub use rows::RowSet;
#[doc(hidden)]
pub use rows::{RowMask, RowSetBuilder};
#[doc(hidden)]
pub use sets::Sets;
pub use worth::Fading;
#[doc(hidden)]
pub use worth::Worth;
