//! `ctsel completions` and `ctsel manual`.

use clap::{Args, CommandFactory};
use ctsel_base::error::Result;

use super::args::write_to;
use super::{Cli, Context, Verdict};

/// Print a shell's completion script
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel completions bash > ~/.local/share/bash-completion/completions/ctsel"
)]
pub(super) struct Completions {
    shell: clap_complete::Shell,
}

/// Print the manual page
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel manual > ctsel.1")]
pub(super) struct Manual {}

impl Completions {
    pub fn run(self, _: &Context) -> Result<Verdict> {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "ctsel", &mut script);
        write_to(None, |out| out.write_all(&script)).map(|()| Verdict::Yes)
    }
}

impl Manual {
    pub fn run(self, _: &Context) -> Result<Verdict> {
        let mut ctsel = Cli::command().disable_help_subcommand(true);
        ctsel.build();
        write_to(None, |out| {
            clap_mangen::Man::new(ctsel.clone()).render(out)?;
            for page in ctsel
                .get_subcommands()
                .flat_map(|command| [command].into_iter().chain(command.get_subcommands()))
                .cloned()
                .map(clap_mangen::Man::new)
            {
                page.render_name_section(out)?;
                page.render_synopsis_section(out)?;
                page.render_options_section(out)?;
                page.render_extra_section(out)?;
            }
            Ok(())
        })?;
        Ok(Verdict::Yes)
    }
}
