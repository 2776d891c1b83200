//! jest and vitest with projects, retries, sequencers, thresholds and the user's arguments.
#![cfg(unix)]

use crate::common::Dir;
use crate::runners::tools;

/// A project for one of the two runners, whose test files note their names in `ran.log`.
struct Suite {
    dir: Dir,
    runner: &'static str,
}

impl Suite {
    /// `options` are fields of the runner's configuration.
    fn new(runner: &'static str, options: &str) -> Self {
        let dir = Dir::new();
        dir.write("package.json", "{}");
        dir.write(
            "one.js",
            "exports.one = () => 1;\nexports.two = () => {\n  return 2;\n};\n",
        );
        std::os::unix::fs::symlink(tools("node_modules"), dir.path("node_modules")).unwrap();
        let suite = Self { dir, runner };
        suite.configure(options);
        suite
    }

    /// Each process that reads it notes its id in `starts.log`.
    fn configure(&self, options: &str) {
        let note = "fs.appendFileSync('starts.log', process.pid + '\\n')";
        if self.runner == "jest" {
            let config =
                format!("const fs = require('fs'); {note}; module.exports = {{ {options} }};");
            self.dir.write("jest.config.js", config);
        } else {
            let test = format!("globals: true, fileParallelism: false, {options}");
            let config = format!(
                "import fs from 'node:fs'; {note}; export default {{ test: {{ {test} }} }};"
            );
            self.dir.write("vitest.config.mjs", config);
        }
    }

    fn file(&self, name: &str, code: &str) {
        let (log, one) = (self.dir.path("ran.log"), self.dir.path("one.js"));
        let start = if self.runner == "jest" {
            format!("const fs = require('fs'); const {{ one }} = require({one:?});")
        } else {
            format!("import fs from 'node:fs'; import {{ one }} from {one:?};")
        };
        let note = format!("fs.appendFileSync({log:?}, {name:?} + '\\n'); one();");
        self.dir.write(name, format!("{start}\n{note}\n{code}\n"));
    }

    fn passing_files(&self, names: &[&str]) {
        for name in names {
            self.file(name, "test('passes', () => {});");
        }
    }

    /// Runs `plan.json` one file at a time, and returns the files that were loaded, in order.
    #[track_caller]
    fn run(&self, args: &str, status: i32) -> Vec<String> {
        self.dir.write("ran.log", "").write("starts.log", "");
        let line = format!(
            "run {} plan.json --jobs 1 --save-results ran.csv {args}",
            self.runner
        );
        self.dir.run(&line).exits(status);
        self.dir.lines_of("ran.log")
    }
}

impl Dir {
    pub fn lines_of(&self, file: &str) -> Vec<String> {
        let text = String::from_utf8(self.read(file)).unwrap();
        text.lines().map(String::from).collect()
    }

    /// The rows of `ran.csv`, each as a test and its outcome, sorted.
    pub fn outcomes(&self) -> Vec<String> {
        let rows = csv::Reader::from_path(self.path("ran.csv"))
            .unwrap()
            .into_records();
        let rows = rows.map(Result::unwrap);
        let mut outcomes: Vec<_> = rows.map(|row| format!("{} {}", &row[0], &row[2])).collect();
        outcomes.sort();
        outcomes
    }

    /// A test's time in `ran.csv`.
    pub fn saved_seconds(&self, test: &str) -> f64 {
        let rows = csv::Reader::from_path(self.path("ran.csv"))
            .unwrap()
            .into_records();
        let row = rows.map(Result::unwrap).find(|row| &row[0] == test);
        row.unwrap()[1].parse().unwrap()
    }
}

fn both() -> [Suite; 2] {
    ["jest", "vitest"].map(|runner| Suite::new(runner, ""))
}

#[test]
#[ignore = "needs jest and vitest"]
fn one_start_runs_the_planned_files_in_order_and_no_others() {
    let planned = ["b.test.js", "[id]/(a)+.test.js", "a.test.js"];
    let others = ["a.test.jsx", "x/a.test.js", "i/a.test.js"];
    for suite in both() {
        suite.passing_files(&planned);
        suite.passing_files(&others);
        suite.dir.plan(&planned, &others);
        assert_eq!(suite.run("", 0), planned);
        let starts = suite.dir.lines_of("starts.log");
        assert!(starts.iter().all(|id| *id == starts[0]), "{starts:?}");
    }
}

