//! The units of a build, and the inputs of each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_metadata::Metadata;
use ctsel_base::error::Result;
use ctsel_core::index::inputs::Input;
use ctsel_core::index::marks::Lines;

use super::dep_info::DepInfo;
use super::packages::{Packages, package_input};
use super::profiles::Tools;
use super::unit::{Kind, Unit, units_folder};
use crate::files::{children_of, files_with_extension};
use crate::project::Project;
use crate::watch::{self, Seen, input_path};

pub(super) struct Graph<'a> {
    project: &'a Project,
    workspace: &'a Metadata,
    packages: Packages<'a>,
    /// The folder of the build, through no link.
    target_folder: PathBuf,
    users_target_folder: PathBuf,
    /// The folders that hold nothing of the project's own.
    foreign: Vec<PathBuf>,
    /// By name. Some are left from earlier builds.
    units: BTreeMap<String, Noted>,
}

struct Noted {
    unit: Unit,
    folder: PathBuf,
    /// `None` if it ran unwatched.
    seen: Option<Seen>,
}

impl<'a> Graph<'a> {
    pub fn read(project: &'a Project, workspace: &'a Metadata, target_folder: &Path) -> Self {
        let mut units = BTreeMap::new();
        for entry in children_of(&units_folder(target_folder)) {
            let folder = entry.path();
            if let Some(unit) = Unit::read(&folder) {
                let seen = watch::read_lasting(&folder).unwrap_or_default();
                let name = entry.file_name().to_string_lossy().into_owned();
                units.insert(name, Noted { unit, folder, seen });
            }
        }

        let users = PathBuf::from(&workspace.target_directory);
        let mut foreign = vec![target_folder.into(), users.clone()];
        foreign.extend(std::env::var_os("CARGO_HOME").map(PathBuf::from));
        let mut foreign: Vec<PathBuf> = foreign.iter().flat_map(|it| it.canonicalize()).collect();
        foreign.retain(|folder| !project.real_root.starts_with(folder));
        Self {
            project,
            workspace,
            packages: Packages::of(workspace),
            target_folder: target_folder.to_owned(),
            users_target_folder: users.canonicalize().unwrap_or(users),
            foreign,
            units,
        }
    }

    /// The units that a program or a shared library may be. Cargo also links them under shorter names.
    pub fn units_of(&self, file: &Path) -> Vec<&str> {
        if !file.starts_with(&self.target_folder) {
            return Vec::new();
        }
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        if let Some((name, _)) = self.units.get_key_value(&*stem) {
            return vec![name];
        }

        let size = |file: &Path| Some(file.metadata().ok()?.len());
        let crate_name = stem.replace('-', "_");
        let mut names = Vec::new();
        for (name, noted) in &self.units {
            let is_named = crate_name.ends_with(name.split('-').next().unwrap_or(name));
            if is_named && size(file).is_some() && size(&noted.unit.code(name)) == size(file) {
                names.push(name.as_str());
            }
        }
        names
    }

    /// Whether a program is left from another build, so that nothing says what it is made from.
    pub fn is_of_other_build(&self, program: &Path) -> bool {
        let mut builds = [&self.target_folder, &self.users_target_folder].into_iter();
        builds.any(|folder| program.starts_with(folder)) && self.units_of(program).is_empty()
    }

    /// A unit, those that it uses, and so on.
    pub fn closure<'g>(&'g self, name: &'g str) -> BTreeSet<&'g str> {
        let mut closure = BTreeSet::new();
        let mut waiting = vec![name];
        while let Some(name) = waiting.pop() {
            let Some(Noted { unit, .. }) = self.units.get(name) else {
                continue;
            };
            if closure.insert(name) {
                waiting.extend(unit.uses.iter().chain(&unit.script_run).map(String::as_str));
                waiting.extend(self.used_from_outside(unit));
            }
        }
        closure
    }

    /// The workspace's libraries that a unit uses only through packages from outside.
    fn used_from_outside(&self, unit: &Unit) -> Vec<&str> {
        let is_for_tests = unit.kind == Kind::Program;
        let members = self.packages.outside(&unit.package, is_for_tests).members;
        let mut names = Vec::new();
        for (name, Noted { unit, .. }) in &self.units {
            if matches!(unit.kind, Kind::Library | Kind::Macro) && members.contains(&unit.package) {
                names.push(name.as_str());
            }
        }
        names
    }

    /// Whether a crate has the path of one of the workspace's programs compiled in.
    pub fn names_a_program(&self, name: &str) -> bool {
        let dep_info = self.dep_info(name);
        dep_info.is_some_and(|it| it.reads_variable("CARGO_BIN_EXE_"))
    }

    fn dep_info(&self, name: &str) -> Option<DepInfo> {
        let unit = &self.units[name].unit;
        let file = unit.out_folder.join(format!("{name}.d"));
        DepInfo::read(&file, &unit.working_folder)
    }

