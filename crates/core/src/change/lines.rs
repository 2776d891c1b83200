//! Accounts for each edit in a file that the coverage knows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use bstr::BString;
use ctsel_base::error::Result;
use ctsel_base::text::place;
use itertools::Itertools;
use roaring::RoaringBitmap;

use super::impact::{CauseId, GroupImpact, Impact, Reach};
use super::model::misfit;
use super::outline::{Holder, Outline, has_extension, indent};
use crate::index::{GroupId, Index, Run, SourceFile};
use crate::vcs::edits::{Edit, FileChange};

const AT_IMPORT: &str = "runs at import";
const ONCE: &str = "runs once for all tests of a process";
const OUTSIDE: &str = "stands outside any function";
const WHILE_COMPILING: &str = "may run at compile time";
const NO_WORD: &str = "is a line that the coverage says nothing about";

pub(super) struct CoveredFile<'a> {
    pub name: &'a [u8],
    change: &'a FileChange,
    outline: Outline<'a>,
    stable: &'a [Run],
    unstable: &'a [Run],
    at_import: Option<&'a RoaringBitmap>,
    once: Option<&'a RoaringBitmap>,
    missed: Option<&'a RoaringBitmap>,
    test_code: Option<&'a RoaringBitmap>,
}

fn within<'a>(runs: &'a [Run], lines: &Range<u32>) -> &'a [Run] {
    let from = &runs[runs.partition_point(|run| run.end <= lines.start)..];
    if lines.is_empty() {
        &[]
    } else {
        &from[..from.partition_point(|run| run.start < lines.end)]
    }
}

fn any_of(marked: Option<&RoaringBitmap>, lines: &Range<u32>) -> bool {
    marked.is_some_and(|marked| marked.range_cardinality(lines.clone()) > 0)
}

impl<'a> CoveredFile<'a> {
    pub fn new(index: &'a Index, name: &'a [u8], change: &'a FileChange) -> Self {
        let [stable, unstable] = [&index.coverage, &index.unstable].map(|coverage| {
            coverage
                .file(name)
                .map(SourceFile::runs)
                .unwrap_or_default()
        });
        let marks = &index.marks;
        let outline = Outline::new(name, &change.old_lines, change.is_whole);
        Self {
            name,
            change,
            outline,
            stable,
            unstable,
            at_import: marks.at_import.of(name),
            once: marks.once.of(name),
            missed: marks.missed.of(name),
            test_code: marks.test_code.of(name),
        }
    }

    fn is_hit(&self, lines: &Range<u32>) -> bool {
        !within(self.stable, lines).is_empty() || !within(self.unstable, lines).is_empty()
    }

    /// Takes the tests that hit these lines, each line with this weight.
    fn take(&self, lines: &Range<u32>, weight: u64, cause: CauseId, impact: &mut Impact) {
        let add = |runs: &[Run], groups: &mut BTreeMap<GroupId, GroupImpact>| {
            let first = GroupImpact { weight: 0, cause };
            within(runs, lines)
                .iter()
                .for_each(|run| groups.entry(run.group).or_insert(first).weight += weight);
        };
        add(self.stable, &mut impact.groups);
        add(self.unstable, &mut impact.unstable_groups);
        for &Run { group, .. } in within(self.stable, lines) {
            impact.reaches.push(Reach { cause, group });
        }
    }

    pub fn account_whole(&self, impact: &mut Impact) {
        let cause = impact.add_cause(self.change.path().to_string());
        self.take(&(0..u32::MAX), 1, cause, impact);
    }

    pub fn account_edits(&self, diff: &Path, impact: &mut Impact) -> Result<()> {
        self.check_fit(diff)?;
        for edit in &self.change.edits {
            let words = place(self.change.path(), edit.old.clone());
            let cause = impact.add_cause(words.clone());
            if let Err(why) = self.account_edit(edit, cause, impact) {
                impact.wide.push(format!("{words} {why}"));
            }
            if self.inline_tests(edit).is_none() && self.is_gap(edit) {
                impact.files_with_gaps.insert(self.name.into());
                impact.gaps.push(place(
                    self.change.new.as_ref().unwrap_or(self.change.path()),
                    edit.new_lines(),
                ));
            }
        }
        Ok(())
    }

