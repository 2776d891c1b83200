//! What is known of Python's packages by their names, and how a requirement names one.

use itertools::Itertools;

use super::ManifestChange;
use super::tree::is_among;
use crate::index::inputs::Ecosystem::Python;

/// Linters, formatters, type checkers, and the tools of documents and releases. These are the names
/// of their packages, and of their tables.
pub(super) const TOOLS: &str = "autoflake autopep8 bandit basedpyright black blue build \
    bump-my-version bump2version bumpver bumpversion* check-manifest check-wheel-contents \
    cibuildwheel codespell commitizen darglint deptry djlint doc8 docformatter flake8* furo \
    git-cliff importlinter* interrogate isort mdformat* mkdocs* mypy* myst-* numpydoc* pep8 pre-commit* \
    pycodestyle pydoclint pydocstyle pyflakes pylint* pyrefly pyright pyproject-fmt pytype \
    pyupgrade refurb repo-review ruff scriv semantic-release sphinx* tbump tomlsort towncrier \
    twine ty types-* typos vulture yapf zest-releaser";

/// Packages that pytest loads, or that Python itself starts, once they are installed.
const PLUGINS: &str = "pytest* allure-pytest anyio dash ddtrace faker hypothesis inline-snapshot \
    jaxtyping langsmith nbmake nbval opentelemetry-* pyfakefs requests-mock respx schemathesis \
    seleniumbase snapshottest syrupy tavern time-machine typeguard xdoctest";

/// Modules whose names are no part of those of their packages.
const MODULES: &[(&str, &str)] = &[
    ("bs4", "beautifulsoup4"),
    ("cv2", "opencv-*"),
    ("fitz", "pymupdf"),
    ("google", "protobuf"),
    ("grpc", "grpcio"),
    ("mysqldb", "mysqlclient"),
    ("pkg-resources", "setuptools"),
    ("skimage", "scikit-image"),
    ("sklearn", "scikit-learn"),
];

/// Whether installing a package may bring this module, as `pyyaml` brings `yaml`.
pub(super) fn may_provide(package: &str, module: &str) -> bool {
    // Python's own modules look for others with very short names, such as `nt`.
    let is_part = module.len() > 2 && package.contains(module);
    let is_listed =
        |&(name, packages): &(&str, &str)| name == module && is_among(package, packages);
    is_part || MODULES.iter().any(is_listed)
}

/// Adds a package. A new plugin reaches the tests by way of pytest, as none has loaded it yet.
pub(super) fn add_package(change: &mut ManifestChange, name: &str, is_new: bool) {
    change.add_package(Python, name);
    if is_new && is_among(&Python.usual_spelling(name), PLUGINS) {
        change.add_package(Python, "pytest");
    }
}

/// The same for a package whose range changed.
pub(super) fn add_range(change: &mut ManifestChange, name: &str, is_new: bool) {
    add_package(change, name, is_new);
    if !is_among(&Python.usual_spelling(name), TOOLS) {
        change.add_range(Python, name);
    }
}

/// A line such as `Flask[async] >= 3, < 4 ; os_name == 'nt'`.
pub(super) struct Requirement {
    pub name: String,
    /// All the rest, without its layout.
    pub terms: String,
}

impl Requirement {
    /// There is none in an option, a path or a bare address.
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        let rest = line.trim_start_matches(is_in_name);
        let name = &line[..line.len() - rest.len()];
        let rest = rest.trim_start();

        let is_name = name.starts_with(|letter: char| letter.is_ascii_alphanumeric());
        let is_archive = name.ends_with(".whl") || name.ends_with(".gz") || name.ends_with(".zip");
        let has_terms =
            rest.is_empty() || rest.starts_with(['[', '(', '<', '>', '=', '!', '~', ';', '@']);
        if !is_name || is_archive || !has_terms {
            return None;
        }

        let rest = rest.split_whitespace().join("").replace('"', "'");
        let (range, marker) = rest.split_once(';').unwrap_or((&rest, ""));
        let parts = range.split([',', '[', ']', '(', ')']);
        let range = parts.filter(|part| !part.is_empty()).sorted().join(",");
        Some(Self {
            name: Python.usual_spelling(name),
            terms: format!("{range};{marker}"),
        })
    }

    /// Whether it allows one version only.
    pub fn is_pinned(&self) -> bool {
        let range = self.terms.split(';').next().unwrap_or_default();
        (range.contains("==") && !range.contains('*')) || range.contains('@')
    }
}
