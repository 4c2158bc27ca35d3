//! The options that are passed to primitives.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use moonflow_graphs::plan::{Expr, ExprKind, Property, Span};
use moonflow_graphs::primitives::{
    EFFORTS, GENERAL_PERSONA, OptionSpec, OptionType, Primitive, READ_ONLY_PERSONAS, tools,
};
use rustc_hash::FxHashSet;

use super::facts::{Facts, role_defaults};
use super::nearest::{did_you_mean, nearest, slips, suggest};
use super::{Surroundings, schema};
use crate::diagnostic::{Code, Finding};
use crate::literal::Field;

/// What other tools call an option, and its name here.
const ELSEWHERE: &[(&str, &str)] = &[
    ("allowedTools", "tools"),
    ("disallowedTools", "excludeTools"),
    ("worktree", "isolation"),
    ("persona", "agentType"),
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
    let (personas, seen) = Default::default();
    let mut options = Options { facts, surroundings, personas, seen, findings };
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
    personas: OnceCell<Vec<String>>,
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
                        match primitive.option(name) {
                            Some(option) => self.value(option, value, &given),
                            None => self.unknown(primitive, field, &given),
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

    fn unknown(&mut self, primitive: Primitive, field: Field<'p>, given: &[&str]) {
        let name = field.name;
        let near = nearest(name, primitive.options().map(|option| option.name));
        let restriction = near.and_then(|near| primitive.option(near)).filter(|option| {
            option.restricts_access && !given.contains(&option.name) && self.is_slip(field, option)
        });
        if let Some(meant) = restriction {
            let message = format!("unknown option `{name}`, so this call is not restricted");
            let help = did_you_mean(meant.name);
            return self.findings.push(Code::MisspeltRestriction.at(
                field.name_span,
                message,
                help,
            ));
        }
        let renamed = ELSEWHERE
            .iter()
            .find(|(other, here)| *other == name && primitive.option(here).is_some());
        let meant = renamed.map(|(_, here)| *here).or(near);
        let help = meant.map_or_else(|| "remove it".to_owned(), did_you_mean);
        let message = format!("`{primitive}` has no option `{name}`, so this has no effect");
        self.findings.push(Code::UnknownOption.at(field.name_span, message, help));
    }

    /// Whether a near miss can only have meant this option. Other runtimes' `key` is not `keys`.
    fn is_slip(&self, field: Field<'p>, option: &OptionSpec) -> bool {
        let most = if option.name.len() > 8 { 2 } else { 1 };
        let value = self.facts.literals.resolve(field.value);
        let is_variable_name = |text: &str| !text.contains(|c: char| c.is_lowercase() || c == '-');
        let fits = match (option.name, &value.kind) {
            ("keys", ExprKind::Array(_)) | ("env", ExprKind::Object(_)) => true,
            ("keys", _) => value.as_str().is_some_and(is_variable_name),
            ("env", _) => false,
            (_, ExprKind::Number(_)) => false,
            _ => true,
        };
        fits && slips(field.name, option.name).is_some_and(|edits| edits <= most)
    }

    fn value(&mut self, option: &OptionSpec, value: &'p Expr, given: &[&str]) {
        let literals = &self.facts.literals;
        let has_own_tools = given.contains(&"extensions") || given.contains(&"includeExtensions");
        for value in literals.alternatives(value) {
            match (option.kind, option.name) {
                (OptionType::Schema, _) if self.seen.insert((value.span, None)) => {
                    self.findings.extend(schema::check(literals, value));
                }
                (OptionType::OneOf(choices), name) => {
                    self.findings.extend(choice(name, choices, value))
                }
                (_, "agentType") => self.persona(value),
                (_, "tools" | "excludeTools")
                    if !has_own_tools && self.seen.insert((value.span, None)) =>
                {
                    let tools = self.facts.items(value).into_iter().map(|it| literals.resolve(it));
                    self.findings.extend(tools.filter_map(tool));
                }
                _ => {}
            }
        }
    }

    fn persona(&mut self, value: &Expr) {
        let Some(name) = value.as_str().map(str::trim).filter(|name| !name.is_empty()) else {
            return;
        };
        let built_in = READ_ONLY_PERSONAS.iter().copied().chain([GENERAL_PERSONA]);
        if built_in.clone().any(|known| known.eq_ignore_ascii_case(name)) {
            return;
        }
        let saved = self.personas.get_or_init(|| self.surroundings.personas());
        if !saved.iter().any(|known| known == name) {
            let known: BTreeSet<_> = saved.iter().map(String::as_str).chain(built_in).collect();
            let help = suggest(name, known);
            self.findings.push(Code::UnknownPersona.at(
                value.span,
                format!("there is no persona `{name}`"),
                help,
            ));
        }
    }
}

fn choice(option: &str, choices: &[&str], value: &Expr) -> Option<Finding> {
    let written = value.as_str().filter(|text| !text.is_empty() && !choices.contains(text))?;
    let code = if choices == EFFORTS { Code::InvalidEffort } else { Code::UnknownValue };
    let message = format!("`{written}` is not a valid `{option}`");
    Some(code.at(value.span, message, suggest(written, choices.iter().copied())))
}

fn tool(value: &Expr) -> Option<Finding> {
    let name =
        value.as_str().filter(|name| !tools::is_built_in(name) && !name.starts_with("mcp__"))?;
    let message = format!("`{name}` is not a built-in tool");
    Some(Code::UnknownTool.at(value.span, message, suggest(name, tools::names())))
}
