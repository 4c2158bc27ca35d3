//! Lines, temporaries and Lua functions.

use moonflow_graphs::plan::{BindingId, FunctionId, NodeId, Span};
use rustc_hash::FxHashMap;

use super::{Form, Generated, Generator, Type, Value};

/// Temporaries past this many live in a table.
const MAX_LOCAL_TEMPORARIES: usize = 24;
/// Loops nested deeper than this share their temporaries with the code around them.
const MAX_TEMPORARY_FRAMES: usize = 4;

/// The place in the JavaScript that a line of Lua stands for.
#[derive(Debug, Clone, Copy)]
pub struct Mark {
    /// A byte offset in the source.
    pub at: u32,
    pub node: NodeId,
    pub function: FunctionId,
    pub role: Role,
}

#[derive(Debug, Clone, Copy)]
pub enum Role {
    Step,
    /// It calls, constructs or iterates this expression, which an error may name.
    Uses(Span),
    /// It only calls another part of the same JavaScript function, so stacks leave it out.
    Plumbing,
}

pub(super) struct Line {
    text: String,
    mark: Mark,
}

#[derive(Default)]
pub(super) struct LuaFunction {
    /// The temporaries in use.
    pub height: usize,
    /// The highest that `height` has been since the innermost declaration of temporaries.
    peak: usize,
    frames: usize,
    has_table_of_temporaries: bool,
    /// The variables in scope that are Lua locals.
    pub locals: usize,
    /// By name, each with its variable unless it is the table of a scope.
    pub upvalues: FxHashMap<String, Option<BindingId>>,
}

impl Generator<'_> {
    pub(super) fn line(&mut self, text: impl Into<String>) {
        self.lines.push(Line { text: text.into(), mark: self.mark });
        self.mark.role = Role::Step;
    }

    pub(super) fn line_as(&mut self, role: Role, text: impl Into<String>) {
        self.mark.role = role;
        self.line(text);
    }

    /// A line whose text depends on what follows it.
    pub(super) fn reserve_line(&mut self) -> usize {
        self.line("");
        self.lines.len() - 1
    }

    pub(super) fn fill_line(&mut self, line: usize, text: String) {
        self.lines[line].text = text;
    }

    pub(super) fn extend_line(&mut self, line: usize, text: &str) {
        self.lines[line].text += text;
    }

    /// Moves the lines from `first` on out of the function that is being written.
    pub(super) fn lift_lines(&mut self, first: usize) {
        self.lifted_lines.extend(self.lines.drain(first..));
    }

    pub(super) fn finish(self) -> Generated {
        let mut lua = String::with_capacity(self.lines.len() * 24);
        for line in &self.lines {
            lua.push_str(&line.text);
            lua.push('\n');
        }
        Generated { lua, marks: self.lines.into_iter().map(|line| line.mark).collect() }
    }

    pub(super) fn new_name(&mut self, stem: &str) -> String {
        self.names_made += 1;
        format!("{stem}{}", self.names_made)
    }

    pub(super) fn height(&self) -> usize {
        self.current.height
    }

    /// Frees the temporaries above `height`.
    pub(super) fn release(&mut self, height: usize) {
        self.current.height = height;
    }

    pub(super) fn temporary(&mut self) -> String {
        let function = &mut self.current;
        function.height += 1;
        function.peak = function.peak.max(function.height);
        if function.height <= MAX_LOCAL_TEMPORARIES {
            return format!("t{}", function.height);
        }
        function.has_table_of_temporaries = true;
        format!("T[{}]", function.height - MAX_LOCAL_TEMPORARIES)
    }

    /// Evaluates `code` into a new temporary.
    pub(super) fn compute(&mut self, code: impl std::fmt::Display, ty: Type) -> Value {
        let temporary = self.temporary();
        self.line(format!("{temporary} = {code}"));
        Value::fixed(temporary, ty)
    }

    /// As [`Self::compute`], in the place of the operands above `height`.
    pub(super) fn replace(
        &mut self,
        height: usize,
        code: impl std::fmt::Display,
        ty: Type,
    ) -> Value {
        self.release(height);
        self.compute(code, ty)
    }

    /// Keeps `value`, and frees the other temporaries above `height`.
    pub(super) fn keep(&mut self, height: usize, value: Value) -> Value {
        if self.height() == height {
            return value;
        }
        self.release(height);
        if value.form == Form::Literal {
            return value;
        }
        let temporary = self.temporary();
        self.copy(&temporary, &value);
        Value::fixed(temporary, value.ty)
    }

    pub(super) fn copy(&mut self, target: &str, value: &Value) {
        if target != value.code {
            self.line(format!("{target} = {value}"));
        }
    }

    /// A value that stays as it is, whatever runs next.
    pub(super) fn pin(&mut self, value: Value) -> Value {
        if value.form == Form::Mutable { self.compute(&value, value.ty) } else { value }
    }

    /// A value that Lua's grammar lets one index or call.
    pub(super) fn prefix(&mut self, value: Value) -> Value {
        if value.form == Form::Literal { self.compute(&value, value.ty) } else { value }
    }

    /// Declares the temporaries that `body` uses. Doing so anew inside a loop tells LuaJIT that they
    /// carry nothing from one iteration to the next.
    pub(super) fn with_temporaries(&mut self, body: impl FnOnce(&mut Self)) {
        if self.current.frames == MAX_TEMPORARY_FRAMES {
            return body(self);
        }
        let (base, outer_peak) = (self.height(), self.current.peak);
        let declaration = self.reserve_line();
        self.current.frames += 1;
        self.current.peak = base;
        body(self);
        let peak = std::mem::replace(&mut self.current.peak, outer_peak);
        self.current.frames -= 1;
        let names: Vec<_> = (base + 1..=peak.min(MAX_LOCAL_TEMPORARIES))
            .map(|number| format!("t{number}"))
            .collect();
        let mut text =
            if names.is_empty() { String::new() } else { format!("local {}", names.join(", ")) };
        if self.current.frames == 0 && self.current.has_table_of_temporaries {
            text.push_str(" local T = {}");
        }
        self.fill_line(declaration, text);
        self.release(base);
    }

    /// Writes the inside of a Lua function. The caller writes its first and last lines.
    pub(super) fn lua_function(&mut self, body: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.current);
        self.outer.push(outer);
        self.with_temporaries(body);
        self.current = self.outer.pop().unwrap_or_default();
    }
}
