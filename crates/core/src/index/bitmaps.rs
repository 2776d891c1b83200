//! Quick ways to build a roaring bitmap from many ids.
//!
//! Where the ids are dense, they go through plain bits, which is several times quicker than
//! pushing each.

use roaring::RoaringBitmap;

/// Builds a bitmap from distinct ids in rising order.
pub(super) fn bitmap_of_sorted(ids: &[u32]) -> RoaringBitmap {
    match ids.last() {
        Some(&last) if is_dense(ids.len(), last as usize) => {
            bitmap_through_bits(ids, last as usize + 1)
        }
        _ => RoaringBitmap::from_sorted_iter(ids.iter().copied()).expect("the ids are sorted"),
    }
}

/// Builds a bitmap from distinct ids below `limit`, in any order.
pub(super) fn bitmap_of(ids: &mut [u32], limit: usize) -> RoaringBitmap {
    if is_dense(ids.len(), limit) {
        return bitmap_through_bits(ids, limit);
    }
    ids.sort_unstable();
    bitmap_of_sorted(ids)
}

fn is_dense(count: usize, limit: usize) -> bool {
    count > limit / 128
}

fn bitmap_through_bits(ids: &[u32], limit: usize) -> RoaringBitmap {
    let mut bits = vec![0u8; limit.div_ceil(8)];
    for &id in ids {
        bits[id as usize / 8] |= 1 << (id % 8);
    }
    RoaringBitmap::from_lsb0_bytes(0, &bits)
}
