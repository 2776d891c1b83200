//! Accounts for each changed file: as a test's file, as covered source, by a rule, as documentation, or as unknown.

use std::cell::OnceCell;

use bstr::{BString, ByteSlice};
use ctsel_base::error::{Error, Result};
use ctsel_base::path;
use ctsel_base::term::Term;
use ctsel_base::text::printable;
use foldhash::HashMap;
use itertools::Itertools;

use super::documents::Documents;
use super::impact::Impact;
use super::lines::CoveredFile;
use super::model::{Change, Rules};
use super::outline::has_extension;
use crate::index::{Index, TestId};
use crate::patterns::globs::{FileGlobs, matching_tests};
use crate::patterns::test_code::TestCode;
use crate::vcs::edits::FileChange;

/// What tools leave behind, and their own settings.
const LITTER: &[&str] = &[
    "ctsel.idx",
    "ctsel.toml",
    ".ctsel-*",
    "__pycache__/",
    ".pytest_cache/",
    ".coverage",
    ".DS_Store",
    ".gitignore",
];
const HEADERS: &[&str] = &["h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "tpp"];
/// A JaCoCo report names files from one of these folders.
const SOURCE_FOLDERS: &[&str] = &["src/main/java/", "src/main/kotlin/", "src/main/scala/"];

/// What `change` can affect among the tests and lines of `index`.
pub(crate) fn impact_of(change: &Change, index: &Index, rules: &Rules) -> Result<Impact> {
    let files = Files::new(index, rules, change)?;
    let mut impact = Impact::default();
    for file in &change.files {
        files.account(file, &mut impact)?;
    }

    // The gaps of an undone change would be in lines that no longer exist.
    let gaps = impact.gaps.len();
    for file in &change.undone {
        files.account(file, &mut impact)?;
    }
    impact.gaps.truncate(gaps);

    for words in [
        &mut impact.wide,
        &mut impact.gaps,
        &mut impact.new_test_files,
        &mut impact.ignored,
    ] {
        *words = itertools::Itertools::unique(words.drain(..)).collect();
    }
    Ok(impact)
}

pub(super) struct Files<'a> {
    index: &'a Index,
    change: &'a Change,
    ignore: FileGlobs,
    documents: OnceCell<Documents<'a>>,
    litter: FileGlobs,
    rules: Vec<(FileGlobs, Vec<TestId>)>,
    test_code: TestCode,
    tests_in: HashMap<BString, Vec<TestId>>,
    /// The test code on disk, by file.
    test_sources: OnceCell<Vec<(BString, Vec<u8>)>>,
    /// The files of the index that have absolute paths, by each path from a folder that could be their project's root.
    absolute: OnceCell<HashMap<&'a [u8], Vec<&'a [u8]>>>,
}

impl<'a> Files<'a> {
    pub fn new(index: &'a Index, rules: &Rules, change: &'a Change) -> Result<Self> {
        let tests =
            |pattern: &String| match matching_tests(Term::TestRules, pattern, index.coverage())? {
                tests if tests.is_empty() => Err(Error::usage(format!(
                    "{} in {}: `{}` matches no test",
                    Term::TestRules,
                    Term::Rules,
                    printable(pattern)
                ))),
                tests => Ok(tests),
            };
        let rule = |(glob, patterns): (&String, &Vec<String>)| {
            Ok::<_, Error>((
                FileGlobs::new(Term::TestRules, &[glob])?,
                patterns.iter().map(tests).flatten_ok().try_collect()?,
            ))
        };
        let mut tests_in: HashMap<BString, Vec<TestId>> = HashMap::default();
        for test in index.coverage().test_ids() {
            if let Some(file) = index.file_of(test) {
                tests_in.entry(file.into()).or_default().push(test);
            }
        }
        Ok(Self {
            index,
            change,
            ignore: FileGlobs::new(Term::IgnoreRules, &rules.ignore)?,
            documents: OnceCell::new(),
            litter: FileGlobs::built_in(LITTER),
            rules: rules.tests.iter().map(rule).try_collect()?,
            test_code: TestCode::new(),
            tests_in,
            test_sources: OnceCell::new(),
            absolute: OnceCell::new(),
        })
    }

