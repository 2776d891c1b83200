//! Rewrites texts as a fixed number of character codes.
//!
//! Z3's theory of strings often gives up on slices, digits and concatenation, which are easy as arithmetic. What this
//! finds is a true solution, but finding none proves nothing of longer texts.

use std::collections::BTreeSet;

use foldhash::HashMap;
use itertools::Itertools;
use regex_syntax::hir::{Hir, HirKind};

use super::language;
use super::terms::{FALSE, Node, Sort, TRUE, Term, Terms};

/// It fills the places after a text. It comes before the tab, so shorter texts sort first.
const END: u32 = 8;
const LEAST_WIDTH: usize = 6;
/// The characters beyond those that the constants need.
const SPARE: usize = 3;
const GREATEST_WIDTH: usize = 100;
const MOST_DIGITS: usize = 9;

type Chars = Vec<Term>;

pub(super) struct Speller<'a> {
    terms: &'a mut Terms,
    width: usize,
    end: Term,
    scalars: HashMap<Term, Term>,
    texts: HashMap<Term, Chars>,
    /// What makes the codes a text.
    pub facts: Vec<Term>,
}

/// How many characters a variable gets, if these terms are worth rewriting.
pub(super) fn width(terms: &Terms, reached: &BTreeSet<Term>) -> Option<usize> {
    let (mut least_lengths, mut has_text) = (HashMap::<Term, usize>::default(), false);
    let number = |term: &Term| {
        if let &Node::Int(number) = terms.node(*term) {
            number.max(0) as usize
        } else {
            0
        }
    };
    for &term in reached {
        has_text |= terms.is_variable(term) && terms.sort(term) == Sort::String;
        let length = match terms.node(term) {
            Node::Text(text) if text.contains(|c| u32::from(c) <= END) => return None,
            Node::Text(text) => text.chars().count(),
            Node::Language(pattern) => language::parse(pattern)
                .properties()
                .minimum_len()
                .unwrap_or(0),
            Node::Apply(name, args) if name == "str.substr" => number(&args[1])
                .saturating_add(number(&args[2]))
                .min(GREATEST_WIDTH),
            Node::Apply(name, args) if name == "str.++" || name == "ite" => {
                let lengths = args
                    .iter()
                    .map(|arg| least_lengths.get(arg).copied().unwrap_or(0));
                if name == "ite" {
                    lengths.max().unwrap_or(0)
                } else {
                    lengths.sum()
                }
            }
            _ => 0,
        };
        least_lengths.insert(term, length.min(GREATEST_WIDTH));
    }
    let width = LEAST_WIDTH.max(least_lengths.into_values().max()? + SPARE);
    (has_text && width <= GREATEST_WIDTH).then_some(width)
}

impl<'a> Speller<'a> {
    /// Rewrites `reached`, which holds the parts of all its terms.
    pub fn run(terms: &'a mut Terms, reached: &BTreeSet<Term>, width: usize) -> Self {
        let (end, (scalars, texts, facts)) = (terms.int(END), Default::default());
        let mut this = Self {
            terms,
            width,
            end,
            scalars,
            texts,
            facts,
        };
        for &term in reached {
            if this.terms.sort(term) == Sort::String {
                let text = this.text(term);
                this.texts.insert(term, text);
            } else {
                let scalar = this.scalar(term);
                this.scalars.insert(term, scalar);
            }
        }
        this
    }

    /// What stands for a term that is no text.
    pub fn of(&self, term: Term) -> Term {
        self.scalars[&term]
    }

    /// The SMT-LIB that gives a variable's value, and the terms in it.
    pub fn value(&self, variable: Term) -> (String, &[Term]) {
        let Some(codes) = self.texts.get(&variable) else {
            return (self.terms.name(variable), &[]);
        };
        let char = |&code: &Term| {
            format!(
                "(ite (= {0} {END}) \"\" (str.from_code {0}))",
                self.terms.name(code)
            )
        };
        (
            format!("(str.++ {})", codes.iter().map(char).join(" ")),
            codes,
        )
    }

