//! Books the events of a log under the labels that its processes set.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::log::{Access, Action, Event, Program, Thread};
use super::seen::{End, Process, Seen};
use super::{Labels, Run};

const IGNORED: &str = "ignore";

/// The run that a log tells of, unless the log is empty.
pub(super) fn book(events: Vec<Event>) -> Option<Run> {
    let mut events = events.into_iter();
    let Event::Start { thread, words } = events.next()? else {
        return None;
    };

    let mut run = Run {
        words,
        labels: None,
    };
    let mut ledger = Ledger::default();
    ledger.add_life(thread, Life::first());
    for event in events {
        match event {
            Event::By(thread, action) => ledger.book(thread, action),
            Event::Start { .. } | Event::Unwatched => return Some(run),
        }
    }

    let has_started = ledger.lives.iter().any(|life| !life.is_fork);
    run.labels = has_started.then(|| ledger.finish());
    Some(run)
}

/// The time that one process spends in one program.
#[derive(Clone, Default)]
struct Life {
    parent: Option<usize>,
    program: PathBuf,
    is_fork: bool,
    end: End,
    label: String,
    has_marked: bool,
    /// The last label that it or an ancestor was given through the variable.
    given_label: Option<String>,
    /// The nearest ancestor that had set a label, unless this one has since.
    leader: Option<usize>,
}

impl Life {
    /// ctsel itself, before it becomes the command.
    fn first() -> Self {
        Self {
            is_fork: true,
            ..Self::default()
        }
    }
}

/// A thread that is alive.
struct Living {
    /// Its place in the ledger's lives.
    life: usize,
    label: Option<String>,
}

/// What is booked under one label.
#[derive(Default)]
struct Page {
    seen: Seen,
    created: HashSet<PathBuf>,
    /// The paths of each life that took part.
    shares: BTreeMap<usize, Process>,
}

impl Page {
    fn touch(&mut self, life: usize, access: Access, path: &Path) {
        if let Some(share) = self.shares.get_mut(&life) {
            let paths = match access {
                Access::Read => &mut share.read,
                Access::List => &mut share.listed,
                Access::Seek => &mut share.sought,
                Access::Change | Access::Create => &mut share.written,
            };
            paths.insert(path.into());
        }

        if self.created.contains(path) {
            return;
        }
        let paths = match access {
            Access::Read => &mut self.seen.read,
            Access::List => &mut self.seen.listed,
            Access::Seek => &mut self.seen.sought,
            Access::Change | Access::Create => &mut self.seen.written,
        };
        paths.insert(path.into());
        if access == Access::Create {
            self.created.insert(path.into());
        }
    }
}

#[derive(Default)]
struct Ledger {
    lives: Vec<Life>,
    threads: HashMap<Thread, Living>,
    pages: BTreeMap<String, Page>,
}

impl Ledger {
    fn book(&mut self, thread: Thread, action: Action) {
        let Some(living) = self.threads.get_mut(&thread) else {
            return;
        };
        let life = living.life;
        match action {
            Action::StartThread(new) => {
                self.threads.insert(new, Living { life, label: None });
            }
            Action::Fork(child) => self.fork(thread, child),
            Action::Exec(program) => self.exec(thread, program),
            Action::Exit => self.lives[life].end = End::Exited,
            Action::Vanish => {
                self.threads.remove(&thread);
            }
            Action::MarkProcess(label) => self.mark(life, label),
            Action::MarkThread(label) => living.label = Some(label).filter(|it| !it.is_empty()),
            Action::Touch(access, path) => {
                for label in self.labels_of(thread) {
                    let page = self.page(label);
                    page.touch(life, access, &path);
                    if let Some(source) = source_of_cache(access, &path) {
                        page.touch(life, access, &source);
                    }
                }
            }
            Action::Hide => {
                for label in self.labels_of(thread) {
                    self.page(label).seen.is_partial = true;
                }
            }
        }
    }

    fn page(&mut self, label: String) -> &mut Page {
        self.pages.entry(label).or_default()
    }

    /// A thread's own label, and then that of its leader.
    fn labels_of(&self, thread: Thread) -> Vec<String> {
        let living = &self.threads[&thread];
        if let Some(label) = &living.label {
            return vec![label.clone()];
        }
        let life = &self.lives[living.life];
        let mut labels = vec![life.label.clone()];
        labels.extend(life.leader.map(|leader| self.lives[leader].label.clone()));
        labels.dedup();
        labels
    }

    fn add_life(&mut self, thread: Thread, new: Life) {
        self.lives.push(new);
        self.add_thread(thread, self.lives.len() - 1);
    }

    fn add_thread(&mut self, thread: Thread, life: usize) {
        self.threads.insert(thread, Living { life, label: None });
        for label in self.labels_of(thread) {
            self.page(label).shares.entry(life).or_default();
        }
    }

    fn fork(&mut self, thread: Thread, child: Thread) {
        let label = self.labels_of(thread).swap_remove(0);
        let place = self.threads[&thread].life;
        let parent = &self.lives[place];
        let life = Life {
            parent: Some(place),
            is_fork: true,
            end: End::Unfinished,
            label,
            has_marked: false,
            leader: parent.has_marked.then_some(place).or(parent.leader),
            ..parent.clone()
        };
        self.add_life(child, life);
    }

