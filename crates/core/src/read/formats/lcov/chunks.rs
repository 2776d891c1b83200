//! Cuts a tracefile into pieces that start at a section, so that each can be parsed on its own.

use std::io::{self, Read};
use std::path::Path;

use ctsel_base::error::{Error, Result};
use ctsel_base::open::{Content, unreadable};
use memchr::memmem;

use crate::read::buffers::Buffers;
use crate::read::limits::LONGEST_SECTION;

/// Small enough to stay in a core's cache between reading and parsing.
const CHUNK: usize = 256 << 10;
/// Room after the text, so that the parser can load whole words anywhere in it.
const PADDING: usize = 64;

/// Whole lines, the last of which ends in a newline.
pub(super) struct Chunk<'a> {
    buffer: Vec<u8>,
    /// The bytes of text at the start of the buffer.
    pub length: usize,
    pub is_last: bool,
    /// Where the buffer goes back to.
    home: &'a Buffers,
}

impl Chunk<'_> {
    /// The text, and after it [`PADDING`] bytes that may hold anything.
    pub fn padded(&self) -> &[u8] {
        &self.buffer[..self.length + PADDING]
    }
}

impl Drop for Chunk<'_> {
    fn drop(&mut self) {
        self.home.give_back(std::mem::take(&mut self.buffer));
    }
}

/// The chunks of a file, up to its end or the first error.
pub(super) struct Chunks<'a> {
    content: Content<'a>,
    buffers: &'a Buffers,
    /// What was read past the end of the last chunk.
    carried: Vec<u8>,
    is_done: bool,
}

impl<'a> Chunks<'a> {
    pub fn new(content: Content<'a>, buffers: &'a Buffers) -> Self {
        Self {
            content,
            buffers,
            carried: Vec::new(),
            is_done: false,
        }
    }

    /// Fills a buffer, and cuts it before its last section, which may not be whole and is carried
    /// over to the next chunk. While one section fills the buffer, the buffer is doubled.
    fn cut(&mut self) -> Result<Chunk<'a>> {
        let path = self.content.path();
        let mut buffer = self.buffers.take();
        let mut filled = self.carried.len();
        grow(&mut buffer, filled);
        buffer[..filled].copy_from_slice(&self.carried);
        self.carried.clear();

        while filled < LONGEST_SECTION {
            let wanted = (2 * filled).clamp(CHUNK, LONGEST_SECTION);
            grow(&mut buffer, wanted + PADDING);
            filled += fill(&mut self.content, &mut buffer[filled..wanted])
                .map_err(|cause| unreadable(path, cause))?;

            if filled < wanted {
                if filled > 0 && buffer[filled - 1] != b'\n' {
                    buffer[filled] = b'\n';
                    filled += 1;
                }
                return Ok(Chunk {
                    buffer,
                    length: filled,
                    is_last: true,
                    home: self.buffers,
                });
            }
            if let Some(section) = last_section(&buffer[..filled]) {
                self.carried.extend_from_slice(&buffer[section..filled]);
                // The line before the section may end in a lone CR.
                buffer[section - 1] = b'\n';
                return Ok(Chunk {
                    buffer,
                    length: section,
                    is_last: false,
                    home: self.buffers,
                });
            }
        }
        Err(section_too_long(path))
    }
}

impl<'a> Iterator for Chunks<'a> {
    type Item = Result<Chunk<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_done {
            return None;
        }
        let chunk = self.cut();
        self.is_done = match &chunk {
            Ok(chunk) => chunk.is_last,
            Err(_) => true,
        };
        Some(chunk)
    }
}

/// A buffer never shrinks, so that one which is used again need not be zeroed again.
fn grow(buffer: &mut Vec<u8>, length: usize) {
    if buffer.len() < length {
        buffer.resize(length, 0);
    }
}

/// Reads until the buffer is full or the input ends, and returns the number of bytes.
fn fill(reader: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match reader.read(&mut buffer[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled)
}

/// The start of a late line that stands outside every section. Any such line will do, so the search
/// ends at the first spelling that the text has.
fn last_section(text: &[u8]) -> Option<usize> {
    let spellings = [b"\nSF:", b"\nKF:", b"\nsf:", b"\rSF:", b"\nTN:"];
    let line_end = spellings
        .iter()
        .find_map(|start| memmem::rfind(text, *start))?;
    Some(line_end + 1)
}

fn section_too_long(path: &Path) -> Error {
    let limit = LONGEST_SECTION >> 20;
    let cause = format!("a section or a line is longer than the limit of {limit} MiB");
    Error::input(path, cause, "check that this is an lcov tracefile")
}
