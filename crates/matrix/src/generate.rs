//! Chooses how to make a covering array, and makes it.

use ctsel_base::error::Result;
use itertools::Itertools;

use super::algebra::{Construction, Recipe};
use super::allowed::Allowed;
use super::array::Array;
use super::logic::Cell;
use super::model::Model;
use super::options::Options;
use super::space::Extent;
use super::sub_models;

/// Beyond this many combinations, a construction that suits the model is taken as it is.
const MANY_COMBINATIONS: f64 = 8e6;
/// Repairing a row looks at every combination of its constrained cells.
const MOST_SETS_REPAIRED: f64 = 2e7;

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
}
