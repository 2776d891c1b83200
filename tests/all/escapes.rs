//! Code that a test depends on, although plain coverage books it to another test or to none.
#![cfg(unix)]

use crate::common::Dir;
use crate::git::COMMIT;
use crate::runners::{node_project, tools};

impl Dir {
    /// Commits the project, and records it with a script.
    fn record(&self, script: &str) -> &Self {
        self.write(
            ".gitignore",
            "node_modules\ntarget\nCargo.lock\n*.idx\n.coverage\n.pytest_cache\n",
        );
        self.shell(&format!("git init -q; {COMMIT}; {script}"))
            .exits(0);
        self
    }

    /// The tests that an edit selects, in the order of their names.
    fn selected_by(&self, file: &str, old: &str, new: &str) -> String {
        let selected = self
            .replace(file, old, new)
            .ok("select --since HEAD")
            .stdout;
        self.replace(file, new, old);
        let mut names: Vec<_> = selected
            .lines()
            .map(|test| test.rsplit([':', '/']).next().unwrap())
            .collect();
        names.sort();
        names.join(" ")
    }
}

fn python(functions: &[&str], tests: &str) -> Dir {
    let dir = Dir::new();
    let function = |name: &&str| format!("def {name}():\n    return '{name}'\n\n\n");
    dir.write("lib.py", functions.iter().map(function).collect::<String>())
        .write("test_lib.py", tests);
    dir
}

#[test]
#[ignore = "needs git and pytest"]
fn a_python_process_counts_for_the_tests_that_it_served() {
    let tests = r#"
import multiprocessing, pytest, subprocess, sys, lib
from concurrent.futures import ProcessPoolExecutor

def call(method, function):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        pool.submit(function).result()

@pytest.fixture(scope="class")
def pool():
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        yield pool

def test_a(): call("fork", lib.forked)
def test_b(): call("spawn", lib.spawned)
def test_c(): call("forkserver", int)
def test_d(): call("forkserver", lib.from_server)

class TestPool:
    def test_e(self, pool): pool.submit(int).result()
    def test_f(self, pool): pool.submit(lib.pooled).result()

def test_killed():
    code = "import lib, time; print(lib.served(), flush=True); time.sleep(60)"
    server = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE)
    server.stdout.readline()
    server.terminate()
    server.wait()

def test_later(): lib.own()
"#;
    let dir = python(
        &[
            "forked",
            "spawned",
            "from_server",
            "pooled",
            "served",
            "own",
        ],
        tests,
    );
    dir.record("ctsel collect pytest");
    let selected = |function: &str| dir.selected_by("lib.py", &format!("'{function}'"), "None");
    assert_eq!(
        ["forked", "spawned", "served"].map(selected),
        ["test_a", "test_b", "test_killed"]
    );
    assert!(selected("from_server").contains("test_d") && selected("pooled").contains("test_f"));
}

#[test]
#[ignore = "needs git and pytest"]
fn a_word_that_decides_who_comes_to_a_line_of_python_is_no_small_edit() {
    let dir = python(
        &[],
        "import lib\ndef test_both(): lib.f(1, 1)\ndef test_none(): lib.f(0, 0)\n",
    );
    dir.write("lib.py", "def f(a, b):\n    if not a:\n        a = 0\n    elif b:\n        pass\n    return (\n        a\n        and b > 0\n    )\n");
    dir.record("ctsel collect pytest");
    let edits = [("b > 0", "b > 1"), ("and b", "or b"), ("elif b", "if b")];
    assert_eq!(
        edits.map(|(old, new)| dir.selected_by("lib.py", old, new)),
        ["test_both test_none"; 3]
    );
}

#[test]
#[ignore = "needs git, Maven and JaCoCo"]
fn java_that_throws_or_runs_as_its_class_loads_serves_its_tests() {
    let dir = Dir::copy_of("toys/java");
    let source = "package toy;\nenum Zone {\n    OUTER(5);\n    Zone(int fee) {}\n    static int parse(String text) {\n        \
        return Integer.parseInt(text);\n    }\n}\n";
    let tests = "package toy; import org.junit.jupiter.api.*; class ZoneTest { @Test void parses() { Zone.parse(\"1\"); } \
        @Test void rejects() { Fare.baseFare(1); Assertions.assertThrows(Exception.class, () -> Zone.parse(\" 1\")); } }";
    let file = "src/main/java/toy/Zone.java";
    dir.write(file, source)
        .write("src/test/java/toy/ZoneTest.java", tests);
    dir.record(&format!(
        "ctsel collect maven -- --offline -Dmaven.repo.local={}",
        tools("maven-repo")
    ));
    assert_eq!(
        dir.selected_by(file, "(text);", "(text.trim());"),
        "toy.ZoneTest#parses toy.ZoneTest#rejects"
    );
    assert_eq!(
        dir.selected_by(file, "(5)", "(6)"),
        "toy.ZoneTest#parses toy.ZoneTest#rejects"
    );
}

