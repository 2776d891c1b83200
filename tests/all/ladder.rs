//! The rung that each kind of edit takes, in each language.
//!
//! A comment such as `@a b` says which tests hit its line, and `@` alone that none does. Every test
//! loads every file, but for `far`. So `check`, the quickest, is selected alone where a file need only
//! load, and `other` is selected only with all the loaders.

use ctsel::{Change, CoverageBuilder, Index, Options, Plan, Rules, Rung};
use ctsel_core::index::inputs::{Input, Inputs, Step};
use ctsel_core::index::{Place, SharedRun};

use crate::common::Dir;

pub const LOADERS: &str = "a b check other";
pub const EVERYTHING: &str = "a b check far other";

pub struct Project {
    pub dir: Dir,
    pub index: Index,
}

impl Project {
    /// As lcov from elsewhere gives it.
    pub fn plain(files: &[(&str, &str)]) -> Self {
        let dir = Dir::new();
        let builder = CoverageBuilder::default();
        let mut missed = Vec::new();
        for &(path, text) in files {
            dir.write(path, text);
            for (line, number) in text.lines().zip(1..) {
                let mark = line.rsplit_once("# @").or(line.rsplit_once("// @"));
                let Some((_, tests)) = mark else { continue };
                missed.push((path, number));
                for test in tests.split_whitespace() {
                    builder.add(test, [(path, [number])]);
                }
            }
        }
        for test in EVERYTHING.split(' ') {
            builder.add(test, [("far.txt", [1])]);
        }
        dir.write("far.txt", "");
        let mut index = Index::from(builder.finish());
        for (path, line) in missed {
            index.marks.missed.add(path.as_bytes(), [line]);
        }
        dir.write("times.csv", "a,2\nb,2\ncheck,1\nfar,2\nother,2\n");
        index.save(dir.path("lines.idx")).unwrap();
        let inputs =
            ctsel::Inputs::new([dir.path("lines.idx")]).with_results(dir.path("times.csv"));
        let index = inputs.read(&()).unwrap().index;
        Self { dir, index }
    }

    /// As `collect` gives it, with these inputs besides the sources.
    pub fn recorded(files: &[(&str, &str)], inputs: &[(&str, Input)]) -> Self {
        let step = |tests: &str, inputs| Step {
            tests: tests.split(' ').map(String::from).collect(),
            inputs,
        };
        let sources = files.iter().map(|(path, _)| Input::Source((*path).into()));
        let mut steps = vec![step(LOADERS, sources.collect()), step("far", Vec::new())];
        steps.extend(
            inputs
                .iter()
                .map(|(tests, input)| step(tests, vec![input.clone()])),
        );
        let mut project = Self::plain(files);
        project.index.inputs = Inputs::of_steps(steps);
        project
    }

    /// With no `old` the file is new, and with no `new` it is deleted.
    pub fn plan_of(&self, path: &str, old: Option<&str>, new: Option<&str>) -> Plan {
        let name = |side: Option<&str>, start| {
            side.map_or("/dev/null".into(), |_| format!("{start}/{path}"))
        };
        let patch = diffy::DiffOptions::new()
            .set_original_filename(name(old, "a"))
            .set_modified_filename(name(new, "b"))
            .create_patch(old.unwrap_or_default(), new.unwrap_or_default())
            .to_string();
        self.dir.write("d.diff", patch);
        let root = self.dir.path("");
        let change = Change::from_diff(self.dir.path("d.diff"), &self.index, Some(&root)).unwrap();
        ctsel::select_changed(
            &self.index,
            &change,
            &Rules::default(),
            None,
            &Options::default(),
        )
        .unwrap()
    }

    fn plan(&self, path: &str, old: &str, new: &str) -> Plan {
        let text = String::from_utf8(self.dir.read(path)).unwrap();
        assert!(text.contains(old), "{old}");
        self.plan_of(path, Some(&text), Some(&text.replacen(old, new, 1)))
    }

    /// Each row is some old text, its replacement, and the tests that this selects.
    #[track_caller]
    pub fn expect(&self, path: &str, rows: &[(&str, &str, &str)]) {
        let mut wrong = Vec::new();
        for (old, new, expected) in rows {
            let plan = self.plan(path, old, new);
            if names(&plan) != *expected {
                let chains = Vec::from_iter(plan.tests.iter().map(|test| &test.chain));
                wrong.push(format!(
                    "{new:?}: {:?}, not {expected:?}: {chains:?}",
                    names(&plan)
                ));
            }
        }
        assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    }
}

