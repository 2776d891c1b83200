//! The tracer on Linux. A seccomp filter stops a thread at the `calls` that name a path, and lets
//! all others pass at full speed. The `tracer` gets each stop through ptrace, and the `recorder`
//! logs what the call is about to do.
//!
//! Unlike a preloaded library, this sees static programs and needs no variable to be passed on.

mod calls;
mod filter;
mod links;
mod recorder;
mod stopped;
mod tracer;

use std::io;

use rustix::process::{PTracer, set_ptracer};

pub(super) use self::tracer::trace;
use super::log::Scope;

pub(super) const CAN_WATCH: bool = true;

/// Has this process, and all that it starts, watched by the tracer that `start_tracer` attaches.
pub(super) fn submit(
    scope: &Scope,
    start_tracer: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    // Yama lets only ancestors attach, unless it is told otherwise. Without Yama these calls fail.
    let _ = set_ptracer(PTracer::Any);
    let attached = start_tracer();
    let _ = set_ptracer(PTracer::None);
    attached?;
    seccompiler::apply_filter(&filter::program(scope)).map_err(io::Error::other)
}
