//! CMake's builds: the user's own, and one in the scratch folder with the same options.

use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::{IoContext, Result};
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;

use super::cache::{Cache, is_configured};
use super::invoke::{Ctest, INSTALL, Role, arguments};
use super::preset;
use crate::files::files_in;
use crate::project::Project;
use crate::stage;
use crate::watch::{Seen, Watch};

const COVERAGE_FLAGS: &str = "-O0 --coverage -fprofile-update=atomic";
/// The configuration of ctsel's own build, unless the user names one.
const USUAL_CONFIG: &str = "Debug";
/// The configurations in which CMake turns assertions off.
const WITHOUT_ASSERTIONS: &[&str] = &["RELEASE", "RELWITHDEBINFO", "MINSIZEREL"];

const CONFIGURING: &str = "configuring the build";
const COMPILING: &str = "the build";

/// A build, and the part of it whose tests run.
pub(super) struct Build {
    /// The top of the build.
    pub folder: PathBuf,
    /// Where CTest starts: the top, or a folder below it.
    pub test_folder: PathBuf,
    /// The configuration to build and to test, such as `Release`.
    pub config: Option<String>,
    /// The user's own CMake settings, if ctsel configures this build.
    template: Option<Cache>,
}

/// What was seen while a build was made from nothing.
pub(super) struct Making {
    pub configuring: Seen,
    /// CMake's log of the commands that it ran while configuring.
    pub trace: PathBuf,
    /// The files that the build folder held after that.
    pub configured: Vec<PathBuf>,
    pub compiling: Seen,
}

impl Build {
    /// Where tests run without coverage: the user's build, or else ctsel's own.
    pub fn for_tests(project: &Project) -> Result<Self> {
        let config = named_config(project)?;
        match Self::users(project, config.clone())? {
            Some(users) => Ok(users),
            None => Ok(Self::own(project, config, None)),
        }
    }

    /// Makes a build with coverage, with the options of the user's own. Tells how, if that was seen.
    pub fn with_coverage(project: &Project) -> Result<(Self, Option<Making>)> {
        let _stage = Stage::start(stage::BUILDING);
        let config = named_config(project)?;
        let users = Self::users(project, config.clone())?;
        let build = Self::own(project, config, users.as_ref());

        let trace = project.scratch("cmake-trace.json");
        let config = build.config.as_deref().unwrap_or(USUAL_CONFIG);
        let mut configure = build.configure_command(project, &coverage_definitions(config));
        configure.args(["--trace-expand", "--trace-format=json-v1"]);
        configure.arg(format!("--trace-redirect={}", trace.display()));
        let configuring = build.watched(project, configure, CONFIGURING)?;

        let configured = files_in(&build.real_folder())?;
        let compiling = build.watched(project, build.compile_command(project), COMPILING)?;
        let making = configuring.zip(compiling);
        let making = making.map(|(configuring, compiling)| Making {
            configuring,
            trace,
            configured,
            compiling,
        });
        Ok((build, making))
    }

    fn watched(&self, project: &Project, command: Command, doing: &str) -> Result<Option<Seen>> {
        std::fs::create_dir_all(&self.folder).in_file(&self.folder)?;
        let watch = Watch::of_build(project, self.real_folder())?;
        Call::new(&mut watch.wrap(command), INSTALL).output(doing)?;
        watch.read_all()
    }

    /// The top of the build, as the watcher names it.
    pub fn real_folder(&self) -> PathBuf {
        let real = self.folder.canonicalize();
        real.unwrap_or_else(|_| self.folder.clone())
    }

    fn users(project: &Project, config: Option<String>) -> Result<Option<Self>> {
        let Some(test_folder) = users_test_folder(project)? else {
            return Ok(None);
        };
        let top = test_folder.ancestors().find(|folder| is_configured(folder));
        Ok(Some(Self {
            folder: top.unwrap_or(&test_folder).to_owned(),
            test_folder,
            config,
            template: None,
        }))
    }

    fn own(project: &Project, config: Option<String>, users: Option<&Self>) -> Self {
        let folder = project.scratch("build");
        let mut test_folder = folder.clone();
        if let Some(users) = users
            && let Ok(below) = users.test_folder.strip_prefix(&users.folder)
        {
            test_folder.extend(below);
        }

        let config = config.or_else(|| defined_build_type(project));
        Self {
            folder,
            test_folder,
            config: Some(config.unwrap_or_else(|| USUAL_CONFIG.to_owned())),
            template: Some(users.map(Self::cache).unwrap_or_default()),
        }
    }

