//! What one test is about.

use std::collections::BTreeMap;
use std::io::{self, Write};

use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::table::{Format, Table, write_json};
use ctsel_base::text::{counted, grouped, percent, place, printable, suggestion};
use ctsel_solve as solve;
use ctsel_solve::{Solver, Worth};
use itertools::Itertools;
use serde::Serialize;

use super::profile::{self, Lines};
use crate::index::{GroupId, Index, Outcome, TestId};
use crate::plan::{Plan, PlannedTest};
use crate::select::suite::Suite;
use crate::select::{Filters, Options};

/// How many directories, files and other tests are shown.
const SHOWN: usize = 5;

/// Where a test's lines lie.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Profile {
    /// The number of its lines.
    pub lines: u64,
    /// Its top directories.
    pub directories: Vec<Lines>,
    /// Its top files.
    pub files: Vec<Lines>,
}

/// Another test, beside the one that is explained.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Related {
    /// Its name.
    pub name: String,
    /// For a neighbour, the lines that both hit. For a stand-in, those that no earlier stand-in hits.
    pub lines: u64,
    /// For a neighbour, that as a share of the lines that either hits. For a stand-in, as a share of the test's.
    pub share: f64,
}

/// One run of a test.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PastRun {
    /// When the run began, in seconds since 1970.
    pub timestamp: Option<u64>,
    /// Its commit.
    pub commit: Option<String>,
    /// The test's time.
    pub seconds: Option<f64>,
    /// How the test ended.
    pub outcome: Outcome,
}

/// A test's part in a plan.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It is in the plan, at this place counted from 1.
    Planned {
        /// Its place.
        place: usize,
        /// Its entry.
        #[serde(flatten)]
        test: PlannedTest,
    },
    /// It is left out.
    LeftOut {
        /// The planned tests that hit its lines, the most first.
        stand_ins: Vec<Related>,
        /// Its lines that no planned test hits.
        uncovered_lines: u64,
    },
}

/// What a test is about.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TestExplanation {
    /// Its name.
    pub name: String,
    /// Its time, if that is known.
    pub seconds: Option<f64>,
    /// Its lines, with shared coverage.
    pub before: Profile,
    /// Its lines, without.
    pub after: Profile,
    /// The threshold on sharing that `after` has, if any.
    pub max_shared: Option<u32>,
    /// The lines that only it hits, as `file:first-last`.
    pub own_lines: Vec<String>,
    /// The tests most like it, by the lines of `after`, or of `before` if that has none.
    pub neighbours: Vec<Related>,
    /// Its runs, the oldest first.
    pub history: Vec<PastRun>,
    /// Its part in the plan, if one was given.
    pub plan: Option<Role>,
}

impl TestExplanation {
    /// Explains a test. If `filters` leave shared coverage in, `after` uses the suggested threshold.
    pub fn new(index: &Index, name: &str, filters: &Filters, plan: Option<&Plan>) -> Result<Self> {
        let coverage = index.coverage();
        let names = || coverage.tests().iter().map(String::as_str);
        let unknown = || {
            Error::usage(format!(
                "there is no test `{}`{}",
                printable(name),
                suggestion(name, names())
            ))
        };
        let test = coverage.test_id(name).ok_or_else(unknown)?.index();
        let options = Options {
            filters: Filters {
                never: Vec::new(),
                ..filters.clone()
            },
            ..Options::default()
        };
        let (suite, scopes) = rayon::join(
            || Suite::new(index, &options),
            || profile::before_and_after(index, filters),
        );
        let (mut suite, scopes) = (suite?, scopes?);
        let groups = coverage.groups_of(TestId::new(test));
        let [before, after] = scopes.each_ref().map(|scope| {
            let [directories, files] = profile::of_test(index, scope, test, SHOWN);
            Profile {
                lines: groups
                    .iter()
                    .map(|group| scope.weights[group.index()])
                    .sum(),
                directories,
                files,
            }
        });
        let own_lines = coverage
            .files()
            .iter()
            .zip(&scopes[0].counted_in_runs)
            .flat_map(|(file, counted)| {
                let is_own = move |group: GroupId| {
                    coverage.sharing()[group.index()] == 1 && groups.contains(group)
                };
                let runs = file
                    .runs()
                    .iter()
                    .zip(counted)
                    .filter(move |(run, lines)| **lines > 0 && is_own(run.group));
                runs.map(|(run, _)| place(file.path(), run.start..run.end))
            });
        let history = index
            .history
            .tests
            .get(name)
            .into_iter()
            .flatten()
            .map(|seen| {
                let run = &index.history.runs[seen.run as usize];
                PastRun {
                    timestamp: run.timestamp,
                    commit: run.commit.clone(),
                    seconds: seen.time.map(Micros::seconds),
                    outcome: seen.outcome,
                }
            });
        Ok(Self {
            name: name.to_owned(),
            seconds: index.times()[test].map(Micros::seconds),
            max_shared: scopes[1].max_shared,
            own_lines: own_lines.collect(),
            neighbours: neighbours(
                &mut suite,
                test,
                &scopes[usize::from(after.lines > 0)].weights,
            ),
            history: history.collect(),
            plan: plan.map(|plan| role(&mut suite, test, plan)),
            before,
            after,
        })
    }

