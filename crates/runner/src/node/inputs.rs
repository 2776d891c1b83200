//! Turns the spy's notes into inputs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use ctsel_core::index::inputs::Input;
use ctsel_lang::{Family, Language};
use foldhash::HashMap;
use walkdir::WalkDir;

use super::journal::{Kind, Note};
use super::packages::{MANIFEST, Packages, is_coverage_provider, package_folder_of};
use super::settings::{installation_settings, settings_in};
use crate::checkout::Checkout;
use crate::files::real_path;
use crate::project::Project;
use crate::test::Test;
use crate::watch::input_path;

/// What some notes come to.
#[derive(Default)]
pub(super) struct Found {
    pub inputs: BTreeSet<Input>,
    /// The sources that ran where no lines are measured.
    pub unmeasured: BTreeSet<BString>,
}

/// Finds the inputs of one test after another, and keeps what it learns of the project.
pub(super) struct Finder<'a> {
    project: &'a Project,
    checkout: Checkout,
    test_files: BTreeSet<&'a [u8]>,
    packages: Packages,
    real_paths: HashMap<PathBuf, PathBuf>,
    found: Found,
    /// The folders, of those that hold the present test's sources, whose settings are found.
    settled_folders: BTreeSet<PathBuf>,
    /// The packages' folders whose files are found as the origin of build output.
    built_folders: BTreeSet<PathBuf>,
}

impl<'a> Finder<'a> {
    pub fn new(project: &'a Project, tests: &'a [Test]) -> Self {
        let test_files = tests.iter().filter_map(|test| test.place.file.as_ref());
        Self {
            project,
            checkout: Checkout::of(project),
            test_files: test_files.map(String::as_bytes).collect(),
            packages: Packages::default(),
            real_paths: HashMap::default(),
            found: Found::default(),
            settled_folders: BTreeSet::new(),
            built_folders: BTreeSet::new(),
        }
    }

    pub fn find(&mut self, notes: &[Note]) -> Found {
        let mut installed = BTreeSet::new();
        let mut tools = BTreeSet::new();
        // Only once the sources are known is it clear what the runner fetched as data.
        let is_fetched = |note: &&Note| note.kind == Kind::Fetched;
        let (fetched, others): (Vec<_>, Vec<_>) = notes.iter().partition(is_fetched);
        for note in others.into_iter().chain(fetched) {
            let path = Path::new(&note.what);
            match (note.kind, package_folder_of(path)) {
                (Kind::Named, _) => self.add_named(&note.what),
                (Kind::Installed | Kind::Executed, Some(folder)) => {
                    installed.insert(folder.to_owned());
                }
                (Kind::Tool, Some(folder)) => {
                    tools.insert(folder.to_owned());
                }
                (kind, _) => self.add_note(kind, path),
            }
        }
        // A plain run needs no provider of coverage, nor what only that depends on.
        let providers = tools.iter().filter(|folder| is_coverage_provider(folder));
        let for_recording = self.packages.with_dependencies(providers.cloned(), false);
        installed.extend(tools.difference(&for_recording).cloned());
        installed.retain(|folder| !is_coverage_provider(folder));
        self.add_packages(installed);
        for (kind, path) in installation_settings(self.project) {
            self.add_note(kind, &path);
        }

        self.settled_folders.clear();
        self.built_folders.clear();
        std::mem::take(&mut self.found)
    }

    fn add_note(&mut self, kind: Kind, path: &Path) {
        match kind {
            Kind::Source => self.add_source(path, true),
            Kind::Unmeasured => self.add_source(path, false),
            Kind::Read => self.add_read(path),
            Kind::Fetched => self.add_fetched(path),
            Kind::Executed => {
                self.add_read(path);
                if is_script(path) || path.extension().is_none() {
                    self.add_origin_if_built(path);
                }
            }
            Kind::Copied | Kind::Walked => self.add_tree(path, kind == Kind::Copied),
            Kind::Listed => self.add(Input::Listed, path),
            Kind::Sought => self.add(Input::Sought, path),
            Kind::Module => self.add_rivals(path),
            // Vite writes a configuration as one such file, loads it, and removes it.
            Kind::Settings if path.to_string_lossy().contains(".timestamp-") => {}
            Kind::Settings => self.add(Input::Settings, path),
            Kind::UnseenLines => self.add_input(Input::UnseenLines),
            Kind::UnseenReads => self.add_input(Input::UnseenReads),
            Kind::Anything => self.add_input(Input::Anything),
            Kind::Started
            | Kind::Installed
            | Kind::Tool
            | Kind::Named
            | Kind::Watched
            | Kind::SharesModules => {}
        }
    }

    fn add_input(&mut self, input: Input) {
        self.found.inputs.insert(input);
    }

    fn add(&mut self, input: fn(BString) -> Input, path: &Path) {
        if let Some(name) = self.name_of(path) {
            self.add_input(input(name));
        }
    }

    /// A path's name in the index, unless it is outside the project or installed. Each link on the
    /// way becomes an input.
    fn name_of(&mut self, path: &Path) -> Option<BString> {
        if package_folder_of(path).is_some() || path.ends_with("node_modules") {
            return None;
        }
        let real = self.real_path(path);
        if real != path {
            for link in path.ancestors().filter(|path| path.is_symlink()) {
                let place = self.real_path(link.parent()?).join(link.file_name()?);
                let name = input_path(self.project, &place);
                self.found.inputs.extend(name.map(Input::Read));
            }
        }
        input_path(self.project, &real)
    }

