//! The numbers by which a coverage knows its tests and its line groups.

/// A test of one coverage: its place among the sorted names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId(pub(crate) u32);

impl TestId {
    /// The test at this place.
    #[inline]
    pub const fn new(index: usize) -> Self {
        debug_assert!(index <= u32::MAX as usize);
        Self(index as u32)
    }

    /// Its place in any list that has an entry for each test.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A line group of one coverage: all the lines that exactly the same tests hit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupId(pub(crate) u32);

impl GroupId {
    /// The group at this place.
    #[inline]
    pub const fn new(index: usize) -> Self {
        debug_assert!(index <= u32::MAX as usize);
        Self(index as u32)
    }

    /// Its place in any list that has an entry for each group.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}
