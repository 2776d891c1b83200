//! The options of reading a model.

/// The characters of a model file that can be chosen, and whether letter case counts.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Syntax {
    /// Between values.
    pub separator: char,
    /// Between the names of one value.
    pub alias: char,
    /// Before a negative value.
    pub negative: char,
    /// Whether names that differ in letter case differ.
    pub is_case_sensitive: bool,
    /// Whether a constraint or sub-model that names no parameter is skipped with a warning, as PICT does.
    pub skips_unknown: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            separator: ',',
            alias: '|',
            negative: '~',
            is_case_sensitive: false,
            skips_unknown: false,
        }
    }
}
