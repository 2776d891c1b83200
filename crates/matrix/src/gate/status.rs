//! The gate's figures, and how they are printed.

use std::io::{self, Write};

use ctsel_base::amount::Share;
use ctsel_base::table::{Format, Table, write_json};
use ctsel_base::text::{counted, grouped, percent};
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use super::check::{Check, State};
use super::closing::Closing;
use crate::Layout;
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

impl Check<'_> {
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

    /// The verdict in one line.
    pub fn summary(&self) -> String {
        match &self
            .features
            .iter()
            .filter(|feature| !feature.passes)
            .map(|feature| &feature.name)
            .collect_vec()[..]
        {
            [] => format!(
                "the gate is open for {}",
                counted(self.features.len(), "feature")
            ),
            blocked => format!(
                "the release is blocked by {}",
                ctsel_base::text::some_of(blocked)
            ),
        }
    }

    /// Prints each feature's figures, its gaps, and the runs that close them.
    pub fn write(&self, closing: &Closing, format: Format, out: &mut dyn Write) -> io::Result<()> {
        if format == Format::Json {
            return write_json(
                &json!({"passes": self.passes(), "features": self.features, "runs": closing.as_json()}),
                out,
            );
        }
        let number = |count: u64| {
            if format == Format::Csv {
                count.to_string()
            } else {
                grouped(count)
            }
        };
        let row = |it: &FeatureStatus| {
            let Counts {
                passed,
                failing,
                untested,
                ..
            } = it.counts;
            let verdict = if it.passes { "passes" } else { "blocked" };
            vec![
                it.name.clone(),
                verdict.into(),
                number(passed),
                number(failing),
                number(untested),
                it.share.clone(),
                it.threshold.clone(),
            ]
        };
        let header = vec![
            "feature", "verdict", "passed", "failing", "untested", "share", "needed",
        ];
        let figures = Table {
            header,
            text_columns: vec![0, 1],
            rows: self.features.iter().map(row).collect(),
        };
        if format == Format::Csv {
            return figures.write(format, out);
        }
        figures.write_section(format, out)?;
        let mut gaps = Table {
            header: vec!["feature", "rule", "state", "what"],
            text_columns: vec![0, 1, 2, 3],
            rows: Vec::new(),
        };
        for (feature, rule) in self
            .features
            .iter()
            .flat_map(|feature| feature.rules.iter().map(move |rule| (feature, rule)))
        {
            let Counts {
                failing, untested, ..
            } = rule.counts;
            for (state, listed, count) in [
                ("failing test", &rule.failing_tests, 0),
                ("failing", &rule.failing_combinations, failing),
                ("untested", &rule.untested_combinations, untested),
            ] {
                let more = (count > listed.len() as u64)
                    .then(|| format!("and {} more", grouped(count - listed.len() as u64)));
                let row = |what: String| {
                    vec![feature.name.clone(), rule.name.clone(), state.into(), what]
                };
                gaps.rows
                    .extend(listed.iter().cloned().chain(more).map(row));
            }
        }
        gaps.write_section(format, out)?;
        if closing.is_empty() {
            return Ok(());
        }
        format.paragraph(
            out,
            &format!("{} would close the gaps:", counted(closing.len(), "run")),
        )?;
        if format == Format::Markdown {
            closing.as_table().write(format, out)
        } else {
            closing.write(Layout::Text, out)
        }
    }
}
