//! Tests that add nothing, or next to nothing, to a cheaper one.
//!
//! A test that holds nearly all of another's lines must hold most of its rarest ones, so only the tests of those lines
//! are looked at, and never all pairs.

use ctsel_solve::{RowMask, RowSet};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use crate::select::suite::Suite;

/// A test is nearly contained in another if that lacks at most one in this many of its lines.
const TOLERANCE: u64 = 20;
/// How many entries of the lists of tests may be looked at, in all and for any one test.
const WORK: usize = 200_000_000;
const LEAST_WORK_PER_TEST: usize = 1000;
/// How many candidates of a test are compared with it line by line.
const MOST_COMPARISONS: usize = 24;

/// A test whose lines another test, which takes no longer, hits too.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Contained {
    /// The test.
    pub name: String,
    /// The other.
    pub within: String,
    /// The share of its lines that the other hits, from 0.95 to 1.
    pub share: f64,
}

/// The redundant tests of a suite, by the lines that count.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Duplicates {
    /// The sets of tests with identical coverage, each with its cheapest test first.
    pub identical: Vec<Vec<String>>,
    /// Of the others and of each set's first, those that a cheaper test contains, wholly or nearly.
    pub contained: Vec<Contained>,
    /// Whether every candidate was looked at. If not, there may be more.
    pub exhaustive: bool,
}

struct Search<'a> {
    suite: &'a Suite<'a>,
    /// One test of each coverage, the cheapest first and then the broadest, with its lines and their number.
    tests: Vec<(usize, RowSet, u64)>,
    counting: RowMask,
}

impl Duplicates {
    pub(super) fn of(suite: &Suite) -> Self {
        let (problem, counting) = (&suite.problem, suite.problem.counting_rows());
        let weighed = problem
            .columns
            .par_iter()
            .enumerate()
            .map(|(test, column)| {
                let mut lines = 0;
                column
                    .rows
                    .each_in(&counting, |group| lines += problem.rows[group].weight);
                (test, column.rows.within(&counting), lines)
            });
        let mut tests: Vec<_> = weighed.filter(|&(.., lines)| lines > 0).collect();
        tests.sort_by_key(|&(test, _, lines)| {
            (problem.columns[test].cost, std::cmp::Reverse(lines))
        });
        let mut sets: indexmap::IndexMap<RowSet, (u64, Vec<usize>), foldhash::fast::RandomState> =
            Default::default();
        tests.into_iter().for_each(|(test, rows, lines)| {
            sets.entry(rows).or_insert((lines, Vec::new())).1.push(test)
        });

        let name = |test: &usize| suite.name(*test).to_owned();
        let identical = sets
            .values()
            .filter(|(_, tests)| tests.len() > 1)
            .map(|(_, tests)| tests.iter().map(name).collect_vec());
        let identical = identical
            .sorted_by_key(|tests| std::cmp::Reverse(tests.len()))
            .collect();
        let tests = sets
            .into_iter()
            .map(|(rows, (lines, tests))| (tests[0], rows, lines))
            .collect();
        let (contained, exhaustive) = Search {
            suite,
            tests,
            counting,
        }
        .run();
        Self {
            identical,
            contained,
            exhaustive,
        }
    }
}