    fn at(&self, text: &[Term], place: usize) -> Term {
        text.get(place).copied().unwrap_or(self.end)
    }

    fn is_char(&mut self, code: Term) -> Term {
        self.terms.test(">", code, self.end)
    }

    fn is_within(&mut self, code: Term, ranges: &[(char, char)]) -> Term {
        let within = |&(first, last): &(char, char)| {
            let ends = [
                self.terms.is(code, ">=", u32::from(first).max(END + 1)),
                self.terms.is(code, "<=", u32::from(last)),
            ];
            self.terms.all(ends)
        };
        let options = ranges.iter().map(within).collect_vec();
        self.terms.any(options)
    }

    fn either(&mut self, condition: Term, then: &[Term], otherwise: &[Term]) -> Chars {
        let places = 0..then.len().max(otherwise.len());
        places
            .map(|place| {
                self.terms
                    .choice(condition, self.at(then, place), self.at(otherwise, place))
            })
            .collect()
    }

    fn equal(&mut self, a: &[Term], b: &[Term]) -> Term {
        // Once both have ended, the rest is equal too.
        let places = 0..a.len().max(b.len()).min(a.len().min(b.len()) + 1);
        let parts = places
            .map(|place| self.terms.equal(self.at(a, place), self.at(b, place)))
            .collect_vec();
        self.terms.all(parts)
    }

    fn starts_with(&mut self, text: &[Term], start: &[Term]) -> Term {
        let agrees = |(place, &code): (usize, &Term)| {
            let (is_char, equal) = (
                self.is_char(code),
                self.terms.equal(self.at(text, place), code),
            );
            self.terms.implies(is_char, equal)
        };
        let parts = start.iter().enumerate().map(agrees).collect_vec();
        self.terms.all(parts)
    }

    fn unknown(&mut self, mut code: impl FnMut(&mut Terms, usize) -> Term) -> Chars {
        let codes = (0..self.width)
            .map(|place| code(self.terms, place))
            .collect_vec();
        for (place, &code) in codes.iter().enumerate() {
            let (is_char, is_next) = (self.is_char(code), self.is_char(self.at(&codes, place + 1)));
            let (least, most) = (
                self.terms.test(">=", code, self.end),
                self.terms.is(code, "<=", 0x2ffff),
            );
            self.facts
                .extend([least, most, self.terms.implies(is_next, is_char)]);
        }
        codes
    }

    fn flat(&self, args: &[Term]) -> Vec<Term> {
        args.iter()
            .flat_map(|arg| {
                self.texts
                    .get(arg)
                    .cloned()
                    .unwrap_or_else(|| vec![self.of(*arg)])
            })
            .collect()
    }

