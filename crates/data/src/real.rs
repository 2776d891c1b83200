//! The user's own rows: which paths they take, and which faults they catch. They stay inside DuckDB.

use std::path::{Path, PathBuf};

use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use foldhash::HashMap;
use itertools::Itertools;

use super::cover::{Cover, State, Subject, Target};
use super::duckdb::{Answer, Duck, as_row};
use super::emit::{Emit, stored_name};
use super::faults::{self, Fault};
use super::folder::{APART, CRASH};
use super::load::entries;
use super::paths::Path as Way;
use super::pipeline::{Pipeline, View};
use super::report::{Report, ViewReport};
use super::rows::Row;
use super::tree::{Expr, Plan, Query};

/// An expression of up to this many parts is computed faster than it is stored.
const CHEAP: usize = 12;

/// The folders in `folder` that `generate` sets rows apart in, each with its label.
fn inner_folders(folder: &Path, kinds: &[&str]) -> Vec<(PathBuf, String)> {
    let inner = kinds.iter().flat_map(|kind| {
        entries(&folder.join(kind))
            .into_iter()
            .filter(|path| path.is_dir())
            .map(move |path| (kind, path))
    });
    inner
        .map(|(kind, path)| {
            (
                path.clone(),
                format!("{kind}/{}/", path.file_name().unwrap_or_default().display()),
            )
        })
        .collect()
}

impl Pipeline {
    /// Which paths the rows in a folder take.
    pub fn coverage(&self, folder: &Path) -> Result<Report> {
        let mut cover = Cover::new(self, false)?;
        let (inner, labels): (Vec<_>, Vec<_>) =
            inner_folders(folder, &[APART, CRASH]).into_iter().unzip();
        let apart = inner
            .iter()
            .enumerate()
            .map(|(case, inner)| (&**inner, State::Apart(case)));
        for (folder, state) in [(folder, State::Main)].into_iter().chain(apart) {
            let mut duck = self.load(folder)?;
            let stored = self.store_shared(&cover.targets, &mut duck)?;
            for (target, _) in self.taken(&cover.targets, &mut duck, &stored, 0)? {
                cover.targets[target].state = state.clone();
            }
        }
        for target in 0..cover.targets.len() {
            if let (State::Open, Subject::Path(path)) =
                (&cover.targets[target].state, &cover.targets[target].subject)
            {
                let found = cover.finder.check(&path.rows())?;
                cover.targets[target].state = cover.state_without_rows(target, found);
            }
        }
        Ok(cover.report(&labels))
    }

    /// Which seeded faults the rows in a folder catch.
    pub fn mutate(&self, folder: &Path) -> Result<Report> {
        let report = |view: &View| ViewReport {
            name: view.name.clone(),
            warnings: view
                .query
                .as_ref()
                .err()
                .into_iter()
                .map(ToString::to_string)
                .collect(),
            ..ViewReport::default()
        };
        let mut views = self.views.iter().map(report).collect_vec();
        let (mut duck, mut seeded) = (self.load(folder)?, Vec::new());
        for (at, query) in self.queries() {
            let (view, faults) = (
                &mut views[at],
                faults::seed(query, self.tables(), &mut duck)?,
            );
            view.faults = faults.iter().map(|fault| fault.report(false)).collect();
            if let Err(cause) = self.try_faults(&mut duck, query, &faults, view, None)? {
                let cause = format!("`{}` fails on these rows: {cause}", view.name);
                let hint = format!(
                    "take out the rows that raise it; {} tells where it is raised",
                    Term::DataCoverage
                );
                return Err(Error::input(folder, cause, hint));
            }
            seeded.push((at, query, faults));
        }
        for (inner, label) in inner_folders(folder, &[APART]) {
            duck = self.load(&inner)?;
            for (at, query, faults) in &seeded {
                // Rows that are set apart for one view may make another fail.
                _ = self.try_faults(&mut duck, query, faults, &mut views[*at], Some(&label))?;
            }
        }
        for (report, view) in views.iter_mut().zip(&self.views) {
            if view.query.is_err() {
                report.give_up(view);
            }
        }
        Ok(Report { views })
    }

    /// Marks the faults that the rows in `duck` are the first to catch, unless the query itself fails on them.
    fn try_faults(
        &self,
        duck: &mut Duck,
        query: &Query,
        faults: &[Fault],
        view: &mut ViewReport,
        folder: Option<&String>,
    ) -> Result<Answer<()>> {
        let result = duck.result(self.tables(), query)?;
        for (fault, report) in faults
            .iter()
            .zip(&mut view.faults)
            .filter(|(_, report)| !report.caught && result.is_ok())
        {
            report.caught = duck.result(self.tables(), &fault.query)? != result;
            report.folder = folder.filter(|_| report.caught).cloned();
        }
        Ok(result.map(drop))
    }

