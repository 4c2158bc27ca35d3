//! Runs an agent program that reports in JSON lines.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::job::Job;
use super::recorder::Recorder;
use super::streams::{LINE_LIMIT, Lines};
use super::{Cause, Failure};
use crate::process::{Launch, Stream};

/// How much of the end of stderr is quoted in a failure.
const QUOTED_BYTES: usize = 2000;

/// One program's events.
pub trait Dialect: Send {
    /// Says whether the event is one of this program's.
    fn event(&mut self, event: &Value, recorder: &mut Recorder<'_>) -> bool;

    /// How the events say that the work ended. `None` if they do not say.
    fn verdict(&mut self, recorder: &mut Recorder<'_>) -> Option<Result<(), Failure>>;

    /// Whether a program that printed no event at all may have answered in plain text.
    const MAY_BE_PLAIN: bool = false;
}

/// Reads the two streams of one conversation.
#[derive(Default)]
pub struct Reader<D> {
    pub dialect: D,
    stdout: Lines,
    stderr: Lines,
    saw_event: bool,
    /// The lines of stdout that are not events.
    plain: String,
    last_errors: Vec<u8>,
}

/// Runs one process for one call.
pub async fn run_once<D: Dialect + Default>(
    job: &mut Job<'_>,
    launch: &Launch,
    prompt: &str,
) -> Result<(), Failure> {
    let mut reader = Reader::<D>::default();
    let read = |stream, bytes: &[u8]| reader.read(stream, bytes, &mut job.recorder);
    let ended = job.run.supervisor.run(launch, prompt.as_bytes(), &mut job.clock, read).await?;
    let verdict = reader.conclude(ended.code, &mut job.recorder);
    ended.stop.map_or(verdict, |stop| Err(job.clock.failure(stop)))
}

impl<D: Dialect> Reader<D> {
    /// Says whether it can take more.
    pub fn read(&mut self, stream: Stream, bytes: &[u8], recorder: &mut Recorder<'_>) -> bool {
        let lines = match stream {
            Stream::Stdout => self.stdout.complete(bytes),
            Stream::Stderr => self.stderr.complete(bytes),
        };
        self.take_lines(stream, &lines, recorder);
        !self.stdout.overflowed() && !self.stderr.overflowed() && self.plain.len() <= LINE_LIMIT
    }

    fn take_lines(&mut self, stream: Stream, lines: &[u8], recorder: &mut Recorder<'_>) {
        if stream == Stream::Stderr {
            recorder.stderr.append(lines);
            self.last_errors.extend(recorder.masked(lines).iter());
            self.last_errors.drain(..self.last_errors.len().saturating_sub(QUOTED_BYTES));
            return;
        }
        recorder.stdout.append(lines);
        for line in String::from_utf8_lossy(lines).split_inclusive('\n') {
            if parse(line).is_some_and(|event| self.dialect.event(&event, recorder)) {
                self.saw_event = true;
            } else {
                self.plain.push_str(line);
            }
        }
    }

    /// Success takes both the word of the events and exit code 0.
    pub fn conclude(mut self, code: i32, recorder: &mut Recorder<'_>) -> Result<(), Failure> {
        let rests = [(Stream::Stdout, self.stdout.rest()), (Stream::Stderr, self.stderr.rest())];
        for (stream, rest) in rests {
            self.take_lines(stream, &rest, recorder);
        }
        recorder.reply.code = code;
        let has_plain_text = !self.plain.trim().is_empty();
        if self.saw_event && has_plain_text {
            recorder.note("an agent printed lines that are not events; they are in its stdout log");
        }
        match self.dialect.verdict(recorder) {
            Some(Err(failure)) => Err(failure),
            Some(Ok(())) if code == 0 => Ok(()),
            None if code == 0 && D::MAY_BE_PLAIN && !self.saw_event && has_plain_text => {
                recorder.said(&self.plain);
                recorder.tools_unknown();
                Ok(())
            }
            Some(Ok(())) | None => Err(self.unexplained(code)),
        }
    }

    fn unexplained(&self, code: i32) -> Failure {
        let errors = String::from_utf8_lossy(&self.last_errors);
        let errors = errors.trim();
        let failure = Failure::of_provider(None, errors);
        // A program without a login, or given too long a prompt, says so on stderr alone.
        if matches!(failure.cause, Cause::Credentials | Cause::Quota | Cause::ContextOverflow) {
            return failure;
        }
        let what = if code == 0 { "no answer".into() } else { format!("exit code {code}") };
        let message = if errors.is_empty() { what } else { format!("{what}: {errors}") };
        Failure::new(Cause::Program, message)
    }
}

/// JavaScript writes half of a surrogate pair as an escape, which serde_json refuses.
fn parse(line: &str) -> Option<Value> {
    static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\.").ok()
    });
    if !line.trim_start().starts_with('{') {
        return None;
    }
    serde_json::from_str(line).ok().or_else(|| {
        let mended = ESCAPE.as_ref()?.replace_all(line, |escape: &Captures| {
            escape.get(1).map_or(&escape[0], |_| "\u{fffd}").to_owned()
        });
        serde_json::from_str(&mended).ok()
    })
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a message, which is a string or a list of parts.
pub fn words(content: &Value) -> String {
    match content {
        Value::String(words) => words.clone(),
        Value::Array(parts) => parts.iter().map(words).collect(),
        part if matches!(text(&part["type"]), "text" | "") => text(&part["text"]).into(),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_a_surrogate_pair_does_not_lose_the_event() {
        let event = super::parse(r#"{"text":"a\ud83d \ud83d\ude00 \\ud83d"}"#).unwrap();
        assert_eq!(event["text"], "a\u{fffd} 😀 \\ud83d");
    }
}
