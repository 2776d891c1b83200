//! The rules file.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ctsel_base::amount::{Micros, Share};
use ctsel_base::error::{Error, Result};
use ctsel_base::open::read_text;
use ctsel_base::term::Term;
use ctsel_base::text::line_at;
use itertools::Itertools;
use serde::Deserialize;
use toml::{Spanned, Table, Value};

use super::dimensions::{self, Dimensions, names, weight};
use crate::glob::{Case, Glob};
use crate::logic::Expr;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    dimensions_file: Option<Spanned<PathBuf>>,
    #[serde(default)]
    dimensions: dimensions::Written,
    expire: Option<Spanned<Value>>,
    threshold: Option<Spanned<Value>>,
    #[serde(default)]
    most_failing: u64,
    #[serde(default)]
    exclude: Vec<Spanned<Table>>,
    #[serde(default)]
    feature: Vec<Spanned<WrittenFeature>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct WrittenFeature {
    name: String,
    tests: Spanned<Value>,
    threshold: Option<Spanned<Value>>,
    most_failing: Option<u64>,
    #[serde(default)]
    rule: Vec<Spanned<WrittenRule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    name: Option<String>,
    dimensions: Spanned<Value>,
    strength: Option<Spanned<usize>>,
    r#where: Option<Spanned<Table>>,
    #[serde(default)]
    exclude: Vec<Spanned<Table>>,
    risk: Option<Spanned<f64>>,
}

/// What must have passed before a release.
pub struct Rules {
    pub(super) path: PathBuf,
    pub(super) dimensions: Dimensions,
    pub(super) expire: Option<Duration>,
    /// Configurations that do not exist, each with its line.
    pub(super) exclusions: Vec<(u64, Expr)>,
    pub(super) features: Vec<Feature>,
    pub(super) rules: Vec<Rule>,
}

pub(super) struct Feature {
    pub name: String,
    pub tests: Vec<Glob>,
    pub threshold: Share,
    pub most_failing: u64,
}

pub(super) struct Rule {
    pub feature: usize,
    pub name: String,
    pub line: u64,
    pub dimensions: Vec<usize>,
    pub strength: usize,
    /// The configurations that it is about, if not all.
    pub condition: Option<Expr>,
    pub risk: f64,
}

