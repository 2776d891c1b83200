//! The paths of a pipeline, and new rows that take them.

use ctsel_base::error::Result;

use super::cover::{Cover, State};
use super::folder::TestData;
use super::pipeline::Pipeline;
use super::report::Report;
use super::rows::Dataset;

impl Pipeline {
    /// Lists the paths, and confirms each that is possible with rows of its own.
    pub fn paths(&self) -> Result<Report> {
        let mut cover = Cover::new(self, false)?;
        for target in 0..cover.targets.len() {
            if cover.targets[target].state == State::Open {
                cover.targets[target].state = match cover.prove(target, false)? {
                    Ok(_) => State::Main,
                    Err(state) => state,
                };
            }
        }
        Ok(cover.report(&[]))
    }

    /// Rows that take every path, and that stand on both sides of every boundary.
    pub fn generate(&self) -> Result<TestData> {
        let mut cover = Cover::new(self, true)?;
        cover.complete(Dataset::default())?;
        TestData::of(cover)
    }
}
