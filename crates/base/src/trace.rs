//! What ctsel is doing, told through the `log` crate to a program that wants to show it.

use std::process::Command;
use std::time::Instant;

use itertools::Itertools;

use crate::amount::Micros;

/// Logs a program that is about to start. Its environment is left out, since it may hold secrets.
pub fn starting(command: &Command) {
    log::info!("starting {}", command_line(command));
}

/// The words as they would be typed into a shell.
fn command_line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let mut quoted = words.map(|word| {
        let word = word.to_string_lossy();
        // Only a word with a NUL has no quoting, and no program can be given one.
        shlex::try_quote(&word).unwrap_or_default().into_owned()
    });
    quoted.join(" ")
}

/// A stage of the work. Its time is logged when it is dropped.
#[must_use = "a stage ends when it is dropped"]
pub struct Stage {
    name: &'static str,
    start: Instant,
}

impl Stage {
    /// Starts the stage with this name, such as "reading coverage".
    pub fn start(name: &'static str) -> Self {
        Self {
            name,
            start: Instant::now(),
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let time = Micros::from_seconds(self.start.elapsed().as_secs_f64());
        log::info!("{} took {time}", self.name);
    }
}
