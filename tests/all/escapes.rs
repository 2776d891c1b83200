//! Code that a test depends on, although plain coverage books it to another test or to none.
#![cfg(unix)]

use crate::common::Dir;
use crate::git::COMMIT;
use crate::runners::node_project;

impl Dir {
    /// Commits the project, and records it with a script.
    fn record(&self, script: &str) -> &Self {
        self.write(".gitignore", "node_modules\ntarget\nCargo.lock\n*.idx\n.coverage\n.pytest_cache\n");
        self.shell(&format!("git init -q; {COMMIT}; {script}")).exits(0);
        self
    }

    /// The tests that an edit selects, in the order of their names.
    fn selected_by(&self, file: &str, old: &str, new: &str) -> String {
        let selected = self.replace(file, old, new).ok("select --since HEAD").stdout;
        self.replace(file, new, old);
        let mut names: Vec<_> = selected.lines().map(|test| test.rsplit([':', '/']).next().unwrap()).collect();
        names.sort();
        names.join(" ")
    }
}

fn python(functions: &[&str], tests: &str) -> Dir {
    let dir = Dir::new();
    let function = |name: &&str| format!("def {name}():\n    return '{name}'\n\n\n");
    dir.write("lib.py", functions.iter().map(function).collect::<String>()).write("test_lib.py", tests);
    dir
}

#[test]
#[ignore = "needs git, pytest and coverage.py"]
fn python_processes_that_are_forked_or_terminated_keep_their_lines() {
    let tests = r#"
import concurrent.futures, multiprocessing, signal, subprocess, sys, lib
fork = multiprocessing.get_context("fork")

def test_executor():
    with concurrent.futures.ProcessPoolExecutor(1, fork) as pool:
        assert pool.submit(lib.submitted).result()

def test_pool():
    with fork.Pool(2) as pool:
        assert pool.apply(lib.applied)

def test_server():
    code = "import lib, time; print(lib.served(), flush=True); time.sleep(60)"
    server = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE)
    server.stdout.readline()
    server.terminate()
    assert server.wait() == -signal.SIGTERM
"#;
    let dir = python(&["submitted", "applied", "served"], tests);
    dir.record("ctsel collect pytest");
    assert_eq!(dir.names("select --since HEAD"), "");
    let selected = ["'submitted'", "'applied'", "'served'"].map(|value| dir.selected_by("lib.py", value, "None"));
    assert_eq!(selected, ["test_executor", "test_pool", "test_server"]);
}

#[test]
#[ignore = "needs git, pytest, coverage.py and pytest-cov"]
fn a_wide_fixture_serves_more_than_its_first_and_its_last_test() {
    let tests = r#"
import pytest, lib

@pytest.fixture(scope="module")
def wide():
    yield lib.opened()
    lib.closed()

@pytest.fixture
def narrow():
    return lib.fresh()

def test_a(wide, narrow): pass
def test_b(wide, narrow): pass
def test_c(): lib.own()
"#;
    for script in ["ctsel collect pytest", "python -m pytest --cov=. --cov-context=test; ctsel index .coverage"] {
        let dir = python(&["opened", "closed", "fresh", "own"], tests);
        dir.record(script);
        let selected =
            ["'opened'", "'closed'", "'fresh'", "'own'"].map(|value| dir.selected_by("lib.py", value, "None"));
        assert_eq!(selected, ["test_a test_b test_c", "test_a test_b test_c", "test_a test_b", "test_c"], "{script}");
    }
}

#[test]
#[ignore = "needs git and jest"]
fn a_line_of_javascript_is_more_than_its_closure() {
    let dir = node_project();
    dir.write("jest.config.js", "module.exports = { roots: ['test', 'src'] };");
    dir.write("src/ok.js", "exports.ok = function (on, all) {\n  return on &&\n    all.some((x) => x > 1);\n};\n");
    for (test, all) in [("empty", "[]"), ("full", "[2]")] {
        dir.write(
            &format!("test/{test}.test.js"),
            format!("test('t', () => void require('../src/ok').ok(true, {all}));"),
        );
    }
    assert_eq!(
        dir.record("ctsel collect jest").selected_by("src/ok.js", "some", "every"),
        "empty.test.js full.test.js"
    );
}

#[test]
#[ignore = "needs git and Go"]
fn a_line_of_go_is_more_than_its_closure() {
    let dir = Dir::new();
    let source = "package m\n\nfunc times(f func(), n int) {\n\tfor ; n > 0; n-- {\n\t\tf()\n\t}\n}\n\n\
        func Count(n int) (c int) {\n\ttimes(func() {\n\t\tc++\n\t}, n)\n\treturn\n}\n";
    let tests = "package m\nimport \"testing\"\nfunc TestTwo(*testing.T) { Count(2) }\nfunc TestZero(*testing.T) { Count(0) }\n";
    dir.write("go.mod", "module m\ngo 1.19\n")
        .write("m.go", source)
        .write("m_test.go", tests)
        .record("ctsel collect go");
    assert_eq!(dir.selected_by("m.go", "}, n)", "}, n+1)"), "TestTwo TestZero");
}

#[test]
#[ignore = "needs git, cargo-nextest and llvm-cov"]
fn a_procedural_macro_serves_the_tests_of_its_users() {
    let dir = Dir::new();
    let package = |name| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    let source = "fn base() -> u8 {\n    40\n}\n#[proc_macro]\npub fn answer(_: proc_macro::TokenStream) -> proc_macro::TokenStream {\n    \
        (base() + 2).to_string().parse().unwrap()\n}\n#[test]\nfn own() {\n    base();\n}\n";
    dir.write("Cargo.toml", package("app") + "[workspace]\n[dependencies]\nmac = { path = 'mac' }\n");
    dir.write("src/lib.rs", "#[test]\nfn user() {\n    assert_eq!(mac::answer!(), 42);\n}\n");
    dir.write("mac/Cargo.toml", package("mac") + "[lib]\nproc-macro = true\n").write("mac/src/lib.rs", source);
    dir.record("ctsel collect cargo-nextest -- --workspace");
    assert_eq!(
        [("+ 2", "+ 3"), ("40", "41")].map(|(old, new)| dir.selected_by("mac/src/lib.rs", old, new)),
        ["own user"; 2]
    );
}

#[test]
#[ignore = "needs git, CMake and gcc"]
fn a_fixture_of_ctest_serves_the_tests_that_require_it() {
    let dir = Dir::new();
    dir.write(
        "t.c",
        "int main(int count, char **words)\n{\n    if (count == 2)\n        return 0 * 1;\n    return 0;\n}\n",
    );
    let project = "cmake_minimum_required(VERSION 3.21)\nproject(t C)\nenable_testing()\nadd_executable(t t.c)\n\
        add_test(NAME setup COMMAND t setup)\nadd_test(NAME user COMMAND t)\nadd_test(NAME other COMMAND t)\n\
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP f)\n\
        set_tests_properties(user PROPERTIES FIXTURES_REQUIRED f LABELS unit)\nset_tests_properties(other PROPERTIES LABELS unit)\n";
    dir.write("CMakeLists.txt", project).record("ctsel collect ctest");
    assert_eq!(dir.selected_by("t.c", "0 * 1", "0 * 2"), "setup user");
    assert_eq!(dir.plan(&["user"], &["setup", "other"]).ran("ctest", "-- -L unit", 0), ["setup", "user"]);
    assert_eq!(dir.plan(&["other"], &["setup", "user"]).ran("ctest", "-- -L unit", 0), ["other"]);
}
