//! The options of making an array.

/// How to make an array.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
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