impl Search<'_> {
    /// The rarest groups of a test that make up more than twice the lines that may be lacking. A test with more than
    /// those to itself has none.
    fn rarest(&self, rows: &RowSet, lines: u64) -> Vec<u32> {
        let (sharing, weight) = (self.suite.index.coverage().sharing(), |group: usize| {
            self.suite.problem.rows[group].weight
        });
        let mut by_magnitude = [0; 33];
        rows.each_in(&self.counting, |group| {
            by_magnitude[sharing[group].ilog2() as usize] += weight(group)
        });
        if by_magnitude[0] > lines / TOLERANCE {
            return Vec::new();
        }
        let (mut wanted, mut groups) = (2 * (lines / TOLERANCE) + 1, Vec::new());
        let magnitude = (0..33)
            .find(|&last| by_magnitude[..=last].iter().sum::<u64>() >= wanted)
            .unwrap_or(32);
        rows.each_in(&self.counting, |group| {
            groups.extend((sharing[group].ilog2() as usize <= magnitude).then_some(group as u32))
        });
        groups.sort_by_key(|&group| sharing[group as usize]);
        groups.retain(|&group| {
            let is_wanted = wanted > 0;
            wanted = wanted.saturating_sub(weight(group as usize));
            is_wanted
        });
        groups
    }

    fn run(&self) -> (Vec<Contained>, bool) {
        let rows = &self.suite.problem.rows;
        let rarest: Vec<Vec<u32>> = self
            .tests
            .par_iter()
            .map(|(_, groups, lines)| self.rarest(groups, *lines))
            .collect();
        let needed = RowMask::with(rows.len(), rarest.iter().flatten().copied());
        let mut holders = vec![Vec::new(); rows.len()];
        for (place, (_, groups, _)) in (0u32..).zip(&self.tests) {
            groups.each_in(&needed, |group| holders[group].push(place));
        }
        let work = (WORK / self.tests.len().max(1)).max(LEAST_WORK_PER_TEST);
        let found = rarest.par_iter().enumerate().map_init(
            || vec![0; self.tests.len()],
            |shared, (place, groups)| self.container(place, groups, &holders, work, shared),
        );
        let (found, whole): (Vec<_>, Vec<bool>) = found.unzip();
        let sorted = found.into_iter().flatten().sorted_by(|a, b| {
            b.share
                .total_cmp(&a.share)
                .then_with(|| a.name.cmp(&b.name))
        });
        (sorted.collect(), whole.into_iter().all(|whole| whole))
    }

    /// The earlier test that holds most of this one, if that is nearly all, and whether the search was whole.
    /// `shared` is all zeros, before and after.
    fn container(
        &self,
        place: usize,
        rarest: &[u32],
        holders: &[Vec<u32>],
        work: usize,
        shared: &mut [u64],
    ) -> (Option<Contained>, bool) {
        let (test, rows, lines) = &self.tests[place];
        let weight = |group: usize| self.suite.problem.rows[group].weight;
        // A shorter reach looks at the cheapest tests only.
        let entries = |reach: u32| {
            rarest
                .iter()
                .map(|&group| holders[group as usize].partition_point(|&other| other < reach))
                .sum::<usize>()
        };
        let reach = std::iter::successors(Some(place as u32), |reach| Some(reach / 2))
            .find(|&reach| entries(reach) <= work)
            .unwrap_or(0);
        let mut others = Vec::new();
        for (group, weight) in rarest
            .iter()
            .map(|&group| (group as usize, weight(group as usize)))
        {
            for &other in holders[group].iter().take_while(|&&other| other < reach) {
                others.extend((shared[other as usize] == 0).then_some(other));
                shared[other as usize] += weight;
            }
        }
        let (all, allowed): (u64, _) = (
            rarest.iter().map(|&group| weight(group as usize)).sum(),
            lines / TOLERANCE,
        );
        let is_possible = |&(lacking, other): &(u64, u32)| {
            lacking <= allowed && self.tests[other as usize].2 + allowed >= *lines
        };
        let candidates = others
            .into_iter()
            .map(|other| (all - std::mem::take(&mut shared[other as usize]), other))
            .filter(is_possible)
            .sorted_unstable()
            .collect_vec();
        let (mut best, mut is_whole): (Option<(u64, usize)>, _) = (None, reach as usize == place);
        for (compared, (lacking, other)) in candidates.into_iter().enumerate() {
            let Some(limit) = best
                .map_or(Some(allowed), |(least, _)| least.checked_sub(1))
                .filter(|&limit| lacking <= limit)
            else {
                break;
            };
            if compared == MOST_COMPARISONS {
                is_whole = false;
                break;
            }
            let (other, theirs, _) = &self.tests[other as usize];
            best = rows
                .weight_outside(theirs, weight, limit)
                .map(|lacking| (lacking, *other))
                .or(best);
        }
        let contained = best.map(|(lacking, other)| Contained {
            name: self.suite.name(*test).to_owned(),
            within: self.suite.name(other).to_owned(),
            share: (lines - lacking) as f64 / *lines as f64,
        });
        (contained, is_whole)
    }
}
