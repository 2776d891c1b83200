//! The gate's figures for each feature and rule.

use ctsel_base::amount::Share;
use ctsel_base::text::percent;
use itertools::Itertools;
use serde::Serialize;

use super::findings::{Findings, State};
use crate::logic::Cell;

/// How many gaps of each kind are listed for a rule.
const LISTED: usize = 20;

/// Required combinations, by what the runs say of them.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Counts {
    /// Some test passed, and none fails.
    pub passed: u64,
    /// Some test fails.
    pub failing: u64,
    /// No run counts.
    pub untested: u64,
    #[serde(skip)]
    passed_weight: f64,
    #[serde(skip)]
    weight: f64,
}

/// Where a feature stands.
#[derive(Debug, Serialize)]
pub struct FeatureStatus {
    /// Its name.
    pub name: String,
    /// Whether it may be released.
    pub passes: bool,
    /// The sum over its rules.
    #[serde(flatten)]
    pub counts: Counts,
    /// The share of the weight that has passed, rounded down.
    pub share: String,
    /// The share that it needs.
    pub threshold: String,
    /// Its rules.
    pub rules: Vec<RuleStatus>,
}

/// Where a rule stands.
#[derive(Debug, Serialize)]
pub struct RuleStatus {
    /// Its name.
    pub name: String,
    /// Its combinations.
    #[serde(flatten)]
    pub counts: Counts,
    /// The weightiest of the failing combinations.
    pub failing_combinations: Vec<String>,
    /// The weightiest of the untested ones.
    pub untested_combinations: Vec<String>,
    /// Some of the tests that fail.
    pub failing_tests: Vec<String>,
}

impl Counts {
    pub(super) fn add(&mut self, state: State, weight: f64) {
        match state {
            State::NotRequired => return,
            State::Passed => {
                (self.passed, self.passed_weight) = (self.passed + 1, self.passed_weight + weight)
            }
            State::Failing => self.failing += 1,
            State::Untested => self.untested += 1,
        }
        self.weight += weight;
    }

    /// The share of the weight that has passed, in billionths. It is whole only with no gap, however light.
    fn billionths(&self) -> u64 {
        const WHOLE: u64 = 1_000_000_000;
        let weighed =
            ((self.passed_weight / self.weight * WHOLE as f64).round() as u64).min(WHOLE - 1);
        if self.failing + self.untested == 0 {
            WHOLE
        } else {
            weighed
        }
    }

    fn reaches(&self, threshold: Share) -> bool {
        self.passed > 0 && self.billionths() >= threshold.ceil_of(1_000_000_000)
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            passed: a.passed + b.passed,
            failing: a.failing + b.failing,
            untested: a.untested + b.untested,
            passed_weight: a.passed_weight + b.passed_weight,
            weight: a.weight + b.weight,
        })
    }
}

impl Findings<'_> {
    pub(super) fn status(&self, at: usize) -> FeatureStatus {
        let (feature, own) = (
            &self.rules.features[at],
            self.rules.rules.iter().positions(|rule| rule.feature == at),
        );
        let rules = own.map(|rule| self.rule_status(rule)).collect_vec();
        let counts: Counts = rules.iter().map(|rule| rule.counts).sum();
        let unplaced = self
            .unplaced
            .iter()
            .filter(|it| self.rules.rules[it.0].feature == at)
            .count() as u64;
        let passes =
            counts.reaches(feature.threshold) && counts.failing + unplaced <= feature.most_failing;
        let share = percent(counts.billionths(), 1_000_000_000);
        FeatureStatus {
            name: feature.name.clone(),
            passes,
            counts,
            share,
            threshold: feature.threshold.to_string(),
            rules,
        }
    }

    fn rule_status(&self, at: usize) -> RuleStatus {
        let (rule, scope, space) = (
            &self.rules.rules[at],
            &self.requirements.scopes[at],
            &self.requirements.space,
        );
        let (mut counts, mut weights, mut next) = (Counts::default(), Vec::new(), Vec::new());
        // The weightiest failing and untested combinations so far, in order.
        let mut listed: [Vec<(f64, usize, usize)>; 2] = Default::default();
        for set in scope.sets.clone() {
            weights.clear();
            weights.push(rule.risk);
            for &member in space.members(set) {
                next.clear();
                weights.iter().for_each(|weight| {
                    next.extend(
                        self.requirements.weights[usize::from(member)]
                            .iter()
                            .map(|factor| weight * factor),
                    )
                });
                std::mem::swap(&mut weights, &mut next);
            }
            for (combination, &weight) in space.combinations(set).zip(&weights) {
                let state = self.states[combination];
                counts.add(state, weight);
                let list = &mut listed[usize::from(state == State::Untested)];
                if matches!(state, State::Failing | State::Untested)
                    && list.get(LISTED - 1).is_none_or(|last| weight > last.0)
                {
                    list.insert(
                        list.partition_point(|other| other.0 >= weight),
                        (weight, set, combination),
                    );
                    list.truncate(LISTED);
                }
            }
        }
        let spelt = |&(_, set, combination): &(f64, usize, usize)| {
            let mut cells = Vec::new();
            space.decode(set, combination, &mut cells);
            let place =
                |cell: &(usize, Cell)| scope.views.iter().position(|view| view.parameter == cell.0);
            let named = cells
                .iter()
                .filter(|cell| place(cell).is_some())
                .sorted_by_key(|cell| place(cell));
            named
                .map(|&cell| self.requirements.model.spell(&[cell]))
                .join(", ")
        };
        let [failing_combinations, untested_combinations] =
            listed.map(|list| list.iter().map(spelt).collect());
        let failures = self
            .failures
            .iter()
            .map(|it| (it.0, &it.1))
            .chain(self.unplaced.iter().map(|it| (it.0, &it.1)));
        let failing_tests = failures
            .filter(|it| it.0 == at)
            .map(|it| it.1.clone())
            .dedup()
            .take(LISTED)
            .collect();
        RuleStatus {
            name: rule.name.clone(),
            counts,
            failing_combinations,
            untested_combinations,
            failing_tests,
        }
    }
}