    /// The name under which the index knows a changed file.
    fn indexed_as(&self, file: &'a [u8]) -> Option<&'a [u8]> {
        let below_source_folder = SOURCE_FOLDERS
            .iter()
            .filter_map(|folder| Some(file.split_once_str(folder)?.1));
        let relative = [file]
            .into_iter()
            .chain(below_source_folder)
            .find(|name| self.index.knows_file(name));
        relative.or_else(|| {
            self.absolute
                .get_or_init(|| self.absolute_files())
                .get(file)?
                .iter()
                .copied()
                .exactly_one()
                .ok()
        })
    }

    fn absolute_files(&self) -> HashMap<&'a [u8], Vec<&'a [u8]>> {
        let paths = self
            .index
            .coverage()
            .files()
            .iter()
            .map(|file| file.path().as_bytes());
        let mut names: HashMap<_, Vec<_>> = HashMap::default();
        for (root, files) in path::projects(paths) {
            for file in files {
                path::tails(file)
                    .take_while(|tail| file.len() - tail.len() <= root.len() + 1)
                    .for_each(|tail| names.entry(tail).or_default().push(file));
            }
        }
        names
    }

    /// The tests that stand in a file. Go's test files share their helpers, so there it is those of the package.
    fn tests_of(&self, file: &[u8]) -> Vec<TestId> {
        let folder = |file: &[u8]| file.rfind_byte(b'/').map(|slash| file[..slash].to_vec());
        if !file.ends_with(b"_test.go") {
            return self
                .tests_in
                .get(file.as_bstr())
                .cloned()
                .unwrap_or_default();
        }
        self.tests_in
            .iter()
            .filter(|(other, _)| folder(other) == folder(file))
            .flat_map(|(_, tests)| tests.clone())
            .collect()
    }

    /// The other files of test code that name this one, directly or through each other, and so may import it.
    fn users_of(&self, file: &'a [u8]) -> Vec<&[u8]> {
        let sources = self.test_sources.get_or_init(|| {
            let covered = self
                .index
                .coverage()
                .files()
                .iter()
                .map(|file| file.path().as_bytes())
                .chain(self.index.marks.at_import.files());
            let files = self
                .tests_in
                .keys()
                .map(|file| &file[..])
                .chain(covered.filter(|file| self.test_code.matches(file)))
                .sorted()
                .dedup();
            let read = |file: &[u8]| {
                Some((
                    file.into(),
                    std::fs::read(self.change.root.as_ref()?.join(file.to_path().ok()?)).ok()?,
                ))
            };
            files.filter_map(read).collect()
        });
        let mut users = vec![file];
        for next in 0.. {
            let Some(name) = users.get(next).and_then(|used| path::tails(used).last()) else {
                break;
            };
            let stem = name.rsplit_once_str(".").map_or(name, |(stem, _)| stem);
            let is_in_word = |byte: Option<&u8>| {
                byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
            };
            // `def test_cart(` is a test's name, not the module's.
            let names_it = |text: &[u8]| {
                text.find_iter(stem).any(|at| {
                    !is_in_word(text[..at].last())
                        && !is_in_word(text.get(at + stem.len()))
                        && !text[..at].ends_with(b"def ")
                })
            };
            let new = sources
                .iter()
                .filter(|(other, text)| !users.contains(&&other[..]) && names_it(text))
                .map(|(other, _)| &other[..])
                .collect_vec();
            users.extend(new);
        }
        users.split_off(1)
    }

    fn documents(&self) -> &Documents<'a> {
        self.documents.get_or_init(|| {
            let coverage = self.index.coverage();
            let covered = coverage.files().iter().map(|file| file.path().as_bytes());
            let tests = coverage
                .test_ids()
                .filter_map(|test| self.index.file_of(test));
            let sources = covered
                .chain(self.index.marks.at_import.files())
                .chain(tests.map(str::as_bytes));
            Documents::new(sources, self.change.root.as_deref())
        })
    }

