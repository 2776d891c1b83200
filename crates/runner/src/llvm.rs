//! Finds LLVM's tools, which distributions install under versioned names.

use std::path::PathBuf;

use ctsel_base::process;

/// `llvm-cov` or `llvm-profdata`: the one in its environment variable, or else that of the first of `versions` found.
pub(super) fn tool(name: &str, versions: impl Iterator<Item = u32>) -> Option<PathBuf> {
    let named = std::env::var_os(name.to_uppercase().replace('-', "_")).map(PathBuf::from);
    named.or_else(|| {
        process::find(
            versions
                .map(|version| format!("{name}-{version}"))
                .chain([name.to_owned()]),
        )
    })
}
