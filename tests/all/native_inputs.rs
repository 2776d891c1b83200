//! What the tests of CTest, cargo-nextest and a command depend on, and the watcher that sees it.
#![cfg(target_os = "linux")]

use std::time::{Duration, Instant};

use crate::common::Dir;
use crate::git::COMMIT;

/// A project that is committed and recorded.
struct Recorded(Dir);

impl Recorded {
    fn of(files: &[(&str, &str)], script: &str) -> Self {
        let dir = Dir::new();
        dir.write(".gitignore", "target\nCargo.lock\n*.idx\n");
        for (file, text) in files {
            dir.write(file, text);
        }
        let script = format!("git init -q; {COMMIT}; {script}; git status --short");
        assert_eq!(dir.shell(&script).exits(0).stdout, "", "litter is left");
        Self(dir)
    }

    /// Checks the tests that each edit selects. An edit is a file, a text in it, and the new text.
    /// With no old text, the file is new.
    #[track_caller]
    fn selects(&self, edits: &[(&str, &str, &str, &str)]) {
        let mut wrong = Vec::new();
        for &(file, old, new, expected) in edits {
            match old {
                "" => self.0.write(file, new),
                _ => self.0.replace(file, old, new),
            };
            let printed = self
                .0
                .shell("git add -A; ctsel select --since HEAD; git reset -q --hard");
            let printed = printed.exits(0).stdout;
            let mut names: Vec<_> = printed
                .lines()
                .flat_map(|it| it.rsplit(':').next())
                .collect();
            names.sort();
            if names.join(" ") != expected {
                wrong.push(format!(
                    "`{new}` in {file} selects {names:?}, not `{expected}`"
                ));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

const CMAKE_LISTS: &str = r#"
cmake_minimum_required(VERSION 3.21)
project(p C)
enable_testing()
add_library(mix SHARED mix.c)
add_executable(gen gen.c)
target_link_libraries(gen mix)
add_custom_command(OUTPUT table.c COMMAND gen < ${CMAKE_SOURCE_DIR}/seed.txt | cat > table.c DEPENDS gen)
add_executable(lookup lookup.c table.c)
add_executable(unit unit.c)
target_link_libraries(unit mix)
add_executable(dies dies.c)
target_link_libraries(dies mix)
add_executable(reader reader.c)
target_link_options(reader PRIVATE -static)
file(COPY copied.txt version.txt DESTINATION .)
file(READ version.txt version)
file(GLOB plugins plugins/*.c)
foreach(test lookup unit dies)
  add_test(NAME ${test} COMMAND ${test})
endforeach()
add_test(NAME copy COMMAND reader copied.txt)
add_test(NAME script COMMAND sh ${CMAKE_SOURCE_DIR}/script.sh ${CMAKE_SOURCE_DIR})
"#;

const C_PROJECT: &[(&str, &str)] = &[
    ("CMakeLists.txt", CMAKE_LISTS),
    (
        "mix.c",
        "int mix(int x) {\n  return x * 3;\n}\nint other(void) {\n  return 7;\n}\n",
    ),
    (
        "gen.c",
        "#include <stdio.h>\nint mix(int);\nint main(void) {\n  printf(\"int table = %d;\", mix(getchar() - '0'));\n}\n",
    ),
    ("seed.txt", "2\n"),
    ("six.h", "#define SIX 6\n"),
    (
        "lookup.c",
        "#include \"six.h\"\nextern int table;\nint main(void) {\n  return table != SIX;\n}\n",
    ),
    (
        "unit.c",
        "int mix(int), other(void);\nint main(void) {\n  return mix(0) + other() - 7;\n}\n",
    ),
    (
        "dies.c",
        "#include <signal.h>\n#include <sys/wait.h>\n#include <unistd.h>\nint other(void);\n\
         int main(void) {\n  if (!fork())\n    raise(other() + 2);\n  wait(0);\n}\n",
    ),
    (
        "reader.c",
        "#include <stdio.h>\nint main(int count, char **words) {\n  return !fopen(words[1], \"r\");\n}\n",
    ),
    (
        "script.sh",
        "test ! -e $1/absent.txt && ls $1/cases && env -i ./reader $1/page.md\n",
    ),
    ("copied.txt", "copied\n"),
    ("version.txt", "1.0\n"),
    ("page.md", "page\n"),
    ("unread.txt", "unread\n"),
    ("cases/one.txt", "one\n"),
    ("plugins/notes.txt", "notes\n"),
];
const ALL_OF_C: &str = "copy dies lookup script unit";

#[test]
#[ignore = "needs git, CMake, make, Ninja and gcc"]
fn a_ctest_depends_on_what_it_reads_and_what_its_programs_are_made_from() {
    for arguments in ["", "-- -G Ninja"] {
        let script = format!("ctsel collect ctest {arguments} >&2");
        Recorded::of(C_PROJECT, &script).selects(&[
            ("mix.c", "x * 3", "x * 5", "dies lookup unit"),
            ("mix.c", "return 7", "return 8", "dies unit"),
            ("gen.c", "'0'", "'1'", "lookup"),
            ("seed.txt", "2", "3", "lookup"),
            ("six.h", "6", "7", "lookup"),
            ("copied.txt", "copied", "edited", "copy"),
            ("page.md", "page", "edited", "script"),
            ("absent.txt", "", "new", "script"),
            ("cases/two.txt", "", "new", "script"),
            ("cases/one.txt", "one", "edited", ""),
            ("unread.txt", "unread", "edited", ""),
            ("version.txt", "1.0", "2.0", ALL_OF_C),
            ("plugins/new.c", "", "int plugin;", ALL_OF_C),
            ("CMakeLists.txt", "SHARED", "STATIC", ALL_OF_C),
        ]);
    }
}

#[test]
#[ignore = "needs git, CMake and gcc"]
fn an_unwatched_ctest_may_depend_on_any_file_and_any_generator() {
    Recorded::of(C_PROJECT, "CTSEL_WATCH=0 ctsel collect ctest >&2").selects(&[
        ("mix.c", "x * 3", "x * 5", ALL_OF_C),
        ("seed.txt", "2", "3", ALL_OF_C),
    ]);
}

const SHOP: &str = r#"
pub fn tax(net: u32) -> u32 {
    net * 2
}

pub fn checked(text: &str) -> u32 {
    let number: u32 = text.parse().unwrap();
    if number > 9 {
        return 9;
    }
    number
}

pub fn greeting() -> String {
    String::from("hello")
}
"#;

const SHOP_TESTS: &str = r#"
use std::io::Read;
use std::process::{Command, Stdio};

#[test]
fn taxes() {
    assert_eq!(shop::tax(0), 0);
}

#[test]
#[should_panic]
fn panics() {
    shop::checked("x");
}

#[test]
fn reads() {
    std::fs::read("data.txt").unwrap();
}

#[test]
fn cleared() {
    Command::new(env!("CARGO_BIN_EXE_shop")).env_clear().output().unwrap();
}

#[test]
fn killed() {
    let mut server = Command::new(env!("CARGO_BIN_EXE_shop"));
    let mut server = server.arg("stay").stdout(Stdio::piped()).spawn().unwrap();
    server.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    server.kill().unwrap();
    server.wait().unwrap();
}
"#;

const SHOP_PROGRAM: &str = r#"
fn main() {
    println!("{}", shop::greeting());
    if std::env::args().len() > 1 {
        std::thread::park();
    }
}
"#;

const BUILD_SCRIPT: &str = r#"
fn main() {
    let seed = std::fs::read("seed.txt").unwrap();
    println!("cargo::rustc-env=SIZE={}", base::for_script(seed.len()));
}
"#;

const MACRO: &str = r#"
#[proc_macro]
pub fn size(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let text = std::fs::read("template.txt").unwrap();
    base::for_macro(text.len()).to_string().parse().unwrap()
}
"#;

const BASE: &str = r#"
pub fn for_script(size: usize) -> usize {
    size + 1
}

pub fn for_macro(size: usize) -> usize {
    size + 2
}

#[test]
fn base() {
    assert!(for_script(0) < for_macro(0));
}
"#;

fn rust_project(script: &str) -> Recorded {
    let manifest = |name: &str, rest: &str| {
        format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{rest}")
    };
    let base = "base.path = '../base'\n";
    let macros = format!("[lib]\nproc-macro = true\n[dependencies]\n{base}");
    let settings = "experimental = ['setup-scripts']\n[scripts.setup.seed]\ncommand = 'cat seeds.sql'\n\
        [[profile.default.scripts]]\nfilter = 'test(taxes)'\nsetup = 'seed'\n";
    let files = [
        (
            "Cargo.toml",
            "[workspace]\nmembers = ['shop', 'built', 'expanded']\n",
        ),
        (".config/nextest.toml", settings),
        ("seeds.sql", "seeds\n"),
        ("template.txt", "template\n"),
        ("unread.txt", "unread\n"),
        ("shop/Cargo.toml", &manifest("shop", "")),
        ("shop/src/lib.rs", SHOP),
        ("shop/src/main.rs", SHOP_PROGRAM),
        ("shop/tests/all.rs", SHOP_TESTS),
        ("shop/data.txt", "data\n"),
        ("base/Cargo.toml", &manifest("base", "")),
        ("base/src/lib.rs", BASE),
        (
            "built/Cargo.toml",
            &manifest("built", &format!("[build-dependencies]\n{base}")),
        ),
        ("built/build.rs", BUILD_SCRIPT),
        ("built/seed.txt", "seed\n"),
        ("built/src/help.md", "help\n"),
        (
            "built/src/lib.rs",
            "#[test]\nfn built() {\n    assert_ne!(env!(\"SIZE\"), include_str!(\"help.md\"));\n}\n",
        ),
        ("macros/Cargo.toml", &manifest("macros", &macros)),
        ("macros/src/lib.rs", MACRO),
        (
            "expanded/Cargo.toml",
            &manifest("expanded", "[dependencies]\nmacros.path = '../macros'\n"),
        ),
        (
            "expanded/src/lib.rs",
            "#[test]\nfn expanded() {\n    assert!(macros::size!() > 0);\n}\n",
        ),
    ];
    Recorded::of(&files, script)
}
const ALL_OF_RUST: &str = "base built cleared expanded killed panics reads taxes";

#[test]
#[ignore = "needs git, cargo-nextest and llvm-cov"]
fn a_rust_test_depends_on_what_it_reads_and_what_its_programs_are_made_from() {
    // The second time, Cargo builds nothing.
    let script = "ctsel collect cargo-nextest >&2; rm ctsel.idx; ctsel collect cargo-nextest >&2";
    rust_project(script).selects(&[
        ("shop/src/lib.rs", "net * 2", "net * 3", "killed taxes"),
        (
            "shop/src/lib.rs",
            "text.parse",
            "text.trim().parse",
            "killed panics",
        ),
        ("shop/src/lib.rs", "hello", "bye", "cleared killed"),
        ("shop/data.txt", "data", "edited", "reads"),
        ("seeds.sql", "seeds", "edited", "taxes"),
        ("base/src/lib.rs", "size + 1", "size + 3", "base built"),
        ("base/src/lib.rs", "size + 2", "size + 3", "base expanded"),
        ("built/seed.txt", "seed", "edited", "built"),
        ("built/src/help.md", "help", "edited", "built"),
        ("built/build.rs", "SIZE", "LENGTH", "built"),
        (
            "macros/src/lib.rs",
            "text.len()",
            "text.len() + 1",
            "expanded",
        ),
        ("template.txt", "template", "edited", "expanded"),
        ("unread.txt", "unread", "edited", ""),
        (".cargo/config.toml", "", "build.jobs = 1", ALL_OF_RUST),
    ]);
}

#[test]
#[ignore = "needs git, cargo-nextest and llvm-cov"]
fn an_unwatched_rust_test_may_read_any_file_and_kill_any_program() {
    rust_project("CTSEL_WATCH=0 ctsel collect cargo-nextest >&2").selects(&[
        ("shop/data.txt", "data", "edited", ALL_OF_RUST),
        ("base/src/lib.rs", "size + 1", "size + 3", "base built"),
        (
            "shop/src/lib.rs",
            "hello",
            "bye",
            "cleared killed panics reads taxes",
        ),
    ]);
}

const COMMANDS: &str = "list-command = 'cat tests.txt'\nrun-command = 'sh suite.sh'\n";

#[test]
fn a_watched_command_keeps_its_status_and_its_signals_and_may_leave_a_daemon() {
    let script = r#"
        printf 'SF:suite.sh\nDA:1,1\nend_of_record\n' > "$CTSEL_COVERAGE"
        grep -q '^TracerPid:.[1-9]' /proc/$$/status || exit 1
        case $CTSEL_TEST in
            skips) exit 77 ;;
            dies) kill -TERM $$ ;;
            real-time) trap 'exit 0' 40; kill -40 $$; exit 1 ;;
            waits) true & wait ;;
            daemon) sleep 60 & echo $! > daemon.pid ;;
        esac"#;
    let dir = Dir::new();
    dir.write("suite.sh", script)
        .write("tests.txt", "skips\ndies\nreal-time\nwaits\ndaemon\n")
        .write("ctsel.toml", COMMANDS);

    let start = Instant::now();
    let ran = dir.run("collect command");
    dir.shell("kill $(cat daemon.pid)").exits(0);
    assert!(start.elapsed() < Duration::from_secs(50));
    ran.says("1 test failed, and may have stopped short of some lines: dies");
}

#[test]
fn a_document_selects_the_command_that_reads_it_and_other_files_select_as_before() {
    let script = r#"
        cat lib.py
        case $CTSEL_TEST in
            one) line=2; env -i cat docs/*.md ;;
            two) line=5 ;;
        esac
        printf 'SF:lib.py\nDA:%s,1\nend_of_record\n' $line > "$CTSEL_COVERAGE""#;
    let files = [
        ("ctsel.toml", COMMANDS),
        ("tests.txt", "one\ntwo\n"),
        ("suite.sh", script),
        (
            "lib.py",
            "def one():\n    return 1\n\ndef two():\n    return 2\n",
        ),
        ("docs/read.md", "read\n"),
        ("notes.md", "notes\n"),
        ("table.in", "table\n"),
        ("requirements.txt", "click==1\n"),
    ];
    Recorded::of(&files, "ctsel collect command >&2").selects(&[
        ("docs/read.md", "read", "edited", "one"),
        ("docs/new.md", "", "new", "one"),
        ("notes.md", "notes", "edited", ""),
        ("lib.py", "return 2", "return 3", "two"),
        ("table.in", "table", "edited", "one two"),
        ("requirements.txt", "1", "2", "one two"),
    ]);
}
