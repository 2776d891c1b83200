//! From rustc's raw profiles to lcov, through LLVM's tools.

use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::json;
use ctsel_base::process::{self, Call};
use ctsel_core::index::marks::Lines;
use serde::Deserialize;

use super::invoke::INSTALL;
use crate::files::{files_in, has_content};
use crate::llvm;
use crate::project::Project;
use crate::watch::input_path;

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

    /// Merges the profiles in a folder, which `objects` wrote. A test that crashed has none.
    pub fn merge(&self, folder: &Path, objects: Vec<PathBuf>) -> Result<Option<Profile>> {
        let mut raw = files_in(folder)?;
        raw.retain(|file| is_profile(file) && has_content(file));
        if raw.is_empty() || objects.is_empty() {
            return Ok(None);
        }

        let file = folder.join("all.profdata");
        let mut merge = Command::new(&self.profdata);
        merge.args(["merge", "-sparse", "-j=1"]);
        merge.arg("-o").arg(&file).args(&raw);
        Call::new(&mut merge, INSTALL_LLVM).output("llvm-profdata")?;

        Ok(Some(Profile { file, objects }))
    }

    /// Writes an lcov file beside a profile.
    pub fn write_lcov(&self, profile: &Profile) -> Result<PathBuf> {
        let flags = ["-format=lcov", "-skip-functions", "-skip-branches"];
        let file = profile.file.with_extension("info");
        std::fs::write(&file, self.export(profile, &flags)?).in_file(&file)?;
        Ok(file)
    }

    /// All lines of the project's functions that were entered.
    ///
    /// LLVM works out most counts from others, as if no panic ever unwound. But rustc gives the entry
    /// of each function a counter of its own, so these lines include all that ran.
    pub fn entered_functions(&self, project: &Project, profile: &Profile) -> Result<Lines> {
        let json = self.export(profile, &["-format=text", "-skip-expansions"])?;
        let export: Export = json::parse(Path::new("llvm-cov export"), "coverage", &json)?;

        let mut lines = Lines::default();
        for function in export.data.iter().flat_map(|part| &part.functions) {
            if function.count == 0 && function.regions.iter().all(|region| region.count == 0) {
                continue;
            }
            for (place, file) in function.filenames.iter().enumerate() {
                let regions = function.regions.iter().filter(|it| it.file == place);
                let first = regions.clone().map(|region| region.first_line).min();
                let last = regions.map(|region| region.last_line).max();
                let path = file.canonicalize().ok();
                let path = path.and_then(|file| input_path(project, &file));
                if let (Some(path), Some(first), Some(last)) = (path, first, last) {
                    lines.add(&path, first..=last);
                }
            }
        }
        Ok(lines)
    }

    fn export(&self, profile: &Profile, flags: &[&str]) -> Result<Vec<u8>> {
        let mut export = Command::new(&self.cov);
        export.args(["export", "-j=1"]).args(flags);
        export.arg("-instr-profile").arg(&profile.file);
        export.arg(&profile.objects[0]);
        for object in &profile.objects[1..] {
            export.arg("-object").arg(object);
        }
        Call::new(&mut export, INSTALL_LLVM).output("llvm-cov")
    }
}

/// Merged counts, and the programs and libraries that they are of.
pub(super) struct Profile {
    file: PathBuf,
    /// There is at least one.
    objects: Vec<PathBuf>,
}

/// Whether a file holds the counts that a program wrote.
pub(super) fn is_profile(file: &Path) -> bool {
    file.extension() == Some("profraw".as_ref())
}

/// llvm-cov's JSON.
#[derive(Deserialize)]
struct Export {
    data: Vec<ExportPart>,
}

#[derive(Deserialize)]
struct ExportPart {
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Function {
    count: u64,
    filenames: Vec<PathBuf>,
    regions: Vec<Region>,
}

/// It is written as a list, in this order.
#[derive(Deserialize)]
struct Region {
    first_line: u32,
    _first_column: u32,
    last_line: u32,
    _last_column: u32,
    count: u64,
    /// A place in its function's `filenames`.
    file: usize,
    _expanded_file: usize,
    _kind: u32,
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
