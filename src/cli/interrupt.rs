//! Ctrl-C, for the commands that run tests.

use anyhow::{Context, Result};
use ctsel_base::process;

use super::status::Status;

/// Lets the first Ctrl-C stop the tests in good order. The second stops ctsel at once.
pub(super) fn catch_interruptions() -> Result<()> {
    ctrlc::set_handler(on_signal).context("signals cannot be caught")
}

fn on_signal() {
    let was_interrupted = process::interrupt();
    if was_interrupted {
        std::process::exit(Status::Interrupted as i32);
    }
}
