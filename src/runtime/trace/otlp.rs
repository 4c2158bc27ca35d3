//! Spans in OTLP's JSON form.

use serde_json::{Value, json};

use crate::engine::hash;
use crate::model::format::clip;
use crate::process::Secrets;

/// In characters. Collectors refuse large requests whole.
const LONGEST_TEXT: usize = 32_000;
const LONGEST_NAME: usize = 200;
const STATUS_ERROR: u8 = 2;

/// What a span stands for, such as `call 7`. Its id is made from this, so every attempt knows it.
#[derive(Clone, Default)]
pub struct Subject(pub String);

#[derive(Clone, Copy, Default)]
pub enum Kind {
    #[default]
    Internal = 1,
    Client = 3,
}

#[derive(Default)]
pub struct Span {
    pub subject: Subject,
    pub parent: Option<Subject>,
    pub name: String,
    pub kind: Kind,
    pub start_ms: i64,
    pub end_ms: i64,
    /// Null ones are left out.
    pub attributes: Vec<(&'static str, Value)>,
    /// Attributes that may hold what people and models wrote, which go only on request.
    pub content: Vec<(&'static str, Value)>,
    pub error: Option<SpanError>,
}

pub struct SpanError {
    pub kind: &'static str,
    /// It counts as content, since an error may quote a prompt or an answer.
    pub message: Option<String>,
}

impl SpanError {
    pub fn of_kind(kind: &'static str) -> Self {
        Self { kind, message: None }
    }
}

pub struct Encoder {
    pub trace_id: String,
    pub secrets: Secrets,
    pub sends_content: bool,
}

impl Encoder {
    pub fn encode(&self, span: Span) -> String {
        let Span { mut attributes, content, mut error, .. } = span;
        if self.sends_content {
            attributes.extend(content);
        } else if let Some(error) = &mut error {
            error.message = None;
        }
        attributes.extend(error.iter().map(|error| ("error.type", error.kind.into())));
        let attributes = attributes.into_iter().filter_map(|(key, mut value)| {
            self.make_fit(&mut value);
            attribute(key, value)
        });
        let status = error.map(|SpanError { kind, message }| {
            let message = self.fit(message.as_deref().unwrap_or(kind), LONGEST_TEXT);
            json!({"code": STATUS_ERROR, "message": message})
        });
        json!({
            "traceId": self.trace_id,
            "spanId": self.id(&span.subject),
            "parentSpanId": span.parent.map(|parent| self.id(&parent)).unwrap_or_default(),
            "name": self.fit(&span.name, LONGEST_NAME),
            "kind": span.kind as u8,
            "startTimeUnixNano": nanoseconds(span.start_ms),
            "endTimeUnixNano": nanoseconds(span.end_ms.max(span.start_ms)),
            "attributes": attributes.collect::<Vec<_>>(),
            "status": status.unwrap_or_else(|| json!({})),
        })
        .to_string()
    }

    fn id(&self, subject: &Subject) -> String {
        hash(&format!("{} {}", self.trace_id, subject.0))[..16].into()
    }

    /// Masking comes first, as half a secret would not be found.
    fn fit(&self, text: &str, limit: usize) -> String {
        clip(&self.secrets.mask(text), limit).into_owned()
    }

    fn make_fit(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.fit(text, LONGEST_TEXT),
            Value::Array(items) => items.iter_mut().for_each(|item| self.make_fit(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.make_fit(field)),
            _ => {}
        }
    }
}

/// The body of a request. `spans` are encoded.
pub fn request(resource: &[(String, String)], spans: &[String]) -> String {
    let attributes = resource.iter().filter_map(|(key, value)| attribute(key, json!(value)));
    let resource = json!({"attributes": attributes.collect::<Vec<_>>()});
    let scope = json!({"name": "moonflow", "version": env!("CARGO_PKG_VERSION")});
    let scope_spans = format!(r#"{{"scope":{scope},"spans":[{}]}}"#, spans.join(","));
    format!(r#"{{"resourceSpans":[{{"resource":{resource},"scopeSpans":[{scope_spans}]}}]}}"#)
}

fn attribute(key: &str, value: Value) -> Option<Value> {
    let value = match value {
        Value::Null => return None,
        Value::Bool(flag) => json!({"boolValue": flag}),
        Value::Number(whole) if whole.is_i64() => json!({"intValue": whole.to_string()}),
        Value::Number(number) => json!({"doubleValue": number}),
        Value::String(text) => json!({"stringValue": text}),
        structured => json!({"stringValue": structured.to_string()}),
    };
    Some(json!({"key": key, "value": value}))
}

fn nanoseconds(ms: i64) -> String {
    (i128::from(ms.max(0)) * 1_000_000).to_string()
}
