//! Follows rows through a plan, and lists the ways that they can go.
//!
//! Each choice gets a column that tags a row with the way that it took. A path is then a plan and some tags, and
//! both Z3 and DuckDB can tell whether rows take it. A path ends at a grouping or a limit, where new ones begin.

use ctsel_base::error::Result;
use itertools::Itertools;

use super::kind::Kind;
use super::report::End;
use super::sites::{Sites, Ways, words};
use super::smt::{Finder, Found};
use super::tree::{Aggregate, Expr, Op, Plan, Query, Step};

/// Once a view has this many times the limit of paths, a place where rows end early gets just one more.
const EARLY_ENDS: usize = 4;

#[derive(Clone, Default)]
pub(super) struct Route {
    pub tags: Vec<(Expr, i64)>,
    pub steps: Vec<String>,
}

/// A column that tells which rows of the tables a row stems from.
#[derive(Clone)]
pub(super) enum Mark {
    Row {
        table: usize,
        column: Expr,
    },
    /// The hash of a group's keys, with the same for the rows that go into the groups, and their marks.
    Group {
        column: Expr,
        input: Plan,
        key: Expr,
        marks: Vec<Mark>,
    },
}

#[derive(Clone)]
pub(super) struct Path {
    /// The rows that end where it ends.
    pub ending: Plan,
    pub route: Route,
    pub end: End,
    pub marks: Vec<Mark>,
    /// A query whose result a row on this path should differ in.
    pub relaxed: Option<Query>,
    /// For an error: rows that raise it, and that later conditions keep. An engine need not compute any others.
    pub onward: Option<Plan>,
}

/// The rows that come to some point of the plan.
#[derive(Clone)]
struct Flow {
    plan: Plan,
    routes: Vec<Route>,
    marks: Vec<Mark>,
}

pub(super) struct Tracer<'a, 'p> {
    finder: &'a mut Finder<'p>,
    query: &'a Query,
    most_routes: usize,
    columns: usize,
    pub paths: Vec<Path>,
    /// The places at which choices are no longer combined with earlier ones.
    pub cuts: Vec<String>,
}

impl Route {
    pub fn condition(&self) -> Expr {
        Expr::joined(
            Op::And,
            self.tags
                .iter()
                .map(|(column, way)| column.compare("=", Expr::int(*way))),
        )
    }

    fn then(&self, more: &Self) -> Self {
        let steps = self
            .steps
            .iter()
            .chain(&more.steps)
            .filter(|step| !step.is_empty());
        Self {
            tags: [&self.tags[..], &more.tags].concat(),
            steps: steps.cloned().collect(),
        }
    }

    fn of(step: String, tag: impl Into<Option<(Expr, i64)>>) -> Self {
        Self {
            tags: tag.into().into_iter().collect(),
            steps: vec![step],
        }
    }
}

impl Path {
    pub fn crashes(&self) -> bool {
        self.end == End::Error
    }

    /// The rows that take it.
    pub fn rows(&self) -> Plan {
        self.ending.filter(self.route.condition())
    }
}

impl Mark {
    pub fn column(&self) -> &Expr {
        let (Self::Row { column, .. } | Self::Group { column, .. }) = self;
        column
    }
}

impl<'a, 'p> Tracer<'a, 'p> {
    /// `columns` is the highest number of a column of the query.
    pub fn run(
        finder: &'a mut Finder<'p>,
        query: &'a Query,
        columns: usize,
        most_routes: usize,
    ) -> Result<Self> {
        let mut tracer = Self {
            finder,
            query,
            most_routes,
            columns,
            paths: Vec::new(),
            cuts: Vec::new(),
        };
        let flow = tracer.flow(&query.plan)?;
        tracer.end(
            &flow,
            flow.plan.clone(),
            Route::of("is in the result".into(), None),
            End::Result,
            None,
        );
        Ok(tracer)
    }

    fn define(&mut self, plan: &mut Plan, expr: Expr) -> Expr {
        let column = self.fresh(&expr.kind);
        *plan = plan.then(Step::Extend(vec![(column.clone(), expr)]));
        column
    }

    fn fresh(&mut self, kind: &Kind) -> Expr {
        self.columns += 1;
        Expr::column(self.columns, kind.clone())
    }

