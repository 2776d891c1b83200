//! The section of marked lines.

use serde::{Deserialize, Serialize};

use crate::index::marks::{Lines, Marks, Sign};
use crate::index::store::encoding::{Bytes, decode, encode};

#[derive(Serialize, Deserialize)]
struct StoredMarks<'a> {
    #[serde(borrow)]
    missed: Vec<StoredLines<'a>>,
    at_import: Vec<StoredLines<'a>>,
    once: Vec<StoredLines<'a>>,
    test_code: Vec<StoredLines<'a>>,
    versions: Vec<StoredVersion<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredLines<'a> {
    #[serde(borrow)]
    path: Bytes<'a>,
    bitmap: Bytes<'a>,
}

#[derive(Serialize, Deserialize)]
struct StoredVersion<'a> {
    #[serde(borrow)]
    path: Bytes<'a>,
    sign: StoredSign,
    digest: u64,
}

#[derive(Serialize, Deserialize)]
enum StoredSign {
    Version,
    GoBlocks,
    JavaInstructions,
    Statements,
    LineChecksum(u32),
}

pub(super) fn write(marks: &Marks) -> Vec<u8> {
    let versions = marks
        .versions
        .iter()
        .map(|((path, sign), &digest)| StoredVersion {
            path: Bytes::borrowed(path),
            sign: StoredSign::of(*sign),
            digest,
        });
    encode(&StoredMarks {
        missed: store_lines(&marks.missed),
        at_import: store_lines(&marks.at_import),
        once: store_lines(&marks.once),
        test_code: store_lines(&marks.test_code),
        versions: versions.collect(),
    })
}

pub(super) fn read(body: &[u8]) -> Option<Marks> {
    let stored: StoredMarks = decode(body)?;
    let versions = stored.versions.into_iter().map(|version| {
        let key = (version.path.as_slice().into(), version.sign.restore());
        (key, version.digest)
    });
    Some(Marks {
        missed: restore_lines(&stored.missed)?,
        at_import: restore_lines(&stored.at_import)?,
        once: restore_lines(&stored.once)?,
        test_code: restore_lines(&stored.test_code)?,
        versions: versions.collect(),
    })
}

fn store_lines(lines: &Lines) -> Vec<StoredLines<'_>> {
    let files = lines.by_file.iter().map(|(path, lines)| StoredLines {
        path: Bytes::borrowed(path),
        bitmap: Bytes::of_bitmap(lines),
    });
    files.collect()
}

fn restore_lines(stored: &[StoredLines]) -> Option<Lines> {
    let by_file = stored
        .iter()
        .map(|file| Some((file.path.as_slice().into(), file.bitmap.to_bitmap()?)))
        .collect::<Option<_>>()?;
    Some(Lines { by_file })
}

impl StoredSign {
    fn of(sign: Sign) -> Self {
        match sign {
            Sign::Version => Self::Version,
            Sign::GoBlocks => Self::GoBlocks,
            Sign::JavaInstructions => Self::JavaInstructions,
            Sign::Statements => Self::Statements,
            Sign::LineChecksum(line) => Self::LineChecksum(line),
        }
    }

    fn restore(self) -> Sign {
        match self {
            Self::Version => Sign::Version,
            Self::GoBlocks => Sign::GoBlocks,
            Self::JavaInstructions => Sign::JavaInstructions,
            Self::Statements => Sign::Statements,
            Self::LineChecksum(line) => Sign::LineChecksum(line),
        }
    }
}
