//! The declarations and statements in which two versions of a file differ.

use std::ops::Range;

use ctsel_lang::{Binding, Declaration, Form, Kind, Outline, Reach};
use foldhash::HashMap;
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// A declaration in both versions, by its places.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Pair {
    pub old: usize,
    pub new: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Difference {
    Added(usize),
    Removed(usize),
    /// Its signature, decorators, bases or value differ, or its place among the others.
    Head(Pair),
    /// It stands elsewhere, which matters only to what runs as the file loads.
    Moved(Pair),
    /// Its docstring or annotations differ.
    Notes(Pair),
    /// It differs, and the grammar could not read it.
    Unreadable(Pair),
    /// Its body differs.
    Body(Pair, Spot),
}

/// Where a body differs.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Spot {
    /// An old statement that every test which comes to the spot reaches.
    pub statement: usize,
    /// Whether that statement is itself unchanged, and only shows the place of new ones.
    pub is_insertion: bool,
    /// The lines of the new statements. It is empty if some were only deleted.
    pub new_lines: Range<u32>,
}

pub(super) fn compare(old: &Outline, new: &Outline) -> Vec<Difference> {
    let mut comparison = Comparison {
        old,
        new,
        differences: Vec::new(),
    };
    comparison.declarations(&old.top, &new.top);
    comparison.differences
}

/// What a declaration is known by in both versions.
#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    kind: Kind,
    name: Option<&'a String>,
    label: &'a str,
    /// One with neither of those is known by its head.
    head: Option<u64>,
}

fn key_of(outline: &Outline, place: usize) -> Key<'_> {
    let own = &outline.declarations[place];
    let is_nameless = own.names.is_empty() && own.label.is_empty();
    Key {
        kind: own.kind,
        name: own.names.first(),
        label: &own.label,
        head: is_nameless.then(|| outline.statements[own.root].own),
    }
}

struct Comparison<'a> {
    old: &'a Outline,
    new: &'a Outline,
    differences: Vec<Difference>,
}

impl Comparison<'_> {
    /// Compares two lists of neighbours. Those that keep their order are paired first.
    fn declarations(&mut self, old: &[usize], new: &[usize]) {
        let old_keys: Vec<Key> = old.iter().map(|&own| key_of(self.old, own)).collect();
        let new_keys: Vec<Key> = new.iter().map(|&own| key_of(self.new, own)).collect();
        let mut removed: HashMap<&Key, Vec<usize>> = HashMap::default();
        let mut added = Vec::new();
        for step in capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
            if step.tag() == DiffTag::Equal {
                for (&old, &new) in old[step.old_range()].iter().zip(&new[step.new_range()]) {
                    self.pair(Pair { old, new }, false);
                }
                continue;
            }
            for at in step.old_range() {
                removed.entry(&old_keys[at]).or_default().push(old[at]);
            }
            added.extend(step.new_range());
        }

        for at in added {
            match removed.get_mut(&new_keys[at]).and_then(Vec::pop) {
                Some(old) => self.pair(Pair { old, new: new[at] }, true),
                None => self.differences.push(Difference::Added(new[at])),
            }
        }
        let mut left: Vec<usize> = removed.into_values().flatten().collect();
        left.sort_unstable();
        self.differences
            .extend(left.into_iter().map(Difference::Removed));
    }

    fn pair(&mut self, pair: Pair, has_moved: bool) {
        let old = &self.old.declarations[pair.old];
        let new = &self.new.declarations[pair.new];
        let old_root = &self.old.statements[old.root];
        let new_root = &self.new.statements[new.root];
        let head_differs = old_root.own != new_root.own || has_moved && minds_its_place(old);
        let body_differs = old_root.whole != new_root.whole;
        let notes_differ = old.notes != new.notes;

        let is_newly_broken = new.has_error && !old.has_error;
        if is_newly_broken || old.has_error && (head_differs || notes_differ) {
            self.differences.push(Difference::Unreadable(pair));
        } else if head_differs {
            self.differences.push(Difference::Head(pair));
        } else if body_differs && (old.has_error || self.rebinds(pair)) {
            self.spot(pair, old.root, false, new.lines.clone());
        } else {
            self.statement(pair, old.root, new.root);
        }
        if has_moved {
            self.differences.push(Difference::Moved(pair));
        }
        if notes_differ {
            self.differences.push(Difference::Notes(pair));
        }
        self.declarations(&old.members, &new.members);
    }

    /// Whether a name or a word now holds for all of a function, or no longer does, and the version
    /// in which it does not has that name mean something else.
    fn rebinds(&self, pair: Pair) -> bool {
        let old = &self.old.declarations[pair.old].bindings;
        let new = &self.new.declarations[pair.new].bindings;
        let is_used = |binding: &Binding, outline: &Outline, holder: usize| match &binding.name {
            Some(name) => outline
                .uses_of(name)
                .any(|found| found.holder == holder && found.form == Form::Bare),
            None => true,
        };
        new.difference(old)
            .any(|own| is_used(own, self.old, pair.old))
            || old
                .difference(new)
                .any(|own| is_used(own, self.new, pair.new))
    }

    /// Compares two statements whose own tokens are equal.
    fn statement(&mut self, pair: Pair, old: usize, new: usize) {
        let old_statement = &self.old.statements[old];
        let new_statement = &self.new.statements[new];
        if old_statement.whole == new_statement.whole {
            return;
        }
        for (old_block, new_block) in old_statement.blocks.iter().zip(&new_statement.blocks) {
            self.block(pair, old, old_block, new_block);
        }
    }

    fn block(&mut self, pair: Pair, holder: usize, old: &[usize], new: &[usize]) {
        let old_digests: Vec<u64> = old
            .iter()
            .map(|&own| self.old.statements[own].own)
            .collect();
        let new_digests: Vec<u64> = new
            .iter()
            .map(|&own| self.new.statements[own].own)
            .collect();
        for step in capture_diff_slices(Algorithm::Myers, &old_digests, &new_digests) {
            let removed = &old[step.old_range()];
            let added = &new[step.new_range()];
            if step.tag() == DiffTag::Equal {
                for (&old, &new) in removed.iter().zip(added) {
                    self.statement(pair, old, new);
                }
                continue;
            }

            let mut new_lines = self.new_lines(added);
            if added.iter().any(|&own| self.new.statements[own].is_hoisted) {
                self.spot(pair, holder, true, new_lines.clone());
            } else if removed.is_empty() {
                // Whoever passes the place comes to the next statement, or came from the last.
                let neighbour = old[step.old_range().start.min(old.len() - 1)];
                self.spot(pair, neighbour, true, new_lines.clone());
            }
            for &statement in removed {
                self.spot(pair, statement, false, std::mem::take(&mut new_lines));
            }
        }
    }

    fn new_lines(&self, statements: &[usize]) -> Range<u32> {
        let (Some(&first), Some(&last)) = (statements.first(), statements.last()) else {
            return 0..0;
        };
        self.new.statements[first].lines.start..self.new.statements[last].lines.end
    }

    fn spot(&mut self, pair: Pair, statement: usize, is_insertion: bool, new_lines: Range<u32>) {
        let spot = Spot {
            statement,
            is_insertion,
            new_lines,
        };
        self.differences.push(Difference::Body(pair, spot));
    }
}

/// A plain function or import means the same wherever it stands.
fn minds_its_place(declaration: &Declaration) -> bool {
    match declaration.kind {
        Kind::Function => declaration.is_registered,
        Kind::Import => declaration.reach != Reach::Names,
        _ => true,
    }
}