    fn end(&mut self, flow: &Flow, ending: Plan, last: Route, end: End, relaxed: Option<Query>) {
        let path = |route: &Route| Path {
            ending: ending.clone(),
            route: route.then(&last),
            end,
            marks: flow.marks.clone(),
            relaxed: relaxed.clone(),
            onward: None,
        };
        let is_early = matches!(end, End::Dropped | End::DroppedForNull | End::Error);
        if is_early
            && flow.routes.len() > 1
            && self.paths.len() + flow.routes.len() > EARLY_ENDS * self.most_routes
        {
            self.cuts.extend(last.steps.last().cloned());
            return self.paths.push(path(&Route::of("any row".into(), None)));
        }
        self.paths.extend(flow.routes.iter().map(path));
    }

    fn replacing(&self, step: &Plan, by: impl Fn(Plan) -> Plan) -> Option<Query> {
        Some(Query {
            plan: self
                .query
                .plan
                .rewritten(&|old, new| if old == step { by(new) } else { new }),
            ..self.query.clone()
        })
    }

    /// Every route with every way, without those that no row can take. Past the limit, each of both stands alone.
    fn crossed(&mut self, plan: &Plan, routes: &[Route], ways: &[Route]) -> Result<Vec<Route>> {
        if routes.len() * ways.len() > self.most_routes && routes.len().min(ways.len()) > 1 {
            self.cuts
                .extend(ways.iter().flat_map(|way| way.steps.last()).next().cloned());
            let any = Route::of("any row".into(), None);
            return Ok(routes
                .iter()
                .cloned()
                .chain(ways.iter().map(|way| any.then(way)))
                .collect());
        }
        let mut possible = Vec::new();
        for (route, way) in routes.iter().cartesian_product(ways) {
            let route = route.then(way);
            match self.finder.check(&plan.filter(route.condition()))? {
                Found::None { is_proof: true, .. } if way.steps.concat().is_empty() => {}
                Found::None { is_proof: true, .. } => {
                    self.paths.push(Path {
                        ending: plan.clone(),
                        route,
                        end: End::Pruned,
                        marks: Vec::new(),
                        relaxed: None,
                        onward: None,
                    });
                }
                _ => possible.push(route),
            }
        }
        Ok(possible)
    }

    fn choose(&mut self, flow: &mut Flow, ways: Ways, may_be_skipped: bool) -> Result<()> {
        let tag = self.define(
            &mut flow.plan,
            Expr::first_of(ways.iter().map(|way| way.0.clone())),
        );
        let taken = ways
            .into_iter()
            .zip(1..)
            .map(|((_, words), way)| (words, way))
            .chain(may_be_skipped.then(|| (String::new(), 0)));
        flow.routes = self.crossed(
            &flow.plan,
            &flow.routes,
            &taken
                .map(|(words, way)| Route::of(words, (tag.clone(), way)))
                .collect_vec(),
        )?;
        Ok(())
    }

    /// The rows of a step's input, after the errors and the choices of the step's expressions.
    fn input(&mut self, plan: &Plan, at: usize) -> Result<Flow> {
        let (mut flow, sites) = (self.flow(&plan.inputs[at])?, Sites::before(plan, at));
        if let failures @ [_, ..] = &sites.failures()[..] {
            let tag = self.define(
                &mut flow.plan,
                Expr::first_of(failures.iter().map(|it| it.0.clone())),
            );
            let ending = flow.plan.filter(tag.compare(">", Expr::int(0)));
            for ((condition, words), way) in failures.iter().zip(1..) {
                let (first, mut inputs) = (self.paths.len(), plan.inputs.clone());
                self.end(
                    &flow,
                    ending.clone(),
                    Route::of(words.clone(), (tag.clone(), way)),
                    End::Error,
                    None,
                );
                inputs[at] = inputs[at].filter(condition.clone());
                let onward = onward(&self.query.plan, plan, &inputs, at).map(|it| it.0);
                self.paths[first..]
                    .iter_mut()
                    .for_each(|path| path.onward.clone_from(&onward));
            }
            flow.plan = flow.plan.filter(tag.compare("=", Expr::int(0)));
        }
        sites
            .choices()
            .into_iter()
            .try_for_each(|(ways, may_be_skipped)| self.choose(&mut flow, ways, may_be_skipped))?;
        Ok(flow)
    }