    /// Computes once what several paths need of one table. Joins are left out, as they may have far more rows.
    pub(super) fn store_shared(&self, targets: &[Target], duck: &mut Duck) -> Result<Vec<Plan>> {
        fn count(plan: &Plan, uses: &mut indexmap::IndexMap<Plan, usize>) {
            if !uses.contains_key(plan) {
                plan.inputs.iter().for_each(|input| count(input, uses));
            }
            *uses.entry(plan.clone()).or_default() += 1;
        }
        fn computes(plan: &Plan, stored: &[Plan]) -> Option<bool> {
            match &plan.inputs[..] {
                _ if stored.contains(plan) => Some(false),
                [] => Some(false),
                [input] => Some(
                    computes(input, stored)?
                        || plan.step.exprs().iter().any(|expr| expr.size > CHEAP),
                ),
                _ => None,
            }
        }
        let (mut uses, mut stored) = (indexmap::IndexMap::new(), Vec::new());
        let endings = targets.iter().filter_map(|target| match &target.subject {
            Subject::Path(path) if target.state == State::Open => Some(&path.ending),
            _ => None,
        });
        endings.unique().for_each(|ending| count(ending, &mut uses));
        for (plan, uses) in uses {
            if uses > 1 && computes(&plan, &stored) == Some(true) {
                let rows = Emit::lenient(self.tables()).reading(&stored).from(&plan);
                duck.run(&format!(
                    "CREATE TABLE {} AS FROM {rows}",
                    stored_name(stored.len())
                ))?;
                stored.push(plan);
            }
        }
        Ok(stored)
    }

    /// The open paths that the rows in `duck` take, each with the marks of a few of its rows. Paths that end alike
    /// share one query.
    pub(super) fn taken(
        &self,
        targets: &[Target],
        duck: &mut Duck,
        stored: &[Plan],
        examples: usize,
    ) -> Result<Vec<(usize, Vec<Row>)>> {
        let (emit, mut endings) = (
            Emit::lenient(self.tables()).reading(stored),
            indexmap::IndexMap::<&Plan, Vec<(usize, &Way)>>::new(),
        );
        for (at, target) in targets
            .iter()
            .enumerate()
            .filter(|(_, target)| target.state == State::Open)
        {
            if let Subject::Path(path) = &target.subject {
                endings.entry(&path.ending).or_default().push((at, path));
            }
        }
        let mut taken = HashMap::<usize, Vec<_>>::default();
        for (ending, paths) in endings {
            let tags = paths
                .iter()
                .flat_map(|(_, path)| &path.route.tags)
                .map(|tag| emit.expr(&tag.0))
                .unique()
                .collect_vec();
            let marks = paths[0]
                .1
                .marks
                .iter()
                .filter(|_| examples > 0)
                .map(|mark| emit.expr(mark.column()))
                .collect_vec();
            let (keys, packed) = (
                tags.iter().map(|tag| format!("{tag}, ")).join(""),
                marks
                    .iter()
                    .map(|mark| format!("{mark} := {mark}, "))
                    .join(""),
            );
            let firsts = if marks.is_empty() {
                "[0]".into()
            } else {
                format!(
                    "arg_min(struct_pack({packed}z := 0), hash({}), {examples})",
                    marks.join(", ")
                )
            };
            let columns = as_row(
                tags.iter()
                    .cloned()
                    .chain(marks.iter().map(|mark| format!("first.{mark}")))
                    .chain(["0".into()]),
            );
            let sql = format!(
                "SELECT {columns} FROM (SELECT {keys}unnest({firsts}) AS first FROM {} GROUP BY {keys}() HAVING count(*) > 0) ORDER BY ALL",
                emit.from(ending)
            );
            for row in duck.run(&sql)? {
                let has = |(column, way): &(Expr, i64)| {
                    tags.iter()
                        .position(|tag| *tag == emit.expr(column))
                        .is_some_and(|at| row[at] == Some(way.to_string()))
                };
                for (target, _) in paths
                    .iter()
                    .filter(|(_, path)| path.route.tags.iter().all(has))
                {
                    taken
                        .entry(*target)
                        .or_default()
                        .push(row[tags.len()..row.len() - 1].to_vec());
                }
            }
        }
        Ok(taken.into_iter().sorted().collect())
    }
}
