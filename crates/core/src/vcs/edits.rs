//! A change to a file, as edits to numbered lines.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use bstr::{BString, ByteSlice};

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

/// Something that changed, and has no lines to show for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opaque {
    Submodule,
    Binary,
    /// A plain diff names the file, and says no more.
    OnlyNamed,
}

impl fmt::Display for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Submodule => "a submodule",
            Self::Binary => "a binary file",
            Self::OnlyNamed => "a file that the diff has no lines for",
        })
    }
}

/// All that happened to one file.
#[derive(Debug, Clone, Default)]
pub(crate) struct FileChange {
    /// There is none for a new file.
    pub old: Option<BString>,
    /// There is none for a deleted file.
    pub new: Option<BString>,
    /// In the order of their lines.
    pub edits: Vec<Edit>,
    /// The old lines that are known, without their line ends.
    pub old_lines: BTreeMap<u32, BString>,
    /// Whether all of them are.
    pub is_whole: bool,
    pub opaque: Option<Opaque>,
    pub changes_mode: bool,
    /// The diff says that it was a symbolic link, which it does only if it is one no more.
    pub was_link: bool,
}

/// The whole text of a file on both sides of a change. Where it does not exist, it is empty.
pub(crate) struct Texts {
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

impl Edit {
    pub fn new_lines(&self) -> Range<u32> {
        self.new_start..self.new_start + self.added.len() as u32
    }
}

impl FileChange {
    /// The old path, or that of a new file.
    pub fn path(&self) -> &BString {
        self.old
            .as_ref()
            .or(self.new.as_ref())
            .expect("a change has one side at least")
    }

    /// The old path and the new one, once if they are the same.
    pub fn paths(&self) -> impl Iterator<Item = &BString> {
        let new = self.new.iter().filter(|_| self.new != self.old);
        self.old.iter().chain(new)
    }

    /// Both versions, if they are known.
    pub fn texts(&self) -> Option<Texts> {
        if !self.is_whole || self.opaque.is_some() {
            return None;
        }
        let mut new: Vec<&BString> = Vec::new();
        let mut next = 1;
        for edit in &self.edits {
            new.extend(
                self.old_lines
                    .range(next..edit.old.start)
                    .map(|(_, line)| line),
            );
            new.extend(&edit.added);
            next = edit.old.end;
        }
        new.extend(self.old_lines.range(next..).map(|(_, line)| line));
        Some(Texts {
            old: joined(self.old_lines.values()),
            new: joined(new.into_iter()),
        })
    }

    /// The first old lines in a range that an edit touches, or else the whole range.
    pub fn edited_within(&self, lines: &Range<u32>) -> Range<u32> {
        let first = self
            .edits
            .partition_point(|edit| edit.old.end.max(edit.old.start + 1) <= lines.start);
        match self.edits.get(first) {
            Some(edit) if edit.old.start < lines.end => {
                edit.old.start.max(lines.start)..edit.old.end.min(lines.end)
            }
            _ => lines.clone(),
        }
    }

    /// The old line that stood where a new line does.
    pub fn old_line_at(&self, new: u32) -> u32 {
        let passed = self.edits.partition_point(|edit| edit.new_start <= new);
        match self.edits[..passed].last() {
            Some(edit) if edit.new_lines().contains(&new) => edit.old.start,
            Some(edit) => edit.old.end + (new - edit.new_lines().end),
            None => new,
        }
    }

    /// The new number of an old line that is still there.
    pub fn moved(&self, line: u32) -> Option<u32> {
        let passed = self.edits.partition_point(|edit| edit.old.start <= line);
        let Some(last_edit) = self.edits[..passed].last() else {
            return Some(line);
        };
        let distance = line.checked_sub(last_edit.old.end)?;
        Some(last_edit.new_lines().end + distance)
    }

    /// Takes the whole old text from a file that is the old or the new version. If it is neither,
    /// the error is the first line of the old version that differs from the diff's.
    pub fn complete_from(&mut self, content: &[u8]) -> Result<(), u32> {
        let text = NumberedLines::of(content);
        let misfit = self.first_misfit(&text);
        if let Some(line) = misfit
            && !self.gives(&text)
        {
            return Err(line);
        }

        let is_old_version = misfit.is_none();
        for old in 1.. {
            let number = if is_old_version {
                Some(old)
            } else {
                self.moved(old)
            };
            // The diff itself has the lines that were removed.
            let Some(number) = number else { continue };
            let Some(line) = text.get(number) else { break };
            self.old_lines.insert(old, line.into());
        }
        self.is_whole = true;
        Ok(())
    }

    /// The first known old line that `text` does not have.
    fn first_misfit(&self, text: &NumberedLines) -> Option<u32> {
        let (&number, _) = self
            .old_lines
            .iter()
            .find(|&(&number, line)| !text.has(number, line))?;
        Some(number)
    }

    /// Whether `text` has all the added lines and all the kept ones, at their new numbers.
    fn gives(&self, text: &NumberedLines) -> bool {
        let added = self
            .edits
            .iter()
            .flat_map(|edit| edit.new_lines().zip(&edit.added));
        let kept = self
            .old_lines
            .iter()
            .filter_map(|(&old, line)| Some((self.moved(old)?, line)));
        added
            .chain(kept)
            .all(|(number, line)| text.has(number, line))
    }
}

fn joined<'a>(lines: impl Iterator<Item = &'a BString>) -> Vec<u8> {
    let mut text = Vec::new();
    for line in lines {
        text.extend_from_slice(line);
        text.push(b'\n');
    }
    text
}

/// A file's lines, which count from 1. An editor may have dropped the space at their ends.
struct NumberedLines<'a>(Vec<&'a [u8]>);

impl<'a> NumberedLines<'a> {
    fn of(content: &'a [u8]) -> Self {
        Self(content.lines().collect())
    }

    fn get(&self, number: u32) -> Option<&'a [u8]> {
        self.0.get(number as usize - 1).copied()
    }

    fn has(&self, number: u32, line: &[u8]) -> bool {
        self.get(number).map(<[u8]>::trim_ascii_end) == Some(line.trim_ascii_end())
    }
}
