//! A change to the source, from a diff or from git.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use ctsel_base::error::{Error, Result};
use ctsel_base::open::read_bytes;
use ctsel_base::term::Term;
use ctsel_lang::Language;

use super::evidence::FileLines;
use super::manifests::is_manifest;
use crate::index::Index;
use crate::index::relocate::bytes_of;
use crate::vcs::diff;
use crate::vcs::edits::{Edit, FileChange};
use crate::vcs::git::Git;

/// What to make of changed files that the coverage does not know.
#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Rules {
    /// Globs of files whose changes affect no test.
    pub ignore: Vec<String>,
    /// For a glob of files, the names or globs of the tests that depend on them.
    pub tests: BTreeMap<String, Vec<String>>,
}

/// Changes to the source that an index's coverage was recorded on.
#[derive(Debug, Clone, Default)]
pub struct Change {
    /// Edits in the line numbers of the coverage.
    pub(crate) files: Vec<FileChange>,
    /// Further edits, from the coverage back to the start of the branch.
    pub(crate) undone: Vec<FileChange>,
    /// The diff's name, for errors.
    pub(super) name: PathBuf,
    /// Where the project's files are, if that is known.
    pub(super) root: Option<PathBuf>,
    /// The revision that the coverage is taken to be of, if it names no commit.
    pub(crate) assumed_revision: Option<String>,
}

impl Change {
    /// A unified diff against the indexed source. With the project's `root`, the diff is checked against that source,
    /// and the code around each hunk is read from it.
    pub fn from_diff(path: impl AsRef<Path>, index: &Index, root: Option<&Path>) -> Result<Self> {
        let name = path.as_ref();
        let mut change = Self {
            files: diff::parse(name, &read_bytes(name)?)?,
            name: name.to_owned(),
            root: root.map(Path::to_owned),
            ..Self::default()
        };
        let Some(root) = root else { return Ok(change) };
        let git = index
            .origin
            .commit
            .as_ref()
            .and_then(|_| Git::open(root).ok());
        let here = std::env::current_dir()
            .ok()
            .and_then(|here| Some(bytes_of(here.strip_prefix(root).ok()?)))
            .unwrap_or_default();
        for file in &mut change.files {
            for path in [&mut file.old, &mut file.new].into_iter().flatten() {
                *path = git
                    .as_ref()
                    .and_then(|git| path.strip_prefix(&git.prefix[..]))
                    .unwrap_or(path)
                    .into();
                // `git diff --relative` starts from the working folder.
                let from_here = BString::from([&here[..], path].join(&b'/'));
                if !index.knows_file(path) && index.knows_file(&from_here) {
                    *path = from_here;
                }
            }
        }

        let commit = index.origin.commit.as_deref();
        let recorded = git.as_ref().zip(commit);
        for file in &mut change.files {
            complete(file, index, root, recorded, name)?;
        }
        // The diff has all of a file that comes or goes, but its names need the other files.
        let mut covered = index.coverage().files().iter();
        let has_source = covered.any(|file| {
            file.path()
                .to_path()
                .is_ok_and(|path| root.join(path).exists())
        });
        for file in &mut change.files {
            file.is_whole |= has_source && (file.old.is_none() || file.new.is_none());
        }
        Ok(change)
    }

    /// All that differs from where the checked-out branch left `revision`: commits, staged and unstaged edits, and
    /// untracked files. What changed since the commit of the coverage counts too.
    pub fn since(revision: &str, index: &Index, root: &Path) -> Result<Self> {
        let git = Git::open(root)?;
        let base = git.fork_point(&git.commit(revision)?)?;
        let recorded = index
            .origin
            .commit
            .as_ref()
            .map(|commit| git.commit(commit))
            .transpose()?;
        let mut change = Self {
            name: "git diff".into(),
            root: Some(root.to_owned()),
            ..Self::default()
        };
        if recorded.is_none() {
            change.assumed_revision = Some(revision.to_owned());
        }
        let recorded = recorded.unwrap_or_else(|| base.clone());
        let (files, new_files) =
            rayon::join(|| git.changes(&recorded, None), || git.untracked_files());
        change.files = files?;
        if recorded != base {
            // Coverage that is newer than the base holds part of the change already.
            let in_branch = git.changed_files(&base)?;
            change.undone = git.changes(&recorded, Some(&base))?;
            change.undone.retain(|file| {
                file.old
                    .iter()
                    .chain(&file.new)
                    .any(|path| in_branch.contains(path))
            });
        }
        for path in new_files? {
            change.files.push(untracked(root, path));
        }
        for path in &index.origin.edited {
            change.files.push(FileChange {
                old: Some(path.clone()),
                new: Some(path.clone()),
                ..FileChange::default()
            });
        }
        Ok(change)
    }

