//! swc's errors in the user's terms.

use swc_common::Spanned;
use swc_ecma_parser::error::Error;

use crate::diagnostic::{Code, Finding};

pub fn explain(_text: &str, errors: Vec<Error>) -> Vec<Finding> {
    let help = "a workflow is plain JavaScript, in strict mode";
    errors.iter().map(|e| Code::Syntax.at(super::span(e.span()), e.kind().msg(), help)).collect()
}
