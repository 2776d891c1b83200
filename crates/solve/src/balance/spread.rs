//! Spreads items that share no set-up.
//!
//! The largest item goes first, each to the bucket in which it finishes first. Then the last bucket
//! to finish exchanges up to two items with an earlier one, for as long as that helps.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use super::items::Item;
use crate::question::Bucket;
use crate::queue::sort_key;

/// How many items and pairs of items the exchanges may look at.
const WORK: usize = 3_000_000;
/// Buckets with more items than this exchange single ones only.
const MOST_ITEMS_FOR_PAIRS: usize = 48;
/// An exchange is not worth looking for once the last bucket is this near to the earliest possible
/// finish.
const NEAR_ENOUGH: f64 = 1e-7;

/// The items of each bucket. The items must come the largest first.
pub(super) fn spread(items: &[Item], buckets: &[Bucket]) -> Vec<Vec<usize>> {
    let mut spread = Spread::largest_first(items, buckets);
    spread.exchange();
    if !spread.fits() {
        let mut given = Spread::as_given(items, buckets);
        if given.fits() {
            given.exchange();
            spread = given;
        }
    }
    spread.fill_empty_buckets();
    spread.members
}

/// Up to two items of one bucket. These sort by size.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Bundle {
    size: u64,
    items: [Option<usize>; 2],
}

/// How many items a bundle may have.
#[derive(Clone, Copy, PartialEq)]
enum Bundling {
    Singles,
    Pairs,
}

/// A bucket, and the bundles that it can hand over, the smallest first.
struct Offer {
    bucket: usize,
    bundles: Vec<Bundle>,
}

/// The last bucket gives one bundle to its partner, and takes another back.
struct Exchange {
    partner: usize,
    given: Bundle,
    taken: Bundle,
}

/// These sort from the first bucket to finish to the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Finish {
    time: u64,
    bucket: usize,
}

/// These sort from the emptiest bucket to the fullest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Load {
    load: u64,
    bucket: usize,
}

/// Items in buckets.
struct Spread<'a> {
    items: &'a [Item],
    buckets: &'a [Bucket],
    members: Vec<Vec<usize>>,
    loads: Vec<u64>,
}

impl<'a> Spread<'a> {
    fn empty(items: &'a [Item], buckets: &'a [Bucket]) -> Self {
        Self {
            items,
            buckets,
            members: vec![Vec::new(); buckets.len()],
            loads: vec![0; buckets.len()],
        }
    }

    fn as_given(items: &'a [Item], buckets: &'a [Bucket]) -> Self {
        let mut spread = Self::empty(items, buckets);
        for (number, item) in items.iter().enumerate() {
            spread.put(number, item.first_bucket);
        }
        spread
    }

    /// Each item goes where it finishes first. Of buckets of one speed, only the emptiest can be that.
    fn largest_first(items: &'a [Item], buckets: &'a [Bucket]) -> Self {
        let mut by_speed: BTreeMap<u64, BinaryHeap<Reverse<Load>>> = BTreeMap::new();
        for (bucket, Bucket { speed, .. }) in buckets.iter().enumerate() {
            let of_speed = by_speed.entry(sort_key(*speed)).or_default();
            of_speed.push(Reverse(Load { load: 0, bucket }));
        }

        let mut spread = Self::empty(items, buckets);
        for (number, item) in items.iter().enumerate() {
            let emptiest_of_each = by_speed.values_mut().filter_map(BinaryHeap::peek_mut);
            let earliest = emptiest_of_each.min_by_key(|emptiest| {
                let Reverse(Load { load, bucket }) = **emptiest;
                sort_key(buckets[bucket].time_for(load + item.size))
            });
            let mut earliest = earliest.expect("there is a bucket");
            let Reverse(earliest) = &mut *earliest;
            earliest.load += item.size;
            spread.put(number, earliest.bucket);
        }
        spread
    }

    fn time_of(&self, bucket: usize) -> f64 {
        self.buckets[bucket].time_for(self.loads[bucket])
    }

    fn finish_of(&self, bucket: usize) -> Finish {
        Finish {
            time: sort_key(self.time_of(bucket)),
            bucket,
        }
    }

    fn is_overfull(&self, bucket: usize) -> bool {
        self.loads[bucket] > self.buckets[bucket].capacity
    }

    fn fits(&self) -> bool {
        !(0..self.buckets.len()).any(|bucket| self.is_overfull(bucket))
    }

    fn put(&mut self, item: usize, bucket: usize) {
        self.members[bucket].push(item);
        self.loads[bucket] += self.items[item].size;
    }

    fn shift(&mut self, item: usize, from: usize, to: usize) {
        self.members[from].retain(|&member| member != item);
        self.loads[from] -= self.items[item].size;
        self.put(item, to);
    }

    /// No spread ends before the largest item does, nor before an even split would.
    fn earliest_finish(&self) -> f64 {
        let speeds = self.buckets.iter().map(|bucket| bucket.speed);
        let fastest = speeds.clone().fold(0.0, f64::max);
        let largest = self.items.first().map_or(0, |item| item.size);
        let total: u64 = self.loads.iter().sum();
        f64::max(largest as f64 / fastest, total as f64 / speeds.sum::<f64>())
    }

