//! A scratch folder to run `ctsel` in.

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

pub fn fixture(path: &str) -> String {
    format!("{}/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))
}

pub fn json_file(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// The folders in a fixture folder.
pub fn cases(folder: &str) -> Vec<PathBuf> {
    let mut cases: Vec<_> = fs::read_dir(fixture(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    cases.retain(|case| case.is_dir());
    cases.sort();
    cases
}

pub struct Dir(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Dir {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Tests that hit `first..=last` of `src/a.c`, in `cov/`, with their seconds in `times.csv`.
    pub fn with_tests(tests: &[(&str, u32, u32, f64)]) -> Self {
        let dir = Self::new();
        let mut times = String::from("test,seconds\n");
        for &(name, first, last, seconds) in tests {
            dir.write(
                &format!("cov/{name}.info"),
                section("src/a.c", first..=last),
            );
            times += &format!("{name},{seconds}\n");
        }
        dir.write("times.csv", times);
        dir
    }

    /// A copy of a fixture folder.
    pub fn copy_of(folder: &str) -> Self {
        let dir = Self::new();
        for file in walkdir::WalkDir::new(fixture(folder))
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file())
        {
            let name = file
                .path()
                .strip_prefix(fixture(folder))
                .unwrap()
                .to_str()
                .unwrap();
            // A manifest under its own name would make Cargo leave the folder out of the package.
            dir.write(name.trim_end_matches(".in"), fs::read(file.path()).unwrap());
        }
        dir
    }

    /// Replaces text that must be in a file.
    #[track_caller]
    pub fn replace(&self, file: &str, old: &str, new: &str) -> &Self {
        let text = String::from_utf8(self.read(file)).unwrap();
        assert!(text.contains(old), "{old}");
        self.write(file, text.replacen(old, new, 1))
    }

    /// Runs a shell script here, with `ctsel` on the path.
    pub fn shell(&self, script: &str) -> Ran {
        let programs = Path::new(env!("CARGO_BIN_EXE_ctsel"))
            .parent()
            .unwrap()
            .display();
        let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
        Ran::of(
            Command::new("sh")
                .args(["-ec", script])
                .current_dir(self.0.path())
                .env("PATH", path)
                .env("PYTHONDONTWRITEBYTECODE", "1"),
        )
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), content).unwrap();
        self
    }

    pub fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.path(file)).unwrap()
    }

    /// `ctsel` with the words of `line`, where `@` stands for the fixtures folder.
    pub fn command(&self, line: &str) -> Command {
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("ctsel");
        let word = |word: &str| {
            word.strip_prefix('@')
                .map_or_else(|| word.to_owned(), fixture)
        };
        command
            .current_dir(self.0.path())
            .args(line.split_whitespace().map(word));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Ran {
        self.run(line).exits(0)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --format json")).stdout).unwrap()
    }

    /// The tests that a command prints, in order.
    #[track_caller]
    pub fn names(&self, line: &str) -> String {
        self.ok(line).stdout.lines().collect::<Vec<_>>().join(" ")
    }

    /// Checks that a command exits 2, prints no answer, and says all of `phrases`.
    #[track_caller]
    pub fn refuses(&self, line: &str, phrases: &[&str]) {
        let ran = self.run(line).exits(2);
        assert_eq!(ran.stdout, "");
        phrases.iter().for_each(|phrase| ran.says(phrase));
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(&self, phrase: &str) {
        assert!(
            self.stderr.contains(phrase),
            "`{phrase}` is not in:\n{}",
            self.stderr
        );
    }
}

pub fn section(file: &str, lines: impl IntoIterator<Item = u32>) -> String {
    let records: String = lines
        .into_iter()
        .map(|line| format!("DA:{line},1\n"))
        .collect();
    format!("SF:{file}\n{records}end_of_record\n")
}

/// `tests`, `lines_hit` and `line_groups`.
pub fn counts(stats: &Value) -> [u64; 3] {
    ["tests", "lines_hit", "line_groups"].map(|key| stats[key].as_u64().unwrap())
}

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
