//! Each test's inputs: what it was seen to use, and what the build made that from.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use ctsel_base::error::Result;
use ctsel_core::index::SharedRun;
use ctsel_core::index::inputs::{Input, Step};
use ctsel_core::index::marks::Lines;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::build::{Build, Making};
use super::configuring::{Configuring, as_settings};
use super::gcov::Gcov;
use super::jobs::{Jobs, is_counters};
use super::list::numbers_of;
use super::needs::{Needs, with_all_needs};
use crate::collection::Collection;
use crate::files::files_with_extension;
use crate::project::Project;
use crate::test::Test;
use crate::watch::{End, Labels, Process, Seen, input_path};

/// They choose options, and may be read before the watched build starts.
const PRESETS: &[&str] = &["CMakePresets.json", "CMakeUserPresets.json"];

/// What the watcher books a test under.
pub(super) fn label_of(test: &Test) -> String {
    numbers_of(test)[0].to_string()
}

/// A build that has been made, and whose tests have yet to run.
pub(super) struct Built {
    /// `None` if the build could not be watched.
    graph: Option<Graph>,
    /// The lines that ran during the build.
    generators: Vec<Generator>,
}

struct Generator {
    lines: Lines,
    /// The jobs that may have run them.
    jobs: Vec<usize>,
}

impl Built {
    pub fn of(
        project: &Project,
        build: &Build,
        making: Option<Making>,
        gcov: &Gcov,
    ) -> Result<Self> {
        let folder = build.real_folder();
        let graph = making.map(|making| Graph {
            configuring: Configuring::of(project, &making),
            jobs: Jobs::of(project, making.compiling),
            folder: folder.clone(),
        });

        // The runs of one object file share their counters, so those cannot be told apart.
        let mut jobs_of: HashMap<&PathBuf, Vec<usize>> = HashMap::default();
        for (job, seen) in graph.iter().flat_map(|graph| &graph.jobs.all).enumerate() {
            for file in seen.written.iter().filter(|file| is_counters(file)) {
                jobs_of.entry(file).or_default().push(job);
            }
        }
        let mut by_jobs: BTreeMap<Vec<usize>, Vec<PathBuf>> = BTreeMap::new();
        for file in files_with_extension(&folder, "gcda")? {
            if file.with_extension("gcno").exists() {
                let jobs = jobs_of.get(&file).cloned().unwrap_or_default();
                by_jobs.entry(jobs).or_default().push(file);
            }
        }

        let mut generators = Vec::new();
        for (jobs, counters) in by_jobs {
            let lines = gcov.hits(project, &counters)?;
            generators.push(Generator { lines, jobs });
        }
        Ok(Self { graph, generators })
    }

    /// Tells the collection what the tests depend on. `labels` is what was seen of their run.
    pub fn record(
        self,
        project: &Project,
        collection: &Collection,
        tests: &[Test],
        needs: &Needs,
        labels: Option<Labels>,
    ) {
        let all: Vec<String> = tests.iter().map(|test| test.name.clone()).collect();
        let users = match self.graph.zip(labels) {
            Some((graph, labels)) => Some(graph.record(project, collection, tests, needs, &labels)),
            None => {
                // GoogleTest's name for tests whose child process must crash.
                let crashing = all.iter().filter(|test| test.contains("DeathTest"));
                collection.lost_lines(crashing.cloned());
                None
            }
        };

        for Generator { lines, jobs } in self.generators {
            let users = match &users {
                Some(users) if !jobs.is_empty() => {
                    jobs.iter().flat_map(|&job| users[job].clone()).collect()
                }
                _ => all.clone(),
            };
            collection.share(SharedRun { lines, users });
        }
    }
}

/// Where each file of a build comes from.
struct Graph {
    /// The top of the build.
    folder: PathBuf,
    configuring: Configuring,
    jobs: Jobs,
}

/// What a job or a test depends on directly.
#[derive(Default)]
struct Uses {
    inputs: Vec<Input>,
    jobs: BTreeSet<usize>,
}

impl Graph {
    /// Gives each test its inputs, and returns for each job the tests that use its results.
    fn record(
        &self,
        project: &Project,
        collection: &Collection,
        tests: &[Test],
        needs: &Needs,
        labels: &Labels,
    ) -> Vec<Vec<String>> {
        let jobs = self.jobs.all.iter();
        let of_jobs: Vec<Uses> = jobs.map(|job| self.uses_of_job(project, job)).collect();
        let common = self.common_uses(project, labels);

        let from_tests: HashSet<&PathBuf> = labels.values().flat_map(|it| &it.written).collect();
        let mut of_tests: HashMap<&str, Uses> = HashMap::default();
        for test in tests {
            let uses = match labels.get(&label_of(test)) {
                Some(seen) => self.uses_of_test(project, seen, &from_tests),
                // It did not start, as when its program is missing.
                None => Uses {
                    inputs: vec![Input::Anything],
                    ..Uses::default()
                },
            };
            of_tests.insert(&test.name, uses);
        }

        let mut users = vec![Vec::new(); of_jobs.len()];
        for test in tests {
            let mut inputs = Vec::new();
            let mut jobs = common.jobs.clone();
            let alone = IndexSet::from([test.name.as_str()]);
            let needed = with_all_needs(alone, |name| needs.of_test(name));
            for uses in needed.iter().filter_map(|name| of_tests.get(name)) {
                inputs.extend_from_slice(&uses.inputs);
                jobs.extend(&uses.jobs);
            }
            for job in with_earlier_jobs(jobs, &of_jobs) {
                users[job].push(test.name.clone());
            }
            let tests = vec![test.name.clone()];
            collection.depend(Step { tests, inputs });
        }

        for (uses, tests) in of_jobs.into_iter().zip(users.clone()) {
            let inputs = uses.inputs;
            collection.depend(Step { tests, inputs });
        }
        collection.depend(Step {
            tests: tests.iter().map(|test| test.name.clone()).collect(),
            inputs: common.inputs,
        });
        users
    }

