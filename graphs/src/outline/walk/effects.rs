//! Calls of primitives.

use std::rc::Rc;

use super::calls::Arguments;
use super::facts::Facts;
use super::value::{Object, Shape, Value};
use super::{Child, STEPS_PER_BYTE, Walker};
use crate::outline::{Agent, Amount, Effect, Kind, Lane, meta_text};
use crate::plan::{NodeId, Span, Step};
use crate::primitives::tools::Reach;
use crate::primitives::{Primitive, READ_ONLY_PERSONAS, TIER_MODELS, TIERS};
use crate::words::{excerpt, head};

const SUBJECT_COLUMNS: usize = 160;

impl Walker<'_, '_> {
    pub(super) fn effect_node(&mut self, node: NodeId) -> Value {
        let Step::Effect { primitive, call } = &self.plan.node(node).step else {
            return Value::default();
        };
        self.seen_effects.insert(node);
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
        let mut effect = Effect { primitive, subject, is_alias, helper: None, agent: None };
        let mut given = self.blend(&arguments.values);
        match primitive {
            Primitive::Log => return Value::default(),
            Primitive::Phase => return self.phase(effect.subject, span),
            Primitive::Verdict => return self.verdict(effect, &given, span),
            Primitive::Worktree => {
                let name = first.field("name").and_then(Value::wording);
                effect.subject = name.map(|it| excerpt(&it, SUBJECT_COLUMNS)).unwrap_or_default();
                if first.hides_fields() || first.field("setup").is_some() {
                    self.set_up_worktree(&first, span);
                }
            }
            Primitive::Parallel => return self.parallel(&first, first_span, span),
            Primitive::Pipeline => return self.pipeline(arguments, span),
            Primitive::Race => return self.race(arguments, span),
            Primitive::Agents => return self.agents(effect, arguments, span),
            Primitive::Agent => {
                effect.agent = Some(describe_agent(&arguments.get(1).0));
                given = first;
            }
            Primitive::Workflow => {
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
        let detail = self.phase_details.get(title.as_str()).copied().flatten();
        self.shared.effects += 1;
        self.emit(
            Kind::Phase { detail: detail.map(|it| excerpt(it, SUBJECT_COLUMNS)), title },
            span,
            Vec::new(),
        );
        Shape::Undefined.into()
    }

    fn agents(&mut self, effect: Effect, arguments: &Arguments, span: Span) -> Value {
        let ((items, items_span), (shared, _)) = (arguments.get(0), arguments.get(1));
        self.fan_out(Kind::Parallel, &items, items_span, span, |this, item| {
            let hides_fields =
                shared.hides_fields() || item.as_object().is_some_and(|it| it.hides_fields);
            let mut options = Object { hides_fields, ..Object::default() };
            for source in [&shared, item] {
                source
                    .as_object()
                    .iter()
                    .flat_map(|it| it.at_most(64))
                    .for_each(|(name, value)| options.set(name.clone(), value.clone()));
            }
            let prompt = item.field("prompt").unwrap_or(item);
            let mut agent = describe_agent(&Shape::Object(options.into()).into());
            // An item that is not known may bring tools of its own.
            agent.is_read_only &= item.as_object().is_some() || item.wording().is_some();
            let subject = opening(&this.wording(prompt, Span::default()));
            let result =
                this.leaf(Effect { subject, agent: Some(agent), ..effect.clone() }, prompt, span);
            this.wait_for(&result)
        })
    }

    fn child(&mut self, name: &str, is_path: bool) -> Option<Child> {
        let shared = &mut *self.shared;
        let load = || {
            let plan = (shared.resolve)(name, is_path)?;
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
            let (lane, _) = self.lane("", Amount::exactly(1), |this| {
                this.emit(
                    Kind::Exit { how: crate::outline::Exit::Throw, detail, target: None },
                    span,
                    Vec::new(),
                )
            });
            self.group(Kind::Call { name: String::new() }, span, vec![lane]);
            return Some(Value::default());
        }
        let path = self.member(target, Some("scriptPath"), span);
        let name = target.as_str().or(path.as_str()).filter(|_| self.shared.steps_left > 0)?;
        let child = self.child(name, target.as_str().is_none())?;
        let (plan, facts) = &*child;
        let args = match input.shape {
            Shape::Undefined => self.object(Object::default()),
            _ => self.transfer(&input, 0),
        };
        self.shared.spend(plan.functions.len());
        let mut walker = Walker::new(plan, facts, self.shared, Some(name.into()));
        walker.here.depth = self.here.depth;
        let (items, result) = walker.file(args);
        self.shared.effects += 1;
        let kind =
            Kind::Workflow { name: excerpt(name, 60), description: meta_text(plan, "description") };
        let item = self.emit(
            kind,
            span,
            vec![Lane { title: String::new(), times: Amount::exactly(1), items }],
        );
        Some(self.promise(result, Some(item)))
    }
}

/// The first paragraph of a text, or more if that says little. Whole sentences, if it is too long.
fn opening(text: &str) -> String {
    let text = head(text, 8 * SUBJECT_COLUMNS);
    let says_enough = |(at, _): (usize, _)| (at > 30).then_some(at);
    let end = text.match_indices("\n\n").find_map(says_enough);
    let mut opening = excerpt(&text[..end.unwrap_or(text.len())], SUBJECT_COLUMNS);
    if opening.ends_with('…')
        && let Some(stop) = opening.rmatch_indices(". ").find_map(says_enough)
    {
        opening.replace_range(stop + 2.., "…");
    }
    opening
}

impl Value {
    /// Whether, as options, it may set something that the walk cannot see.
    pub fn hides_fields(&self) -> bool {
        self.as_object().map_or(self.is_nullish() != Some(true), |it| it.hides_fields)
    }
}

fn describe_agent(options: &Value) -> Agent {
    let text = |name: &str| {
        let value = options.field(name)?;
        Some(value.wording().map_or_else(|| format!("{{{name}}}"), |text| excerpt(&text, 60)))
    };
    let tier = text("tier").map(|tier| {
        TIERS.iter().position(|it| *it == tier).map_or(tier, |at| TIER_MODELS[at].to_owned())
    });
    let persona = text("agentType");
    let is_read_only = match options.field("tools") {
        Some(tools) => tools.as_list().is_some_and(|list| {
            list.parts
                .iter()
                .all(|tool| tool.value.as_str().is_some_and(|it| Reach::of(it) == Reach::Looks))
        }),
        None if options.hides_fields() => false,
        None => persona
            .as_ref()
            .is_some_and(|it| READ_ONLY_PERSONAS.contains(&it.to_lowercase().as_str())),
    };
    let fields = options.field("schema").map(|schema| {
        let properties = schema.field("properties").and_then(Value::as_object);
        properties
            .iter()
            .flat_map(|it| it.at_most(64))
            .take(12)
            .map(|(name, _)| excerpt(name, 30))
            .collect()
    });
    Agent {
        label: text("name").or(text("label")),
        model: text("model").or(tier).or(options.hides_fields().then(|| "{model}".to_owned())),
        effort: text("thinking").or(text("effort")),
        backend: text("backend"),
        phase: text("phase"),
        has_worktree: text("isolation").as_deref() == Some("worktree"),
        persona,
        is_read_only,
        fields,
    }
}
