use itertools::{Itertools, chain};

use super::*;

/// Each package by its name, each tool with a `?`, and each setting with a `!`.
fn words(change: &ManifestChange) -> String {
    let packages = change.packages.iter().map(|name| name.name.clone());
    let tools = change.tools.iter().map(|name| format!("?{}", name.name));
    let settings = change.settings.iter().map(|key| format!("!{key}"));
    chain!(packages, tools, settings).join(" ")
}

/// The text as editors and shells may save it.
fn saved_forms(text: &str) -> [Vec<u8>; 5] {
    let marked = format!("\u{feff}{text}");
    [
        text.into(),
        text.replace('\n', "\r\n").into(),
        text.trim_end().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.into(),
    ]
}

/// Checks what each edit comes to, however the file is saved. An edit is the text to replace, what
/// replaces it, and the [`words`] of the change.
#[track_caller]
fn check(path: &str, old: &str, edits: &[[&str; 3]]) {
    let path = path.as_bytes();
    for [from, to, expected] in [["", "", ""]].iter().chain(edits) {
        assert!(old.contains(from), "{from}");
        for new in saved_forms(&old.replacen(from, to, 1)) {
            let change = compare(path, old.as_bytes(), &new).expect(to);
            assert_eq!(words(&change), *expected, "{from} -> {to}");
        }
    }

    assert_ne!(words(&compare(path, b"", old.as_bytes()).unwrap()), "");
    assert_ne!(words(&compare(path, old.as_bytes(), b"").unwrap()), "");
    // A file that is cut short anywhere may have no answer, but must not panic.
    for length in 0..old.len() {
        compare(path, old.as_bytes(), &old.as_bytes()[..length]);
    }
}

#[test]
fn files_are_known_by_their_names() {
    let known = "a/pyproject.toml requirements.txt dev-requirements.in requirements/test.txt \
                 constraints_3.9.txt pylock.dev.toml b/c/go.sum";
    let other = "notes.txt requirements.md requirements/CMakeLists.txt setup.py my-package.json";
    assert!(known.split(' ').all(|path| is_manifest(path.as_bytes())));
    assert!(!other.split(' ').any(|path| is_manifest(path.as_bytes())));
}

#[test]
fn a_file_with_a_conflict_has_no_answer() {
    let conflict = b"<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n";
    let files = "pyproject.toml setup.cfg uv.lock package.json pnpm-lock.yaml yarn.lock \
                 Cargo.lock go.sum pom.xml";
    for file in files.split(' ') {
        assert_eq!(compare(file.as_bytes(), b"", conflict), None, "{file}");
    }
}

#[test]
fn a_name_stands_for_its_other_spellings_and_for_a_module_that_was_absent() {
    let names = |name: &str, recorded: &str, version: &str| {
        PackageName::new(Ecosystem::Python, name).names(&Package {
            ecosystem: Ecosystem::Python,
            name: recorded.into(),
            version: version.into(),
        })
    };
    assert!(names("Zope.Interface", "zope_interface", "1"));
    assert!(names("PyYAML", "yaml", "") && names("beautifulsoup4", "bs4", ""));
    assert!(names(ANY_PACKAGE, "six", "1"));
    assert!(!names("pytest-cov", "pytest", "1") && !names("pint", "nt", ""));
}

#[test]
fn a_range_that_no_test_loads_may_move_any_package_unless_it_is_locked() {
    let widened = |package: &str, files: &str| {
        let new = format!("project.dependencies = ['{package}']");
        let path = b"a/b/pyproject.toml";
        let mut change = compare(path, b"", new.as_bytes()).unwrap();
        let exists = |file: &[u8]| file == files.as_bytes();
        change.widen_unless_locked(path, exists, |name| name.name == "loaded");
        words(&change)
    };
    assert_eq!(widened("other", "c/uv.lock"), "any package other");
    assert_eq!(widened("other", "a/uv.lock"), "other");
    assert_eq!(widened("other", "poetry.lock"), "other");
    assert_eq!(widened("loaded", ""), "loaded");
    assert_eq!(widened("ruff", ""), "ruff");
}

