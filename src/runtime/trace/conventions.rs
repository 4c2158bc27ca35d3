//! The spans of a run, named as OpenTelemetry's GenAI conventions name them. Those are still in
//! development, so all their names are here.

use serde_json::{Value, json};

use super::otlp::{Kind, Span, SpanError, Subject};
use super::steps::{Step, StepKind};
use super::{Attempt, Period, TracedCall};
use crate::model::{Agent, Call, CallKind, CallState, Fault, RunState, Totals, Usage};

type Attributes = Vec<(&'static str, Value)>;

const OPERATION: &str = "gen_ai.operation.name";
const TOOL_NAME: &str = "gen_ai.tool.name";
const TOOL_ARGUMENTS: &str = "gen_ai.tool.call.arguments";
const COST: &str = "moonflow.cost.usd";
const STATE: &str = "moonflow.state";

fn attempt_subject(attempt: u32) -> Subject {
    Subject(format!("attempt {attempt}"))
}

fn phase_subject(attempt: u32, phase: &str) -> Subject {
    Subject(format!("attempt {attempt} phase {phase}"))
}

/// The first attempt is the root, and resumes hang from it. `totals` are as the attempt left them.
pub fn attempt(
    attempt: &Attempt,
    end_ms: i64,
    state: RunState,
    error: Option<String>,
    totals: &Totals,
) -> Span {
    let has_failed_verdict = totals.verdict.as_ref().is_some_and(|verdict| !verdict.passed);
    let failure = match state {
        RunState::Failed => Some("failed"),
        RunState::Running | RunState::Stale => Some("interrupted"),
        RunState::Completed if has_failed_verdict => Some("failed_verdict"),
        RunState::Completed if !totals.integrity.is_whole() => Some("incomplete"),
        RunState::Completed | RunState::Paused | RunState::Cancelled => None,
    };
    Span {
        subject: attempt_subject(attempt.number),
        parent: (attempt.number > 1).then(|| attempt_subject(1)),
        name: format!("invoke_workflow {}", attempt.workflow),
        start_ms: attempt.start_ms,
        end_ms,
        attributes: vec![
            (OPERATION, "invoke_workflow".into()),
            ("gen_ai.workflow.name", json!(attempt.workflow)),
            (STATE, state.to_string().into()),
            ("moonflow.run.id", json!(attempt.run_id)),
            ("moonflow.run.attempt", attempt.number.into()),
            ("moonflow.run.reused_calls", totals.cached_calls.into()),
            ("moonflow.run.tokens", totals.spend.tokens.into()),
            ("moonflow.run.cost.usd", totals.spend.known_cost.into()),
            ("moonflow.run.unpriced_calls", totals.spend.unpriced_calls.into()),
        ],
        error: failure.map(|kind| SpanError { kind, message: error }),
        ..Span::default()
    }
}

pub fn phase(attempt: u32, name: &str, period: &Period) -> Span {
    Span {
        subject: phase_subject(attempt, name),
        parent: Some(attempt_subject(attempt)),
        name: format!("phase {name}"),
        start_ms: period.start_ms,
        end_ms: period.end_ms,
        attributes: vec![("moonflow.phase", name.into())],
        ..Span::default()
    }
}

/// A call's own span, and then those of its steps.
pub fn call(traced: TracedCall, period: &Period) -> Vec<Span> {
    let TracedCall { call, prompt, answer, steps } = traced;
    let mut span = Span {
        subject: Subject(format!("attempt {} call {}", call.attempt, call.id)),
        parent: Some(match &call.phase {
            Some(phase) => phase_subject(call.attempt, phase),
            None => attempt_subject(call.attempt),
        }),
        start_ms: period.start_ms,
        end_ms: period.end_ms,
        attributes: vec![
            (STATE, call.state.to_string().into()),
            ("moonflow.call.id", call.id.0.into()),
            ("moonflow.call.workflow", json!(call.workflow)),
            ("moonflow.call.line", json!(call.line)),
        ],
        error: failure(&call).map(|kind| SpanError { kind, message: call.error.clone() }),
        ..Span::default()
    };
    let Some(agent) = &call.agent else {
        span.name = format!("execute_tool {}", call.kind);
        span.attributes.extend(tool_attributes(call.kind.into()));
        // A URL may hold a key that moonflow does not know, and a question may be about one.
        if call.kind == CallKind::Bash {
            span.content.push((TOOL_ARGUMENTS, json!(call.label)));
        }
        return vec![span];
    };
    span.name = format!("invoke_agent {}", call.label);
    span.attributes.extend([
        (OPERATION, "invoke_agent".into()),
        ("gen_ai.agent.name", json!(call.label)),
        ("moonflow.worker", json!(agent.worker)),
        ("moonflow.backend", json!(agent.backend)),
    ]);
    span.attributes.extend(model_attributes(agent, &agent.usage));
    span.content
        .extend(prompt.map(|text| ("gen_ai.input.messages", json!([message("user", text)]))));
    span.content.extend(answer.map(|text| {
        let mut message = message("assistant", text);
        message["finish_reason"] = if call.is_done() { "stop" } else { "error" }.into();
        ("gen_ai.output.messages", json!([message]))
    }));
    let steps = steps.into_iter().enumerate().map(|(index, it)| step(it, index, &span, agent));
    let mut spans: Vec<Span> = steps.collect();
    spans.insert(0, span);
    spans
}

fn step(step: Step, index: usize, parent: &Span, agent: &Agent) -> Span {
    let span = Span {
        subject: Subject(format!("{} step {index}", parent.subject.0)),
        parent: Some(parent.subject.clone()),
        start_ms: step.start_ms,
        end_ms: step.end_ms,
        error: step.error.map(|error| SpanError::of_kind(error.into())),
        ..Span::default()
    };
    match step.kind {
        StepKind::Tool { name, detail } => Span {
            name: format!("execute_tool {name}"),
            attributes: tool_attributes(&name),
            content: vec![(TOOL_ARGUMENTS, detail.into())],
            ..span
        },
        StepKind::Turn(usage) => Span {
            name: provider_and_model(agent).1.map_or("chat".into(), |it| format!("chat {it}")),
            kind: Kind::Client,
            attributes: [vec![(OPERATION, "chat".into())], model_attributes(agent, &usage)]
                .concat(),
            ..span
        },
    }
}

fn failure(call: &Call) -> Option<&'static str> {
    match call.state {
        CallState::Completed | CallState::Cancelled => None,
        CallState::Queued | CallState::Running | CallState::Waiting => Some("interrupted"),
        CallState::Skipped => Some("skipped"),
        CallState::Failed => Some(match call.agent.as_ref().and_then(|agent| agent.fault) {
            Some(Fault::TimedOut) => "timeout",
            Some(Fault::Truncated) => "truncated",
            Some(Fault::Schema) => "schema",
            None => "failed",
        }),
    }
}

