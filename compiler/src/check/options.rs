//! The options that are passed to primitives.

use moonflow_graphs::plan::{Expr, ExprKind, Property, Span};
use moonflow_graphs::primitives::restrictions::{self, Refusal, can_be_switched_off, translate};
use moonflow_graphs::primitives::{BACKENDS, EFFORTS, OptionSpec, OptionType, Primitive, tools};
use moonflow_graphs::spelling::{did_you_mean, nearest, suggest};
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::facts::{Facts, role_defaults};
use super::{Surroundings, schema};
use crate::diagnostic::{Code, Finding};
use crate::literal::{Field, Gaps};

/// Options that take a value of any type.
const LENIENT: &[&str] =
    &["label", "name", "phase", "session", "concurrency", "settle", "throwOnError"];

/// What other tools call an option, and its name here.
const ELSEWHERE: &[(&str, &str)] = &[
    ("thinkingLevel", "effort"),
    ("reasoningEffort", "effort"),
    ("outputSchema", "schema"),
    ("system", "systemPrompt"),
    ("timeout", "timeoutMs"),
];

/// The standard options of `fetch`.
#[rustfmt::skip]
const REQUEST_INIT: &[&str] = &[
    "body", "cache", "credentials", "duplex", "headers", "integrity", "keepalive", "method", "mode",
    "priority", "redirect", "referrer", "referrerPolicy", "signal",
];

pub fn check(facts: &Facts, surroundings: &dyn Surroundings, findings: &mut Vec<Finding>) {
    let mut options = Options { facts, surroundings, seen: FxHashSet::default(), findings };
    for (_, primitive, call) in facts.effects() {
        if let Some(object) = facts.options(primitive, call) {
            let others = if primitive == Primitive::Fetch { REQUEST_INIT } else { &[] };
            options.object(primitive, object, others);
        }
        if let (Primitive::Agents, Some(items)) = (primitive, call.argument(0)) {
            for item in facts.items(items) {
                options.object(Primitive::Agent, item, &["prompt"]);
            }
        }
    }
    for defaults in facts.exprs.iter().filter_map(|(_, expr)| role_defaults(expr)) {
        options.object(Primitive::Agents, defaults, &["canEdit", "prompt"]);
    }
}

struct Options<'f, 'p> {
    facts: &'f Facts<'p>,
    surroundings: &'f dyn Surroundings,
    /// Objects and schemas are often shared, and each is checked once.
    seen: FxHashSet<(Span, Option<Primitive>)>,
    findings: &'f mut Vec<Finding>,
}

