//! lcov tracefiles, in every form that tools write.

use std::io::Write;

use crate::common::{Dir, Ran, cases, counts, json_file, section};

#[test]
fn every_form_gives_its_expected_answer() {
    let dir = Dir::new();
    let cases = cases("lcov");
    assert!(cases.len() > 40);
    for case in cases {
        let expected = json_file(case.join("expected.json"));
        let ran = Ran::of(dir.command("stats --format json").arg(case.join("cov")));
        match expected["error"].as_str() {
            Some(file) => ran.exits(2).says(file),
            None => {
                let stats = serde_json::from_str(&ran.exits(0).stdout).unwrap();
                assert_eq!(counts(&stats), counts(&expected), "{case:?}");
            }
        }
    }
}

/// Enough text for many chunks, with each test's name given once.
fn large_tracefile() -> String {
    let mut text = String::new();
    for test in 1..=12 {
        text += &format!("TN:t{test}\n");
        for file in 0..40 {
            text += &section(&format!("f{file}.c"), test..test + 500);
        }
    }
    text
}

#[test]
fn spelling_and_compression_do_not_matter() {
    let dir = Dir::new();
    let text = large_tracefile();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    dir.write("plain.info", &text)
        .ok("index plain.info -o plain.idx");
    assert_eq!(counts(&dir.json("stats plain.idx")), [12, 40 * 511, 23]);
    let forms = [
        gzip.finish().unwrap(),
        zstd::encode_all(text.as_bytes(), 1).unwrap(),
        utf16,
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace('\n', " \n\n").into(),
        text.to_lowercase().into(),
    ];
    for (number, form) in forms.iter().enumerate() {
        dir.write("form", form)
            .ok("index form -o form.idx --threads 3");
        assert!(
            dir.read("form.idx") == dir.read("plain.idx"),
            "form {number}"
        );
    }
}

#[test]
fn the_first_fault_of_a_large_file_is_told_with_its_line() {
    let mut lines: Vec<String> = large_tracefile().lines().map(String::from).collect();
    for at in [100_007, 200_007] {
        lines[at - 1] = "DA:12,x".into();
    }
    Dir::new().write("all.info", lines.join("\n")).refuses(
        "stats all.info --threads 4",
        &["all.info:100007:", "12,x", "hint:"],
    );
}

#[test]
fn cut_compressed_data_is_refused() {
    let packed = zstd::encode_all(large_tracefile().as_bytes(), 1).unwrap();
    Dir::new()
        .write("a.info.zst", &packed[..packed.len() - 9])
        .refuses("stats a.info.zst", &["a.info.zst", "cut short"]);
}

#[test]
fn a_folder_may_hold_other_files_but_no_broken_tracefile() {
    let dir = Dir::with_tests(&[("a", 1, 2, 1.0)]);
    dir.write("cov/notes.txt", "hello")
        .ok("stats cov")
        .says("notes.txt: skipped");
    dir.write("cov/b.info", "hello")
        .refuses("stats cov", &["b.info:1:"]);
    dir.refuses("stats missing", &["missing"]);
    dir.refuses("stats times.csv", &["times.csv", "--results"]);
}

#[test]
fn files_that_collapse_into_one_test_are_pointed_out() {
    let dir = Dir::new();
    for file in ["cov/a.info", "cov/b.info"] {
        dir.write(file, format!("TN:all\n{}", section("a.c", [1])));
    }
    dir.ok("stats cov")
        .says("2 files name the same test, `all`");
}
