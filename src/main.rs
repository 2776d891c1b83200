//! The `ctsel` command.

fn main() -> std::process::ExitCode {
    ctsel::cli::main()
}
