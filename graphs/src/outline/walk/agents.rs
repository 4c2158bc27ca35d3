//! The options of agents. Where the walk is not sure of one, it assumes the most access.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value as Json;

use super::Walker;
use super::value::{Object, Part, Shape, Value};
use crate::outline::subjects::opening;
use crate::outline::{Agent, Effect, Touch, rights};
use crate::plan::Span;
use crate::primitives::restrictions::{Options, Refusal, respelt, translate};
use crate::primitives::role::{OVERRIDES, Override};
use crate::primitives::{Primitive, TIER_MODELS, TIERS, tools};
use crate::words::excerpt;

/// Options with more fields than this are not read.
const MOST_FIELDS: usize = 64;

impl Walker<'_, '_> {
    /// Completes the effect of a call that launches an agent.
    pub(super) fn agent(&mut self, call: Effect, prompt: Arc<str>, options: &Value) -> Effect {
        let text = |name: &str| {
            let value = options.field(name)?;
            Some(value.wording().map_or_else(|| format!("{{{name}}}"), |text| excerpt(&text, 60)))
        };
        let tier = text("tier").map(|tier| {
            TIERS.iter().position(|it| *it == tier).map_or(tier, |at| TIER_MODELS[at].to_owned())
        });
        let (settled, refusal) = match self.settle(options) {
            Ok(settled) => (settled, None),
            Err(refusal) => (Options::new(), Some(refusal)),
        };
        let settled_text = |name: &str| Some(excerpt(settled.get(name)?.as_str()?, 60));
        let mut touches = rights::touches(&settled);
        let is_read_only = !touches.contains(&Touch::AgentTools);
        if is_read_only && options.as_object().is_some_and(|it| it.is_open_to_input) {
            touches.push(Touch::InputTools);
        }
        let hidden_model = options.hides_fields().then(|| "{model}".to_owned());
        let fields = options.field("schema").map(|schema| {
            let properties = schema.field("properties").and_then(Value::as_object);
            properties
                .iter()
                .flat_map(|it| it.fields.iter().take(12))
                .map(|it| excerpt(it.0, 30))
                .collect()
        });
        let subject = opening(&prompt);
        let agent = Agent {
            label: text("name").or(text("label")),
            model: text("model").or(tier).or(hidden_model).or(settled_text("model")),
            effort: text("thinking").or(text("effort")),
            backend: text("backend"),
            is_backend_sure: settled.contains_key("backend"),
            phase: text("phase"),
            has_worktree: settled_text("isolation").as_deref() == Some("worktree"),
            persona: text("agentType").or(settled_text("agentType")),
            is_read_only,
            fields,
            touches,
            prompt,
        };
        Effect { subject, agent: Some(agent), refusal, ..call }
    }

    /// The options that bear on access, over those of the persona, as a run would have them.
    fn settle(&mut self, options: &Value) -> Result<Options, Refusal> {
        let object = options.as_object();
        let readable = object.filter(|it| !it.is_stale && it.fields.len() <= MOST_FIELDS);
        let (mut sure, mut unsure) = (Options::new(), self.changed_options.clone());
        for (name, value) in readable.iter().flat_map(|it| it.fields.iter()) {
            if let Some(json) = self.constant(value, &**name == "tools") {
                sure.insert(name.to_string(), json);
            } else {
                unsure.extend(option_named(name));
            }
        }
        let mut settled = respelt(Primitive::Agent, &sure)?.into_owned();
        let is_unsure = |name: &str| unsure.contains(&name);
        settled.retain(|name, value| !is_unsure(name) && !value.is_null() && value != "");
        self.shared.lookup.accepts_options(&settled)?;
        let may_have_more = options.hides_fields()
            || object.is_some() && readable.is_none()
            || is_unsure("agentType");
        for (name, widest) in rights::widest() {
            if is_unsure(name) || may_have_more && !settled.contains_key(name) {
                settled.insert(name.into(), widest);
            }
        }
        if let Some(name) = settled.get("agentType").and_then(Json::as_str) {
            for (name, value) in self.shared.lookup.persona(name.trim())? {
                settled.entry(name).or_insert(value);
            }
        }
        Ok(settled)
    }

    /// The options of one item of `agents`, whose own win unless they are undefined.
    pub(super) fn item_options(&mut self, shared: &Value, item: &Value) -> Value {
        if item.as_object().is_none() && item.wording().is_some() {
            return shared.clone();
        }
        let (mut options, mut item) = (Object::default(), item.clone());
        if let Shape::Object(own) = &mut item.shape {
            let fields = Rc::make_mut(&mut Rc::make_mut(own).fields);
            fields.retain(|_, value| !value.is_undefined());
        }
        self.spread(&mut options, shared);
        self.spread(&mut options, &item);
        Shape::Object(options.into()).into()
    }

