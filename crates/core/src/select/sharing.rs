//! How widely lines are shared, and where to draw the line.

use std::collections::BTreeMap;

/// The suggested threshold keeps this percentage of the lines, as the one for SAP HANA did.
const KEPT_PERCENT: u64 = 80;

/// For each number of tests, the lines that exactly so many hit.
#[derive(Debug, Clone, Default)]
pub struct Sharing(BTreeMap<u32, u64>);

impl Sharing {
    /// From each group's number of `tests` and of `lines`.
    pub fn new(tests: &[u32], lines: &[u64]) -> Self {
        let most = tests.iter().copied().max().unwrap_or(0);
        let mut by_tests = vec![0; most as usize + 1];
        for (&tests, lines) in tests.iter().zip(lines) {
            by_tests[tests as usize] += lines;
        }
        let counts = (0..).zip(by_tests).filter(|&(_, lines)| lines > 0);
        Self(counts.collect())
    }

    /// Each number of tests, with the lines that at most so many hit.
    pub fn cumulative(&self) -> impl Iterator<Item = (u32, u64)> {
        self.0.iter().scan(0, |sum, (&tests, lines)| {
            *sum += lines;
            Some((tests, *sum))
        })
    }

    pub fn lines_up_to(&self, tests: u32) -> u64 {
        self.0.range(..=tests).map(|(_, lines)| lines).sum()
    }

    /// The pairs of a test and a line, for the lines that at most so many hit.
    pub fn hits_up_to(&self, tests: u32) -> u64 {
        self.0
            .range(..=tests)
            .map(|(&tests, lines)| u64::from(tests) * lines)
            .sum()
    }

    /// The least number of tests that this percentage of the lines does not exceed.
    pub fn quantile(&self, percent: u64) -> u32 {
        let all = self.lines_up_to(u32::MAX);
        self.cumulative()
            .find(|&(_, lines)| lines * 100 >= all * percent)
            .map_or(1, |(tests, _)| tests)
    }

    pub fn suggested_threshold(&self) -> u32 {
        self.quantile(KEPT_PERCENT)
    }
}
