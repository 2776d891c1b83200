//! Every reader and the index loader, on any bytes.
#![no_main]

#[path = "../../../tests/all/exercise.rs"]
mod exercise;

static FOLDER: std::sync::LazyLock<tempfile::TempDir> =
    std::sync::LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| exercise::every_reader(FOLDER.path(), bytes));
