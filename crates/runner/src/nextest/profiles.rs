//! From rustc's raw profiles to lcov, through LLVM's tools.

use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::process::{self, Call};

use super::invoke::INSTALL;
use crate::files::{files_in, has_content};
use crate::llvm;

const INSTALL_LLVM: &str = "run `rustup component add llvm-tools`";
/// The oldest LLVM that reads the profiles of later ones.
const OLDEST_LLVM: u32 = 19;

pub(super) struct Tools {
    /// The target triple of this machine.
    pub host: String,
    profdata: PathBuf,
    cov: PathBuf,
}

impl Tools {
    /// rustup's own tools, or else the system's, if they are recent enough to read rustc's profiles.
    pub fn find() -> Result<Self> {
        let rustc = Rustc::describe()?;
        let profdata = rustc.llvm_tool("llvm-profdata");
        let cov = rustc.llvm_tool("llvm-cov");
        let cov = cov.filter(|cov| is_at_least(cov, rustc.oldest_usable_llvm()));

        let (Some(profdata), Some(cov)) = (profdata, cov) else {
            let wanted = format!("llvm-cov {}", rustc.llvm_version);
            return Err(process::missing(&wanted, INSTALL_LLVM));
        };
        Ok(Self {
            host: rustc.host,
            profdata,
            cov,
        })
    }

    /// Turns the profiles in a folder into an lcov file there. A test that crashed has none.
    /// `binary` holds the test, and `programs` are the others that it may have started.
    pub fn export(
        &self,
        folder: &Path,
        binary: &Path,
        programs: &[PathBuf],
    ) -> Result<Option<PathBuf>> {
        let mut raw = files_in(folder)?;
        raw.retain(|file| has_content(file));
        if raw.is_empty() {
            return Ok(None);
        }

        let merged = folder.join("all.profdata");
        let mut merge = Command::new(&self.profdata);
        merge.args(["merge", "-sparse", "-j=1"]);
        merge.arg("-o").arg(&merged).args(&raw);
        Call::new(&mut merge, INSTALL_LLVM).output("llvm-profdata")?;

        let mut export = Command::new(&self.cov);
        export.args(["export", "-format=lcov", "-j=1"]);
        export.args(["-skip-functions", "-skip-branches"]);
        export.arg("-instr-profile").arg(&merged).arg(binary);
        // Each program has one profile, so the other programs matter only if there are several.
        if raw.len() > 1 {
            for program in programs {
                export.arg("-object").arg(program);
            }
        }
        let lcov = Call::new(&mut export, INSTALL_LLVM).output("llvm-cov")?;

        let lcov_file = folder.join("all.info");
        std::fs::write(&lcov_file, lcov).in_file(&lcov_file)?;
        Ok(Some(lcov_file))
    }
}

/// What the compiler says about itself.
struct Rustc {
    host: String,
    sysroot: PathBuf,
    /// The major version of the LLVM inside it.
    llvm_version: u32,
}

impl Rustc {
    fn describe() -> Result<Self> {
        let version = ask(Path::new("rustc"), "-vV")?;
        let sysroot = ask(Path::new("rustc"), "--print=sysroot")?;

        let host = version.lines().find_map(|line| line.strip_prefix("host: "));
        let host = host.ok_or_else(|| Error::Runner("rustc names no host".into()))?;
        Ok(Self {
            host: host.to_owned(),
            sysroot: sysroot.trim().into(),
            llvm_version: process::major_version(&version, "LLVM version:").unwrap_or(OLDEST_LLVM),
        })
    }

    fn oldest_usable_llvm(&self) -> u32 {
        OLDEST_LLVM.min(self.llvm_version)
    }

    /// The tool that came with this compiler, or else the system's of the nearest version.
    fn llvm_tool(&self, name: &str) -> Option<PathBuf> {
        let suffix = std::env::consts::EXE_SUFFIX;
        let in_sysroot = format!("lib/rustlib/{}/bin/{name}{suffix}", self.host);
        let own = self.sysroot.join(in_sysroot);
        if own.is_file() {
            return Some(own);
        }
        let usable = self.oldest_usable_llvm()..=self.llvm_version;
        llvm::tool(name, usable.rev())
    }
}

/// Whether one of LLVM's tools starts, and names no version below `oldest`.
fn is_at_least(tool: &Path, oldest: u32) -> bool {
    let Ok(text) = ask(tool, "--version") else {
        return false;
    };
    process::major_version(&text, "LLVM version").is_none_or(|major| major >= oldest)
}

fn ask(program: &Path, flag: &str) -> Result<String> {
    let mut command = Command::new(program);
    command.arg(flag);
    let output = Call::new(&mut command, INSTALL).output("asking for a version")?;
    Ok(output.to_str_lossy().into_owned())
}