#[test]
#[ignore = "needs jest and vitest"]
fn a_failure_in_one_project_is_a_failure_and_only_a_retry_is_flaky() {
    let jest = "projects: ['old', 'new'].map((MODE) => ({ displayName: MODE, globals: { MODE } }))";
    let vitest = "projects: ['old', 'new'].map((name) => \
                  ({ test: { name, globals: true, retry: 1, provide: { name } } }))";
    for suite in [Suite::new("jest", jest), Suite::new("vitest", vitest)] {
        let start = match suite.runner {
            "jest" => "jest.retryTimes(1);",
            _ => "import { inject } from 'vitest'; const MODE = inject('name');",
        };
        let file = |name, body| suite.file(name, &format!("{start} let tries = 0; {body}"));
        file("mode.test.js", "test('a', () => expect(MODE).toBe('old'));");
        file("retry.test.js", "test('a', () => expect(++tries).toBe(2));");
        file(
            "hook.test.js",
            "afterAll(() => { throw new Error('x'); }); test('a', () => {});",
        );
        file("skip.test.js", "test.skip('a', () => {});");
        suite.dir.plan(
            &[
                "mode.test.js",
                "retry.test.js",
                "hook.test.js",
                "skip.test.js",
            ],
            &[],
        );

        assert_eq!(suite.run("", 1).len(), 8);
        let expected = [
            "hook.test.js failed",
            "mode.test.js failed",
            "retry.test.js flaky",
            "skip.test.js skipped",
        ];
        assert_eq!(suite.dir.outcomes(), expected);

        suite.dir.plan(
            &["mode.test.js"],
            &["retry.test.js", "hook.test.js", "skip.test.js"],
        );
        let flag = if suite.runner == "jest" {
            "--selectProjects"
        } else {
            "--project"
        };
        assert_eq!(suite.run(&format!("-- {flag} old"), 0), ["mode.test.js"]);
    }
}

#[test]
#[ignore = "needs jest and vitest"]
fn a_files_time_counts_its_loading_and_hooks_under_fake_timers() {
    for suite in both() {
        let timers = if suite.runner == "jest" { "jest" } else { "vi" };
        let code = format!(
            "const wait = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
             {timers}.useFakeTimers({{ now: 0, toFake: ['Date', 'performance', 'hrtime'] }});
             wait(); beforeAll(() => {{ wait(); }}); afterAll(() => {{ wait(); }}); test('a', () => {{ one(); }});"
        );
        suite.file("slow.test.js", &code);
        suite.dir.ok(&format!("collect {}", suite.runner));
        let plan = suite.dir.json("rank");
        let collected = plan["shard_seconds"][0].as_f64().unwrap();
        suite.dir.write("plan.json", plan.to_string());
        suite.run("", 0);
        for seconds in [collected, suite.dir.saved_seconds("slow.test.js")] {
            assert!((3.0..60.0).contains(&seconds), "{} {seconds}", suite.runner);
        }
    }
}

#[test]
#[ignore = "needs jest and vitest"]
fn the_projects_sequencer_reporters_and_coverage_stay_but_not_its_threshold() {
    let jest = "testSequencer: './order.js', reporters: ['./report.js'], \
                collectCoverage: true, coverageThreshold: { global: { lines: 100 } }";
    let vitest = "reporters: [['junit', { outputFile: 'report' }]], \
                  coverage: { enabled: true, thresholds: { lines: 100 } }, \
                  sequence: { sequencer: class { async sort(files) { \
                  return files.sort((a, b) => a.moduleId.localeCompare(b.moduleId)); } } }";
    for suite in [Suite::new("jest", jest), Suite::new("vitest", vitest)] {
        suite.dir.write(
            "order.js",
            "module.exports = class extends require('@jest/test-sequencer').default {
               sort(tests) { return tests.sort((a, b) => a.path.localeCompare(b.path)); } };",
        );
        suite.dir.write(
            "report.js",
            "module.exports = class { onRunComplete() { require('fs').writeFileSync('report', 'passes'); } };",
        );
        suite.passing_files(&["a.test.js", "b.test.js", "c.test.js"]);
        suite.dir.plan(&["c.test.js", "a.test.js"], &["b.test.js"]);

        assert_eq!(suite.run("", 0), ["a.test.js", "c.test.js"]);
        assert!(suite.dir.lines_of("report").concat().contains("passes"));
        assert!(suite.dir.path("coverage/coverage-final.json").exists());
        assert_eq!(suite.run("--exact-order", 0), ["c.test.js", "a.test.js"]);
    }
}