    /// Leaves out the files for which `is_own` holds, such as ctsel's own inputs and outputs. It is given each path from
    /// the root, and whether the file is new.
    pub fn pass_over(&mut self, is_own: impl Fn(&Path, bool) -> bool) {
        for files in [&mut self.files, &mut self.undone] {
            files.retain(|file| {
                !file
                    .path()
                    .to_path()
                    .is_ok_and(|path| is_own(path, file.old.is_none()))
            });
        }
    }
}

impl Change {
    /// Refuses a file whose lines cannot be those of the coverage.
    pub(super) fn expect_fit(&self, file: &FileChange, known: FileLines) -> Result<()> {
        let path = file.path();
        let is_blank_hit = |&(&line, text): &(&u32, &BString)| {
            line > 1 && text.trim_ascii().is_empty() && known.is_hit(&(line..line + 1))
        };
        let skips_blanks = Language::of(path).skips_blank_lines;
        let blank = file
            .old_lines
            .iter()
            .filter(|_| skips_blanks)
            .find(is_blank_hit);
        let last = file.old_lines.keys().next_back().filter(|_| file.is_whole);

        let (line, cause) = match (blank, last) {
            (Some((&line, _)), _) => (
                line,
                format!("tests hit line {line} of {path}, which is blank in the diff"),
            ),
            (_, Some(&last)) if known.is_hit(&(last + 2..u32::MAX)) => (
                0,
                format!("tests hit lines past the end of {path}, which has {last}"),
            ),
            _ => return Ok(()),
        };
        Err(misfit(&self.name, hunk_near(file, line), cause))
    }
}

/// Gives a file of a diff its whole old text, from the commit of the coverage or else from the disk.
fn complete(
    file: &mut FileChange,
    index: &Index,
    root: &Path,
    recorded: Option<(&Git, &str)>,
    diff: &Path,
) -> Result<()> {
    let (Some(old), Some(new)) = (file.old.clone(), file.new.clone()) else {
        return Ok(());
    };
    let is_covered = index.coverage().file(&old).is_some();
    let is_read = is_covered || Language::of(&old).has_grammar() || is_manifest(&old);
    if !is_read || index.origin.edited.contains(&old) {
        return Ok(());
    }

    let committed = recorded.and_then(|(git, commit)| git.file_at(commit, &old));
    let version = match committed {
        Some(_) => "in the commit of the coverage",
        None => "in the project, before or after the change",
    };
    let on_disk = |path: &BString| std::fs::read(root.join(path.to_path().ok()?)).ok();
    let Some(source) = committed
        .or_else(|| on_disk(&old))
        .or_else(|| on_disk(&new))
    else {
        return Ok(());
    };
    match file.complete_from(&source) {
        Err(line) if is_covered => {
            let cause = format!("line {line} of {old} is not as it stands {version}");
            Err(misfit(diff, hunk_near(file, line), cause))
        }
        _ => Ok(()),
    }
}

/// A file that git does not track. Only code and manifests are read.
fn untracked(root: &Path, path: BString) -> FileChange {
    let is_read = Language::of(&path).has_grammar() || is_manifest(&path);
    let text = is_read
        .then(|| std::fs::read(root.join(path.to_path_lossy())).ok())
        .flatten();
    let edit = text.map(|text| Edit {
        old: 1..1,
        new_start: 1,
        added: text.lines().map(BString::from).collect(),
        diff_line: 1,
    });
    FileChange {
        new: Some(path),
        is_whole: edit.is_some(),
        edits: Vec::from_iter(edit),
        ..FileChange::default()
    }
}

/// The line of the diff that has the hunk of an old line.
fn hunk_near(file: &FileChange, line: u32) -> u64 {
    let near = file.edits.iter().find(|edit| edit.old.end + 3 > line);
    near.or(file.edits.first()).map_or(1, |edit| edit.diff_line)
}

fn misfit(diff: &Path, line: u64, cause: String) -> Error {
    let hint = format!(
        "the diff was probably made against another version than the coverage; use {}, or record the coverage again",
        Term::Since
    );
    Error::input(
        diff,
        format!("the diff does not fit the index: {cause}"),
        hint,
    )
    .at_line(line)
}