    /// What CMake, the build tool and CTest themselves depend on.
    fn common_uses(&self, project: &Project, labels: &Labels) -> Uses {
        let mut seen = self.jobs.instructions.clone();
        let jobs = self.jobs.used_by(&seen);
        for process in labels.get("").iter().flat_map(|seen| &seen.processes) {
            seen.add(process.clone());
        }
        let folder = project.folder.canonicalize().unwrap_or_default();
        seen.read
            .extend(PRESETS.iter().map(|name| folder.join(name)));

        let inputs = seen.inputs(project, |_| true).into_iter().map(as_settings);
        Uses {
            inputs: inputs.chain(self.configuring.inputs.clone()).collect(),
            jobs,
        }
    }

    fn uses_of_job(&self, project: &Project, job: &Seen) -> Uses {
        let mut uses = self.built_uses(project, job, |file| job.written.contains(file));
        uses.inputs.extend(self.jobs.inputs_of(project, job));

        let mut generators = job
            .processes
            .iter()
            .filter(|one| self.is_built(&one.program));
        if generators.any(|one| !has_left_counts(one, |_| true)) {
            uses.inputs.push(Input::UnseenLines);
        }
        uses
    }

    fn uses_of_test(&self, project: &Project, seen: &Seen, from_tests: &HashSet<&PathBuf>) -> Uses {
        let mut uses = self.built_uses(project, seen, |file| from_tests.contains(file));
        uses.inputs.extend(seen.inputs(project, |_| true));
        if self.has_unseen_lines(seen) {
            uses.inputs.push(Input::UnseenLines);
        }
        uses
    }

    /// Follows the files of the build one step back. `is_own` tells those that the build need not make.
    fn built_uses(
        &self,
        project: &Project,
        seen: &Seen,
        is_own: impl Fn(&PathBuf) -> bool,
    ) -> Uses {
        let mut uses = Uses {
            inputs: Vec::new(),
            jobs: self.jobs.used_by(seen),
        };
        let built = seen
            .read
            .iter()
            .filter(|file| file.starts_with(&self.folder));
        for file in built.filter(|file| !is_counters(file)) {
            if let Some(originals) = self.configuring.files.get(file) {
                let originals = originals.iter().flat_map(|it| input_path(project, it));
                uses.inputs.extend(originals.map(Input::Read));
            } else if self.jobs.writers_of(file).is_empty() && !is_own(file) && !file.is_symlink() {
                match self.jobs.makers_above(file) {
                    // Something outside the build made it, such as a compiler's server.
                    [] => uses.inputs.push(Input::Anything),
                    makers => uses.jobs.extend(makers),
                }
            }
        }
        uses
    }

    /// Whether a process of a test ran the project's code, and left no counts in the test's folder.
    fn has_unseen_lines(&self, seen: &Seen) -> bool {
        let mut running_ours = HashSet::default();
        for process in &seen.processes {
            let parent = process.parent.filter(|_| process.is_fork);
            let is_copy = parent.is_some_and(|parent| running_ours.contains(&parent));
            if is_copy || self.is_built(&process.program) || self.loads_built_code(process) {
                running_ours.insert(process.id);
                // With a cleared environment, the counts land in the build.
                if !has_left_counts(process, |file| !file.starts_with(&self.folder)) {
                    return true;
                }
            }
        }
        false
    }

    fn is_built(&self, file: &Path) -> bool {
        file.starts_with(&self.folder) || !self.jobs.writers_of(file).is_empty()
    }

    /// As an interpreter loads a module. One that is replaced has only read its successor.
    fn loads_built_code(&self, process: &Process) -> bool {
        let mut read = process.read.iter();
        process.end != End::Replaced && read.any(|file| self.is_built(file) && is_elf(file))
    }
}

/// These jobs, those whose results they use, and so on.
fn with_earlier_jobs(jobs: BTreeSet<usize>, of_jobs: &[Uses]) -> IndexSet<usize> {
    let mut jobs = IndexSet::from_iter(jobs);
    let mut next = 0;
    while let Some(&job) = jobs.get_index(next) {
        jobs.extend(&of_jobs[job].jobs);
        next += 1;
    }
    jobs
}

fn has_left_counts(process: &Process, is_read_later: impl Fn(&Path) -> bool) -> bool {
    let mut written = process.written.iter();
    process.end != End::Unfinished && written.any(|file| is_counters(file) && is_read_later(file))
}

fn is_elf(file: &Path) -> bool {
    let mut start = [0; 4];
    let result = std::fs::File::open(file).and_then(|mut file| file.read_exact(&mut start));
    result.is_ok() && &start == b"\x7fELF"
}
