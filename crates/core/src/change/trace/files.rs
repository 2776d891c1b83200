//! Accounts for each changed file: by a rule, as an input, as source, or as unknown.

use std::cell::OnceCell;

use bstr::ByteSlice;
use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_base::text::printable;
use ctsel_lang::Loading;
use roaring::RoaringBitmap;

use super::Tracer;
use super::inputs::Folders;
use crate::change::chain::Link;
use crate::change::compare::compare;
use crate::change::documents::Documents;
use crate::change::evidence::Evidence;
use crate::change::impact::CauseId;
use crate::change::model::{Change, Rules};
use crate::change::sources::Versions;
use crate::patterns::globs::{FileGlobs, matching_tests};
use crate::plan::{Reason, Rung};
use crate::vcs::edits::{FileChange, Opaque};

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

/// Ties some files to some tests.
struct Rule {
    files: FileGlobs,
    tests: RoaringBitmap,
}

impl Rule {
    fn new(glob: &str, patterns: &[String], evidence: &Evidence) -> Result<Self> {
        let mut tests = RoaringBitmap::new();
        for pattern in patterns {
            let matching = matching_tests(Term::TestRules, pattern, evidence.index.coverage())?;
            if matching.is_empty() {
                return Err(Error::usage(format!(
                    "{} in {}: `{}` matches no test",
                    Term::TestRules,
                    Term::Rules,
                    printable(pattern)
                )));
            }
            tests.extend(matching.into_iter().map(|test| test.0));
        }
        let files = FileGlobs::new(Term::TestRules, &[glob])?;
        Ok(Self { files, tests })
    }
}

pub(super) struct Files<'a> {
    evidence: &'a Evidence<'a>,
    change: &'a Change,
    ignore: FileGlobs,
    litter: FileGlobs,
    rules: Vec<Rule>,
    folders: Folders<'a>,
    documents: OnceCell<Documents<'a>>,
}

impl<'a> Files<'a> {
    pub fn new(evidence: &'a Evidence<'a>, rules: &Rules, change: &'a Change) -> Result<Self> {
        let tests = rules.tests.iter();
        let tests = tests.map(|(glob, patterns)| Rule::new(glob, patterns, evidence));
        Ok(Self {
            evidence,
            change,
            ignore: FileGlobs::new(Term::IgnoreRules, &rules.ignore)?,
            litter: FileGlobs::built_in(LITTER),
            rules: tests.collect::<Result<_>>()?,
            folders: Folders::new(change),
            documents: OnceCell::new(),
        })
    }

    /// `versions` are there if the file's whole text is known, and its language has a grammar.
    pub fn account(
        &self,
        tracer: &mut Tracer<'a>,
        change: &FileChange,
        versions: Option<&'a Versions<'a>>,
    ) -> Result<()> {
        let path = change.path();
        if change.paths().all(|path| self.ignore.matches(path)) {
            tracer.impact.ignored.push(path.to_string());
            return Ok(());
        }
        if self.is_relinked(change) {
            // Inputs are recorded by where a link led, so they do not show who went through it.
            let cause = tracer
                .impact
                .start(path.to_string(), Link::Relinked(path.to_string()));
            tracer.take_everything(cause);
            return Ok(());
        }
        let cause = self.start(tracer, change);
        let found_before = tracer.impact.taken.len() + tracer.impact.wide.len();
        tracer.trace_reads(change, cause);
        if change.paths().all(|path| self.litter.matches(path)) {
            return Ok(());
        }

        for rule in &self.rules {
            if change.paths().any(|path| rule.files.matches(path)) {
                tracer.take(rule.tests.clone(), cause, Link::IsRuled, Reason::Rule);
            }
        }
        tracer.trace_presence_of_file(change, &self.folders, cause);
        let is_manifest = tracer.trace_settings(change, cause);

        let is_code = if change
            .old
            .as_ref()
            .is_some_and(|old| self.evidence.is_source(old))
        {
            self.change
                .expect_fit(change, self.evidence.lines_of(path))?;
            self.account_source(tracer, change, versions, cause)
        } else {
            self.account_other(tracer, change, versions, is_manifest, cause)
        };
        if !is_code && found_before == tracer.impact.taken.len() + tracer.impact.wide.len() {
            tracer.impact.ignored.push(path.to_string());
        }
        Ok(())
    }

