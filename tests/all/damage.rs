//! Damaged input, input past the limits, a hostile machine, and what earlier releases stored.

use std::io::Write;

use rayon::prelude::*;

use crate::common::{Dir, fixture, json_file, section};

/// A fixture, and a command that reads it from the file `input`.
struct Sample {
    file: &'static str,
    command: &'static str,
}

const fn sample(file: &'static str, command: &'static str) -> Sample {
    Sample { file, command }
}

const COVERAGE: &str = "stats input --format json";
const RESULTS: &str = "stats --results input --format json";

const SAMPLES: [Sample; 18] = [
    sample(
        "matrix/model.pict",
        "matrix generate input --effort 0 --format json",
    ),
    sample("matrix/schema.sql", "matrix model input"),
    sample("matrix/runs.csv", "matrix coverage input --format json"),
    sample("stored/runs-1.db", "matrix import input"),
    sample("stored/version-1.idx", COVERAGE),
    sample("stored/plan-1.json", "show input --format json"),
    sample(
        "stored/sample.diff",
        "select @stored/version-1.idx --diff input --format json",
    ),
    sample("lcov/checksums/cov/t1.info", COVERAGE),
    sample("junit/skipped/report.xml", RESULTS),
    sample("junit/go-subtests/report.xml", RESULTS),
    sample("producers/go126/go-test.json", RESULTS),
    sample("producers/go126-whole-suite/cov/all.out", COVERAGE),
    sample("producers/gcovr-cobertura/cov/fare.child.xml", COVERAGE),
    sample("producers/jacoco/cov/toy.FareTest#oneZone.xml", COVERAGE),
    sample("producers/jest-istanbul/cov/one.json", COVERAGE),
    sample(
        "producers/rust-llvm-json/cov/fare.riders.child.json",
        COVERAGE,
    ),
    sample(
        "producers/coveragepy-sqlite-lines/cov/coverage.sqlite",
        COVERAGE,
    ),
    sample("stored/times.csv", RESULTS),
];

/// The bytes with up to three changes: a wrong byte, a huge number, or a piece from elsewhere.
fn damaged(whole: &[u8], seed: u64) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut bytes = whole.to_vec();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..bytes.len());
        let from = rng.usize(..whole.len());
        match rng.u8(..4) {
            0 => bytes[at] = rng.u8(..),
            1 => bytes[at] = whole[from],
            2 => drop(bytes.splice(at..at, *b"4294967295")),
            _ => drop(bytes.splice(at..at + 1, whole[from..].iter().copied().take(20))),
        }
    }
    bytes
}

#[test]
fn no_reader_panics_on_seeded_damage() {
    SAMPLES.par_iter().for_each(|sample| {
        let whole = std::fs::read(fixture(sample.file)).unwrap();
        let dir = Dir::new();
        for seed in 0..300 {
            crate::exercise::every_reader(&dir.path(""), &damaged(&whole, seed));
        }
    });
}

#[test]
fn damaged_input_gives_a_whole_answer_or_a_refusal_that_names_the_file() {
    SAMPLES.par_iter().for_each(|Sample { file, command }| {
        let whole = std::fs::read(fixture(file)).unwrap();
        let dir = Dir::new();
        dir.write("input", &whole).ok(command);

        for seed in 0..12 {
            let ran = dir.write("input", damaged(&whole, seed)).run(command);
            let is_right = match ran.status {
                0 => is_whole_answer(command, &ran.stdout),
                2 => ran.stdout.is_empty() && ran.stderr.contains("error: input"),
                _ => false,
            };
            assert!(is_right, "{file} with seed {seed}: {ran:?}");
        }
    });
}

/// Whether the output is one whole JSON value or, for text, whole lines.
fn is_whole_answer(command: &str, output: &str) -> bool {
    if command.ends_with("--format json") {
        serde_json::from_str::<serde_json::Value>(output).is_ok()
    } else {
        output.is_empty() || output.ends_with('\n')
    }
}

#[test]
fn what_version_1_stored_opens_whole() {
    let dir = Dir::new();
    assert_eq!(
        dir.ok("export @stored/version-1.idx").stdout.as_bytes(),
        std::fs::read(fixture("stored/version-1.info")).unwrap()
    );
    let (stats, expected) = (
        dir.json("stats @stored/version-1.idx"),
        json_file(fixture("stored/version-1-stats.json")),
    );
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(field, value)| assert_eq!(&stats[field], value, "{field}"));
    let (shown, stored) = (
        dir.json("show @stored/plan-1.json"),
        json_file(fixture("stored/plan-1.json")),
    );
    stored
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(field, value)| assert_eq!(&shown[field], value, "{field}"));
}

