//! From parsed SQL to plans. Views, common table expressions and functions are inlined wherever they are used.

mod call;
mod expr;
mod from;
mod lowerer;
mod select;
mod view;

pub(super) use lowerer::{Lowerer, Refusal};
