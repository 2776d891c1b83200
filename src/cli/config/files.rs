//! The flags that name a change of configuration.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use ctsel_base::trace::Stage;
use ctsel_config::{Configuration, Difference, Relations};

#[derive(Args)]
#[command(next_help_heading = "Configuration")]
pub(super) struct FileFlags {
    /// The new configuration: Hadoop XML, properties, YAML, TOML, JSON or .env
    #[arg(long, value_name = "FILE")]
    new: PathBuf,
    /// The one that it replaces [default: the defaults]
    #[arg(long, value_name = "FILE")]
    old: Option<PathBuf>,
    /// The values of parameters that a file does not set
    #[arg(long, value_name = "FILE")]
    defaults: Option<PathBuf>,
    /// Deprecated names: old name, tab, new name
    #[arg(long, value_name = "FILE")]
    aliases: Option<PathBuf>,
    /// Parameters that bear on each other: two names a line
    #[arg(long, value_name = "FILE")]
    dependencies: Option<PathBuf>,
}

impl FileFlags {
    pub fn difference(&self) -> Result<Difference> {
        let _stage = Stage::start("reading the configuration");
        let relations = Relations::open(self.aliases.as_deref(), self.dependencies.as_deref())?;
        let old = open_optional(self.old.as_deref())?;
        let new = Configuration::open(&self.new)?;
        let defaults = open_optional(self.defaults.as_deref())?;
        Ok(Difference::new(
            old.as_ref(),
            &new,
            defaults.as_ref(),
            relations,
        ))
    }

    /// The files whose changes the difference accounts for. The defaults are not among them.
    pub fn compared(&self) -> Vec<&Path> {
        let mut files = vec![self.new.as_path()];
        files.extend(self.old.as_deref());
        files.extend(self.aliases.as_deref());
        files.extend(self.dependencies.as_deref());
        files
    }
}

pub(super) fn open_optional(file: Option<&Path>) -> Result<Option<Configuration>> {
    Ok(file.map(Configuration::open).transpose()?)
}