fn names(plan: &Plan) -> String {
    let mut names = Vec::from_iter(plan.tests.iter().map(|test| test.name.as_str()));
    names.sort();
    names.join(" ")
}

const RATES: &str = r#"import math
from typing import Any

RATE = 5
DOUBLE = RATE * 2
TEXT = """
# no comment
"""


def fee(amount, extra=0):
    """The fee."""
    if amount:  # @a b
        return amount * RATE  # @a
    elif extra:  # @b
        return len(TEXT)  # @
    return math.floor(extra)  # @b


def describe():
    return fee.__doc__  # @other


class Cart:
    LIMIT = 3

    def total(self):
        return 1  # @b
"#;
const SHOP: &str = "from rates import DOUBLE as TWICE, Cart


def price():
    return TWICE  # @b


def cart():
    return Cart()  # @b
";

fn python() -> Project {
    Project::recorded(
        &[
            ("rates.py", RATES),
            ("shop.py", SHOP),
            ("tests/main.py", "import shop\n"),
        ],
        &[],
    )
}

#[test]
fn an_edit_of_a_python_function_takes_the_tests_that_come_to_it() {
    python().expect(
        "rates.py",
        &[
            ("import math\n", "# A comment.\n\nimport  math\n", ""),
            ("amount * RATE", "amount + RATE", "a"),
            ("elif extra", "elif not extra", "b"),
            ("    return math", "    print(extra)\n    return math", "b"),
            (
                "    elif extra",
                "    elif extra > 5:\n        pass\n    elif extra",
                "b",
            ),
            ("len(TEXT)", "0", "b"),
            ("    return math", "    other = 1\n    return math", "b"),
            ("    return math", "    RATE = 1\n    return math", "a b"),
            ("    return math", "    yield 1\n    return math", "a b"),
            ("extra=0", "extra=1", "a b other"),
            ("The fee.", "A fee.", "other"),
            ("def total(self):", "def total(self) -> Any:", "other"),
            ("amount * RATE", "amount * (", LOADERS),
        ],
    );
}

#[test]
fn a_python_name_is_followed_to_its_uses() {
    python().expect(
        "rates.py",
        &[
            ("RATE = 5", "RATE = 6", "a b"),
            ("RATE * 2", "RATE * 3", "b"),
            ("# no comment", "# text", "b"),
            ("# no comment", "# no comment ", "b"),
            ("import math", "import cmath as math", "b"),
            ("import math\n", "import math\nimport os\n", "check"),
            (
                "class Cart",
                "def unused():\n    pass\n\n\nclass Cart",
                "check",
            ),
            (
                "class Cart",
                "def len(text):\n    pass\n\n\nclass Cart",
                "b",
            ),
            ("LIMIT = 3", "LIMIT = 4", "b"),
            (
                "    def total",
                "    def __bool__(self):\n        return False\n\n    def total",
                "b",
            ),
            (
                "    def total",
                "    def _help(self):\n        pass\n\n    def total",
                "check",
            ),
        ],
    );
}

#[test]
fn what_python_names_do_not_show_takes_all_who_load_the_file() {
    python().expect(
        "rates.py",
        &[
            ("class Cart", "print(1)\n\n\nclass Cart", LOADERS),
            (
                "class Cart",
                "@app.route('/')\ndef page():\n    pass\n\n\nclass Cart",
                LOADERS,
            ),
            (
                "class Cart",
                "class Row(Model):\n    pass\n\n\nclass Cart",
                LOADERS,
            ),
            (
                "class Cart",
                "HOOK = register(fee)\n\n\nclass Cart",
                LOADERS,
            ),
            ("import math\n", "import math\nimport patches\n", LOADERS),
            (
                "import math\n",
                "import math\nfrom cmath import *\n",
                LOADERS,
            ),
            ("DOUBLE = RATE * 2\n", "", LOADERS),
        ],
    );
}

