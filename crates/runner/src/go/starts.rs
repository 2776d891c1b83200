//! Divides the chosen tests among as few starts of `go test` as will do.

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::packages::{function_of, package_of};
use crate::batch::{batches, fits};
use crate::test::Test;

/// One `go test`. It runs each of the functions in each of the packages that has it.
#[derive(Default)]
pub(super) struct Start<'a> {
    pub packages: Vec<&'a str>,
    pub functions: IndexSet<&'a str>,
    /// The other functions of its packages, which must not run.
    unwanted: HashSet<&'a str>,
}

impl<'a> Start<'a> {
    /// For some tests of one package. `all` holds every test of that package.
    fn new(tests: &[&'a Test], all: &[&'a Test]) -> Self {
        let functions: IndexSet<&str> = tests.iter().map(|test| function_of(test)).collect();
        let others = all.iter().map(|test| function_of(test));
        Self {
            packages: vec![package_of(tests[0])],
            unwanted: others.filter(|name| !functions.contains(name)).collect(),
            functions,
        }
    }

    fn can_join(&self, other: &Self) -> bool {
        let clashes = |one: &Self, other: &Self| {
            let mut functions = one.functions.iter();
            functions.any(|function| other.unwanted.contains(function))
        };
        let words = self.words().chain(other.words());
        fits(words.map(|word| word.len())) && !clashes(other, self) && !clashes(self, other)
    }

    fn join(&mut self, other: Self) {
        self.packages.extend(other.packages);
        self.functions.extend(other.functions);
        self.unwanted.extend(other.unwanted);
    }

    fn words(&self) -> impl Iterator<Item = &&'a str> {
        self.packages.iter().chain(&self.functions)
    }
}

/// The packages come in the order of their first tests. `-run` holds for all packages of a start, so
/// each joins the first start in which no name is wanted in one package and unwanted in another.
pub(super) fn by_packages<'a>(chosen: &[&'a Test], listed: &'a [Test]) -> Vec<Start<'a>> {
    let all = by_package(listed.iter());
    let mut starts: Vec<Start> = Vec::new();
    for (package, tests) in by_package(chosen.iter().copied()) {
        for batch in batches(&tests, |test| function_of(test).len()) {
            let own = Start::new(batch, &all[package]);
            match starts.iter_mut().find(|start| start.can_join(&own)) {
                Some(start) => start.join(own),
                None => starts.push(own),
            }
        }
    }
    starts
}

/// A test program runs its tests in the order of the listing, so any step back takes a new start.
pub(super) fn in_exact_order<'a>(chosen: &[&'a Test], listed: &'a [Test]) -> Vec<Start<'a>> {
    let position: HashMap<&String, usize> = listed.iter().map(|test| &test.name).zip(0..).collect();
    let goes_on = |one: &&Test, next: &&Test| {
        package_of(one) == package_of(next) && position[&one.name] < position[&next.name]
    };

    let mut starts = Vec::new();
    for tests in chosen.chunk_by(goes_on) {
        for batch in batches(tests, |test| function_of(test).len()) {
            starts.push(Start::new(batch, &[]));
        }
    }
    starts
}

fn by_package<'a>(tests: impl Iterator<Item = &'a Test>) -> IndexMap<&'a str, Vec<&'a Test>> {
    let mut packages: IndexMap<&str, Vec<&Test>> = IndexMap::new();
    for test in tests {
        packages.entry(package_of(test)).or_default().push(test);
    }
    packages
}