fn share(written: &Value) -> Result<Share, String> {
    written
        .as_str()
        .ok_or(r#"write a share like "95%""#)?
        .parse()
}

fn globs(written: &Value) -> Result<Vec<Glob>, String> {
    let patterns = names(written)?;
    patterns
        .iter()
        .map(|pattern| Glob::new(pattern, Case::Sensitive))
        .collect()
}

fn age(written: &Value) -> Result<Duration, String> {
    const FORM: &str = r#"write an age like "30d""#;
    // In an age, `M` means months. `Micros` ignores letter case, and would read minutes.
    let text = written.as_str().ok_or(FORM)?.replace('M', "mo");
    let Micros(micros) = text.parse().map_err(|_| FORM)?;
    Ok(Duration::from_micros(micros))
}

/// A TOML file, for messages that name a line.
struct Source(PathBuf, String);

impl Source {
    fn parse<T: serde::de::DeserializeOwned>(path: &Path) -> Result<(Self, T)> {
        let source = Self(path.into(), read_text(path)?);
        let parsed = toml::from_str(&source.1)
            .map_err(|error| source.error(error.span().unwrap_or(0..0), error.message()))?;
        Ok((source, parsed))
    }

    fn line(&self, span: Range<usize>) -> u64 {
        line_at(self.1.as_bytes(), span.start)
    }

    fn error(&self, span: Range<usize>, cause: &str) -> Error {
        Error::input(
            &self.0,
            cause,
            format!("{} shows a rules file", Term::RulesExample),
        )
        .at_line(self.line(span))
    }

    fn read<T, R>(
        &self,
        written: &Spanned<T>,
        read: impl FnOnce(&T) -> Result<R, String>,
    ) -> Result<R> {
        read(written.get_ref()).map_err(|cause| self.error(written.span(), &cause))
    }

    fn optional<T, R>(
        &self,
        written: &Option<Spanned<T>>,
        read: impl FnOnce(&T) -> Result<R, String>,
    ) -> Result<Option<R>> {
        written
            .as_ref()
            .map(|written| self.read(written, read))
            .transpose()
    }

    fn add_dimensions(
        &self,
        written: &dimensions::Written,
        dimensions: &mut Dimensions,
    ) -> Result<()> {
        let mut in_order = written
            .iter()
            .sorted_by_key(|(_, value)| value.span().start);
        in_order.try_for_each(|(name, value)| {
            self.read(value, |value| dimensions.add(name, value.clone()))
        })
    }
}

impl Rules {
    /// Reads a rules file, and the file of dimensions that it names.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (source, file): (_, File) = Source::parse(path.as_ref())?;
        let mut dimensions = Dimensions::default();
        if let Some(name) = &file.dimensions_file {
            let other = path.as_ref().with_file_name("").join(name.get_ref());
            if !other.exists() {
                return Err(source.error(
                    name.span(),
                    &format!("there is no file `{}`", other.display()),
                ));
            }
            let (source, written) = Source::parse(&other)?;
            source.add_dimensions(&written, &mut dimensions)?;
        }
        source.add_dimensions(&file.dimensions, &mut dimensions)?;
        let expire = source.optional(&file.expire, age)?;
        let exclusion = |table: &Spanned<Table>| {
            Ok((
                source.line(table.span()),
                source.read(table, |table| condition(table, &dimensions))?,
            ))
        };
        let exclusions = file.exclude.iter().map(exclusion).collect::<Result<_>>()?;
        let mut rules = Self {
            path: path.as_ref().into(),
            dimensions,
            expire,
            exclusions,
            features: Vec::new(),
            rules: Vec::new(),
        };
        let threshold = source
            .optional(&file.threshold, share)?
            .unwrap_or(Share::ALL);
        for (span, feature) in file
            .feature
            .iter()
            .map(|feature| (feature.span(), feature.get_ref()))
        {
            if feature.rule.is_empty()
                || rules
                    .features
                    .iter()
                    .any(|other| other.name == feature.name)
            {
                return Err(source.error(
                    span,
                    "a feature needs a name of its own, and a [[feature.rule]]",
                ));
            }
            feature
                .rule
                .iter()
                .try_for_each(|rule| rules.add_rule(&source, rule))?;
            rules.features.push(Feature {
                name: feature.name.clone(),
                tests: source.read(&feature.tests, globs)?,
                threshold: source
                    .optional(&feature.threshold, share)?
                    .unwrap_or(threshold),
                most_failing: feature.most_failing.unwrap_or(file.most_failing),
            });
        }
        if rules.features.is_empty() {
            Err(source.error(0..0, "the file has no [[feature]]"))
        } else {
            Ok(rules)
        }
    }

    fn add_rule(&mut self, source: &Source, written: &Spanned<WrittenRule>) -> Result<()> {
        let (rule, known) = (written.get_ref(), &self.dimensions);
        let (patterns, dimensions) = source.read(&rule.dimensions, |value| {
            let patterns = Some(names(value)?)
                .filter(|names| !names.is_empty())
                .ok_or("a rule needs a dimension")?;
            let found: Vec<usize> = patterns
                .iter()
                .map(|name| known.matching(name))
                .flatten_ok()
                .try_collect()?;
            Ok((patterns, found.into_iter().unique().collect_vec()))
        })?;
        let strength = source.optional(&rule.strength, |&strength| {
            match (1..=dimensions.len()).contains(&strength) {
                true => Ok(strength),
                false => Err(format!(
                    "the strength must be from 1 to {}, the number of dimensions",
                    dimensions.len()
                )),
            }
        })?;
        let mut parts =
            Vec::from_iter(source.optional(&rule.r#where, |table| condition(table, known))?);
        for table in &rule.exclude {
            parts.push(!source.read(table, |table| condition(table, known))?);
        }
        self.rules.push(Rule {
            feature: self.features.len(),
            name: rule
                .name
                .clone()
                .unwrap_or_else(|| patterns.join(" \u{d7} ")),
            line: source.line(written.span()),
            strength: strength.unwrap_or(dimensions.len()),
            dimensions,
            condition: (!parts.is_empty()).then_some(Expr::All(parts)),
            risk: source
                .optional(&rule.risk, |risk| weight(*risk))?
                .unwrap_or(1.0),
        });
        Ok(())
    }

    /// Refuses a dimension or a value that the rules do not know.
    pub fn expect_known(&self, dimension: &str, value: &str) -> Result<()> {
        let known = self
            .dimensions
            .find(dimension)
            .and_then(|id| self.dimensions.all[id].find(value));
        known.map(drop).map_err(|cause| {
            Error::input(
                &self.path,
                cause,
                "correct the name, or add it to the dimensions",
            )
        })
    }
}

impl Feature {
    /// JUnit writes a test's folders with dots.
    pub fn has_test(&self, test: &str) -> bool {
        self.tests
            .iter()
            .any(|glob| glob.matches(test) || glob.matches(&test.replace('.', "/")))
    }
}

/// Every entry of the table must hold.
fn condition(table: &Table, dimensions: &Dimensions) -> Result<Expr, String> {
    let inner = |value: &Value| {
        let tables = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        let each = |table: &Value| {
            condition(
                table
                    .as_table()
                    .ok_or("`all`, `any` and `not` take tables like { os = \"linux\" }")?,
                dimensions,
            )
        };
        tables
            .iter()
            .map(each)
            .collect::<Result<Vec<Expr>, String>>()
    };
    let entry = |(key, value): (&String, &Value)| match &**key {
        "all" => inner(value).map(Expr::All),
        "any" => inner(value).map(Expr::Any),
        "not" => inner(value).map(|parts| !Expr::Any(parts)),
        name => {
            let id = dimensions.find(name)?;
            let mut marked = vec![false; dimensions.all[id].values.len()];
            for name in names(value)? {
                dimensions.all[id]
                    .matching(&name)?
                    .iter()
                    .for_each(|&value| marked[usize::from(value)] = true);
            }
            Ok(Expr::In(id, marked))
        }
    };
    table.iter().map(entry).try_collect().map(Expr::All)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_has_any_unit_from_seconds_to_years() {
        for (text, seconds) in [
            ("90m", 5400),
            ("30d", 2_592_000),
            ("1d 12h", 129_600),
            ("2 weeks", 1_209_600),
            ("3M", 7_890_048),
            ("1y", 31_557_600),
        ] {
            assert_eq!(
                age(&text.into()),
                Ok(Duration::from_secs(seconds)),
                "{text}"
            );
        }
    }

    #[test]
    fn an_age_needs_a_unit_and_is_not_negative() {
        for written in [30.into(), "30".into(), "-1d".into(), "soon".into()] {
            assert!(age(&written).is_err(), "{written}");
        }
    }
}
