//! Turns what an agent does into live progress, logs, a transcript and a reply.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::confinement::SandboxReport;
use super::streams::Log;
use super::transcript::Transcript;
use super::{AgentError, AgentReply, AgentRequest, Cause, Observer, Progress, Session};
use crate::model::Usage;
use crate::model::tools::Reach;
use crate::model::touch::Touch;
use crate::process::Secrets;
use crate::project::agent_settings::Price;

pub struct Recorder<'a> {
    pub reply: AgentReply,
    pub stdout: Log<'a>,
    pub stderr: Log<'a>,
    /// Steering that was passed to a program, which has not yet taken it up.
    pub unheard: Vec<String>,
    /// One that the back end keeps.
    pub(super) session: Option<&'a Session>,
    /// Whether a turn is in the session by the time that its usage is reported.
    pub(super) usage_marks_session: bool,
    transcript: Transcript<'a>,
    request: &'a AgentRequest,
    backend: &'a str,
    running_tools: Vec<ToolCall>,
    has_answer: bool,
    observer: Observer<'a>,
    pub(super) secrets: &'a Secrets,
    pub(super) sandbox_report: Arc<Mutex<SandboxReport>>,
    prices: &'a BTreeMap<String, Price>,
}

struct ToolCall {
    id: String,
    name: String,
    arguments: Value,
}

impl<'a> Recorder<'a> {
    pub fn new(
        request: &'a AgentRequest,
        backend: &'a str,
        observer: Observer<'a>,
        secrets: &'a Secrets,
        prices: &'a BTreeMap<String, Price>,
    ) -> Self {
        let logs = request.logs.as_ref();
        let mut transcript = Transcript::new(logs.map(|logs| logs.transcript.as_path()), secrets);
        let told = [
            ("system prompt", request.system_prompt.as_ref()),
            ("instructions", request.append_system_prompt.as_ref()),
            ("prompt", Some(&request.prompt)),
        ];
        for (heading, text) in told {
            text.into_iter().for_each(|text| transcript.excerpt(heading, text));
        }
        Self {
            reply: AgentReply { access: request.access.clone(), ..AgentReply::default() },
            stdout: Log::new(logs.map(|logs| logs.stdout.as_path()), secrets),
            stderr: Log::new(logs.map(|logs| logs.stderr.as_path()), secrets),
            unheard: Vec::new(),
            session: None,
            usage_marks_session: true,
            transcript,
            request,
            backend,
            running_tools: Vec::new(),
            has_answer: false,
            observer,
            secrets,
            sandbox_report: Arc::default(),
            prices,
        }
    }

