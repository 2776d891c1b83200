//! Runs in a SQLite file, which any number of processes on one machine may add to at once.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ctsel_base::error::{Error, Result};
use rusqlite::{Connection, TransactionBehavior};

use super::run::Run;

/// `ctsl` in ASCII.
const APPLICATION: i32 = 0x6374_736c;
const FORMAT: i32 = 1;
const WAIT_FOR_WRITERS: Duration = Duration::from_secs(120);

/// The stored runs.
pub struct Store {
    path: PathBuf,
    connection: Connection,
}

impl Store {
    /// Opens a store, or an empty one where there is no file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let connection = Connection::open(&path).map_err(|cause| failure(&path, cause))?;
        let store = Self { path, connection };
        store
            .connection
            .busy_timeout(WAIT_FOR_WRITERS)
            .map_err(|cause| failure(&store.path, cause))?;
        store.is_new().map(|_| store)
    }

    fn is_new(&self) -> Result<bool> {
        let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
        let found = self
            .connection
            .query_row(query, [], |row| <(i32, i32, i32)>::try_from(row));
        match found.map_err(|cause| failure(&self.path, cause))? {
            (0, 0, 0) => Ok(true),
            (APPLICATION, FORMAT, _) => Ok(false),
            (APPLICATION, format, _) => Err(Error::input(
                &self.path,
                format!("the store has format {format}, and this ctsel reads {FORMAT}"),
                "upgrade ctsel",
            )),
            _ => Err(Error::input(
                &self.path,
                "this database is no store of runs",
                "name another file",
            )),
        }
    }

    /// Adds all of the runs or none. One that is there already moves to the end, so it is not counted twice.
    pub fn add(&mut self, runs: &[Run]) -> Result<()> {
        let mut add = || {
            let transaction = self
                .connection
                .transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute_batch(&format!(
                "PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT};
                 CREATE TABLE IF NOT EXISTS runs (
                     id INTEGER PRIMARY KEY AUTOINCREMENT, version TEXT NOT NULL, test TEXT NOT NULL, time INTEGER,
                     passed INTEGER NOT NULL, settings TEXT NOT NULL, UNIQUE (version, test, time, passed, settings))"
            ))?;
            let insert = "INSERT OR REPLACE INTO runs (version, test, time, passed, settings) VALUES (?, ?, ?, ?, ?)";
            for Run {
                test,
                passed,
                version,
                time,
                settings,
            } in runs
            {
                let settings = serde_json::json!(settings).to_string();
                transaction.prepare_cached(insert)?.execute((
                    version,
                    test,
                    time.map(|time| time as i64),
                    passed,
                    settings,
                ))?;
            }
            transaction.commit()
        };
        add().map_err(|cause| failure(&self.path, cause))
    }

    /// The runs, in the order in which they were added.
    pub fn runs(&self) -> Result<Vec<Run>> {
        if self.is_new()? {
            return Ok(Vec::new());
        }
        let run = |row: &rusqlite::Row| {
            let (version, test, time, passed, settings): (_, _, Option<i64>, _, String) =
                row.try_into()?;
            let settings = serde_json::from_str(&settings)
                .map_err(|error| rusqlite::types::FromSqlError::Other(error.into()))?;
            Ok(Run {
                test,
                passed,
                version,
                time: time.map(|time| time as u64),
                settings,
            })
        };
        let query = "SELECT version, test, time, passed, settings FROM runs ORDER BY id";
        let runs = self
            .connection
            .prepare(query)
            .and_then(|mut query| query.query_map([], run)?.collect());
        runs.map_err(|cause| failure(&self.path, cause))
    }
}

fn failure(path: &Path, cause: rusqlite::Error) -> Error {
    Error::input(
        path,
        format!("the store of runs cannot be used: {cause}"),
        "name a store, or a new file in a folder that you may write to",
    )
}
