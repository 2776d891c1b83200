//! A unified diff as edits to numbered lines.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use bstr::{BString, ByteSlice};
use ctsel_base::error::{Error, Result};
use ctsel_base::path::LAST_LINE;
use ctsel_base::{path, text};
use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet};
use diffy::{Hunk, Line};

const REWRITE: &str =
    "write it again with `git diff` or `diff -u`; it may have been cut short or edited";

/// Neighbouring lines that were removed, and those that took their place.
#[derive(Debug, Clone)]
pub(crate) struct Edit {
    /// If this is empty, the new lines stand before the old line `start`.
    pub old: Range<u32>,
    pub new_start: u32,
    pub added: Vec<BString>,
    /// Where the diff has it.
    pub diff_line: u64,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct FileChange {
    /// There is none for a new file.
    pub old: Option<BString>,
    /// There is none for a deleted file.
    pub new: Option<BString>,
    pub edits: Vec<Edit>,
    /// The old lines that are known, without their line ends.
    pub old_lines: BTreeMap<u32, BString>,
    /// Whether all of them are.
    pub is_whole: bool,
    /// What changed that has no lines, in words.
    pub opaque: Option<&'static str>,
    pub changes_mode: bool,
}

impl Edit {
    pub fn new_lines(&self) -> Range<u32> {
        self.new_start..self.new_start + self.added.len() as u32
    }
}

impl FileChange {
    pub fn path(&self) -> &BString {
        self.old
            .as_ref()
            .or(self.new.as_ref())
            .expect("a change has one side at least")
    }

    /// The new number of an old line that is still there.
    pub fn moved(&self, line: u32) -> Option<u32> {
        let passed = self.edits.partition_point(|edit| edit.old.start <= line);
        self.edits[..passed].last().map_or(Some(line), |edit| {
            Some(line.checked_sub(edit.old.end)? + edit.new_lines().end)
        })
    }

    /// Takes the whole old text from a file that is the old or the new version. The error is the first line of the old
    /// version that differs from the diff's.
    pub fn complete_from(&mut self, content: &[u8]) -> Result<(), u32> {
        let lines: Vec<&[u8]> = content.lines().map(<[u8]>::trim_ascii_end).collect();
        let has = |number: u32, text: &BString| lines.get(number as usize - 1) == Some(&&text[..]);
        let misfit = self
            .old_lines
            .iter()
            .find(|(number, text)| !has(**number, text))
            .map(|(number, _)| *number);
        let mut added = self
            .edits
            .iter()
            .flat_map(|edit| edit.new_lines().zip(&edit.added));
        let kept = || {
            self.old_lines
                .iter()
                .all(|(&number, text)| self.moved(number).is_none_or(|number| has(number, text)))
        };
        let is_new = added.all(|(number, text)| has(number, text)) && kept();
        let place = |old: u32| {
            if misfit.is_none() {
                Some(old)
            } else {
                self.moved(old)
            }
        };
        if let (Some(line), false) = (misfit, is_new) {
            return Err(line);
        }
        let still_there = (1..)
            .filter_map(|old| Some((old, place(old)?)))
            .map_while(|(old, now)| Some((old, (*lines.get(now as usize - 1)?).into())));
        let still_there: Vec<(u32, BString)> = still_there.collect();
        self.old_lines.extend(still_there);
        self.is_whole = true;
        Ok(())
    }

