//! The gate as one HTML file, with a heat map for the pairs of dimensions that have the most gaps.

use std::cmp::Reverse;

use ctsel_base::page::render;
use ctsel_base::term::Term;
use itertools::Itertools;
use serde_json::{Value, json};

use super::check::Check;
use super::closing::Closing;
use super::findings::{Findings, State};
use super::requirements::Scope;
use super::status::Counts;

const MAPS_OF_A_RULE: usize = 6;
/// How many values a side of a map shows: those with the most gaps.
const SIDE: usize = 24;
const RUNS_SHOWN: usize = 100;

impl Check<'_> {
    /// The dashboard.
    pub fn html(&self, closing: &Closing) -> String {
        let findings = &self.findings;
        let maps = findings
            .requirements
            .scopes
            .iter()
            .map(|scope| findings.maps(scope))
            .collect_vec();
        let mut runs = closing.as_table().rows;
        runs.truncate(RUNS_SHOWN);
        let context = json!({
            "summary": self.summary(), "passes": self.passes(), "warnings": self.warnings, "features": self.features,
            "first_rules": (0..self.features.len()).map(|at| findings.rules.rules.partition_point(|rule| rule.feature < at)).collect_vec(),
            "maps": maps, "runs": runs, "run_count": closing.len(), "own_style": include_str!("dashboard.css"),
            "prints_all_runs": Term::PrintGate.to_string(),
        });
        render(include_str!("dashboard.html"), context)
    }
}

impl Findings<'_> {
    fn maps(&self, scope: &Scope) -> Vec<Value> {
        let space = &self.requirements.space;
        let gaps = |set: usize| {
            let count = |state| {
                self.states[space.combinations(set)]
                    .iter()
                    .filter(|each| **each == state)
                    .count()
            };
            Reverse((count(State::Failing), count(State::Untested)))
        };
        let members = |set: usize| {
            space
                .members(set)
                .iter()
                .map(|&member| usize::from(member))
                .filter(|&member| Some(member) != scope.switch)
        };
        let worst = scope
            .sets
            .clone()
            .map(|set| (gaps(set), set))
            .k_smallest(4 * MAPS_OF_A_RULE);
        let sides = worst.flat_map(|(_, set)| {
            members(set)
                .combinations(members(set).count().min(2))
                .take(MAPS_OF_A_RULE)
                .collect_vec()
        });
        sides
            .unique()
            .take(MAPS_OF_A_RULE)
            .map(|sides| self.map(scope, sides[0], sides.get(1).copied()))
            .collect()
    }

    /// Each cell counts the rule's combinations that have its two values.
    fn map(&self, scope: &Scope, down: usize, across: Option<usize>) -> Value {
        let (model, space) = (&self.requirements.model, &self.requirements.space);
        let (mut counts, mut cells) = (
            vec![
                vec![Counts::default(); across.map_or(1, |at| space.sizes[at])];
                space.sizes[down]
            ],
            Vec::new(),
        );
        for set in scope.sets.clone().filter(|&set| {
            [down]
                .iter()
                .chain(&across)
                .all(|&side| space.members(set).contains(&(side as u16)))
        }) {
            for combination in space.combinations(set) {
                space.decode(set, combination, &mut cells);
                let value = |side: Option<usize>| {
                    cells
                        .iter()
                        .find(|cell| Some(cell.0) == side)
                        .map_or(0, |cell| usize::from(cell.1))
                };
                counts[value(Some(down))][value(across)].add(self.states[combination], 1.0);
            }
        }
        let worst = |sums: Vec<Counts>| {
            (0..sums.len())
                .k_smallest_by_key(SIDE, |&at| {
                    (Reverse((sums[at].failing, sums[at].untested)), at)
                })
                .sorted()
                .collect_vec()
        };
        let rows = worst(counts.iter().map(|row| row.iter().copied().sum()).collect());
        let columns = worst(
            (0..counts[0].len())
                .map(|at| counts.iter().map(|row| row[at]).sum())
                .collect(),
        );
        let row = |&row: &usize| json!({"name": model.value(down, row as u16), "cells": columns.iter().map(|&at| counts[row][at]).collect_vec()});
        json!({
            "title": ([down].iter().chain(&across).map(|&side| &model.parameters[side].name).join(" \u{d7} ")),
            "columns": across.map(|across| columns.iter().map(|&at| model.value(across, at as u16)).collect_vec()),
            "rows": rows.iter().map(row).collect_vec(),
            "is_cut": counts.len().max(counts[0].len()) > SIDE,
        })
    }
}
