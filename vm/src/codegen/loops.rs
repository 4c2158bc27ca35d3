//! Loops.

use moonflow_graphs::plan::{
    BindingId, BindingKind, Edge, Expr, Iteration, LoopHead, NodeId, Pattern, Scope,
};

use super::patterns::Store;
use super::{Generator, Role, Type, Value};

impl Generator<'_> {
    pub(super) fn loop_statement(&mut self, id: NodeId, scope: &Scope, head: &LoopHead) {
        match head {
            LoopHead::While { test, update } => self.breakable(id, None, |this| {
                this.scoped(scope, |this| {
                    this.block(id, Edge::Init);
                    this.while_loop(id, scope, test.as_ref(), update.as_ref());
                });
            }),
            LoopHead::DoWhile { test } => self.breakable(id, None, |this| {
                this.forever(|this| {
                    this.loop_body(id);
                    this.leave_unless(Some(test));
                });
            }),
            LoopHead::Each { over, target, declares, source } => {
                let store = if *declares { Store::Initialise } else { Store::Assign };
                self.each_loop(id, scope, *over, (target, store), source);
            }
        }
    }

    fn forever(&mut self, body: impl FnOnce(&mut Self)) {
        self.rounds("while true do", "end", body);
    }

    /// A loop that `break` cannot leave. LuaJIT starts a trace of it at the jump back, and may follow
    /// that out of the loop. It would give up on a `while` that usually ends after one round, and
    /// then on every loop around it.
    fn forever_by_goto(&mut self, body: impl FnOnce(&mut Self)) {
        let label = self.new_name("again");
        self.rounds(&format!("::{label}:: do"), &format!("end goto {label}"), body);
    }

    fn rounds(&mut self, opening: &str, closing: &str, body: impl FnOnce(&mut Self)) {
        let locals = self.current.locals;
        self.line(opening);
        self.with_temporaries(|this| {
            this.poll();
            body(this);
        });
        self.line(closing);
        self.current.locals = locals;
    }

    fn loop_body(&mut self, id: NodeId) {
        self.block(id, Edge::Body);
        self.line(format!("::continue{}::", id.index()));
    }

    fn leave_unless(&mut self, test: Option<&Expr>) {
        if let Some(test) = test {
            let condition = self.condition(test);
            self.line(format!("if not ({condition}) then break end"));
        }
    }

    fn while_loop(
        &mut self,
        id: NodeId,
        scope: &Scope,
        test: Option<&Expr>,
        update: Option<&Expr>,
    ) {
        let needs_copies = |&id: &BindingId| {
            let binding = self.plan.binding(id);
            binding.captured && binding.kind == BindingKind::Let
        };
        let copied: Vec<_> = scope.bindings.iter().copied().filter(needs_copies).collect();
        if !copied.is_empty() {
            return self.copying_loop(id, &copied, test, update);
        }
        self.forever(|this| {
            this.leave_unless(test);
            this.loop_body(id);
            update.into_iter().for_each(|update| this.discard(update));
        });
    }

    /// Each iteration has variables of its own, for closures to capture. They start with the values
    /// that the one before left, and the update acts on the new ones.
    fn copying_loop(
        &mut self,
        id: NodeId,
        copied: &[BindingId],
        test: Option<&Expr>,
        update: Option<&Expr>,
    ) {
        let has_run = self.compute("false", Type::Boolean);
        let carried: Vec<_> = (copied.iter())
            .map(|&binding| {
                let slot = self.slot(binding);
                (binding, self.compute(slot, Type::Unknown))
            })
            .collect();
        self.forever(|this| {
            this.declare(copied);
            carried.iter().for_each(|(binding, value)| this.initialise(*binding, value));
            this.line(format!("if {has_run} then"));
            update.into_iter().for_each(|update| this.discard(update));
            this.line(format!("end {has_run} = true"));
            this.leave_unless(test);
            this.loop_body(id);
            for (binding, value) in &carried {
                let slot = this.slot(*binding);
                this.copy(&value.code, &slot);
            }
        });
    }

    fn each_loop(
        &mut self,
        id: NodeId,
        scope: &Scope,
        over: Iteration,
        target: (&Pattern, Store),
        source: &Expr,
    ) {
        let (enter, advance) = match over {
            Iteration::Keys => ("enter_keys", "advance_keys"),
            Iteration::Values => ("enter", "advance"),
            Iteration::AwaitedValues => ("enter_async", "advance_async"),
        };
        let iterator = self.temporary();
        let height = self.height();
        self.scoped(scope, |this| {
            let value = this.expr(source);
            this.mark.at = source.span.start;
            this.line_as(Role::Uses(source.span), format!("{iterator} = {enter}({value})"));
        });
        let index = self.replace(height, "0", Type::Int32);
        let to_close = (over != Iteration::Keys).then(|| iterator.clone());
        self.breakable(id, to_close.clone(), |this| {
            this.forever_by_goto(|this| {
                let [has_value, value] = [(); 2].map(|()| this.temporary());
                this.line(format!("{has_value}, {value} = {advance}({iterator}, {index})"));
                let leave = format!("goto break{}", id.index());
                this.line(format!("if not {has_value} then {leave} end {index} = {index} + 1"));
                this.declare(&scope.bindings);
                this.bind(target.0, Value::fixed(value, Type::Unknown), target.1, None);
                this.release(height + 1);
                this.loop_body(id);
            });
        });
        if let Some(iterator) = to_close {
            self.line(format!("leave({iterator})"));
        }
    }
}
