//! The records of one chunk. Its place in the file is not known yet, so lines count from the chunk's
//! start.
//!
//! Nearly every line is a plain `DA` record, which `scan` reads. The others take a general path,
//! which forgives what real tools write: any case, blanks, CR for LF, and byte-order marks. It does
//! not forgive a section that was cut short, since that would lose hits in silence.

use std::ops::Range;

use bstr::{BString, ByteSlice};
use ctsel_base::error::Cause;
use ctsel_base::text::{self, excerpt};
use ctsel_base::warnings::Oddity;
use xxhash_rust::xxh3::xxh3_64;

use super::chunks::Chunk;
use super::scan;
use crate::index::marks::Sign;
use crate::index::{Word, Writer, ones};
use crate::read::limits::{LONGEST_NAME, line_number};
use crate::read::versions::Digest;

const END_OF_RECORD: &[u8] = b"end_of_record";
/// Counts near 2^64, which threads leave when they race on a counter.
const WRAPPED_COUNTS: Range<f64> = 1.8e19..1.85e19;

/// Whose hits a stretch of a chunk holds.
pub(super) enum Owner {
    /// Whichever test the chunk before ended with.
    Earlier,
    /// The test that the file's place names.
    File,
    /// The test that a TN record names.
    Named(String),
}

/// A part of a chunk that belongs to one test.
pub(super) struct Stretch {
    pub owner: Owner,
    /// Its hits.
    pub words: Vec<Word>,
    pub has_section: bool,
}

/// How often one kind of oddity came up.
pub(super) struct Tally {
    pub kind: Oddity,
    pub first_line: u64,
    pub count: u64,
}

/// What one section shows of the version of its source file.
pub(super) struct SectionVersion {
    pub source: BString,
    pub digests: Vec<Digest>,
}

/// All that a chunk holds.
#[derive(Default)]
pub(super) struct Parsed {
    pub stretches: Vec<Stretch>,
    /// The lines read; after a fault, the number of its line.
    pub lines: u64,
    /// Why parsing stopped early.
    pub fault: Option<Cause>,
    pub oddities: Vec<Tally>,
    /// Whether it has a TN or SF record.
    pub has_records: bool,
    /// The first line that is no TN or SF record and stands outside every section.
    pub first_stray: Option<u64>,
    pub versions: Vec<SectionVersion>,
}

struct Parser<'a, 'b> {
    writer: &'a mut Writer<'b>,
    parsed: Parsed,
    /// The owner of the open stretch.
    owner: Owner,
    /// Whether the open stretch has had a section.
    has_section: bool,
    in_section: bool,
    /// The last line with an LF or LH record, or blank after one. These totals come last in a
    /// section, so one that stops after them is whole even without its `end_of_record`.
    totals_line: Option<u64>,
    /// Whether the last of `parsed.versions` is that of the open section.
    has_version: bool,
}

/// Parses a chunk. Its hits pass through `writer`, and come back in the stretches.
pub(super) fn parse(chunk: &Chunk, writer: &mut Writer) -> Parsed {
    let mut parser = Parser {
        writer,
        parsed: Parsed::default(),
        owner: Owner::Earlier,
        has_section: false,
        in_section: false,
        totals_line: None,
        has_version: false,
    };
    parser.parsed.fault = parser.read(chunk).err();
    // This closes the last stretch.
    parser.begin_stretch(Owner::Earlier);
    parser.parsed
}

impl Parser<'_, '_> {
    /// The hot loop. It takes the text 64 bytes at a time, and reads the line that each newline
    /// among them ends. So the start of a line never waits for the parsing of the line before.
    fn read(&mut self, chunk: &Chunk) -> Result<(), Cause> {
        let text = chunk.padded();
        let mut start = 0;
        // A local count stays in a register. `parsed.lines` is set only on the general path.
        let mut lines = 0;

        for block in (0..chunk.length).step_by(64) {
            let bytes = text[block..].first_chunk().expect("the text is padded");
            // The last block reaches into the padding, whose newlines do not count.
            let within_text = u64::MAX >> (block + 64).saturating_sub(chunk.length);

            for offset in ones(scan::newlines(bytes) & within_text) {
                let end = block + offset as usize;
                lines += 1;
                match text[start..].first_chunk().and_then(scan::plain_da) {
                    Some(data) if self.in_section => self.writer.line(data.line, data.is_hit),
                    _ => self.any_line(&text[start..end], lines)?,
                }
                start = end + 1;
            }
        }

        self.parsed.lines = lines;
        if chunk.is_last {
            self.end_of_file()
        } else {
            self.end_of_chunk()
        }
    }

