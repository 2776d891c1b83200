//! Which lines count, and which tests must or must not run.

use std::str::FromStr;

use ctsel_base::amount::Share;
use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_base::text::{counted, printable, suggestion};
use ctsel_solve::Status;
use roaring::RoaringBitmap;

use super::sharing::Sharing;
use crate::index::{Coverage, Index, SourceFile, TestId};
use crate::patterns::globs::{FileGlobs, matching_tests};
use crate::patterns::test_code::TestCode;

/// How many tests may hit a line before it counts for nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MaxShared {
    /// This many.
    Tests(u32),
    /// This share of all known tests.
    Share(Share),
    /// The number that 80% of the lines do not exceed.
    Auto,
}

impl FromStr for MaxShared {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().parse() {
            _ if text.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            _ if text.contains('%') => text.parse().map(Self::Share),
            Ok(tests @ 1..) => Ok(Self::Tests(tests)),
            _ => Err(format!(
                "`{text}` is neither a number of tests above 0, like 238, nor a share, like 20%, nor `auto`"
            )),
        }
    }
}

/// Lines that every run is expected to hit, such as those of starting the program.
#[derive(Debug, Clone)]
pub enum Baseline {
    /// The lines of the test with this name, or of the tests that match it as a glob.
    Test(String),
    /// All the lines of other coverage.
    Coverage(Coverage),
}

/// Narrows what counts. The default sets test code aside, and nothing else.
#[derive(Debug, Clone, Default)]
pub struct Filters {
    /// Lines that more tests hit count for nothing.
    pub max_shared: Option<MaxShared>,
    /// Lines that these hit count for nothing.
    pub baselines: Vec<Baseline>,
    /// If not empty, only source files that match one of these globs count.
    pub include: Vec<String>,
    /// Source files that match one of these globs do not count.
    pub exclude: Vec<String>,
    /// Counts the tests' own source too.
    pub count_test_code: bool,
    /// Names or globs of tests that must run.
    pub always: Vec<String>,
    /// Names or globs of tests that must not run. This wins over `always`.
    pub never: Vec<String>,
}

/// What the filters leave.
pub struct Scope {
    /// For each group, its lines that count.
    pub weights: Vec<u64>,
    /// For each group, how many tests that may run hit it.
    pub reach: Vec<u32>,
    /// For each file and each of its runs, the lines that count unless the group's weight is 0.
    pub counted_in_runs: Vec<Vec<u32>>,
    /// How widely the lines are shared, before the threshold.
    pub sharing: Sharing,
    pub max_shared: Option<u32>,
    pub statuses: Vec<Status>,
    /// Each filter that set lines aside, and how many.
    pub set_aside: Vec<(String, u64)>,
    pub warnings: Vec<String>,
}

impl Scope {
    /// Refuses a scope in which no line counts.
    pub fn expect_lines(&self) -> Result<()> {
        match self.set_aside.last() {
            _ if self.weights.iter().any(|&weight| weight > 0) => Ok(()),
            Some((filter, _)) if filter == TEST_CODE => Err(Error::usage(
                "no line counts, since all that is left is test code; give --count-test-code to count it",
            )),
            Some((filter, lines)) => Err(Error::usage(format!(
                "no line counts: the last {} went {filter}; relax that option",
                counted(*lines, "line")
            ))),
            None => Err(Error::usage(
                "no test hits any line; check that the coverage was recorded",
            )),
        }
    }

    fn note(&mut self, filter: String, lines: u64) {
        if lines > 0 {
            self.set_aside.push((filter, lines));
        }
    }

    fn drop_groups(&mut self, filter: String, groups: impl Iterator<Item = usize>) {
        let lines = groups
            .map(|group| std::mem::take(&mut self.weights[group]))
            .sum();
        self.note(filter, lines);
    }
}

const TEST_CODE: &str = "as test code";
const BASELINE: &str = "by --baseline";

impl Filters {
    pub(crate) fn apply(&self, index: &Index) -> Result<Scope> {
        let coverage = index.coverage();
        let mut scope = Scope {
            weights: vec![0; coverage.sharing().len()],
            reach: coverage.sharing().to_vec(),
            statuses: vec![Status::Free; coverage.tests().len()],
            counted_in_runs: Vec::new(),
            sharing: Sharing::default(),
            max_shared: None,
            set_aside: Vec::new(),
            warnings: Vec::new(),
        };
        self.weigh_files(index, &mut scope)?;
        let mut baseline = RoaringBitmap::new();
        for pattern in self.baselines.iter().filter_map(|b| {
            if let Baseline::Test(name) = b {
                Some(name)
            } else {
                None
            }
        }) {
            required_tests(Term::Baseline, pattern, coverage)?
                .into_iter()
                .for_each(|test| baseline |= coverage.groups_of(test).bitmap());
        }
        scope.drop_groups(BASELINE.into(), baseline.iter().map(|group| group as usize));
        scope.sharing = Sharing::new(coverage.sharing(), &scope.weights);
        if let Some(max_shared) = self.max_shared {
            let most = match max_shared {
                MaxShared::Tests(tests) => tests,
                MaxShared::Auto => scope.sharing.suggested_threshold(),
                MaxShared::Share(share) => share.floor_of(coverage.tests().len() as u64) as u32,
            };
            let shared =
                (0..coverage.sharing().len()).filter(|&group| coverage.sharing()[group] > most);
            scope.drop_groups(
                format!(
                    "by --max-shared, as more than {} hit them",
                    counted(most, "test")
                ),
                shared,
            );
            scope.max_shared = Some(most);
        }
        self.mark_tests(coverage, &mut scope)?;
        Ok(scope)
    }

