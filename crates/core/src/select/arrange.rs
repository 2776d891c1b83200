//! The last word on a plan's order.
//!
//! A runner makes a set-up again each time that it comes back to a file. So the tests of a file with
//! set-ups stand together, and within it those of a class. And a test stands after those that it needs.

use ctsel_base::needs::{Placed, needed_first};
use ctsel_solve::{Status, order};
use foldhash::HashMap;
use indexmap::IndexMap;

use super::options::Together;
use super::pick::Pick;
use super::suite::Suite;
use super::tying::group_of;
use crate::index::TestId;
use crate::plan::Reason;

/// What the tests of a block have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Block<'a> {
    Named(&'a str),
    Setup(usize),
    /// This column is a block of its own.
    Alone(usize),
}

/// Puts each block where its first test is.
pub(super) fn by_first_tests(suite: &Suite, picks: Vec<Pick>) -> Vec<Pick> {
    if !has_blocks(suite) {
        return picks;
    }
    blocks(suite, picks).into_iter().flatten().collect()
}

/// Orders whole blocks, the most useful for their time first. One quick test should not put a slow
/// file at the front.
pub(super) fn by_worth(suite: &Suite, picks: Vec<Pick>) -> Vec<Pick> {
    if !has_blocks(suite) {
        return picks;
    }
    let mut blocks = blocks(suite, picks);
    let columns_of = |block: &Vec<Pick>| block.iter().map(|pick| pick.column).collect();
    let columns: Vec<Vec<usize>> = blocks.iter().map(columns_of).collect();

    let mut preferences = suite.preferences(&suite.problem);
    let bonus_of = |block: &Vec<usize>| {
        block
            .iter()
            .map(|&column| preferences.bonuses[column])
            .sum()
    };
    preferences.bonuses = columns.iter().map(bonus_of).collect();

    let is_forced = |&column: &usize| suite.scope.statuses[column] == Status::Forced;
    let (forced, others): (Vec<usize>, Vec<usize>) =
        (0..blocks.len()).partition(|&block| columns[block].iter().any(is_forced));
    let problem = suite.problem.in_blocks(&columns);
    let solver = suite.options.solver;

    let mut picks = Vec::new();
    for block in order(&problem, &[], &[&forced, &others], &preferences, solver) {
        picks.append(&mut blocks[block]);
    }
    picks
}

fn has_blocks(suite: &Suite) -> bool {
    let groups_setups = !suite.options.exact_order && !suite.problem.setups.is_empty();
    groups_setups || suite.options.keep_together.is_some()
}

/// The blocks, in the order of their first tests.
fn blocks(suite: &Suite, picks: Vec<Pick>) -> Vec<Vec<Pick>> {
    let mut blocks = gather(picks, |column| block_of(suite, column));
    if !suite.options.exact_order {
        for block in blocks.iter_mut().filter(|block| block.len() > 2) {
            let classes = gather(std::mem::take(block), |column| class_of(suite, column));
            block.extend(classes.into_iter().flatten());
        }
    }
    blocks
}

fn gather<'a>(picks: Vec<Pick>, block_of: impl Fn(usize) -> Block<'a>) -> Vec<Vec<Pick>> {
    let mut blocks: IndexMap<_, Vec<Pick>, foldhash::fast::RandomState> = IndexMap::default();
    for pick in picks {
        blocks.entry(block_of(pick.column)).or_default().push(pick);
    }
    blocks.into_values().collect()
}

fn block_of<'a>(suite: &Suite<'a>, column: usize) -> Block<'a> {
    let test = TestId::new(column);
    if !suite.options.exact_order
        && let Some(&setup) = suite.problem.columns[column].setups.first()
        && suite.has_recorded_setup(column)
    {
        let file = group_of(suite.index, Together::File, test);
        return file.map_or(Block::Setup(setup), Block::Named);
    }
    suite
        .group_of(column)
        .map_or(Block::Alone(column), Block::Named)
}

fn class_of<'a>(suite: &Suite<'a>, column: usize) -> Block<'a> {
    match suite.index.class_of(TestId::new(column)) {
        Some(class) if suite.has_recorded_setup(column) => Block::Named(class),
        _ => Block::Alone(column),
    }
}

/// Puts before each test those that it needs. A test that is not among `picks` is added.
pub(super) fn after_needs(suite: &Suite, picks: Vec<Pick>) -> Vec<Pick> {
    if picks
        .iter()
        .all(|pick| suite.needs_of(pick.column).next().is_none())
    {
        return picks;
    }

    let columns = picks.iter().map(|pick| pick.column);
    let needs_of = |column| suite.needs_of(column).collect();
    let order = needed_first(suite.problem.columns.len(), columns, needs_of);

    let mut picks: HashMap<usize, Pick> =
        picks.into_iter().map(|pick| (pick.column, pick)).collect();
    let mut arranged = Vec::new();
    for Placed { number, needed_by } in order {
        arranged.push(picks.remove(&number).unwrap_or_else(|| {
            let user = needed_by.expect("a test that was not picked is needed");
            Pick::caused(number, Reason::Needed, suite.name(user))
        }));
    }
    arranged
}
