//! What may not be as the user meant, and its words.

use std::fmt;

use ctsel_base::term::Term;
use ctsel_base::text::{counted, printable};

use super::note::{Cost, list};

/// Something about a plan that may not be as the user meant. `Display` words it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Warning {
    /// The globs of files to exclude match no line.
    NothingExcluded,
    /// The coverage that was given as a baseline has no line in common with the tests'.
    BaselineUnrelated,
    /// This pattern of tests in quarantine matches none. A test's name may come close to it.
    NoTestQuarantined {
        pattern: String,
        nearest: Option<String>,
    },
    /// So many tests that must run are in quarantine, and stay out.
    AlwaysOverruled(u64),
    /// These tests stay out because they need one that is in quarantine.
    NeedQuarantined(Vec<String>),
    /// No test fits this budget.
    NothingFits(Cost),
    /// To run every test in so many nights takes this budget, which is more than was given.
    RotationTooSlow { nights: u32, needed: String },
    /// The coverage names no commit, and is taken to be of this revision.
    CommitAssumed(String),
    /// These affected tests did not fit the budget.
    Cut(Vec<String>),
    /// The budget leaves these edits with none of their tests.
    CutEdits(Vec<String>),
    /// These affected tests are in quarantine.
    KeptOut(Vec<String>),
    /// These files of tests are new, so their tests are in no plan.
    NewTestFiles(Vec<String>),
    /// No test reads these changed parameters.
    Untested(Vec<String>),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NothingExcluded => write!(f, "{} sets no line aside", Term::Exclude),
            Self::BaselineUnrelated => write!(
                f,
                "the {} file sets no line aside; check that its paths are those of the tests",
                Term::Baseline
            ),
            Self::NoTestQuarantined { pattern, nearest } => {
                f.write_str(&no_match(Term::Never, pattern, nearest.as_deref()))
            }
            Self::AlwaysOverruled(tests) => write!(
                f,
                "{} keeps out {} that {} names",
                Term::Never,
                counted(*tests, "test"),
                Term::Always
            ),
            Self::NeedQuarantined(tests) => {
                let what = format!("left out for want of one that {} keeps out", Term::Never);
                list(f, tests, "test", what)
            }
            Self::NothingFits(budget) => write!(
                f,
                "the plan is empty: no test fits a {} of {budget}",
                Term::Budget
            ),
            Self::RotationTooSlow { nights, needed } => write!(
                f,
                "some tests get no turn: to run every test in {}, {} needs a {} of {needed}",
                counted(*nights, "night"),
                Term::Rotate,
                Term::Budget
            ),
            Self::CommitAssumed(revision) => write!(
                f,
                "the coverage names no commit, and is taken to be of {revision}; {} records one",
                Term::RecordCommit
            ),
            Self::Cut(tests) => list(f, tests, "affected test", "cut by the budget"),
            Self::CutEdits(places) => list(f, places, "edit", "left with no test by the budget"),
            Self::KeptOut(tests) => {
                let what = format!("kept out by {}", Term::Never);
                list(f, tests, "affected test", what)
            }
            Self::NewTestFiles(files) => {
                let what = format!("not in the plan, though {} runs them", Term::RunPlan);
                list(f, files, "new test file", what)
            }
            Self::Untested(names) => write!(
                f,
                "no test reads {}: {}",
                counted(names.len(), "changed parameter"),
                names.join(", ")
            ),
        }
    }
}

/// Says that an option's pattern matches no test.
pub(crate) fn no_match(option: Term, pattern: &str, nearest: Option<&str>) -> String {
    let hint = ctsel_base::text::did_you_mean(nearest);
    format!("{option} `{}` matches no test{hint}", printable(pattern))
}
