//! The inputs of Maven's build, other than the sources that it compiles and the resources that it copies.

use std::path::{Path, PathBuf};

use ctsel_core::index::inputs::Input;

use super::classes::{Class, Classes};
use super::event::Jvm;
use super::layout::{Layout, output_folder};
use super::trace::{Kind, Trace};

/// Maven's settings in a project's folder, apart from the pom.
const SETTINGS: &[&str] = &[
    ".mvn/extensions.xml",
    ".mvn/jvm.config",
    ".mvn/maven.config",
    ".mvn/wrapper/maven-wrapper.properties",
    "lombok.config",
    "mvnw",
];
const PROCESSORS: [&str; 2] = [
    "javax/annotation/processing/AbstractProcessor",
    "javax/annotation/processing/Processor",
];

/// What Maven's plugins have used. Any test may depend on it.
pub(super) fn inputs_of_plugins(layout: &Layout, trace: &Trace) -> Vec<Input> {
    let mut inputs = Vec::new();
    if trace.builds.is_empty() {
        inputs.push(Input::UnseenReads);
    }
    let sources = layout.all_sources();
    for node in trace
        .builds
        .iter()
        .flat_map(|work| work.graph.all_callees())
    {
        let node = &trace.nodes[node];
        let path = Path::new(&node.name);
        if matches!(node.kind, Kind::Untraced | Kind::NativeCode) {
            inputs.push(Input::UnseenReads);
        }
        if !matches!(node.kind, Kind::Read | Kind::Listed | Kind::Sought)
            || layout.is_in_target(path)
            || sources.contains(path)
            || layout.is_resource(path)
        {
            continue;
        }

        if path.iter().any(|part| part == ".mvn") && !path.is_dir() {
            inputs.extend(layout.name(path).map(Input::Settings));
        } else if path.ends_with("pom.xml") {
            // The poms of the modules count only for the tests that have them on their class path.
            if !layout
                .modules
                .iter()
                .any(|module| path.parent() == Some(module))
            {
                inputs.extend(layout.name(path).map(Input::Settings));
            }
        } else if node.kind == Kind::Read && !is_uncompiled_source(layout, path) {
            inputs.extend(layout.plain_inputs(Kind::Read, path));
        } else if !layout.is_searched(path) && !is_usual_folder(path) {
            // A generator whose output is up to date only looks at the times of its inputs.
            let kind = if path.is_file() {
                Kind::Read
            } else {
                node.kind
            };
            inputs.extend(layout.plain_inputs(kind, path));
        }
    }
    inputs
}

/// A source with no class, such as a `package-info.java` that has only a comment.
fn is_uncompiled_source(layout: &Layout, path: &Path) -> bool {
    layout.is_searched(path) && path.extension() == Some("java".as_ref())
}

/// Maven looks for these in each module, and they come with their first file.
fn is_usual_folder(path: &Path) -> bool {
    let usual = ["src/main/java", "src/test/java", "src/main", "src/test"];
    usual.iter().any(|folder| path.ends_with(folder))
}

/// The settings of the modules that a JVM has classes of, and of those that have none, as parents do.
pub(super) fn settings(layout: &Layout, classes: &Classes, jvm: &Jvm) -> Vec<Input> {
    let code: Vec<PathBuf> = jvm.code().collect();
    let is_in_jvm = |module: &Path| {
        let mut outputs = [false, true]
            .into_iter()
            .map(|is_test| output_folder(module, is_test));
        outputs.any(|output| code.contains(&output))
    };
    // A JVM that has its classes from a loader of Surefire's shows no modules.
    let is_known = layout.modules.iter().any(|module| is_in_jvm(module));

    let mut inputs = Vec::new();
    for module in layout.modules {
        let own: Vec<&Class> = classes
            .all
            .iter()
            .filter(|class| class.module == *module)
            .collect();
        let builds_others = own.iter().any(|class| is_processor(class));
        if is_known && !is_in_jvm(module) && !own.is_empty() && !builds_others {
            continue;
        }
        let files = SETTINGS
            .iter()
            .chain(&["pom.xml"])
            .map(|file| module.join(file));
        inputs.extend(
            files
                .filter_map(|file| layout.name(&file))
                .map(Input::Settings),
        );

        // No code names a module's descriptor, and a compiler that is up to date runs no processor.
        for class in own
            .iter()
            .filter(|class| builds_others || class.name == "module-info")
        {
            let sources = layout.sources_of(class).iter();
            inputs.extend(sources.flat_map(|file| layout.plain_inputs(Kind::Read, file)));
        }
        let descriptor = module.join("src/main/java/module-info.java");
        inputs.extend(layout.plain_inputs(Kind::Sought, &descriptor));
    }
    inputs
}

fn is_processor(class: &Class) -> bool {
    let mut supertypes = class.supertypes.iter();
    !class.is_test_code && supertypes.any(|name| PROCESSORS.contains(&name.as_str()))
}
