//! A running agent program that talks in lines of JSON.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::{parse, status, text};
use crate::agents::job::Job;
use crate::agents::streams::{LINE_LIMIT, Lines};
use crate::agents::{AgentError, Cause};
use crate::process::{Child, Heard, Launch, Stop, Stream};

/// How much of the end of stderr is quoted in a failure.
const QUOTED_BYTES: usize = 2000;
const METHOD_NOT_FOUND: i32 = -32601;

/// Nothing is lost if one of its waits is dropped.
pub struct Link {
    child: Child,
    /// Tells it from the run's other workers.
    pub number: u64,
    /// How many calls it has served.
    pub served: u32,
    outgoing: VecDeque<u8>,
    is_input_complete: bool,
    last_request: u64,
    stdout: Lines,
    stderr: Lines,
    unread: VecDeque<String>,
    /// The lines of stdout that are not events.
    plain: String,
    last_errors: Vec<u8>,
    exit_code: Option<i32>,
}

pub enum Incoming {
    Event(Value),
    /// To be passed on. It returns to the inbox unless the program is heard to take it up.
    Steering(String),
}

impl Link {
    pub async fn start(job: &mut Job<'_>, launch: &Launch) -> Result<Self, AgentError> {
        if let Some(stop) = job.clock.expired() {
            return Err(job.clock.failure(stop));
        }
        Ok(Self {
            child: job.run.supervisor.spawn(launch).await?,
            number: 0,
            served: 0,
            outgoing: VecDeque::new(),
            is_input_complete: false,
            last_request: 0,
            stdout: Lines::default(),
            stderr: Lines::default(),
            unread: VecDeque::new(),
            plain: String::new(),
            last_errors: Vec::new(),
            exit_code: None,
        })
    }

    pub fn mark(&self) -> &str {
        self.child.mark()
    }

    /// It is written during the next wait.
    pub fn send(&mut self, message: &Value) {
        self.outgoing.extend(format!("{message}\n").as_bytes());
    }

    pub fn send_whole_input(&mut self, input: &str) {
        self.outgoing.extend(input.as_bytes());
        self.is_input_complete = true;
    }

