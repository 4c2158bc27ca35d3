//! The Rust half of Pi's extension.
//!
//! The adapter in `package/` starts `moonflow pi-request` for each thing that it needs, writes a
//! [`Request`] as a line of JSON, and draws the messages that come back. Closing stdin cancels.

mod complete;
pub mod dashboard;
mod printed;
mod routing;
mod session;
mod slash;
mod words;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, ensure};
use routing::Toggles;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
pub use slash::{CommandLine, Performed};

use super::link::{Link, Message};
use super::{Host, Kind, actions};
use crate::project::{Project, terminal};
use crate::store::heartbeats::About;

/// Raised when an installed adapter would misunderstand this program. `protocol.ts` has it too.
const PROTOCOL: u32 = 3;

const COMMANDS: [(&str, &str); 7] = [
    ("workflow", "Check, draw, run and watch multi-agent workflows"),
    ("workflows", "Open the workflow dashboard"),
    ("dynamic-workflow", "Take on a task with a workflow, if it needs one"),
    ("ultracode", "Take on a task with a workflow, if it needs one"),
    ("deep-research", "Research a question from several angles, with sources"),
    ("ultracode-mode", "Weigh a workflow for every task: on, off or status"),
    ("ultracode-contract", "Run the Contract Gate before large tasks: on, off or status"),
];

#[derive(Deserialize)]
struct Opening {
    session: Session,
    request: Request,
}

#[derive(Deserialize)]
struct Session {
    /// Lasts as long as Pi's process, so over reloads.
    id: String,
    mode: String,
    /// Of the TUI.
    columns: Option<u16>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Request {
    /// What to register.
    Manifest,
    Command {
        name: String,
        text: String,
    },
    Chosen {
        choice: dashboard::Choice,
    },
    Complete {
        name: String,
        text: String,
    },
    Tool {
        arguments: Value,
    },
    /// What the user typed, which may be rewritten.
    Input {
        text: String,
    },
    /// A turn is starting; the result is added to its system prompt.
    Turn {
        prompt: String,
    },
    SetMode {
        enabled: bool,
    },
    /// Lasts as long as the session.
    Attend {
        about: About,
    },
}

/// What is left for the adapter to do when a command has ended.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum FollowUp {
    /// Hand the terminal to moonflow for a dashboard with these options.
    Dashboard {
        options: Value,
    },
    SwitchSession {
        file: String,
    },
    /// Send this to the model as the user.
    Prompt {
        text: String,
    },
    Toggles {
        toggles: Value,
    },
}

pub fn serve(project: Project, program: &dyn CommandLine) -> Result<()> {
    // A copy, since stdout itself collects what a command prints.
    let pi = Arc::new(File::from(io::stdout().as_fd().try_clone_to_owned()?));
    let send = move |message: Message| {
        // If Pi has gone, stdin says so.
        let _ = (&*pi).write_all(format!("{}\n", json!(message)).as_bytes());
    };
    let opened = open(project, send.clone());
    send(ending(opened.and_then(|(host, request)| answer(&host, program, request))));
    Ok(())
}

fn ending(result: Result<Value>) -> Message {
    match result {
        Ok(value) => Message::Done { value },
        Err(error) => Message::Failed { text: terminal::safe(&format!("{error:#}")).into_owned() },
    }
}

fn open(project: Project, send: impl Fn(Message) + Send + 'static) -> Result<(Host, Request)> {
    let line = io::stdin().lines().next().context("Pi's extension sent no request")??;
    let opening: Value = serde_json::from_str(&line)?;
    ensure!(
        opening["protocol"] == PROTOCOL,
        "this moonflow and its Pi extension are of different releases; run: moonflow setup pi"
    );
    let Opening { session, request } = serde_json::from_value(opening)?;
    let (events, inbox) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        lines
            .flat_map(|line| serde_json::from_str(&line))
            .try_for_each(|event| events.send(event).ok())
    });
    let kind = match session.mode.as_str() {
        "tui" | "rpc" => Kind::Session { id: session.id, columns: session.columns },
        _ => Kind::OneShot,
    };
    Ok((Host::new(project, Link::new(send, inbox), kind), request))
}

fn answer(host: &Host, program: &dyn CommandLine, request: Request) -> Result<Value> {
    let project = &host.project;
    Ok(match request {
        Request::Manifest => manifest(project),
        Request::Command { name, text } => json!(command(host, program, &name, text.trim())?),
        Request::Chosen { choice } => json!(slash::follow(host, program, choice)?),
        Request::Complete { name, text } => {
            json!(complete::suggestions(host, &program.definition(), &name, &text)?)
        }
        Request::Tool { arguments } => json!(actions::perform(host, arguments)?),
        Request::Input { text } => json!(routing::rewrite(&text, Toggles::load(project))),
        Request::Turn { prompt } => json!(routing::standing_rules(&prompt, Toggles::load(project))),
        Request::SetMode { enabled } => {
            Toggles { always_on: enabled, ..Toggles::load(project) }.save(project)?.display()
        }
        Request::Attend { about } => json!(session::attend(host, about)?),
    })
}

fn command(
    host: &Host,
    program: &dyn CommandLine,
    name: &str,
    text: &str,
) -> Result<Option<FollowUp>> {
    match name {
        "workflows" if text.is_empty() => slash::perform(host, program, "dashboard"),
        "workflow" | "workflows" => slash::perform(host, program, text),
        "ultracode-mode" => routing::toggle(host, routing::Switch::AlwaysOn, text),
        "ultracode-contract" => routing::toggle(host, routing::Switch::ContractGate, text),
        _ => routing::task_command(name, text, Toggles::load(&host.project)).map(Some),
    }
}

fn manifest(project: &Project) -> Value {
    json!({
        "tool": {
            "name": actions::TOOL,
            "label": "Workflow",
            "description": actions::description(),
            "parameters": actions::schema(),
            "promptSnippet": "Write, check and run multi-agent workflows",
            "promptGuidelines": routing::GUIDELINES,
        },
        "commands": COMMANDS.map(|(name, description)| json!({ "name": name, "description": description })),
        "toggles": Toggles::load(project).display(),
    })
}