    fn weigh_files(&self, index: &Index, scope: &mut Scope) -> Result<()> {
        let (include, exclude) = (
            FileGlobs::new(Term::Include, &self.include)?,
            FileGlobs::new(Term::Exclude, &self.exclude)?,
        );
        let size = |file: &SourceFile| {
            file.runs()
                .iter()
                .map(|run| u64::from(run.end - run.start))
                .sum::<u64>()
        };
        let [mut not_included, mut excluded, mut test_code, mut baseline] = [0; 4];
        for (file, is_test_code) in index
            .coverage()
            .files()
            .iter()
            .zip(TestCode::new().files_of(index))
        {
            let mut counted = Vec::new();
            if !self.include.is_empty() && !include.matches_source(file.path()) {
                not_included += size(file);
            } else if !self.exclude.is_empty() && exclude.matches_source(file.path()) {
                excluded += size(file);
            } else if is_test_code && !self.count_test_code {
                test_code += size(file);
            } else {
                let inline_tests = index
                    .marks
                    .test_code
                    .of(file.path())
                    .filter(|_| !self.count_test_code);
                let expected =
                    self.baseline_lines(file) - inline_tests.unwrap_or(&RoaringBitmap::new());
                for run in file.runs() {
                    let of_tests =
                        inline_tests.map_or(0, |lines| lines.range_cardinality(run.start..run.end));
                    let of_baseline = if expected.is_empty() {
                        0
                    } else {
                        expected.range_cardinality(run.start..run.end)
                    };
                    let lines = u64::from(run.end - run.start) - of_tests - of_baseline;
                    scope.weights[run.group.index()] += lines;
                    counted.push(lines as u32);
                    (test_code, baseline) = (test_code + of_tests, baseline + of_baseline);
                }
            }
            scope.counted_in_runs.push(counted);
        }
        if excluded == 0 && !self.exclude.is_empty() {
            scope.warnings.push("--exclude sets no line aside".into());
        }
        if baseline == 0
            && self
                .baselines
                .iter()
                .any(|baseline| matches!(baseline, Baseline::Coverage(_)))
        {
            scope
                .warnings
                .push("the --baseline file sets no line aside; check that its paths are those of the tests".into());
        }
        scope.note("by --include".into(), not_included);
        scope.note("by --exclude".into(), excluded);
        scope.note(TEST_CODE.into(), test_code);
        scope.note(BASELINE.into(), baseline);
        Ok(())
    }

    fn baseline_lines(&self, file: &SourceFile) -> RoaringBitmap {
        let mut lines = RoaringBitmap::new();
        for baseline in &self.baselines {
            if let Baseline::Coverage(coverage) = baseline {
                for run in coverage
                    .file(file.path())
                    .map(SourceFile::runs)
                    .unwrap_or_default()
                {
                    lines.insert_range(run.start..run.end);
                }
            }
        }
        lines
    }

    fn mark_tests(&self, coverage: &Coverage, scope: &mut Scope) -> Result<()> {
        for pattern in &self.always {
            required_tests(Term::Always, pattern, coverage)?
                .into_iter()
                .for_each(|test| scope.statuses[test.index()] = Status::Forced);
        }
        let mut overruled = 0;
        for pattern in &self.never {
            let tests = matching_tests(Term::Never, pattern, coverage)?;
            if tests.is_empty() {
                scope
                    .warnings
                    .push(no_match(Term::Never, pattern, coverage));
            }
            for test in tests {
                let before = std::mem::replace(&mut scope.statuses[test.index()], Status::Banned);
                overruled += u64::from(before == Status::Forced);
                if before != Status::Banned {
                    coverage
                        .groups_of(test)
                        .iter()
                        .for_each(|group| scope.reach[group.index()] -= 1);
                }
            }
        }
        if overruled > 0 {
            scope.warnings.push(format!(
                "--never keeps out {} that --always names",
                counted(overruled, "test")
            ));
        }
        let unreached: Vec<usize> = (0..scope.reach.len())
            .filter(|&group| scope.reach[group] == 0)
            .collect();
        scope.drop_groups(
            "with the --never tests that alone hit them".into(),
            unreached.into_iter(),
        );
        Ok(())
    }
}

fn required_tests(option: Term, pattern: &str, coverage: &Coverage) -> Result<Vec<TestId>> {
    let tests = matching_tests(option, pattern, coverage)?;
    if tests.is_empty() {
        Err(Error::usage(no_match(option, pattern, coverage)))
    } else {
        Ok(tests)
    }
}

fn no_match(option: Term, pattern: &str, coverage: &Coverage) -> String {
    let near = suggestion(pattern, coverage.tests().iter().map(String::as_str));
    format!("{option} `{}` matches no test{near}", printable(pattern))
}
