//! From the counters that one test left to its lines, through gcc's gcov or clang's `llvm-cov gcov`.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ctsel_base::error::{IoContext, Result};
use ctsel_base::process;
use ctsel_base::process::Call;
use ctsel_core::index::{LAST_LINE, Writer};
use itertools::Itertools;

use crate::{batches, files_in, llvm};

const INSTALL: &str = "install gcc's gcov, or for clang the `llvm` package of the same version";

pub(super) struct Gcov(Vec<PathBuf>);

impl Gcov {
    /// The tool that goes with a compiler. `GCOV` names another.
    pub fn of(compiler: &str) -> Result<Self> {
        if let Some(words) = std::env::var("GCOV")
            .ok()
            .and_then(|words| shlex::split(&words))
            .filter(|words| !words.is_empty())
        {
            return Ok(Self(words.into_iter().map_into().collect()));
        }
        let ask = |flag| {
            Call(&mut process::command(&[compiler, flag]), INSTALL)
                .output("asking the compiler for its version")
        };
        let major = ask("-dumpversion")?
            .to_str_lossy()
            .trim()
            .split('.')
            .next()
            .and_then(|major| major.parse::<u32>().ok());
        let found = if ask("--version")?.contains_str("clang") {
            llvm::tool("llvm-cov", major.into_iter()).map(|tool| vec![tool, "gcov".into()])
        } else {
            process::find(
                major
                    .map(|major| format!("gcov-{major}"))
                    .into_iter()
                    .chain(["gcov".into()]),
            )
            .map(|tool| vec![tool])
        };
        found
            .map(Self)
            .ok_or_else(|| process::missing(&format!("the gcov of {compiler}"), INSTALL))
    }

    /// Reads the counters below `prefix`, which lie there as they would below the file system's root.
    pub fn read(&self, prefix: &Path, writer: &mut Writer) -> Result<()> {
        let mut counters = files_in(prefix)?;
        counters.retain(|file| {
            file.extension()
                .is_some_and(|extension| extension == "gcda")
        });
        for file in &counters {
            let beside = file.with_extension("gcno");
            let notes = Path::new("/").join(beside.strip_prefix(prefix).unwrap_or(&beside));
            std::fs::hard_link(&notes, &beside)
                .or_else(|_| std::fs::copy(&notes, &beside).map(drop))
                .in_file(&notes)?;
        }
        for files in batches(&counters, |file| file.as_os_str().len()) {
            let mut command = process::command(&self.0);
            write_lines(
                &Call(
                    command.current_dir(prefix).arg("--stdout").args(files),
                    INSTALL,
                )
                .output("gcov")?,
                writer,
            );
        }
        Ok(())
    }
}

/// Rows are `count:line:text`. A count is `-` for no code and `#####` or `=====` for none; line 0 holds headers.
fn write_lines(annotated: &[u8], writer: &mut Writer) {
    let mut is_open = false;
    for row in annotated.lines() {
        let Some((count, line, text)) = row.splitn_str(3, ":").collect_tuple() else {
            continue;
        };
        match (
            count.trim_ascii().first(),
            line.trim_ascii()
                .to_str()
                .ok()
                .and_then(|line| line.parse().ok()),
        ) {
            (_, Some(0)) if let Some(path) = text.strip_prefix(b"Source:") => {
                writer.open_file(path);
                is_open = true;
            }
            (Some(first @ (b'0'..=b'9' | b'#' | b'=')), Some(line @ 1..=LAST_LINE)) if is_open => {
                writer.line(line, (b'1'..=b'9').contains(first))
            }
            _ => {}
        }
    }
}
