//! Keeps command lines short enough.

/// The bytes of arguments that every system allows in one command line, with room to spare.
const LONGEST: usize = 24_000;
/// Room for the quotes and the separator of one word.
const AROUND_WORD: usize = 4;

/// Whether words of these lengths fit in one command line.
pub(crate) fn fits(lengths: impl Iterator<Item = usize>) -> bool {
    lengths.map(|length| length + AROUND_WORD).sum::<usize>() <= LONGEST
}

/// Splits a list, in its order, into the longest parts whose words fit in one command line. An item
/// that is too long by itself is a part of its own.
pub(crate) fn batches<T>(items: &[T], length: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut batches = Vec::new();
    let mut start = 0;
    let mut used = 0;

    for (position, item) in items.iter().enumerate() {
        let needed = length(item) + AROUND_WORD;
        if position > start && used + needed > LONGEST {
            batches.push(&items[start..position]);
            start = position;
            used = 0;
        }
        used += needed;
    }

    if start < items.len() {
        batches.push(&items[start..]);
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_is_as_long_as_fits_and_never_empty() {
        let half = LONGEST / 2 - AROUND_WORD;
        let lengths = [LONGEST, half, half, 1, LONGEST];
        let expected: [&[usize]; 4] = [&[LONGEST], &[half, half], &[1], &[LONGEST]];
        assert_eq!(batches(&lengths, |&length| length), expected);
        assert!(batches(&lengths[..0], |&length| length).is_empty());
    }
}
