//! Chooses how to make a covering array, and makes it.

use std::convert::Infallible;

use ctsel_base::error::Result;
use itertools::Itertools;

use super::algebra::{Construction, Recipe};
use super::allowed::{Allowed, Draft};
use super::array::Array;
use super::logic::Cell;
use super::model::Model;
use super::shrink::Search;
use super::space::{Extent, Space};
use super::tally::{MOST_ROWS, Tally};
use super::{ipo, sub_models};

/// Beyond this many combinations, a construction that suits the model is taken as it is.
const MANY_COMBINATIONS: f64 = 8e6;
/// The search holds six bytes for each.
const MOST_COMBINATIONS_SEARCHED: usize = 50_000_000;
/// Repairing a row looks at every combination of its constrained cells.
const MOST_SETS_REPAIRED: f64 = 2e7;

/// How to make an array.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Every allowed combination of values of this many parameters is covered. By default 2, or 1 for one parameter.
    pub strength: Option<usize>,
    /// Multiplies the work of the search for fewer rows; 1 by default, and 0 at the least.
    pub effort: f64,
    /// Another seed gives another array.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            strength: None,
            effort: 1.0,
            seed: 0,
        }
    }
}

impl Model {
    pub(super) fn strength(&self, asked: Option<usize>) -> Result<usize> {
        let count = self.parameters.len();
        match asked {
            Some(strength) if strength == 0 || strength > count => Err(self.error(
                format!(
                    "strength {strength} does not go with {}",
                    ctsel_base::text::counted(count, "parameter")
                ),
                format!("choose from 1 to {count}"),
            )),
            _ => Ok(asked.unwrap_or(count.min(2))),
        }
    }

