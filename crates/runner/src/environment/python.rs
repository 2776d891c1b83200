//! Python and its packages. Only pytest knows which Python it runs in, so `ctsel_installed.py` looks
//! from inside, and leaves what it finds in a file.

use std::collections::BTreeMap;
use std::path::Path;

use ctsel_core::index::inputs::Ecosystem;
use ctsel_core::plan::Plan;

use super::Installed;
use crate::files::read_json;

/// The names in that file that are no packages.
const TOOLS: [&str; 2] = ["python", "pytest plugins"];

/// `module_folder` is the one from which Python loads ctsel's modules.
pub(crate) fn installed(module_folder: &Path) -> Installed {
    let found = read_json(&module_folder.join("installed.json"), "list of packages");
    let mut versions: BTreeMap<String, String> = found.unwrap_or_default();

    let mut installed = Installed::of(Ecosystem::Python);
    for tool in TOOLS {
        let version = versions.remove(tool).unwrap_or_default();
        installed.tools.insert(tool, version);
    }
    for (name, version) in versions {
        installed.add_package(&name, version);
    }
    installed
}

/// The names and versions that the file must have, or else a run of the plan adds tests.
pub(crate) fn expected_versions(plan: &Plan) -> Vec<[&str; 2]> {
    let environment = plan.environment.iter().filter(|own| own.adds_tests);
    let packages = environment.flat_map(|environment| environment.packages());
    let own = packages.filter(|package| match package.ecosystem {
        Ecosystem::Toolchain => TOOLS.contains(&package.name.as_str()),
        other => other == Ecosystem::Python,
    });
    own.map(|package| [&*package.name, &*package.version])
        .collect()
}
