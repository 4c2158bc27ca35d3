//! One `pi -p --mode json` process, or a wrapper of it, for one call.

use std::path::Path;
use std::time::Duration;

use super::events::Events;
use super::guard::Guarded;
use super::install::Install;
use crate::agents::AgentError;
use crate::agents::job::Job;
use crate::agents::program::{Link, parse};
use crate::process::Launch;

/// How long a program that has given its result may stay silent before it is ended.
const GRACE: Duration = Duration::from_secs(3);

pub async fn run(
    job: &mut Job<'_>,
    install: &Install,
    launch: &Launch,
    prompt: &str,
    session: Option<&Path>,
    guarded: Option<&Guarded>,
) -> Result<(), AgentError> {
    job.request.inbox.close(
        "this agent cannot be steered: it runs in a Pi process of its own, which takes one prompt",
    );
    let mut link = Link::start(job, launch).await?;
    if let Some(guarded) = guarded {
        guarded.attach(&link);
    }
    link.send_whole_input(prompt);
    // A wrapper may not pass the session on, and is believed only once it writes the file.
    let mut unproven = job.recorder.session.take_if(|_| install.is_wrapper());
    let mut events = Events::default();
    let mut saw_event = false;
    let listened = loop {
        let is_over = if install.serves_many() { events.has_settled } else { events.seems_over };
        let patience = if is_over { GRACE } else { Duration::MAX };
        let line = match tokio::time::timeout(patience, link.next_line(job)).await {
            Ok(Ok(Some(line))) => line,
            Ok(Ok(None)) | Err(_) => break Ok(()),
            Ok(Err(failure)) => break Err(failure),
        };
        if parse(&line).is_some_and(|event| events.take(&event, &mut job.recorder)) {
            saw_event = true;
        } else {
            link.set_aside(&line);
        }
        if unproven.is_some() && events.has_finished_a_turn && session.is_some_and(Path::exists) {
            job.recorder.session = unproven.take();
            job.recorder.turn_kept();
        }
    };
    let result = listened.and_then(|()| conclude(job, &mut link, events, saw_event));
    // What a program that has exited left in the background lasts until the run ends.
    if link.exit_code().is_none() {
        link.end().await;
    }
    result
}

/// Success takes the word of the events, and no failing exit code.
fn conclude(
    job: &mut Job<'_>,
    link: &mut Link,
    events: Events,
    saw_event: bool,
) -> Result<(), AgentError> {
    let code = link.exit_code().unwrap_or_default();
    job.recorder.reply.code = code;
    if !saw_event {
        job.recorder.tools_unknown();
        let answer = if code == 0 { link.take_plain_text() } else { None };
        let answer = answer.ok_or_else(|| link.unexplained(job))?;
        job.recorder.said(&answer);
        return Ok(());
    }
    link.note_plain_text(job);
    match events.verdict(code) {
        Some(Err(failure)) => Err(failure),
        Some(Ok(())) if code == 0 => Ok(()),
        Some(Ok(())) | None => Err(link.unexplained(job)),
    }
}
