//! Where lowering starts: at a view, or at a CHECK constraint.

use foldhash::HashMap;
use sqlparser::ast;

use super::lowerer::{Lowered, Lowerer, Refusal, Scope};
use crate::tree::{Plan, Query};

impl Lowerer<'_> {
    /// The query of a view, with the names that the view gives its columns.
    pub fn view(&mut self, name: &str) -> Lowered<Query> {
        let view = self.source.view(name).expect("the view is known");
        let parsed = match &view.query {
            Ok(parsed) => parsed,
            Err(obstacle) => return Err(Refusal::Unsupported(obstacle.clone())),
        };

        let mut query = self.within(&view.written, Vec::new(), HashMap::default(), |this| {
            this.query(parsed)
        })?;
        for ((output, _), name) in query.outputs.iter_mut().zip(&view.columns) {
            output.clone_from(name);
        }
        Ok(query)
    }

    /// The rows of a table that break a CHECK.
    pub fn breach(&mut self, table: usize, check: &ast::Expr) -> Lowered<Plan> {
        let (plan, columns) = self.scan(table)?;
        self.scopes.push(Scope {
            columns,
            ..Scope::default()
        });
        Ok(plan.filter(self.condition(check)?.not()))
    }
}
