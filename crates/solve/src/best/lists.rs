//! Many short sorted lists in one array: a sparse matrix by rows or by columns.

/// In place of the new number of a row or a column that goes.
pub(super) const GONE: u32 = u32::MAX;

#[derive(Clone)]
pub(super) struct Lists {
    starts: Vec<usize>,
    items: Vec<u32>,
}

impl Default for Lists {
    fn default() -> Self {
        Self {
            starts: vec![0],
            items: Vec::new(),
        }
    }
}

impl std::ops::Index<usize> for Lists {
    type Output = [u32];

    fn index(&self, list: usize) -> &[u32] {
        &self.items[self.starts[list]..self.starts[list + 1]]
    }
}

impl Lists {
    pub fn push(&mut self, items: impl IntoIterator<Item = u32>) {
        self.items.extend(items);
        self.starts.push(self.items.len());
    }

    pub fn entries(&self) -> u64 {
        self.items.len() as u64
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.starts
            .windows(2)
            .map(|ends| &self.items[ends[0]..ends[1]])
    }

    /// For each item below `limit`, the lists that hold it.
    ///
    /// This is a counting sort. An item's count goes two places after it, so that the running sums
    /// leave its start one place after it. Filling in then moves that on to the next item's start.
    pub fn transposed(&self, limit: usize) -> Self {
        let mut starts = vec![0; limit + 2];
        for &item in &self.items {
            starts[item as usize + 2] += 1;
        }
        for item in 2..limit + 2 {
            starts[item] += starts[item - 1];
        }

        let mut items = vec![0; self.items.len()];
        for (list, members) in self.iter().enumerate() {
            for &item in members {
                let next = &mut starts[item as usize + 1];
                items[*next] = list as u32;
                *next += 1;
            }
        }
        starts.pop();
        Self { starts, items }
    }
}
