//! The index file: a header, then tagged sections with checksums. docs/index-format.md describes it.

use std::io::{self, Write};
use std::path::Path;

use bstr::BString;
use ctsel_base::error::{Error, Result};
use rayon::prelude::*;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use super::coverage::{Coverage, Run, SourceFile};
use super::{GroupId, Index, LAST_LINE, SourcePath};

pub(crate) const MAGIC: &[u8; 8] = b"CTSELIDX";
const VERSION: u32 = 1;

type Tag = [u8; 4];
/// The sections of a coverage: its tests, its files, each test's groups, and each group's number of tests.
const COVERAGE: [Tag; 4] = [*b"TEST", *b"FILE", *b"GRPS", *b"SHAR"];
const UNSTABLE: [Tag; 4] = [*b"UTST", *b"UFIL", *b"UGRP", *b"USHR"];
const HISTORY: Tag = *b"HIST";
const MARKS: Tag = *b"MARK";
const ORIGIN: Tag = *b"ORIG";

/// Bytes that serde takes in one piece. They are decoded in a second step, on all cores.
type Blob<'a> = &'a bstr::BStr;

fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard())
        .expect("memory takes any value")
}

fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    let (value, used) =
        bincode::serde::borrow_decode_from_slice(bytes, bincode::config::standard()).ok()?;
    (used == bytes.len()).then_some(value)
}

fn checksum(tag: Tag, body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&tag);
    hasher.update(body);
    hasher.finalize()
}

fn encode_coverage(coverage: &Coverage) -> [Vec<u8>; 4] {
    let files: Vec<_> = coverage
        .files
        .par_iter()
        .map(|file| (bstr::BStr::new(&file.path), encode_runs(&file.runs)))
        .collect();
    let groups: Vec<_> = coverage.groups_of.par_iter().map(encode_bitmap).collect();
    [
        encode(&coverage.tests),
        encode(&files),
        encode(&groups),
        encode(&coverage.sharing),
    ]
}

/// A digest of a run's coverage and results.
pub(super) fn run_digest(index: &Index) -> u64 {
    let mut digest = xxhash_rust::xxh3::Xxh3Default::new();
    encode_coverage(&index.coverage)
        .iter()
        .for_each(|body| digest.update(body));
    index
        .history
        .runs
        .iter()
        .for_each(|run| digest.update(&encode(&run.identity())));
    digest.digest()
}

fn sections(index: &Index) -> Vec<(Tag, Vec<u8>)> {
    let coverages = [(COVERAGE, &index.coverage), (UNSTABLE, &index.unstable)];
    let coverages = coverages
        .into_iter()
        .flat_map(|(tags, coverage)| tags.into_iter().zip(encode_coverage(coverage)));
    coverages
        .chain([
            (HISTORY, encode(&index.history)),
            (MARKS, encode(&index.marks)),
            (ORIGIN, encode(&index.origin)),
        ])
        .collect()
}

pub(super) fn write(index: &Index, out: &mut dyn Write) -> io::Result<()> {
    let sections = sections(index);
    out.write_all(MAGIC)?;
    out.write_all(&VERSION.to_le_bytes())?;
    out.write_all(&(sections.len() as u32).to_le_bytes())?;
    for (tag, body) in &sections {
        out.write_all(tag)?;
        out.write_all(&checksum(*tag, body).to_le_bytes())?;
        out.write_all(&(body.len() as u64).to_le_bytes())?;
        out.write_all(body)?;
    }
    Ok(())
}

fn encode_bitmap(groups: &RoaringBitmap) -> BString {
    let mut bytes = Vec::with_capacity(groups.serialized_size());
    groups
        .serialize_into(&mut bytes)
        .expect("memory takes any bitmap");
    bytes.into()
}

/// Each run is stored as its distance from the one before, which keeps the numbers to a byte or so.
fn encode_runs(runs: &[Run]) -> BString {
    let mut last = Run {
        start: 0,
        end: 0,
        group: GroupId(0),
    };
    let step = |&run: &Run| {
        let step = (
            run.start - last.end,
            run.end - run.start,
            run.group.0.wrapping_sub(last.group.0) as i32,
        );
        last = run;
        step
    };
    encode(&runs.iter().map(step).collect::<Vec<_>>()).into()
}

fn decode_runs(bytes: &[u8], groups: usize) -> Option<Vec<Run>> {
    let mut last = Run {
        start: 0,
        end: 0,
        group: GroupId(0),
    };
    let run = |(gap, length, step): (u32, u32, i32)| {
        let start = last.end.checked_add(gap)?;
        last = Run {
            start,
            end: start.checked_add(length)?,
            group: GroupId(last.group.0.wrapping_add_signed(step)),
        };
        (length > 0 && last.end - 1 <= LAST_LINE && last.group.index() < groups).then_some(last)
    };
    decode::<Vec<_>>(bytes)?.into_iter().map(run).collect()
}

