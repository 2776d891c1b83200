//! One `<testsuite>`, and what its cases mean together.
//!
//! The format has no word for a retry, nor for what a suite stands for. Both follow from the runner
//! that wrote it. Where that is in doubt, a failure stays a failure and a suite has no set-up.

use ctsel_base::amount::Micros;
use ctsel_base::error::Cause;
use ctsel_base::text::{counted, printable};
use ctsel_base::xml::Element;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{non_empty, parse_time};
use crate::index::Outcome;
use crate::read::entry::Entry;
use crate::read::retries::mark_flaky_failures;
use crate::read::xdist;

/// The names under which Go's converters report a package that failed outside its tests.
const FAILED_GO_PACKAGE: [&str; 3] = ["TestMain", "[build failed]", "[setup failed]"];

/// jest-junit's class for a test file that does not load. The name of such a case is the file.
const JEST_FILE_FAILED: &str = "Test suite failed to run";

/// A suite that is being read.
pub(super) struct Suite {
    pub name: String,
    pub file: Option<String>,
    pub time: Option<Micros>,
    /// Its place among the report's suites.
    pub place: usize,
    /// Where its cases start among the report's entries.
    pub first_entry: usize,
    pub has_suites: bool,
    /// Whether its cases name their class themselves.
    pub has_classes: bool,
    /// Whether a failure or an error stands in it outside any case.
    pub has_own_failure: bool,
    /// Whether its time holds tries that the times of its cases lack.
    pub has_other_tries: bool,
    /// What its attributes count.
    declared_tests: Option<usize>,
    declared_failures: usize,
    is_surefire: bool,
}

impl Suite {
    pub fn open(element: &Element, place: usize, first_entry: usize) -> Result<Self, Cause> {
        let count = |name| {
            let value = element.get(name).ok().flatten()?;
            value.trim().parse::<usize>().ok()
        };
        let failures = count("failures").unwrap_or(0);
        let schema = element.get("xsi:noNamespaceSchemaLocation")?;

        Ok(Self {
            name: non_empty(element, "name")?.unwrap_or_default(),
            file: non_empty(element, "file")?,
            time: element.get("time")?.as_deref().and_then(parse_time),
            place,
            first_entry,
            has_suites: false,
            has_classes: false,
            has_own_failure: false,
            has_other_tries: false,
            declared_tests: count("tests"),
            declared_failures: failures.saturating_add(count("errors").unwrap_or(0)),
            is_surefire: schema.is_some_and(|schema| schema.contains("surefire")),
        })
    }

    /// Whether pytest or JUnit's console wrote it, whose suites are whole runs.
    pub fn is_whole_run(&self) -> bool {
        self.name == "pytest" || self.name.starts_with("JUnit ")
    }

    /// An entry for a failure of the suite itself. It is an error if the suite counts failures that
    /// none of its `cases` shows, as any of them may be meant.
    pub fn own_failure(&self, cases: &[Entry]) -> Result<Option<Entry>, Cause> {
        let shows_failure = cases.iter().any(|case| case.outcome >= Outcome::Flaky);
        let hides_failure = self.declared_failures > 0 && !shows_failure;
        if self.has_own_failure || (hides_failure && cases.is_empty()) {
            return Ok(Some(Entry::failed_module(self.name.clone())));
        }
        if hides_failure {
            return Err(Cause::Unclear {
                words: format!(
                    "the suite `{}` counts {}, and none of its cases shows one",
                    printable(&self.name),
                    counted(self.declared_failures, "failure")
                ),
                hint: "put a <failure> or an <error> into each case that failed",
            });
        }
        Ok(None)
    }

    /// Reads the cases of a Go package. gotestsum lists each try of a test, the failed ones first.
    pub fn settle_go_cases(&self, cases: &mut [Entry]) {
        for case in cases.iter_mut() {
            if case.outcome == Outcome::Failed && FAILED_GO_PACKAGE.contains(&&*case.name) {
                let package = case.class.as_ref().unwrap_or(&self.name);
                *case = Entry::failed_module(package.clone());
            }
        }
        if repeats_only_failures(cases) {
            mark_flaky_failures(cases);
        }
    }

