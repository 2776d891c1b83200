//! pytest runs a plan as planned: set-ups, order, needs, shards and thresholds.
#![cfg(unix)]

use serde_json::Value;

use crate::common::{Dir, Ran};

const SHOP: &str = "import os
def note(word):
    with open(os.environ['NOTES'], 'a') as notes:
        print(word, file=notes)
def unused():
    return 1
";

/// A project with these files. In each, `note` logs a word.
fn project(files: &[(&str, &str)]) -> Dir {
    let dir = Dir::new();
    let notes = format!("{:?}", dir.path("notes"));
    dir.write("shop.py", SHOP.replace("os.environ['NOTES']", &notes));
    dir.write("pytest.ini", "[pytest]\npythonpath = .\n");
    for (name, text) in files {
        dir.write(
            name,
            format!("import pytest, time, unittest\nfrom shop import note\n{text}"),
        );
    }
    dir
}

/// The words that a command has the tests log, in order.
#[track_caller]
fn notes(dir: &Dir, line: &str) -> String {
    dir.write("notes", "").ok(line);
    let notes = String::from_utf8(dir.read("notes")).unwrap();
    notes.trim_end().replace('\n', " ")
}

/// A plan from the index that has just these tests.
#[track_caller]
fn plan_of(dir: &Dir, tests: &[&str]) {
    let mut plan = dir.json("rank");
    let all = plan["tests"].as_array().unwrap().clone();
    let is_wanted = |test: &Value| tests.contains(&test["name"].as_str().unwrap());
    let (kept, left_out): (Vec<Value>, Vec<Value>) = all.into_iter().partition(is_wanted);
    assert_eq!(kept.len(), tests.len());
    plan["tests"] = kept.into();
    plan["left_out"] = left_out.iter().map(|test| test["name"].clone()).collect();
    dir.write("plan.json", plan.to_string());
}

/// What all shards of the whole suite log, sorted. Each machine has a seed of its own.
#[track_caller]
fn notes_over_shards(dir: &Dir, shards: usize) -> Vec<String> {
    dir.write("notes", "");
    for shard in 0..shards {
        let mut command = dir.command(&format!("run pytest plan.json --shard {shard}"));
        Ran::of(command.env("PYTHONHASHSEED", (shard + 1).to_string())).exits(0);
    }
    let notes = String::from_utf8(dir.read("notes")).unwrap();
    let mut words: Vec<String> = notes.lines().map(String::from).collect();
    words.sort();
    words
}

const SET_UPS: &str = "
@pytest.fixture(scope='session')
def server():
    time.sleep(0.5)
@pytest.fixture(scope='module', params=['x', 'y'])
def db(request):
    request.getfixturevalue('server')
    yield
    time.sleep(0.5)
def test_first(db): note(1)
def test_second(db): note(2)
def test_free(): note(3)
class TestOld(unittest.TestCase):
    @classmethod
    def setUpClass(cls): time.sleep(0.5)
    def test_a(self): note(4)
    def test_b(self): note(5)
";

#[test]
#[ignore = "needs pytest"]
fn set_ups_are_timed_apart_and_count_for_each_test_that_uses_them() {
    let importer = "import heavy\ndef test(): note(6)\n";
    let dir = project(&[
        ("test_a.py", SET_UPS),
        ("heavy.py", "time.sleep(0.5)"),
        ("test_b.py", importer),
        ("test_c.py", importer),
    ]);
    dir.ok("collect pytest");

    let half_seconds = |plan: &Value| (plan["shard_seconds"][0].as_f64().unwrap() / 0.5) as u32;
    let all = dir.json("rank");
    assert!(all["seconds"].as_f64().unwrap() < 0.4, "{all}");
    assert_eq!(half_seconds(&all), 5);
    for (others, set_ups) in [
        ("*first* *x? *free *Old* test_b* test_c*", 2),
        ("*first* *second* *Old* test_b* test_c*", 0),
        ("*first* *second* *free *test_a test_b* test_c*", 1),
        ("test_a* test_b*", 1),
    ] {
        let flags: String = others
            .split(' ')
            .map(|glob| format!(" --never {glob}"))
            .collect();
        assert_eq!(
            half_seconds(&dir.json(&format!("rank{flags}"))),
            set_ups,
            "{others}"
        );
    }

    plan_of(&dir, &["test_a.py::test_second[y]"]);
    dir.ran("pytest", "", 0);
    let results = String::from_utf8(dir.read("ran.csv")).unwrap();
    let seconds: f64 = results.rsplit(',').nth(1).unwrap().parse().unwrap();
    assert!(seconds < 0.4, "{results}");
}

