//! Numbers the combinations of values of some sets of parameters.

use std::cmp::Reverse;
use std::ops::Range;

use ctsel_base::error::Result;
use ctsel_base::text::grouped;
use itertools::Itertools;

use super::logic::{Cell, FREE};
use super::model::Model;

/// What is held in memory at most.
const MOST_COMBINATIONS: f64 = 250e6;
const MOST_SETS: f64 = 12e6;

#[derive(Clone)]
pub(super) struct Space {
    pub sizes: Vec<usize>,
    /// The parameters of all sets, one set after another, each with the most values first.
    members: Vec<u16>,
    /// For each set and for the end: where its members start, and the number of its first combination.
    starts: Vec<(u32, u32)>,
}

/// How many sets and combinations there are.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub sets: f64,
    pub combinations: f64,
}

impl Extent {
    /// Of taking one parameter from each of `strength` units, which are given by their parameters' sizes.
    pub fn of<U: IntoIterator<Item = usize>>(
        units: impl IntoIterator<Item = U>,
        strength: usize,
    ) -> Self {
        let mut ways = vec![Self::default(); strength + 1];
        ways[0] = Self {
            sets: 1.0,
            combinations: 1.0,
        };
        for unit in units {
            let (parameters, values) = unit
                .into_iter()
                .fold((0.0, 0.0), |sum, size| (sum.0 + 1.0, sum.1 + size as f64));
            for taken in (1..=strength).rev() {
                ways[taken].sets += ways[taken - 1].sets * parameters;
                ways[taken].combinations += ways[taken - 1].combinations * values;
            }
        }
        ways[strength]
    }

    pub fn fits(self) -> bool {
        self.sets <= MOST_SETS && self.combinations <= MOST_COMBINATIONS
    }

    /// Why it does not fit.
    pub fn excess(self) -> String {
        let spelt = |count: f64| match count {
            ..1e15 => grouped(count as u64),
            ..1e300 => format!("{count:.1e}"),
            _ => "over 1e300".into(),
        };
        if self.combinations > MOST_COMBINATIONS {
            format!(
                "{} combinations, where the limit is {}",
                spelt(self.combinations),
                spelt(MOST_COMBINATIONS)
            )
        } else {
            format!(
                "{} sets of parameters, where the limit is {}",
                spelt(self.sets),
                spelt(MOST_SETS)
            )
        }
    }
}

impl Space {
    pub fn new(sizes: Vec<usize>) -> Self {
        Self {
            sizes,
            members: Vec::new(),
            starts: vec![(0, 0)],
        }
    }

    /// What a model asks for: the combinations within each sub-model, and those across sub-models and other parameters.
    pub fn of(model: &Model, strength: usize) -> Result<Self> {
        let mut space = Self::new(model.sizes());
        let too_large = |extent: Extent| {
            model.error(
                format!("strength {strength} has {}", extent.excess()),
                "lower the strength, or split the model",
            )
        };
        for sub_model in &model.sub_models {
            let units = sub_model
                .parameters
                .iter()
                .map(|&parameter| vec![parameter])
                .collect_vec();
            space
                .add(&units, sub_model.strength.unwrap_or(strength), None)
                .map_err(too_large)?;
        }
        space
            .add(&units(model), strength, None)
            .map_err(too_large)?;
        Ok(space)
    }

    /// Adds every set of one parameter from each of `strength` units, with `also` if that is given.
    pub fn add(
        &mut self,
        units: &[Vec<usize>],
        strength: usize,
        also: Option<usize>,
    ) -> Result<(), Extent> {
        let strength = strength.min(units.len());
        if strength == 0 {
            return Ok(());
        }
        let new = Extent::of(
            units
                .iter()
                .map(|unit| unit.iter().map(|&parameter| self.sizes[parameter])),
            strength,
        );
        let combinations = new.combinations * also.map_or(1, |also| self.sizes[also]) as f64;
        let total = Extent {
            sets: self.sets().len() as f64 + new.sets,
            combinations: self.len() as f64 + combinations,
        };
        if !total.fits() {
            return Err(total);
        }
        let units = units
            .iter()
            .map(|unit| &unit[..])
            .sorted_by_key(|unit| self.rank(unit[0]))
            .collect_vec();
        self.add_below(&units, strength, &mut also.into_iter().collect());
        Ok(())
    }

