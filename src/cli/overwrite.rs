//! Keeps a command from writing over a file that it was given to read.
//!
//! The check runs on the parsed command line, before any command, so that none can forget it.
//! Every path argument is an input unless [`OUTPUTS`] lists it. An argument goes by its id, which
//! is the name of its field.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ArgMatches;
use ctsel::{Error, Index};

/// The arguments that name a file to write.
pub(super) const OUTPUTS: [&str; 5] = ["output", "html", "github", "extend", "save_results"];

/// The inputs that an output may replace, because it is a newer version of that file.
pub(super) const RENEWABLE: [Argument; 3] = [
    Argument {
        command: "rank",
        id: "compare",
    },
    Argument {
        command: "validate",
        id: "params",
    },
    Argument {
        command: "generate",
        id: "seeds",
    },
];

/// An argument of one command.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Argument<'a> {
    /// The last word of the command, as `validate` is of `config validate`.
    pub command: &'a str,
    pub id: &'a str,
}

/// Fails if an output of the command is one of its inputs.
pub(super) fn expect_inputs_kept(mut matches: &ArgMatches) -> Result<()> {
    let mut command = "";
    while let Some((name, inner)) = matches.subcommand() {
        command = name;
        matches = inner;
    }

    let inputs = inputs_to_keep(command, matches);
    for output in OUTPUTS.into_iter().flat_map(|id| paths(matches, id)) {
        // Only `index` and `collect` can write to an index, and they may renew it.
        if output.is_file() && !Index::is_at(output) {
            expect_not_among(output, inputs.iter().copied())?;
        }
    }
    Ok(())
}

/// Fails if `output` is one of `inputs`, under whatever name.
pub(super) fn expect_not_among<'a>(
    output: &Path,
    mut inputs: impl Iterator<Item = &'a PathBuf>,
) -> Result<()> {
    if inputs.any(|input| is_same_file(input, output)) {
        bail!(Error::input(
            output,
            "the output would replace this input",
            "name another file",
        ));
    }
    Ok(())
}

/// Whether both paths exist and lead to one file or folder.
pub(super) fn is_same_file(a: &Path, b: &Path) -> bool {
    match (a.canonicalize(), b.canonicalize()) {
        (Ok(a), Ok(b)) => a == b,
        _ => false,
    }
}

fn inputs_to_keep<'a>(command: &str, matches: &'a ArgMatches) -> Vec<&'a PathBuf> {
    let mut inputs = Vec::new();
    for id in matches.ids() {
        let id = id.as_str();
        let is_renewable = RENEWABLE.contains(&Argument { command, id });
        if !OUTPUTS.contains(&id) && !is_renewable {
            inputs.extend(paths(matches, id));
        }
    }
    inputs
}

/// The values of an argument. It has none if the command lacks it, or if it takes no paths.
fn paths<'a>(matches: &'a ArgMatches, id: &str) -> Vec<&'a PathBuf> {
    match matches.try_get_many(id) {
        Ok(Some(paths)) => paths.collect(),
        Ok(None) | Err(_) => Vec::new(),
    }
}
