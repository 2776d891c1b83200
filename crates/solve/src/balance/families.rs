//! Spreads items that share set-ups. Each bucket that gets one of them pays for the set-up again.
//!
//! A family is the items with one main set-up. For a given deadline, each family goes whole into the
//! fullest bucket that has room for it. One that fits nowhere is split: it fills the emptiest bucket,
//! and the rest is tried again. Bisection finds the earliest deadline for which that works. The best
//! of a few such layouts is then polished.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::items::Item;
use super::layout::Layout;
use super::spread;
use crate::question::Bucket;
use crate::queue::sort_key;

const BISECTIONS: usize = 14;
/// With more pairs of a family and a bucket than this, the bisection would take too long.
const MOST_PAIRS: usize = 5_000_000;

/// The items of each bucket. The items must come the largest first.
pub(super) fn spread(items: &[Item], setups: &[u64], buckets: &[Bucket]) -> Vec<Vec<usize>> {
    let task = Task {
        items,
        setups,
        buckets,
    };
    let mut families = task.families();

    let mut layouts = vec![
        task.as_given(),
        task.item_by_item(),
        task.family_by_family(&families),
    ];
    if families.len() * buckets.len() <= MOST_PAIRS {
        let latest = layouts.iter().map(Layout::finish).fold(f64::MAX, f64::min);
        // What is hard to place goes first: the largest family, or else the largest item.
        families.sort_by_key(|family| Reverse(task.size_of(family)));
        layouts.extend(task.by_bisection(&families, latest));
        families.sort_by_key(|family| Reverse(task.size_of(&family[..1])));
        layouts.extend(task.by_bisection(&families, latest));
    }

    let mut best = layouts
        .into_iter()
        .min_by_key(Layout::quality)
        .expect("there are some");
    best.polish();
    best.fill_empty_buckets();
    best.members
}

struct Task<'a> {
    items: &'a [Item],
    setups: &'a [u64],
    buckets: &'a [Bucket],
}

impl<'a> Task<'a> {
    fn empty(&self) -> Layout<'a> {
        Layout::empty(self.items, self.setups, self.buckets)
    }

    /// The families, each with its largest item first. An item's main set-up is the one that costs
    /// most for each of its users. An item with none is a family of its own.
    fn families(&self) -> Vec<Vec<usize>> {
        let mut users = vec![0u32; self.setups.len()];
        for &setup in self.items.iter().flat_map(|item| &item.setups) {
            users[setup] += 1;
        }
        let cost_per_user =
            |&&setup: &&usize| sort_key(self.setups[setup] as f64 / f64::from(users[setup]));

        let mut families = Vec::new();
        let mut by_setup: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (number, item) in self.items.iter().enumerate() {
            match item.setups.iter().max_by_key(cost_per_user) {
                Some(&setup) => by_setup.entry(setup).or_default().push(number),
                None => families.push(vec![number]),
            }
        }
        families.extend(by_setup.into_values());
        families
    }

    fn setups_of(&self, family: &[usize]) -> Vec<usize> {
        let setups = family.iter().flat_map(|&item| &self.items[item].setups);
        setups.copied().sorted_unstable().dedup().collect()
    }

    fn own_size_of(&self, family: &[usize]) -> u64 {
        family.iter().map(|&item| self.items[item].size).sum()
    }

    /// What some items cost in an empty bucket.
    fn size_of(&self, family: &[usize]) -> u64 {
        let setups = self.setups_of(family).into_iter();
        self.own_size_of(family) + setups.map(|setup| self.setups[setup]).sum::<u64>()
    }

    fn as_given(&self) -> Layout<'a> {
        let mut layout = self.empty();
        for (number, item) in self.items.iter().enumerate() {
            layout.put(number, item.first_bucket);
        }
        layout
    }

    /// The best layout if set-ups cost next to nothing.
    fn item_by_item(&self) -> Layout<'a> {
        let mut layout = self.empty();
        for (bucket, members) in spread::spread(self.items, self.buckets)
            .into_iter()
            .enumerate()
        {
            for item in members {
                layout.put(item, bucket);
            }
        }
        layout
    }

    /// The best layout if no family needs to be split.
    fn family_by_family(&self, families: &[Vec<usize>]) -> Layout<'a> {
        let wholes = families.iter().map(|family| Item {
            size: self.size_of(family),
            columns: family.clone(),
            setups: Vec::new(),
            first_bucket: 0,
        });
        let wholes = wholes
            .sorted_by_key(|whole| Reverse(whole.size))
            .collect_vec();

        let mut layout = self.empty();
        for (bucket, members) in spread::spread(&wholes, self.buckets)
            .into_iter()
            .enumerate()
        {
            for &item in members.iter().flat_map(|&whole| &wholes[whole].columns) {
                layout.put(item, bucket);
            }
        }
        layout
    }

    /// The layout for the earliest deadline that works, if that is before `latest`.
    fn by_bisection(&self, families: &[Vec<usize>], mut latest: f64) -> Option<Layout<'a>> {
        let all = (0..self.items.len()).collect_vec();
        let speeds: f64 = self.buckets.iter().map(|bucket| bucket.speed).sum();
        let mut too_early = self.size_of(&all) as f64 / speeds;

        let mut best = None;
        for _ in 0..BISECTIONS {
            // A ten-thousandth is far less than times vary by.
            if latest <= too_early * 1.0001 {
                break;
            }
            let deadline = too_early.midpoint(latest);
            match self.within(families, deadline) {
                Some(layout) => {
                    latest = layout.finish();
                    best = Some(layout);
                }
                None => too_early = deadline,
            }
        }
        best
    }

    fn within(&self, families: &[Vec<usize>], deadline: f64) -> Option<Layout<'a>> {
        let speeds = self.buckets.iter().map(|bucket| bucket.speed);
        let limits = speeds.map(|speed| (deadline * speed) as u64).collect_vec();
        let mut layout = self.empty();
        for family in families {
            let mut rest = family.clone();
            while !rest.is_empty() {
                let bucket = self.bucket_for(&layout, &limits, &rest)?;
                rest.retain(|&item| {
                    let fits = layout.load_with(bucket, item) <= limits[bucket];
                    if fits {
                        layout.put(item, bucket);
                    }
                    !fits
                });
            }
        }
        Some(layout)
    }

    /// Of the buckets that take the whole family, the cheapest and then the fullest. If there is
    /// none, the emptiest of those that take its largest item.
    fn bucket_for(&self, layout: &Layout, limits: &[u64], family: &[usize]) -> Option<usize> {
        let setups = self.setups_of(family);
        let size = self.own_size_of(family);
        let room = |bucket: usize| limits[bucket] - layout.load_of(bucket);

        let all = 0..self.buckets.len();
        let offers = all
            .clone()
            .filter(|&bucket| room(bucket) >= size)
            .filter_map(|bucket| {
                let cost = size + layout.unpaid(bucket, &setups);
                (cost <= room(bucket)).then(|| (cost, room(bucket), bucket))
            });
        if let Some((_, _, bucket)) = offers.min() {
            return Some(bucket);
        }

        let possible = all.filter(|&bucket| layout.load_with(bucket, family[0]) <= limits[bucket]);
        possible.max_by_key(|&bucket| room(bucket).saturating_sub(layout.unpaid(bucket, &setups)))
    }
}
