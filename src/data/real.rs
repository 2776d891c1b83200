//! The user's own rows: which paths they take, and which faults they catch. They stay inside DuckDB.

use std::io::Read;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use itertools::Itertools;

use super::Pipeline;
use super::cover::{Cover, State, Subject, Target};
use super::duckdb::{Duck, as_row, path_literal};
use super::emit::{Emit, name, stored_name, type_name};
use super::expr::quoted;
use super::faults;
use super::folder::{APART, CRASH, file_name};
use super::paths::Path as Way;
use super::plan::{Plan, Step};
use super::report::{Report, ViewReport};
use super::rows::Row;
use crate::error::{Error, IoContext, Result};
use crate::read::open::{Content, unreadable};
use crate::read::sheet::Sheet;
use crate::sql::Table;

const EXTENSIONS: [&str; 7] = ["csv", "tsv", "parquet", "csv.gz", "tsv.gz", "csv.zst", "tsv.zst"];
/// An expression of up to this many parts is computed faster than it is stored.
const CHEAP: usize = 12;
/// How much of a CSV file is searched for its header.
const HEAD: u64 = 1 << 18;

/// The folder, and those in it that `generate` sets rows apart in.
fn folders(folder: &Path, kinds: &[&str]) -> Vec<(PathBuf, Option<String>)> {
    let inner = kinds.iter().flat_map(|kind| {
        entries(&folder.join(kind)).into_iter().filter(|path| path.is_dir()).map(move |path| (kind, path))
    });
    let named = |(kind, path): (&&str, PathBuf)| {
        (path.clone(), Some(format!("{kind}/{}/", path.file_name().unwrap_or_default().display())))
    };
    [(folder.into(), None)].into_iter().chain(inner.map(named)).collect()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).sorted().collect()
}

/// `TABLE.csv` and the like, or the files in a folder `TABLE`.
fn files_of(table: &Table, folder: &Path) -> Result<Vec<PathBuf>> {
    let (wanted, lower) = (file_name(&table.name).to_lowercase(), |path: &Path| {
        path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
    });
    let is_own = |path: &PathBuf| {
        path.is_dir() && lower(path) == wanted || EXTENSIONS.iter().any(|it| lower(path) == format!("{wanted}.{it}"))
    };
    let files = match &entries(folder).into_iter().filter(is_own).collect_vec()[..] {
        [inner] if inner.is_dir() => entries(inner)
            .into_iter()
            .filter(|path| EXTENSIONS.iter().any(|it| lower(path).ends_with(&format!(".{it}"))))
            .collect(),
        [_, other, ..] => {
            return Err(Error::input(
                other,
                format!("another file holds `{}` too", table.name),
                "keep one of them in the folder",
            ));
        }
        found => found.to_vec(),
    };
    if files.is_empty() {
        return Err(Error::input(
            folder,
            format!("there is no `{0}.csv`, `{0}.parquet` or folder `{0}`", table.name),
            "name each file after its table",
        ));
    }
    files.iter().map(|file| std::path::absolute(file).in_file(file)).collect()
}

