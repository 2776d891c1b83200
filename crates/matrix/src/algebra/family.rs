//! Searches for a covering perfect hash family: for each column a point in each of a few blocks, such that any
//! `strength` columns are linearly independent in some block. Every set of columns is checked as its last one is added.

use itertools::Itertools;

use super::field::Field;

pub(super) const MOST_STRENGTH: usize = 6;
pub(super) type Point = [u8; MOST_STRENGTH];

/// The changes to a column, after which a block is added.
const MOST_STEPS: usize = 150;
const POINTS_TRIED: usize = 24;

/// The number of blocks with which a search has good odds.
pub(super) fn blocks_needed(order: usize, strength: usize, columns: usize) -> usize {
    let independent: f64 = (1..strength)
        .map(|rank| 1.0 - (order as f64).powi(rank as i32 - strength as i32))
        .product();
    let freedom = |blocks: usize| 0.45 * (blocks * (strength - 1)) as f64 * (order as f64).ln();
    let (mut blocks, mut clashes) = (0, sets_with_last(strength, columns));
    while blocks < 2 || clashes > freedom(blocks) {
        (blocks, clashes) = (blocks + 1, clashes * (1.0 - independent));
    }
    blocks
}

/// How many sets of `strength` columns hold the last one.
pub(super) fn sets_with_last(strength: usize, columns: usize) -> f64 {
    (1..strength)
        .map(|taken| columns.saturating_sub(taken) as f64 / taken as f64)
        .product()
}

/// Earlier columns that are independent of the new one in no block, or only in the one given.
type Weak = ([u16; MOST_STRENGTH], Option<usize>);

pub(super) fn search(field: &Field, strength: usize, columns: usize) -> Vec<Vec<Point>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut point = move || {
        std::array::from_fn(|at| match at {
            0 => 1,
            _ if at < strength => random.u32(..field.order as u32) as u8,
            _ => 0,
        })
    };
    let mut blocks = vec![Vec::new(); blocks_needed(field.order, strength, columns)];
    for column in 0..columns {
        blocks.iter_mut().for_each(|block| block.push(point()));
        let mut last_changed = usize::MAX;
        for step in 1.. {
            let mut scan = Scan {
                field,
                taken: [0; MOST_STRENGTH],
                weak: Vec::new(),
            };
            scan.below(&blocks, column, strength);
            let clashes = scan.weak.iter().filter(|set| set.1.is_none()).count();
            if clashes == 0 {
                break;
            }
            if step % MOST_STEPS == 0 {
                blocks.push((0..=column).map(|_| point()).collect());
                continue;
            }
            let mut best = (usize::MAX, 0, [0; MOST_STRENGTH]);
            for (at, block) in blocks
                .iter()
                .enumerate()
                .filter(|(at, _)| *at != last_changed)
            {
                let at_stake = scan
                    .weak
                    .iter()
                    .filter(|set| set.1.is_none_or(|only| only == at));
                let planes = at_stake
                    .map(|set| normal(field, &set.0[1..strength], block))
                    .collect_vec();
                for candidate in (0..POINTS_TRIED)
                    .map(|_| point())
                    .filter(|candidate| *candidate != block[column])
                {
                    let clashes = planes
                        .iter()
                        .filter(|plane| dot(field, plane, &candidate) == 0)
                        .count();
                    best = if clashes < best.0 {
                        (clashes, at, candidate)
                    } else {
                        best
                    };
                }
            }
            if best.0 < usize::MAX {
                (last_changed, blocks[best.1][column]) = (best.1, best.2);
            }
            if best.0 == 0 {
                break;
            }
        }
    }
    blocks
}

fn dot(field: &Field, a: &Point, b: &Point) -> u8 {
    a.iter()
        .zip(b)
        .fold(0, |sum, (&a, &b)| field.add_product(sum, a, b))
}

/// The map that takes multiples of `pivot` to zero, into one dimension less. With a zero pivot, all is dependent.
fn modulo(field: &Field, pivot: Point, dimensions: usize) -> impl Fn(&Point) -> Point {
    let lead = pivot[..dimensions]
        .iter()
        .position(|&coordinate| coordinate != 0);
    move |point| {
        let mut image = [0; MOST_STRENGTH];
        if let Some(lead) = lead {
            let factor = field.negative(field.over(point[lead], pivot[lead]));
            for (at, coordinate) in image[..dimensions - 1].iter_mut().enumerate() {
                let from = at + usize::from(at >= lead);
                *coordinate = field.add_product(point[from], factor, pivot[from]);
            }
        }
        image
    }
}

