//! A coverage as four sections.

use ctsel_base::path::LAST_LINE;
use rayon::prelude::*;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::index::coverage::{Coverage, Run, SourceFile};
use crate::index::ids::GroupId;
use crate::index::source_path::SourcePath;
use crate::index::store::container::{Section, Sections, Tag};
use crate::index::store::encoding::{Bytes, decode, encode};

/// The tags of one coverage's sections.
pub(super) struct Tags {
    /// The tests' names.
    pub tests: Tag,
    /// A [`StoredFile`] for each file.
    pub files: Tag,
    /// A bitmap of groups for each test.
    pub groups: Tag,
    /// The number of tests of each group.
    pub sharing: Tag,
}

#[derive(Serialize, Deserialize)]
struct StoredFile<'a> {
    #[serde(borrow)]
    path: Bytes<'a>,
    /// An encoded list of [`StoredRun`].
    #[serde(borrow)]
    runs: Bytes<'a>,
}

/// A run, as its distance from the one before. That keeps the numbers to a byte or so.
#[derive(Serialize, Deserialize)]
struct StoredRun {
    gap: u32,
    length: u32,
    group_step: i32,
}

/// What the first run of a file is measured from.
const BEFORE_FIRST_RUN: Run = Run {
    start: 0,
    end: 0,
    group: GroupId::new(0),
};

pub(super) fn write(coverage: &Coverage, tags: &Tags) -> [Section; 4] {
    let files: Vec<_> = coverage.files.par_iter().map(StoredFile::of).collect();
    let groups: Vec<_> = coverage
        .groups_of
        .par_iter()
        .map(Bytes::of_bitmap)
        .collect();
    [
        Section {
            tag: tags.tests,
            body: encode(&coverage.tests),
        },
        Section {
            tag: tags.files,
            body: encode(&files),
        },
        Section {
            tag: tags.groups,
            body: encode(&groups),
        },
        Section {
            tag: tags.sharing,
            body: encode(&coverage.sharing),
        },
    ]
}

/// The coverage, if its sections agree with each other. Later code relies on all that is checked here.
pub(super) fn read(sections: &Sections, tags: &Tags) -> Option<Coverage> {
    let tests: Vec<String> = decode(sections.body(tags.tests)?)?;
    let sharing: Vec<u32> = decode(sections.body(tags.sharing)?)?;

    let files: Vec<StoredFile> = decode(sections.body(tags.files)?)?;
    let files: Vec<SourceFile> = files
        .par_iter()
        .map(|file| file.restore(sharing.len()))
        .collect::<Option<_>>()?;

    let groups_of: Vec<Bytes> = decode(sections.body(tags.groups)?)?;
    let groups_of: Vec<RoaringBitmap> = groups_of
        .par_iter()
        .map(|bytes| restore_groups(bytes, sharing.len()))
        .collect::<Option<_>>()?;

    let is_sorted = tests.is_sorted_by(|a, b| a < b) && files.is_sorted_by(|a, b| a.path < b.path);
    if !is_sorted || tests.len() != groups_of.len() {
        return None;
    }
    Some(Coverage {
        tests,
        files,
        groups_of,
        sharing,
    })
}

fn restore_groups(bytes: &Bytes, group_count: usize) -> Option<RoaringBitmap> {
    let groups = bytes.to_bitmap()?;
    let is_in_range = groups
        .max()
        .is_none_or(|last| (last as usize) < group_count);
    is_in_range.then_some(groups)
}

impl<'a> StoredFile<'a> {
    fn of(file: &'a SourceFile) -> Self {
        let mut runs = Vec::with_capacity(file.runs.len());
        let mut last = BEFORE_FIRST_RUN;
        for &run in &file.runs {
            runs.push(StoredRun {
                gap: run.start - last.end,
                length: run.end - run.start,
                group_step: run.group.0.wrapping_sub(last.group.0) as i32,
            });
            last = run;
        }
        Self {
            path: Bytes::borrowed(&file.path),
            runs: Bytes::owned(encode(&runs)),
        }
    }

    fn restore(&self, group_count: usize) -> Option<SourceFile> {
        let stored: Vec<StoredRun> = decode(self.runs.as_slice())?;
        let mut last = BEFORE_FIRST_RUN;
        let runs = stored.into_iter().map(|run| {
            last = run.restore_after(last, group_count)?;
            Some(last)
        });
        Some(SourceFile {
            path: SourcePath::new(self.path.as_slice()),
            runs: runs.collect::<Option<_>>()?,
        })
    }
}

impl StoredRun {
    fn restore_after(self, last: Run, group_count: usize) -> Option<Run> {
        let start = last.end.checked_add(self.gap)?;
        let end = start.checked_add(self.length)?;
        let group = GroupId(last.group.0.wrapping_add_signed(self.group_step));
        let is_valid = self.length > 0 && end - 1 <= LAST_LINE && group.index() < group_count;
        is_valid.then_some(Run { start, end, group })
    }
}
