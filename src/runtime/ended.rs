//! The ends of agents and commands, as the engine takes them.

use serde_json::json;

use super::agent::{AgentResult, Ending, Finished};
use super::bash::BashResult;
use crate::engine::protocol::Ended;
use crate::model::{Agent, Blocked, Fault, Unparsed};

pub fn of_command(result: BashResult) -> Ended {
    let error = match (result.ok, result.killed) {
        (true, _) => None,
        (_, true) => Some("it was killed".into()),
        _ => Some(format!("exit code {}", result.code)),
    };
    Ended {
        blocked: why_it_cannot_stand(&result.blocked, result.ok),
        timed_out: result.timed_out,
        ..Ended::judged(json!(result), error)
    }
}

/// `record` is the agent as it was launched.
pub fn of_agent(finished: Finished, mut record: Agent) -> Ended {
    let Finished { ending, usage, blocked } = finished;
    let (ended, result) = match ending {
        Ending::Result(result) => {
            (Ended::judged(json!(result), result.error.clone()), Some(result))
        }
        Ending::Thrown { message, result } => (Ended::thrown(message), result),
        Ending::Paused(cause) => (Ended::paused(cause), None),
        Ending::Cancelled => (Ended::cancelled(), None),
    };
    record.usage = usage;
    let blocked = result.as_ref().and_then(|result| why_it_cannot_stand(&blocked, result.ok));
    if let Some(result) = result {
        note_result(&mut record, *result);
    }
    Ended { blocked, agent: Some(record.into()), ..ended }
}

fn note_result(agent: &mut Agent, result: AgentResult) {
    agent.exit_code = Some(result.code);
    agent.empty_output = result.ok && result.output_empty;
    agent.fault = [
        (result.timed_out, Fault::TimedOut),
        (result.output_truncated, Fault::Truncated),
        (result.schema_failed, Fault::Schema),
    ]
    .into_iter()
    .find_map(|(holds, fault)| holds.then_some(fault));
    agent.denials = result.denials;
    agent.configuration = Unparsed::of(&result.configuration);
    agent.model = result.configuration.model.or(agent.model.take());
    agent.effort = result.configuration.thinking.or(agent.effort.take());
}

/// Where the sandbox cannot tell whether it got in the way, only a pass stands.
fn why_it_cannot_stand(blocked: &Blocked, has_passed: bool) -> Option<String> {
    match blocked {
        Blocked::Something(what) => Some(format!("the sandbox blocked {what}")),
        Blocked::CannotTell if !has_passed => {
            Some("it failed in the sandbox, which may have been the cause".into())
        }
        Blocked::CannotTell | Blocked::Nothing => None,
    }
}
