//! Calls of primitives.

use std::rc::Rc;

use super::calls::Arguments;
use super::facts::Facts;
use super::value::{Object, Shape, Value};
use super::{Child, STEPS_PER_BYTE, Walker};
use crate::outline::subjects::{SUBJECT_COLUMNS, opening};
use crate::outline::{Amount, Effect, Exit, Kind, Lane, meta_phases, meta_text};
use crate::plan::{Dialect, NodeId, Span, Step};
use crate::primitives::Primitive;
use crate::words::excerpt;

/// How far into `meta.phases` a phase is looked for.
const MOST_PHASES: usize = 200;

/// The methods of what these primitives give.
const HANDLES: &[(Primitive, &[&str])] = &[
    (Primitive::Worktree, &["diff", "merge", "discard"]),
    (Primitive::Checkpoint, &["diff", "files", "restore"]),
];

impl Walker<'_, '_> {
    pub(super) fn effect_node(&mut self, node: NodeId) -> Value {
        let Step::Effect { primitive, call } = &self.plan.node(node).step else {
            return Value::default();
        };
        let arguments = self.arguments(&call.arguments);
        let outer = std::mem::replace(&mut self.here.node, node);
        let result = self.primitive(*primitive, &arguments, self.plan.node(node).span, false);
        self.here.node = outer;
        result
    }

    pub(super) fn primitive(
        &mut self,
        primitive: Primitive,
        arguments: &Arguments,
        span: Span,
        is_alias: bool,
    ) -> Value {
        let (first, first_span) = arguments.get(0);
        let subject = match arguments.values.is_empty() {
            true => String::new(),
            false => opening(&self.wording(&first, first_span)),
        };
        let mut effect = Effect { is_alias, ..Effect::new(primitive, subject) };
        let mut given = self.blend(&arguments.values);
        if self.goes_row_by_row() {
            effect.refusal =
                first.as_str().and_then(|it| self.shared.lookup.refusal(primitive, it));
        }
        match primitive {
            Primitive::Log => return Value::default(),
            Primitive::Phase => return self.phase(effect.subject, span),
            Primitive::Verdict => {
                let noted = self.leaf(effect, &given, span);
                self.wait_for(&noted);
                return Shape::Undefined.into();
            }
            Primitive::Worktree => {
                let name = first.field("name").and_then(Value::wording);
                effect.subject = name.map(|it| excerpt(&it, SUBJECT_COLUMNS)).unwrap_or_default();
                if first.hides_fields() || first.field("setup").is_some() {
                    let setup = first.field("setup").cloned().unwrap_or_default();
                    self.perform(Primitive::Bash, setup, span);
                }
            }
            Primitive::Parallel => {
                let run = |this: &mut Self, task: &Value| this.call_and_wait(task, &[], span);
                return self.fan_out(Kind::Parallel, &first, first_span, span, run);
            }
            Primitive::Pipeline => return self.pipeline(arguments, span),
            Primitive::Race => return self.race(arguments, span),
            Primitive::Agents => return self.agents(effect, arguments, span),
            Primitive::Agent => {
                let prompt = self.wording(&first, first_span);
                effect = self.agent(effect, prompt, &arguments.get(1).0);
                given = first;
            }
            Primitive::Workflow if effect.refusal.is_none() => {
                if let Some(result) = self.sub_workflow(&first, arguments.get(1).0, span) {
                    return result;
                }
                effect.subject = first
                    .field("scriptPath")
                    .and_then(Value::wording)
                    .map_or(effect.subject, |path| excerpt(&path, SUBJECT_COLUMNS));
            }
            _ => {}
        }
        self.leaf(effect, &given, span)
    }

    /// A primitive that some other call makes, and waits for.
    pub(super) fn perform(&mut self, primitive: Primitive, argument: Value, span: Span) -> Value {
        let promise = self.primitive(primitive, &Arguments::given(&[argument], span), span, false);
        self.wait_for(&promise)
    }

