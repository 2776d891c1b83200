//! JUnit's types, with just enough members to compile the hook. With these, ctsel need not find the
//! project's own JUnit. Each member has the signature that it has there.

use std::path::PathBuf;

use ctsel_base::error::Result;

use crate::project::Project;

/// The declarations in one package below `org.junit.platform`. The second word of each is its name.
struct Package {
    name: &'static str,
    types: &'static [&'static str],
}

const PACKAGES: &[Package] = &[
    Package {
        name: "engine",
        types: &[
            "interface ConfigurationParameters { Optional<String> get(String key); }",
            "interface Filter <T> { FilterResult apply(T object); }",
            "class FilterResult {
                public static native FilterResult includedIf(boolean isIncluded);
                public native boolean included();
            }",
            "interface TestDescriptor {
                UniqueId getUniqueId();
                Optional<TestSource> getSource();
                Optional<TestDescriptor> getParent();
                Set<? extends TestDescriptor> getChildren();
                void addChild(TestDescriptor child);
                void removeChild(TestDescriptor child);
            }",
            "class TestExecutionResult {
                public enum Status {}
                public native Status getStatus();
            }",
            "interface TestSource {}",
            "class UniqueId {}",
        ],
    },
    Package {
        name: "engine.support.descriptor",
        types: &[
            "class ClassSource implements TestSource { public native String getClassName(); }",
            "class MethodSource implements TestSource {
                public native String getClassName();
                public native String getMethodName();
            }",
        ],
    },
    Package {
        name: "launcher",
        types: &[
            "interface LauncherDiscoveryListener {
                void launcherDiscoveryStarted(LauncherDiscoveryRequest request);
            }",
            "interface LauncherDiscoveryRequest {
                List<PostDiscoveryFilter> getPostDiscoveryFilters();
                ConfigurationParameters getConfigurationParameters();
            }",
            "interface PostDiscoveryFilter extends Filter<TestDescriptor> {}",
            "interface TestExecutionListener {
                void testPlanExecutionStarted(TestPlan plan);
                void executionStarted(TestIdentifier node);
                void executionSkipped(TestIdentifier node, String reason);
                void executionFinished(TestIdentifier node, TestExecutionResult result);
            }",
            "class TestIdentifier {
                public native String getUniqueId();
                public native Optional<TestSource> getSource();
                public native boolean isTest();
            }",
            "class TestPlan {}",
        ],
    },
];

/// Writes their sources, and returns the folder.
pub(super) fn write(project: &Project) -> Result<PathBuf> {
    for package in PACKAGES {
        let package_name = format!("org.junit.platform.{}", package.name);
        let folder = package_name.replace('.', "/");
        for declaration in package.types {
            let name = declaration.split(' ').nth(1).unwrap_or_default();
            let source = format!(
                "package {package_name}; import java.util.*; \
                 import org.junit.platform.engine.*; public {declaration}"
            );
            project.write(format!("stand-ins/{folder}/{name}.java"), source)?;
        }
    }
    Ok(project.scratch("stand-ins"))
}
