//! What the coverage means.

mod audit;
mod export;
mod stats;

pub use audit::{Audit, AuditedRun, Caught};
pub use export::Export;
pub use stats::{FlakyTest, Stats};
