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
//! - [`Filters`] say which lines count. [`Stats`], [`TestExplanation`], [`LineExplanation`] and [`html_report`]
//!   show what the coverage means.
//! - [`select_changed`] selects for a [`Change`], and [`Audit`] holds plans against full runs.
//! - [`Index::update`] folds in a new run. [`Scheduler`] writes job definitions.
//! - [`config`] selects for a change of configuration.
//! - [`matrix`] makes covering arrays, and gates a release on the configurations that passed.
//! - [`data`] makes test rows for SQL pipelines.
//! - [`solve`] is the solver alone, for requirements other than lines.
//!
//! The library neither prints nor exits. It works on the current rayon pool, and no answer depends on the pool's size.

mod amount;
mod change;
#[doc(hidden)]
pub mod cli;
mod cluster;
pub mod config;
pub mod data;
mod error;
mod index;
pub mod matrix;
mod output;
mod plan;
mod progress;
mod read;
mod report;
mod runner;
mod select;
pub mod solve;
mod sql;
mod text;

pub use amount::{Micros, Share};
pub use change::{Change, Rules};
pub use cluster::{Job, Scheduler};
pub use error::{BadInput, Error, Result};
pub use index::{Coverage, CoverageBuilder, Index, LAST_LINE, Outcome, Run, SourceFile, Update};
pub use plan::{ChangeReport, Comparison, ConfigReport, Format, Move, Objective, Plan, PlannedTest, Reason};
pub use progress::Progress;
pub use read::{Inputs, Loaded};
pub use report::{
    Audit, AuditedRun, Caught, Contained, Duplicates, Export, FlakyTest, LineExplanation, Lines, PastRun, Profile,
    Reaching, Related, Role, SharedLines, Stats, TestExplanation, html_report,
};
pub use select::{
    Baseline, Budget, Filters, Goal, MOST_SHARDS, MaxShared, Minimize, Options, Rotation, Shards, Together, rank,
    select, select_changed,
};
pub use solve::Solver;
pub use sql::Dialect;
