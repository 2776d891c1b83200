//! Puts the spy, whose code lies in `spy/`, into Node, and reads what it has noted.

use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::Result;
use serde::Deserialize;
use serde_json::json;

use crate::event::read_events;
use crate::files::{discard, files_in};
use crate::project::Project;
use crate::watch::{Seen, Watch};

const PRELOAD: &str = "preload.cjs";
const MODULES: &[(&str, &str)] = &[
    ("spy/calls.cjs", include_str!("spy/calls.cjs")),
    ("spy/children.cjs", include_str!("spy/children.cjs")),
    ("spy/files.cjs", include_str!("spy/files.cjs")),
    ("spy/journal.cjs", include_str!("spy/journal.cjs")),
    ("spy/modules.cjs", include_str!("spy/modules.cjs")),
    ("spy/spy.cjs", include_str!("spy/spy.cjs")),
];

/// One thing that the spy has seen.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(crate) struct Note {
    /// The absolute path of the test's file. With none, the note is for every test of that start.
    pub test: Option<PathBuf>,
    pub kind: Kind,
    /// An absolute path, unless the kind says otherwise.
    pub what: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Kind {
    /// The spy was there when the test began.
    Started,
    /// A module that the runner loaded for the test.
    Source,
    /// A module that ran where the runner measures no lines.
    Unmeasured,
    Read,
    /// A file that the runner read, perhaps only to load it.
    Fetched,
    /// A file that a watched program read, and may have run.
    Executed,
    /// A file, or a folder with all in it, that was copied.
    Copied,
    Listed,
    /// A folder that was listed with all below it.
    Walked,
    Sought,
    /// A path that was asked for as a module, with or without its extension.
    Module,
    Settings,
    /// The folder of a package in `node_modules`.
    Installed,
    /// The same, if the runner's own process has loaded it.
    Tool,
    /// A request for a module that is no path, such as `lodash/fp`.
    Named,
    /// A command that ran under the watcher, as its words with NUL between them.
    Watched,
    /// The name of a project whose test files share their modules.
    SharesModules,
    UnseenLines,
    UnseenReads,
    Anything,
}

/// The spy's part in one start of a runner.
pub(crate) struct Spy {
    /// Each thread writes a journal of its own here.
    journals: PathBuf,
    /// For programs other than Node.
    watch: Watch,
}

/// Writes the spy's code, and the module with which a runner starts it.
pub(crate) fn write_spy(project: &Project, preload: &str) -> Result<()> {
    for (name, code) in MODULES {
        project.write(name, code)?;
    }
    project.write(PRELOAD, preload).map(drop)
}

/// The option with which Node loads a module first.
pub(crate) fn require_option(module: &Path) -> String {
    let module = module.to_string_lossy();
    let escaped = module.replace('\\', "\\\\").replace('"', "\\\"");
    format!("--require \"{escaped}\"")
}

impl Spy {
    pub fn new(project: &Project) -> Result<Self> {
        Ok(Self {
            journals: project.fresh_folder("journals")?,
            watch: Watch::new(project)?,
        })
    }

    /// Sends the spy along with a command, in each of these variables of options for Node.
    pub fn join(&self, project: &Project, command: &mut Command, variables: &[&str]) {
        let preload = require_option(&project.scratch(PRELOAD));
        for variable in variables {
            let given = command.get_envs().find(|(name, _)| name == variable);
            let given = given.and_then(|(_, value)| value.map(ToOwned::to_owned));
            let mut options = given.or(std::env::var_os(variable)).unwrap_or_default();
            options.push(format!(" {preload}"));
            command.env(variable, options);
        }

        let task = json!({
            "journals": self.journals.to_string_lossy(),
            "preload": preload,
            "roots": [project.root.to_string_lossy(), project.real_root.to_string_lossy()],
            "watcher": self.watch.prefix(),
        });
        command.env("CTSEL_SPY_TASK", task.to_string());
        command.env_remove("CTSEL_SPY_WORK");
    }

    /// All notes, with what the watched commands did in the place of those commands.
    pub fn into_notes(self) -> Result<Vec<Note>> {
        let mut notes: Vec<Note> = Vec::new();
        for journal in files_in(&self.journals)? {
            notes.extend(read_events::<Note>(&journal)?);
        }
        discard(&self.journals);
        notes.sort_unstable();
        notes.dedup();

        let runs = self.watch.read_each()?;
        let commands = notes.extract_if(.., |note| note.kind == Kind::Watched);
        for command in Vec::from_iter(commands) {
            let is_its_run = |words: &[String]| words.iter().eq(command.what.split('\0'));
            let own_runs = runs.iter().filter(|run| is_its_run(&run.words));
            let seen: Option<Vec<Seen>> = own_runs
                .map(|run| run.labels.as_ref().map(Seen::of_all))
                .collect();
            match seen {
                Some(seen) if !seen.is_empty() => {
                    notes.extend(seen.iter().flat_map(|seen| notes_of(seen, &command)));
                }
                _ => notes.push(command.with(Kind::Anything, Path::new(""))),
            }
        }
        Ok(notes)
    }
}

impl Note {
    /// Another note for the same test.
    fn with(&self, kind: Kind, path: &Path) -> Self {
        Self {
            test: self.test.clone(),
            kind,
            what: path.to_string_lossy().into_owned(),
        }
    }
}

fn notes_of(seen: &Seen, command: &Note) -> Vec<Note> {
    let mut notes = Vec::new();
    for (kind, paths) in [
        (Kind::Executed, &seen.read),
        (Kind::Listed, &seen.listed),
        (Kind::Sought, &seen.sought),
    ] {
        notes.extend(paths.iter().map(|path| command.with(kind, path)));
    }
    if seen.is_partial {
        notes.push(command.with(Kind::UnseenReads, Path::new("")));
    }
    notes
}