fn tool_attributes(name: &str) -> Attributes {
    vec![(OPERATION, "execute_tool".into()), (TOOL_NAME, name.into())]
}

fn model_attributes(agent: &Agent, usage: &Usage) -> Attributes {
    let (provider, model) = provider_and_model(agent);
    vec![
        ("gen_ai.provider.name", json!(provider)),
        ("gen_ai.request.model", json!(model)),
        // The conventions count cached tokens as input too.
        ("gen_ai.usage.input_tokens", (usage.tokens() - usage.output).into()),
        ("gen_ai.usage.output_tokens", usage.output.into()),
        ("gen_ai.usage.cache_read.input_tokens", usage.cache_read.into()),
        ("gen_ai.usage.cache_write.input_tokens", usage.cache_write.into()),
        (COST, json!(usage.cost)),
    ]
}

fn provider_and_model(agent: &Agent) -> (Option<&str>, Option<&str>) {
    let model = agent.model.as_deref();
    match (model.and_then(|model| model.split_once('/')), agent.backend.as_deref()) {
        (Some(("google" | "gemini", model)), _) => (Some("gcp.gemini"), Some(model)),
        (Some((provider, model)), _) => (Some(provider), Some(model)),
        (None, Some("claude")) => (Some("anthropic"), model),
        (None, Some("codex")) => (Some("openai"), model),
        (None, _) => (None, model),
    }
}

fn message(role: &str, text: String) -> Value {
    json!({"role": role, "parts": [{"type": "text", "content": text}]})
}
