//! The jobs of a build as they were seen to run, and which of them a file comes from.
//!
//! A job is a command that make or Ninja started, with all that it started in its turn. So a compiler,
//! a linker, a generator and a copy are all followed alike, whatever they declare.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ctsel_core::index::inputs::Input;
use foldhash::HashMap;

use crate::project::Project;
use crate::watch::{Process, Seen, input_path};

const UNIT_EXTENSIONS: &[&str] = &["c", "cc", "cpp", "cxx"];
/// A compiler that counts lines writes notes, unless it only prepares a header.
const COUNTED_EXTENSIONS: &[&str] = &["gcno", "gch", "pch"];
const BUILD_FILES: &[&str] = &["Makefile", "makefile", "GNUmakefile", "build.ninja"];

pub(super) struct Jobs {
    pub all: Vec<Seen>,
    /// What make or Ninja read as their own instructions.
    pub instructions: Seen,
    /// For each path, the places in `all` of the jobs that wrote it.
    writers: HashMap<PathBuf, Vec<usize>>,
}

impl Jobs {
    pub fn of(project: &Project, build: Seen) -> Self {
        let mut all: Vec<Seen> = Vec::new();
        let mut instructions = Seen {
            is_partial: build.is_partial,
            ..Seen::default()
        };
        let mut job_of: HashMap<usize, usize> = HashMap::default();
        for process in build.processes {
            // Cargo tells its jobs too much that is in no file, so it is one job with them.
            if process.is_build_tool() && process.name() != "cargo" {
                let read = process.read.into_iter();
                let read = read.filter(|file| is_instruction(project, file));
                instructions.read.extend(read);
                continue;
            }
            let of_parent = process.parent.and_then(|parent| job_of.get(&parent));
            let job = of_parent.copied().unwrap_or(all.len());
            if job == all.len() {
                all.push(Seen::default());
            }
            job_of.insert(process.id, job);
            all[job].add(process);
        }

        let mut writers: HashMap<PathBuf, Vec<usize>> = HashMap::default();
        for (job, seen) in all.iter().enumerate() {
            for path in seen.written.iter().filter(|path| !is_counters(path)) {
                writers.entry(path.clone()).or_default().push(job);
            }
        }
        Self {
            all,
            instructions,
            writers,
        }
    }

    /// The jobs that wrote a path.
    pub fn writers_of(&self, path: &Path) -> &[usize] {
        self.writers.get(path).map_or(&[], Vec::as_slice)
    }

    /// The jobs that made a folder above a path, as by unpacking it elsewhere and moving it there.
    pub fn makers_above(&self, path: &Path) -> &[usize] {
        let mut above = path.ancestors().map(|folder| self.writers_of(folder));
        above.find(|jobs| !jobs.is_empty()).unwrap_or_default()
    }

    /// The jobs whose results were used directly.
    pub fn used_by(&self, seen: &Seen) -> BTreeSet<usize> {
        let mut jobs = BTreeSet::new();
        for path in seen.read.iter().chain(&seen.listed).chain(&seen.sought) {
            jobs.extend(self.writers_of(path));
        }
        // Whoever fills a folder decides what is missing in it.
        for folder in seen.sought.iter().filter_map(|path| path.parent()) {
            jobs.extend(self.writers_of(folder));
        }
        jobs
    }

    /// The project's paths that a job depends on directly.
    pub fn inputs_of(&self, project: &Project, job: &Seen) -> Vec<Input> {
        let sources = self.sources_of(job).into_iter();
        let sources: BTreeSet<_> = sources.flat_map(|file| input_path(project, file)).collect();
        let mut inputs = job.inputs(project, |input| match input {
            Input::Read(file) | Input::Sought(file) => !sources.contains(file),
            _ => true,
        });
        inputs.extend(sources.into_iter().map(Input::Source));
        inputs
    }

    /// The files of a job for which syntax and lines can tell what an edit means.
    fn sources_of<'a>(&self, job: &'a Seen) -> Vec<&'a PathBuf> {
        let mut written = job.written.iter();
        let counts_lines = written.any(|file| has_extension(file, COUNTED_EXTENSIONS));
        // Nobody can look up which of a header's names generated code uses.
        let mut units = job
            .read
            .iter()
            .filter(|file| has_extension(file, UNIT_EXTENSIONS));
        let is_generated = units.any(|file| !self.writers_of(file).is_empty());
        if !counts_lines || is_generated {
            return Vec::new();
        }

        let compilers = job.processes.iter().filter(|one| is_compiler(one));
        let files = compilers.flat_map(|compiler| &compiler.read);
        files.filter(|file| !file.is_symlink()).collect()
    }
}

/// Whether a file holds the counts of a run.
pub(super) fn is_counters(file: &Path) -> bool {
    has_extension(file, &["gcda"])
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    let own = file.extension().unwrap_or_default();
    extensions.iter().any(|extension| own == *extension)
}

fn is_compiler(process: &Process) -> bool {
    ["cc1", "cc1plus"].contains(&process.name()) || process.name().starts_with("clang")
}

/// The lists of headers that compilers leave for the build tool are no instructions.
fn is_instruction(project: &Project, file: &Path) -> bool {
    file.starts_with(&project.real_root) || BUILD_FILES.iter().any(|name| file.ends_with(name))
}
