//! Tells documentation and CI settings from the files that a product reads.
//!
//! No coverage shows which files tests read, and a template looks just like a page of a manual. So a
//! file counts as idle only if it lies outside the source folders, and no source file names it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use foldhash::HashSet;
use rayon::prelude::*;

use crate::patterns::globs::FileGlobs;

const DOCUMENTS: &[&str] = &[
    "*.{md,rst,adoc}",
    "./doc/",
    "./docs/",
    "{LICENSE,LICENCE,COPYING,NOTICE,AUTHORS,README,CHANGES,CHANGELOG}",
    "{LICENSE,LICENCE,COPYING,NOTICE,AUTHORS,README,CHANGES,CHANGELOG}{.txt,-*}",
];
const CI_SETTINGS: &[&str] = &[
    "./{.github,.gitlab,.circleci,.buildkite}/",
    "./{.gitlab-ci,.travis,.pre-commit-config,.readthedocs,azure-pipelines}.{yml,yaml}",
    "./Jenkinsfile",
];
/// What lies in one of these is for the product or its tests, wherever the source is.
const DATA_FOLDERS: &[&str] = &["src/", "resources/", "templates/", "testdata/", "fixtures/"];
/// Go names the files that it embeds in a comment, without quotes.
const EMBED: &[u8] = b"//go:embed ";

pub(super) struct Documents<'a> {
    kinds: FileGlobs,
    data_folders: FileGlobs,
    root: Option<&'a Path>,
    /// The folders that directly hold source or tests. The root is the empty one.
    source_folders: HashSet<&'a [u8]>,
    /// The top folders that hold any, at whatever depth.
    top_folders: HashSet<&'a [u8]>,
    /// The endings of the source files, such as `.go`.
    endings: HashSet<&'a [u8]>,
    /// Each name of a file or folder that stands in a path in the source.
    mentions: OnceCell<HashSet<BString>>,
}

impl<'a> Documents<'a> {
    /// `sources` are all known files of source and tests. They are read from `root`, if there is one.
    pub fn new(sources: impl Iterator<Item = &'a [u8]>, root: Option<&'a Path>) -> Self {
        let mut documents = Self {
            kinds: FileGlobs::built_in(&[DOCUMENTS, CI_SETTINGS].concat()),
            data_folders: FileGlobs::built_in(DATA_FOLDERS),
            root,
            source_folders: HashSet::default(),
            top_folders: HashSet::default(),
            endings: HashSet::default(),
            mentions: OnceCell::new(),
        };
        for source in sources {
            documents
                .source_folders
                .insert(folders_of(source).last().unwrap_or_default());
            documents.top_folders.extend(folders_of(source).next());
            documents.endings.extend(ending_of(source));
        }
        documents
    }

    /// Whether some known source file has the ending of this one.
    pub fn looks_like_source(&self, file: &[u8]) -> bool {
        ending_of(file).is_some_and(|ending| self.endings.contains(ending))
    }

    /// Whether a change to this file can affect no test.
    pub fn is_idle(&self, file: &[u8]) -> bool {
        self.kinds.matches(file) && !self.is_among_source(file) && !self.is_named(file)
    }

    fn is_among_source(&self, file: &[u8]) -> bool {
        // A manual may have templates of its own, but one whose examples are run is source as a whole.
        let top = folders_of(file).next().unwrap_or_default();
        if top == b"doc" || top == b"docs" {
            return self.top_folders.contains(top);
        }
        self.data_folders.matches(file)
            || folders_of(file).any(|folder| self.source_folders.contains(folder))
    }

    /// Whether the source names the file, one of its folders, or all files with its ending.
    pub fn is_named(&self, file: &[u8]) -> bool {
        let mentions = self.mentions.get_or_init(|| self.read_mentions());
        let glob = ending_of(file).map(|ending| [b"*", ending].concat());
        let mut names = file.split_str("/").chain(glob.as_deref());
        names.any(|name| mentions.contains(name.as_bstr()))
    }

