//! What `collect pytest` records beside each test's lines, as seen in what edits select.
#![cfg(unix)]

use ctsel::Index;

use crate::common::Dir;
use crate::git::COMMIT;

/// Commits a project with these files, and records it.
fn collected(files: &[(&str, &str)], options: &str) -> Dir {
    let dir = Dir::new();
    dir.write("pytest.ini", "[pytest]\npythonpath = .\n");
    dir.write(".gitignore", "*.idx\n");
    for (name, text) in files {
        dir.write(name, text);
    }
    let script = format!("git init -q; {COMMIT}; ctsel collect pytest {options}");
    let ran = dir.shell(&script).exits(0);
    assert!(!ran.stderr.contains(" failed"), "{}", ran.stderr);
    dir
}

/// The tests that the tree's changes select, sorted and without `test_`. The changes are undone.
#[track_caller]
fn selected(dir: &Dir) -> String {
    let output = dir.ok("select --since HEAD").stdout;
    dir.shell("git checkout -q .; git clean -qfd").exits(0);
    let names = output
        .lines()
        .filter_map(|test| test.rsplit("::test_").next());
    let mut names: Vec<&str> = names.collect();
    names.sort();
    names.join(" ")
}

/// The tests that an edit to a word in quotes selects.
#[track_caller]
fn selected_by(dir: &Dir, file: &str, word: &str) -> String {
    selected(dir.replace(file, &format!("'{word}'"), "'edited'"))
}

/// For each word, a function of that name which returns it.
fn sources(words: &str) -> String {
    let function = |word| format!("def {word}():\n    return '{word}'\n\n\n");
    words.split(' ').map(function).collect()
}

const CACHES: &str = "import functools, work
from vendor import memoize
_memo = {}
def memo():
    if not _memo:
        _memo.update(key=work.memo())
    return _memo['key']
_single = None
def single():
    global _single
    if _single is None:
        _single = work.single()
    return _single
class Table:
    _rows = None
    @classmethod
    def rows(cls):
        if cls._rows is None:
            cls._rows = work.attribute()
        return cls._rows
def attribute():
    return Table.rows()
def remember(function):
    results = {}
    def wrapper(*key):
        try:
            return results[key]
        except KeyError:
            result = results[key] = function(*key)
            return result
    return wrapper
@remember
def closure():
    return work.closure()
def default(seen={}):
    if 1 not in seen:
        seen[1] = work.default()
    return seen[1]
class Settings:
    @functools.cached_property
    def value(self):
        return work.lazy()
@functools.cache
def settings():
    return Settings()
def lazy():
    return settings().value
@functools.lru_cache(maxsize=None)
def nested():
    return (work.nested(), memo())
@memoize
def library():
    return work.library()
def imported():
    import table
    return table.VALUE
_far = []
def fill(value):
    _far.append(value)
def far():
    if not _far:
        fill(work.far())
    return _far[0]
class Passing:
    _value = None
    def value(self):
        if self._value is None:
            self._value = work.passing()
        return self._value
    def peek(self):
        return self._value
";

const LIBRARY: &str = "import functools
def memoize(function):
    results = {}
    @functools.wraps(function)
    def wrapper():
        if not results:
            results[0] = function()
        return results[0]
    return wrapper
class Loader:
    def __init__(self):
        self.texts = {}
    def load(self, name):
        if name not in self.texts:
            with open(name) as file:
                self.texts[name] = file.read()
        return self.texts[name]
shared = Loader()
";
const FINDS_LIBRARY: &str = "import sys\nsys.path.append('env/site-packages')\n";

#[test]
#[ignore = "needs git and pytest"]
fn a_cache_of_any_make_serves_those_who_use_it_and_no_others() {
    let kinds = "memo single attribute closure default lazy nested library imported far";
    let mut tests = String::from("import caches, work\n");
    for kind in kinds.split(' ') {
        tests += &format!("def test_{kind}1():\n    caches.{kind}()\n    work.aside()\n");
        tests += &format!("def test_{kind}2():\n    caches.{kind}()\n");
    }
    tests += "def test_passing():\n    caches.Passing().value()\n";
    tests += "def test_peek():\n    caches.Passing().peek()\n";
    let dir = collected(
        &[
            ("work.py", &sources(&format!("{kinds} aside passing"))),
            ("caches.py", CACHES),
            ("table.py", "import work\nVALUE = work.imported()\n"),
            ("env/site-packages/vendor.py", LIBRARY),
            ("conftest.py", FINDS_LIBRARY),
            ("test_a.py", &tests),
        ],
        "",
    );

    let by = |word| selected_by(&dir, "work.py", word);
    assert_eq!(by("memo"), "memo1 memo2 nested1 nested2");
    for kind in kinds.split(' ').skip(1) {
        assert_eq!(by(kind), format!("{kind}1 {kind}2"));
    }
    assert_eq!(by("passing"), "passing");
    // Only where no miss was seen does the whole of the first test count.
    let aside = by("aside");
    let later: Vec<&str> = aside
        .split(' ')
        .filter(|test| test.ends_with('2'))
        .collect();
    assert_eq!(later, ["far2"]);
}

