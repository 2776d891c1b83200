//! What the coverage means.

mod audit;
mod duplicates;
mod explain_lines;
mod explain_test;
mod export;
#[cfg(feature = "html")]
mod html;
mod profile;
mod stats;

pub use audit::{Audit, AuditedRun, Caught};
pub use duplicates::{Contained, Duplicates};
pub use explain_lines::{LineExplanation, Reaching};
pub use explain_test::{PastRun, Profile, Related, Role, TestExplanation};
pub use export::Export;
#[cfg(feature = "html")]
pub use html::html_report;
pub use profile::Lines;
pub use stats::{FlakyTest, SharedLines, Stats};

/// A run's start, in UTC.
fn date(timestamp: Option<u64>) -> String {
    let timestamp =
        timestamp.and_then(|seconds| jiff::Timestamp::from_second(seconds.try_into().ok()?).ok());
    timestamp.map_or("undated".into(), |timestamp| {
        timestamp.strftime("%Y-%m-%d %H:%M").to_string()
    })
}