    fn flow(&mut self, plan: &Plan) -> Result<Flow> {
        let inputs: Vec<Flow> = (0..plan.inputs.len())
            .map(|at| self.input(plan, at))
            .try_collect()?;
        let (text, place) = (&plan.origin.text, &plan.origin.place);
        let Some(input) = inputs.first() else {
            let marks = if let Step::Scan { table, row, .. } = &plan.step {
                vec![Mark::Row {
                    table: *table,
                    column: row.clone(),
                }]
            } else {
                Vec::new()
            };
            let start = if marks.is_empty() {
                text.to_string()
            } else {
                format!("a row of {text}")
            };
            return Ok(Flow {
                plan: plan.clone(),
                routes: vec![Route::of(start, None)],
                marks,
            });
        };
        let mut flow = Flow {
            plan: plan.with(plan.step.clone(), [input.plan.clone()]),
            ..input.clone()
        };
        match &plan.step {
            Step::Filter(condition) => {
                for (rejected, what, end) in [
                    (condition.not(), "is false", End::Dropped),
                    (condition.is_null(), "is NULL", End::DroppedForNull),
                ] {
                    let relaxed = self.replacing(plan, |plan| plan.inputs[0].clone());
                    self.end(
                        input,
                        input.plan.filter(rejected),
                        Route::of(words(condition, what), None),
                        end,
                        relaxed,
                    );
                }
            }
            Step::Unnest((_, list)) => {
                let length = Expr::call("length", [list.clone()], Kind::Int);
                let is_empty = length.compare("=", Expr::int(0)).or_else(true);
                self.end(
                    input,
                    input.plan.filter(is_empty),
                    Route::of(words(list, "is NULL or empty"), None),
                    End::DroppedForNull,
                    None,
                );
                let ways = vec![
                    (
                        length.compare("=", Expr::int(1)),
                        words(list, "has one element"),
                    ),
                    (Expr::bool(true), words(list, "has several")),
                ];
                self.choose(&mut flow, ways, false)?;
            }
            Step::Join { on, keeps } => flow = self.join(plan, inputs, on, *keeps)?,
            Step::Union(columns) => flow = self.union(plan, &inputs, columns.clone()),
            Step::Group { .. } | Step::Limit(..) => {
                let relaxed = self.replacing(plan, |plan| {
                    plan.with(
                        plan.step.clone(),
                        [plan.inputs[0].filter(Expr::bool(false))],
                    )
                });
                self.end(
                    input,
                    input.plan.clone(),
                    Route::of(format!("goes into {text} ({place})"), None),
                    End::Grouped,
                    relaxed,
                );
                flow.routes = vec![Route::of(format!("a row of {text} ({place})"), None)];
                if let Step::Group { keys, aggregates } = &plan.step {
                    let (size, hash) = (self.fresh(&Kind::Int), |keys: Vec<Expr>| {
                        Expr::call("hash", keys.into_iter().chain([Expr::int(0)]), Kind::Int)
                    });
                    let count = (
                        size.clone(),
                        Aggregate {
                            name: "count".into(),
                            args: Vec::new(),
                            is_distinct: false,
                        },
                    );
                    flow.plan = plan.with(
                        Step::Group {
                            keys: keys.clone(),
                            aggregates: [&aggregates[..], &[count]].concat(),
                        },
                        [input.plan.clone()],
                    );
                    let (columns, exprs) = keys.iter().cloned().unzip();
                    let column = self.define(&mut flow.plan, hash(columns));
                    flow.marks = vec![Mark::Group {
                        column,
                        input: input.plan.clone(),
                        key: hash(exprs),
                        marks: input.marks.clone(),
                    }];
                    if !keys.is_empty() {
                        self.choose(
                            &mut flow,
                            vec![
                                (size.compare("=", Expr::int(1)), "made of one row".into()),
                                (Expr::bool(true), "made of several".into()),
                            ],
                            false,
                        )?;
                    }
                }
            }
            Step::Scan { .. } | Step::Unit | Step::Extend(_) => {}
        }
        Ok(flow)
    }

