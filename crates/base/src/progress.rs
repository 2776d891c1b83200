//! How long calls tell their caller that they are getting on.

/// Receives progress from any thread. `()` ignores it.
pub trait Progress: Sync {
    /// Work of `total` units begins: bytes when reading, tests when collecting.
    fn start(&self, total: u64);
    /// Another `units` are done.
    fn advance(&self, units: u64);
}

impl Progress for () {
    fn start(&self, _: u64) {}
    fn advance(&self, _: u64) {}
}