    /// A file that has only declarations is in no coverage, so this reads the whole of each folder.
    fn read_mentions(&self) -> HashSet<BString> {
        let Some(root) = self.root else {
            return HashSet::default();
        };
        let mut sources: Vec<PathBuf> = Vec::new();
        for folder in &self.source_folders {
            // The index may be older than a folder's removal.
            let entries = std::fs::read_dir(root.join(folder.to_path_lossy()));
            for entry in entries.into_iter().flatten().flatten() {
                if self.looks_like_source(entry.file_name().as_encoded_bytes()) {
                    sources.push(entry.path());
                }
            }
        }

        let texts = sources
            .par_iter()
            .filter_map(|source| std::fs::read(source).ok());
        texts.flat_map_iter(|text| mentions_in(&text)).collect()
    }
}

/// The folders that hold a file, the outermost first.
fn folders_of(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    file.find_iter("/").map(|slash| &file[..slash])
}

fn ending_of(file: &[u8]) -> Option<&[u8]> {
    let ending = &file[file.rfind_byte(b'.')?..];
    (!ending.contains(&b'/')).then_some(ending)
}

/// The names in whatever a source file writes as a path: a word between quotes, or one that Go embeds.
/// Prose, such as a licence's header, is none.
fn mentions_in(text: &[u8]) -> HashSet<BString> {
    let mut paths = Vec::new();
    for line in text.lines() {
        if let Some(embedded) = line.trim_ascii_start().strip_prefix(EMBED) {
            paths.extend(
                embedded
                    .fields()
                    .map(|path| path.strip_prefix(b"all:").unwrap_or(path)),
            );
        }
        let pieces: Vec<&[u8]> = line.split(|byte| b"\"'`".contains(byte)).collect();
        if let [_, quoted @ .., _] = &pieces[..] {
            let words = quoted.iter().filter(|piece| !piece.contains(&b' '));
            paths.extend(words.filter(|word| !word.contains_str("://")));
        }
    }
    let names = paths
        .into_iter()
        .flat_map(|path| path.split(|byte| b"/\\".contains(byte)));
    names.map(BString::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of `files` are idle beside the source `shop/cart.go`, and this text in a file next to it.
    fn idle<'a>(text: &str, files: &[&'a str]) -> Vec<&'a str> {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("shop")).unwrap();
        std::fs::write(root.path().join("shop/assets.go"), text).unwrap();
        let documents = Documents::new([&b"shop/cart.go"[..]].into_iter(), Some(root.path()));
        let files = files.iter().copied();
        files
            .filter(|file| documents.is_idle(file.as_bytes()))
            .collect()
    }

    #[test]
    fn documents_and_ci_settings_outside_the_source_are_idle() {
        let files = [
            "LICENSE",
            "LICENSE-MIT",
            "README.md",
            "docs/templates/a.html",
            ".github/workflows/ci.yml",
            ".pre-commit-config.yaml",
        ];
        let prose = "// See LICENSE, README.md and \"https://example.org/docs/a.html\".";
        assert_eq!(idle(prose, &files), files);
    }

    #[test]
    fn a_document_among_source_or_data_is_not() {
        let files = [
            "shop/help.md",
            "shop/mail/welcome.md",
            "app/src/main/resources/a.md",
            "templates/a.md",
            "a.yaml",
        ];
        assert_eq!(idle("", &files), [""; 0]);
    }

    #[test]
    fn a_document_that_the_source_names_is_not() {
        let files = ["README.md", "prompts/system.md", "guide/a.rst"];
        let embeds = "//go:embed all:prompts";
        assert_eq!(idle(embeds, &files), ["README.md", "guide/a.rst"]);
        let includes = "const HELP: &str = include_str!(\"../README.md\");";
        assert_eq!(idle(includes, &files), ["prompts/system.md", "guide/a.rst"]);
        assert_eq!(idle("root.rglob('*.md')", &files), ["guide/a.rst"]);
    }
}