    /// What a unit itself depends on.
    pub fn inputs_of(&self, name: &str) -> Vec<Input> {
        let Noted { unit, seen, .. } = &self.units[name];
        let dep_info = self.dep_info(name);
        let mut inputs = Vec::new();
        inputs.extend(self.settings(&unit.package_folder.join("build.rs")));

        let outside = self
            .packages
            .outside(&unit.package, unit.kind == Kind::Program);
        inputs.extend(outside.packages.iter().map(|name| package_input(name)));
        let knows_manifest = dep_info
            .as_ref()
            .is_none_or(|it| it.reads_variable("CARGO_PKG_"));
        if knows_manifest {
            inputs.push(package_input(&unit.package));
        }

        let mut read = seen.clone().unwrap_or_default();
        match &dep_info {
            Some(dep_info) => {
                read.read.extend(dep_info.files.iter().cloned());
                for file in dep_info.sources() {
                    read.read.remove(file);
                    read.sought.remove(file);
                    inputs.extend(self.own_path(file).map(Input::Source));
                }
            }
            None if unit.kind == Kind::ScriptRun => {}
            None => inputs.push(Input::Anything),
        }
        inputs.extend(self.inputs_in(&read));

        let script_run = unit.script_run.as_ref();
        if script_run.is_some_and(|run| !self.units.contains_key(run)) {
            inputs.extend(self.unseen_script(unit));
        }
        if seen.is_none() {
            inputs.push(Input::UnseenReads);
        }
        inputs
    }

    /// Where no wrapper can take a build script's place, all that it is made from counts.
    fn unseen_script(&self, user: &Unit) -> Vec<Input> {
        let mut inputs = vec![Input::UnseenReads, Input::UnseenLines];
        for (name, Noted { unit, .. }) in &self.units {
            if unit.kind == Kind::BuildScript && unit.package == user.package {
                let parts = self.closure(name).into_iter();
                for dep_info in parts.filter_map(|part| self.dep_info(part)) {
                    let files = dep_info.files.iter().flat_map(|file| self.own_path(file));
                    inputs.extend(files.map(Input::Read));
                }
            }
        }
        inputs
    }

    /// The project's own paths among those that were seen.
    pub fn inputs_in(&self, seen: &Seen) -> Vec<Input> {
        let mut own = seen.clone();
        for paths in [&mut own.read, &mut own.listed, &mut own.sought] {
            paths.retain(|path| self.is_own(path));
        }
        own.inputs(self.project, |_| true)
    }

    /// The workspace's code that ran as a unit was built: its macros, or its build script.
    pub fn lines_run_by(&self, name: &str, tools: &Tools) -> Result<Lines> {
        let mut objects = Vec::new();
        for part in self.closure(name) {
            let unit = &self.units[part].unit;
            if matches!(unit.kind, Kind::Macro | Kind::BuildScript) {
                objects.push(unit.code(part));
            }
        }
        objects.retain(|file| file.is_file());
        match tools.merge(&self.units[name].folder, objects)? {
            Some(profile) => tools.entered_functions(self.project, &profile),
            None => Ok(Lines::default()),
        }
    }

    /// What Cargo, rustup and nextest read or look for, and the project's crates that are no members.
    pub fn common_inputs(&self, nextest_settings: &Path) -> Result<Vec<Input>> {
        let root = self.workspace.workspace_root.as_std_path();
        let mut files = vec![root.join("Cargo.toml"), root.join("Cargo.lock")];
        files.push(self.project.folder.join(nextest_settings));
        let members = self.workspace.packages.iter();
        files.extend(members.map(|member| member.manifest_path.clone().into()));
        for folder in self.project.folder.ancestors() {
            files.extend([".cargo/config", ".cargo/config.toml"].map(|name| folder.join(name)));
            files.extend(["rust-toolchain", "rust-toolchain.toml"].map(|name| folder.join(name)));
        }

        let mut inputs: Vec<Input> = files.iter().flat_map(|file| self.settings(file)).collect();
        inputs.extend(self.inputs_of_other_crates()?);
        Ok(inputs)
    }

    /// A patch or a vendored crate has no lines, so any edit to it counts.
    fn inputs_of_other_crates(&self) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        for file in files_with_extension(&self.target_folder, "d")? {
            // rustc's files have a hash in their names. Cargo's own repeat those of whole programs.
            let name = file.file_stem().unwrap_or_default().to_string_lossy();
            let has_hash = name
                .rsplit_once('-')
                .is_some_and(|(_, end)| end.len() == 16);
            if !has_hash || self.units.contains_key(&*name) {
                continue;
            }

            let dep_info = DepInfo::read(&file, self.workspace.workspace_root.as_std_path());
            for source in dep_info.iter().flat_map(|dep_info| &dep_info.files) {
                let Some(path) = self.own_path(source) else {
                    continue;
                };
                inputs.push(Input::Read(path));
                let mut manifests = source.ancestors().map(|folder| folder.join("Cargo.toml"));
                let manifest = manifests.find(|manifest| manifest.is_file());
                inputs.extend(manifest.and_then(|it| self.own_path(&it)).map(Input::Read));
                if name.starts_with("build_script_") {
                    inputs.push(Input::UnseenReads);
                }
            }
        }
        Ok(inputs)
    }

    /// `file` need not exist.
    fn settings(&self, file: &Path) -> Option<Input> {
        let (known, real) = file
            .ancestors()
            .find_map(|it| Some((it, it.canonicalize().ok()?)))?;
        let real: PathBuf = real.iter().chain(file.strip_prefix(known).ok()?).collect();
        input_path(self.project, &real).map(Input::Settings)
    }

    fn own_path(&self, file: &Path) -> Option<bstr::BString> {
        input_path(self.project, file).filter(|_| self.is_own(file))
    }

    fn is_own(&self, path: &Path) -> bool {
        !self.foreign.iter().any(|folder| path.starts_with(folder))
    }
}