    /// The next line starts a section, so a section that is still open is told at that line.
    fn end_of_chunk(&mut self) -> Result<(), Cause> {
        self.parsed.lines += 1;
        self.expect_no_section()?;
        self.parsed.lines -= 1;
        Ok(())
    }

    fn end_of_file(&mut self) -> Result<(), Cause> {
        if !self.in_section {
            return Ok(());
        }
        if self.totals_line != Some(self.parsed.lines) {
            return Err("the file is cut short: its last section has no end_of_record".into());
        }
        self.warn(Oddity::UnendedSection);
        Ok(())
    }

    /// The general path. It is kept out of line, so that the hot loop stays small.
    #[inline(never)]
    fn any_line(&mut self, line: &[u8], number: u64) -> Result<(), Cause> {
        self.parsed.lines = number;

        // Branch and function records are most of what is left, and say nothing about lines.
        if self.in_section
            && matches!(line, [b'B', b'R', b'D', b'A', b':', ..] | [b'F', b'N', ..])
            && !line.contains(&b'\r')
        {
            return Ok(());
        }

        for record in line.split(|&byte| byte == b'\r') {
            self.record(record)?;
        }
        Ok(())
    }

    fn record(&mut self, record: &[u8]) -> Result<(), Cause> {
        // Where files were joined by `cat`, a record may follow `end_of_record` on its line.
        let mut record = trimmed(record.trim_ascii_start());
        while let Some(rest) = after_end_of_record(record) {
            self.in_section = false;
            record = trimmed(rest);
        }

        let is_blank_or_comment = record.first().is_none_or(|&first| first == b'#');
        if is_blank_or_comment {
            if self.follows_totals() {
                self.totals_line = Some(self.parsed.lines);
            }
            return Ok(());
        }

        match record.split_once_str(":") {
            Some((tag, value)) => self.tagged(tag.trim_ascii_end(), value.trim_ascii_start()),
            None if self.in_section || self.parsed.has_records => {
                Err(format!("{} is no lcov record", excerpt(record)).into())
            }
            None => {
                self.note_stray();
                Ok(())
            }
        }
    }

    /// A record of the form `tag:value`.
    fn tagged(&mut self, tag: &[u8], value: &[u8]) -> Result<(), Cause> {
        // A tag of another length becomes two zeros, and so goes to the last arms.
        let two_letters = <[u8; 2]>::try_from(tag).unwrap_or_default();
        match &two_letters.map(|byte| byte.to_ascii_uppercase()) {
            b"TN" | b"SF" | b"KF" if value.len() > LONGEST_NAME => {
                return Err(Cause::PastLimit(format!(
                    "a name is longer than the limit of {} MiB",
                    LONGEST_NAME >> 20
                )));
            }
            b"TN" => self.test_name(value)?,
            b"SF" | b"KF" => self.source_file(value)?,
            b"DA" => self.line_data(value)?,
            b"LF" | b"LH" => self.totals_line = Some(self.parsed.lines),
            _ if !self.in_section => self.note_stray(),
            _ if tag.eq_ignore_ascii_case(b"VER") => self.note_version(Sign::Version, value),
            _ => {}
        }
        Ok(())
    }

    fn note_stray(&mut self) {
        self.parsed.first_stray.get_or_insert(self.parsed.lines);
    }

    fn follows_totals(&self) -> bool {
        self.totals_line
            .is_some_and(|line| line + 1 >= self.parsed.lines)
    }

    /// Closes a section that is still open, if its totals show that it is whole.
    fn expect_no_section(&mut self) -> Result<(), Cause> {
        if !self.in_section {
            return Ok(());
        }
        if !self.follows_totals() {
            return Err(
                "the section before this line is cut short: it has no end_of_record".into(),
            );
        }
        self.in_section = false;
        self.warn(Oddity::UnendedSection);
        Ok(())
    }

