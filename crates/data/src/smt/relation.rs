//! Plans as lists of tuples, each of which is there under a condition.

use std::rc::Rc;

use itertools::Itertools;

use super::formula::{Formula, Rank, TooLarge};
use super::terms::{FALSE, Sort, TRUE, Term};
use super::value::{Columns, Tuple, Value, sort_of};
use crate::kind::Kind;
use crate::tree::{Aggregate, Definition, Expr, Op, Plan, Query, Step};

const MOST_TUPLES: usize = 1500;
/// Up to this many tuples, results are compared as bags. Beyond it, each tuple is compared with its counterpart.
const MOST_COUNTED: usize = 24;

const UNMATCHED: usize = usize::MAX;

impl Formula<'_> {
    /// Whether any of the plans has a row.
    pub fn has_row(&mut self, plans: &[Plan]) -> Result<Term, TooLarge> {
        let relations: Vec<_> = plans
            .iter()
            .map(|plan| self.tuples(plan, &Columns::default()))
            .try_collect()?;
        Ok(self.terms.any(
            relations
                .iter()
                .flat_map(|tuples| tuples.iter().map(|tuple| tuple.is_there)),
        ))
    }

    /// Whether two queries give different results.
    pub fn differ(&mut self, a: &Query, b: &Query) -> Result<Term, TooLarge> {
        let mut result = |query: &Query| {
            let tuples = self.tuples(&query.plan, &Columns::default())?;
            let row = |tuple: &Tuple| {
                Ok((
                    tuple.clone(),
                    query
                        .outputs
                        .iter()
                        .map(|(_, column)| self.value(column, &tuple.columns))
                        .try_collect()?,
                ))
            };
            tuples
                .iter()
                .map(row)
                .collect::<Result<Vec<(Tuple, Vec<Value>)>, _>>()
        };
        let (sides, mut differences) = ([result(a)?, result(b)?], Vec::new());
        let is_counted = sides[0].len() + sides[1].len() <= MOST_COUNTED;
        for (tuple, values) in sides.iter().flatten() {
            let [first, second] = sides.each_ref().map(|side| {
                let others = side
                    .iter()
                    .filter(|(other, _)| is_counted || other.sources == tuple.sources);
                let matches = others
                    .map(|(other, others)| self.all_same(other.is_there, values, others))
                    .collect_vec();
                self.terms.count(matches)
            });
            let agree = self.terms.equal(first, second);
            differences.push(self.terms.unless(tuple.is_there, agree));
            self.expect_room()?;
        }
        Ok(self.terms.any(differences))
    }

    fn all_same(&mut self, also: Term, a: &[Value], b: &[Value]) -> Term {
        let same = a
            .iter()
            .zip(b)
            .map(|(a, b)| self.same(a, b))
            .chain([also])
            .collect_vec();
        self.terms.all(same)
    }

    /// `outer` holds the columns that a subquery sees from outside.
    fn tuples(&mut self, plan: &Plan, outer: &Columns) -> Result<Rc<Vec<Tuple>>, TooLarge> {
        if let Some(known) = self.relations.get(plan).filter(|_| outer.is_empty()) {
            return Ok(known.clone());
        }
        let inputs: Vec<Rc<Vec<Tuple>>> = plan
            .inputs
            .iter()
            .map(|input| self.tuples(input, outer))
            .try_collect()?;
        let mut tuples = inputs
            .first()
            .map(|first| first.to_vec())
            .unwrap_or_default();
        match &plan.step {
            Step::Scan { table, columns, .. } if self.is_loose => {
                let (own, mut values) = (&self.pipeline.tables()[*table].columns, outer.clone());
                for (place, column) in columns {
                    values.insert(column.id(), self.cell(&own[*place]).value);
                }
                tuples.push(Tuple {
                    sources: Vec::new(),
                    is_there: self.terms.variable(Sort::Bool),
                    columns: values,
                });
            }
            Step::Scan { table, columns, .. } => {
                for (at, row) in self.tables.get(table).into_iter().flatten().enumerate() {
                    let own = columns
                        .iter()
                        .map(|(place, column)| (column.id(), row.values[*place].clone()));
                    tuples.push(Tuple {
                        sources: vec![at],
                        is_there: row.is_present,
                        columns: outer.clone().into_iter().chain(own).collect(),
                    });
                }
            }
            Step::Unit => tuples.push(Tuple {
                sources: Vec::new(),
                is_there: TRUE,
                columns: outer.clone(),
            }),
            Step::Filter(condition) => {
                for tuple in &mut tuples {
                    let holds = self.holds(condition, &tuple.columns)?;
                    tuple.is_there = self.terms.all([tuple.is_there, holds]);
                }
            }
            Step::Extend(definitions) => tuples
                .iter_mut()
                .try_for_each(|tuple| self.extend(tuple, definitions))?,
            Step::Join { on, keeps } => tuples = self.join(&inputs, on, *keeps)?,
            Step::Group { keys, aggregates } if self.is_loose => {
                tuples = vec![self.any_group(keys, aggregates, outer)]
            }
            Step::Limit(..) if self.is_loose => {
                for tuple in &mut tuples {
                    let is_cut = self.terms.variable(Sort::Bool);
                    tuple.is_there = self.terms.unless(tuple.is_there, is_cut);
                }
            }
            Step::Group { keys, aggregates } => {
                tuples = self.group(tuples, keys, aggregates, outer)?
            }
            Step::Union(columns) => {
                tuples.clear();
                for (side, mut tuple) in (0..2)
                    .flat_map(|side| inputs[side].iter().map(move |tuple| (side, tuple.clone())))
                {
                    self.extend(
                        &mut tuple,
                        &columns
                            .iter()
                            .map(|(column, sides)| (column.clone(), sides[side].clone()))
                            .collect_vec(),
                    )?;
                    tuple.sources.push(side);
                    tuples.push(tuple);
                }
            }
            Step::Unnest((column, list)) => {
                for tuple in std::mem::take(&mut tuples) {
                    let (list, most) = (
                        self.value(list, &tuple.columns)?,
                        self.pipeline.limits.elements,
                    );
                    let (has_list, is_short) = (
                        self.terms.unless(tuple.is_there, list.null),
                        self.terms.is(list.term, "<=", most as u64),
                    );
                    // A list that is written out may be longer.
                    let most = if is_short == FALSE {
                        list.items.len()
                    } else {
                        most
                    };
                    let is_bounded = self.terms.implies(has_list, is_short);
                    self.wish(
                        None,
                        Rank::Sound,
                        if is_short == FALSE { TRUE } else { is_bounded },
                    );
                    for (at, item) in list.items.into_iter().take(most).enumerate() {
                        let (mut element, is_within) =
                            (tuple.clone(), self.terms.is(list.term, ">", at as u64));
                        element.is_there = self.terms.all([has_list, is_within]);
                        element.columns.insert(column.id(), item);
                        element.sources.push(at);
                        tuples.push(element);
                    }
                }
            }
            Step::Limit(..) => {}
        }
        tuples.retain(|tuple| tuple.is_there != FALSE);
        let tuples = Some(Rc::new(tuples))
            .filter(|tuples| tuples.len() <= MOST_TUPLES)
            .ok_or(TooLarge)?;
        self.relations
            .extend(outer.is_empty().then(|| (plan.clone(), tuples.clone())));
        Ok(tuples)
    }

    fn extend(&mut self, tuple: &mut Tuple, definitions: &[Definition]) -> Result<(), TooLarge> {
        for (column, expr) in definitions {
            let value = self.value(expr, &tuple.columns)?;
            tuple
                .columns
                .insert(column.id(), self.converted(&value, &column.kind));
        }
        Ok(())
    }

    /// A tuple without a partner simply lacks the other side's columns, which then read as NULL.
    fn join(
        &mut self,
        sides: &[Rc<Vec<Tuple>>],
        on: &Expr,
        keeps: [bool; 2],
    ) -> Result<Vec<Tuple>, TooLarge> {
        let (mut tuples, mut partners) = (
            Vec::new(),
            [0, 1].map(|side| vec![Vec::new(); sides[side].len()]),
        );
        for ((l, left), (r, right)) in sides[0]
            .iter()
            .enumerate()
            .cartesian_product(sides[1].iter().enumerate())
        {
            let columns: Columns = left
                .columns
                .clone()
                .into_iter()
                .chain(right.columns.clone())
                .collect();
            let holds = self.holds(on, &columns)?;
            let is_there = self.terms.all([left.is_there, right.is_there, holds]);
            partners[0][l].push(is_there);
            partners[1][r].push(is_there);
            tuples.extend((is_there != FALSE).then(|| Tuple {
                sources: [&left.sources[..], &right.sources].concat(),
                is_there,
                columns,
            }));
            if tuples.len() > MOST_TUPLES {
                return Err(TooLarge);
            }
        }
        for side in (0..2).filter(|&side| keeps[side]) {
            for (tuple, partners) in sides[side].iter().zip(std::mem::take(&mut partners[side])) {
                let (has_partner, sources) = (
                    self.terms.any(partners),
                    [&tuple.sources[..], &[UNMATCHED - side]].concat(),
                );
                tuples.push(Tuple {
                    sources,
                    is_there: self.terms.unless(tuple.is_there, has_partner),
                    columns: tuple.columns.clone(),
                });
            }
        }
        Ok(tuples)
    }

    /// The first tuple of each group stands for it.
    fn group(
        &mut self,
        mut tuples: Vec<Tuple>,
        keys: &[Definition],
        aggregates: &[(Expr, Aggregate)],
        outer: &Columns,
    ) -> Result<Vec<Tuple>, TooLarge> {
        tuples
            .iter_mut()
            .try_for_each(|tuple| self.extend(tuple, keys))?;
        let keys_of = |tuple: &Tuple| {
            keys.iter()
                .map(|(column, _)| tuple.columns[&column.id()].clone())
                .collect_vec()
        };
        let mut arguments = Vec::new();
        for (_, aggregate) in aggregates {
            let argument = aggregate.args.first().cloned().unwrap_or(Expr::int(1));
            arguments.push(
                tuples
                    .iter()
                    .map(|tuple| self.value(&argument, &tuple.columns))
                    .collect::<Result<Vec<_>, _>>()?,
            );
        }
        let mut groups = Vec::new();
        for first in 0..if keys.is_empty() { 1 } else { tuples.len() } {
            let own = tuples.get(first).map(keys_of).unwrap_or_default();
            let members = tuples
                .iter()
                .map(|other| self.all_same(other.is_there, &own, &keys_of(other)))
                .collect_vec();
            let mut group = Tuple {
                sources: Vec::new(),
                is_there: TRUE,
                columns: outer.clone(),
            };
            if !keys.is_empty() {
                let has_earlier = self.terms.any(members[..first].iter().copied());
                (group.sources, group.is_there) = (
                    tuples[first].sources.clone(),
                    self.terms.unless(members[first], has_earlier),
                );
                group
                    .columns
                    .extend(keys.iter().map(|(column, _)| column.id()).zip(own));
            }
            for ((column, aggregate), values) in aggregates.iter().zip(&arguments) {
                let members = members
                    .iter()
                    .copied()
                    .zip(values.iter().cloned())
                    .skip(first)
                    .filter(|it| it.0 != FALSE)
                    .collect();
                group.columns.insert(
                    column.id(),
                    self.aggregate(aggregate, members, &column.kind),
                );
            }
            groups.push(group);
            self.expect_room()?;
        }
        Ok(groups)
    }

    /// A group of which nothing is known, but that its counts fit its size.
    fn any_group(
        &mut self,
        keys: &[Definition],
        aggregates: &[(Expr, Aggregate)],
        outer: &Columns,
    ) -> Tuple {
        let (size, mut columns) = (
            self.length((!keys.is_empty()).into(), i64::MAX.into()),
            outer.clone(),
        );
        let aggregated = aggregates
            .iter()
            .map(|(column, aggregate)| (column, Some(aggregate)));
        for (column, aggregate) in keys
            .iter()
            .map(|(column, _)| (column, None))
            .chain(aggregated)
        {
            let twin = aggregates
                .iter()
                .find(|(other, it)| other != column && Some(it) == aggregate);
            if let Some(value) = twin.and_then(|(other, _)| columns.get(&other.id())) {
                columns.insert(column.id(), value.clone());
                continue;
            }
            let (null, term) = match aggregate.filter(|it| it.name == "count") {
                Some(count) if count.args.is_empty() => (FALSE, size),
                Some(_) => {
                    let count = self.length(0, i64::MAX.into());
                    let fits = self.terms.test("<=", count, size);
                    self.attach(count, fits);
                    (FALSE, count)
                }
                None => (
                    self.terms.variable(Sort::Bool),
                    self.terms.variable(sort_of(&column.kind)),
                ),
            };
            columns.insert(column.id(), Value::new(null, term, column.kind.clone()));
        }
        Tuple {
            sources: Vec::new(),
            is_there: self.terms.variable(Sort::Bool),
            columns,
        }
    }

    fn aggregate(
        &mut self,
        aggregate: &Aggregate,
        mut members: Vec<(Term, Value)>,
        kind: &Kind,
    ) -> Value {
        for at in 0..members.len() {
            let earlier = members[..if aggregate.is_distinct { at } else { 0 }].to_vec();
            let repeats = earlier
                .into_iter()
                .map(|(counts, value)| self.all_same(counts, &[value], &[members[at].1.clone()]))
                .collect_vec();
            let is_skipped = self
                .terms
                .any(repeats.into_iter().chain([members[at].1.null]));
            members[at].0 = self.terms.unless(members[at].0, is_skipped);
        }
        let (count, has_any) = (
            self.terms.count(members.iter().map(|it| it.0)),
            self.terms.any(members.iter().map(|it| it.0)),
        );
        let term = match &*aggregate.name {
            "count" => return Value::new(FALSE, count, Kind::Int),
            "min" | "bool_and" | "any_value" => return self.extreme("<", members, kind),
            "max" | "bool_or" => return self.extreme(">", members, kind),
            name @ ("sum" | "avg") if kind.is_number() => {
                let zero = self.literal(Some("0"), kind).term;
                let mut addends = vec![zero; 2];
                for (counts, value) in &members {
                    let value = self.converted(value, kind).term;
                    addends.push(self.terms.choice(*counts, value, zero));
                }
                let sum = self.terms.apply("+", sort_of(kind), &addends);
                // One case for each count keeps the arithmetic linear.
                (2..=if name == "avg" { members.len() } else { 0 }).fold(sum, |otherwise, size| {
                    let (is_size, size) = (
                        self.terms.is(count, "=", size as u64),
                        self.real(size as f64),
                    );
                    let mean = self.terms.apply("/", Sort::Real, &[sum, size]);
                    self.terms.choice(is_size, mean, otherwise)
                })
            }
            name => self.terms.unknown(
                name,
                sort_of(kind),
                &members
                    .iter()
                    .flat_map(|(counts, value)| [*counts, value.term])
                    .chain([count])
                    .collect_vec(),
            ),
        };
        Value::new(self.terms.not(has_any), term, kind.clone())
    }

    pub fn subquery(
        &mut self,
        expr: &Expr,
        plan: &Plan,
        outer: &Columns,
    ) -> Result<Value, TooLarge> {
        let tuples = self.tuples(plan, outer)?;
        let mut values = Vec::new();
        for (column, tuple) in expr
            .args
            .last()
            .into_iter()
            .cartesian_product(tuples.iter())
        {
            values.push((tuple.is_there, self.value(column, &tuple.columns)?));
        }
        Ok(match expr.op {
            Op::Scalar(_) => {
                let count = self.terms.count(tuples.iter().map(|tuple| tuple.is_there));
                let is_single = self.terms.is(count, "<=", 1);
                self.require(is_single);
                values.iter().fold(
                    self.literal(None, &expr.kind),
                    |otherwise, (is_there, value)| {
                        let value = self.converted(value, &expr.kind);
                        self.choose(*is_there, &value, &otherwise)
                    },
                )
            }
            Op::In(_) => {
                let (sought, no) = (
                    self.value(&expr.args[0], outer)?,
                    Value::new(FALSE, FALSE, Kind::Bool),
                );
                let is_it = |(is_there, value): &(Term, Value)| {
                    let equal = self.compare("=", &sought, value);
                    self.choose(*is_there, &equal, &no)
                };
                let options = values.iter().map(is_it).collect_vec();
                self.junction(&options, true)
            }
            _ => Value::new(
                FALSE,
                self.terms.any(tuples.iter().map(|tuple| tuple.is_there)),
                Kind::Bool,
            ),
        })
    }
}
