//! A plan's shards, as machines see them.

use ctsel_base::error::{Error, Result};
use ctsel_base::text::counted;
use foldhash::HashSet;
use xxhash_rust::xxh3::Xxh3Default;

use super::model::{Plan, PlannedTest};

impl Plan {
    /// Sixteen hex digits that are equal wherever the same tests are on the same shards in the same
    /// order.
    pub fn digest(&self) -> String {
        let mut digest = Xxh3Default::new();
        for test in &self.tests {
            add_to_digest(&mut digest, &test.name, test.shard);
        }
        for name in &self.left_out {
            // No shard has this number.
            add_to_digest(&mut digest, name, self.shards);
        }
        format!("{:016x}", digest.digest())
    }

    /// The shards that have tests, or else shard 0, which then runs the new tests.
    pub fn busy_shards(&self) -> Vec<usize> {
        let mut busy: Vec<usize> = self.tests.iter().map(|test| test.shard).collect();
        busy.sort_unstable();
        busy.dedup();
        if busy.is_empty() { vec![0] } else { busy }
    }

    /// The plan with only the tests of one shard, and the fixtures that they need from others.
    pub fn shard(&self, shard: usize) -> Result<Self> {
        if shard >= self.shards {
            return Err(Error::usage(format!(
                "there is no shard {shard}: the plan has {}, counted from 0",
                counted(self.shards, "shard")
            )));
        }

        let own = self.tests.iter().filter(|test| test.shard == shard);
        let needed: HashSet<&String> = own.flat_map(|test| &test.needs).collect();
        let mut tests = Vec::new();
        let mut left_out = self.left_out.clone();
        for test in &self.tests {
            if test.shard == shard || needed.contains(&test.name) {
                tests.push(PlannedTest {
                    shard,
                    ..test.clone()
                });
            } else {
                left_out.push(test.name.clone());
            }
        }
        left_out.sort();
        let environment = self.environment.as_ref();

        Ok(Self {
            environment: environment.and_then(|own| own.moved(&self.left_out, &left_out)),
            time: tests.iter().map(|test| test.time).sum(),
            lines_covered: tests.iter().map(|test| test.new_lines).sum(),
            tests,
            left_out,
            shards: self.shards,
            lines_total: self.lines_total,
            listings: self.listings.clone(),
            ..Self::default()
        })
    }
}

fn add_to_digest(digest: &mut Xxh3Default, name: &str, shard: usize) {
    digest.update(&(name.len() as u64).to_le_bytes());
    digest.update(&(shard as u64).to_le_bytes());
    digest.update(name.as_bytes());
}
