//! Updates of an index file, one at a time.

use std::fs::File;
use std::path::{Path, PathBuf};

use ctsel_base::error::{IoContext, Result};
use ctsel_base::output::UNFINISHED_PREFIX;

use super::model::Index;
use super::notes::UpdateNote;
use super::update::Update;

/// An index file that no other update can change while this value lives.
///
/// An update reads the file, folds in a run and writes the file again. Without the lock, two
/// updates at once would lose one of the runs. Readers need no lock: the file is always whole.
///
/// ```no_run
/// # use ctsel_core::index::{Index, LockedIndex, Update};
/// let run = Index::open("tonight.idx")?;
/// let updated = LockedIndex::open("ctsel.idx")?.update(run, Update::default())?;
/// println!("{} tests", updated.index.coverage().tests().len());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct LockedIndex {
    path: PathBuf,
    stored: Option<Index>,
    _lock: File,
}

/// What [`LockedIndex::update`] wrote.
#[derive(Debug)]
#[non_exhaustive]
pub struct Updated {
    /// The index, as the file has it.
    pub index: Index,
    /// What the update did. There are none if the run began a new index.
    pub notes: Vec<UpdateNote>,
}

impl LockedIndex {
    /// Waits until no other update holds `path`, and then reads the index, if there is one.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let lock = wait_for_lock(&lock_file_of(path))?;
        let stored = if path.exists() {
            Some(Index::open(path)?)
        } else {
            None
        };
        Ok(Self {
            path: path.to_owned(),
            stored,
            _lock: lock,
        })
    }

    /// The stored index, unless the file does not exist yet.
    pub fn index(&self) -> Option<&Index> {
        self.stored.as_ref()
    }

    /// Folds `run` into the stored index as [`Index::update`] does, writes the file, and gives up
    /// the lock. If the file does not exist yet, the run becomes the index.
    pub fn update(self, run: Index, update: Update) -> Result<Updated> {
        let updated = match self.stored {
            Some(mut index) => {
                let notes = index.update(run, update);
                Updated { index, notes }
            }
            None => Updated {
                index: run,
                notes: Vec::new(),
            },
        };
        updated.index.save(&self.path)?;
        Ok(updated)
    }
}

/// Each update replaces the index, so a file beside it holds the lock. Links lead to the same one.
fn lock_file_of(index: &Path) -> PathBuf {
    let real = index.canonicalize().unwrap_or_else(|_| index.to_owned());
    let name = real.file_name().unwrap_or_default().display();
    real.with_file_name(format!("{UNFINISHED_PREFIX}{name}.lock"))
}

fn wait_for_lock(path: &Path) -> Result<File> {
    let opened = File::options().create(true).append(true).open(path);
    let file = opened.in_file(path)?;
    file.lock().in_file(path)?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn updates_at_once_begin_one_index_and_lose_no_run() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("a.idx");
        std::thread::scope(|scope| {
            for test in ["a", "b", "c", "d"] {
                scope.spawn(move || {
                    let run = Index::of(&[(test, &[1])]);
                    let locked = LockedIndex::open(path).unwrap();
                    locked.update(run, Update::default()).unwrap();
                });
            }
        });
        let index = Index::open(path).unwrap();
        assert_eq!(index.coverage().tests(), ["a", "b", "c", "d"]);
    }

    #[test]
    fn the_lock_is_held_until_the_value_goes() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.idx");
        let locked = LockedIndex::open(&path).unwrap();
        let other = File::open(lock_file_of(&path)).unwrap();
        assert!(locked.index().is_none());
        assert!(other.try_lock().is_err());

        drop(locked);
        other.lock().unwrap();
    }
}
