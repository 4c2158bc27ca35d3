//! What `meta` promises, against the script and its input.

use moonflow_graphs::plan::{Dialect, Expr};
use moonflow_graphs::primitives::Primitive;
use moonflow_graphs::primitives::role::OVERRIDES;
use moonflow_schema::{ValidationError, ValidationErrorKind};
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::facts::Facts;
use super::schema;
use crate::diagnostic::{Code, Finding, MOST_REPORTED};
use moonflow_graphs::spelling::{did_you_mean, list, nearest};

pub fn check<'p>(
    facts: &Facts<'p>,
    written: &'p Expr,
    input: Option<&Value>,
    findings: &mut Vec<Finding>,
) {
    let Some(meta) = &facts.plan.meta else { return };
    if meta["defaultSandbox"] == "read-only" {
        findings.push(Code::MisspeltRestriction.at(
            facts.literals.part(written, "/defaultSandbox").span,
            "`meta` restricts nothing, so the agents are not read-only",
            "remove this, and give each agent `sandbox: \"read-only\"`",
        ));
    }
    // A schema describes the input that is given.
    let input = input.filter(|input| !input.is_null() || facts.plan.dialect == Dialect::Pi);
    if let Some(schema) = meta.get("input").filter(|schema| schema.is_object()) {
        findings.extend(check_input(facts, facts.literals.part(written, "/input"), schema, input));
    }
    if let Some(phases) = meta["phases"].as_array().filter(|phases| !phases.is_empty()) {
        findings.extend(unlisted_phases(facts, phases));
        findings.extend(idle_models(facts, facts.literals.part(written, "/phases")));
    }
}

fn check_input<'p>(
    facts: &Facts<'p>,
    written: &'p Expr,
    schema: &Value,
    input: Option<&Value>,
) -> Vec<Finding> {
    let Some(input) = input else { return Vec::from_iter(schema::check(&facts.literals, written)) };
    let validator = match schema::compile(&facts.literals, written, schema) {
        Ok(validator) => validator,
        Err(invalid) => return vec![invalid],
    };
    let explain = |error: ValidationError| {
        let pointer = error.schema_path().as_str();
        let rule = facts.literals.part(written, pointer);
        let message = input_problem(&error, schema.pointer(pointer).unwrap_or(&Value::Null));
        Code::InvalidInput.at(rule.span, message, input_help(schema))
    };
    let errors: Vec<_> = validator.iter_errors(input).take(MOST_REPORTED).map(explain).collect();
    if errors.is_empty() { unknown_keys(facts, written, schema, input) } else { errors }
}

/// Keys of the input that neither the schema nor the script names.
fn unknown_keys(facts: &Facts, written: &Expr, schema: &Value, input: &Value) -> Vec<Finding> {
    let (Some(listed), Some(given)) = (schema["properties"].as_object(), input.as_object()) else {
        return Vec::new();
    };
    if schema.get("additionalProperties").or(schema.get("patternProperties")).is_some() {
        return Vec::new();
    }
    let of_roles = || OVERRIDES.iter().flat_map(|it| [it.option, it.by_role]);
    let known = || listed.keys().map(String::as_str).chain(of_roles().map(|key| -> &str { key }));
    let is_in_script = |key: &str| {
        let forms = [format!("\"{key}\""), format!("'{key}'"), format!("args.{key}")];
        forms.iter().any(|form| facts.plan.source.text.contains(form))
    };
    let unknown = given.keys().filter(|key| known().all(|it| it != *key) && !is_in_script(key));
    let explain = |key: &String| {
        let help = nearest(key, known()).map_or_else(|| input_help(schema), did_you_mean);
        let message = format!("the input has `{key}`, which `meta.input` does not list");
        Code::UnknownInput.at(written.span, message, help)
    };
    unknown.take(MOST_REPORTED).map(explain).collect()
}

fn input_problem(error: &ValidationError, rule: &Value) -> String {
    let place = match error.instance_path().as_str() {
        "" => "the input".to_owned(),
        path => format!("`input{}`", path.replace('/', ".")),
    };
    let needed = match error.kind() {
        ValidationErrorKind::Required { property } => property.as_str().map(|name| vec![name]),
        ValidationErrorKind::AnyOf { .. } => aliases(rule),
        _ => None,
    };
    match needed.as_deref() {
        Some([name]) => format!("{place} needs `{name}`"),
        Some([name, others @ ..]) => {
            format!("{place} needs `{name}` (or {})", list(others.iter().copied()))
        }
        _ => format!("the input does not fit `meta.input`: {}", error.masked_with(place)),
    }
}

/// The names in `[{ required: ["a"] }, { required: ["b"] }]`, of which one must be given.
fn aliases(choices: &Value) -> Option<Vec<&str>> {
    let choices = choices.as_array()?.iter();
    let names = choices.map(|choice| match choice["required"].as_array()?.as_slice() {
        [name] if choice.as_object()?.len() == 1 => name.as_str(),
        _ => None,
    });
    names.collect()
}

fn input_help(schema: &Value) -> String {
    let names = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
    match list(names.map(String::as_str)) {
        none if none.is_empty() => "pass input that meets this rule".to_owned(),
        names => format!("pass a JSON object that meets this rule; its fields are {names}"),
    }
}

fn unlisted_phases(facts: &Facts, phases: &[Value]) -> Vec<Finding> {
    let titles = phases.iter().filter_map(|phase| phase.get("title").unwrap_or(phase).as_str());
    let listed: FxHashSet<&str> = titles.clone().map(str::trim).collect();
    let used = facts.effects().filter_map(|(_, primitive, call)| match primitive {
        Primitive::Phase => call.argument(0),
        Primitive::Agent | Primitive::Agents => facts.option(primitive, call, "phase"),
        _ => None,
    });
    let mut reported = FxHashSet::default();
    let unlisted = used.filter_map(|phase| {
        let title = facts.literals.text(phase)?.trim();
        (!title.is_empty() && !listed.contains(title) && reported.insert(title))
            .then_some((phase, title))
    });
    let explain = |(phase, title): (&Expr, &str)| {
        let add = || format!("add `{{ title: {} }}` to it", Value::from(title));
        let help = nearest(title, titles.clone()).map_or_else(add, did_you_mean);
        Code::UnlistedPhase.at(
            phase.span,
            format!("the phase `{title}` is not in `meta.phases`"),
            help,
        )
    };
    unlisted.take(MOST_REPORTED).map(explain).collect()
}

/// Models that a phase of `meta` names, and the script itself never does.
fn idle_models<'p>(facts: &Facts<'p>, phases: &'p Expr) -> Vec<Finding> {
    let models =
        facts.items(phases).into_iter().filter_map(|p| facts.literals.fields(p)?.get("model"));
    let named: FxHashSet<&str> = facts.exprs.iter().filter_map(|(_, expr)| expr.as_str()).collect();
    let explain = |model: &Expr| {
        let name = model.as_str().filter(|name| !named.contains(name))?;
        let message = format!("`{name}` is named only in `meta`, where it chooses no model");
        let help = format!("pass `model: {}` to the phase's agents", Value::from(name));
        Some(Code::PhaseModel.at(model.span, message, help))
    };
    models.filter_map(explain).collect()
}
