//! Keeps a command from writing over a file that it was given to read.

use std::path::{Path, PathBuf};

use clap::ArgMatches;
use ctsel::Index;
use ctsel_base::error::{Error, Result};

/// The arguments that name a file to write. Any other path is read.
const OUTPUTS: [&str; 5] = ["output", "html", "github", "extend", "save_results"];
/// Each command's input that its output may replace, as it is a newer version of that file.
const RENEWED: [(&str, &str); 3] = [
    ("rank", "compare"),
    ("validate", "params"),
    ("generate", "seeds"),
];

pub(super) fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize()
        .is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

pub(super) fn would_replace_input(output: &Path) -> Error {
    Error::input(
        output,
        "the output would replace this input",
        "name another file",
    )
}

pub(super) fn expect_inputs_kept(matches: &ArgMatches) -> Result<()> {
    let commands = std::iter::successors(matches.subcommand(), |(_, outer)| outer.subcommand());
    let Some((command, matches)) = commands.last() else {
        return Ok(());
    };
    let paths = |id: &str| {
        matches
            .try_get_many::<PathBuf>(id)
            .into_iter()
            .flatten()
            .flatten()
    };
    let is_kept = |id: &&str| !OUTPUTS.contains(id) && !RENEWED.contains(&(command, id));
    let inputs = || {
        matches
            .ids()
            .map(|id| id.as_str())
            .filter(is_kept)
            .flat_map(paths)
    };
    // Only `index` and `collect` can write to an index, and they may renew it.
    let mut outputs = OUTPUTS
        .into_iter()
        .flat_map(paths)
        .filter(|output| output.is_file() && !Index::is_at(output));
    let replacing = outputs.find(|output| inputs().any(|input| is_same_file(input, output)));
    replacing.map_or(Ok(()), |output| Err(would_replace_input(output)))
}
