//! One time and one outcome for each test of a report, which may list many cases and tries of it.
//! The times add up, and the worst outcome counts: the readers have marked the failures that a retry
//! put right.

use std::collections::BTreeMap;

use ctsel_base::amount::Micros;

use super::join::Joined;
use super::naming::Rule;
use crate::index::Outcome;
use crate::index::history::Observation;
use crate::read::entry::{Entry, GO_ZERO, Report};

/// For each test, what each report says of it.
pub(super) type Observations = BTreeMap<String, Vec<Observation>>;

/// An entry, with the test that it was joined to.
struct Attempt<'a> {
    test: &'a str,
    rule: Rule,
    entry: &'a Entry,
}

/// Adds an observation for each test of a report. `joined` has the test of each of its entries.
pub(super) fn observe(report: &Report, joined: &[Joined], observations: &mut Observations) {
    let mut attempts: Vec<Attempt> = joined
        .iter()
        .zip(&report.entries)
        .map(|(joined, entry)| Attempt {
            test: &joined.test,
            rule: joined.rule,
            entry,
        })
        .collect();
    attempts.sort_by_key(|attempt| attempt.test);

    for of_test in attempts.chunk_by(|a, b| a.test == b.test) {
        let outcomes = of_test.iter().map(|attempt| attempt.entry.outcome);
        let observation = Observation {
            run: 0,
            time: time_of_test(of_test, report.zero),
            outcome: outcomes.max().unwrap_or(Outcome::Skipped),
        };
        observations
            .entry(of_test[0].test.to_owned())
            .or_default()
            .push(observation);
    }
}

/// The sum of the times, if there are any. `zero` is what the report's time of zero stands for.
fn time_of_test(attempts: &[Attempt], zero: Micros) -> Option<Micros> {
    let mut times = attempts
        .iter()
        .filter_map(|attempt| time_of_attempt(attempt, zero))
        .peekable();
    times.peek()?;

    match times.sum() {
        Micros(0) => Some(zero),
        total => Some(total.min(Micros::LONGEST_TEST)),
    }
}

fn time_of_attempt(attempt: &Attempt, zero: Micros) -> Option<Micros> {
    let time = attempt.entry.time?;
    let counted = match attempt.rule {
        // The file's time holds that of its cases already, so a zero among them stays zero.
        Rule::File => Micros(time.0 + attempt.entry.file_overhead.0),
        _ if time > Micros(0) => time,
        Rule::Go => GO_ZERO,
        _ => zero,
    };
    Some(counted)
}
