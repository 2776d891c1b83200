//! What an index knows of files and tests. Each set of tests is a bitmap of their ids.

use std::ops::Range;

use bstr::{BStr, ByteSlice};
use ctsel_lang::{Family, Language, Loading};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::paths::{Paths, folder_of};
use crate::index::inputs::Input;
use crate::index::{Coverage, Index, Run, SourceFile, TestId};
use crate::patterns::test_code::TestCode;

/// The runners that load each test's modules afresh, so that it hits a line of every one.
const ISOLATING_RUNNERS: &[&str] = &["jest", "vitest"];

pub(super) struct Evidence<'a> {
    pub index: &'a Index,
    pub paths: Paths<'a>,
    pub test_code: TestCode,
    pub all: RoaringBitmap,
    /// The tests whose inputs were not recorded.
    pub unrecorded: RoaringBitmap,
    /// Those, and the tests whose reads were not watched.
    pub unwatched: RoaringBitmap,
    /// Whether each test without recorded inputs has its own modules.
    pub isolates_modules: bool,
    /// The families of which the index knows the lines that run at import.
    pub families_with_imports: HashSet<Family>,
    /// For each test of the index's inputs, its id. Mostly it is its place there, and this is `None`.
    ids: Option<Vec<Option<TestId>>>,
    tests_in: HashMap<&'a BStr, RoaringBitmap>,
}

impl<'a> Evidence<'a> {
    pub fn new(index: &'a Index) -> Self {
        let coverage = index.coverage();
        let mut tests_in: HashMap<&BStr, RoaringBitmap> = HashMap::default();
        for test in coverage.test_ids() {
            if let Some(file) = index.file_of(test) {
                tests_in.entry(file.into()).or_default().insert(test.0);
            }
        }
        let recorded = index.inputs.tests();
        let ids = recorded.iter().map(|test| coverage.test_id(test));
        let imported = index.marks.at_import.files();

        let mut evidence = Self {
            index,
            paths: Paths::new(index),
            test_code: TestCode::new(),
            all: (0..coverage.tests().len() as u32).collect(),
            unrecorded: RoaringBitmap::new(),
            unwatched: RoaringBitmap::new(),
            isolates_modules: false,
            families_with_imports: imported.map(|file| Language::of(file).family).collect(),
            ids: (recorded != coverage.tests()).then(|| ids.collect()),
            tests_in,
        };
        evidence.unrecorded =
            &evidence.all - evidence.ids_of(&(0..recorded.len() as u32).collect());
        let unseen_reads = evidence.readers(&Input::UnseenReads);
        if !unseen_reads.is_empty() {
            // A command of the user's own shows some of what it reads, and nothing of its sources.
            let is_source = |input: &Input| matches!(input, Input::Source(_));
            evidence.unrecorded |= &unseen_reads - evidence.readers_of_any(is_source);
        }
        evidence.unwatched = &evidence.unrecorded | unseen_reads;
        evidence.isolates_modules = evidence
            .unrecorded
            .iter()
            .all(|test| evidence.is_isolated(test));
        evidence
    }

    fn ids_of(&self, places: &RoaringBitmap) -> RoaringBitmap {
        let Some(ids) = &self.ids else {
            return places.clone();
        };
        let tests = places.iter().filter_map(|place| ids[place as usize]);
        tests.map(|test| test.0).collect()
    }

    /// The tests that were recorded with this input.
    pub fn readers(&self, input: &Input) -> RoaringBitmap {
        let places = self.index.inputs.readers().get(input);
        places.map(|places| self.ids_of(places)).unwrap_or_default()
    }

    /// The tests that were recorded with any input for which `is_meant` holds.
    pub fn readers_of_any(&self, is_meant: impl Fn(&Input) -> bool) -> RoaringBitmap {
        let mut places = RoaringBitmap::new();
        for (input, readers) in self.index.inputs.readers() {
            if is_meant(input) {
                places |= readers;
            }
        }
        self.ids_of(&places)
    }

    /// The tests that were recorded as loading or linking a file.
    pub fn recorded_loaders(&self, file: &[u8]) -> RoaringBitmap {
        self.readers(&Input::Source(file.into()))
    }

    /// The files that tests were recorded as loading or linking, from `first` on in the order of their paths.
    pub fn recorded_sources(&self, first: &[u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let inputs = self
            .index
            .inputs
            .readers()
            .range(Input::Source(first.into())..);
        inputs.map_while(|(input, _)| match input {
            Input::Source(path) => Some(&path[..]),
            _ => None,
        })
    }

    /// The tests that load or link a file, with its own. A file of Go is linked with those beside it, even if it is new.
    pub fn linkers(&self, file: &[u8]) -> RoaringBitmap {
        let mut tests = self.recorded_loaders(file) | self.tests_in(file);
        if !tests.is_empty() || Language::of(file).loading != Loading::WithFolder {
            return tests;
        }
        let folder = folder_of(file);
        let is_of_tests = self.test_code.holds_tests(file);
        let near = self.recorded_sources(folder);
        for other in near.take_while(|other| other.starts_with(folder)) {
            if folder_of(other) == folder && (!is_of_tests || self.test_code.holds_tests(other)) {
                tests |= self.recorded_loaders(other);
            }
        }
        tests
    }

    /// Whether any test may have both files in its process, or a copy of the one's constants.
    pub fn may_meet(&self, one: &[u8], other: &[u8]) -> bool {
        let is_unknown = !self.unrecorded.is_empty() || Language::of(one).copies_constants;
        is_unknown || !self.linkers(one).is_disjoint(&self.linkers(other))
    }

    /// Whether a file is known as code of the product or of its tests.
    pub fn is_source(&self, file: &[u8]) -> bool {
        let inputs = self.index.inputs.readers();
        self.paths.indexed_as(file).is_some()
            || self.tests_in.contains_key(file.as_bstr())
            || inputs.contains_key(&Input::Source(file.into()))
    }

    /// The files that hold tests, in no order.
    pub fn test_files(&self) -> impl Iterator<Item = &'a [u8]> {
        self.tests_in.keys().map(|file| file.as_bytes())
    }

