//! The `ctsel` command.

mod cli;

use std::process::ExitCode;

/// What the main thread has on Unix, and what the limits on nesting are made for. On Windows it has 1 MiB.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    if !cfg!(windows) {
        return cli::main();
    }
    let thread = std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(cli::main)
        .expect("a thread starts");
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
