//! What is decided about a column.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Choice {
    Open,
    Take,
    Leave,
}
