//! Starts `go` with the user's arguments, which are read as `go test` reads them.

use std::process::Command;

use bstr::ByteSlice;
use ctsel_base::error::Result;
use ctsel_base::process::Call;
use itertools::Itertools;

use crate::project::Project;

pub(super) const INSTALL: &str = "install Go, as with `apt install golang-go` or `brew install go`";
/// The pattern for the packages in and below the working folder.
pub(super) const ALL_PACKAGES: &str = "./...";

/// Who a flag is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Every command that builds.
    Build,
    /// `go test` itself.
    Tool,
    /// The test program, for how its tests run.
    Tests,
    /// The test program, for other work than tests, such as benchmarks and profiles.
    Extras,
}

/// The flags of one kind. Spaces part the names.
struct Known {
    kind: Kind,
    switches: &'static str,
    with_value: &'static str,
}

/// Any other flag is one that the tests define.
const KNOWN: &[Known] = &[
    Known {
        kind: Kind::Build,
        switches: "a asan buildvcs linkshared modcacherw msan n race trimpath work x",
        with_value: "asmflags buildmode compiler gccgoflags gcflags installsuffix ldflags mod \
                     modfile overlay p pgo pkgdir tags toolexec",
    },
    Known {
        kind: Kind::Tool,
        switches: "c cover json",
        with_value: "C covermode coverpkg exec o vet",
    },
    Known {
        kind: Kind::Tests,
        switches: "failfast fullpath short v",
        with_value: "count cpu parallel run shuffle skip timeout",
    },
    Known {
        kind: Kind::Extras,
        switches: "artifacts benchmem",
        with_value: "bench benchtime blockprofile blockprofilerate coverprofile cpuprofile fuzz \
                     fuzzminimizetime fuzztime list memprofile memprofilerate mutexprofile \
                     mutexprofilefraction outputdir trace",
    },
];

/// A flag that `go test` knows.
#[derive(Debug)]
pub(super) struct Flag {
    pub kind: Kind,
    /// Without dashes and without `test.`.
    pub name: String,
    /// `true` for a switch that has none.
    pub value: String,
}

impl Flag {
    /// The flag that `word` starts. A value that is not in the word is taken from `following`.
    fn parse<'a>(word: &str, following: &mut impl Iterator<Item = &'a String>) -> Option<Self> {
        let text = word.strip_prefix("--").or(word.strip_prefix('-'))?;
        let (written, value) = match text.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (text, None),
        };
        let name = written.strip_prefix("test.").unwrap_or(written);

        let is_among = |names: &str| names.split(' ').contains(&name);
        let mut known = KNOWN.iter();
        let known = known.find(|known| is_among(known.switches) || is_among(known.with_value))?;
        let value = match value {
            Some(value) => value,
            None if is_among(known.switches) => "true",
            None => following.next()?,
        };
        Some(Self {
            kind: known.kind,
            name: name.to_owned(),
            value: value.to_owned(),
        })
    }

    /// As `go` takes it.
    pub fn word(&self) -> String {
        format!("-{}={}", self.name, self.value)
    }
}

#[derive(Debug, Default)]
pub(super) struct Arguments {
    /// The packages to test, as patterns, import paths or files. There is at least one.
    pub packages: Vec<String>,
    /// Of two with the same name, the later one counts.
    flags: Vec<Flag>,
    /// The flags that the tests define, and whatever else goes to their program as it is.
    pub for_tests: Vec<String>,
}

impl Arguments {
    /// The user's arguments, after those flags of `GOFLAGS` that ctsel must know. Go applies the rest.
    pub fn of(project: &Project) -> Result<Self> {
        let mut arguments = Self::parse(&project.settings.args);
        let mut command = arguments.go(project);
        command.args(["env", "GOFLAGS"]);
        let variable = Call::new(&mut command, INSTALL).output("`go env`")?;

        let mut flags = Vec::new();
        for word in quoted_words(&variable.to_str_lossy()) {
            flags.extend(Flag::parse(word, &mut std::iter::empty()));
        }
        flags.retain(|flag| flag.kind != Kind::Build || flag.name == "p");
        if let Some(jobs) = project.settings.jobs {
            flags.extend(Flag::parse(&format!("-p={jobs}"), &mut std::iter::empty()));
        }
        arguments.flags.splice(..0, flags);
        Ok(arguments)
    }