    /// A TN record. Many tools repeat it before each section, which begins no new stretch.
    fn test_name(&mut self, name: &[u8]) -> Result<(), Cause> {
        self.expect_no_section()?;
        self.parsed.has_records = true;

        // gcovr writes its own name where it was given none.
        let is_unnamed = matches!(name, b"" | b"GCOVR_report");
        match &self.owner {
            Owner::File if is_unnamed => {}
            _ if is_unnamed => self.begin_stretch(Owner::File),
            Owner::Named(current) if current.as_bytes() == name => {}
            _ => self.begin_stretch(Owner::Named(text::from_bytes(name))),
        }
        Ok(())
    }

    /// Closes the open stretch, and opens one for `owner`.
    fn begin_stretch(&mut self, owner: Owner) {
        self.parsed.stretches.push(Stretch {
            owner: std::mem::replace(&mut self.owner, owner),
            words: self.writer.take(),
            has_section: self.has_section,
        });
        self.has_section = false;
    }

    /// An SF record, which opens a section.
    fn source_file(&mut self, path: &[u8]) -> Result<(), Cause> {
        self.expect_no_section()?;
        if path.is_empty() {
            return Err("the SF record names no source file".into());
        }

        self.writer.open_file(path);
        self.parsed.has_records = true;
        self.has_section = true;
        self.in_section = true;
        self.totals_line = None;
        self.has_version = false;
        Ok(())
    }

    /// A DA record of any form: `line,count[,checksum]`, where the count may be negative or have a
    /// fraction.
    fn line_data(&mut self, value: &[u8]) -> Result<(), Cause> {
        if !self.in_section {
            return Err("a DA record stands outside any SF section".into());
        }

        let mut fields = value
            .split(|&byte| byte == b',')
            .map(|field| field.trim_ascii().to_str().unwrap_or_default());
        let line = fields.next().ok_or_else(|| bad_line_data(value))?;
        let count = fields.next().ok_or_else(|| bad_line_data(value))?;
        if is_no_number(line) || is_no_number(count) {
            self.warn(Oddity::NoCount);
            return Ok(());
        }

        let line: u64 = line.parse().map_err(|_| bad_line_data(value))?;
        let count: f64 = count.parse().map_err(|_| bad_line_data(value))?;
        let line = line_number(line)?;

        if let Some(checksum) = fields.next()
            && !checksum.is_empty()
        {
            self.note_version(Sign::LineChecksum(line), checksum.as_bytes());
        }
        if WRAPPED_COUNTS.contains(&count) {
            self.warn(Oddity::WrappedCount);
        }
        self.writer.line(line, count > 0.0);
        Ok(())
    }

    fn note_version(&mut self, sign: Sign, value: &[u8]) {
        let versions = &mut self.parsed.versions;
        if !self.has_version {
            self.has_version = true;
            versions.push(SectionVersion {
                source: self.writer.file_path(),
                digests: Vec::new(),
            });
        }
        let section = versions.last_mut().expect("the section has its entry");
        section.digests.push(Digest {
            sign,
            value: xxh3_64(value),
        });
    }

    fn warn(&mut self, kind: Oddity) {
        let tallies = &mut self.parsed.oddities;
        match tallies.iter_mut().find(|tally| tally.kind == kind) {
            Some(tally) => tally.count += 1,
            None => tallies.push(Tally {
                kind,
                first_line: self.parsed.lines,
                count: 1,
            }),
        }
    }
}

/// A record without its outer blanks, or the byte-order mark of a file that was joined on.
fn trimmed(record: &[u8]) -> &[u8] {
    let without_mark = record.strip_prefix("\u{feff}".as_bytes());
    without_mark.unwrap_or(record).trim_ascii()
}

fn after_end_of_record(record: &[u8]) -> Option<&[u8]> {
    let (start, rest) = record.split_at_checked(END_OF_RECORD.len())?;
    start.eq_ignore_ascii_case(END_OF_RECORD).then_some(rest)
}

/// Whether a field is what a tool in JavaScript writes for a number that it lacks.
fn is_no_number(field: &str) -> bool {
    field.eq_ignore_ascii_case("nan") || field.eq_ignore_ascii_case("undefined")
}

fn bad_line_data(value: &[u8]) -> Cause {
    Cause::Damaged(format!("DA:{} is not `DA:line,count`", excerpt(value)))
}
