//! Sets of rows as the words of a bitset that are not zero. Rows that no longer matter are masked out 64 at a time.

/// The rows that one column covers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct RowSet {
    places: Vec<u32>,
    words: Vec<u64>,
}

/// A dense set of rows.
#[derive(Debug, Clone)]
pub struct RowMask(Vec<u64>);

impl RowMask {
    pub fn of(members: impl ExactSizeIterator<Item = bool>) -> Self {
        let mut words = vec![0; members.len().div_ceil(64)];
        members
            .enumerate()
            .for_each(|(row, member)| words[row / 64] |= u64::from(member) << (row % 64));
        Self(words)
    }

    pub fn with(limit: usize, rows: impl Iterator<Item = u32>) -> Self {
        let mut words = vec![0; limit.div_ceil(64)];
        rows.for_each(|row| words[row as usize / 64] |= 1 << (row % 64));
        Self(words)
    }

    pub fn remove(&mut self, row: usize) {
        self.0[row / 64] &= !(1 << (row % 64));
    }
}

impl RowSet {
    /// The set of these rows, which must come in rising order.
    pub fn from_sorted(rows: impl IntoIterator<Item = u32>) -> Self {
        let mut set = Self::default();
        rows.into_iter()
            .for_each(|row| set.push_word(row / 64, 1 << (row % 64)));
        set
    }

    /// Adds the rows `64 * place + bit`. Places must not fall.
    #[inline]
    pub fn push_word(&mut self, place: u32, word: u64) {
        match (self.places.last(), self.words.last_mut()) {
            (Some(&last), Some(bits)) if last >= place => {
                assert!(last == place, "the rows are not sorted");
                *bits |= word;
            }
            _ if word == 0 => {}
            _ => {
                self.places.push(place);
                self.words.push(word);
            }
        }
    }

    /// Calls `visit` with each row that is also in `mask`.
    #[inline]
    pub fn each_in(&self, mask: &RowMask, mut visit: impl FnMut(usize)) {
        for (&place, &word) in self.places.iter().zip(&self.words) {
            let mut word = word & mask.0[place as usize];
            while word != 0 {
                visit(place as usize * 64 + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }

    pub fn within(&self, mask: &RowMask) -> Self {
        let mut set = Self::default();
        self.places
            .iter()
            .zip(&self.words)
            .for_each(|(&place, &word)| set.push_word(place, word & mask.0[place as usize]));
        set
    }

    /// The weight of the rows that `other` lacks, unless that is above `limit`.
    pub fn weight_outside(
        &self,
        other: &Self,
        weight: impl Fn(usize) -> u64,
        limit: u64,
    ) -> Option<u64> {
        let (mut theirs, mut sum) = (other.places.iter().zip(&other.words).peekable(), 0);
        for (&place, &word) in self.places.iter().zip(&self.words) {
            while theirs.next_if(|(other, _)| **other < place).is_some() {}
            let mut lacking = word
                & !theirs
                    .next_if(|(other, _)| **other == place)
                    .map_or(0, |(_, word)| *word);
            while lacking != 0 {
                sum += weight(place as usize * 64 + lacking.trailing_zeros() as usize);
                lacking &= lacking - 1;
            }
            if sum > limit {
                return None;
            }
        }
        Some(sum)
    }

    pub(crate) fn len(&self) -> u64 {
        self.words
            .iter()
            .map(|word| u64::from(word.count_ones()))
            .sum()
    }

    pub fn first_in(&self, mask: &RowMask) -> Option<usize> {
        let mut shared = self
            .places
            .iter()
            .zip(&self.words)
            .map(|(&place, &word)| (place as usize, word & mask.0[place as usize]));
        shared
            .find(|&(_, word)| word != 0)
            .map(|(place, word)| place * 64 + word.trailing_zeros() as usize)
    }

    pub fn meets(&self, mask: &RowMask) -> bool {
        self.first_in(mask).is_some()
    }
}

#[test]
fn row_sets_agree_with_plain_sets() {
    use std::collections::BTreeSet;
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let [own, other]: [BTreeSet<u32>; 2] = [(); 2].map(|()| {
            (0..rng.u8(..30))
                .map(|_| rng.u32(..9) * 64 + rng.u32(..3) * 31)
                .collect()
        });
        let (set, mask) = (
            RowSet::from_sorted(own.clone()),
            RowMask::with(9 * 64, other.iter().copied()),
        );
        let (both, outside) = (
            &own & &other,
            own.difference(&other).map(|&row| u64::from(row) + 1).sum(),
        );
        assert_eq!(set.within(&mask), RowSet::from_sorted(both.clone()));
        assert_eq!(
            (set.len(), set.meets(&mask)),
            (own.len() as u64, !both.is_empty())
        );
        assert_eq!(set.first_in(&mask), both.first().map(|&row| row as usize));
        let weight = |limit| {
            set.weight_outside(
                &RowSet::from_sorted(other.clone()),
                |row| row as u64 + 1,
                limit,
            )
        };
        assert_eq!(
            (weight(outside), outside.checked_sub(1).and_then(weight)),
            (Some(outside), None)
        );
    }
}

#[test]
#[should_panic = "not sorted"]
fn rows_out_of_order_are_refused() {
    RowSet::from_sorted([64, 0]);
}
