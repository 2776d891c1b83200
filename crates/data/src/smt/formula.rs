//! What must hold, and what should if it can.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashMap;
use itertools::Itertools;

use super::chars::{self, Speller};
use super::reading::{Fields, Reading, needed_links};
use super::terms::{FALSE, Sort, TRUE, Term, Terms};
use super::value::{Tuple, UnknownRow};
use crate::pipeline::Pipeline;
use crate::tree::Plan;

const MOST_TERMS: usize = 150_000;
const PRINTABLE: &str = "[ -~]+";
const TIDY: &str = "[a-z0-9]*";

/// The formula would be too large to solve.
pub(super) struct TooLarge;

/// Wishes are granted in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// The rows stay where the formula is exact, and break no other view.
    Sound,
    /// A row is left out.
    Few,
    /// A value is not NULL, not empty and not extreme.
    Plain,
    /// It differs from the values of other rows and columns, so rows neither meet nor hide each other by chance.
    Distinct,
    /// A text has no more fields than it needs.
    Short,
    /// It is the next of a series.
    Exact,
}

/// The values that have been given out. Those of a series never come again, so only the count tells of them.
#[derive(Default)]
pub(super) struct Fresh {
    pub count: i128,
    pub numbers: BTreeSet<i128>,
    pub texts: BTreeSet<String>,
}

/// The values that a variable takes where nothing speaks against them.
#[derive(Clone)]
pub(super) enum Series {
    Text {
        prefix: String,
        length: usize,
    },
    Uuid,
    Number {
        start: i128,
        step: i128,
        greatest: i128,
    },
}

pub(super) struct Formula<'a> {
    pub pipeline: &'a Pipeline,
    pub terms: Terms,
    pub fresh: &'a mut Fresh,
    pub fields: Fields,
    /// Whether each scan and each grouping gives one row of its own, with any values. A row of a plan stems from one
    /// row of each, so what cannot happen then cannot happen with any tables.
    pub is_loose: bool,
    pub tables: BTreeMap<usize, Vec<UnknownRow>>,
    pub relations: HashMap<Plan, Rc<Vec<Tuple>>>,
    pub readings: Vec<Reading>,
    /// The variables that stand for a value of the rows.
    pub values: BTreeMap<Term, Series>,
    /// Each holds once the term that owns it is in use, or always.
    facts: Vec<(Option<Term>, Term)>,
    wishes: Vec<(Option<Term>, Rank, Term)>,
}

/// A formula as Z3 is given it.
pub(super) struct Script {
    pub text: String,
    /// The names of the wishes of each rank.
    pub wishes: Vec<Vec<String>>,
    /// Each with the SMT-LIB that gives its value.
    pub variables: Vec<(Term, String)>,
    /// Whether texts are a fixed number of characters.
    pub is_spelt: bool,
}

impl<'a> Formula<'a> {
    pub fn new(pipeline: &'a Pipeline, fresh: &'a mut Fresh, fields: Fields) -> Self {
        let (terms, tables, relations, readings, values, facts, wishes) = Default::default();
        Self {
            pipeline,
            terms,
            fresh,
            fields,
            is_loose: false,
            tables,
            relations,
            readings,
            values,
            facts,
            wishes,
        }
    }

    pub fn require(&mut self, fact: Term) {
        self.facts.push((None, fact));
    }

    pub fn forbid(&mut self, fact: Term) {
        let opposite = self.terms.not(fact);
        self.require(opposite);
    }

    pub fn attach(&mut self, owner: Term, fact: Term) {
        self.facts.push((Some(owner), fact));
    }

    pub fn wish(&mut self, owner: Option<Term>, rank: Rank, wish: Term) {
        self.wishes.push((owner, rank, wish));
    }

    /// Wishes that a variable is a multiple of `unit`.
    pub fn wish_round(&mut self, variable: Term, unit: i128) {
        let rest = self.terms.by(variable, "mod", unit);
        let is_round = self.terms.is(rest, "=", 0);
        self.wish(Some(variable), Rank::Plain, is_round);
    }

    pub fn keep_within(&mut self, variable: Term, least: i128, greatest: i128) {
        let is_large_enough = self.terms.is(variable, ">=", least);
        let is_small_enough = self.terms.is(variable, "<=", greatest);
        self.attach(variable, is_large_enough);
        self.attach(variable, is_small_enough);
    }

    /// A variable for the length of a list.
    pub fn length(&mut self, least: i128, most: i128) -> Term {
        let length = self.terms.variable(Sort::Int);
        self.keep_within(length, least, most);
        length
    }

    pub fn expect_room(&self) -> Result<(), TooLarge> {
        if self.terms.len() > MOST_TERMS {
            Err(TooLarge)
        } else {
            Ok(())
        }
    }

