//! Which jars of its JVM a test depends on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ctsel_core::index::inputs::{Ecosystem, Input, Package};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::classes::package_of;
use super::layout::Layout;
use super::trace::{Fork, Kind, LoadedJar};

/// The starts of the groups of JUnit's own jars, which poms leave to its engine to bring.
const JUNIT: &[&str] = &[
    "org.junit.",
    "org.opentest4j:",
    "org.apiguardian:",
    "junit:",
];

struct Jar<'a> {
    inputs: Vec<Input>,
    /// `None` if no class of it was loaded.
    loaded: Option<&'a LoadedJar>,
    /// Whether no pom names it, so that any other jar may decide its version.
    is_transitive: bool,
}

/// The jars of one JVM.
pub(super) struct Libraries<'a> {
    jars: Vec<Jar<'a>>,
    by_package: HashMap<&'a str, Vec<usize>>,
    /// Those that every test depends on. One that is never loaded may act by being there.
    common: BTreeSet<usize>,
}

impl<'a> Libraries<'a> {
    pub fn new(layout: &Layout, fork: &Fork<'a>) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        // A later report of a jar has all of the earlier ones.
        let reports = fork.jars.iter().map(|&jar| (&jar.path, jar));
        let reports: HashMap<&PathBuf, &LoadedJar> = reports.collect();
        let loaded = reports.into_values().map(|jar| (real(&jar.path), jar));
        let loaded: HashMap<PathBuf, &LoadedJar> = loaded.collect();
        let poms = layout.modules.iter().map(|module| module.join("pom.xml"));
        let poms = poms
            .filter_map(|pom| std::fs::read_to_string(pom).ok())
            .join("");

        let mut libraries = Self {
            jars: Vec::new(),
            by_package: HashMap::default(),
            common: BTreeSet::new(),
        };
        for path in fork.jvm.code().filter(|path| path.is_file()).unique() {
            let repository = fork.jvm.repository.as_deref();
            let package = repository.and_then(|repository| package_at(repository, &path));
            let is_transitive = package.as_ref().is_some_and(|own| !is_named(own, &poms));
            let inputs = match package {
                Some(package) => vec![Input::Package(package)],
                None => layout.inputs_of(Kind::Read, &path),
            };
            libraries.add(Jar {
                inputs,
                loaded: loaded.get(&real(&path)).copied(),
                is_transitive,
            });
        }

        let is_common = |jar: &Jar| jar.loaded.is_none_or(|loaded| loaded.is_common);
        let common = libraries.jars.iter().positions(is_common).collect();
        libraries.common = libraries.with_their_needs(common);
        libraries
    }

    fn add(&mut self, jar: Jar<'a>) {
        for package in jar.loaded.iter().flat_map(|loaded| &loaded.defines) {
            let places = self.by_package.entry(package).or_default();
            places.push(self.jars.len());
        }
        self.jars.push(jar);
    }

    /// The inputs of a test whose code names these classes.
    pub fn inputs_of(&self, classes: &HashSet<&str>) -> impl Iterator<Item = &Input> {
        let packages = classes.iter().map(|class| package_of(class));
        let named = packages.filter_map(|package| self.by_package.get(package));
        let mut used = self.with_their_needs(named.flatten().copied().collect());
        if used.iter().any(|&place| self.jars[place].is_transitive) {
            used.extend(0..self.jars.len());
        }
        used.extend(&self.common);
        used.into_iter().flat_map(|place| &self.jars[place].inputs)
    }

    pub fn all_inputs(&self) -> impl Iterator<Item = &Input> {
        self.jars.iter().flat_map(|jar| &jar.inputs)
    }

    fn with_their_needs(&self, mut waiting: Vec<usize>) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        while let Some(place) = waiting.pop() {
            if found.insert(place)
                && let Some(loaded) = self.jars[place].loaded
            {
                let named = loaded.names.iter().map(String::as_str);
                waiting.extend(named.filter_map(|name| self.by_package.get(name)).flatten());
            }
        }
        found
    }
}

/// A repository keeps a jar in the folders of its group, then its artifact, then its version.
fn package_at(repository: &Path, jar: &Path) -> Option<Package> {
    let folders = jar.strip_prefix(repository).ok()?.parent()?;
    let folders: Vec<&str> = folders.iter().filter_map(|part| part.to_str()).collect();
    let [group @ .., artifact, version] = folders.as_slice() else {
        return None;
    };
    Some(Package {
        ecosystem: Ecosystem::Maven,
        name: format!("{}:{artifact}", group.join(".")),
        version: (*version).to_owned(),
    })
}

fn is_named(package: &Package, poms: &str) -> bool {
    let artifact = package.name.rsplit(':').next().unwrap_or_default();
    JUNIT.iter().any(|group| package.name.starts_with(group))
        || poms.contains(&format!("<artifactId>{artifact}</artifactId>"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jar_is_named_by_its_folders_in_the_repository() {
        let jar = Path::new("/m2/org/ow2/asm/asm-tree/9.4/asm-tree-9.4.jar");
        let package = package_at(Path::new("/m2"), jar).unwrap();
        assert_eq!(package.name, "org.ow2.asm:asm-tree");
        assert_eq!(package.version, "9.4");
        assert_eq!(package_at(Path::new("/other"), jar), None);
    }
}