#[test]
#[ignore = "needs pytest, freezegun and time-machine"]
fn no_test_can_stop_or_move_the_clock() {
    let tests = "import freezegun, time_machine
@pytest.fixture(scope='class')
def frozen():
    with freezegun.freeze_time('2020-01-01') as clock: yield clock
@pytest.fixture(scope='class')
def travel():
    with time_machine.travel(0, tick=False) as clock: yield clock
class TestFrozen:
    def test(self, frozen): frozen.tick(1e6); time.sleep(0.1); note(1)
class TestTravel:
    def test(self, travel): travel.shift(1e6); time.sleep(0.1)
def test_patched():
    time.perf_counter = time.time = time.monotonic = lambda: 0.0
    time.sleep(0.1)
";
    let dir = project(&[("test_a.py", tests)]);
    dir.ok("collect pytest");
    for test in dir.json("rank")["tests"].as_array().unwrap() {
        assert!(
            (0.1..30.0).contains(&test["seconds"].as_f64().unwrap()),
            "{test}"
        );
    }
}

#[test]
#[ignore = "needs pytest and pytest-order"]
fn plugins_have_the_last_word_on_the_order() {
    let hook = "@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: 'wipes' in item.name)
    yield
@pytest.fixture(scope='module', autouse=True)
def db(): note('up')
";
    let dir = project(&[
        ("conftest.py", hook),
        (
            "test_a.py",
            "def test_1(): note('a1')\ndef test_2(): note('a2')\n",
        ),
        (
            "test_b.py",
            "def test_wipes(): note('wipes')\ndef test_1(): note('b1')\n@pytest.mark.order(1)\ndef test_2(): note('b2')\n",
        ),
    ]);
    let planned = [
        "test_b.py::test_wipes",
        "test_a.py::test_2",
        "test_b.py::test_1",
        "test_a.py::test_1",
        "test_b.py::test_2",
    ];
    dir.plan(&planned, &[]);
    assert_eq!(
        notes(&dir, "run pytest plan.json"),
        "up b2 b1 up a1 a2 up wipes"
    );
    assert_eq!(
        notes(&dir, "run pytest plan.json --exact-order"),
        "up wipes up a2 up b1 up a1 up b2"
    );
}

const DEPENDENT: &str = "from pytest_dependency import depends
@pytest.mark.dependency(name='pay')
@pytest.mark.parametrize('n', [1, 2])
def test_pay(n): note(f'pay{n}')
@pytest.mark.dependency()
class TestCart:
    def test_fill(self): note('fill')
    @pytest.mark.dependency(depends=['test_fill'], scope='class')
    def test_empty(self): note('empty')
@pytest.mark.dependency(depends=['pay'])
def test_refund(): note('refund')
def test_late(request):
    depends(request, ['TestCart::test_empty'])
    note('late')
";
const IN_ANOTHER_FILE: &str =
    "@pytest.mark.dependency(depends=['test_a.py::test_refund'], scope='session')
def test_far(): note('far')
";

#[test]
#[ignore = "needs pytest and pytest-dependency"]
fn a_test_gets_those_that_it_depends_on_with_or_without_a_record() {
    let dir = project(&[("test_a.py", DEPENDENT), ("test_b.py", IN_ANOTHER_FILE)]);
    dir.ok("collect pytest");
    let ranked = dir.ok("rank").stdout;
    let others = |test: &str| Vec::from_iter(ranked.lines().filter(|other| *other != test));

    for (test, expected) in [
        ("test_a.py::test_late", "fill empty late"),
        ("test_b.py::test_far", "pay1 pay2 refund far"),
    ] {
        dir.plan(&[test], &others(test));
        assert_eq!(notes(&dir, "run pytest plan.json"), expected);
        dir.plan(&[], &others(test));
        assert_eq!(notes(&dir, "run pytest plan.json"), expected);
    }

    dir.ok("rank --shards 3 --format json -o plan.json");
    dir.write(
        "test_c.py",
        String::from_utf8(dir.read("test_b.py"))
            .unwrap()
            .replace("far", "new"),
    );
    let all = [
        "empty", "far", "fill", "late", "new", "pay1", "pay2", "refund",
    ];
    assert_eq!(notes_over_shards(&dir, 3), all);
}

