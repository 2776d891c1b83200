//! Drives test runners: one module an ecosystem, each of which can list, collect and run.
//!
//! Imports point from the first of these layers to the last:
//!
//! 1. What callers ask for: [`collect()`], [`run()`] and a [`Session`].
//! 2. [`Kind`], the list of runners.
//! 3. The ecosystems. Each has `list.rs`, `run.rs` and `collect.rs`, and an `invoke.rs` that starts
//!    its tool for all three. Hooks in other languages lie beside them. jest and vitest list and
//!    run through `node`.
//! 4. The `Runner` trait that they implement, and what they share, such as the [`Project`].

mod collect;
mod run;
mod session;

mod kind;

mod command;
mod ctest;
mod go;
mod jest;
mod maven;
pub mod nextest;
mod pytest;
mod vitest;

mod arguments;
mod batch;
mod checkout;
mod chooser;
mod collection;
mod environment;
mod event;
mod family;
mod files;
mod llvm;
mod node;
mod order;
mod project;
mod questions;
mod reported_names;
mod results;
mod run_note;
mod runner;
mod settings;
mod share;
mod stage;
mod test;
pub mod watch;

pub use collect::{Collected, collect};
pub use environment::ChangedPackage;
pub use kind::Kind;
pub use project::Project;
pub use results::Ran;
pub use run::run;
pub use run_note::RunNote;
pub use session::Session;
pub use settings::{Hooks, Settings};
