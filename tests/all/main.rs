//! All integration tests, in one binary so that they link once. Those that need other tools are marked `ignore`, and
//! `.ci/run` installs the tools and runs them.

mod change;
mod common;
mod config;
mod cut_edits;
mod damage;
mod data;
mod docs;
mod environment;
mod escapes;
mod exercise;
mod formats;
mod gate;
mod git;
mod index_file;
mod javascript;
mod lcov;
mod matrix;
mod maven;
mod native;
mod nightly;
mod options;
mod outcomes;
mod properties;
mod pytest;
mod real;
mod results;
mod run;
mod runners;
mod schedulers;
mod shards;
mod suite_times;
mod tied_plans;
mod ties;
mod times;
mod understanding;
