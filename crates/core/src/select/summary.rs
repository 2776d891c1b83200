//! A plan in a few lines that a person can act on.

use ctsel_base::amount::Micros;
use ctsel_base::text::{counted, grouped, percent, some_of};
use ctsel_solve::Status;
use itertools::Itertools;
use serde_json::Number;

use super::suite::Suite;
use crate::plan::{Objective, Plan, PlannedTest};

impl Suite<'_> {
    /// Starts the summary: how many tests, how long, and on how many machines.
    pub(super) fn describe_size(&self, plan: &mut Plan) {
        let total = self.total_cost();
        let time = if self.has_times() {
            format!(
                ", {} of {} ({})",
                plan.time,
                Micros(total),
                percent(plan.time.0, total)
            )
        } else {
            String::new()
        };
        plan.summary.push(format!(
            "{} of {}{time}",
            grouped(plan.tests.len() as u64),
            counted(self.problem.columns.len(), "test")
        ));
        if let (2.., true, Some((shortest, longest))) = (
            plan.shards,
            self.has_times(),
            plan.shard_times.iter().minmax().into_option(),
        ) {
            plan.summary.push(format!(
                "{}, from {shortest} to {longest}",
                counted(plan.shards, "shard")
            ));
        }
    }

    /// The whole summary of a plan that was chosen for its lines. `certificate` is the objective, what the plan reaches
    /// of it, and the solver's bound.
    pub(super) fn describe(&self, plan: &mut Plan, certificate: Option<(Objective, u64, u64)>) {
        self.describe_size(plan);
        let share = percent(plan.lines_covered, plan.lines_total);
        let lines = format!(
            "{} of {} covered ({share})",
            grouped(plan.lines_covered),
            counted(plan.lines_total, "line")
        );
        plan.summary.extend((plan.lines_total > 0).then_some(lines));
        if let depth @ 2.. = self.options.depth {
            let tests = plan
                .tests
                .iter()
                .filter_map(|test| self.index.coverage().test_id(&test.name))
                .map(|test| test.index())
                .collect_vec();
            let (hits, all) = (self.problem.value_of(&tests), self.problem.total_value());
            plan.summary.push(format!(
                "{} of the {} that --depth {depth} asks for",
                grouped(hits),
                counted(all, "hit")
            ));
        }
        if let Some((objective, reached, bound)) = certificate {
            self.certify(plan, objective, reached, bound);
        }
        plan.summary.extend(
            self.scope
                .set_aside
                .iter()
                .map(|(filter, lines)| format!("{} set aside {filter}", counted(*lines, "line"))),
        );
        if !plan.tests_without_lines.is_empty() && plan.lines_total > 0 {
            let is_blank =
                |test: &&PlannedTest| plan.tests_without_lines.binary_search(&test.name).is_ok();
            plan.summary.push(format!(
                "{} with no line that counts, {} of them in the plan: {}",
                counted(plan.tests_without_lines.len(), "test"),
                grouped(plan.tests.iter().filter(is_blank).count() as u64),
                some_of(&plan.tests_without_lines)
            ));
        }
        self.describe_assumptions(plan);
    }

    /// Puts the solver's bound into the plan, and says how far from the best the plan can be.
    fn certify(&self, plan: &mut Plan, objective: Objective, reached: u64, bound: u64) {
        // With a depth, the bound under a budget is on hits, which the plan has no field for.
        let on_hits = objective == Objective::Lines && self.options.depth > 1;
        if !on_hits {
            let number = if objective == Objective::Seconds {
                Number::from_f64(Micros(bound).seconds())
            } else {
                Some(bound.into())
            };
            (plan.objective, plan.bound, plan.optimal) =
                (Some(objective), number, Some(bound == reached));
        }
        let limit = match objective {
            Objective::Lines => format!(
                "has more than {}",
                counted(bound, if on_hits { "hit" } else { "line" })
            ),
            Objective::Seconds => format!("takes less than {}", Micros(bound)),
            Objective::Tests => format!("has fewer than {}", counted(bound, "test")),
        };
        // Rounded up, and taken of the smaller, so that it never flatters.
        let gap = (u128::from(bound.abs_diff(reached)) * 10_000)
            .div_ceil(bound.min(reached).max(1).into());
        let verdict = format!(
            "within {}.{:02}% of optimal: no such selection {limit}",
            gap / 100,
            gap % 100
        );
        plan.summary.push(if bound == reached {
            "optimal".into()
        } else {
            verdict
        });
    }

    pub(super) fn describe_assumptions(&self, plan: &mut Plan) {
        let lines = &mut plan.summary;
        match (self.assumed_time, self.untimed) {
            (None, _) => lines.push(
                "no times were given (--results), so every test counts as equally long".into(),
            ),
            (Some(_), 0) => {}
            (Some(time), untimed) => lines.push(format!(
                "{} with no time, taken as the median, {time}",
                counted(untimed, "test")
            )),
        }
        let banned = self.problem.with_status(Status::Banned).len();
        lines.extend(
            (banned > 0).then(|| format!("{} kept out by --never", counted(banned, "test"))),
        );
        let stale = self.index.origin.stale.len();
        lines.extend((stale > 0).then(|| {
            format!(
                "{} with coverage that is incomplete, or of code that has changed since",
                counted(stale, "stale test")
            )
        }));
    }
}
