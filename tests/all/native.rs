//! CTest, Go and cargo-nextest: their arguments, their order, and tests that need each other.
#![cfg(unix)]

use crate::common::{Dir, Ran};

impl Dir {
    /// The words that the tests have added to the file `log` since the last call.
    fn take_log(&self) -> String {
        let log = std::fs::read_to_string(self.path("log")).unwrap_or_default();
        self.write("log", "");
        log.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The status of a test in the results of the last run.
    fn status_of(&self, test: &str) -> String {
        let mut results = csv::Reader::from_path(self.path("ran.csv")).unwrap();
        let mut rows = results.records().map(Result::unwrap);
        rows.find(|row| &row[0] == test).unwrap()[2].to_owned()
    }

    fn commit_all(&self) -> &Self {
        self.shell(
            "git init -q; git add -A; git -c user.name=t -c user.email=t@t.test commit -qm t",
        )
        .exits(0);
        self
    }

    fn sorted_names(&self, line: &str) -> String {
        let ran = self.ok(line);
        let mut names: Vec<&str> = ran.stdout.lines().collect();
        names.sort();
        names.join(" ")
    }
}

/// A CMake project whose tests log their names, and fail if a file `NAME.bad` exists, which they remove.
fn logging_cmake(tests: &[&str], properties: &str) -> Dir {
    let mut lists = String::from("cmake_minimum_required(VERSION 3.21)\nproject(p NONE)\n");
    lists += "enable_testing()\n";
    for test in tests {
        lists += &format!(
            "add_test(NAME \"{test}\" COMMAND sh one.sh \"{test}\" WORKING_DIRECTORY ${{CMAKE_SOURCE_DIR}})\n"
        );
    }
    let dir = Dir::new();
    dir.write("CMakeLists.txt", lists + properties).write(
        "one.sh",
        "echo \"$1\" >> log\n! rm \"$1.bad\" 2>/dev/null\n",
    );
    dir
}

const WITH_FIXTURE: [&str; 6] = ["stop", "compare", "write", "other", "start", "free"];
const FIXTURE_PROPERTIES: &str = "
set_tests_properties(start PROPERTIES FIXTURES_SETUP db)
set_tests_properties(stop PROPERTIES FIXTURES_CLEANUP db)
set_tests_properties(write other PROPERTIES FIXTURES_REQUIRED db)
set_tests_properties(compare PROPERTIES DEPENDS write LABELS check)
";

/// A plan of these tests, which leaves out the rest of `all`.
fn plan_of<'a>(dir: &'a Dir, tests: &[&str], all: &[&str]) -> &'a Dir {
    let mut left_out = all.to_vec();
    left_out.retain(|test| !tests.contains(test));
    dir.plan(tests, &left_out)
}

#[test]
#[ignore = "needs CMake"]
fn ctest_runs_what_a_test_needs_and_no_other_user_of_its_fixture() {
    let dir = logging_cmake(&WITH_FIXTURE, FIXTURE_PROPERTIES);
    plan_of(&dir, &["compare"], &WITH_FIXTURE).ran("ctest", "", 0);
    assert_eq!(dir.take_log(), "start write stop compare");

    dir.write("start.bad", "").ran("ctest", "", 1);
    assert_eq!(dir.status_of("write"), "failed");
    dir.take_log();

    plan_of(&dir, &["stop"], &WITH_FIXTURE).ran("ctest", "", 0);
    assert_eq!(dir.take_log(), "start stop");
}

#[test]
#[ignore = "needs CMake"]
fn a_ctest_that_skips_for_want_of_another_fails_the_run() {
    let skips = "set_tests_properties(compare PROPERTIES DEPENDS write SKIP_RETURN_CODE 1)";
    let dir = logging_cmake(&["write", "compare"], skips);
    dir.plan(&["compare"], &["write"]);
    dir.write("compare.bad", "").ran("ctest", "", 0);
    dir.write("compare.bad", "").ran("ctest", "-- -E write", 1);
}

