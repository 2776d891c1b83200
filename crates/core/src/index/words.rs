//! A roaring bitmap as 64-bit words. The crate hands out members one by one only, which takes longer than a greedy
//! solve; its portable format (<https://github.com/RoaringBitmap/RoaringFormatSpec>) has the words as they are.

use roaring::RoaringBitmap;

/// The format's first four bytes when no container holds runs.
const WITHOUT_RUNS: [u8; 4] = 12346u32.to_le_bytes();
/// A container with more members than this is a bitset; the others are sorted lists.
const LONGEST_LIST: usize = 4096;
const WORDS_PER_CONTAINER: usize = 1024;

/// Calls `visit` with members divided by 64 and bits for the remainders, in rising order. A place may come again.
pub(crate) fn each_word(bitmap: &RoaringBitmap, mut visit: impl FnMut(u32, u64)) {
    let mut bytes = Vec::with_capacity(bitmap.serialized_size());
    bitmap
        .serialize_into(&mut bytes)
        .expect("memory takes any bitmap");
    let quads = bytes.as_chunks::<4>().0;
    if quads[0] != WITHOUT_RUNS {
        return bitmap
            .iter()
            .for_each(|member| visit(member / 64, 1 << (member % 64)));
    }
    let containers = u32::from_le_bytes(quads[1]) as usize;
    for (&[key_low, key_high, low, high], offset) in quads[2..][..containers]
        .iter()
        .zip(&quads[2 + containers..])
    {
        let first = u32::from(u16::from_le_bytes([key_low, key_high])) * WORDS_PER_CONTAINER as u32;
        let members = usize::from(u16::from_le_bytes([low, high])) + 1;
        let body = &bytes[u32::from_le_bytes(*offset) as usize..];
        if members > LONGEST_LIST {
            let words = &body.as_chunks().0[..WORDS_PER_CONTAINER];
            (first..)
                .zip(words)
                .for_each(|(place, &word)| visit(place, u64::from_le_bytes(word)));
        } else {
            let list = body.as_chunks().0[..members]
                .iter()
                .map(|&member| u16::from_le_bytes(member));
            list.for_each(|member| visit(first + u32::from(member / 64), 1 << (member % 64)));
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
                members.extend(crate::index::ones(word).map(|bit| place * 64 + bit))
            });
            assert_eq!(members, Vec::from_iter(&bitmap));
        }
    }
}