    /// Prints the explanation. As CSV, it is the profile alone.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Json => write_json(self, out),
            Format::Csv => self.profile_table().write(format, out),
            _ => self.write_text(format, out),
        }
    }

    fn profile_table(&self) -> Table {
        let side = |lines: Option<&Lines>| {
            lines.map_or([String::new(), String::new()], |lines| {
                [lines.path.clone(), lines.lines.to_string()]
            })
        };
        let kinds = [
            (
                "directory",
                &self.before.directories,
                &self.after.directories,
            ),
            ("file", &self.before.files, &self.after.files),
        ];
        let rows = kinds.into_iter().flat_map(|(kind, before, after)| {
            (0..before.len()).map(move |at| {
                [kind.to_owned()]
                    .into_iter()
                    .chain(side(before.get(at)))
                    .chain(side(after.get(at)))
                    .collect()
            })
        });
        Table {
            header: vec![
                "top",
                "before filtering",
                "lines",
                "after filtering",
                "lines",
            ],
            text_columns: vec![0, 1, 3],
            rows: rows.collect(),
        }
    }

    fn write_text(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let time = self.seconds.map_or("no known time".into(), |seconds| {
            Micros::from_seconds(seconds).to_string()
        });
        let filter = self
            .max_shared
            .map(|most| format!(" with --max-shared {most}"))
            .unwrap_or_default();
        let lines = format!(
            "{}, and {} after filtering{filter}",
            counted(self.before.lines, "line"),
            grouped(self.after.lines)
        );
        format.paragraph(out, &format!("{}: {time}, {lines}", self.name))?;
        self.profile_table().write_section(format, out)?;
        let mut own = self.own_lines.iter().take(4 * SHOWN).join(", ");
        if self.own_lines.len() > 4 * SHOWN {
            own += &format!(", and {} more", self.own_lines.len() - 4 * SHOWN);
        }
        format.paragraph(
            out,
            &if own.is_empty() {
                "It hits no line alone.".into()
            } else {
                format!("Only it hits {own}")
            },
        )?;
        let related = |header, tests: &[Related]| {
            let rows = tests.iter().take(2 * SHOWN).map(|test| {
                vec![
                    test.name.clone(),
                    grouped(test.lines),
                    percent((test.share * 1e6) as u64, 1_000_000),
                ]
            });
            Table {
                header,
                text_columns: vec![0],
                rows: rows.collect(),
            }
        };
        related(
            vec!["nearest neighbour", "shared lines", "likeness"],
            &self.neighbours,
        )
        .write_section(format, out)?;
        let runs = self.history.iter().rev().take(2 * SHOWN).map(|run| {
            let time = run
                .seconds
                .map(|seconds| Micros::from_seconds(seconds).to_string())
                .unwrap_or_default();
            vec![
                super::date(run.timestamp),
                run.commit
                    .iter()
                    .flat_map(|id| id.chars().take(10))
                    .collect(),
                format!("{:?}", run.outcome).to_lowercase(),
                time,
            ]
        });
        Table {
            header: vec!["run", "commit", "outcome", "time"],
            text_columns: vec![0, 1, 2],
            rows: runs.collect(),
        }
        .write_section(format, out)?;
        match &self.plan {
            Some(Role::Planned { place, test }) => {
                let cause = test
                    .cause
                    .as_ref()
                    .map(|cause| format!(" ({cause})"))
                    .unwrap_or_default();
                format.paragraph(
                    out,
                    &format!(
                        "It is number {place} of the plan, on shard {}, for the reason {}{cause}. It adds {}.",
                        test.shard,
                        test.reason,
                        counted(test.new_lines, "line")
                    ),
                )
            }
            Some(Role::LeftOut {
                stand_ins,
                uncovered_lines,
            }) => {
                format.paragraph(
                    out,
                    &format!(
                        "The plan leaves it out. It misses {} of this test, and has {} for the rest.",
                        counted(*uncovered_lines, "line"),
                        counted(stand_ins.len(), "stand-in")
                    ),
                )?;
                related(vec!["stand-in", "lines", "share"], stand_ins).write_section(format, out)
            }
            None => Ok(()),
        }
    }
}

