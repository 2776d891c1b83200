//! The fewest real rows that take the paths that all of them take.
//!
//! DuckDB gives a few examples of each path. The rows that an example stems from are a bundle, and the solver picks
//! among bundles. So memory follows the paths, not the rows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ctsel_base::error::Result;
use ctsel_base::text::{counted, grouped};
use ctsel_solve::{Column, Problem, Question, RowSet, Solver};
use itertools::Itertools;

use super::cover::{Case, Cover, State, Subject};
use super::duckdb::{Duck, as_row};
use super::emit::{Emit, name};
use super::folder::TestData;
use super::paths::Mark;
use super::pipeline::{ForeignKey, Pipeline};
use super::rows::{Dataset, Row};
use super::tree::Plan;

const EXAMPLES: usize = 3;
/// How many rows of a group are tried, in turn, until they take its path.
const MEMBERS: [usize; 5] = [2, 4, 16, 128, 1024];

/// So many of the chosen rows are tried for whether the others do without them.
const MOST_ROWS_TRIED: usize = 300;

/// Rows by their tables and their numbers there.
type Bundle = BTreeSet<(usize, u64)>;

struct Real<'a> {
    pipeline: &'a Pipeline,
    duck: Duck,
    stored: Vec<Plan>,
    rows: BTreeMap<(usize, u64), Row>,
}

impl Pipeline {
    /// Few of the rows in a folder, with generated ones for the paths that they leave open.
    pub fn reduce(&self, folder: &Path) -> Result<TestData> {
        let (mut cover, mut duck) = (Cover::new(self, false)?, self.load(folder)?);
        let stored = self.store_shared(&cover.targets, &mut duck)?;
        let taken = self.taken(&cover.targets, &mut duck, &stored, EXAMPLES)?;
        let (mut real, mut bundles, mut lost) = (
            Real {
                pipeline: self,
                duck,
                stored,
                rows: BTreeMap::new(),
            },
            Vec::new(),
            0,
        );
        for (target, examples) in &taken {
            let Subject::Path(path) = &cover.targets[*target].subject else {
                continue;
            };
            let (marks, crashes, view, before) = (
                path.marks.clone(),
                path.crashes(),
                cover.targets[*target].view,
                bundles.len(),
            );
            let has_group = marks.iter().any(|mark| matches!(mark, Mark::Group { .. }));
            // Each look into a group reads all rows again, so one example that works is enough there.
            for (members, example) in MEMBERS
                .into_iter()
                .take(if has_group { MEMBERS.len() } else { 1 })
                .cartesian_product(examples.iter().take(EXAMPLES))
            {
                let bundle = real
                    .bundle(&marks, example, members)
                    .and_then(|bundle| real.completed(bundle))?;
                let data = real.data(&bundle);
                if cover.holds(*target, &data)? {
                    if crashes {
                        cover.targets[*target].state = State::Apart(cover.cases.len());
                        cover.cases.push(Case {
                            view,
                            crashes,
                            data,
                        });
                        break;
                    }
                    bundles.extend(cover.is_sound(&data, &data)?.then_some(bundle));
                    if has_group {
                        break;
                    }
                }
            }
            lost +=
                usize::from(bundles.len() == before && cover.targets[*target].state == State::Open);
        }
        let bundles = bundles.into_iter().unique().collect_vec();
        let mut kept = Bundle::new();
        let targets = taken.iter().map(|it| it.0).collect_vec();
        for bundle in choose(&mut cover, &real, &bundles, &targets)? {
            let more = &kept | &bundles[bundle];
            let data = real.data(&more);
            kept = if cover.is_sound(&data, &data)? {
                more
            } else {
                kept
            };
        }
        // Rows of different bundles may do one job.
        let reached = taken_by(&mut cover, &real.data(&kept), &targets)?;
        for row in kept.clone().into_iter().rev().take(MOST_ROWS_TRIED) {
            kept.remove(&row);
            let rest = real.data(&kept);
            if !(cover.has_parents(&rest)
                && taken_by(&mut cover, &rest, &reached)? == reached
                && cover.is_sound(&rest, &rest)?)
            {
                kept.insert(row);
            }
        }
        cover.complete(real.data(&kept))?;
        let generated = cover.main().len() - kept.len();
        let count = |table: &usize| {
            format!(
                "(SELECT count(*) FROM {})",
                name(&self.tables()[*table].name)
            )
        };
        let total = real.duck.run(&format!(
            "SELECT {}",
            as_row([self
                .used_tables()
                .iter()
                .map(count)
                .chain(["0".into()])
                .join(" + ")])
        ))?;
        let total = total[0][0]
            .as_deref()
            .and_then(|total| total.parse().ok())
            .unwrap_or(0u64);
        let mut data = TestData::of(cover)?;
        data.summary.push(format!(
            "the data takes {}; {} of its {} are kept, and {generated} generated",
            counted(taken.len(), "path"),
            grouped(kept.len() as u64),
            counted(total, "row")
        ));
        data.summary.extend((lost > 0).then(|| {
            format!(
                "for {}, no few real rows were found that stand alone",
                counted(lost, "path")
            )
        }));
        Ok(data)
    }
}

