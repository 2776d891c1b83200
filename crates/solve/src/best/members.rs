//! A set of small numbers that can be changed, listed and drawn from quickly.

const ABSENT: u32 = u32::MAX;

pub(super) struct Members {
    list: Vec<u32>,
    /// For each number, its place in the list.
    places: Vec<u32>,
}

impl Members {
    /// An empty set for numbers below `limit`.
    pub fn new(limit: usize) -> Self {
        Self {
            list: Vec::new(),
            places: vec![ABSENT; limit],
        }
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The member at a place in the list.
    pub fn at(&self, place: usize) -> usize {
        self.list[place] as usize
    }

    pub fn contains(&self, member: usize) -> bool {
        self.places[member] != ABSENT
    }

    pub fn insert(&mut self, member: usize) {
        self.places[member] = self.list.len() as u32;
        self.list.push(member as u32);
    }

    /// The last member takes its place.
    pub fn remove(&mut self, member: usize) {
        let place = self.places[member];
        let last = self.at(self.len() - 1);
        self.places[last] = place;
        self.list.swap_remove(place as usize);
        self.places[member] = ABSENT;
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.list.iter().map(|&member| member as usize)
    }
}
