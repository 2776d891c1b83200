//! `ctsel completions` and `ctsel manual`.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, Command};
use clap_mangen::Man;

use super::output::write_to;
use super::status::Status;

/// Print a shell's completion script
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel completions bash > ~/.local/share/bash-completion/completions/ctsel"
)]
pub(super) struct CompletionsCommand {
    shell: clap_complete::Shell,
}

/// Print the manual page
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel manual > ctsel.1")]
pub(super) struct ManualCommand {}

impl CompletionsCommand {
    pub fn run(self, mut ctsel: Command) -> Result<Status> {
        // The generator panics if a write fails, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut ctsel, "ctsel", &mut script);

        write_to(None, |out| out.write_all(&script))?;
        Ok(Status::Success)
    }
}

impl ManualCommand {
    pub fn run(self, ctsel: Command) -> Result<Status> {
        let mut ctsel = ctsel.disable_help_subcommand(true);
        ctsel.build();

        write_to(None, |out| write_manual(&ctsel, out))?;
        Ok(Status::Success)
    }
}

/// Writes one page for ctsel and all its commands.
fn write_manual(ctsel: &Command, out: &mut dyn Write) -> io::Result<()> {
    Man::new(ctsel.clone()).render(out)?;
    for command in ctsel.get_subcommands() {
        write_sections(command, out)?;
    }
    Ok(())
}

/// Writes the sections of a command, and then those of the commands below it.
fn write_sections(command: &Command, out: &mut dyn Write) -> io::Result<()> {
    let page = Man::new(command.clone());
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    page.render_extra_section(out)?;

    for inner in command.get_subcommands() {
        write_sections(inner, out)?;
    }
    Ok(())
}