#[test]
fn a_name_is_followed_through_stars_and_modules_that_are_handed_on() {
    let user = "import rates\nimport everything as all\n\ndef one():\n    return all.RATE  # @a\n\n\
        def two(name):\n    return getattr(rates, name)  # @b\n\ndef three(own):\n    return own.RATE  # @other\n";
    let files = [
        ("rates.py", "RATE = 5\n"),
        ("everything.py", "from rates import *\n"),
        ("tests/user.py", user),
    ];
    Project::recorded(&files, &[]).expect("rates.py", &[("5", "6", "a b")]);

    // Only a library reads a module that nothing imports.
    let settings = Project::recorded(&[("settings.py", "DEBUG = True\n")], &[]);
    settings.expect("settings.py", &[("True", "False", LOADERS)]);
}

#[test]
fn a_reason_gives_the_chain_and_the_rung() {
    let plan = python().plan("rates.py", "RATE = 5", "RATE = 6");
    let test = plan.tests.iter().find(|test| test.name == "a").unwrap();
    assert_eq!(test.cause.as_deref(), Some("rates.py:4"));
    assert_eq!(
        test.chain.as_deref(),
        Some("RATE changed; fee() uses it; the test runs fee()")
    );
    assert_eq!(test.rung, Some(Rung::Uses));
}

#[test]
fn an_edit_that_may_leave_other_state_behind_selects_those_who_read_it() {
    let hooks = "HOOKS = []\n\ndef unhook(hook):\n    HOOKS.remove(hook)  # @a\n\n\
        def count():\n    return len(HOOKS)  # @b\n\ndef name(text):\n    return text  # @other\n";
    let test =
        "from hooks import unhook\n\ndef helper():\n    print(1)  # @a\n    unhook(1)  # @a\n";
    let project = Project::recorded(&[("hooks.py", hooks), ("tests/help.py", test)], &[]);
    let rows = [
        ("HOOKS.remove(hook)", "pass", "a b"),
        ("return text", "HOOKS.append(text)", "a b other"),
    ];
    project.expect("hooks.py", &rows);
    project.expect(
        "tests/help.py",
        &[("unhook(1)", "pass", "a b"), ("print(1)", "print(2)", "a")],
    );

    let go = "package p\nvar on bool\nfunc Off() { // @a\n\ton = false // @a\n}\nfunc On() bool { // @b\n\treturn on // @b\n}\n";
    Project::recorded(&[("p.go", go)], &[]).expect("p.go", &[("false", "true", "a b")]);
}

#[test]
fn code_that_ran_once_selects_its_users() {
    let mut project = Project::recorded(&[("rates.py", "def load():\n    return 5  # @a\n")], &[]);
    let mut run = SharedRun::default();
    run.lines.add(b"rates.py", [2]);
    run.users = vec!["b".into()];
    project.index.add_shared_runs(&[run]);
    project.expect("rates.py", &[("5", "6", "a b")]);
}

#[test]
fn without_inputs_a_function_is_followed_to_where_it_may_run_once() {
    let callee = "def load():\n    return 5  # @a\n\n";
    for (caller, tests) in [
        (
            "TABLE = [load()]\n\ndef rate():\n    return TABLE  # @b\n",
            EVERYTHING,
        ),
        (
            "@cached(\n    cache={},\n)\ndef kept():\n    return load()  # @a\n\ndef rate():\n    return kept()  # @a b\n",
            "a b",
        ),
        (
            "_memo = {}\n\ndef rate():\n    if not _memo:  # @a b\n        _memo[1] = load()  # @a\n",
            "a b",
        ),
        (
            "def rate(flag):\n    if flag:  # @a b\n        return load()  # @a\n",
            "a",
        ),
    ] {
        Project::plain(&[("rates.py", &format!("{callee}{caller}"))])
            .expect("rates.py", &[("5", "6", tests)]);
    }
}

#[test]
fn a_file_selects_those_who_read_list_or_look_for_it() {
    let project = Project::recorded(
        &[("a.py", "def f():\n    return 1  # @a\n")],
        &[
            ("b", Input::Read("docs/page.md".into())),
            ("far", Input::Read("a.py".into())),
            ("a", Input::Listed("data".into())),
            ("other", Input::Sought("json".into())),
            ("a b", Input::Settings("pytest.ini".into())),
        ],
    );
    project.dir.write("data/old/one.txt", "1\n");
    let edited = |path| names(&project.plan_of(path, Some("1\n"), Some("2\n")));
    let added = |path| names(&project.plan_of(path, None, Some("1\n")));
    assert_eq!(
        ["docs/page.md", "data/x.txt", "Makefile", "pytest.ini"].map(edited),
        ["b", "", "", "a b"]
    );
    assert_eq!(
        ["data/x.txt", "data/new/x.txt", "data/old/x.txt", "json.py"].map(added),
        ["a", "a", "", "other"]
    );
    assert_eq!(
        names(&project.plan_of("docs/page.md", Some("1\n"), None)),
        "b"
    );
    project.expect("a.py", &[("def f", "# A comment.\ndef f", "far")]);
}

