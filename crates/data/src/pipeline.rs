//! A pipeline's tables and views, and how its tables refer to each other.

use std::collections::BTreeSet;

use ctsel_sql::{Reference, Table};
use itertools::Itertools;

use super::options::Limits;
use super::remark::{Note, Obstacle};
use super::source::Source;
use super::tree::{Plan, Query};

/// Tables, and the views that are computed from them.
pub struct Pipeline {
    pub(super) source: Source,
    pub(super) views: Vec<View>,
    /// For each table: plans that have a row if one of its rows breaks a CHECK.
    pub(super) breaches: Vec<Vec<Plan>>,
    pub(super) limits: Limits,
}

/// A view that is worked on.
pub(super) struct View {
    pub name: String,
    pub query: Result<Query, Obstacle>,
    /// The highest number of a column.
    pub columns: usize,
    pub notes: Vec<Note>,
}

/// A foreign key to a table that is known. Tables and columns go by their places.
pub(super) struct ForeignKey<'a> {
    pub columns: &'a [usize],
    pub parent: usize,
    /// The columns of the parent.
    pub referred: Vec<usize>,
}

impl Pipeline {
    pub(super) fn tables(&self) -> &[Table] {
        &self.source.tables
    }

    /// The query of each view that has one, by the view's place.
    pub(super) fn queries(&self) -> impl Iterator<Item = (usize, &Query)> {
        self.views
            .iter()
            .enumerate()
            .filter_map(|(at, view)| Some((at, view.query.as_ref().ok()?)))
    }

    /// The tables that the views read, and those that their foreign keys lead to.
    pub(super) fn used_tables(&self) -> Vec<usize> {
        let mut found = BTreeSet::new();
        let mut waiting = self
            .queries()
            .flat_map(|(_, query)| query.plan.tables())
            .collect_vec();
        while let Some(table) = waiting.pop() {
            if found.insert(table) {
                waiting.extend(self.references(table).map(|key| key.parent));
            }
        }
        found.into_iter().collect()
    }

    /// The foreign keys of a table to tables that are known.
    pub(super) fn references(&self, table: usize) -> impl Iterator<Item = ForeignKey<'_>> {
        let references = self.tables()[table].references.iter();
        references.filter_map(|reference| self.resolve(reference))
    }

    fn resolve<'a>(&self, reference: &'a Reference) -> Option<ForeignKey<'a>> {
        let (at, parent) = self
            .tables()
            .iter()
            .find_position(|table| table.name.eq_ignore_ascii_case(&reference.table))?;
        let referred = if reference.referred.is_empty() {
            parent.keys.first().cloned()
        } else {
            reference
                .referred
                .iter()
                .map(|name| parent.column(name))
                .collect()
        };
        Some(ForeignKey {
            columns: &reference.columns,
            parent: at,
            referred: referred?,
        })
    }
}

impl View {
    /// What is not supported or not modelled in it.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Err(obstacle) = &self.query {
            warnings.push(obstacle.to_string());
        }
        warnings.extend(self.notes.iter().map(Note::to_string));
        warnings
    }
}
