//! Which of many files have a word, so that only those need parsing.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::source::Source;

/// So many files are sorted together. That keeps each sort in the cache, and a lookup short.
const CHUNK: usize = 256;

pub(super) struct WordIndex {
    /// For each chunk, sorted numbers whose upper bits are a word's hash, and whose lowest byte is
    /// a file's place in the chunk.
    chunks: Vec<Vec<u64>>,
    /// The places of the files that cannot be read.
    pub unreadable: Vec<usize>,
}

fn key_of(word: &[u8]) -> u64 {
    xxh3_64(word) / CHUNK as u64 * CHUNK as u64
}

impl WordIndex {
    pub fn new(sources: &[Source]) -> Self {
        let chunks = sources
            .par_chunks(CHUNK)
            .enumerate()
            .map(|(number, chunk)| {
                let mut entries = Vec::new();
                let mut unreadable = Vec::new();
                for (place, source) in chunk.iter().enumerate() {
                    match source.text() {
                        Some(text) => {
                            let keys = ctsel_lang::words(&text).map(key_of);
                            entries.extend(keys.map(|key| key + place as u64));
                        }
                        None => unreadable.push(number * CHUNK + place),
                    }
                }
                entries.sort_unstable();
                entries.dedup();
                entries.shrink_to_fit();
                (entries, unreadable)
            });
        let (chunks, unreadable): (_, Vec<Vec<usize>>) = chunks.unzip();
        Self {
            chunks,
            unreadable: unreadable.concat(),
        }
    }

    /// The places of the files that may have a name. Of one such as `$el` or `my-mod`, the last
    /// word counts.
    pub fn files_with(&self, name: &str) -> Vec<usize> {
        let Some(key) = ctsel_lang::words(name.as_bytes()).last().map(key_of) else {
            return Vec::new();
        };
        let mut places = Vec::new();
        for (number, entries) in self.chunks.iter().enumerate() {
            let from = &entries[entries.partition_point(|&entry| entry < key)..];
            let own = from.iter().map(|&entry| (entry - key) as usize);
            places.extend(
                own.take_while(|&place| place < CHUNK)
                    .map(|place| number * CHUNK + place),
            );
        }
        places
    }
}
