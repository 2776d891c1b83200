//! Follows the events of `go test -json` as they come, and shows what a plain run would have shown.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

const PAUSE: Duration = Duration::from_millis(50);

/// How much of the events the user sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shown {
    Nothing,
    /// The packages' own lines, and those of the tests that failed.
    Failures,
    AllText,
    Json,
}

/// What a `go test` has told.
#[derive(Default)]
pub(super) struct Told {
    /// The events of the packages that have ended.
    pub report: Vec<u8>,
    /// The packages that passed without starting a test, as `TestMain` may decide.
    pub idle_packages: HashSet<String>,
    running: HashMap<String, Vec<Event>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: Action,
    /// The compiler's output has none.
    package: Option<String>,
    test: Option<String>,
    #[serde(default)]
    output: String,
    #[serde(skip)]
    line: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Pass,
    Skip,
    Fail,
    #[serde(other)]
    Other,
}

/// Reads a growing file until the sender of `is_growing` is dropped. A pipe would instead be held
/// open by whatever the tests leave running.
pub(super) fn follow(file: File, is_growing: Receiver<()>, shown: Shown) -> std::io::Result<Told> {
    let mut reader = BufReader::new(file);
    let mut told = Told::default();
    let mut line = Vec::new();

    let mut may_grow = true;
    while may_grow {
        may_grow = is_growing.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout);
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            told.add(std::mem::take(&mut line), shown);
        }
    }

    for events in told.running.values() {
        show(text_of(events, shown).as_bytes(), shown);
    }
    Ok(told)
}

impl Told {
    fn add(&mut self, line: Vec<u8>, shown: Shown) {
        let Ok(mut event) = serde_json::from_slice::<Event>(&line) else {
            return show(&line, shown);
        };
        if shown == Shown::Json {
            show(&line, shown);
            event.output.clear();
        }
        let Some(package) = event.package.clone() else {
            return show(event.output.as_bytes(), shown);
        };

        let verdict = event.test.is_none().then_some(event.action);
        event.line = line;
        self.running.entry(package.clone()).or_default().push(event);
        if let Some(verdict) = verdict.filter(|&action| action != Action::Other) {
            self.end_package(package, verdict, shown);
        }
    }

    fn end_package(&mut self, package: String, verdict: Action, shown: Shown) {
        let events = self.running.remove(&package).unwrap_or_default();
        show(text_of(&events, shown).as_bytes(), shown);
        if verdict == Action::Pass && events.iter().all(|event| event.test.is_none()) {
            self.idle_packages.insert(package);
        }
        for event in events {
            self.report.extend(event.line);
        }
    }
}

/// The text to show of one package's events. A test with no verdict was cut short, and is shown.
fn text_of(events: &[Event], shown: Shown) -> String {
    let tests_with = |wanted: &[Action]| -> HashSet<&String> {
        let ended = events.iter().filter(|event| wanted.contains(&event.action));
        ended.filter_map(|event| event.test.as_ref()).collect()
    };
    let passed = tests_with(&[Action::Pass, Action::Skip]);
    let failed = tests_with(&[Action::Fail]);

    let mut text = String::new();
    for event in events {
        let test = event.test.as_ref();
        let is_fine = test.is_some_and(|test| passed.contains(test) && !failed.contains(test));
        if !is_fine || shown == Shown::AllText {
            text += &event.output;
        }
    }
    text
}

fn show(text: &[u8], shown: Shown) {
    if shown != Shown::Nothing {
        // A closed pipe must not change how the tests count.
        let _ = std::io::stdout().write_all(text);
    }
}
