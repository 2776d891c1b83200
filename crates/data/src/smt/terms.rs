//! SMT-LIB terms. Equal ones are shared, and plain logic is worked out here, which prunes most tuples of a join.

use std::collections::BTreeSet;
use std::fmt::Write;

use foldhash::HashMap;
use itertools::Itertools;

use super::language;
use super::literal::literal;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term(usize);

pub(super) const TRUE: Term = Term(0);
pub(super) const FALSE: Term = Term(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Sort {
    Bool,
    Int,
    Real,
    String,
    RegLan,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Variable(usize),
    Int(i128),
    Text(String),
    Language(String),
    /// With no arguments, the name is the whole term.
    Apply(String, Vec<Term>),
}

pub(super) struct Terms {
    nodes: Vec<(Node, Sort)>,
    ids: HashMap<Node, Term>,
    /// The declarations of functions of which nothing is known.
    functions: BTreeSet<String>,
}

impl Default for Terms {
    fn default() -> Self {
        let mut terms = Self {
            nodes: Vec::new(),
            ids: HashMap::default(),
            functions: BTreeSet::new(),
        };
        for name in ["true", "false"] {
            terms.apply(name, Sort::Bool, &[]);
        }
        terms
    }
}

impl Terms {
    fn add(&mut self, node: Node, sort: Sort) -> Term {
        *self.ids.entry(node).or_insert_with_key(|node| {
            self.nodes.push((node.clone(), sort));
            Term(self.nodes.len() - 1)
        })
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.nodes[term.0].0
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.nodes[term.0].1
    }

    pub fn is_variable(&self, term: Term) -> bool {
        matches!(self.node(term), Node::Variable(_))
    }

    pub fn variable(&mut self, sort: Sort) -> Term {
        self.add(Node::Variable(self.nodes.len()), sort)
    }

    pub fn int(&mut self, number: impl Into<i128>) -> Term {
        self.add(Node::Int(number.into()), Sort::Int)
    }

    pub fn text(&mut self, text: &str) -> Term {
        self.add(Node::Text(text.into()), Sort::String)
    }

    pub fn apply(&mut self, name: &str, sort: Sort, args: &[Term]) -> Term {
        self.add(Node::Apply(name.into(), args.into()), sort)
    }

    /// A function of which nothing is known, but that equal arguments give equal values.
    pub fn unknown(&mut self, name: &str, sort: Sort, args: &[Term]) -> Term {
        let sorts = args
            .iter()
            .map(|&arg| format!("{:?}", self.sort(arg)))
            .join(" ");
        let name = format!(
            "|{} {sorts} {sort:?}|",
            name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
        );
        self.functions
            .insert(format!("(declare-fun {name} ({sorts}) {sort:?})\n"));
        self.apply(&name, sort, args)
    }

    pub fn test(&mut self, name: &str, a: Term, b: Term) -> Term {
        if let (&Node::Int(a), &Node::Int(b)) = (self.node(a), self.node(b)) {
            let holds = [("<", a < b), ("<=", a <= b), (">", a > b), (">=", a >= b)]
                .into_iter()
                .find(|it| it.0 == name);
            return if holds.expect("numbers are compared by these").1 {
                TRUE
            } else {
                FALSE
            };
        }
        self.apply(name, Sort::Bool, &[a, b])
    }

    /// A comparison with a whole number.
    pub fn is(&mut self, a: Term, sign: &str, number: impl Into<i128>) -> Term {
        let mut number = self.int(number);
        if self.sort(a) == Sort::Real {
            number = self.apply("to_real", Sort::Real, &[number]);
        }
        if sign == "=" {
            self.equal(a, number)
        } else {
            self.test(sign, a, number)
        }
    }

    /// Arithmetic with a whole number.
    pub fn by(&mut self, a: Term, sign: &str, number: impl Into<i128>) -> Term {
        let number = self.int(number);
        self.apply(sign, Sort::Int, &[a, number])
    }

    pub fn not(&mut self, term: Term) -> Term {
        match (term, self.node(term)) {
            (TRUE, _) => FALSE,
            (FALSE, _) => TRUE,
            (_, Node::Apply(name, args)) if name == "not" => args[0],
            _ => self.apply("not", Sort::Bool, &[term]),
        }
    }

    fn junction(
        &mut self,
        name: &str,
        neutral: Term,
        parts: impl IntoIterator<Item = Term>,
    ) -> Term {
        let parts = parts
            .into_iter()
            .filter(|&part| part != neutral)
            .sorted()
            .dedup()
            .collect_vec();
        match parts[..] {
            [] => neutral,
            [decisive @ (TRUE | FALSE), ..] | [decisive] => decisive,
            _ => self.apply(name, Sort::Bool, &parts),
        }
    }

    pub fn all(&mut self, parts: impl IntoIterator<Item = Term>) -> Term {
        self.junction("and", TRUE, parts)
    }

    pub fn any(&mut self, parts: impl IntoIterator<Item = Term>) -> Term {
        self.junction("or", FALSE, parts)
    }

    pub fn unless(&mut self, holds: Term, exception: Term) -> Term {
        let is_usual = self.not(exception);
        self.all([holds, is_usual])
    }

    pub fn implies(&mut self, condition: Term, consequence: Term) -> Term {
        let is_not = self.not(condition);
        self.any([is_not, consequence])
    }

    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        match (self.node(a), self.node(b)) {
            _ if a == b => TRUE,
            (Node::Int(_), Node::Int(_)) | (Node::Text(_), Node::Text(_)) => FALSE,
            // The tags of a path are choices between numbers.
            (Node::Apply(name, args), Node::Int(_))
                if name == "ite" && matches!(self.node(args[1]), Node::Int(_)) =>
            {
                let [condition, then, otherwise] = [args[0], args[1], args[2]];
                let (then, otherwise) = (self.equal(then, b), self.equal(otherwise, b));
                self.choice(condition, then, otherwise)
            }
            _ if a.max(b) == FALSE => FALSE,
            _ => self.apply("=", Sort::Bool, &[a.min(b), a.max(b)]),
        }
    }

    pub fn choice(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        match (condition, then, otherwise) {
            (FALSE, ..) => otherwise,
            _ if condition == TRUE || then == otherwise => then,
            (_, TRUE, _) => self.any([condition, otherwise]),
            (_, FALSE, _) => self.unless(otherwise, condition),
            (_, _, FALSE) => self.all([condition, then]),
            _ => self.apply("ite", self.sort(then), &[condition, then, otherwise]),
        }
    }

    /// How many of the conditions hold.
    pub fn count(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        let (zero, one) = (self.int(0), self.int(1));
        let ones = conditions
            .into_iter()
            .filter(|&it| it != FALSE)
            .map(|it| self.choice(it, one, zero))
            .collect_vec();
        if ones.len() < 2 {
            ones.first().copied().unwrap_or(zero)
        } else {
            self.apply("+", Sort::Int, &ones)
        }
    }

    /// Whether text is in a language that is given as a pattern.
    pub fn matches(&mut self, text: Term, language: &str) -> Term {
        let language = self.add(Node::Language(language.into()), Sort::RegLan);
        self.apply("str.in_re", Sort::Bool, &[text, language])
    }

    /// Adds what a term is made of to `reached`.
    pub fn reach(&self, term: Term, reached: &mut BTreeSet<Term>) {
        let mut waiting = vec![term];
        while let Some(term) = waiting.pop() {
            if let (true, Node::Apply(_, args)) = (reached.insert(term), self.node(term)) {
                waiting.extend(args);
            }
        }
    }

    pub fn name(&self, term: Term) -> String {
        match self.node(term) {
            Node::Int(number @ ..0) => format!("(- {})", number.unsigned_abs()),
            Node::Int(number) => number.to_string(),
            Node::Text(text) => literal(text),
            Node::Language(pattern) => language::smt_lib(&language::parse(pattern)),
            Node::Apply(name, args) if args.is_empty() => name.clone(),
            _ => format!("t{}", term.0),
        }
    }

    pub fn definitions(&self, reached: &BTreeSet<Term>) -> String {
        let mut script = self.functions.iter().join("");
        for &term in reached {
            let _ = match &self.nodes[term.0] {
                (Node::Variable(_), sort) => {
                    writeln!(script, "(declare-const t{} {sort:?})", term.0)
                }
                (Node::Apply(name, args), sort) if !args.is_empty() => {
                    writeln!(
                        script,
                        "(define-fun t{} () {sort:?} ({name} {}))",
                        term.0,
                        args.iter().map(|&arg| self.name(arg)).format(" ")
                    )
                }
                _ => Ok(()),
            };
        }
        script
    }
}
