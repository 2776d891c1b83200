//! From rustc's raw profiles to lcov, through LLVM's tools.

use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::process;
use ctsel_base::process::Call;

use super::INSTALL;
use crate::{files_in, llvm};

const INSTALL_LLVM: &str = "run `rustup component add llvm-tools`";

pub(super) struct Tools {
    pub host: String,
    profdata: PathBuf,
    cov: PathBuf,
}

impl Tools {
    /// rustup's own tools, or else the system's, if they are recent enough to read rustc's profiles.
    pub fn find() -> Result<Self> {
        const OLDEST: u32 = 19;
        let ask = |program: &Path, arg: &str| {
            Call(Command::new(program).arg(arg), INSTALL)
                .output("asking for a version")
                .map(|text| text.to_str_lossy().into_owned())
        };
        let (version, sysroot) = (
            ask(Path::new("rustc"), "-vV")?,
            ask(Path::new("rustc"), "--print=sysroot")?,
        );
        let host = version
            .lines()
            .find_map(|line| line.strip_prefix("host: "))
            .ok_or_else(|| Error::Runner("rustc names no host".into()))?;
        let major = process::major_version(&version, "LLVM version:").unwrap_or(OLDEST);
        let [profdata, cov] = ["llvm-profdata", "llvm-cov"].map(|name| {
            let own = Path::new(sysroot.trim()).join(format!(
                "lib/rustlib/{host}/bin/{name}{}",
                std::env::consts::EXE_SUFFIX
            ));
            Some(own)
                .filter(|own| own.is_file())
                .or_else(|| llvm::tool(name, (OLDEST.min(major)..=major).rev()))
        });
        let is_recent = |cov: &PathBuf| {
            ask(cov, "--version").is_ok_and(|text| {
                process::major_version(&text, "LLVM version")
                    .is_none_or(|own| own >= OLDEST.min(major))
            })
        };
        let (profdata, cov) = profdata
            .zip(cov.filter(is_recent))
            .ok_or_else(|| process::missing(&format!("llvm-cov {major}"), INSTALL_LLVM))?;
        Ok(Self {
            host: host.to_owned(),
            profdata,
            cov,
        })
    }

    /// Turns the profiles in a folder into lcov. A test that crashed has none.
    pub fn export(
        &self,
        folder: &Path,
        binary: &Path,
        programs: &[PathBuf],
    ) -> Result<Option<PathBuf>> {
        let mut raw = files_in(folder)?;
        raw.retain(|file| file.metadata().is_ok_and(|file| file.len() > 0));
        if raw.is_empty() {
            return Ok(None);
        }
        let (merged, lcov) = (folder.join("all.profdata"), folder.join("all.info"));
        Call(
            Command::new(&self.profdata)
                .args(["merge", "-sparse", "-j=1", "-o"])
                .arg(&merged)
                .args(&raw),
            INSTALL_LLVM,
        )
        .output("llvm-profdata")?;
        let mut export = Command::new(&self.cov);
        export
            .args([
                "export",
                "-format=lcov",
                "-j=1",
                "-skip-functions",
                "-skip-branches",
                "-instr-profile",
            ])
            .arg(&merged)
            .arg(binary);
        // Each program has one profile, so the workspace's other programs matter only if there are several.
        for program in programs.iter().filter(|_| raw.len() > 1) {
            export.arg("-object").arg(program);
        }
        std::fs::write(&lcov, Call(&mut export, INSTALL_LLVM).output("llvm-cov")?)
            .in_file(&lcov)?;
        Ok(Some(lcov))
    }
}
