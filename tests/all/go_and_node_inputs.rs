//! A change selects the tests of Go, jest and vitest that depend on it, and no others.
#![cfg(unix)]

use std::os::unix::fs::symlink;

use crate::common::{Dir, Ran};
use crate::runners::tools;

/// A checkout whose tests have been recorded.
struct Recorded(Dir);

impl Recorded {
    #[track_caller]
    fn new(dir: Dir, collect: &str) -> Self {
        let commit =
            "git init -q; git add -A; git -c user.name=t -c user.email=t@t.test commit -qm t";
        dir.shell(&format!("echo ctsel.idx >>.gitignore; {commit}"))
            .exits(0);
        let ran: Ran = dir.shell(collect).exits(0);
        assert!(!ran.stderr.contains("warning:"), "{}", ran.stderr);
        Self(dir)
    }

    /// Each script changes the checkout, and must select just these tests, by their short names.
    #[track_caller]
    fn assert_selects(&self, expected: &[(&str, &str)]) {
        let mut wrong = Vec::new();
        for (script, tests) in expected {
            self.0.shell(&format!("{script}; git add -A")).exits(0);
            let ran = self.0.ok("select --since HEAD");
            let mut names: Vec<&str> = ran.stdout.lines().map(short_name).collect();
            names.sort();
            if names.join(" ") != *tests {
                wrong.push(format!(
                    "`{script}` selects {names:?}, not {tests:?}\n{}",
                    ran.stderr
                ));
            }
            self.0.shell("git reset -q --hard").exits(0);
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

/// `Read` for `m/calc::TestRead`, and `data` for `test/data.test.js`.
fn short_name(test: &str) -> &str {
    match test.split_once("::Test") {
        Some((_, name)) => name,
        None => test.rsplit('/').next().unwrap().split('.').next().unwrap(),
    }
}

/// What no test depends on.
const IDLE: &str = "echo more >>README.md; mkdir -p .github/workflows; echo 'on: push' >.github/workflows/ci.yml; \
    echo '{}' >.eslintrc.json; echo 'linters:' >.golangci.yml";

#[test]
#[ignore = "needs Go"]
#[cfg(target_os = "linux")]
fn a_go_test_depends_on_what_it_links_embeds_reads_and_starts() {
    Recorded::new(Dir::copy_of("inputs/go"), "ctsel collect go").assert_selects(&[
        (IDLE, ""),
        ("echo more >>text/pages/a.md", "Count"),
        ("echo new >text/pages/b.md", "Count"),
        ("echo 5 >calc/testdata/four.txt", "Read"),
        ("echo new >calc/testdata/absent.txt", "Read"),
        ("echo new >calc/testdata/other.txt", ""),
        ("echo 2 >whole/early.txt", "Early Tool"),
        ("sed -i s/tool/other/ tool/main.go", "Tool"),
        ("sed -i 's,n / 2,n + 2,' calc/calc.go", "Child"),
        ("sed -i 's,n \\* 2,n + 2,' calc/calc.go", "Child Double"),
        (
            "sed -i 's/build never/build !never/' calc/never.go",
            "Child Double Read",
        ),
    ]);
}

#[test]
#[ignore = "needs Go"]
fn without_the_watcher_a_go_test_has_its_log_and_whatever_is_unknown() {
    let collect = "CTSEL_WATCH=0 ctsel collect go";
    Recorded::new(Dir::copy_of("inputs/go"), collect).assert_selects(&[
        (
            "echo 2 >whole/early.txt",
            "Child Count Double Early Read Tool",
        ),
        (
            "sed -i 's,n \\* 2,n + 2,' calc/calc.go",
            "Child Double Tool",
        ),
    ]);
}

#[test]
#[ignore = "needs Go and a C compiler"]
fn a_go_test_depends_on_other_modules_on_c_and_on_its_teardown() {
    let dir = Dir::new();
    let test = |package: &str, imports: &str, code: &str| {
        format!("package {package}\n\nimport (\n\t\"testing\"\n\t{imports}\n)\n\n{code}\n")
    };
    let calls =
        "func TestOne(t *testing.T) { lib.One() }\nfunc TestTwo(t *testing.T) { lib.Two() }";
    let teardown =
        "func TestMain(m *testing.M) {\n\tm.Run()\n\tlib.Two()\n}\nfunc TestLate(t *testing.T) {}";
    dir.write("go.work", "go 1.19\nuse ./app\nuse ./lib\n")
        .write("lib/go.mod", "module m/lib\ngo 1.19\n")
        .write("lib/lib.go", "package lib\n\nfunc One() int {\n\treturn 1\n}\n\nfunc Two() int {\n\treturn 2\n}\n")
        .write("app/go.mod", "module m/app\ngo 1.19\n")
        .write("app/a/a_test.go", test("a", "\"m/lib\"", calls))
        .write("app/late/late_test.go", test("late", "\"m/lib\"", teardown))
        .write("app/include/outer.h", "#include \"inner.h\"\n")
        .write("app/include/inner.h", "#define THREE 3\n")
        .write("app/c/c.go", "package c\n\n// #cgo CFLAGS: -I../include\n// #include <outer.h>\nimport \"C\"\n\nconst Three = C.THREE\n")
        .write("app/c/c_test.go", test("c", "", "func TestC(t *testing.T) { t.Log(Three) }"));

    let collect = "CGO_ENABLED=1 ctsel collect go -- -C app ./...";
    Recorded::new(dir, collect).assert_selects(&[
        ("sed -i 's/return 2/return 3/' lib/lib.go", "Late Two"),
        ("sed -i s/3/4/ app/include/inner.h", "C"),
        ("echo 'int x;' >app/c/new.c", "C"),
    ]);
}

fn with_tools(dir: Dir) -> Dir {
    symlink(tools("node_modules"), dir.path("node_modules")).unwrap();
    dir
}

const ALL: &str = "child data mock plain";

/// These hold in the fixtures of both runners.
const IN_BOTH_RUNNERS: &[(&str, &str)] = &[
    (IDLE, ""),
    ("sed -i 's/a + b/b + a/' src/calc.js", "child plain"),
    ("sed -i 's/a - b/b - a/' src/calc.js", "child"),
    ("sed -i 's,n / 2,n / 4,' src/uncovered.js", "data"),
    ("sed -i 's/n \\* 2/n * 3/' src/seed.js", ALL),
    ("echo 6 >setup/rows.txt", ALL),
    ("sed -i s/6/7/ setup/timeout.js", ALL),
    ("sed -i s/2/3/ data/rates.json", "data"),
    ("echo more >>data/read.txt", "data"),
    ("echo new >data/listed/b.txt", "data"),
    ("echo new >data/absent.txt", "data"),
    ("echo new >data/other.txt", ""),
    ("echo more >>data/child.txt", "child"),
    ("sed -i s/2/3/ test/__snapshots__/data.test.js.snap", "data"),
    ("echo >test/__snapshots__/plain.test.js.snap", "plain"),
    ("echo 'var a;' >src/shelf.js", "plain"),
    (
        "mkdir src/__mocks__; echo 'var a;' >src/__mocks__/mocked.js",
        "mock",
    ),
    ("sed -i s/third/other/ src/mocked.js", "mock"),
    ("sed -i s/2.1.3/2.1.2/ package-lock.json", "mock"),
];

/// The fixture of a runner, with a lock file for a package that one test loads.
fn node_fixture(runner: &str) -> Dir {
    let dir = Dir::copy_of(&format!("inputs/{runner}"));
    let lock = r#"{"lockfileVersion": 3, "packages": {"": {}, "node_modules/leaf": {"version": "2.1.3"}}}"#;
    dir.write("package-lock.json", lock);

    // As pnpm lays out a package that depends on another.
    let store = "test/node_modules/.pnpm";
    let (top, leaf) = ("top@1.0.0/node_modules", "leaf@2.1.3/node_modules/leaf");
    dir.write(".gitignore", "node_modules\n")
        .write(
            &format!("{store}/{top}/top/package.json"),
            r#"{"version": "1.0.0", "dependencies": {"leaf": "*"}}"#,
        )
        .write(
            &format!("{store}/{top}/top/index.js"),
            "module.exports = () => require('leaf');",
        )
        .write(
            &format!("{store}/{leaf}/package.json"),
            r#"{"version": "2.1.3"}"#,
        )
        .write(
            &format!("{store}/{leaf}/index.js"),
            "module.exports = 1000;",
        );
    for (real, link) in [
        (format!("{store}/{leaf}"), format!("{store}/{top}/leaf")),
        (
            format!("{store}/{top}/top"),
            "test/node_modules/top".to_owned(),
        ),
    ] {
        symlink(dir.path(&real), dir.path(&link)).unwrap();
    }
    with_tools(dir)
}

#[test]
#[ignore = "needs jest"]
#[cfg(target_os = "linux")]
fn a_jest_test_depends_on_what_it_loads_reads_and_starts() {
    let recorded = Recorded::new(node_fixture("jest"), "ctsel collect jest --jobs 2");
    recorded.assert_selects(IN_BOTH_RUNNERS);
    recorded.assert_selects(&[
        ("echo more >>data/shell.txt", "child"),
        ("mkdir __mocks__; echo 'var a;' >__mocks__/top.js", "mock"),
        ("echo '{}' >.babelrc", ALL),
    ]);
}

#[test]
#[ignore = "needs vitest"]
#[cfg(target_os = "linux")]
fn a_vitest_test_depends_on_what_it_loads_reads_and_starts() {
    let recorded = Recorded::new(node_fixture("vitest"), "ctsel collect vitest");
    recorded.assert_selects(IN_BOTH_RUNNERS);
    recorded.assert_selects(&[
        ("echo more >>data/shell.txt", "child"),
        ("echo '// More.' >>data/raw.js", "data"),
        ("echo 'var a;' >data/globbed/b.js", "data"),
        ("sed -i s/2022/2020/ setup/base.json", ALL),
    ]);
}

#[test]
#[ignore = "needs vitest"]
fn files_that_vitest_does_not_isolate_depend_on_each_others_code() {
    let collect = "ctsel collect vitest -- --no-isolate plain data";
    Recorded::new(node_fixture("vitest"), collect).assert_selects(&[
        ("sed -i 's/a + b/b + a/' src/calc.js", "data plain"),
        ("echo more >>README.md", ""),
    ]);
}

#[test]
#[ignore = "needs jest"]
fn threads_build_output_and_programs_that_are_not_watched_are_safe() {
    let dir = Dir::new();
    let thread = "const { Worker } = require('worker_threads');\n\
        test('t', () => new Promise((end) => new Worker('./work.js', { execArgv: [] }).on('exit', end)));";
    let function = "exports.f = function () {\n  return 1;\n};\n";
    dir.write("package.json", "{}")
        .write(".gitignore", "dist\n")
        .write("lib/package.json", "{}")
        .write("lib/source.js", function)
        .write("lib/dist/index.js", function)
        .write("work.js", "require('./one').f();\n")
        .write("one.js", function)
        .write("one.test.js", "test('t', () => void require('./one').f());")
        .write(
            "built.test.js",
            "test('t', () => void require('./lib/dist').f());",
        )
        .write("thread.test.js", thread)
        .write(
            "shell.test.js",
            "test('t', () => void require('child_process').execSync('true'));",
        );
    Recorded::new(with_tools(dir), "CTSEL_WATCH=0 ctsel collect jest -- -i").assert_selects(&[
        ("sed -i s/1/2/ one.js", "one shell thread"),
        ("sed -i s/1/2/ lib/source.js", "built shell"),
    ]);
}

#[test]
#[ignore = "needs jest"]
fn an_es_module_that_jest_loads_counts_for_its_test_alone() {
    let dir = Dir::new();
    dir.write(
        "package.json",
        r#"{"type": "module", "jest": {"transform": {}}}"#,
    )
    .write("one.js", "export function f() {\n  return 1;\n}\n")
    .write(
        "one.test.js",
        "import { f } from './one.js';\ntest('t', () => void f());",
    )
    .write("other.test.js", "test('t', () => {});");
    let collect = "NODE_OPTIONS='--experimental-vm-modules --no-warnings' ctsel collect jest -- -i";
    Recorded::new(with_tools(dir), collect).assert_selects(&[("sed -i s/1/2/ one.js", "one")]);
}

#[test]
#[ignore = "needs jest and ts-jest"]
fn a_test_that_ts_jest_checks_depends_on_the_types_that_it_imports() {
    let dir = Dir::new();
    let test = |import: &str, call: &str| {
        format!(
            "declare const test: any;\nimport {{ f }} from './{import}';\ntest('t', () => void {call});\n"
        )
    };
    dir.write("package.json", r#"{"jest": {"preset": "ts-jest"}}"#)
        .write(
            "tsconfig.json",
            r#"{"compilerOptions": {"esModuleInterop": true, "types": []}}"#,
        )
        .write("shape.ts", "export interface Shape {\n  n: number;\n}\n")
        .write(
            "size.ts",
            "import type { Shape } from './shape';\nexport const f = (shape: Shape) => shape.n;\n",
        )
        .write("one.ts", "export const f = () => 1;\n")
        .write("size.test.ts", test("size", "f({ n: 1 })"))
        .write("one.test.ts", test("one", "f()"));
    Recorded::new(with_tools(dir), "ctsel collect jest -- -i").assert_selects(&[
        ("sed -i s/number/string/ shape.ts", "size"),
        ("echo 'declare const a: 1;' >new.d.ts", "one size"),
    ]);
}
