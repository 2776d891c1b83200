//! Gives each file of results to the reader of its format, and decides about files in no format.

use std::path::Path;

use ctsel_base::discover::{InputFile, discover};
use ctsel_base::error::{Error, REWRITE, Result};
use ctsel_base::open::Content;
use ctsel_base::warnings::{Oddity, Warnings};
use ctsel_base::xml;
use itertools::Itertools;
use rayon::prelude::*;

use crate::read::entry::Report;
use crate::read::formats::{Kind, kind_of, times};
use crate::read::limits::expect_few_tests;

const FORMATS_HINT: &str =
    "give JUnit XML, the output of `go test -json`, or CSV with the columns `test,seconds`";

/// The reports in a file or folder, which must hold some.
pub fn read_reports(path: &Path, warnings: &Warnings) -> Result<Vec<Report>> {
    let files = discover(&[path.to_owned()], &[])?;

    // All files are read before an error is picked, so that the first one is told.
    let read: Vec<_> = files
        .par_iter()
        .map(|file| read_file(file, warnings))
        .collect();
    let reports: Vec<Report> = read.into_iter().flatten_ok().try_collect()?;

    for report in &reports {
        expect_few_tests(path, report.entries.len())?;
    }
    if reports.is_empty() {
        return Err(Error::input(
            path,
            "no test results were found here",
            FORMATS_HINT,
        ));
    }
    Ok(reports)
}

/// The report in a file, or nothing for another file that merely lies in a folder and is not broken.
fn read_file(file: &InputFile, warnings: &Warnings) -> Result<Option<Report>> {
    let path = &file.path;
    let content = Content::open(path, &())?;
    let extension = file.extension();
    let is_blank = content.head().trim_ascii().is_empty();

    match (kind_of(content.head()), extension.as_str()) {
        (Kind::Results(read), _) => return read(path, &content.into_bytes()?, warnings).map(Some),
        (Kind::Times, _) | (_, "csv" | "tsv") => {
            return times::read(path, &content.into_bytes()?, warnings).map(Some);
        }
        (_, "xml" | "json") if is_blank => {
            return Err(Error::input(path, "the file is empty", REWRITE));
        }
        (Kind::OtherXml, "xml") => xml::expect_whole(path, &content.into_bytes()?)?,
        _ => {}
    }

    if !file.in_folder {
        return Err(Error::input(
            path,
            "this is not a report of test results",
            FORMATS_HINT,
        ));
    }
    // Surefire writes a summary in words beside each report.
    if extension != "txt" {
        warnings.add(Oddity::NotResults, path, None);
    }
    Ok(None)
}

/// Whether a file is what a runner, or ctsel itself, writes about a run.
pub fn is_report(path: &Path) -> bool {
    if !path.is_file() {
        return false;
    }
    let Ok(content) = Content::open(path, &()) else {
        return false;
    };
    let head = content.head();
    matches!(kind_of(head), Kind::Results(_)) || head.starts_with(b"test,seconds")
}
