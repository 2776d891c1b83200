//! From the counters that one test left to its lines, through gcc's gcov or clang's `llvm-cov gcov`.

use std::ffi::OsString;
use std::path::Path;

use bstr::ByteSlice;
use ctsel_base::error::{IoContext, Result};
use ctsel_base::process::{self, Call};
use ctsel_core::index::{LAST_LINE, Writer};
use itertools::Itertools;

use crate::batch::batches;
use crate::files::files_with_extension;
use crate::llvm;

const INSTALL: &str = "install gcc's gcov, or for clang the `llvm` package of the same version";

pub(super) struct Gcov {
    /// The words that start it.
    words: Vec<OsString>,
}

impl Gcov {
    /// The tool that goes with a compiler. `GCOV` names another.
    pub fn of(compiler: &str) -> Result<Self> {
        if let Some(words) = words_from_environment() {
            return Ok(Self { words });
        }

        let major = process::major_version(ask(compiler, "-dumpversion")?.trim(), "");
        let words = if ask(compiler, "--version")?.contains("clang") {
            llvm::tool("llvm-cov", major).map(|tool| vec![tool.into(), "gcov".into()])
        } else {
            llvm::find_versioned("gcov", major).map(|tool| vec![tool.into()])
        };
        match words {
            Some(words) => Ok(Self { words }),
            None => Err(process::missing(
                &format!("the gcov of {compiler}"),
                INSTALL,
            )),
        }
    }

    /// Reads the counters below `prefix`, which lie there as they would below the file system's root.
    pub fn read(&self, prefix: &Path, writer: &mut Writer) -> Result<()> {
        let counters = files_with_extension(prefix, "gcda")?;
        for file in &counters {
            bring_notes(prefix, file)?;
        }

        for files in batches(&counters, |file| file.as_os_str().len()) {
            let mut command = process::command(&self.words);
            command.current_dir(prefix).arg("--stdout").args(files);
            let annotated = Call::new(&mut command, INSTALL).output("gcov")?;
            write_lines(&annotated, writer);
        }
        Ok(())
    }
}

fn words_from_environment() -> Option<Vec<OsString>> {
    let words = shlex::split(&std::env::var("GCOV").ok()?)?;
    if words.is_empty() {
        return None;
    }
    Some(words.into_iter().map(OsString::from).collect())
}

fn ask(compiler: &str, flag: &str) -> Result<String> {
    let mut command = process::command(&[compiler, flag]);
    let output = Call::new(&mut command, INSTALL).output("asking the compiler for its version")?;
    Ok(output.to_str_lossy().into_owned())
}

/// gcov looks for the compiler's notes beside the counters, so they are brought from the build.
fn bring_notes(prefix: &Path, counters: &Path) -> Result<()> {
    let beside = counters.with_extension("gcno");
    let in_build = Path::new("/").join(beside.strip_prefix(prefix).unwrap_or(&beside));
    if std::fs::hard_link(&in_build, &beside).is_err() {
        std::fs::copy(&in_build, &beside).in_file(&in_build)?;
    }
    Ok(())
}

/// Reads gcov's annotated source, whose rows are `count:line:text`.
///
/// The rows of line 0 are headers, one of which names the file. A count is a number, or `#####` or
/// `=====` for code that did not run, or `-` for a line with no code.
fn write_lines(annotated: &[u8], writer: &mut Writer) {
    let mut has_file = false;
    for row in annotated.lines() {
        let Some((count, line, text)) = row.splitn_str(3, ":").collect_tuple() else {
            continue;
        };

        match line_number(line) {
            Some(0) => {
                if let Some(path) = text.strip_prefix(b"Source:") {
                    writer.open_file(path);
                    has_file = true;
                }
            }
            Some(line @ 1..=LAST_LINE) if has_file => {
                if let Some(is_hit) = is_hit(count) {
                    writer.line(line, is_hit);
                }
            }
            _ => {}
        }
    }
}

fn line_number(field: &[u8]) -> Option<u32> {
    field.trim_ascii().to_str().ok()?.parse().ok()
}

/// Whether a line with this count ran, or `None` if it has no code.
fn is_hit(count: &[u8]) -> Option<bool> {
    match count.trim_ascii().first()? {
        b'1'..=b'9' => Some(true),
        b'0' | b'#' | b'=' => Some(false),
        _ => None,
    }
}
