//! JSON, with errors that name the file and the line.

use std::path::Path;

use serde::Deserialize;

use crate::error::{Error, REWRITE, Result};

/// Reads `bytes` as `what`, such as "Istanbul coverage".
pub fn parse<'a, T: Deserialize<'a>>(path: &Path, what: &str, bytes: &'a [u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| {
        let cause = if error.is_eof() {
            "the file is cut short".to_owned()
        } else {
            format!("this is not valid {what}: {error}")
        };
        Error::input(path, cause, REWRITE).at_line(error.line().max(1) as u64)
    })
}
