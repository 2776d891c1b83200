//! Brings the user's CSV and Parquet files into DuckDB.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::open::{Content, unreadable};
use ctsel_base::sheet::Sheet;
use ctsel_base::text::excerpt;
use ctsel_sql::{Table, Type};
use itertools::Itertools;

use super::duckdb::{Answer, Duck, as_row, path_literal};
use super::emit::{name, type_name};
use super::expr::quoted;
use super::folder::file_name;
use super::kind::Kind;
use super::pipeline::Pipeline;
use super::tree::Step;

const EXTENSIONS: [&str; 7] = [
    "csv", "tsv", "parquet", "csv.gz", "tsv.gz", "csv.zst", "tsv.zst",
];
/// How much of a CSV file is searched for its header.
const HEAD: u64 = 1 << 18;

/// A file as DuckDB reads it.
struct Reader {
    /// What follows FROM.
    call: String,
    /// The name of each column, and the SQL that gives it.
    columns: Vec<(String, String)>,
    is_text: bool,
}

pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .sorted()
        .collect()
}

/// `TABLE.csv` and the like, or the files in a folder `TABLE`.
fn files_of(table: &Table, folder: &Path) -> Result<Vec<PathBuf>> {
    let (wanted, lower) = (file_name(&table.name).to_lowercase(), |path: &Path| {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
    });
    let is_own = |path: &PathBuf| {
        path.is_dir() && lower(path) == wanted
            || EXTENSIONS
                .iter()
                .any(|it| lower(path) == format!("{wanted}.{it}"))
    };
    let files = match &entries(folder).into_iter().filter(is_own).collect_vec()[..] {
        [inner] if inner.is_dir() => entries(inner)
            .into_iter()
            .filter(|path| {
                EXTENSIONS
                    .iter()
                    .any(|it| lower(path).ends_with(&format!(".{it}")))
            })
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
            format!(
                "there is no `{0}.csv`, `{0}.parquet` or folder `{0}`",
                table.name
            ),
            "name each file after its table",
        ));
    }
    files
        .iter()
        .map(|file| std::path::absolute(file).in_file(file))
        .collect()
}

impl Reader {
    fn open(duck: &mut Duck, table: &Table, file: &Path) -> Result<Self> {
        if file
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("parquet"))
        {
            let call = format!("read_parquet({})", path_literal(file));
            let names = duck.rows(&format!(
                "SELECT {} FROM (DESCRIBE FROM {call})",
                as_row(["column_name"])
            ))?;
            let names = names.map_err(|cause| Error::input(file, cause, "write the file again"))?;
            let columns = names
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| (it.clone(), name(&it)))
                .collect();
            return Ok(Self {
                call,
                columns,
                is_text: false,
            });
        }
        let mut head = Vec::new();
        Content::open(file, &())?
            .take(HEAD)
            .read_to_end(&mut head)
            .map_err(|cause| unreadable(file, cause))?;
        let sheet =
            Sheet::find(file, &head, |name| table.column(name).is_some()).ok_or_else(|| {
                let cause = format!("no header names a column of `{}`", table.name);
                Error::input(file, cause, "start the file with the names of its columns").at_line(1)
            })?;
        let (path, skipped, separator) = (
            path_literal(file),
            sheet.lines_above(),
            quoted(&char::from(sheet.separator).to_string()),
        );
        let types = (0..sheet.header.len())
            .map(|at| format!("'c{at}': 'VARCHAR'"))
            .join(", ");
        let call = format!(
            "read_csv({path}, auto_detect = false, header = true, skip = {skipped}, delim = {separator}, quote = '\"', \
             escape = '\"', allow_quoted_nulls = false, columns = {{{types}}})"
        );
        let columns = sheet
            .header
            .into_iter()
            .enumerate()
            .map(|(at, name)| (name, format!("c{at}")))
            .collect();
        Ok(Self {
            call,
            columns,
            is_text: true,
        })
    }

    /// The SQL for a cell's value, and for whether the cell holds something that is none.
    fn value(&self, cell: &str, kind: &Type) -> (String, String) {
        let cast = |text: &str| format!("TRY_CAST({text} AS {})", type_name(kind));
        if !self.is_text || Kind::of(kind) == Kind::Text {
            return (cast(cell), format!("{cell} IS NOT NULL"));
        }
        let replaced =
            |pattern: &str, by: &str| format!("regexp_replace(trim({cell}), '{pattern}', '{by}')");
        let value = match Kind::of(kind) {
            // Three digits after a comma may be thousands.
            Kind::Real => {
                format!(
                    "coalesce({}, {})",
                    cast(cell),
                    cast(&replaced(r"^(-?\d+),(\d\d?|\d{4,})$", r"\1.\2"))
                )
            }
            // DuckDB would round.
            Kind::Int => format!(
                r"CASE WHEN NOT (contains({cell}, '.') AND regexp_matches({cell}, '\.(\d*[1-9]|000\s*$)')) THEN {} END",
                cast(&format!("trim({cell})"))
            ),
            // DuckDB would take the first number of `05/03/24` for the year.
            Kind::Date | Kind::Timestamp => format!(
                r"CASE WHEN {cell}[5] = '-' THEN {} WHEN NOT regexp_matches({}, '^\d\d?\D') THEN {} END",
                cast(cell),
                replaced(DOTTED_DATE, r"\3-\2-\1"),
                cast(&replaced(DOTTED_DATE, r"\3-\2-\1"))
            ),
            _ => format!(
                "coalesce({}, {})",
                cast(cell),
                cast(&format!("trim({cell})"))
            ),
        };
        (value, format!("trim({cell}) <> ''"))
    }
}

