//! What the coverage means.

mod stats;

pub use stats::Stats;