    fn is_idle_doc(&self, file: &[u8]) -> bool {
        !self.test_code.matches(file) && self.documents().is_idle(file)
    }

    pub fn account(&self, change: &'a FileChange, impact: &mut Impact) -> Result<()> {
        let (file, sides) = (change.path(), || change.old.iter().chain(&change.new));
        if sides().all(|file| self.litter.matches(file)) {
            return Ok(());
        }
        if sides().all(|file| self.ignore.matches(file)) {
            impact.ignored.push(file.to_string());
            return Ok(());
        }
        let cause = impact.add_cause(file.to_string());
        let rules = self
            .rules
            .iter()
            .filter(|(globs, _)| sides().any(|file| globs.matches(file)))
            .collect_vec();
        rules
            .iter()
            .flat_map(|(_, tests)| tests)
            .for_each(|&test| _ = impact.ruled_tests.entry(test).or_insert(cause));
        let own_tests = sides().flat_map(|file| self.tests_of(file)).collect_vec();
        own_tests
            .iter()
            .for_each(|&test| _ = impact.changed_tests.entry(test).or_insert(cause));

        let covered = change
            .old
            .as_ref()
            .and_then(|old| self.indexed_as(old))
            .map(|name| CoveredFile::new(self.index, name, change));
        // Test code is known by its name; a product file may hold tests too, such as doctests.
        if !own_tests.is_empty() && (covered.is_none() || self.test_code.matches(file)) {
            // Other tests may use its helpers.
            covered.inspect(|covered| covered.account_whole(impact));
            for user in if has_extension(file, &["go", "rs"]) {
                Vec::new()
            } else {
                self.users_of(file)
            } {
                let tests = self.tests_of(user);
                impact.wide.extend(
                    tests
                        .is_empty()
                        .then(|| format!("{file} is used by the helper {}", user.as_bstr())),
                );
                tests
                    .into_iter()
                    .for_each(|test| _ = impact.changed_tests.entry(test).or_insert(cause));
            }
            return Ok(());
        }
        let why = match (&covered, &change.old, &change.new) {
            (Some(covered), Some(old), new) => {
                impact
                    .files
                    .entry(covered.name.into())
                    .or_default()
                    .extend(change.edits.iter().map(|edit| edit.old.start));
                match (new, change.opaque) {
                    (None, _) => "is deleted".to_owned(),
                    (_, Some(what)) => format!("is {what}"),
                    _ if self.index.origin.edited.contains(old) => {
                        "had uncommitted edits when the coverage was recorded".into()
                    }
                    (Some(new), _) => {
                        covered.account_edits(&self.change.name, impact)?;
                        if change.changes_mode {
                            covered.account_whole(impact);
                        }
                        match new {
                            _ if new != old => format!("is renamed to {new}"),
                            _ if has_extension(old, HEADERS) => "is a header".into(),
                            _ => return Ok(()),
                        }
                    }
                }
            }
            _ if sides().all(|side| rules.iter().any(|(globs, _)| globs.matches(side))) => {
                return Ok(());
            }
            _ if sides().all(|side| self.is_idle_doc(side)) => {
                impact.ignored.push(file.to_string());
                return Ok(());
            }
            (_, None, _) if self.test_code.holds_tests(file) && !self.tests_in.is_empty() => {
                impact.new_test_files.push(file.to_string());
                return Ok(());
            }
            _ => {
                if self.documents().looks_like_source(file)
                    && change.new.is_some()
                    && !self.test_code.matches(file)
                    && !has_extension(file, HEADERS)
                {
                    impact.gaps.push(file.to_string());
                }
                match (change.opaque, &change.old) {
                    (Some(what), _) => format!("is {what}"),
                    (None, None) => "is a new file".into(),
                    (None, Some(_)) => "is a file that the coverage does not know".into(),
                }
            }
        };
        impact.wide.push(format!("{file} {why}"));
        Ok(())
    }
}
