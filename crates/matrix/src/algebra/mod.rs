//! Covering arrays from linear algebra over a finite field. docs/matrix.md gives the proofs.
//!
//! A block gives each column a point. It has a row for each linear form, with the form's values at the points. Columns
//! whose points are independent take every combination of values there.

mod family;
mod field;

use family::{MOST_STRENGTH, Point};
use field::Field;
use itertools::Itertools;

use super::logic::Cell;

/// A family is searched for directly if it has no more sets than this to check, by strength.
const MOST_SETS_SEARCHED: [f64; MOST_STRENGTH + 1] = [0.0, 0.0, 0.0, 1e10, 3e8, 2e8, 2e8];

#[derive(Clone, Copy)]
enum Method {
    /// Strength 2 with two values: each column is another half of the rows.
    Halves {
        rows: usize,
    },
    /// One block: the points of the moment curve.
    Orthogonal,
    /// Strength 2: the columns count through the blocks' points.
    Product {
        blocks: usize,
    },
    Family,
    /// A column is a polynomial over a second field. Each of `copies` places hashes it to a column of a family.
    Hashed {
        order: usize,
        digits: u32,
        copies: usize,
    },
}

/// The way to build an array, before any of the work.
pub(super) struct Recipe {
    method: Method,
    order: usize,
    strength: usize,
    sizes: Vec<usize>,
    /// About how many rows it gives.
    pub rows: f64,
}

impl Recipe {
    pub fn new(sizes: &[usize], strength: usize) -> Option<Self> {
        let (columns, values) = (sizes.len(), sizes.iter().copied().max()?.max(2));
        let order = field::order_for(values).filter(|_| (2..=MOST_STRENGTH).contains(&strength))?;
        let is_searchable = |columns: usize| {
            family::sets_with_last(strength, columns) * columns as f64 / strength as f64
                <= MOST_SETS_SEARCHED[strength]
        };
        let (method, blocks) = if strength == 2 && values == 2 {
            let rows = (4..).find(|&rows: &usize| {
                family::sets_with_last(rows.div_ceil(2) + 1, rows) >= columns as f64
            })?;
            return Some(Self {
                method: Method::Halves { rows },
                order,
                strength,
                sizes: sizes.into(),
                rows: rows as f64,
            });
        } else if columns <= order + 1 {
            (Method::Orthogonal, 1)
        } else if strength == 2 {
            let blocks = (1..).find(|&blocks: &usize| {
                (order + blocks) * order.pow(blocks as u32 - 1) >= columns
            })?;
            (Method::Product { blocks }, blocks)
        } else if is_searchable(columns) {
            (
                Method::Family,
                family::blocks_needed(order, strength, columns),
            )
        } else {
            // Only columns that are to take different values must be told apart.
            let pairs = (0..strength)
                .array_combinations()
                .filter(|[a, b]| a % values != b % values)
                .count();
            let hashed = |digits: u32| {
                let copies = (digits as usize - 1) * pairs + 1;
                let hashes =
                    field::order_for((copies..).find(|size: &usize| size.pow(digits) >= columns)?)?;
                let blocks = copies * family::blocks_needed(order, strength, hashes);
                is_searchable(hashes).then_some((
                    Method::Hashed {
                        order: hashes,
                        digits,
                        copies,
                    },
                    blocks,
                ))
            };
            (2..=4)
                .filter_map(hashed)
                .min_by_key(|(_, blocks)| *blocks)?
        };
        let rows =
            blocks as f64 * ((order as f64).powi(strength as i32) - order as f64) + values as f64;
        Some(Self {
            method,
            order,
            strength,
            sizes: sizes.into(),
            rows,
        })
    }

    /// Whether most parameters have about as many values as the field, so that few rows go to waste.
    pub fn suits_sizes(&self) -> bool {
        let wide = self
            .sizes
            .iter()
            .filter(|&&size| size * 10 >= self.order * 9)
            .count();
        wide * 4 >= self.sizes.len() && (self.order > 2 || self.strength == 2)
    }

    pub fn build(self) -> Construction {
        let (field, columns, order) = (Field::new(self.order), self.sizes.len(), self.order);
        let digits = |number: usize, base: usize| {
            (0..).map(move |place| {
                base.checked_pow(place)
                    .map_or(0, |unit| number / unit % base) as u8
            })
        };
        let at_infinity: Point = std::array::from_fn(|at| u8::from(at + 1 == self.strength));
        let on_curve = |x: u8| {
            let mut powers = std::iter::successors(Some(1), |&power| Some(field.times(power, x)))
                .take(self.strength);
            std::array::from_fn(|_| powers.next().unwrap_or(0))
        };
        let blocks = match self.method {
            Method::Halves { .. } => Vec::new(),
            Method::Orthogonal => {
                vec![
                    (0..order)
                        .map(|x| on_curve(x as u8))
                        .chain([at_infinity])
                        .take(columns)
                        .collect(),
                ]
            }
            Method::Product { blocks } => {
                // The columns with no point at infinity come first, and then those with one, in each block in turn.
                let (affine, rest) = (order.pow(blocks as u32), order.pow(blocks as u32 - 1));
                let points = |column: usize| {
                    let mut points = digits(column, order)
                        .take(blocks)
                        .map(on_curve)
                        .collect_vec();
                    if column >= affine {
                        points.insert((column - affine) / rest, at_infinity);
                    }
                    points
                };
                let points = (0..columns).map(points).collect_vec();
                (0..blocks)
                    .map(|block| points.iter().map(|points| points[block]).collect())
                    .collect()
            }
            Method::Family => family::search(&field, self.strength, columns),
            Method::Hashed {
                order,
                digits: count,
                copies,
            } => {
                let (family, hashing) = (
                    family::search(&field, self.strength, order),
                    Field::new(order),
                );
                let hash = |column: usize, x: usize| {
                    digits(column, order)
                        .take(count as usize)
                        .fold(0, |sum, digit| hashing.add_product(digit, sum, x as u8))
                };
                let copy = |(x, block): (usize, &Vec<Point>)| {
                    (0..columns)
                        .map(|column| block[usize::from(hash(column, x))])
                        .collect()
                };
                (0..copies).cartesian_product(&family).map(copy).collect()
            }
        };
        Construction {
            recipe: self,
            field,
            blocks,
        }
    }
}

