//! Tells formats apart by the start of a file.

use bstr::ByteSlice;
use ctsel_base::xml;

use super::{lcov, results};
use crate::index::store;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Index,
    Lcov,
    CoveragePy,
    Cobertura,
    Jacoco,
    GoProfile,
    Istanbul,
    Llvm,
    Teamscale,
    Junit,
    GoTest,
    Times,
    OtherXml,
    OtherJson,
    Binary,
    Unknown,
}

impl Format {
    pub fn of(head: &[u8]) -> Self {
        let start = head.trim_ascii_start();
        let has = |word: &str| head.contains_str(word);
        let starts_with_keys = |keys: &str| {
            start
                .iter()
                .filter(|byte| !byte.is_ascii_whitespace())
                .take(keys.len())
                .eq(keys.as_bytes())
        };
        match start.first() {
            _ if head.starts_with(store::MAGIC) => Self::Index,
            _ if head.starts_with(ctsel_base::open::SQLITE) => Self::CoveragePy,
            Some(b'<') => match xml::root(head).as_deref() {
                Some("testsuites" | "testsuite") => Self::Junit,
                // Clover's root has the same name.
                Some("coverage") if !has("<project") => Self::Cobertura,
                Some("report") => Self::Jacoco,
                Some("html") => Self::Unknown,
                _ => Self::OtherXml,
            },

            Some(b'{') if has("\"statementMap\"") || starts_with_keys("{}") => Self::Istanbul,
            Some(b'{')
                if has("llvm.coverage.json.export")
                    || starts_with_keys("{\"data\":[{\"files\"") =>
            {
                Self::Llvm
            }
            Some(b'{') if has("\"uniformPath\"") => Self::Teamscale,
            Some(b'{') if has("\"Action\":") => Self::GoTest,
            Some(b'{') => Self::OtherJson,
            _ if start.starts_with(b"mode:") => Self::GoProfile,
            _ if lcov::recognises(head) => Self::Lcov,
            _ if has("{\"Time\":") => Self::GoTest,
            _ if results::csv::recognises(head) => Self::Times,
            _ if head.contains(&0) => Self::Binary,
            _ => Self::Unknown,
        }
    }
}
