//! Gathers the spy's notes and the coverage of all tests, and records each test's inputs from them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use bstr::{BString, ByteSlice};
use ctsel_base::error::Result;
use ctsel_core::index::SharedRun;
use ctsel_core::index::inputs::{Input, Step};
use parking_lot::Mutex;
use regex::bytes::Regex;
use serde::de::IgnoredAny;

use super::inputs::{Finder, Found};
use super::journal::{Kind, Note};
use crate::collection::Collection;
use crate::files::read_json;
use crate::project::Project;
use crate::test::Test;

/// A comment that takes some code out of the coverage.
static IGNORE_HINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(istanbul|[cv]8|node:coverage)\s+(ignore|disable)\b").expect("it is valid")
});

/// Takes what the starts of a runner have left, from any thread.
pub(crate) struct Evidence<'a> {
    project: &'a Project,
    tests: &'a [Test],
    /// For each test, the files that have lines in all of its turns.
    measured: Mutex<BTreeMap<String, BTreeSet<BString>>>,
    groups: Mutex<Vec<Group>>,
}

/// Some notes, and the tests that they hold for.
struct Group {
    tests: Vec<String>,
    notes: Vec<Note>,
}

impl<'a> Evidence<'a> {
    pub fn new(project: &'a Project, tests: &'a [Test]) -> Self {
        Self {
            project,
            tests,
            measured: Mutex::default(),
            groups: Mutex::default(),
        }
    }

    /// Takes the coverage of one turn of a test, in Istanbul's JSON.
    pub fn add_coverage(&self, test: &str, coverage: &Path) -> Result<()> {
        let files: BTreeMap<String, IgnoredAny> = read_json(coverage, "Istanbul coverage")?;
        let files = files.keys().map(|file| self.project.relative(file).into());
        let files: BTreeSet<BString> = files.collect();

        let mut measured = self.measured.lock();
        let so_far = measured.entry(test.to_owned()).or_insert(files.clone());
        so_far.retain(|file| files.contains(file));
        Ok(())
    }

    /// Takes the notes of a start that ran these tests.
    pub fn add_notes(&self, tests: &[Test], notes: Vec<Note>) {
        let mut by_file: BTreeMap<Option<PathBuf>, Vec<Note>> = BTreeMap::new();
        for note in notes {
            by_file.entry(note.test.clone()).or_default().push(note);
        }
        let for_all = by_file.remove(&None).unwrap_or_default();
        let has_start = |notes: &[Note]| notes.iter().any(|note| note.kind == Kind::Started);

        let mut groups = self.groups.lock();
        for test in tests {
            let file = self.project.folder.join(&test.name);
            let mut notes = by_file.remove(&Some(file.clone())).unwrap_or_default();
            let is_seen = has_start(&notes) || has_start(&for_all);
            notes.push(Note {
                test: None,
                kind: if is_seen {
                    Kind::Source
                } else {
                    Kind::Anything
                },
                what: file.to_string_lossy().into_owned(),
            });
            let tests = vec![test.name.clone()];
            groups.push(Group { tests, notes });
        }
        groups.push(Group {
            tests: tests.iter().map(|test| test.name.clone()).collect(),
            notes: for_all,
        });
    }

    pub fn hand_to(self, collection: &Collection) {
        let groups = self.groups.into_inner();
        let measured = self.measured.into_inner();
        let sharing = tests_that_share_modules(&groups);
        let mut finder = Finder::new(self.project, self.tests);
        let mut sources = Sources::new(self.project);

        for Group { mut tests, notes } in groups {
            let Found { inputs, unmeasured } = finder.find(&notes);
            let neighbours = sharing
                .iter()
                .filter(|all| tests.iter().any(|test| all.contains(test)));
            let neighbours: BTreeSet<String> = neighbours.flatten().cloned().collect();

            for input in &inputs {
                let Input::Source(file) = input else { continue };
                let has_lines = |test: &&String| {
                    let files = measured.get(*test);
                    !unmeasured.contains(file) && files.is_some_and(|files| files.contains(file))
                };
                let source = sources.get(file);
                let is_whole = !source.has_ignore_hint;
                let unseen = tests.iter().filter(|test| !(is_whole && has_lines(test)));
                source.unseen_users.extend(unseen.cloned());
                source.unseen_users.extend(neighbours.iter().cloned());
            }

            tests.extend(neighbours);
            let inputs = Vec::from_iter(inputs);
            collection.depend(Step { tests, inputs });
        }
        sources.share(collection);
    }
}

/// For each project that does not isolate its files, its tests. What one leaves in a module, the
/// next one finds there.
fn tests_that_share_modules(groups: &[Group]) -> Vec<BTreeSet<String>> {
    let mut by_project: BTreeMap<&String, BTreeSet<String>> = BTreeMap::new();
    for Group { tests, notes } in groups {
        for note in notes.iter().filter(|note| note.kind == Kind::SharesModules) {
            let sharing = by_project.entry(&note.what).or_default();
            sharing.extend(tests.iter().cloned());
        }
    }
    by_project.into_values().collect()
}

/// The modules that tests have loaded.
struct Sources<'a> {
    project: &'a Project,
    by_file: BTreeMap<BString, Source>,
}

struct Source {
    line_count: u32,
    has_ignore_hint: bool,
    /// The tests that may depend on lines of it which their coverage does not show.
    unseen_users: BTreeSet<String>,
}

impl<'a> Sources<'a> {
    fn new(project: &'a Project) -> Self {
        let by_file = BTreeMap::new();
        Self { project, by_file }
    }

    fn get(&mut self, file: &BString) -> &mut Source {
        self.by_file.entry(file.clone()).or_insert_with(|| {
            let text = std::fs::read(self.project.root.join(file.to_path_lossy()));
            let text = text.unwrap_or_default();
            Source {
                line_count: text.lines().count() as u32,
                has_ignore_hint: IGNORE_HINT.is_match(&text),
                unseen_users: BTreeSet::new(),
            }
        })
    }

    /// A test that ran a file unseen may have run any line of it.
    fn share(self, collection: &Collection) {
        let mut by_users: BTreeMap<BTreeSet<String>, SharedRun> = BTreeMap::new();
        for (file, source) in self.by_file {
            if !source.unseen_users.is_empty() {
                let run = by_users.entry(source.unseen_users).or_default();
                run.lines.add(&file, 1..=source.line_count);
            }
        }
        for (users, mut run) in by_users {
            run.users = Vec::from_iter(users);
            collection.share(run);
        }
    }
}
