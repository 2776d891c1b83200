//! What the filters leave: the lines that count, and the tests that may be chosen.
//!
//! The filters work one after the other, and each reports the lines that were left to it. Files
//! come first, then baselines, then the threshold on sharing, and last the tests in quarantine.

use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_base::text::{counted, nearest};
use ctsel_solve::Status;
use roaring::RoaringBitmap;

use super::filters::{Baseline, Filters, MaxShared};
use super::sharing::Sharing;
use crate::index::{Coverage, Index, SourceFile, TestId};
use crate::patterns::globs::{FileGlobs, matching_tests};
use crate::patterns::test_code::TestCode;
use crate::plan::{SetAside, Warning, no_match};

/// What the filters leave.
pub(crate) struct Scope {
    /// For each group, its lines that count.
    pub weights: Vec<u64>,
    /// For each group, how many tests that may run hit it.
    pub reach: Vec<u32>,
    /// For each file and each of its runs, the lines that count unless the group's weight is 0.
    pub counted_in_runs: Vec<Vec<u32>>,
    /// How widely the lines are shared, before the threshold.
    pub sharing: Sharing,
    pub max_shared: Option<u32>,
    /// For each test, whether it must run, or must not.
    pub statuses: Vec<Status>,
    /// Each filter that set lines aside, in their order.
    pub set_aside: Vec<LinesAside>,
    pub warnings: Vec<Warning>,
}

/// Lines that count for nothing.
#[derive(Clone, Copy)]
pub(crate) struct LinesAside {
    pub lines: u64,
    pub why: SetAside,
}

/// The lines that went while the files were weighed.
#[derive(Default)]
struct Dropped {
    not_included: u64,
    excluded: u64,
    test_code: u64,
    baseline: u64,
}

impl Scope {
    pub fn new(index: &Index, filters: &Filters) -> Result<Self> {
        let coverage = index.coverage();
        let mut scope = Self {
            weights: vec![0; coverage.sharing().len()],
            reach: coverage.sharing().to_vec(),
            counted_in_runs: Vec::new(),
            sharing: Sharing::default(),
            max_shared: None,
            statuses: vec![Status::Free; coverage.tests().len()],
            set_aside: Vec::new(),
            warnings: Vec::new(),
        };

        scope.weigh_files(index, filters)?;
        scope.drop_baseline_tests(coverage, filters)?;
        scope.sharing = Sharing::new(coverage.sharing(), &scope.weights);
        if let Some(max_shared) = filters.max_shared {
            scope.drop_shared(coverage, max_shared);
        }

        for pattern in &filters.always {
            for test in required_tests(Term::Always, pattern, coverage)? {
                scope.statuses[test.index()] = Status::Forced;
            }
        }
        scope.quarantine(index, &filters.never)?;
        Ok(scope)
    }

    /// The number of lines that count.
    pub fn lines(&self) -> u64 {
        self.weights.iter().sum()
    }

    /// Refuses a scope in which no line counts.
    pub fn expect_lines(&self) -> Result<()> {
        if self.weights.iter().any(|&weight| weight > 0) {
            return Ok(());
        }
        Err(Error::usage(match self.set_aside.last() {
            Some(last) if last.why == SetAside::TestCode => format!(
                "no line counts, since all that is left is test code; give {} to count it",
                Term::CountTestCode
            ),
            Some(last) => format!(
                "no line counts: the last {} went {}; relax that option",
                counted(last.lines, "line"),
                last.why
            ),
            None => "no test hits any line; check that the coverage was recorded".into(),
        }))
    }

    fn weigh_files(&mut self, index: &Index, filters: &Filters) -> Result<()> {
        let include = FileGlobs::new(Term::Include, &filters.include)?;
        let exclude = FileGlobs::new(Term::Exclude, &filters.exclude)?;
        let files = index.coverage().files();

        let mut dropped = Dropped::default();
        for (file, is_test_code) in files.iter().zip(TestCode::new().files_of(index)) {
            let mut counted = Vec::new();
            if !filters.include.is_empty() && !include.matches_source(file.path()) {
                dropped.not_included += size_of_file(file);
            } else if !filters.exclude.is_empty() && exclude.matches_source(file.path()) {
                dropped.excluded += size_of_file(file);
            } else if is_test_code && !filters.count_test_code {
                dropped.test_code += size_of_file(file);
            } else {
                counted = self.weigh_runs(file, index, filters, &mut dropped);
            }
            self.counted_in_runs.push(counted);
        }

        if dropped.excluded == 0 && !filters.exclude.is_empty() {
            self.warnings.push(Warning::NothingExcluded);
        }
        if dropped.baseline == 0 && baseline_coverages(filters).next().is_some() {
            self.warnings.push(Warning::BaselineUnrelated);
        }
        self.note(SetAside::NotIncluded, dropped.not_included);
        self.note(SetAside::Excluded, dropped.excluded);
        self.note(SetAside::TestCode, dropped.test_code);
        self.note(SetAside::Baseline, dropped.baseline);
        Ok(())
    }

    /// Adds a file's lines to their groups, less its inline tests and what a baseline hits. Returns
    /// the lines that count in each run.
    fn weigh_runs(
        &mut self,
        file: &SourceFile,
        index: &Index,
        filters: &Filters,
        dropped: &mut Dropped,
    ) -> Vec<u32> {
        let marked = index.marks.test_code.of(file.path());
        let inline_tests = marked.filter(|_| !filters.count_test_code);
        let mut baseline = baseline_lines(filters, file);
        if let Some(lines) = inline_tests {
            baseline -= lines;
        }

        let mut counted = Vec::with_capacity(file.runs().len());
        for run in file.runs() {
            let mut lines = run.lines().len() as u64;
            if let Some(inline_tests) = inline_tests {
                let of_tests = inline_tests.range_cardinality(run.lines());
                dropped.test_code += of_tests;
                lines -= of_tests;
            }
            if !baseline.is_empty() {
                let of_baseline = baseline.range_cardinality(run.lines());
                dropped.baseline += of_baseline;
                lines -= of_baseline;
            }
            self.weights[run.group.index()] += lines;
            counted.push(lines as u32);
        }
        counted
    }

