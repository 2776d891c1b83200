//! What the coverage means.

mod export;
mod stats;

pub use export::Export;
pub use stats::Stats;
