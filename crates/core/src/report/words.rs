//! How the reports spell dates, commits and shares.

use ctsel_base::text::percent;

const COMMIT_DIGITS: usize = 10;

/// A run's start, in UTC.
pub(super) fn date(timestamp: Option<u64>) -> String {
    let seconds = timestamp.and_then(|seconds| i64::try_from(seconds).ok());
    match seconds.map(jiff::Timestamp::from_second) {
        Some(Ok(timestamp)) => timestamp.strftime("%Y-%m-%d %H:%M").to_string(),
        _ => "undated".into(),
    }
}

/// The start of a commit's id, or nothing.
pub(super) fn short_commit(commit: Option<&str>) -> String {
    let digits = commit.unwrap_or_default().chars();
    digits.take(COMMIT_DIGITS).collect()
}

/// A share from 0 to 1, as a percentage.
pub(super) fn share(share: f64) -> String {
    percent((share * 1e6) as u64, 1_000_000)
}
