//! swc's errors in the user's terms.

use moonflow_graphs::plan::Span;
use swc_common::Spanned;
use swc_ecma_parser::error::{Error, SyntaxError};

use crate::diagnostic::{Code, Finding};

pub const BACKTICK_HELP: &str =
    "a backtick inside a template ends it: write \\` for each one that is text";
const TYPESCRIPT_HELP: &str =
    "this looks like TypeScript; a workflow is plain JavaScript, so remove the types";

/// `typescript_reach` is how far the text is valid as TypeScript.
pub fn explain(text: &str, mut errors: Vec<Error>, typescript_reach: u32) -> Vec<Finding> {
    errors.sort_by_key(|error| error.span().lo);
    errors.dedup_by_key(|error| error.span().lo);
    let mut findings: Vec<_> = errors.iter().map(|error| finding(text, error)).collect();
    let cause = findings.first().filter(|first| first.code == Code::Syntax).and_then(|first| {
        let is_grammar = specific_help(root(&errors[0]).kind()).is_none();
        let is_typescript = is_grammar && typescript_reach > first.span.end;
        let backtick = (is_grammar && follows_backtick(text, first.span)).then_some(BACKTICK_HELP);
        is_typescript.then_some(TYPESCRIPT_HELP).or(backtick)
    });
    // What follows either mistake is misread, and its errors would only mislead.
    if let Some(help) = cause {
        findings.truncate(1);
        findings[0].help = help.to_owned();
    }
    findings
}

fn root(error: &Error) -> &Error {
    match error.kind() {
        SyntaxError::WithLabel { inner, .. } => root(inner),
        _ => error,
    }
}

fn finding(text: &str, error: &Error) -> Finding {
    let error = root(error);
    let mut span = super::span(error.span());
    let last = text.trim_end().len() as u32;
    if span.start >= last || *error.kind() == SyntaxError::Eof {
        span = Span { start: last, end: last };
    }
    let message = match error.kind() {
        SyntaxError::WithInStrict | SyntaxError::TS2410 => {
            return Code::Unsupported.at(
                span,
                "`with` is not supported",
                "name the object each time",
            );
        }
        SyntaxError::NonTopLevelImportExport => {
            return Code::Export.at(span, "`import` and `export` cannot stand here", "remove it");
        }
        SyntaxError::UnterminatedTpl => "this template is never closed".to_owned(),
        SyntaxError::Eof => "the file ends too early".to_owned(),
        SyntaxError::Unexpected { .. } if span.start == last => {
            "the file ends too early".to_owned()
        }
        SyntaxError::Unexpected { got, .. } => format!("unexpected `{got}`"),
        other => {
            lower_first(other.msg().trim_end_matches('.')).replace("'<eof>'", "the end of the file")
        }
    };
    let general = match span.start == last {
        true => "look above for a bracket, a brace or a backtick that is not closed",
        false => "look here and just before for a missing comma, bracket or quote",
    };
    Code::Syntax.at(span, message, specific_help(error.kind()).unwrap_or(general))
}

fn specific_help(error: &SyntaxError) -> Option<&'static str> {
    use SyntaxError::*;
    Some(match error {
        UnterminatedTpl => "close it with a backtick, and write \\` for each one that is text",
        UnterminatedStrLit => "close it on the same line, or use a template for several lines",
        UnterminatedBlockComment => "close it with `*/`",
        AwaitInFunction | InvalidIdentInAsync => "mark the function around it `async`",
        LegacyOctal | LegacyDecimal | TS1085 => "drop the leading zero, or write octal as `0o17`",
        InvalidIdentInStrict(_) | EvalAndArgumentsInStrict | TS1100 => {
            "workflows run in strict mode, which reserves this name: choose another"
        }
        TS1102 => "only a property can be deleted: assign `undefined` to a variable",
        TS1105 | TS1107 | TS1115 | TS1116 => "use `return` to leave a function",
        NullishCoalescingWithLogicalOp | UnaryInExp { .. } => "add parentheses",
        ConstDeclarationsRequireInitialization => "give it a value, or declare it with `let`",
        _ => return None,
    })
}

/// Whether the error is in what comes straight after a template, where its text seems to go on.
fn follows_backtick(text: &str, error: Span) -> bool {
    let before = text.get(..text.ceil_char_boundary(error.start as usize + 1)).unwrap_or_default();
    let line = before.rsplit('\n').next().unwrap_or_default();
    line.rsplit_once('`').is_some_and(|(_, after)| {
        !after.trim_start().starts_with([',', ')', ';', ']', '}', '+', ':']) && !after.contains('(')
    })
}

fn lower_first(message: &str) -> String {
    let mut characters = message.chars();
    characters.next().into_iter().flat_map(char::to_lowercase).chain(characters).collect()
}
