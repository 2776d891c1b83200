//! Sets of numbers as 64-bit words.

use roaring::RoaringBitmap;

/// The portable format's first four bytes when no container holds runs.
const WITHOUT_RUNS: [u8; 4] = 12346u32.to_le_bytes();
/// A container with more members than this is a bitset; the others are sorted lists.
const LONGEST_LIST: usize = 4096;
const WORDS_PER_CONTAINER: usize = 1024;

/// The positions of a word's set bits, lowest first.
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        if word == 0 {
            return None;
        }
        let bit = word.trailing_zeros();
        word &= word - 1;
        Some(bit)
    })
}

/// Calls `visit` with members divided by 64 and bits for the remainders, in rising order. A place
/// may come again.
///
/// The roaring crate hands out members only one by one, which takes longer than a greedy solve.
/// Its [portable format](https://github.com/RoaringBitmap/RoaringFormatSpec) has the words as they
/// are: after a cookie and the number of containers come each container's key and size, then each
/// one's offset, and then their bodies.
pub(crate) fn each_word(bitmap: &RoaringBitmap, mut visit: impl FnMut(u32, u64)) {
    let mut bytes = Vec::with_capacity(bitmap.serialized_size());
    bitmap
        .serialize_into(&mut bytes)
        .expect("memory takes any bitmap");
    let (quads, _) = bytes.as_chunks::<4>();
    if quads[0] != WITHOUT_RUNS {
        for member in bitmap {
            visit(member / 64, 1 << (member % 64));
        }
        return;
    }

    let containers = u32::from_le_bytes(quads[1]) as usize;
    let (headers, offsets) = quads[2..].split_at(containers);
    for (&[key_low, key_high, size_low, size_high], &offset) in headers.iter().zip(offsets) {
        let key = u16::from_le_bytes([key_low, key_high]);
        let first_place = u32::from(key) * WORDS_PER_CONTAINER as u32;
        let members = usize::from(u16::from_le_bytes([size_low, size_high])) + 1;
        let body = &bytes[u32::from_le_bytes(offset) as usize..];

        if members > LONGEST_LIST {
            let (words, _) = body.as_chunks();
            for (place, &word) in (first_place..).zip(&words[..WORDS_PER_CONTAINER]) {
                visit(place, u64::from_le_bytes(word));
            }
        } else {
            let (list, _) = body.as_chunks();
            for &member in &list[..members] {
                let member = u16::from_le_bytes(member);
                visit(first_place + u32::from(member / 64), 1 << (member % 64));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_container_gives_its_members() {
        let plain: RoaringBitmap = (0..8192)
            .step_by(2)
            .chain((70_000..90_000).step_by(3))
            .chain([u32::MAX])
            .collect();
        let mut with_runs = plain.clone();
        with_runs.insert_range(200_000..300_000);
        with_runs.optimize();
        for bitmap in [RoaringBitmap::new(), plain, with_runs] {
            let mut members = Vec::new();
            each_word(&bitmap, |place, word| {
                members.extend(ones(word).map(|bit| place * 64 + bit))
            });
            assert_eq!(members, Vec::from_iter(&bitmap));
        }
    }
}
