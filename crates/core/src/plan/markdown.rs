//! A plan as a summary for a pull request or a CI job's page.

use std::io::{self, Write};

use ctsel_base::table::{Format, markdown_code};
use ctsel_base::text::{counted, grouped, percent};
use itertools::Itertools;

use super::model::{Objective, Plan};
use super::table::table;

// With these limits, a summary fits a comment on GitHub.
const MOST_TESTS: usize = 50;
const MOST_ITEMS: usize = 10;

pub(super) fn write(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    let planned = grouped(plan.tests.len() as u64);
    let known = counted(plan.tests.len() + plan.left_out.len(), "test");
    writeln!(out, "### ctsel: {planned} of {known}\n")?;
    write_facts(plan, out)?;

    if let Some(change) = &plan.change {
        write_list("Every test is affected, because", &change.everything, out)?;
        write_list(
            "Edits that the budget left with no test",
            &change.cut_edits,
            out,
        )?;
        write_list("Affected tests that the budget cut", &change.cut, out)?;
        write_list(
            "Affected tests that are in quarantine",
            &change.kept_out,
            out,
        )?;
        write_list("Changed code that no test reaches", &change.gaps, out)?;
        write_list("New files of tests", &change.new_test_files, out)?;
    }
    if let Some(config) = &plan.config {
        write_list(
            "Changed parameters that no test reads",
            &config.untested,
            out,
        )?;
    }

    if !plan.tests.is_empty() {
        let shown = counted(plan.tests.len().min(MOST_TESTS), "test");
        writeln!(out, "\n<details><summary>The first {shown}</summary>\n")?;
        let tests = table(plan, MOST_TESTS, |time| format!("{:.3}", time.seconds()));
        tests.write(Format::Markdown, out)?;
        writeln!(out, "\n</details>")?;
    }
    Ok(())
}

fn write_facts(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    if plan.time.0 > 0 {
        writeln!(out, "- Time: {}", plan.time)?;
    }
    if plan.setup_time.0 > 0 {
        writeln!(out, "- Shared set-up: {}", plan.setup_time)?;
    }
    if plan.shards > 1
        && let Some(longest) = plan.shard_times.iter().max()
    {
        writeln!(out, "- Shards: {}, the longest {longest}", plan.shards)?;
    }
    if plan.lines_total > 0 {
        writeln!(
            out,
            "- Lines: {} of {} ({})",
            grouped(plan.lines_covered),
            grouped(plan.lines_total),
            percent(plan.lines_covered, plan.lines_total)
        )?;
    }
    if let Some(certificate) = certificate(plan) {
        writeln!(out, "- {certificate}")?;
    }
    if !plan.tests.is_empty() {
        let reasons = plan.reasons().into_iter();
        let mut counts = reasons.map(|(reason, count)| format!("{count} `{reason}`"));
        writeln!(out, "- Reasons: {}", counts.join(", "))?;
    }
    Ok(())
}

fn certificate(plan: &Plan) -> Option<String> {
    if plan.optimal == Some(true) {
        return Some("Proved optimal".into());
    }
    let bound = plan.bound?;
    Some(match plan.objective? {
        Objective::Lines => format!("No such selection has more than {bound} lines"),
        Objective::Seconds => format!("No such selection takes less than {bound} seconds"),
        Objective::Tests => format!("No such selection has fewer than {bound} tests"),
    })
}

fn write_list(title: &str, items: &[String], out: &mut dyn Write) -> io::Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n**{title}**\n")?;
    for item in items.iter().take(MOST_ITEMS) {
        writeln!(out, "- {}", markdown_code(item))?;
    }
    if items.len() > MOST_ITEMS {
        writeln!(out, "- and {} more", items.len() - MOST_ITEMS)?;
    }
    Ok(())
}
