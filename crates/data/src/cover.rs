//! The paths and seeded faults that rows must meet, and whether some rows do. Z3 proposes them, and DuckDB decides.
//!
//! A fault at a boundary, or one that lifts a condition, shows only on a row that meets all other conditions. So the
//! faults ask for exactly the rows that a path alone would not.

use ctsel_base::error::Result;
use ctsel_base::term::Term;
use foldhash::HashMap;
use itertools::Itertools;

use super::duckdb::{Answer, Duck, as_row};
use super::emit::Emit;
use super::faults::{self, Fault};
use super::original;
use super::paths::{Path, Tracer};
use super::pipeline::{Pipeline, View};
use super::report::End;
use super::rows::{Dataset, Row};
use super::smt::{Finder, Found, Goal};
use super::tree::Query;

/// The most faults of one view that rows are sought for.
const MOST_FAULTS: usize = 400;

pub(super) enum Subject {
    Path(Path),
    Fault(Fault),
}

#[derive(Clone, PartialEq)]
pub(super) enum State {
    Open,
    Main,
    /// With the number of its case.
    Apart(usize),
    Impossible,
    Missed,
    Unknown(String),
}

pub(super) struct Target {
    pub view: usize,
    pub subject: Subject,
    pub state: State,
    /// Rows that have met it by themselves.
    pub proof: Option<Dataset>,
}

/// Rows that cannot stand with the main ones.
pub(super) struct Case {
    pub view: usize,
    pub crashes: bool,
    pub data: Dataset,
}

pub(super) struct Cover<'a> {
    pub pipeline: &'a Pipeline,
    pub duck: Duck,
    pub finder: Finder<'a>,
    pub targets: Vec<Target>,
    /// The main rows, in the pieces in which they came, each with the target that it came for.
    pub pieces: Vec<(Option<usize>, Dataset)>,
    pub cases: Vec<Case>,
    pub warnings: Vec<Vec<String>>,
    /// The views' results on the rows that were loaded last.
    results: (Dataset, HashMap<usize, Answer<Vec<Row>>>),
}

impl<'a> Cover<'a> {
    pub fn new(pipeline: &'a Pipeline, has_faults: bool) -> Result<Self> {
        let (mut duck, mut finder, mut targets) =
            (Duck::start(&[])?, Finder::new(pipeline)?, Vec::new());
        duck.create(
            pipeline
                .used_tables()
                .iter()
                .map(|&table| &pipeline.tables()[table]),
        )?;
        original::define(pipeline, &mut duck)?;
        let mut warnings = pipeline.views.iter().map(View::warnings).collect_vec();
        // Later views are built on earlier ones, and their rows serve those too.
        for (view, query) in pipeline.queries().collect_vec().into_iter().rev() {
            if let Err(cause) = duck.result(pipeline.tables(), query)? {
                warnings[view].push(format!("DuckDB cannot run it: {cause}"));
                continue;
            }
            let mut faults = if has_faults {
                faults::seed(query, pipeline.tables(), &mut duck)?
            } else {
                Vec::new()
            };
            if faults.len() > MOST_FAULTS {
                warnings[view].push(format!(
                    "rows are sought for the first {MOST_FAULTS} of {} seeded faults",
                    faults.len()
                ));
                faults.truncate(MOST_FAULTS);
            }
            let Tracer { paths, cuts, .. } = Tracer::run(
                &mut finder,
                query,
                pipeline.views[view].columns,
                pipeline.limits.paths,
            )?;
            let cut = |cut: &String| {
                format!(
                    "too many paths, so from here choices are covered one by one; {} raises the limit: {cut}",
                    Term::MaxPaths
                )
            };
            warnings[view].extend(cuts.first().map(cut));
            for subject in faults
                .into_iter()
                .map(Subject::Fault)
                .chain(paths.into_iter().map(Subject::Path))
            {
                let state = if matches!(&subject, Subject::Path(path) if path.end == End::Pruned) {
                    State::Impossible
                } else {
                    State::Open
                };
                targets.push(Target {
                    view,
                    subject,
                    state,
                    proof: None,
                });
            }
        }
        Ok(Self {
            pipeline,
            duck,
            finder,
            targets,
            pieces: Vec::new(),
            cases: Vec::new(),
            warnings,
            results: Default::default(),
        })
    }

    pub fn main(&self) -> Dataset {
        self.pieces
            .iter()
            .fold(Dataset::default(), |all, (_, piece)| all.with(piece))
    }

