//! Version 1 of the format: its sections, and the types that they store.
//!
//! The stored types are the format. Their fields and variants are written by position, so none
//! may be added, removed or moved. New data goes into a new section.

mod coverage;
mod history;
mod inputs;
mod listings;
mod marks;
mod origin;
mod ties;

use xxhash_rust::xxh3::Xxh3Default;

use super::container::{Section, Sections, Tag};
use crate::index::model::Index;
use crate::index::ties::Ties;

pub(super) const VERSION: u32 = 1;

const COVERAGE: coverage::Tags = coverage::Tags {
    tests: *b"TEST",
    files: *b"FILE",
    groups: *b"GRPS",
    sharing: *b"SHAR",
};
const UNSTABLE: coverage::Tags = coverage::Tags {
    tests: *b"UTST",
    files: *b"UFIL",
    groups: *b"UGRP",
    sharing: *b"USHR",
};
const BORROWED: coverage::Tags = coverage::Tags {
    tests: *b"BTST",
    files: *b"BFIL",
    groups: *b"BGRP",
    sharing: *b"BSHR",
};
const INPUTS: Tag = *b"INPT";
const HISTORY: Tag = *b"HIST";
const MARKS: Tag = *b"MARK";
const ORIGIN: Tag = *b"ORIG";
const TIES: Tag = *b"TIES";
const LISTINGS: Tag = *b"LIST";

/// The sections of an index, in the order of the file.
pub(super) fn write(index: &Index) -> Vec<Section> {
    let mut sections = Vec::new();
    sections.extend(coverage::write(&index.coverage, &COVERAGE));
    sections.extend(coverage::write(&index.unstable, &UNSTABLE));
    sections.push(Section {
        tag: HISTORY,
        body: history::write(&index.history),
    });
    sections.push(Section {
        tag: MARKS,
        body: marks::write(&index.marks),
    });
    sections.push(Section {
        tag: ORIGIN,
        body: origin::write(&index.origin),
    });
    if index.ties != Ties::default() {
        sections.push(Section {
            tag: TIES,
            body: ties::write(&index.ties),
        });
    }
    if !index.ties.listings.is_empty() {
        sections.push(Section {
            tag: LISTINGS,
            body: listings::write(&index.ties.listings),
        });
    }
    if !index.borrowed.files.is_empty() {
        sections.extend(coverage::write(&index.borrowed, &BORROWED));
    }
    if !index.inputs.is_empty() {
        sections.push(Section {
            tag: INPUTS,
            body: inputs::write(&index.inputs),
        });
    }
    sections
}

/// The index, if the sections make one.
pub(super) fn read(sections: &Sections) -> Option<Index> {
    let (coverage, rest) = rayon::join(
        || coverage::read(sections, &COVERAGE),
        || read_all_but_coverage(sections),
    );
    Some(Index {
        coverage: coverage?,
        ..rest?
    })
}

fn read_all_but_coverage(sections: &Sections) -> Option<Index> {
    let mut ties = match sections.body(TIES) {
        Some(body) => ties::read(body)?,
        None => Ties::default(),
    };
    if let Some(body) = sections.body(LISTINGS) {
        ties.listings = listings::read(body)?;
    }
    let borrowed = match sections.body(BORROWED.tests) {
        Some(_) => coverage::read(sections, &BORROWED)?,
        None => Default::default(),
    };
    let inputs = match sections.body(INPUTS) {
        Some(body) => inputs::read(body)?,
        None => Default::default(),
    };
    Some(Index {
        coverage: Default::default(),
        borrowed,
        inputs,
        unstable: coverage::read(sections, &UNSTABLE)?,
        history: history::read(sections.body(HISTORY)?)?,
        marks: marks::read(sections.body(MARKS)?)?,
        origin: origin::read(sections.body(ORIGIN)?)?,
        ties,
    })
}

/// A digest of a run's coverage and results. Indexes store it, so it is part of the format.
pub(in crate::index) fn run_digest(run: &Index) -> u64 {
    let mut digest = Xxh3Default::new();
    for section in coverage::write(&run.coverage, &COVERAGE) {
        digest.update(&section.body);
    }
    for info in &run.history.runs {
        digest.update(&history::write_identity(info));
    }
    digest.digest()
}
