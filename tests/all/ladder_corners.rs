//! Ways in which a test depends on an edit that neither its lines nor a plain use of a name shows.

use ctsel_core::index::inputs::Input;

use crate::ladder::{EVERYTHING, LOADERS, Project};

/// Each case is some files, and an edit to the first with the tests that it selects.
#[track_caller]
fn expect(files: &[(&str, &str)], old: &str, new: &str, tests: &str) {
    let importer = ("tests/main.py", "import app\nimport user\n");
    Project::recorded(&[files, &[importer]].concat(), &[]).expect(files[0].0, &[(old, new, tests)]);
}

#[test]
fn a_python_constant_is_found_behind_aliases_patterns_and_built_imports() {
    let app = ("app.py", "RED = 1\n");
    for user in [
        "from names import colours\ndef f():\n    return colours.RED  # @a\n",
        "import app\ndef f(x):\n    match x:  # @a\n        case app.RED:  # @a\n            pass\n",
        "def f(name):\n    return import_module(name).RED  # @a\n",
    ] {
        let names = ("names.py", "import app as colours\n");
        expect(&[app, ("user.py", user), names], "1", "2", "a");
    }
}

#[test]
fn a_python_function_counts_for_tests_that_never_enter_it() {
    let class = "class Store:\n    def hook(self):\n        \"\"\"Doc.\"\"\"\n\n    def send(self, to):\n        pass  # @\n";
    let user = (
        "user.py",
        "from app import Store\ndef f():\n    return Store()  # @a\n",
    );
    let mock = (
        "tests/mocks.py",
        "from app import Store\ndef f():\n    return create_autospec(Store)  # @b\n",
    );
    let files = [("app.py", class), user, mock];
    expect(
        &files,
        "Doc.\"\"\"",
        "Doc.\"\"\"\n        raise ValueError",
        "a b",
    );
    expect(
        &files,
        "    def send",
        "    @abstractmethod\n    def send",
        "a b",
    );
    expect(&files, "self, to", "self, to, copy", "b");
    expect(
        &files,
        "    def send",
        "    def test(self):\n        pass\n\n    def send",
        "a b",
    );

    let alias = "Mode = int\ndef go(mode: Mode):\n    pass  # @\ndef modes():\n    return get_type_hints(go)  # @a\n";
    expect(&[("app.py", alias)], "int", "str", "a");
}

#[test]
fn what_may_break_the_loading_of_a_python_file_selects_its_loaders() {
    let table = "def one():\n    pass\ndef two():\n    pass\nA = 1\nB = [one]\n";
    let moved = "def two():\n    pass\nA = 1\nB = [one]\ndef one():\n    pass\n";
    expect(&[("app.py", table)], table, moved, LOADERS);
    let circle = [
        ("app.py", "A = 1\n"),
        ("user.py", "from app import A\nB = 2\n"),
    ];
    expect(&circle, "A = 1", "from user import B\nA = 1", LOADERS);
    let function = "def f():\n    x = 1  # @a\n    return x  # @a\n";
    expect(
        &[("app.py", function)],
        "    return",
        "     return",
        LOADERS,
    );
    let annotated = [
        ("app.py", "class Row:\n    pass\n"),
        ("user.py", "import app\ndef f(x: app.Row):\n    pass\n"),
    ];
    expect(&annotated, "Row", "Line", LOADERS);
    let fixture = "@pytest.fixture\ndef anyio_backend():\n    pass\nA = 1";
    expect(&[("conftest.py", "A = 1\n")], "A = 1", fixture, LOADERS);
}

#[test]
fn a_list_of_exports_passes_a_name_on() {
    let user = (
        "use.js",
        "import { RATE } from './rate';\nfunction f() {\n  return RATE; // @a\n}\n",
    );
    expect(
        &[("rate.js", "const RATE = 5;\nexport { RATE };\n"), user],
        "5",
        "6",
        "a",
    );
}

#[test]
fn the_modules_of_javascript_are_followed_in_each_form() {
    let user = (
        "tests/use.js",
        "const { one } = require('../a.service');\nfunction f() {\n  one(); // @a\n}\n",
    );
    let exports = "const one = 1;\nmodule.exports = { one };\n";
    expect(&[("a.service.js", exports), user], "1", "2", "a");
    expect(
        &[("a.service.js", exports), user],
        "{ one }",
        "{ one, two: 2 }",
        "check",
    );

    let index = ("all.js", "export * as palette from './colours';\n");
    let user = (
        "tests/use.js",
        "import { palette } from '../all';\nfunction f() {\n  keys(palette); // @a\n}\n",
    );
    expect(
        &[("colours.js", "export const RED = 1;\n"), index, user],
        "1",
        "2",
        "a",
    );

    let imports = "import { a } from './one';\nimport { b } from './two';\n";
    let swapped = "import { b } from './two';\nimport { a } from './one';\n";
    let files = [
        ("all.js", imports),
        ("one.js", "globalThis.v = 1;\n"),
        ("two.js", "globalThis.v = 2;\n"),
    ];
    expect(&files, imports, swapped, LOADERS);
}