/// Those of the paths that some rows take.
fn taken_by(cover: &mut Cover, data: &Dataset, targets: &[usize]) -> Result<Vec<usize>> {
    if cover.duck.load(cover.pipeline.tables(), data)?.is_err() {
        return Ok(Vec::new());
    }
    let taken = cover
        .pipeline
        .taken(&cover.targets, &mut cover.duck, &[], 0)?;
    Ok(taken
        .into_iter()
        .map(|it| it.0)
        .filter(|target| targets.contains(target))
        .collect())
}

/// The cheapest bundles that take all the paths that any takes.
fn choose(
    cover: &mut Cover,
    real: &Real,
    bundles: &[Bundle],
    targets: &[usize],
) -> Result<Vec<usize>> {
    let mut problem = Problem {
        rows: vec![
            ctsel_solve::Row {
                weight: 0,
                demand: 0
            };
            cover.targets.len()
        ],
        ..Problem::default()
    };
    for bundle in bundles {
        let rows = taken_by(cover, &real.data(bundle), targets)?;
        rows.iter().for_each(|&row| {
            problem.rows[row] = ctsel_solve::Row {
                weight: 1,
                demand: 1,
            }
        });
        problem.columns.push(Column {
            rows: RowSet::from_sorted(rows.iter().map(|&row| row as u32).collect_vec()),
            cost: bundle.len().max(1) as u64,
            ..Column::default()
        });
    }
    Ok(problem
        .solve(
            &Question::LeastCost(problem.total_value()),
            Solver::default(),
        )
        .map(|solution| solution.columns())
        .unwrap_or_default())
}

impl Real<'_> {
    /// The rows that one row with these marks stems from.
    fn bundle(
        &mut self,
        marks: &[Mark],
        values: &[Option<String>],
        members: usize,
    ) -> Result<Bundle> {
        let stored = self.stored.clone();
        let (emit, mut bundle) = (
            Emit::lenient(self.pipeline.tables()).reading(&stored),
            Bundle::new(),
        );
        for (mark, number) in marks
            .iter()
            .zip(values)
            .filter_map(|(mark, value)| Some((mark, value.as_ref()?.parse::<u64>().ok()?)))
        {
            match mark {
                Mark::Row { table, .. } => drop(bundle.insert((*table, number))),
                Mark::Group { marks, .. } if marks.is_empty() => {}
                Mark::Group {
                    input, key, marks, ..
                } => {
                    let columns = marks
                        .iter()
                        .map(|mark| emit.expr(mark.column()))
                        .collect_vec();
                    let sql = format!(
                        "SELECT {} FROM {} WHERE {} = {number} ORDER BY {} LIMIT {members}",
                        as_row(&columns),
                        emit.from(input),
                        emit.expr(key),
                        columns.join(", ")
                    );
                    for member in self.duck.run(&sql)? {
                        bundle.extend(self.bundle(marks, &member, members.min(MEMBERS[2]))?);
                    }
                }
            }
        }
        Ok(bundle)
    }

    /// Reads the rows of a bundle, and adds those that their foreign keys name.
    fn completed(&mut self, mut bundle: Bundle) -> Result<Bundle> {
        let (pipeline, mut waiting) = (self.pipeline, bundle.iter().copied().collect_vec());
        while let Some((table, number)) = waiting.pop() {
            let own = &pipeline.tables()[table];
            let from = format!("FROM {} WHERE rowid = {number}", name(&own.name));
            if !self.rows.contains_key(&(table, number)) {
                let rows = self.duck.run(&format!(
                    "SELECT {} {from}",
                    as_row(own.columns.iter().map(|column| name(&column.name)))
                ))?;
                self.rows
                    .extend(rows.into_iter().map(|row| ((table, number), row)));
            }
            for ForeignKey {
                columns,
                parent,
                referred,
            } in pipeline.references(table)
            {
                let other = &pipeline.tables()[parent];
                let equal = columns.iter().zip(referred).map(|(&column, key)| {
                    format!(
                        "{} = (SELECT {} {from})",
                        name(&other.columns[key].name),
                        name(&own.columns[column].name)
                    )
                });
                let found = self.duck.run(&format!(
                    "SELECT {} FROM {} WHERE {}",
                    as_row(["min(rowid)"]),
                    name(&other.name),
                    equal.format(" AND ")
                ))?;
                let found = found
                    .into_iter()
                    .flatten()
                    .flatten()
                    .filter_map(|number| Some((parent, number.parse().ok()?)));
                waiting.extend(found.filter(|row| bundle.insert(*row)));
            }
        }
        Ok(bundle)
    }

    fn data(&self, bundle: &Bundle) -> Dataset {
        Dataset(
            bundle
                .iter()
                .filter_map(|row| Some((row.0, self.rows.get(row)?.clone())))
                .into_group_map()
                .into_iter()
                .collect(),
        )
    }
}
