//! Finds a database whose contexts cannot be right. The `sysmon` core of coverage.py reports a line
//! only at its first run in a process, so later tests lack the lines of earlier ones.
//!
//! No database says which core made it, and tests may truly share no line. So the proof comes from
//! the source: a test plainly calls a function, and has no line of it, while another test has.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use foldhash::HashMap;
use regex::Regex;
use roaring::RoaringBitmap;

/// The most processes that a run is taken to have had, each with its own first runs.
const MOST_PROCESSES: usize = 64;
/// Where tests do share lines, so many calls must lack theirs, and more than have them.
const MANY_CALLS: usize = 10;
/// A file with one of these words may call something else under a function's name.
const MOCKING_WORDS: [&str; 3] = ["patch", "mock", "Mock"];
/// After one of these, the rest of a test may not have run.
const BRANCHING: &str = r"\b(if|for|while|try|with|return|raise|def|class|lambda|and|or|skip|importorskip|xfail|fail)\b";
const CALL: &str = r"(?:^|[^\w.])(?:([\w.]+)\.)?(\w+)\(";

/// By test, and then by the path of a source file, the lines that ran.
type LinesByTest<'a> = BTreeMap<&'a str, HashMap<&'a str, RoaringBitmap>>;

/// A call that has left no lines.
pub(super) struct LostCall {
    pub test: String,
    pub function: String,
}

/// A source file that tests have run.
struct Module<'a> {
    path: &'a str,
    text: String,
    /// All that any test ran.
    lines: RoaringBitmap,
}

/// The lines that tests ran.
#[derive(Default)]
pub(super) struct FirstRuns<'a> {
    tests: LinesByTest<'a>,
    /// How many tests have each line of each file, and the most that any line has.
    counts: HashMap<(&'a str, u32), usize>,
    sharing: usize,
}

impl<'a> FirstRuns<'a> {
    pub fn add(&mut self, test: &'a str, file: &'a str, line: u32) {
        let files = self.tests.entry(test).or_default();
        if files.entry(file).or_default().insert(line) {
            let count = self.counts.entry((file, line)).or_default();
            *count += 1;
            self.sharing = self.sharing.max(*count);
        }
    }

    /// Whether some line has too many tests for the fault.
    pub fn is_beyond_doubt(&self) -> bool {
        self.sharing > MOST_PROCESSES
    }

    /// The first such call, if they prove the fault. The tests' names start from `folder`.
    pub fn lost_call(&self, folder: &Path) -> Option<LostCall> {
        lost_call(folder, &self.tests, self.sharing)
    }
}

fn lost_call(folder: &Path, tests: &LinesByTest, sharing: usize) -> Option<LostCall> {
    let modules = modules_by_name(folder, tests);
    let branching = Regex::new(BRANCHING).expect("the pattern is valid");
    let call = Regex::new(CALL).expect("the pattern is valid");
    let mut texts: HashMap<&str, String> = HashMap::default();
    let mut lost = Vec::new();
    let mut seen = 0;

    for (test, its_lines) in tests {
        let Some((file, name)) = test.split_once("::") else {
            continue;
        };
        let text = texts.entry(file).or_insert_with(|| text_of(folder, file));
        if MOCKING_WORDS.iter().any(|word| text.contains(word)) {
            continue;
        }
        let plain = statements_of(text, name).take_while(|line| !branching.is_match(line));
        for found in plain.flat_map(|line| call.captures_iter(line)) {
            let function = &found[2];
            let prefix = found.get(1).map(|prefix| prefix.as_str());
            let module = prefix.or_else(|| origin_of(text, function));
            let module = module.and_then(|module| module.rsplit('.').next());
            let Some([module]) = module.and_then(|name| modules.get(name)).map(Vec::as_slice)
            else {
                continue;
            };
            let Some(body) = body_of(&module.text, function) else {
                continue;
            };

            let has_any = |lines: &RoaringBitmap| lines.range_cardinality(body.clone()) > 0;
            if its_lines.get(module.path).is_some_and(has_any) {
                seen += 1;
            } else if has_any(&module.lines) {
                lost.push(LostCall {
                    test: test.to_string(),
                    function: function.to_owned(),
                });
            }
        }
    }

    let is_proof = sharing == 1 || lost.len() >= MANY_CALLS.max(seen + 1);
    lost.into_iter().next().filter(|_| is_proof)
}

