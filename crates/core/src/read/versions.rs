//! Notices inputs that were recorded on different versions of a source file. Their line numbers do
//! not agree.
//!
//! Each format shows a version by signs of its own. The first digest of each sign is kept, and
//! every later one must equal it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use bstr::{BStr, BString};
use ctsel_base::error::{Error, Result};
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::index::marks::Sign;

/// What one sign says about the version of a source file.
pub(super) struct Digest {
    pub sign: Sign,
    pub value: u64,
}

/// The first digest of a sign, and the input that it came from.
struct FirstSeen {
    value: u64,
    input: Arc<Path>,
}

/// The signs of each source file so far.
#[derive(Default)]
pub(super) struct Versions(Mutex<HashMap<BString, HashMap<Sign, FirstSeen>>>);

impl Versions {
    /// Takes what `input` shows of `source`, and fails if an earlier input showed otherwise.
    pub fn check(
        &self,
        input: &Path,
        source: &BStr,
        digests: impl IntoIterator<Item = Digest>,
    ) -> Result<()> {
        let shared_input = Arc::from(input);
        let mut sources = self.0.lock();
        let known = sources.entry(source.to_owned()).or_default();

        for Digest { sign, value } in digests {
            let first = known.entry(sign).or_insert_with(|| FirstSeen {
                value,
                input: Arc::clone(&shared_input),
            });
            if first.value != value {
                return Err(mismatch(input, &first.input, source, sign));
            }
        }
        Ok(())
    }

    /// The signs of whole files, for the index to keep.
    pub fn of_files(self) -> BTreeMap<(BString, Sign), u64> {
        let mut digests = BTreeMap::new();
        for (source, signs) in self.0.into_inner() {
            for (sign, first) in signs {
                if !matches!(sign, Sign::LineChecksum(_)) {
                    digests.insert((source.clone(), sign), first.value);
                }
            }
        }
        digests
    }
}

/// The error names the two inputs in sorted order, whichever of them was read first.
fn mismatch(input: &Path, other: &Path, source: &BStr, sign: Sign) -> Error {
    let difference = match sign {
        Sign::Version => "their VER records differ".to_owned(),
        Sign::LineChecksum(line) => format!("their checksums of line {line} differ"),
        _ => "they list different code".to_owned(),
    };
    let cause = format!(
        "this and {} come from different versions of {source}: {difference}",
        input.min(other).display()
    );
    let hint = "record all coverage on one commit, with one version of the tools";
    Error::input(input.max(other), cause, hint)
}
