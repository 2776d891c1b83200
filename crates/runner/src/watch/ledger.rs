//! Books the events of a log under the labels that its processes set.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::log::{Access, Action, Event, Thread};
use super::seen::{End, Process, Seen};
use super::{Labels, Run};

const IGNORED: &str = "ignore";

/// The run that a log tells of, unless the log is empty.
pub(super) fn book(events: Vec<Event>) -> Option<Run> {
    let mut events = events.into_iter();
    let Event::Start {
        thread,
        words,
        folder,
    } = events.next()?
    else {
        return None;
    };

    let mut run = Run {
        words,
        folder: folder.into(),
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
    program: PathBuf,
    words: Vec<String>,
    is_fork: bool,
    end: End,
    first_label: String,
    label: String,
    has_marked: bool,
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
    shares: BTreeMap<usize, Share>,
}

#[derive(Default)]
struct Share {
    read: BTreeSet<PathBuf>,
    written: BTreeSet<PathBuf>,
}

impl Page {
    fn touch(&mut self, life: usize, access: Access, path: &Path) {
        if let Some(share) = self.shares.get_mut(&life) {
            match access {
                Access::Read => share.read.insert(path.into()),
                Access::Change | Access::Create => share.written.insert(path.into()),
                Access::List | Access::Seek => false,
            };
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
            Action::Exec { program, words } => self.exec(thread, program.into(), words),
            Action::Exit => self.lives[life].end = End::Exited,
            Action::Vanish => {
                self.threads.remove(&thread);
            }
            Action::MarkProcess(label) => self.mark(life, label),
            Action::MarkThread(label) => living.label = Some(label).filter(|it| !it.is_empty()),
            Action::Touch(access, path) => {
                for label in self.labels_of(thread) {
                    self.page(label).touch(life, access, &path);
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
        let life = self.lives.len();
        self.lives.push(new);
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
            program: parent.program.clone(),
            words: parent.words.clone(),
            is_fork: true,
            end: End::Unfinished,
            first_label: label.clone(),
            label,
            has_marked: false,
            leader: parent.has_marked.then_some(place).or(parent.leader),
        };
        self.add_life(child, life);
    }

    fn exec(&mut self, thread: Thread, program: PathBuf, words: Vec<String>) {
        let place = self.threads[&thread].life;
        let old = &mut self.lives[place];
        old.end = End::Replaced;
        let life = Life {
            program,
            words,
            is_fork: false,
            end: End::Unfinished,
            first_label: old.label.clone(),
            ..old.clone()
        };
        self.threads.retain(|_, living| living.life != place);
        self.add_life(thread, life);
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
                // Most forks are only the way to start another program.
                if life.is_fork && life.end == End::Replaced {
                    continue;
                }
                page.seen.processes.push(Process {
                    program: life.program.clone(),
                    words: life.words.clone(),
                    is_fork: life.is_fork,
                    is_older: life.first_label != label,
                    end: life.end,
                    read: share.read,
                    written: share.written,
                });
            }
            labels.insert(label, page.seen);
        }
        labels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Books what the command, whose id is 1, and its children do.
    fn booked(actions: Vec<(Thread, Action)>) -> Labels {
        let start = Event::Start {
            thread: 1,
            words: Vec::new(),
            folder: String::new(),
        };
        let mut events = vec![start, Event::By(1, exec("runner"))];
        events.extend(actions.into_iter().map(|(by, what)| Event::By(by, what)));
        book(events).unwrap().labels.unwrap()
    }

    fn exec(program: &str) -> Action {
        Action::Exec {
            program: program.into(),
            words: Vec::new(),
        }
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
        assert!(labels["a"].has_unfinished() && labels["a"].processes[0].is_older);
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
