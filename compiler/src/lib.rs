//! JavaScript source to a plan and diagnostics. The only crate that knows swc; it does no I/O.

mod check;
mod diagnostic;
mod literal;
mod lower;
mod parse;

pub use check::{Checked, Launch, Reference, SubWorkflow, Surroundings, check, outline};
pub use diagnostic::{Code, Diagnostic, Severity, Style};

use lower::Lowered;
use moonflow_graphs::plan::{Plan, Source, Span};

/// The largest source that is accepted.
pub const MAX_SOURCE_BYTES: usize = 4 * 1024 * 1024;

/// Compiles a workflow, refusing only what cannot run at all. `name` is what messages call the file.
pub fn compile(name: &str, text: &str) -> Result<Plan, Vec<Diagnostic>> {
    let Lowered { plan, findings, .. } = translate(name, text)?;
    if findings.is_empty() { Ok(plan) } else { Err(diagnostic::locate(&plan.source, findings)) }
}

/// The plan and the errors met on the way to it, or the errors that left no plan to make.
fn translate(name: &str, text: &str) -> Result<Lowered, Vec<Diagnostic>> {
    if text.len() > MAX_SOURCE_BYTES {
        return Err(vec![too_large(name)]);
    }
    let source = Source::new(name, text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    parse::with_module(&source.text, |module| lower::lower(&source, module))
        .flatten()
        .map_err(|findings| diagnostic::locate(&source, findings))
}

/// The error for a source of more than [`MAX_SOURCE_BYTES`].
pub fn too_large(name: &str) -> Diagnostic {
    let message = format!("the source is larger than {} MiB", MAX_SOURCE_BYTES >> 20);
    let help = "keep data in a file of its own, and load it with `readFile`";
    Diagnostic::new(&Source::new(name, ""), Code::TooLarge.at(Span::default(), message, help))
}

/// The error for a file that cannot be found or read.
pub fn unreadable(name: &str, cause: &str) -> Diagnostic {
    let help = "give a workflow's name, or the path of a JavaScript file";
    Diagnostic::new(&Source::new(name, ""), Code::Unreadable.at(Span::default(), cause, help))
}

/// The note that says which of two files by one name is used.
pub fn shadowing(name: &str, message: &str) -> Diagnostic {
    let help = "delete the one that you no longer need";
    Diagnostic::new(&Source::new(name, ""), Code::Shadowed.at(Span::default(), message, help))
}