    /// In these languages no tool counts a blank line, so a hit on one shows that the numbers are off.
    fn check_fit(&self, diff: &Path) -> Result<()> {
        let is_blank_hit = |&(&line, text): &(&u32, &BString)| {
            line > 1 && text.is_empty() && self.is_hit(&(line..line + 1))
        };
        let blank = self
            .change
            .old_lines
            .iter()
            .filter(|_| has_extension(self.name, &["py", "java"]))
            .find(is_blank_hit);
        let last_line = self
            .change
            .old_lines
            .last_key_value()
            .map(|(&line, _)| line)
            .filter(|_| self.change.is_whole && !self.change.edits.is_empty());
        let cause = match (
            blank,
            last_line.filter(|&last| self.is_hit(&(last + 2..u32::MAX))),
        ) {
            (Some((line, _)), _) => {
                format!(
                    "tests hit line {line} of {}, which is blank in the diff",
                    self.change.path()
                )
            }
            (_, Some(last)) => format!(
                "tests hit lines past the end of {}, which has {last}",
                self.change.path()
            ),
            _ => return Ok(()),
        };
        let near = blank.map_or(0, |(&line, _)| line);
        Err(misfit(
            diff,
            self.change
                .edits
                .iter()
                .find(|edit| edit.old.end + 3 > near)
                .map_or(1, |edit| edit.diff_line),
            cause,
        ))
    }

    fn removed(&self, edit: &Edit) -> impl Iterator<Item = (u32, &BString)> {
        self.change
            .old_lines
            .range(edit.old.clone())
            .map(|(&line, text)| (line, text))
    }

