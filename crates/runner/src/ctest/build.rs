//! CMake's builds: the user's own, and one in the scratch folder with the same options.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;

use super::invoke::{INSTALL, is_for_cmake};
use crate::project::Project;
use crate::stage;

const CACHE_FILE: &str = "CMakeCache.txt";
const COVERAGE_FLAGS: &str = "--coverage -fprofile-update=atomic";
/// Those of CMake's own settings that another build of the project needs too.
const TOOLCHAIN_SETTINGS: &[&str] = &[
    "CMAKE_C_COMPILER",
    "CMAKE_CXX_COMPILER",
    "CMAKE_PREFIX_PATH",
    "CMAKE_TOOLCHAIN_FILE",
];
/// The types of the settings that people choose. CMake finds or works out the others.
const OPTION_TYPES: &[&str] = &["BOOL", "STRING", "UNINITIALIZED"];

/// What a build is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Tests,
    Coverage,
}

/// The folder whose tests run: the user's build, or else ctsel's own.
pub(super) fn test_folder(project: &Project) -> PathBuf {
    users_build(project).unwrap_or_else(|| own_folder(project))
}

/// Brings the build in [`test_folder`] up to date, and returns that folder.
pub(super) fn build_for_tests(project: &Project) -> Result<PathBuf> {
    let Some(build) = users_build(project) else {
        return own_build(project, Purpose::Tests);
    };
    // A folder without a cache only declares tests, and has nothing to build.
    if is_configured(&build) {
        let _stage = Stage::start(stage::BUILDING);
        compile(&build)?;
    }
    Ok(build)
}

/// Configures and builds in the scratch folder, with the options of the user's own build.
pub(super) fn own_build(project: &Project, purpose: Purpose) -> Result<PathBuf> {
    let _stage = Stage::start(stage::BUILDING);
    let build = own_folder(project);
    let users_cache = match users_build(project) {
        Some(folder) => Cache::read(&folder),
        None => Cache::default(),
    };
    let source = users_cache.value_of("CMAKE_HOME_DIRECTORY");

    let mut configure = Command::new("cmake");
    configure.arg("-S");
    configure.arg(source.map_or(project.folder.as_path(), Path::new));
    configure.arg("-B").arg(&build);
    for (name, setting) in &users_cache.settings {
        if is_carried_over(name, setting) {
            configure.arg(format!("-D{name}={}", setting.value));
        }
    }
    if purpose == Purpose::Coverage {
        add_coverage_flags(&mut configure);
    }
    configure.args(project.settings.args.iter().filter(|arg| is_for_cmake(arg)));
    Call::new(&mut configure, INSTALL).output("configuring the build")?;

    compile(&build)?;
    Ok(build)
}

/// The compiler of a configured build.
pub(super) fn compiler_of(build: &Path) -> String {
    let cache = Cache::read(build);
    let for_c = cache.value_of("CMAKE_C_COMPILER");
    let compiler = for_c.or_else(|| cache.value_of("CMAKE_CXX_COMPILER"));
    compiler.unwrap_or("cc").to_owned()
}

fn own_folder(project: &Project) -> PathBuf {
    project.scratch("build")
}

/// The user's own build folder, if there is one.
fn users_build(project: &Project) -> Option<PathBuf> {
    if let Some(folder) = &project.settings.build_dir {
        return Some(project.folder.join(folder));
    }
    let mut usual = [".", "build"].into_iter().map(Path::new);
    let folder = usual.find(|folder| is_configured(folder))?;
    Some(project.folder.join(folder))
}

fn is_configured(build: &Path) -> bool {
    build.join(CACHE_FILE).is_file()
}

/// Whether a setting of the user's build is given to ctsel's own.
fn is_carried_over(name: &str, setting: &Setting) -> bool {
    if name.starts_with("CMAKE_") {
        TOOLCHAIN_SETTINGS.contains(&name)
    } else {
        OPTION_TYPES.contains(&setting.type_name.as_str())
    }
}

/// They go in as flags of a build type, since those add to the flags of the user and the project.
fn add_coverage_flags(configure: &mut Command) {
    configure.arg("-DCMAKE_BUILD_TYPE=Debug");
    for language in ["C", "CXX"] {
        configure.arg(format!(
            "-DCMAKE_{language}_FLAGS_DEBUG=-O0 {COVERAGE_FLAGS}"
        ));
    }
    for target in ["EXE", "SHARED", "MODULE"] {
        configure.arg(format!("-DCMAKE_{target}_LINKER_FLAGS_DEBUG=--coverage"));
    }
}

fn compile(build: &Path) -> Result<()> {
    let jobs = rayon::current_num_threads().to_string();
    let mut command = Command::new("cmake");
    command.arg("--build").arg(build);
    command.args(["--parallel", &jobs]);
    Call::new(&mut command, INSTALL).output("the build")?;
    Ok(())
}

/// The settings of a configured build, by name.
#[derive(Default)]
struct Cache {
    settings: BTreeMap<String, Setting>,
}

struct Setting {
    type_name: String,
    value: String,
}

impl Cache {
    /// Reads the lines `NAME:TYPE=VALUE`. A folder that was never configured has none.
    fn read(build: &Path) -> Self {
        let text = std::fs::read_to_string(build.join(CACHE_FILE)).unwrap_or_default();
        let mut settings = BTreeMap::new();
        for line in text.lines() {
            let is_comment = line.starts_with(['/', '#']);
            if !is_comment
                && let Some((name, rest)) = line.split_once(':')
                && let Some((type_name, value)) = rest.split_once('=')
            {
                let setting = Setting {
                    type_name: type_name.to_owned(),
                    value: value.to_owned(),
                };
                settings.insert(name.to_owned(), setting);
            }
        }
        Self { settings }
    }

    fn value_of(&self, name: &str) -> Option<&str> {
        Some(&self.settings.get(name)?.value)
    }
}
