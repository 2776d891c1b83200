//! Lists the tests of all packages with one `go test`.

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use foldhash::HashMap;

use super::invoke::{Arguments, INSTALL, go_test, json_lines};
use super::packages::packages;
use crate::project::Project;
use crate::stage;
use crate::test::Test;

pub(super) fn list(project: &Project) -> Result<Vec<Test>> {
    let _stage = Stage::start(stage::BUILDING_AND_LISTING);
    let patterns = Arguments::of(project).patterns;
    let mut command = go_test(project);
    command.args(["-json", "-list", "."]).args(&patterns);

    let mut ended = Call::new(&mut command, INSTALL).capture()?;
    if !ended.status.success() {
        // The error shows the text, and not the JSON around it.
        let text: String = json_lines(&ended.stdout)
            .filter_map(|line| line.output)
            .collect();
        ended.stdout = text.into_bytes();
        return Err(ended.failure("listing the tests"));
    }

    let printed = lines_by_package(&ended.stdout);
    let mut tests = Vec::new();
    for package in packages(project, &patterns)? {
        if let Some(lines) = printed.get(&package.import_path) {
            tests.extend(package.tests(project, lines.iter().map(String::as_str)));
        }
    }
    Ok(tests)
}

fn lines_by_package(output: &[u8]) -> HashMap<String, Vec<String>> {
    let mut printed: HashMap<String, Vec<String>> = HashMap::default();
    for line in json_lines(output) {
        if let Some(text) = line.output {
            printed.entry(line.package).or_default().push(text);
        }
    }
    printed
}
