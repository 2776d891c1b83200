//! pom.xml.
//!
//! A dependency's version is a package. One that comes or goes is also a setting, since a jar can act
//! just by being on the class path.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ctsel_base::xml::{self, Step};
use itertools::Itertools;

use super::ManifestChange;
use super::tree::{self, is_among};
use crate::index::inputs::Ecosystem::Maven;

const DESCRIPTIONS: &str = "ciManagement contributors description developers \
    distributionManagement inceptionYear issueManagement licenses mailingLists name organization \
    reporting scm url";
/// The plugins of linters, documents and releases.
const IDLE_PLUGINS: &str = "apache-rat-plugin central-publishing-maven-plugin fmt-maven-plugin \
    formatter-maven-plugin japicmp-maven-plugin maven-changes-plugin maven-checkstyle-plugin \
    maven-deploy-plugin maven-gpg-plugin maven-javadoc-plugin maven-pmd-plugin \
    maven-project-info-reports-plugin maven-release-plugin maven-scm-publish-plugin \
    maven-site-plugin maven-source-plugin nexus-staging-maven-plugin sonar-maven-plugin \
    spotbugs-maven-plugin spotless-maven-plugin versions-maven-plugin";
const IDLE_PROPERTIES: &str = "checkstyle.* gpg.* maven.javadoc.* pmd.* \
    project.build.outputTimestamp sonar.* spotbugs.* spotless.*";
/// Plugins and parents that write the project's own data into its resources or sources.
const BAKING_ARTIFACTS: &str =
    "templating-maven-plugin spring-boot-maven-plugin spring-boot-starter-parent";

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Element {
    name: String,
    attributes: BTreeSet<(String, String)>,
    text: String,
    children: Vec<Element>,
}

impl Element {
    /// The root of a document, without the plugins that have no part in testing.
    fn read(text: &str) -> Option<Self> {
        if text.trim().is_empty() {
            return Some(Self::default());
        }
        let mut open = vec![Self::default()];
        let walked = xml::walk(Path::new("pom.xml"), text.as_bytes(), |step| {
            match step {
                Step::Open(name, element) => open.push(Self {
                    name: name.to_owned(),
                    attributes: element.all()?.into_iter().collect(),
                    ..Self::default()
                }),
                Step::Text(text) => {
                    if let Some(element) = open.last_mut() {
                        element.text += text;
                    }
                }
                Step::Close(_) => {
                    if let (Some(closed), Some(parent)) = (open.pop(), open.last_mut()) {
                        parent.adopt(closed);
                    }
                }
            }
            Ok(())
        });
        walked.ok()?;
        open.pop()?.children.pop()
    }

    fn adopt(&mut self, mut child: Self) {
        child.text = child.text.trim().to_owned();
        let is_idle = match child.name.as_str() {
            "plugin" => is_among(child.text_of("artifactId"), IDLE_PLUGINS),
            "plugins" | "pluginManagement" | "build" => child.children.is_empty(),
            _ => false,
        };
        // The parts of these have no order.
        if is_among(&child.name, "dependency exclusion parent plugin") {
            child.children.sort();
        }
        if !is_idle {
            self.children.push(child);
        }
    }

    fn children_named(&self, name: &str) -> Vec<&Self> {
        let children = self.children.iter();
        children.filter(|child| child.name == name).collect()
    }

    fn text_of(&self, child: &str) -> &str {
        let children = self.children_named(child);
        children.first().map_or("", |child| &child.text)
    }

    /// Itself, and all that it holds at any depth.
    fn all(&self) -> Vec<&Self> {
        let below = self.children.iter().flat_map(Self::all);
        [self].into_iter().chain(below).collect()
    }