    pub fn masked<'b>(&self, bytes: &'b [u8]) -> std::borrow::Cow<'b, [u8]> {
        self.secrets.mask_bytes(bytes)
    }

    /// Masking JSON as text could break it, where a secret is a number.
    pub fn mask_strings(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let std::borrow::Cow::Owned(masked) = self.secrets.mask(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_strings(item)),
            Value::Object(members) => members.values_mut().for_each(|it| self.mask_strings(it)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    pub fn streamed(&self, text: &str) {
        (self.observer)(Progress::Text(text));
    }

    /// A whole message, even a blank one. It is the answer unless another, or a tool call, follows.
    pub fn said(&mut self, message: &str) {
        let text = super::answer::without_reasoning(message);
        self.has_answer = !text.is_empty();
        if self.has_answer && text != self.reply.text {
            self.transcript.whole("agent", &text);
            self.reply.text = text;
        }
    }

    /// Text from the inbox has been passed on.
    pub fn steered(&mut self, text: &str) {
        self.transcript.whole("steering", text);
    }

    /// The program has added a message from the user to its conversation.
    pub fn heard(&mut self, message: &str) {
        while let Some(text) = self.unheard.first().filter(|text| message.contains(text.trim())) {
            self.transcript.whole("steering", text);
            self.unheard.remove(0);
        }
    }

    /// The agent loads files of these names from its directory, and from those above it in the
    /// project. One that does not exist counts too, since adding it changes the instructions.
    pub fn loads_context(&self, names: &[&str]) {
        let folders = super::context::folders(self.request);
        self.loads_files(folders.flat_map(|folder| names.iter().map(|name| folder.join(name))));
    }

    pub fn loads_files(&self, paths: impl Iterator<Item = PathBuf>) {
        (self.observer)(Progress::ContextFiles(&Vec::from_iter(paths)));
    }

    /// The program does not say what it does, so only the files can tell.
    pub fn tools_unknown(&mut self) {
        self.reply.activity.used_shell = true;
        (self.observer)(Progress::ToolsUnknown);
    }

    /// `id` pairs it with its end, since several may run at once.
    pub fn tool_started(&mut self, id: &str, name: &str, arguments: &Value) {
        self.has_answer = false;
        self.reply.usage.tool_calls += 1;
        match Reach::of(name) {
            Reach::Looks => {}
            Reach::Edits => self.reply.activity.edited = true,
            Reach::Anything => self.reply.activity.used_shell = true,
        }
        self.transcript.excerpt(&format!("tool {name}"), &arguments.to_string());
        let (detail, touches) =
            (detail(arguments), &Touch::of_tool(name, arguments, &self.request.cwd));
        (self.observer)(Progress::ToolStarted { name, arguments, detail, touches });
        let call = ToolCall { id: id.into(), name: name.into(), arguments: arguments.clone() };
        self.running_tools.push(call);
    }

    pub fn is_running(&self, id: &str) -> bool {
        self.running_tools.iter().any(|call| call.id == id)
    }

    pub fn tool_ended(&mut self, id: &str, output: &str, failed: bool) {
        let Some(index) = self.running_tools.iter().position(|call| call.id == id) else { return };
        let ToolCall { name, arguments, .. } = &self.running_tools.remove(index);
        if self.request.repeat.is_some() && name == "bash" {
            crate::project::locked(&self.sandbox_report).hear(&self.secrets.mask(output));
        }
        self.reply.usage.tool_errors += u64::from(failed);
        let heading = if failed { "error from" } else { "result of" };
        self.transcript.excerpt(&format!("{heading} {name}"), output);
        (self.observer)(Progress::ToolEnded { name, arguments, failed });
    }

    /// The agent was refused this use of a tool.
    pub fn denied(&mut self, name: &str, arguments: &Value) {
        let denial = match detail(arguments) {
            "" => name.into(),
            detail => format!("{name}: {}", self.secrets.mask(detail)),
        };
        self.transcript.excerpt("denied", &denial);
        self.reply.denials.push(denial);
    }

    /// The session's folder now holds a finished turn on this try's prompt.
    pub fn turn_kept(&mut self) {
        if let Some(session) = self.session
            && !self.reply.is_in_session
        {
            match session.note_turn(self.backend) {
                Ok(()) => self.reply.is_in_session = true,
                Err(error) => self.session_lost(&error),
            }
        }
    }

    pub fn session_lost(&mut self, error: &std::io::Error) {
        self.note(format!("a session cannot be kept: {error}"));
        self.session = None;
    }

    /// Call it once a turn, and after the turn is in the session's folder.
    pub fn spent(&mut self, usage: Usage) {
        if usage.turns > 0 && self.usage_marks_session {
            self.turn_kept();
        }
        let model = self.reply.model.as_deref().unwrap_or_default();
        self.reply.usage += Usage { cost: super::prices::cost_of_turn(model, &usage), ..usage };
        // A configured price wins over the agent's own estimate.
        if let Some(price) = self.reply.model.as_ref().and_then(|model| self.prices.get(model)) {
            self.reply.usage.cost = Some(price.of(&self.reply.usage));
        }
        (self.observer)(Progress::Usage(&self.reply.usage));
    }

    pub fn goes_on(&self) {
        (self.observer)(Progress::GoesOn);
    }

    pub fn retrying(&mut self, failure: &AgentError) {
        self.reply.usage.auto_retries += 1;
        self.transcript.excerpt("trying again", &failure.to_string());
        let rate_limit = failure.cause == Cause::RateLimit;
        (self.observer)(Progress::Retrying { message: &failure.message, rate_limit });
    }

    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.reply.notes.contains(&note) {
            self.reply.notes.push(note);
        }
    }

    pub fn finish(mut self, result: Result<(), AgentError>) -> AgentReply {
        if let Err(failure) = &result {
            self.transcript.excerpt("failed", &failure.to_string());
        }
        self.request.inbox.put_back(self.unheard);
        let mut reply = self.reply;
        crate::project::locked(&self.sandbox_report).add_to(&mut reply);
        if result.is_ok() && !self.has_answer {
            reply.text.clear();
        }
        let troubles = [self.stdout.close(), self.stderr.close(), self.transcript.close()];
        reply.notes.extend(troubles.into_iter().flatten());
        reply.failure = result.err().map(|failure| AgentError {
            message: self.secrets.mask(&failure.message).into(),
            ..failure
        });
        if reply.killed() {
            reply.code = crate::process::SIGNALLED;
        } else if reply.failure.is_some() && reply.code == 0 {
            reply.code = 1;
        }
        reply
    }
}

/// The argument that best tells a person what a tool is doing.
fn detail(arguments: &Value) -> &str {
    let telling = ["command", "pattern", "path", "file_path", "query", "url"];
    telling.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default()
}
