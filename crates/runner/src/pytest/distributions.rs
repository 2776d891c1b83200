//! Tells which distribution has installed a file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::files::children_of;

/// The folders in which Python's installers put packages.
pub(super) const SITE_FOLDERS: [&str; 2] = ["site-packages", "dist-packages"];

/// For each path from a folder of packages, the distributions that claim it.
type Claims = HashMap<PathBuf, Vec<String>>;

/// Reads each folder of packages once.
#[derive(Default)]
pub(super) struct Distributions {
    by_site: HashMap<PathBuf, Claims>,
}

impl Distributions {
    /// Those that claim the file. If none does, the name of its top-level module stands for them.
    pub fn of_file(&mut self, file: &Path) -> Vec<String> {
        let is_site = |folder: &&Path| SITE_FOLDERS.iter().any(|name| folder.ends_with(name));
        let Some(site) = file.ancestors().find(is_site) else {
            return Vec::new();
        };
        let inside = file.strip_prefix(site).unwrap_or(file);
        let top = inside.iter().next().unwrap_or_default().to_string_lossy();
        let module = top.split('.').next().unwrap_or_default();

        let claims = self.by_site.entry(site.to_owned());
        let claims = claims.or_insert_with(|| claims_in(site));
        let claimants = claims.get(inside).or_else(|| claims.get(Path::new(module)));
        claimants.cloned().unwrap_or_else(|| vec![module.into()])
    }

    /// All that are in the folders of the files so far.
    pub fn all(&self) -> BTreeSet<&String> {
        let claims = self.by_site.values().flat_map(Claims::values);
        claims.flatten().collect()
    }
}

fn claims_in(site: &Path) -> Claims {
    let mut claims = Claims::default();
    for entry in children_of(site) {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some((stem, "dist-info" | "egg-info")) = name.rsplit_once('.') else {
            continue;
        };
        let distribution = stem.split('-').next().unwrap_or(stem);

        // The first lists files, with a hash and a size. The second lists top-level modules.
        let list = ["RECORD", "top_level.txt"]
            .iter()
            .find_map(|list| std::fs::read_to_string(entry.path().join(list)).ok());
        for line in list.unwrap_or_default().lines() {
            let path = line.split(',').next().unwrap_or(line);
            if !path.ends_with(".pyc") {
                let claimants = claims.entry(path.into()).or_default();
                claimants.push(distribution.to_owned());
            }
        }
    }
    claims
}
