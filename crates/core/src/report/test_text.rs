//! Prints the explanation of a test.

use std::io::{self, Write};

use ctsel_base::amount::Micros;
use ctsel_base::table::{Format, Table, write_json};
use ctsel_base::term::Term;
use ctsel_base::text::{counted, grouped};
use itertools::Itertools;

use super::explain_test::TestExplanation;
use super::profile::Lines;
use super::related::{Related, Role};
use super::words;
use crate::index::Outcome;

const MOST_ROWS: usize = 10;
const MOST_PLACES: usize = 20;

impl TestExplanation {
    /// Prints the explanation. As CSV, it is the profile alone.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Json => write_json(self, out),
            Format::Csv => self.profile_table().write(format, out),
            _ => self.write_text(format, out),
        }
    }

    fn write_text(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        format.paragraph(out, &self.headline())?;
        self.profile_table().write_section(format, out)?;
        format.paragraph(out, &self.own_lines_in_words())?;

        let header = vec!["nearest neighbour", "shared lines", "likeness"];
        related_table(header, &self.neighbours).write_section(format, out)?;
        self.history_table().write_section(format, out)?;
        match &self.plan {
            Some(role) => write_role(role, format, out),
            None => Ok(()),
        }
    }

    fn headline(&self) -> String {
        let time = match self.seconds {
            Some(seconds) => Micros::from_seconds(seconds).to_string(),
            None => "no known time".into(),
        };
        let before = counted(self.before.lines, "line");
        let after = grouped(self.after.lines);
        let mut line = format!(
            "{}: {time}, {before}, and {after} after filtering",
            self.name
        );
        if let Some(most) = self.max_shared {
            line += &format!(" with {} {most}", Term::MaxShared);
        }
        line
    }

    fn own_lines_in_words(&self) -> String {
        if self.own_lines.is_empty() {
            return "It hits no line alone.".into();
        }
        let places = self.own_lines.iter().take(MOST_PLACES).join(", ");
        let mut line = format!("Only it hits {places}");
        if self.own_lines.len() > MOST_PLACES {
            line += &format!(", and {} more", self.own_lines.len() - MOST_PLACES);
        }
        line
    }

    fn profile_table(&self) -> Table {
        let mut rows = side_by_side(
            "directory",
            &self.before.directories,
            &self.after.directories,
        );
        rows.extend(side_by_side("file", &self.before.files, &self.after.files));
        Table {
            header: vec![
                "top",
                "before filtering",
                "lines",
                "after filtering",
                "lines",
            ],
            text_columns: vec![0, 1, 3],
            rows,
        }
    }

    fn history_table(&self) -> Table {
        let mut rows = Vec::new();
        for run in self.history.iter().rev().take(MOST_ROWS) {
            let time = run.seconds.map(Micros::from_seconds);
            rows.push(vec![
                words::date(run.timestamp),
                words::short_commit(run.commit.as_deref()),
                outcome_in_words(run.outcome).into(),
                time.map(|time| time.to_string()).unwrap_or_default(),
            ]);
        }
        Table {
            header: vec!["run", "commit", "outcome", "time"],
            text_columns: vec![0, 1, 2],
            rows,
        }
    }
}

fn outcome_in_words(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Skipped => "skipped",
        Outcome::Passed => "passed",
        Outcome::Flaky => "flaky",
        Outcome::Failed => "failed",
    }
}

/// Filtering only takes paths away, so `before` is the longer list.
fn side_by_side(kind: &str, before: &[Lines], after: &[Lines]) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for (at, unfiltered) in before.iter().enumerate() {
        let mut row = vec![kind.to_owned()];
        row.extend(cells(unfiltered));
        row.extend(after.get(at).map(cells).unwrap_or_default());
        rows.push(row);
    }
    rows
}

fn cells(lines: &Lines) -> [String; 2] {
    [lines.path.clone(), lines.lines.to_string()]
}

fn related_table(header: Vec<&'static str>, tests: &[Related]) -> Table {
    let mut rows = Vec::new();
    for test in tests.iter().take(MOST_ROWS) {
        let share = words::share(test.share);
        rows.push(vec![test.name.clone(), grouped(test.lines), share]);
    }
    Table {
        header,
        text_columns: vec![0],
        rows,
    }
}

fn write_role(role: &Role, format: Format, out: &mut dyn Write) -> io::Result<()> {
    match role {
        Role::Planned { place, test } => {
            let mut reason = test.reason.to_string();
            match (&test.cause, &test.chain) {
                (Some(cause), Some(chain)) => reason += &format!(" ({cause}: {chain})"),
                (Some(cause), None) => reason += &format!(" ({cause})"),
                (None, _) => {}
            }
            let text = format!(
                "It is number {place} of the plan, on shard {}, for the reason {reason}. It adds {}.",
                test.shard,
                counted(test.new_lines, "line")
            );
            format.paragraph(out, &text)
        }
        Role::LeftOut {
            stand_ins,
            uncovered_lines,
        } => {
            let text = format!(
                "The plan leaves it out. It misses {} of this test, and has {} for the rest.",
                counted(*uncovered_lines, "line"),
                counted(stand_ins.len(), "stand-in")
            );
            format.paragraph(out, &text)?;
            related_table(vec!["stand-in", "lines", "share"], stand_ins).write_section(format, out)
        }
    }
}
