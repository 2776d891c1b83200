//! Source paths, which are bytes and are compared as text.

use bstr::{BString, ByteSlice};
use itertools::Itertools;

/// The highest line number that an input may name.
pub const LAST_LINE: u32 = i32::MAX as u32;

/// Turns backslashes into slashes, and folds `.`, `..` and `//`.
pub fn fold(path: &[u8]) -> BString {
    let rooted = matches!(path.first(), Some(b'/' | b'\\'));
    let mut parts: Vec<&[u8]> = Vec::new();
    for part in path.split(|&byte| byte == b'/' || byte == b'\\') {
        match part {
            b"" | b"." => {}
            b".." if parts.last().is_some_and(|last| *last != b"..") => {
                parts.pop();
            }
            b".." if rooted => {}
            _ => parts.push(part),
        }
    }

    let mut folded = parts.join(&b'/');
    if rooted {
        folded.insert(0, b'/');
    }
    folded.into()
}

/// Whether a folded path starts at a root or a drive.
pub fn is_absolute(path: &[u8]) -> bool {
    matches!(path, [b'/', ..] | [_, b':', b'/', ..])
}

/// The part of `path` below `folder`.
pub fn below<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    let folder = folder.strip_suffix(b"/").unwrap_or(folder);
    path.strip_prefix(folder)?.strip_prefix(b"/")
}

/// The deepest folder that holds all the paths.
fn common_folder<'a>(mut paths: impl Iterator<Item = &'a [u8]>) -> &'a [u8] {
    let mut common = paths.next().unwrap_or_default();
    for path in paths {
        let same = common.iter().zip(path).take_while(|(a, b)| a == b).count();
        common = &common[..same];
    }

    let last_slash = common.rfind_byte(b'/').unwrap_or(0);
    &common[..last_slash]
}

/// The root or drive of an absolute path, and the first name after it.
fn top_folder(path: &[u8]) -> Vec<&[u8]> {
    path.split_str("/").take(2).collect()
}

/// The root of each project, sorted, with the absolute paths that lie in it.
///
/// With no root to go by, the files of one top folder are taken as one project, which keeps system
/// headers apart.
pub fn projects<'a>(paths: impl Iterator<Item = &'a [u8]>) -> Vec<(&'a [u8], Vec<&'a [u8]>)> {
    let absolute = paths.filter(|path| is_absolute(path));
    let by_top_folder = absolute.into_group_map_by(|&path| top_folder(path));

    let mut projects = Vec::new();
    for files in by_top_folder.into_values() {
        let root = common_folder(files.iter().copied());
        projects.push((root, files));
    }
    projects.sort();
    projects
}

/// The path, and then each shorter path that it ends in.
pub fn tails(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let after_slashes = memchr::memchr_iter(b'/', path).map(|slash| &path[slash + 1..]);
    std::iter::once(path).chain(after_slashes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_fold_by_text() {
        for (raw, folded) in [
            ("./a//b/../c", "a/c"),
            ("..\\..\\a", "../../a"),
            ("/../a/.", "/a"),
            ("C:\\x\\y.c", "C:/x/y.c"),
        ] {
            assert_eq!(fold(raw.as_bytes()), folded);
        }
    }

    #[test]
    fn projects_are_the_absolute_paths_by_their_top_folder() {
        let paths = [
            "/ci/p/src/a.c",
            "/usr/include/x.h",
            "b.c",
            "/ci/p/c.c",
            "C:/p/d.c",
        ]
        .map(str::as_bytes);
        let roots = projects(paths.into_iter())
            .into_iter()
            .map(|(root, files)| (root.as_bstr().to_string(), files.len()));
        assert!(roots.eq([
            ("/ci/p".into(), 2),
            ("/usr/include".into(), 1),
            ("C:/p".into(), 1)
        ]));
    }

    #[test]
    fn paths_part_at_slashes_only() {
        assert!(tails(b"/a/b").eq([&b"/a/b"[..], b"a/b", b"b"]));
        assert_eq!(below(b"a/bc", b"a/"), Some(&b"bc"[..]));
        assert_eq!(below(b"a/bc", b"a"), Some(&b"bc"[..]));
        assert_eq!(below(b"a/bc", b"a/b"), None);
    }

    #[test]
    fn a_common_folder_ends_at_a_slash() {
        assert_eq!(
            common_folder([&b"/a/src/x"[..], b"/a/srv/y"].into_iter()),
            b"/a"
        );
    }
}
