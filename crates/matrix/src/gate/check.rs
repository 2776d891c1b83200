//! The answer of the gate.

use ctsel_base::error::Result;
use ctsel_base::text::{counted, some_of};
use itertools::Itertools;

use super::findings::{Findings, Window};
use super::rules::Rules;
use super::run::Run;
use super::status::FeatureStatus;

/// The answer of the gate.
pub struct Check<'a> {
    /// Each feature, in the order of the rules file.
    pub features: Vec<FeatureStatus>,
    /// Runs and values that were not counted, and why.
    pub warnings: Vec<String>,
    pub(super) findings: Findings<'a>,
}

impl<'a> Check<'a> {
    /// `files` holds the runs of each source in order, as [`super::read_runs`] gives them.
    pub fn new(rules: &'a Rules, files: &[Vec<Run>], window: &Window) -> Result<Self> {
        let mut warnings = Vec::new();
        let findings = Findings::new(rules, files, window, &mut warnings)?;
        let features = (0..rules.features.len())
            .map(|feature| findings.status(feature))
            .collect();
        Ok(Self {
            features,
            warnings,
            findings,
        })
    }

    /// Whether every feature may be released.
    pub fn passes(&self) -> bool {
        self.features.iter().all(|feature| feature.passes)
    }

    /// The verdict in one line.
    pub fn summary(&self) -> String {
        if self.passes() {
            let features = counted(self.features.len(), "feature");
            return format!("the gate is open for {features}");
        }
        let blocked = self.features.iter().filter(|feature| !feature.passes);
        let names = blocked.map(|feature| &feature.name).collect_vec();
        format!("the release is blocked by {}", some_of(names))
    }
}
