//! Logs what a stopped thread is about to do.
//!
//! To learn a call's result would take a second stop, so the recorder looks at the path itself.

use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::HashSet;
use nix::libc::{self, O_ACCMODE, O_CREAT, O_PATH, O_RDONLY, O_TRUNC, O_WRONLY};
use nix::unistd::Pid;

use super::calls::{CALLS, Call, PathArgument};
use super::links::Resolver;
use super::stopped::{Stopped, entry_of};
use crate::watch::LABEL;
use crate::watch::log::{Access, Action, Event, Log, Program};

const PROCESS_MARK: &[u8] = b"/.ctsel-mark/process/";
const THREAD_MARK: &[u8] = b"/.ctsel-mark/thread/";

pub(super) struct Recorder {
    log: Log,
    watched: Vec<PathBuf>,
    resolver: Resolver,
    /// What has been logged since the last event that could change whom it is booked for.
    logged: HashSet<(Pid, Access, PathBuf)>,
    /// Likewise, the threads that are known to hide something.
    hiding: HashSet<Pid>,
}

impl Recorder {
    pub fn new(log: &Path) -> io::Result<Self> {
        let log = Log::open(log)?;
        Ok(Self {
            watched: log.scope()?.folders,
            log,
            resolver: Resolver::default(),
            logged: HashSet::default(),
            hiding: HashSet::default(),
        })
    }

    /// Logs something that is not about a path.
    pub fn note(&mut self, thread: Pid, action: Action) {
        self.logged.clear();
        self.hiding.clear();
        self.write(thread, action);
    }

    /// A process has become another program.
    pub fn exec(&mut self, process: Pid) {
        let variables = list_in(&entry_of(process, "environ"));
        let mut variables = variables.iter().filter_map(|item| item.split_once('='));
        let label = variables.find(|(name, _)| *name == LABEL);
        let program = Program {
            path: program_of(process).to_string_lossy().into_owned(),
            label: label.map(|(_, value)| value.to_owned()),
        };
        self.note(process, Action::Exec(program));
    }

    /// A thread is at the call that has this place in [`CALLS`].
    pub fn call(&mut self, thread: Pid, place: usize) {
        let Some(&(_, call)) = CALLS.get(place) else {
            return self.hide(thread);
        };
        if let Err(cause) = self.try_call(thread, call) {
            // With a bad address or descriptor the call fails too, and a killed thread makes none.
            let harmless = [libc::EFAULT, libc::ENOENT, libc::ESRCH].map(Some);
            if !harmless.contains(&cause.raw_os_error()) {
                self.hide(thread);
            }
        }
    }

    fn try_call(&mut self, thread: Pid, call: Call) -> io::Result<()> {
        let stopped = Stopped::of(thread)?;
        let after = |path: PathArgument| stopped.arguments[path.name + 1];
        match call {
            Call::Open(path) => self.open(thread, &stopped.path(path)?, after(path) as i32),
            Call::OpenHow(path) => {
                let flags = stopped.number_at(after(path))?;
                self.open(thread, &stopped.path(path)?, flags as i32);
            }
            Call::Execute(path) => self.open(thread, &stopped.path(path)?, O_RDONLY),
            Call::Seek(path) | Call::ReadLink(path) | Call::Stat(path, _) => {
                self.open(thread, &stopped.path(path)?, O_PATH);
            }
            Call::Make(path) => self.make(thread, &stopped.path(path)?, O_WRONLY | O_CREAT),
            Call::Rename(from, to) => {
                self.open(thread, &stopped.path(from)?, O_RDONLY);
                self.make(thread, &stopped.path(to)?, O_WRONLY | O_CREAT | O_TRUNC);
            }
            Call::List => {
                if let Some(folder) = self.locate(thread, &stopped.descriptor(0)?) {
                    self.touch(thread, Access::List, folder);
                }
            }
            Call::Exit => self.note(thread, Action::Exit),
            // Node.js has a queue for its timers and sockets, and was told to keep files out of it.
            Call::StartQueue if is_node(&program_of(thread)) => {}
            Call::StartQueue => self.hide(thread),
        }
        Ok(())
    }