    /// Reads the cases of any other suite that holds no suites.
    pub fn settle_cases(&self, cases: &mut [Entry]) {
        for case in cases.iter_mut() {
            if self.is_from_pytest(case) {
                xdist::take_group(case);
            }
            if case.class.as_deref() == Some(JEST_FILE_FAILED) {
                case.file.get_or_insert_with(|| case.name.clone());
            }
        }

        // Gradle lists each try. Surefire puts them into one case, so its repeats are other tests.
        if is_one_jvm_class(cases) && !self.is_surefire && !self.is_whole_run() {
            if repeats_only_failures(cases) {
                mark_flaky_failures(cases);
            }
        } else if self.declared_tests.is_some_and(|tests| tests < cases.len())
            && cases.iter().any(|case| self.is_from_pytest(case))
        {
            mark_uncounted_tries(cases);
        }
    }

    /// Users may rename pytest's suite, and then only the names of its functions tell.
    fn is_from_pytest(&self, case: &Entry) -> bool {
        let is_function = case.name.starts_with("test_") && case.class.as_ref() != Some(&case.name);
        self.name == "pytest" || is_function
    }

    /// Whether it is the class, file or package of its cases.
    pub fn is_named_for(&self, cases: &[Entry]) -> bool {
        let dotted_name = self.name.replace('\\', ".");
        cases.iter().all(|case| {
            let class = case.outer_class().map(|class| class.replace('\\', "."));
            class.as_ref() == Some(&dotted_name) || case.source_file() == Some(&self.name)
        })
    }
}

/// Whether the cases are the methods of one class of Java, Kotlin or the like. The titles of
/// JavaScript's tests are free text, which two tests may share.
pub(super) fn is_one_jvm_class(cases: &[Entry]) -> bool {
    let Ok(Some(class)) = cases.iter().map(Entry::outer_class).all_equal_value() else {
        return false;
    };
    let is_identifier = class
        .chars()
        .all(|c| c.is_alphanumeric() || "._".contains(c));
    let last_part = class.rsplit('.').next().unwrap_or(class);
    let has_jvm_names = class.contains('.') || cases.iter().any(|case| case.name.ends_with("()"));
    let is_python = class.split('.').any(|part| part.starts_with("test_"));

    is_identifier
        && last_part.starts_with(char::is_uppercase)
        && has_jvm_names
        && !is_python
        && cases.iter().all(|case| case.name != class)
}

/// Whether the repeats can be retries. With `go test -count`, or where tests share a name, cases
/// repeat after a pass too.
fn repeats_only_failures(cases: &[Entry]) -> bool {
    let mut passed = HashSet::default();
    // A parent runs again with each subtest that is retried, and the subtests with their parent.
    let retried_parents: HashSet<&str> = cases
        .iter()
        .filter(|case| case.outcome == Outcome::Failed && case.name.contains('/'))
        .map(|case| case.top_level_name())
        .collect();

    for case in cases {
        // Gradle names each set of parameters like `[1] true`, whichever method takes it.
        let may_be_shared = case.name.starts_with('[');
        if may_be_shared && case.outcome == Outcome::Failed {
            return false;
        }
        let is_exempt = case.name.contains('/') || retried_parents.contains(&*case.name);
        if case.outcome == Outcome::Passed && !is_exempt && !passed.insert(case.key()) {
            return false;
        }
    }
    true
}

/// pytest-rerunfailures leaves each failed try but the last as a case with no verdict, which the
/// suite does not count.
fn mark_uncounted_tries(cases: &mut [Entry]) {
    let mut latest = HashMap::default();
    for at in 0..cases.len() {
        if let Some(earlier) = latest.insert(cases[at].key(), at)
            && cases[earlier].outcome == Outcome::Passed
            && cases[at].outcome == Outcome::Passed
        {
            cases[earlier].outcome = Outcome::Flaky;
        }
    }
}