    /// Sends a request of JSON-RPC, and gives its id.
    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_request += 1;
        let id = self.last_request;
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        id
    }

    /// Sends a request of JSON-RPC, and skips all that comes before its result.
    pub async fn call(
        &mut self,
        job: &mut Job<'_>,
        method: &str,
        params: Value,
    ) -> Result<Value, AgentError> {
        let id = self.request(method, params);
        loop {
            let message = self.next(job).await?;
            match Self::response(&message, id) {
                Some(response) => return response.cloned(),
                None => self.refuse(&message),
            }
        }
    }

    /// The result or error in a message, if it is the response to this request.
    pub fn response(message: &Value, id: u64) -> Option<Result<&Value, AgentError>> {
        if message["id"] != id || message.get("method").is_some() {
            return None;
        }
        let Some(error) = message.get("error") else { return Some(Ok(&message["result"])) };
        // JSON-RPC puts this before any error at all, so it does not mean that a server is down.
        let words =
            text(&error["message"]).trim_start_matches("Internal error").trim_start_matches(':');
        let details = match error["data"]["details"].as_str() {
            Some(details) => format!(" {details}"),
            None => error.get("data").map(|data| format!(" {data}")).unwrap_or_default(),
        };
        let name = text(&error["data"]["errorName"]);
        Some(Err(AgentError::of_code(name, status(&error["code"]), &format!("{words}{details}"))))
    }

    /// If the message is a request, says that it is not served, so that the program goes on.
    pub fn refuse(&mut self, message: &Value) {
        if let (Some(id), Some(_)) = (message.get("id"), message.get("method")) {
            let error = json!({ "code": METHOD_NOT_FOUND, "message": "not served" });
            self.send(&json!({ "jsonrpc": "2.0", "id": id, "error": error }));
        }
    }

    /// The next event. That the program exits first is a failure.
    pub async fn next(&mut self, job: &mut Job<'_>) -> Result<Value, AgentError> {
        while let Some(line) = self.next_line(job).await? {
            match parse(&line) {
                Some(event) => return Ok(event),
                None => self.set_aside(&line),
            }
        }
        Err(self.unexplained(job))
    }

    pub async fn next_or_steering(
        &mut self,
        job: &mut Job<'_>,
        can_steer: bool,
    ) -> Result<Incoming, AgentError> {
        let inbox = &job.request.inbox;
        let text = tokio::select! {
            biased;
            text = inbox.next(), if can_steer => text,
            event = self.next(job) => return event.map(Incoming::Event),
        };
        job.recorder.unheard.push(text.clone());
        Ok(Incoming::Steering(text))
    }

    /// `None` once the program has exited.
    pub async fn next_line(&mut self, job: &mut Job<'_>) -> Result<Option<String>, AgentError> {
        self.wait_for_output(job).await?;
        Ok(self.unread.pop_front())
    }

    /// Waits until there is a line to read, or the program has exited.
    pub async fn wait_for_output(&mut self, job: &mut Job<'_>) -> Result<(), AgentError> {
        while self.unread.is_empty() && self.exit_code.is_none() {
            if self.stdout.overflowed() || self.stderr.overflowed() || self.plain.len() > LINE_LIMIT
            {
                return Err(job.clock.failure(Stop::Flooded));
            }
            if self.is_input_complete && self.outgoing.is_empty() {
                self.child.close_input();
            }
            let mut input = self.outgoing.as_slices().0;
            let offered = input.len();
            match self.child.listen(&mut input, &mut job.clock).await {
                Heard::InputTaken => {
                    let taken = offered - input.len();
                    self.outgoing.drain(..taken);
                }
                Heard::Output(stream, bytes) => {
                    let lines = match stream {
                        Stream::Stdout => self.stdout.complete(bytes),
                        Stream::Stderr => self.stderr.complete(bytes),
                    };
                    self.take_lines(stream, &lines, job);
                }
                Heard::Exit(code) => {
                    self.exit_code = Some(code);
                    self.take_unfinished_lines(job);
                }
                Heard::Stop(stop) => {
                    self.take_unfinished_lines(job);
                    return Err(job.clock.failure(stop));
                }
            }
        }
        Ok(())
    }

    fn take_unfinished_lines(&mut self, job: &mut Job<'_>) {
        let rests = [(Stream::Stdout, self.stdout.rest()), (Stream::Stderr, self.stderr.rest())];
        for (stream, rest) in rests {
            self.take_lines(stream, &rest, job);
        }
    }

    fn take_lines(&mut self, stream: Stream, lines: &[u8], job: &mut Job<'_>) {
        if stream == Stream::Stdout {
            job.recorder.stdout.append(lines);
            let lines = String::from_utf8_lossy(lines);
            self.unread.extend(lines.split_inclusive('\n').map(String::from));
        } else {
            job.recorder.stderr.append(lines);
            self.last_errors.extend(job.recorder.masked(lines).iter());
            self.last_errors.drain(..self.last_errors.len().saturating_sub(QUOTED_BYTES));
        }
    }

    /// Keeps a line that is not an event.
    pub fn set_aside(&mut self, line: &str) {
        self.plain.push_str(line);
    }

    pub fn take_plain_text(&mut self) -> Option<String> {
        Some(std::mem::take(&mut self.plain)).filter(|text| !text.trim().is_empty())
    }

    pub fn note_plain_text(&mut self, job: &mut Job<'_>) {
        if self.take_plain_text().is_some() {
            job.recorder
                .note("an agent printed lines that are not events; they are in its stdout log");
        }
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.exit_code
    }

    /// Readies it for the next call, whose failure must not quote this one's errors.
    pub fn count_served(&mut self) {
        self.served += 1;
        self.last_errors.clear();
    }

    /// The failure of a program that has exited, where its events give no reason.
    pub fn unexplained(&self, job: &mut Job<'_>) -> AgentError {
        let code = self.exit_code.unwrap_or_default();
        job.recorder.reply.code = code;
        let errors = String::from_utf8_lossy(&self.last_errors);
        let errors = errors.trim();
        let failure = AgentError::of_provider(None, errors);
        // A program without a login, or given too long a prompt, says so on stderr alone.
        if matches!(failure.cause, Cause::Credentials | Cause::Quota | Cause::ContextOverflow) {
            return failure;
        }
        let what = if code == 0 { "no answer".into() } else { format!("exit code {code}") };
        let message = if errors.is_empty() { what } else { format!("{what}: {errors}") };
        AgentError::new(Cause::Program, message)
    }

    /// Ends the program and all that it started.
    pub async fn end(self) {
        self.child.end().await;
    }
}
