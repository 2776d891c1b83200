//! Times and shares. Both are whole numbers, so that sums are exact on every machine.

use std::fmt;
use std::str::FromStr;

use jiff::fmt::friendly::SpanParser;
use jiff::{SignedDuration, SpanRelativeTo};
use serde::{Deserialize, Serialize};

/// 365.25 days.
const SECONDS_IN_YEAR: i64 = 31_557_600;
/// 30.44 days.
const SECONDS_IN_MONTH: i64 = 2_630_016;

/// A time, in microseconds.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Micros(pub u64);

impl Micros {
    /// The longest time that one test may take: a year. No sum of such times overflows a cost.
    pub const LONGEST_TEST: Self = Self(366 * 86_400 * 1_000_000);

    /// The longest time that may be written, which leaves room to add to it.
    const LONGEST_WRITTEN: Self = Self(u64::MAX >> 2);

    /// Rounds to the nearest microsecond.
    pub fn from_seconds(seconds: f64) -> Self {
        Self((seconds * 1e6).round() as u64)
    }

    /// The time in seconds.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl std::iter::Sum for Micros {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        Self(times.fold(0, |sum, time| sum.saturating_add(time.0)))
    }
}

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = (self.0 + 500_000) / 1_000_000;
        match self.0 {
            0 => write!(f, "0s"),
            1..1_000 => write!(f, "{}us", self.0),
            1_000..1_000_000 => write!(f, "{:.1}ms", self.0 as f64 / 1e3),
            _ if seconds < 60 => write!(f, "{:.2}s", self.seconds()),
            _ if seconds < 3600 => write!(f, "{}m{:02}s", seconds / 60, seconds % 60),
            _ => {
                let minutes = (seconds + 30) / 60;
                write!(f, "{}h{:02}m", minutes / 60, minutes % 60)
            }
        }
    }
}

/// Reads a time above zero, such as `90s`, `1.5h`, `1h 30m` or `2 weeks`, in upper or lower case.
///
/// Larger units come first. Only the last may have a fraction, if it is hours or smaller.
impl FromStr for Micros {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some(duration) = parse_duration(&text.trim().to_lowercase()) else {
            return Err(format!(
                "`{text}` is not a time; write it like 90s, 1.5h or 1h30m"
            ));
        };

        let rounded = (duration.as_nanos() + 500) / 1000;
        match u64::try_from(rounded).map(Self) {
            Ok(Self(0)) => Err(format!("`{text}` leaves no time for any test")),
            Ok(time) if time <= Self::LONGEST_WRITTEN => Ok(time),
            _ => Err(format!("`{text}` is too long a time")),
        }
    }
}

/// Reads numbers with units, in lower case.
fn parse_duration(text: &str) -> Option<SignedDuration> {
    // Zero is the same in every unit.
    if text == "0" {
        return Some(SignedDuration::ZERO);
    }

    // jiff would also take signs and clock times, and would read `1,500s` as a second and a half.
    if text.contains(['+', '-', ':', ',']) {
        return None;
    }
    let span = SpanParser::new().parse_span(text).ok()?;
    if span.is_negative() {
        return None;
    }

    // With no date to count from, a year and a month have their mean lengths.
    let years = SignedDuration::from_secs(i64::from(span.get_years()) * SECONDS_IN_YEAR);
    let months = SignedDuration::from_secs(i64::from(span.get_months()) * SECONDS_IN_MONTH);
    let rest = span.years(0).months(0);
    let rest = rest.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Some(years + months + rest)
}

/// For serde: times as seconds.
pub mod as_seconds {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Micros;

    /// Writes a time as a number of seconds.
    pub fn serialize<S: Serializer>(time: &Micros, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_f64(time.seconds())
    }

    /// Reads a number of seconds.
    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Micros, D::Error> {
        f64::deserialize(input).map(Micros::from_seconds)
    }

    /// The same for a list of times.
    pub mod each {
        use super::{Deserialize, Deserializer, Micros, Serializer};

