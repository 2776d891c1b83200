//! The order in which chosen tests are handed to a runner.

use ctsel_base::needs::needed_first;
use ctsel_core::index::holder_in_name;
use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;

use crate::share::Share;
use crate::test::Test;

/// Files or classes in the order of their first chosen test, each with its tests in the order of
/// the listing. A file comes after those that it needs.
pub(crate) fn by_files<'t>(
    share: &Share,
    chosen: &[&'t Test],
    listed: &'t [Test],
) -> Vec<&'t Test> {
    let mut blocks: IndexMap<&str, Vec<&Test>> = IndexMap::new();
    let mut block_of = HashMap::default();
    for test in chosen {
        let place = &test.place;
        let holder = place.file.as_deref().or(place.class.as_deref());
        let holder = holder.or_else(|| holder_in_name(&test.name));
        let block = blocks.entry(holder.unwrap_or(&test.name));
        block_of.insert(&test.name, block.index());
        block.or_default();
    }
    for test in listed {
        if let Some(&block) = block_of.get(&test.name) {
            blocks[block].push(test);
        }
    }

    let order = rising_after_needs(blocks.len(), |block| {
        let needs = blocks[block].iter().flat_map(|test| share.needs_of(test));
        needs
            .filter_map(|name| block_of.get(name).copied())
            .collect()
    });
    let tests = order.into_iter().flat_map(|block| &blocks[block]);
    tests.copied().collect()
}

/// The same order, but that a test which others need moves up before the first of them.
pub(crate) fn with_needs_first<'t>(share: &Share, tests: &[&'t Test]) -> Vec<&'t Test> {
    let positions: HashMap<&String, usize> = tests.iter().map(|test| &test.name).zip(0..).collect();
    let order = rising_after_needs(tests.len(), |position| {
        let needs = share.needs_of(tests[position]).into_iter();
        needs
            .filter_map(|name| positions.get(name).copied())
            .collect()
    });
    order.into_iter().map(|position| tests[position]).collect()
}

/// The numbers below `count`, each after those that it needs, and otherwise rising.
fn rising_after_needs(count: usize, needs_of: impl Fn(usize) -> Vec<usize>) -> Vec<usize> {
    let rising_needs = |number| needs_of(number).into_iter().sorted().collect();
    let order = needed_first(count, 0..count, rising_needs);
    order.into_iter().map(|placed| placed.number).collect()
}
