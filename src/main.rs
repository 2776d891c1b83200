//! The `ctsel` command.

mod cli;

use std::process::ExitCode;

/// The stack of the main thread on Unix, which the limits on nesting are made for.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    if !cfg!(windows) {
        return cli::main();
    }

    // The main thread on Windows has only 1 MiB.
    let thread = std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(cli::main)
        .expect("a thread starts");
    match thread.join() {
        Ok(status) => status,
        Err(panic) => std::panic::resume_unwind(panic),
    }
}
