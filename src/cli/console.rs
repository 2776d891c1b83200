//! What goes to stderr: progress, warnings and the summary.

use std::fmt::Display;
use std::io::Write;

use ctsel_base::progress::Progress;
use ctsel_base::text::printable;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;

pub(super) struct Console {
    quiet: bool,
}

/// Unlike `eprintln!`, this does not panic when nobody listens. No name in the message can steer a terminal.
pub(super) fn tell(message: impl Display) {
    let lines = message
        .to_string()
        .split('\n')
        .map(|line| printable(line).into_owned())
        .join("\n");
    let _ = writeln!(std::io::stderr(), "{lines}");
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        Self { quiet }
    }

    pub fn warn(&self, warnings: &[impl Display]) {
        warnings
            .iter()
            .for_each(|warning| tell(format_args!("warning: {warning}")));
    }

    pub fn summarise(&self, lines: &[impl Display]) {
        lines.iter().filter(|_| !self.quiet).for_each(tell);
    }

    /// A bar that shows on a terminal only, and goes when it is dropped.
    pub fn bar(&self, template: &str) -> Bar {
        let bar = if self.quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::no_length()
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        Bar(bar.with_style(style).with_finish(ProgressFinish::AndClear))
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
