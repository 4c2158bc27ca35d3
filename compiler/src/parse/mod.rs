//! Text to swc's syntax tree, without ever overflowing the stack.

mod errors;
mod guard;

use std::cell::Cell;

use moonflow_graphs::plan::{MAX_DEPTH, Span};
use swc_common::BytePos;
use swc_ecma_ast::{EsVersion, Module};
use swc_ecma_parser::{EsSyntax, Lexer, Parser, StringInput, Syntax};

use crate::diagnostic::{Code, Finding};
use guard::Guard;

/// The stack that the parser may use: enough for [`MAX_DEPTH`] levels of anything, unoptimised.
const PARSER_STACK: usize = 96 << 20;
/// swc builds `a + b + ...` in a loop but drops it by recursion, which takes this much stack for
/// each byte of source. Only the pages that are touched cost memory.
const STACK_PER_BYTE: usize = 128;
/// swc reserves position 0 for "nowhere".
const FIRST: u32 = 1;

/// Parses `text` and hands the tree to `consume`, on a stack with room to recurse over it.
pub fn with_module<T>(text: &str, consume: impl FnOnce(&Module) -> T) -> Result<T, Vec<Finding>> {
    let stack = PARSER_STACK + (8 << 20) + text.len() * STACK_PER_BYTE;
    stacker::grow(stack, || parse(text).map(|module| consume(&module)))
}

fn parse(text: &str) -> Result<Module, Vec<Finding>> {
    // Syntax that is accepted here only so that lowering can refuse it by name.
    let syntax = EsSyntax {
        decorators: true,
        auto_accessors: true,
        explicit_resource_management: true,
        import_attributes: true,
        allow_return_outside_function: true,
        ..EsSyntax::default()
    };
    let input = StringInput::new(text, BytePos(FIRST), BytePos(FIRST + text.len() as u32));
    let lexer = Lexer::new(Syntax::Es(syntax), EsVersion::latest(), input, None);
    let stopped_at = Cell::new(None);
    let mut parser = Parser::new_from(Guard::new(lexer, PARSER_STACK, &stopped_at));
    let result = parser.parse_module();
    if let Some(place) = stopped_at.get() {
        return Err(vec![too_deep(span(place))]);
    }
    let mut errors = parser.take_errors();
    match result {
        Ok(module) if errors.is_empty() => return Ok(module),
        Ok(_) => {}
        Err(error) => errors.push(error),
    }
    Err(errors::explain(text, errors))
}

pub fn span(span: swc_common::Span) -> Span {
    Span { start: span.lo.0.saturating_sub(FIRST), end: span.hi.0.saturating_sub(FIRST) }
}

pub fn too_deep(span: Span) -> Finding {
    let message = format!("the source nests more than {MAX_DEPTH} levels deep");
    Code::TooDeep.at(span, message, "split the expression or the chain into several statements")
}
