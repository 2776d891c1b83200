//! Decides which tests to run, from per-test coverage and run times.
//!
//! [`Inputs`] reads coverage and results into an [`Index`]. [`select`] and [`rank`] turn an index into a [`Plan`].
//!
//! ```
//! use ctsel::{Goal, Inputs, Options};
//!
//! let inputs = Inputs::new(["fixtures/click/per-test.info.zst"]).with_results("fixtures/click/durations.csv");
//! let index = inputs.read(&())?.index;
//! let plan = ctsel::select(&index, Goal::Budget("10%".parse()?), &Options::default())?;
//! assert!(plan.lines_covered * 10 > plan.lines_total * 9);
//! plan.write(ctsel::Format::Text, &mut std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - [`CoverageBuilder`] takes coverage from memory, and [`Index::save`] stores it.
//! - [`Filters`] say which lines count. [`Stats`] measures a suite.
//! - [`solve`] is the solver alone, for requirements other than lines.
//!
//! The library neither prints nor exits. It works on the current rayon pool, and no answer depends on the pool's size.

mod amount;
#[doc(hidden)]
pub mod cli;
mod error;
mod index;
mod output;
mod plan;
mod progress;
mod read;
mod report;
mod select;
pub mod solve;
mod text;

pub use amount::{Micros, Share};
pub use error::{BadInput, Error, Result};
pub use index::{Coverage, CoverageBuilder, Index, LAST_LINE, Outcome, Run, SourceFile};
pub use plan::{Format, Objective, Plan, PlannedTest, Reason};
pub use progress::Progress;
pub use read::{Inputs, Loaded};
pub use report::{Export, Stats};
pub use select::{Baseline, Budget, Filters, Goal, MOST_SHARDS, MaxShared, Minimize, Options, rank, select};
pub use solve::Solver;