    /// Rows that break no constraint, and that have every allowed combination between them.
    pub fn generate(&self, options: &Options) -> Result<Array<'_>> {
        let (strength, mut allowed) = (self.strength(options.strength)?, Allowed::new(self)?);
        let mut warnings = self.unusable_values(&mut allowed);
        let (seeds, bad): (Vec<_>, Vec<_>) = self
            .seeds
            .iter()
            .cloned()
            .partition(|seed| allowed.draft(seed).is_some());
        if !bad.is_empty() {
            warnings.push(format!(
                "{} left out for breaking a constraint",
                ctsel_base::text::counted(bad.len(), "seed row")
            ));
        }
        let array = |rows, construction| Array {
            model: self,
            strength,
            rows,
            construction,
            warnings,
        };
        if let Some(construction) = self.construction(strength, &allowed)? {
            let rows = seeds
                .iter()
                .filter_map(|seed| allowed.draft(seed))
                .map(|draft| draft.completed)
                .collect();
            return Ok(array(rows, Some(construction)));
        }
        let mut rows = Vec::new();
        if !self.sub_models.is_empty() {
            rows = sub_models::combine(self, strength, &seeds, options)?;
        }
        let seeds = if rows.is_empty() { &seeds[..] } else { &[] };
        rows.extend(self.extension(strength, &rows, seeds, options)?);
        Ok(array(rows, None))
    }

    fn unusable_values(&self, allowed: &mut Allowed) -> Vec<String> {
        let all = self
            .sizes()
            .into_iter()
            .enumerate()
            .flat_map(|(at, size)| (0..size as Cell).map(move |value| (at, value)));
        let names = all
            .filter(|cell| !allowed.allows(&[*cell]))
            .map(|cell| self.spell(&[cell]))
            .collect_vec();
        let warning = format!(
            "the constraints rule out {}",
            ctsel_base::text::some_of(&names)
        );
        Some(warning)
            .filter(|_| !names.is_empty())
            .into_iter()
            .collect()
    }

    /// A construction to print as it is, where the greedy would be too slow, or no better.
    fn construction(&self, strength: usize, allowed: &Allowed) -> Result<Option<Construction>> {
        let sizes = self.sizes();
        let Some(recipe) = Recipe::new(&sizes, strength).filter(|_| self.sub_models.is_empty())
        else {
            return Ok(None);
        };
        let extent = Extent::of(sizes.iter().map(|&size| [size]), strength);
        if !self.negatives().is_empty() {
            let cause = format!(
                "strength {strength} has {}, and only a model without negative values can go beyond",
                extent.excess()
            );
            return if extent.fits() {
                Ok(None)
            } else {
                Err(self.error(cause, "test the `~` values in a model of their own"))
            };
        }
        let suits = extent.combinations > MANY_COMBINATIONS
            && recipe.suits_sizes()
            && self.constraints.is_empty();
        let constrained = (0..sizes.len())
            .filter(|&parameter| allowed.is_constrained(parameter))
            .count();
        if extent.fits() && !suits {
            return Ok(None);
        }
        if Extent::of((0..constrained).map(|_| [1]), strength.min(constrained)).sets
            > MOST_SETS_REPAIRED
        {
            let cause = format!(
                "strength {strength} has {}, and {constrained} constrained parameters are too many to repair a construction",
                extent.excess()
            );
            return Err(self.error(cause, "lower the strength, or split the model"));
        }
        Ok(Some(recipe.build()))
    }

    /// The rows that cover what `existing` does not, and that start with `seeds`.
    pub(super) fn extension(
        &self,
        strength: usize,
        existing: &[Vec<Cell>],
        seeds: &[Vec<Cell>],
        options: &Options,
    ) -> Result<Vec<Vec<Cell>>> {
        let (space, mut rows, mut seeds) = (Space::of(self, strength)?, Vec::new(), seeds.to_vec());
        let recipe = || {
            Recipe::new(&space.sizes, strength)
                .filter(|_| existing.is_empty() && self.sub_models.is_empty())
        };
        // A negative value hides what the rest of its row would show, so the positive combinations get rows of their own.
        if let Some(positive) = self.positive()
            && let Ok(mut allowed) = Allowed::new(&positive)
        {
            let own = seeds
                .extract_if(.., |seed| allowed.draft(seed).is_some())
                .collect_vec();
            let wanted = space.missing_from(existing.iter().filter(|row| !self.has_negative(row)));
            rows = cover(&positive, &space, &wanted, &own, recipe(), options)?;
        }
        let wanted = space.missing_from(existing.iter().chain(&rows));
        let recipe = recipe().filter(|_| rows.is_empty());
        rows.extend(cover(self, &space, &wanted, &seeds, recipe, options)?);
        Ok(rows)
    }
}

/// Few rows that start with `seeds`, and that have every allowed combination that is `wanted`.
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
    // A construction leaves the search less room than the greedy does, so it has to be clearly smaller.
    if let Some(recipe) =
        recipe.filter(|recipe| (recipe.rows + seeds.len() as f64) < 0.95 * drafts.len() as f64)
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
        drafts = std::cmp::min_by_key(drafts, built, Vec::len);
    }
    let mut random = fastrand::Rng::with_seed(options.seed);
    let whole = |mut draft: Draft| {
        let drawn = space
            .sizes
            .iter()
            .map(|&size| random.u16(..size as Cell))
            .collect_vec();
        allowed.follow(&mut draft, &drawn, 0..drawn.len());
        draft.completed
    };
    let mut rows = drafts.into_iter().map(whole).collect_vec();
    if space.len() <= MOST_COMBINATIONS_SEARCHED && rows.len() <= MOST_ROWS {
        rows = Search::new(
            Tally::new(space, wanted, rows),
            allowed,
            seeds,
            options.seed,
        )
        .shrink(options.effort);
        if model
            .parameters
            .iter()
            .flat_map(|parameter| &parameter.values)
            .any(|value| value.weight > 1)
        {
            rows = Search::new(
                Tally::new(space, wanted, rows),
                allowed,
                seeds,
                options.seed,
            )
            .follow_weights(model);
        }
    }
    Ok(rows)
}
