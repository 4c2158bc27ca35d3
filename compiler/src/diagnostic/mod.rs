//! What the compiler and the check report.

mod code;
mod render;

pub use code::{Code, Severity};
pub use render::Style;

use moonflow_graphs::plan::{Position, Source, Span};
use render::Excerpt;
use serde::Serialize;

/// Past this many of one severity, more would only bury the first.
pub(crate) const MOST_REPORTED: usize = 100;

/// A diagnostic that has not yet been given its line.
#[derive(Debug, Clone)]
pub(crate) struct Finding {
    pub code: Code,
    pub span: Span,
    pub message: String,
    pub help: String,
}

/// One finding, with all that is needed to show it. `Display` prints it as rustc would.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    /// What to do about it.
    pub help: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
    #[serde(skip)]
    excerpt: Excerpt,
}

impl Diagnostic {
    pub(crate) fn new(source: &Source, finding: Finding) -> Self {
        let Finding { code, span, message, help } = finding;
        let on_boundary = |offset: u32| source.text.floor_char_boundary(offset as usize) as u32;
        let span = Span { start: on_boundary(span.start), end: on_boundary(span.end) };
        let Position { line, column } = source.position(span.start);
        let end = source.position(span.end);
        Self {
            severity: code.severity(),
            code,
            message,
            help,
            file: source.name.clone(),
            line,
            column,
            end_line: end.line,
            end_column: end.column,
            excerpt: Excerpt::new(source.line_text(line), column, source.slice(span)),
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// The findings as diagnostics, in the order of the source.
pub(crate) fn locate(source: &Source, mut findings: Vec<Finding>) -> Vec<Diagnostic> {
    findings.sort_by_key(|finding| finding.span.start);
    findings.dedup_by(|a, b| (a.code, a.span, &a.message) == (b.code, b.span, &b.message));
    let mut counts = [0; 3];
    findings.retain(|finding| {
        let count = &mut counts[finding.code.severity() as usize];
        *count += 1;
        *count <= MOST_REPORTED
    });
    findings.into_iter().map(|finding| Diagnostic::new(source, finding)).collect()
}
