//! Starts other programs, never through a shell, and stops them when ctsel is interrupted.

use std::ffi::OsStr;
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

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// A terminal has told the child already, and a second signal could cut its last words.
const BEFORE_SIGNAL: Duration = Duration::from_millis(500);
const BEFORE_KILL: Duration = Duration::from_secs(10);

/// Asks the running tests to stop, and no more to start. Tells whether that was asked before.
pub fn interrupt() -> bool {
    INTERRUPTED.swap(true, Ordering::Relaxed)
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

pub fn command(words: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// The first of these programs that is on the `PATH`.
pub fn find(names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<PathBuf> {
    let folders = std::env::split_paths(&std::env::var_os("PATH")?).collect_vec();
    names.into_iter().find_map(|name| {
        let file = format!("{}{}", name.as_ref(), std::env::consts::EXE_SUFFIX);
        folders
            .iter()
            .map(|folder| folder.join(&file))
            .find(|path| path.is_file())
    })
}

pub fn missing(tool: &str, install: &str) -> Error {
    Error::usage(format!("{tool} was not found\n  hint: {install}"))
}

/// How a program ended, and what it printed if that was captured.
pub struct Ended {
    pub status: ExitStatus,
    pub time: Micros,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// A program to start, with the way to install it.
pub struct Call<'a>(pub &'a mut Command, pub &'a str);

impl Call<'_> {
    /// Lets it print to ctsel's stdout and stderr.
    pub fn show(self) -> Result<ExitStatus> {
        let was_interrupted = is_interrupted();
        let mut child = self.spawn()?;
        wait(&mut child, was_interrupted).in_file(Path::new("a test runner"))
    }

    /// Lets it print to stderr only, where progress belongs.
    pub fn show_progress(self) -> Result<ExitStatus> {
        self.0.stdout(io::stderr()).stdin(Stdio::null());
        self.show()
    }

    /// Keeps what it prints. Files, unlike pipes, are not held open by what it leaves running.
    pub fn capture(self) -> Result<Ended> {
        let scratch = std::env::temp_dir();
        let pair = || {
            tempfile::tempfile()
                .and_then(|file| Ok((file.try_clone()?, file)))
                .in_file(&scratch)
        };
        let ((out, mut own_out), (err, mut own_err)) = (pair()?, pair()?);
        self.0.stdin(Stdio::null()).stdout(out).stderr(err);
        let start = Instant::now();
        let status = self.show()?;
        let mut ended = Ended {
            status,
            time: Micros(start.elapsed().as_micros() as u64),
            stdout: Vec::new(),
            stderr: Vec::new(),
        };
        for (file, bytes) in [
            (&mut own_out, &mut ended.stdout),
            (&mut own_err, &mut ended.stderr),
        ] {
            file.rewind()
                .and_then(|()| file.read_to_end(bytes))
                .in_file(&scratch)?;
        }
        Ok(ended)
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

    fn spawn(self) -> Result<Child> {
        let program = PathBuf::from(self.0.get_program());
        crate::trace::starting(self.0);
        match self.0.spawn() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Err(missing(&format!("`{}`", program.display()), self.1))
            }
            other => other.in_file(&program),
        }
    }
}

impl Ended {
    pub fn failure(&self, doing: &str) -> Error {
        let last_lines = |text: &[u8]| {
            text.trim_ascii_end()
                .lines()
                .tail(30)
                .map(|line| format!("\n  {}", line.as_bstr()))
                .join("")
        };
        Error::Runner(format!(
            "{doing} failed ({}){}{}",
            self.status,
            last_lines(&self.stdout),
            last_lines(&self.stderr)
        ))
    }
}

fn wait(child: &mut Child, was_interrupted: bool) -> io::Result<ExitStatus> {
    let start = Instant::now();
    let (mut interrupted_at, mut is_told) = (None, false);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // What starts after an interruption is saving the results, and may finish.
        if is_interrupted() && !was_interrupted {
            let waited = interrupted_at.get_or_insert_with(Instant::now).elapsed();
            if waited > BEFORE_KILL {
                child.kill()?;
            } else if waited > BEFORE_SIGNAL && !std::mem::replace(&mut is_told, true) {
                ask_to_stop(child)?;
            }
        }
        // The pause is a small part of the time so far, so that short tests are timed well.
        std::thread::sleep(
            (start.elapsed() / 50).clamp(Duration::from_micros(100), Duration::from_millis(20)),
        );
    }
}

#[cfg(unix)]
fn ask_to_stop(child: &mut Child) -> io::Result<()> {
    Ok(rustix::process::kill_process(
        rustix::process::Pid::from_child(child),
        rustix::process::Signal::INT,
    )?)
}

#[cfg(not(unix))]
fn ask_to_stop(child: &mut Child) -> io::Result<()> {
    child.kill()
}

/// Calls `job` for each item in order, on `jobs` threads or all cores, until ctsel is interrupted.
pub fn side_by_side<T: Sync, R: Send>(
    items: &[T],
    jobs: Option<usize>,
    job: impl Fn(usize, &T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(jobs.unwrap_or_else(rayon::current_num_threads))
        .build();
    let pool = pool.map_err(|cause| {
        Error::usage(format!(
            "the threads could not be started: {cause}; lower --jobs"
        ))
    })?;
    pool.install(|| {
        items
            .iter()
            .enumerate()
            .take_while(|_| !is_interrupted())
            .par_bridge()
            .map(|(at, item)| job(at, item))
            .collect()
    })
}

/// The number after `marker` in a tool's `--version`.
pub fn major_version(text: &str, marker: &str) -> Option<u32> {
    text.split_once(marker)?
        .1
        .trim_start()
        .split('.')
        .next()?
        .parse()
        .ok()
}
