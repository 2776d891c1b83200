//! The options and calls that messages refer to.
//!
//! A message must name an option as its reader knows it: a program that calls the library knows a
//! field, and a person at a terminal knows a flag. So messages hold a [`Term`], which shows the
//! library's name unless the program has given its own names with [`use_names`].

use std::fmt;
use std::sync::OnceLock;

/// An option or a call that a message can refer to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "`library_name` says what each stands for")]
pub enum Term {
    Always,
    Baseline,
    Budget,
    BuildIndex,
    CaseSensitive,
    CountTestCode,
    DataCoverage,
    DataFolder,
    Depth,
    Dialect,
    Diff,
    Effort,
    Exclude,
    IgnoreRules,
    InJobCommand,
    Include,
    Inject,
    Jobs,
    KeepTogether,
    ListCommand,
    MaxArraySize,
    MaxPaths,
    MaxShared,
    Model,
    Never,
    PrintGate,
    RecordCommit,
    Results,
    Rotate,
    Rules,
    RulesExample,
    RunCommand,
    RunnerArgs,
    RunPlan,
    SavePlan,
    SetupTime,
    Shard,
    Shards,
    ShardsWithin,
    Since,
    SkipUnknown,
    SparkDialect,
    Speeds,
    StripPrefix,
    Table,
    TakeShard,
    TestRules,
    Update,
    UpdateIndex,
    Version,
    Wall,
}

static NAMES: OnceLock<fn(Term) -> &'static str> = OnceLock::new();

/// Gives the program's own name for each term, for all later messages. Only the first call counts.
pub fn use_names(names: fn(Term) -> &'static str) {
    NAMES.get_or_init(|| names);
}

impl Term {
    fn library_name(self) -> &'static str {
        match self {
            Self::Always => "`always`",
            Self::Baseline => "`baselines`",
            Self::Budget => "budget",
            Self::BuildIndex => "`Inputs::read`",
            Self::CaseSensitive => "`case_sensitive`",
            Self::CountTestCode => "`count_test_code`",
            Self::DataCoverage => "`Pipeline::coverage`",
            Self::DataFolder => "`TestData::save`",
            Self::Depth => "`depth`",
            Self::Dialect => "`Dialect`",
            Self::Diff => "a diff",
            Self::Effort => "`effort`",
            Self::Exclude => "`exclude`",
            Self::IgnoreRules => "`ignore`",
            Self::InJobCommand => "in `Job::command`",
            Self::Include => "`include`",
            Self::Inject => "the injection",
            Self::Jobs => "`jobs`",
            Self::KeepTogether => "`keep_together`",
            Self::ListCommand => "`list_command`",
            Self::MaxArraySize => "`max_array_size`",
            Self::MaxPaths => "`max_paths`",
            Self::MaxShared => "`max_shared`",
            Self::Model => "a `Model`",
            Self::Never => "`never`",
            Self::PrintGate => "Check::write",
            Self::RecordCommit => "`Index::set_commit`",
            Self::Results => "`Inputs::with_results`",
            Self::Rotate => "`rotation`",
            Self::Rules => "`Rules`",
            Self::RulesExample => "the manual",
            Self::RunCommand => "`run_command`",
            Self::RunnerArgs => "args",
            Self::RunPlan => "a run of the plan",
            Self::SavePlan => "`Plan::write` and `Format::Json`",
            Self::SetupTime => "the set-up time",
            Self::Shard => "a run of the plan",
            Self::Shards => "`shards`",
            Self::ShardsWithin => "`Shards::Within`",
            Self::Since => "`Change::since`",
            Self::SkipUnknown => "`skip_unknown`",
            Self::SparkDialect => "`Dialect::Spark`",
            Self::Speeds => "the speeds",
            Self::StripPrefix => "`strip_prefixes`",
            Self::Table => "table",
            Self::TakeShard => "`Plan::shard`",
            Self::TestRules => "`tests`",
            Self::Update => "an update",
            Self::UpdateIndex => "`Index::update`",
            Self::Version => "`version`",
            Self::Wall => "the wall time",
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = NAMES.get().copied().unwrap_or(Self::library_name);
        f.write_str(names(*self))
    }
}
