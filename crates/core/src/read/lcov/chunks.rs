//! Cuts a tracefile into pieces that start at a section, so that each can be parsed on its own.

use std::io::{self, Read};

use ctsel_base::error::{Error, Result};
use ctsel_base::open::{Content, unreadable};
use memchr::memmem;
use parking_lot::Mutex;

use crate::read::limits::LONGEST_SECTION;

/// Small enough to stay in a core's cache between reading and parsing.
const CHUNK: usize = 256 << 10;
/// Room after the text, so that the parser can load whole words anywhere in it.
pub(super) const PADDING: usize = 64;

/// Buffers that are waiting to be used again.
#[derive(Default)]
pub(crate) struct Buffers(Mutex<Vec<Vec<u8>>>);

/// Whole lines, the last of which ends in a newline.
pub(super) struct Chunk<'a> {
    buffer: Vec<u8>,
    pub length: usize,
    pub is_last: bool,
    home: &'a Buffers,
}

impl Chunk<'_> {
    pub fn padded(&self) -> &[u8] {
        &self.buffer[..self.length + PADDING]
    }
}

impl Drop for Chunk<'_> {
    fn drop(&mut self) {
        self.home.0.lock().push(std::mem::take(&mut self.buffer));
    }
}

pub(super) struct Chunks<'a> {
    content: Content<'a>,
    buffers: &'a Buffers,
    carried: Vec<u8>,
    done: bool,
}

impl<'a> Chunks<'a> {
    pub fn new(content: Content<'a>, buffers: &'a Buffers) -> Self {
        Self {
            content,
            buffers,
            carried: Vec::new(),
            done: false,
        }
    }

    fn cut(&mut self) -> Result<Chunk<'a>> {
        let path = self.content.path();
        let mut buffer = self.buffers.0.lock().pop().unwrap_or_default();
        let mut filled = self.carried.len();
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.carried);
        self.carried.clear();
        loop {
            let wanted = (2 * filled).clamp(CHUNK, LONGEST_SECTION);
            if filled >= LONGEST_SECTION {
                return Err(Error::input(
                    path,
                    format!(
                        "a section or a line is longer than the limit of {} MiB",
                        LONGEST_SECTION >> 20
                    ),
                    "check that this is an lcov tracefile",
                ));
            }
            buffer.resize(buffer.len().max(wanted + PADDING), 0);
            filled += fill(&mut self.content, &mut buffer[filled..wanted])
                .map_err(|cause| unreadable(path, cause))?;
            let is_last = filled < wanted;
            let mut length = filled;
            if !is_last {
                let Some(section) = last_section(&buffer[..filled]) else {
                    continue;
                };
                self.carried.extend_from_slice(&buffer[section..filled]);
                length = section;
                buffer[length - 1] = b'\n';
            } else if buffer[..filled].last().is_some_and(|&last| last != b'\n') {
                buffer[filled] = b'\n';
                length += 1;
            }
            return Ok(Chunk {
                buffer,
                length,
                is_last,
                home: self.buffers,
            });
        }
    }
}

impl<'a> Iterator for Chunks<'a> {
    type Item = Result<Chunk<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let chunk = (!self.done).then(|| self.cut())?;
        self.done = chunk.as_ref().map_or(true, |chunk| chunk.is_last);
        Some(chunk)
    }
}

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

fn last_section(text: &[u8]) -> Option<usize> {
    [b"\nSF:", b"\nKF:", b"\nsf:", b"\rSF:", b"\nTN:"]
        .iter()
        .find_map(|start| memmem::rfind(text, *start))
        .map(|at| at + 1)
}