#[test]
#[ignore = "needs git, cargo-nextest and llvm-cov"]
fn a_line_of_rust_serves_the_test_that_panics_there() {
    let dir = Dir::new();
    let source = "pub fn sum(text: &str) -> i32 {\n    let mut sum = 0;\n    for part in text.split(',') {\n        \
        let k: i32 = part.parse().unwrap();\n        if k > 0 {\n            sum += k;\n        }\n    }\n    sum\n}\n\
        #[test]\nfn good() {\n    sum(\"1\");\n}\n#[test]\n#[should_panic]\nfn bad() {\n    sum(\" 1\");\n}\n";
    dir.write(
        "Cargo.toml",
        "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n",
    )
    .write("src/lib.rs", source);
    assert_eq!(
        dir.record("ctsel collect cargo-nextest").selected_by(
            "src/lib.rs",
            "part.parse",
            "part.trim().parse"
        ),
        "bad good"
    );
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
    // A database does not say who uses a fixture. Its teardown runs in the last test's time.
    for (script, wide) in [
        ("ctsel collect pytest", "test_a test_b"),
        (
            "python -m pytest --cov=. --cov-context=test; ctsel index .coverage",
            "test_a test_b test_c",
        ),
    ] {
        let dir = python(&["opened", "closed", "fresh", "own"], tests);
        dir.record(script);
        let selected = ["'opened'", "'closed'", "'fresh'", "'own'"]
            .map(|value| dir.selected_by("lib.py", value, "None"));
        assert_eq!(
            selected,
            [wide, "test_a test_b test_c", "test_a test_b", "test_c"],
            "{script}"
        );
    }
}

#[test]
#[ignore = "needs git and jest"]
fn a_line_of_javascript_is_more_than_its_closure() {
    let dir = node_project();
    dir.write(
        "jest.config.js",
        "module.exports = { roots: ['test', 'src'] };",
    );
    dir.write(
        "src/ok.js",
        "exports.ok = function (on, all) {\n  return on &&\n    all.some((x) => x > 1);\n};\n",
    );
    for (test, all) in [("empty", "[]"), ("full", "[2]")] {
        dir.write(
            &format!("test/{test}.test.js"),
            format!("test('t', () => void require('../src/ok').ok(true, {all}));"),
        );
    }
    assert_eq!(
        dir.record("ctsel collect jest")
            .selected_by("src/ok.js", "some", "every"),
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
    assert_eq!(
        dir.selected_by("m.go", "}, n)", "}, n+1)"),
        "TestTwo TestZero"
    );
}

#[test]
#[ignore = "needs git, cargo-nextest and llvm-cov"]
fn a_procedural_macro_serves_the_tests_of_its_users() {
    let dir = Dir::new();
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    let source = "fn base() -> u8 {\n    40\n}\n#[proc_macro]\npub fn answer(_: proc_macro::TokenStream) -> proc_macro::TokenStream {\n    \
        (base() + 2).to_string().parse().unwrap()\n}\n#[test]\nfn own() {\n    base();\n}\n";
    dir.write(
        "Cargo.toml",
        package("app") + "[workspace]\n[dependencies]\nmac = { path = 'mac' }\n",
    );
    dir.write(
        "src/lib.rs",
        "#[test]\nfn user() {\n    assert_eq!(mac::answer!(), 42);\n}\n",
    );
    dir.write(
        "mac/Cargo.toml",
        package("mac") + "[lib]\nproc-macro = true\n",
    )
    .write("mac/src/lib.rs", source);
    dir.record("ctsel collect cargo-nextest -- --workspace");
    assert_eq!(
        [("+ 2", "+ 3"), ("40", "41")].map(|(old, new)| dir.selected_by(
            "mac/src/lib.rs",
            old,
            new
        )),
        ["user", "own user"]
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
    dir.write("CMakeLists.txt", project)
        .record("ctsel collect ctest");
    assert_eq!(dir.selected_by("t.c", "0 * 1", "0 * 2"), "setup user");
    assert_eq!(
        dir.plan(&["user"], &["setup", "other"])
            .ran("ctest", "-- -L unit", 0),
        ["setup", "user"]
    );
    assert_eq!(
        dir.plan(&["other"], &["setup", "user"])
            .ran("ctest", "-- -L unit", 0),
        ["other"]
    );
}
