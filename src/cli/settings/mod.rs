//! The one place where flags and `ctsel.toml` are merged.
//!
//! [`Settings`] keeps the file to itself. Each method takes some raw flags and gives a value that
//! is ready for the library: the flag's, or else the file's, or else the default. A flag replaces
//! the whole of a list. A flag's paths start from the working folder, and the file's from its own.

mod file;
mod location;

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ctsel::{Budget, Filters, Format, Goal, Inputs, Options, Rules, Shards, Share, Solver};
use ctsel_base::error::IoContext;
use ctsel_runner::Project;
use file::SettingsFile;
use location::Location;

use super::flags::{
    FilterFlags, GeneralFlags, GoalFlags, InputFlags, OutputFlags, RunnerFlags, ShardCount,
    SolveFlags, SolverName,
};

pub(super) const DEFAULT_INDEX: &str = "ctsel.idx";

/// The share of the suite that a report's plan may take, unless a budget is given.
const REPORT_PERCENT: f64 = 5.0;

pub(super) struct Settings {
    file: SettingsFile,
    /// The folder that the file's paths start from.
    folder: PathBuf,
    root: Option<PathBuf>,
    threads: Option<NonZeroU16>,
}

/// A baseline as it was written. Only the index can tell whether it names a test or a file.
pub(super) struct BaselineName {
    pub name: String,
    /// Where the file is, if it names one.
    pub path: PathBuf,
}

impl Settings {
    /// Reads the file, if there is one.
    pub fn load(flags: &GeneralFlags) -> Result<Self> {
        let location = Location::find(flags.config.as_deref())?;
        let file = match &location.file {
            Some(path) => SettingsFile::read(path)?,
            None => SettingsFile::default(),
        };
        let root = match &flags.root {
            Some(root) => Some(root.canonicalize().in_file(root)?),
            None => location.root,
        };
        Ok(Self {
            threads: flags.threads.or(file.threads),
            folder: location.folder,
            root,
            file,
        })
    }

    pub fn threads(&self) -> Option<NonZeroU16> {
        self.threads
    }

    /// The project's root, if it is known.
    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    pub fn root_or_working_folder(&self) -> PathBuf {
        match &self.root {
            Some(root) => root.clone(),
            None => std::env::current_dir().unwrap_or_default(),
        }
    }

    pub fn change_rules(&self) -> &Rules {
        &self.file.change
    }

    pub fn format(&self, flags: &OutputFlags) -> Format {
        flags.format.or(self.file.format).unwrap_or_default()
    }

    /// The inputs that the flags or the file name, which may be none.
    pub fn named_inputs(&self, flags: &InputFlags) -> Inputs {
        let mut inputs = Inputs::new(self.paths(&flags.inputs, &self.file.inputs));
        inputs.results = self.paths(&flags.results, &self.file.results);
        inputs.root = self.root.clone();
        inputs.strip_prefixes = list(&flags.strip_prefix, &self.file.strip_prefix);
        inputs
    }

    /// The inputs that are named, with the usual index if no coverage is. Fails if there are none.
    pub fn inputs(&self, flags: &InputFlags) -> Result<Inputs> {
        let mut inputs = self.named_inputs(flags);
        if inputs.coverage.is_empty()
            && let Some(index) = self.usual_index()
        {
            inputs.coverage.push(index);
        }
        if inputs.coverage.is_empty() && inputs.results.is_empty() {
            bail!(
                "there is no ctsel.idx here; name coverage files, or record some with `ctsel collect`"
            );
        }
        Ok(inputs)
    }

    /// The index in the working folder, or else the one beside the file.
    fn usual_index(&self) -> Option<PathBuf> {
        let places = [DEFAULT_INDEX.into(), self.folder.join(DEFAULT_INDEX)];
        places.into_iter().find(|path| path.exists())
    }

    pub fn goal(&self, flags: &GoalFlags) -> Goal {
        if let Some(budget) = flags.budget {
            return Goal::Budget(budget);
        }

        // A flag that asks for a cover sets the file's budget aside.
        let asks_for_cover = flags.cover.is_some() || flags.minimize.is_some();
        if !asks_for_cover && let Some(budget) = self.file.budget {
            return Goal::Budget(budget);
        }

        let share = flags.cover.or(self.file.cover).unwrap_or(Share::ALL);
        let minimize = flags.minimize.or(self.file.minimize).unwrap_or_default();
        Goal::Cover(share, minimize)
    }

    pub fn report_budget(&self, flag: Option<Budget>) -> Budget {
        let usual = Share::percent(REPORT_PERCENT).expect("it is a share");
        flag.or(self.file.budget).unwrap_or(Budget::Share(usual))
    }

    /// The filters, but for their [`baselines`](Self::baselines), which have to be read.
    pub fn filters(&self, flags: &FilterFlags) -> Filters {
        let file = &self.file;
        let count_test_code = flags.count_test_code.or(file.count_test_code);

        let mut filters = Filters::default();
        filters.max_shared = flags.max_shared.or(file.max_shared);
        filters.include = list(&flags.include, &file.include);
        filters.exclude = list(&flags.exclude, &file.exclude);
        filters.count_test_code = count_test_code.unwrap_or(false);
        filters.always = list(&flags.always, &file.always);
        filters.never = list(&flags.never, &file.never);
        filters
    }

