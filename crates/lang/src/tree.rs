//! A syntax tree as one flat list. Unlike tree-sitter's own, a node finds its parent at once.

use std::ops::Range;

struct Entry<'t> {
    kind: &'t str,
    field: &'t str,
    is_named: bool,
    is_error: bool,
    bytes: Range<usize>,
    lines: Range<u32>,
    parent: usize,
    /// The place after its last descendant.
    end: usize,
}

/// The nodes in the order of the source, each before its children.
pub(crate) struct Tree<'t> {
    source: &'t str,
    entries: Vec<Entry<'t>>,
}

impl<'t> Tree<'t> {
    pub fn new(parsed: &'t tree_sitter::Tree, source: &'t str) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        let mut cursor = parsed.walk();
        let mut parent = 0;
        loop {
            let node = cursor.node();
            let mut place = entries.len();
            entries.push(Entry {
                kind: node.kind(),
                field: cursor.field_name().unwrap_or_default(),
                is_named: node.is_named(),
                is_error: node.is_error() || node.is_missing(),
                bytes: node.byte_range(),
                lines: lines_of(node),
                parent,
                end: place + 1,
            });
            if cursor.goto_first_child() {
                parent = place;
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Self { source, entries };
                }
                place = entries[place].parent;
                entries[place].end = entries.len();
            }
            parent = entries[place].parent;
        }
    }

    pub fn root(&'t self) -> Node<'t> {
        Node {
            tree: self,
            place: 0,
        }
    }
}

/// Lines count from 1. A node that ends with a line break does not stand on the next line.
fn lines_of(node: tree_sitter::Node) -> Range<u32> {
    let first = node.start_position().row as u32 + 1;
    let end = node.end_position();
    let last = end.row as u32 + u32::from(end.column > 0);
    first..last.max(first) + 1
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'t> {
    tree: &'t Tree<'t>,
    pub place: usize,
}

impl<'t> Node<'t> {
    fn entry(self) -> &'t Entry<'t> {
        &self.tree.entries[self.place]
    }

    fn at(self, place: usize) -> Self {
        Self { place, ..self }
    }

    pub fn kind(self) -> &'t str {
        self.entry().kind
    }

    pub fn is(self, kinds: &[&str]) -> bool {
        kinds.contains(&self.kind())
    }

    /// The field of its parent that it fills, or else nothing.
    pub fn role(self) -> &'t str {
        self.entry().field
    }

    /// Whether it fills this field of a parent of this kind.
    pub fn fills(self, parent: &str, field: &str) -> bool {
        self.role() == field && self.parent().kind() == parent
    }

    /// Its parent if it fills this field of one of this kind, and else itself. So `b` in `a.b`
    /// stands for the whole.
    pub fn or_parent(self, parent: &str, field: &str) -> Self {
        if self.fills(parent, field) {
            self.parent()
        } else {
            self
        }
    }

    /// Punctuation and keywords are not named.
    pub fn is_named(self) -> bool {
        self.entry().is_named
    }

    pub fn is_error(self) -> bool {
        self.entry().is_error
    }

    pub fn is_comment(self) -> bool {
        self.kind().ends_with("comment") || self.kind() == "line_continuation"
    }

    pub fn is_leaf(self) -> bool {
        self.entry().end == self.place + 1
    }

    pub fn text(self) -> &'t str {
        let bytes = self.entry().bytes.clone();
        self.tree.source.get(bytes).unwrap_or_default()
    }

    /// The text that is in none of its children. A grammar may hide tokens there.
    pub fn gaps(self) -> impl Iterator<Item = &'t str> {
        let own = &self.entry().bytes;
        let children = self.all_children().map(|child| child.entry().bytes.clone());
        let mut start = own.start;
        children
            .chain(std::iter::once(own.end..own.end))
            .map(move |child| {
                let gap = self.tree.source.get(start..child.start);
                start = child.end;
                gap.unwrap_or_default()
            })
    }

    /// The space before it, if it is the first thing on its line.
    pub fn indentation(self) -> Option<&'t str> {
        let before = self.tree.source.get(..self.entry().bytes.start)?;
        let rest = before.trim_end_matches([' ', '\t']);
        (rest.is_empty() || rest.ends_with('\n')).then(|| &before[rest.len()..])
    }

    pub fn lines(self) -> Range<u32> {
        self.entry().lines.clone()
    }

    /// The root is its own parent.
    pub fn parent(self) -> Self {
        self.at(self.entry().parent)
    }

    pub fn root(self) -> Self {
        self.at(0)
    }

    /// From the parent outwards.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        let above = |node: &Self| (node.place > 0).then(|| node.parent());
        std::iter::successors(above(&self), above)
    }

    /// The nearest ancestor of one of these kinds.
    pub fn inside(self, kinds: &[&str]) -> Option<Self> {
        self.ancestors().find(|above| above.is(kinds))
    }

    /// With punctuation and comments.
    pub fn all_children(self) -> impl Iterator<Item = Self> {
        let end = self.entry().end;
        let child_at = move |place: usize| (place < end).then(|| self.at(place));
        std::iter::successors(child_at(self.place + 1), move |child| {
            child_at(child.entry().end)
        })
    }

    /// Without punctuation and comments.
    pub fn children(self) -> impl Iterator<Item = Self> {
        self.all_children()
            .filter(|child| child.is_named() && !child.is_comment())
    }

    /// The first child of this kind, which may be a keyword.
    pub fn child(self, kind: &str) -> Option<Self> {
        self.all_children().find(|child| child.kind() == kind)
    }

    pub fn fields(self, name: &str) -> impl Iterator<Item = Self> {
        self.all_children()
            .filter(move |child| child.role() == name)
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.fields(name).next()
    }

    /// The text of a field, or else nothing.
    pub fn field_text(self, name: &str) -> &'t str {
        self.field(name).map_or("", Self::text)
    }

    /// This node and all below it.
    pub fn subtree(self) -> impl Iterator<Item = Self> {
        (self.place..self.entry().end).map(move |place| self.at(place))
    }

    /// Whether this node, or one below it, is of one of these kinds.
    pub fn holds(self, kinds: &[&str]) -> bool {
        self.subtree().any(|node| node.is(kinds))
    }

    /// The texts of the nodes of these kinds in its subtree.
    pub fn texts_of(self, kinds: &[&str]) -> Vec<String> {
        let found = self.subtree().filter(|node| node.is(kinds));
        found.map(|node| node.text().to_owned()).collect()
    }
}
