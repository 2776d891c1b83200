//! Leads from the changed files to the tests.
//!
//! Each edit first takes the lowest rung that is safe. What that leaves to follow, such as a changed
//! name, goes into a queue, which runs until nothing new is found. So each test's chain is short,
//! and the work is linear: no declaration is followed twice.
//!
//! - `files` accounts for a changed file: as an input (`inputs`), as syntax (`edits`), or line by
//!   line where there is no syntax (`fragment`).
//! - `names` follows a declaration to its uses, `classes` to its family, and `modules` to the
//!   tests that load it. `imports` judges what that loading does.
//! - `hidden_runs` follows a function to the places where it runs unseen, and `state` to the
//!   readers of what it leaves behind.
//! - `lines` takes the tests of statements.

mod classes;
mod edits;
mod files;
mod fragment;
mod hidden_runs;
mod imports;
mod inputs;
mod lines;
mod modules;
mod names;
mod state;

use std::collections::{BTreeMap, VecDeque};
use std::mem::take;

use ctsel_base::error::Result;
use foldhash::HashSet;
use itertools::Itertools;
use roaring::RoaringBitmap;

use super::chain::Link;
use super::evidence::Evidence;
use super::impact::{CauseId, Impact, Taken};
use super::model::{Change, Rules};
use super::source::Site;
use super::sources::Sources;
use super::uses::Name;
use crate::index::Index;
use crate::plan::Reason;
use files::Files;

/// What `change` can affect among the tests and lines of `index`.
pub(crate) fn impact_of(change: &Change, index: &Index, rules: &Rules) -> Result<Impact> {
    let evidence = Evidence::new(index);
    let sources = Sources::new(&evidence, change);
    let files = Files::new(&evidence, rules, change)?;
    let mut tracer = Tracer::new(&evidence, &sources);

    let mut versions = sources.versions.iter().map(Option::as_ref);
    for (file, versions) in change.files.iter().zip(&mut versions) {
        files.account(&mut tracer, file, versions)?;
    }
    // The gaps of an undone change would be in lines that no longer exist.
    let gaps = tracer.impact.gaps.len();
    for (file, versions) in change.undone.iter().zip(versions) {
        files.account(&mut tracer, file, versions)?;
    }
    tracer.impact.gaps.truncate(gaps);

    Ok(tracer.finish())
}

/// Which uses of a name matter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Follow {
    All,
    /// A method's signature changed. The calls that entered it are known from its lines, and any
    /// other failed, which only a test does on purpose.
    Signature,
    /// Those that hand it to code which may look into it, as to read its docstring.
    Escapes,
    /// Those where a test hands on a class, as it does to have it mocked.
    Mocks,
    /// Those in statements, where a test may see what an earlier one left behind.
    State,
    /// Those where the compiler may run it.
    CompileTime,
    /// Those that may run it once for many tests.
    Once,
}

/// A name whose uses are still to be found.
struct Task<'a> {
    name: Name<'a>,
    follow: Follow,
    cause: CauseId,
}

/// Something that is done once, however many chains lead to it. A file is known by its id.
#[derive(PartialEq, Eq, Hash)]
enum Visit<'a> {
    Name(usize, &'a str, ctsel_lang::Scope, Follow),
    Declaration(usize, usize),
    Statement(usize, usize),
    Notes(usize, usize),
    Keeper(usize, usize),
    State(usize, usize),
    Module(usize),
    Loaders(Vec<u8>),
    Loading(Vec<u8>),
    NoteReaders(ctsel_lang::Family),
    AbsentFiles(ctsel_lang::Family),
}

struct Tracer<'a> {
    evidence: &'a Evidence<'a>,
    sources: &'a Sources<'a>,
    impact: Impact,
    queue: VecDeque<Task<'a>>,
    /// These come last, as they ask which tests the others have found.
    once_queue: VecDeque<Task<'a>>,
    visited: HashSet<Visit<'a>>,
    /// The groups of lines that only some runs hit, and of those that tests borrow.
    unstable: BTreeMap<u32, CauseId>,
    borrowed: BTreeMap<u32, CauseId>,
    /// The functions found to keep a result, which only tests that ran a changed line can have filled.
    keepers: Vec<(Site<'a>, CauseId)>,
}

impl<'a> Tracer<'a> {
    fn new(evidence: &'a Evidence<'a>, sources: &'a Sources<'a>) -> Self {
        Self {
            evidence,
            sources,
            impact: Impact::default(),
            queue: VecDeque::new(),
            once_queue: VecDeque::new(),
            visited: HashSet::default(),
            unstable: BTreeMap::new(),
            borrowed: BTreeMap::new(),
            keepers: Vec::new(),
        }
    }

    fn then(&mut self, cause: CauseId, link: Link) -> CauseId {
        self.impact.extend(cause, link)
    }

    /// Whether this is the first time.
    fn visit(&mut self, visit: Visit<'a>) -> bool {
        self.visited.insert(visit)
    }

    /// Selects some tests. `link` is what they do.
    fn take(&mut self, tests: RoaringBitmap, cause: CauseId, link: Link, reason: Reason) {
        if tests.is_empty() {
            return;
        }
        let is_narrow = matches!(reason, Reason::ChangedTest | Reason::Rule);
        let is_all = tests.len() == self.evidence.all.len() && !is_narrow;
        let cause = self.then(cause, link);
        if is_all {
            self.impact.wide.push(cause);
        }
        if !is_all || reason == Reason::Input {
            self.impact.taken.push(Taken {
                cause,
                reason,
                tests,
            });
        }
    }

    fn take_everything(&mut self, cause: CauseId) {
        self.impact.wide.push(cause);
    }

    fn finish(mut self) -> Impact {
        // Once every test is selected, nothing more can be learnt.
        while self.impact.wide.is_empty() {
            if let Some(task) = self
                .queue
                .pop_front()
                .or_else(|| self.once_queue.pop_front())
            {
                self.run(task);
            } else if !self.take_users_of_keepers() {
                break;
            }
        }
        self.take_indirect_groups();

        let mut impact = self.impact;
        for words in [
            &mut impact.gaps,
            &mut impact.new_test_files,
            &mut impact.ignored,
        ] {
            *words = take(words).into_iter().unique().collect();
        }
        impact
    }
}