const PYPROJECT: &str = r#"[project]
name = "My_Shop"
version = "1.0"
description = "A shop"
dependencies = ["Jinja2>=3,<4", "six; os_name == 'nt'"]
scripts.shop = "shop:main"
[build-system]
requires = ["flit_core<9", "cython<8"]
[dependency-groups]
test = ["pytest"]
[tool.poetry.group.dev.dependencies]
Rich = "^13"
[tool.ruff]
line-length = 100
[tool.tox]
env_list = ["py3.12"]
env.docs.commands = [["sphinx"]]
env_run_base.set_env.MODE = "fast"
[tool.pytest.ini_options]
addopts = "-x"
"#;

#[test]
fn pyproject() {
    let edits = [
        ["A shop\"", "A store\" # Why not", ""],
        ["\"Jinja2>=3,<4\"", "\n  'jinja2 (< 4, >= 3)'", ""],
        ["py3.12", "py3.13", ""],
        ["sphinx", "mkdocs", ""],
        ["100", "120", "?pytest-ruff"],
        ["1.0", "1.1", "my-shop"],
        ["<9", ">=3.11,<9", "my-shop"],
        ["<8", "<7", "!build-system.requires"],
        ["<4", "<5", "jinja2"],
        ["'nt'", "'posix'", "six"],
        ["^13", "^14", "rich"],
        [
            "six; os_name == 'nt'",
            "pytest_asyncio",
            "pytest pytest-asyncio six",
        ],
        [
            "\"pytest\"",
            "'pytest', {include-group = 'a'}",
            "any package !dependency-groups.test",
        ],
        ["-x", "-q", "!tool.pytest"],
        ["fast", "slow", "!tool.tox.env_run_base.set_env"],
        ["shop:main", "shop:other", "!project.scripts"],
        ["[tool.ruff]", "[tool.shop]\n[tool.ruff]", "!tool.shop"],
    ];
    check("pyproject.toml", PYPROJECT, &edits);
}

const INI: &str = "[metadata]
name = shop
version = 1.0
description = A shop
[options]
install_requires =
    six>=1  # Old
    attrs
[mypy-shop.*]
strict = true
[testenv:lint]
commands = ruff
[tool:pytest]
addopts = -x
";

#[test]
fn setup_cfg_and_tox_ini() {
    let edits = [
        ["= A shop", ": A store\n; Why not", ""],
        ["# Old", "", ""],
        ["ruff", "flake8", ""],
        [
            "true",
            "false",
            "?pytest-mypy ?pytest-mypy-plugins ?pytest-mypy-testing",
        ],
        ["1.0", "2.0", "shop"],
        ["attrs", "attrs<23", "attrs"],
        ["-x", "-x\n  --strict", "!tool:pytest"],
    ];
    check("setup.cfg", INI, &edits);
    check(
        "tox.ini",
        INI,
        &[[":lint", ":unit", "!testenv:unit.commands"]],
    );
}

#[test]
fn requirements_and_pipfile() {
    let pinned = "-r base.txt\nsix==1.0 \\\n  --hash=sha256:a\n  # via shop\nattrs==2\n";
    let edits = [
        ["via shop", "via store", ""],
        ["sha256:a", "sha256:a \\\n  --hash sha256:b", ""],
        ["sha256:a", "sha256:b", "six"],
        ["attrs==2", "Attrs == 3", "attrs"],
        ["attrs==2", "attrs==2\nanyio==1", "anyio pytest"],
        ["base", "other", "any package !the options of pip"],
    ];
    check("requirements.txt", pinned, &edits);

    let pipfile = "[packages]\nsix = '*'\n[requires]\npython_version = '3.9'\n";
    let edits = [["*", "<2", "six"], ["3.9", "3.10", "any package !requires"]];
    check("Pipfile", pipfile, &edits);
}

