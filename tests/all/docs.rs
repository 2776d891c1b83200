//! The commands and examples of the manual.

use std::fs;

use crate::common::{Dir, fixture};

#[test]
fn every_help_has_an_example() {
    let dir = Dir::new();
    let help = dir.ok("--help").stdout;
    let commands = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .take_while(|line| !line.is_empty())
        .filter(|line| !line.starts_with("   "));
    for command in commands
        .filter_map(|line| line.split_whitespace().next())
        .filter(|command| *command != "help")
    {
        assert!(
            dir.ok(&format!("{command} --help"))
                .stdout
                .contains(&format!("\n  ctsel {command}")),
            "{command}"
        );
        assert!(
            dir.ok("manual")
                .stdout
                .contains(&format!("ctsel\\-{command}"))
                && dir.ok("completions zsh").stdout.contains(command)
        );
    }
}

/// The code blocks of a page in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(fixture(&format!("../{page}"))).unwrap();
    text.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().to_owned())
        .collect()
}

#[test]
fn the_first_command_of_the_readme_works() {
    let command = blocks("README.md", "sh")[0]
        .replace("cargo run --release -- ", "")
        .replace("fixtures/", "@");
    Dir::new().ok(&command).says("optimal");
}

#[test]
fn every_example_of_settings_is_accepted() {
    let dir = Dir::with_tests(&[("a", 1, 1, 1.0)]);
    for page in ["configuration", "changes", "runners/command"] {
        blocks(&format!("docs/{page}.md"), "toml")
            .iter()
            .for_each(|settings| _ = dir.write("ctsel.toml", settings).ok("stats cov"));
    }
}

#[test]
fn the_examples_of_a_model_and_of_rules_are_accepted() {
    let (dir, files) = (Dir::new(), blocks("docs/gate.md", "toml"));
    dir.write("model", &blocks("docs/matrix.md", "pict")[0])
        .ok("matrix generate model --effort 0");
    dir.write("rules.toml", &files[0])
        .write("dimensions.toml", &files[1])
        .run("matrix check --rules rules.toml")
        .exits(1);
}

#[cfg(unix)]
mod with_tools {
    use super::*;
    use crate::runners::{node_project, tools};

    /// Pages that are not run: these measure, or build ctsel itself.
    const NOT_RUN: [&str; 1] = ["docs/performance.md"];

    /// A toy project as the page assumes it, committed, with `origin/main` and a full run's report.
    fn project_for(page: &str) -> Dir {
        let dir = match page.trim_start_matches("docs/runners/") {
            "rust.md" => Dir::copy_of("toys/rust"),
            "go.md" => Dir::copy_of("toys/go"),
            "c.md" => Dir::copy_of("toys/c"),
            "java.md" => Dir::copy_of("toys/java"),
            "javascript.md" => node_project(),
            "docs/matrix.md" | "docs/gate.md" => return Dir::copy_of("matrix"),
            "docs/data.md" => return Dir::copy_of("data"),
            "docs/config-changes.md" => {
                let dir = Dir::copy_of("toys/config-python");
                dir.write("valid.json", "{\"PAGE_SIZE\": [20]}")
                    .write("live.env", "PAGE_SIZE=10")
                    .write("next.env", "PAGE_SIZE=20");
                return dir;
            }
            _ => Dir::copy_of("toys/python"),
        };
        dir.write(".gitignore", "*.idx\n*.json\n*.html\n*.info\n*.xml\n");
        if page.ends_with("java.md") {
            dir.write(
                ".mvn/maven.config",
                format!("--offline -Dmaven.repo.local={}", tools("maven-repo")),
            );
        }
        dir.shell("git init -q; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm start; git update-ref refs/remotes/origin/main HEAD").exits(0);
        if !page.starts_with("docs/runners/") {
            dir.shell("ctsel collect pytest -- --junitxml=junit.xml; ctsel rank --shards 2 --format json -o plan.json")
                .exits(0);
        }
        dir
    }

    #[test]
    #[ignore = "needs every runner, git and a Slurm cluster"]
    fn every_command_of_the_manual_runs() {
        let pages = walkdir::WalkDir::new(fixture("../docs"))
            .into_iter()
            .map(|entry| {
                entry
                    .unwrap()
                    .path()
                    .to_str()
                    .unwrap()
                    .split("/../")
                    .last()
                    .unwrap()
                    .to_owned()
            });
        for page in pages.chain(["README.md".into()]).filter(|page| {
            page.ends_with(".md") && !NOT_RUN.contains(&&**page) && !page.ends_with("workflows.md")
        }) {
            // What is left out builds ctsel or downloads JaCoCo.
            let script: Vec<String> = blocks(&page, "sh")
                .concat()
                .lines()
                .filter(|line| {
                    !line.starts_with("cargo ") && !line.starts_with("mvn dependency:get")
                })
                .map(String::from)
                .collect();
            if !script.is_empty() {
                let ran = project_for(&page).shell(&script.join("\n"));
                assert_eq!(ran.status, 0, "{page}\n{}", ran.stderr);
            }
        }
    }

    #[test]
    #[ignore = "needs actionlint, check-jsonschema and a Slurm cluster"]
    fn the_workflows_work() {
        let (dir, scripts) = (
            Dir::with_tests(&[("a", 1, 2, 1.0), ("b", 2, 3, 1.0)]),
            blocks("docs/workflows.md", "sh"),
        );
        dir.write("nightly.sh", &scripts[0])
            .write("node.sh", &scripts[1])
            .write("pull.yml", &blocks("docs/workflows.md", "yaml")[0]);
        dir.write("gitlab.yml", &blocks("docs/workflows.md", "yaml")[1]);
        dir.write("suite", "#!/bin/sh\nif [ $1 = --list ]; then echo a; echo b; echo new; else printf 'SF:n.c\\nDA:1,1\\nend_of_record' > $4; fi");
        dir.shell(&format!(
            "chmod +x suite; ctsel index cov; sh nightly.sh
             git init -q; mkdir -p .github/workflows; mv pull.yml .github/workflows
             ctsel jobs plan.json --for github -o .github/workflows/shards.yml -- true
             check-jsonschema --builtin-schema vendor.gitlab-ci gitlab.yml
             actionlint; actionlint '{}'",
            fixture("../.github/workflows/release.yml")
        ))
        .exits(0);
        assert_eq!(dir.names("explain --line n.c"), "a b new");
    }
}
