//! Go, and the versions of modules that it chooses.

use std::process::Command;

use ctsel_core::index::inputs::Ecosystem;

use super::{Installed, Wanted, output_of};

/// A module's path, and then its version or what replaces it. A folder there is no version, as it
/// may lie elsewhere on another machine.
const MODULE_FORMAT: &str = "{{.Path}} \
    {{with .Replace}}{{if .Version}}{{.Path}}@{{.Version}}{{else}}local{{end}}{{else}}{{.Version}}{{end}}";

/// `go` is the bare command, and `list` is `go list` with the user's flags.
pub(crate) fn installed(mut go: Command, mut list: Command, wanted: &Wanted) -> Installed {
    let mut installed = Installed::of(Ecosystem::Go);
    go.args(["env", "GOVERSION"]);
    installed
        .tools
        .insert("go", output_of(go).trim().to_owned());

    // Unlike `all`, names need no download of what the tests do not use, and work with `vendor`.
    let modules = wanted.names_in(Ecosystem::Go);
    if !modules.is_empty() {
        list.args(["-m", "-e", "-f", MODULE_FORMAT, "--"])
            .args(modules);
        for line in output_of(list).lines() {
            if let Some((module, version)) = line.split_once(' ') {
                installed.add_package(module, version.to_owned());
            }
        }
    }
    installed
}