/// Empty if it cannot be read.
fn text_of(folder: &Path, file: &str) -> String {
    let path = folder.join(file);
    let text = path.is_file().then(|| std::fs::read_to_string(path).ok());
    text.flatten().unwrap_or_default()
}

/// By the last part of their names.
fn modules_by_name<'a>(
    folder: &Path,
    tests: &LinesByTest<'a>,
) -> HashMap<&'a str, Vec<Module<'a>>> {
    let mut by_path: BTreeMap<&str, RoaringBitmap> = BTreeMap::new();
    for (path, lines) in tests.values().flatten() {
        *by_path.entry(path).or_default() |= lines;
    }

    let mut modules: HashMap<&str, Vec<Module>> = HashMap::default();
    for (path, lines) in by_path {
        let mut parts = path.trim_end_matches(".py").rsplit(['/', '\\']);
        let name = parts.find(|part| *part != "__init__").unwrap_or_default();
        let text = text_of(folder, path);
        let module = Module { path, text, lines };
        modules.entry(name).or_default().push(module);
    }
    modules
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The lines of a test's function up to any string or comment on each. There are none if the file
/// has two functions of that name.
fn statements_of<'t>(text: &'t str, test: &str) -> impl Iterator<Item = &'t str> {
    let without_case = test.split('[').next().unwrap_or(test);
    let name = without_case.rsplit("::").next().unwrap_or(test);
    let head = format!("def {name}(");
    let is_unique = text.matches(&head).count() == 1;

    let mut lines = text.lines();
    let depth = lines.find(|line| is_unique && line.contains(&head));
    let depth = depth.map_or(0, indentation);
    lines
        .take_while(move |line| line.trim().is_empty() || indentation(line) > depth)
        .take_while(|line| !line.contains("\"\"\"") || line.matches("\"\"\"").count() == 2)
        .filter_map(|line| line.split(['#', '"', '\'']).next())
}

/// The module from which a file imports a name.
fn origin_of<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    text.lines().find_map(|line| {
        let (module, names) = line.strip_prefix("from ")?.split_once(" import ")?;
        let mut names = names.split(',');
        names.any(|each| each.trim() == name).then_some(module)
    })
}

/// The lines of a top-level function or class, if any call of it runs some of them.
fn body_of(text: &str, name: &str) -> Option<Range<u32>> {
    let lines: Vec<&str> = text.lines().collect();
    let heads = ["def", "class"].map(|word| format!("{word} {name}"));
    let head = lines.iter().position(|line| {
        let rest = heads.iter().find_map(|head| line.strip_prefix(head));
        rest.is_some_and(|rest| rest.starts_with(['(', ':']))
    })?;
    let is_inside = |line: &&&str| line.is_empty() || line.starts_with([' ', '\t', ')', '#']);
    let body: Vec<&&str> = lines[head + 1..].iter().take_while(is_inside).collect();

    // A decorator or an assignment may put a cache in its place, and a generator may never start.
    let mut above = lines[..head]
        .iter()
        .rev()
        .take_while(|line| !line.is_empty());
    let is_replaced =
        above.any(|line| line.starts_with('@')) || text.contains(&format!("\n{name} ="));
    let has = |words| body.iter().any(|line| line.contains(words));
    let is_run = if lines[head].starts_with("def") {
        !has("yield")
    } else {
        has("def __init__(")
    };
    let first = head as u32 + 2;
    (is_run && !is_replaced).then_some(first..first + body.len() as u32)
}