const UV_LOCK: &str = r#"version = 1
revision = 2
[[package]]
name = "shop"
version = "1.0"
source = { editable = "." }
dependencies = [{ name = "jinja2" }]
[[package]]
name = "jinja2"
version = "3.0"
source = { registry = "https://a.test" }
dependencies = [{ name = "markupsafe", marker = "os_name == 'nt'" }]
wheels = [{ url = "https://a.test/j.whl", hash = "sha256:a" }]
"#;

#[test]
fn python_lock_files() {
    let edits = [
        ["revision = 2", "revision = 3", ""],
        ["https://a.test", "https://b.test", ""],
        ["wheels = [", "wheels = [{ hash = 'sha256:b' }, ", ""],
        ["sha256:a", "sha256:b", "jinja2"],
        ["3.0", "3.1", "jinja2"],
        ["markupsafe", "six", "jinja2"],
        ["'nt'", "'posix'", "markupsafe"],
        [
            "\"jinja2\" }",
            "\"jinja2\" }, { name = 'pytest-x' }",
            "pytest pytest-x",
        ],
        ["revision", "novelty", "any package !novelty"],
    ];
    check("uv.lock", UV_LOCK, &edits);

    let poetry = "[[package]]\nname = 'A'\nversion = '1'\ndescription = 'x'\ngroups = ['dev']\n\
                  files = [{hash = 'h'}]\ndependencies.b = '>=2'\n[metadata]\ncontent-hash = 'c'\n";
    let edits = [
        ["'x'", "'y'", ""],
        ["'c'", "'d'", ""],
        [">=2", ">=3", ""],
        ["'1'", "'2'", "a"],
        ["dev", "main", "a"],
    ];
    check("poetry.lock", poetry, &edits);

    let pdm = "[[package]]\nname = 'a'\nversion = '1'\ndependencies = ['b>=2']\nrevision = 'r1'\n";
    check(
        "pdm.lock",
        pdm,
        &[[">=2", ">=3", ""], ["b>", "c>", "a"], ["r1", "r2", "a"]],
    );

    let pylock = "[[packages]]\nname = 'a'\nwheels = [{url = 'u', hashes = {sha256 = 'h'}}]\n";
    check(
        "pylock.toml",
        pylock,
        &[["'u'", "'v'", ""], ["'h'", "'i'", "a"]],
    );

    let pipenv =
        r#"{"_meta": {"hash": "m1"}, "default": {"a": {"version": "==1", "hashes": ["h"]}}}"#;
    check(
        "Pipfile.lock",
        pipenv,
        &[["m1", "m2", ""], ["==1", "==2", "a"]],
    );
}

const PACKAGE_JSON: &str = r#"{
  "name": "shop", "version": "1.0.0", "description": "A shop",
  "exports": {"import": "a.mjs", "require": "a.cjs"},
  "scripts": {"lint": "eslint", "test": "jest"},
  "devDependencies": {"jest": "^29", "@types/node": "^20"},
  "prettier": {"semi": true},
  "packageManager": "pnpm@9"
}
"#;

#[test]
fn package_json() {
    let edits = [
        ["A shop", "A store", ""],
        ["eslint", "oxlint", ""],
        ["pnpm@9", "pnpm@10", ""],
        [
            r#""name": "shop", "version": "1.0.0""#,
            r#""version":"1.0.0","name":"shop""#,
            "",
        ],
        ["true", "false", "?jest-runner-prettier"],
        ["1.0.0", "1.0.1", "shop"],
        ["^29", "^30", "jest"],
        ["^20", "^22", "@types/node ?ts-jest"],
        [
            r#""import": "a.mjs", "require": "a.cjs""#,
            r#""require": "a.cjs", "import": "a.mjs""#,
            "!exports",
        ],
        ["\"jest\"}", "\"jest -i\"}", "!scripts.test"],
        ["{", "{\"type\": \"module\",", "!type"],
    ];
    check("package.json", PACKAGE_JSON, &edits);
    assert_eq!(
        words(&compare(b"package.json", b"", b"{}").unwrap()),
        "!type"
    );
}

