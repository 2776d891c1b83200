//! `CMakeCache.txt`, which holds the settings of a configured build.

use std::collections::BTreeMap;
use std::path::Path;

const CACHE_FILE: &str = "CMakeCache.txt";
/// Those of CMake's own settings that another build of the project needs too.
const TOOLCHAIN_SETTINGS: &[&str] = &[
    "CMAKE_C_COMPILER",
    "CMAKE_CXX_COMPILER",
    "CMAKE_PREFIX_PATH",
    "CMAKE_TOOLCHAIN_FILE",
];
/// The types of the settings that people choose. CMake finds or works out the others.
const OPTION_TYPES: &[&str] = &["BOOL", "STRING", "UNINITIALIZED"];

pub(super) fn is_configured(build: &Path) -> bool {
    build.join(CACHE_FILE).is_file()
}

/// The settings of a configured build, by name.
#[derive(Default)]
pub(super) struct Cache {
    settings: BTreeMap<String, Setting>,
}

struct Setting {
    type_name: String,
    value: String,
}

impl Cache {
    /// Reads the lines `NAME:TYPE=VALUE`. A folder that was never configured has none.
    pub fn read(build: &Path) -> Self {
        let text = std::fs::read_to_string(build.join(CACHE_FILE)).unwrap_or_default();
        let mut settings = BTreeMap::new();
        for line in text.lines() {
            let is_comment = line.starts_with(['/', '#']);
            if !is_comment
                && let Some((name, rest)) = line.split_once(':')
                && let Some((type_name, value)) = rest.split_once('=')
            {
                let setting = Setting {
                    type_name: type_name.to_owned(),
                    value: value.to_owned(),
                };
                settings.insert(name.to_owned(), setting);
            }
        }
        Self { settings }
    }

    /// The definitions that give another build of the project the same compiler and options.
    pub fn definitions(&self) -> Vec<String> {
        let mut definitions = Vec::new();
        for (name, setting) in &self.settings {
            if is_carried_over(name, setting) {
                definitions.push(format!("-D{name}={}", setting.value));
            }
        }
        definitions
    }

    pub fn compiler(&self) -> &str {
        let for_c = self.value_of("CMAKE_C_COMPILER");
        let compiler = for_c.or_else(|| self.value_of("CMAKE_CXX_COMPILER"));
        compiler.unwrap_or("cc")
    }

    pub fn value_of(&self, name: &str) -> Option<&str> {
        Some(&self.settings.get(name)?.value)
    }
}

/// Whether a setting of the user's build is given to ctsel's own.
fn is_carried_over(name: &str, setting: &Setting) -> bool {
    if name.starts_with("CMAKE_") {
        TOOLCHAIN_SETTINGS.contains(&name)
    } else {
        OPTION_TYPES.contains(&setting.type_name.as_str())
    }
}
