//! Dates as days since 1970, and timestamps as microseconds.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};

use super::formula::Formula;
use super::terms::{Sort, Term};
use crate::kind::Kind;

pub(super) const SECOND: i128 = 1_000_000;
pub(super) const DAY: i128 = 86_400 * SECOND;
/// The first day of the years 1 and 2024, and the last of 9999.
pub(super) const FIRST_DAY: i128 = -719_162;
pub(super) const USUAL_DAY: i128 = 19_723;
pub(super) const LAST_DAY: i128 = 2_932_896;
/// From one usual timestamp to the next, every part changes.
pub(super) const USUAL_STEP: i128 = DAY + 3660 * SECOND;
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
/// From the first of March of the year 0 to 1970.
const DAYS_BEFORE_1970: i128 = 719_468;

pub(super) fn parse(text: &str, kind: &Kind) -> Option<i128> {
    let moment = text
        .parse::<DateTime>()
        .ok()?
        .duration_since(EPOCH)
        .as_micros();
    Some(if *kind == Kind::Date {
        moment.div_euclid(DAY)
    } else {
        moment
    })
}

pub(super) fn spell(number: i128, kind: &Kind) -> String {
    let (unit, format) = match kind {
        Kind::Date => (DAY, "%F"),
        Kind::Time => (1, "%T%.f"),
        _ => (1, "%F %T%.f"),
    };
    EPOCH
        .saturating_add(SignedDuration::from_micros((number * unit) as i64))
        .strftime(format)
        .to_string()
}

/// The months of an interval as DuckDB writes it, and the rest.
pub(super) fn interval(text: &str) -> Option<(i128, i128)> {
    let (mut months, mut rest, mut words) = (0, 0, text.split(' '));
    while let Some(word) = words.next() {
        if word.contains(':') {
            let mut parts = word.trim_start_matches('-').split(':');
            let seconds = parts.try_fold(0.0, |sum, part| {
                Some(sum * 60.0 + part.parse::<f64>().ok()?)
            })?;
            rest += (if word.starts_with('-') {
                -seconds
            } else {
                seconds
            } * SECOND as f64)
                .round() as i128;
            continue;
        }
        match (
            word.parse::<i128>().ok()?,
            words.next()?.trim_end_matches('s'),
        ) {
            (count, "year") => months += 12 * count,
            (count, "month") => months += count,
            (count, _) => rest += count * DAY,
        }
    }
    Some((months, rest))
}

impl Formula<'_> {
    /// The first day of a month, which is counted from January of the year 0.
    pub fn first_of_month(&mut self, month: Term) -> Term {
        let terms = &mut self.terms;
        // In a year that starts in March, the leap day comes last.
        let from_march = terms.by(month, "-", 2);
        let (year, month) = (
            terms.by(from_march, "div", 12),
            terms.by(from_march, "mod", 12),
        );
        let [plain, fourth, hundredth, four_hundredth] =
            [("*", 365), ("div", 4), ("div", 100), ("div", 400)]
                .map(|(sign, by)| terms.by(year, sign, by));
        let within = [("*", 153), ("+", 2), ("div", 5)]
            .into_iter()
            .fold(month, |term, (sign, by)| terms.by(term, sign, by));
        let sum = terms.apply("+", Sort::Int, &[plain, fourth, four_hundredth, within]);
        let days = terms.apply("-", Sort::Int, &[sum, hundredth]);
        terms.by(days, "-", DAYS_BEFORE_1970)
    }

    /// The month that a day lies in.
    pub fn month_of(&mut self, day: Term) -> Term {
        let month = self.terms.unknown("month", Sort::Int, &[day]);
        let next = self.terms.by(month, "+", 1);
        let (first, end) = (self.first_of_month(month), self.first_of_month(next));
        [
            self.terms.test("<=", first, day),
            self.terms.test("<", day, end),
        ]
        .into_iter()
        .for_each(|fact| self.attach(month, fact));
        month
    }

    /// So many months later, on the same day of the month or else on its last.
    pub fn add_months(&mut self, moment: Term, months: i128) -> Term {
        let day = self.terms.by(moment, "div", DAY);
        let month = self.month_of(day);
        let [own, first, end] = [0, months, months + 1]
            .map(|later| self.terms.by(month, "+", later))
            .map(|month| self.first_of_month(month));
        let terms = &mut self.terms;
        let (shift, left) = (
            terms.apply("-", Sort::Int, &[first, own]),
            terms.apply("-", Sort::Int, &[end, day]),
        );
        let (fits, to_last) = (terms.test("<", shift, left), terms.by(left, "-", 1));
        let days = terms.choice(fits, shift, to_last);
        let later = terms.by(days, "*", DAY);
        terms.apply("+", Sort::Int, &[moment, later])
    }

    /// How many whole `unit`s have passed at a moment, since some start of one.
    pub fn units(&mut self, unit: &str, moment: Term) -> Option<Term> {
        let (months, length) = length_of(unit)?;
        let mut count = self.terms.by(moment, "div", length);
        if months > 0 {
            let month = self.month_of(count);
            count = self.terms.by(month, "div", months);
        }
        Some(count)
    }

    /// The start of the `unit` that a moment lies in.
    pub fn truncated(&mut self, unit: &str, moment: Term) -> Option<Term> {
        let ((months, length), mut count) = (length_of(unit)?, self.units(unit, moment)?);
        if months > 0 {
            let month = self.terms.by(count, "*", months);
            count = self.first_of_month(month);
        }
        Some(self.terms.by(count, "*", length))
    }

    /// The number of the year, of the month within it, and so on.
    pub fn part(&mut self, unit: &str, moment: Term) -> Option<Term> {
        if let "dayofweek" | "isodow" = unit {
            // 1970 began on a Thursday.
            let first = i128::from(unit == "isodow");
            let steps = [("div", DAY), ("+", 4 - first), ("mod", 7), ("+", first)];
            return Some(
                steps
                    .into_iter()
                    .fold(moment, |term, (sign, by)| self.terms.by(term, sign, by)),
            );
        }
        let count = self.units(unit, moment)?;
        let (cycle, first) = match unit {
            "year" => return Some(count),
            "day" => {
                let month = self.month_of(count);
                let first = self.first_of_month(month);
                let within = self.terms.apply("-", Sort::Int, &[count, first]);
                return Some(self.terms.by(within, "+", 1));
            }
            "quarter" => (4, 1),
            "month" => (12, 1),
            "hour" => (24, 0),
            _ => (60, 0),
        };
        let within = self.terms.by(count, "mod", cycle);
        Some(self.terms.by(within, "+", first))
    }
}

/// The months of a unit, and the length of it or of its days.
pub(super) fn length_of(unit: &str) -> Option<(i128, i128)> {
    let units = [
        ("year", (12, DAY)),
        ("quarter", (3, DAY)),
        ("month", (1, DAY)),
        ("day", (0, DAY)),
        ("hour", (0, 3600 * SECOND)),
        ("minute", (0, 60 * SECOND)),
        ("second", (0, SECOND)),
    ];
    units
        .into_iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(unit.trim_end_matches('s')))
        .map(|it| it.1)
}
