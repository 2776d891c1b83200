//! Opens a file of any compression and text encoding, and shows its start so that its format can be told.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, IoContext, Result};
use crate::progress::Progress;

/// How much of a file decides its format.
const HEAD: u64 = 4096;

type Stream<'a> = Box<dyn Read + Send + 'a>;

/// A file's content, with its start at hand.
pub(crate) struct Content<'a> {
    path: &'a Path,
    stream: io::Chain<Cursor<Vec<u8>>, Stream<'a>>,
}

impl<'a> Content<'a> {
    pub fn open(path: &'a Path, progress: &'a dyn Progress) -> Result<Self> {
        let source: Stream = if path == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(Counted(File::open(path).in_file(path)?, progress))
        };
        let raw = Self::new(path, source)?;
        let plain = match raw.head() {
            [0x1f, 0x8b, ..] => Self::new(path, Box::new(flate2::read::MultiGzDecoder::new(raw.stream)))?,
            // The second form is a skippable frame, which pzstd writes first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let mut decoder = zstd::Decoder::new(raw.stream).in_file(path)?;
                decoder.window_log_max(31).in_file(path)?;
                Self::new(path, Box::new(decoder))?
            }
            _ => raw,
        };
        let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain.stream);
        Self::new(path, Box::new(decoder))
    }

    fn new(path: &'a Path, mut stream: Stream<'a>) -> Result<Self> {
        let mut head = Vec::with_capacity(HEAD as usize);
        stream.by_ref().take(HEAD).read_to_end(&mut head).map_err(|cause| unreadable(path, cause))?;
        Ok(Self { path, stream: Cursor::new(head).chain(stream) })
    }

    pub fn path(&self) -> &'a Path {
        self.path
    }

    pub fn head(&self) -> &[u8] {
        self.stream.get_ref().0.get_ref()
    }

    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.stream.read_to_end(&mut bytes).map_err(|cause| unreadable(self.path, cause))?;
        Ok(bytes)
    }
}

impl Read for Content<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer)
    }
}

/// The whole of a file, or of stdin for `-`.
pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    Content::open(path, &())?.into_bytes()
}

/// The whole of a small text file that a person may have saved in any encoding.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    Ok(crate::text::from_bytes(&read_bytes(path)?))
}

/// An error from a stream: the system's own, or a decompressor's complaint.
pub(crate) fn unreadable(path: &Path, cause: io::Error) -> Error {
    match cause.raw_os_error() {
        Some(_) => Error::Io { path: path.to_owned(), cause },
        None => Error::input(
            path,
            format!("the compressed data is cut short or damaged: {cause}"),
            "copy or write the file again",
        ),
    }
}

struct Counted<'a>(File, &'a dyn Progress);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.advance(count as u64))
    }
}