#[test]
#[ignore = "needs jest and vitest"]
fn filters_and_the_runners_own_shards_narrow_a_plan() {
    let planned = ["a.test.js", "sub/b.test.js"];
    let others = ["sub/c.test.js", "d.test.js"];
    for suite in both() {
        suite.passing_files(&planned);
        suite.passing_files(&others);
        suite.dir.plan(&planned, &others);
        assert_eq!(suite.run("-- sub/", 0), ["sub/b.test.js"]);
        assert!(suite.run("-- nowhere --passWithNoTests", 0).is_empty());

        suite.run("-- -t other", 0);
        assert_eq!(
            suite.dir.outcomes(),
            ["a.test.js skipped", "sub/b.test.js skipped"]
        );

        let shards = (1..=3).flat_map(|shard| suite.run(&format!("-- --shard={shard}/3"), 0));
        let mut ran: Vec<String> = shards.collect();
        ran.sort();
        assert_eq!(ran, planned);
    }
}

#[test]
#[ignore = "needs jest and vitest"]
fn bail_stops_a_run_with_its_failure_on_record_and_does_not_stop_collect() {
    for suite in both() {
        suite.file("bad.test.js", "test('a', () => expect(one()).toBe(2));");
        suite.file(
            "good.test.js",
            "test('a', () => new Promise((done) => setTimeout(done, 2000)));",
        );
        suite.dir.plan(&["bad.test.js", "good.test.js"], &[]);
        let bail = if suite.runner == "jest" {
            "--bail"
        } else {
            "--bail=1"
        };
        suite.run(&format!("-- {bail}"), 1);
        assert_eq!(suite.dir.outcomes(), ["bad.test.js failed"]);

        let collect = format!("collect {} -- {bail} --coverage", suite.runner);
        suite.dir.ok(&collect).says("1 test failed");
        assert_eq!(suite.dir.json("stats")["tests"], 2);
    }
}

#[test]
#[ignore = "needs vitest"]
fn a_rejection_that_vitest_finds_after_the_tests_fails_their_file() {
    let suite = Suite::new("vitest", "");
    let body =
        "Promise.reject(new Error('late')); await new Promise((done) => setTimeout(done, 50));";
    suite.file(
        "a.test.js",
        &format!("test('a', async () => {{ {body} }});"),
    );
    suite.dir.plan(&["a.test.js"], &[]);
    suite.run("", 1);
    assert_eq!(suite.dir.outcomes(), ["a.test.js failed"]);
}

#[test]
#[ignore = "needs vitest"]
fn a_file_pays_for_the_start_of_its_worker_but_not_for_the_global_set_up() {
    let slow_start = "globalSetup: './global.mjs', execArgv: ['--require=./wait.cjs'], \
                      poolOptions: { forks: { execArgv: ['--require=./wait.cjs'] } }";
    let suite = Suite::new("vitest", slow_start);
    let wait =
        |time| format!("Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, {time})");
    suite.dir.write("wait.cjs", wait(1000));
    suite.dir.write(
        "global.mjs",
        format!("export default () => {{ {}; }};", wait(5000)),
    );

    let files = ["a.test.js", "b.test.js"];
    suite.passing_files(&files);
    suite.dir.plan(&files, &[]);
    suite.run("", 0);
    for file in files {
        let seconds = suite.dir.saved_seconds(file);
        assert!((1.0..5.0).contains(&seconds), "{file} {seconds}");
    }

    suite.run("-- --no-isolate", 0);
    assert!(suite.dir.saved_seconds("b.test.js") < 1.0);
}
