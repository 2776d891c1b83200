//! Tells a runner which of its tests to run, and keeps track of what it has listed.

use std::cell::{Cell, LazyCell, RefCell};

use ctsel_base::error::{Error, Result};
use ctsel_base::text::{counted, printable, suggestion};
use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use crate::environment::Differences;
use crate::family::family_of;
use crate::order;
use crate::run_note::RunNote;
use crate::settings::Settings;
use crate::share::Share;
use crate::test::Test;

/// Chooses for one run of a plan.
pub(crate) struct Chooser<'a> {
    pub share: &'a Share<'a>,
    settings: &'a Settings,
    /// Found when the first tests have been listed.
    differences: LazyCell<Differences<'a>, &'a dyn Fn() -> Differences<'a>>,
    tell: &'a dyn Fn(RunNote),
    listed: RefCell<IndexSet<String>>,
    chosen: RefCell<IndexMap<String, Test>>,
    is_listing_closed: Cell<bool>,
}

impl<'a> Chooser<'a> {
    pub fn new(
        share: &'a Share,
        settings: &'a Settings,
        find_differences: &'a dyn Fn() -> Differences<'a>,
        tell: &'a dyn Fn(RunNote),
    ) -> Self {
        Self {
            share,
            settings,
            differences: LazyCell::new(find_differences),
            tell,
            listed: RefCell::default(),
            chosen: RefCell::default(),
            is_listing_closed: Cell::new(false),
        }
    }

    /// The tests to run, in order, out of all that the runner has. Each of several workers may ask.
    pub fn choose<'t>(&self, listed: &'t [Test]) -> Result<Vec<&'t Test>> {
        let chosen = self.choose_from_part(listed);
        if self.close_listing()? && !chosen.is_empty() {
            (self.tell)(RunNote::Starting {
                chosen: chosen.len(),
                listed: self.listed.borrow().len(),
            });
        }
        Ok(chosen)
    }

    /// The same for a runner that lists piece by piece, as it comes to each module. What is gone or
    /// new is then told when the runner has ended.
    pub fn choose_from_part<'t>(&self, listed: &'t [Test]) -> Vec<&'t Test> {
        let mut chosen = self
            .share
            .choose(listed, |test| self.differences.adds(test));
        if !self.settings.exact_order {
            chosen = order::by_files(self.share, &chosen, listed);
        }
        let chosen = order::with_needs_first(self.share, &chosen);

        self.count_as_listed(listed.iter().map(|test| &test.name));
        let copies = chosen.iter().map(|&test| (test.name.clone(), test.clone()));
        self.chosen.borrow_mut().extend(copies);
        chosen
    }

    /// The runner has these tests, whether or not it has loaded them.
    pub fn count_as_listed<'t>(&self, tests: impl IntoIterator<Item = &'t String>) {
        self.listed.borrow_mut().extend(tests.into_iter().cloned());
    }

    /// Tells how the runner's tests differ from the plan's, once all are listed. Returns whether
    /// this was the first call: later ones do nothing.
    pub fn close_listing(&self) -> Result<bool> {
        if self.is_listing_closed.replace(true) {
            return Ok(false);
        }
        self.refuse_foreign_plan()?;

        let listed = self.listed.borrow();
        let own: IndexSet<&String> = self.share.own_tests().map(|test| &test.name).collect();
        let gone = own.iter().filter(|&&name| !listed.contains(name));
        self.tell_of(RunNote::Dropped, gone.map(|&name| name.clone()).collect());

        let chosen = self.chosen.borrow();
        let unplanned = chosen.keys().filter(|name| !own.contains(name)).cloned();
        let (known, new): (Vec<_>, _) = unplanned.partition(|name| self.share.knows(name));
        let is_affected = |name: &String| self.differences.adds(name);
        let (affected, needed) = known.into_iter().partition(is_affected);
        self.tell_of(RunNote::Added, new);
        self.tell_of_environment(affected);
        self.tell_of(RunNote::Needed, needed);

        if chosen.is_empty() {
            (self.tell)(RunNote::NothingToRun);
        }
        Ok(true)
    }

    /// `added` are the tests that this run has taken on for the packages that differ.
    fn tell_of_environment(&self, added: Vec<String>) {
        let differences = &*self.differences;
        let mut tests = added;
        if !differences.adds_tests {
            let listed = self.listed.borrow();
            let affected = listed
                .iter()
                .filter(|test| differences.affected.contains(test.as_str()));
            tests = affected.cloned().collect();
        }
        if !tests.is_empty() {
            (self.tell)(RunNote::EnvironmentDiffers {
                packages: differences.packages_of(&tests),
                tests,
                are_added: differences.adds_tests,
            });
        }
    }

    fn tell_of(&self, note: fn(Vec<String>) -> RunNote, tests: Vec<String>) {
        if !tests.is_empty() {
            (self.tell)(note(tests));
        }
    }

    /// Whether the plan has tests, and the runner none of them.
    pub fn is_all_gone(&self) -> bool {
        let planned = self.share.plan.tests.iter().map(|test| &test.name);
        let planned = planned.collect_vec();
        !planned.is_empty() && !self.lists_any(&planned)
    }

    /// Whether one of these tests is listed, or a new case that may stand in for it.
    fn lists_any(&self, tests: &[&String]) -> bool {
        let listed = self.listed.borrow();
        if tests.iter().any(|&name| listed.contains(name)) {
            return true;
        }
        let families: HashSet<String> = tests.iter().map(|name| family_of(name)).collect();
        let mut new = listed.iter().filter(|name| !self.share.knows(name));
        new.any(|name| families.contains(&family_of(name)))
    }

    /// With a plan that shares no test with the runner, everything would count as new, and run.
    fn refuse_foreign_plan(&self) -> Result<()> {
        let Some(example) = self.share.plan.tests.first() else {
            return Ok(());
        };
        if self.lists_any(&self.share.known().collect_vec()) {
            return Ok(());
        }

        let listed = self.listed.borrow();
        Err(Error::usage(format!(
            "the runner lists {}, and none that the plan knows, such as `{}`{}\n  hint: run this \
             in the folder, and with the runner, that the coverage came from",
            counted(listed.len(), "test"),
            printable(&example.name),
            suggestion(&example.name, listed.iter().map(String::as_str))
        )))
    }

    /// Every test that the runner was told to run.
    pub fn into_chosen(self) -> Vec<Test> {
        self.chosen.into_inner().into_values().collect()
    }
}