const NPM_LOCK: &str = r#"{"lockfileVersion": 3, "packages": {
  "": {"name": "shop", "version": "1", "dependencies": {"@s/a": "^2"}},
  "node_modules/@s/a": {"version": "2.0", "resolved": "https://a.test", "integrity": "sha512-a", "dev": true},
  "node_modules/@s/a/node_modules/b": {"version": "3.0", "resolved": "git+ssh://b#c1"}
}}"#;

const PNPM_LOCK: &str = "lockfileVersion: '9.0'
importers:
  .:
    devDependencies:
      '@s/a':
        specifier: ^2
        version: 2.0(b@3.0)
packages:
  '@s/a@2.0':
    resolution: {integrity: sha512-a}
  b@3.0:
    resolution: {integrity: sha512-b}
snapshots:
  '@s/a@2.0(b@3.0)':
    dependencies:
      b: '3.0'
  b@3.0: {}
";

const YARN_LOCK: &str = r#"# yarn lockfile v1
"@s/a@^2", "@s/a@*":
  version "2.0"
  resolved "https://a.test"
  integrity sha512-a
  dependencies:
    b "^3"

"@s/a@^1":
  version "1.0"
"#;

#[test]
fn node_lock_files() {
    let edits = [
        ["a.test", "b.test", ""],
        ["true", "false", ""],
        ["2.0", "2.1", "@s/a"],
        ["#c1", "#c2", "b"],
    ];
    check("package-lock.json", NPM_LOCK, &edits);
    let first =
        r#"{"dependencies": {"a": {"version": "1", "dependencies": {"b": {"version": "2"}}}}}"#;
    check("package-lock.json", first, &[["2", "3", "b"]]);

    let patched = "patchedDependencies: {b@3.0: x}\npackages:";
    let edits = [
        ["^2", "^2.0", ""],
        ["sha512-a", "sha512-c", "@s/a"],
        ["packages:", patched, "b"],
    ];
    check("pnpm-lock.yaml", PNPM_LOCK, &edits);
    let new_peer = PNPM_LOCK.replace("3.0", "3.1");
    check("pnpm-lock.yaml", PNPM_LOCK, &[[PNPM_LOCK, &new_peer, "b"]]);
    for key in ["/@s/a@2.0", "/@s/a/2.0"] {
        let older = format!("packages:\n  {key}:\n    dev: true\n");
        check(
            "pnpm-lock.yaml",
            &older,
            &[["true", "false", ""], ["2.0", "2.1", "@s/a"]],
        );
    }

    let moved = YARN_LOCK
        .replace(r#", "@s/a@*""#, "")
        .replace("^1\"", r#"^1", "@s/a@*""#);
    let edits = [
        ["a.test", "b.test", ""],
        ["^2", "^2.0", ""],
        ["2.0", "2.1", "@s/a"],
        [YARN_LOCK, &moved, "@s/a"],
    ];
    check("yarn.lock", YARN_LOCK, &edits);
    let berry = "__metadata:\n  version: 8\n\"a@npm:^1\":\n  version: 1.0.0\n  checksum: c1\n";
    check(
        "yarn.lock",
        berry,
        &[["8", "9", ""], ["1.0.0", "1.1.0", "a"]],
    );
}

const CARGO_TOML: &str = r#"[package]
name = "my_shop"
version = "1.0.0"
description = "A shop"
keywords = ["trade"]
[dependencies]
log = "0.4"
json = { package = "serde_json", version = "1.1", features = ["std", "raw"] }
[lints]
clippy.all = "warn"
rust.unused = "allow"
"#;

const CARGO_LOCK: &str = r#"version = 3
[[package]]
name = "shop"
version = "1.0.0"
dependencies = ["a", "c"]
[[package]]
name = "a"
version = "2.0.0"
source = "registry+a"
checksum = "ca"
dependencies = ["b"]
[[package]]
name = "c"
version = "3.0.0"
source = "git+c#1"
"#;

#[test]
fn cargo() {
    let edits = [
        ["trade", "sales", ""],
        ["warn", "deny", ""],
        ["\"0.4\"", "{ version = '0.4' }", ""],
        ["\"std\", \"raw\"", "'raw', 'std'", ""],
        ["[lints]", "[[bench]]\nname = 'b'\n[lints]", ""],
        ["[lints]", "[[bench]]\ntest = true\n[lints]", "!bench"],
        ["A shop", "A store", "my-shop"],
        ["1.1", "1.2", "serde-json"],
        ["raw", "alloc", "serde-json !dependencies.json"],
        ["log = \"0.4\"", "", "log !dependencies.log"],
        ["1.0.0", "1.0.1", "!package.version"],
        ["allow", "deny", "!lints.rust"],
    ];
    check("Cargo.toml", CARGO_TOML, &edits);
    let edits = [
        ["= 3", "= 4", ""],
        ["registry+a", "sparse+a", ""],
        ["2.0.0", "2.0.1", "a b"],
        ["#1", "#2", "c"],
    ];
    check("Cargo.lock", CARGO_LOCK, &edits);
}

#[test]
fn go() {
    let module = "module shop\ngo 1.21\nrequire (\n\ta.test/a v1.0.0 // indirect\n)\n";
    let edits = [
        [
            "(\n\ta.test/a v1.0.0 // indirect\n)",
            "\"a.test/a\" v1.0.0\nretract v0.1.0",
            "",
        ],
        ["v1.0.0", "v1.1.0", "a.test/a"],
        [")", ")\nreplace a.test/a => b.test/a v2.0.0", "a.test/a"],
        [
            ")",
            ")\nreplace a.test/a => ../a",
            "a.test/a !replace a.test/a",
        ],
        ["1.21", "1.22", "!go"],
    ];
    check("go.mod", module, &edits);

    let sums = "a v1 h1:a\na v2 h1:b\na v2/go.mod h1:c\nb v1 h1:d\n";
    let edits = [
        ["a v1 h1:a", "c v1/go.mod h1:e", ""],
        ["v2 ", "v3 ", "a"],
        ["h1:c", "h1:e", "a"],
        ["b v1 h1:d", "", "b"],
    ];
    check("go.sum", sums, &edits);
}

const POM: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<project>
  <groupId>g</groupId><artifactId>shop</artifactId><version>7</version>
  <description>A shop</description>
  <properties><sonar.key>k1</sonar.key><maven.compiler.release>11</maven.compiler.release></properties>
  <dependencies>
    <dependency><groupId>o</groupId><artifactId>a</artifactId><version>2</version></dependency>
  </dependencies>
  <build><plugins>
    <plugin><artifactId>maven-javadoc-plugin</artifactId><version>3</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><configuration a="x"/></plugin>
  </plugins></build>
</project>
"#;

#[test]
fn maven() {
    let edits = [
        ["A shop", "A store<!-- Why not -->", ""],
        [">2<", ">\n 2\n<", ""],
        ["k1", "k2", ""],
        [">3<", ">4<", ""],
        [">7<", ">8<", "g:shop"],
        [">2<", ">3<", "o:a"],
        [">a<", ">b<", "o:a o:b !dependencies"],
        [
            ">2</version>",
            ">2</version><scope>test</scope>",
            "!dependencies",
        ],
        ["11", "17", "!properties.maven.compiler.release"],
        ["\"x\"", "\"y\"", "!build"],
    ];
    check("pom.xml", POM, &edits);

    let by_property = POM.replace(">2<", ">${a.v}<").replace("sonar.key", "a.v");
    check("pom.xml", &by_property, &[["k1", "k2", "o:a"]]);
    let bill = POM.replace(">2</version>", ">2</version><type>pom</type>");
    check("pom.xml", &bill, &[[">2<", ">3<", "!dependencies"]]);

    let resources =
        "<build><resources><resource><filtering>true</filtering></resource></resources>";
    let edits = [
        [">7<", ">8<", "!version"],
        ["A shop", "A store", "!description"],
    ];
    check("pom.xml", &POM.replace("<build>", resources), &edits);
    check(
        "pom.xml",
        &POM.replace("\"x\"", "\"${project.version}\""),
        &edits[..1],
    );
}