#[test]
fn a_test_that_was_not_seen_whole_is_selected_by_all_that_it_may_depend_on() {
    let project = Project::recorded(
        &[("a.py", "def f():\n    return 1  # @a\n")],
        &[
            ("b", Input::UnseenLines),
            ("other", Input::UnseenReads),
            ("far", Input::Anything),
        ],
    );
    project.expect("a.py", &[("1", "2", "a b far")]);
    assert_eq!(
        names(&project.plan_of("data.json", None, Some("1\n"))),
        "far other"
    );
}

const C: &str = "#include \"lib.h\"
static int limit = 3;
int square(int x) { return x * x; } // @a

#define CLAMP(v) \\
  if (v > 100) v = 100;

int clamp(int v) { // @a b
  static int calls = 0;
  switch (v) { // @a b
  case 1: // @a
    return limit; // @a
  }
  CLAMP(v); // @b
  return v; // @b
}

int odd(int v) { // @a other
  if (v) // @a other
    { return 1 $ 2; } // @a
  return 7; // @other
}
";

#[test]
fn each_edit_of_c_takes_its_rung() {
    Project::recorded(&[("lib.c", C)], &[]).expect(
        "lib.c",
        &[
            ("int clamp", "/* A comment. */\nint clamp", ""),
            ("return v;", "return v + 1;", "b"),
            ("case 1", "case 2", "a b"),
            ("calls = 0", "calls = 1", "a b"),
            ("limit = 3", "limit = 4", "a"),
            (
                "int clamp",
                "int unused(void) { return 0; }\nint clamp",
                "check",
            ),
            ("v = 100", "v = 99", LOADERS),
            ("lib.h", "other.h", LOADERS),
            ("int clamp", "struct point { int x; };\nint clamp", LOADERS),
            ("  return v;", "#define limit 9\n  return v;", LOADERS),
            // The grammar cannot read this function, so no less than all of it counts.
            ("return 7", "return 8", "a other"),
        ],
    );
}

const CPP: &str = "constexpr int
twice(int n) {
  return 2 * n; // @a
}
int slots() {
  return sizeof(char[twice(4)]); // @b
}
static int width(const void *) { return 8; } // @b
static int width(char *) { return 1; } // @a
int label(const char *text) {
  return width(text); // @b
}
struct Box {
  int size() {
    return 4; // @a
  }
};
";

#[test]
fn each_edit_of_cpp_takes_its_rung() {
    let rows = [
        ("2 * n", "3 * n", "a b"),
        ("width(char", "width(const char", "a b"),
        ("return 4", "return 5", "a"),
    ];
    let project = Project::recorded(&[("lib.cc", CPP)], &[]);
    project.expect("lib.cc", &rows);
    project.expect(
        "lib.cc",
        &[
            ("  int size", "  ~Box() {}\n  int size", LOADERS),
            (
                "int slots",
                "bool operator==(Box, Box) { return true; }\nint slots",
                LOADERS,
            ),
        ],
    );
    Project::plain(&[("lib.cc", CPP)]).expect("lib.cc", &rows);
}

const GO: &str = "package shop

import \"strings\"

const tick = \"`\"

const banner = `
// Generated.
`

const (
\tLow = iota
\tHigh
)

type Cart struct{ size int }

func Header() string { // @a
\treturn banner // @a
}

