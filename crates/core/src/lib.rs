//! From coverage and results to a plan. Each folder uses only those above it in this list.

pub mod vcs;

pub mod index;

pub mod read;

mod patterns;

pub mod change;

pub mod plan;

pub mod select;

pub mod report;

pub mod cluster;
