//! The records of one chunk. Its place in the file is not known yet, so lines count from the chunk's start.

use bstr::{BString, ByteSlice};
use ctsel_base::text;
use ctsel_base::text::excerpt;
use xxhash_rust::xxh3::xxh3_64;

use super::chunks::Chunk;
use super::scan;
use crate::index::marks::Sign;
use crate::index::{Word, Writer, ones};
use crate::read::limits::{LONGEST_NAME, line_number};

const NO_COUNT: &str = "a DA record without a number is skipped";
const WRAPPED: &str =
    "a count near 2^64 is taken as a hit; build with -fprofile-update=atomic to get true counts";
const UNENDED: &str = "a section lacks its end_of_record";

/// Whose hits a stretch of a chunk holds.
#[derive(Clone)]
pub(super) enum Owner {
    /// Whichever test the chunk before ended with.
    Earlier,
    /// The test that the file's place names.
    File,
    Named(String),
}

pub(super) struct Stretch {
    pub owner: Owner,
    pub words: Vec<Word>,
    pub has_section: bool,
}

/// What is wrong with a line.
pub(super) struct Fault(pub String);

#[derive(Default)]
pub(super) struct Parsed {
    pub stretches: Vec<Stretch>,
    /// The lines read; after a fault, the number of its line.
    pub lines: u64,
    pub fault: Option<Fault>,
    /// Each kind with its first line and its count.
    pub warnings: Vec<(&'static str, u64, u64)>,
    pub has_records: bool,
    /// The first line that is no TN or SF record and stands outside every section.
    pub first_stray: Option<u64>,
    /// For each section that has some, its source file and the signs of its version.
    pub signs: Vec<(BString, Vec<(Sign, u64)>)>,
}

struct Parser<'a, 'b> {
    writer: &'a mut Writer<'b>,
    parsed: Parsed,
    owner: Owner,
    has_section: bool,
    in_section: bool,
    /// The last line with an LF or LH record, or blank after one.
    totals_line: Option<u64>,
    is_signed: bool,
}

pub(super) fn parse(chunk: &Chunk, writer: &mut Writer) -> Parsed {
    let parsed = Parsed::default();
    let mut parser = Parser {
        writer,
        parsed,
        owner: Owner::Earlier,
        has_section: false,
        in_section: false,
        totals_line: None,
        is_signed: false,
    };
    parser.parsed.fault = parser.read(chunk).err();
    parser.begin_stretch(Owner::Earlier);
    parser.parsed
}

impl Parser<'_, '_> {
    fn read(&mut self, chunk: &Chunk) -> Result<(), Fault> {
        let text = chunk.padded();
        let (mut start, mut lines) = (0, 0);
        for block in (0..chunk.length).step_by(64) {
            let within = u64::MAX >> (block + 64).saturating_sub(chunk.length);
            for offset in ones(
                scan::newlines(text[block..].first_chunk().expect("the text is padded")) & within,
            ) {
                let end = block + offset as usize;
                lines += 1;
                match text[start..].first_chunk().and_then(scan::plain_da) {
                    Some((line, hit)) if self.in_section => self.writer.line(line, hit),
                    _ => self.any_line(&text[start..end], lines)?,
                }
                start = end + 1;
            }
        }
        self.parsed.lines = lines;
        if !chunk.is_last {
            // The next line starts a section.
            self.parsed.lines += 1;
            self.expect_no_section()?;
            self.parsed.lines -= 1;
        } else if self.in_section && self.totals_line != Some(lines) {
            return Err(Fault(
                "the file is cut short: its last section has no end_of_record".into(),
            ));
        } else if self.in_section {
            self.warn(UNENDED);
        }
        Ok(())
    }

    #[inline(never)]
    fn any_line(&mut self, line: &[u8], number: u64) -> Result<(), Fault> {
        self.parsed.lines = number;
        // Branch and function records are most of what is left, and say nothing about lines.
        if self.in_section
            && matches!(line, [b'B', b'R', b'D', b'A', b':', ..] | [b'F', b'N', ..])
            && !line.contains(&b'\r')
        {
            return Ok(());
        }
        line.split(|&byte| byte == b'\r')
            .try_for_each(|record| self.record(record))
    }

