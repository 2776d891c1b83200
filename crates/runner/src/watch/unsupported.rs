//! Stands in for the tracer on systems that have none.

use std::io;
use std::path::Path;

use super::log::Scope;

pub(super) const CAN_WATCH: bool = false;

pub(super) fn submit(
    _scope: &Scope,
    _start_tracer: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn trace(_process: u32, _log: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
