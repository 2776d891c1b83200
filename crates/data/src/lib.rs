//! A few rows that take every path of a SQL pipeline. This runs the programs `z3` and `duckdb`.

mod cover;
mod duckdb;
mod emit;
mod expr;
mod faults;
mod folder;
mod gather;
mod generate;
mod kind;
mod load;
mod lower;
mod open;
mod options;
mod original;
mod paths;
mod pipeline;
mod plan;
mod program;
mod real;
mod reduce;
mod remark;
mod report;
mod rows;
mod sites;
mod smt;
mod source;
mod tree;
mod verdict;

pub use folder::TestData;
pub use options::{Limits, Options};
pub use pipeline::Pipeline;
pub use report::{End, FaultKind, FaultReport, PathReport, Report, Status, ViewReport};
