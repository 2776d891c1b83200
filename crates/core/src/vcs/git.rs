//! The few questions that ctsel asks of git.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use bstr::{BString, ByteSlice};
use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_base::text::printable;
use ctsel_base::trace;

use super::diff;
use super::edits::FileChange;

/// The user's settings must not change what a diff says.
const DIFF: &[&str] = &[
    "-c",
    "diff.suppressBlankEmpty=false",
    "-c",
    "diff.relative=false",
    "diff",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--submodule=short",
    "--ignore-submodules=none",
    "--find-renames",
];

const UNSHALLOW: &str = "this clone is shallow; run `git fetch --unshallow origin`";

/// A git checkout, seen from the project's root.
pub struct Git {
    root: PathBuf,
    /// The way from the top of the checkout to the root, with a closing slash if it is not empty.
    pub(crate) prefix: BString,
}

/// What is checked out.
pub(crate) struct Checkout {
    pub commit: String,
    /// The tracked files that differ from that commit.
    pub edited: BTreeSet<BString>,
}

impl Git {
    /// The checkout that holds `root`.
    pub fn open(root: &Path) -> Result<Self> {
        let mut git = Self {
            root: root.to_owned(),
            prefix: BString::default(),
        };
        git.prefix = git.first_line(&["rev-parse", "--show-prefix"])?.into();
        Ok(git)
    }

    /// The id of the commit that a revision names. Only ids are ever passed on, so no revision can
    /// be an option.
    pub fn commit(&self, revision: &str) -> Result<String> {
        if revision.starts_with('-') {
            return Err(Error::usage(format!(
                "`{}` is no revision",
                printable(revision)
            )));
        }

        let wanted = format!("{revision}^{{commit}}");
        let id = self.id(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &wanted,
        ]);
        id.ok_or_else(|| {
            Error::usage(format!(
                "git does not have the commit `{}`\n  hint: {}",
                printable(revision),
                printable(&self.how_to_fetch(revision))
            ))
        })
    }

    fn how_to_fetch(&self, revision: &str) -> String {
        let wanted = match revision.strip_prefix("origin/") {
            Some(branch) => format!("{branch}:refs/remotes/origin/{branch}"),
            None => revision.to_owned(),
        };
        let is_full_id =
            revision.len() >= 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());

        if !self.is_shallow() {
            format!("check the name, or run `git fetch origin {wanted}`")
        } else if is_full_id {
            format!("this clone is shallow; run `git fetch --depth=1 origin {wanted}`")
        } else if revision.contains(['~', '^']) {
            UNSHALLOW.to_owned()
        } else {
            format!("this clone is shallow; run `git fetch --unshallow origin {wanted}`")
        }
    }

    /// The commit that is checked out, and what has been edited since.
    pub(crate) fn checkout(&self) -> Result<Checkout> {
        let commit = self.commit("HEAD")?;
        let edited = self.changed_files(&commit)?;
        Ok(Checkout { commit, edited })
    }

    /// Where the checked-out branch left `commit`.
    pub(crate) fn fork_point(&self, commit: &str) -> Result<String> {
        self.id(&["merge-base", commit, "HEAD"]).ok_or_else(|| {
            let hint = if self.is_shallow() {
                UNSHALLOW
            } else {
                "name a commit of this history"
            };
            Error::usage(format!(
                "git finds no commit that both {commit} and HEAD come from\n  hint: {hint}"
            ))
        })
    }

    /// The changes from a commit to another, or to the working files. Each has its whole old text.
    pub(crate) fn changes(&self, from: &str, to: Option<&str>) -> Result<Vec<FileChange>> {
        let args = [DIFF, &["--unified=100000000", from], to.as_slice(), &["--"]].concat();
        let mut files = diff::parse(Path::new("git diff"), &self.ask(&args)?)?;
        for file in &mut files {
            // git shows no line of a file that was only renamed, or only got another mode.
            file.is_whole = !file.edits.is_empty() || file.old.is_none() || file.new.is_none();
            for path in [&mut file.old, &mut file.new].into_iter().flatten() {
                *path = self.seen_from_root(path);
            }
        }
        Ok(files)
    }

    /// The tracked files that differ from a commit.
    pub(crate) fn changed_files(&self, from: &str) -> Result<BTreeSet<BString>> {
        self.paths(&[DIFF, &["--no-renames", "--name-only", "-z", from, "--"]].concat())
    }

    /// The files of the whole checkout that git neither tracks nor ignores.
    pub(crate) fn untracked_files(&self) -> Result<BTreeSet<BString>> {
        self.paths(&[
            "ls-files",
            "--others",
            "--exclude-standard",
            "--full-name",
            "-z",
            "--",
            ":/",
        ])
    }

    /// A file below the root, as it was in a commit.
    pub(crate) fn file_at(&self, commit: &str, path: &[u8]) -> Option<Vec<u8>> {
        let object = format!("{commit}:./{}", path.to_str().ok()?);
        self.ask(&["cat-file", "blob", &object]).ok()
    }

    fn is_shallow(&self) -> bool {
        self.first_line(&["rev-parse", "--is-shallow-repository"])
            .is_ok_and(|answer| answer == b"true")
    }

    /// A path from the top of the checkout, as the index would name it.
    fn seen_from_root(&self, path: &[u8]) -> BString {
        if let Some(below_root) = path.strip_prefix(&self.prefix[..]) {
            return below_root.into();
        }
        let depth = self.prefix.find_iter("/").count();
        [&b"../".repeat(depth)[..], path].concat().into()
    }

    /// The commit that git answers with, if it knows one.
    fn id(&self, args: &[&str]) -> Option<String> {
        let line = self.first_line(args).ok()?;
        Some(line.to_str_lossy().into_owned())
    }

    fn first_line(&self, args: &[&str]) -> Result<Vec<u8>> {
        Ok(self.ask(args)?.lines().next().unwrap_or_default().to_vec())
    }

    fn paths(&self, args: &[&str]) -> Result<BTreeSet<BString>> {
        let answer = self.ask(args)?;
        let paths = answer.split_str("\0").filter(|path| !path.is_empty());
        Ok(paths.map(|path| self.seen_from_root(path)).collect())
    }

    /// What git prints, if it succeeds.
    fn ask(&self, args: &[&str]) -> Result<Vec<u8>> {
        let output = self.call(args)?;
        if !output.status.success() {
            return Err(Error::usage(format!(
                "git failed in {}: {}",
                self.root.display(),
                output.stderr.trim().as_bstr()
            )));
        }
        Ok(output.stdout)
    }

    fn call(&self, args: &[&str]) -> Result<Output> {
        let mut command = Command::new("git");
        command
            .arg("--no-optional-locks")
            .args(args)
            .current_dir(&self.root);
        // This variable would override `--unified`.
        command.env_remove("GIT_DIFF_OPTS");

        trace::starting(&command);
        command.output().map_err(|cause| {
            Error::usage(format!(
                "git could not be started: {cause}\n  hint: install git, or give {}",
                Term::Diff
            ))
        })
    }
}
