//! Which parameters differ between two configurations, once defaults, old names and references are taken into account.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ctsel_base::error::{Error, Result};
use ctsel_base::open::read_text;
use itertools::Itertools;

use super::file::{Configuration, Syntax};

/// How deep references are followed, as in Hadoop, and how long a value may grow by them.
const DEEPEST_REFERENCE: usize = 20;
const LONGEST_VALUE: usize = 1 << 20;

/// How parameters hang together.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Relations {
    /// The present name for each deprecated one.
    pub aliases: BTreeMap<String, String>,
    /// Pairs of parameters of which each bears on the other.
    pub dependencies: Vec<(String, String)>,
}

impl Relations {
    /// Reads files of pairs: two names a line, with a tab or a comma between. A table whose header has the columns
    /// `... Parameter A` and `... Parameter B`, as cDep writes it, does too.
    pub fn open(aliases: Option<&Path>, dependencies: Option<&Path>) -> Result<Self> {
        let read = |path: Option<&Path>| path.map_or(Ok(Vec::new()), pairs);
        Ok(Self {
            aliases: read(aliases)?.into_iter().collect(),
            dependencies: read(dependencies)?,
        })
    }

    pub(super) fn present_name<'a>(&'a self, name: &'a str) -> &'a str {
        let names = std::iter::successors(Some(name), |name| {
            self.aliases.get(*name).map(String::as_str)
        });
        names.take(DEEPEST_REFERENCE).last().unwrap_or(name)
    }
}

fn pairs(path: &Path) -> Result<Vec<(String, String)>> {
    let text = read_text(path)?;
    let rows = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#'));
    let mut rows = rows
        .map(|(line, number)| {
            (
                line.split(['\t', ',', ';'])
                    .map(|cell| cell.trim().trim_matches('"'))
                    .collect_vec(),
                number,
            )
        })
        .peekable();
    let column = |(cells, _): &(Vec<&str>, u64)| {
        cells
            .iter()
            .position(|cell| cell.to_lowercase().ends_with("parameter a"))
    };
    let first = rows
        .peek()
        .and_then(column)
        .inspect(|_| drop(rows.next()))
        .unwrap_or(0);
    let pair = |(cells, number): (Vec<&str>, u64)| match cells.get(first..first + 2) {
        Some([a, b]) if !a.is_empty() && !b.is_empty() => Ok((a.to_string(), b.to_string())),
        _ => Err(Error::input(
            path,
            "this line does not have two names",
            "write two names, with a tab between",
        )
        .at_line(number)),
    };
    rows.map(pair).collect()
}

/// A configuration over its defaults, by present names.
#[derive(Default)]
struct Effective(BTreeMap<String, Vec<String>>);

/// The `${name}` and `${name:-fallback}` in a value, each with its place, name and fallback.
fn references(value: &str) -> impl Iterator<Item = (std::ops::Range<usize>, &str, Option<&str>)> {
    value.match_indices("${").filter_map(|(start, _)| {
        let inside = value[start + 2..].split_once('}')?.0;
        let (name, fallback) = inside
            .split_once(':')
            .map_or((inside, None), |(name, rest)| {
                (name, Some(rest.strip_prefix('-').unwrap_or(rest)))
            });
        (!inside.contains("${")).then_some((start..start + inside.len() + 3, name, fallback))
    })
}

impl Effective {
    fn new(layers: [Option<&Configuration>; 2], relations: &Relations) -> Self {
        let mut all = BTreeMap::new();
        for layer in layers.into_iter().flatten() {
            let mut own: BTreeMap<String, Vec<String>> = BTreeMap::new();
            layer.values.iter().for_each(|(name, values)| {
                own.entry(relations.present_name(name).to_owned())
                    .or_default()
                    .extend(values.iter().cloned())
            });
            own.values_mut().for_each(Vec::dedup);
            all.extend(own);
        }
        Self(all)
    }

    /// A reference to something unknown stays as it is, for the program to fill in.
    fn expanded(&self, name: &str, relations: &Relations) -> Option<String> {
        let mut value = self.0.get(name)?.last()?.clone();
        for _ in 0..DEEPEST_REFERENCE {
            let (before, mut grown) = (value.clone(), 0);
            for (place, other, fallback) in references(&before).collect_vec().into_iter().rev() {
                let known = self
                    .0
                    .get(relations.present_name(other))
                    .and_then(|values| values.last())
                    .map(String::as_str);
                if let Some(text) = known.or(fallback).filter(|text| {
                    other != name && before.len() + grown + text.len() <= LONGEST_VALUE
                }) {
                    grown += text.len();
                    value.replace_range(place, text);
                }
            }
            if value == before {
                break;
            }
        }
        Some(value)
    }
}

/// The parameters that differ between two configurations.
pub struct Difference {
    pub(super) relations: Relations,
    sides: [Effective; 2],
    /// Each changed parameter, and how it changed, in words that show no value.
    pub(super) changed: BTreeMap<String, String>,
    /// That of the new configuration.
    #[doc(hidden)]
    pub syntax: Syntax,
}

impl Difference {
    /// From `old` to `new`, each over `defaults`. With no `old`, from the defaults; with neither, all of `new` is new.
    pub fn new(
        old: Option<&Configuration>,
        new: &Configuration,
        defaults: Option<&Configuration>,
        relations: Relations,
    ) -> Self {
        let sides = [old, Some(new)].map(|side| Effective::new([defaults, side], &relations));
        let is_set: BTreeSet<&str> = new
            .values
            .keys()
            .map(|name| relations.present_name(name))
            .collect();
        let (before, after) = (&sides[0].0, &sides[1].0);
        let differing = before
            .keys()
            .chain(after.keys())
            .filter(|name| before.get(*name) != after.get(*name));
        let how = |name: &String| {
            if !is_set.contains(&**name) {
                "removed"
            } else if before.contains_key(name) {
                "changed"
            } else {
                "added"
            }
        };
        let mut changed: BTreeMap<String, String> = differing
            .map(|name| (name.clone(), how(name).to_owned()))
            .collect();

        let referring = after.iter().flat_map(|(name, values)| {
            values
                .iter()
                .flat_map(|value| references(value))
                .map(move |(_, other, _)| (other, name))
        });
        let referring = referring
            .map(|(other, name)| (relations.present_name(other), name))
            .into_group_map();
        let mut unvisited = changed.keys().cloned().collect_vec();
        while let Some(other) = unvisited.pop() {
            for &name in referring
                .get(&*other)
                .into_iter()
                .flatten()
                .filter(|name| !changed.contains_key(**name))
                .collect_vec()
            {
                changed.insert(name.clone(), format!("refers to {other}"));
                unvisited.push(name.clone());
            }
        }
        Self {
            relations,
            sides,
            changed,
            syntax: new.syntax,
        }
    }

    /// The names of the changed parameters.
    pub fn changed(&self) -> impl Iterator<Item = &str> {
        self.changed.keys().map(String::as_str)
    }

    pub(crate) fn old_value(&self, name: &str) -> Option<String> {
        self.sides[0].expanded(name, &self.relations)
    }

    /// A parameter's new value, with its references filled in.
    #[doc(hidden)]
    pub fn new_value(&self, name: &str) -> Option<String> {
        self.sides[1].expanded(self.relations.present_name(name), &self.relations)
    }
}
