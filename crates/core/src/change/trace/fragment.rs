//! Accounts for edits line by line, where the source is not at hand or has no grammar.
//!
//! Without syntax, only an edit that is plainly inside code that ran can be placed. Any other
//! selects all who may load the file.

use std::ops::Range;

use bstr::BString;
use ctsel_base::text::place;
use ctsel_lang::{Language, indent};
use itertools::Itertools;

use super::Tracer;
use crate::change::chain::Link;
use crate::change::evidence::FileLines;
use crate::plan::Rung;
use crate::vcs::edits::{Edit, FileChange};

impl Tracer<'_> {
    pub(super) fn trace_fragments(&mut self, change: &FileChange) {
        let path = change.path();
        let language = Language::of(path);
        let known = self.evidence.lines_of(path);
        let title = path.to_string();
        for edit in &change.edits {
            let at = place(path, edit.old.clone());
            let fragment = Fragment {
                change,
                edit,
                language,
                known,
            };
            if known.missed.meets(&edit.old) && !known.has_run(&edit.old) && !edit.added.is_empty()
            {
                self.impact.gaps.push(place(path, edit.new_lines()));
            }

            let extent = fragment.extent();
            let link = match extent {
                _ if !language.has_grammar() => Link::NoGrammar(title.clone()),
                None => Link::NoSource(title.clone()),
                Some(_) => Link::Changed(title.clone()),
            };
            let cause = self.impact.start(at, link);
            let Extent { lines, rung } = extent.clone().unwrap_or(Extent {
                lines: edit.old.clone(),
                rung: Rung::Lines,
            });
            let title = title.clone();
            self.take_lines(path, &lines, cause, Link::Runs { title, rung });
            self.stress(path, &edit.old);
            self.take_tests_with_unseen_lines(path, cause);

            let is_recorded = !self.evidence.recorded_loaders(path).is_empty();
            let holds_tests =
                !self.evidence.tests_in(path).is_empty() && self.evidence.test_code.matches(path);
            if extent.is_none() || holds_tests || is_recorded && !language.has_grammar() {
                self.take_loaders(path, cause);
            }
        }
    }
}

/// The lines whose tests an edit can affect.
#[derive(Clone)]
struct Extent {
    lines: Range<u32>,
    rung: Rung,
}

/// An edit, with the old lines around it that the diff shows.
struct Fragment<'a> {
    change: &'a FileChange,
    edit: &'a Edit,
    language: &'static Language,
    known: FileLines<'a>,
}

impl Fragment<'_> {
    fn extent(&self) -> Option<Extent> {
        let rules = self.language.lines;
        let sight = self.in_sight();
        let mut above = self.lines(sight.start..self.edit.old.end);
        if above.any(|(_, text)| (rules.hints_at_hidden_runs)(text)) || self.is_at_margin() {
            return None;
        }

        let is_like_for_like = self.is_like_for_like();
        let mut removed = self.lines(self.edit.old.clone());
        let is_partly_hit = removed.any(|(_, text)| (rules.may_be_hit_in_part)(text));
        // With no grammar, a line that was hit may be a constant's, by the test that loaded it.
        let needs_place = !is_like_for_like || !self.language.has_grammar();
        if needs_place && !self.is_among_hits(&sight) {
            return None;
        }
        let (lines, rung) = if is_partly_hit || !self.language.has_grammar() {
            (0..u32::MAX, Rung::File)
        } else if is_like_for_like && !self.language.loses_lines {
            (self.edit.old.clone(), Rung::Lines)
        } else if self.language.loses_lines {
            (0..u32::MAX, Rung::File)
        } else {
            // A branch that was not taken comes here too, so all that is in sight counts.
            (sight, Rung::Place)
        };
        Some(Extent { lines, rung })
    }

    /// The old lines in a range that are known and not blank.
    fn lines(&self, range: Range<u32>) -> impl DoubleEndedIterator<Item = (u32, &BString)> {
        let known = self.change.old_lines.range(range);
        known
            .map(|(&line, text)| (line, text))
            .filter(|(_, text)| !text.trim_ascii().is_empty())
    }

    fn added(&self) -> impl Iterator<Item = &BString> {
        self.edit
            .added
            .iter()
            .filter(|text| !text.trim_ascii().is_empty())
    }

    /// The known lines next to the edit. A whole file is looked at only so far.
    fn in_sight(&self) -> Range<u32> {
        const FARTHEST: usize = 50;
        let is_known = |line: &u32| self.change.old_lines.contains_key(line);
        let old = &self.edit.old;
        let before = (1..old.start)
            .rev()
            .take(FARTHEST)
            .take_while(is_known)
            .count();
        let after = (old.end..).take(FARTHEST).take_while(is_known).count();
        old.start - before as u32..old.end + after as u32
    }

    fn is_hit(&self, line: u32) -> bool {
        self.known.is_hit(&(line..line + 1))
    }

    /// A line that is not indented stands outside any function, or is the head of one.
    fn is_at_margin(&self) -> bool {
        let removed = self.lines(self.edit.old.clone()).map(|(_, text)| text);
        removed.chain(self.added()).any(|text| indent(text) == 0)
    }

    fn is_like_for_like(&self) -> bool {
        let removed = self.lines(self.edit.old.clone()).collect_vec();
        let keeps_reach = |(&(line, old), new): (&(u32, &BString), &BString)| {
            self.is_hit(line)
                && indent(old) == indent(new)
                && (self.language.lines.keeps_reach)(old, new)
        };
        !removed.is_empty()
            && removed.len() == self.added().count()
            && removed.iter().zip(self.added()).all(keeps_reach)
    }

    /// Whether the edit lies in the block of a line that ran, with nothing shallower in between.
    fn is_among_hits(&self, sight: &Range<u32>) -> bool {
        let old = &self.edit.old;
        let removed = self.lines(old.clone()).map(|(_, text)| text);
        let edited = removed.chain(self.added()).collect_vec();
        let Some(mut depth) = edited.iter().map(|text| indent(text)).min() else {
            return false;
        };
        let rules = self.language.lines;
        if edited.iter().any(|text| (rules.may_declare)(text)) {
            return false;
        }

        // A line that the coverage has no word of may be a member beside one that ran.
        let is_statement =
            self.known.is_hit(old) || self.known.missed.meets(old) || rules.has_no_short_members;
        let own_depth = depth;
        let is_anchor = |text: &BString| {
            let is_sibling = indent(text) == own_depth;
            let ends_block = text.trim_ascii_end().ends_with(b"}") || text.trim_ascii() == b"end";
            let is_sure =
                is_statement || old.is_empty() && !ends_block && self.language.has_grammar();
            indent(text) > 0 && (!is_sibling || is_sure)
        };

        let first = self.lines(old.clone()).next();
        let first = first.filter(|&(line, _)| self.is_hit(line));
        for (line, text) in first
            .into_iter()
            .chain(self.lines(sight.start..old.start).rev())
        {
            if self.is_hit(line) && indent(text) <= depth {
                return is_anchor(text);
            }
            depth = depth.min(indent(text));
        }
        let mut below = self.lines(old.end..sight.end);
        let next = below.find(|&(line, text)| self.is_hit(line) || indent(text) < depth);
        next.is_some_and(|(line, text)| {
            self.is_hit(line) && indent(text) <= depth && is_anchor(text)
        })
    }
}
