//! The questions that the reader asks of each language.

use std::ops::Range;

use crate::outline::{Binding, Declaration, Form, Import, Kind, Reach, Scope};
use crate::tree::Node;

/// How to read the syntax tree of one language.
pub(crate) trait Grammar: Sync {
    fn parser(&self) -> tree_sitter::Language;

    /// What a node outside any function declares. `before` are the comments and attributes above it.
    fn declare<'t>(&self, node: Node<'t>, before: &[Node<'t>]) -> Vec<Draft<'t>>;

    /// Whether a node is a statement, so that a test which reaches it hits one of its lines.
    fn is_statement(&self, node: Node) -> bool;

    /// Whether a statement holds for its whole block, and does not run in its turn.
    fn is_hoisted(&self, _statement: Node) -> bool {
        false
    }

    /// Whether a node is an attribute that stands beside its declaration and not in it.
    fn is_attribute(&self, _node: Node) -> bool {
        false
    }

    /// Whether a comment means something to the compiler or the runner.
    fn is_directive(&self, _comment: Node) -> bool {
        false
    }

    /// Whether a node is a docstring, an annotation or a hint, which running the code ignores.
    fn is_note(&self, _node: Node) -> bool {
        false
    }

    /// Whether the language refuses a node that its grammar accepts.
    fn is_faulty(&self, _node: Node) -> bool {
        false
    }

    /// Whether a file's annotations are worked out as it loads.
    fn runs_notes(&self, _root: Node) -> bool {
        false
    }

    /// How an identifier is used, unless it can name no declaration.
    fn usage(&self, _identifier: Node) -> Option<Usage> {
        Some(Usage::of(Form::Bare))
    }

    /// Whether an identifier is the name of a called function. Only a language whose declarations
    /// have `stores` need say.
    fn is_callee(&self, _identifier: Node) -> bool {
        false
    }

    /// Whether a leaf is code that the grammar leaves unread, as the body of a macro is.
    fn is_unread_code(&self, _leaf: Node) -> bool {
        false
    }

    /// If a node looks up a name that is built at run time, how that name would be written.
    fn lookup(&self, _node: Node) -> Option<Form> {
        None
    }

    /// What a node inside a function imports.
    fn imports(&self, _node: Node) -> Vec<Import> {
        Vec::new()
    }

    /// What a node declares for all of its function.
    fn binding(&self, _node: Node) -> Option<Binding> {
        None
    }
}

/// The facts of a `Use` that only its language can tell.
pub(crate) struct Usage {
    pub form: Form,
    pub is_call: bool,
    pub escapes: bool,
    pub is_constant: bool,
}

impl Usage {
    /// A use that may be anything.
    pub fn of(form: Form) -> Self {
        Self {
            form,
            is_call: true,
            escapes: true,
            is_constant: true,
        }
    }
}

/// A declaration as its language describes it. The reader adds its lines, digests and uses.
pub(crate) struct Draft<'t> {
    pub node: Node<'t>,
    pub declaration: Declaration,
    /// The nodes inside it that are declarations of their own, or comments between those.
    pub members: Vec<Node<'t>>,
    /// The lines that only a call of it runs, where those are not all its lines.
    pub body_lines: Option<Range<u32>>,
    /// Its statements run as its file loads or builds, so they count as its head.
    pub is_flat: bool,
    /// Where its own name stands in it, that is a use of another declaration.
    pub repeats_name: bool,
    /// Its comments are read by a program.
    pub keeps_comments: bool,
}

impl<'t> Draft<'t> {
    pub fn new(node: Node<'t>, kind: Kind, names: Vec<String>) -> Self {
        Self {
            node,
            declaration: Declaration {
                kind,
                names,
                ..Declaration::default()
            },
            members: Vec::new(),
            body_lines: None,
            is_flat: false,
            repeats_name: false,
            keeps_comments: false,
        }
    }

    pub fn named(node: Node<'t>, kind: Kind, name: &str) -> Self {
        Self::new(node, kind, vec![name.to_owned()])
    }

    /// Something whose meaning names do not show.
    pub fn effect(node: Node<'t>) -> Self {
        Self::new(node, Kind::Effect, Vec::new()).reaching(Reach::Loaders)
    }

    /// A holder of these members, which is known by its label.
    pub fn group(node: Node<'t>, label: &str, members: Vec<Node<'t>>) -> Self {
        let mut draft = Self::new(node, Kind::Group, Vec::new());
        draft.declaration.label = label.split_whitespace().collect();
        draft.members = members;
        draft
    }

    /// An import that binds `name`, or no name of its own.
    pub fn import(node: Node<'t>, name: Option<&str>, import: Import, scope: Scope) -> Self {
        let names = name.into_iter().map(String::from).collect();
        let mut draft = Self::new(node, Kind::Import, names).in_scope(scope);
        draft.declaration.import = Some(import);
        draft
    }

    pub fn reaching(mut self, reach: Reach) -> Self {
        self.declaration.reach = reach;
        self
    }

    pub fn in_scope(mut self, scope: Scope) -> Self {
        self.declaration.scope = scope;
        self
    }

    pub fn flat(mut self) -> Self {
        self.is_flat = true;
        self
    }

    /// Takes all that stands in `body` as its members.
    pub fn holding(mut self, body: Option<Node<'t>>) -> Self {
        self.members = body.into_iter().flat_map(Node::all_children).collect();
        self
    }
}

/// Whether a node is the whole body of a branch or a loop, and is no `block`.
pub(crate) fn is_bare_body(node: Node, block: &str) -> bool {
    const HOLDERS: &[&str] = &["if_statement", "for_statement", "while_statement"];
    let parent = node.parent();
    let is_body = parent.is(HOLDERS) && ["consequence", "body"].contains(&node.role());
    (is_body || parent.kind() == "else_clause") && node.kind() != block
}

/// Whether a list of words, parted by spaces, has this one.
pub(crate) fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// From the first of some nodes to the last.
pub(crate) fn lines_of<'t>(mut nodes: impl Iterator<Item = Node<'t>>) -> Option<Range<u32>> {
    let first = nodes.next()?;
    let last = nodes.last().unwrap_or(first);
    Some(first.lines().start..last.lines().end)
}

/// The last name in a path such as `a.b` or `a::b`, before any arguments.
pub(crate) fn last_name(text: &str) -> &str {
    let path = text.split(['(', '[', '<']).next().unwrap_or(text);
    path.rsplit(['.', ':', '@']).next().unwrap_or(path).trim()
}
