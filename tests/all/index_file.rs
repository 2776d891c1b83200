use ctsel::Index;

use crate::common::{Dir, fixture};

fn indexed() -> Dir {
    let dir = Dir::with_tests(&[("a", 1, 5, 1.0), ("b", 3, 9, 2.0)]);
    dir.ok("index cov --results times.csv");
    dir
}

#[test]
fn an_index_answers_as_its_inputs_do() {
    let dir = indexed();
    for command in ["select --budget 2s", "rank", "stats"] {
        assert_eq!(
            dir.json(command),
            dir.json(&format!("{command} cov --results times.csv"))
        );
    }
}

#[test]
fn a_released_index_is_written_back_to_the_same_bytes() {
    let released = fixture("stored/version-1.idx");
    let dir = Dir::new();
    Index::open(&released)
        .unwrap()
        .save(dir.path("again.idx"))
        .unwrap();
    assert!(dir.read("again.idx") == std::fs::read(&released).unwrap());
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    let dir = indexed();
    let whole = dir.read("ctsel.idx");
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 1;
        for bytes in [&whole[..at], &changed] {
            assert!(
                Index::open(dir.write("bad.idx", bytes).path("bad.idx")).is_err(),
                "byte {at}"
            );
        }
    }
    dir.refuses("stats bad.idx", &["bad.idx", "damaged"]);
}

#[test]
fn a_failed_run_harms_no_file() {
    let dir = indexed();
    let before = dir.read("ctsel.idx");
    dir.refuses("select -o ctsel.idx", &["would replace"]);
    dir.refuses(
        "index cov --results times.csv -o times.csv",
        &["would replace"],
    );
    dir.write("cov/c.info", "SF:a.c\nDA:1,")
        .refuses("index cov", &["c.info:2:"]);
    assert_eq!(dir.read("ctsel.idx"), before);
}

#[test]
fn an_index_in_its_input_folder_is_replaced_not_merged() {
    let dir = indexed();
    dir.ok("index cov -o cov/ctsel.idx");
    std::fs::remove_file(dir.path("cov/b.info")).unwrap();
    dir.ok("index cov -o cov/ctsel.idx");
    assert_eq!(dir.names("rank cov/ctsel.idx"), "a");
}

#[cfg(unix)]
#[test]
fn a_kill_at_any_moment_of_an_update_leaves_a_whole_index() {
    let dir = Dir::new();
    dir.write("new.info", crate::common::section("new.py", [1]))
        .ok("index @networkx/per-test.info.zst -o old.idx");
    let start = || {
        let mut update = std::process::Command::new(env!("CARGO_BIN_EXE_ctsel"));
        dir.write("ctsel.idx", dir.read("old.idx"));
        update
            .args(["index", "--update", "new.info", "--quiet"])
            .current_dir(dir.path(""))
            .spawn()
            .unwrap()
    };
    let began = std::time::Instant::now();
    assert!(start().wait().unwrap().success());
    let whole_time = began.elapsed();
    let versions = [dir.read("old.idx"), dir.read("ctsel.idx")];
    for step in 0..20 {
        let mut update = start();
        std::thread::sleep(whole_time * step / 18);
        update.kill().and_then(|()| update.wait()).unwrap();
        assert!(versions.contains(&dir.read("ctsel.idx")));
    }
}

#[cfg(unix)]
#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_index() {
    let dir = indexed();
    let before = dir.read("ctsel.idx");
    // With the signal ignored, the limit on a file's size fails a write as a full disk does.
    let update = format!(
        "trap '' XFSZ; ulimit -f 8; ctsel index --update '{}'",
        fixture("click/per-test.info.zst")
    );
    dir.shell(&update).exits(2).says("ctsel.idx");
    assert_eq!(dir.read("ctsel.idx"), before);
}

#[test]
fn no_command_writes_over_what_it_reads() {
    let dir = indexed();
    dir.write("model", "a: 1, 2\nb: 1, 2").write(
        "runs.db",
        std::fs::read(fixture("stored/runs-1.db")).unwrap(),
    );
    dir.ok("rank --format json -o plan.json");
    for (line, file) in [
        ("rank cov/a.info -o cov/../cov/a.info", "cov/a.info"),
        ("report --results times.csv -o times.csv", "times.csv"),
        ("export --plan plan.json -o plan.json", "plan.json"),
        (
            "run command plan.json --save-results plan.json",
            "plan.json",
        ),
        ("matrix generate model -o model", "model"),
        ("matrix coverage times.csv --extend times.csv", "times.csv"),
        (
            "matrix check --rules model times.csv --github model",
            "model",
        ),
        ("matrix generate model -o runs.db", "runs.db"),
    ] {
        let before = dir.read(file);
        dir.refuses(line, &["would replace"]);
        assert_eq!(dir.read(file), before);
    }
    dir.ok("rank --compare plan.json --format json -o plan.json");
}
