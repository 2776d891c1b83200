//! A plan's shards, as machines see them.

use ctsel_base::error::{Error, Result};
use ctsel_base::text::counted;
use itertools::Itertools;
use xxhash_rust::xxh3::Xxh3Default;

use super::Plan;

impl Plan {
    /// Sixteen hex digits that are equal wherever the same tests are on the same shards in the same order.
    pub fn digest(&self) -> String {
        let mut digest = Xxh3Default::new();
        let tests = self.tests.iter().map(|test| (&test.name, test.shard));
        for (name, shard) in tests.chain(self.left_out.iter().map(|name| (name, self.shards))) {
            digest.update(
                &[
                    (name.len() as u64).to_le_bytes(),
                    (shard as u64).to_le_bytes(),
                ]
                .concat(),
            );
            digest.update(name.as_bytes());
        }
        format!("{:016x}", digest.digest())
    }

    /// The shards that have tests, or else shard 0, which then runs the new tests.
    pub fn busy_shards(&self) -> Vec<usize> {
        let busy = self
            .tests
            .iter()
            .map(|test| test.shard)
            .sorted_unstable()
            .dedup()
            .collect_vec();
        if busy.is_empty() { vec![0] } else { busy }
    }

    /// The plan with only the tests of one shard.
    pub fn shard(&self, shard: usize) -> Result<Self> {
        if shard >= self.shards {
            return Err(Error::usage(format!(
                "there is no shard {shard}: the plan has {}, counted from 0",
                counted(self.shards, "shard")
            )));
        }
        let (tests, others): (Vec<_>, Vec<_>) = self
            .tests
            .iter()
            .cloned()
            .partition(|test| test.shard == shard);
        let left_out = self
            .left_out
            .iter()
            .cloned()
            .chain(others.into_iter().map(|test| test.name))
            .sorted()
            .collect();
        Ok(Self {
            time: tests.iter().map(|test| test.time).sum(),
            lines_covered: tests.iter().map(|test| test.new_lines).sum(),
            tests,
            left_out,
            shards: self.shards,
            lines_total: self.lines_total,
            ..Self::default()
        })
    }
}
