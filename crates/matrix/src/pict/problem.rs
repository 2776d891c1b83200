//! What can be wrong with a line of a model.

use ctsel_base::error::Error;
use ctsel_base::term::Term;
use ctsel_base::text::{printable, suggestion};

use super::syntax::Syntax;
use crate::model::Model;

/// An error that does not know its file and line yet.
pub(super) struct Problem {
    cause: String,
    hint: String,
}

impl Problem {
    pub fn new(cause: String, hint: impl Into<String>) -> Self {
        Self {
            cause,
            hint: hint.into(),
        }
    }

    pub fn at_line(self, model: &Model, line: u64) -> Error {
        model.error(self.cause, self.hint).at_line(line)
    }
}

impl Model {
    /// A misspelt name would quietly lift a constraint, so it is refused unless the user asks
    /// otherwise.
    pub(super) fn unknown_name(
        &mut self,
        name: &str,
        line: u64,
        syntax: Syntax,
    ) -> Result<(), Problem> {
        let near = suggestion(name, self.parameters());
        let cause = format!("`{}` is no parameter{near}", printable(name));
        if !syntax.skips_unknown {
            let hint = format!(
                "correct the name, or add {} to pass over what names it, as PICT does",
                Term::SkipUnknown
            );
            return Err(Problem::new(cause, hint));
        }

        let warning = format!("{}:{line}: skipped, as {cause}", self.path.display());
        self.warnings.push(warning);
        Ok(())
    }
}
