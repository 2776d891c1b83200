//! Turns a syntax tree into an outline, with the answers of its language.
//!
//! Each token goes into one digest: that of the innermost statement around it, of its declaration's
//! head, or of its notes. Comments and layout go into none, so equal digests mean equal code.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::{replace, take};

use crate::grammar::{Draft, Grammar, Usage};
use crate::outline::{Binding, Call, Form, Import, Outline, Part, Statement, Use};
use crate::tree::{Node, Tree};
use crate::words::{names_in_text, words};

/// Deeper nodes are taken as text, so that generated code cannot overflow the stack.
const DEEPEST: usize = 200;

pub(crate) fn read(grammar: &dyn Grammar, source: &[u8]) -> Option<Outline> {
    // Each stray byte gets a letter of its own, so that an edit to one is seen.
    let source: String = match std::str::from_utf8(source) {
        Ok(text) => text.to_owned(),
        Err(_) => source.iter().map(|&byte| char::from(byte)).collect(),
    };
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&grammar.parser()).ok()?;
    let parsed = parser.parse(&source, None)?;
    let tree = Tree::new(&parsed, &source);

    let mut reader = Reader {
        grammar,
        outline: Outline::default(),
        depth: 0,
    };
    let root = tree.root();
    let nodes = if root.is_error() {
        vec![root]
    } else {
        root.all_children().collect()
    };
    reader.outline.runs_notes = grammar.runs_notes(root);
    reader.outline.top = reader.declare_all(&nodes, None);
    reader.outline.uses.sort_by(|a, b| a.name.cmp(&b.name));
    Some(reader.outline)
}

struct Reader<'g> {
    grammar: &'g dyn Grammar,
    outline: Outline,
    depth: usize,
}

/// Where the walk through one declaration is.
struct Walk {
    holder: usize,
    statement: usize,
    part: Part,
    digest: DefaultHasher,
    notes: DefaultHasher,
    /// The places of the nodes that are declarations of their own.
    members: BTreeSet<usize>,
    /// The declaration's own names that have not come yet. The first of each is no use.
    unseen_names: Vec<String>,
    bindings: BTreeSet<Binding>,
    calls: Vec<Call>,
    is_flat: bool,
    keeps_comments: bool,
    has_error: bool,
}

impl Walk {
    fn add(&mut self, token: impl Hash) {
        match self.part {
            Part::Notes => token.hash(&mut self.notes),
            Part::Head | Part::Body => token.hash(&mut self.digest),
        }
    }
}

