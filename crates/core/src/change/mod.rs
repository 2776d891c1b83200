//! From a diff to the tests that it can affect. When unsure, it takes more.

mod documents;
mod files;
mod impact;
mod lines;
mod manifests;
mod model;
mod outline;

pub(crate) use files::impact_of;
pub(crate) use impact::{CauseId, Impact};
pub use model::{Change, Rules};
