//! Reads the arguments of a thread that is stopped in a system call.

use std::ffi::OsString;
use std::io::{self, IoSliceMut};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use nix::libc::{AT_FDCWD, PATH_MAX};
use nix::sys::ptrace;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use super::calls::PathArgument;

/// A read that ends at a multiple of this crosses into no other page, which may not be there.
const CHUNK: usize = 512;

pub(super) struct Stopped {
    thread: Pid,
    pub arguments: [u64; 4],
}

impl Stopped {
    pub fn of(thread: Pid) -> io::Result<Self> {
        let all = ptrace::getregs(thread)?;
        #[cfg(target_arch = "x86_64")]
        let arguments = [all.rdi, all.rsi, all.rdx, all.r10];
        #[cfg(target_arch = "aarch64")]
        let arguments = [all.regs[0], all.regs[1], all.regs[2], all.regs[3]];
        Ok(Self { thread, arguments })
    }

    /// The absolute path that an argument names.
    pub fn path(&self, argument: PathArgument) -> io::Result<PathBuf> {
        let name = PathBuf::from(self.text_at(self.arguments[argument.name])?);
        // The tracer's `self` is another.
        if let Ok(own) = name.strip_prefix("/proc/self") {
            return Ok(entry_of(self.thread, own));
        }
        if name.is_absolute() {
            return Ok(name);
        }

        let folder = match argument.folder {
            Some(place) if self.arguments[place] as i32 != AT_FDCWD => self.descriptor(place)?,
            _ => entry_of(self.thread, "cwd").read_link()?,
        };
        Ok(folder.join(name))
    }

    /// The path of the descriptor at this place among the arguments.
    pub fn descriptor(&self, place: usize) -> io::Result<PathBuf> {
        let descriptor = self.arguments[place] as i32;
        entry_of(self.thread, format!("fd/{descriptor}")).read_link()
    }

    pub fn number_at(&self, address: u64) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.read(address as usize, &mut bytes)?;
        Ok(u64::from_ne_bytes(bytes))
    }

    fn text_at(&self, start: u64) -> io::Result<OsString> {
        let mut text = Vec::new();
        let mut buffer = [0; CHUNK];
        while text.len() < PATH_MAX as usize {
            let address = (start as usize).wrapping_add(text.len());
            let chunk = &mut buffer[address % CHUNK..];
            self.read(address, chunk)?;

            let end = chunk.find_byte(0);
            text.extend_from_slice(&chunk[..end.unwrap_or(chunk.len())]);
            if end.is_some() {
                break;
            }
        }
        Ok(OsString::from_vec(text))
    }

    fn read(&self, base: usize, buffer: &mut [u8]) -> io::Result<()> {
        let len = buffer.len();
        let remote = RemoteIoVec { base, len };
        process_vm_readv(self.thread, &mut [IoSliceMut::new(buffer)], &[remote])?;
        Ok(())
    }
}

/// Where the kernel tells something about a thread.
pub(super) fn entry_of(thread: Pid, name: impl AsRef<Path>) -> PathBuf {
    Path::new(&format!("/proc/{thread}")).join(name)
}