    /// The tests that stand in a file.
    pub fn tests_in(&self, file: &[u8]) -> RoaringBitmap {
        self.tests_in
            .get(file.as_bstr())
            .cloned()
            .unwrap_or_default()
    }

    /// The tests that stand in the files beside this one.
    pub fn tests_beside(&self, file: &[u8]) -> RoaringBitmap {
        let mut tests = RoaringBitmap::new();
        for (other, own) in &self.tests_in {
            if folder_of(other) == folder_of(file) {
                tests |= own;
            }
        }
        tests
    }

    /// Those of some tests whose names have this word, apart from their parameters and their file.
    pub fn named(&self, tests: &RoaringBitmap, word: &str) -> RoaringBitmap {
        let has_word = |&test: &u32| {
            let name = self.index.coverage().name(TestId(test));
            let own = name.split_once("::").map_or(name, |(_, own)| own);
            let plain = own.split(['[', '(']).next().unwrap_or(own);
            ctsel_lang::words(plain.as_bytes()).any(|own| own == word.as_bytes())
        };
        tests.iter().filter(has_word).collect()
    }

    fn is_isolated(&self, test: u32) -> bool {
        let name = self.index.coverage().name(TestId(test));
        let place = self.index.origin.places.get(name);
        place.is_some_and(|place| ISOLATING_RUNNERS.contains(&place.runner.as_str()))
    }

    /// What is known of the lines of a file.
    pub fn lines_of(&self, file: &[u8]) -> FileLines<'a> {
        let index = self.index;
        let name = self.paths.indexed_as(file).unwrap_or(file);
        let runs = |coverage: &'a Coverage| coverage.file(name).map_or(&[][..], SourceFile::runs);
        FileLines {
            stable: runs(&index.coverage),
            unstable: runs(&index.unstable),
            borrowed: runs(&index.borrowed),
            at_import: Marked(index.marks.at_import.of(name)),
            once: Marked(index.marks.once.of(name)),
            missed: Marked(index.marks.missed.of(name)),
        }
    }

    /// The tests that hit any line of a file.
    pub fn hitters(&self, file: &[u8]) -> RoaringBitmap {
        let groups = groups_in(self.lines_of(file).stable, &(0..u32::MAX)).collect();
        self.tests_of_groups(&groups)
    }

    /// The tests that hit any of these groups.
    pub fn tests_of_groups(&self, groups: &RoaringBitmap) -> RoaringBitmap {
        let by_test = self.index.coverage().groups_of.par_iter().enumerate();
        let hitters = by_test.filter(|(_, own)| !own.is_disjoint(groups));
        let ids: Vec<u32> = hitters.map(|(test, _)| test as u32).collect();
        ids.into_iter().collect()
    }
}

/// The lines of a file that have one mark.
#[derive(Clone, Copy)]
pub(super) struct Marked<'a>(Option<&'a RoaringBitmap>);

impl Marked<'_> {
    pub fn meets(self, lines: &Range<u32>) -> bool {
        self.0
            .is_some_and(|marked| marked.range_cardinality(lines.clone()) > 0)
    }

    pub fn is_empty(self) -> bool {
        self.0.is_none()
    }
}

/// All that the index says about the lines of one file.
#[derive(Clone, Copy)]
pub(super) struct FileLines<'a> {
    pub stable: &'a [Run],
    pub unstable: &'a [Run],
    pub borrowed: &'a [Run],
    pub at_import: Marked<'a>,
    pub once: Marked<'a>,
    pub missed: Marked<'a>,
}

impl FileLines<'_> {
    /// Whether a test hit any of these lines.
    pub fn is_hit(&self, lines: &Range<u32>) -> bool {
        let runs = [self.stable, self.unstable];
        runs.iter()
            .any(|runs| groups_in(runs, lines).next().is_some())
    }

    /// Whether any of these lines ran, in a test or before it.
    pub fn has_run(&self, lines: &Range<u32>) -> bool {
        self.is_hit(lines)
            || groups_in(self.borrowed, lines).next().is_some()
            || self.at_import.meets(lines)
            || self.once.meets(lines)
    }

    /// Whether the file has one hit that stands for all its lines, as a template has.
    pub fn is_one_piece(&self) -> bool {
        matches!(self.stable, [only] if only.lines() == (1..2)) && !self.is_measured(&(0..u32::MAX))
    }

    /// Whether the coverage would show it if these lines had run.
    pub fn is_measured(&self, lines: &Range<u32>) -> bool {
        // coverage.py lists no missed lines, but sees all of a file whose import it saw.
        self.missed.meets(lines) || !self.at_import.is_empty()
    }
}

/// The numbers of the groups of some lines.
pub(super) fn groups_in<'a>(
    runs: &'a [Run],
    lines: &Range<u32>,
) -> impl Iterator<Item = u32> + use<'a> {
    let end = if lines.is_empty() { 0 } else { lines.end };
    let from = &runs[runs.partition_point(|run| run.end <= lines.start)..];
    from.iter()
        .take_while(move |run| run.start < end)
        .map(|run| run.group.0)
}
