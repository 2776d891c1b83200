//! Everything that is known about a suite: its coverage as line groups, and its history.
//!
//! - The parts of an index are in `coverage`, `borrowed`, `inputs`, `history`, `marks`, `origin`
//!   and `ties`. `model` holds them together.
//! - Hits go through a `writer` into the `builder`, where `slicer` and `partition` group the lines.
//! - `merge` lays coverages over each other, and `regroup` makes the groups exact again.
//! - `stamp` settles the commit of a run, `update` folds it in, and `carry` moves lines across a diff.
//! - `store` is the file, and `lock` keeps its updates apart.

mod bitmaps;
mod borrowed;
mod builder;
mod carry;
mod coverage;
mod ecosystem;
pub(crate) mod history;
mod ids;
pub mod inputs;
mod lock;
pub mod marks;
mod merge;
mod model;
mod notes;
pub(crate) mod origin;
mod partition;
mod places;
mod regroup;
pub mod relocate;
#[cfg(test)]
mod samples;
mod slicer;
mod source_path;
mod stamp;
pub(crate) mod store;
pub(crate) mod ties;
mod update;
pub(crate) mod words;
mod writer;

pub use borrowed::SharedRun;
pub use builder::CoverageBuilder;
pub use coverage::{Coverage, GroupSet, Run, SourceFile};
pub use ctsel_base::path::LAST_LINE;
pub use history::Outcome;
pub use ids::{GroupId, TestId};
pub use lock::{LockedIndex, Updated};
pub use model::Index;
pub use notes::UpdateNote;
pub use origin::Place;
pub use places::holder_in_name;
pub(crate) use slicer::Word;
pub use source_path::SourcePath;
pub use stamp::{Stamp, UncommittedEdits};
pub use ties::Ties;
pub use update::Update;
pub(crate) use words::ones;
pub use writer::Writer;
