//! Items in buckets, where each bucket pays once for the set-ups of its items.

use foldhash::HashMap;

use super::items::Item;
use crate::question::Bucket;
use crate::queue::sort_key;

/// How many moves and swaps the polishing may look at.
const WORK: usize = 3_000_000;

/// How good a layout is. These sort from the best to the worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Quality {
    is_overfull: bool,
    finish: u64,
}

/// The last bucket gives an item to another, and may take one back.
struct Exchange {
    given: usize,
    partner: usize,
    taken: Option<usize>,
}

pub(super) struct Layout<'a> {
    items: &'a [Item],
    setups: &'a [u64],
    buckets: &'a [Bucket],
    pub members: Vec<Vec<usize>>,
    loads: Vec<u64>,
    /// For each bucket, how many of its items use each set-up that it pays for.
    users: Vec<HashMap<usize, usize>>,
}

impl<'a> Layout<'a> {
    pub fn empty(items: &'a [Item], setups: &'a [u64], buckets: &'a [Bucket]) -> Self {
        Self {
            items,
            setups,
            buckets,
            members: vec![Vec::new(); buckets.len()],
            loads: vec![0; buckets.len()],
            users: vec![HashMap::default(); buckets.len()],
        }
    }

    pub fn load_of(&self, bucket: usize) -> u64 {
        self.loads[bucket]
    }

    /// What a bucket would pay for those of these set-ups that it does not have yet.
    pub fn unpaid(&self, bucket: usize, setups: &[usize]) -> u64 {
        let unpaid = setups
            .iter()
            .filter(|setup| !self.users[bucket].contains_key(setup));
        unpaid.map(|&setup| self.setups[setup]).sum()
    }

    /// The load of a bucket with one more item.
    pub fn load_with(&self, bucket: usize, item: usize) -> u64 {
        let item = &self.items[item];
        self.loads[bucket] + item.size + self.unpaid(bucket, &item.setups)
    }

    pub fn put(&mut self, item: usize, bucket: usize) {
        self.loads[bucket] = self.load_with(bucket, item);
        self.members[bucket].push(item);
        for &setup in &self.items[item].setups {
            *self.users[bucket].entry(setup).or_default() += 1;
        }
    }

    fn shift(&mut self, item: usize, from: usize, to: usize) {
        self.loads[from] = self.load_after(from, Some(item), None);
        self.members[from].retain(|&member| member != item);
        for setup in &self.items[item].setups {
            let users = self.users[from].get_mut(setup).expect("its bucket pays");
            *users -= 1;
            if *users == 0 {
                self.users[from].remove(setup);
            }
        }
        self.put(item, to);
    }

    /// The load of a bucket after one item has left it and another has come.
    fn load_after(&self, bucket: usize, leaving: Option<usize>, coming: Option<usize>) -> u64 {
        let mut load = coming.map_or(self.loads[bucket], |item| self.load_with(bucket, item));
        if let Some(leaving) = leaving {
            load -= self.items[leaving].size;
            for setup in &self.items[leaving].setups {
                let stays = coming.is_some_and(|item| self.items[item].setups.contains(setup));
                if self.users[bucket][setup] == 1 && !stays {
                    load -= self.setups[*setup];
                }
            }
        }
        load
    }

    fn time_of(&self, bucket: usize) -> f64 {
        self.buckets[bucket].time_for(self.loads[bucket])
    }

    pub fn finish(&self) -> f64 {
        let times = (0..self.buckets.len()).map(|bucket| self.time_of(bucket));
        times.fold(0.0, f64::max)
    }

    pub fn quality(&self) -> Quality {
        let mut loads = self.loads.iter().zip(self.buckets);
        Quality {
            is_overfull: loads.any(|(&load, bucket)| load > bucket.capacity),
            finish: sort_key(self.finish()),
        }
    }

    /// Relieves the last bucket to finish by moves and swaps, for as long as that helps.
    pub fn polish(&mut self) {
        let mut work = 0;
        while work < WORK {
            let mut by_finish: Vec<usize> = (0..self.buckets.len()).collect();
            by_finish.sort_by_key(|&bucket| sort_key(self.time_of(bucket)));
            work += by_finish.len();

            let last = by_finish.pop().expect("there is a bucket");
            let Some(exchange) = self.find_exchange(last, &by_finish, &mut work) else {
                return;
            };
            self.shift(exchange.given, last, exchange.partner);
            if let Some(taken) = exchange.taken {
                self.shift(taken, exchange.partner, last);
            }
        }
    }

    /// An exchange with the earliest bucket that allows one: a move if possible, or else a swap.
    fn find_exchange(&self, last: usize, others: &[usize], work: &mut usize) -> Option<Exchange> {
        for &partner in others {
            *work += self.members[last].len();
            if let Some(exchange) = self.best_exchange(last, partner, None) {
                return Some(exchange);
            }
        }
        for &partner in others {
            for &taken in &self.members[partner] {
                *work += self.members[last].len();
                if *work >= WORK {
                    return None;
                }
                if let Some(exchange) = self.best_exchange(last, partner, Some(taken)) {
                    return Some(exchange);
                }
            }
        }
        None
    }

    /// The item to give for `taken` after which the later of both buckets finishes earliest, if
    /// that is a gain.
    fn best_exchange(&self, last: usize, partner: usize, taken: Option<usize>) -> Option<Exchange> {
        let is_overfull = self.loads[last] > self.buckets[last].capacity;
        let mut best = None;
        let mut best_finish = self.time_of(last);
        for &given in &self.members[last] {
            let own_load = self.load_after(last, Some(given), taken);
            let their_load = self.load_after(partner, taken, Some(given));
            let finish = f64::max(
                self.buckets[last].time_for(own_load),
                self.buckets[partner].time_for(their_load),
            );
            let keeps_fitting = is_overfull || their_load <= self.buckets[partner].capacity;
            if finish < best_finish && keeps_fitting {
                best = Some(Exchange {
                    given,
                    partner,
                    taken,
                });
                best_finish = finish;
            }
        }
        best
    }

    /// Gives each empty bucket an item from the last bucket that can spare one.
    pub fn fill_empty_buckets(&mut self) {
        let all = 0..self.buckets.len();
        for empty in all.clone() {
            if !self.members[empty].is_empty() {
                continue;
            }
            let crowded = all.clone().filter(|&bucket| self.members[bucket].len() > 1);
            let Some(from) = crowded.max_by_key(|&bucket| sort_key(self.time_of(bucket))) else {
                return;
            };
            let members = self.members[from].iter().copied();
            let smallest = members.min_by_key(|&item| self.load_with(empty, item));
            let smallest = smallest.expect("the bucket is not empty");
            if self.load_with(empty, smallest) <= self.buckets[empty].capacity {
                self.shift(smallest, from, empty);
            }
        }
    }
}
