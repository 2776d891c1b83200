//! The flags that say which lines count and how tests are chosen.

use std::path::Path;
use std::str::FromStr;

use clap::{Args, ValueEnum};
use ctsel::{Baseline, Filters, Index, MaxShared, Options, Shards, Together};
use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_solve::Solver;

use super::Context;
use super::args::{InputArgs, list, read};
use super::choices::one_of;
use super::lasting::Config;

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct FilterArgs {
    /// Lines hit by more tests than this count for nothing: 238, 20%, or auto
    #[arg(long, value_name = "N")]
    max_shared: Option<MaxShared>,
    /// Lines that this test or coverage file hits count for nothing. Repeatable
    #[arg(long, value_name = "TEST")]
    baseline: Vec<String>,
    /// Count only these source files. Repeatable
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Do not count these source files. Repeatable
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Count the tests' own source too
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    count_test_code: Option<bool>,
    /// Tests that must run. Repeatable
    #[arg(long, value_name = "GLOB")]
    always: Vec<String>,
    /// Tests that must not run. Repeatable
    #[arg(long, value_name = "GLOB")]
    never: Vec<String>,
}

impl FilterArgs {
    pub fn filters(&self, input: &InputArgs, index: &Index, context: &Context) -> Result<Filters> {
        let config = &context.config;
        let folder = if self.baseline.is_empty() {
            &config.folder
        } else {
            Path::new("")
        };
        let baseline = |name: String| {
            let file = folder.join(&name);
            if index.coverage().test_id(&name).is_some() || !file.exists() {
                return Ok(Baseline::Test(name));
            }
            let mut inputs = input.inputs(context)?;
            inputs.coverage = vec![file];
            inputs.results.clear();
            Ok(Baseline::Coverage(read(&inputs, context)?.index.coverage))
        };
        let mut filters = Filters::default();
        filters.max_shared = self.max_shared.or(config.max_shared);
        filters.baselines = list(&self.baseline, &config.baseline)
            .into_iter()
            .map(baseline)
            .collect::<Result<_>>()?;
        filters.include = list(&self.include, &config.include);
        filters.exclude = list(&self.exclude, &config.exclude);
        filters.count_test_code = self
            .count_test_code
            .or(config.count_test_code)
            .unwrap_or(false);
        filters.always = list(&self.always, &config.always);
        filters.never = list(&self.never, &config.never);
        Ok(filters)
    }
}

#[derive(Clone, Copy, ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum SolverName {
    /// Search for the optimum, and say how near it is
    Best,
    /// The most new lines per second first
    Greedy,
    /// The most lines per second first, ignoring overlap
    Simple,
}

#[derive(Clone, Copy)]
pub(super) enum ShardCount {
    Auto,
    Fixed(usize),
}

impl FromStr for ShardCount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("auto") {
            Ok(Self::Auto)
        } else {
            text.parse()
                .map(Self::Fixed)
                .or(Err("write a number, or `auto`"))
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Solver")]
pub(super) struct SolveArgs {
    /// Split the tests over this many machines; `auto` takes the fewest that finish within --wall
    #[arg(long, value_name = "N")]
    shards: Option<ShardCount>,
    /// The time in which `--shards auto` must finish
    #[arg(long, value_name = "TIME")]
    wall: Option<Micros>,
    /// Each machine's speed, where 1 is that of the recorded times: 1,1,2.5
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    speeds: Vec<f64>,
    /// Keep the tests of each file or class on one machine, one after the other
    #[arg(long, value_name = "GROUP", ignore_case = true, value_parser = one_of::<Together>())]
    keep_together: Option<Together>,
    /// The set-up that each such group needs once
    #[arg(long, value_name = "TIME")]
    setup_time: Option<Micros>,
    /// How to choose [default: best]
    #[arg(long, ignore_case = true)]
    solver: Option<SolverName>,
    /// Multiply the work that `best` may do [default: 1]
    #[arg(long, value_name = "N")]
    effort: Option<f64>,
    /// Cover each line with this many tests, where that many hit it [default: 1]
    #[arg(long, value_name = "K")]
    depth: Option<u32>,
    #[command(flatten)]
    filters: FilterArgs,
}

impl SolveArgs {
    fn shards(&self, config: &Config) -> Result<Shards> {
        // The flags that describe machines replace all that the file says of them.
        let is_flagged = self.shards.is_some() || !self.speeds.is_empty();
        let (count, speeds) = if is_flagged {
            (self.shards, &self.speeds)
        } else {
            (config.shards, &config.speeds)
        };
        match (count, speeds.len()) {
            (Some(ShardCount::Auto), 0) => self
                .wall
                .or(config.wall)
                .map(Shards::Within)
                .ok_or_else(|| Error::usage("--shards auto needs --wall")),
            _ if self.wall.is_some() => {
                Err(Error::usage("--wall needs --shards auto, with no --speeds"))
            }
            (None, 0) => Ok(Shards::Count(1)),
            (Some(ShardCount::Fixed(count)), 0) => Ok(Shards::Count(count)),
            (None, _) => Ok(Shards::Speeds(speeds.clone())),
            (Some(ShardCount::Fixed(count)), given) if count == given => {
                Ok(Shards::Speeds(speeds.clone()))
            }
            (_, given) => Err(Error::usage(format!(
                "--speeds describes {given} machines; give that as --shards, or leave --shards out"
            ))),
        }
    }

    pub fn options(&self, input: &InputArgs, index: &Index, context: &Context) -> Result<Options> {
        let config = &context.config;
        let solver = match self.solver.or(config.solver).unwrap_or(SolverName::Best) {
            SolverName::Best => Solver::Best {
                effort: self.effort.or(config.effort).unwrap_or(1.0),
            },
            SolverName::Greedy => Solver::Greedy,
            SolverName::Simple => Solver::Simple,
        };
        let together = self.keep_together.or(config.keep_together);
        if together.is_none() && self.setup_time.is_some() {
            return Err(Error::usage("--setup-time needs --keep-together"));
        }
        let setup_time = self.setup_time.or(config.setup_time).unwrap_or_default();
        let mut options = Options::default();
        options.filters = self.filters.filters(input, index, context)?;
        options.solver = solver;
        options.shards = self.shards(config)?;
        options.keep_together = together.map(|together| (together, setup_time));
        options.depth = self.depth.or(config.depth).unwrap_or(1);
        Ok(options)
    }
}
