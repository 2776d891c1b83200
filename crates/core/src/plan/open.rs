//! Reads a plan that was written as JSON.

use std::path::Path;

use ctsel_base::error::{Error, Result};
use ctsel_base::json;
use ctsel_base::open::read_text;
use ctsel_base::term::Term;
use ctsel_base::text::printable;
use itertools::Itertools;

use super::model::{MOST_SHARDS, Plan, Schema};

impl Plan {
    /// Reads a plan that was written as JSON.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = read_text(path)?;
        let hint = format!("write the plan with {}", Term::SavePlan);
        if !text.trim_start().starts_with('{') {
            return Err(Error::input(path, "this is not a plan in JSON", hint));
        }

        let plan: Self = json::parse(path, "plan JSON", text.as_bytes())?;
        match plan.flaw() {
            Some(cause) => Err(Error::input(path, cause, hint)),
            None => Ok(plan),
        }
    }

    /// Why the plan cannot be run, if it cannot.
    fn flaw(&self) -> Option<String> {
        if self.schema != Schema::default() {
            return Some(format!(
                "the plan has schema {}, and this ctsel reads schema 1",
                self.schema.0
            ));
        }

        let has_stray_test = self.tests.iter().any(|test| test.shard >= self.shards);
        if has_stray_test || !(1..=MOST_SHARDS).contains(&self.shards) {
            return Some(format!(
                "its tests' shards do not fit `shards`, which is {}",
                self.shards
            ));
        }

        if let Some(environment) = &self.environment
            && !environment.fits(self.left_out.len())
        {
            return Some("its `environment` does not fit `left_out`".into());
        }

        let names = self.tests.iter().map(|test| &test.name);
        let repeated = names.duplicates().next()?;
        Some(format!("it names the test `{}` twice", printable(repeated)))
    }
}
