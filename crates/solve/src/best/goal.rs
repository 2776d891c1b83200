//! What the search is after, and how it compares solutions.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// The most value for at most this cost.
    Budget(u64),
    /// The least cost for at least this value.
    Target(u64),
    /// The least cost that meets every demand. Weights are 0.
    Cover,
}

/// What a solution must meet to be better than the best one known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Aim {
    /// The most that it may cost.
    pub capacity: u64,
    /// The least value that it must have.
    pub needed: u64,
}

/// A solution, by the problem's column numbers.
#[derive(Clone, Default)]
pub(super) struct Found {
    pub columns: Vec<usize>,
    pub cost: u64,
    pub value: u64,
}

impl Goal {
    pub fn is_budget(self) -> bool {
        matches!(self, Self::Budget(_))
    }

    /// The aim that is just better than this cost and value. There is none if nothing can cost less.
    pub fn aim(self, cost: u64, value: u64) -> Option<Aim> {
        Some(match self {
            Self::Budget(capacity) => Aim {
                capacity,
                needed: value + 1,
            },
            Self::Target(needed) => Aim {
                capacity: cost.checked_sub(1)?,
                needed,
            },
            Self::Cover => Aim {
                capacity: cost.checked_sub(1)?,
                needed: 0,
            },
        })
    }

    /// The aim that is just better than this solution.
    pub fn aim_beyond(self, found: &Found) -> Option<Aim> {
        self.aim(found.cost, found.value)
    }

    /// Lower is better: the cost, or under a budget the negated value.
    pub fn score(self, found: &Found) -> i128 {
        if self.is_budget() {
            -i128::from(found.value)
        } else {
            found.cost.into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_aim_is_one_better_than_the_best() {
        assert_eq!(
            Goal::Budget(9).aim(5, 7),
            Some(Aim {
                capacity: 9,
                needed: 8
            })
        );
        assert_eq!(
            Goal::Target(6).aim(5, 7),
            Some(Aim {
                capacity: 4,
                needed: 6
            })
        );
        assert_eq!(
            Goal::Cover.aim(5, 7),
            Some(Aim {
                capacity: 4,
                needed: 0
            })
        );
        assert_eq!(Goal::Cover.aim(0, 7), None);
    }
}
