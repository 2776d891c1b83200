//! Writes answers, to stdout or to a file.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use anyhow::{Result, bail};
use ctsel::{Error, Format, Index, Micros, Plan};
use ctsel_base::amount::now;
use ctsel_base::error::IoContext;
use ctsel_base::open::SQLITE;
use ctsel_base::output::{starts_with, write_atomically};
use ctsel_base::text::from_bytes;
use ctsel_base::trace::Stage;

use super::app::App;
use super::console::printable_lines;
use super::flags::OutputFlags;

const BUFFER_BYTES: usize = 1 << 16;
const SECONDS_IN_DAY: u64 = 86_400;

/// Writes an answer where the flags say, in the format that they or the settings choose.
pub(super) fn write_answer(
    app: &App,
    flags: &OutputFlags,
    write: impl FnOnce(Format, &mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let format = app.settings.format(flags);
    write_to(flags.output.as_deref(), |out| write(format, out))
}

/// Writes a new plan, with its warnings before it and its summary after it.
pub(super) fn write_plan(app: &App, flags: &OutputFlags, index: &Index, plan: &Plan) -> Result<()> {
    app.console.warn(&plan.warnings);
    write_answer(app, flags, |format, out| plan.write(format, out))?;
    app.console.summarise(&plan.summary);

    // This depends on the clock, so it is never part of a plan.
    if let Some(age) = age_of_latest_run(index) {
        app.console
            .summarise(&[format!("the latest run is {age} old")]);
    }
    Ok(())
}

fn age_of_latest_run(index: &Index) -> Option<String> {
    let seconds = now()?.saturating_sub(index.latest_run()?);
    if seconds < 2 * SECONDS_IN_DAY {
        Some(Micros(seconds * 1_000_000).to_string())
    } else {
        Some(format!("{} days", seconds / SECONDS_IN_DAY))
    }
}

/// Writes to a file, or to stdout if there is none or it is `-`.
pub(super) fn write_to(
    file: Option<&Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let _stage = Stage::start("writing");
    match file {
        Some(file) if !means_stdout(file) => {
            expect_replaceable(file)?;
            write_atomically(file, write)?;
        }
        _ => write_to_stdout(write).in_file(Path::new("stdout"))?,
    }
    Ok(())
}

pub(super) fn means_stdout(file: &Path) -> bool {
    file == Path::new("-")
}

/// An index or a database holds a history, so it is never replaced by something else.
fn expect_replaceable(file: &Path) -> Result<()> {
    let hint = "name another file";
    if Index::is_at(file) {
        bail!(Error::input(file, "-o would replace this index", hint));
    }
    if starts_with(file, SQLITE) {
        bail!(Error::input(file, "-o would replace this database", hint));
    }
    Ok(())
}

fn write_to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let stdout = io::stdout().lock();
    let stdout: Box<dyn Write> = if stdout.is_terminal() {
        Box::new(Terminal(stdout))
    } else {
        Box::new(stdout)
    };

    let mut out = BufWriter::with_capacity(BUFFER_BYTES, stdout);
    write(&mut out)?;
    out.flush()
}

/// Spells out the control characters that CSV and JSON keep, and that a terminal would obey.
struct Terminal(io::StdoutLock<'static>);

impl Write for Terminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = printable_lines(&from_bytes(bytes));
        self.0.write_all(text.as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