#[test]
fn what_a_compiler_works_out_or_discards_leaves_no_lines() {
    let template = "template <class T> int width(T x) { // @a b\n  int n = 1; // @a b\n  \
        if constexpr (sizeof(T) > 4) {\n    n += 1; // @b\n  }\n  return n; // @a b\n}\n";
    expect(&[("a.cc", template)], "> 4", "> 2", "a b");
    let operator =
        "constexpr Money operator+(Money a, Money b) {\n  return {a.n + b.n}; // @a\n}\n";
    expect(&[("a.cc", operator)], "a.n + b.n", "a.n - b.n", LOADERS);
    let overloads = "const int kSmall = 1;\nint kind(Box<kSmall> b) {\n  return 1; // @a\n}\n\
        int f() {\n  return kind(box); // @b\n}\n";
    expect(&[("a.cc", overloads)], "= 1", "= 4", "a b");
    let pasted = "static const int limit_low = 3;\nint f(void) {\n  return LIMIT(low); // @a\n}\n";
    expect(&[("a.c", pasted)], "3", "4", LOADERS);
    let flags = "const fn bit(n: u8) -> isize { // @a\n    1 << n // @a\n}\nenum Flag { On = bit(2) }\n\
        fn f() { // @b\n    Flag::On; // @b\n}\n";
    expect(&[("a.rs", flags)], "1 << n", "2 << n", "a b");
}

#[test]
fn a_java_method_may_leave_the_static_of_another_class_changed() {
    let source = "class A {\n  void reset() {\n    Config.strict = false; // @a\n  }\n  \
        boolean read() {\n    return Config.strict; // @b\n  }\n}\n";
    expect(&[("A.java", source)], "false", "true", "a b");
}

#[test]
fn an_import_of_a_module_that_nothing_imported_selects_the_loaders() {
    let source = "const path = require('path');\n";
    expect(&[("a.js", source)], "'path'", "'xpath'", LOADERS);
    expect(&[("a.js", source)], "'path'", "'node:path'", "check");
    expect(
        &[("app.py", "A = 1\n")],
        "A = 1",
        "from absent import B\nA = 1",
        LOADERS,
    );
}

#[test]
fn a_new_class_of_java_may_hide_another_in_its_whole_package() {
    let user = "class Far {\n  void f() {\n    new Error(); // @far\n  }\n}\n";
    let mut project = Project::recorded(
        &[("A.java", "class A {}\n")],
        &[("far", Input::Source("Far.java".into()))],
    );
    let inputs = project.index.inputs;
    project = Project::plain(&[("A.java", "class A {}\n"), ("Far.java", user)]);
    project.index.inputs = inputs;
    project.expect("A.java", &[("{}", "{}\nclass Error {}", EVERYTHING)]);
}

#[test]
fn the_members_of_a_new_type_are_not_followed() {
    let rust = "fn f() { // @a\n    Vec::new(); // @a\n}\n";
    for added in [
        "struct Bag;\nimpl Bag { fn new() {} }\nfn f",
        "#[cfg(test)]\nmod tests {\n    use super::*;\n}\nfn f",
    ] {
        expect(&[("a.rs", rust)], "fn f", added, "check");
    }
}

#[test]
fn with_no_grammar_a_member_beside_a_line_that_ran_cannot_be_placed() {
    for (file, source) in [
        (
            "A.kt",
            "object A {\n    fun one() = 1 // @a\n    var most = 3\n}\n",
        ),
        ("a.rb", "class D # @a\n  RATE = 3 # @a\nend\n"),
    ] {
        Project::plain(&[(file, source)]).expect(file, &[("3", "4", EVERYTHING)]);
    }
}

#[cfg(unix)]
#[test]
fn a_link_that_leads_elsewhere_selects_everything() {
    let project = Project::recorded(&[("a.py", "")], &[]);
    std::os::unix::fs::symlink("v2", project.dir.path("current")).unwrap();
    assert_eq!(
        project
            .plan_of("current", Some("v1\n"), Some("v2\n"))
            .left_out,
        [""; 0]
    );
}