const RESETTING: &str = "import pytest, lib
@pytest.fixture(autouse=True)
def reset():
    lib.STATE = {}
    lib.CALLS.append(object())
def test_a(): lib.STATE['key'] = [lib.first()]
def test_b(): lib.STATE['key'] = [lib.second()]
def test_c(): assert not lib.STATE
";

#[test]
#[ignore = "needs git and pytest"]
fn state_that_each_test_resets_or_only_adds_to_is_no_cache() {
    let lib = format!("STATE = {{}}\nCALLS = []\n{}", sources("first second"));
    let dir = collected(&[("lib.py", &lib), ("test_a.py", RESETTING)], "");
    assert_eq!(selected_by(&dir, "lib.py", "first"), "a");
    assert_eq!(selected_by(&dir, "lib.py", "second"), "b");
}

const READERS: &str = "import glob, inspect, os, pathlib, sqlite3, subprocess, pytest
import lib, vendor
LOADER = vendor.Loader()
@pytest.fixture(scope='module')
def wide():
    return pathlib.Path('data/wide').read_text() + lib.fixture()
def test_wide1(wide): pass
def test_wide2(wide): pass
def test_open(): open('data/open.md').close()
def test_list(): glob.glob('cases/*')
def test_stat(): os.path.exists('flag')
def test_cat(): subprocess.run(['cat', 'data/cat'], check=True)
def test_source1(): inspect.getsource(lib.shown)
def test_source2(): inspect.getsource(lib.shown)
def test_kept1(): LOADER.load('data/kept')
def test_kept2(): LOADER.load('data/kept')
def test_fresh(): vendor.Loader().load('data/fresh')
@pytest.mark.xfail
def test_printed(): raise ValueError(lib.failing())
";

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs git, pytest and pytest-xdist"]
fn a_file_selects_those_who_read_list_or_seek_it() {
    let lib = sources("fixture shown failing");
    let other = "import lib\ndef test_other(): lib.failing()\n";
    let optional =
        "def test_optional():\n    try: __import__('ext' + 'ra')\n    except ImportError: pass\n";
    let mut files = vec![
        ("lib.py", lib.as_str()),
        ("env/site-packages/vendor.py", LIBRARY),
        ("conftest.py", FINDS_LIBRARY),
        ("test_a.py", READERS),
        ("sub/test_b.py", other),
        ("test_c.py", optional),
    ];
    let data =
        ["wide", "open.md", "cat", "kept", "fresh", "idle"].map(|name| format!("data/{name}"));
    files.extend(data.iter().map(|name| (name.as_str(), "old")));
    files.push(("cases/one", ""));

    for options in ["", "-- -n 1"] {
        let dir = collected(&files, options);
        for (file, expected) in [
            ("data/wide", "wide1 wide2"),
            ("data/open.md", "open"),
            ("data/cat", "cat"),
            ("data/kept", "kept1 kept2"),
            ("data/fresh", "fresh"),
            ("data/idle", ""),
            ("cases/two", "list"),
            ("flag", "stat"),
            ("extra.py", "optional"),
            ("sub/__init__.py", "other"),
        ] {
            assert_eq!(selected(dir.write(file, "new = 1\n")), expected, "{file}");
        }
        let commented = dir.write("lib.py", format!("{lib}# A comment.\n"));
        assert_eq!(selected(commented), "source1 source2");
        assert_eq!(
            selected_by(&dir, "lib.py", "fixture"),
            "source1 source2 wide1 wide2"
        );
        assert_eq!(selected(dir.write("glob.py", "")).split(' ').count(), 14);
    }
}

const CHILDREN: &str = "import os, subprocess, sys, threading, lib
from unittest import mock
def start(function, *options, **keywords):
    code = f'import sys; sys.path.append(\".\"); import {function.split(\".\")[0]}; {function}()'
    subprocess.run([sys.executable, '-B', *options, '-c', code], check=True, **keywords)