        /// Writes times as numbers of seconds.
        pub fn serialize<S: Serializer>(times: &[Micros], out: S) -> Result<S::Ok, S::Error> {
            out.collect_seq(times.iter().map(|time| time.seconds()))
        }

        /// Reads numbers of seconds.
        pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Micros>, D::Error> {
            let seconds = Vec::<f64>::deserialize(input)?;
            Ok(seconds.into_iter().map(Micros::from_seconds).collect())
        }
    }
}

/// A part of a whole, above 0% and at most 100%.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share {
    billionths: u64,
}

impl Share {
    /// 100%.
    pub const ALL: Self = Self {
        billionths: 1_000_000_000,
    };

    /// The share for a percentage, if it is above 0 and at most 100.
    pub fn percent(percent: f64) -> Option<Self> {
        let billionths = (percent * 1e7).round() as u64;
        (billionths > 0 && percent <= 100.0).then_some(Self { billionths })
    }

    /// This share of `whole`, rounded down.
    pub fn floor_of(self, whole: u64) -> u64 {
        let billionths = u128::from(whole) * u128::from(self.billionths);
        (billionths / u128::from(Self::ALL.billionths)) as u64
    }

    /// This share of `whole`, rounded up.
    pub fn ceil_of(self, whole: u64) -> u64 {
        let billionths = u128::from(whole) * u128::from(self.billionths);
        billionths.div_ceil(u128::from(Self::ALL.billionths)) as u64
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.billionths as f64 / 1e7)
    }
}

/// Reads a percentage, such as `95%`.
impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().strip_suffix('%');
        let percent = number.and_then(|number| number.trim().parse().ok());
        percent.and_then(Self::percent).ok_or_else(|| {
            format!("`{text}` is not a share; write one above 0% and at most 100%, like 95%")
        })
    }
}

/// Seconds since 1970.
pub fn now() -> Option<u64> {
    jiff::Timestamp::now().as_second().try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_parse_as_documented() {
        for (text, seconds) in [
            ("90s", 90.0),
            ("1.5h", 5400.0),
            ("1h30m", 5400.0),
            ("1h 30m", 5400.0),
            ("0.008s", 0.008),
            ("500ms", 0.5),
            ("7\u{b5}s", 0.000_007),
            ("10M", 600.0),
            (" 2 hours ", 7200.0),
            ("2d", 172_800.0),
            ("1 week 1day", 691_200.0),
            ("1month", 2_630_016.0),
            ("1y 1s", 31_557_601.0),
        ] {
            assert_eq!(text.parse(), Ok(Micros::from_seconds(seconds)), "{text}");
        }
    }

    #[test]
    fn a_time_that_cannot_be_used_is_refused_with_the_reason() {
        let not_times = [
            "", "60", "-1h", "+1h", "1h ago", "soon", "1e9", "1,500s", "1:30:00", "PT1H",
        ];
        for text in not_times {
            let error = text.parse::<Micros>().unwrap_err();
            assert!(error.contains("is not a time"), "{error}");
        }
        for text in ["0", "0s", "1ns"] {
            let error = text.parse::<Micros>().unwrap_err();
            assert!(error.contains("leaves no time"), "{error}");
        }
    }

    #[test]
    fn long_times_show_to_the_nearest_minute() {
        assert_eq!(Micros::from_seconds(3599.0).to_string(), "59m59s");
        assert_eq!(Micros::from_seconds(7170.0).to_string(), "2h00m");
    }

    #[test]
    fn shares_are_exact() {
        let share: Share = "7%".parse().unwrap();
        assert_eq!(share.floor_of(100), 7);
        assert_eq!(share.ceil_of(100), 7);
        assert_eq!(share.ceil_of(101), 8);

        for text in ["0%", "101%", "nan%", "-5%", "50"] {
            assert!(text.parse::<Share>().is_err(), "{text}");
        }
    }
}
