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
            b".." if parts.last().is_some_and(|last| *last != b"..") => drop(parts.pop()),
            b".." if rooted => {}
            _ => parts.push(part),
        }
    }
    [if rooted { &b"/"[..] } else { b"" }, &parts.join(&b'/')]
        .concat()
        .into()
}

/// Whether a folded path starts at a root or a drive.
pub fn is_absolute(path: &[u8]) -> bool {
    matches!(path, [b'/', ..] | [_, b':', b'/', ..])
}

/// The part of `path` below `folder`.
pub fn below<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    path.strip_prefix(folder.strip_suffix(b"/").unwrap_or(folder))?
        .strip_prefix(b"/")
}

/// The deepest folder that holds all the paths.
fn common_folder<'a>(mut paths: impl Iterator<Item = &'a [u8]>) -> &'a [u8] {
    let first = paths.next().unwrap_or_default();
    let same = paths
        .map(|path| first.iter().zip(path).take_while(|(a, b)| a == b).count())
        .min();
    &first[..first[..same.unwrap_or(first.len())]
        .rfind_byte(b'/')
        .unwrap_or(0)]
}

/// The absolute paths by project, each with its root, sorted. With no root to go by, the files of one top folder are
/// taken as one project, which keeps system headers apart.
pub fn projects<'a>(paths: impl Iterator<Item = &'a [u8]>) -> Vec<(&'a [u8], Vec<&'a [u8]>)> {
    let top_folder = |file: &&'a [u8]| file.split_str("/").take(2).collect_vec();
    let projects = paths
        .filter(|file| is_absolute(file))
        .into_group_map_by(top_folder)
        .into_values();
    projects
        .map(|files| (common_folder(files.iter().copied()), files))
        .sorted()
        .collect()
}

/// The path, and then each shorter path that it ends in.
pub fn tails(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::once(path).chain(memchr::memchr_iter(b'/', path).map(|slash| &path[slash + 1..]))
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
        assert_eq!(
            [&b"a/"[..], b"a", b"a/b"].map(|folder| below(b"a/bc", folder)),
            [Some(&b"bc"[..]), Some(b"bc"), None]
        );
    }

    #[test]
    fn a_common_folder_ends_at_a_slash() {
        assert_eq!(
            common_folder([&b"/a/src/x"[..], b"/a/srv/y"].into_iter()),
            b"/a"
        );
    }
}
