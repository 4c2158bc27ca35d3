//! What a script asks, and what it is told when nobody answers.

use anyhow::{Context, Result, bail, ensure};
use moonflow_graphs::primitives::Primitive;
use moonflow_graphs::primitives::restrictions::respelt;
use moonflow_vm::Options;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::engine::protocol::Ended;
use crate::model::{Question, QuestionKind};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Given {
    kind: Option<QuestionKind>,
    choices: Option<Vec<String>>,
    placeholder: Option<String>,
    default: Option<Value>,
    timeout_ms: Option<f64>,
    secret: Option<bool>,
}

pub fn read(text: &str, options: &Options) -> Result<Question> {
    let options = &*respelt(Primitive::Ask, options)?;
    let given: Given = serde_path_to_error::deserialize(options).context("ask()'s options")?;
    let is_yes_or_no = given.default.as_ref().is_some_and(Value::is_boolean);
    let kind = match (given.kind, given.choices.is_some(), is_yes_or_no) {
        (Some(kind), ..) => kind,
        (None, true, true) => {
            bail!("ask() with choices and a boolean default is ambiguous: give a kind")
        }
        (None, true, false) => QuestionKind::Select,
        (None, false, true) => QuestionKind::Confirm,
        (None, false, false) => QuestionKind::Input,
    };
    ensure!(
        kind != QuestionKind::Confirm || given.default.is_none() || is_yes_or_no,
        "ask()'s default must be true or false for a confirm"
    );
    let mut choices = Vec::new();
    if kind == QuestionKind::Select {
        choices = given.choices.unwrap_or_default();
        ensure!(!choices.is_empty(), "ask() needs a non-empty list of choices for a select");
        ensure!(
            given.default.as_ref().is_none_or(|default| choices.iter().any(|c| default == c)),
            "ask()'s default must be one of its choices: {}",
            choices.join(", ")
        );
    }
    Ok(Question {
        text: text.to_owned(),
        kind,
        choices,
        placeholder: given.placeholder,
        default: given.default,
        secret: given.secret.unwrap_or_default(),
        timeout_ms: given.timeout_ms.filter(|&ms| ms > 0.0).map(|ms| ms as u64),
    })
}

pub fn key_fields(question: &Question) -> Value {
    let Question { text, kind, choices, placeholder, default, secret, .. } = question;
    let default = if *secret { None } else { default.as_ref() };
    json!({"question": text, "kind": kind, "choices": choices, "placeholder": placeholder, "default": default})
}

/// A null answer means that it was dismissed or timed out. Silence is never a yes.
pub fn answered(question: &Question, answer: Value) -> Ended {
    let answer = match (answer, question.kind) {
        (Value::Null, QuestionKind::Confirm) => Ok(false.into()),
        (Value::Null, _) => (question.default.clone())
            .with_context(|| format!("{:?} was not answered, and has no default", question.text)),
        (answer, _) => Ok(answer),
    };
    Ended::of(answer.map(Ended::value))
}

pub fn unattended(question: &Question) -> Ended {
    let default = question.default.clone().with_context(|| {
        format!(
            "Nobody can answer {:?}, and it has no default. Run at a terminal, pass \
             --wait-for-answers, or give ask() a default",
            question.text
        )
    });
    Ended { unattended: true, ..Ended::of(default.map(Ended::value)) }
}

pub fn made_up(question: &Question) -> Value {
    let first = || question.choices.first().map(|choice| choice.as_str().into());
    question.default.clone().or_else(first).unwrap_or_else(|| match question.kind {
        QuestionKind::Confirm => true.into(),
        _ => "[dry run] an answer".into(),
    })
}