#[test]
#[ignore = "needs pytest and pytest-dependency"]
fn a_skip_fails_the_run_only_if_it_is_new_and_for_want_of_another_test() {
    let tests = "done = []
@pytest.mark.dependency()
def test_pay(): done.append(note('pay'))
@pytest.mark.dependency(depends=['test_pay'])
def test_refund(): pass
@pytest.mark.dependency(depends=['test_absent'])
def test_never(): pass
def test_by_hand():
    if not done: pytest.skip('needs test_pay')
def test_module(): pytest.importorskip('shop')
";
    let dir = project(&[("test_a.py", tests)]);
    dir.ok("collect pytest");
    plan_of(&dir, &["test_a.py::test_by_hand"]);
    dir.run("run pytest plan.json")
        .exits(1)
        .says("for want of another test");

    dir.replace("test_a.py", "skip('shop')", "skip('absent')");
    plan_of(&dir, &["test_a.py::test_never", "test_a.py::test_module"]);
    dir.ok("run pytest plan.json");

    plan_of(&dir, &["test_a.py::test_refund"]);
    dir.replace("test_a.py", "def test_pay", "def test_renamed");
    dir.run("run pytest plan.json")
        .exits(1)
        .says("for want of another test: test_a.py::test_refund");
}

#[test]
#[ignore = "needs pytest"]
fn cases_with_unsteady_ids_run_once_over_the_shards() {
    let tests = "import uuid
@pytest.mark.parametrize('key', [str(uuid.uuid4()), str(time.time()), repr(object())], ids=str)
def test_key(key): note('key')
@pytest.mark.parametrize('case', [{'word': word} for word in set('abcdef')])
def test_word(case): note(case['word'])
class Case:
    def __init__(self, word): self.word = word
@pytest.mark.parametrize('case', list({Case(word) for word in 'ghij'}))
def test_object(case): note(case.word)
";
    let shuffled = "import random
@pytest.mark.parametrize('case', random.sample([['k'], ['l'], ['m'], ['n']], 4))
def test(case): note(case[0])
";
    let dir = project(&[("test_a.py", tests), ("test_ab.py", shuffled)]);
    dir.ok("collect pytest");
    dir.ok("rank --shards 3 --format json -o plan.json");
    assert_eq!(
        notes_over_shards(&dir, 3).concat(),
        "abcdefghijkkeykeykeylmn"
    );
}

#[test]
#[ignore = "needs pytest, pytest-dependency, pytest-order and pytest-xdist"]
fn a_plan_from_times_alone_runs_tied_tests_once_and_together() {
    let tests = "import random
done = set()
def after(earlier, word):
    assert done.issuperset(earlier)
    done.add(word)
    note(word)
@pytest.mark.dependency()
def test_a(): after('', 'a')
@pytest.mark.dependency(depends=['test_a'])
def test_b(): after('a', 'b')
@pytest.mark.order(after='test_c')
def test_d(): after('c', 'd')
def test_c(): after('', 'c')
@pytest.mark.xdist_group('db')
def test_e(): after('', 'e')
@pytest.mark.xdist_group('db')
def test_f(): after('e', 'f')
@pytest.mark.parametrize('word', random.sample('ghijkl', 6), ids=range(6))
def test_drawn(word): note(word)
";
    let dir = project(&[("test_a.py", tests)]);
    dir.plan(&["test_a.py::test_a"], &[])
        .ok("run pytest plan.json --save-results times.csv");
    dir.ok("rank --results times.csv --shards 12 --format json -o plan.json");
    assert_eq!(notes_over_shards(&dir, 12).concat(), "abcdefghijkl");
}

