//! PICT's model language: parameters, then sub-models, then constraints.

mod constraints;
mod problem;
mod syntax;

use std::path::Path;

use ctsel_base::error::Result;
use ctsel_base::open::read_text;
use ctsel_base::term::Term;
use ctsel_base::text::{excerpt, printable};
use itertools::Itertools;
use problem::Problem;
pub use syntax::Syntax;

use super::logic::{Cell, Expr, FREE};
use super::model::{MOST_NAMES, Model, Parameter, SubModel, Value};

/// A comment that asks for a row in which every parameter that has the value after it takes that value.
pub(super) const ROW_OF: &str = "# seed every parameter with:";

struct Reader {
    model: Model,
    syntax: Syntax,
    ids: foldhash::HashMap<String, usize>,
}

impl Model {
    /// Reads a model in PICT's language.
    pub fn open(path: impl AsRef<Path>, syntax: Syntax) -> Result<Self> {
        Self::parse(path.as_ref(), &read_text(path.as_ref())?, syntax)
    }

    /// The same from text. Messages name `path`.
    pub fn parse(path: impl AsRef<Path>, text: &str, syntax: Syntax) -> Result<Self> {
        let model = Self {
            path: path.as_ref().into(),
            is_case_sensitive: syntax.is_case_sensitive,
            ..Self::default()
        };
        let (mut reader, text) = (
            Reader {
                model,
                syntax,
                ids: Default::default(),
            },
            text.replace("\r\n", "\n"),
        );
        let lines = (1..)
            .zip(text.split(['\n', '\r']).map(str::trim))
            .collect_vec();
        let content = lines
            .iter()
            .copied()
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
            .collect_vec();
        let (head, rest) = content.split_at(
            content
                .iter()
                .take_while(|(_, line)| !constraints::starts(line))
                .count(),
        );
        for &(number, line) in head {
            let read = if line.starts_with('{') {
                reader.sub_model(number, line)
            } else {
                reader.parameter(line)
            };
            read.map_err(|problem| problem.at_line(&reader.model, number))?;
        }
        let mut model = reader.model;
        if model.parameters.is_empty() {
            let error = model.error(
                "the model starts with no parameter",
                "write one a line, like `OS: linux, windows`",
            );
            return Err(error.at_line(rest.first().map_or(1, |line| line.0)));
        }
        constraints::read(&mut model, rest, syntax)?;
        if let negatives @ [_, _, ..] = &model.negatives()[..] {
            model.require(Expr::AtMostOne(negatives.to_vec()));
        }
        for name in lines
            .iter()
            .filter_map(|(_, line)| line.strip_prefix(ROW_OF))
        {
            let cell = |parameter: &Parameter| {
                parameter
                    .values
                    .iter()
                    .position(|value| value.key == name.trim())
            };
            model.seeds.push(
                model
                    .parameters
                    .iter()
                    .map(|each| cell(each).map_or(FREE, |at| at as Cell))
                    .collect(),
            );
        }
        Ok(model)
    }
}

