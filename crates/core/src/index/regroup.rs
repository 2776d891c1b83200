//! Restores the rule of one group for each set of tests, after tests were united or dropped.
//!
//! Each test has a random token, and a group's signature is the XOR of its tests' tokens. Groups
//! with one signature follow the first of them, their leader. A signature only proposes that two
//! groups are equal. The bitmaps decide, and a wrong guess gets a new seed.

use foldhash::HashMap;
use rayon::prelude::*;
use roaring::RoaringBitmap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::bitmaps::bitmap_of;
use super::coverage::{Column, Coverage, Run, SourceFile};
use super::ids::GroupId;

/// The new number of a group that has none.
const DROPPED: u32 = u32::MAX;
/// A thread takes at least this many groups, since it must visit every test for them.
const LEAST_SHARE: usize = 1 << 12;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Signature {
    tokens: u64,
    tests: u32,
}

/// A guess at which groups are equal.
struct Proposal {
    /// For each group, the first group with the same signature.
    leaders: Vec<u32>,
    /// For each group, how many tests hit it.
    sharing: Vec<u32>,
}

impl Coverage {
    /// Builds coverage from sorted files whose groups, all below `groups`, may be equal, unhit or
    /// out of order.
    pub(super) fn assemble(files: Vec<SourceFile>, columns: Vec<Column>, groups: usize) -> Self {
        let mut coverage = Self {
            files,
            ..Self::default()
        };
        coverage.set_columns(columns);

        let proposal = (0..)
            .map(|seed| coverage.propose_leaders(groups, seed))
            .find(|proposal| coverage.confirms(&proposal.leaders))
            .expect("the seeds do not run out");
        let numbers = coverage.renumber_runs(&proposal);
        coverage.renumber_bitmaps(&numbers);
        coverage
    }

    fn propose_leaders(&self, groups: usize, seed: u64) -> Proposal {
        let mut signatures = vec![Signature::default(); groups];
        let share = groups
            .div_ceil(rayon::current_num_threads())
            .max(LEAST_SHARE);
        signatures
            .par_chunks_mut(share)
            .enumerate()
            .for_each(|(chunk, signatures)| self.sign((chunk * share) as u32, signatures, seed));

        let mut first_with = HashMap::default();
        let mut leaders = Vec::with_capacity(groups);
        for (group, signature) in (0..).zip(&signatures) {
            leaders.push(*first_with.entry(signature).or_insert(group));
        }
        let sharing = signatures.iter().map(|signature| signature.tests).collect();
        Proposal { leaders, sharing }
    }

    /// Works out the signatures of the groups from `first` on.
    fn sign(&self, first: u32, signatures: &mut [Signature], seed: u64) {
        let groups = first..first + signatures.len() as u32;
        for (test, hit) in self.groups_of.iter().enumerate() {
            let token = xxh3_64_with_seed(&test.to_le_bytes(), seed);
            // A bitmap's `for_each` runs a container at a time, which a `for` loop cannot.
            hit.range(groups.clone()).for_each(|group| {
                let signature = &mut signatures[(group - first) as usize];
                signature.tokens ^= token;
                signature.tests += 1;
            });
        }
    }

    /// A group and its leader are hit equally often, so they are equal if every test of the one
    /// hits the other.
    fn confirms(&self, leaders: &[u32]) -> bool {
        let followers: RoaringBitmap = (0..leaders.len() as u32)
            .filter(|&group| leaders[group as usize] != group)
            .collect();
        if followers.is_empty() {
            return true;
        }
        self.groups_of.par_iter().all(|hit| {
            let hit_followers = hit & &followers;
            hit_followers
                .iter()
                .all(|group| hit.contains(leaders[group as usize]))
        })
    }

    /// Numbers the leaders in the order of their first lines, drops the lines that no test hits,
    /// and returns the new number for each old one.
    ///
    /// Only leaders get a number: a test that hits a follower hits its leader too.
    fn renumber_runs(&mut self, proposal: &Proposal) -> Vec<u32> {
        let mut numbers = vec![DROPPED; proposal.leaders.len()];
        for file in &mut self.files {
            for run in std::mem::take(&mut file.runs) {
                let leader = proposal.leaders[run.group.index()] as usize;
                let tests = proposal.sharing[leader];
                if tests == 0 {
                    continue;
                }
                if numbers[leader] == DROPPED {
                    numbers[leader] = self.sharing.len() as u32;
                    self.sharing.push(tests);
                }
                let group = GroupId(numbers[leader]);
                file.push(Run { group, ..run });
            }
        }
        self.files.retain(|file| !file.runs.is_empty());
        numbers
    }

    fn renumber_bitmaps(&mut self, numbers: &[u32]) {
        let is_unchanged = (0..).zip(numbers).all(|(old, &new)| old == new);
        if is_unchanged {
            return;
        }

        let limit = self.sharing.len();
        self.groups_of
            .par_iter_mut()
            .for_each_init(Vec::new, |ids, hit| {
                ids.clear();
                // As in `sign`, `for_each` is the quick way through a bitmap.
                hit.iter().for_each(|group| {
                    let number = numbers[group as usize];
                    if number != DROPPED {
                        ids.push(number);
                    }
                });
                *hit = bitmap_of(ids, limit);
            });
    }
}

#[test]
fn a_false_match_of_signatures_is_not_confirmed() {
    let groups_of = vec![RoaringBitmap::from([0, 1]), RoaringBitmap::from([2])];
    let coverage = Coverage {
        groups_of,
        ..Coverage::default()
    };
    assert!(coverage.confirms(&[0, 0, 2]) && !coverage.confirms(&[0, 1, 0]));
}

#[test]
fn groups_are_told_apart_across_the_shares_of_threads() {
    let builder = super::CoverageBuilder::default();
    for bit in 0..14 {
        let lines = (1..9000u32).filter(|line| line >> bit & 1 == 1);
        builder.add(&bit.to_string(), [("f", lines)]);
    }
    let coverage = builder.finish();
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap();
    let proposal = pool.install(|| coverage.propose_leaders(8999, 0));
    assert!(proposal.leaders.into_iter().eq(0..8999));
    assert!(
        proposal
            .sharing
            .into_iter()
            .eq((1..9000).map(u32::count_ones))
    );
}