    /// A worktree or a checkpoint is usually passed around in ways that the walk does not follow.
    /// So in a script that makes one, its methods are known by their names.
    pub(super) fn handle_method(&self, callee: &Value, name: &str) -> Option<Effect> {
        let is_unknown = matches!(callee.shape, Shape::Unknown) && callee.carries.is_none();
        let (primitive, _) = HANDLES.iter().find(|(primitive, methods)| {
            is_unknown && methods.contains(&name) && self.facts.primitives.contains(primitive)
        })?;
        Some(Effect::new(*primitive, name.to_owned()))
    }

    /// Adds an effect, and gives the promise of its result.
    pub(super) fn leaf(&mut self, effect: Effect, given: &Value, span: Span) -> Value {
        self.shared.effects += 1;
        self.shared.launches +=
            u32::from(effect.agent.is_some() || effect.primitive == Primitive::Workflow);
        let is_source = effect.primitive != Primitive::Sleep;
        let item = self.emit(Kind::Effect(Box::new(effect)), span, Vec::new());
        self.note(item).sources = given.sources;
        let result = Value {
            sources: self.shared.sources.single(item).filter(|_| is_source),
            ..Value::default()
        };
        self.promise(result, Some(item))
    }

    fn phase(&mut self, title: String, span: Span) -> Value {
        let listed = meta_phases(self.plan).take(MOST_PHASES).find(|(listed, _)| *listed == title);
        let detail = listed.and_then(|(_, detail)| Some(excerpt(detail?, SUBJECT_COLUMNS)));
        self.shared.effects += 1;
        self.emit(Kind::Phase { detail, title }, span, Vec::new());
        Shape::Undefined.into()
    }

    fn agents(&mut self, effect: Effect, arguments: &Arguments, span: Span) -> Value {
        let ((items, items_span), (shared, _)) = (arguments.get(0), arguments.get(1));
        self.fan_out(Kind::Parallel, &items, items_span, span, |this, item| {
            let options = this.item_options(&shared, item);
            let prompt = item.field("prompt").unwrap_or(item);
            let words = this.wording(prompt, Span::default());
            let effect = this.agent(effect.clone(), words, &options);
            let result = this.leaf(effect, prompt, span);
            this.wait_for(&result)
        })
    }

    fn child(&mut self, name: &str, is_path: bool) -> Option<Child> {
        let shared = &mut *self.shared;
        let load = || {
            let plan = shared.lookup.workflow(name, is_path)?;
            shared.steps_left += STEPS_PER_BYTE * plan.source.text.len();
            let facts = Facts::of(&plan);
            Some(Rc::new((plan, facts)))
        };
        shared.children.entry((name.to_owned(), is_path)).or_insert_with(load).clone()
    }

    /// Expands a sub-workflow whose name is known.
    fn sub_workflow(&mut self, target: &Value, input: Value, span: Span) -> Option<Value> {
        if self.workflow.is_some() {
            // It throws, since workflows nest only one level deep.
            let name = excerpt(&self.wording(target, Span::default()), 40);
            let detail = format!("a sub-workflow cannot call workflow({name})");
            self.shared.effects += 1;
            let throw = Kind::Exit { how: Exit::Throw, detail, target: None };
            let (lane, _) = self.lane("", Amount::exactly(1), |it| it.emit(throw, span, vec![]));
            self.nameless_call(span, lane);
            return Some(Value::default());
        }
        let path = self.member(target, Some("scriptPath"), span);
        let name = target.as_str().or(path.as_str()).filter(|_| self.shared.steps_left > 0)?;
        let child = self.child(name, target.as_str().is_none())?;
        let (plan, facts) = &*child;
        let args = match input.shape {
            Shape::Undefined if plan.dialect == Dialect::Pi => self.object(Object::default()),
            _ => self.transfer(&input, 0),
        };
        self.shared.spend(plan.functions.len());
        let mut walker = Walker::new(plan, facts, self.shared, Some(name.into()));
        walker.here.depth = self.here.depth;
        let (items, result) = walker.file(args);
        self.shared.effects += 1;
        let kind =
            Kind::Workflow { name: excerpt(name, 60), description: meta_text(plan, "description") };
        let lane = Lane { title: String::new(), times: Amount::exactly(1), items };
        let item = self.emit(kind, span, vec![lane]);
        Some(self.promise(result, Some(item)))
    }
}
