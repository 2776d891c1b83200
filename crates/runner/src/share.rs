//! Who runs what: the rule that holds a plan against the tests that a runner lists.
//!
//! Every machine applies it by itself, and all must agree. So it reads only the plan and the
//! listing, and nothing in a name that may differ from one listing to the next.

use ctsel_core::plan::{Plan, PlannedTest};
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use itertools::chain;
use xxhash_rust::xxh3::xxh3_64;

use crate::family::family_of;
use crate::test::Test;

/// The part of a plan that falls to this run: one shard, or all of them.
pub(crate) struct Share<'a> {
    pub plan: &'a Plan,
    shard: Option<usize>,
    /// The plan's shards that have tests.
    busy_shards: Vec<usize>,
    planned: HashMap<&'a str, &'a PlannedTest>,
    left_out: HashSet<&'a str>,
}

/// What ties a test to others, so that a new one belongs on their shard.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Link<'t> {
    Family(String),
    Group(&'t str),
    /// Held by this test, and by those that need it.
    Need(&'t str),
}

impl<'a> Share<'a> {
    pub fn new(plan: &'a Plan, shard: Option<usize>) -> Self {
        Self {
            plan,
            shard,
            busy_shards: plan.busy_shards(),
            planned: plan.tests.iter().map(|test| (&*test.name, test)).collect(),
            left_out: plan.left_out.iter().map(String::as_str).collect(),
        }
    }

    /// Whether no test, planned or new, can fall to this run.
    pub fn is_empty(&self) -> bool {
        !self.busy_shards.iter().any(|&shard| self.includes(shard))
    }

    fn includes(&self, shard: usize) -> bool {
        self.shard.is_none_or(|own| own == shard)
    }

    /// Whether other machines run the rest of the plan.
    pub fn is_one_of_several(&self) -> bool {
        self.shard.is_some() && self.busy_shards.len() > 1
    }

    /// The plan's tests for this run, in its order.
    pub fn own_tests(&self) -> impl Iterator<Item = &'a PlannedTest> {
        let tests = self.plan.tests.iter();
        tests.filter(|test| self.includes(test.shard))
    }

    /// Every test that the plan names, in or out of it.
    pub fn known(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        let planned = self.plan.tests.iter().map(|test| &test.name);
        planned.chain(&self.plan.left_out)
    }

    pub fn knows(&self, test: &str) -> bool {
        self.planned.contains_key(test) || self.left_out.contains(test)
    }

    /// What the plan says about a test, on whichever shard.
    pub fn planned(&self, test: &str) -> Option<&'a PlannedTest> {
        self.planned.get(test).copied()
    }

    /// The tests that must run with this one, as the plan or the runner says.
    pub fn needs_of<'t>(&self, test: &'t Test) -> Vec<&'t String>
    where
        'a: 't,
    {
        let recorded = self.planned(&test.name).map_or(&[][..], |test| &test.needs);
        let unlisted = if recorded.is_empty() {
            &test.may_need
        } else {
            recorded
        };
        test.needs.iter().chain(unlisted).collect()
    }

    /// The listed tests that fall to this run: the new ones, the planned ones in the plan's order,
    /// the left-out ones that the environment affects, and then what else they need.
    pub fn choose<'t>(
        &self,
        listed: &'t [Test],
        is_affected: impl Fn(&str) -> bool,
    ) -> Vec<&'t Test> {
        let shards = self.shards_as_listed(listed);
        // Machines may differ in their packages, and that must not move a new test.
        let new = self.own_unplanned(listed, &shards, |test| !self.knows(test));
        let affected = self.own_unplanned(listed, &shards, is_affected);

        let planned = self.plan.tests.iter().zip(&shards);
        let planned = planned.filter(|&(_, &shard)| self.includes(shard));
        let wanted = chain!(
            new.iter().map(|test| &test.name),
            planned.map(|(test, _)| &test.name),
            affected.iter().map(|test| &test.name)
        );
        with_needs(wanted, listed, |test| self.needs_of(test))
    }

    /// The shard of each of the plan's tests.
    ///
    /// A plan that knew no ties may have split a group, or a family of unsteady cases. They all go
    /// to the shard of one of them: the first that needs another, or else the first.
    fn shards_as_listed(&self, listed: &[Test]) -> Vec<usize> {
        let mut shards = Vec::from_iter(self.plan.tests.iter().map(|test| test.shard));
        let mut tied = Vec::from_iter(listed);
        tied.retain(|test| !ties_of(test).is_empty());
        if tied.is_empty() || !self.is_one_of_several() {
            return shards;
        }

        let names = self.plan.tests.iter().map(|test| &test.name);
        let positions: HashMap<&String, usize> = names.zip(0..).collect();
        let anchors = self.anchors(listed);
        let rank = |test: &&Test| {
            // Each machine lists other unsteady cases, so only the plan can say which is first.
            let position = if test.is_unsteady {
                anchors.get(&Link::Family(family_of(&test.name)))
            } else {
                positions.get(&test.name)
            };
            Some((test.possible_needs().next().is_none(), *position?))
        };
        for set in linked_sets(&tied, ties_of) {
            if let Some((_, first)) = set.iter().filter_map(rank).min() {
                for &position in set.iter().filter_map(|test| positions.get(&test.name)) {
                    shards[position] = self.plan.tests[first].shard;
                }
            }
        }
        shards
    }

    /// The listed tests that are added to the plan, and that fall to this run.
    ///
    /// Those that are linked stay together. They join the first planned test that they are
    /// linked to, and otherwise a stable hash picks one of the shards that have tests.
    fn own_unplanned<'t>(
        &self,
        listed: &'t [Test],
        shards: &[usize],
        is_added: impl Fn(&str) -> bool,
    ) -> Vec<&'t Test> {
        let mut added = Vec::from_iter(listed);
        added.retain(|test| is_added(&test.name));
        if added.is_empty() || !self.is_one_of_several() {
            return added;
        }

        let anchors = self.anchors(listed);
        let mut own = HashSet::default();
        for linked in linked_sets(&added, links_of) {
            let links = linked.iter().flat_map(|test| links_of(test));
            let anchor = links.filter_map(|link| anchors.get(&link)).min();
            let shard = match anchor {
                Some(&position) => shards[position],
                None => self.shard_by_hash(&linked),
            };
            if self.includes(shard) {
                own.extend(linked.iter().map(|test| &test.name));
            }
        }
        added.retain(|test| own.contains(&test.name));
        added
    }

    /// For each link, the position in the plan of the first test that has it.
    fn anchors<'t>(&self, listed: &'t [Test]) -> HashMap<Link<'t>, usize> {
        let by_name: HashMap<&str, &Test> = listed.iter().map(|test| (&*test.name, test)).collect();
        let mut anchors = HashMap::default();
        for (position, planned) in self.plan.tests.iter().enumerate() {
            let links = match by_name.get(&*planned.name) {
                Some(test) => links_of(test),
                None => vec![Link::Family(family_of(&planned.name))],
            };
            for link in links {
                anchors.entry(link).or_insert(position);
            }
        }
        anchors
    }

    fn shard_by_hash(&self, linked: &[&Test]) -> usize {
        let families = linked.iter().map(|test| family_of(&test.name));
        let hash = xxh3_64(families.min().unwrap_or_default().as_bytes());
        self.busy_shards[(hash % self.busy_shards.len() as u64) as usize]
    }
}

