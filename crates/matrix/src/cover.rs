//! Few rows that cover some combinations of one model.

use std::convert::Infallible;

use ctsel_base::error::Result;
use itertools::Itertools;

use super::algebra::Recipe;
use super::allowed::{Allowed, Draft};
use super::ipo;
use super::logic::Cell;
use super::model::Model;
use super::options::Options;
use super::shrink::Search;
use super::space::Space;
use super::tally::{MOST_ROWS, Tally};

/// The search holds six bytes for each.
const MOST_COMBINATIONS_SEARCHED: usize = 50_000_000;

impl Model {
    /// The rows that cover what `existing` does not, and that start with `seeds`.
    pub(super) fn extension(
        &self,
        strength: usize,
        existing: &[Vec<Cell>],
        seeds: &[Vec<Cell>],
        options: &Options,
    ) -> Result<Vec<Vec<Cell>>> {
        let space = Space::of(self, strength)?;
        let mut rows = Vec::new();
        let mut seeds = seeds.to_vec();
        // A construction covers everything, so it suits only an array that starts empty.
        let may_construct = existing.is_empty() && self.sub_models.is_empty();

        // A negative value hides what the rest of its row would show, so the positive combinations
        // get rows of their own.
        if let Some(positive) = self.positive()
            && let Ok(mut allowed) = Allowed::new(&positive)
        {
            let positive_seeds = seeds
                .extract_if(.., |seed| allowed.draft(seed).is_some())
                .collect_vec();
            let wanted = space.missing_from(existing.iter().filter(|row| !self.has_negative(row)));
            let recipe = Recipe::new(&space.sizes, strength).filter(|_| may_construct);
            rows = cover(&positive, &space, &wanted, &positive_seeds, recipe, options)?;
        }

        let wanted = space.missing_from(existing.iter().chain(&rows));
        let recipe =
            Recipe::new(&space.sizes, strength).filter(|_| may_construct && rows.is_empty());
        rows.extend(cover(self, &space, &wanted, &seeds, recipe, options)?);
        Ok(rows)
    }
}

/// Few rows that start with `seeds`, and that have every allowed combination that is `wanted`.
///
/// The first array is the greedy's, or the recipe's if that is smaller. Its open cells are filled
/// at random. A search then takes rows away, and a second one moves cells to weightier values.
pub(super) fn cover(
    model: &Model,
    space: &Space,
    wanted: &[bool],
    seeds: &[Vec<Cell>],
    recipe: Option<Recipe>,
    options: &Options,
) -> Result<Vec<Vec<Cell>>> {
    let allowed = &mut Allowed::new(model)?;
    let start = seeds
        .iter()
        .filter_map(|seed| allowed.draft(seed))
        .collect_vec();
    let mut drafts = ipo::grow(space, allowed, wanted.to_vec(), start.clone());

    // A construction leaves the search less room than the greedy does, so it has to be clearly
    // smaller.
    if let Some(recipe) = recipe
        && (recipe.rows + seeds.len() as f64) < 0.95 * drafts.len() as f64
    {
        let mut built = start;
        let Ok(()) = recipe.build().each_row(|row| {
            let mut draft = allowed.blank();
            allowed.follow(&mut draft, row, 0..row.len());
            built.push(draft);
            Ok::<_, Infallible>(())
        });
        if !model.constraints.is_empty() {
            built = ipo::grow(space, allowed, wanted.to_vec(), built);
        }
        if built.len() < drafts.len() {
            drafts = built;
        }
    }

    let mut rows = filled_at_random(drafts, space, allowed, options.seed);
    if space.len() > MOST_COMBINATIONS_SEARCHED || rows.len() > MOST_ROWS {
        return Ok(rows);
    }

    let tally = Tally::new(space, wanted, rows);
    rows = Search::new(tally, allowed, seeds, options.seed).shrink(options.effort);

    let mut values = model
        .parameters
        .iter()
        .flat_map(|parameter| &parameter.values);
    if values.any(|value| value.weight > 1) {
        let tally = Tally::new(space, wanted, rows);
        rows = Search::new(tally, allowed, seeds, options.seed).follow_weights(model);
    }
    Ok(rows)
}

/// The drafts as whole rows, with a random value in each open cell where the constraints allow it.
fn filled_at_random(
    drafts: Vec<Draft>,
    space: &Space,
    allowed: &mut Allowed,
    seed: u64,
) -> Vec<Vec<Cell>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut rows = Vec::with_capacity(drafts.len());
    for mut draft in drafts {
        let drawn = space
            .sizes
            .iter()
            .map(|&size| random.u16(..size as Cell))
            .collect_vec();
        allowed.follow(&mut draft, &drawn, 0..drawn.len());
        rows.push(draft.completed);
    }
    rows
}