    fn text(&mut self, term: Term) -> Chars {
        let (name, args) = match self.terms.node(term).clone() {
            Node::Text(text) => {
                return text.chars().map(|c| self.terms.int(u32::from(c))).collect();
            }
            Node::Apply(name, args) => (name, args),
            _ => return self.unknown(|terms, _| terms.variable(Sort::Int)),
        };
        let texts = args
            .iter()
            .filter_map(|arg| self.texts.get(arg).cloned())
            .collect_vec();
        match &*name {
            "ite" => self.either(self.of(args[0]), &texts[0], &texts[1]),
            "str.++" => texts
                .into_iter()
                .fold(Chars::new(), |whole, part| self.joined(&whole, &part)),
            "str.substr" => {
                let mut rest = Chars::new();
                for start in 0..texts[0].len() {
                    let is_start = self.terms.is(self.of(args[1]), "=", start as u64);
                    rest = self.either(is_start, &texts[0][start..], &rest);
                }
                if !matches!(self.terms.node(args[2]), Node::Apply(name, of) if name == "str.len" && of[0] == args[0])
                {
                    for (place, code) in rest.iter_mut().enumerate() {
                        let is_kept = self.terms.is(self.of(args[2]), ">", place as u64);
                        *code = self.terms.choice(is_kept, *code, self.end);
                    }
                }
                rest.into_iter()
                    .take_while(|&code| code != self.end)
                    .collect()
            }
            "str.from_int" => {
                let digits = self.unknown(|terms, _| terms.variable(Sort::Int));
                let (number, is_plain) = (
                    self.number(&digits),
                    self.matches(&digits, "0|[1-9][0-9]{0,8}"),
                );
                self.facts
                    .extend([self.terms.equal(number, self.of(args[0])), is_plain]);
                digits
            }
            "|lower String String|" => self.shifted(&texts[0], ('A', 'Z'), "+"),
            "|upper String String|" => self.shifted(&texts[0], ('a', 'z'), "-"),
            _ => {
                let args = self.flat(&args);
                self.unknown(|terms, place| {
                    terms.unknown(&format!("{name} {place}"), Sort::Int, &args)
                })
            }
        }
    }

    /// The text with these letters in the other case.
    fn shifted(&mut self, text: &[Term], letters: (char, char), sign: &str) -> Chars {
        let shifted = |&code: &Term| {
            let (is_letter, other) = (
                self.is_within(code, &[letters]),
                self.terms.by(code, sign, b'a' - b'A'),
            );
            self.terms.choice(is_letter, other, code)
        };
        text.iter().map(shifted).collect()
    }

    fn joined(&mut self, first: &[Term], second: &[Term]) -> Chars {
        let mut whole = second.to_vec();
        let room = self.width.max(first.len()).max(second.len());
        for (place, &code) in first.iter().enumerate().rev() {
            let (is_char, kept) = (self.is_char(code), room + 1 - place);
            let longer = [code].into_iter().chain(whole).take(kept).collect_vec();
            whole = self.either(is_char, &longer, &second[..second.len().min(kept)]);
        }
        self.facts
            .push(self.terms.equal(self.at(&whole, room), self.end));
        whole.truncate(room);
        whole
    }

    /// The value of a text that is known to be digits.
    fn number(&mut self, digits: &[Term]) -> Term {
        digits
            .iter()
            .take(MOST_DIGITS)
            .fold(self.terms.int(0), |before, &code| {
                let (tens, digit, is_char) = (
                    self.terms.by(before, "*", 10),
                    self.terms.by(code, "-", b'0'),
                    self.is_char(code),
                );
                let longer = self.terms.apply("+", Sort::Int, &[tens, digit]);
                self.terms.choice(is_char, longer, before)
            })
    }

    fn scalar(&mut self, term: Term) -> Term {
        let (Node::Apply(name, args), sort) =
            (self.terms.node(term).clone(), self.terms.sort(term))
        else {
            return term;
        };
        let texts = args
            .iter()
            .filter_map(|arg| self.texts.get(arg).cloned())
            .collect_vec();
        let options = match (&*name, &texts[..]) {
            (_, []) => return self.terms.apply(&name, sort, &self.flat(&args)),
            ("=", [a, b]) => vec![self.equal(a, b)],
            ("str.prefixof", [start, text]) => vec![self.starts_with(text, start)],
            ("str.suffixof", [end, text]) => (0..=text.len())
                .map(|place| self.equal(&text[place..], end))
                .collect(),
            ("str.contains", [text, part]) => (0..=text.len())
                .map(|at| self.starts_with(&text[at..], part))
                .collect(),
            ("str.in_re", [text])
                if let Node::Language(pattern) = self.terms.node(args[1]).clone() =>
            {
                vec![self.matches(text, &pattern)]
            }
            ("str.<" | "str.<=", [a, b]) => {
                let if_equal = if name == "str.<" { FALSE } else { TRUE };
                return (0..a.len().max(b.len()))
                    .rev()
                    .fold(if_equal, |later, place| {
                        let (a, b) = (self.at(a, place), self.at(b, place));
                        let (is_equal, is_less) =
                            (self.terms.equal(a, b), self.terms.test("<", a, b));
                        self.terms.choice(is_equal, later, is_less)
                    });
            }
            ("str.indexof", [text, part]) => {
                return (0..=text.len())
                    .rev()
                    .fold(self.terms.int(-1), |later, place| {
                        let (is_here, place) = (
                            self.starts_with(&text[place..], part),
                            self.terms.int(place as u64),
                        );
                        self.terms.choice(is_here, place, later)
                    });
            }
            ("str.len", [text]) => {
                let chars = text.iter().map(|&code| self.is_char(code)).collect_vec();
                return self.terms.count(chars);
            }
            ("str.to_int", [text]) => return self.number(text),
            _ => return self.terms.unknown(&name, sort, &self.flat(&args)),
        };
        self.terms.any(options)
    }