    /// Only what the requirements reach is written. There is no script if they are plainly false.
    pub fn script(&mut self, has_wishes: bool, may_spell: bool) -> Option<Script> {
        let (mut reached, mut facts, mut wishes) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        loop {
            let before = reached.len();
            let links = needed_links(&self.readings, &self.terms, &reached);
            let is_used = |owner: &Option<Term>| owner.is_none_or(|owner| reached.contains(&owner));
            facts.extend(
                self.facts
                    .iter()
                    .filter(|it| is_used(&it.0))
                    .map(|it| it.1)
                    .chain(links.iter().map(|link| link.tie)),
            );
            let all_wishes = self
                .wishes
                .iter()
                .filter(|it| is_used(&it.0))
                .map(|it| (it.1, it.2))
                .chain(links.iter().map(|link| (Rank::Sound, link.is_exact)));
            wishes.extend(all_wishes.filter(|_| has_wishes));
            facts
                .iter()
                .chain(wishes.iter().map(|it| &it.1))
                .for_each(|&term| self.terms.reach(term, &mut reached));
            if reached.len() == before {
                break;
            }
        }
        if facts.contains(&FALSE) {
            return None;
        }
        let variables = reached
            .iter()
            .copied()
            .filter(|&term| self.terms.is_variable(term) && has_wishes)
            .collect_vec();
        let width = chars::width(&self.terms, &reached).filter(|_| may_spell);
        for (rank, wish) in self.wishes_for_values(&variables) {
            self.terms.reach(wish, &mut reached);
            wishes.insert((rank, wish));
        }
        let mut variables = variables
            .into_iter()
            .map(|term| (term, self.terms.name(term)))
            .collect_vec();
        if let Some(width) = width {
            let (speller, mut roots) = (Speller::run(&mut self.terms, &reached, width), Vec::new());
            facts = facts
                .iter()
                .map(|&fact| speller.of(fact))
                .chain(speller.facts.iter().copied())
                .collect();
            wishes = wishes
                .iter()
                .map(|&(rank, wish)| (rank, speller.of(wish)))
                .collect();
            for (variable, name) in &mut variables {
                let (value, codes) = speller.value(*variable);
                roots.extend(if codes.is_empty() {
                    std::slice::from_ref(variable)
                } else {
                    codes
                });
                *name = value;
            }
            reached.clear();
            roots.extend(facts.iter().chain(wishes.iter().map(|it| &it.1)));
            roots
                .into_iter()
                .for_each(|term| self.terms.reach(term, &mut reached));
        }
        wishes.retain(|(_, wish)| ![TRUE, FALSE].contains(wish));
        let mut text = self.terms.definitions(&reached);
        text.extend(
            facts
                .iter()
                .map(|&fact| format!("(assert {})\n", self.terms.name(fact))),
        );
        text.extend(wishes.iter().enumerate().map(|(at, wish)| {
            format!(
                "(declare-const w{at} Bool)(assert (=> w{at} {}))\n",
                self.terms.name(wish.1)
            )
        }));
        let ranks = wishes.iter().enumerate().chunk_by(|(_, wish)| wish.0);
        let wishes = ranks
            .into_iter()
            .map(|(_, wishes)| wishes.map(|(at, _)| format!("w{at}")).collect())
            .collect();
        Some(Script {
            text,
            wishes,
            variables,
            is_spelt: width.is_some(),
        })
    }

    fn wishes_for_values(&mut self, variables: &[Term]) -> Vec<(Rank, Term)> {
        /// Only so many values are avoided, which keeps the formula small.
        const MOST_AVOIDED: usize = 60;
        let (mut wishes, mut earlier) = (Vec::new(), Vec::new());
        for &variable in variables
            .iter()
            .filter(|it| self.values.contains_key(it))
            .collect_vec()
        {
            let (next, is_text) = (
                self.next_value(variable),
                self.terms.sort(variable) == Sort::String,
            );
            let Self { terms, fresh, .. } = self;
            let (next, used) = match is_text {
                true => (
                    terms.text(&next),
                    fresh
                        .texts
                        .iter()
                        .rev()
                        .take(MOST_AVOIDED)
                        .map(|it| terms.text(it))
                        .collect_vec(),
                ),
                false => (
                    terms.int(next.parse().unwrap_or(0i128)),
                    fresh
                        .numbers
                        .iter()
                        .rev()
                        .take(MOST_AVOIDED)
                        .map(|&it| terms.int(it))
                        .collect(),
                ),
            };
            let clashes = used
                .into_iter()
                .map(|value| terms.equal(variable, value))
                .collect_vec();
            let clashes = terms.any(clashes);
            wishes.extend([
                (Rank::Distinct, terms.not(clashes)),
                (Rank::Exact, terms.equal(variable, next)),
            ]);
            for &other in earlier
                .iter()
                .rev()
                .filter(|&&other| terms.sort(other) == terms.sort(variable))
                .take(6)
                .collect_vec()
            {
                let clash = terms.equal(variable, other);
                wishes.push((Rank::Distinct, terms.not(clash)));
            }
            earlier.push(variable);
        }
        wishes
    }

    /// The next value of a variable's series.
    pub fn next_value(&mut self, variable: Term) -> String {
        self.fresh.count += 1;
        match &self.values[&variable] {
            Series::Text { prefix, length } => {
                let text = format!("{prefix}{}", self.fresh.count);
                text[text.len().saturating_sub(*length)..].into()
            }
            Series::Uuid => format!("00000000-0000-4000-8000-{:012}", self.fresh.count),
            Series::Number {
                start,
                step,
                greatest,
            } => ((start + self.fresh.count * step) % greatest.saturating_add(1)).to_string(),
        }
    }

    /// A variable for a value of the rows.
    pub fn unknown(&mut self, series: Series) -> Term {
        let variable = self
            .terms
            .variable(if matches!(series, Series::Number { .. }) {
                Sort::Int
            } else {
                Sort::String
            });
        let plain = match series {
            Series::Text { .. } => vec![
                self.terms.matches(variable, PRINTABLE),
                self.terms.matches(variable, TIDY),
            ],
            Series::Uuid => Vec::new(),
            Series::Number { start, step, .. } => vec![
                self.terms.is(variable, ">", start - 2000 * step),
                self.terms.is(variable, "<", start + 100_000 * step),
                self.terms.is(variable, ">", 0),
            ],
        };
        plain
            .into_iter()
            .for_each(|wish| self.wish(Some(variable), Rank::Plain, wish));
        self.values.insert(variable, series);
        variable
    }
}