    /// Takes the tests of an edit. The error says why that is not enough.
    fn account_edit(
        &self,
        edit: &Edit,
        cause: CauseId,
        impact: &mut Impact,
    ) -> Result<(), &'static str> {
        const OWN_LINE: u64 = 8;
        let outline = &self.outline;
        self.take(&edit.old, OWN_LINE, cause, impact);
        self.expect_run_by_tests(&edit.old)?;
        if let Some(inline) = self.inline_tests(edit) {
            self.take(&inline, 1, cause, impact);
            return Ok(());
        }
        let removed = self
            .removed(edit)
            .filter(|(line, text)| outline.is_code(text) || self.is_hit(&(*line..line + 1)))
            .collect_vec();
        let added = edit
            .added
            .iter()
            .filter(|text| outline.is_code(text))
            .collect_vec();
        // JaCoCo misses the lines just before an exception.
        let is_like_for_like = !outline.is_for_jvm
            && removed.len() == added.len()
            && removed
                .iter()
                .zip(&added)
                .all(|((_, old), new)| outline.keeps_its_reach(old, new));
        for &(line, text) in removed.iter().filter(|(_, text)| outline.is_code(text)) {
            let (holder, own) = (outline.holder(line, indent(text)), line..line + 1);
            match &holder {
                // The module was first imported inside a test, or the class first loaded there.
                Holder::TopLevel if outline.is_python || outline.is_for_jvm => return Err(OUTSIDE),
                Holder::Function(body)
                    if is_like_for_like
                        && self.is_hit(&own)
                        && !outline.may_be_hit_in_part(text) =>
                {
                    self.expect_run_by_callers(body)?
                }
                Holder::Function(_) => self.take_around(own, holder, cause, impact)?,
                _ if self.is_hit(&own) && outline.may_be_hit_in_part(text) => {
                    self.take(&(0..u32::MAX), 1, cause, impact)
                }
                _ if self.is_hit(&own) => {}
                _ => self.take_around(own, holder, cause, impact)?,
            }
        }
        let shallowest = removed.iter().map(|(_, text)| indent(text)).min();
        let (at, lines) = (edit.old.start, &self.change.old_lines);
        let depth = match added.iter().map(|text| indent(text)).min() {
            Some(depth) if shallowest.is_none_or(|shallowest| depth < shallowest) => depth,
            None if removed.is_empty()
                && outline.are_idle(
                    at,
                    self.removed(edit).map(|(_, text)| text).chain(&edit.added),
                ) =>
            {
                return Ok(());
            }
            // Blank lines and comments stand as deep as the deeper of the lines around them.
            None if removed.iter().all(|(_, text)| !outline.is_code(text)) => {
                let is_code = |(_, text): &(&u32, &BString)| outline.is_code(text);
                let around = [
                    lines.range(..at).rfind(is_code),
                    lines.range(edit.old.end..).find(is_code),
                ];
                around
                    .into_iter()
                    .flatten()
                    .map(|(_, text)| indent(text))
                    .max()
                    .unwrap_or(0)
            }
            _ => return Ok(()),
        };
        self.take_around(edit.old.clone(), outline.holder(at, depth), cause, impact)
    }

    /// The stretch of inline test code that an edit lies within.
    fn inline_tests(&self, edit: &Edit) -> Option<Range<u32>> {
        let marked = self
            .test_code
            .filter(|marked| marked.contains_range(edit.old.start - 1..=edit.old.end))?;
        let is_marked = |line: &u32| marked.contains(*line);
        Some(
            (0..edit.old.start).rev().take_while(is_marked).last()?
                ..(edit.old.end..).find(|line| !is_marked(line))?,
        )
    }

    fn expect_run_by_callers(&self, body: &Range<u32>) -> Result<(), &'static str> {
        match () {
            () if self.outline.runs_once(body) => Err(ONCE),
            () if self.outline.runs_at_compile_time(body) => Err(WHILE_COMPILING),
            () => Ok(()),
        }
    }

    fn expect_run_by_tests(&self, lines: &Range<u32>) -> Result<(), &'static str> {
        [(self.at_import, AT_IMPORT), (self.once, ONCE)]
            .into_iter()
            .try_for_each(|(marked, why)| {
                if any_of(marked, lines) {
                    Err(why)
                } else {
                    Ok(())
                }
            })
    }

    /// Takes the tests of the code around some lines: those of the function, or else those of the hit lines on both sides.
    fn take_around(
        &self,
        lines: Range<u32>,
        holder: Holder,
        cause: CauseId,
        impact: &mut Impact,
    ) -> Result<(), &'static str> {
        let known = &self.change.old_lines;
        let is_known = |line: &u32| known.contains_key(line);
        let is_hit = |line: &u32| self.is_hit(&(*line..line + 1));
        let before = (1..lines.start)
            .rev()
            .take_while(|line| is_known(line) || line + 1 == lines.start)
            .find(is_hit);
        let after = (lines.end..)
            .take_while(|line| is_known(line) || *line == lines.end)
            .find(is_hit);
        let around = match holder {
            Holder::TopLevel => return Err(OUTSIDE),
            Holder::Function(body) if let Err(why) = self.expect_run_by_callers(&body) => {
                return Err(why);
            }
            Holder::Function(body) if self.is_hit(&body) || any_of(self.missed, &body) => body,
            // coverage.py lists no missed lines, but it would have seen any line of a function that ran.
            Holder::Function(body) if self.outline.is_python && self.change.is_whole => body,
            _ if let Some((before, after)) = before.zip(after) => {
                // A branch that was not taken reaches here too, so all that is in sight counts.
                let first = (1..before)
                    .rev()
                    .take_while(is_known)
                    .last()
                    .unwrap_or(before);
                first..(after + 1..).find(|line| !is_known(line)).unwrap_or(after)
            }
            _ if lines.len() == 1 && any_of(self.missed, &lines) => lines,
            _ => return Err(NO_WORD),
        };
        self.take(&around, 1, cause, impact);
        self.expect_run_by_tests(&around)
    }

    /// Whether an edit brings code that no test reaches.
    fn is_gap(&self, edit: &Edit) -> bool {
        let is_reached = |lines: &Range<u32>| self.is_hit(lines) || any_of(self.at_import, lines);
        let mut added = edit.added.iter().filter(|text| self.outline.is_code(text));
        let Some(depth) = added
            .clone()
            .map(|text| indent(text))
            .min()
            .filter(|_| !is_reached(&edit.old))
        else {
            return false;
        };
        let at = edit.old.start;
        let line_before = self
            .change
            .old_lines
            .range(..at)
            .rfind(|(_, text)| self.outline.is_code(text));
        // A Python statement is reached if its first line is; other tools list the lines that were missed.
        let starts_statement = |text: &BString| {
            let is_silent = ["else", "finally", "\"", "'", ")", "]", "}"]
                .iter()
                .any(|start| text.trim_ascii_start().starts_with(start.as_bytes()));
            !is_silent
                && !line_before.is_some_and(|(_, before)| {
                    before.last().is_some_and(|last| b",([{\\".contains(last))
                })
        };
        let is_code_line = |(line, text): (u32, &BString)| {
            !self.outline.is_quoted(line) && self.outline.is_code(text) && starts_statement(text)
        };
        let is_missed =
            |line: u32| any_of(self.missed, &(line..line + 1)) && !is_reached(&(line..line + 1));
        let is_docstring = self.outline.is_quoted(at)
            || self.outline.is_python && edit.added[0].trim_ascii_start().starts_with(b"\"\"\"");
        match self.outline.holder(at, depth) {
            _ if is_docstring => false,
            _ if any_of(self.missed, &edit.old) => true,
            Holder::Function(body) if !is_reached(&body) => {
                self.change.is_whole || any_of(self.missed, &body)
            }
            Holder::Function(_)
                if self.outline.is_python
                    && self.removed(edit).next().is_some_and(is_code_line) =>
            {
                true
            }
            Holder::TopLevel => {
                edit.old.is_empty()
                    && edit.added.len() > 1
                    && added
                        .any(|text| indent(text) == depth && self.outline.is_function_start(text))
            }
            _ => {
                edit.old.is_empty()
                    && line_before
                        .is_some_and(|(&line, text)| is_missed(line) && indent(text) <= depth)
            }
        }
    }
}