pub(super) struct Construction {
    recipe: Recipe,
    field: Field,
    blocks: Vec<Vec<Point>>,
}

impl Construction {
    pub fn name(&self) -> &'static str {
        match self.recipe.method {
            Method::Halves { .. } => "Kleitman and Spencer's construction",
            Method::Orthogonal => "an orthogonal array",
            Method::Product { .. } => "a product of orthogonal arrays",
            Method::Family => "a covering perfect hash family",
            Method::Hashed { .. } => "hashed copies of a covering perfect hash family",
        }
    }

    fn values(&self) -> usize {
        self.recipe.sizes.iter().copied().max().unwrap_or(0)
    }

    pub fn len(&self) -> u64 {
        let order = self.field.order as u64;
        match self.recipe.method {
            Method::Halves { rows } => rows as u64,
            _ => {
                self.blocks.len() as u64 * (order.pow(self.recipe.strength as u32) - order)
                    + self.values() as u64
            }
        }
    }

    pub fn each_row<E>(&self, mut take: impl FnMut(&[Cell]) -> Result<(), E>) -> Result<(), E> {
        let (sizes, order) = (&self.recipe.sizes, self.field.order);
        let mut row = vec![0; sizes.len()];
        // A parameter with fewer values than the field has no need of the other symbols, so any value will do.
        let mut emit = |symbols: &mut dyn FnMut(&mut [Cell])| {
            symbols(&mut row);
            row.iter_mut()
                .zip(sizes)
                .filter(|(cell, size)| usize::from(**cell) >= **size)
                .for_each(|(cell, &size)| *cell %= size as Cell);
            take(&row)
        };
        if let Method::Halves { rows } = self.recipe.method {
            let halves = (1..rows)
                .combinations(rows.div_ceil(2))
                .take(sizes.len())
                .collect_vec();
            return (0..rows).try_for_each(|at| {
                emit(&mut |row| {
                    row.iter_mut()
                        .zip(&halves)
                        .for_each(|(cell, half)| *cell = half.contains(&at).into())
                })
            });
        }
        // The forms that read only the first coordinate are shared by all blocks.
        for x in 0..self.values() as Cell {
            let is_affine = |column: usize| self.blocks.iter().all(|block| block[column][0] == 1);
            emit(&mut |row| {
                row.iter_mut()
                    .enumerate()
                    .for_each(|(at, cell)| *cell = if is_affine(at) { x } else { 0 })
            })?;
        }
        for block in &self.blocks {
            for form in (1..self.recipe.strength)
                .map(|_| 0..order)
                .multi_cartesian_product()
                .skip(1)
            {
                let value = |point: &Point| {
                    form.iter()
                        .zip(&point[1..])
                        .fold(0, |sum, (&a, &b)| self.field.add_product(sum, a as u8, b))
                };
                let rest = block
                    .iter()
                    .map(|point| (value(point), point[0]))
                    .collect_vec();
                for x in 0..order {
                    let symbol = |&(rest, first): &(u8, u8)| {
                        Cell::from(self.field.add_product(rest, x as u8, first))
                    };
                    emit(&mut |row| {
                        row.iter_mut()
                            .zip(&rest)
                            .for_each(|(cell, rest)| *cell = symbol(rest))
                    })?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Hashing is chosen only for arrays that are too large to check, so here it is forced on small ones.
    #[test]
    fn hashed_copies_cover() {
        for (values, strength, order, digits, copies, columns) in [
            (3, 3, 5, 2, 4, 25),
            (2, 4, 5, 2, 5, 25),
            (3, 4, 7, 2, 6, 22),
            (2, 3, 5, 3, 5, 60),
        ] {
            let (method, sizes) = (
                Method::Hashed {
                    order,
                    digits,
                    copies,
                },
                vec![values; columns],
            );
            let (construction, mut rows) = (
                Recipe {
                    method,
                    order: values,
                    strength,
                    sizes,
                    rows: 0.0,
                }
                .build(),
                Vec::new(),
            );
            let keep = |row: &[_]| {
                rows.push(row.to_vec());
                Ok::<_, ()>(())
            };
            construction.each_row(keep).unwrap();
            assert_eq!(rows.len() as u64, construction.len());
            for set in (0..columns).combinations(strength) {
                let seen = rows
                    .iter()
                    .map(|row| set.iter().fold(0, |sum, &at| sum * 3 + row[at]))
                    .unique()
                    .count();
                assert_eq!(seen, values.pow(strength as u32), "{set:?}");
            }
        }
    }
}
