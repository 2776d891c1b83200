//! Spreads columns over buckets so that the last one finishes as early as possible.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use itertools::Itertools;

use super::problem::{Bucket, Problem};

/// How many items and pairs of items the exchanges may look at.
const WORK: usize = 3_000_000;
/// Buckets with more items than this exchange single ones only.
const MOST_ITEMS_FOR_PAIRS: usize = 48;
/// An exchange is not worth looking for once the last bucket is this near to the earliest possible finish.
const NEAR_ENOUGH: f64 = 1e-7;

/// Columns that share a bucket, and their cost with their set-up.
struct Item {
    size: u64,
    columns: Vec<usize>,
    start: usize,
}

/// Up to two items of one bucket.
type Bundle = (u64, [Option<usize>; 2]);

struct Spread<'a> {
    items: &'a [Item],
    buckets: &'a [Bucket],
    members: Vec<Vec<usize>>,
    loads: Vec<u64>,
}

/// Moves columns between buckets to even out their times. If the start fits the capacities, so does the result.
/// No bucket is left empty while another has two items.
pub fn balance(
    problem: &Problem,
    start: &[(usize, usize)],
    buckets: &[Bucket],
) -> Vec<(usize, usize)> {
    if buckets.len() == 1 {
        return start.to_vec();
    }
    let items = items_of(problem, start);
    let mut spread = Spread::largest_first(&items, buckets);
    spread.exchange();
    if !spread.fits() {
        let mut given = Spread::new(&items, buckets);
        items
            .iter()
            .enumerate()
            .for_each(|(item, Item { start, .. })| given.put(item, *start));
        if given.fits() {
            given.exchange();
            spread = given;
        }
    }
    spread.fill_empty_buckets();
    let placed = spread
        .members
        .iter()
        .enumerate()
        .flat_map(|(bucket, members)| {
            members
                .iter()
                .flat_map(|&item| &items[item].columns)
                .map(move |&column| (column, bucket))
        });
    placed.collect()
}

/// The items, the largest first.
fn items_of(problem: &Problem, start: &[(usize, usize)]) -> Vec<Item> {
    let mut items = Vec::new();
    let mut item_of_setup = vec![None; problem.setups.len()];
    for &(column, start) in start.iter().sorted_unstable() {
        let mut open = |size| {
            items.push(Item {
                size,
                columns: Vec::new(),
                start,
            });
            items.len() - 1
        };
        let item = match problem.columns[column].setup {
            Some(setup) => *item_of_setup[setup].get_or_insert_with(|| open(problem.setups[setup])),
            None => open(0),
        };
        items[item].size += problem.columns[column].cost;
        items[item].columns.push(column);
    }
    items.sort_by_key(|item| Reverse(item.size));
    items
}

impl<'a> Spread<'a> {
    fn new(items: &'a [Item], buckets: &'a [Bucket]) -> Self {
        Self {
            items,
            buckets,
            members: vec![Vec::new(); buckets.len()],
            loads: vec![0; buckets.len()],
        }
    }

    /// Each item goes where it finishes first. Of buckets of one speed, only the emptiest can be that.
    fn largest_first(items: &'a [Item], buckets: &'a [Bucket]) -> Self {
        let mut spread = Self::new(items, buckets);
        let mut by_speed: BTreeMap<u64, BinaryHeap<Reverse<(u64, usize)>>> = BTreeMap::new();
        for (bucket, Bucket { speed, .. }) in buckets.iter().enumerate() {
            by_speed
                .entry(speed.to_bits())
                .or_default()
                .push(Reverse((0, bucket)));
        }
        for (item, Item { size, .. }) in items.iter().enumerate() {
            let emptiest = by_speed.values_mut().filter_map(BinaryHeap::peek_mut);
            let mut first = emptiest
                .min_by_key(|top| spread.time(top.0.1, top.0.0 + size).to_bits())
                .expect("a bucket");
            first.0.0 += size;
            spread.put(item, first.0.1);
        }
        spread
    }

    fn time(&self, bucket: usize, load: u64) -> f64 {
        load as f64 / self.buckets[bucket].speed
    }

    fn finish(&self, bucket: usize) -> (u64, usize) {
        (self.time(bucket, self.loads[bucket]).to_bits(), bucket)
    }

