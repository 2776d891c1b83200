//! The inputs that all tests of a package have: what its test program is made from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::BString;
use ctsel_core::index::inputs::{Ecosystem, Input, Package};
use walkdir::WalkDir;

use super::cgo;
use super::graph::{Home, Unit};
use super::test_main::works_after_tests;
use crate::checkout::Checkout;
use crate::project::Project;
use crate::watch::input_path;

/// Go looks for these above a package, and reads the others beside the ones that it finds.
const MODULE_FILES: &[&str] = &["go.mod", "go.work"];
const FILES_BESIDE: &[&str] = &["go.sum", "go.work.sum", "vendor/modules.txt"];

/// The inputs of the test program of the package `tested`, which links these units.
pub(super) fn build_inputs(
    project: &Project,
    checkout: &Checkout,
    tested: &str,
    linked: &[&Unit],
) -> Vec<Input> {
    let mut found = Found {
        project,
        inputs: BTreeSet::new(),
    };
    for unit in linked {
        let home = unit.home(project);
        if home != Home::Outside {
            found.add_unit(unit, home, unit.package() == tested);
        }
        if let Some(module) = &unit.module
            && home != Home::Project
        {
            found.inputs.insert(Input::Package(Package {
                ecosystem: Ecosystem::Go,
                name: module.path.clone(),
                version: module.version.clone(),
            }));
        }
    }

    // Nothing says what a generator has made such a file from.
    let is_generated = |input: &Input| match input {
        Input::Source(file) | Input::Read(file) => checkout.ignores(file),
        _ => false,
    };
    if found.inputs.iter().any(is_generated) {
        found.inputs.insert(Input::UnseenReads);
    }
    Vec::from_iter(found.inputs)
}

struct Found<'a> {
    project: &'a Project,
    inputs: BTreeSet<Input>,
}

impl Found<'_> {
    fn add(&mut self, input: fn(BString) -> Input, path: &Path) {
        self.inputs
            .extend(input_path(self.project, path).map(input));
        // Go follows a link to a file.
        if path.is_symlink()
            && let Ok(real) = path.canonicalize()
        {
            self.add(Input::Read, &real);
        }
    }

    fn add_unit(&mut self, unit: &Unit, home: Home, is_tested: bool) {
        // Vendored code has no coverage, so any edit to it counts.
        let code = if home == Home::Vendor {
            Input::Settings
        } else {
            Input::Source
        };
        let ignored = unit.ignored_go_files.iter();
        let ignored = ignored.filter(|file| is_tested || !is_test_file(file));
        for file in unit.go_files.iter().chain(&unit.cgo_files).chain(ignored) {
            self.add(code, &unit.dir.join(file));
        }

        let test_files = unit.go_files.iter().filter(|file| is_test_file(file));
        let mut texts =
            test_files.filter_map(|file| std::fs::read_to_string(unit.dir.join(file)).ok());
        if texts.any(|text| works_after_tests(&text)) {
            self.inputs.insert(Input::UnseenLines);
        }

        self.add_foreign_code(unit);
        self.add_embedded(unit, is_tested);
        if home == Home::Project {
            self.add_module_files(unit);
        }
    }

    /// Go's coverage has no lines in C or assembly, so any edit to them counts.
    fn add_foreign_code(&mut self, unit: &Unit) {
        if unit.cgo_files.is_empty() && unit.foreign_files().next().is_none() {
            return;
        }
        // A new file here is compiled too.
        self.add(Input::Listed, &unit.dir);
        for file in unit.foreign_files() {
            self.add(Input::Read, &unit.dir.join(file));
        }
        // The C code of a Go file stands in a comment.
        for file in &unit.cgo_files {
            self.add(Input::Read, &unit.dir.join(file));
        }
        for header in cgo::included_files(unit, &self.project.real_root) {
            self.add(Input::Read, &header);
        }
        if cgo::links_library_in(unit, &self.project.real_root) {
            self.inputs.insert(Input::Anything);
        }
    }

    fn add_embedded(&mut self, unit: &Unit, is_tested: bool) {
        for file in &unit.embed_files {
            self.add(Input::Read, &unit.dir.join(file));
        }
        let of_tests = unit.embed_patterns_of_tests().filter(|_| is_tested);
        for pattern in unit.embed_patterns.iter().chain(of_tests) {
            for folder in folders_searched(unit, pattern) {
                self.add(Input::Listed, &folder);
            }
        }
    }

    fn add_module_files(&mut self, unit: &Unit) {
        // `-modfile` gives it another name.
        if let Some(file) = unit
            .module
            .as_ref()
            .and_then(|module| module.go_mod.as_ref())
        {
            self.add(
                Input::Settings,
                &file.canonicalize().unwrap_or(file.clone()),
            );
        }
        let root = &self.project.real_root;
        for folder in unit.dir.ancestors().take_while(|up| up.starts_with(root)) {
            let has_module = MODULE_FILES.iter().any(|name| folder.join(name).exists());
            let beside = FILES_BESIDE.iter().filter(|_| has_module);
            for name in MODULE_FILES.iter().chain(beside) {
                self.add(Input::Settings, &folder.join(name));
            }
        }
    }
}

fn is_test_file(file: &Path) -> bool {
    file.to_string_lossy().ends_with("_test.go")
}

/// The folders in which a new file might match a pattern of `go:embed`.
fn folders_searched(unit: &Unit, pattern: &str) -> Vec<PathBuf> {
    let pattern = pattern.strip_prefix("all:").unwrap_or(pattern);
    let parts: Vec<&str> = pattern.split('/').collect();
    let plain = parts
        .iter()
        .take_while(|part| !part.contains(['*', '?', '[', '\\']));
    let plain: PathBuf = plain.collect();
    let wild_parts = parts.len() - plain.iter().count();

    // A folder that matches is embedded with all below it.
    let embeds_folder = unit
        .embed_files
        .iter()
        .any(|file| file.starts_with(&plain) && file.iter().count() > parts.len());
    let depth = if wild_parts == 0 || embeds_folder {
        usize::MAX
    } else {
        wild_parts - 1
    };
    let entries = WalkDir::new(unit.dir.join(plain)).max_depth(depth);
    let folders = entries
        .into_iter()
        .filter_entry(|entry| entry.file_type().is_dir());
    folders.flatten().map(|entry| entry.into_path()).collect()
}