impl<'p> Options<'_, 'p> {
    /// `others` are the names that this object may have beside the options.
    fn object(&mut self, primitive: Primitive, expr: &'p Expr, others: &[&str]) {
        let literals = &self.facts.literals;
        for object in literals.alternatives(expr) {
            let ExprKind::Object(properties) = &object.kind else { continue };
            if !self.seen.insert((object.span, Some(primitive))) {
                continue;
            }
            let fields = literals.fields(object).unwrap_or_default();
            let given = primitive.options().filter(|option| fields.has(option.name));
            let given: Vec<_> = given.map(|option| option.name).collect();
            for property in properties {
                match property {
                    Property::Value { key, key_span, value, .. } => {
                        let Some(name) = key.as_str().filter(|n| !others.contains(n)) else {
                            continue;
                        };
                        let field = Field { name, name_span: *key_span, value };
                        let is_restriction = self.restriction(primitive, field, &given);
                        match primitive.option(name) {
                            Some(option) => self.value(primitive, option, value, &given),
                            None if is_restriction => {}
                            None => self.unknown(primitive, field),
                        }
                    }
                    Property::Spread(inner) => {
                        literals.step(|| {
                            self.object(primitive, inner, others);
                            Some(())
                        });
                    }
                    Property::Method { .. } | Property::Prototype(_) => {}
                }
            }
        }
    }

    /// Reports a restriction that cannot be obeyed. Says whether the field is one at all.
    fn restriction(&mut self, primitive: Primitive, field: Field<'p>, given: &[&str]) -> bool {
        let own = primitive.option(field.name);
        if own.is_some_and(|option| !option.restricts_access) {
            return false;
        }
        let literals = &self.facts.literals;
        let mut is_restriction = false;
        for value in literals.alternatives(field.value) {
            let json = literals.json(value, &Gaps::Omit(&Default::default())).ok();
            match translate(primitive, field.name, json.as_ref()) {
                Ok(meant) => is_restriction |= meant.is_some(),
                Err(refusal) if refusal.meant.is_some_and(|it| given.contains(&it)) => {}
                Err(refusal) => {
                    let span = if own.is_some() { value.span } else { field.name_span };
                    self.findings.push(Code::MisspeltRestriction.refusing(span, refusal));
                    return true;
                }
            }
        }
        is_restriction
    }

    fn unknown(&mut self, primitive: Primitive, field: Field<'p>) {
        let name = field.name;
        let near = nearest(name, primitive.options().map(|option| option.name));
        let renamed = ELSEWHERE
            .iter()
            .find(|(other, here)| *other == name && primitive.option(here).is_some());
        let meant = renamed.map(|(_, here)| *here).or(near);
        let help = meant.map_or_else(|| "remove it".to_owned(), did_you_mean);
        let message = format!("`{primitive}` has no option `{name}`, so this has no effect");
        self.findings.push(Code::UnknownOption.at(field.name_span, message, help));
    }

    fn value(
        &mut self,
        primitive: Primitive,
        option: &OptionSpec,
        value: &'p Expr,
        given: &[&str],
    ) {
        let literals = &self.facts.literals;
        let has_own_tools = given.contains(&"extensions") || given.contains(&"includeExtensions");
        for value in literals.alternatives(value) {
            if matches!(primitive, Primitive::Agent | Primitive::Agents | Primitive::Bash) {
                let refusal = outer_shape(value).and_then(|it| wrong_type(option, &it));
                self.findings
                    .extend(refusal.map(|it| Code::InvalidOption.refusing(value.span, it)));
            }
            match (option.kind, option.name) {
                (_, "sandbox") => {}
                (OptionType::Schema, _) if self.seen.insert((value.span, None)) => {
                    self.findings.extend(schema::check(literals, value));
                }
                (OptionType::OneOf(choices), name) => {
                    let refusal = value.as_str().and_then(|it| wrong_choice(name, choices, it));
                    let code = code_of_choice(name, choices);
                    self.findings.extend(refusal.map(|it| code.refusing(value.span, it)));
                }
                (_, "env") if matches!(primitive, Primitive::Agent | Primitive::Agents) => {
                    let fields = literals.fields(value).unwrap_or_default().all;
                    self.findings.extend(fields.iter().filter_map(bad_variable));
                }
                (_, "agentType") => {
                    self.table_entries(value).into_iter().for_each(|it| self.persona(it))
                }
                (_, "tools" | "allowedTools" | "excludeTools" | "disallowedTools")
                    if !has_own_tools && self.seen.insert((value.span, None)) =>
                {
                    let tools = self.facts.items(value).into_iter().map(|it| literals.resolve(it));
                    let is_reported = self.findings.last().is_some_and(|it| it.span == value.span);
                    self.findings.extend(tools.filter(|_| !is_reported).filter_map(tool));
                }
                _ => {}
            }
        }
    }

    /// All that `table[key]` may give, or else the expression itself.
    fn table_entries(&self, expr: &'p Expr) -> Vec<&'p Expr> {
        let literals = &self.facts.literals;
        let ExprKind::Member { object, key, .. } = &expr.kind else { return vec![expr] };
        if key.as_str().is_some() {
            return Vec::new();
        }
        let fields = literals.fields(object).unwrap_or_default().all;
        let entries = fields.iter().map(|field| field.value).chain(self.facts.items(object));
        entries.map(|entry| literals.resolve(entry)).collect()
    }

    fn persona(&mut self, value: &Expr) {
        let Some(name) = value.as_str().map(str::trim).filter(|name| !name.is_empty()) else {
            return;
        };
        if let Err(refusal) = self.surroundings.persona(name) {
            self.findings.push(Code::UnknownPersona.refusing(value.span, refusal));
        }
    }
}

