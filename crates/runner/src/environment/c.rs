//! The compilers of a CMake build.

use std::process::Command;

use super::{Installed, version_of_tool};

/// `setting` gives a value of the build's cache. That has no compiler for a language that is not used.
pub(crate) fn installed<'a>(setting: impl Fn(&str) -> Option<&'a str>) -> Installed {
    let mut installed = Installed::default();
    for (name, variable) in [("cc", "CMAKE_C_COMPILER"), ("c++", "CMAKE_CXX_COMPILER")] {
        let version = setting(variable).map(|compiler| version_of_tool(Command::new(compiler)));
        installed.tools.insert(name, version.unwrap_or_default());
    }
    installed
}
