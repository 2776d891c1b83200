//! Starts other programs, never through a shell, and stops them when ctsel is interrupted.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use itertools::Itertools;
use rayon::prelude::*;

use crate::amount::Micros;
use crate::error::{Error, IoContext, Result};
use crate::term::Term;
use crate::trace;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// A terminal has told the child already, and a second signal could cut its last words.
const BEFORE_SIGNAL: Duration = Duration::from_millis(500);
const BEFORE_KILL: Duration = Duration::from_secs(10);
const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
const UNTIMED_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// How many lines of each of a failed program's streams an error shows.
const SHOWN_LINES: usize = 30;

/// Asks the running tests to stop, and no more to start. Tells whether that was asked before.
pub fn interrupt() -> bool {
    INTERRUPTED.swap(true, Ordering::Relaxed)
}

/// Whether [`interrupt`] was called.
pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// The command whose program is the first of these words. There must be one.
pub fn command(words: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// The first of these programs that is on the `PATH`.
pub fn find(names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let folders = std::env::split_paths(&path).collect_vec();

    for name in names {
        let file_name = format!("{}{}", name.as_ref(), std::env::consts::EXE_SUFFIX);
        for folder in &folders {
            let program = folder.join(&file_name);
            if program.is_file() {
                return Some(program);
            }
        }
    }
    None
}

/// The error for a tool that is not installed.
pub fn missing(tool: &str, install_hint: &str) -> Error {
    Error::usage(format!("{tool} was not found\n  hint: {install_hint}"))
}

/// How a program ended, and what it printed.
pub struct Ended {
    /// Its exit status.
    pub status: ExitStatus,
    /// The wall time from its start to its end.
    pub time: Micros,
    /// What it printed to stdout.
    pub stdout: Vec<u8>,
    /// What it printed to stderr.
    pub stderr: Vec<u8>,
}

impl Ended {
    /// The error that says that `doing` failed, with the end of what the program printed.
    pub fn failure(&self, doing: &str) -> Error {
        Error::Runner(format!(
            "{doing} failed ({}){}{}",
            self.status,
            last_lines(&self.stdout),
            last_lines(&self.stderr)
        ))
    }
}

/// The end of a program's output, indented, with a line break before each line.
fn last_lines(output: &[u8]) -> String {
    let lines = output.trim_ascii_end().lines().tail(SHOWN_LINES);
    lines.map(|line| format!("\n  {}", line.as_bstr())).join("")
}

/// A program to start, with the way to install it. Each start is logged with [`trace::starting`].
pub struct Call<'a>(pub &'a mut Command, pub &'a str);

impl<'a> Call<'a> {
    /// A call of `command`. If its program is not found, the error shows `install_hint`.
    pub fn new(command: &'a mut Command, install_hint: &'a str) -> Self {
        Self(command, install_hint)
    }

    /// Lets it print to ctsel's stdout and stderr.
    pub fn show(self) -> Result<ExitStatus> {
        self.show_polling(SHORTEST_PAUSE)
    }

    /// The same for a program that is not timed. Its end is noticed later, for less CPU time.
    pub fn show_untimed(self) -> Result<ExitStatus> {
        self.show_polling(UNTIMED_PAUSE)
    }

    fn show_polling(self, shortest_pause: Duration) -> Result<ExitStatus> {
        // What starts after an interruption is saving the results, and may finish.
        let on_interruption = if is_interrupted() {
            OnInterruption::LetFinish
        } else {
            OnInterruption::Stop
        };
        let mut child = self.spawn()?;
        wait(&mut child, on_interruption, shortest_pause).in_file(Path::new("a test runner"))
    }

    /// Lets it print to stderr only, where progress belongs.
    pub fn show_progress(mut self) -> Result<ExitStatus> {
        self.command().stdout(io::stderr()).stdin(Stdio::null());
        self.show()
    }

    /// Keeps what it prints. Files, unlike pipes, are not held open by what it leaves running.
    pub fn capture(mut self) -> Result<Ended> {
        let folder = std::env::temp_dir();
        let stdout = tempfile::tempfile().in_file(&folder)?;
        let stderr = tempfile::tempfile().in_file(&folder)?;
        self.command()
            .stdin(Stdio::null())
            .stdout(stdout.try_clone().in_file(&folder)?)
            .stderr(stderr.try_clone().in_file(&folder)?);

        let start = Instant::now();
        let status = self.show()?;
        let time = time_since(start);

        Ok(Ended {
            status,
            time,
            stdout: read_from_start(stdout).in_file(&folder)?,
            stderr: read_from_start(stderr).in_file(&folder)?,
        })
    }

    /// What it prints, if it succeeds at `doing`.
    pub fn output(self, doing: &str) -> Result<Vec<u8>> {
        let ended = self.capture()?;
        if ended.status.success() {
            Ok(ended.stdout)
        } else {
            Err(ended.failure(doing))
        }
    }

    fn command(&mut self) -> &mut Command {
        let Self(command, _) = self;
        command
    }

    fn spawn(self) -> Result<Child> {
        let Self(command, install_hint) = self;
        let program = PathBuf::from(command.get_program());

        trace::starting(command);
        match command.spawn() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Err(missing(&format!("`{}`", program.display()), install_hint))
            }
            other => other.in_file(&program),
        }
    }
}

