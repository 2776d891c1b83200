//! The toolchain and the packages that are installed.
//!
//! Each ecosystem has a probe. `collect` and `run` call the same one, so a version is always spelled
//! alike. What a probe fails to find has an empty version, which differs from any that was found.

pub(crate) mod c;
pub(crate) mod cargo;
mod differences;
pub(crate) mod go;
pub(crate) mod java;
pub(crate) mod node;
pub(crate) mod python;

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use bstr::ByteSlice;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use ctsel_core::index::inputs::{Ecosystem, Input, Package, Step};
use itertools::Itertools;

pub use differences::ChangedPackage;
pub(crate) use differences::Differences;

use crate::project::Project;
use crate::runner::Runner;

/// What a probe found.
#[derive(Default)]
pub(crate) struct Installed {
    /// The version of each part of the toolchain.
    tools: BTreeMap<&'static str, String>,
    /// The ecosystem of `packages`, if the probe looks at any.
    ecosystem: Option<Ecosystem>,
    /// All versions of each package. If a second one comes, an import may now find that.
    packages: BTreeMap<String, BTreeSet<String>>,
}

/// The packages whose versions are asked for. A probe may pass over the others.
pub(crate) struct Wanted<'a>(Vec<&'a Package>);

impl Wanted<'_> {
    fn names_in(&self, ecosystem: Ecosystem) -> BTreeSet<&str> {
        let own = self
            .0
            .iter()
            .filter(|package| package.ecosystem == ecosystem);
        own.map(|package| package.name.as_str()).collect()
    }
}

impl Installed {
    fn probe(runner: &dyn Runner, project: &Project, wanted: Vec<&Package>) -> Self {
        let _stage = Stage::start("looking at the installed packages");
        runner.installed(project, &Wanted(wanted))
    }

    fn of(ecosystem: Ecosystem) -> Self {
        Self {
            ecosystem: Some(ecosystem),
            ..Self::default()
        }
    }

    fn add_package(&mut self, name: &str, version: String) {
        if let Some(ecosystem) = self.ecosystem {
            let name = ecosystem.usual_spelling(name);
            self.packages.entry(name).or_default().insert(version);
        }
    }

    /// The version that a package has now, unless it is another runner's.
    fn version_of(&self, package: &Package) -> Option<String> {
        if package.ecosystem == Ecosystem::Toolchain {
            return self.tools.get(package.name.as_str()).cloned();
        }
        if self.ecosystem != Some(package.ecosystem) {
            return None;
        }
        let name = package.ecosystem.usual_spelling(&package.name);
        Some(self.packages.get(&name).into_iter().flatten().join(", "))
    }
}

/// Gives the packages of some steps the versions that are installed, and their tests the toolchain.
pub(crate) fn stamp(runner: &dyn Runner, project: &Project, steps: &mut Vec<Step>) {
    if steps.is_empty() {
        return;
    }
    let inputs = steps.iter().flat_map(|step| &step.inputs);
    let wanted = inputs.filter_map(|input| match input {
        Input::Package(package) => Some(package),
        _ => None,
    });
    let installed = Installed::probe(runner, project, wanted.collect());

    for input in steps.iter_mut().flat_map(|step| &mut step.inputs) {
        if let Input::Package(package) = input
            && let Some(version) = installed.version_of(package)
        {
            package.name = package.ecosystem.usual_spelling(&package.name);
            package.version = version;
        }
    }

    let tests = steps.iter().flat_map(|step| &step.tests).unique();
    let tools = installed.tools.into_iter().map(|(name, version)| Package {
        ecosystem: Ecosystem::Toolchain,
        name: name.to_owned(),
        version,
    });
    let toolchain = Step {
        tests: tests.cloned().collect(),
        inputs: tools.map(Input::Package).collect(),
    };
    steps.push(toolchain);
}

/// What a command prints. It is empty if the command cannot be started.
fn output_of(mut command: Command) -> String {
    let ended = Call::new(&mut command, "").capture();
    let stdout = ended.map(|ended| ended.stdout).unwrap_or_default();
    stdout.to_str_lossy().into_owned()
}

/// The first line that a program prints for `--version`, without the program's name in front.
fn version_of_tool(mut command: Command) -> String {
    command.arg("--version");
    let output = output_of(command);
    let line = output.lines().next().unwrap_or_default().trim();
    line.split_once(' ')
        .map_or(line, |(_, rest)| rest)
        .to_owned()
}
