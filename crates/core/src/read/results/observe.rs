//! One time and one outcome for each test of a report, which may list many cases of it, and several
//! tries of each case.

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
    // The sort is stable, so the tries of a case stay in their order.
    attempts.sort_by_key(|attempt| (attempt.test, &attempt.entry.class, &attempt.entry.name));

    for of_test in attempts.chunk_by(|a, b| a.test == b.test) {
        let outcomes = of_test.chunk_by(is_same_case).map(outcome_of_case);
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

fn is_same_case(a: &Attempt, b: &Attempt) -> bool {
    a.entry.class == b.entry.class && a.entry.name == b.entry.name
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

/// The worst outcome of the tries, but a failure and a pass of the same case are flaky.
fn outcome_of_case(tries: &[Attempt]) -> Outcome {
    // In a file, two cases may well have one title.
    let are_retries = tries[0].rule != Rule::File;

    let mut outcome = tries[0].entry.outcome;
    for later in &tries[1..] {
        let better = outcome.min(later.entry.outcome);
        let worse = outcome.max(later.entry.outcome);
        let has_passed = matches!(better, Outcome::Passed | Outcome::Flaky);
        outcome = if are_retries && has_passed && worse == Outcome::Failed {
            Outcome::Flaky
        } else {
            worse
        };
    }
    outcome
}