fn own_weights(suite: &Suite, test: usize, weights: &[u64]) -> BTreeMap<u32, u64> {
    suite
        .index
        .coverage()
        .groups_of(TestId::new(test))
        .iter()
        .map(|group| (group.0, weights[group.index()]))
        .collect()
}

fn neighbours(suite: &mut Suite, test: usize, weights: &[u64]) -> Vec<Related> {
    let all = (0..suite.problem.columns.len()).collect_vec();
    let sizes = suite.with_weights((0..).zip(weights.iter().copied()), |suite| {
        Worth::of_first_hits(&suite.problem).gains(&all)
    });
    let own = own_weights(suite, test, weights);
    let shared = suite.with_weights(own, |suite| {
        Worth::of_first_hits(&suite.problem).gains(&all)
    });
    let likeness = |other: usize| shared[other] / (sizes[test] + sizes[other] - shared[other]);
    let others = all
        .iter()
        .copied()
        .filter(|&other| other != test && shared[other] > 0.0);
    let nearest = others.k_smallest_by(SHOWN, |&a, &b| {
        likeness(b).total_cmp(&likeness(a)).then(a.cmp(&b))
    });
    nearest
        .map(|other| Related {
            name: suite.name(other).to_owned(),
            lines: shared[other] as u64,
            share: likeness(other),
        })
        .collect()
}

fn role(suite: &mut Suite, test: usize, plan: &Plan) -> Role {
    if let Some(at) = plan
        .tests
        .iter()
        .position(|planned| planned.name == suite.name(test))
    {
        return Role::Planned {
            place: at + 1,
            test: plan.tests[at].clone(),
        };
    }
    let planned = plan
        .tests
        .iter()
        .filter_map(|planned| suite.index.coverage().test_id(&planned.name))
        .map(TestId::index)
        .collect_vec();
    // The fewest tests explain it best, whatever they cost.
    suite
        .problem
        .columns
        .iter_mut()
        .for_each(|column| column.cost = 1);
    suite.with_weights(own_weights(suite, test, &suite.scope.weights), |suite| {
        let (all, mut worth) = (
            suite.problem.total_value(),
            Worth::of_first_hits(&suite.problem),
        );
        let order = solve::order(
            &suite.problem,
            &[],
            &[&planned],
            &Default::default(),
            Solver::Greedy,
        )
        .into_iter()
        .map(|other| (other, worth.take(other) as u64));
        let related = |(other, lines): (usize, u64)| Related {
            name: suite.name(other).to_owned(),
            lines,
            share: lines as f64 / all as f64,
        };
        let stand_ins = order
            .take_while(|&(_, lines)| lines > 0)
            .map(related)
            .collect_vec();
        Role::LeftOut {
            uncovered_lines: all - stand_ins.iter().map(|other| other.lines).sum::<u64>(),
            stand_ins,
        }
    })
}