    pub fn query(&self, view: usize) -> &'a Query {
        self.pipeline.views[view]
            .query
            .as_ref()
            .expect("only views with a plan have targets")
    }

    pub fn crashes(&self, target: usize) -> bool {
        matches!(&self.targets[target].subject, Subject::Path(path) if path.crashes())
    }

    /// A view's result, with these rows loaded.
    pub fn result(&mut self, view: usize, data: &Dataset) -> Result<Answer<Vec<Row>>> {
        if let Err(cause) = self.duck.load(self.pipeline.tables(), data)? {
            return Ok(Err(cause));
        }
        if self.results.0 != *data {
            self.results = (data.clone(), HashMap::default());
        }
        if !self.results.1.contains_key(&view) {
            let query = self.query(view);
            let mut result = self.duck.result(self.pipeline.tables(), query)?;
            if result.is_ok() {
                result = original::result(&mut self.duck, &self.pipeline.views[view].name, query)?
                    .and_then(Result::err)
                    .map_or(result, Err);
            }
            self.results.1.insert(view, result);
        }
        Ok(self.results.1[&view].clone())
    }

    /// Whether DuckDB finds that these rows meet a target.
    pub fn holds(&mut self, target: usize, data: &Dataset) -> Result<bool> {
        let result = self.result(self.targets[target].view, data)?;
        if result.is_err() != self.crashes(target) {
            return Ok(false);
        }
        Ok(match &self.targets[target].subject {
            Subject::Path(path) => {
                let rows = Emit::lenient(self.pipeline.tables()).from(&path.rows());
                self.duck
                    .rows(&format!("SELECT {} FROM {rows} LIMIT 1", as_row([1])))?
                    .is_ok_and(|rows| !rows.is_empty())
            }
            Subject::Fault(fault) => {
                self.duck.result(self.pipeline.tables(), &fault.query)? != result
            }
        })
    }

    pub fn goal(&self, target: usize, is_observed: bool) -> Goal {
        let original = || self.query(self.targets[target].view).clone();
        match &self.targets[target].subject {
            Subject::Fault(fault) => Goal {
                differing: Some([original(), fault.query.clone()]),
                ..Goal::default()
            },
            Subject::Path(path) => Goal {
                reached: Some(path.rows()),
                differing: path
                    .relaxed
                    .clone()
                    .filter(|_| is_observed)
                    .map(|relaxed| [original(), relaxed]),
                onward: path.onward.clone(),
                crashes: path.crashes(),
            },
        }
    }

    /// Rows that meet a target by themselves, or else its last state.
    pub fn prove(&mut self, target: usize, is_observed: bool) -> Result<Result<Dataset, State>> {
        let (view, goal) = (self.targets[target].view, self.goal(target, is_observed));
        let mut cause = String::new();
        // Each try has other values.
        for _ in 0..2 {
            let data = match self.finder.find(view, &goal, &Dataset::default())? {
                Found::Rows(data) => data,
                other => return Ok(Err(self.state_without_rows(target, other))),
            };
            if self.holds(target, &data)? {
                self.targets[target].proof = Some(data.clone());
                return Ok(Ok(data));
            }
            cause = match self.result(view, &data)? {
                Ok(_) if goal.crashes => {
                    "DuckDB raises no error on Z3's rows, as when nothing reads the value".into()
                }
                Err(error) if !goal.crashes => format!("DuckDB refuses Z3's rows: {error}"),
                _ => match self.pipeline.views[view].notes.first() {
                    Some(note) => format!("DuckDB does not confirm Z3's rows; {note}"),
                    None => "DuckDB does not confirm Z3's rows".into(),
                },
            };
        }
        Ok(Err(State::Unknown(cause)))
    }

    pub fn state_without_rows(&self, target: usize, found: Found) -> State {
        let is_for_null = matches!(&self.targets[target].subject, Subject::Path(path) if path.end == End::DroppedForNull);
        match found {
            Found::Rows(_) => State::Missed,
            Found::None { is_proof: true, .. } => State::Impossible,
            // One row is enough to be NULL.
            Found::None { rows: 2.., .. } if is_for_null => State::Impossible,
            Found::None { rows, .. } => {
                State::Unknown(format!("no rows do it, with up to {rows} in each table"))
            }
            Found::Unknown(cause) => State::Unknown(cause),
        }
    }
}