    fn fits(&self) -> bool {
        self.loads
            .iter()
            .zip(self.buckets)
            .all(|(&load, bucket)| load <= bucket.capacity)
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

    /// Relieves the last bucket to finish, by an exchange with the earliest one that allows it, until none does.
    fn exchange(&mut self) {
        let speeds = || self.buckets.iter().map(|bucket| bucket.speed);
        let largest =
            self.items.first().map_or(0, |item| item.size) as f64 / speeds().fold(0.0, f64::max);
        let earliest = largest.max(self.loads.iter().sum::<u64>() as f64 / speeds().sum::<f64>());
        let mut by_finish: BTreeSet<_> = (0..self.buckets.len())
            .map(|bucket| self.finish(bucket))
            .collect();
        let mut work = 0;
        while let Some((finish, last)) = by_finish.pop_last() {
            let is_tight = self.loads[last] > self.buckets[last].capacity;
            if f64::from_bits(finish) <= earliest * (1.0 + NEAR_ENOUGH) && !is_tight {
                return;
            }
            let found = [false, true].into_iter().find_map(|pairs| {
                let given = self.bundles(last, pairs);
                by_finish.iter().find_map(|&(_, other)| {
                    let taken = (work < WORK).then(|| self.bundles(other, pairs))?;
                    work += given.len() + taken.len();
                    self.best_exchange((last, &given), (other, &taken))
                        .map(|bundles| (other, bundles))
                })
            });
            let Some((other, [given, taken])) = found else {
                return;
            };
            by_finish.remove(&self.finish(other));
            given
                .1
                .into_iter()
                .flatten()
                .for_each(|item| self.shift(item, last, other));
            taken
                .1
                .into_iter()
                .flatten()
                .for_each(|item| self.shift(item, other, last));
            by_finish.extend([self.finish(last), self.finish(other)]);
        }
    }

    /// What a bucket can hand over, the smallest first.
    fn bundles(&self, bucket: usize, pairs: bool) -> Vec<Bundle> {
        let (members, size) = (&self.members[bucket], |item: usize| self.items[item].size);
        let mut bundles = vec![(0, [None, None])];
        bundles.extend(members.iter().map(|&item| (size(item), [Some(item), None])));
        if pairs && members.len() <= MOST_ITEMS_FOR_PAIRS {
            for (at, &first) in members.iter().enumerate() {
                bundles.extend(
                    members[..at]
                        .iter()
                        .map(|&second| (size(first) + size(second), [Some(first), Some(second)])),
                );
            }
        }
        bundles.sort_unstable();
        bundles
    }

    fn best_exchange(
        &self,
        (last, given): (usize, &[Bundle]),
        (other, taken): (usize, &[Bundle]),
    ) -> Option<[Bundle; 2]> {
        let [(own, own_speed), (theirs, their_speed)] =
            [last, other].map(|at| (self.loads[at], self.buckets[at].speed));
        let even = ((own as f64 * their_speed - theirs as f64 * own_speed)
            / (own_speed + their_speed)) as u64;
        let (mut best, mut best_finish) = (None, self.time(last, own));
        let mut nearest = 0;
        for give in given {
            while nearest + 1 < taken.len() && taken[nearest + 1].0 + even <= give.0 {
                nearest += 1;
            }
            for take in taken[nearest..]
                .iter()
                .take(2)
                .filter(|take| take.0 < give.0)
            {
                let moved = give.0 - take.0;
                let finish = self
                    .time(last, own - moved)
                    .max(self.time(other, theirs + moved));
                let keeps_fitting = own > self.buckets[last].capacity
                    || theirs + moved <= self.buckets[other].capacity;
                if finish < best_finish && keeps_fitting {
                    (best, best_finish) = (Some([*give, *take]), finish);
                }
            }
        }
        best
    }

    fn fill_empty_buckets(&mut self) {
        let mut crowded = (0..self.buckets.len())
            .filter(|&bucket| self.members[bucket].len() > 1)
            .collect_vec();
        for empty in (0..self.buckets.len())
            .filter(|&bucket| self.members[bucket].is_empty())
            .collect_vec()
        {
            let movable = crowded
                .iter()
                .flat_map(|&bucket| self.members[bucket].iter().map(move |&item| (item, bucket)));
            // Items are numbered from the largest.
            let Some((smallest, from)) = movable.max() else {
                return;
            };
            if self.items[smallest].size <= self.buckets[empty].capacity {
                self.shift(smallest, from, empty);
                crowded.retain(|&bucket| self.members[bucket].len() > 1);
            }
        }
    }
}
