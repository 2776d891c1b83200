//! Go writes the coverage as `m.Run` ends, so what `TestMain` calls after that leaves no lines.

use std::sync::LazyLock;

use regex::Regex;

/// The parameter's name, and the body. As `gofmt` writes it, that ends with the first brace that is
/// not indented, or on the same line.
static TEST_MAIN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m)^func TestMain\((\w+) \*\w+\.M\)\s*\{(.*\}\s*$|(?s:.*?)(?:^\}|\z))";
    Regex::new(pattern).expect("it is valid")
});

/// A call of the standard library that cannot call back into the project.
static PLAIN_CALL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\bos\.\w+\(").expect("it is valid"));

/// Whether a test file has a `TestMain` that may run the project's code after the tests.
pub(super) fn works_after_tests(source: &str) -> bool {
    let Some(found) = TEST_MAIN.captures(source) else {
        return false;
    };
    let body = PLAIN_CALL.replace_all(&found[2], "os ");
    let Some((before, after)) = body.split_once(&format!("{}.Run()", &found[1])) else {
        // Another function runs the tests.
        return true;
    };
    let start_of_line = before.rsplit('\n').next().unwrap_or_default();
    let defers = before.replace("defer os ", "").contains("defer ");
    defers || start_of_line.contains('(') || after.contains('(')
}

#[test]
fn only_a_call_that_may_follow_the_tests_counts() {
    let works = |body: &str| {
        works_after_tests(&format!(
            "func TestMain(m *testing.M) {{{body}}}\n\nfunc f() {{ g() }}\n"
        ))
    };
    assert!(!works(" os.Exit(m.Run()) "));
    assert!(!works(
        "\n\tsetUp()\n\tcode := m.Run()\n\tos.RemoveAll(dir)\n\tos.Exit(code)\n"
    ));
    assert!(works(
        "\n\tcode := m.Run()\n\tif leaks() {\n\t\tcode = 1\n\t}\n\tos.Exit(code)\n"
    ));
    assert!(works("\n\tdefer db.Close()\n\tm.Run()\n"));
    assert!(works("\n\tos.Exit(check(m.Run()))\n"));
    assert!(works("\n\tos.Exit(suite.Main(m))\n"));
    assert!(!works_after_tests(
        "func TestMainMenu(t *testing.T) {\n\tf()\n}\n"
    ));
}