    fn join(
        &mut self,
        plan: &Plan,
        mut sides: Vec<Flow>,
        on: &Expr,
        keeps: [bool; 2],
    ) -> Result<Flow> {
        let present = sides
            .iter_mut()
            .map(|side| self.define(&mut side.plan, Expr::int(1)))
            .collect_vec();
        let joined = |keeps, inputs: Vec<Plan>| {
            plan.with(
                Step::Join {
                    on: on.clone(),
                    keeps,
                },
                inputs,
            )
        };
        let inputs = sides.iter().map(|side| side.plan.clone()).collect_vec();
        let mut flow = Flow {
            plan: joined(keeps, inputs.clone()),
            routes: Vec::new(),
            marks: [&sides[0].marks[..], &sides[1].marks].concat(),
        };
        let tag = self.define(
            &mut flow.plan,
            Expr::first_of([present[1].is_null(), present[0].is_null()]),
        );
        let place = format!("the join with {} ({})", plan.origin.text, plan.origin.place);
        let partner = |route: &Route| Route {
            steps: vec![format!("meets {}", route.steps.join(", then "))],
            ..route.then(&Route::of(String::new(), (tag.clone(), 0)))
        };
        flow.routes = self.crossed(
            &flow.plan,
            &sides[0].routes,
            &sides[1].routes.iter().map(partner).collect_vec(),
        )?;
        for (at, side) in sides
            .iter()
            .enumerate()
            .filter(|(at, _)| keeps[*at] || *on != Expr::bool(true))
        {
            let (alone, also) = (
                format!("finds no partner in {place}"),
                [keeps[0] || at == 0, keeps[1] || at == 1],
            );
            if keeps[at] {
                let alone = [Route::of(alone, (tag.clone(), at as i64 + 1))];
                let routes = self.crossed(&flow.plan, &side.routes, &alone)?;
                flow.routes.extend(routes);
            } else {
                let relaxed = self.replacing(plan, |plan| joined(also, plan.inputs.clone()));
                self.end(
                    side,
                    joined([at == 0, at == 1], inputs.clone()).filter(present[1 - at].is_null()),
                    Route::of(alone, None),
                    End::Dropped,
                    relaxed,
                );
            }
        }
        if flow.routes.len() > 2 * self.most_routes {
            self.cuts.push(place);
            flow.routes = flow
                .routes
                .into_iter()
                .rev()
                .unique_by(|route| route.tags.last().cloned())
                .collect();
        }
        Ok(flow)
    }

    /// The tags and marks of both sides pass through, as NULL for the rows of the other.
    fn union(&mut self, plan: &Plan, sides: &[Flow], mut columns: Vec<(Expr, [Expr; 2])>) -> Flow {
        let (tag, mut routes) = (self.fresh(&Kind::Int), Vec::new());
        columns.push((tag.clone(), [Expr::int(0), Expr::int(1)]));
        for (at, side) in sides.iter().enumerate() {
            let carried = side
                .routes
                .iter()
                .flat_map(|route| route.tags.iter().map(|tag| &tag.0))
                .chain(side.marks.iter().map(Mark::column));
            columns.extend(carried.unique().map(|column| {
                (
                    column.clone(),
                    [0, 1].map(|each| {
                        if each == at {
                            column.clone()
                        } else {
                            Expr::null()
                        }
                    }),
                )
            }));
            routes.extend(
                side.routes
                    .iter()
                    .map(|route| route.then(&Route::of(String::new(), (tag.clone(), at as i64)))),
            );
        }
        Flow {
            plan: plan.with(
                Step::Union(columns),
                sides.iter().map(|side| side.plan.clone()),
            ),
            routes,
            marks: [&sides[0].marks[..], &sides[1].marks].concat(),
        }
    }
}

/// The steps from `site`, with these inputs, up to the next grouping, and whether that was reached. A condition keeps a
/// row that it is NULL for, as a failed value is.
fn onward(plan: &Plan, site: &Plan, inputs: &[Plan], side: usize) -> Option<(Plan, bool)> {
    let (inputs, side, has_ended) = if plan == site {
        (inputs.to_vec(), side, false)
    } else {
        let within = |(at, input)| Some((at, onward(input, site, inputs, side)?));
        let (at, (changed, has_ended)) = plan.inputs.iter().enumerate().find_map(within)?;
        let mut inputs = plan.inputs.clone();
        inputs[at] = changed;
        (inputs, at, has_ended)
    };
    let step = match &plan.step {
        Step::Filter(condition) if !has_ended => Step::Filter(condition.or_else(true)),
        Step::Join { on, .. } if !has_ended => Step::Join {
            on: on.or_else(true),
            keeps: [false; 2],
        },
        step @ Step::Extend(_) if !has_ended => step.clone(),
        _ => return Some((inputs[side].clone(), true)),
    };
    Some((plan.with(step, inputs), false))
}
