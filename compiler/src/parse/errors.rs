//! swc's errors in the user's terms.

use moonflow_graphs::plan::Span;
use swc_common::Spanned;
use swc_ecma_parser::error::{Error, SyntaxError};

use crate::diagnostic::{Code, Finding};

pub const BACKTICK_HELP: &str =
    "a backtick inside a template ends it: write \\` for each one that is text";

const RESERVED_HELP: &str =
    "workflows run in strict mode, which reserves this name: choose another";
const RESERVED: &[&str] =
    &["implements", "interface", "package", "private", "protected", "public", "static"];

/// `typescript_reach` is how far the text is valid as TypeScript.
pub fn explain(text: &str, errors: Vec<Error>, typescript_reach: u32) -> Vec<Finding> {
    // In `const name: type = value` the colon is the mistake, and has an error of its own.
    let is_annotated = |error: &Error| {
        let rest = text.get(super::span(error.span()).end as usize..).unwrap_or_default();
        *error.kind() == SyntaxError::ConstDeclarationsRequireInitialization
            && rest.trim_start().starts_with(':')
    };
    let mut errors: Vec<_> = errors.iter().map(root).filter(|e| !is_annotated(e)).collect();
    errors.sort_by_key(|error| error.span().lo);
    errors.dedup_by_key(|error| error.span().lo);
    // What follows such a mistake is misread, and its errors would only mislead.
    let first = errors.first().and_then(|first| common_mistake(text, first, typescript_reach));
    first.map_or_else(|| errors.iter().map(|error| finding(text, error)).collect(), |it| vec![it])
}

/// TypeScript, a backtick that was meant as text, or a name that only sloppy code may use.
fn common_mistake(text: &str, error: &Error, typescript_reach: u32) -> Option<Finding> {
    use SyntaxError::*;
    let found = finding(text, error);
    if found.code != Code::Syntax || specific_help(error.kind()).is_some() {
        return None;
    }
    let is_token = matches!(
        error.kind(),
        Expected(..)
            | Unexpected { .. }
            | ExpectedSemiForExprStmt { .. }
            | TS1003
            | TS1005
            | TS1109
    );
    if is_token && typescript_reach > super::span(error.span()).end {
        let help = "a workflow is plain JavaScript: remove the types";
        return Some(Code::Syntax.at(found.span, "this is TypeScript syntax", help));
    }
    let backtick = follows_backtick(text, found.span).then_some(BACKTICK_HELP);
    let reserved = RESERVED.contains(&token(text, found.span).as_str()).then_some(RESERVED_HELP);
    backtick.or(reserved).map(|help| Finding { help: help.to_owned(), ..found })
}

fn root(error: &Error) -> &Error {
    match error.kind() {
        SyntaxError::WithLabel { inner, .. } => root(inner),
        _ => error,
    }
}

fn finding(text: &str, error: &Error) -> Finding {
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
        SyntaxError::Unexpected { .. } if span.start == last => "the file ends too early".into(),
        SyntaxError::Expected(wanted, _) if span.start == last => {
            format!("expected `{wanted}`, but the file ends")
        }
        SyntaxError::Unexpected { .. } => format!("unexpected `{}`", token(text, span)),
        SyntaxError::Expected(wanted, _) => {
            format!("expected `{wanted}`, but found `{}`", token(text, span))
        }
        other => lower_first(other.msg().trim_end_matches('.')),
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
        LegacyOctal => "write an octal number as `0o17`, and an escape such as `\\033` as `\\x1b`",
        UnterminatedBlockComment => "close it with `*/`",
        AwaitInFunction | InvalidIdentInAsync => "mark the function around it `async`",
        LegacyDecimal | TS1085 => "drop the leading zero, or write octal as `0o17`",
        InvalidIdentInStrict(_) | EvalAndArgumentsInStrict | TS1100 => RESERVED_HELP,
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

fn token(text: &str, span: Span) -> String {
    let token = text.get(span.start as usize..span.end as usize).unwrap_or_default();
    token.chars().take_while(|&character| character != '\n').take(30).collect()
}

fn lower_first(message: &str) -> String {
    let mut characters = message.chars();
    characters.next().into_iter().flat_map(char::to_lowercase).chain(characters).collect()
}
