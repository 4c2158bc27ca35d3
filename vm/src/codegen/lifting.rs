//! Moves callbacks and the insides of `try` statements to the top of the chunk.
//!
//! LuaJIT cannot compile a loop that makes a closure, nor the return from a function that holds one.
//! A lifted function is made once, and is handed copies of the variables that it uses. A variable that
//! may change is spilled into the table of its scope, and the function is handed that table.

use std::collections::BTreeSet;

use moonflow_graphs::plan::{Argument, Call, ExprKind, FunctionId, FunctionKind};

use super::control::Enclosing;
use super::syntax::list;
use super::{Generator, Role, Type, Value};

/// A function that uses more variables than this stays where it is.
pub(super) const MAX_COPIES: usize = 8;
/// Each takes some of the chunk's constants, which Lua limits.
const MAX_LIFTED: usize = 2000;

/// The methods that are likely to be built-ins which use a callback only until they return.
const BORROWERS: [&str; 18] = [
    "every",
    "filter",
    "find",
    "findIndex",
    "findLast",
    "findLastIndex",
    "flatMap",
    "forEach",
    "from",
    "groupBy",
    "map",
    "reduce",
    "reduceRight",
    "replace",
    "replaceAll",
    "some",
    "sort",
    "toSorted",
];

/// A function that is being written, and is to be lifted.
pub(super) struct Lifting {
    /// How many Lua functions are around it.
    pub depth: usize,
    /// The Lua locals that it uses of those functions.
    pub copies: BTreeSet<String>,
}

impl Generator<'_> {
    /// Whether the code of `function` that is about to be written can be lifted, and may run often.
    fn is_worth_lifting(&self, function: FunctionId) -> bool {
        let uses = self.plan.function(function).uses;
        let is_in_loop = self.enclosing.iter().any(|it| matches!(it, Enclosing::Target { .. }));
        (self.mark.function != FunctionId::FILE || is_in_loop)
            && !(uses.new_target || uses.super_property)
            && self.lexical.derived_class.is_none()
            && self.lifted_count < MAX_LIFTED
    }

    /// Writes a Lua function, and gives the locals that it would need copies of, unless they are too many.
    fn trial(
        &mut self,
        function: FunctionId,
        write: impl FnOnce(&mut Self),
    ) -> Option<Vec<String>> {
        let copies = self.plan.function(function).uses.this.then(|| "this".to_owned());
        self.lifted_count += 1;
        self.lifting
            .push(Lifting { depth: self.outer.len() + 1, copies: copies.into_iter().collect() });
        write(self);
        let copies = self.lifting.pop()?.copies;
        (copies.len() <= MAX_COPIES).then(|| copies.into_iter().collect())
    }

    /// Writes the inside of a `try`, and gives the arguments with which `js.try` runs it.
    pub(super) fn try_body(&mut self, holder: &str, body: impl FnOnce(&mut Self)) -> String {
        self.mark.role = Role::Plumbing;
        let header = self.reserve_line();
        let write = |this: &mut Self| {
            this.lua_function(body);
            this.line_as(Role::Plumbing, "end");
        };
        let copies = if self.is_worth_lifting(self.mark.function) {
            self.trial(self.mark.function, write)
        } else {
            write(self);
            None
        };
        let Some(copies) = copies else {
            self.fill_line(header, format!("{holder} = function()"));
            return holder.to_owned();
        };
        let name = self.new_name("TRY");
        self.fill_line(header, format!("{name} = function({})", list(&copies)));
        self.lift_lines(header);
        list([name].iter().chain(&copies))
    }

    /// The callback among a call's arguments that the callee may only borrow, and its position.
    pub(super) fn callback_to_lend(&self, call: &Call) -> Option<(usize, FunctionId)> {
        call.callee.as_field().filter(|(_, name)| BORROWERS.contains(name))?;
        let arrow = |(position, argument): (usize, &Argument)| match argument.value.kind {
            ExprKind::Function(id) => Some((position, id)),
            _ => None,
        };
        let (position, id) = call.arguments.iter().enumerate().take(2).find_map(arrow)?;
        let callback = self.plan.function(id);
        let is_plain = callback.kind == FunctionKind::Arrow && !callback.is_async;
        (is_plain && self.is_worth_lifting(id)).then_some((position, id))
    }

    /// Evaluates a callback. `borrower` is the callee, and the argument before the callback.
    /// Also gives the loan to end after the call, if there is one (see `core/loans.lua`).
    pub(super) fn lend(&mut self, id: FunctionId, borrower: &str) -> (Value, Option<Value>) {
        let opening = self.reserve_line();
        let write = |this: &mut Self| this.function_into("made", id, this.lexical.clone());
        self.current.locals += 1;
        let copies = self.trial(id, write);
        self.current.locals -= 1;
        let Some(copies) = copies else {
            self.fill_line(opening, "do local made".into());
            let callback = self.compute("made", Type::Unknown);
            self.line("end");
            return (callback, None);
        };
        let name = self.new_name("CALLBACK");
        self.fill_line(opening, format!("{name} = function(loan) local made"));
        self.line("return made end");
        let places = |loan: &str| list((1..=copies.len()).map(|index| format!("{loan}[{index}]")));
        if !copies.is_empty() {
            self.extend_line(
                opening + 1,
                &format!(" local {} = {}", list(&copies), places("loan")),
            );
        }
        self.lift_lines(opening);
        let loan = self.compute(format!("lend({name}, {borrower})"), Type::Unknown);
        if !copies.is_empty() {
            self.line(format!("{} = {}", places(&loan.code), list(&copies)));
        }
        (self.compute(format!("{loan}.callback"), Type::Unknown), Some(loan))
    }
}
