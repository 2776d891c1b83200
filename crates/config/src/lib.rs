//! Tests for a change of configuration: which tests read which parameters, and what they make of new values.
//!
//! Values may be secrets. No type here prints one, and no error quotes one.

mod difference;
mod file;
mod mapping;
mod select;
#[doc(hidden)]
pub mod trial;

pub use difference::{Difference, Relations};
pub use file::Configuration;
pub use mapping::Mapping;
pub use select::select;
