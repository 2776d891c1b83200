//! The JDK. The jars are not looked at: Maven takes their versions from pom.xml.

use std::process::Command;

use super::{Installed, version_of_tool};

pub(crate) fn installed(java: Command) -> Installed {
    let mut installed = Installed::default();
    installed.tools.insert("java", version_of_tool(java));
    installed
}
