//! The few questions that ctsel asks of git.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use bstr::{BString, ByteSlice};
use ctsel_base::error::{Error, Result};
use ctsel_base::text::printable;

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

/// A git checkout, seen from the project's root.
pub struct Git {
    root: PathBuf,
    /// The way from the top of the checkout to the root, with a closing slash if it is not empty.
    pub prefix: BString,
}

impl Git {
    pub fn open(root: &Path) -> Result<Self> {
        let mut git = Self {
            root: root.to_owned(),
            prefix: BString::default(),
        };
        git.prefix = git.line(&["rev-parse", "--show-prefix"])?.into();
        Ok(git)
    }

    fn call(&self, args: &[&str]) -> Result<Output> {
        // This variable would override `--unified`.
        let output = Command::new("git")
            .env_remove("GIT_DIFF_OPTS")
            .arg("--no-optional-locks")
            .args(args)
            .current_dir(&self.root)
            .output();
        output.map_err(|cause| {
            Error::usage(format!(
                "git could not be started: {cause}\n  hint: install git, or give --diff"
            ))
        })
    }

    fn ask(&self, args: &[&str]) -> Result<Vec<u8>> {
        let output = self.call(args)?;
        let failure = || {
            Error::usage(format!(
                "git failed in {}: {}",
                self.root.display(),
                output.stderr.trim().as_bstr()
            ))
        };
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(failure())
        }
    }

    fn line(&self, args: &[&str]) -> Result<Vec<u8>> {
        Ok(self.ask(args)?.lines().next().unwrap_or_default().to_vec())
    }

    fn paths(&self, args: &[&str]) -> Result<BTreeSet<BString>> {
        Ok(self
            .ask(args)?
            .split_str("\0")
            .filter(|path| !path.is_empty())
            .map(|path| self.seen_from_root(path))
            .collect())
    }

    /// A path from the top of the checkout, as the index would name it.
    pub fn seen_from_root(&self, path: &[u8]) -> BString {
        let outside = || {
            [&b"../".repeat(self.prefix.find_iter("/").count())[..], path]
                .concat()
                .into()
        };
        path.strip_prefix(&self.prefix[..])
            .map_or_else(outside, BString::from)
    }

    fn is_shallow(&self) -> bool {
        self.line(&["rev-parse", "--is-shallow-repository"])
            .is_ok_and(|answer| answer == b"true")
    }

    /// The id of the commit that a revision names. Only ids are ever passed on, so no revision can be an option.
    pub fn commit(&self, revision: &str) -> Result<String> {
        if revision.starts_with('-') {
            return Err(Error::usage(format!(
                "`{}` is no revision",
                printable(revision)
            )));
        }
        let id = self.line(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ]);
        id.map(|id| id.to_str_lossy().into_owned()).map_err(|_| {
            let wanted = match revision.strip_prefix("origin/") {
                Some(branch) => format!("{branch}:refs/remotes/origin/{branch}"),
                None => revision.to_owned(),
            };
            let fetch = match (
                self.is_shallow(),
                revision.len() >= 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit()),
            ) {
                (true, true) => {
                    format!("this clone is shallow; run `git fetch --depth=1 origin {wanted}`")
                }
                (true, false) if revision.contains(['~', '^']) => {
                    "this clone is shallow; run `git fetch --unshallow origin`".into()
                }
                (true, false) => {
                    format!("this clone is shallow; run `git fetch --unshallow origin {wanted}`")
                }
                (false, _) => format!("check the name, or run `git fetch origin {wanted}`"),
            };
            Error::usage(format!(
                "git does not have the commit `{}`\n  hint: {}",
                printable(revision),
                printable(&fetch)
            ))
        })
    }

    /// Where the checked-out branch left `commit`.
    pub fn fork_point(&self, commit: &str) -> Result<String> {
        self.line(&["merge-base", commit, "HEAD"])
            .map(|id| id.to_str_lossy().into_owned())
            .map_err(|_| {
                let hint = if self.is_shallow() {
                    "this clone is shallow; run `git fetch --unshallow origin`"
                } else {
                    "name a commit of this history"
                };
                Error::usage(format!(
                    "git finds no commit that both {commit} and HEAD come from\n  hint: {hint}"
                ))
            })
    }

    /// The diff from a commit to another, or to the working files, with whole files as its context.
    pub fn diff(&self, from: &str, to: Option<&str>) -> Result<Vec<u8>> {
        self.ask(&[DIFF, &["--unified=100000000", from], to.as_slice(), &["--"]].concat())
    }

    /// The tracked files that differ from a commit.
    pub fn changed_files(&self, from: &str) -> Result<BTreeSet<BString>> {
        self.paths(&[DIFF, &["--no-renames", "--name-only", "-z", from, "--"]].concat())
    }

    pub fn untracked_files(&self) -> Result<BTreeSet<BString>> {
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
    pub fn file_at(&self, commit: &str, path: &[u8]) -> Option<Vec<u8>> {
        self.ask(&[
            "cat-file",
            "blob",
            &format!("{commit}:./{}", path.to_str().ok()?),
        ])
        .ok()
    }
}
