//! Gives each test its coverage, its inputs, and the lines that ran once on its behalf.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;
use ctsel_core::index::SharedRun;
use ctsel_core::index::inputs::Step;

use super::evidence::{Evidence, Run};
use super::inputs::Translator;
use super::users::Users;
use crate::collection::Collection;
use crate::project::Project;
use crate::watch::Seen;

/// `watched` has what the watcher saw of each piece of work, if there was one.
pub(super) fn book(
    project: &Project,
    collection: &Collection,
    evidence: &Evidence,
    watched: Option<&BTreeMap<String, Seen>>,
) {
    let mut translator = Translator::new(project, evidence);
    book_coverage(collection, evidence, &mut translator);

    for (tests, names) in Users::of(evidence).groups() {
        let mut inputs = BTreeSet::new();
        let mut shared = SharedRun::default();
        for name in names {
            let work = &evidence.works[name];
            translator.add_logged(work, watched.is_some(), &mut inputs);
            if let Some(seen) = watched.and_then(|labels| labels.get(name)) {
                translator.add_seen(work, seen, &mut inputs);
            }

            for run in work.runs.iter().filter(|run| serves_others(run, &tests)) {
                for (file, lines) in files_of(run, &mut translator) {
                    shared.lines.add(&file, lines.iter().copied());
                }
            }
        }

        if shared.lines.files().next().is_some() {
            shared.users = tests.clone();
            collection.share(shared);
        }
        let inputs = inputs.into_iter().collect();
        collection.depend(Step { tests, inputs });
    }
}

fn serves_others(run: &Run, users: &[String]) -> bool {
    users.iter().any(|user| Some(user) != run.owner.as_ref())
}

/// A test's coverage is all that ran in its time, for itself or for others too.
fn book_coverage(collection: &Collection, evidence: &Evidence, translator: &mut Translator) {
    let mut by_owner: BTreeMap<&String, Vec<&Run>> = BTreeMap::new();
    for run in evidence.works.values().flat_map(|work| &work.runs) {
        if let Some(owner) = &run.owner {
            by_owner.entry(owner).or_default().push(run);
        }
    }

    let mut writer = collection.writer();
    for (owner, runs) in by_owner {
        for run in runs {
            for (file, lines) in files_of(run, translator) {
                if owner.is_empty() {
                    collection.mark_at_import(&file, lines.iter().copied());
                    continue;
                }
                writer.open_file(&file);
                lines.iter().for_each(|&line| writer.line(line, true));
            }
        }
        if !owner.is_empty() {
            writer.submit_as(owner);
        }
    }
}

/// The lines of a run, by their files' names in the index.
fn files_of<'a>(run: &'a Run, translator: &mut Translator) -> Vec<(BString, &'a Vec<u32>)> {
    let files = run.lines.iter();
    files
        .filter_map(|(path, lines)| Some((translator.name(path)?, lines)))
        .collect()
}