def test_path(): start('lib.path', env={**os.environ, 'PYTHONPATH': '.'})
def test_cleared(): start('lib.cleared', env={})
def test_isolated(): start('alone.isolated', '-I')
def test_environment():
    code = 'import os; print(os.environ[\"PYTHONPATH\"], [name for name in os.environ if \"CTSEL\" in name])'
    assert subprocess.check_output([sys.executable, '-c', code], env={'PYTHONPATH': 'a'}).strip() == b'a []'
def test_killed():
    code = 'import lib, time; print(lib.killed(), flush=True); time.sleep(60)'
    with subprocess.Popen([sys.executable, '-c', code], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        child.kill()
def test_thread():
    thread = threading.Thread(target=lib.thread)
    thread.start()
    thread.join()
def test_mocked():
    with mock.patch('builtins.open') as opened, mock.patch('os.getcwd') as asked, mock.patch('os.write'):
        lib.mocked()
        import late
    assert not opened.called and not asked.called
def test_traceback():
    try: import absent
    except ImportError as error: assert sys.version_info < (3, 11) or not error.__traceback__.tb_next
";

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs git and pytest"]
fn children_threads_and_mocks_lose_no_lines() {
    let words = "path cleared killed thread mocked";
    let dir = collected(
        &[
            ("lib.py", &sources(words)),
            ("alone.py", &sources("isolated")),
            ("late.py", ""),
            ("test_a.py", CHILDREN),
        ],
        "",
    );
    for word in words.split(' ') {
        assert_eq!(selected_by(&dir, "lib.py", word), word);
    }
    assert_eq!(selected_by(&dir, "alone.py", "isolated"), "isolated");
}

#[test]
#[ignore = "needs git, pytest and PyYAML"]
fn a_test_has_the_modules_and_packages_that_it_loads_though_another_came_first() {
    let importer = |module| format!("import {module}\ndef test(): pass\n");
    let dir = collected(
        &[
            ("outer.py", "import inner\n"),
            ("inner.py", "import yaml\n"),
            ("patching.py", "import os\nos.environ['MODE'] = 'x'\n"),
            ("test_a.py", &importer("inner")),
            ("test_b.py", &importer("outer")),
            ("test_c.py", &importer("patching")),
            ("test_d.py", &importer("os")),
        ],
        "",
    );
    let index = Index::open(dir.path("ctsel.idx")).unwrap();
    let users = |wanted: &str| -> String {
        let has_it = |file: &char| {
            let test = format!("test_{file}.py::test");
            let mut inputs = index.inputs.of(&test);
            inputs.any(|input| format!("{input:?}").to_lowercase().contains(wanted))
        };
        "abcd".chars().filter(has_it).collect()
    };
    assert_eq!(users("source(\"inner.py\")"), "ab");
    assert_eq!(users("source(\"outer.py\")"), "b");
    assert_eq!(users("source(\"patching.py\")"), "abcd");
    assert_eq!(users("settings(\"pytest.ini\")"), "abcd");
    assert_eq!(users("name: \"pyyaml\""), "ab");
    assert_eq!(users("name: \"pluggy\""), "abcd");
}

/// A database of coverage.py, in which each test has these lines of `calc.py`.
fn with_database(tests: &[(&str, u8)]) -> Dir {
    let dir = Dir::new();
    dir.write(
        "calc.py",
        "def double(x):\n    return x * 2\ndef half(x):\n    return x / 2\n",
    );
    let mut source = String::from("import calc\n");
    let mut script = String::from("import coverage\ndata = coverage.CoverageData()\n");
    for (number, (function, line)) in tests.iter().enumerate() {
        source += &format!("def test_{number}():\n    assert calc.{function}(2)\n");
        script += &format!("data.set_context('test_calc.py::test_{number}|run')\n");
        let lines = format!("'calc.py': [{line}], 'test_calc.py': [{}]", 3 + 2 * number);
        script += &format!(
            "data.add_lines({{{lines}, 'page.html': [{}]}})\n",
            20 + number
        );
    }
    dir.write("test_calc.py", source).write("make.py", script);
    dir.shell("python3 make.py").exits(0);
    dir
}

#[test]
#[ignore = "needs coverage.py"]
fn a_database_is_refused_only_if_a_call_has_lost_its_lines() {
    let sound = with_database(&[("double", 2), ("half", 4)]);
    let exported = sound.ok("export .coverage");
    assert_eq!(exported.stdout.matches("SF:page.html\nDA:1,1\n").count(), 2);
    with_database(&[("double", 2), ("double", 2)]).ok("index .coverage");

    // Line 0 stands for none.
    with_database(&[("double", 2), ("double", 0)]).refuses(
        "index .coverage",
        &[
            "test_calc.py::test_1 calls double()",
            "COVERAGE_CORE=ctrace",
        ],
    );
}
