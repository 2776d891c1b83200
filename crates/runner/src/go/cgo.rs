//! The files outside its folder that a package's C or assembly code is made from. Go lists none.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::graph::Unit;

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"#[ \t]*(?:include|import|embed)[ \t]*["<]([^">\n]+)[">]"#).expect("it is valid")
});

/// The real paths of the files under `root` that are included, whatever `#if` stands around that.
pub(super) fn included_files(unit: &Unit, root: &Path) -> BTreeSet<PathBuf> {
    let mut folders = paths_in_flags(unit, &["-I", "-isystem", "-iquote"]);
    folders.push(unit.dir.clone());

    let own = unit.foreign_files().map(|file| unit.dir.join(file));
    let mut waiting: Vec<PathBuf> = own.collect();
    waiting.extend(unit.cgo_files.iter().map(|file| unit.dir.join(file)));

    let mut found = BTreeSet::new();
    while let Some(file) = waiting.pop() {
        let text = std::fs::read(&file).unwrap_or_default();
        for include in INCLUDE.captures_iter(&text) {
            let name = include[1].to_path_lossy();
            let places = folders.iter().map(|folder| folder.join(&name));
            for place in places.chain([file.with_file_name(&*name)]) {
                if let Ok(header) = place.canonicalize()
                    && header.starts_with(root)
                    && found.insert(header.clone())
                {
                    waiting.push(header);
                }
            }
        }
    }
    found
}

/// Whether it links a library under `root`, which a build that is not Go's has made.
pub(super) fn links_library_in(unit: &Unit, root: &Path) -> bool {
    let mut places = paths_in_flags(unit, &["-L"]);
    let files = unit.cgo_flags().filter(|word| !word.starts_with('-'));
    places.extend(
        files
            .map(|word| unit.dir.join(word))
            .filter(|file| file.is_file()),
    );
    let mut real = places.iter().filter_map(|place| place.canonicalize().ok());
    real.any(|place| place.starts_with(root))
}

/// The values of these flags, in the same word or the next.
fn paths_in_flags(unit: &Unit, flags: &[&str]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    let mut words = unit.cgo_flags();
    while let Some(word) = words.next() {
        match flags.iter().find_map(|flag| word.strip_prefix(flag)) {
            Some("") => paths.extend(words.next().map(|value| unit.dir.join(value))),
            Some(value) => paths.push(unit.dir.join(value)),
            None => {}
        }
    }
    paths
}
