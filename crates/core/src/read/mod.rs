//! From files to an [`Index`](crate::index::Index). Formats are told by content, and all feed one
//! builder.
//!
//! From the top down:
//!
//! - `inputs` finds the files, reads them side by side, and puts the index together.
//! - `reader` takes one coverage file, and [`results`] joins times and outcomes to the tests.
//! - `formats` has a file for each format, and the list that tells them apart.
//! - `coverage_file` is where a format puts coverage, and `entry` is the form that it gives results.
//! - `retries` and `xdist` hold what several formats of results have in common.

mod buffers;
mod coverage_file;
mod entry;
mod formats;
mod inputs;
mod limits;
mod reader;
mod remarks;
pub mod results;
mod retries;
mod versions;
mod xdist;

pub use inputs::{Inputs, Loaded};
pub use reader::Reader;
pub use remarks::{NearMiss, Note, Warning};
