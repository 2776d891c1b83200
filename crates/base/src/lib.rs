//! What every part of ctsel needs: errors, amounts, text, files, tables and other programs.

pub mod amount;
pub mod discover;
pub mod error;
pub mod json;
pub mod needs;
pub mod open;
pub mod output;
#[cfg(feature = "page")]
pub mod page;
pub mod path;
pub mod process;
pub mod progress;
pub mod sheet;
pub mod table;
pub mod term;
pub mod text;
pub mod trace;
pub mod warnings;
pub mod xml;
