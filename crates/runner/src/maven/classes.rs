//! The project's compiled classes, as `Classes.java` describes them. Names are the JVM's own, as in
//! `shop/Tax$Rate`.

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Class {
    pub name: String,
    pub module: PathBuf,
    pub is_test_code: bool,
    pub is_enum: bool,
    /// The name of its source file, with no folder.
    pub source_name: Option<String>,
    pub supertypes: Vec<String>,
    /// The classes in its annotations, and those of its JUnit rules and extensions.
    pub annotations: Vec<String>,
    /// The classes in the declarations of its members.
    pub member_types: Vec<String>,
    /// The other classes that it names, such as those whose constants are inlined.
    pub mentions: Vec<String>,
    pub static_fields: Vec<String>,
    /// The names of files in its strings.
    pub file_names: Vec<String>,
    pub methods: Vec<Method>,
}

#[derive(Deserialize)]
pub(super) struct Method {
    /// With its signature.
    pub name: String,
    pub lines: Vec<u32>,
    /// Whether JaCoCo reports its lines.
    pub is_counted: bool,
    /// All classes that its declaration and its code name.
    pub classes: Vec<String>,
    /// Those that it names as in `Tax.class`, to be reflected on.
    pub literals: Vec<String>,
    /// The static fields that it reads or sets, as `Class.field`, and the stores outside the
    /// project that it uses, as `Class.`.
    pub fields: Vec<String>,
    /// The outside stores that it may fill.
    pub stores: Vec<String>,
}

/// A method, in the class that declares it.
#[derive(Clone, Copy)]
pub(super) struct Declared<'a> {
    pub class: &'a Class,
    pub method: &'a Method,
}

impl Class {
    pub fn package(&self) -> &str {
        package_of(&self.name)
    }
}

pub(super) fn package_of(class: &str) -> &str {
    class.rsplit_once('/').map_or("", |(package, _)| package)
}

/// Finds classes by name. Two modules may each have a class of one name, and then both count.
pub(super) struct Classes<'a> {
    pub all: &'a [Class],
    by_name: HashMap<&'a str, Vec<&'a Class>>,
}

impl<'a> Classes<'a> {
    pub fn new(all: &'a [Class]) -> Self {
        let mut by_name: HashMap<&str, Vec<&Class>> = HashMap::default();
        for class in all {
            by_name.entry(&class.name).or_default().push(class);
        }
        Self { all, by_name }
    }

    /// Empty for a class that is not the project's.
    pub fn named(&self, name: &str) -> &[&'a Class] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// Takes a class, a dot, and a method's name and signature.
    pub fn methods(&self, name: &str) -> Vec<Declared<'a>> {
        let (class, name) = name.split_once('.').unwrap_or_default();
        let mut found = Vec::new();
        for &class in self.named(class) {
            let method = class.methods.iter().find(|method| method.name == name);
            found.extend(method.map(|method| Declared { class, method }));
        }
        found
    }

    /// Code may name a static field by a subclass. This names it by the class that declares it.
    pub fn declared_field(&self, field: &str) -> String {
        let (owner, name) = field.split_once('.').unwrap_or_default();
        let declares = |class: &&Class| class.static_fields.iter().any(|own| own == name);
        if self.named(owner).iter().any(declares) {
            return field.to_owned();
        }
        let mut lineage = self.lineage([owner]).into_iter();
        let declaring = lineage.find(|class| self.named(class).iter().any(declares));
        format!("{}.{name}", declaring.unwrap_or(owner))
    }

    /// These classes and their supertypes.
    pub fn lineage<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<&'n str>
    where
        'a: 'n,
    {
        self.follow(names, |class| class.supertypes.iter().collect())
    }

    /// These classes, and all that `next` leads to from the project's own, nearest first.
    pub fn follow<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
        next: impl Fn(&'a Class) -> Vec<&'a String>,
    ) -> Vec<&'n str>
    where
        'a: 'n,
    {
        let mut seen = HashSet::default();
        let mut found: Vec<&str> = names
            .into_iter()
            .filter(|name| seen.insert(*name))
            .collect();
        let mut place = 0;
        while let Some(&name) = found.get(place) {
            for further in self.named(name).iter().flat_map(|class| next(class)) {
                if seen.insert(further) {
                    found.push(further);
                }
            }
            place += 1;
        }
        found
    }
}