/// `start` and then `piece`, over and over for this many MiB, compressed.
fn bomb(start: &str, piece: &str, mebibytes: usize) -> Vec<u8> {
    let frame = |text: &str| zstd::encode_all(text.as_bytes(), 1).unwrap();
    [
        frame(start),
        frame(&piece.repeat((1 << 20) / piece.len())).repeat(mebibytes),
    ]
    .concat()
}

#[test]
fn input_past_a_limit_is_refused() {
    let dir = Dir::new();
    for (content, flag, limit) in [
        (bomb("SF:a.c\nDA:1,", "1", 50_000), "", "128 MiB"),
        (bomb("<testsuite>", " ", 50_000), "--results", "200 times"),
        (format!("TN:{}\n", "a".repeat(2 << 20)).into(), "", "1 MiB"),
        ("<testsuite>".repeat(5000).into(), "--results", "1000"),
        (
            format!("{{\"a\":{{\"statementMap\":{}", "[".repeat(5000)).into(),
            "",
            "Istanbul",
        ),
        (
            "SF:a.c\nDA:2147483648,1\nend_of_record".into(),
            "",
            "2,147,483,647",
        ),
        ("mode: set\na.go:1.1,2000000000.1 1 1\n".into(), "", "limit"),
    ] {
        dir.write("input", content)
            .refuses(&format!("stats {flag} input"), &["input", limit]);
    }
}

#[test]
fn ctsel_reads_its_own_csv_back() {
    let dir = Dir::new();
    let names = ["=1+1", "'=quoted", "'plain", "-x", "@a, \"b\""];
    dir.write(
        "a.info",
        names
            .iter()
            .zip(1..)
            .map(|(name, line)| format!("TN:{name}\n{}", section("a.c", [line])))
            .collect::<String>(),
    );
    dir.write("1.csv", "-x,3\n'plain,1")
        .ok("rank a.info --results 1.csv --format csv -o 2.csv");
    assert_eq!(
        dir.json("rank a.info --results 2.csv"),
        dir.json("rank a.info --results 1.csv")
    );
}

#[test]
fn no_name_steers_a_terminal() {
    let dir = Dir::new();
    dir.write(
        "a.info",
        format!(
            "TN:a\x1b[2J\n{}TN:blank\x1b[2J\n",
            section("b\x1b[2J.c", [1])
        ),
    );
    for (command, status) in [
        ("rank a.info", 0),
        ("rank a.info --format table", 0),
        ("stats a.info", 0),
        ("explain a.info --test a\x1b[2J", 0),
        ("stats no\x1b[2J", 2),
    ] {
        let ran = dir.run(command).exits(status);
        if status == 0 {
            assert_ne!(ran.stdout, "", "{command}");
        } else {
            ran.says("error: no");
        }
        assert!(
            !ran.stdout.contains('\x1b') && !ran.stderr.contains('\x1b'),
            "{command}"
        );
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    for format in ["text", "json", "csv", "table"] {
        let mut ctsel = std::process::Command::new(env!("CARGO_BIN_EXE_ctsel"));
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        ctsel
            .args([
                "rank",
                &fixture("click/per-test.info.zst"),
                "--format",
                format,
            ])
            .stdout(writer.try_clone().unwrap())
            .stderr(writer);
        assert!(ctsel.status().unwrap().success(), "{format}");
    }
}

#[cfg(unix)]
#[test]
fn a_loop_of_links_and_an_unwritable_place_are_named() {
    let dir = Dir::with_tests(&[("a", 1, 1, 1.0)]);
    dir.refuses("index cov -o times.csv/ctsel.idx", &["times.csv/ctsel.idx"]);
    dir.refuses("collect pytest -o absent/ctsel.idx", &["absent"]);
    std::os::unix::fs::symlink(dir.path("cov"), dir.path("cov/again")).unwrap();
    dir.refuses("stats cov", &["cov/again"]);
}

#[test]
fn a_later_format_asks_for_an_upgrade() {
    let (dir, mut index) = (
        Dir::new(),
        std::fs::read(fixture("stored/version-1.idx")).unwrap(),
    );
    (&mut index[8..]).write_all(&99u32.to_le_bytes()).unwrap();
    dir.write("ctsel.idx", index)
        .refuses("stats", &["ctsel.idx", "upgrade"]);
}