    fn real_path(&mut self, path: &Path) -> PathBuf {
        let known = self.real_paths.entry(path.to_owned());
        known.or_insert_with(|| real_path(path)).clone()
    }

    fn add_read(&mut self, path: &Path) {
        let input = if path.is_file() {
            Input::Read
        } else {
            Input::Sought
        };
        self.add(input, path);
    }

    fn add_fetched(&mut self, path: &Path) {
        let source = self.name_of(path).map(Input::Source);
        if path.ends_with(MANIFEST) {
            self.add(Input::Settings, path);
        } else if source.is_some_and(|source| !self.found.inputs.contains(&source)) {
            self.add_read(path);
        }
    }

    fn add_tree(&mut self, top: &Path, are_files_read: bool) {
        self.add(Input::Sought, top);
        let entries = WalkDir::new(top).into_iter().filter_entry(|entry| {
            entry.file_name() != "node_modules" && entry.file_name() != ".git"
        });
        for entry in entries.flatten() {
            if entry.file_type().is_dir() {
                self.add(Input::Listed, entry.path());
            } else if are_files_read {
                self.add(Input::Read, entry.path());
            }
        }
    }

    fn add_source(&mut self, path: &Path, is_measured: bool) {
        let Some(name) = self.name_of(path) else {
            return;
        };
        self.add_rivals(path);
        self.add_settings_above(path);
        self.add_origin_if_built(path);

        // Whatever else is imported, such as a style sheet or a component, may be used as text.
        if !is_script(path) {
            self.add_input(Input::Read(name.clone()));
        }
        if path
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            return;
        }
        if !is_measured {
            self.found.unmeasured.insert(name.clone());
        }
        self.add_input(Input::Source(name));
    }

    /// A module is asked for without its extension, or by its folder, so a new file may take its place.
    fn add_rivals(&mut self, path: &Path) {
        self.add(Input::Sought, path);
        let has_extension = is_script(path) || path.is_file();
        let stem = if has_extension {
            path.with_extension("")
        } else {
            path.to_owned()
        };
        let folder = stem.parent().filter(|_| stem.ends_with("index"));
        for request in [Some(stem.as_path()), folder].into_iter().flatten() {
            self.add(Input::Sought, request);
            self.add(Input::Sought, &request.with_added_extension("json"));
        }
    }

    fn add_settings_above(&mut self, source: &Path) {
        let source = self.real_path(source);
        for folder in source.ancestors().skip(1) {
            let is_inside = folder.starts_with(&self.project.real_root);
            if !is_inside || !self.settled_folders.insert(folder.to_owned()) {
                break;
            }
            let settings = settings_in(folder);
            for file in settings.files {
                self.add(Input::Settings, &file);
            }
            for request in settings.packages {
                self.add_named(&request);
            }
        }
    }

    /// Build output may be made from any code of its package, or of the project's packages that this
    /// one depends on.
    fn add_origin_if_built(&mut self, file: &Path) {
        let Some(name) = self.name_of(file) else {
            return;
        };
        if file.exists() && !self.checkout.ignores(&name) {
            return;
        }
        self.add_input(Input::UnseenReads);

        let file = self.real_path(file);
        let root = &self.project.real_root;
        let is_own_package = |folder: &&Path| {
            let manifest = folder.join(MANIFEST);
            let name = input_path(self.project, &manifest);
            manifest.is_file() && name.is_some_and(|name| !self.checkout.ignores(&name))
        };
        let package = file.ancestors().find(is_own_package).unwrap_or(root);
        if !self.built_folders.insert(package.to_owned()) {
            return;
        }

        for folder in self.packages.with_dependencies([package.to_owned()], true) {
            match self.packages.input_of(&folder) {
                Some(input) => self.add_input(input),
                None => self.add_code_in(&folder),
            }
        }
    }

    fn add_code_in(&mut self, folder: &Path) {
        self.add(Input::Read, &folder.join(MANIFEST));
        let Some(name) = self.name_of(folder) else {
            return;
        };
        for file in self.checkout.files_in(&name) {
            if is_script(&file.to_path_lossy()) && !self.test_files.contains(&file[..]) {
                self.found.inputs.insert(Input::Source(file.clone()));
                self.found.unmeasured.insert(file.clone());
            }
        }
    }

    fn add_named(&mut self, request: &str) {
        let input = self.packages.named(request, &self.project.folder);
        self.found.inputs.extend(input);
    }

    fn add_packages(&mut self, folders: BTreeSet<PathBuf>) {
        let mut real_folders = Vec::new();
        for folder in folders {
            let real = self.real_path(&folder);
            // A test's fixtures may have a `node_modules` that git keeps.
            if let Some(name) = input_path(self.project, &real) {
                let files = self.checkout.files_in(&name).cloned();
                self.found.inputs.extend(files.map(Input::Read));
            }

            if folder.ends_with(".vite") {
                // Vite has bundled some of the project's dependencies here.
                let own = [self.project.folder.clone()];
                real_folders.extend(self.packages.with_dependencies(own, true));
            } else if folder.ends_with(".prisma") {
                // This client is generated from a schema in the project.
                self.add_input(Input::UnseenReads);
            } else {
                real_folders.push(real);
            }
        }
        for folder in self.packages.with_dependencies(real_folders, false) {
            self.found.inputs.extend(self.packages.input_of(&folder));
        }
    }
}

fn is_script(path: &Path) -> bool {
    let language = Language::of(path.as_os_str().as_encoded_bytes());
    language.family == Family::JavaScript && language.has_grammar()
}
