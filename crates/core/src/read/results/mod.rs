//! Times and outcomes: from report files to the history of one run.
//!
//! [`read_reports`] reads the files. [`join_reports`] then finds the test of each result, since a
//! runner's reports and its coverage seldom name a test alike.

mod files;
mod join;
mod naming;
mod observe;
mod one_run;
mod setups;
mod subtests;

pub use files::{is_report, read_reports};
pub(crate) use naming::pytest_key;
pub use one_run::{Results, join_reports};
pub use subtests::fold_subtests;

pub use super::entry::{Entry, Report, outcome_named, time_of, timestamp_of};
pub use super::formats::junit;
