//! Walks the steps of a block.

use super::Walker;
use super::value::{Callable, Shape, Value};
use super::variables::Binding;
use crate::outline::{Amount, Exit, ItemId, Kind, Lane};
use crate::plan::with_stack;
use crate::plan::{Edge, Expr, ExprKind, NodeId, Pattern, Property, Scope, Span, Step};

/// How much of a condition or a returned value is shown.
pub const CODE_COLUMNS: usize = 100;

impl Walker<'_, '_> {
    pub(super) fn block(&mut self, owner: NodeId, edge: Edge) {
        self.chain(self.plan.follow(owner, edge));
    }

    fn chain(&mut self, first: Option<NodeId>) {
        let (outer, was_dead) = (self.here.node, self.here.is_dead);
        for node in self.plan.chain(first) {
            if self.shared.is_settled() {
                break;
            }
            if self.here.is_dead && !was_dead {
                let (rest, ()) =
                    self.arm("the rest".into(), Some(false), |this| this.chain(Some(node)));
                self.optional(vec![rest], self.plan.node(node).span);
                break;
            }
            self.here.node = node;
            self.shared.spend(1);
            with_stack(|| self.step(node));
        }
        self.here.node = outer;
    }

    fn step(&mut self, node: NodeId) {
        let (plan, span) = (self.plan, self.plan.node(node).span);
        match &plan.node(node).step {
            Step::Entry(_) | Step::Effect { .. } => {}
            Step::Compute(value) => drop(self.evaluate(value)),
            Step::Declare { target, value: None } => {
                self.bind(target, Shape::Undefined.into(), Binding::Declare)
            }
            Step::Declare { target, value: Some(value) } => {
                drop(self.take_into(target, value, Binding::Declare))
            }
            Step::Branch(test) => self.branch(node, test),
            Step::Loop { scope, head } => self.repeat(node, scope, head),
            Step::Switch { value, scope, tests } => self.switch(node, value, scope, tests),
            Step::Try { catch } => self.try_statement(node, catch.as_ref()),
            Step::Block(scope) => self.scoped(node, scope),
            Step::Break(target) => self.jump(Exit::Break, *target, span),
            Step::Continue(target) => self.jump(Exit::Continue, *target, span),
            Step::Return(value) => self.finish(value.as_ref(), span),
            Step::Throw(error) => self.throw(error, span),
            Step::Start { exported, main } => self.start(exported, main.as_ref(), span),
        }
    }

    /// Evaluates `target = value`, and names the item that gives the value.
    pub(super) fn take_into(&mut self, target: &Pattern, value: &Expr, how: Binding) -> Value {
        let before = self.items.len();
        let value = self.evaluate(value);
        let mut names = Vec::new();
        if self.items.len() == before + 1 {
            target.for_each_place(&mut |place| names.push(self.quote(place.span, 30)));
            self.items[before].result = Some(names.join(", "));
        }
        self.bind(target, value.clone(), how);
        value
    }

    /// Walks one side of a choice, which is `taken` surely, never, or nobody knows when.
    pub(super) fn arm<T>(
        &mut self,
        title: String,
        taken: Option<bool>,
        walk: impl FnOnce(&mut Self) -> T,
    ) -> (Lane, T) {
        let times = Amount::exactly((taken != Some(false)).into());
        if taken != Some(true) {
            return self.lane(title, times, walk);
        }
        let (items, value) = self.collect(walk);
        (Lane { title, times, items }, value)
    }

    fn branch(&mut self, node: NodeId, test: &Expr) {
        let holds = self.evaluate(test).is_truthy();
        let (then, ()) = self.arm(String::new(), holds, |this| this.block(node, Edge::Then));
        let (otherwise, ()) =
            self.arm(String::new(), holds.map(|it| !it), |this| this.block(node, Edge::Else));
        self.either(test, then, otherwise);
    }

    /// Adds the two sides of a test, if either does anything. An `else if` chain becomes one item.
    pub(super) fn either(&mut self, test: &Expr, then: Lane, otherwise: Lane) -> Option<ItemId> {
        if then.items.is_empty() && otherwise.items.is_empty() {
            return None;
        }
        let then = Lane { title: format!("if {}", self.quote(test.span, CODE_COLUMNS)), ..then };
        let otherwise = Lane { title: "otherwise".into(), ..otherwise };
        self.group(Kind::Branch, test.span, chain_lanes(then, otherwise))
    }

    fn switch(&mut self, node: NodeId, value: &Expr, scope: &Scope, tests: &[Option<Expr>]) {
        let (subject, span) = (self.quote(value.span, 40), value.span);
        self.evaluate(value);
        let (body, ()) = self.lane("", Amount::exactly(1), |this| {
            this.open_scope(scope);
            for test in tests.iter().flatten() {
                this.or_else(Value::default(), None, |_| "if no earlier case matches".into(), test);
            }
            let (mut lanes, mut labels) = (Vec::new(), Vec::new());
            for (test, first) in tests.iter().zip(this.plan.cases(node)) {
                labels.push(
                    test.as_ref().map_or("anything else".into(), |it| this.quote(it.span, 40)),
                );
                if first.is_none() {
                    continue;
                }
                let title = format!("if {subject} is {}", std::mem::take(&mut labels).join(" or "));
                lanes.push(this.arm(title, None, |this| this.chain(first)).0);
                // The next case may run after this one, so it is a choice of its own.
                if this.falls_through(first) {
                    this.optional(std::mem::take(&mut lanes), span);
                }
            }
            this.optional(lanes, span);
        });
        self.group(Kind::Block, span, vec![body]);
    }