    fn record(&mut self, record: &[u8]) -> Result<(), Fault> {
        const END: &[u8] = b"end_of_record";
        // Files that were joined by `cat` keep their byte-order marks.
        let mut record = record.trim_ascii_start();
        record = record
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(record)
            .trim_ascii();
        while record
            .get(..END.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(END))
        {
            self.in_section = false;
            record = &record[END.len()..];
            record = record
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(record)
                .trim_ascii();
        }
        if record.first().is_none_or(|&first| first == b'#') {
            if self.follows_totals() {
                self.totals_line = Some(self.parsed.lines);
            }
            return Ok(());
        }
        let (tag, value) = match record.split_once_str(":") {
            Some((tag, value)) => (tag.trim_ascii_end(), value.trim_ascii_start()),
            None if self.in_section || self.parsed.has_records => {
                return Err(Fault(format!("{} is no lcov record", excerpt(record))));
            }
            None => (&b""[..], record),
        };
        match &<[u8; 2]>::try_from(tag)
            .unwrap_or_default()
            .map(|byte| byte.to_ascii_uppercase())
        {
            b"TN" | b"SF" | b"KF" if value.len() > LONGEST_NAME => {
                return Err(Fault(format!(
                    "a name is longer than the limit of {} MiB",
                    LONGEST_NAME >> 20
                )));
            }
            b"TN" => self.test_name(value)?,
            b"SF" | b"KF" => self.source_file(value)?,
            b"DA" => self.line_data(value)?,
            b"LF" | b"LH" => self.totals_line = Some(self.parsed.lines),
            _ if self.in_section && tag.eq_ignore_ascii_case(b"VER") => {
                self.sign(Sign::Version, value)
            }
            _ if self.in_section => {}
            _ => drop(self.parsed.first_stray.get_or_insert(self.parsed.lines)),
        }
        Ok(())
    }

    fn follows_totals(&self) -> bool {
        self.totals_line
            .is_some_and(|line| line + 1 >= self.parsed.lines)
    }

    fn expect_no_section(&mut self) -> Result<(), Fault> {
        if std::mem::take(&mut self.in_section) {
            if !self.follows_totals() {
                return Err(Fault(
                    "the section before this line is cut short: it has no end_of_record".into(),
                ));
            }
            self.warn(UNENDED);
        }
        Ok(())
    }

    fn test_name(&mut self, name: &[u8]) -> Result<(), Fault> {
        self.expect_no_section()?;
        self.parsed.has_records = true;
        match (name, &self.owner) {
            (b"" | b"GCOVR_report", Owner::File) => {}
            (b"" | b"GCOVR_report", _) => self.begin_stretch(Owner::File),
            (_, Owner::Named(current)) if current.as_bytes() == name => {}
            _ => self.begin_stretch(Owner::Named(text::from_bytes(name))),
        }
        Ok(())
    }

    fn begin_stretch(&mut self, owner: Owner) {
        let (owner, has_section) = (
            std::mem::replace(&mut self.owner, owner),
            std::mem::take(&mut self.has_section),
        );
        self.parsed.stretches.push(Stretch {
            owner,
            words: self.writer.take(),
            has_section,
        });
    }

    fn source_file(&mut self, path: &[u8]) -> Result<(), Fault> {
        self.expect_no_section()?;
        if path.is_empty() {
            return Err(Fault("the SF record names no source file".into()));
        }
        self.writer.open_file(path);
        (self.in_section, self.has_section, self.parsed.has_records) = (true, true, true);
        (self.totals_line, self.is_signed) = (None, false);
        Ok(())
    }

    fn line_data(&mut self, value: &[u8]) -> Result<(), Fault> {
        if !self.in_section {
            return Err(Fault("a DA record stands outside any SF section".into()));
        }
        let bad = || Fault(format!("DA:{} is not `DA:line,count`", excerpt(value)));
        let mut fields = value
            .split(|&byte| byte == b',')
            .map(|field| field.trim_ascii().to_str().unwrap_or_default());
        let (line, count) = fields.next().zip(fields.next()).ok_or_else(bad)?;
        if [line, count].iter().any(|field| {
            field.eq_ignore_ascii_case("nan") || field.eq_ignore_ascii_case("undefined")
        }) {
            self.warn(NO_COUNT);
            return Ok(());
        }
        let (line, count): (u64, f64) =
            line.parse().ok().zip(count.parse().ok()).ok_or_else(bad)?;
        let line = line_number(line).map_err(Fault)?;
        if let Some(checksum) = fields.next().filter(|checksum| !checksum.is_empty()) {
            self.sign(Sign::LineChecksum(line), checksum.as_bytes());
        }
        if (1.8e19..1.85e19).contains(&count) {
            self.warn(WRAPPED);
        }
        self.writer.line(line, count > 0.0);
        Ok(())
    }

    fn sign(&mut self, sign: Sign, value: &[u8]) {
        if !std::mem::replace(&mut self.is_signed, true) {
            self.parsed
                .signs
                .push((self.writer.file_path(), Vec::new()));
        }
        self.parsed
            .signs
            .last_mut()
            .expect("the section has its entry")
            .1
            .push((sign, xxh3_64(value)));
    }

    fn warn(&mut self, kind: &'static str) {
        match self
            .parsed
            .warnings
            .iter_mut()
            .find(|(known, ..)| *known == kind)
        {
            Some((.., count)) => *count += 1,
            None => self.parsed.warnings.push((kind, self.parsed.lines, 1)),
        }
    }
}