/// The linear form that is zero exactly on the points that depend on those of `columns`.
fn normal(field: &Field, columns: &[u16], block: &[Point]) -> Point {
    let strength = columns.len() + 1;
    let mut points = (0..strength)
        .map(|axis| std::array::from_fn(|at| u8::from(at == axis)))
        .collect_vec();
    points.extend(columns.iter().map(|&column| block[usize::from(column)]));
    for dimensions in (2..=strength).rev() {
        let reduce = modulo(field, points.pop().unwrap_or_default(), dimensions);
        points.iter_mut().for_each(|point| *point = reduce(point));
    }
    std::array::from_fn(|at| points.get(at).map_or(0, |image| image[0]))
}

struct Scan<'a> {
    field: &'a Field,
    /// The columns of the set so far, each under the number of dimensions that were left after it.
    taken: [u16; MOST_STRENGTH],
    weak: Vec<Weak>,
}

impl Scan<'_> {
    /// Finds the weak sets that go on with `pivot` and then with earlier columns.
    fn below(&mut self, blocks: &[Vec<Point>], pivot: usize, dimensions: usize) {
        let reduced = |block: &Vec<Point>| {
            block[..pivot]
                .iter()
                .map(modulo(self.field, block[pivot], dimensions))
                .collect()
        };
        let blocks: Vec<Vec<Point>> = blocks.iter().map(reduced).collect();
        if dimensions == 3 {
            return self.pairs(&blocks, pivot);
        }
        for next in dimensions - 2..pivot {
            self.taken[dimensions - 1] = next as u16;
            self.below(&blocks, next, dimensions - 1);
        }
    }

    /// In two dimensions, points are dependent if they have one slope or one of them is zero.
    fn pairs(&mut self, blocks: &[Vec<Point>], columns: usize) {
        let (words, order) = (columns.div_ceil(64), self.field.order);
        let (upright, zero) = (order, order + 1);
        let slope = |point: &Point| match point {
            [0, 0, ..] => zero,
            [0, ..] => upright,
            [x, y, ..] => self.field.over(*y, *x).into(),
        };
        let slopes = blocks
            .iter()
            .map(|block| block.iter().map(slope).collect_vec())
            .collect_vec();
        // For each block and slope: the columns that depend on a point of that slope.
        let mut dependent = vec![0u64; blocks.len() * (order + 2) * words];
        for (table, slopes) in dependent
            .chunks_mut(((order + 2) * words).max(1))
            .zip(&slopes)
        {
            slopes.iter().enumerate().for_each(|(column, slope)| {
                table[slope * words + column / 64] |= 1 << (column % 64)
            });
            let (sloped, zeros) = table.split_at_mut(zero * words);
            sloped
                .iter_mut()
                .zip(zeros.iter().cycle())
                .for_each(|(word, zeros)| *word |= zeros);
            zeros.fill(u64::MAX);
        }
        let (mut always, mut nearly) = (vec![0; words], vec![0; words]);
        for second in 1..columns {
            let used = second.div_ceil(64);
            let row = |block: usize| {
                &dependent[(block * (order + 2) + slopes[block][second]) * words..][..used]
            };
            let (always, nearly) = (&mut always[..used], &mut nearly[..used]);
            always.fill(u64::MAX);
            always[used - 1] >>= used * 64 - second;
            nearly.copy_from_slice(always);
            for block in 0..blocks.len() {
                for ((always, nearly), word) in
                    always.iter_mut().zip(nearly.iter_mut()).zip(row(block))
                {
                    (*always, *nearly) = (*always & word, *nearly & word | *always);
                }
            }
            for (at, mut word) in nearly.iter().copied().enumerate() {
                while word != 0 {
                    let bit = word.trailing_zeros() as usize;
                    (self.taken[1], self.taken[2]) = ((at * 64 + bit) as u16, second as u16);
                    self.weak.push((
                        self.taken,
                        (0..blocks.len()).find(|&block| row(block)[at] >> bit & 1 == 0),
                    ));
                    word &= word - 1;
                }
            }
        }
    }
}
