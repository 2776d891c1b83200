//! ctsel's own index, as one input among others.

use ctsel_base::error::Result;
use ctsel_base::open::Content;

use super::format::{Format, Kind};
use crate::index::store;
use crate::read::coverage_file::{CoverageFile, Found};
use crate::read::versions::Digest;

pub(super) const FORMAT: Format = Format {
    recognises: |head| head.bytes.starts_with(store::MAGIC),
    kind: Kind::Coverage(read),
};

pub(in crate::read) fn read(file: &CoverageFile, content: Content) -> Result<Found> {
    let mut index = store::read(file.path(), &content.into_bytes()?)?;
    if let Some(relocation) = file.relocation().for_indexes() {
        index.rename_files(|path| relocation.apply(path));
    }

    for ((source, sign), &value) in &index.marks.versions {
        file.check_version(source, [Digest { sign: *sign, value }])?;
    }
    Ok(Found::Index(Box::new(index)))
}
