//! Copilot's log of a session's events. Over the protocol its errors look like the model's words.

use std::fs;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{Ending, Records};
use crate::agents::AgentError;
use crate::agents::program::{list, parse, status, text};

pub fn ending(records: &Records) -> Result<Ending> {
    let path = records.folder.join("session-state").join(&records.session).join("events.jsonl");
    let log = fs::read_to_string(path).context("cannot read Copilot's log of the session")?;
    // The latest first, and without those of subagents.
    let own = log.lines().rev().filter_map(parse).filter(|event| event["agentId"].is_null());
    let events: Vec<Value> = own.take_while(|event| event["type"] != "user.message").collect();
    let is = |event: &Value, kind: &str| event["type"] == kind;
    let last = events.iter().find(|it| is(it, "session.error") || is(it, "assistant.message"));
    match last {
        Some(event) if is(event, "session.error") => {
            return Ok(Ending::ProviderError(error(&event["data"])));
        }
        Some(event) if list(&event["data"]["toolRequests"]).is_empty() => {}
        _ => bail!("Copilot's log of the session holds no last reply"),
    }
    let mut reasons = events
        .iter()
        .filter(|event| is(event, "session.usage_record"))
        .map(|event| &event["data"]["usage"])
        .filter(|request| request["interactionType"] == "conversation-agent")
        .map(|request| text(&request["finishReason"]));
    let reason = reasons.next().context("Copilot's log does not say why the model stopped")?;
    // At the token limit it has the model go on, and logs only the last piece.
    if reasons.next() == Some("length") {
        return Ok(Ending::AsStreamed.if_whole(reason));
    }
    let turn = events.iter().take_while(|event| !is(event, "assistant.turn_start"));
    let mut pieces: Vec<&str> = turn
        .filter(|event| is(event, "assistant.message") && event["data"]["phase"] != "commentary")
        .map(|event| text(&event["data"]["content"]))
        .collect();
    pieces.reverse();
    Ok(Ending::Answer(pieces.concat()).if_whole(reason))
}

fn error(data: &Value) -> AgentError {
    let codes = ["errorCode", "errorType"].map(|field| text(&data[field]));
    AgentError::of_codes(&codes, status(&data["statusCode"]), text(&data["message"]))
}
