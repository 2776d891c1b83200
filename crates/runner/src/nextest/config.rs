//! A copy of the project's nextest settings, in which ctsel changes the user's profile.
//!
//! A profile of ctsel's own would not do: it inherits the overrides and setup scripts of no profile
//! but the default, and the tests would see its name. A tool's settings rank below the project's.

use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::process::Call;
use toml::{Table, Value};

use super::flags::{Role, arguments};
use super::invoke::INSTALL;
use crate::project::Project;

const DEFAULT_PROFILE: &str = "default";
/// From the workspace's root.
const USUAL_FILE: &str = ".config/nextest.toml";
const USUAL_STORE: &str = "target/nextest";

pub(super) struct Config {
    /// The user's settings, as they are.
    table: Table,
    /// Their file, which need not exist.
    pub file: PathBuf,
    /// The name of the profile in use.
    profile: String,
    workspace: PathBuf,
    /// These go before the profile's own, and so outrank them.
    overrides: Vec<Value>,
}

/// Setup scripts, and the tests that they run for.
pub(super) struct ScriptRule {
    pub filter: String,
    pub scripts: Vec<String>,
}

impl Config {
    pub fn read(project: &Project) -> Result<Self> {
        let arguments = arguments(project);
        let workspace = match arguments.value(Role::WorkspaceRemap) {
            Some(folder) => project.folder.join(folder),
            None => workspace_root(project)?,
        };
        let named = arguments.value(Role::ConfigFile);
        let file = named.map_or_else(|| workspace.join(USUAL_FILE), PathBuf::from);
        let table = if named.is_some() || file.exists() {
            read_table(&file)?
        } else {
            Table::new()
        };

        let from_environment = std::env::var("NEXTEST_PROFILE").ok();
        let profile = arguments.value(Role::Profile);
        let profile = profile.or(from_environment.as_deref());
        Ok(Self {
            table,
            file,
            profile: profile.unwrap_or(DEFAULT_PROFILE).to_owned(),
            workspace,
            overrides: Vec::new(),
        })
    }

    /// Runs only these tests. As an override for every platform, it outranks those for some.
    pub fn set_default_filter(&mut self, filter: String) {
        let rule = toml::toml! { platform = "cfg(all())" default-filter = filter };
        self.overrides.push(rule.into());
    }

    pub fn set_priority(&mut self, filter: String, priority: i64) {
        let rule = toml::toml! { filter = filter priority = priority };
        self.overrides.push(rule.into());
    }

    /// Makes the report hold what the passing tests printed.
    pub fn store_all_output(&mut self) {
        let rule = toml::toml! { filter = "all()" junit = { store-success-output = true } };
        self.overrides.push(rule.into());
    }

    /// Whether the user's settings order any tests.
    pub fn has_priorities(&self) -> bool {
        let mut overrides = self.rules("overrides");
        overrides.any(|rule| rule.get("priority").is_some())
    }

    pub fn script_rules(&self) -> Vec<ScriptRule> {
        let mut rules = Vec::new();
        for rule in self.rules("scripts") {
            let scripts = match rule.get("setup") {
                Some(Value::Array(names)) => names.as_slice(),
                Some(name) => std::slice::from_ref(name),
                None => continue,
            };
            let scripts = scripts.iter().filter_map(Value::as_str);
            let filter = rule.get("filter").and_then(Value::as_str);
            rules.push(ScriptRule {
                filter: filter.unwrap_or("all()").to_owned(),
                scripts: scripts.map(String::from).collect(),
            });
        }
        rules
    }

    /// Where the user's settings have nextest write its report.
    pub fn users_report(&self) -> Option<PathBuf> {
        let mut profiles = self.inheritance().into_iter();
        let file = profiles.find_map(|name| self.setting(name, "junit")?.get("path")?.as_str())?;
        let store = self.table.get("store");
        let store = store.and_then(|store| store.get("dir")?.as_str());
        let store = self.workspace.join(store.unwrap_or(USUAL_STORE));
        Some(store.join(&self.profile).join(file))
    }

    /// Writes the changed settings, which send the report to ctsel, and returns their file.
    pub fn write(mut self, project: &Project) -> Result<PathBuf> {
        let own = self.setting(&self.profile, "overrides");
        let own = own.and_then(Value::as_array).cloned();
        self.overrides.extend(own.unwrap_or_default());

        let report = project.junit_report().to_string_lossy().into_owned();
        let profile = table_in(table_in(&mut self.table, "profile"), &self.profile);
        profile.insert("overrides".to_owned(), self.overrides.into());
        table_in(profile, "junit").insert("path".to_owned(), report.into());
        project.write("nextest.toml", self.table.to_string())
    }

    fn setting(&self, profile: &str, key: &str) -> Option<&Value> {
        self.table.get("profile")?.get(profile)?.get(key)
    }

    /// The items of a list that nextest takes from the profile in use and from the default one.
    fn rules(&self, key: &str) -> impl Iterator<Item = &Value> {
        let mut profiles = vec![self.profile.as_str(), DEFAULT_PROFILE];
        profiles.dedup();
        let lists = profiles.into_iter();
        let lists = lists.filter_map(move |name| self.setting(name, key)?.as_array());
        lists.flatten()
    }

    /// The profile in use, its parent, and so on.
    fn inheritance(&self) -> Vec<&str> {
        let mut chain = Vec::new();
        let mut name = self.profile.as_str();
        while !chain.contains(&name) {
            chain.push(name);
            let parent = self.setting(name, "inherits").and_then(Value::as_str);
            name = parent.unwrap_or(DEFAULT_PROFILE);
        }
        chain
    }
}

/// The table under this key. It is made if need be; nextest has refused any other value by now.
fn table_in<'t>(outer: &'t mut Table, key: &str) -> &'t mut Table {
    let value = outer.entry(key).or_insert(Table::new().into());
    if !value.is_table() {
        *value = Table::new().into();
    }
    value.as_table_mut().expect("it was just made a table")
}

fn read_table(file: &Path) -> Result<Table> {
    let text = std::fs::read_to_string(file).in_file(file)?;
    text.parse()
        .map_err(|cause| Error::input(file, cause, "correct nextest's settings"))
}

fn workspace_root(project: &Project) -> Result<PathBuf> {
    let mut command = Command::new("cargo");
    command.args(["locate-project", "--workspace", "--message-format=plain"]);
    command.args(arguments(project).words_of(Role::Manifest));
    let output = Call::new(&mut command, INSTALL).output("finding the workspace")?;

    let mut root = output.trim_ascii_end().to_path_lossy().into_owned();
    root.pop();
    Ok(root)
}
