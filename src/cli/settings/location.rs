//! Finds `ctsel.toml` and the project's root.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ctsel_base::error::IoContext;

const FILE_NAME: &str = "ctsel.toml";

/// A folder with one of these looks like the root of a project.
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

/// Where the project and its settings are. `file` and `folder` are relative to the working folder
/// if they are inside it, since messages show them.
pub(super) struct Location {
    /// The file of settings, if there is one.
    pub file: Option<PathBuf>,
    /// The folder that the file's paths start from.
    pub folder: PathBuf,
    /// The project's root, if anything shows where it is.
    pub root: Option<PathBuf>,
}

impl Location {
    /// Takes the given file, or else the nearest one.
    ///
    /// A file that was found stands at the project's root. One that was given may be anywhere, so
    /// the root is then the top of the git checkout, or else the working folder. With no file at
    /// all, the working folder counts only if it looks like a project.
    pub fn find(given: Option<&Path>) -> Result<Self> {
        let here = std::env::current_dir().in_file(Path::new("."))?;
        let checkout = here.ancestors().find(|folder| folder.join(".git").exists());

        if let Some(file) = given {
            let root = checkout.unwrap_or(&here);
            return Ok(Self::of_file(file, root, &here));
        }
        if let Some(folder) = nearest_folder_with_file(&here, checkout) {
            return Ok(Self::of_file(&folder.join(FILE_NAME), folder, &here));
        }

        let mut root = checkout;
        if root.is_none() && looks_like_project(&here) {
            root = Some(&here);
        }
        Ok(Self {
            file: None,
            folder: PathBuf::new(),
            root: root.map(Path::to_owned),
        })
    }

    fn of_file(file: &Path, root: &Path, here: &Path) -> Self {
        let absolute = here.join(file);
        let folder = absolute.parent().unwrap_or(here);
        Self {
            file: Some(shortened(file, here)),
            folder: shortened(folder, here),
            root: Some(root.to_owned()),
        }
    }
}

/// Looks in the working folder and above it, up to the top of the checkout.
fn nearest_folder_with_file<'a>(here: &'a Path, checkout: Option<&Path>) -> Option<&'a Path> {
    here.ancestors()
        .take_while(|folder| checkout.is_none_or(|top| folder.starts_with(top)))
        .find(|folder| folder.join(FILE_NAME).is_file())
}

fn looks_like_project(folder: &Path) -> bool {
    PROJECT_FILES.iter().any(|file| folder.join(file).exists())
}

fn shortened(path: &Path, here: &Path) -> PathBuf {
    path.strip_prefix(here).unwrap_or(path).to_owned()
}
