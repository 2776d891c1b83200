//! TOML, JSON, YAML and INI as one kind of tree, and the keys in which two trees differ.

use std::collections::BTreeMap;

use itertools::Itertools;
// Of the three formats' own trees, only this one keeps the order of its keys.
pub(super) use yaml_serde::{Mapping, Value};

pub(super) fn from_toml(text: &str) -> Option<Value> {
    toml::from_str(text).ok()
}

pub(super) fn from_json(text: &str) -> Option<Value> {
    if text.trim().is_empty() {
        return Some(Value::Null);
    }
    serde_json::from_str(text).ok().filter(Value::is_mapping)
}

pub(super) fn from_yaml(text: &str) -> Option<Value> {
    let value: Value = yaml_serde::from_str(text).ok()?;
    is_table_or_absent(&value).then_some(value)
}

/// Reads sections as Python's configparser does. Each value is the list of its lines.
pub(super) fn from_ini(text: &str) -> Option<Value> {
    let mut sections = Mapping::new();
    let mut section = Value::Null;
    let mut key = Value::Null;
    let mut key_indent = usize::MAX;

    for line in text.lines() {
        let mut content = line.trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        let indent = line.len() - line.trim_start().len();
        if indent <= key_indent {
            if let Some(header) = content.strip_prefix('[') {
                section = header.split_once(']')?.0.into();
                add_once(&mut sections, &section, Mapping::new().into())?;
                key_indent = usize::MAX;
                continue;
            }
            let (name, rest) = content.split_once(['=', ':'])?;
            (key, key_indent, content) = (name.trim().into(), indent, rest.trim());
            let keys = sections.get_mut(&section)?.as_mapping_mut()?;
            add_once(keys, &key, Value::Sequence(Vec::new()))?;
        }
        if !content.is_empty() {
            let lines = sections.get_mut(&section)?.get_mut(&key)?;
            lines.as_sequence_mut()?.push(content.into());
        }
    }
    Some(sections.into())
}

/// There is no answer if the table has the key already.
fn add_once(table: &mut Mapping, key: &Value, value: Value) -> Option<()> {
    table.insert(key.clone(), value).is_none().then_some(())
}

fn is_table_or_absent(value: &Value) -> bool {
    value.is_mapping() || value.is_null()
}

/// A value as text: a string as it is, nothing as empty, and anything else as JSON.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        _ => serde_json::to_string(value).unwrap_or_else(|_| format!("{value:?}")),
    }
}

/// The entries of a table. Any other value has none.
pub(super) fn entries(value: &Value) -> impl Iterator<Item = (String, &Value)> {
    let entries = value.as_mapping().into_iter().flatten();
    entries.map(|(key, value)| (text(key), value))
}

/// The items of a list. Nothing is an empty list, and any other value is a list of itself.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Sequence(items) => items,
        _ => std::slice::from_ref(value),
    }
}

/// The keys of two tables whose values differ.
pub(super) fn differing_keys(old: &Value, new: &Value) -> Vec<String> {
    let keys = entries(old).chain(entries(new)).map(|(key, _)| key);
    keys.unique().filter(|key| old[key] != new[key]).collect()
}

/// The same for two maps.
pub(super) fn differing<'a, K: Ord, V: PartialEq>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = &'a K> {
    let keys = old.keys().merge(new.keys()).dedup();
    keys.filter(|key| old.get(key) != new.get(key))
}

/// Whether a name is among some that spaces part. A closing `*` in those stands for any text.
pub(super) fn is_among(name: &str, patterns: &str) -> bool {
    let mut patterns = patterns.split_whitespace();
    patterns.any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    })
}

/// What some keys mean. For each level of the tree, it has the keys as [`is_among`] takes them.
pub(super) struct Rule<Meaning>(pub Meaning, pub &'static [&'static str]);

/// A key whose value differs.
pub(super) struct Difference<'a, Meaning> {
    /// The keys that lead to it.
    pub path: Vec<String>,
    /// That of the first rule for the key, if there is one.
    pub meaning: Option<Meaning>,
    pub old: &'a Value,
    pub new: &'a Value,
}

impl<Meaning> Difference<'_, Meaning> {
    /// The key as a user knows it.
    pub fn key(&self) -> String {
        self.path.join(".")
    }

    /// Its last part.
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }
}

/// The keys that differ. A table is looked into only as far as a rule leads.
pub(super) fn differences<'a, Meaning: Copy>(
    old: &'a Value,
    new: &'a Value,
    rules: &[Rule<Meaning>],
) -> Vec<Difference<'a, Meaning>> {
    let mut found = Vec::new();
    look_into(&[], old, new, rules, &mut found);
    found
}

fn look_into<'a, Meaning: Copy>(
    table: &[String],
    old: &'a Value,
    new: &'a Value,
    rules: &[Rule<Meaning>],
    found: &mut Vec<Difference<'a, Meaning>>,
) {
    for key in differing_keys(old, new) {
        let (old, new) = (&old[&key], &new[&key]);
        let path = [table, &[key]].concat();
        let leads_here = |Rule(_, levels): &&Rule<Meaning>| {
            let mut pairs = path.iter().zip(*levels);
            levels.len() >= path.len() && pairs.all(|(key, level)| is_among(key, level))
        };
        let leading = rules.iter().filter(leads_here).collect_vec();
        let own = leading.iter().find(|rule| rule.1.len() == path.len());

        let are_tables = is_table_or_absent(old) && is_table_or_absent(new);
        if own.is_none() && !leading.is_empty() && are_tables {
            look_into(&path, old, new, rules, found);
        } else {
            found.push(Difference {
                path,
                meaning: own.map(|rule| rule.0),
                old,
                new,
            });
        }
    }
}
