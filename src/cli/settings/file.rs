//! `ctsel.toml`, as it was written. Its keys have the names of their flags.

use std::fmt::Display;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, bail};
use ctsel::{Budget, Error, Format, MaxShared, Micros, Minimize, Rules, Share, Together};
use ctsel_base::open::read_text;
use ctsel_base::text::line_at;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::cli::flags::{ShardCount, SolverName};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct SettingsFile {
    #[serde(deserialize_with = "one_or_many")]
    pub inputs: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub results: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub strip_prefix: Vec<String>,
    #[serde(deserialize_with = "as_flag")]
    pub budget: Option<Budget>,
    #[serde(deserialize_with = "as_flag")]
    pub cover: Option<Share>,
    pub minimize: Option<Minimize>,
    #[serde(deserialize_with = "as_flag")]
    pub max_shared: Option<MaxShared>,
    #[serde(deserialize_with = "one_or_many")]
    pub baseline: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub include: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub exclude: Vec<String>,
    pub count_test_code: Option<bool>,
    #[serde(deserialize_with = "one_or_many")]
    pub always: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub never: Vec<String>,
    pub solver: Option<SolverName>,
    pub effort: Option<f64>,
    pub depth: Option<u32>,
    #[serde(deserialize_with = "as_flag")]
    pub shards: Option<ShardCount>,
    #[serde(deserialize_with = "as_flag")]
    pub wall: Option<Micros>,
    pub speeds: Vec<f64>,
    pub keep_together: Option<Together>,
    #[serde(deserialize_with = "as_flag")]
    pub setup_time: Option<Micros>,
    pub tool: Option<String>,
    pub jobs: Option<NonZeroU16>,
    pub build_dir: Option<PathBuf>,
    pub list_command: Option<String>,
    pub run_command: Option<String>,
    pub exact_order: Option<bool>,
    pub change: Rules,
    pub threads: Option<NonZeroU16>,
    pub format: Option<Format>,
}

impl SettingsFile {
    pub fn read(path: &Path) -> Result<Self> {
        let content = read_text(path)?;
        let file: Self =
            toml::from_str(&content).map_err(|error| parse_error(path, &content, &error))?;

        if file.budget.is_some() && (file.cover.is_some() || file.minimize.is_some()) {
            bail!(Error::input(
                path,
                "`budget` cannot go with `cover` or `minimize`",
                "keep one goal",
            ));
        }
        Ok(file)
    }
}

fn parse_error(path: &Path, content: &str, error: &toml::de::Error) -> Error {
    let offset = error.span().map_or(0, |span| span.start);
    let line = line_at(content.as_bytes(), offset);
    let hint =
        "the keys are the flags' names, as in `max-shared = 238` or `exclude = [\"vendor\"]`";
    Error::input(path, error.message(), hint).at_line(line)
}

/// A string or a number, read as its flag would read it.
fn as_flag<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    let text = match toml::Value::deserialize(input)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    text.parse().map(Some).map_err(D::Error::custom)
}

/// A list of strings, or one string in place of a list.
fn one_or_many<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    match toml::Value::deserialize(input)? {
        toml::Value::String(one) => Ok(vec![one]),
        many => many
            .try_into()
            .map_err(|_| D::Error::custom("expected a string or a list of strings")),
    }
}
