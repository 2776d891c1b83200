//! The answer of the gate as text, Markdown, CSV or JSON.

use std::io::{self, Write};

use ctsel_base::table::{Format, Table, write_json};
use ctsel_base::text::{counted, grouped};
use serde_json::json;

use super::check::Check;
use super::closing::Closing;
use super::status::RuleStatus;
use crate::array::Layout;

impl Check<'_> {
    /// Prints each feature's figures, its gaps, and the runs that close them.
    pub fn write(&self, closing: &Closing, format: Format, out: &mut dyn Write) -> io::Result<()> {
        if format == Format::Json {
            let answer = json!({
                "passes": self.passes(),
                "features": self.features,
                "runs": closing.as_json(),
            });
            return write_json(&answer, out);
        }
        if format == Format::Csv {
            return self.figures(|count| count.to_string()).write(format, out);
        }

        self.figures(grouped).write_section(format, out)?;
        self.gaps().write_section(format, out)?;
        if closing.is_empty() {
            return Ok(());
        }

        let heading = format!("{} would close the gaps:", counted(closing.len(), "run"));
        format.paragraph(out, &heading)?;
        if format == Format::Markdown {
            closing.as_table().write(format, out)
        } else {
            closing.write(Layout::Text, out)
        }
    }

    fn figures(&self, spell_count: fn(u64) -> String) -> Table {
        let mut rows = Vec::new();
        for feature in &self.features {
            let verdict = if feature.passes { "passes" } else { "blocked" };
            rows.push(vec![
                feature.name.clone(),
                verdict.into(),
                spell_count(feature.counts.passed),
                spell_count(feature.counts.failing),
                spell_count(feature.counts.untested),
                feature.share.clone(),
                feature.threshold.clone(),
            ]);
        }
        Table {
            header: vec![
                "feature", "verdict", "passed", "failing", "untested", "share", "needed",
            ],
            text_columns: vec![0, 1],
            rows,
        }
    }

    fn gaps(&self) -> Table {
        let mut rows = Vec::new();
        for feature in &self.features {
            for rule in &feature.rules {
                add_gaps(&feature.name, rule, &mut rows);
            }
        }
        Table {
            header: vec!["feature", "rule", "state", "what"],
            text_columns: vec![0, 1, 2, 3],
            rows,
        }
    }
}

fn add_gaps(feature: &str, rule: &RuleStatus, rows: &mut Vec<Vec<String>>) {
    let failing = with_rest(&rule.failing_combinations, rule.counts.failing);
    let untested = with_rest(&rule.untested_combinations, rule.counts.untested);
    for (state, gaps) in [
        ("failing test", &rule.failing_tests),
        ("failing", &failing),
        ("untested", &untested),
    ] {
        for gap in gaps {
            rows.push(vec![
                feature.into(),
                rule.name.clone(),
                state.into(),
                gap.clone(),
            ]);
        }
    }
}

/// The gaps that are listed, and a line for how many of `total` are not.
fn with_rest(listed: &[String], total: u64) -> Vec<String> {
    let mut lines = listed.to_vec();
    let unlisted = total.saturating_sub(listed.len() as u64);
    if unlisted > 0 {
        lines.push(format!("and {} more", grouped(unlisted)));
    }
    lines
}