    /// Sets that end in the same parameter come together, which is how the generator walks them.
    fn add_below(&mut self, units: &[&[usize]], left: usize, taken: &mut Vec<usize>) {
        if left == 0 {
            let start = self.members.len();
            self.members
                .extend(taken.iter().rev().map(|&parameter| parameter as u16));
            let (sizes, set) = (&self.sizes, &mut self.members[start..]);
            set.sort_unstable_by_key(|&parameter| {
                (Reverse(sizes[usize::from(parameter)]), parameter)
            });
            if set.windows(2).any(|pair| pair[0] == pair[1]) {
                return self.members.truncate(start);
            }
            let combinations: usize = set
                .iter()
                .map(|&parameter| sizes[usize::from(parameter)])
                .product();
            return self.starts.push((
                self.members.len() as u32,
                (self.len() + combinations) as u32,
            ));
        }
        for last in left - 1..units.len() {
            for &parameter in units[last] {
                taken.push(parameter);
                self.add_below(&units[..last], left - 1, taken);
                taken.pop();
            }
        }
    }

    /// Sorts parameters as every set does.
    pub fn rank(&self, parameter: usize) -> (Reverse<usize>, usize) {
        (Reverse(self.sizes[parameter]), parameter)
    }

    /// The number of combinations.
    pub fn len(&self) -> usize {
        self.starts[self.starts.len() - 1].1 as usize
    }

    pub fn sets(&self) -> Range<usize> {
        0..self.starts.len() - 1
    }

    #[inline]
    pub fn members(&self, set: usize) -> &[u16] {
        &self.members[self.starts[set].0 as usize..self.starts[set + 1].0 as usize]
    }

    #[inline]
    pub fn combinations(&self, set: usize) -> Range<usize> {
        self.starts[set].1 as usize..self.starts[set + 1].1 as usize
    }

    /// The combination that a row has in a set, unless one of its cells there is free.
    #[inline]
    pub fn find(&self, set: usize, row: &[Cell]) -> Option<usize> {
        let mut within = 0;
        for &parameter in self.members(set) {
            let cell = Some(row[usize::from(parameter)]).filter(|&cell| cell != FREE)?;
            within = within * self.sizes[usize::from(parameter)] + usize::from(cell);
        }
        Some(self.starts[set].1 as usize + within)
    }

    /// Puts the cells of a combination into `cells`.
    pub fn decode(&self, set: usize, combination: usize, cells: &mut Vec<(usize, Cell)>) {
        let mut within = combination as u32 - self.starts[set].1;
        cells.clear();
        for &parameter in self.members(set).iter().rev() {
            let size = self.sizes[usize::from(parameter)] as u32;
            cells.push((parameter.into(), (within % size) as Cell));
            within /= size;
        }
    }

    /// The cells of those combinations of some sets that are marked.
    pub fn marked(
        &self,
        sets: Range<usize>,
        is_marked: impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = Vec<(usize, Cell)>> {
        let all = sets.flat_map(|set| {
            self.combinations(set)
                .map(move |combination| (set, combination))
        });
        all.filter(move |&(_, combination)| is_marked(combination))
            .map(|(set, combination)| {
                let mut cells = Vec::new();
                self.decode(set, combination, &mut cells);
                cells
            })
    }

    /// For each combination: whether none of the rows has it.
    pub fn missing_from<'a>(&self, rows: impl IntoIterator<Item = &'a Vec<Cell>>) -> Vec<bool> {
        let (rows, mut missing) = (rows.into_iter().collect_vec(), vec![true; self.len()]);
        for set in self.sets() {
            rows.iter()
                .filter_map(|row| self.find(set, row))
                .for_each(|combination| missing[combination] = false);
        }
        missing
    }
}

/// The sub-models, and each parameter that is in none.
pub(super) fn units(model: &Model) -> Vec<Vec<usize>> {
    let mut units = model
        .sub_models
        .iter()
        .map(|sub_model| sub_model.parameters.clone())
        .collect_vec();
    let grouped: foldhash::HashSet<usize> = units.iter().flatten().copied().collect();
    units.extend(
        (0..model.parameters.len())
            .filter(|id| !grouped.contains(id))
            .map(|id| vec![id]),
    );
    units
}