#[test]
#[ignore = "needs CMake"]
fn ctest_filters_narrow_a_plan_as_they_narrow_ctest() {
    let dir = logging_cmake(&WITH_FIXTURE, FIXTURE_PROPERTIES);
    plan_of(&dir, &["compare", "other", "free"], &WITH_FIXTURE);
    for (args, expected) in [
        ("-R ^free", "free"),
        ("-L check", "compare"),
        ("-I 4,4", "other start stop"),
        ("-R other -FC db", "other start"),
        ("-LE check -E other", "free"),
        ("-I 6,6 -R compare -U ON", "compare free"),
    ] {
        let ran = dir.ran("ctest", &format!("-- {args}"), 0);
        assert_eq!(ran.join(" "), expected, "{args}");
    }
}

#[test]
#[ignore = "needs CMake"]
fn ctest_keeps_its_own_order_unless_asked_and_tells_names_apart() {
    let all = ["a", "a+", "ab", "a.*"];
    let dir = logging_cmake(&all, "");
    plan_of(&dir, &["a.*", "a", "a+"], &all).ran("ctest", "", 0);
    assert_eq!(dir.take_log(), "a a+ a.*");
    dir.ran("ctest", "--exact-order", 0);
    assert_eq!(dir.take_log(), "a.* a a+");
}

#[test]
#[ignore = "needs CMake"]
fn a_test_that_ctest_repeats_until_it_passes_is_flaky() {
    let dir = logging_cmake(&["a", "b"], "");
    dir.plan(&["a", "b"], &[]).write("a.bad", "");
    dir.ran("ctest", "-- --repeat until-pass:2", 0);
    assert_eq!(
        [dir.status_of("a"), dir.status_of("b")],
        ["flaky", "passed"]
    );
}

#[test]
#[ignore = "needs CMake"]
fn ctest_runs_side_by_side_with_jobs() {
    let dir = logging_cmake(&["a", "b"], "");
    let meet = "touch $1.here\nfor i in $(seq 100); do [ -e a.here -a -e b.here ] && exit; sleep 0.1; done\nexit 1\n";
    dir.write("one.sh", meet).plan(&["a", "b"], &[]);
    assert_eq!(dir.ran("ctest", "--jobs 2", 0), ["a", "b"]);
}

/// `write` writes a file, and `compare` reads it. Both are declared in the folder `tests`.
fn writer_and_reader() -> Dir {
    let dir = Dir::new();
    dir.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nenable_testing()\n\
         add_executable(encode encode.c)\nadd_subdirectory(tests)\n",
    )
    .write(
        "tests/CMakeLists.txt",
        "add_test(NAME write COMMAND encode)\nadd_test(NAME compare COMMAND grep -q x out)\n\
         add_test(NAME slow COMMAND false)\nset_tests_properties(compare PROPERTIES DEPENDS write)\n",
    )
    .write(
        "encode.c",
        "#include <stdio.h>\nint main(void) {\n  FILE *out = fopen(\"out\", \"w\");\n#ifdef NDEBUG\n  \
         fputc('x', out);\n#endif\n  return fclose(out);\n}\n",
    )
    .write(".gitignore", "out/\n*.idx\n*.csv\nplan.json\n");
    dir
}

#[test]
#[ignore = "needs CMake, Ninja and gcc"]
fn an_edit_of_a_writer_fails_the_ctest_that_compares() {
    let presets = r#"{"version": 3,
        "configurePresets": [{"name": "c", "generator": "Ninja Multi-Config", "binaryDir": "${sourceDir}/out"}],
        "testPresets": [{"name": "t", "configurePreset": "c", "configuration": "Release",
                         "output": {"quiet": true}, "filter": {"exclude": {"name": "slow"}}}]}"#;
    for args in [
        "-- --preset t",
        "-- --test-dir out/tests -C Release -E slow",
    ] {
        let dir = writer_and_reader();
        dir.write("CMakePresets.json", presets).commit_all();
        dir.shell("cmake --preset c").exits(0);
        dir.ok(&format!("collect ctest {args}"));
        dir.ok("rank --format json -o plan.json");
        assert_eq!(dir.ran("ctest", args, 0), ["compare", "write"]);

        dir.replace("encode.c", "'x'", "'y'");
        dir.ok("select --since HEAD --format json -o plan.json");
        assert_eq!(dir.ran("ctest", args, 1), ["compare", "write"]);
        assert_eq!(dir.status_of("compare"), "failed");
    }
}

