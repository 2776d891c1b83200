//! How often an array has each combination, kept up to date as its cells change.

use super::logic::Cell;
use super::space::Space;

/// The counts are 16 bits wide.
pub(super) const MOST_ROWS: usize = 65_000;

#[derive(Clone, Copy)]
struct Entry {
    count: u16,
    /// The XOR of the rows that have it, which names the row while there is one.
    owners: u16,
    weight: u16,
}

/// A combination that no row has.
pub(super) struct Gap {
    pub combination: usize,
    pub cells: Vec<(usize, Cell)>,
}

pub(super) struct Tally<'a> {
    space: &'a Space,
    pub rows: Vec<Vec<Cell>>,
    entries: Vec<Entry>,
    /// The sets in which something is wanted.
    sets: Vec<u32>,
    /// For each parameter: the sets that it is in, each with the step between its values' combinations.
    sets_of: Vec<Vec<(u32, u32)>>,
    /// For each cell: the weight of the combinations that are lost if it changes.
    losses: Vec<u64>,
    pub gaps: Vec<Gap>,
    spare: Vec<Vec<(usize, Cell)>>,
    /// No array has fewer rows.
    pub least_rows: usize,
    pub work: u64,
}

impl<'a> Tally<'a> {
    /// What is `wanted` and in none of `rows` is taken to be forbidden.
    pub fn new(space: &'a Space, wanted: &[bool], rows: Vec<Vec<Cell>>) -> Self {
        let width = space.sizes.len();
        // What is not wanted looks covered twice over.
        let entries = wanted
            .iter()
            .map(|&is| Entry {
                count: if is { 0 } else { 2 },
                owners: 0,
                weight: 1,
            })
            .collect();
        let (sets_of, losses) = (vec![Vec::new(); width], vec![0; rows.len() * width]);
        let (sets, gaps, spare) = (Vec::new(), Vec::new(), Vec::new());
        let mut tally = Self {
            space,
            rows,
            entries,
            sets,
            sets_of,
            losses,
            gaps,
            spare,
            least_rows: 0,
            work: 0,
        };
        let columns: Vec<Vec<Cell>> = (0..width)
            .map(|at| tally.rows.iter().map(|row| row[at]).collect())
            .collect();
        let mut within = vec![0u32; tally.rows.len()];
        for set in space
            .sets()
            .filter(|&set| wanted[space.combinations(set)].contains(&true))
        {
            let mut step = 1;
            tally.sets.push(set as u32);
            within.fill(0);
            for parameter in space
                .members(set)
                .iter()
                .rev()
                .map(|&parameter| usize::from(parameter))
            {
                tally.sets_of[parameter].push((set as u32, step));
                within
                    .iter_mut()
                    .zip(&columns[parameter])
                    .for_each(|(sum, &cell)| *sum += u32::from(cell) * step);
                step *= space.sizes[parameter] as u32;
            }
            let entries = &mut tally.entries[space.combinations(set)];
            for (row, &at) in within.iter().enumerate() {
                entries[at as usize].count += 1;
                entries[at as usize].owners ^= row as u16;
            }
            let mut needed = 0;
            for combination in space
                .combinations(set)
                .filter(|&combination| wanted[combination])
            {
                let entry = tally.entries[combination];
                needed += usize::from(entry.count > 0);
                match entry.count {
                    // A row may pass through a forbidden combination while its cells change one by one.
                    0 => tally.entries[combination].count = 2,
                    1 => tally.charge(set, entry.owners.into(), 1),
                    _ => {}
                }
            }
            tally.least_rows = tally.least_rows.max(needed);
        }
        tally
    }

    pub fn loss(&self, row: usize, parameter: usize) -> u64 {
        self.losses[row * self.space.sizes.len() + parameter]
    }

    pub fn strength(&self) -> usize {
        self.sets
            .first()
            .map_or(0, |&set| self.space.members(set as usize).len())
    }

    pub fn weight(&self, gap: &Gap) -> u64 {
        self.entries[gap.combination].weight.into()
    }

    /// Makes a gap matter more from now on.
    pub fn stress(&mut self, gap: usize) {
        let weight = &mut self.entries[self.gaps[gap].combination].weight;
        *weight = weight.saturating_add(1);
    }

    pub fn change(&mut self, row: usize, parameter: usize, value: Cell) {
        let old = usize::from(self.rows[row][parameter]);
        let sets = std::mem::take(&mut self.sets_of[parameter]);
        let mut cells = std::mem::take(&mut self.rows[row]);
        cells[parameter] = 0;
        for &(set, step) in &sets {
            let first = self
                .space
                .find(set as usize, &cells)
                .expect("rows are whole");
            self.leave(set as usize, first + old * step as usize, row);
            self.enter(
                set as usize,
                first + usize::from(value) * step as usize,
                row,
            );
        }
        cells[parameter] = value;
        self.work += 4 * sets.len() as u64 + self.gaps.len() as u64;
        (self.sets_of[parameter], self.rows[row]) = (sets, cells);
        self.close_gaps();
    }

    /// Takes a row's combinations out of the counts. The row keeps its number.
    pub fn remove(&mut self, row: usize) {
        for at in 0..self.sets.len() {
            let set = self.sets[at] as usize;
            self.leave(
                set,
                self.space
                    .find(set, &self.rows[row])
                    .expect("rows are whole"),
                row,
            );
        }
        self.work += 2 * self.sets.len() as u64;
    }

    #[inline]
    fn leave(&mut self, set: usize, combination: usize, row: usize) {
        let entry = &mut self.entries[combination];
        (entry.count, entry.owners) = (entry.count - 1, entry.owners ^ row as u16);
        let Entry {
            count,
            owners,
            weight,
        } = *entry;
        if count == 1 {
            self.charge(set, owners.into(), weight.into());
        } else if count == 0 {
            self.charge(set, row, -i64::from(weight));
            let mut cells = self.spare.pop().unwrap_or_default();
            self.space.decode(set, combination, &mut cells);
            self.gaps.push(Gap { combination, cells });
        }
    }

    #[inline]
    fn enter(&mut self, set: usize, combination: usize, row: usize) {
        let entry = &mut self.entries[combination];
        let Entry {
            count,
            owners,
            weight,
        } = *entry;
        (entry.count, entry.owners) = (count + 1, owners ^ row as u16);
        if count == 1 {
            self.charge(set, owners.into(), -i64::from(weight));
        } else if count == 0 {
            self.charge(set, row, weight.into());
        }
    }

    fn close_gaps(&mut self) {
        let closed = self
            .gaps
            .extract_if(.., |gap| self.entries[gap.combination].count > 0);
        self.spare.extend(closed.map(|gap| gap.cells));
    }

    fn charge(&mut self, set: usize, row: usize, weight: i64) {
        for &parameter in self.space.members(set) {
            let loss = &mut self.losses[row * self.space.sizes.len() + usize::from(parameter)];
            *loss = loss.wrapping_add_signed(weight);
        }
    }
}
