//! Reads a unified diff.
//!
//! diffy does the parsing. It passes over what it does not know, and a change that went unnoticed
//! would select too few tests. So every hunk header must be accounted for, and the lines that only
//! name a file are read here.

use std::collections::VecDeque;
use std::path::Path;

use bstr::{BString, ByteSlice};
use ctsel_base::error::{Error, Result};
use ctsel_base::path::{LAST_LINE, fold};
use ctsel_base::text::line_at;
use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet};
use diffy::{Hunk, HunkRange, Line};

use super::edits::{Edit, FileChange, Opaque};

const REWRITE: &str =
    "write it again with `git diff` or `diff -u`; it may have been cut short or edited";

/// Reads a diff, whose name is for errors.
pub(crate) fn parse(name: &Path, bytes: &[u8]) -> Result<Vec<FileChange>> {
    if bytes.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let text = bytes.replace("\r\n", "\n");
    let mut reader = DiffReader::new(name, &text);
    reader.expect_whole_last_line()?;

    let is_git = text.lines().any(|line| line.starts_with(b"diff --git "));
    let options = if is_git {
        ParseOptions::gitdiff()
    } else {
        ParseOptions::unidiff()
    };
    let mut changes = Vec::new();
    for patch in PatchSet::parse_bytes(&text, options) {
        let patch = patch.map_err(|error| reader.damaged(&error.to_string()))?;
        changes.push(reader.read_file(&patch)?);
    }
    reader.expect_no_more_hunks()?;

    if !is_git {
        changes.extend(text.lines().filter_map(only_named_file));
    }
    changes.extend(text.lines().filter_map(named_submodule));
    Ok(changes)
}

/// Keeps track of the place in the diff, which diffy does not tell.
struct DiffReader<'a> {
    name: &'a Path,
    text: &'a [u8],
    /// The line numbers of the hunk headers that are still to come.
    hunk_lines: VecDeque<u64>,
}

impl<'a> DiffReader<'a> {
    fn new(name: &'a Path, text: &'a [u8]) -> Self {
        let hunk_lines = (1..)
            .zip(text.lines())
            .filter(|(_, line)| line.starts_with(b"@@"))
            .map(|(number, _)| number)
            .collect();
        Self {
            name,
            text,
            hunk_lines,
        }
    }

    fn read_file(&mut self, patch: &FilePatch<[u8]>) -> Result<FileChange> {
        let mut change = with_paths_of(patch.operation());
        if let (Some(old), Some(new)) = (patch.old_mode(), patch.new_mode()) {
            change.changes_mode = old != new;
        }

        change.was_link = patch.old_mode() == Some(&FileMode::Symlink);

        let hunks = patch.patch().as_text().map(diffy::Patch::hunks);
        for hunk in hunks.unwrap_or_default() {
            let line = self.hunk_lines.pop_front().unwrap_or_default();
            add_hunk(&mut change, hunk, line)
                .ok_or_else(|| self.fault(line, "the hunk's line numbers make no sense"))?;
        }

        if is_submodule(patch, &change) {
            change.opaque = Some(Opaque::Submodule);
        } else if patch.patch().is_binary() {
            change.opaque = Some(Opaque::Binary);
        }

        let changes_nothing = change.old == change.new
            && change.edits.is_empty()
            && change.opaque.is_none()
            && !change.changes_mode;
        if changes_nothing {
            let path = change.path();
            let cause = format!("the diff is cut short: it names {path} and has no hunk for it");
            return Err(self.fault(self.next_place(), &cause));
        }
        Ok(change)
    }

    fn expect_whole_last_line(&self) -> Result<()> {
        // `\ No newline at end of file` may itself lack one.
        let last = self.text.lines().next_back().unwrap_or_default();
        if self.text.ends_with(b"\n") || last.starts_with(b"\\") {
            return Ok(());
        }
        let cause = "the diff is cut short, or has lost the newline after its last line";
        Err(self.fault(self.last_line(), cause))
    }

    fn expect_no_more_hunks(&self) -> Result<()> {
        let Some(&line) = self.hunk_lines.front() else {
            return Ok(());
        };
        let cause =
            "this hunk belongs to no file, or the hunk before it is longer than its header says";
        Err(self.fault(line, cause))
    }

    /// The error for a message of diffy's, of which only the last part helps.
    fn damaged(&self, message: &str) -> Error {
        let reason = message.rsplit(": ").next().unwrap_or_default();
        let cause = format!("the diff is cut short or damaged from here on: {reason}");
        self.fault(self.next_place(), &cause)
    }

    fn fault(&self, line: u64, cause: &str) -> Error {
        Error::input(self.name, cause, REWRITE).at_line(line)
    }

    /// The line of the next hunk, or else the last line.
    fn next_place(&self) -> u64 {
        self.hunk_lines
            .front()
            .copied()
            .unwrap_or_else(|| self.last_line())
    }

