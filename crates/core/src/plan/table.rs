//! A plan's tests as rows under a header.

use ctsel_base::amount::Micros;
use ctsel_base::table::Table;

use super::model::Plan;

/// A table of the first tests, at `most` so many. `seconds` spells a time.
pub(super) fn table(plan: &Plan, most: usize, seconds: fn(Micros) -> String) -> Table {
    let mut header = vec!["name", "seconds", "new_lines", "shard", "reason"];
    let mut text_columns = vec![0, 4];
    if plan.change.is_some() {
        text_columns.extend([header.len(), header.len() + 1]);
        header.extend(["cause", "chain"]);
    }

    let mut rows = Vec::new();
    for test in plan.tests.iter().take(most) {
        let mut row = vec![
            test.name.clone(),
            seconds(test.time),
            test.new_lines.to_string(),
            test.shard.to_string(),
            test.reason.to_string(),
        ];
        if plan.change.is_some() {
            row.push(test.cause.clone().unwrap_or_default());
            row.push(test.chain.clone().unwrap_or_default());
        }
        rows.push(row);
    }
    Table {
        header,
        text_columns,
        rows,
    }
}
