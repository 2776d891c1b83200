//! Divides the time of a process between its one test and the start of the program.
//!
//! Go reports a test's time in hundredths of a second, and leaves out its parallel subtests. The
//! time of the process less the fastest start is finer, but as unsteady as `TestMain`. So that
//! difference counts only as far as the reported time allows it.

use ctsel_base::amount::Micros;
use ctsel_core::read::results::time_of;

/// Half of the step in which Go reports times.
const ROUNDING: u64 = 5_000;

/// What is known about the time of one process.
pub(super) struct Timing {
    process: u64,
    /// The least and the most that the test itself took, by Go's report.
    least: u64,
    most: u64,
}

impl Timing {
    /// `output` is what the process printed with `-test.v`.
    pub fn of(function: &str, process: Micros, output: &str) -> Self {
        let reported = reported_times(function, output);
        let slack = ROUNDING * reported.len() as u64;
        let sum: u64 = reported.iter().map(|time| time.0).sum();
        let is_whole = !reported.is_empty() && !output.contains(&format!("=== PAUSE {function}/"));
        Self {
            process: process.0,
            least: sum.saturating_sub(slack),
            most: if is_whole { sum + slack } else { u64::MAX },
        }
    }
}

/// The times of one package.
pub(super) struct Times {
    /// Starting and ending the program, with `init` and `TestMain`.
    pub start: Micros,
    /// Each test's own.
    pub tests: Vec<Micros>,
}

/// `idle` is the time of a process that ran no test.
pub(super) fn divide(idle: Micros, timings: &[Timing]) -> Times {
    let longest_starts = timings
        .iter()
        .map(|one| one.process.saturating_sub(one.least));
    let fastest_start = longest_starts.fold(idle.0, u64::min);

    let mut tests = Vec::new();
    let mut starts = vec![idle.0];
    for timing in timings {
        let beyond_start = timing.process.saturating_sub(fastest_start);
        let own = beyond_start.clamp(timing.least, timing.most).max(1);
        tests.push(Micros(own));
        starts.push(timing.process.saturating_sub(own));
    }

    starts.sort_unstable();
    let start = Micros(starts[(starts.len() - 1) / 2]);
    Times { start, tests }
}

/// The times in lines like `--- PASS: TestName (0.25s)`. `-count` makes several.
fn reported_times(function: &str, output: &str) -> Vec<Micros> {
    let mut times = Vec::new();
    for verdict in ["PASS", "FAIL"] {
        for rest in output
            .split(&format!("--- {verdict}: {function} ("))
            .skip(1)
        {
            let seconds = rest
                .split_once("s)")
                .and_then(|(text, _)| text.parse().ok());
            times.extend(seconds.and_then(time_of));
        }
    }
    times
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unsteady_start_does_not_count_for_a_test() {
        let timing = |process, output| Timing::of("T", Micros(process), output);
        let times = divide(
            Micros(400_000),
            &[
                timing(402_000, "--- PASS: T (0.00s)"),
                timing(900_000, "--- FAIL: T (0.10s)"),
                timing(700_000, "=== PAUSE T/a\n--- PASS: T (0.00s)"),
            ],
        );
        assert_eq!(times.start, Micros(400_000));
        assert_eq!(times.tests, [2_000, 105_000, 300_000].map(Micros));
    }
}
