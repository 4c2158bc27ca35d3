//! Text to swc's syntax tree, without ever overflowing the stack.

mod errors;
mod guard;

pub use errors::BACKTICK_HELP;

use std::cell::Cell;

use moonflow_graphs::plan::{MAX_DEPTH, Span};
use swc_common::{BytePos, Spanned};
use swc_ecma_ast::{EsVersion, Module, ModuleItem};
use swc_ecma_parser::error::{Error, SyntaxError};
use swc_ecma_parser::{EsSyntax, Lexer, PResult, Parser, StringInput, Syntax, TsSyntax};

use crate::diagnostic::{Code, Finding};
use guard::Guard;

/// The stack that the parser may use: enough for [`MAX_DEPTH`] levels of anything, unoptimised.
const PARSER_STACK: usize = 96 << 20;
/// swc builds `a + b + ...` in a loop but drops it by recursion, which takes this much stack for
/// each byte of source. Only the pages that are touched cost memory.
const STACK_PER_BYTE: usize = 128;
const FUNCTION_HEAD: &str = "async function f(){'use strict';";
/// Where the source starts among swc's positions, which count from 1, with or without that head.
const FIRST: u32 = 1 + FUNCTION_HEAD.len() as u32;

/// Parses `text` and hands the tree to `consume`, on a stack with room to recurse over it.
pub fn with_module<T>(text: &str, consume: impl FnOnce(&Module) -> T) -> Result<T, Vec<Finding>> {
    let stack = PARSER_STACK + (8 << 20) + text.len() * STACK_PER_BYTE;
    stacker::grow(stack, || parse(text).map(|module| consume(&module)))
}

fn parse(text: &str) -> Result<Module, Vec<Finding>> {
    match run(text, FIRST, javascript(), |parser| parser.parse_module()) {
        Ok(module) => Ok(module),
        Err(ParseError::TooDeep(place)) => Err(vec![too_deep(span(place))]),
        Err(ParseError::Syntax(errors)) => as_function_body(text)
            .ok_or_else(|| errors::explain(text, errors, typescript_reach(text))),
    }
}

/// A module reserves `await` everywhere, but a function's body only where it can be awaited.
fn as_function_body(text: &str) -> Option<Module> {
    let wrapped = format!("{FUNCTION_HEAD}{text}\n}}");
    let mut script = run(&wrapped, 1, javascript(), |parser| parser.parse_script()).ok()?;
    let only = script.body.pop().filter(|_| script.body.is_empty())?;
    let statements = only.decl()?.fn_decl()?.function.body?.stmts;
    let body = statements.into_iter().skip(1).map(ModuleItem::Stmt).collect();
    Some(Module { body, ..Module::default() })
}

/// How far into the text a TypeScript parser gets.
fn typescript_reach(text: &str) -> u32 {
    let syntax = Syntax::Typescript(TsSyntax::default());
    match run(text, FIRST, syntax, |parser| parser.parse_module()) {
        Ok(_) => u32::MAX,
        Err(ParseError::TooDeep(_)) => 0,
        Err(ParseError::Syntax(errors)) => {
            let errors = errors.iter().filter(|e| *e.kind() != SyntaxError::ReturnNotAllowed);
            errors.map(|error| span(error.span()).start).min().unwrap_or(u32::MAX)
        }
    }
}

/// Some of this syntax is accepted only so that lowering can refuse it by name.
fn javascript() -> Syntax {
    Syntax::Es(EsSyntax {
        decorators: true,
        auto_accessors: true,
        explicit_resource_management: true,
        import_attributes: true,
        allow_return_outside_function: true,
        ..EsSyntax::default()
    })
}

enum ParseError {
    TooDeep(swc_common::Span),
    Syntax(Vec<Error>),
}

fn run<T>(
    text: &str,
    first: u32,
    syntax: Syntax,
    goal: impl FnOnce(&mut Parser<Guard>) -> PResult<T>,
) -> Result<T, ParseError> {
    let input = StringInput::new(text, BytePos(first), BytePos(first + text.len() as u32));
    let lexer = Lexer::new(syntax, EsVersion::latest(), input, None);
    let stopped_at = Cell::new(None);
    let mut parser = Parser::new_from(Guard::new(lexer, PARSER_STACK, &stopped_at));
    let result = goal(&mut parser);
    if let Some(place) = stopped_at.get() {
        return Err(ParseError::TooDeep(place));
    }
    let mut errors = parser.take_errors();
    match result {
        Ok(tree) if errors.is_empty() => return Ok(tree),
        Ok(_) => {}
        Err(error) => errors.push(error),
    }
    Err(ParseError::Syntax(errors))
}

pub fn span(span: swc_common::Span) -> Span {
    Span { start: span.lo.0.saturating_sub(FIRST), end: span.hi.0.saturating_sub(FIRST) }
}

pub fn too_deep(span: Span) -> Finding {
    let message = format!("the source nests more than {MAX_DEPTH} levels deep");
    Code::TooDeep.at(span, message, "split the expression or the chain into several statements")
}