#[test]
#[ignore = "needs pytest"]
fn a_retry_counts_though_its_plugin_reports_only_the_last_try() {
    let retrying = "from _pytest.runner import runtestprotocol
def pytest_runtest_protocol(item, nextitem):
    runtestprotocol(item, log=False, nextitem=nextitem)
    item._initrequest()
    return bool(runtestprotocol(item, nextitem=nextitem))
";
    let tests = "tries = []
def test_a():
    tries.append(1)
    assert tries == [1, 1]
def test_b(): pass
";
    let dir = project(&[("conftest.py", retrying), ("test_a.py", tests)]);
    dir.plan(&["test_a.py::test_a"], &[])
        .ok("run pytest plan.json --save-results ran.csv");
    let table = String::from_utf8(dir.read("ran.csv")).unwrap();
    let outcomes = Vec::from_iter(table.lines().filter_map(|row| row.rsplit(',').next()));
    assert_eq!(outcomes, ["status", "flaky", "passed"]);
}

#[test]
#[ignore = "needs pytest and pytest-xdist"]
fn a_group_of_xdist_keeps_its_names_and_shares_a_shard() {
    let grouped = "@pytest.mark.xdist_group('db')\ndef test_1(): note('db')\n";
    let tests = format!(
        "{grouped}{}def test_3(): note('free')\n",
        grouped.replace("_1", "_2")
    );
    let dir = project(&[("test_a.py", &tests)]);
    dir.replace("pytest.ini", "\n", "\naddopts = -n 2 --dist loadgroup\n");
    dir.ok("collect pytest");
    assert!(!dir.names("rank").contains('@'));

    dir.ok("rank --shards 2 --format json -o plan.json");
    dir.write(
        "test_new.py",
        format!("import pytest\nfrom shop import note\n{grouped}"),
    );
    let mut shards =
        [0, 1].map(|shard| notes(&dir, &format!("run pytest plan.json --shard {shard}")));
    shards.sort();
    assert_eq!(shards, ["db db db", "free"]);
}