    fn matches(&mut self, text: &[Term], pattern: &str) -> Term {
        let starts = (0..=text.len())
            .map(|place| if place == 0 { TRUE } else { FALSE })
            .collect();
        let ends = self.after(text, &language::parse(pattern), starts);
        let is_whole = |(place, is_end): (usize, Term)| {
            let has_more = self.is_char(self.at(text, place));
            self.terms.unless(is_end, has_more)
        };
        let options = ends.into_iter().enumerate().map(is_whole).collect_vec();
        self.terms.any(options)
    }

    /// For each place: whether a match ends there, given whether one may start there.
    fn after(&mut self, text: &[Term], language: &Hir, starts: Vec<Term>) -> Vec<Term> {
        match language.kind() {
            HirKind::Empty | HirKind::Look(_) => starts,
            HirKind::Literal(word) => String::from_utf8_lossy(&word.0)
                .chars()
                .fold(starts, |starts, c| self.step(text, &[(c, c)], &starts)),
            HirKind::Class(class) => self.step(text, &language::ranges(class), &starts),
            HirKind::Capture(group) => self.after(text, &group.sub, starts),
            HirKind::Concat(parts) => parts
                .iter()
                .fold(starts, |starts, part| self.after(text, part, starts)),
            HirKind::Alternation(parts) => {
                parts.iter().fold(vec![FALSE; starts.len()], |ends, part| {
                    let more = self.after(text, part, starts.clone());
                    self.union(&ends, &more)
                })
            }
            HirKind::Repetition(it) => {
                let mut last =
                    (0..it.min).fold(starts, |starts, _| self.after(text, &it.sub, starts));
                let mut ends = last.clone();
                if let (None, HirKind::Class(class)) = (it.max, it.sub.kind()) {
                    for (place, &code) in text.iter().enumerate() {
                        let parts = [ends[place], self.is_within(code, &language::ranges(class))];
                        let goes_on = self.terms.all(parts);
                        ends[place + 1] = self.terms.any([ends[place + 1], goes_on]);
                    }
                    return ends;
                }
                for _ in it.min..it.max.unwrap_or(it.min + text.len() as u32) {
                    last = self.after(text, &it.sub, last);
                    ends = self.union(&ends, &last);
                }
                ends
            }
        }
    }

    fn step(&mut self, text: &[Term], ranges: &[(char, char)], starts: &[Term]) -> Vec<Term> {
        let goes_on = |(&code, &is_start): (&Term, &Term)| {
            let fits = self.is_within(code, ranges);
            self.terms.all([is_start, fits])
        };
        [FALSE]
            .into_iter()
            .chain(text.iter().zip(starts).map(goes_on))
            .collect()
    }

    fn union(&mut self, a: &[Term], b: &[Term]) -> Vec<Term> {
        a.iter()
            .zip(b)
            .map(|(&a, &b)| self.terms.any([a, b]))
            .collect()
    }
}
