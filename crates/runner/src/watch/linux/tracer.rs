//! Follows a process and all its descendants through ptrace, and passes their signals on.

use std::io::{self, Write};
use std::path::Path;

use foldhash::HashSet;
use nix::libc;
use nix::sys::ptrace::{self, Options};
use nix::unistd::Pid;
use rustix::io::Errno;
use rustix::process::{WaitOptions, WaitStatus, setsid, wait};

use super::recorder::Recorder;
use super::stopped::entry_of;
use crate::files::children_of;
use crate::watch::log::Action;

/// Attaches to a process, says so on stdout, and logs until the last of its descendants has ended.
pub(in crate::watch) fn trace(process: u32, log: &Path) -> io::Result<()> {
    // Ctrl-C is for the command, which may need to open files as it stops.
    setsid()?;
    close_inherited();
    let process = Pid::from_raw(process as i32);
    let mut tracer = Tracer {
        recorder: Recorder::new(log)?,
        known: HashSet::from_iter([process]),
        early: HashSet::default(),
    };

    // With no tracer every watched call fails, so the processes had better end with it.
    let options = Options::PTRACE_O_EXITKILL
        | Options::PTRACE_O_TRACESECCOMP
        | Options::PTRACE_O_TRACEEXEC
        | Options::PTRACE_O_TRACEFORK
        | Options::PTRACE_O_TRACEVFORK
        | Options::PTRACE_O_TRACECLONE;
    ptrace::seize(process, options)?;
    io::stdout().write_all(b"\n")?;

    loop {
        match wait(WaitOptions::from_bits_retain(libc::__WALL as u32)) {
            Ok(Some((thread, status))) => {
                tracer.handle(Pid::from_raw(thread.as_raw_pid()), status);
            }
            Ok(None) | Err(Errno::INTR) => {}
            Err(_) => return Ok(()),
        }
    }
}

/// Whoever reads a pipe that the command was given waits until nobody holds its other end.
fn close_inherited() {
    let entries = children_of(Path::new("/proc/self/fd"));
    let descriptors: Vec<i32> = entries
        .into_iter()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in descriptors {
        if descriptor > libc::STDERR_FILENO {
            let _ = nix::unistd::close(descriptor);
        }
    }
}

struct Tracer {
    recorder: Recorder,
    /// The threads whose start has been logged.
    known: HashSet<Pid>,
    /// New threads that stopped before their parents did. They wait until it is known whose they are.
    early: HashSet<Pid>,
}

impl Tracer {
    fn handle(&mut self, thread: Pid, status: WaitStatus) {
        let Some(signal) = status.stopping_signal() else {
            return self.bury(thread);
        };
        if !self.known.contains(&thread) {
            self.early.insert(thread);
            return;
        }

        let message = || ptrace::getevent(thread);
        match status.as_raw() >> 16 {
            0 => return resume(thread, Resume::WithSignal(signal)),
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => {
                return resume(thread, Resume::WhenContinued);
            }
            libc::PTRACE_EVENT_SECCOMP => {
                if let Ok(place) = message() {
                    self.recorder.call(thread, place as usize);
                }
            }
            libc::PTRACE_EVENT_EXEC => {
                // Whichever thread called `exec` now has the id of the process.
                if let Ok(former) = message() {
                    self.known.remove(&Pid::from_raw(former as i32));
                }
                self.known.insert(thread);
                self.recorder.exec(thread);
            }
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => {
                if let Ok(child) = message() {
                    self.adopt(thread, Pid::from_raw(child as i32));
                }
            }
            _ => {}
        }
        resume(thread, Resume::Now);
    }

    fn adopt(&mut self, parent: Pid, child: Pid) {
        if !self.known.insert(child) {
            return;
        }
        let id = child.as_raw() as u32;
        let action = if entry_of(parent, format!("task/{child}")).exists() {
            Action::StartThread(id)
        } else {
            Action::Fork(id)
        };
        self.recorder.note(parent, action);
        if self.early.remove(&child) {
            resume(child, Resume::Now);
        }
    }

    fn bury(&mut self, thread: Pid) {
        self.early.remove(&thread);
        // A thread that is killed as it forks never tells of its child, which must not wait for ever.
        for child in self.early.clone() {
            let parent = self.known_parent(child);
            self.adopt(parent.unwrap_or(thread), child);
        }
        self.known.remove(&thread);
        self.recorder.note(thread, Action::Vanish);
    }

    /// The process that a thread is part of, or else the parent of a process.
    fn known_parent(&self, child: Pid) -> Option<Pid> {
        let status = std::fs::read_to_string(entry_of(child, "status")).ok()?;
        ["Tgid:", "PPid:"].into_iter().find_map(|key| {
            let value = status.lines().find_map(|line| line.strip_prefix(key))?;
            let id = Pid::from_raw(value.trim().parse().ok()?);
            self.known.contains(&id).then_some(id)
        })
    }
}

enum Resume {
    Now,
    WithSignal(i32),
    /// Its process was stopped, as by Ctrl-Z.
    WhenContinued,
}

/// Lets a stopped thread go on. That fails only if it has been killed meanwhile.
///
/// nix can neither leave a process stopped nor pass on a real-time signal, as glibc and Java use.
#[allow(unsafe_code)]
fn resume(thread: Pid, how: Resume) {
    let (request, signal) = match how {
        Resume::Now => (libc::PTRACE_CONT, 0),
        Resume::WithSignal(signal) => (libc::PTRACE_CONT, signal),
        Resume::WhenContinued => (libc::PTRACE_LISTEN, 0),
    };
    // SAFETY: both requests take numbers alone, and touch none of this process's memory.
    unsafe { libc::ptrace(request, thread.as_raw(), 0_usize, signal as usize) };
}
