//! Drops rows and columns that others make needless. Some best solution always survives.

use super::choice::Choice;
use super::core::Core;
use super::goal::Goal;
use super::lists::Lists;
use super::supersets::Supersets;

impl Core {
    /// Reduces the core until less than a tenth more goes. There is none if it has no solution within
    /// `capacity`.
    pub(super) fn reduced(mut self, capacity: u64, work: &mut u64) -> Option<Self> {
        loop {
            let before = self.size();
            *work += 12 * before;
            if self.absorb_rows() {
                self = self.within(capacity)?;
            }
            let choices = self.without_dominated_columns();
            if choices.contains(&Choice::Leave) {
                self = self.after(choices, capacity)?;
            }
            if self.size() * 10 > before * 9 {
                return Some(self);
            }
        }
    }

    /// Lets rows take over the weight and the price of others, and tells whether any did.
    fn absorb_rows(&mut self) -> bool {
        let mut supersets = Supersets::new(&self.columns_of, &self.rows_of);
        let mut has_absorbed = false;
        for row in 0..self.rows.len() {
            if self.rows[row].demand == 0 {
                continue;
            }
            for other in supersets.of(row, usize::MAX, |other| self.can_absorb(row, other)) {
                self.rows[row].weight += self.rows[other].weight;
                self.rows[row].price += self.rows[other].price;
                self.rows[other].demand = 0;
                has_absorbed = true;
            }
        }
        has_absorbed
    }

    /// Given that `other` has all the columns of `row`: in a cover, it goes if meeting the demand of
    /// `row` meets its own. Elsewhere only equal rows become one.
    fn can_absorb(&self, row: usize, other: usize) -> bool {
        let demand = self.rows[row].demand;
        let other_demand = self.rows[other].demand;
        if self.goal == Goal::Cover {
            return (1..=demand).contains(&other_demand);
        }
        other_demand == demand && self.columns_of[other].len() == self.columns_of[row].len()
    }

    /// A column goes if one that costs and needs no more covers all its rows, none of them wants a
    /// second column, and no column needs it.
    fn without_dominated_columns(&self) -> Vec<Choice> {
        let mut supersets = Supersets::new(&self.rows_of, &self.columns_of);
        let mut choices = self.open_choices();
        let is_needed = self.ties.needed_among(self.columns.len());
        let needs_of = self.ties.needs_of(self.columns.len());
        for (at, column) in self.columns.iter().enumerate().rev() {
            if column.profit > 0
                || is_needed[at]
                || self.rows_of[at]
                    .iter()
                    .any(|&row| self.rows[row as usize].demand != 1)
            {
                continue;
            }
            let stand_ins = supersets.of(at, 1, |other| {
                choices[other] == Choice::Open
                    && self
                        .cost_beside(other, &needs_of, at)
                        .is_some_and(|cost| cost <= column.cost)
            });
            if !stand_ins.is_empty() {
                choices[at] = Choice::Leave;
            }
        }
        choices
    }

    /// The most that `other` can cost where `column` could be taken: its own cost, and that of
    /// what only it needs. There is no answer if that needs more in turn.
    fn cost_beside(&self, other: usize, needs_of: &Lists, column: usize) -> Option<u64> {
        let mut cost = self.columns[other].cost;
        for needed in &needs_of[other] {
            if !needs_of[column].contains(needed) {
                if !needs_of[*needed as usize].is_empty() {
                    return None;
                }
                cost += self.columns[*needed as usize].cost;
            }
        }
        Some(cost)
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn a_cover_loses_the_rows_that_others_imply() {
        let columns = [(1, vec![0, 1, 2]), (1, vec![0, 1, 2]), (1, vec![1, 2])];
        let mut core = Core::sample(Goal::Cover, &[(0, 1), (0, 1), (0, 2)], &columns);
        assert!(core.absorb_rows());
        assert_eq!(
            core.rows.iter().map(|row| row.demand).collect_vec(),
            [1, 0, 2]
        );
        assert!(!core.absorb_rows());
    }

    #[test]
    fn equal_rows_pool_their_weights_and_prices() {
        let columns = [(1, vec![0, 1, 2]), (1, vec![0, 1, 2]), (1, vec![2])];
        let mut core = Core::sample(Goal::Budget(1), &[(4, 1), (5, 1), (6, 1)], &columns);
        (core.rows[0].price, core.rows[1].price) = (2.0, 3.0);
        assert!(core.absorb_rows());
        let rows = core.rows.iter().filter(|row| row.demand > 0);
        assert_eq!(
            rows.map(|row| (row.weight, row.price)).collect_vec(),
            [(9, 5.0), (6, 0.0)]
        );
    }

    #[test]
    fn a_column_gives_way_to_one_that_is_as_cheap_and_covers_more() {
        let columns = [(2, vec![0, 1]), (2, vec![0, 1]), (2, vec![0]), (1, vec![1])];
        let core = Core::sample(Goal::Cover, &[(0, 1); 2], &columns);
        assert_eq!(
            core.without_dominated_columns()
                .iter()
                .positions(|&it| it == Choice::Open)
                .collect_vec(),
            [0, 3]
        );
    }

    #[test]
    fn one_reduction_leads_to_the_next() {
        // A path falls from both ends.
        let edges = (0..7).map(|row| (1, vec![row, row + 1]));
        let columns = edges.chain([(1, vec![0]), (1, vec![7])]).collect_vec();
        let core = Core::sample(Goal::Cover, &[(0, 1); 8], &columns)
            .reduced(9, &mut 0)
            .unwrap();
        assert_eq!((core.base.cost, core.columns.len()), (4, 0));
    }
}
