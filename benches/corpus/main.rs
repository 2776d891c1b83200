//! Writes a seeded corpus: `DIR/cov/` and `DIR/times.csv`.

mod model;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use clap::Parser;
use model::{Corpus, Shape};
use rayon::prelude::*;

/// Writes per-suite lcov and times with the shape of SAP HANA's tests.
#[derive(Parser)]
struct Args {
    dir: PathBuf,
    #[arg(long, default_value_t = 1200)]
    suites: usize,
    #[arg(long, default_value_t = 3_400_000)]
    lines: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Unit tests that each hit a few files, instead of suites
    #[arg(long)]
    short_tests: bool,
    /// List the lines that a suite missed, as gcov does
    #[arg(long)]
    missed: bool,
    /// Write one tracefile with all suites
    #[arg(long)]
    one_file: bool,
}

fn main() -> io::Result<()> {
    let args = Args::parse();
    let corpus = Corpus::new(Shape {
        suites: args.suites,
        lines: args.lines,
        seed: args.seed,
        short_tests: args.short_tests,
    });
    let folder = args.dir.join("cov");
    fs::create_dir_all(&folder)?;
    if args.one_file {
        let mut file = File::create(folder.join("all.info"))?;
        (0..args.suites).try_for_each(|suite| {
            file.write_all(corpus.tracefile(suite, args.missed).as_bytes())
        })?;
    } else {
        let write = |suite| {
            fs::write(
                folder.join(corpus.name(suite) + ".info"),
                corpus.tracefile(suite, args.missed),
            )
        };
        (0..args.suites).into_par_iter().try_for_each(write)?;
    }
    fs::write(args.dir.join("times.csv"), corpus.times_csv())
}