impl Reader<'_> {
    /// Reads neighbouring nodes outside any function, and returns the places of their declarations.
    fn declare_all(&mut self, nodes: &[Node], parent: Option<usize>) -> Vec<usize> {
        let mut places = Vec::new();
        let mut before = Vec::new();
        for &node in nodes {
            if node.is_comment() || self.grammar.is_attribute(node) {
                before.push(node);
                continue;
            }
            let drafts = if node.is_error() || self.depth >= DEEPEST {
                vec![Draft::effect(node).flat()]
            } else if node.is_named() {
                self.grammar.declare(node, &before)
            } else {
                continue;
            };
            if drafts.is_empty() {
                places.extend(self.declare_directives(&before, parent));
            }
            for draft in drafts {
                places.push(self.declare(draft, &before, parent));
            }
            before.clear();
        }
        places.extend(self.declare_directives(&before, parent));
        places
    }

    /// Directives that stand above no declaration still count.
    fn declare_directives(&mut self, comments: &[Node], parent: Option<usize>) -> Vec<usize> {
        let mut places = Vec::new();
        for &comment in comments {
            if self.grammar.is_directive(comment) {
                places.push(self.declare(Draft::effect(comment), &[], parent));
            }
        }
        places
    }

    fn declare(&mut self, draft: Draft, before: &[Node], parent: Option<usize>) -> usize {
        let mut declaration = draft.declaration;
        declaration.lines = draft.node.lines();
        let lines = draft.body_lines.unwrap_or_else(|| draft.node.lines());
        if let Some(attribute) = before.iter().find(|node| !node.is_comment()) {
            declaration.lines.start = attribute.lines().start;
        }
        declaration.parent = parent;
        declaration.root = self.outline.statements.len();
        self.outline.statements.push(Statement {
            lines,
            ..Statement::default()
        });

        let place = self.outline.declarations.len();
        let mut walk = Walk {
            holder: place,
            statement: declaration.root,
            part: Part::Head,
            digest: DefaultHasher::new(),
            notes: DefaultHasher::new(),
            members: draft.members.iter().map(|member| member.place).collect(),
            unseen_names: if draft.repeats_name {
                Vec::new()
            } else {
                declaration.names.clone()
            },
            bindings: BTreeSet::new(),
            calls: Vec::new(),
            is_flat: draft.is_flat,
            keeps_comments: draft.keeps_comments,
            has_error: false,
        };
        for &node in before {
            self.scan(node, &mut walk);
        }
        match &declaration.import {
            // One statement may import many names, and each must not depend on the others.
            Some(import) => {
                walk.add((import, &declaration.names, &declaration.label));
                walk.has_error |=
                    draft.node.subtree().any(Node::is_error) || self.grammar.is_faulty(draft.node);
                self.add_import(import, &walk);
            }
            None => self.scan(draft.node, &mut walk),
        }
        self.close(declaration.root, walk.digest.finish());

        declaration.notes = walk.notes.finish();
        declaration.bindings.extend(walk.bindings);
        declaration.calls = walk.calls;
        declaration.has_error = walk.has_error;
        self.outline.declarations.push(declaration);
        self.depth += 1;
        self.outline.declarations[place].members = self.declare_all(&draft.members, Some(place));
        self.depth -= 1;
        place
    }

    /// Adds a node's tokens to the digests, and its names to the uses.
    fn scan(&mut self, node: Node, walk: &mut Walk) {
        if node.is_comment() {
            if walk.keeps_comments || self.grammar.is_directive(node) {
                walk.add(node.text().trim());
            }
            return;
        }
        if self.depth >= DEEPEST {
            walk.has_error = true;
            walk.add(node.text());
            return self.add_words(node.text(), walk);
        }

        let part = walk.part;
        if self.grammar.is_note(node) {
            walk.part = Part::Notes;
        }
        walk.has_error |= node.is_error() || self.grammar.is_faulty(node);
        self.add_facts(node, walk);

        // Layout counts inside a literal, and may where the grammar has lost its way.
        let is_verbatim = node.is_error() || is_text(node);
        if is_verbatim {
            walk.add(node.text());
        }
        if !node.is_leaf() {
            walk.add(node.kind());
            self.depth += 1;
            self.scan_children(node, walk);
            self.depth -= 1;
            walk.add(')');
        } else if !node.text().trim().is_empty() {
            walk.add(node.text().trim());
        }
        walk.part = part;
    }

    fn scan_children(&mut self, node: Node, walk: &mut Walk) {
        for gap in node.gaps().map(str::trim).filter(|gap| !gap.is_empty()) {
            walk.add(gap);
        }
        let mut block = Vec::new();
        for child in node.all_children() {
            if walk.members.contains(&child.place) {
                continue;
            }
            if !self.starts_statement(child, walk) {
                self.scan(child, walk);
                continue;
            }
            if block.is_empty() {
                walk.add("block");
            }
            block.push(self.scan_statement(child, walk));
        }
        if !block.is_empty() {
            self.outline.statements[walk.statement].blocks.push(block);
        }
    }

    fn starts_statement(&self, node: Node, walk: &Walk) -> bool {
        let can_hold_one = !walk.is_flat && walk.part != Part::Notes;
        can_hold_one
            && node.is_named()
            && !node.is_comment()
            && self.grammar.is_statement(node)
            && !self.grammar.is_note(node)
    }

    fn scan_statement(&mut self, node: Node, walk: &mut Walk) -> usize {
        let place = self.outline.statements.len();
        self.outline.statements.push(Statement {
            lines: node.lines(),
            parent: Some(walk.statement),
            is_hoisted: self.grammar.is_hoisted(node),
            ..Statement::default()
        });

        let outer = replace(&mut walk.statement, place);
        let outer_part = replace(&mut walk.part, Part::Body);
        let outer_digest = take(&mut walk.digest);
        self.scan(node, walk);
        let own = replace(&mut walk.digest, outer_digest);
        walk.part = outer_part;
        walk.statement = outer;

        self.close(place, own.finish());
        place
    }

    /// Gives a statement its digests, once those inside it have theirs.
    fn close(&mut self, place: usize, own: u64) {
        let statements = &mut self.outline.statements;
        let mut whole = DefaultHasher::new();
        own.hash(&mut whole);
        for block in &statements[place].blocks {
            block.len().hash(&mut whole);
            for &inner in block {
                statements[inner].whole.hash(&mut whole);
            }
        }
        statements[place].own = own;
        statements[place].whole = whole.finish();
    }

    /// Records what one node uses, imports and binds.
    fn add_facts(&mut self, node: Node, walk: &mut Walk) {
        if walk.part == Part::Body {
            walk.bindings.extend(self.grammar.binding(node));
        }
        if !node.is_named() {
            return;
        }
        for import in self.grammar.imports(node) {
            self.add_import(&import, walk);
        }
        if let Some(form) = self.grammar.lookup(node) {
            self.add_use("", Usage::of(form), walk);
        }

        if self.grammar.is_unread_code(node) {
            self.add_words(node.text(), walk);
        } else if is_identifier(node) {
            self.add_identifier(node, walk);
        } else if is_string_content(node) {
            for found in names_in_text(node.text()) {
                let usage = Usage {
                    form: Form::Text(found.qualifier.into()),
                    is_call: false,
                    escapes: !found.is_qualifier,
                    is_constant: false,
                };
                self.add_use(found.name, usage, walk);
            }
        }
    }

    fn add_identifier(&mut self, node: Node, walk: &mut Walk) {
        let own = walk.unseen_names.iter().position(|own| own == node.text());
        if let (Some(own), Part::Head) = (own, walk.part) {
            walk.unseen_names.swap_remove(own);
        } else if let Some(usage) = self.grammar.usage(node) {
            if walk.part == Part::Body && self.grammar.is_callee(node) {
                walk.calls.push(Call {
                    name: node.text().into(),
                    statement: walk.statement,
                });
            }
            self.add_use(node.text(), usage, walk);
        }
    }

    fn add_words(&mut self, code: &str, walk: &Walk) {
        for word in words(code.as_bytes()) {
            self.add_use(&String::from_utf8_lossy(word), Usage::of(Form::Bare), walk);
        }
    }

    fn add_import(&mut self, import: &Import, walk: &Walk) {
        let usage = |form| Usage {
            is_call: false,
            // A function may give a module any name.
            escapes: walk.part == Part::Body,
            ..Usage::of(form)
        };
        if !import.module.is_empty() {
            let mut module = usage(Form::Module);
            module.escapes &= import.original.is_none();
            self.add_use(&import.module, module, walk);
        }
        if let Some(original) = &import.original {
            let form = Form::Imported(import.module.as_str().into());
            self.add_use(original, usage(form), walk);
        }
    }

    fn add_use(&mut self, name: &str, usage: Usage, walk: &Walk) {
        self.outline.uses.push(Use {
            name: name.into(),
            form: usage.form,
            holder: walk.holder,
            statement: walk.statement,
            part: walk.part,
            is_call: usage.is_call,
            escapes: usage.escapes,
            is_constant: usage.is_constant,
        });
    }
}

/// Grammars give some names kinds of their own, such as `true` or `size_t`. Those can be shadowed too.
fn is_identifier(node: Node) -> bool {
    let is_word = node
        .text()
        .starts_with(|first: char| first.is_alphabetic() || first == '_');
    node.is_leaf() && (node.kind().contains("identifier") || is_word && !is_text(node))
}

/// The grammars agree on how they name the parts of a literal.
fn is_text(node: Node) -> bool {
    let kind = node.kind();
    let is_literal = kind.contains("string") || kind.contains("char") || kind.ends_with("_text");
    node.is_named() && (is_literal || kind.starts_with("regex") || kind == "rune_literal")
}

fn is_string_content(node: Node) -> bool {
    is_text(node) && (node.kind().ends_with("_content") || node.kind().ends_with("_fragment"))
}
