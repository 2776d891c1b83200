//! Times and shares. Both are whole numbers, so that sums are exact on every machine.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A time, in microseconds.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Micros(pub u64);

impl Micros {
    /// The longest time that one test may take: a year. No sum of such times overflows a cost.
    pub const LONGEST_TEST: Self = Self(366 * 86_400 * 1_000_000);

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
        let whole = (self.0 + 500_000) / 1_000_000;
        match self.0 {
            0 => write!(f, "0s"),
            1..1_000 => write!(f, "{}us", self.0),
            1_000..1_000_000 => write!(f, "{:.1}ms", self.0 as f64 / 1e3),
            _ if whole < 60 => write!(f, "{:.2}s", self.seconds()),
            _ if whole < 3600 => write!(f, "{}m{:02}s", whole / 60, whole % 60),
            _ => write!(
                f,
                "{}h{:02}m",
                (whole + 30) / 3600,
                (whole + 30) % 3600 / 60
            ),
        }
    }
}

impl FromStr for Micros {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Lower case also keeps `10M` from meaning ten months.
        let duration = humantime::parse_duration(&text.trim().to_lowercase())
            .map_err(|_| format!("`{text}` is not a time; write it like 90s, 1.5h or 1h30m"))?;
        match u64::try_from((duration.as_nanos() + 500) / 1000) {
            Ok(0) => Err(format!("`{text}` leaves no time for any test")),
            Ok(micros) if micros <= u64::MAX >> 2 => Ok(Self(micros)),
            _ => Err(format!("`{text}` is too long a time")),
        }
    }
}

/// For serde: times as seconds.
pub mod as_seconds {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Micros;

    pub fn serialize<S: Serializer>(time: &Micros, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_f64(time.seconds())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Micros, D::Error> {
        f64::deserialize(input).map(Micros::from_seconds)
    }

    pub mod each {
        use super::{Deserialize, Deserializer, Micros, Serializer};

        pub fn serialize<S: Serializer>(times: &[Micros], out: S) -> Result<S::Ok, S::Error> {
            out.collect_seq(times.iter().map(|time| time.seconds()))
        }

        pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Micros>, D::Error> {
            Ok(Vec::deserialize(input)?
                .into_iter()
                .map(Micros::from_seconds)
                .collect())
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

    pub fn floor_of(self, whole: u64) -> u64 {
        (u128::from(whole) * u128::from(self.billionths) / u128::from(Self::ALL.billionths)) as u64
    }

    pub fn ceil_of(self, whole: u64) -> u64 {
        (u128::from(whole) * u128::from(self.billionths)).div_ceil(Self::ALL.billionths.into())
            as u64
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.billionths as f64 / 1e7)
    }
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.trim()
            .strip_suffix('%')
            .and_then(|number| number.trim().parse().ok())
            .and_then(Self::percent)
            .ok_or_else(|| {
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
            ("0.008s", 0.008),
            ("10M", 600.0),
        ] {
            assert_eq!(text.parse(), Ok(Micros::from_seconds(seconds)), "{text}");
        }
        for text in ["", "60", "0s", "-1h", "soon", "1e9"] {
            assert!(text.parse::<Micros>().is_err(), "{text}");
        }
    }

    #[test]
    fn shares_are_exact() {
        let share: Share = "7%".parse().unwrap();
        assert_eq!(
            (share.floor_of(100), share.ceil_of(100), share.ceil_of(101)),
            (7, 7, 8)
        );
        for text in ["0%", "101%", "nan%", "-5%", "50"] {
            assert!(text.parse::<Share>().is_err(), "{text}");
        }
    }
}
