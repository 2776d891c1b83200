//! Finds for each test an earlier one that hits nearly all of its lines.
//!
//! A test that holds nearly all of another's lines must hold most of its rarest ones. So only the
//! tests of those lines are looked at, and never all pairs. The most promising of them are then
//! compared line by line.

use ctsel_solve::{RowMask, RowSet};
use rayon::prelude::*;

use crate::select::suite::Suite;

/// A test is nearly contained in another if that lacks at most one in this many of its lines.
const TOLERANCE: u64 = 20;
/// How many entries of the lists of tests may be looked at, in all and for any one test.
const WORK: usize = 200_000_000;
const LEAST_WORK_PER_TEST: usize = 1000;
/// How many candidates of a test are compared with it line by line.
const MOST_COMPARISONS: usize = 24;

/// A test, with the lines of it that count.
pub(super) struct Covering {
    pub column: usize,
    pub rows: RowSet,
    pub lines: u64,
}

/// A test that may hold another. These sort from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Container {
    /// How many of the other's lines it does not hit.
    pub lacking: u64,
    /// Its place among the tests that were searched.
    pub place: usize,
}

/// What the search found for one test.
pub(super) struct Found {
    pub container: Option<Container>,
    /// Whether every candidate was looked at.
    pub is_exhaustive: bool,
}

struct Search<'a> {
    suite: &'a Suite<'a>,
    tests: &'a [&'a Covering],
    /// For each group that is among some test's rarest, the places of the tests that hit it.
    holders: Vec<Vec<u32>>,
    work_per_test: usize,
}

/// What was found for each of `tests`, no two of which have the same lines.
pub(super) fn find(suite: &Suite, tests: &[&Covering]) -> Vec<Found> {
    let counting = suite.problem.counting_rows();
    let rarest: Vec<Vec<u32>> = tests
        .par_iter()
        .map(|test| rarest_groups(suite, test, &counting))
        .collect();

    let groups = suite.problem.rows.len();
    let needed = RowMask::with(groups, rarest.iter().flatten().map(|&group| group as usize));
    let mut holders = vec![Vec::new(); groups];
    for (place, test) in (0..).zip(tests) {
        test.rows
            .each_in(&needed, |group| holders[group].push(place));
    }

    let search = Search {
        suite,
        tests,
        holders,
        work_per_test: (WORK / tests.len().max(1)).max(LEAST_WORK_PER_TEST),
    };
    let found = rarest.par_iter().enumerate().map_init(
        || vec![0; tests.len()],
        |shared, (place, rarest)| search.for_test(place, rarest, shared),
    );
    found.collect()
}

/// The rarest groups of a test that make up more than twice the lines that may be lacking. A test
/// with more than may be lacking to itself has none.
fn rarest_groups(suite: &Suite, test: &Covering, counting: &RowMask) -> Vec<u32> {
    let sharing = suite.index.coverage().sharing();
    let rows = &suite.problem.rows;

    // Counting by powers of two spares the sorting of groups that are far too common.
    let mut by_magnitude = [0; u32::BITS as usize];
    test.rows.each_in(counting, |group| {
        by_magnitude[sharing[group].ilog2() as usize] += rows[group].weight;
    });
    let allowed = test.lines / TOLERANCE;
    if by_magnitude[0] > allowed {
        return Vec::new();
    }
    let wanted = 2 * allowed + 1;
    let magnitudes = shortest_start(by_magnitude, wanted);

    let mut groups = Vec::new();
    test.rows.each_in(counting, |group| {
        if (sharing[group].ilog2() as usize) < magnitudes {
            groups.push(group as u32);
        }
    });
    groups.sort_by_key(|&group| sharing[group as usize]);
    let weights = groups.iter().map(|&group| rows[group as usize].weight);
    groups.truncate(shortest_start(weights, wanted));
    groups
}

/// How many of the first `amounts` it takes to reach `wanted`, or else the number of all.
fn shortest_start(amounts: impl IntoIterator<Item = u64>, wanted: u64) -> usize {
    let mut sum = 0;
    let mut count = 0;
    for amount in amounts {
        if sum >= wanted {
            break;
        }
        sum += amount;
        count += 1;
    }
    count
}

impl Search<'_> {
    /// `shared` is all zeros, before and after.
    fn for_test(&self, place: usize, rarest: &[u32], shared: &mut [u64]) -> Found {
        // Where the work does not reach all earlier tests, the cheapest are looked at.
        let mut reach = place as u32;
        while self.entries_below(reach, rarest) > self.work_per_test {
            reach /= 2;
        }

        let test = self.tests[place];
        let candidates = self.candidates(test, rarest, reach, shared);
        let mut found = self.best_of(test, candidates);
        found.is_exhaustive &= reach as usize == place;
        found
    }

    fn entries_below(&self, reach: u32, groups: &[u32]) -> usize {
        let lists = groups.iter().map(|&group| &self.holders[group as usize]);
        lists
            .map(|holders| holders.partition_point(|&other| other < reach))
            .sum()
    }

    /// The tests below `reach` that lack few enough of the rarest lines, the best first.
    fn candidates(
        &self,
        test: &Covering,
        rarest: &[u32],
        reach: u32,
        shared: &mut [u64],
    ) -> Vec<Container> {
        let mut others = Vec::new();
        let mut rarest_lines = 0;
        for &group in rarest {
            let weight = self.weight(group as usize);
            rarest_lines += weight;
            let holders = self.holders[group as usize].iter();
            for &other in holders.take_while(|&&other| other < reach) {
                if shared[other as usize] == 0 {
                    others.push(other as usize);
                }
                shared[other as usize] += weight;
            }
        }

        let allowed = test.lines / TOLERANCE;
        let mut candidates = Vec::new();
        for place in others {
            let lacking = rarest_lines - shared[place];
            shared[place] = 0;
            if lacking <= allowed && self.tests[place].lines + allowed >= test.lines {
                candidates.push(Container { lacking, place });
            }
        }
        candidates.sort_unstable();
        candidates
    }

    /// Compares the candidates line by line, for as long as one could beat the best so far.
    fn best_of(&self, test: &Covering, candidates: Vec<Container>) -> Found {
        let mut found = Found {
            container: None,
            is_exhaustive: true,
        };
        let mut too_many = test.lines / TOLERANCE + 1;
        for (compared, Container { lacking, place }) in candidates.into_iter().enumerate() {
            if lacking >= too_many {
                break;
            }
            if compared == MOST_COMPARISONS {
                found.is_exhaustive = false;
                break;
            }
            let theirs = &self.tests[place].rows;
            let outside =
                test.rows
                    .weight_outside(theirs, |group| self.weight(group), too_many - 1);
            if let Some(lacking) = outside {
                found.container = Some(Container { lacking, place });
                too_many = lacking;
            }
        }
        found
    }

    fn weight(&self, group: usize) -> u64 {
        self.suite.problem.rows[group].weight
    }
}
