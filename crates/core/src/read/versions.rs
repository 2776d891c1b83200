//! Notices inputs that were recorded on different versions of a source file. Their line numbers do not agree.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use bstr::{BStr, BString};
use ctsel_base::error::{Error, Result};
use foldhash::HashMap;
use parking_lot::Mutex;

pub(super) use crate::index::marks::Sign;

/// For each sign of a file, its digest and the input that it came from.
type Signs = HashMap<Sign, (u64, Arc<Path>)>;

#[derive(Default)]
pub(super) struct Versions(Mutex<HashMap<BString, Signs>>);

impl Versions {
    pub fn check(
        &self,
        input: &Path,
        source: &BStr,
        signs: impl IntoIterator<Item = (Sign, u64)>,
    ) -> Result<()> {
        let mut files = self.0.lock();
        let (known, shared_input) = (
            files.entry(source.to_owned()).or_default(),
            Arc::from(input),
        );
        for (sign, digest) in signs {
            let (expected, other) = known
                .entry(sign)
                .or_insert_with(|| (digest, Arc::clone(&shared_input)));
            if *expected != digest {
                let (first, second) = (input.min(other), input.max(other));
                let what = match sign {
                    Sign::Version => "their VER records differ".to_owned(),
                    Sign::LineChecksum(line) => format!("their checksums of line {line} differ"),
                    _ => "they list different code".to_owned(),
                };
                let cause = format!(
                    "this and {} come from different versions of {source}: {what}",
                    first.display()
                );
                return Err(Error::input(
                    second,
                    cause,
                    "record all coverage on one commit, with one version of the tools",
                ));
            }
        }
        Ok(())
    }

    /// The signs of whole files, for the index to keep.
    pub fn of_files(self) -> BTreeMap<(BString, Sign), u64> {
        let signs = self.0.into_inner().into_iter().flat_map(|(file, signs)| {
            signs
                .into_iter()
                .filter(|(sign, _)| !matches!(sign, Sign::LineChecksum(_)))
                .map(move |(sign, (digest, _))| ((file.clone(), sign), digest))
        });
        signs.collect()
    }
}
