//! The system calls that are watched, and where their arguments are.

use nix::libc::{self, c_long};

/// Where a call has a path. The numbers are places among its arguments.
#[derive(Clone, Copy)]
pub(super) struct PathArgument {
    /// The descriptor of the folder from which a relative path starts, if not the working folder.
    pub folder: Option<usize>,
    pub name: usize,
}

const fn plain(name: usize) -> PathArgument {
    PathArgument { folder: None, name }
}

/// A descriptor of a folder, and a name after it.
const fn at(folder: usize) -> PathArgument {
    PathArgument {
        folder: Some(folder),
        name: folder + 1,
    }
}

/// What a call does.
#[derive(Clone, Copy)]
pub(super) enum Call {
    /// The flags follow the path.
    Open(PathArgument),
    /// The flags start a structure, whose address follows the path.
    OpenHow(PathArgument),
    Execute(PathArgument),
    Seek(PathArgument),
    ReadLink(PathArgument),
    /// Asks about a path, or about a descriptor if the flags at this place say so.
    Stat(PathArgument, usize),
    /// Makes something, and fails if it is there.
    Make(PathArgument),
    /// Gives what is at one path another, by a move or a link.
    Rename(PathArgument, PathArgument),
    List,
    Exit,
    /// Sets up a queue through which files can be opened with no further call.
    StartQueue,
}

pub(super) const CALLS: &[(c_long, Call)] = &[
    (libc::SYS_openat, Call::Open(at(0))),
    (libc::SYS_openat2, Call::OpenHow(at(0))),
    (libc::SYS_newfstatat, Call::Stat(at(0), 3)),
    (libc::SYS_statx, Call::Stat(at(0), 2)),
    (libc::SYS_faccessat, Call::Seek(at(0))),
    (libc::SYS_faccessat2, Call::Seek(at(0))),
    (libc::SYS_readlinkat, Call::ReadLink(at(0))),
    (libc::SYS_chdir, Call::Seek(plain(0))),
    (libc::SYS_getdents64, Call::List),
    (libc::SYS_execve, Call::Execute(plain(0))),
    (libc::SYS_execveat, Call::Execute(at(0))),
    (libc::SYS_mkdirat, Call::Make(at(0))),
    (libc::SYS_symlinkat, Call::Make(at(1))),
    (libc::SYS_linkat, Call::Rename(at(0), at(2))),
    (RENAMEAT, Call::Rename(at(0), at(2))),
    (libc::SYS_renameat2, Call::Rename(at(0), at(2))),
    (libc::SYS_exit_group, Call::Exit),
    (libc::SYS_io_uring_setup, Call::StartQueue),
    // Newer processors have none of these.
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Call::Open(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, Call::Make(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_stat, Call::Seek(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lstat, Call::Seek(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, Call::Seek(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_readlink, Call::ReadLink(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_getdents, Call::List),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Call::Make(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, Call::Make(plain(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Call::Rename(plain(0), plain(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Call::Rename(plain(0), plain(1))),
];

/// libc does not name it for every target.
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") {
    264
} else {
    38
};
