//! One streamed reply of the model, or why there was none.

use std::time::Duration;

use futures::StreamExt;
use genai::chat::{ChatStream, ChatStreamEvent, StopReason, StreamEnd};
use reqwest::header::HeaderMap;
use serde_json::json;

use super::conversation::log;
use crate::agents::job::Job;
use crate::agents::streams::LINE_LIMIT;
use crate::agents::{Cause, Failure};
use crate::model::Usage;
use crate::process::Stop;

/// An error's body may be a whole web page.
const LONGEST_ERROR: usize = 2000;

pub async fn receive(mut stream: ChatStream, job: &mut Job<'_>) -> Result<StreamEnd, Failure> {
    let mut text = String::new();
    let end = loop {
        match job.clock.race(stream.next()).await {
            Ok(Some(Ok(ChatStreamEvent::End(end)))) => break Ok(end),
            Ok(Some(Ok(ChatStreamEvent::Chunk(chunk)))) => {
                job.recorder.streamed(&chunk.content);
                text += &chunk.content;
            }
            Ok(Some(Ok(_))) => {}
            Ok(Some(Err(error))) => break Err(failure(&error)),
            Ok(None) => break Err(cut()),
            Err(stopped) => break Err(stopped),
        }
        job.clock.heard();
        if text.len() > LINE_LIMIT {
            break Err(job.clock.failure(Stop::Flooded));
        }
    };
    let judged = end.and_then(|end| {
        job.recorder
            .spent(end.captured_usage.as_ref().map(usage).unwrap_or_default().as_one_turn());
        judge(&end).map(|()| end)
    });
    // The words of a turn that is tried again must not pass for its answer.
    if judged.as_ref().err().is_none_or(|failure| failure.cause == Cause::TokenLimit) {
        job.recorder.said(&text);
    }
    let error = judged.as_ref().err().map(Failure::to_string);
    log(job, &json!({ "type": "reply", "text": text, "error": error }));
    judged
}

fn judge(end: &StreamEnd) -> Result<(), Failure> {
    match &end.captured_stop_reason {
        Some(StopReason::Completed(_) | StopReason::ToolCall(_) | StopReason::StopSequence(_)) => {
            Ok(())
        }
        Some(StopReason::Other(reason)) if reason == "eos" => Ok(()),
        Some(StopReason::MaxTokens(reason)) if reason.contains("context") => {
            Err(Failure::new(Cause::ContextOverflow, "the conversation filled the model's context"))
        }
        Some(StopReason::MaxTokens(_)) => Err(Failure::token_limit()),
        Some(StopReason::ContentFilter(reason) | StopReason::Other(reason)) => {
            Err(Failure::new(Cause::Provider, format!("the reply ended as {reason:?}")))
        }
        None => Err(cut()),
    }
}

fn cut() -> Failure {
    Failure::new(Cause::CutStream, "the provider's stream ended before its reply did")
}

/// genai counts the cached tokens inside the prompt's, for every provider.
fn usage(usage: &genai::chat::Usage) -> Usage {
    let count = |tokens: Option<i32>| tokens.and_then(|it| u64::try_from(it).ok()).unwrap_or(0);
    let details = usage.prompt_tokens_details.as_ref();
    let cache_read = count(details.and_then(|details| details.cached_tokens));
    let cache_write = count(details.and_then(|details| details.cache_creation_tokens));
    let input = count(usage.prompt_tokens).saturating_sub(cache_read + cache_write);
    Usage {
        input,
        output: count(usage.completion_tokens),
        cache_read,
        cache_write,
        ..Usage::default()
    }
}

pub fn failure(error: &genai::Error) -> Failure {
    match error {
        genai::Error::HttpError { status, body, headers, .. } => {
            let body = &body[..body.floor_char_boundary(LONGEST_ERROR)];
            let mut failure =
                Failure::of_provider(Some(status.as_u16()), &format!("{status}: {body}"));
            if status.as_u16() == 404 {
                failure.message += " (check the model's name, and the address that `doctor` shows)";
            }
            Failure { retry_after: retry_after(headers).or(failure.retry_after), ..failure }
        }
        genai::Error::WebStream { error, .. } => match (error.downcast_ref(), error.downcast_ref())
        {
            (Some(inner), _) => failure(inner),
            (_, Some(transport)) => transport_failure(transport),
            _ => Failure::new(Cause::CutStream, error.to_string()),
        },
        genai::Error::StreamParse { serde_error, .. } => {
            Failure::new(Cause::CutStream, format!("the stream held a broken event: {serde_error}"))
        }
        genai::Error::ChatResponse { body, .. } => Failure::of_provider(None, &body.to_string()),
        other => Failure::of_provider(other.status().map(|it| it.as_u16()), &other.to_string()),
    }
}

fn transport_failure(error: &reqwest::Error) -> Failure {
    let cause = match error {
        _ if error.is_builder() => Cause::NotStarted,
        _ if error.is_request() => Cause::Unavailable,
        _ => Cause::CutStream,
    };
    let chain: Vec<_> = anyhow::Chain::new(error).map(ToString::to_string).collect();
    Failure::new(cause, chain.join(": "))
}

/// The header holds seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get("retry-after")?.to_str().ok()?;
    if let Ok(seconds) = value.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
    date.duration_since(jiff::Timestamp::now()).try_into().ok()
}