    fn make(&mut self, thread: Pid, path: &Path, flags: i32) {
        self.open(thread, path, flags);
        if !path.is_dir() {
            self.resolver.expect_new(path);
        }
    }

    /// Every call on a path is logged as the `open` that has the same effect.
    fn open(&mut self, thread: Pid, path: &Path, flags: i32) {
        if let Some(mark) = mark_in(path) {
            return self.note(thread, mark);
        }
        if let Some(path) = self.locate(thread, path) {
            for &access in accesses(&path, flags) {
                self.touch(thread, access, path.clone());
            }
        }
    }

    /// Where a path leads, if that is watched. The links on the way are read.
    fn locate(&mut self, thread: Pid, path: &Path) -> Option<PathBuf> {
        let resolved = self.resolver.resolve(path);
        for link in resolved.links {
            if self.is_watched(&link) {
                self.touch(thread, Access::Read, link);
            }
        }
        Some(resolved.path).filter(|path| self.is_watched(path))
    }

    fn is_watched(&self, path: &Path) -> bool {
        self.watched.iter().any(|folder| path.starts_with(folder))
    }

    fn touch(&mut self, thread: Pid, access: Access, path: PathBuf) {
        if path.to_str().is_none() {
            self.hide(thread);
        } else if self.logged.insert((thread, access, path.clone())) {
            self.write(thread, Action::Touch(access, path));
        }
    }

    fn hide(&mut self, thread: Pid) {
        if self.hiding.insert(thread) {
            self.write(thread, Action::Hide);
        }
    }

    fn write(&mut self, thread: Pid, action: Action) {
        let event = Event::By(thread.as_raw() as u32, action);
        // The command must go on. With no log it counts as unwatched, and with a part it would not.
        if self.log.write(&event).is_err() {
            let _ = std::fs::remove_file(&self.log.path);
        }
    }
}

fn mark_in(path: &Path) -> Option<Action> {
    let path = path.as_os_str().as_encoded_bytes();
    let label_after = |mark: &[u8]| {
        // Some runtimes drop a closing slash.
        let is_empty = mark.strip_suffix(b"/") == Some(path);
        let label = path.strip_prefix(mark).or(is_empty.then_some(b""))?;
        Some(label.to_str_lossy().into_owned())
    };
    let of_process = label_after(PROCESS_MARK).map(Action::MarkProcess);
    of_process.or_else(|| label_after(THREAD_MARK).map(Action::MarkThread))
}

/// What opening a path with these flags will do to it.
fn accesses(path: &Path, flags: i32) -> &'static [Access] {
    let has = |flag: i32| flags & flag != 0;
    if has(O_PATH) {
        return &[Access::Seek];
    }
    match path.metadata() {
        Err(_) if has(O_CREAT) && path.parent().is_some_and(Path::exists) => &[Access::Create],
        Err(_) => &[Access::Seek],
        Ok(metadata) if !metadata.is_file() => &[Access::Seek],
        Ok(_) if has(O_TRUNC) => &[Access::Create],
        Ok(_) => match flags & O_ACCMODE {
            O_RDONLY => &[Access::Read],
            O_WRONLY => &[Access::Change],
            _ => &[Access::Read, Access::Change],
        },
    }
}

/// The texts in a file, each of which ends in a zero byte.
fn list_in(file: &Path) -> Vec<String> {
    let bytes = std::fs::read(file).unwrap_or_default();
    let texts = bytes.strip_suffix(b"\0").unwrap_or(&bytes).split_str("\0");
    texts.map(|text| text.to_str_lossy().into_owned()).collect()
}

fn program_of(thread: Pid) -> PathBuf {
    entry_of(thread, "exe").read_link().unwrap_or_default()
}

fn is_node(program: &Path) -> bool {
    program.ends_with("node") || program.ends_with("nodejs")
}
