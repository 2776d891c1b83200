//! How the installed packages differ from those that a plan's left-out tests were recorded with.

use std::fmt;

use ctsel_core::plan::Plan;
use foldhash::HashSet;

use super::Installed;
use crate::project::Project;
use crate::runner::Runner;

/// A package, or a part of the toolchain, that is not as it was recorded.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChangedPackage {
    name: String,
    recorded: String,
    installed: String,
}

impl fmt::Display for ChangedPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [recorded, installed] = [&self.recorded, &self.installed]
            .map(|version| if version.is_empty() { "none" } else { version });
        write!(f, "{} (was {recorded}, now {installed})", self.name)
    }
}

/// Some packages that differ, and the left-out tests that depend on them all.
struct Group<'a> {
    packages: Vec<ChangedPackage>,
    tests: Vec<&'a str>,
}

/// All that differs for one plan.
#[derive(Default)]
pub(crate) struct Differences<'a> {
    groups: Vec<Group<'a>>,
    /// The left-out tests that depend on any of it.
    pub affected: HashSet<&'a str>,
    /// Whether those are to run.
    pub adds_tests: bool,
}

impl<'a> Differences<'a> {
    /// The runner must have listed its tests, which may have installed or configured something.
    pub fn find(runner: &dyn Runner, project: &Project, plan: &'a Plan) -> Self {
        let Some(environment) = &plan.environment else {
            return Self::default();
        };
        let installed = Installed::probe(runner, project, environment.packages().collect());

        let mut found = Self {
            adds_tests: environment.adds_tests,
            ..Self::default()
        };
        for (recorded, places) in environment.groups() {
            let mut packages = Vec::new();
            for package in recorded {
                if let Some(version) = installed.version_of(package)
                    && version != package.version
                {
                    packages.push(ChangedPackage {
                        name: package.name.clone(),
                        recorded: package.version.clone(),
                        installed: version,
                    });
                }
            }
            if !packages.is_empty() {
                let tests = places.filter_map(|place| plan.left_out.get(place));
                let tests: Vec<&str> = tests.map(String::as_str).collect();
                found.affected.extend(&tests);
                found.groups.push(Group { packages, tests });
            }
        }
        found
    }

    /// Whether this left-out test is to run.
    pub fn adds(&self, test: &str) -> bool {
        self.adds_tests && self.affected.contains(test)
    }

    /// The packages that differ for any of these tests. Those with the most tests come first.
    pub fn packages_of(&self, tests: &[String]) -> Vec<ChangedPackage> {
        let tests: HashSet<&str> = tests.iter().map(String::as_str).collect();
        let mut groups = Vec::from_iter(&self.groups);
        groups.retain(|group| group.tests.iter().any(|test| tests.contains(test)));
        groups.sort_by_key(|group| std::cmp::Reverse(group.tests.len()));
        groups
            .iter()
            .flat_map(|group| group.packages.clone())
            .collect()
    }
}
