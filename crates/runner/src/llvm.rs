//! Finds LLVM's tools, which distributions install under versioned names.

use std::path::PathBuf;

use ctsel_base::process;

/// `llvm-cov` or `llvm-profdata`: the one that its environment variable names, or else that of the
/// first of `versions` found, or else the one with no version in its name.
pub(crate) fn tool(name: &str, versions: impl IntoIterator<Item = u32>) -> Option<PathBuf> {
    let variable = name.to_uppercase().replace('-', "_");
    match std::env::var_os(variable) {
        Some(program) => Some(program.into()),
        None => find_versioned(name, versions),
    }
}

/// The first of `name-VERSION` and then `name` on the `PATH`. gcc's tools are named alike.
pub(crate) fn find_versioned(
    name: &str,
    versions: impl IntoIterator<Item = u32>,
) -> Option<PathBuf> {
    let versioned = versions.into_iter().map(|major| format!("{name}-{major}"));
    process::find(versioned.chain([name.to_owned()]))
}
