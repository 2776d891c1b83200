//! go.mod and go.sum.

use std::collections::{BTreeMap, BTreeSet};

use super::ManifestChange;
use crate::index::inputs::Ecosystem::Go;

pub(super) fn compare_module(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (directives(old)?, directives(new)?);
    let mut change = ManifestChange::default();
    for directive in old.symmetric_difference(&new) {
        match &directive[..] {
            ["retract" | "tool", ..] => {}
            ["require" | "exclude", module, ..] => change.add_package(Go, module),
            ["replace", module, .., target] => {
                change.add_package(Go, module);
                // The sources in a folder are recorded as files, and not as a package.
                if target.contains(['/', '\\']) || target.starts_with('.') {
                    change.add_setting(format!("replace {module}"));
                }
            }
            _ => change.add_setting(directive[0]),
        }
    }
    Some(change)
}

/// The words of each directive, from its verb on. Each line of a block gets the block's verb.
fn directives(text: &str) -> Option<BTreeSet<Vec<&str>>> {
    let mut directives = BTreeSet::new();
    let mut block = None;
    for line in text.lines() {
        let line = line.split("//").next()?.trim();
        if let Some(verb) = line.strip_suffix('(') {
            block = Some(verb.trim());
        } else if line == ")" {
            block.take()?;
        } else if !line.is_empty() && !line.ends_with("()") {
            let words = line
                .split_whitespace()
                .map(|word| word.trim_matches(['"', '`']));
            directives.insert(block.into_iter().chain(words).collect());
        }
    }
    block.is_none().then_some(directives)
}

/// go.mod chooses the versions, but before Go 1.17 it need not list them all. Then only a new sum
/// shows that a module has moved.
pub(super) fn compare_sums(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (sums(old)?, sums(new)?);
    let mut change = ManifestChange::default();
    for (archive, sum) in &new {
        let is_changed = match old.get(archive) {
            Some(old_sum) => old_sum != sum,
            None => archive.has_code(),
        };
        if is_changed {
            change.add_package(Go, archive.module);
        }
    }

    // The sums of older versions may go, but a module with none cannot be built.
    let (built_before, built_now) = (modules_with_code(&old), modules_with_code(&new));
    for module in built_before.difference(&built_now) {
        change.add_package(Go, module);
    }
    Some(change)
}

/// What a line of go.sum is about.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Archive<'a> {
    module: &'a str,
    version: &'a str,
}

impl Archive<'_> {
    /// Whether it is the module itself, and not only its go.mod.
    fn has_code(&self) -> bool {
        !self.version.ends_with("/go.mod")
    }
}

fn sums(text: &str) -> Option<BTreeMap<Archive<'_>, &str>> {
    let mut sums = BTreeMap::new();
    for line in text.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [module, version, sum] => {
                sums.insert(Archive { module, version }, sum);
            }
            _ => return None,
        }
    }
    Some(sums)
}

fn modules_with_code<'a>(sums: &BTreeMap<Archive<'a>, &str>) -> BTreeSet<&'a str> {
    let archives = sums.keys().filter(|archive| archive.has_code());
    archives.map(|archive| archive.module).collect()
}
