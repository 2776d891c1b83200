//! The list of runners.

use crate::runner::Runner;
use crate::{command, ctest, go, jest, maven, nextest, pytest, vitest};

/// A test runner that ctsel can drive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Python
    Pytest,
    /// Rust, with llvm-cov
    Nextest,
    /// Go
    Go,
    /// C and C++, built by CMake with gcc or clang
    Ctest,
    /// JavaScript and TypeScript, by test file
    Jest,
    /// JavaScript and TypeScript, by test file
    Vitest,
    /// Java, with JUnit 5 and JaCoCo
    Maven,
    /// Your own commands to list tests and to run one
    Command,
}

impl Kind {
    pub(crate) fn runner(self) -> &'static dyn Runner {
        match self {
            Self::Pytest => &pytest::Pytest,
            Self::Nextest => &nextest::Nextest,
            Self::Go => &go::Go,
            Self::Ctest => &ctest::Ctest,
            Self::Jest => &jest::Jest,
            Self::Vitest => &vitest::Vitest,
            Self::Maven => &maven::Maven,
            Self::Command => &command::Commands,
        }
    }

    /// The name by which an index knows the runner of a test. It is part of the index's format.
    pub fn stored_name(self) -> &'static str {
        self.runner().stored_name()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runner_is_stored_under_the_name_that_existing_indexes_hold() {
        assert_eq!(Kind::Pytest.stored_name(), "pytest");
        assert_eq!(Kind::Nextest.stored_name(), "nextest");
        assert_eq!(Kind::Go.stored_name(), "go");
        assert_eq!(Kind::Ctest.stored_name(), "ctest");
        assert_eq!(Kind::Jest.stored_name(), "jest");
        assert_eq!(Kind::Vitest.stored_name(), "vitest");
        assert_eq!(Kind::Maven.stored_name(), "maven");
        assert_eq!(Kind::Command.stored_name(), "command");
    }
}