#[test]
#[ignore = "needs pytest, pytest-cov and pytest-xdist"]
fn a_coverage_threshold_holds_only_for_the_whole_suite() {
    let dir = project(&[(
        "test_a.py",
        "def test_1(): note(1)\ndef test_2(): note(2)\n",
    )]);
    dir.write(".coveragerc", "[report]\nfail_under = 99\n");
    for options in ["--cov=shop", "--cov=shop --cov-fail-under=100 -n 1"] {
        let run = || {
            Ran::of(
                dir.command("run pytest plan.json")
                    .env("PYTEST_ADDOPTS", options),
            )
        };
        dir.plan(&["test_a.py::test_1"], &["test_a.py::test_2"]);
        run().exits(0);
        dir.plan(&["test_a.py::test_1", "test_a.py::test_2"], &[]);
        run().exits(1);
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_file_is_loaded_only_if_it_may_hold_a_test_to_run() {
    let from_data = "import os, pathlib, words
CASES = words.ALL + os.listdir('data') + pathlib.Path('cases').read_text().split() + os.getenv('MORE', '').split()
LOADED = note('computed')
try: open(b'\\xff')
except OSError: pass
@pytest.mark.parametrize('word', CASES)
def test(word): note(word)
";
    let dir = project(&[
        ("test_planned.py", "def test(): note('planned')\n"),
        (
            "test_plain.py",
            "LOADED = note('plain')\n@pytest.mark.parametrize('n', range(2))\ndef test(n): note(n)\n",
        ),
        ("test_computed.py", from_data),
        ("words.py", "ALL = ['a']\n"),
    ]);
    // A file that is written while the tests load would count as one of their inputs.
    dir.write("shop.py", "def note(word):\n    print('<', word, '>')\n");
    dir.write("data/b", "").write("cases", "c");
    dir.ok("collect pytest");
    plan_of(&dir, &["test_planned.py::test"]);

    let seen = |flags: &str, more: Option<&str>| {
        let mut command = dir.command(&format!("run pytest plan.json -- -qs {flags}"));
        command.envs(more.map(|more| ("MORE", more)));
        let output = Ran::of(&mut command).exits(0).stdout;
        let words = output
            .split("< ")
            .skip(1)
            .map(|rest| rest.split(' ').next().unwrap());
        words.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(seen("", None), "planned");
    assert_eq!(seen("--ctsel-load-all", None), "computed plain planned");
    assert_eq!(seen("", Some("d")), "computed planned d");
    for (file, old, new, expected) in [
        ("words.py", "'a'", "'a', 'e'", "computed planned e"),
        ("cases", "c", "c f", "computed planned f"),
        ("test_plain.py", "(2)", "(3)", "computed plain planned 2"),
    ] {
        dir.replace(file, old, new);
        assert_eq!(seen("", None), expected);
        dir.replace(file, new, old);
    }
    dir.write("data/g", "");
    assert_eq!(seen("", None), "computed planned g");
    dir.write("conftest.py", "");
    assert_eq!(seen("", None), "computed plain planned g");
}

#[test]
#[ignore = "needs pytest"]
fn a_file_is_loaded_if_its_tests_may_depend_on_what_no_digest_covers() {
    let cases = "@pytest.mark.parametrize('n', range(1 + MORE))\ndef test(n): note(f'new{n}')\n";
    let with = |more: &str| format!("import os, pathlib, glob\nMORE = {more}\n{cases}");
    let askers = [
        with("os.path.exists('flag/a/on')"),
        with("pathlib.Path('flag/a/on').is_file()"),
        with("len(glob.glob('flag/*/on'))"),
        with("os.access('flag/a/on', os.R_OK)"),
        with("os.stat('flag/a').st_mtime > 1"),
        with("os.system('test ! -e flag/a/on') != 0"),
    ];
    let helper = "import os\ndef ask():\n    return os.path.isfile('flag/a/on')\nMORE = ask()\n";
    let through_helper = format!("from helper import MORE\n{cases}");

    for asker in askers.iter().chain([&through_helper]) {
        let planned = "def test(): note('planned')\n";
        let dir = project(&[("test_a.py", planned), ("test_b.py", asker)]);
        dir.write("helper.py", helper).write("flag/a/off", "");
        let folder = std::fs::File::open(dir.path("flag/a")).unwrap();
        folder.set_modified(std::time::UNIX_EPOCH).unwrap();
        dir.ok("collect pytest");
        plan_of(&dir, &["test_a.py::test"]);
        dir.write("flag/a/on", "");
        assert_eq!(
            notes(&dir, "run pytest plan.json"),
            "planned new1",
            "{asker}"
        );
    }
}

const REGISTRY: &str = "HANDLERS = {}
LIMIT = 1
def register(handler):
    HANDLERS[handler.__name__] = handler
    return handler
class Base:
    pass
def kinds():
    return Base.__subclasses__()
";

#[test]
#[ignore = "needs pytest"]
fn a_file_is_loaded_if_others_may_rely_on_its_import() {
    // What a file does as it is loaded, and what a test in another then finds.
    let effects = [
        ("@app.register\ndef one(): pass", "app.HANDLERS['one']"),
        ("import app.plugin", "app.HANDLERS['two']"),
        ("import app.plain", "app.plain.VALUE"),
        ("import xml.dom.minidom", "xml.dom.minidom.Node"),
        ("open('made', 'w').close()", "os.remove('made') is None"),
        ("app.LIMIT = 2", "app.LIMIT == 2"),
        ("class Kind(app.Base): pass", "app.kinds()"),
        ("os.environ.setdefault('MODE', 'x')", "os.environ['MODE']"),
        ("sys.path.append('extra')", "__import__('far')"),
        (
            "log = logging.getLogger('a')\nlog.setLevel(7)",
            "logging.getLogger('a').level == 7",
        ),
        (
            "decimal.getcontext().prec = 3",
            "decimal.getcontext().prec == 3",
        ),
        ("import setup_helper", "sys.getrecursionlimit() == 4321"),
    ];
    let imports = "import app, decimal, logging, os, sys, xml\n";
    let idle = format!(
        "{imports}print('<idle>')\nOWN = []\nOWN.append(app.LIMIT)\nclass T(unittest.IsolatedAsyncioTestCase):\n    def test(self): pass\n"
    );
    let dir = project(&[("test_0.py", &idle), ("test_idle.py", &idle)]);
    dir.write("app/__init__.py", REGISTRY)
        .write(
            "app/plugin.py",
            "import app\n@app.register\ndef two(): pass\n",
        )
        .write("app/plain.py", "VALUE = 1\n")
        .write(
            "setup_helper.py",
            "import sys\nsys.setrecursionlimit(4321)\n",
        )
        .write("extra/far.py", "")
        .write("sub/near.py", "")
        .write("sub/test_sub.py", "def test(): pass\n");

    let mut relying = format!("{imports}import near\ndef test():\n");
    for (number, (effect, check)) in effects.iter().enumerate() {
        let text = format!("{imports}{effect}\ndef test(): pass\n");
        dir.write(&format!("test_effect_{number}.py"), text);
        relying.push_str(&format!("    assert {check}\n"));
    }
    dir.write("test_z.py", relying).ok("collect pytest");
    plan_of(&dir, &["test_z.py::test"]);
    let output = dir.ok("run pytest plan.json -- -s").stdout;
    assert!(
        output.contains("1 passed") && !output.contains("<idle>"),
        "{output}"
    );
}

#[test]
#[ignore = "needs pytest"]
fn a_file_that_every_run_loads_is_part_of_every_plans_cost() {
    let slow = "import os\ntime.sleep(0.5)\nos.environ['MODE'] = 'x'\ndef test(): pass\n";
    let quick = "def test(): note(1)\n";
    let dir = project(&[("test_a.py", slow), ("test_b.py", quick)]);
    dir.ok("collect pytest");
    let plan = dir.json("select --budget 60s");
    assert_eq!(plan["tests"][0]["name"], "test_b.py::test");
    assert!(plan["shard_seconds"][0].as_f64().unwrap() > 0.5, "{plan}");
}

#[test]
#[ignore = "needs pytest"]
fn what_the_first_test_pays_for_all_is_a_set_up_of_each() {
    let cached = "import functools\n@functools.cache\ndef model(): time.sleep(0.5)\n";
    for (user, other_file) in [
        ("import heavy", ""),
        ("import heavy", "import heavy\ndef test(): pass\n"),
        ("__import__('cached').model()", ""),
    ] {
        let tests = format!("@pytest.mark.parametrize('n', range(3))\ndef test(n):\n    {user}\n");
        let dir = project(&[
            ("heavy.py", "time.sleep(0.5)"),
            ("cached.py", cached),
            ("test_a.py", &tests),
            ("test_b.py", other_file),
            ("test_c.py", "def test(): note(1)\n"),
        ]);
        dir.ok("collect pytest");
        assert_eq!(
            dir.names("select --budget 0.4s"),
            "test_c.py::test",
            "{user}"
        );
        // All three cases together pay for it once.
        let plan = dir.json("select --budget 0.9s --always test_a.py::*");
        assert!(plan["shard_seconds"][0].as_f64().unwrap() < 0.9, "{user}");
    }
}

#[test]
#[ignore = "needs pytest and pytest-rerunfailures"]
fn one_start_lists_and_runs_and_a_retry_that_passes_is_flaky() {
    let test = "tries = []\n@pytest.mark.flaky(reruns=1)\ndef test():\n    tries.append(1)\n    assert tries == [1, 1]\n";
    let dir = project(&[("conftest.py", "note('start')"), ("test_a.py", test)]);
    dir.plan(&["test_a.py::test"], &[]);
    assert_eq!(
        notes(&dir, "run pytest plan.json --save-results ran.csv"),
        "start"
    );
    assert!(dir.read("ran.csv").ends_with(b",flaky\n"));

    dir.plan(&[], &["test_a.py::test"])
        .ok("run pytest plan.json")
        .says("nothing to run");
    dir.plan(&["test_a.py::gone"], &["test_a.py::test"])
        .run("run pytest plan.json")
        .exits(1);
    let foreign = dir.plan(&["other"], &[]).run("run pytest plan.json");
    foreign.exits(2).says("none that the plan knows");
}