    /// The names of the children that differ in `other`.
    fn differing<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        let children = self.children.iter().chain(&other.children);
        let names = children.map(|child| child.name.as_str()).unique();
        names.filter(|name| self.children_named(name) != other.children_named(name))
    }

    /// `group:artifact`, for a project or a dependency.
    fn package_name(&self) -> String {
        format!("{}:{}", self.text_of("groupId"), self.text_of("artifactId"))
    }

    /// Whether resources or sources are made from templates, which may name any value of the file.
    fn bakes_values_in(&self) -> bool {
        self.all()
            .iter()
            .any(|element| match element.name.as_str() {
                "filtering" => element.text != "false",
                "artifactId" => is_among(&element.text, BAKING_ARTIFACTS),
                _ => false,
            })
    }

    /// Whether the build refers to a value whose name starts so.
    fn refers_to(&self, name: &str) -> bool {
        let reference = format!("${{{name}");
        let mut parts = self.children.iter();
        parts.any(|part| !is_among(&part.name, DESCRIPTIONS) && part.holds(&reference))
    }

    fn holds(&self, text: &str) -> bool {
        let mut values = self.attributes.iter().map(|(_, value)| value);
        self.text.contains(text)
            || values.any(|value| value.contains(text))
            || self.children.iter().any(|child| child.holds(text))
    }

    /// Whether another file has a part in the build, and may use this one's values.
    fn has_relatives(&self) -> bool {
        self.text_of("packaging") == "pom" || !self.children_named("parent").is_empty()
    }
}

/// A pom.xml, with the versions of its jars apart from the rest.
struct Pom {
    project: Element,
    /// For each jar, the versions as they are written.
    versions: BTreeMap<String, Vec<String>>,
}

impl Pom {
    fn read(text: &str) -> Option<Self> {
        let mut project = Element::read(text)?;
        let mut versions = BTreeMap::new();
        take_versions(&mut project, &mut versions);
        Some(Self { project, versions })
    }

    fn properties(&self) -> BTreeMap<&str, &str> {
        let tables = self.project.children_named("properties").into_iter();
        let properties = tables.flat_map(|table| &table.children);
        properties.map(|own| (&*own.name, &*own.text)).collect()
    }

    /// The jars whose versions refer to a value.
    fn jars_using(&self, name: &str) -> Vec<&String> {
        let reference = format!("${{{name}}}");
        let mut jars = Vec::new();
        for (jar, versions) in &self.versions {
            if versions.iter().any(|version| version.contains(&reference)) {
                jars.push(jar);
            }
        }
        jars
    }

    /// Whether a value may go into anything but the versions of jars.
    fn uses(&self, name: &str) -> bool {
        self.project.bakes_values_in() || self.project.refers_to(name)
    }
}

/// Moves the versions of the project's own dependencies out of the tree. A bill of materials keeps
/// its version, which stands for those of other jars, and so does a jar whose name is not plain.
fn take_versions(element: &mut Element, versions: &mut BTreeMap<String, Vec<String>>) {
    for child in &mut element.children {
        if is_among(
            &child.name,
            "dependencies dependencyManagement profiles profile",
        ) {
            take_versions(child, versions);
        }
        let name = child.package_name();
        if child.name == "dependency" && child.text_of("type") != "pom" && !name.contains('$') {
            let version = child.children.iter_mut().find(|own| own.name == "version");
            let version = version.map(|own| std::mem::take(&mut own.text));
            versions.entry(name).or_default().extend(version);
        }
    }
}

pub(super) fn compare(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (Pom::read(old)?, Pom::read(new)?);
    let mut change = ManifestChange::default();
    for jar in tree::differing(&old.versions, &new.versions) {
        change.add_package(Maven, jar);
    }
    for name in tree::differing(&old.properties(), &new.properties()) {
        add_property(&mut change, name, &new);
    }

    for key in old.project.differing(&new.project) {
        let names = [format!("project.{key}"), format!("pom.{key}")];
        let is_unused = |name: &String| !new.uses(name) && new.jars_using(name).is_empty();
        let is_unused = names.iter().all(is_unused);
        match key {
            "properties" => {}
            "version" if is_unused && !new.project.has_relatives() => {
                change.add_package(Maven, &new.project.package_name());
            }
            _ if is_unused && is_among(key, DESCRIPTIONS) => {}
            _ => change.add_setting(key),
        }
    }
    Some(change)
}

/// Plugins read properties that the file never refers to, so only a few are known to be no setting.
fn add_property(change: &mut ManifestChange, name: &str, pom: &Pom) {
    let jars = pom.jars_using(name);
    for jar in &jars {
        change.add_package(Maven, jar);
    }
    let is_version = !jars.is_empty() && !pom.project.has_relatives();
    if pom.uses(name) || !(is_version || is_among(name, IDLE_PROPERTIES)) {
        change.add_setting(format!("properties.{name}"));
    }
}
