//! Columns in buckets, and the room that is left.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::problem::{Problem, Status};
use crate::question::{Bucket, Placement, Solution};

/// A bucket's room. These sort from the fullest bucket to the emptiest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Space {
    room: u64,
    bucket: usize,
}

/// A bucket, and how many of its columns use a set-up or belong to a group.
#[derive(Clone, Copy, Default)]
struct Site {
    bucket: usize,
    users: usize,
}

/// Where a column would go, and what it would cost there. These sort from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Offer {
    pub cost: u64,
    space: Space,
}

/// A column, with those that it needs and that are not taken yet.
struct Lot<'a> {
    needs: Vec<usize>,
    /// Their own costs.
    cost: u64,
    setups: Cow<'a, [usize]>,
    /// The bucket that a group or a taken column binds them to.
    home: Option<usize>,
}

impl Lot<'_> {
    /// There is no result if the lot is bound to another bucket already.
    fn bind(&mut self, bucket: usize) -> Option<()> {
        (*self.home.get_or_insert(bucket) == bucket).then_some(())
    }
}

/// A solution that changes one column at a time, and never overfills a bucket.
#[derive(Clone)]
pub(crate) struct Packing<'a> {
    problem: &'a Problem,
    buckets: &'a [Bucket],
    room: Vec<u64>,
    spaces: BTreeSet<Space>,
    /// For each set-up, the buckets that pay for it.
    sites: Vec<Vec<Site>>,
    /// For each group, its bucket.
    homes: Vec<Site>,
    bucket_of: Vec<Option<u32>>,
    taken: Vec<Placement>,
}

impl<'a> Packing<'a> {
    /// A packing that starts with `taken`, which must fit.
    pub fn new(problem: &'a Problem, buckets: &'a [Bucket], taken: &[Placement]) -> Self {
        let room: Vec<u64> = buckets.iter().map(|bucket| bucket.capacity).collect();
        let spaces = room
            .iter()
            .enumerate()
            .map(|(bucket, &room)| Space { room, bucket });
        let mut packing = Self {
            problem,
            buckets,
            spaces: spaces.collect(),
            room,
            sites: vec![Vec::new(); problem.setups.len()],
            homes: Vec::new(),
            bucket_of: vec![None; problem.columns.len()],
            taken: Vec::new(),
        };
        for &placement in taken {
            packing.put(placement);
        }
        packing
    }

    /// These columns in one bucket that takes any cost.
    pub fn unlimited(problem: &'a Problem, columns: &[usize]) -> Self {
        let start = Solution::of(columns.iter().copied());
        Self::new(problem, &[Bucket::UNLIMITED], &start.taken)
    }

    /// The packing with only these of its columns.
    pub fn keeping(&self, columns: &[usize]) -> Self {
        let mut is_kept = vec![false; self.bucket_of.len()];
        for &column in columns {
            is_kept[column] = true;
        }
        let mut kept = self.taken.clone();
        kept.retain(|placed| is_kept[placed.column]);
        Self::new(self.problem, self.buckets, &kept)
    }

    pub fn bucket_of(&self, column: usize) -> Option<usize> {
        self.bucket_of[column].map(|bucket| bucket as usize)
    }

    /// The bucket of a column's group, if any of that group is taken.
    pub fn home_of(&self, column: usize) -> Option<usize> {
        let home = self.homes.get(self.problem.columns[column].group?)?;
        (home.users > 0).then_some(home.bucket)
    }

    pub fn most_room(&self) -> u64 {
        self.spaces.last().map_or(0, |space| space.room)
    }

    /// Whether the column is not taken yet, and fits.
    pub fn has_room_for(&self, column: usize) -> bool {
        self.offer(column).is_some()
    }

    /// The bucket in which a column and its needs cost least, and of those the fullest. There is
    /// none if the column is taken, or does not fit.
    pub fn offer(&self, column: usize) -> Option<Offer> {
        if self.bucket_of[column].is_some() {
            return None;
        }
        let own = &self.problem.columns[column];
        if !own.is_tied() {
            return self.fullest_for(own.cost);
        }
        self.offer_for(&self.lot(column)?)
    }

    fn fullest_for(&self, cost: u64) -> Option<Offer> {
        let least = Space {
            room: cost,
            bucket: 0,
        };
        let space = *self.spaces.range(least..).next()?;
        Some(Offer { cost, space })
    }

    fn offer_for(&self, lot: &Lot) -> Option<Offer> {
        if let Some(home) = lot.home {
            return self.offer_of(home, lot);
        }
        // A bucket that pays for none of the set-ups yet is as good as any other such.
        let of_setups: u64 = lot
            .setups
            .iter()
            .map(|&setup| self.problem.setups[setup])
            .sum();
        let elsewhere = self.fullest_for(lot.cost + of_setups);
        let sites = lot.setups.iter().flat_map(|&setup| &self.sites[setup]);
        let offers = sites.filter_map(|site| self.offer_of(site.bucket, lot));
        offers.chain(elsewhere).min()
    }