    fn exec(&mut self, thread: Thread, program: Program) {
        let mut place = self.threads[&thread].life;
        self.threads.retain(|_, living| living.life != place);

        // Most forks are only the way to start a program, and open its streams, so they are one life.
        let old = &mut self.lives[place];
        if old.is_fork {
            self.add_thread(thread, place);
        } else {
            let new = Life {
                parent: Some(place),
                ..old.clone()
            };
            old.end = End::Replaced;
            place = self.lives.len();
            self.add_life(thread, new);
        }

        let life = &mut self.lives[place];
        life.program = program.path.into();
        life.is_fork = false;
        if let Some(label) = program.label
            && life.given_label.as_ref() != Some(&label)
        {
            self.give_label(thread, label);
        }
    }

    /// Moves a program that has just started to a label of its own.
    fn give_label(&mut self, thread: Thread, label: String) {
        let place = self.threads[&thread].life;
        let mut read = Vec::new();
        for old in self.labels_of(thread) {
            let share = self.page(old).shares.remove(&place);
            read.extend(share.unwrap_or_default().read);
        }

        let life = &mut self.lives[place];
        life.given_label = Some(label.clone());
        self.mark(place, label.clone());

        let page = self.page(label);
        page.shares.entry(place).or_default();
        for path in read {
            page.touch(place, Access::Read, &path);
        }
    }

    fn mark(&mut self, place: usize, label: String) {
        let life = &mut self.lives[place];
        life.label = label.clone();
        life.has_marked = true;
        life.leader = None;

        let page = self.pages.entry(label).or_default();
        for living in self.threads.values() {
            if self.lives[living.life].leader == Some(place) {
                page.shares.entry(living.life).or_default();
            }
        }
    }

    fn finish(mut self) -> Labels {
        self.pages.remove(IGNORED);
        let mut labels = Labels::new();
        for (label, mut page) in self.pages {
            for (place, share) in page.shares {
                let life = &self.lives[place];
                page.seen.processes.push(Process {
                    id: place,
                    parent: life.parent,
                    program: life.program.clone(),
                    is_fork: life.is_fork,
                    end: life.end,
                    ..share
                });
            }
            labels.insert(label, page.seen);
        }
        labels
    }
}

/// Python reads `__pycache__/NAME.TAG.pyc` in place of `NAME.py`, of which it only asks the time.
fn source_of_cache(access: Access, path: &Path) -> Option<PathBuf> {
    let folder = path.parent()?;
    if access != Access::Read || !folder.ends_with("__pycache__") {
        return None;
    }
    let (name, _) = path.file_name()?.to_str()?.split_once('.')?;
    Some(folder.with_file_name(format!("{name}.py")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Books what the command, whose id is 1, and its children do.
    fn booked(actions: Vec<(Thread, Action)>) -> Labels {
        let start = Event::Start {
            thread: 1,
            words: Vec::new(),
        };
        let mut events = vec![start, Event::By(1, exec("runner"))];
        events.extend(actions.into_iter().map(|(by, what)| Event::By(by, what)));
        book(events).unwrap().labels.unwrap()
    }

    fn exec(program: &str) -> Action {
        Action::Exec(Program {
            path: program.into(),
            ..Program::default()
        })
    }

    fn mark(label: &str) -> Action {
        Action::MarkProcess(label.into())
    }

    fn read(file: &str) -> Action {
        Action::Touch(Access::Read, file.into())
    }

    fn files(seen: &Seen) -> Vec<&str> {
        seen.read.iter().flat_map(|path| path.to_str()).collect()
    }

    #[test]
    fn a_file_is_no_input_of_the_label_that_made_it() {
        let labels = booked(vec![
            (1, mark("a")),
            (1, read("old")),
            (1, Action::Touch(Access::Create, "old".into())),
            (1, Action::Touch(Access::Create, "new".into())),
            (1, read("new")),
            (1, mark("ignore")),
            (1, read("other")),
            (1, mark("b")),
            (1, read("new")),
        ]);
        assert_eq!(files(&labels["a"]), ["old"]);
        assert_eq!(files(&labels["b"]), ["new"]);
        assert!(!labels.contains_key("ignore"));
    }

    #[test]
    fn a_server_is_booked_for_every_label_that_it_lives_through() {
        let labels = booked(vec![
            (1, mark("fixture")),
            (1, Action::Fork(2)),
            (2, exec("server")),
            (1, mark("a")),
            (2, read("page")),
            (2, Action::Vanish),
            (1, mark("b")),
        ]);
        assert_eq!(files(&labels["fixture"]), ["page"]);
        assert_eq!(files(&labels["a"]), ["page"]);
        assert_eq!(labels["a"].processes[0].end, End::Unfinished);
        assert!(labels["b"].processes.is_empty());
    }

    #[test]
    fn a_worker_or_a_thread_that_sets_a_label_is_on_its_own() {
        let labels = booked(vec![
            (1, mark("main")),
            (1, Action::Fork(2)),
            (2, mark("a")),
            (2, Action::StartThread(3)),
            (3, Action::MarkThread("b".into())),
            (3, read("for-b")),
            (3, Action::MarkThread(String::new())),
            (3, read("for-a")),
        ]);
        assert!(labels["main"].read.is_empty());
        assert_eq!(files(&labels["a"]), ["for-a"]);
        assert_eq!(files(&labels["b"]), ["for-b"]);
    }
}
