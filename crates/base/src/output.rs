//! Files that are replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use crate::error::{IoContext, Result};

/// The start of the name of a file that is still being written.
pub const UNFINISHED_PREFIX: &str = ".ctsel-";

/// Writes `path` through a temporary file beside it, so that a failure leaves the old file whole.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    replace(path, write).in_file(path)
}

/// Fails as writing `path` later would for lack of a folder or of permission.
pub fn expect_writable(path: &Path) -> Result<()> {
    let absolute = std::path::absolute(path).in_file(path)?;
    let folder = absolute.parent().unwrap_or(path);
    tempfile::tempfile_in(folder).in_file(folder)?;
    Ok(())
}

/// Whether `path` is a plain file with these first bytes, as stored.
pub fn starts_with(path: &Path, sign: &[u8]) -> bool {
    // To open a pipe would wait for its writer, and to read it would take its bytes.
    if !path.is_file() {
        return false;
    }
    let Ok(mut file) = File::open(path) else {
        return false;
    };
    let mut start = vec![0; sign.len()];
    file.read_exact(&mut start).is_ok() && start == sign
}

fn fill(file: &File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    write(&mut out)?;
    out.flush()
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A device or a pipe must be written to, not replaced.
        return fill(&File::create(path)?, write);
    }

    // Replace what a link points to, and keep the link.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().unwrap_or(&target);

    // `create_new` gives the usual permissions, where a temporary file would be private.
    let draft = tempfile::Builder::new()
        .prefix(UNFINISHED_PREFIX)
        .make_in(folder, |path| File::create_new(path))?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }

    fill(draft.as_file(), write)?;
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    Ok(())
}
