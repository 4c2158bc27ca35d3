//! A plan that has been loaded, and the answers to questions about its lines of Lua.

use std::sync::Arc;

use mlua::{Function, Lua};
use moonflow_graphs::plan::{FunctionId, Plan, Span};

use crate::codegen::{self, Mark, Role};
use crate::{Failure, Frame, RequestId};

/// The most characters of a source line that a [`Frame`] holds.
const MAX_LINE_TEXT: usize = 400;
/// The most bytes of an expression that an error message quotes.
const MAX_SUBJECT: usize = 80;

pub(crate) struct Script {
    pub plan: Arc<Plan>,
    pub workflow: Option<RequestId>,
    marks: Vec<Mark>,
}

impl Script {
    /// The chunk is named `#id`, which is how the core tells a script's frames from its own.
    pub fn load(
        lua: &Lua,
        id: usize,
        plan: Arc<Plan>,
        workflow: Option<RequestId>,
    ) -> Result<(Self, Function), Failure> {
        let generated = codegen::generate(&plan);
        let script = Self { plan, workflow, marks: generated.marks };
        match lua.load(generated.lua).set_name(format!("=#{id}")).into_function() {
            Ok(chunk) => Ok((script, chunk)),
            Err(error) => Err(script.refusal(&error.to_string())),
        }
    }

    /// Words an error from Lua's parser, which reads `#id:line: reason`.
    fn refusal(&self, error: &str) -> Failure {
        let place = error.split_once('#').map_or("", |(_, place)| place);
        let line = place.split(':').nth(1).and_then(|line| line.parse().ok());
        let is_deep =
            ["levels", "local variables", "upvalues"].iter().any(|word| error.contains(word));
        let is_long =
            ["too long", "too complex", "more than"].iter().any(|word| error.contains(word));
        let message = if is_deep {
            "This code is nested too deeply to run: move the inner part into a function of its own"
                .into()
        } else if is_long {
            "This statement is too long to run: move parts of it into functions of their own".into()
        } else {
            format!("Internal error in moonflow: {error}")
        };
        let mark = line.and_then(|line| self.mark(line));
        Failure { message, stack: mark.map(|mark| self.frame_at(mark)).into_iter().collect() }
    }

    pub fn mark(&self, line: usize) -> Option<Mark> {
        self.marks.get(line.checked_sub(1)?).copied()
    }

    pub fn frame(&self, line: usize) -> Option<Frame> {
        let mark = self.mark(line).filter(|mark| !matches!(mark.role, Role::Plumbing))?;
        Some(self.frame_at(mark))
    }

    fn frame_at(&self, mark: Mark) -> Frame {
        let source = &self.plan.source;
        let position = source.position(source.text.floor_char_boundary(mark.at as usize) as u32);
        let function = match mark.function {
            FunctionId::FILE => String::new(),
            id => self.plan.function(id).name.lossy().into_owned(),
        };
        let line_text = source.line_text(position.line).chars().take(MAX_LINE_TEXT).collect();
        Frame { function, file: source.name.clone(), position, line_text }
    }

    /// The expression that a line calls or iterates, as a message should name it.
    pub fn subject(&self, line: usize) -> Option<String> {
        let Role::Uses(span) = self.mark(line)?.role else { return None };
        let text = self.text(span);
        if text.len() <= MAX_SUBJECT && !text.contains('\n') {
            return Some(text.to_owned());
        }
        let is_name = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "_$#".contains(c));
        let name = text.rsplit('.').next().filter(is_name);
        Some(
            name.map_or("(intermediate value)".into(), |name| {
                format!("(intermediate value).{name}")
            }),
        )
    }

    pub fn text(&self, span: Span) -> &str {
        self.plan.source.slice(span)
    }
}