pub(crate) fn read(path: &Path, bytes: &[u8]) -> Result<Index> {
    let damaged = |cause: &str| {
        Error::input(
            path,
            format!("the index is damaged: {cause}"),
            "restore it, or build it again with `ctsel index`",
        )
    };
    let mut rest = bytes;
    if take(&mut rest) != Some(*MAGIC) {
        return Err(damaged("it does not start as an index does"));
    }
    let cut = || damaged("it is cut short");
    let version = u32::from_le_bytes(take(&mut rest).ok_or_else(cut)?);
    if version != VERSION {
        let cause = format!(
            "the index has format version {version}, and this ctsel reads version {VERSION}"
        );
        return Err(Error::input(
            path,
            cause,
            "upgrade ctsel, or build the index again with `ctsel index`",
        ));
    }
    let mut sections = Vec::new();
    for _ in 0..u32::from_le_bytes(take(&mut rest).ok_or_else(cut)?) {
        let (tag, stored, body) = take_section(&mut rest).ok_or_else(cut)?;
        if checksum(tag, body) != stored {
            return Err(damaged(&format!(
                "section {} fails its checksum",
                tag.escape_ascii()
            )));
        }
        sections.push((tag, body));
    }
    if !rest.is_empty() {
        return Err(damaged("something follows its last section"));
    }
    decode_sections(&sections).ok_or_else(|| damaged("its sections do not fit together"))
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}

fn take_section<'a>(rest: &mut &'a [u8]) -> Option<(Tag, u32, &'a [u8])> {
    let (tag, stored) = (take(rest)?, u32::from_le_bytes(take(rest)?));
    let length = usize::try_from(u64::from_le_bytes(take(rest)?)).ok()?;
    Some((tag, stored, rest.split_off(..length)?))
}

fn decode_sections(sections: &[(Tag, &[u8])]) -> Option<Index> {
    let section = |wanted: Tag| {
        sections
            .iter()
            .find(|(tag, _)| *tag == wanted)
            .map(|(_, body)| *body)
    };
    let (coverage, rest) = rayon::join(
        || decode_coverage(COVERAGE.map(section)),
        || {
            Some((
                decode(section(HISTORY)?)?,
                decode(section(MARKS)?)?,
                decode(section(ORIGIN)?)?,
            ))
        },
    );
    let (history, marks, origin) = rest?;
    let index = Index {
        coverage: coverage?,
        unstable: decode_coverage(UNSTABLE.map(section))?,
        history,
        marks,
        origin,
    };
    let runs = index.history.runs.len();
    index
        .history
        .tests
        .values()
        .flatten()
        .all(|seen| (seen.run as usize) < runs)
        .then_some(index)
}

fn decode_coverage([tests, files, groups, sharing]: [Option<&[u8]>; 4]) -> Option<Coverage> {
    let (tests, sharing): (Vec<String>, Vec<u32>) = (decode(tests?)?, decode(sharing?)?);
    let files: Vec<SourceFile> = decode::<Vec<(BString, Blob)>>(files?)?
        .into_par_iter()
        .map(|(path, runs)| {
            Some(SourceFile {
                path: SourcePath::new(path),
                runs: decode_runs(runs, sharing.len())?,
            })
        })
        .collect::<Option<_>>()?;
    let in_range = |hit: &RoaringBitmap| {
        hit.max()
            .is_none_or(|group| (group as usize) < sharing.len())
    };
    let groups_of: Vec<RoaringBitmap> = decode::<Vec<Blob>>(groups?)?
        .into_par_iter()
        .map(|bytes| {
            RoaringBitmap::deserialize_from(&**bytes)
                .ok()
                .filter(in_range)
        })
        .collect::<Option<_>>()?;
    let sorted = tests.is_sorted_by(|a, b| a < b) && files.is_sorted_by(|a, b| a.path < b.path);
    (sorted && tests.len() == groups_of.len()).then_some(Coverage {
        tests,
        files,
        groups_of,
        sharing,
    })
}

#[cfg(test)]
mod tests {
    use super::super::Outcome;
    use super::*;

    fn sample() -> Index {
        let mut index = Index::of(&[("a", &[1, 2, 9]), ("b", &[2, LAST_LINE])])
            .with_run(Some(1), &[("a", Outcome::Flaky)]);
        index.unstable = Index::of(&[("b", &[5])]).coverage;
        index.marks.once.add(b"f", [2]);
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
