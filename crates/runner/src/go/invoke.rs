//! Starts `go`, with the user's arguments.

use std::process::Command;

use bstr::ByteSlice;
use serde::Deserialize;

use crate::project::Project;

pub(super) const INSTALL: &str = "install Go, as with `apt install golang-go` or `brew install go`";
/// The pattern for the packages in and below the working folder.
pub(super) const ALL_PACKAGES: &str = "./...";

/// The user's arguments, by their meaning to `go test`.
pub(super) struct Arguments<'a> {
    /// The packages to test. There is at least one pattern.
    pub patterns: Vec<&'a str>,
    /// The flags, and their values.
    pub flags: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    pub fn of(project: &'a Project) -> Self {
        let args = project.settings.args.iter().map(String::as_str);
        let (mut patterns, flags): (Vec<_>, _) = args.partition(|arg| is_package_pattern(arg));
        if patterns.is_empty() {
            patterns.push(ALL_PACKAGES);
        }
        Self { patterns, flags }
    }

    /// The value of the first flag with this name, given as `-name value` or `-name=value`.
    pub fn value_of(&self, name: &str) -> Option<&'a str> {
        for (position, flag) in self.flags.iter().enumerate() {
            let value = match flag.trim_start_matches('-').strip_prefix(name) {
                // It is a switch, so the next word is not its value.
                Some("") if name == "short" => Some("true"),
                Some("") => self.flags.get(position + 1).copied(),
                Some(rest) => rest.strip_prefix('='),
                None => None,
            };
            if value.is_some() {
                return value;
            }
        }
        None
    }
}

fn is_package_pattern(arg: &str) -> bool {
    arg == "." || arg.starts_with("./") || arg.starts_with("../") || arg.ends_with("/...")
}

/// `go test` with the user's flags, and no packages.
pub(super) fn go_test(project: &Project) -> Command {
    let mut command = project.tool(&["go"]);
    command.arg("test").args(Arguments::of(project).flags);
    command
}

/// A line of what `go test -json` prints.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct JsonLine {
    #[serde(default)]
    pub package: String,
    pub test: Option<String>,
    pub output: Option<String>,
}

/// The lines of `go test -json`, without any other text that came between them.
pub(super) fn json_lines(output: &[u8]) -> impl Iterator<Item = JsonLine> {
    let lines = output.lines();
    lines.filter_map(|line| serde_json::from_slice(line).ok())
}