    fn offer_of(&self, bucket: usize, lot: &Lot) -> Option<Offer> {
        let mut cost = lot.cost;
        for &setup in lot.setups.iter() {
            if self.site_of(setup, bucket).is_err() {
                cost += self.problem.setups[setup];
            }
        }
        let space = self.space_of(bucket);
        (cost <= space.room).then_some(Offer { cost, space })
    }

    /// There is no lot if it would hold a banned column, or be bound to two buckets.
    fn lot(&self, column: usize) -> Option<Lot<'a>> {
        let columns = &self.problem.columns;
        let mut lot = Lot {
            needs: Vec::new(),
            cost: columns[column].cost,
            setups: Cow::Borrowed(&columns[column].setups),
            home: self.home_of(column),
        };
        if columns[column].needs.is_empty() {
            return Some(lot);
        }

        for needed in self.problem.with_needs(&[column]).split_off(1) {
            if let Some(bucket) = self.bucket_of(needed) {
                lot.bind(bucket)?;
                continue;
            }
            if columns[needed].status == Status::Banned {
                return None;
            }
            if let Some(home) = self.home_of(needed) {
                lot.bind(home)?;
            }
            lot.needs.push(needed);
            lot.cost += columns[needed].cost;
            lot.setups.to_mut().extend(&columns[needed].setups);
        }
        lot.setups.to_mut().sort_unstable();
        lot.setups.to_mut().dedup();
        Some(lot)
    }

    /// Takes a column and its needs if there is room, and returns what that added.
    pub fn take(&mut self, column: usize) -> &[Placement] {
        let before = self.taken.len();
        if let Some(offer) = self.offer(column) {
            let bucket = offer.space.bucket;
            let lot = self.lot(column).expect("a column with an offer has a lot");
            for column in lot.needs.into_iter().rev().chain([column]) {
                self.put(Placement { column, bucket });
            }
        }
        &self.taken[before..]
    }

    /// Adds a column to a bucket that has room for it.
    pub fn put(&mut self, placement: Placement) {
        let Placement { column, bucket } = placement;
        let own = &self.problem.columns[column];
        let mut cost = own.cost;
        for &setup in &own.setups {
            match self.site_of(setup, bucket) {
                Ok(at) => self.sites[setup][at].users += 1,
                Err(at) => {
                    self.sites[setup].insert(at, Site { bucket, users: 1 });
                    cost += self.problem.setups[setup];
                }
            }
        }
        if let Some(group) = own.group {
            self.homes
                .resize(self.homes.len().max(group + 1), Site::default());
            self.homes[group].bucket = bucket;
            self.homes[group].users += 1;
        }

        self.set_room(bucket, self.room[bucket] - cost);
        self.bucket_of[column] = Some(bucket as u32);
        self.taken.push(placement);
    }

    /// Undoes [`Self::put`]. The caller must remove the columns that need this one too.
    pub fn remove(&mut self, column: usize) -> Placement {
        let at = self
            .taken
            .iter()
            .rposition(|placed| placed.column == column);
        let placement = self.taken.swap_remove(at.expect("the column is taken"));
        let bucket = placement.bucket;

        let own = &self.problem.columns[column];
        let mut freed = own.cost;
        for &setup in &own.setups {
            let at = self.site_of(setup, bucket).expect("its bucket pays");
            self.sites[setup][at].users -= 1;
            if self.sites[setup][at].users == 0 {
                self.sites[setup].remove(at);
                freed += self.problem.setups[setup];
            }
        }
        if let Some(group) = own.group {
            self.homes[group].users -= 1;
        }

        self.set_room(bucket, self.room[bucket] + freed);
        self.bucket_of[column] = None;
        placement
    }

    /// The place of a bucket among the sites of a set-up, or else the place where it would go.
    fn site_of(&self, setup: usize, bucket: usize) -> Result<usize, usize> {
        self.sites[setup].binary_search_by_key(&bucket, |site| site.bucket)
    }

    fn set_room(&mut self, bucket: usize, room: u64) {
        self.spaces.remove(&self.space_of(bucket));
        self.room[bucket] = room;
        self.spaces.insert(self.space_of(bucket));
    }

    fn space_of(&self, bucket: usize) -> Space {
        Space {
            room: self.room[bucket],
            bucket,
        }
    }

    pub fn taken(&self) -> &[Placement] {
        &self.taken
    }

    pub fn columns(&self) -> Vec<usize> {
        self.taken.iter().map(|placed| placed.column).collect()
    }

    pub fn into_solution(self) -> Solution {
        Solution {
            taken: self.taken,
            bound: None,
        }
    }
}