    pub fn cache(&self) -> Cache {
        Cache::read(&self.folder)
    }

    pub fn ctest(&self, project: &Project) -> Ctest {
        Ctest::new(project, &self.test_folder, self.config.as_deref())
    }

    /// Brings the build up to date.
    pub fn make(&self, project: &Project) -> Result<()> {
        let _stage = Stage::start(stage::BUILDING);
        if self.template.is_some() {
            Call::new(&mut self.configure_command(project, &[]), INSTALL).output(CONFIGURING)?;
        }
        // A folder without a cache only declares tests, and has nothing to build.
        if is_configured(&self.folder) {
            Call::new(&mut self.compile_command(project), INSTALL).output(COMPILING)?;
        }
        Ok(())
    }

    fn configure_command(&self, project: &Project, definitions: &[String]) -> Command {
        let no_template = Cache::default();
        let template = self.template.as_ref().unwrap_or(&no_template);
        let source = template.value_of("CMAKE_HOME_DIRECTORY");
        let source = source.map_or(project.folder.as_path(), Path::new);
        let arguments = arguments(project);

        let mut command = Command::new("cmake");
        command.arg("-S").arg(source).arg("-B").arg(&self.folder);
        command.args(template.definitions());
        command.args(definitions);
        command.args(arguments.words_of(Role::Generator));
        command.args(arguments.words_of(Role::Definition));
        if let Some(config) = &self.config {
            command.arg(format!("-DCMAKE_BUILD_TYPE={config}"));
        }
        command
    }

    fn compile_command(&self, project: &Project) -> Command {
        let jobs = project.settings.jobs;
        let jobs = jobs.unwrap_or_else(rayon::current_num_threads);
        let mut command = Command::new("cmake");
        command.arg("--build").arg(&self.folder);
        command.args(["--parallel", &jobs.to_string()]);
        if let Some(config) = &self.config {
            command.args(["--config", config]);
        }
        command
    }
}

/// The folder in which the user would start CTest, if there is one.
fn users_test_folder(project: &Project) -> Result<Option<PathBuf>> {
    let arguments = arguments(project);
    let named = arguments.value(Role::Folder).map(Path::new);
    if let Some(folder) = named.or(project.settings.build_dir.as_deref()) {
        return Ok(Some(project.folder.join(folder)));
    }
    if arguments.has(Role::Preset) {
        return preset::folder(project).map(Some);
    }

    let mut usual = [project.folder.clone(), project.folder.join("build")].into_iter();
    Ok(usual.find(|folder| is_configured(folder)))
}

/// The configuration that CTest would take from the user's arguments and environment.
fn named_config(project: &Project) -> Result<Option<String>> {
    let arguments = arguments(project);
    if let Some(config) = arguments.value(Role::Config) {
        return Ok(Some(config.to_owned()));
    }
    if arguments.has(Role::Preset) {
        return preset::config(project);
    }
    let config = std::env::var("CMAKE_CONFIG_TYPE").ok();
    Ok(config.filter(|config| !config.is_empty()))
}

/// The value of `-DCMAKE_BUILD_TYPE=` among the user's arguments.
fn defined_build_type(project: &Project) -> Option<String> {
    let mut build_type = None;
    for definition in arguments(project).values(Role::Definition) {
        if let Some((name, value)) = definition.split_once('=')
            && name.split(':').next() == Some("CMAKE_BUILD_TYPE")
        {
            build_type = Some(value.to_owned());
        }
    }
    build_type.filter(|build_type| !build_type.is_empty())
}

/// They go in as flags of the configuration, since those add to the flags of the user and the project.
fn coverage_definitions(config: &str) -> Vec<String> {
    let config = config.to_uppercase();
    let mut flags = COVERAGE_FLAGS.to_owned();
    if WITHOUT_ASSERTIONS.contains(&config.as_str()) {
        flags += " -DNDEBUG";
    }

    let mut definitions = Vec::new();
    for language in ["C", "CXX"] {
        definitions.push(format!("-DCMAKE_{language}_FLAGS_{config}={flags}"));
    }
    for target in ["EXE", "SHARED", "MODULE"] {
        definitions.push(format!("-DCMAKE_{target}_LINKER_FLAGS_{config}=--coverage"));
    }
    definitions
}
