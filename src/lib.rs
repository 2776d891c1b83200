//! Decides which tests to run, from per-test coverage and run times.
//!
//! [`Inputs`] reads coverage and results into an [`Index`]. [`select`] and [`rank`] turn an index into a [`Plan`].
//!
//! ```
//! use ctsel::{Goal, Inputs, Options};
//!
//! let inputs = Inputs::new(["fixtures/click/per-test.info.zst"]).with_results("fixtures/click/durations.csv");
//! let index = inputs.read(&())?.index;
//! let plan = ctsel::select(&index, Goal::Budget("10%".parse()?), &Options::default())?;
//! assert!(plan.lines_covered * 10 > plan.lines_total * 9);
//! plan.write(ctsel::Format::Text, &mut std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - [`CoverageBuilder`] takes coverage from memory, and [`Index::save`] stores it.
//! - [`Filters`] say which lines count. [`Stats`], [`TestExplanation`], [`LineExplanation`] and [`html_report`]
//!   show what the coverage means.
//! - [`select_changed`] selects for a [`Change`], and [`Audit`] holds plans against full runs.
//! - [`Index::stamp`] settles which commit a run is of, and [`Index::update`] folds it in. A [`LockedIndex`] does that
//!   in a file that others update too.
//! - [`Scheduler`] writes job definitions.
//! - [`config`] selects for a change of configuration.
//! - [`matrix`] makes covering arrays, and gates a release on the configurations that passed.
//! - [`data`] makes test rows for SQL pipelines.
//! - [`solve`] is the solver alone, for requirements other than lines.
//!
//! The library neither prints nor exits. It works on the current rayon pool, and no answer depends on the pool's size.

pub use ctsel_base::amount::{Micros, Share};
pub use ctsel_base::error::{BadInput, Error, Result};
pub use ctsel_base::progress::Progress;
pub use ctsel_base::table::Format;
#[cfg(feature = "config")]
#[doc(inline)]
pub use ctsel_config as config;
pub use ctsel_core::change::{Change, Rules};
pub use ctsel_core::cluster::{Job, Scheduler};
pub use ctsel_core::index::{
    Coverage, CoverageBuilder, GroupId, GroupSet, Index, LAST_LINE, LockedIndex, Outcome, Run,
    SourceFile, SourcePath, Stamp, TestId, UncommittedEdits, Update, UpdateNote, Updated,
};
pub use ctsel_core::plan::{
    Bound, ChangeReport, Comparison, ConfigReport, Cost, Limit, MOST_SHARDS, Move, Note, Objective,
    Plan, PlannedTest, Reason, Rung, SetAside, Warning,
};
pub use ctsel_core::read::{Inputs, Loaded};
#[cfg(feature = "html")]
pub use ctsel_core::report::html_report;
pub use ctsel_core::report::{
    Audit, AuditedRun, Caught, Contained, Duplicates, Export, FlakyTest, LineExplanation, Lines,
    PastRun, Profile, Reaching, Related, Role, SharedLines, Stats, TestExplanation,
};
pub use ctsel_core::select::{
    Baseline, Budget, Filters, Goal, MaxShared, Minimize, Options, Rotation, Shards, Together,
    rank, select, select_changed,
};
/// ```no_run
/// use ctsel::data::{Options, Pipeline};
///
/// let pipeline = Pipeline::open(&["pipeline.sql".into()], &Options::default())?;
/// let rows = pipeline.generate()?;
/// rows.save("test-data".as_ref())?;
/// println!("{}", rows.report.summary().join("\n"));
/// # Ok::<(), ctsel::Error>(())
/// ```
#[cfg(feature = "data")]
#[doc(inline)]
pub use ctsel_data as data;
/// ```
/// use ctsel::matrix::{Model, Options, Syntax};
///
/// let text = "OS: linux, mac, windows\nBrowser: firefox, safari\nDB: postgres, sqlite
///             IF [Browser] = \"safari\" THEN [OS] = \"mac\";";
/// let model = Model::parse("model", text, Syntax::default())?;
/// let array = model.generate(&Options::default())?;
/// assert_eq!(array.write(ctsel::matrix::Layout::Text, &mut std::io::stdout())?, 7);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "matrix")]
#[doc(inline)]
pub use ctsel_matrix as matrix;
/// ```
/// use ctsel::solve::{Column, Problem, Question, Row, RowSet, Solver};
///
/// let column = |rows: &[u32], cost| Column { rows: RowSet::from_sorted(rows.to_vec()), cost, ..Column::default() };
/// let problem = Problem {
///     rows: vec![Row { weight: 1, demand: 1 }; 3],
///     columns: vec![column(&[0, 1], 2), column(&[0, 1, 2], 9), column(&[2], 1)],
///     setups: Vec::new(),
/// };
/// let solution = problem.solve(&Question::LeastCost(problem.total_value()), Solver::default()).unwrap();
/// assert_eq!(problem.cost_of(&solution.columns()), 3);
/// ```
#[doc(inline)]
pub use ctsel_solve as solve;
pub use ctsel_solve::Solver;
#[cfg(any(feature = "matrix", feature = "data"))]
pub use ctsel_sql::Dialect;
