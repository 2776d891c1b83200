//! DuckDB, with the pipeline's tables, and with no access to any file but those that it is given.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ctsel_base::error::{Error, IoContext, Result};
use ctsel_sql::Table;
use itertools::Itertools;

use super::emit::{Emit, name, type_name};
use super::expr::quoted;
use super::program::{END, Program};
use super::rows::{Dataset, Row};
use super::tree::{Expr, Query};

/// With real data, what does not fit in this many megabytes goes to a temporary folder. Wide rows may need more.
const LEAST_MEMORY: u32 = 200;
const MOST_MEMORY: u32 = 12_800;

/// What a statement gave, or the error that it raised.
pub(super) type Answer<T> = Result<T, String>;

pub(super) struct Duck {
    program: Program,
    /// The rows that the tables hold, if they came from here.
    loaded: Option<Dataset>,
    megabytes: u32,
    scratch: Option<tempfile::TempDir>,
}

/// The values of some expressions in one column, as [`Duck::rows`] reads it.
pub(super) fn as_row(columns: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    format!(
        "[{}] AS r",
        columns
            .into_iter()
            .map(|column| format!("CAST({column} AS VARCHAR)"))
            .format(", ")
    )
}

pub(super) fn path_literal(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

impl Duck {
    /// Starts it in memory, or on disk if it is to read `files`.
    pub fn start(files: &[PathBuf]) -> Result<Self> {
        let scratch = (!files.is_empty())
            .then(tempfile::tempdir)
            .transpose()
            .in_file(&std::env::temp_dir())?;
        let database = scratch.as_ref().map_or(":memory:".into(), |folder| {
            folder
                .path()
                .join("rows.duckdb")
                .to_string_lossy()
                .into_owned()
        });
        let no_file = if cfg!(windows) { "NUL" } else { "/dev/null" };
        let program = Program::start(
            "duckdb",
            &["-batch", "-init", no_file, "-jsonlines", &database],
            "pip install duckdb-cli",
        )?;
        let mut duck = Self {
            program,
            loaded: None,
            megabytes: LEAST_MEMORY,
            scratch,
        };
        let limits = match files {
            [] => "SET threads = 1".into(),
            _ => format!(
                "SET memory_limit = '{LEAST_MEMORY}MB'; SET threads = {}; SET allowed_paths = [{}]",
                rayon::current_num_threads().min(4),
                files
                    .iter()
                    .chain(&duck.spare_file())
                    .map(|file| path_literal(file))
                    .format(", ")
            ),
        };
        duck.run(&format!(
            ".bail off\n{limits}; SET autoinstall_known_extensions = false; SET enable_external_access = false"
        ))?;
        Ok(duck)
    }

    /// The one file besides those given that it may read. There is none in memory.
    pub fn spare_file(&self) -> Option<PathBuf> {
        self.scratch
            .as_ref()
            .map(|folder| folder.path().join("spare.csv"))
    }

    /// Runs statements whose results, if any, come from [`as_row`].
    pub fn rows(&mut self, sql: &str) -> Result<Answer<Vec<Row>>> {
        #[derive(serde::Deserialize)]
        struct Line {
            r: Row,
        }
        let lines = self
            .program
            .ask(&format!("{sql};\n.print {END}\n"), Duration::MAX)?
            .unwrap_or_default();
        let lacks_memory = |line: &String| {
            !line.starts_with('{')
                && ["Out of Memory", "failed to pin", "could not allocate"]
                    .iter()
                    .any(|it| line.contains(it))
        };
        if lines.first().is_some_and(lacks_memory) && self.megabytes < MOST_MEMORY {
            self.megabytes *= 2;
            self.run(&format!("SET memory_limit = '{}MB'", self.megabytes))?;
            return self.rows(sql);
        }
        let row = |line: &String| {
            serde_json::from_str(line)
                .map(|line: Line| line.r)
                .map_err(|_| line.clone())
        };
        Ok(lines
            .iter()
            .filter(|line| !line.is_empty())
            .map(row)
            .collect())
    }

    /// The same for what must not fail.
    pub fn run(&mut self, sql: &str) -> Result<Vec<Row>> {
        self.rows(sql)?
            .map_err(|cause| Error::Runner(format!("DuckDB: {cause}")))
    }

    pub fn create(
        &mut self,
        tables: impl IntoIterator<Item = impl std::borrow::Borrow<Table>>,
    ) -> Result<()> {
        let create = |table: &Table| {
            let columns = table
                .columns
                .iter()
                .map(|column| format!("{} {}", name(&column.name), type_name(&column.kind)));
            format!(
                "CREATE TABLE IF NOT EXISTS {} ({})",
                name(&table.name),
                columns.format(", ")
            )
        };
        self.run(
            &tables
                .into_iter()
                .map(|table| create(table.borrow()))
                .join("; "),
        )
        .map(drop)
    }

    /// Makes the tables hold just these rows.
    pub fn load(&mut self, tables: &[Table], data: &Dataset) -> Result<Answer<()>> {
        let (old, mut sql) = (self.loaded.take().unwrap_or_default(), Vec::new());
        for table in old.0.keys().chain(data.0.keys()).unique() {
            let (old, new, table) = (old.of(*table), data.of(*table), name(&tables[*table].name));
            let added = new.strip_prefix(old).unwrap_or_else(|| {
                sql.push(format!("DELETE FROM {table}"));
                new
            });
            let row = |row: &Row| {
                format!(
                    "({})",
                    row.iter()
                        .map(|cell| cell.as_deref().map_or("NULL".into(), quoted))
                        .format(", ")
                )
            };
            sql.extend((!added.is_empty()).then(|| {
                format!(
                    "INSERT INTO {table} VALUES {}",
                    added.iter().map(row).format(", ")
                )
            }));
        }
        if sql.is_empty() {
            self.loaded = Some(old);
            return Ok(Ok(()));
        }
        let done = self
            .rows(&format!("BEGIN; {}; COMMIT", sql.join("; ")))?
            .map(drop);
        if done.is_err() {
            let _ = self.rows("ROLLBACK")?;
        }
        self.loaded = Some(if done.is_ok() { data.clone() } else { old });
        Ok(done)
    }

    /// What tells one result of a query from another, whatever the order of its rows and the rounding of its sums.
    pub fn fingerprint(&mut self, sql: &str, query: &Query) -> Result<Answer<Vec<Row>>> {
        let cell = |(at, (_, column)): (usize, &(String, Expr))| match column.kind.is_number() {
            true => format!("printf('%.11e', CAST(o{at} AS DOUBLE) + 0)"),
            false => format!("CAST(o{at} AS VARCHAR)"),
        };
        let (cells, names) = (
            query.outputs.iter().enumerate().map(cell).join(", "),
            (0..query.outputs.len())
                .map(|at| format!("o{at}"))
                .join(", "),
        );
        self.rows(&format!(
            "SELECT {} FROM ({sql}) AS result({names})",
            as_row(["count(*)".into(), format!("sum(hash([{cells}]))")])
        ))
    }

    pub fn result(&mut self, tables: &[Table], query: &Query) -> Result<Answer<Vec<Row>>> {
        self.fingerprint(&Emit::strict(tables).query(query), query)
    }
}
