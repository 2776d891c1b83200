//! Z3, as a process that reads SMT-LIB.

use std::time::Duration;

use ctsel_base::error::{Error, Result};
use itertools::Itertools;

use super::formula::Script;
use crate::program::{END, Program};

/// Z3's own count of work for one question at effort 1, so that answers do not depend on the machine's speed.
const WORK: f64 = 1.5e6;
/// Z3 does not count all of its work. At effort 1, it is started anew after this long.
const PATIENCE: Duration = Duration::from_secs(8);
/// How many wishes of one rank are given up one by one, before all that conflict are.
const SINGLE_STEPS: usize = 40;

pub(super) enum Answer {
    /// The value of each variable, as Z3 prints it.
    Model(Vec<String>),
    Unsatisfiable,
    Unknown,
}

enum Check {
    Satisfiable(Vec<String>),
    /// With wishes that cannot all be granted.
    Unsatisfiable(Vec<String>),
    Unknown,
}

pub(super) struct Z3 {
    program: Program,
    effort: f64,
    /// Whether it holds the script that is being solved.
    is_loaded: bool,
}

impl Z3 {
    pub fn start(effort: f64) -> Result<Self> {
        let mut z3 = Self {
            program: Program::start("z3", &["-in", "-smt2"], "pip install z3-solver")?,
            effort,
            is_loaded: false,
        };
        z3.ask(&format!(
            "(set-option :produce-unsat-cores true)(set-option :model.completion true)(set-option :rlimit {})(push)",
            (WORK * effort).min(4e9) as u32
        ))?;
        Ok(z3)
    }

    fn ask(&mut self, request: &str) -> Result<Option<Vec<String>>> {
        let answer = self.program.ask(
            &format!("{request}\n(echo \"{END}\")\n"),
            PATIENCE.mul_f64(self.effort.max(1.0)),
        )?;
        if answer.is_none() {
            *self = Self::start(self.effort)?;
        }
        Ok(answer)
    }

    /// Whether it was read in time.
    fn load(&mut self, script: &Script) -> Result<bool> {
        match self
            .ask(&format!("(pop)(push)\n{}", script.text))?
            .as_deref()
        {
            Some([complaint, ..]) => Err(Error::Runner(format!(
                "Z3 refused a formula: {complaint}\n  hint: pip install --upgrade z3-solver"
            ))),
            answer => Ok(answer.is_some()),
        }
    }

    /// Grants as many wishes as it can, rank by rank.
    pub fn solve(&mut self, script: &Script) -> Result<Answer> {
        self.is_loaded = false;
        let mut best = match self.check(script, &script.wishes.concat())? {
            Check::Satisfiable(model) => return Ok(Answer::Model(model)),
            Check::Unsatisfiable(core) if core.is_empty() => return Ok(Answer::Unsatisfiable),
            _ if script.wishes.is_empty() => return Ok(Answer::Unknown),
            _ => match self.check(script, &[])? {
                Check::Satisfiable(model) => Some(model),
                Check::Unsatisfiable(_) => return Ok(Answer::Unsatisfiable),
                Check::Unknown => None,
            },
        };
        let mut granted = Vec::new();
        for mut wishes in script.wishes.iter().cloned() {
            for step in 0.. {
                let before = wishes.len();
                match self.check(script, &[&granted[..], &wishes].concat())? {
                    Check::Satisfiable(model) => {
                        best = Some(model);
                        granted.append(&mut wishes);
                    }
                    Check::Unsatisfiable(core) if core.is_empty() => {
                        return Ok(Answer::Unsatisfiable);
                    }
                    Check::Unsatisfiable(core) if step >= SINGLE_STEPS => {
                        wishes.retain(|wish| !core.contains(wish))
                    }
                    Check::Unsatisfiable(core) => drop(
                        wishes
                            .iter()
                            .rposition(|wish| core.contains(wish))
                            .map(|at| wishes.remove(at)),
                    ),
                    Check::Unknown if best.is_none() => return Ok(Answer::Unknown),
                    Check::Unknown => {}
                }
                if wishes.is_empty() || wishes.len() == before {
                    break;
                }
            }
        }
        Ok(best.map_or(Answer::Unknown, Answer::Model))
    }

    fn check(&mut self, script: &Script, wishes: &[String]) -> Result<Check> {
        self.is_loaded = self.is_loaded || self.load(script)?;
        if !self.is_loaded {
            return Ok(Check::Unknown);
        }
        let verdict = self
            .ask(&format!("(check-sat-assuming ({}))", wishes.join(" ")))?
            .unwrap_or_default();
        Ok(match verdict.first().map(String::as_str) {
            Some("sat") => {
                let model = self
                    .ask(
                        &script
                            .variables
                            .iter()
                            .map(|(_, name)| format!("(eval {name})"))
                            .join(""),
                    )?
                    .unwrap_or_default();
                if model.len() == script.variables.len()
                    && !model.iter().any(|line| line.starts_with("(error"))
                {
                    Check::Satisfiable(model)
                } else {
                    Check::Unknown
                }
            }
            Some("unsat") => {
                let Some(core) = self.ask("(get-unsat-core)")?.map(|lines| lines.join(" ")) else {
                    return Ok(Check::Unknown);
                };
                Check::Unsatisfiable(
                    core.split(['(', ')', ' '])
                        .filter(|name| !name.is_empty())
                        .map(String::from)
                        .collect(),
                )
            }
            _ => Check::Unknown,
        })
    }
}