    pub fn baselines(&self, flags: &FilterFlags) -> Vec<BaselineName> {
        let folder = if flags.baseline.is_empty() {
            &self.folder
        } else {
            Path::new("")
        };

        let mut baselines = Vec::new();
        for name in list(&flags.baseline, &self.file.baseline) {
            let path = folder.join(&name);
            baselines.push(BaselineName { name, path });
        }
        baselines
    }

    /// The options, but for their [`filters`](Self::filters) and [`shards`](Self::shards).
    pub fn options(&self, flags: &SolveFlags) -> Result<Options> {
        let mut options = Options::default();
        options.solver = self.solver(flags);
        options.exact_order = self.exact_order(flags.exact_order);
        options.depth = flags.depth.or(self.file.depth).unwrap_or(1);

        if let Some(together) = flags.keep_together.or(self.file.keep_together) {
            let setup_time = flags.setup_time.or(self.file.setup_time);
            options.keep_together = Some((together, setup_time.unwrap_or_default()));
        } else if flags.setup_time.is_some() {
            bail!("--setup-time needs --keep-together");
        }
        Ok(options)
    }

    fn solver(&self, flags: &SolveFlags) -> Solver {
        match flags.solver.or(self.file.solver) {
            None | Some(SolverName::Best) => Solver::Best {
                effort: flags.effort.or(self.file.effort).unwrap_or(1.0),
            },
            Some(SolverName::Greedy) => Solver::Greedy,
            Some(SolverName::Simple) => Solver::Simple,
        }
    }

    pub fn shards(&self, flags: &SolveFlags) -> Result<Shards> {
        // Either flag that describes machines replaces all that the file says of them.
        let mut count = flags.shards;
        let mut speeds = &flags.speeds;
        if count.is_none() && speeds.is_empty() {
            count = self.file.shards;
            speeds = &self.file.speeds;
        }

        if count == Some(ShardCount::Auto) && speeds.is_empty() {
            let wall = flags.wall.or(self.file.wall);
            let wall = wall.context("--shards auto needs --wall")?;
            return Ok(Shards::Within(wall));
        }
        if flags.wall.is_some() {
            bail!("--wall needs --shards auto, with no --speeds");
        }

        if speeds.is_empty() {
            return Ok(match count {
                Some(ShardCount::Fixed(count)) => Shards::Count(count),
                _ => Shards::Count(1),
            });
        }
        let machines = speeds.len();
        if count.is_some_and(|count| count != ShardCount::Fixed(machines)) {
            bail!(
                "--speeds describes {machines} machines; give that as --shards, or leave --shards out"
            );
        }
        Ok(Shards::Speeds(speeds.clone()))
    }

    /// Whether tests run in a plan's very order, and not file by file.
    pub fn exact_order(&self, flag: Option<bool>) -> bool {
        flag.or(self.file.exact_order).unwrap_or(false)
    }

    /// The project in the working folder, as a test runner needs it.
    pub fn project(&self, flags: &RunnerFlags) -> Result<Project> {
        let file = &self.file;
        let tool = flags.tool.as_ref().or(file.tool.as_ref());
        let list_command = flags.list_command.as_ref().or(file.list_command.as_ref());
        let run_command = flags.run_command.as_ref().or(file.run_command.as_ref());
        let file_build_dir = file.build_dir.as_ref().map(|dir| self.folder.join(dir));

        let runner = ctsel_runner::Settings {
            args: flags.args.clone(),
            tool: words("--tool", tool)?,
            list_command: words("--list-command", list_command)?,
            run_command: words("--run-command", run_command)?,
            build_dir: flags.build_dir.clone().or(file_build_dir),
            jobs: flags.jobs.or(file.jobs).map(|jobs| jobs.get().into()),
            ..Default::default()
        };
        let strip_prefixes = list(&flags.strip_prefix, &file.strip_prefix);
        Ok(Project::new(runner, self.root(), &strip_prefixes)?)
    }

    /// The paths of a flag, or else those of the file.
    fn paths(&self, flag: &[PathBuf], in_file: &[String]) -> Vec<PathBuf> {
        if flag.is_empty() {
            in_file.iter().map(|path| self.folder.join(path)).collect()
        } else {
            flag.to_vec()
        }
    }
}

/// The values of a flag, or else those of the file.
fn list(flag: &[String], in_file: &[String]) -> Vec<String> {
    if flag.is_empty() {
        in_file.to_vec()
    } else {
        flag.to_vec()
    }
}

/// The words of a command line, as a shell would split it.
fn words(flag_name: &str, line: Option<&String>) -> Result<Vec<String>> {
    let Some(line) = line else {
        return Ok(Vec::new());
    };
    shlex::split(line).with_context(|| format!("{flag_name} has a quote that is not closed"))
}
