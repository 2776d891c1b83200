//! What became of each path and each seeded fault.

use std::io::{self, Write};

use ctsel_base::table::{Format, Table, write_json};
use ctsel_base::text::{counted, printable};
use itertools::Itertools;
use serde::Serialize;

/// How a path ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    /// The row is in the result.
    Result,
    /// It goes into a group or a limit.
    Grouped,
    /// A condition or a join leaves it out.
    Dropped,
    /// A NULL or an empty list does.
    DroppedForNull,
    /// It raises an error.
    Error,
    /// No row gets this far, so what would follow is not listed.
    Pruned,
    /// The view cannot be followed.
    Unsupported,
}

/// What is known of a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// DuckDB has shown that rows take it.
    Covered,
    /// No row of the given data takes it, but one could.
    Missed,
    /// No row can take it.
    Impossible,
    /// Neither could be shown.
    Unknown,
}

/// The kinds of fault that a study of Spark programs found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// A wrong offset into text.
    Offset,
    /// A wrong column or field.
    Column,
    /// A wrong delimiter.
    Delimiter,
    /// A wrong condition.
    Condition,
    /// A wrong type of join.
    Join,
    /// Key and value, or two operands, swapped.
    Swap,
    /// A wrong operator, constant or aggregate.
    Other,
}

/// One way through a view.
#[derive(Debug, Clone, Serialize)]
pub struct PathReport {
    /// What a row does on it, in words.
    pub steps: Vec<String>,
    /// How it ends.
    pub end: End,
    /// What is known of it.
    pub status: Status,
    /// Why it is unknown.
    pub reason: Option<String>,
    /// The folder of its rows, if they are not among the main ones.
    pub folder: Option<String>,
}

/// One seeded fault.
#[derive(Debug, Clone, Serialize)]
pub struct FaultReport {
    /// Its kind.
    pub kind: FaultKind,
    /// The file and the line.
    pub place: String,
    /// What was changed.
    pub change: String,
    /// Whether the rows give another result with it, or an error.
    pub caught: bool,
    /// Why not, if that is known.
    pub reason: Option<String>,
    /// The folder of the rows that catch it, if the main ones do not.
    pub folder: Option<String>,
}

/// The paths and faults of a view.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ViewReport {
    /// Its name.
    pub name: String,
    /// Its paths.
    pub paths: Vec<PathReport>,
    /// Its faults.
    pub faults: Vec<FaultReport>,
    /// What is not supported or not modelled, and where limits were reached.
    pub warnings: Vec<String>,
}

/// The answer of every `data` command.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    /// Each view, in the order of the files.
    pub views: Vec<ViewReport>,
}

fn word(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}

impl Report {
    /// Whether every path is covered or impossible.
    pub fn is_complete(&self) -> bool {
        let is_done =
            |path: &PathReport| matches!(path.status, Status::Covered | Status::Impossible);
        self.views.iter().all(|view| view.paths.iter().all(is_done))
    }

    /// What the user should know.
    pub fn warnings(&self) -> Vec<String> {
        self.views
            .iter()
            .flat_map(|view| {
                view.warnings
                    .iter()
                    .map(|warning| format!("{}: {warning}", view.name))
            })
            .collect()
    }

    /// A line for each view.
    pub fn summary(&self) -> Vec<String> {
        let line = |view: &ViewReport| {
            let statuses = view
                .paths
                .iter()
                .map(|path| path.status)
                .sorted()
                .dedup_with_count();
            let paths = format!(
                "{}: {}",
                counted(view.paths.len(), "path"),
                statuses
                    .map(|(count, status)| format!("{count} {}", word(status)))
                    .join(", ")
            );
            let faults = format!(
                "{} of {} caught",
                view.faults.iter().filter(|fault| fault.caught).count(),
                counted(view.faults.len(), "seeded fault")
            );
            let parts = [
                (paths, view.paths.is_empty()),
                (faults, view.faults.is_empty()),
            ]
            .into_iter()
            .filter(|part| !part.1);
            format!("{}: {}", view.name, parts.map(|part| part.0).join("; "))
        };
        self.views.iter().map(line).collect()
    }

    /// Prints each path and each fault.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let mut rows = Vec::new();
        for view in &self.views {
            let remark = |reason: &Option<String>, folder: &Option<String>| {
                reason
                    .clone()
                    .or(folder.as_ref().map(|it| format!("in {it}")))
                    .unwrap_or_default()
            };
            for path in &view.paths {
                rows.push(vec![
                    view.name.clone(),
                    word(path.status),
                    word(path.end),
                    path.steps.join("; "),
                    remark(&path.reason, &path.folder),
                ]);
            }
            for fault in &view.faults {
                let (status, what) = (
                    if fault.caught { "caught" } else { "survives" },
                    format!("{} ({})", fault.change, fault.place),
                );
                rows.push(vec![
                    view.name.clone(),
                    status.into(),
                    word(fault.kind),
                    what,
                    remark(&fault.reason, &fault.folder),
                ]);
            }
        }
        match format {
            Format::Json => write_json(self, out),
            Format::Text => rows.chunk_by(|a, b| a[0] == b[0]).try_for_each(|rows| {
                writeln!(out, "{}", printable(&rows[0][0]))?;
                let remark = |row: &[String]| {
                    if row[4].is_empty() {
                        String::new()
                    } else {
                        format!(" [{}]", row[4])
                    }
                };
                rows.iter().try_for_each(|row| {
                    writeln!(
                        out,
                        "  {:<10}  {}",
                        row[1],
                        printable(&(row[3].clone() + &remark(row)))
                    )
                })
            }),
            _ => Table {
                header: vec!["view", "status", "kind", "what", "remark"],
                text_columns: (0..5).collect(),
                rows,
            }
            .write(format, out),
        }
    }
}
