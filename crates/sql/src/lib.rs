//! SQL files, as statements and table definitions. Nothing here runs SQL.

mod column_type;
mod dialect;
mod name;
mod schema;
mod script;
mod size;
mod subject;
mod table;

pub use column_type::Type;
pub use dialect::Dialect;
pub use name::last_part;
pub use schema::tables;
pub use script::{Parsed, Script, Unparsed};
pub use subject::Subject;
pub use table::{Column, GeneratedColumn, Reference, Table};