/// The listed tests that are `wanted`, in that order, and then what else they need.
pub(crate) fn with_needs<'n, 't: 'n>(
    wanted: impl Iterator<Item = &'n String>,
    listed: &'t [Test],
    needs_of: impl Fn(&'n Test) -> Vec<&'n String>,
) -> Vec<&'t Test> {
    let positions: HashMap<&String, usize> =
        listed.iter().map(|test| &test.name).zip(0..).collect();
    let position_of = |name: &String| positions.get(name).copied();

    let mut chosen: IndexSet<usize> = wanted.filter_map(position_of).collect();
    let mut next = 0;
    while let Some(&position) = chosen.get_index(next) {
        let needs = needs_of(&listed[position]);
        chosen.extend(needs.into_iter().filter_map(position_of));
        next += 1;
    }
    chosen.iter().map(|&position| &listed[position]).collect()
}

fn links_of(test: &Test) -> Vec<Link<'_>> {
    let mut links = vec![Link::Family(family_of(&test.name)), Link::Need(&test.name)];
    links.extend(test.groups.iter().map(|group| Link::Group(group)));
    let needs = test.possible_needs();
    links.extend(needs.map(|needed| Link::Need(needed)));
    links
}

/// The links that hold even planned tests together.
fn ties_of(test: &Test) -> Vec<Link<'_>> {
    let mut ties = Vec::from_iter(test.groups.iter().map(|group| Link::Group(group)));
    if test.is_unsteady {
        ties.push(Link::Family(family_of(&test.name)));
    }
    ties
}

/// Splits tests into the sets that links hold together, directly or through others.
fn linked_sets<'t>(tests: &[&'t Test], links_of: fn(&Test) -> Vec<Link>) -> Vec<Vec<&'t Test>> {
    let mut holders: HashMap<Link, Vec<&Test>> = HashMap::default();
    for &test in tests {
        for link in links_of(test) {
            holders.entry(link).or_default().push(test);
        }
    }

    let mut sets = Vec::new();
    let mut seen = HashSet::default();
    for &first in tests {
        let mut set = Vec::new();
        let mut open = vec![first];
        while let Some(test) = open.pop() {
            if seen.insert(&test.name) {
                set.push(test);
                for link in links_of(test) {
                    open.extend(holders.remove(&link).unwrap_or_default());
                }
            }
        }
        if !set.is_empty() {
            sets.push(set);
        }
    }
    sets
}
