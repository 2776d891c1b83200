//! A plan in each format.

use std::io::{self, Write};

use ctsel_base::table::{Format, write_json};
use ctsel_base::text::printable;

use super::markdown;
use super::model::Plan;
use super::table::table;

impl Plan {
    /// Prints the plan.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => self.write_names(out),
            Format::Json => write_json(self, out),
            Format::Csv => {
                table(self, usize::MAX, |time| time.seconds().to_string()).write(format, out)
            }
            Format::Table => {
                table(self, usize::MAX, |time| format!("{:.6}", time.seconds())).write(format, out)
            }
            Format::Markdown => markdown::write(self, out),
        }
    }

    fn write_names(&self, out: &mut dyn Write) -> io::Result<()> {
        for test in &self.tests {
            writeln!(out, "{}", printable(&test.name))?;
        }
        Ok(())
    }
}