    fn add_hunk(&mut self, hunk: &Hunk<[u8]>, diff_line: u64) -> Option<()> {
        // An empty range names the line before it.
        let first = |range: diffy::HunkRange| {
            let start = range
                .start()
                .checked_add(range.is_empty().into())
                .filter(|&start| start > 0)?;
            (start.checked_add(range.len())? <= LAST_LINE as usize).then_some(start as u32)
        };
        let (mut old, mut new, mut is_open) =
            (first(hunk.old_range())?, first(hunk.new_range())?, false);
        if self.edits.last().is_some_and(|edit| edit.old.end > old) {
            return None;
        }
        for line in hunk.lines() {
            let (Line::Context(text) | Line::Delete(text) | Line::Insert(text)) = line;
            let text = BString::from(text.trim_ascii_end());
            if !matches!(line, Line::Context(_)) && !is_open {
                self.edits.push(Edit {
                    old: old..old,
                    new_start: new,
                    added: Vec::new(),
                    diff_line,
                });
            }
            is_open = !matches!(line, Line::Context(_));
            match line {
                Line::Insert(_) => self.edits.last_mut()?.added.push(text),
                _ => drop(self.old_lines.insert(old, text)),
            }
            old += u32::from(!matches!(line, Line::Insert(_)));
            new += u32::from(!matches!(line, Line::Delete(_)));
            if is_open {
                self.edits.last_mut()?.old.end = old;
            }
        }
        Some(())
    }
}

fn sides(operation: &FileOperation<[u8]>) -> (Option<BString>, Option<BString>) {
    // `diff -u` puts a time after a tab.
    let clean =
        |name: &[u8]| path::fold(name.split_str("\t").next().unwrap_or(name).trim_ascii_end());
    let without = |side: &[u8], name: &[u8]| Some(clean(name.strip_prefix(side).unwrap_or(name)));
    match operation {
        FileOperation::Create(name) => (None, without(b"b/", name)),
        FileOperation::Delete(name) => (without(b"a/", name), None),
        FileOperation::Copy { to, .. } => (None, Some(clean(to))),
        FileOperation::Rename { from, to } => (Some(clean(from)), Some(clean(to))),
        FileOperation::Modify { original, modified } => {
            let (old, new) = (clean(original), clean(modified));
            // Two folders were compared, or else a file with its copy.
            let name = match (old.split_once_str("/"), new.split_once_str("/")) {
                (Some((a, rest)), Some((b, same))) if a != b && rest == same => rest.into(),
                _ => new,
            };
            (Some(name.clone()), Some(name))
        }
    }
}

/// Reads a diff, whose name is for errors.
pub(crate) fn parse(name: &Path, bytes: &[u8]) -> Result<Vec<FileChange>> {
    if bytes.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let text = bytes.replace("\r\n", "\n");
    let fault = |line: u64, cause: &str| Error::input(name, cause, REWRITE).at_line(line);
    let last_line = || text::line_at(&text, text.len() - 1);
    if !text.ends_with(b"\n")
        && !text
            .lines()
            .next_back()
            .is_some_and(|line| line.starts_with(b"\\"))
    {
        return Err(fault(
            last_line(),
            "the diff is cut short, or has lost the newline after its last line",
        ));
    }
    let is_git = text.lines().any(|line| line.starts_with(b"diff --git "));
    let mut hunk_lines = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| line.starts_with(b"@@"))
        .map(|(_, number)| number);
    let mut changes = Vec::new();
    for patch in PatchSet::parse_bytes(
        &text,
        if is_git {
            ParseOptions::gitdiff()
        } else {
            ParseOptions::unidiff()
        },
    ) {
        let patch: FilePatch<[u8]> = patch.map_err(|error| {
            let reason = error.to_string();
            let line = hunk_lines.clone().next().unwrap_or_else(last_line);
            fault(
                line,
                &format!(
                    "the diff is cut short or damaged from here on: {}",
                    reason.rsplit(": ").next().unwrap_or_default()
                ),
            )
        })?;
        let (old, new) = sides(patch.operation());
        let modes = [patch.old_mode(), patch.new_mode()];
        let mut change = FileChange {
            old,
            new,
            changes_mode: modes[0].zip(modes[1]).is_some_and(|(old, new)| old != new),
            ..FileChange::default()
        };
        for hunk in patch
            .patch()
            .as_text()
            .map(diffy::Patch::hunks)
            .unwrap_or_default()
        {
            let line = hunk_lines.next().unwrap_or_default();
            change
                .add_hunk(hunk, line)
                .ok_or_else(|| fault(line, "the hunk's line numbers make no sense"))?;
        }
        let is_submodule = modes.contains(&Some(&FileMode::Gitlink))
            || change
                .old_lines
                .values()
                .any(|line| line.starts_with(b"Subproject commit "));
        change.opaque = is_submodule
            .then_some("a submodule")
            .or(patch.patch().is_binary().then_some("a binary file"));
        if change.old == change.new
            && change.edits.is_empty()
            && change.opaque.is_none()
            && !change.changes_mode
        {
            return Err(fault(
                hunk_lines.next().unwrap_or_else(last_line),
                &format!(
                    "the diff is cut short: it names {} and has no hunk for it",
                    change.path()
                ),
            ));
        }
        changes.push(change);
    }
    if let Some(line) = hunk_lines.next() {
        return Err(fault(
            line,
            "this hunk belongs to no file, or the hunk before it is longer than its header says",
        ));
    }
    // What the parser passes over must not go unnoticed.
    for line in text.lines().filter(|_| !is_git) {
        let binary = line.strip_prefix(b"Binary files ").and_then(|rest| {
            rest.strip_suffix(b" differ")?
                .rsplit_str(" and ")
                .next()
                .map(BString::from)
        });
        let alone = line
            .strip_prefix(b"Only in ")
            .map(|rest| rest.replacen(": ", "/", 1).into());
        changes.extend(binary.or(alone).map(|path| FileChange {
            new: Some(path),
            opaque: Some("a file that the diff has no lines for"),
            ..FileChange::default()
        }));
    }
    for line in text
        .lines()
        .filter_map(|line| line.strip_prefix(b"Submodule "))
    {
        changes.push(FileChange {
            new: line.fields().next().map(BString::from).or(Some("?".into())),
            opaque: Some("a submodule"),
            ..FileChange::default()
        });
    }
    Ok(changes)
}
