//! The benchmark that judges by running, in small: seeded breaks of the fixtures, none of which may escape.
#![cfg(unix)]

use crate::common::Dir;
use crate::runners::{node_project, tools};

const IGNORED: &str = "/build\n/target\n/node_modules\nCargo.lock\n__pycache__\n/breaks\n";
/// Starting and ending a second JVM would take most of each run.
const QUICK_MAVEN: &str = "MAVEN_OPTS='-XX:TieredStopAtLevel=1 -DforkCount=0'";

/// Breaks the project until `failing` breaks fail a test. `options` go to `breaks.py make`.
#[track_caller]
fn no_break_escapes(dir: &Dir, failing: u32, options: &str) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/breaks.py");
    let breaks = format!("'{}' '{script}'", tools("python/bin/python"));
    let ctsel = env!("CARGO_BIN_EXE_ctsel");
    dir.write(".gitignore", IGNORED);
    dir.shell(&format!(
        "git init -q
         git add -A
         git -c user.name=a -c user.email=a@example.com commit -qm start
         {QUICK_MAVEN} {breaks} make . breaks/toy --seed 1 --failing {failing} {options}
         {breaks} judge . breaks/toy breaks/verdicts.json --ctsel '{ctsel}' --most-builds 2
         {breaks} report breaks/verdicts.json --escapes --at-least {failing}"
    ))
    .exits(0);
}

#[test]
#[ignore = "needs pytest, and tree-sitter for Python"]
fn pytest() {
    no_break_escapes(&Dir::copy_of("hard-edits"), 20, "--runner pytest");
}

#[test]
#[ignore = "needs CMake, and tree-sitter for Python"]
fn ctest() {
    let dir = Dir::copy_of("toys/c");
    dir.shell("cmake -S . -B build").exits(0);
    no_break_escapes(&dir, 8, "--runner ctest");
}

#[test]
#[ignore = "needs Go, and tree-sitter for Python"]
fn go() {
    no_break_escapes(&Dir::copy_of("toys/go"), 8, "--runner go -- ./...");
}

#[test]
#[ignore = "needs cargo-nextest, LLVM's tools, and tree-sitter for Python"]
fn cargo_nextest() {
    no_break_escapes(&Dir::copy_of("toys/rust"), 6, "--runner cargo-nextest");
}

#[test]
#[ignore = "needs jest, and tree-sitter for Python"]
fn jest() {
    let options = "--runner jest --within src/fare.js test -- --runInBand";
    no_break_escapes(&node_project(), 6, options);
}

#[test]
#[ignore = "needs vitest, and tree-sitter for Python"]
fn vitest() {
    let options = "--runner vitest --within src/fare.mjs vtest";
    no_break_escapes(&node_project(), 4, options);
}

#[test]
#[ignore = "needs Maven, Debian's JUnit, JaCoCo and Maven plugins, and tree-sitter for Python"]
fn maven() {
    let repository = tools("maven-repo");
    let options = format!("--runner maven -- --offline '-Dmaven.repo.local={repository}'");
    no_break_escapes(&Dir::copy_of("toys/java"), 3, &options);
}
