//! The frame of an index file: a header, then tagged sections with checksums.
//!
//! It knows nothing of what the sections hold.

use std::fmt;
use std::io::{self, Write};

/// The first bytes of every index.
pub(crate) const MAGIC: &[u8; 8] = b"CTSELIDX";

/// The name of a section.
pub(super) type Tag = [u8; 4];

/// A section that is to be written.
pub(super) struct Section {
    pub tag: Tag,
    pub body: Vec<u8>,
}

/// The sections of a file that was read. Their checksums hold.
pub(super) struct Sections<'a>(Vec<(Tag, &'a [u8])>);

/// What is wrong with a damaged index.
#[derive(Debug, PartialEq)]
pub(super) enum Damage {
    WrongStart,
    CutShort,
    Checksum(Tag),
    TrailingBytes,
    /// The frame is whole, but what it holds is not an index.
    Inconsistent,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WrongStart => f.write_str("it does not start as an index does"),
            Self::CutShort => f.write_str("it is cut short"),
            Self::Checksum(tag) => write!(f, "section {} fails its checksum", tag.escape_ascii()),
            Self::TrailingBytes => f.write_str("something follows its last section"),
            Self::Inconsistent => f.write_str("its sections do not fit together"),
        }
    }
}

pub(super) fn write(version: u32, sections: &[Section], out: &mut dyn Write) -> io::Result<()> {
    out.write_all(MAGIC)?;
    out.write_all(&version.to_le_bytes())?;
    out.write_all(&(sections.len() as u32).to_le_bytes())?;
    for Section { tag, body } in sections {
        out.write_all(tag)?;
        out.write_all(&checksum(*tag, body).to_le_bytes())?;
        out.write_all(&(body.len() as u64).to_le_bytes())?;
        out.write_all(body)?;
    }
    Ok(())
}

/// Takes the magic bytes and the version from the start of `rest`, and returns the version.
pub(super) fn take_version(rest: &mut &[u8]) -> Result<u32, Damage> {
    if take(rest) != Ok(*MAGIC) {
        return Err(Damage::WrongStart);
    }
    Ok(u32::from_le_bytes(take(rest)?))
}

impl<'a> Sections<'a> {
    /// Reads all that follows the version.
    pub fn read(mut rest: &'a [u8]) -> Result<Self, Damage> {
        let count = u32::from_le_bytes(take(&mut rest)?);
        let mut sections = Vec::new();
        for _ in 0..count {
            let tag = take(&mut rest)?;
            let stored_checksum = u32::from_le_bytes(take(&mut rest)?);
            let length = u64::from_le_bytes(take(&mut rest)?);
            let length = usize::try_from(length).map_err(|_| Damage::CutShort)?;
            let body = rest.split_off(..length).ok_or(Damage::CutShort)?;
            if checksum(tag, body) != stored_checksum {
                return Err(Damage::Checksum(tag));
            }
            sections.push((tag, body));
        }

        if !rest.is_empty() {
            return Err(Damage::TrailingBytes);
        }
        Ok(Self(sections))
    }

    /// The body of the section with this tag, if the file has one.
    pub fn body(&self, wanted: Tag) -> Option<&'a [u8]> {
        let (_, body) = self.0.iter().find(|(tag, _)| *tag == wanted)?;
        Some(body)
    }
}

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], Damage> {
    let (first, others) = rest.split_first_chunk().ok_or(Damage::CutShort)?;
    *rest = others;
    Ok(*first)
}

fn checksum(tag: Tag, body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&tag);
    hasher.update(body);
    hasher.finalize()
}
