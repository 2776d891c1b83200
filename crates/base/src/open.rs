//! Opens a file of any compression and text encoding, and shows its start so that its format can
//! be told.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::error::{Error, IoContext, Result};
use crate::progress::Progress;

/// How every SQLite database starts.
pub const SQLITE: &[u8] = b"SQLite format 3\0";
/// How much of a file decides its format.
const HEAD: u64 = 4096;

/// Compressed input may grow to `bytes`, and past that only to `ratio` times its size.
#[derive(Clone, Copy)]
struct Expansion {
    bytes: u64,
    ratio: u64,
}

/// For lcov, which is streamed and can repeat itself a great deal.
const STREAMED: Expansion = Expansion {
    bytes: 1 << 30,
    ratio: 5000,
};
/// For the formats that are held in memory.
const HELD: Expansion = Expansion {
    bytes: 256 << 20,
    ratio: 200,
};

type Stream<'a> = Box<dyn Read + Send + 'a>;

/// A stream whose start has been read ahead, and is given out again first.
struct Peeked<'a>(io::Chain<Cursor<Vec<u8>>, Stream<'a>>);

impl<'a> Peeked<'a> {
    fn new(path: &Path, mut stream: Stream<'a>) -> Result<Self> {
        let mut head = Vec::with_capacity(HEAD as usize);
        let mut start = stream.by_ref().take(HEAD);
        start
            .read_to_end(&mut head)
            .map_err(|cause| unreadable(path, cause))?;
        Ok(Self(Cursor::new(head).chain(stream)))
    }

    fn head(&self) -> &[u8] {
        let (head, _rest) = self.0.get_ref();
        head.get_ref()
    }

    /// The stream without its compression, which its first bytes tell.
    fn decompressed(self, path: &Path) -> Result<Self> {
        match self.head() {
            [0x1f, 0x8b, ..] => {
                let decoder = flate2::read::MultiGzDecoder::new(self.0);
                Self::new(path, Box::new(decoder))
            }
            // The second form is a skippable frame, which pzstd writes first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let mut decoder = zstd::Decoder::new(self.0).in_file(path)?;
                decoder.window_log_max(31).in_file(path)?;
                Self::new(path, Box::new(decoder))
            }
            _ => Ok(self),
        }
    }

    /// The stream as UTF-8, if a byte-order mark names its encoding. Other bytes pass unchanged.
    fn decoded(self, path: &Path) -> Result<Self> {
        Self::new(path, Box::new(as_utf8(self.0)))
    }
}

fn as_utf8<R: Read>(stream: R) -> DecodeReaderBytes<R, Vec<u8>> {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(stream)
}

/// A file's content, decompressed and decoded, with its start at hand.
pub struct Content<'a> {
    path: &'a Path,
    stream: Peeked<'a>,
    /// The bytes taken from the file so far.
    stored: Arc<AtomicU64>,
    /// The bytes given out so far.
    expanded: u64,
    limit: Expansion,
}

impl<'a> Content<'a> {
    /// Opens a file, or stdin for `-`. `progress` is told of the bytes as they are stored.
    pub fn open(path: &'a Path, progress: &'a dyn Progress) -> Result<Self> {
        let file: Stream = if path == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path).in_file(path)?)
        };

        let stored = Arc::new(AtomicU64::new(0));
        let counted = Counted {
            stream: file,
            progress,
            total: Arc::clone(&stored),
        };

        let raw = Peeked::new(path, Box::new(counted))?;
        Ok(Self {
            path,
            stream: raw.decompressed(path)?.decoded(path)?,
            stored,
            expanded: 0,
            limit: STREAMED,
        })
    }

    /// The file that it comes from.
    pub fn path(&self) -> &'a Path {
        self.path
    }

    /// The first few thousand bytes, however much has been read.
    pub fn head(&self) -> &[u8] {
        self.stream.head()
    }

    /// Reads it all into memory.
    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.limit = HELD;
        self.read_to_end(&mut bytes)
            .map_err(|cause| unreadable(self.path, cause))?;
        Ok(bytes)
    }
}

impl Read for Content<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.0.read(buffer)?;
        self.expanded += count as u64;

        let Expansion { bytes, ratio } = self.limit;
        let stored = self.stored.load(Ordering::Relaxed);
        if self.expanded > bytes.max(ratio.saturating_mul(stored)) {
            let cause = format!(
                "it expands past the limit of {} MiB and {ratio} times its size",
                bytes >> 20
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
        }
        Ok(count)
    }
}

/// The whole of a file, or of stdin for `-`.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    Content::open(path, &())?.into_bytes()
}

/// The whole of a small text file that a person may have saved in any encoding, with LF for each
/// line end.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(decode_text(&read_bytes(path)?))
}

/// The same for bytes that are at hand.
pub fn decode_text(bytes: &[u8]) -> String {
    let mut decoded = Vec::new();
    let read = as_utf8(bytes).read_to_end(&mut decoded);
    read.expect("memory can be read, and the decoder takes any bytes");
    let text = crate::text::from_bytes(&decoded);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// An error from a stream: the system's own, or a decompressor's complaint.
pub fn unreadable(path: &Path, cause: io::Error) -> Error {
    match cause.raw_os_error() {
        Some(_) => Error::Io {
            path: path.to_owned(),
            cause,
        },
        None if cause.kind() == io::ErrorKind::FileTooLarge => Error::input(
            path,
            cause,
            "if the content is real, decompress the file first",
        ),
        None => Error::input(
            path,
            format!("the compressed data is cut short or damaged: {cause}"),
            "copy or write the file again",
        ),
    }
}

/// A stream that counts the bytes which pass through it.
struct Counted<'a> {
    stream: Stream<'a>,
    progress: &'a dyn Progress,
    total: Arc<AtomicU64>,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.progress.advance(count as u64);
        self.total.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
