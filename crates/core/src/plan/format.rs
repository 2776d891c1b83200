//! A plan in each format.

use std::io::{self, Write};

use ctsel_base::amount::Micros;
use ctsel_base::table::{Format, Table, markdown_code, write_json};
use ctsel_base::text::{counted, grouped, percent, printable};
use itertools::Itertools;

use super::{Objective, Plan};

/// With these limits, a summary in Markdown fits a comment on GitHub.
const TESTS_IN_SUMMARY: usize = 50;
const ITEMS_IN_SUMMARY: usize = 10;

impl Plan {
    /// Prints the plan.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => self
                .tests
                .iter()
                .try_for_each(|test| writeln!(out, "{}", printable(&test.name))),
            Format::Json => write_json(self, out),
            Format::Csv => self
                .table(usize::MAX, |time| time.seconds().to_string())
                .write(format, out),
            Format::Table => self
                .table(usize::MAX, |time| format!("{:.6}", time.seconds()))
                .write(format, out),
            Format::Markdown => self.write_summary(out),
        }
    }

    fn table(&self, most: usize, seconds: fn(Micros) -> String) -> Table {
        let mut header = vec!["name", "seconds", "new_lines", "shard", "reason"];
        header.extend(self.change.as_ref().map(|_| "cause"));
        let rows = self.tests.iter().take(most).map(|test| {
            let cause = test.cause.clone().unwrap_or_default();
            let cells = [
                test.name.clone(),
                seconds(test.time),
                test.new_lines.to_string(),
                test.shard.to_string(),
                test.reason.to_string(),
                cause,
            ];
            cells.into_iter().take(header.len()).collect()
        });
        Table {
            rows: rows.collect(),
            text_columns: [0].into_iter().chain(4..header.len()).collect(),
            header,
        }
    }

    fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        let known = counted(self.tests.len() + self.left_out.len(), "test");
        writeln!(
            out,
            "### ctsel: {} of {known}\n",
            grouped(self.tests.len() as u64)
        )?;
        let mut facts = Vec::from_iter((self.time.0 > 0).then(|| format!("Time: {}", self.time)));
        facts.extend(
            self.shard_times
                .iter()
                .max()
                .filter(|_| self.shards > 1)
                .map(|longest| format!("Shards: {}, the longest {longest}", self.shards)),
        );
        let share = percent(self.lines_covered, self.lines_total);
        facts.extend((self.lines_total > 0).then(|| {
            format!(
                "Lines: {} of {} ({share})",
                grouped(self.lines_covered),
                grouped(self.lines_total)
            )
        }));
        facts.extend(
            match (self.optimal, self.objective.zip(self.bound.as_ref())) {
                (Some(true), _) => Some("Proved optimal".into()),
                (_, Some((Objective::Lines, bound))) => {
                    Some(format!("No such selection has more than {bound} lines"))
                }
                (_, Some((Objective::Seconds, bound))) => {
                    Some(format!("No such selection takes less than {bound} seconds"))
                }
                (_, Some((Objective::Tests, bound))) => {
                    Some(format!("No such selection has fewer than {bound} tests"))
                }
                _ => None,
            },
        );
        let reasons = self
            .tests
            .iter()
            .map(|test| test.reason)
            .sorted()
            .dedup_with_count()
            .map(|(count, reason)| format!("{count} `{reason}`"))
            .join(", ");
        facts.extend((!reasons.is_empty()).then(|| format!("Reasons: {reasons}")));
        facts
            .iter()
            .try_for_each(|fact| writeln!(out, "- {fact}"))?;

        let of_change = self.change.iter().flat_map(|change| {
            [
                ("Every test is affected, because", &change.everything),
                ("Affected tests that the budget cut", &change.cut),
                ("Affected tests that are in quarantine", &change.kept_out),
                ("Changed code that no test reaches", &change.gaps),
                ("New files of tests", &change.new_test_files),
            ]
        });
        let of_config = self
            .config
            .iter()
            .map(|config| ("Changed parameters that no test reads", &config.untested));
        for (title, items) in of_change
            .chain(of_config)
            .filter(|(_, items)| !items.is_empty())
        {
            writeln!(out, "\n**{title}**\n")?;
            items
                .iter()
                .take(ITEMS_IN_SUMMARY)
                .try_for_each(|item| writeln!(out, "- {}", markdown_code(item)))?;
            if items.len() > ITEMS_IN_SUMMARY {
                writeln!(out, "- and {} more", items.len() - ITEMS_IN_SUMMARY)?;
            }
        }
        if self.tests.is_empty() {
            return Ok(());
        }
        writeln!(
            out,
            "\n<details><summary>The first {}</summary>\n",
            counted(self.tests.len().min(TESTS_IN_SUMMARY), "test")
        )?;
        self.table(TESTS_IN_SUMMARY, |time| format!("{:.3}", time.seconds()))
            .write(Format::Markdown, out)?;
        writeln!(out, "\n</details>")
    }
}
