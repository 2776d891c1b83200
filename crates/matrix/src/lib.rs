//! Covering arrays over configurations, and a release gate over the runs that were made in them.

mod algebra;
mod allowed;
mod array;
mod cover;
mod coverage;
pub mod gate;
mod generate;
mod glob;
mod ipo;
mod logic;
mod model;
mod options;
mod pict;
mod repair;
mod rows;
mod sat;
mod schema;
mod shrink;
mod space;
mod sub_models;
mod tally;

pub use array::{Array, Layout};
pub use coverage::{Coverage, Reduction};
pub use model::Model;
pub use options::Options;
pub use pict::Syntax;
pub use rows::Rows;
pub use schema::Schema;