func Level(z int) int { // @a b
\tswitch z { // @a b
\tcase 2: // @b
\t\treturn High // @b
\t}
\treturn len(strings.Fields(\"\")) // @a
}

func New() *Cart { // @other
\treturn nil // @other
}
";

#[test]
fn each_edit_of_go_takes_its_rung() {
    let project = Project::recorded(&[("shop/a.go", GO)], &[]);
    project.expect(
        "shop/a.go",
        &[
            ("func Header", "// Header is a comment.\nfunc Header", ""),
            ("// Generated.", "// By hand.", "a"),
            ("\tLow = iota\n", "\tLow = iota\n\tMiddle\n", "b"),
            ("return High", "return Low", "b"),
            (
                "import \"strings\"",
                "import \"strings\"\nimport \"app/plug\"",
                LOADERS,
            ),
            ("func New", "var nil *Cart\n\nfunc New", "other"),
            ("case 2", "case 2, 3", "a b"),
            ("size int", "size uint", "other"),
            (
                "func New",
                "func (Cart) String() string { return \"\" }\n\nfunc New",
                "other",
            ),
            ("func New", "func (Cart) count() {}\n\nfunc New", "check"),
            (
                "import \"strings\"",
                "import (\n\t\"fmt\"\n\t\"strings\"\n)",
                "check",
            ),
            (
                "import \"strings\"",
                "import \"strings\"\nimport _ \"image/png\"",
                LOADERS,
            ),
            ("func New", "func init() { panic(1) }\n\nfunc New", LOADERS),
            ("package shop", "//go:build linux\n\npackage shop", LOADERS),
        ],
    );
    let added = |text| names(&project.plan_of("shop/b.go", None, Some(text)));
    assert_eq!(
        added("package shop\n\nfunc len(any) int { return 0 }\n"),
        "a"
    );
    assert_eq!(added("package shop\n\nfunc init() {}\n"), LOADERS);
    let unlinked = project.plan_of(
        "demo/main.go",
        None,
        Some("package main\n\nvar banner = 1\n"),
    );
    assert_eq!(names(&unlinked), "");
}

#[test]
fn go_is_known_by_signatures_and_not_by_names_alone() {
    let source = "package p\ntype Busy struct{}\ntype temp interface{ retry() }\nfunc (Busy) retry() {}\n\
        func Is(e any) { // @a\n\t_ = e.(temp) // @a\n}\n\
        func Dial() { // @b\n\tTestLink() // @b\n}\nfunc TestLink() {} // @\n";
    let rows = [
        ("(Busy) retry", "(*Busy) retry", "a"),
        ("func TestLink() {}", "", "b"),
    ];
    Project::recorded(&[("p.go", source)], &[]).expect("p.go", &rows);
}

#[test]
fn a_test_that_moves_to_another_file_is_selected() {
    let test = "package p\nfunc Test(t *testing.T) {}\nfunc TestB(t *testing.T) {\n\tTest(t)\n}\n";
    let mut project = Project::recorded(&[("p_test.go", test)], &[]);
    project
        .index
        .coverage
        .add_tests(&["p::Test".into(), "p::TestB".into()]);
    let sources = vec![Input::Source("p_test.go".into())];
    let tests = project.index.coverage.tests.clone();
    for name in &tests {
        let file = Some("p_test.go".into());
        project.index.origin.places.insert(
            name.clone(),
            Place {
                file,
                ..Place::default()
            },
        );
    }
    project.index.inputs = Inputs::of_steps(vec![Step {
        tests,
        inputs: sources,
    }]);
    let rows = [
        (
            "func TestB(t *testing.T) {\n\tTest(t)\n}\n",
            "",
            "check p::TestB",
        ),
        ("T) {}", "T) { t.Fail() }", "p::Test p::TestB"),
    ];
    project.expect("p_test.go", &rows);
}

const RUST: &str = "use std::cmp::max;

const SIZE: usize = twice(2);

const fn twice(n: usize) -> usize { // @a
    n * 2 // @a
}

macro_rules! percent {
    ($x:expr) => { $x / 100 };
}

/// A box.
pub struct Parcel(u8);

impl Parcel {
    fn fee(&self, z: u8) -> usize { // @a b
        match z { // @a b
            2 => percent!(20), // @a
            _ => SIZE, // @b
        }
    }
}

fn label(z: usize) -> String { // @other
    format!(\"{SIZE}{}\", max(twice(z), 1)) // @other
}
";

#[test]
fn each_edit_of_rust_takes_its_rung() {
    Project::recorded(&[("src/lib.rs", RUST)], &[]).expect(
        "src/lib.rs",
        &[
            ("/// A box.", "/// A parcel.", ""),
            ("percent!(20)", "percent!(21)", "a"),
            ("2 =>", "2 | 3 =>", "a b"),
            ("/ 100", "/ 10", "a"),
            ("twice(2)", "twice(3)", "b other"),
            ("n * 2", "n * 3", "a b other"),
            ("cmp::max", "cmp::min as max", "other"),
            ("    fn fee", "    #[inline]\n    fn fee", "check"),
            ("Parcel(u8)", "Parcel(u16)", "a b"),
            (
                "fn label",
                "impl Drop for Parcel { fn drop(&mut self) {} }\nfn label",
                "a b",
            ),
            ("fn label", "impl<T> Tax for T {}\nfn label", LOADERS),
            ("fn label", "#[test]\nfn new() {}\nfn label", "check"),
        ],
    );
}

const JAVA: &str = "package p;
class Rates {
    static final int LOW = 7;
    static final int[] TABLE = build();
    static int[] build() {
        return new int[] {19}; // @a
    }
    static int of(int kind) {
        if (kind > 0) { // @a b
            return TABLE[kind]; // @b
        }
        return 0; // @a
    }
}
";

#[test]
fn each_edit_of_java_takes_its_rung() {
    let user = (
        "Far.java",
        "class Far {\n    int low() {\n        return Rates.LOW; // @far\n    }\n}\n",
    );
    let mut project = Project::recorded(
        &[("Rates.java", JAVA)],
        &[("far", Input::Source("Far.java".into()))],
    );
    project.expect(
        "Rates.java",
        &[
            ("class Rates", "/** Rates. */\nclass Rates", ""),
            ("return 0", "return 1", "a b"),
            (
                "    static int of",
                "    private void unused() {}\n    static int of",
                "check",
            ),
            (
                "    static int of",
                "    public String toString() { return null; }\n    static int of",
                LOADERS,
            ),
        ],
    );

    // A constant is copied into classes whose tests never load its own.
    let inputs = project.index.inputs.clone();
    project = Project::plain(&[("Rates.java", JAVA), user]);
    project.expect("Rates.java", &[("{19}", "{20}", EVERYTHING)]);
    project.index.inputs = inputs;
    project.expect("Rates.java", &[("LOW = 7", "LOW = 8", EVERYTHING)]);
}

const TYPESCRIPT: &str = "import { join } from './paths';

const LIMIT = 3;

export interface Options { size: number }

/** Cuts. */
export function cut(text: string, options?: Options) {
  if (options) { // @a b
    return text.slice(LIMIT); // @a
  }
  function inner() {
    return 1; // @
  }
  return join(text); // @b
}
";

#[test]
fn each_edit_of_typescript_takes_its_rung() {
    let user = "const { other: own } = require('../src');\nexports.use = () => {\n  return own(); // @other\n};\n";
    let files = [
        ("src/cut.ts", TYPESCRIPT),
        ("src/index.ts", "export * from './cut';\n"),
        ("tests/user.js", user),
    ];
    Project::recorded(&files, &[]).expect(
        "src/cut.ts",
        &[
            ("Cuts.", "Trims.", ""),
            ("size: number", "size: string", "check"),
            ("text: string", "text: any", "check"),
            ("LIMIT = 3", "LIMIT = 4", "a"),
            ("join(text)", "join(text, 1)", "b"),
            ("{ join }", "{ add as join }", "b"),
            ("  function inner", "  text = '';\n  function inner", "a b"),
            ("  return join", "  var LIMIT = 1;\n  return join", "a b"),
            (
                "const LIMIT",
                "export const other = () => 1;\nconst LIMIT",
                "other",
            ),
            ("const LIMIT", "import './patch';\nconst LIMIT", LOADERS),
            ("const LIMIT", "globalThis.on = true;\nconst LIMIT", LOADERS),
        ],
    );
}

#[test]
fn a_language_with_no_grammar_widens_the_selection() {
    let perl = "sub port {\n    my ($given) = @_; # @a\n    return $given # @a\n        // 80;\n}\n\
        sub host {\n    return 1; # @b\n}\nmy $limit = 3;\n";
    Project::plain(&[("Port.pm", perl)]).expect(
        "Port.pm",
        &[("80", "443", "a b"), ("= 3", "= 4", EVERYTHING)],
    );
    Project::recorded(&[("Port.pm", perl)], &[]).expect("Port.pm", &[("80", "443", LOADERS)]);
}

#[test]
fn code_of_any_depth_is_compared_without_a_crash() {
    let source = format!(
        "int f(void) {{ // @a\n  return {}1{}; // @a\n}}\n",
        "(".repeat(50_000),
        ")".repeat(50_000)
    );
    Project::plain(&[("deep.c", &source)]).expect("deep.c", &[("(1)", "(2)", "a")]);
}
