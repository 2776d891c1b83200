//! `--verbose`: each program that ctsel starts, and the time of each stage.

use ctsel_base::text::printable;
use ctsel_base::trace::Stage;
use log::{LevelFilter, Log, Metadata, Record};

use super::console;

/// Prints what ctsel logs from here on.
pub(super) fn enable() {
    log::set_logger(&Logger).expect("no other logger is set");
    log::set_max_level(LevelFilter::Info);
}

/// Does some work as a stage with this name.
pub(super) fn timed<T>(stage: &'static str, work: impl FnOnce() -> T) -> T {
    let _stage = Stage::start(stage);
    work()
}

struct Logger;

impl Log for Logger {
    /// Other crates' records are left out: they may quote the user's files.
    fn enabled(&self, metadata: &Metadata) -> bool {
        let crate_name = metadata.target().split("::").next().unwrap_or_default();
        crate_name == "ctsel" || crate_name.starts_with("ctsel_")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            // A line break in an argument is spelt out too, so that a record is one line.
            let message = record.args().to_string();
            console::tell(format_args!("verbose: {}", printable(&message)));
        }
    }

    fn flush(&self) {}
}
