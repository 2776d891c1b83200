//! Disjoint sets of numbers, which can be united.

/// Disjoint sets of the numbers below some count.
pub struct Sets {
    /// Following these from any member ends at the leader of its set.
    parents: Vec<usize>,
}

impl Sets {
    /// Each number below `count` in a set of its own.
    pub fn new(count: usize) -> Self {
        Self {
            parents: (0..count).collect(),
        }
    }

    /// The lowest number in the set of `member`.
    pub fn leader_of(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            // Skipping a step each time keeps the paths short.
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    /// Makes one set of those that have these members.
    pub fn unite(&mut self, one: usize, other: usize) {
        let one = self.leader_of(one);
        let other = self.leader_of(other);
        self.parents[one.max(other)] = one.min(other);
    }
}