    /// The packages are the first run of words that are no flags. A flag that Go does not know ends
    /// them too, and may take the next word as its value. From any other word on, and after `-args`,
    /// everything is for the tests.
    fn parse(words: &[String]) -> Self {
        let mut arguments = Self::default();
        let mut takes_packages = true;
        let mut may_be_value = false;

        let mut words = words.iter();
        while let Some(word) = words.next() {
            let is_flag = word.len() > 1 && word.starts_with('-');
            let is_value = std::mem::take(&mut may_be_value);

            if word == "-args" || word == "--args" {
                arguments.take_for_tests(&mut words);
            } else if let Some(flag) = Flag::parse(word, &mut words) {
                arguments.flags.push(flag);
                takes_packages &= arguments.packages.is_empty();
            } else if is_flag && word != "--" {
                arguments.for_tests.push(word.clone());
                takes_packages = false;
                may_be_value = !word.contains('=');
            } else if !is_flag && takes_packages {
                arguments.packages.push(word.clone());
            } else {
                arguments.for_tests.push(word.clone());
                if is_flag || !is_value {
                    arguments.for_tests.extend(words.by_ref().cloned());
                }
            }
        }

        if arguments.packages.is_empty() {
            arguments.packages.push(ALL_PACKAGES.to_owned());
        }
        arguments
    }

    /// Takes what follows `-args`. There, Go's own flags have the prefix `test.`.
    fn take_for_tests<'a>(&mut self, words: &mut impl Iterator<Item = &'a String>) {
        while let Some(word) = words.next() {
            if word.trim_start_matches('-').starts_with("test.")
                && let Some(flag) = Flag::parse(word, words)
            {
                self.flags.push(flag);
            } else {
                self.for_tests.push(word.clone());
            }
        }
    }

    pub fn value_of(&self, name: &str) -> Option<&str> {
        let flag = self.flags.iter().rfind(|flag| flag.name == name)?;
        Some(&flag.value)
    }

    /// Whether a switch is given, and not as one of Go's words for false.
    pub fn is_on(&self, name: &str) -> bool {
        let value = self.value_of(name);
        value.is_some_and(|value| !value.starts_with(['0', 'f', 'F']))
    }

    /// The flags of one kind, but for those that ctsel applies itself.
    pub fn flags(&self, kind: Kind) -> impl Iterator<Item = &Flag> {
        let flags = self.flags.iter().filter(move |flag| flag.kind == kind);
        flags.filter(|flag| !["C", "json", "run"].contains(&flag.name.as_str()))
    }

    /// `go`, in the folder that `-C` names.
    pub fn go(&self, project: &Project) -> Command {
        let mut command = project.tool(&["go"]);
        if let Some(folder) = self.value_of("C") {
            command.current_dir(folder);
        }
        command
    }

    /// One of Go's commands that build, with the user's build flags.
    pub fn command(&self, project: &Project, verb: &str) -> Command {
        let mut command = self.go(project);
        command.arg(verb);
        command.args(self.flags(Kind::Build).map(Flag::word));
        command
    }

    /// What names one of the packages to `go test`. Files that were named have no import path.
    pub fn words_for<'a>(&'a self, import_path: &'a str) -> Vec<&'a str> {
        if import_path == "command-line-arguments" {
            self.packages.iter().map(String::as_str).collect()
        } else {
            vec![import_path]
        }
    }
}

/// Splits as Go splits `GOFLAGS` and `-exec`: at spaces, but a word may stand in quotes as a whole.
pub(super) fn quoted_words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        text = text.trim_start();
        let parts = match text.chars().next() {
            None => return words,
            Some(quote @ ('"' | '\'')) => text[1..].split_once(quote),
            Some(_) => text.split_once(char::is_whitespace),
        };
        let (word, rest) = parts.unwrap_or((text, ""));
        words.push(word);
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The packages, the known flags, and the words for the tests.
    fn sorted(line: &str) -> [String; 3] {
        let words = line.split(' ').map(String::from).collect_vec();
        let arguments = Arguments::parse(&words);
        [
            arguments.packages.join(" "),
            arguments.flags.iter().map(Flag::word).join(" "),
            arguments.for_tests.join(" "),
        ]
    }

    #[test]
    fn arguments_are_sorted_as_go_sorts_them() {
        assert_eq!(
            sorted("-tags ./x --race a.test/b c -test.run=T --count 2"),
            ["a.test/b c", "-tags=./x -race=true -run=T -count=2", ""]
        );
        assert_eq!(
            sorted("./a -data ./b -v -live=1 word -short"),
            ["./a", "-v=true", "-data ./b -live=1 word -short"]
        );
        assert_eq!(
            sorted("-args -v ./a -test.skip S"),
            ["./...", "-skip=S", "-v ./a"]
        );
        assert_eq!(sorted("a -own -- -v"), ["a", "", "-own -- -v"]);
    }

    #[test]
    fn only_a_whole_word_is_quoted() {
        let words = quoted_words(" -run=a\\d '-ldflags=-s -w' b\"c\n");
        assert_eq!(words, ["-run=a\\d", "-ldflags=-s -w", "b\"c"]);
    }
}
