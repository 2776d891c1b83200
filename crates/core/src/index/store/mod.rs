//! The index file. docs/index-format.md describes it, and says how to add a section.
//!
//! `container` is the frame, `v1` says what each section holds, and `encoding` makes bytes of it.
//! No type in memory is written as it is, so a new field is not a new format.

mod container;
mod encoding;
mod v1;

use std::io::{self, Write};
use std::path::Path;

pub(crate) use container::MAGIC;
use container::{Damage, Sections};
use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::output::{starts_with, write_atomically};
use ctsel_base::term::Term;
use ctsel_base::trace::Stage;
pub(super) use v1::run_digest;

use super::model::Index;

impl Index {
    /// Reads an index that [`Index::save`] wrote.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        read(path, &std::fs::read(path).in_file(path)?)
    }

    /// Writes the index. If that fails, a file that was there stays whole.
    ///
    /// Where several programs may update one file, use a [`LockedIndex`](crate::index::LockedIndex).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let _stage = Stage::start("writing");
        write_atomically(path.as_ref(), |out| write(self, out))
    }

    /// Whether `path` is a plain file that starts as an index does.
    #[doc(hidden)]
    pub fn is_at(path: &Path) -> bool {
        starts_with(path, MAGIC)
    }
}

fn write(index: &Index, out: &mut dyn Write) -> io::Result<()> {
    container::write(v1::VERSION, &v1::write(index), out)
}

/// The index in these bytes. The path is for errors.
pub(crate) fn read(path: &Path, mut bytes: &[u8]) -> Result<Index> {
    let version = container::take_version(&mut bytes).map_err(|damage| damaged(path, damage))?;
    if version != v1::VERSION {
        return Err(unknown_version(path, version));
    }
    let sections = Sections::read(bytes).map_err(|damage| damaged(path, damage))?;
    v1::read(&sections).ok_or_else(|| damaged(path, Damage::Inconsistent))
}

fn damaged(path: &Path, damage: Damage) -> Error {
    let hint = format!("restore it, or build it again with {}", Term::BuildIndex);
    Error::input(path, format!("the index is damaged: {damage}"), hint)
}

fn unknown_version(path: &Path, version: u32) -> Error {
    let cause = format!(
        "the index has format version {version}, and this ctsel reads version {}",
        v1::VERSION
    );
    let hint = format!(
        "upgrade ctsel, or build the index again with {}",
        Term::BuildIndex
    );
    Error::input(path, cause, hint)
}

#[cfg(test)]
mod tests {
    use ctsel_base::amount::Micros;

    use super::container::Section;
    use super::*;
    use crate::index::inputs::{Ecosystem, Input, Inputs, Package, Step};
    use crate::index::marks::Sign;
    use crate::index::{GroupId, LAST_LINE, Outcome, Place, SourceFile, SourcePath};

    fn sample() -> Index {
        let mut index = Index::of(&[("a", &[1, 2, 9]), ("b", &[2, LAST_LINE])])
            .with_run(Some(1), &[("a", Outcome::Flaky)]);
        index.unstable = Index::of(&[("b", &[5])]).coverage;
        index.borrowed = Index::of(&[("a", &[6])]).coverage;
        index.inputs = Inputs::of_steps(vec![Step {
            tests: vec!["a".into()],
            inputs: vec![
                Input::Read("data".into()),
                Input::Package(Package {
                    ecosystem: Ecosystem::Go,
                    name: "name".into(),
                    version: "1".into(),
                }),
            ],
        }]);
        index.marks.once.add(b"f", [2]);
        index.marks.missed.add(b"f", [3]);
        index.marks.at_import.add(b"g", [4]);
        index.marks.test_code.add(b"\xff", [5]);
        index
            .marks
            .versions
            .insert(("f".into(), Sign::LineChecksum(6)), 7);

        let place = Place {
            runner: "runner".into(),
            selector: vec!["selector".into()],
            file: Some("file".into()),
            class: Some("class".into()),
        };
        index.origin.places.insert("a".into(), place);
        index.origin.edited.insert("f".into());
        index.origin.stale.insert("b".into());
        index.origin.unrecorded.insert("c".into());
        index.origin.recorded_at.insert("a".into(), 8);
        index.origin.applied.push(9);
        index.ties.time_setup("db", Micros(10));
        index.ties.add_setup("a", "db");
        index.ties.add_need("a", "b");
        index.ties.add_fixture("a", "c");
        index.ties.add_group("b", "group");
        index.ties.add_listing("runner".into(), "text".into());
        index.at("one")
    }

    fn stored(index: &Index) -> Result<Index> {
        let mut bytes = Vec::new();
        write(index, &mut bytes).unwrap();
        read("a.idx".as_ref(), &bytes)
    }

    #[test]
    fn an_index_comes_back_whole() {
        assert_eq!(stored(&sample()).unwrap(), sample());
    }

    #[test]
    fn a_section_with_an_unknown_tag_is_passed_over() {
        let mut sections = v1::write(&sample());
        sections.push(Section {
            tag: *b"NEXT",
            body: vec![1, 2, 3],
        });
        let mut bytes = Vec::new();
        container::write(v1::VERSION, &sections, &mut bytes).unwrap();
        assert_eq!(read("a.idx".as_ref(), &bytes).unwrap(), sample());
    }

    #[test]
    fn sections_that_do_not_fit_together_are_refused_although_their_checksums_hold() {
        let faults: [fn(&mut Index); 9] = [
            |index| index.coverage.tests[1] = "a".into(),
            |index| index.coverage.tests.push("c".into()),
            |index| index.coverage.files.push(index.coverage.files[0].clone()),
            |index| {
                index.coverage.files.push(SourceFile {
                    path: SourcePath::new("a"),
                    runs: Vec::new(),
                })
            },
            |index| index.coverage.files[0].runs[0].end = 1,
            |index| index.coverage.files[0].runs[3].end += 1,
            |index| index.coverage.files[0].runs[0].group = GroupId(3),
            |index| _ = index.coverage.groups_of[0].insert(3),
            |index| index.history.runs.clear(),
        ];
        for (number, fault) in faults.into_iter().enumerate() {
            let mut index = sample();
            fault(&mut index);
            assert!(
                stored(&index).is_err_and(|error| error.to_string().contains("do not fit")),
                "fault {number}"
            );
        }
    }
}
