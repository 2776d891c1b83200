//! From a change to the tests that it can affect. A test is left out only on evidence.
//!
//! - `model` is the change, and `impact` the answer. `chain` words why a test is in it.
//! - `evidence` asks the index, and `sources` reads the project's files.
//! - `compare` finds the declarations and statements that differ, `manifests` the packages and
//!   settings, and `uses` the places that use a name.
//! - `trace` leads from all that to the tests.

mod chain;
mod compare;
mod documents;
mod evidence;
mod impact;
mod manifests;
mod model;
mod paths;
mod source;
mod sources;
mod trace;
mod uses;
mod word_index;

pub(crate) use impact::{CauseId, EditId, Impact, Taken};
pub use model::{Change, Rules};
pub(crate) use trace::impact_of;
