//! Blocks, and the steps in them.

use moonflow_graphs::plan::{Edge, Expr, Form, Node, NodeId, Plan, Scope, Span, Step, with_stack};

use super::control::Jump;
use super::patterns::Store;
use super::{Generator, Role, Type, Value};

/// An `if` in a chain of `else if`, with the source that is its own.
type Link<'p> = (NodeId, &'p Expr, Span);

impl Generator<'_> {
    pub(super) fn block(&mut self, owner: NodeId, edge: Edge) {
        self.steps_from(self.plan.follow(owner, edge));
    }

    fn steps_from(&mut self, first: Option<NodeId>) {
        let plan = self.plan;
        let steps: Vec<_> = plan.chain(first).collect();
        let span_of = |&step: &NodeId| match (&plan.node(step).step, steps.len()) {
            // These cut what they hold, and a region around them would only add to the nesting.
            (Step::Branch(_) | Step::Loop { .. } | Step::Switch { .. } | Step::Block(_), 1) => {
                Span::default()
            }
            _ => plan.node(step).span,
        };
        self.each_part(&steps, span_of, [], |this, [], &step| this.step(step));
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
            Step::Branch(_) => self.branch(id),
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
    fn branch(&mut self, first: NodeId) {
        let links = links_from(self.plan, first);
        let last = links.last().map_or(first, |link| link.0);
        let write = |this: &mut Self, []: [&str; 0], &(id, test, _): &Link| {
            this.move_to(id);
            let condition = this.condition(test);
            this.line(format!("if {condition} then"));
            this.block(id, Edge::Then);
            if id != last {
                this.jump(Jump::Break(first), &Value::undefined());
            } else if this.plan.follow(id, Edge::Else).is_some() {
                this.line("else");
                this.block(id, Edge::Else);
            }
            this.line("end");
        };
        match &links[..] {
            [only] => write(self, [], only),
            _ => self.breakable(first, None, |this| this.each_part(&links, |it| it.2, [], write)),
        }
    }

    /// Finds the number of the case to start at, then runs the cases from that one on.
    fn switch(&mut self, id: NodeId, value: &Expr, scope: &Scope, tests: &[Option<Expr>]) {
        let plan = self.plan;
        let subject = self.temporary();
        self.expr_into(&subject, value);
        let start = self.compute("nil", Type::Unknown).code;
        let default = tests.iter().position(Option::is_none).unwrap_or(tests.len());
        let tests: Vec<_> =
            (0..).zip(tests).filter_map(|(case, test)| Some((case, test.as_ref()?))).collect();
        let cases: Vec<_> =
            (0..).zip(plan.cases(id)).filter_map(|(case, first)| Some((case, first?))).collect();
        let span_of = |&(_, first): &(usize, NodeId)| {
            let last = plan.chain(Some(first)).last().unwrap_or(first);
            Span { end: plan.node(last).span.end, ..plan.node(first).span }
        };
        self.breakable(id, None, |this| {
            this.scoped(scope, |this| {
                this.find_case(&tests, &subject, &start);
                this.line(format!("{start} = {start} or {default}"));
                this.each_part(&cases, span_of, [&start], |this, [start], &(case, first)| {
                    this.line(format!("if {start} <= {case} then"));
                    this.steps_from(Some(first));
                    this.line("end");
                });
            });
        });
    }

    fn find_case(&mut self, tests: &[(usize, &Expr)], subject: &str, start: &str) {
        let span_of = |(_, test): &(usize, &Expr)| test.span;
        self.in_runs(tests, span_of, [subject, start], |this, [subject, start], run| {
            let (end, height) = (this.new_name("found"), this.height());
            this.line(format!("if {start} then goto {end} end"));
            for (case, test) in run {
                let test = this.expr(test);
                this.line(format!("if {subject} == {test} then {start} = {case} goto {end} end"));
                this.release(height);
            }
            this.line(format!("::{end}::"));
        });
    }

    fn return_statement(&mut self, value: Option<&Expr>) {
        let function = self.plan.function(self.mark.function);
        let mut result = match value {
            None => Value::undefined(),
            Some(value) if self.facts.folds.contains(&self.mark.function) => {
                self.fold_result(value)
            }
            Some(value) => self.pinned(value),
        };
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

fn links_from(plan: &Plan, first: NodeId) -> Vec<Link<'_>> {
    let (mut links, mut next) = (Vec::new(), Some(first));
    while let Some(id) = next
        && let Node { step: Step::Branch(test), span, .. } = plan.node(id)
    {
        next = plan.follow(id, Edge::Else).filter(|&other| {
            matches!(plan.node(other).step, Step::Branch(_))
                && plan.follow(other, Edge::Next).is_none()
        });
        let end = next.map_or(span.end, |next| plan.node(next).span.start);
        links.push((id, test, Span { end, ..*span }));
    }
    links
}
