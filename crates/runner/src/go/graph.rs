//! What goes into each test program, from `go list -deps -test`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use ctsel_base::error::Result;
use serde::Deserialize;

use super::packages::listed_by_go;
use crate::project::Project;

const FIELDS: &str = "ImportPath,Dir,Standard,Module,Deps,GoFiles,CgoFiles,IgnoredGoFiles,\
    CFiles,CXXFiles,MFiles,HFiles,FFiles,SFiles,SwigFiles,SwigCXXFiles,SysoFiles,IgnoredOtherFiles,\
    CgoCFLAGS,CgoCPPFLAGS,CgoCXXFLAGS,CgoLDFLAGS,\
    EmbedFiles,EmbedPatterns,TestEmbedPatterns,XTestEmbedPatterns";

/// A package as it is compiled. The copy that is made for its own tests has their files too.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Unit {
    /// That of a copy ends in ` [PACKAGE.test]`.
    import_path: String,
    pub dir: PathBuf,
    standard: bool,
    pub module: Option<Module>,
    deps: Vec<String>,
    pub go_files: Vec<PathBuf>,
    pub cgo_files: Vec<PathBuf>,
    /// Those that build constraints leave out.
    pub ignored_go_files: Vec<PathBuf>,
    pub embed_files: Vec<PathBuf>,
    pub embed_patterns: Vec<String>,
    test_embed_patterns: Vec<String>,
    x_test_embed_patterns: Vec<String>,
    /// The lists of files in other languages, and of cgo's flags.
    #[serde(flatten)]
    others: BTreeMap<String, Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Module {
    pub path: String,
    pub version: String,
    main: bool,
    replace: Option<Box<Module>>,
    pub go_mod: Option<PathBuf>,
}

/// Where a package's code is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Project,
    /// In the project's `vendor` folder.
    Vendor,
    Outside,
}

/// The tested packages, and all that their tests link.
pub(super) struct Graph {
    units: BTreeMap<String, Unit>,
}

impl Graph {
    pub fn of(mut list: Command, patterns: &[String]) -> Result<Self> {
        list.args(["-deps", "-test"]);
        let mut units = BTreeMap::new();
        for mut unit in listed_by_go::<Unit>(list, FIELDS, patterns)? {
            unit.dir = unit.dir.canonicalize().unwrap_or(unit.dir);
            units.insert(unit.import_path.clone(), unit);
        }
        Ok(Self { units })
    }

    pub fn units(&self) -> impl Iterator<Item = &Unit> {
        self.units.values()
    }

    /// What a package's test program links, if Go knows such a program.
    pub fn linked_for(&self, tested: &str) -> Option<Vec<&Unit>> {
        let program = self.units.get(&format!("{tested}.test"))?;
        let paths = program.deps.iter().map(String::as_str).chain([tested]);
        Some(paths.filter_map(|path| self.units.get(path)).collect())
    }
}

impl Unit {
    /// The import path of the package, whether or not this is a copy.
    pub fn package(&self) -> &str {
        let path = &self.import_path;
        path.split_once(' ').map_or(path, |(package, _)| package)
    }

    pub fn home(&self, project: &Project) -> Home {
        let Ok(inside) = self.dir.strip_prefix(&project.real_root) else {
            return Home::Outside;
        };
        let module = self.module.as_ref();
        let replacement = module.and_then(|module| module.replace.as_ref());
        if self.standard {
            Home::Outside
        } else if module.is_none_or(|module| module.main) {
            Home::Project
        } else if inside.iter().any(|part| part == "vendor") {
            Home::Vendor
        } else if replacement.is_some_and(|folder| folder.version.is_empty()) {
            Home::Project
        } else {
            // The cache of modules may lie in the checkout.
            Home::Outside
        }
    }

    /// Its files in C, assembly and the like, even those that build constraints leave out.
    pub fn foreign_files(&self) -> impl Iterator<Item = &String> {
        self.lists_ending_in("Files")
    }

    /// The words of its `#cgo` lines.
    pub fn cgo_flags(&self) -> impl Iterator<Item = &String> {
        self.lists_ending_in("FLAGS")
    }

    pub fn embed_patterns_of_tests(&self) -> impl Iterator<Item = &String> {
        let inside = self.test_embed_patterns.iter();
        inside.chain(&self.x_test_embed_patterns)
    }

    fn lists_ending_in(&self, end: &str) -> impl Iterator<Item = &String> {
        let lists = self.others.iter();
        let lists = lists.filter(move |(field, _)| field.ends_with(end));
        lists.flat_map(|(_, list)| list)
    }
}
