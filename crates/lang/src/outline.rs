//! A source file in the terms that all languages share.

use std::collections::BTreeSet;
use std::ops::Range;

/// The declarations of a file, their statements, and the names that they use.
#[derive(Debug, Default)]
pub struct Outline {
    /// Each stands before its members.
    pub declarations: Vec<Declaration>,
    /// The places of the declarations that no other holds.
    pub top: Vec<usize>,
    /// Each stands before those inside it.
    pub statements: Vec<Statement>,
    /// Sorted by name.
    pub uses: Vec<Use>,
    /// Whether its annotations are worked out as it loads.
    pub runs_notes: bool,
}

impl Outline {
    /// The uses of one name.
    pub fn uses_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Use> {
        let first = self.uses.partition_point(|found| *found.name < *name);
        self.uses[first..]
            .iter()
            .take_while(move |found| *found.name == *name)
    }
}

/// What a declaration is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Its body runs when it is called.
    Function,
    /// A class, a struct, an enum, an interface or an alias.
    Type,
    /// A constant, a variable, a field or a macro.
    Value,
    /// A name that is brought in from another module.
    Import,
    /// It only holds others: a namespace, an `impl`, or a condition outside any function.
    Group,
    /// Anything else outside a function.
    #[default]
    Effect,
}

/// Where a declaration's name means it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Scope {
    /// In its file alone.
    File,
    /// In its file, and where its module is imported.
    Module,
    /// After a dot, whatever stands before that.
    Member,
    /// Wherever it stands.
    #[default]
    Global,
}

/// Who may notice a declaration, besides the code that names it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Nobody.
    #[default]
    Names,
    /// All who use its owner, as with an operator, an override or a field.
    Owner,
    /// All who load or link its file.
    Loaders,
}

/// Something that stands outside any function.
#[derive(Debug, Clone, Default)]
pub struct Declaration {
    /// What it is.
    pub kind: Kind,
    /// The names that it binds. The first is the one to show.
    pub names: Vec<String>,
    /// What tells it from others of its kind and names, such as the type of an `impl`.
    pub label: String,
    /// Where those names mean it.
    pub scope: Scope,
    /// Who else may notice it.
    pub reach: Reach,
    /// The type that it is a member of.
    pub owner: Option<String>,
    /// The types that it derives from, but for those known to do nothing with their heirs.
    pub bases: Vec<String>,
    /// What it imports.
    pub import: Option<Import>,
    /// A decorator, an attribute or a macro hands it to code that may keep it or look into it.
    pub is_registered: bool,
    /// The runner runs it as a test.
    pub is_test: bool,
    /// It is compiled for tests only, though its file is not.
    pub is_test_code: bool,
    /// The compiler may run it.
    pub runs_at_compile_time: bool,
    /// A decorator looks as if it kept its result for later callers.
    pub is_memoised: bool,
    /// The names of the variables that it stores into, and that outlive a call of it.
    pub stores: Vec<String>,
    /// The grammar could not read some of it.
    pub has_error: bool,

    /// All its lines.
    pub lines: Range<u32>,
    /// The place of the declaration that holds it.
    pub parent: Option<usize>,
    /// The places of those that it holds.
    pub members: Vec<usize>,
    /// The place of the statement that stands for it. That one's own tokens are its head: all but
    /// its body, its members and its notes.
    pub root: usize,
    /// A digest of its docstring and annotations.
    pub notes: u64,
    /// What its body declares for all of a function, wherever in it that stands.
    pub bindings: BTreeSet<Binding>,
    /// The calls in its body.
    pub calls: Vec<Call>,
}

/// A call of a function by its name.
#[derive(Debug, Clone)]
pub struct Call {
    /// The name.
    pub name: Box<str>,
    /// The place of the innermost statement that holds it.
    pub statement: usize,
}

/// A local name, or a word such as `yield`, that holds for all of a function.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Binding {
    /// There is none for a word that changes what the function is.
    pub name: Option<String>,
    /// Tells it from the same name in a nested function.
    pub place: String,
}

/// What an import brings in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Import {
    /// The module, as it is written.
    pub path: String,
    /// The last name in that path. It is empty for a path such as `..`.
    pub module: String,
    /// The name in that module, or `*` for all of them. There is none for the module itself.
    pub original: Option<String>,
    /// The module is one of the standard library's, and does nothing by being imported.
    pub is_inert: bool,
}

/// A statement, which a test has reached if it has hit one of its lines.
#[derive(Debug, Clone, Default)]
pub struct Statement {
    /// With those of the statements inside it.
    pub lines: Range<u32>,
    /// A digest of its tokens, without the statements inside it.
    pub own: u64,
    /// A digest with them.
    pub whole: u64,
    /// The place of the statement that holds it. A declaration's root has none.
    pub parent: Option<usize>,
    /// The places of the statements inside it, block by block.
    pub blocks: Vec<Vec<usize>>,
    /// It holds for its whole block and does not run in its turn, so its lines say nothing.
    pub is_hoisted: bool,
}

/// How a name is written where it is used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Form {
    /// On its own.
    Bare,
    /// After a dot, and this name if there is one.
    Member(Box<str>),
    /// In a string, and after this name if that is a path.
    Text(Box<str>),
    /// It is imported from the module of this name.
    Imported(Box<str>),
    /// As the module of an import.
    Module,
}

/// The part of a declaration that a use stands in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// A signature, a decorator, a value or a list of bases.
    Head,
    /// A docstring or an annotation.
    Notes,
    /// A statement.
    Body,
}

/// One use of a name.
#[derive(Debug, Clone)]
pub struct Use {
    /// It is empty where a name is built at run time.
    pub name: Box<str>,
    /// How it is written.
    pub form: Form,
    /// The place of the declaration that holds it.
    pub holder: usize,
    /// The place of the innermost statement that holds it.
    pub statement: usize,
    /// Where in the declaration that is.
    pub part: Part,
    /// What it names is called here.
    pub is_call: bool,
    /// What it names is handed on as a value, so other code may look into it.
    pub escapes: bool,
    /// The compiler may work it out.
    pub is_constant: bool,
}