    /// Adds a choice of one of the lanes, or none.
    pub(super) fn optional(&mut self, mut lanes: Vec<Lane>, span: Span) {
        if lanes.is_empty() {
            return;
        }
        lanes.push(Lane {
            title: "otherwise".into(),
            times: Amount::exactly(1),
            items: Vec::new(),
        });
        self.group(Kind::Branch, span, lanes);
    }

    fn falls_through(&self, first: Option<NodeId>) -> bool {
        let Some(last) = self.plan.chain(first).last() else { return true };
        match self.plan.node(last).step {
            Step::Break(target) => matches!(self.plan.node(target).step, Step::Block(_)),
            Step::Continue(_) | Step::Return(_) | Step::Throw(_) => false,
            Step::Block(_) if !self.facts.break_targets.contains(&last) => {
                with_stack(|| self.falls_through(self.plan.follow(last, Edge::Body)))
            }
            _ => true,
        }
    }

    fn scoped(&mut self, node: NodeId, scope: &Scope) {
        self.open_scope(scope);
        if !self.facts.break_targets.contains(&node) {
            return self.block(node, Edge::Body);
        }
        let (body, ()) = self.lane("", Amount::exactly(1), |this| this.block(node, Edge::Body));
        self.group(Kind::Block, self.plan.node(node).span, vec![body]);
    }

    fn jump(&mut self, how: Exit, target: NodeId, span: Span) {
        self.exits += 1;
        let label = self.plan.source.slice(span).split_whitespace().nth(1).unwrap_or_default();
        let detail = label.trim_end_matches(';').to_owned();
        self.emit(Kind::Exit { how, detail, target: Some(target) }, span, Vec::new());
        self.here.is_dead = true;
    }

    fn finish(&mut self, returned: Option<&Expr>, span: Span) {
        let before = self.shared.effects;
        let value = returned.map_or(Shape::Undefined.into(), |value| self.evaluate(value));
        let is_call = |expr: &Expr| matches!(expr.kind, ExprKind::Effect(_) | ExprKind::Call(_));
        let is_last_result = self.shared.effects != before
            && returned.is_some_and(|it| {
                is_call(it) || matches!(&it.kind, ExprKind::Await(inner) if is_call(inner))
            });
        let detail = match returned {
            _ if is_last_result => "that result".to_owned(),
            Some(returned) => self.sketch(returned),
            None => String::new(),
        };
        let how = if self.stack.len() <= self.entry_depth { Exit::Finish } else { Exit::Return };
        let item = self.emit(Kind::Exit { how, detail, target: None }, span, Vec::new());
        self.note(item).sources = value.sources.filter(|_| !is_last_result);
        self.returns(value);
        self.exits += 1;
        self.here.is_dead = true;
    }

    /// The source of a value, with an object cut down to its keys and fixed texts.
    fn sketch(&self, value: &Expr) -> String {
        let ExprKind::Object(properties) = &value.kind else {
            return self.quote(value.span, CODE_COLUMNS);
        };
        let fields = properties.iter().take(12).map(|property| match property {
            Property::Value {
                key_span,
                value: Expr { kind: ExprKind::String(_) | ExprKind::Boolean(_), span },
                ..
            } => {
                format!("{}: {}", self.quote(*key_span, 30), self.quote(*span, 72))
            }
            Property::Value { key_span, .. } => self.quote(*key_span, 30),
            _ => "…".to_owned(),
        });
        format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
    }

    fn throw(&mut self, error: &Expr, span: Span) {
        let value = self.evaluate(error);
        self.escape(&value);
        let detail = crate::words::excerpt(&self.wording(&value, error.span), CODE_COLUMNS);
        self.emit(Kind::Exit { how: Exit::Throw, detail, target: None }, span, Vec::new());
        self.here.is_dead = true;
    }

    fn start(&mut self, exported: &Expr, main: Option<&Expr>, span: Span) {
        let mut entry = self.evaluate(exported);
        if let Some(default) =
            entry.field("default").filter(|_| self.plan.form == crate::plan::Form::ModuleExports)
        {
            entry = default.clone();
        } else if let Some(main) = main.filter(|_| !matches!(entry.shape, Shape::Callable(_))) {
            let main = self.evaluate(main);
            entry = self.join(&entry, &main);
        }
        let arguments = [self.callable(Callable::Context), self.args.clone()];
        let result = match entry.shape {
            Shape::Callable(Callable::Closure(closure)) => self.enter_entry(closure, &arguments),
            _ if entry.carries.is_some() => self.call_back(&entry, &arguments, span),
            _ => entry,
        };
        self.returns(result);
    }
}

/// The lanes of `if … else`, where the `else` may be just another choice.
fn chain_lanes(then: Lane, mut otherwise: Lane) -> Vec<Lane> {
    let is_chain = matches!(otherwise.items.as_slice(), [only] if only.kind == Kind::Branch && only.result.is_none());
    let Some(mut inner) = otherwise.items.pop_if(|_| is_chain) else {
        return vec![then, otherwise];
    };
    inner.lanes[0].title.insert_str(0, "else ");
    if otherwise.times.is(0) {
        inner.lanes.iter_mut().for_each(|lane| lane.times = Amount::exactly(0));
    }
    inner.lanes.insert(0, then);
    inner.lanes
}