/// Why an agent is sure to refuse options that have been worked out.
pub fn refusal(options: &restrictions::Options) -> Option<Refusal> {
    options.iter().find_map(|(name, value)| {
        let option = Primitive::Agent.option(name)?;
        wrong_type(option, value).or_else(|| match option.kind {
            OptionType::Schema => schema::refusal(value),
            OptionType::OneOf(choices) if code_of_choice(name, choices) == Code::InvalidOption => {
                wrong_choice(name, choices, value.as_str()?)
            }
            _ => None,
        })
    })
}

/// A literal as JSON, with nothing inside a list or an object.
fn outer_shape(value: &Expr) -> Option<Value> {
    Some(match &value.kind {
        ExprKind::String(text) => text.lossy().into(),
        ExprKind::Number(number) => (*number).into(),
        ExprKind::Boolean(truth) => (*truth).into(),
        ExprKind::Array(_) => json!([]),
        ExprKind::Object(_) => json!({}),
        _ => return None,
    })
}

fn wrong_type(option: &OptionSpec, value: &Value) -> Option<Refusal> {
    use OptionType as Type;
    let fits = match (value, option.kind) {
        (Value::Null, _) | (_, Type::Schema | Type::Signal | Type::Other(_)) => true,
        (Value::String(text), kind) => {
            matches!(kind, Type::String | Type::OneOf(_)) || text.is_empty()
        }
        (Value::Number(_), kind) => kind == Type::Number,
        (Value::Bool(false), _) if can_be_switched_off(Primitive::Agent, option.name) => true,
        (Value::Bool(_), kind) => kind == Type::Boolean,
        (Value::Array(_), kind) => kind == Type::Strings,
        (Value::Object(_), kind) => kind == Type::Variables,
    };
    let name = option.name;
    if fits || LENIENT.contains(&name) || ["sandbox", "readOnly"].contains(&name) {
        return None;
    }
    let help = match (option.kind, value.as_str()) {
        (Type::Strings, Some(text)) => {
            format!("write `{}`", Value::from_iter(text.split(',').map(str::trim)))
        }
        (kind, _) => format!("give a value of the type `{}`", kind.typescript()),
    };
    Some(Refusal::new(format!("`{name}` cannot take this value"), help))
}

fn code_of_choice(option: &str, choices: &[&str]) -> Code {
    match option {
        _ if choices == EFFORTS => Code::InvalidEffort,
        "backend" | "isolation" => Code::InvalidOption,
        _ => Code::UnknownValue,
    }
}

fn wrong_choice(option: &str, choices: &[&str], written: &str) -> Option<Refusal> {
    let is_backend = choices == BACKENDS;
    if written.is_empty() || choices.contains(&written) || is_backend && written.starts_with("acp:")
    {
        return None;
    }
    let choices = choices.iter().copied().chain(is_backend.then_some("acp:<name>"));
    Some(Refusal::new(format!("`{written}` is not a valid `{option}`"), suggest(written, choices)))
}

fn bad_variable(field: &Field) -> Option<Finding> {
    // A value that turns out to be undefined is left out, and its name with it.
    if outer_shape(field.value).is_none() || restrictions::is_variable_name(field.name) {
        return None;
    }
    let message = format!("`{}` cannot name an environment variable", field.name);
    let help = "use letters, digits and `_`, with no digit first";
    Some(Code::InvalidOption.at(field.name_span, message, help))
}

fn tool(value: &Expr) -> Option<Finding> {
    let name = value.as_str()?.split('(').next()?;
    if tools::is_built_in(name) || name.starts_with("mcp__") || name.contains('*') {
        return None;
    }
    let message = format!("`{name}` is not a built-in tool");
    Some(Code::UnknownTool.at(value.span, message, suggest(name, tools::names())))
}
