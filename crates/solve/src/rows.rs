//! Sets of rows as the words of a bitset that are not zero. Rows that no longer matter are masked
//! out 64 at a time.

use std::sync::Arc;

/// The rows `64 * place + bit`, for each bit that is set. Packing saves a quarter of the matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[repr(Rust, packed(4))]
struct Word {
    bits: u64,
    place: u32,
}

impl Word {
    #[inline]
    fn within(self, mask: &RowMask) -> Self {
        Self {
            bits: self.bits & mask.0[self.place as usize],
            place: self.place,
        }
    }

    /// The lowest row. There must be one.
    #[inline]
    fn first_row(self) -> usize {
        self.place as usize * 64 + self.bits.trailing_zeros() as usize
    }

    #[inline]
    fn each_row(mut self, mut visit: impl FnMut(usize)) {
        while self.bits != 0 {
            visit(self.first_row());
            // Clears the lowest bit.
            self.bits &= self.bits - 1;
        }
    }
}

/// The rows that one column covers. A clone shares them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct RowSet {
    words: Arc<[Word]>,
}

/// Makes one [`RowSet`] after another, from words in rising order.
#[derive(Default)]
pub struct RowSetBuilder {
    words: Vec<Word>,
}

impl RowSetBuilder {
    /// Adds the rows `64 * place + bit`. Places must not fall.
    #[inline]
    pub fn push_word(&mut self, place: u32, bits: u64) {
        if let Some(last) = self.words.last_mut()
            && last.place >= place
        {
            assert!(last.place == place, "the rows are not sorted");
            last.bits |= bits;
        } else if bits != 0 {
            self.words.push(Word { bits, place });
        }
    }

    /// The set so far. The builder is empty afterwards.
    pub fn finish(&mut self) -> RowSet {
        let words = Arc::from(self.words.as_slice());
        self.words.clear();
        RowSet { words }
    }
}

/// A dense set of rows.
#[derive(Debug, Clone)]
pub struct RowMask(Vec<u64>);

impl RowMask {
    /// The set that says for each row whether it is a member.
    pub fn of(members: impl ExactSizeIterator<Item = bool>) -> Self {
        let mut words = vec![0; members.len().div_ceil(64)];
        for (row, is_member) in members.enumerate() {
            words[row / 64] |= u64::from(is_member) << (row % 64);
        }
        Self(words)
    }

    /// The set of these rows, which are all below `limit`.
    pub fn with(limit: usize, rows: impl Iterator<Item = usize>) -> Self {
        let mut words = vec![0; limit.div_ceil(64)];
        for row in rows {
            words[row / 64] |= 1 << (row % 64);
        }
        Self(words)
    }

    pub(crate) fn remove(&mut self, row: usize) {
        self.0[row / 64] &= !(1 << (row % 64));
    }
}

impl RowSet {
    /// The rows that are in any of these sets.
    pub fn union<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all_bits: Vec<u64> = Vec::new();
        for set in sets {
            let Some(last) = set.words.last() else {
                continue;
            };
            all_bits.resize(all_bits.len().max(last.place as usize + 1), 0);
            for word in set.words.iter() {
                all_bits[word.place as usize] |= word.bits;
            }
        }

        let mut builder = RowSetBuilder::default();
        for (place, bits) in (0..).zip(all_bits) {
            builder.push_word(place, bits);
        }
        builder.finish()
    }

    /// The set of these rows, which must come in rising order.
    pub fn from_sorted(rows: impl IntoIterator<Item = u32>) -> Self {
        let mut builder = RowSetBuilder::default();
        for row in rows {
            builder.push_word(row / 64, 1 << (row % 64));
        }
        builder.finish()
    }

    pub(crate) fn len(&self) -> u64 {
        self.words
            .iter()
            .map(|word| u64::from(word.bits.count_ones()))
            .sum()
    }
}

#[doc(hidden)]
impl RowSet {
    /// Calls `visit` with each row that is also in `mask`.
    #[inline]
    pub fn each_in(&self, mask: &RowMask, mut visit: impl FnMut(usize)) {
        for word in self.words.iter() {
            word.within(mask).each_row(&mut visit);
        }
    }

    /// The rows that are also in `mask`.
    pub fn within(&self, mask: &RowMask) -> Self {
        let masked = self.words.iter().map(|word| word.within(mask));
        Self {
            words: masked.filter(|word| word.bits != 0).collect(),
        }
    }

    /// The weight of the rows that `other` lacks, unless that is above `limit`.
    pub fn weight_outside(
        &self,
        other: &Self,
        weight: impl Fn(usize) -> u64,
        limit: u64,
    ) -> Option<u64> {
        let mut theirs = other.words.iter().peekable();
        let mut sum = 0;
        for &word in self.words.iter() {
            let mut lacking = word;
            while let Some(their) = theirs.next_if(|their| their.place <= word.place) {
                if their.place == word.place {
                    lacking.bits &= !their.bits;
                }
            }
            lacking.each_row(|row| sum += weight(row));
            if sum > limit {
                return None;
            }
        }
        Some(sum)
    }

    /// The lowest row that is also in `mask`.
    pub fn first_in(&self, mask: &RowMask) -> Option<usize> {
        let mut masked = self.words.iter().map(|word| word.within(mask));
        masked.find(|word| word.bits != 0).map(Word::first_row)
    }

    /// Whether any row is also in `mask`.
    pub fn meets(&self, mask: &RowMask) -> bool {
        self.first_in(mask).is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn random_rows(rng: &mut fastrand::Rng) -> BTreeSet<u32> {
        (0..rng.u8(..30))
            .map(|_| rng.u32(..9) * 64 + rng.u32(..3) * 31)
            .collect()
    }

    #[test]
    fn row_sets_agree_with_plain_sets() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let own = random_rows(&mut rng);
            let other = random_rows(&mut rng);
            let set = RowSet::from_sorted(own.clone());
            let mask = RowMask::with(9 * 64, other.iter().map(|&row| row as usize));

            let both = &own & &other;
            assert_eq!(set.len(), own.len() as u64);
            assert_eq!(set.within(&mask), RowSet::from_sorted(both.clone()));
            assert_eq!(set.meets(&mask), !both.is_empty());
            assert_eq!(set.first_in(&mask), both.first().map(|&row| row as usize));

            let outside: u64 = own.difference(&other).map(|&row| u64::from(row) + 1).sum();
            let other = RowSet::from_sorted(other);
            assert_eq!(
                set.weight_outside(&other, |row| row as u64 + 1, outside),
                Some(outside)
            );
            if outside > 0 {
                assert_eq!(
                    set.weight_outside(&other, |row| row as u64 + 1, outside - 1),
                    None
                );
            }
        }
    }

    #[test]
    #[should_panic = "not sorted"]
    fn rows_out_of_order_are_refused() {
        RowSet::from_sorted([64, 0]);
    }
}
