//! From the counters that one test left to its lines, through gcc's gcov or clang's `llvm-cov gcov`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ctsel_base::error::{IoContext, Result};
use ctsel_base::process::{self, Call};
use ctsel_core::index::marks::Lines;
use ctsel_core::index::{LAST_LINE, Writer};
use itertools::Itertools;

use crate::batch::batches;
use crate::files::files_with_extension;
use crate::llvm;
use crate::project::Project;
use crate::watch::input_path;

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

        self.annotate(prefix, &counters, |annotated| {
            for file in files_in(annotated) {
                writer.open_file(&file.path);
                for (line, is_hit) in file.lines {
                    writer.line(line, is_hit);
                }
            }
        })
    }

    /// The project's lines that ran by these counters, which lie beside the compiler's notes.
    pub fn hits(&self, project: &Project, counters: &[PathBuf]) -> Result<Lines> {
        let mut hits = Lines::default();
        self.annotate(&project.scratch(""), counters, |annotated| {
            for file in files_in(annotated) {
                if let Some(path) = input_path(project, &file.path.to_path_lossy()) {
                    let lines = file.lines.into_iter().filter(|&(_, is_hit)| is_hit);
                    hits.add(&path, lines.map(|(line, _)| line));
                }
            }
        })?;
        Ok(hits)
    }

    /// Gives `take` gcov's annotated source, in parts.
    fn annotate(
        &self,
        folder: &Path,
        counters: &[PathBuf],
        mut take: impl FnMut(&[u8]),
    ) -> Result<()> {
        for files in batches(counters, |file| file.as_os_str().len()) {
            let mut command = process::command(&self.words);
            command.current_dir(folder).arg("--stdout").args(files);
            take(&Call::new(&mut command, INSTALL).output("gcov")?);
        }
        Ok(())
    }
}

/// The lines of one source file that have code, each with whether it ran.
struct Annotated {
    path: Vec<u8>,
    lines: Vec<(u32, bool)>,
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
fn files_in(annotated: &[u8]) -> Vec<Annotated> {
    let mut files = Vec::new();
    for row in annotated.lines() {
        let Some((count, line, text)) = row.splitn_str(3, ":").collect_tuple() else {
            continue;
        };

        match line_number(line) {
            Some(0) => {
                if let Some(path) = text.strip_prefix(b"Source:") {
                    files.push(Annotated {
                        path: without_links(path),
                        lines: Vec::new(),
                    });
                }
            }
            Some(line @ 1..=LAST_LINE) => {
                if let (Some(file), Some(is_hit)) = (files.last_mut(), is_hit(count)) {
                    file.lines.push((line, is_hit));
                }
            }
            _ => {}
        }
    }
    files
}

/// A source may be compiled through a link, and is edited under its own name.
fn without_links(path: &[u8]) -> Vec<u8> {
    match path.to_path_lossy().canonicalize() {
        Ok(real) if path.starts_with(b"/") => real.into_os_string().into_encoded_bytes(),
        _ => path.to_owned(),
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