    /// The chain that starts with what happened to the file as a whole.
    fn start(&self, tracer: &mut Tracer, change: &FileChange) -> CauseId {
        let path = change.path().to_string();
        let name = path.clone();
        let link = match (&change.old, &change.new, change.opaque) {
            (_, _, Some(what @ (Opaque::Submodule | Opaque::OnlyNamed))) => {
                Link::Opaque(name, what)
            }
            (None, _, _) => Link::Added(name),
            (_, None, _) => Link::Removed(name),
            (Some(old), Some(new), _) if old != new => Link::Renamed(new.to_string()),
            _ if self.was_edited(change) => Link::EditedWhenRecorded(name),
            _ if change.changes_mode && change.edits.is_empty() => Link::ModeChanged(name),
            _ => Link::Changed(name),
        };
        tracer.impact.start(path, link)
    }

    fn is_relinked(&self, change: &FileChange) -> bool {
        let on_disk = self.change.root.as_ref().zip(change.new.as_ref());
        let is_link =
            on_disk.is_some_and(|(root, new)| root.join(new.to_path_lossy()).is_symlink());
        change.old.is_some() && (change.was_link || is_link)
    }

    fn was_edited(&self, change: &FileChange) -> bool {
        self.evidence.index.origin.edited.contains(change.path())
    }

    /// A file that tests were seen to run or load. Returns whether its code changed.
    fn account_source(
        &self,
        tracer: &mut Tracer<'a>,
        change: &FileChange,
        versions: Option<&'a Versions<'a>>,
        cause: CauseId,
    ) -> bool {
        let path = change.path();
        if let Some(name) = self.evidence.paths.indexed_as(path) {
            let lines = change.edits.iter().map(|edit| edit.old.start);
            tracer
                .impact
                .files
                .entry(name.into())
                .or_default()
                .extend(lines);
        }

        if change.old != change.new || change.opaque.is_some() || self.was_edited(change) {
            if change.old != change.new && self.evidence.test_code.holds_tests(path) {
                let tests = self.evidence.tests_in(path);
                if ctsel_lang::Language::of(path).names_tests_by_file {
                    tracer.impact.doubtful |= &tests;
                    tracer.impact.gone |= tests;
                } else {
                    tracer.doubt(tests, cause);
                }
            }
            tracer.take_loaders(path, cause);
            if let (Some(both), true) = (versions, change.old != change.new) {
                // A constant may have been copied into files that do not load this one.
                if both.old.language.copies_constants {
                    tracer.trace_edits(change, both);
                }
            }
            if change.new.is_some() && change.old != change.new {
                self.account_new_path(tracer, change, versions, cause);
            }
            return true;
        }

        let is_whole = change.changes_mode || self.evidence.lines_of(path).is_one_piece();
        if is_whole {
            let title = path.to_string();
            let rung = Rung::File;
            tracer.take_lines(path, &(0..u32::MAX), cause, Link::Runs { title, rung });
        }
        match versions {
            Some(both) => tracer.trace_edits(change, both) || is_whole,
            None => {
                tracer.trace_fragments(change);
                true
            }
        }
    }

    /// The place that a source file was renamed to.
    fn account_new_path(
        &self,
        tracer: &mut Tracer<'a>,
        change: &FileChange,
        versions: Option<&'a Versions<'a>>,
        cause: CauseId,
    ) {
        let Some(new) = &change.new else { return };
        if self.evidence.test_code.holds_tests(new) {
            tracer.impact.new_test_files.push(new.to_string());
        }
        match versions {
            Some(both) if both.new.language.loading == Loading::WithFolder => {
                tracer.take_loaders(new, cause)
            }
            Some(both) => tracer.trace_new_module(&both.new, cause),
            None => {}
        }
    }

