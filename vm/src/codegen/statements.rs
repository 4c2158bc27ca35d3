//! Blocks, and the steps in them.

use moonflow_graphs::plan::{Edge, Expr, Form, NodeId, Scope, Span, Step, with_stack};

use super::control::Jump;
use super::patterns::Store;
use super::{Generator, Role, Type, Value};

/// A Lua function may hold only so many constants, and jump only so far. So code of more source
/// bytes than the first of these is cut into regions of about the second.
const MAX_UNCUT_BYTES: u32 = 32 << 10;
const REGION_BYTES: u32 = 12 << 10;

/// The runs of `items` that should each be a region, if they are too long together.
pub(super) fn cut<T>(items: &[T], span_of: impl Fn(&T) -> Span) -> Option<Vec<&[T]>> {
    let size = |item: &T| span_of(item).end.saturating_sub(span_of(item).start) + 2;
    if items.len() < 2 || items.iter().map(size).sum::<u32>() <= MAX_UNCUT_BYTES {
        return None;
    }
    let (mut runs, mut start, mut filled) = (Vec::new(), 0, 0);
    for (position, item) in items.iter().enumerate() {
        if filled > 0 && filled + size(item) > REGION_BYTES {
            runs.push(&items[start..position]);
            (start, filled) = (position, 0);
        }
        filled += size(item);
    }
    runs.push(&items[start..]);
    Some(runs)
}

impl Generator<'_> {
    pub(super) fn block(&mut self, owner: NodeId, edge: Edge) {
        self.steps_from(self.plan.follow(owner, edge));
    }

    fn steps_from(&mut self, first: Option<NodeId>) {
        let plan = self.plan;
        let steps: Vec<_> = plan.chain(first).collect();
        let Some(runs) = cut(&steps, |&step| plan.node(step).span) else {
            return steps.iter().for_each(|&step| self.step(step));
        };
        for run in runs {
            self.set_apart(|this| run.iter().for_each(|&step| this.step(step)));
        }
    }

    fn step(&mut self, id: NodeId) {
        let (outer, height) = (self.mark, self.height());
        self.move_to(id);
        with_stack(|| self.write_step(id));
        self.release(height);
        self.mark = outer;
    }

    pub(super) fn move_to(&mut self, id: NodeId) {
        self.mark.node = id;
        self.mark.at = self.plan.node(id).span.start;
    }

    fn write_step(&mut self, id: NodeId) {
        match &self.plan.node(id).step {
            Step::Entry(_) => {}
            Step::Compute(value) => self.discard(value),
            Step::Effect { call, .. } => _ = self.call(call),
            Step::Declare { target, value } => {
                let result = value.as_ref().map_or_else(Value::undefined, |value| self.expr(value));
                self.bind(target, result, Store::Initialise, value.as_ref());
            }
            Step::Branch(test) => self.branch(id, test),
            Step::Loop { scope, head } => self.loop_statement(id, scope, head),
            Step::Switch { value, scope, tests } => self.switch(id, value, scope, tests),
            Step::Try { catch } => self.try_statement(id, catch.as_ref()),
            Step::Block(scope) => self.breakable(id, None, |this| {
                this.scoped(scope, |this| this.block(id, Edge::Body));
            }),
            Step::Break(target) => self.jump(Jump::Break(*target), &Value::undefined()),
            Step::Continue(target) => self.jump(Jump::Continue(*target), &Value::undefined()),
            Step::Return(value) => self.return_statement(value.as_ref()),
            Step::Throw(value) => {
                let value = self.expr(value);
                self.line(format!("throw({value})"));
            }
            Step::Start { exported, main } => self.start(exported, main.as_ref()),
        }
    }

    /// A chain of `else if` is written flat, since Lua nests only 200 blocks.
    fn branch(&mut self, first: NodeId, first_test: &Expr) {
        let (mut id, mut test) = (first, first_test);
        loop {
            let condition = self.condition(test);
            self.line(format!("if {condition} then"));
            self.block(id, Edge::Then);
            let Some(otherwise) = self.plan.follow(id, Edge::Else) else { break };
            match &self.plan.node(otherwise).step {
                Step::Branch(next) if self.plan.follow(otherwise, Edge::Next).is_none() => {
                    self.line(format!("goto chosen{} end", first.index()));
                    (id, test) = (otherwise, next);
                    self.move_to(id);
                }
                _ => {
                    self.line("else");
                    self.block(id, Edge::Else);
                    break;
                }
            }
        }
        self.line(if id == first {
            "end".to_owned()
        } else {
            format!("end ::chosen{}::", first.index())
        });
    }

    fn switch(&mut self, id: NodeId, value: &Expr, scope: &Scope, tests: &[Option<Expr>]) {
        let value = self.pinned(value);
        let label = |case: usize| format!("case{}_{case}", id.index());
        self.breakable(id, None, |this| {
            this.scoped(scope, |this| {
                for (case, test) in tests.iter().enumerate() {
                    let Some(test) = test else { continue };
                    let height = this.height();
                    let test = this.expr(test);
                    this.line(format!("if {value} == {test} then goto {} end", label(case)));
                    this.release(height);
                }
                let default = tests.iter().position(Option::is_none).unwrap_or(tests.len());
                this.line(format!("goto {}", label(default)));
                for (case, first) in this.plan.cases(id).into_iter().chain([None]).enumerate() {
                    this.line(format!("::{}::", label(case)));
                    this.steps_from(first);
                }
            });
        });
    }

    fn return_statement(&mut self, value: Option<&Expr>) {
        let function = self.plan.function(self.mark.function);
        let mut result = value.map_or_else(Value::undefined, |value| self.pinned(value));
        if value.is_some() && function.is_async && function.is_generator {
            result = self.compute(format!("await({result})"), Type::Unknown);
        }
        self.jump(Jump::Return, &result);
    }

    fn start(&mut self, exported: &Expr, main: Option<&Expr>) {
        let exported = self.pinned(exported);
        let main = match main {
            Some(main) => self.expr_or_undefined(main),
            None => Value::undefined(),
        };
        let starter =
            if self.plan.form == Form::ModuleExports { "start_module" } else { "start_default" };
        self.mark.role = Role::Plumbing;
        let result = self.compute(format!("{starter}({exported}, {main})"), Type::Unknown);
        self.jump(Jump::Return, &result);
    }
}
