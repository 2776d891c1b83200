//! Restores the rule of one group for each set of tests, after tests were united or dropped.

use foldhash::HashMap;
use rayon::prelude::*;
use roaring::RoaringBitmap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::coverage::{Coverage, Run, SourceFile, bitmap_of};
use super::ids::GroupId;

const DROPPED: u32 = u32::MAX;

impl Coverage {
    /// Builds coverage from sorted files whose groups, all below `groups`, may be equal, unhit or out of order.
    pub(super) fn assemble(
        files: Vec<SourceFile>,
        columns: Vec<(String, RoaringBitmap)>,
        groups: usize,
    ) -> Self {
        let mut coverage = Self {
            files,
            ..Self::default()
        };
        coverage.set_columns(columns);
        // A signature only proposes that two groups are equal. The bitmaps decide, and a wrong guess gets a new seed.
        let (leaders, sharing) = (0..)
            .map(|seed| coverage.propose_leaders(groups, seed))
            .find(|(leaders, _)| coverage.confirms(leaders))
            .expect("the seeds do not run out");
        coverage.renumber(&leaders, &sharing);
        coverage
    }

    /// For each group, the first group with the same signature, and how many tests hit it.
    fn propose_leaders(&self, groups: usize, seed: u64) -> (Vec<u32>, Vec<u32>) {
        let mut signatures = vec![(0u64, 0u32); groups];
        let share = groups.div_ceil(rayon::current_num_threads()).max(1 << 12);
        signatures
            .par_chunks_mut(share)
            .enumerate()
            .for_each(|(chunk, signatures)| {
                let first = (chunk * share) as u32;
                for (test, hit) in self.groups_of.iter().enumerate() {
                    let token = xxh3_64_with_seed(&test.to_le_bytes(), seed);
                    hit.range(first..first + signatures.len() as u32)
                        .for_each(|group| {
                            let (signature, count) = &mut signatures[(group - first) as usize];
                            *signature ^= token;
                            *count += 1;
                        });
                }
            });
        let mut first_with = HashMap::default();
        let leaders = (0..)
            .zip(&signatures)
            .map(|(group, signature)| *first_with.entry(signature).or_insert(group));
        (
            leaders.collect(),
            signatures.iter().map(|&(_, count)| count).collect(),
        )
    }

    /// A group and its leader are hit equally often, so they are equal if every test of the one hits the other.
    fn confirms(&self, leaders: &[u32]) -> bool {
        let followers: RoaringBitmap = (0..)
            .zip(leaders)
            .filter(|(group, leader)| group != *leader)
            .map(|f| f.0)
            .collect();
        followers.is_empty()
            || self.groups_of.par_iter().all(|hit| {
                (hit & &followers)
                    .iter()
                    .all(|group| hit.contains(leaders[group as usize]))
            })
    }

    fn renumber(&mut self, leaders: &[u32], sharing: &[u32]) {
        // Only leaders get a number: a test that hits a follower hits its leader too.
        let mut numbers = vec![DROPPED; leaders.len()];
        for file in &mut self.files {
            for run in std::mem::take(&mut file.runs) {
                let leader = leaders[run.group.index()] as usize;
                if sharing[leader] == 0 {
                    continue;
                }
                if numbers[leader] == DROPPED {
                    numbers[leader] = self.sharing.len() as u32;
                    self.sharing.push(sharing[leader]);
                }
                file.push(Run {
                    group: GroupId(numbers[leader]),
                    ..run
                });
            }
        }
        self.files.retain(|file| !file.runs.is_empty());
        if (0..).zip(&numbers).any(|(group, &number)| group != number) {
            let limit = self.sharing.len();
            self.groups_of
                .par_iter_mut()
                .for_each_init(Vec::new, |ids, hit| {
                    ids.clear();
                    hit.iter()
                        .map(|group| numbers[group as usize])
                        .filter(|&id| id != DROPPED)
                        .for_each(|id| ids.push(id));
                    *hit = bitmap_of(ids, limit);
                });
        }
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
    (0..14).for_each(|bit| {
        builder.add(
            &bit.to_string(),
            [("f", (1..9000u32).filter(|line| line >> bit & 1 == 1))],
        )
    });
    let coverage = builder.finish();
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap();
    let (leaders, sharing) = pool.install(|| coverage.propose_leaders(8999, 0));
    assert!(
        leaders.into_iter().eq(0..8999) && sharing.into_iter().eq((1..9000).map(u32::count_ones))
    );
}
