//! Rows and their expected results, as a folder of CSV files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path};

use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::json;
use ctsel_base::output::write_atomically;
use ctsel_base::table::write_json;
use ctsel_base::term::Term;
use ctsel_base::text::counted;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cover::Cover;
use super::duckdb::as_row;
use super::emit::Emit;
use super::original;
use super::report::Report;
use super::rows::{Dataset, Row, write_csv};

/// It lists the files that a later run may replace, and the report.
const MANIFEST: &str = "ctsel-data.json";
pub(super) const APART: &str = "apart";
pub(super) const CRASH: &str = "crash";

/// Test rows, with what the views make of them.
pub struct TestData {
    /// What became of each path and each seeded fault.
    pub report: Report,
    /// How many rows there are, and where.
    pub summary: Vec<String>,
    /// Each file's header and rows.
    files: BTreeMap<String, (Vec<String>, Vec<Row>)>,
}

#[derive(Serialize, Deserialize)]
struct Manifest<T> {
    files: Vec<String>,
    #[serde(flatten)]
    report: T,
}

/// A name that stays within its folder on every system.
pub(super) fn file_name(name: &str) -> String {
    name.replace(|c: char| c.is_control() || "/\\:*?\"<>|".contains(c), "_")
}

impl TestData {
    pub(super) fn of(mut cover: Cover) -> Result<Self> {
        let (pipeline, main) = (cover.pipeline, cover.main());
        let mut this = Self {
            report: Report::default(),
            summary: Vec::new(),
            files: BTreeMap::new(),
        };
        let views = cover
            .targets
            .iter()
            .map(|target| target.view)
            .unique()
            .collect_vec();
        let mut wrong = this.add(&mut cover, "", &main, &views)?;
        let (mut folders, cases) = (Vec::new(), std::mem::take(&mut cover.cases));
        for (at, case) in cases.iter().enumerate() {
            let number = cases[..=at]
                .iter()
                .filter(|other| (other.view, other.crashes) == (case.view, case.crashes))
                .count();
            folders.push(format!(
                "{}/{}-{number}/",
                if case.crashes { CRASH } else { APART },
                file_name(&pipeline.views[case.view].name)
            ));
            wrong.extend(this.add(
                &mut cover,
                &folders[at],
                &case.data,
                Vec::from_iter((!case.crashes).then_some(case.view)).as_slice(),
            )?);
        }
        this.report = cover.report(&folders);
        for at in wrong.into_iter().unique() {
            let view = &mut this.report.views[at];
            view.warnings.push(
                "ctsel reads it otherwise than DuckDB does, so no result is written for it".into(),
            );
            view.give_up(&pipeline.views[at]);
            this.files.retain(|path, _| {
                !path.ends_with(&format!("expected/{}.csv", file_name(&view.name)))
            });
        }
        let count = |crashes: bool| cases.iter().filter(|case| case.crashes == crashes).count();
        this.summary.push(format!(
            "{} in {}",
            counted(main.len(), "row"),
            counted(pipeline.used_tables().len(), "table")
        ));
        for (count, folder, what) in [
            (count(true), CRASH, "that raise an error"),
            (
                count(false),
                APART,
                "that the others would hide or clash with",
            ),
        ] {
            this.summary.extend((count > 0).then(|| {
                format!(
                    "{} in {folder}/, with rows {what}",
                    counted(count, "folder")
                )
            }));
        }
        let has_empty_text = main
            .0
            .values()
            .flatten()
            .flatten()
            .any(|cell| cell.as_deref() == Some(""));
        this.summary.extend(has_empty_text.then(|| {
            "`\"\"` is empty text; in DuckDB, load with allow_quoted_nulls = false".into()
        }));
        Ok(this)
    }

    /// Adds the tables and the views' results. Returns the views whose own SQL gives another result.
    fn add(
        &mut self,
        cover: &mut Cover,
        folder: &str,
        data: &Dataset,
        views: &[usize],
    ) -> Result<Vec<usize>> {
        let (pipeline, mut wrong) = (cover.pipeline, Vec::new());
        // A table of the file that no view reads is written too, so that all of them can be loaded alike.
        let tables = if folder.is_empty() && pipeline.tables().len() <= 50 {
            (0..pipeline.tables().len()).collect()
        } else {
            pipeline.used_tables()
        };
        for table in tables {
            let (header, name) = (
                pipeline.tables()[table]
                    .columns
                    .iter()
                    .map(|column| column.name.clone()),
                &pipeline.tables()[table].name,
            );
            self.files.insert(
                format!("{folder}{}.csv", file_name(name)),
                (header.collect(), data.of(table).into()),
            );
        }
        for (view, query) in pipeline.queries().filter(|(view, _)| views.contains(view)) {
            let name = &pipeline.views[view].name;
            cover
                .result(view, data)?
                .map_err(|cause| Error::Runner(format!("DuckDB: {name}: {cause}")))?;
            let (sql, columns) = (Emit::strict(pipeline.tables()).query(query), || {
                (0..query.outputs.len()).map(|at| format!("o{at}"))
            });
            let rows = cover.duck.run(&format!(
                "SELECT {} FROM ({sql}) ORDER BY {}",
                as_row(columns()),
                columns().join(", ")
            ))?;
            self.files.insert(
                format!("{folder}expected/{}.csv", file_name(name)),
                (query.outputs.iter().map(|it| it.0.clone()).collect(), rows),
            );
            wrong.extend(
                original::disagrees(pipeline, &mut cover.duck, name, query)?.then_some(view),
            );
        }
        Ok(wrong)
    }

    /// Writes the files, and removes those of an earlier run. A file that no run wrote is never touched.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let manifest = folder.join(MANIFEST);
        let mut earlier = match fs::read(&manifest) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            read => {
                json::parse::<Manifest<serde_json::Value>>(
                    &manifest,
                    "a list of generated files",
                    &read.in_file(&manifest)?,
                )?
                .files
            }
        };
        earlier.retain(|file| {
            Path::new(file)
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
        });
        if let Some(foreign) = self
            .files
            .keys()
            .find(|file| !earlier.contains(file) && folder.join(file).exists())
        {
            return Err(Error::input(
                &folder.join(foreign),
                "this file would be replaced, and ctsel did not write it",
                format!(
                    "name another folder with {}, or remove the file",
                    Term::DataFolder
                ),
            ));
        }
        let note = |files: Vec<String>| {
            write_atomically(&manifest, |out| {
                write_json(
                    &Manifest {
                        files,
                        report: &self.report,
                    },
                    out,
                )
            })
        };
        fs::create_dir_all(folder).in_file(folder)?;
        // If writing fails halfway, the next run still knows what is ctsel's.
        note(
            earlier
                .iter()
                .chain(self.files.keys())
                .unique()
                .cloned()
                .collect(),
        )?;
        for (file, (header, rows)) in &self.files {
            let path = folder.join(file);
            fs::create_dir_all(path.parent().unwrap_or(folder)).in_file(&path)?;
            write_atomically(&path, |out| write_csv(header.iter(), rows, out))?;
        }
        for file in earlier
            .iter()
            .filter(|file| !self.files.contains_key(*file))
        {
            let _ = fs::remove_file(folder.join(file));
            // Only an empty folder goes.
            Path::new(file)
                .ancestors()
                .skip(1)
                .filter(|it| *it != Path::new(""))
                .for_each(|inner| _ = fs::remove_dir(folder.join(inner)));
        }
        note(self.files.keys().cloned().collect())
    }
}