const DOTTED_DATE: &str = r"^(\d\d?)\.(\d\d?)\.(\d{4})";

/// Adds the rows of a file, which must have the columns that are `read`.
fn insert(duck: &mut Duck, table: &Table, read: &[usize], file: &Path) -> Result<()> {
    let reader = Reader::open(duck, table, file)?;
    let mut inserted = insert_from(duck, table, read, file, &reader)?;
    // DuckDB reads a clean file far faster than it could be copied, so only one that it refuses is tidied.
    if let Some(copy) = duck
        .spare_file()
        .filter(|_| inserted.is_err() && reader.is_text)
    {
        tidy(file, &copy, reader.columns.len() > 1)?;
        let reader = Reader::open(duck, table, &copy)?;
        inserted = insert_from(duck, table, read, file, &reader)?;
    }
    let hint = if reader.is_text {
        "give every row all fields, with quotes in pairs"
    } else {
        "write the file again"
    };
    inserted.map_err(|cause| Error::input(file, cause, hint))
}

/// Copies a CSV file as UTF-8 with one kind of line end. With one column, a line of spaces is a value.
fn tidy(file: &Path, copy: &Path, empties_blank_lines: bool) -> Result<()> {
    let mut out = BufWriter::new(File::create(copy).in_file(copy)?);
    let (mut is_quoted, mut is_blank, mut last, mut held) =
        (false, empties_blank_lines, 0, Vec::new());
    for byte in BufReader::new(Content::open(file, &())?).bytes() {
        match (
            std::mem::replace(&mut last, byte.map_err(|cause| unreadable(file, cause))?),
            last,
        ) {
            (b'\r', b'\n') if !is_quoted => continue,
            (_, b'\r' | b'\n') if !is_quoted => {
                (is_blank, held) = (empties_blank_lines, vec![b'\n'])
            }
            (_, b' ') if is_blank => {
                held.push(last);
                continue;
            }
            _ => {
                (is_quoted, is_blank) = (is_quoted != (last == b'"'), false);
                held.push(last);
            }
        }
        out.write_all(&held).in_file(copy)?;
        held.clear();
    }
    out.flush().in_file(copy)
}

/// Returns DuckDB's complaint if it cannot split the file into rows.
fn insert_from(
    duck: &mut Duck,
    table: &Table,
    read: &[usize],
    file: &Path,
    reader: &Reader,
) -> Result<Answer<()>> {
    let known = reader
        .columns
        .iter()
        .filter_map(|(name, cell)| Some((table.column(name)?, cell)))
        .collect_vec();
    if let Some(&lacking) = read
        .iter()
        .find(|&&column| !known.iter().any(|it| it.0 == column))
    {
        let cause = format!("there is no column `{}`", table.columns[lacking].name);
        return Err(Error::input(file, cause, "add it, or correct the header"));
    }
    let values = known
        .iter()
        .map(|&(at, cell)| {
            (
                &table.columns[at],
                cell,
                reader.value(cell, &table.columns[at].kind),
            )
        })
        .collect_vec();
    let checked = |(.., (value, is_filled)): &(_, _, (String, String))| {
        format!("coalesce({value}, CASE WHEN {is_filled} THEN error('no value') END)")
    };
    let (names, call) = (
        values.iter().map(|it| name(&it.0.name)).join(", "),
        &reader.call,
    );
    let insert = format!(
        "INSERT INTO {} ({names}) SELECT {} FROM {call}",
        name(&table.name),
        values.iter().map(checked).join(", ")
    );
    let Err(cause) = duck.rows(&insert)? else {
        return Ok(Ok(()));
    };
    for (column, cell, (value, is_filled)) in values {
        let numbered = format!("(SELECT row_number() OVER () AS ctsel_row, * FROM {call})");
        let bad = duck.rows(&format!(
            "SELECT {} FROM {numbered} WHERE {is_filled} AND {value} IS NULL LIMIT 1",
            as_row(["ctsel_row", cell])
        ))?;
        if let [Some(row), Some(text)] = &bad.unwrap_or_default().concat()[..] {
            let cause = format!(
                "in row {row}, {} in `{}` is no {}",
                excerpt(text.as_bytes()),
                column.name,
                type_name(&column.kind)
            );
            return Err(Error::input(
                file,
                cause,
                "write numbers like 1234.5, dates like 2027-03-09, and NULL as an empty field",
            ));
        }
    }
    Ok(Err(cause))
}

impl Pipeline {
    /// DuckDB with the rows of a folder.
    pub(super) fn load(&self, folder: &Path) -> Result<Duck> {
        std::fs::read_dir(folder).in_file(folder)?;
        let steps = self
            .queries()
            .flat_map(|(_, query)| query.plan.steps())
            .collect_vec();
        let mut files = Vec::new();
        for table in self.used_tables() {
            let read = steps.iter().filter_map(|plan| match &plan.step {
                Step::Scan {
                    table: own,
                    columns,
                    ..
                } if *own == table => Some(columns.iter().map(|it| it.0)),
                _ => None,
            });
            match (files_of(&self.tables()[table], folder), read.collect_vec()) {
                // Only a foreign key leads to it.
                (Err(_), read) if read.is_empty() => {}
                (found, read) => files.extend(
                    found?
                        .into_iter()
                        .map(|file| (table, read.iter().cloned().flatten().collect_vec(), file)),
                ),
            }
        }
        let mut duck = Duck::start(&files.iter().map(|it| it.2.clone()).collect_vec())?;
        duck.create(
            self.used_tables()
                .iter()
                .map(|&table| &self.tables()[table]),
        )?;
        for (table, read, file) in files {
            insert(&mut duck, &self.tables()[table], &read, &file)?;
        }
        Ok(duck)
    }
}