/// The wall time that has passed since `start`.
pub fn time_since(start: Instant) -> Micros {
    Micros(start.elapsed().as_micros() as u64)
}

fn read_from_start(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// What happens to a running program when ctsel is interrupted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnInterruption {
    Stop,
    LetFinish,
}

/// Waits for a program to end.
///
/// It polls, since a blocking wait would not notice an interruption. After one, the program first
/// gets a moment to stop by itself, is then asked once to stop, and is killed in the end.
fn wait(
    child: &mut Child,
    on_interruption: OnInterruption,
    shortest_pause: Duration,
) -> io::Result<ExitStatus> {
    let start = Instant::now();
    let mut interrupted_at = None;
    let mut was_asked = false;

    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }

        if on_interruption == OnInterruption::Stop && is_interrupted() {
            let waited = interrupted_at.get_or_insert_with(Instant::now).elapsed();
            if waited > BEFORE_KILL {
                child.kill()?;
            } else if waited > BEFORE_SIGNAL && !was_asked {
                was_asked = true;
                ask_to_stop(child)?;
            }
        }

        // The pause is a small part of the time so far, so that short tests are timed well.
        let pause = start.elapsed() / 50;
        std::thread::sleep(pause.clamp(shortest_pause, LONGEST_PAUSE));
    }
}

#[cfg(unix)]
fn ask_to_stop(child: &mut Child) -> io::Result<()> {
    use rustix::process::{Pid, Signal, kill_process};

    kill_process(Pid::from_child(child), Signal::INT)?;
    Ok(())
}

#[cfg(not(unix))]
fn ask_to_stop(child: &mut Child) -> io::Result<()> {
    child.kill()
}

/// Calls `job` for each item in order, on `jobs` threads or all cores, until ctsel is interrupted.
/// `job` also gets the item's position.
pub fn side_by_side<T: Sync, R: Send>(
    items: &[T],
    jobs: Option<usize>,
    job: impl Fn(usize, &T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let threads = jobs.unwrap_or_else(rayon::current_num_threads);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|cause| {
        Error::usage(format!(
            "the threads could not be started: {cause}; lower {}",
            Term::Jobs
        ))
    })?;

    // A bridge hands out the items in their order, which splitting the slice would not.
    let waiting = items.iter().enumerate().take_while(|_| !is_interrupted());
    pool.install(|| {
        waiting
            .par_bridge()
            .map(|(position, item)| job(position, item))
            .collect()
    })
}

/// The major number of the version that follows `marker` in what a tool says about itself.
pub fn major_version(text: &str, marker: &str) -> Option<u32> {
    let (_, version) = text.split_once(marker)?;
    let major = version.trim_start().split('.').next()?;
    major.parse().ok()
}