impl Reader {
    fn parameter(&mut self, line: &str) -> Result<(), Problem> {
        if !self.model.sub_models.is_empty() {
            return Err(Problem::new(
                format!("{} follows a sub-model", excerpt(line.as_bytes())),
                "put all parameters first",
            ));
        }
        let (name, list) = line
            .split_once(':')
            .or_else(|| line.split_once(self.syntax.separator))
            .ok_or_else(|| {
                Problem::new(
                    format!(
                        "{} is no parameter, sub-model or constraint",
                        excerpt(line.as_bytes())
                    ),
                    "write a parameter like `OS: linux, windows`, and start a comment with #",
                )
            })?;
        let (name, mut values) = (name.trim(), Vec::new());
        let mut texts = list
            .trim()
            .split(self.syntax.separator)
            .map(str::trim)
            .collect_vec();
        texts.retain(|text| !text.is_empty() || !self.syntax.separator.is_whitespace());
        for text in texts {
            let reused = text.strip_prefix('<').and_then(|name| {
                self.ids
                    .get(&self.model.folded(name.strip_suffix('>')?.trim()))
            });
            match reused {
                Some(&other) => values.extend_from_slice(&self.model.parameters[other].values),
                None => values.push(self.value(text)),
            }
            if values.len() > MOST_NAMES || self.model.parameters.len() == MOST_NAMES {
                return Err(Problem::new(
                    format!("there are more than {MOST_NAMES} parameters, or values of one"),
                    "split the model",
                ));
            }
        }
        if values.iter().all(|value| value.is_negative) {
            return Err(Problem::new(
                format!("`{}` has no value that is not negative", printable(name)),
                "give it one",
            ));
        }
        if self
            .ids
            .insert(self.model.folded(name), self.model.parameters.len())
            .is_some()
        {
            return Err(Problem::new(
                format!("`{}` is defined twice", printable(name)),
                format!(
                    "rename one; letter case counts only with {}",
                    Term::CaseSensitive
                ),
            ));
        }
        self.model.parameters.push(Parameter {
            name: name.into(),
            values,
        });
        Ok(())
    }

    fn value(&self, text: &str) -> Value {
        let weighted = text
            .strip_suffix(')')
            .and_then(|rest| rest.rsplit_once('('))
            .and_then(|(names, weight)| {
                Some((
                    names,
                    weight
                        .trim()
                        .parse::<f64>()
                        .ok()
                        .filter(|weight| *weight >= 1.0)? as u32,
                ))
            });
        let (names, weight) = weighted.unwrap_or((text, 1));
        let mut names = names
            .split(self.syntax.alias)
            .map(|name| name.trim().to_owned())
            .collect_vec();
        let negative = names[0]
            .strip_prefix(self.syntax.negative)
            .map(|key| key.trim().to_owned());
        if negative.is_some() {
            // Each name shows that the value is negative.
            names[1..]
                .iter_mut()
                .for_each(|name| name.insert(0, self.syntax.negative));
        }
        Value {
            is_negative: negative.is_some(),
            key: negative.unwrap_or_else(|| names[0].clone()),
            names,
            weight,
        }
    }

    fn sub_model(&mut self, number: u64, line: &str) -> Result<(), Problem> {
        const FORM: &str = "write a sub-model like `{ OS, CPU, RAM } @ 2`";
        let bad = |what: &str| Problem::new(format!("the sub-model {what}"), FORM);
        let (names, order) = line[1..]
            .rsplit_once('}')
            .ok_or_else(|| bad("lacks its `}`"))?;
        let strength = match order.trim() {
            "" => None,
            order => {
                let order = order
                    .strip_prefix('@')
                    .and_then(|order| order.trim().parse().ok());
                Some(
                    order
                        .filter(|&order| order > 0)
                        .ok_or_else(|| bad("has no order of 1 or more after its `}`"))?,
                )
            }
        };
        let mut parameters = Vec::new();
        let separator = if self.are_parameters(names, ',') {
            ','
        } else {
            self.syntax.separator
        };
        for name in names
            .split(separator)
            .map(str::trim)
            .filter(|name| !name.is_empty())
        {
            match self.ids.get(&self.model.folded(name)) {
                Some(&id) => parameters.push(id),
                None => return self.model.unknown_name(name, number, self.syntax),
            }
        }
        let parameters = parameters.into_iter().unique().collect_vec();
        if parameters.len() < strength.unwrap_or(1) {
            return Err(bad("has fewer parameters than its order"));
        }
        self.model.sub_models.push(SubModel {
            parameters,
            strength,
            line: number,
        });
        Ok(())
    }

    fn are_parameters(&self, names: &str, separator: char) -> bool {
        names
            .split(separator)
            .all(|name| self.ids.contains_key(&self.model.folded(name.trim())))
    }
}
