//! What goes to stderr: errors, warnings, the summary and the progress bar.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ctsel::Progress;
use ctsel_base::text::printable;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle, WeakProgressBar};
use itertools::Itertools;

use super::flags::GeneralFlags;

/// Prints a message, even under `--quiet`. No name in it can steer a terminal.
pub(super) fn tell(message: impl Display) {
    let text = printable_lines(&message.to_string());
    let bar = latest_bar().as_ref().and_then(WeakProgressBar::upgrade);
    match bar {
        // The bar is taken off the screen, and drawn again below the message.
        Some(bar) => bar.suspend(|| write_line(&text)),
        None => write_line(&text),
    }
}

pub(super) fn error(message: impl Display) {
    tell(format_args!("error: {message}"));
}

/// The text with each control character spelt out, but for the line breaks.
pub(super) fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).join("\n")
}

/// Unlike `eprintln!`, this does not panic when nobody listens.
fn write_line(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// The bar that may be on the screen. A message can come from any thread, by way of the logger.
fn latest_bar() -> MutexGuard<'static, Option<WeakProgressBar>> {
    static LATEST: Mutex<Option<WeakProgressBar>> = Mutex::new(None);
    LATEST.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Prints what a command has to say beside its answer. `--quiet` leaves only the warnings.
pub(super) struct Console {
    quiet: bool,
}

impl Console {
    pub fn new(flags: &GeneralFlags) -> Self {
        Self { quiet: flags.quiet }
    }

    pub fn warn(&self, warnings: &[impl Display]) {
        for warning in warnings {
            tell(format_args!("warning: {warning}"));
        }
    }

    pub fn summarise(&self, lines: &[impl Display]) {
        if self.quiet {
            return;
        }
        for line in lines {
            tell(line);
        }
    }

    /// A bar in one of indicatif's templates. It shows on a terminal only, and goes when it is dropped.
    pub fn bar(&self, template: &str) -> Bar {
        let bar = if self.quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::no_length()
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);

        *latest_bar() = Some(bar.downgrade());
        Bar(bar)
    }
}

pub(super) struct Bar(ProgressBar);

impl Progress for Bar {
    fn start(&self, total: u64) {
        self.0.set_length(total);
    }

    fn advance(&self, units: u64) {
        self.0.inc(units);
    }
}