#[test]
#[ignore = "needs CMake and gcc"]
fn over_the_shards_only_a_fixture_runs_more_than_once() {
    let program =
        "enable_language(C)\nadd_executable(code code.c)\nadd_test(NAME code COMMAND code)";
    let dir = logging_cmake(&WITH_FIXTURE, &format!("{FIXTURE_PROPERTIES}{program}"));
    dir.write("code.c", "int main(void) {\n  return 0;\n}\n");
    dir.ok("collect ctest --jobs 2");
    dir.ok("rank --shards 4 --format json -o plan.json");
    dir.shell("cmake -B build").exits(0);

    let mut all = Vec::new();
    for shard in 0..4 {
        all.extend(dir.ran("ctest", &format!("--shard {shard}"), 0));
    }
    all.retain(|test| test != "start" && test != "stop");
    all.sort();
    assert_eq!(all, ["code", "compare", "free", "other", "write"]);
}

/// The packages `m/a` and `m/b`, whose `TestMain` and tests log their names.
fn go_module() -> Dir {
    let tests = r#"package P
import ("flag"; "os"; "testing"; "time")
var word = flag.String("word", "", "")
func log(text string) {
	file, _ := os.OpenFile("../log", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	file.WriteString(text + *word + "\n")
}
func TestMain(m *testing.M) {
	if os.Getenv("IDLE") != "" { return }
	log("P")
	time.Sleep(300 * time.Millisecond)
	os.Exit(m.Run())
}
func TestOne(t *testing.T) { One(); log("one") }
func TestOneMore(t *testing.T) {
	for _, name := range []string{"x", "y"} { t.Run(name, func(*testing.T) { One(); log(name) }) }
}
"#;
    let dir = Dir::new();
    dir.write("go.mod", "module m\ngo 1.19\n");
    for name in ["a", "b"] {
        let source = format!("package {name}\nfunc One() int {{\n\treturn 1\n}}\n");
        let tests = tests.replace("package P", &format!("package {name}"));
        dir.write(&format!("{name}/one.go"), source).write(
            &format!("{name}/one_test.go"),
            tests.replace("\"P\"", &format!("\"{name}\"")),
        );
    }
    dir
}

const GO_TESTS: [&str; 4] = [
    "m/a::TestOne",
    "m/a::TestOneMore",
    "m/b::TestOne",
    "m/b::TestOneMore",
];

#[test]
#[ignore = "needs Go"]
fn go_starts_only_the_planned_programs_and_in_few_calls() {
    let dir = go_module();
    let [a_one, a_more, b_one, b_more] = GO_TESTS;
    for (tests, args, log, calls) in [
        ([a_more, a_one], "", "a one x y", 1),
        ([a_more, a_one], "--exact-order", "a x y a one", 2),
        ([b_one, a_one], "--jobs 1", "b one a one", 1),
        ([b_more, a_one], "", "b x y a one", 2),
    ] {
        let ran =
            plan_of(&dir, &tests, &GO_TESTS).ok(&format!("run go plan.json --verbose {args}"));
        assert_eq!(dir.take_log(), log);
        assert_eq!(ran.stderr.matches("go test ").count(), calls, "{ran:?}");
    }

    dir.replace("b/one_test.go", "One();", "Absent();");
    let ran = plan_of(&dir, &[a_one], &GO_TESTS).run("run go plan.json");
    ran.exits(1).says("Absent");
}

#[test]
#[ignore = "needs Go"]
fn arguments_mean_what_they_mean_to_go() {
    let dir = go_module();
    dir.plan(&GO_TESTS, &[]);
    for (args, log) in [
        ("m/b -run More/y", "b y"),
        ("--test.run=One$ -count 2 ./a", "a one one"),
        ("./a -word ./b -run e$/x", "a one./b x./b"),
        ("-C b . -args -test.run=One$ -word=!", "b one!"),
    ] {
        dir.ran("go", &format!("-- {args}"), 0);
        assert_eq!(dir.take_log(), log, "{args}");
    }

    let mut command = dir.command("collect go -- m/a -word=!");
    Ran::of(command.env("GOFLAGS", "-run=More/x")).exits(0);
    assert_eq!(dir.take_log(), "a a x!");
    assert_eq!(dir.sorted_names("rank"), "m/a::TestOneMore");

    dir.ok("collect go -- ./a ./absent").says("absent");
    dir.refuses("collect go -- ./a -unknown", &["not defined: -unknown"]);

    let mut command = dir.command("run go plan.json --save-results ran.csv");
    Ran::of(command.env("IDLE", "1")).exits(0);
    assert_eq!(dir.status_of("m/b::TestOne"), "skipped");
}

#[test]
#[ignore = "needs Go"]
fn the_start_of_a_go_program_counts_once_for_its_package() {
    let dir = go_module();
    dir.ok("collect go -- ./a");
    let plan = dir.json("rank");
    let own = plan["seconds"].as_f64().unwrap();
    let with_start = plan["shard_seconds"][0].as_f64().unwrap();
    assert!(own < 0.3 && with_start >= own + 0.3, "{plan}");
}

/// A crate whose tests log their names and nextest's profile. `a::shaky` fails at its first try.
fn logging_crate(settings: &str) -> Dir {
    let source = r#"
pub fn log(name: &str) {
    let mut file = std::fs::File::options().append(true).create(true).open("log").unwrap();
    let line = format!("{name}@{}\n", std::env::var("NEXTEST_PROFILE").unwrap());
    std::io::Write::write_all(&mut file, line.as_bytes()).unwrap();
}
mod a {
    #[test] fn one() { crate::log("a1") }
    #[test] fn one_more() { crate::log("a2") }
    #[test] #[ignore] fn shaky() { assert!(std::fs::create_dir("tried").is_err()) }
}
mod b {
    #[test] fn one() { crate::log("b1") }
    #[test] fn slow() { crate::log("b2") }
}
"#;
    let dir = Dir::new();
    dir.write(
        "Cargo.toml",
        "[package]\nname = 't'\nversion = '0.1.0'\nedition = '2021'\n",
    )
    .write("src/lib.rs", source)
    .write(".config/nextest.toml", settings);
    dir
}

const RUST_TESTS: [&str; 5] = [
    "t::a::one",
    "t::a::one_more",
    "t::a::shaky",
    "t::b::one",
    "t::b::slow",
];

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_runs_a_plan_under_the_users_profile_and_filters() {
    let dir = logging_crate(
        "[[profile.default.overrides]]\nplatform = 'cfg(unix)'\ndefault-filter = 'not test(slow)'\n\
         [profile.ci]\njunit.path = 'own.xml'\n\
         [[profile.ci.overrides]]\nfilter = 'test(shaky)'\nretries = 1\n",
    );
    let planned = ["t::b::one", "t::a::one_more", "t::b::slow", "t::a::one"];
    plan_of(&dir, &planned, &RUST_TESTS);
    for (args, log) in [
        ("-- -Pci -j1", "b1@ci a1@ci a2@ci"),
        ("--exact-order -- -Pci -j1", "b1@ci a2@ci a1@ci"),
        ("-- -Pci -E test(slow) --ignore-default-filter", "b2@ci"),
        ("-- -Pci --nff one -- --skip a::", "b1@ci"),
    ] {
        dir.ran("cargo-nextest", &format!("--jobs 2 {args}"), 0);
        assert_eq!(dir.take_log(), log, "{args}");
    }
    assert!(dir.path("target/nextest/ci/own.xml").exists());

    plan_of(&dir, &["t::a::shaky"], &RUST_TESTS);
    let args = "-- --profile ci --run-ignored all";
    assert_eq!(dir.ran("cargo-nextest", args, 0), ["t::a::shaky"]);
    assert_eq!(dir.status_of("t::a::shaky"), "flaky");

    // The partition holds the second and the fourth of the suite's tests, and not of the plan's.
    plan_of(&dir, &["t::b::slow"], &RUST_TESTS);
    let args = "--ignore-default-filter --partition count:2/2 -- --skip shaky";
    let mut command = dir.command(&format!("run cargo-nextest plan.json -- {args}"));
    Ran::of(command.env("NEXTEST_PROFILE", "ci")).exits(0);
    assert_eq!(dir.take_log(), "b2@ci");
}

#[test]
#[ignore = "needs cargo-nextest and llvm-cov"]
fn a_setup_script_of_nextest_is_a_set_up_and_no_test() {
    let dir = logging_crate(
        "experimental = ['setup-scripts']\n[scripts.setup.seed]\ncommand = 'sleep 2'\n\
         [[profile.ci.scripts]]\nfilter = 'test(slow)'\nsetup = 'seed'\n",
    );
    dir.ok("collect cargo-nextest -- -P ci --fail-fast --status-level all --no-capture --target-dir out");
    assert_eq!(
        dir.sorted_names("rank"),
        "t::a::one t::a::one_more t::b::one t::b::slow"
    );
    let seconds = |line| dir.json(line)["shard_seconds"][0].as_f64().unwrap();
    assert!(seconds("rank") > 2.0);
    assert!(seconds("rank --never t::b::slow") < 2.0);
}

#[test]
#[ignore = "needs CMake and cargo-nextest"]
fn filters_may_leave_no_planned_test_where_the_user_expects_that() {
    let dir = logging_cmake(&["a", "b"], "");
    dir.plan(&["a"], &["b"])
        .run("run ctest plan.json -- -R b")
        .exits(1);
    let line = "run ctest plan.json -- -R b --no-tests=ignore";
    dir.ok(line);
    dir.plan(&["gone"], &["a", "b"]).run(line).exits(1);
    assert_eq!(dir.take_log(), "");

    let dir = logging_crate("");
    plan_of(&dir, &["t::a::one"], &RUST_TESTS);
    dir.run("run cargo-nextest plan.json -- slow").exits(1);
    dir.ok("run cargo-nextest plan.json -- slow --no-tests pass");
    for part in 1..=3 {
        dir.ok(&format!(
            "run cargo-nextest plan.json -- --partition=count:{part}/3"
        ));
    }
    assert_eq!(dir.take_log(), "a1@default");
}

#[test]
#[ignore = "needs Go"]
fn the_saved_time_of_a_go_test_counts_its_parallel_subtests() {
    let dir = go_module();
    dir.replace(
        "a/one_test.go",
        "func(*testing.T) { One();",
        "func(t *testing.T) { t.Parallel(); time.Sleep(300 * time.Millisecond);",
    );
    plan_of(&dir, &["m/a::TestOneMore"], &GO_TESTS);
    assert_eq!(dir.ran("go", "", 0), ["m/a::TestOneMore"]);
    assert!(dir.saved_seconds("m/a::TestOneMore") >= 0.3);
}

#[test]
#[ignore = "needs Go"]
fn a_change_in_one_module_of_a_go_workspace_selects_its_tests() {
    let dir = go_module();
    std::fs::remove_file(dir.path("go.mod")).unwrap();
    dir.write("a/go.mod", "module m/a\ngo 1.19\n")
        .write("b/go.mod", "module m/b\ngo 1.19\n")
        .write("go.work", "go 1.19\nuse ./a\nuse ./b\n")
        .write(".gitignore", "log\n");
    dir.commit_all().ok("collect go -- ./a/... m/b");
    dir.replace("b/one.go", "return 1", "return 2");
    assert_eq!(
        dir.sorted_names("select --since HEAD"),
        "m/b::TestOne m/b::TestOneMore"
    );
}
