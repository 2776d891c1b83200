//! The names of tables, views and functions.

use sqlparser::ast::ObjectName;

/// A name without its schema and its quotes.
pub fn last_part(name: &ObjectName) -> String {
    let ObjectName(parts) = name;
    match parts.last().and_then(|part| part.as_ident()) {
        Some(identifier) => identifier.value.clone(),
        None => String::new(),
    }
}
