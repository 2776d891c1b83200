//! What the coverage means.

mod audit;
mod audited_run;
mod containers;
mod duplicates;
mod explain_lines;
mod explain_test;
mod export;
#[cfg(feature = "html")]
mod html;
mod profile;
mod related;
mod stats;
mod stats_text;
mod test_text;
mod words;

pub use audit::{Audit, Caught};
pub use audited_run::AuditedRun;
pub use duplicates::{Contained, Duplicates};
pub use explain_lines::{LineExplanation, Reaching};
pub use explain_test::{PastRun, TestExplanation};
pub use export::Export;
#[cfg(feature = "html")]
pub use html::html_report;
pub use profile::{Lines, Profile};
pub use related::{Related, Role};
pub use stats::{FlakyTest, SharedLines, Stats};
