//! The three ways in which ctsel is started to watch a command.
//!
//! The first process becomes the command, which so keeps its id, streams, signals and status. It
//! starts the tracer through a process that ends at once, since the command must find no child that
//! it did not start. The tracer stays for as long as any descendant, and nothing waits for it.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use ctsel_base::process;

use super::log::{Event, Log};
use super::system;

pub(super) const WATCHED: &str = "--watched";
const AS_STARTER: &str = "--as-tracer-starter";
const AS_TRACER: &str = "--as-tracer";

/// The command to hand over to, if ctsel was started to watch one. `args` are those after the
/// program's name.
pub fn wrapped(args: &[OsString]) -> Option<Command> {
    match args {
        [marker, folder, words @ ..] if marker == WATCHED && !words.is_empty() => {
            Some(watched(Path::new(folder), words))
        }
        _ => None,
    }
}

/// Does the work of a tracer or of its starter, if ctsel was started as one.
pub fn serve(args: &[OsString]) -> Option<io::Result<()>> {
    let [marker, process, log] = args else {
        return None;
    };
    if marker == AS_STARTER {
        Some(spawn_tracer(process, log))
    } else if marker == AS_TRACER {
        let process = process.to_str()?.parse().ok()?;
        Some(system::trace(process, Path::new(log)))
    } else {
        None
    }
}

/// Has this process watched if that can be done, and gives the command that it must become.
fn watched(folder: &Path, words: &[OsString]) -> Command {
    let mut command = process::command(words);
    if get_watched(folder, words).is_ok() {
        // LeakSanitizer traces its own process, and aborts if another does.
        let mut options = std::env::var_os("LSAN_OPTIONS").unwrap_or_default();
        options.push(":detect_leaks=0");
        command.env("LSAN_OPTIONS", options);
        // Node.js must not read files through a queue in the kernel.
        command.env("UV_USE_IO_URING", "0");
    }
    command
}

fn get_watched(folder: &Path, words: &[OsString]) -> io::Result<()> {
    let mut log = Log::create_in(folder)?;
    let words = words.iter().map(|word| word.to_string_lossy().into_owned());
    log.write(&Event::Start {
        thread: std::process::id(),
        words: words.collect(),
    })?;

    let result = system::submit(&log.scope()?, || start_tracer(&log.path));
    if result.is_err() {
        log.write(&Event::Unwatched)?;
    }
    result
}

/// Returns once the tracer holds this process, which it says with one byte.
fn start_tracer(log: &Path) -> io::Result<()> {
    let mut starter = Command::new(std::env::current_exe()?)
        .args([AS_STARTER, &std::process::id().to_string()])
        .arg(log)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut answer = starter.stdout.take().expect("it is piped");
    starter.wait()?;
    answer.read_exact(&mut [0])
}

fn spawn_tracer(process: &OsStr, log: &OsStr) -> io::Result<()> {
    let mut tracer = Command::new(std::env::current_exe()?);
    tracer.arg(AS_TRACER).args([process, log]).current_dir("/");
    tracer.spawn().map(drop)
}
