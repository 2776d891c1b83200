//! `ctsel.toml`: lasting options, under the names of their flags.

use std::fmt::Display;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use ctsel::{Budget, MaxShared, Minimize, Rules, Together};
use ctsel_base::amount::{Micros, Share};
use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::open::read_text;
use ctsel_base::table::Format;
use ctsel_base::text;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::solve_args::{ShardCount, SolverName};

const NAME: &str = "ctsel.toml";
const PROJECT_FILES: &[&str] = &[
    "src",
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "setup.py",
    "pytest.ini",
    "go.mod",
    "pom.xml",
    "CMakeLists.txt",
    "Makefile",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Config {
    /// The folder of the file, which its paths start from.
    #[serde(skip)]
    pub folder: PathBuf,
    /// The folder of the file, or else the top of the git checkout, or else a working folder that looks like a project.
    #[serde(skip)]
    pub root: Option<PathBuf>,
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
    pub change: Rules,
    pub threads: Option<NonZeroU16>,
    pub format: Option<Format>,
}

impl Config {
    /// Reads the given file, or the nearest one in the working folder or above it, up to the top of the checkout.
    pub fn find(given: Option<&Path>) -> Result<Self> {
        let here = std::env::current_dir().in_file(Path::new("."))?;
        let top = here.ancestors().find(|folder| folder.join(".git").exists());
        let within = here
            .ancestors()
            .take_while(|folder| top.is_none_or(|top| folder.starts_with(top)));
        let nearest = || {
            within
                .map(|folder| folder.join(NAME))
                .find(|file| file.is_file())
        };
        let Some(file) = given.map(Path::to_owned).or_else(nearest) else {
            let is_project = PROJECT_FILES.iter().any(|file| here.join(file).exists());
            return Ok(Self {
                root: top.or(is_project.then_some(&here)).map(Path::to_owned),
                ..Self::default()
            });
        };
        let folder = here.join(&file).parent().unwrap_or(&here).to_owned();
        let config = Self::read(file.strip_prefix(&here).unwrap_or(&file))?;
        let root = Some(
            if given.is_some() {
                top.unwrap_or(&here)
            } else {
                &folder
            }
            .to_owned(),
        );
        Ok(Self {
            root,
            folder: folder.strip_prefix(&here).unwrap_or(&folder).to_owned(),
            ..config
        })
    }

    fn read(file: &Path) -> Result<Self> {
        let content = read_text(file)?;
        let hint =
            "the keys are the flags' names, as in `max-shared = 238` or `exclude = [\"vendor\"]`";
        let config: Self = toml::from_str(&content).map_err(|error| {
            let line = text::line_at(
                content.as_bytes(),
                error.span().map_or(0, |span| span.start),
            );
            Error::input(file, error.message(), hint).at_line(line)
        })?;
        if config.budget.is_some() && (config.cover.is_some() || config.minimize.is_some()) {
            return Err(Error::input(
                file,
                "`budget` cannot go with `cover` or `minimize`",
                "keep one goal",
            ));
        }
        Ok(config)
    }

    /// The root, or else the working folder.
    pub fn project_root(&self) -> PathBuf {
        self.root
            .clone()
            .or_else(|| std::env::current_dir().ok())
            .unwrap_or_default()
    }

    /// The paths of a flag, or else those of the file.
    pub fn paths(&self, flag: &[PathBuf], own: &[String]) -> Vec<PathBuf> {
        if flag.is_empty() {
            own.iter().map(|path| self.folder.join(path)).collect()
        } else {
            flag.to_vec()
        }
    }
}

/// A string or a number, read as its flag would read it.
fn as_flag<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    let value = toml::Value::deserialize(input)?;
    value
        .as_str()
        .map_or_else(|| value.to_string().parse(), str::parse)
        .map(Some)
        .map_err(D::Error::custom)
}

fn one_or_many<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    match toml::Value::deserialize(input)? {
        toml::Value::String(one) => Ok(vec![one]),
        many => many
            .try_into()
            .map_err(|_| D::Error::custom("expected a string or a list of strings")),
    }
}
