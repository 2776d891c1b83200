//! The words that flags take for the libraries' enums, with their aliases and help.
//!
//! A flag takes one with `value_parser = one_of::<Format>()`.

use clap::ValueEnum;
use clap::builder::{EnumValueParser, PossibleValue, TypedValueParser};
use ctsel::{Format, Minimize, Scheduler, Together};
use ctsel_config::trial::Injection;
use ctsel_matrix::Layout;
use ctsel_runner::Kind;
use ctsel_sql::Dialect;

/// One value, as the command line spells it.
#[derive(Clone)]
pub(super) struct Choice<T> {
    value: T,
    name: &'static str,
    aliases: &'static [&'static str],
    help: &'static str,
}

/// A type whose values are chosen by name.
pub(super) trait Choices: Copy + Send + Sync + 'static {
    /// Every value, in the order of the help.
    const CHOICES: &'static [Choice<Self>];
}

/// The parser of a flag that takes one of the choices.
pub(super) fn one_of<T: Choices>() -> impl TypedValueParser<Value = T> {
    EnumValueParser::<Choice<T>>::new().map(|choice| choice.value)
}

/// The value with this name or alias, in any letter case.
pub(super) fn named<T: Choices>(name: &str) -> Option<T> {
    let ignore_case = true;
    let choice = Choice::from_str(name, ignore_case).ok()?;
    Some(choice.value)
}

impl<T: Choices> ValueEnum for Choice<T> {
    fn value_variants<'a>() -> &'a [Self] {
        T::CHOICES
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let value = PossibleValue::new(self.name);
        Some(value.aliases(self.aliases).help(self.help))
    }
}

/// Lists the choices of a type, each as `Variant: "name" | "alias" => "help"`.
macro_rules! choices {
    ($type:ty { $($variant:ident: $name:literal $(| $alias:literal)* => $help:literal,)+ }) => {
        impl Choices for $type {
            const CHOICES: &'static [Choice<Self>] = &[$(Choice {
                value: Self::$variant,
                name: $name,
                aliases: &[$($alias),*],
                help: $help,
            }),+];
        }
    };
}

choices!(Format {
    Text: "text" => "For a plan, one test name a line, in the order to run",
    Json: "json" => "Everything, for programs",
    Csv: "csv" => "Rows under a header, for spreadsheets",
    Table: "table" => "Aligned columns, for people",
    Markdown: "markdown" | "md" => "A summary, for a pull request or a CI job's page",
});

choices!(Minimize {
    Time: "time" => "The sum of the tests' times",
    Tests: "tests" => "The number of tests",
});

choices!(Together {
    File: "file" => "Those of one file",
    Class: "class" => "Those of one class, module or package",
});

choices!(Scheduler {
    Slurm: "slurm" => "A job array",
    Kubernetes: "kubernetes" | "k8s" => "An Indexed Job",
    Github: "github" | "github-actions" => "GitHub Actions, with a matrix",
    Gitlab: "gitlab" => "GitLab CI, with `parallel`",
    Parallel: "parallel" | "gnu-parallel" => "GNU parallel",
    Circleci: "circleci" => "CircleCI; for `shard` only",
    Buildkite: "buildkite" => "Buildkite; for `shard` only",
});

choices!(Kind {
    Pytest: "pytest" => "Python",
    Nextest: "cargo-nextest" | "nextest" | "cargo" => "Rust, with llvm-cov",
    Go: "go" => "Go",
    Ctest: "ctest" => "C and C++, built by CMake with gcc or clang",
    Jest: "jest" => "JavaScript and TypeScript, by test file",
    Vitest: "vitest" => "JavaScript and TypeScript, by test file",
    Maven: "maven" | "mvn" => "Java, with JUnit 5 and JaCoCo",
    Command: "command" => "Your own commands to list tests and to run one",
});

choices!(Injection {
    Env: "env" => "As environment variables",
    Property: "property" => "As Java's system properties",
    File: "file" => "In a private file of the configuration's format, whose path is in a variable",
});

choices!(Layout {
    Text: "text" => "Tab-separated rows under a header",
    Csv: "csv" => "The same for spreadsheets",
    Json: "json" => "A list of objects",
    Github: "github" => "A matrix for GitHub Actions, on one line",
});

choices!(Dialect {
    Duckdb: "duckdb" => "DuckDB",
    Spark: "spark" => "Spark SQL",
    Postgres: "postgres" => "PostgreSQL",
    Mysql: "mysql" => "MySQL and MariaDB",
});