/// The call that reads a file, and the names of its columns.
fn reader(duck: &mut Duck, table: &Table, file: &Path) -> Result<(String, Vec<String>)> {
    let failed = |cause: String| Error::input(file, cause, "write the file again");
    if file.extension().is_some_and(|it| it.eq_ignore_ascii_case("parquet")) {
        let call = format!("read_parquet({})", path_literal(file));
        let names =
            duck.rows(&format!("SELECT {} FROM (DESCRIBE FROM {call})", as_row(["column_name"])))?.map_err(failed)?;
        return Ok((call, names.into_iter().flatten().flatten().collect()));
    }
    let mut head = Vec::new();
    Content::open(file, &())?.take(HEAD).read_to_end(&mut head).map_err(|cause| unreadable(file, cause))?;
    let sheet = Sheet::find(file, &head, |name| table.column(name).is_some());
    let sheet = sheet.ok_or_else(|| {
        Error::input(
            file,
            format!("no header names a column of `{}`", table.name),
            "start the file with the names of its columns",
        )
        .at_line(1)
    })?;
    let typed = |(at, name): (usize, &String)| {
        format!(
            "'c{at}': '{}'",
            table.column(name).map_or("VARCHAR".into(), |column| type_name(&table.columns[column].kind))
        )
    };
    let (separator, columns) =
        (quoted(&char::from(sheet.separator).to_string()), sheet.header.iter().enumerate().map(typed).join(", "));
    let options = format!(
        "auto_detect = false, header = true, skip = {}, delim = {separator}, quote = '\"', escape = '\"', allow_quoted_nulls = false",
        sheet.lines_above()
    );
    let names = sheet
        .header
        .iter()
        .enumerate()
        .map(|(at, column)| if table.column(column).is_some() { name(column) } else { format!("ignored_{at}") })
        .join(", ");
    Ok((format!("read_csv({}, {options}, columns = {{{columns}}}) AS file({names})", path_literal(file)), sheet.header))
}

impl Pipeline {
    /// DuckDB with the rows of a folder.
    pub(super) fn load(&self, folder: &Path) -> Result<Duck> {
        std::fs::read_dir(folder).in_file(folder)?;
        let steps = self.queries().flat_map(|(_, query)| query.plan.steps()).collect_vec();
        let mut files = Vec::new();
        for table in self.used_tables() {
            let read = steps.iter().filter_map(|plan| match &plan.step {
                Step::Scan { table: own, columns, .. } if *own == table => Some(columns.iter().map(|it| it.0)),
                _ => None,
            });
            match (files_of(&self.tables()[table], folder), read.collect_vec()) {
                // Only a foreign key leads to it.
                (Err(_), read) if read.is_empty() => {}
                (found, read) => files
                    .extend(found?.into_iter().map(|file| (table, read.iter().cloned().flatten().collect_vec(), file))),
            }
        }
        let mut duck = Duck::start(&files.iter().map(|it| it.2.clone()).collect_vec())?;
        duck.create(self.used_tables().iter().map(|&table| &self.tables()[table]))?;
        for (table, read, file) in files {
            let table = &self.tables()[table];
            let (call, names) = reader(&mut duck, table, &file)?;
            if let Some(&lacking) =
                read.iter().find(|&&column| !names.iter().any(|name| table.column(name) == Some(column)))
            {
                return Err(Error::input(
                    &file,
                    format!("there is no column `{}`", table.columns[lacking].name),
                    "add it, or correct the header",
                ));
            }
            let columns = names.iter().filter(|it| table.column(it).is_some()).map(|it| name(it)).join(", ");
            let loaded =
                duck.rows(&format!("INSERT INTO {} ({columns}) SELECT {columns} FROM {call}", name(&table.name)))?;
            loaded.map_err(|cause| Error::input(&file, cause, "correct the row, or the column's type in the SQL"))?;
        }
        Ok(duck)
    }

    /// Which paths the rows in a folder take.
    pub fn coverage(&self, folder: &Path) -> Result<Report> {
        let (mut cover, folders) = (Cover::new(self, false)?, folders(folder, &[APART, CRASH]));
        for (at, (folder, _)) in folders.iter().enumerate() {
            let mut duck = self.load(folder)?;
            let stored = self.store_shared(&cover.targets, &mut duck)?;
            for (target, _) in self.taken(&cover.targets, &mut duck, &stored, 0)? {
                cover.targets[target].state = if at == 0 { State::Main } else { State::Apart(at - 1) };
            }
        }
        for target in 0..cover.targets.len() {
            if let (State::Open, Subject::Path(path)) = (&cover.targets[target].state, &cover.targets[target].subject) {
                let found = cover.finder.check(&path.ending.filter(path.route.condition()))?;
                cover.targets[target].state = cover.state_without_rows(target, found);
            }
        }
        Ok(cover.report(&folders.into_iter().filter_map(|it| it.1).collect_vec()))
    }