    fn last_line(&self) -> u64 {
        line_at(self.text, self.text.len() - 1)
    }
}

/// Adds an edit for each stretch of removed and added lines. Fails if the hunk's line numbers are
/// out of range, or before those of the last edit.
fn add_hunk(change: &mut FileChange, hunk: &Hunk<[u8]>, diff_line: u64) -> Option<()> {
    let mut old = first_line(hunk.old_range())?;
    let mut new = first_line(hunk.new_range())?;
    if change.edits.last().is_some_and(|edit| edit.old.end > old) {
        return None;
    }

    let is_context = |line: &Line<[u8]>| matches!(line, Line::Context(_));
    for stretch in hunk.lines().chunk_by(|a, b| is_context(a) == is_context(b)) {
        let mut edit = Edit {
            old: old..old,
            new_start: new,
            added: Vec::new(),
            diff_line,
        };
        for line in stretch {
            match line {
                Line::Context(text) => {
                    change.old_lines.insert(old, without_break(text));
                    old += 1;
                    new += 1;
                }
                Line::Delete(text) => {
                    change.old_lines.insert(old, without_break(text));
                    old += 1;
                }
                Line::Insert(text) => {
                    edit.added.push(without_break(text));
                    new += 1;
                }
            }
        }
        if !is_context(&stretch[0]) {
            edit.old.end = old;
            change.edits.push(edit);
        }
    }
    Some(())
}

/// Space at the end of a line stays, as it may stand in a string.
fn without_break(line: &[u8]) -> BString {
    line.strip_suffix(b"\n").unwrap_or(line).into()
}

fn first_line(range: HunkRange) -> Option<u32> {
    // An empty range names the line before it.
    let start = range.start().checked_add(range.is_empty().into())?;
    let end = start.checked_add(range.len())?;
    (start > 0 && end <= LAST_LINE as usize).then_some(start as u32)
}

fn is_submodule(patch: &FilePatch<[u8]>, change: &FileChange) -> bool {
    let modes = [patch.old_mode(), patch.new_mode()];
    let mut old_lines = change.old_lines.values();
    modes.contains(&Some(&FileMode::Gitlink))
        || old_lines.any(|line| line.starts_with(b"Subproject commit "))
}

/// A change that has its paths, and nothing else yet.
fn with_paths_of(operation: &FileOperation<[u8]>) -> FileChange {
    let mut change = FileChange::default();
    match operation {
        FileOperation::Create(name) => {
            change.new = Some(clean_path(name.strip_prefix(b"b/").unwrap_or(name)));
        }
        FileOperation::Delete(name) => {
            change.old = Some(clean_path(name.strip_prefix(b"a/").unwrap_or(name)));
        }
        FileOperation::Copy { to, .. } => change.new = Some(clean_path(to)),
        FileOperation::Rename { from, to } => {
            change.old = Some(clean_path(from));
            change.new = Some(clean_path(to));
        }
        FileOperation::Modify { original, modified } => {
            let path = common_path(&clean_path(original), &clean_path(modified));
            change.old = Some(path.clone());
            change.new = Some(path);
        }
    }
    change
}

fn clean_path(name: &[u8]) -> BString {
    // `diff -u` puts a time after a tab.
    let path = name.split_str("\t").next().unwrap_or(name);
    fold(path.trim_ascii_end())
}

/// The file's own path, where two folders were compared, or else a file with its copy.
fn common_path(old: &[u8], new: &[u8]) -> BString {
    if let Some((old_folder, old_rest)) = old.split_once_str("/")
        && let Some((new_folder, new_rest)) = new.split_once_str("/")
        && old_folder != new_folder
        && old_rest == new_rest
    {
        return new_rest.into();
    }
    new.into()
}

/// The file of a line such as `Only in new: a.c` or `Binary files a and b differ`.
fn only_named_file(line: &[u8]) -> Option<FileChange> {
    let path = if let Some(rest) = line.strip_prefix(b"Only in ") {
        rest.replacen(": ", "/", 1)
    } else {
        let both = line
            .strip_prefix(b"Binary files ")?
            .strip_suffix(b" differ")?;
        both.rsplit_str(" and ").next()?.to_vec()
    };
    Some(opaque_change(&path, Opaque::OnlyNamed))
}

/// The submodule of a line such as `Submodule lib 1a2b..3c4d:`.
fn named_submodule(line: &[u8]) -> Option<FileChange> {
    let path = line.strip_prefix(b"Submodule ")?.fields().next();
    Some(opaque_change(path.unwrap_or(b"?"), Opaque::Submodule))
}

fn opaque_change(path: &[u8], what: Opaque) -> FileChange {
    FileChange {
        new: Some(path.into()),
        opaque: Some(what),
        ..FileChange::default()
    }
}