    /// Relieves the last bucket to finish, until no other bucket allows that.
    fn exchange(&mut self) {
        let near_enough = self.earliest_finish() * (1.0 + NEAR_ENOUGH);
        let mut finishes: BTreeSet<Finish> = (0..self.buckets.len())
            .map(|bucket| self.finish_of(bucket))
            .collect();
        let mut work = 0;
        while let Some(Finish { bucket: last, .. }) = finishes.pop_last() {
            if self.time_of(last) <= near_enough && !self.is_overfull(last) {
                return;
            }
            let Some(exchange) = self.find_exchange(last, &finishes, &mut work) else {
                return;
            };

            finishes.remove(&self.finish_of(exchange.partner));
            for item in exchange.given.items.into_iter().flatten() {
                self.shift(item, last, exchange.partner);
            }
            for item in exchange.taken.items.into_iter().flatten() {
                self.shift(item, exchange.partner, last);
            }
            finishes.insert(self.finish_of(last));
            finishes.insert(self.finish_of(exchange.partner));
        }
    }

    /// An exchange with the earliest bucket that allows one, of single items if possible.
    fn find_exchange(
        &self,
        last: usize,
        others: &BTreeSet<Finish>,
        work: &mut usize,
    ) -> Option<Exchange> {
        for bundling in [Bundling::Singles, Bundling::Pairs] {
            let own = self.offer(last, bundling);
            for other in others {
                if *work >= WORK {
                    return None;
                }
                let theirs = self.offer(other.bucket, bundling);
                *work += own.bundles.len() + theirs.bundles.len();
                if let Some(exchange) = self.best_exchange(&own, &theirs) {
                    return Some(exchange);
                }
            }
        }
        None
    }

    fn offer(&self, bucket: usize, bundling: Bundling) -> Offer {
        let members = &self.members[bucket];
        let with_pairs = bundling == Bundling::Pairs && members.len() <= MOST_ITEMS_FOR_PAIRS;
        let mut bundles = vec![Bundle::default()];
        for (at, &first) in members.iter().enumerate() {
            let size = self.items[first].size;
            bundles.push(Bundle {
                size,
                items: [Some(first), None],
            });
            if with_pairs {
                for &second in &members[..at] {
                    bundles.push(Bundle {
                        size: size + self.items[second].size,
                        items: [Some(first), Some(second)],
                    });
                }
            }
        }
        bundles.sort_unstable();
        Offer { bucket, bundles }
    }

    /// The exchange after which the later of two buckets finishes earliest, if that is a gain.
    ///
    /// The best one moves as near as possible to the cost that would make both finish together. Both
    /// offers are sorted, so one pass finds the two nearest partners of each own bundle.
    fn best_exchange(&self, own: &Offer, theirs: &Offer) -> Option<Exchange> {
        let own_bucket = self.buckets[own.bucket];
        let own_load = self.loads[own.bucket];
        let their_bucket = self.buckets[theirs.bucket];
        let their_load = self.loads[theirs.bucket];
        let lead = own_load as f64 * their_bucket.speed - their_load as f64 * own_bucket.speed;
        let evens_out = (lead / (own_bucket.speed + their_bucket.speed)) as u64;

        let mut best = None;
        let mut best_finish = self.time_of(own.bucket);
        let mut nearest = 0;
        for &given in &own.bundles {
            while theirs
                .bundles
                .get(nearest + 1)
                .is_some_and(|next| next.size + evens_out <= given.size)
            {
                nearest += 1;
            }
            for &taken in theirs.bundles[nearest..].iter().take(2) {
                if taken.size >= given.size {
                    continue;
                }
                let moved = given.size - taken.size;
                let finish = f64::max(
                    own_bucket.time_for(own_load - moved),
                    their_bucket.time_for(their_load + moved),
                );
                let keeps_fitting =
                    self.is_overfull(own.bucket) || their_load + moved <= their_bucket.capacity;
                if finish < best_finish && keeps_fitting {
                    best = Some(Exchange {
                        partner: theirs.bucket,
                        given,
                        taken,
                    });
                    best_finish = finish;
                }
            }
        }
        best
    }

    /// Gives each empty bucket the smallest item that another can spare.
    fn fill_empty_buckets(&mut self) {
        let all = 0..self.buckets.len();
        let mut crowded: Vec<usize> = all
            .clone()
            .filter(|&bucket| self.members[bucket].len() > 1)
            .collect();
        for empty in all {
            if !self.members[empty].is_empty() {
                continue;
            }
            let Some(from) = crowded
                .iter()
                .copied()
                .max_by_key(|&bucket| self.smallest_in(bucket))
            else {
                return;
            };
            let smallest = self.smallest_in(from);
            if self.items[smallest].size <= self.buckets[empty].capacity {
                self.shift(smallest, from, empty);
                crowded.retain(|&bucket| self.members[bucket].len() > 1);
            }
        }
    }

    /// Items are numbered from the largest.
    fn smallest_in(&self, bucket: usize) -> usize {
        *self.members[bucket]
            .iter()
            .max()
            .expect("the bucket is not empty")
    }
}