    /// The options that `role` gives.
    pub(super) fn role(&mut self, name: Value, defaults: &Value) -> Value {
        let mut options = Object::default();
        options.set("label".into(), name.clone());
        self.spread(&mut options, defaults);
        let given = |name: &str| options.get(name).cloned().unwrap_or(Shape::Undefined.into());
        let (can_edit, has_no_tools) = (given("canEdit"), given("tools").is_nullish());
        if has_no_tools == Some(true) && !options.hides_fields {
            let reading = tools::READING.map(|tool| Part::one(Value::string(tool)));
            match can_edit.is_truthy() {
                Some(false) => options.set("tools".into(), self.list(reading.into())),
                Some(true) => {}
                None => options.set("tools".into(), Value::default()),
            }
        }
        options.set("canEdit".into(), Shape::Undefined.into());
        let is_input_known = self.args.as_object().is_some_and(|it| !it.is_open && !it.is_stale);
        for entry in &OVERRIDES {
            if let Some(value) = self.overriding(entry, name.as_str()) {
                options.set(entry.option.into(), value);
            }
        }
        (options.is_open, options.is_open_to_input) = (true, !is_input_known);
        let options = self.object(options);
        self.absorb(options, defaults)
    }

    /// What the input puts in place of a role's option, if it names one.
    fn overriding(&mut self, entry: &Override, role: Option<&str>) -> Option<Value> {
        let args = self.args.clone();
        let mut given =
            |name| args.field(name).map(|_| self.member(&args, Some(name), Span::default()));
        let (by_role, for_all) = (given(entry.by_role), given(entry.option));
        let own = by_role.map(|by_role| self.member(&by_role, role, Span::default()));
        let may_fit = |value: &Value| match &value.shape {
            Shape::List(_) => entry.is_list,
            Shape::String(text) => !entry.is_list && !text.is_empty(),
            _ => value.type_name().is_none(),
        };
        own.into_iter().chain(for_all).find(may_fit)
    }

    /// A value as JSON, if it is certain. With `may_be_shorter`, a list holds all that it might.
    /// An object has the fields that are certain.
    fn constant(&mut self, value: &Value, may_be_shorter: bool) -> Option<Json> {
        self.shared.spend(1);
        match &value.shape {
            Shape::Undefined | Shape::Null => Some(Json::Null),
            Shape::Boolean(truth) => Some((*truth).into()),
            Shape::Number(number) => number.exact().map(Json::from),
            Shape::String(text) => Some((**text).into()),
            Shape::List(list) if !list.may_be_text => {
                let element = |part: &Part| match may_be_shorter || part.times.least > 0 {
                    true => part.value.as_str().map(Json::from),
                    false => None,
                };
                list.parts.iter().map(element).collect()
            }
            Shape::Object(object) if self.goes_row_by_row() => {
                let fields = object.fields.keys().filter_map(|name| {
                    let field = self.member(value, Some(name), Span::default());
                    let json = self.constant(&field, false).filter(|it| !it.is_null())?;
                    Some((name.to_string(), json))
                });
                Some(Json::Object(fields.collect()))
            }
            _ => None,
        }
    }
}

/// The option that a field of an agent's options, or of the input, sets.
fn option_named(field: &str) -> Option<&'static str> {
    let restriction = translate(Primitive::Agent, field, None).ok().flatten().map(|it| it.0);
    let by_role = OVERRIDES.iter().find(|it| it.by_role == field).map(|it| it.option);
    restriction.or(by_role).or(Primitive::Agent.option(field).map(|it| it.name))
}

pub fn options_among(fields: &BTreeSet<String>) -> Vec<&'static str> {
    let options: BTreeSet<_> = fields.iter().filter_map(|field| option_named(field)).collect();
    options.into_iter().collect()
}

impl Value {
    /// Whether, as options, it may set something that the walk cannot see.
    pub fn hides_fields(&self) -> bool {
        self.as_object().map_or(self.is_nullish() != Some(true), |it| it.hides_fields)
    }

    /// The same options, after other code may have changed the lists of tools in them.
    pub fn with_unsure_tools(mut self) -> Self {
        let Shape::Object(object) = &mut self.shape else { return self };
        for name in ["tools", "excludeTools", "allowedTools", "disallowedTools", "extensions"] {
            if let Some(list) = object.get(name).filter(|it| it.as_list().is_some()) {
                let unsure = list.vague();
                Rc::make_mut(object).set(name.into(), unsure);
            }
        }
        self
    }
}
