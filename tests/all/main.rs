//! All integration tests, in one binary so that they link once.

mod common;
mod index_file;
mod lcov;
mod options;
mod properties;
mod real;
mod solver;
mod times;