    fn drop_baseline_tests(&mut self, coverage: &Coverage, filters: &Filters) -> Result<()> {
        let mut groups = RoaringBitmap::new();
        for baseline in &filters.baselines {
            if let Baseline::Test(pattern) = baseline {
                for test in required_tests(Term::Baseline, pattern, coverage)? {
                    groups |= coverage.groups_of(test).bitmap();
                }
            }
        }
        self.drop_groups(
            SetAside::Baseline,
            groups.iter().map(|group| group as usize),
        );
        Ok(())
    }

    fn drop_shared(&mut self, coverage: &Coverage, max_shared: MaxShared) {
        let most = match max_shared {
            MaxShared::Tests(tests) => tests,
            MaxShared::Auto => self.sharing.suggested_threshold(),
            MaxShared::Share(share) => share.floor_of(coverage.tests().len() as u64) as u32,
        };
        let sharing = coverage.sharing();
        let shared = (0..sharing.len()).filter(|&group| sharing[group] > most);
        self.drop_groups(SetAside::Shared(most), shared);
        self.max_shared = Some(most);
    }

    /// Bans the tests that match and those that need them, and drops the lines that no other test hits.
    fn quarantine(&mut self, index: &Index, patterns: &[String]) -> Result<()> {
        let coverage = index.coverage();
        let mut overruled = 0;
        for pattern in patterns {
            let tests = matching_tests(Term::Never, pattern, coverage)?;
            if tests.is_empty() {
                self.warnings.push(Warning::NoTestQuarantined {
                    pattern: pattern.clone(),
                    nearest: nearest_test(pattern, coverage).map(String::from),
                });
            }
            for test in tests {
                if self.statuses[test.index()] == Status::Forced {
                    overruled += 1;
                }
                self.ban(coverage, test);
            }
        }
        if overruled > 0 {
            self.warnings.push(Warning::AlwaysOverruled(overruled));
        }

        if !patterns.is_empty() {
            self.ban_dependents(index);
        }

        let unreached: Vec<usize> = (0..self.reach.len())
            .filter(|&group| self.reach[group] == 0)
            .collect();
        self.drop_groups(SetAside::Quarantined, unreached);
        Ok(())
    }

    fn ban_dependents(&mut self, index: &Index) {
        let coverage = index.coverage();
        let is_banned = |name: &str| {
            let test = coverage.test_id(name);
            test.is_some_and(|test| self.statuses[test.index()] == Status::Banned)
        };
        let mut dependents = Vec::new();
        for name in index.ties.tests.keys() {
            if index.ties.required_by(name).into_iter().any(is_banned) && !is_banned(name) {
                dependents.push(name.clone());
            }
        }

        for test in dependents.iter().filter_map(|name| coverage.test_id(name)) {
            self.ban(coverage, test);
        }
        if !dependents.is_empty() {
            self.warnings.push(Warning::NeedQuarantined(dependents));
        }
    }

    fn ban(&mut self, coverage: &Coverage, test: TestId) {
        if self.statuses[test.index()] == Status::Banned {
            return;
        }
        self.statuses[test.index()] = Status::Banned;
        for group in coverage.groups_of(test).iter() {
            self.reach[group.index()] -= 1;
        }
    }

    fn drop_groups(&mut self, why: SetAside, groups: impl IntoIterator<Item = usize>) {
        let mut lines = 0;
        for group in groups {
            lines += self.weights[group];
            self.weights[group] = 0;
        }
        self.note(why, lines);
    }

    fn note(&mut self, why: SetAside, lines: u64) {
        if lines > 0 {
            self.set_aside.push(LinesAside { lines, why });
        }
    }
}

fn size_of_file(file: &SourceFile) -> u64 {
    file.runs().iter().map(|run| run.lines().len() as u64).sum()
}

fn baseline_coverages(filters: &Filters) -> impl Iterator<Item = &Coverage> {
    filters
        .baselines
        .iter()
        .filter_map(|baseline| match baseline {
            Baseline::Coverage(coverage) => Some(coverage),
            Baseline::Test(_) => None,
        })
}

/// The lines of a file that the baselines' coverage has.
fn baseline_lines(filters: &Filters, file: &SourceFile) -> RoaringBitmap {
    let mut lines = RoaringBitmap::new();
    for coverage in baseline_coverages(filters) {
        if let Some(same_file) = coverage.file(file.path()) {
            for run in same_file.runs() {
                lines.insert_range(run.lines());
            }
        }
    }
    lines
}

/// The tests that match a pattern. There must be some.
fn required_tests(option: Term, pattern: &str, coverage: &Coverage) -> Result<Vec<TestId>> {
    let tests = matching_tests(option, pattern, coverage)?;
    if tests.is_empty() {
        let nearest = nearest_test(pattern, coverage);
        return Err(Error::usage(no_match(option, pattern, nearest)));
    }
    Ok(tests)
}

fn nearest_test<'a>(pattern: &str, coverage: &'a Coverage) -> Option<&'a str> {
    nearest(pattern, coverage.tests().iter().map(String::as_str))
}
