//! A covering array, and the ways to print it. A large one is never held in memory.

use std::io::{self, Write};

use ctsel_base::text::{as_cell, counted, printable, quoted_field};
use itertools::Itertools;

use super::algebra::Construction;
use super::allowed::Allowed;
use super::logic::{Cell, FREE};
use super::model::{Model, Parameter};
use super::repair;

/// The most jobs that GitHub Actions makes of a matrix.
const MOST_GITHUB_JOBS: u64 = 256;

/// How to print rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Layout {
    /// Tab-separated rows under a header.
    #[default]
    Text,
    /// The same for spreadsheets.
    Csv,
    /// A list of objects.
    Json,
    /// A matrix for GitHub Actions, on one line.
    Github,
}

/// Rows of a model.
pub struct Array<'a> {
    /// What the user should know.
    pub warnings: Vec<String>,
    pub(super) model: &'a Model,
    pub(super) strength: usize,
    pub(super) rows: Vec<Vec<Cell>>,
    /// More rows, which are made as they are asked for.
    pub(super) construction: Option<Construction>,
}

impl<'a> Array<'a> {
    pub(super) fn of(model: &'a Model, strength: usize, rows: Vec<Vec<Cell>>) -> Self {
        Self {
            warnings: Vec::new(),
            model,
            strength,
            rows,
            construction: None,
        }
    }

    /// The number of rows. Repairs for constraints add to it, where the array comes from a construction.
    pub fn least_rows(&self) -> u64 {
        self.rows.len() as u64 + self.construction.as_ref().map_or(0, Construction::len)
    }

    /// One line about an array of which `rows` were written.
    pub fn summary(&self, rows: u64) -> String {
        let source = self
            .construction
            .as_ref()
            .map(|it| format!(", from {}", it.name()))
            .unwrap_or_default();
        let parameters = counted(self.model.parameters.len(), "parameter");
        format!(
            "{} for {parameters} at strength {}{source}",
            counted(rows, "row"),
            self.strength
        )
    }

    /// Gives each row to `take`, as the numbers of its values. [`Model::value`] names them.
    pub fn each_row<E>(&self, mut take: impl FnMut(&[u16]) -> Result<(), E>) -> Result<(), E> {
        self.rows.iter().try_for_each(|row| take(row))?;
        let Some(construction) = &self.construction else {
            return Ok(());
        };
        let mut allowed = Allowed::new(self.model).expect("the model had an array");
        construction.each_row(|row| match &repair::broken(self.model, &allowed, row)[..] {
            [] => take(row),
            broken => repair::split(&mut allowed, row, broken, self.strength)
                .iter()
                .try_for_each(|row| take(row)),
        })
    }

    /// Prints the rows, and returns their number.
    pub fn write(&self, layout: Layout, out: &mut dyn Write) -> io::Result<u64> {
        self.write_as(&self.model.parameters, layout, out)
    }

    /// The same with other names for the values.
    pub(super) fn write_as(
        &self,
        parameters: &[Parameter],
        layout: Layout,
        out: &mut dyn Write,
    ) -> io::Result<u64> {
        if layout == Layout::Github && self.least_rows() > MOST_GITHUB_JOBS {
            let cause = format!(
                "{} rows are more than the {MOST_GITHUB_JOBS} jobs of a GitHub matrix",
                self.least_rows()
            );
            return Err(io::Error::other(cause));
        }
        let mut printer = Printer::new(parameters, layout);
        out.write_all(printer.start(parameters).as_bytes())?;
        self.each_row(|row| out.write_all(printer.line(row)))?;
        out.write_all(printer.end().as_bytes())?;
        Ok(printer.rows)
    }
}

/// Every name of every value, ready to be copied.
struct Printer {
    layout: Layout,
    /// Where each parameter's values start in `values`.
    firsts: Vec<usize>,
    values: Vec<Names>,
    line: Vec<u8>,
    rows: u64,
}

struct Names {
    /// Each with the separator that follows it.
    spellings: Vec<Vec<u8>>,
    uses: usize,
}

fn quoted(text: &str, layout: Layout) -> String {
    match layout {
        Layout::Text => printable(text).replace('\t', "\\t"),
        Layout::Csv if text.parse::<f64>().is_ok_and(f64::is_finite) => text.into(),
        Layout::Csv if text.contains([',', '"', '\n', '\r']) => quoted_field(&as_cell(text)),
        Layout::Csv => as_cell(text),
        Layout::Json | Layout::Github => serde_json::Value::from(text).to_string(),
    }
}

impl Printer {
    fn new(parameters: &[Parameter], layout: Layout) -> Self {
        let mut printer = Self {
            layout,
            firsts: Vec::new(),
            values: Vec::new(),
            line: Vec::new(),
            rows: 0,
        };
        for parameter in parameters {
            let key = if printer.is_json() {
                format!("{}:", quoted(&parameter.name, layout))
            } else {
                String::new()
            };
            let separator = printer.separator();
            let spelt =
                |name: &String| format!("{key}{}{separator}", quoted(name, layout)).into_bytes();
            printer.firsts.push(printer.values.len());
            let names = parameter
                .values
                .iter()
                .map(|value| value.names.iter().map(spelt).collect());
            printer
                .values
                .extend(names.map(|spellings| Names { spellings, uses: 0 }));
        }
        printer
    }

    fn is_json(&self) -> bool {
        matches!(self.layout, Layout::Json | Layout::Github)
    }

    fn separator(&self) -> &'static str {
        if self.layout == Layout::Text {
            "\t"
        } else {
            ","
        }
    }

    fn start(&self, parameters: &[Parameter]) -> String {
        match self.layout {
            Layout::Json => "[".into(),
            Layout::Github => "{\"include\":[".into(),
            _ => {
                parameters
                    .iter()
                    .map(|parameter| quoted(&parameter.name, self.layout))
                    .join(self.separator())
                    + "\n"
            }
        }
    }

    fn line(&mut self, row: &[Cell]) -> &[u8] {
        self.line.clear();
        if self.is_json() {
            self.line.extend((self.rows > 0).then_some(b','));
            self.line
                .extend((self.layout == Layout::Json).then_some(b'\n'));
            self.line.push(b'{');
        }
        for (&cell, first) in row.iter().zip(&self.firsts) {
            if cell != FREE {
                let Names { spellings, uses } = &mut self.values[first + usize::from(cell)];
                self.line.extend_from_slice(&spellings[*uses]);
                *uses = if *uses + 1 == spellings.len() {
                    0
                } else {
                    *uses + 1
                };
            } else if !self.is_json() {
                self.line.extend(self.separator().bytes());
            }
        }
        self.line.pop_if(|last| *last != b'{');
        self.line.push(if self.is_json() { b'}' } else { b'\n' });
        self.rows += 1;
        &self.line
    }

    fn end(&self) -> &'static str {
        match self.layout {
            Layout::Json => "\n]\n",
            Layout::Github => "]}\n",
            _ => "",
        }
    }
}