    /// A file that is new, or that no test was seen to run. Returns whether it is code that tests may link.
    fn account_other(
        &self,
        tracer: &mut Tracer<'a>,
        change: &FileChange,
        versions: Option<&'a Versions<'a>>,
        is_manifest: bool,
        cause: CauseId,
    ) -> bool {
        let evidence = self.evidence;
        let path = change.new.as_ref().unwrap_or(change.path());
        match change.opaque {
            Some(Opaque::OnlyNamed) => tracer.take_everything(cause),
            Some(Opaque::Submodule) => tracer.trace_whole_folder(path, cause),
            _ => {}
        }
        let is_edit = change.old == change.new;
        if let (Some(both), true) = (versions, is_edit)
            && compare(both.old.outline(), both.new.outline()).is_empty()
        {
            return false;
        }

        let is_new_test_file = change.old.is_none()
            && evidence.test_code.holds_tests(path)
            && evidence.test_files().next().is_some();
        if is_new_test_file {
            tracer.impact.new_test_files.push(path.to_string());
        } else if change.new.is_some() && self.is_product_code(path) {
            tracer.impact.gaps.push(path.to_string());
        }
        let is_linked = self.account_new_code(tracer, change, versions, cause);

        let is_ruled = change
            .paths()
            .all(|path| self.rules.iter().any(|rule| rule.files.matches(path)));
        if !is_new_test_file && !is_ruled && !evidence.unwatched.is_empty() {
            let is_idle = |path: &[u8]| match is_manifest {
                true => !self.documents().is_named(path),
                false => !evidence.test_code.matches(path) && self.documents().is_idle(path),
            };
            if !change.paths().all(|path| is_idle(path)) {
                tracer.take(
                    evidence.unwatched.clone(),
                    cause,
                    Link::HasUnseenReads,
                    Reason::ChangedFile,
                );
            }
        }
        is_linked || is_new_test_file
    }

    /// Code that was not there may be picked up without any other file changing.
    fn account_new_code(
        &self,
        tracer: &mut Tracer<'a>,
        change: &FileChange,
        versions: Option<&'a Versions<'a>>,
        cause: CauseId,
    ) -> bool {
        let Some(path) = &change.new else {
            return false;
        };
        let language = ctsel_lang::Language::of(path);
        let is_new = change.old != change.new;
        let is_test_file = self.evidence.test_code.holds_tests(path);
        if !language.has_grammar() || self.evidence.index.inputs.is_empty() && !is_test_file {
            return false;
        }
        match (versions, language.loading) {
            (Some(both), Loading::Imported) if is_new => tracer.trace_new_module(&both.new, cause),
            (Some(both), Loading::WithFolder) => {
                tracer.trace_edits(change, both);
                return true;
            }
            (Some(both), Loading::Linked) if is_new => {
                for site in both.new.sites() {
                    tracer.trace_new_class(site, cause);
                }
            }
            (None, Loading::WithFolder) => tracer.take_loaders(path, cause),
            (None, _) if is_new && !is_test_file => tracer.take_everything(cause),
            _ => {}
        }
        false
    }

    fn is_product_code(&self, path: &[u8]) -> bool {
        let is_header = ctsel_lang::Language::of(path).is_header(path);
        self.documents().looks_like_source(path)
            && !self.evidence.test_code.matches(path)
            && !is_header
    }

    fn documents(&self) -> &Documents<'a> {
        self.documents.get_or_init(|| {
            let index = self.evidence.index;
            let covered = index
                .coverage()
                .files()
                .iter()
                .map(|file| file.path().as_bytes());
            let sources = covered
                .chain(index.marks.at_import.files())
                .chain(self.evidence.test_files());
            Documents::new(sources, self.change.root.as_deref())
        })
    }
}