    /// Which seeded faults the rows in a folder catch.
    pub fn mutate(&self, folder: &Path) -> Result<Report> {
        let report = |view: &super::View| ViewReport {
            name: view.name.clone(),
            warnings: view.query.as_ref().err().into_iter().cloned().collect(),
            ..ViewReport::default()
        };
        let mut views = self.views.iter().map(report).collect_vec();
        let seeded = self.queries().map(|(view, query)| (view, query, faults::seed(query))).collect_vec();
        for (inner, label) in folders(folder, &[APART]) {
            let mut duck = self.load(&inner)?;
            for (view, query, faults) in &seeded {
                let (result, view) = (duck.result(self.tables(), query)?, &mut views[*view]);
                if label.is_none() {
                    let hint = "take out the rows that raise it; `ctsel data coverage` tells where it is raised";
                    result.as_ref().map_err(|cause| {
                        Error::input(folder, format!("`{}` fails on these rows: {cause}", view.name), hint)
                    })?;
                    view.faults = faults.iter().map(|fault| fault.report(false)).collect();
                }
                for (fault, report) in
                    faults.iter().zip(&mut view.faults).filter(|(_, report)| !report.caught && result.is_ok())
                {
                    report.caught = duck.result(self.tables(), &fault.query)? != result;
                    report.folder = label.clone().filter(|_| report.caught);
                }
            }
        }
        views.iter_mut().filter(|view| !view.warnings.is_empty()).for_each(ViewReport::give_up);
        Ok(Report { views })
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
                [input] => Some(computes(input, stored)? || plan.step.exprs().iter().any(|expr| expr.size > CHEAP)),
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
                duck.run(&format!("CREATE TABLE {} AS FROM {rows}", stored_name(stored.len())))?;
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
        let (emit, mut endings) =
            (Emit::lenient(self.tables()).reading(stored), indexmap::IndexMap::<&Plan, Vec<(usize, &Way)>>::new());
        for (at, target) in targets.iter().enumerate().filter(|(_, target)| target.state == State::Open) {
            if let Subject::Path(path) = &target.subject {
                endings.entry(&path.ending).or_default().push((at, path));
            }
        }
        let mut taken = HashMap::<usize, Vec<_>>::default();
        for (ending, paths) in endings {
            let tags =
                paths.iter().flat_map(|(_, path)| &path.route.tags).map(|tag| emit.expr(&tag.0)).unique().collect_vec();
            let marks =
                paths[0].1.marks.iter().filter(|_| examples > 0).map(|mark| emit.expr(mark.column())).collect_vec();
            let (keys, packed) = (
                tags.iter().map(|tag| format!("{tag}, ")).join(""),
                marks.iter().map(|mark| format!("{mark} := {mark}, ")).join(""),
            );
            let firsts = if marks.is_empty() {
                "[0]".into()
            } else {
                format!("arg_min(struct_pack({packed}z := 0), hash({}), {examples})", marks.join(", "))
            };
            let columns = as_row(
                tags.iter().cloned().chain(marks.iter().map(|mark| format!("first.{mark}"))).chain(["0".into()]),
            );
            let sql = format!(
                "SELECT {columns} FROM (SELECT {keys}unnest({firsts}) AS first FROM {} GROUP BY {keys}() HAVING count(*) > 0) ORDER BY ALL",
                emit.from(ending)
            );
            for row in duck.run(&sql)? {
                let has = |(column, way): &(super::expr::Expr, i64)| {
                    tags.iter()
                        .position(|tag| *tag == emit.expr(column))
                        .is_some_and(|at| row[at] == Some(way.to_string()))
                };
                for (target, _) in paths.iter().filter(|(_, path)| path.route.tags.iter().all(has)) {
                    taken.entry(*target).or_default().push(row[tags.len()..row.len() - 1].to_vec());
                }
            }
        }
        Ok(taken.into_iter().sorted().collect())
    }
}
