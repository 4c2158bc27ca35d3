//! The MCP server: the tool over stdio, with progress, cancellation and elicitation.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientResult, ContentBlock,
    ElicitRequest, ElicitationAction, Implementation, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ProtocolVersion, ServerCapabilities, ServerConfig, ServerRequest,
    Tool,
};
use rmcp::service::{ElicitationMode, PeerRequestOptions, RequestContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::launch::LeftRunning;
use super::link::{Event, Link, Message};
use super::{Host, Kind, actions};
use crate::model::{Question, QuestionKind};
use crate::project::Project;
use crate::project::terminal::safe;

const INSTRUCTIONS: &str = "\
Use dynamic_workflow for work that needs many agents: exhaustive coverage, independent \
verification, or more than one context can hold. Look at the catalog (scaffold) first, and read a \
pattern's source before writing your own. check, graph and dryRun are free. run waits for the \
result; if it says that the run goes on, call wait. Resume an interrupted run rather than \
running it again.";

/// Later versions have no requests from server to client, which is how a run's questions are asked.
const PROTOCOL_VERSIONS: &[ProtocolVersion] = &[
    ProtocolVersion::V_2024_11_05,
    ProtocolVersion::V_2025_03_26,
    ProtocolVersion::V_2025_06_18,
    ProtocolVersion::V_2025_11_25,
];

const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(3);

/// Clients on the TypeScript SDK give up on a call after 60 s, whatever progress it reports.
const USUAL_PATIENCE: Duration = Duration::from_secs(50);
/// It waits for more than a day.
const PATIENT_CLIENT: &str = "claude-code";

pub fn serve(project: Project, patience: Option<Duration>) -> Result<()> {
    let left_running = LeftRunning::default();
    let server = Server { project, patience, left_running: left_running.clone() };
    // A runtime without workers would drop its tasks only after waiting for the blocking ones.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let served = runtime.block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hang_up = signal(SignalKind::hangup())?;
        tokio::select! {
            served = converse(server) => served,
            _ = terminate.recv() => Ok(()),
            _ = hang_up.recv() => Ok(()),
            _ = tokio::signal::ctrl_c() => Ok(()),
        }
    });
    // This ends the calls in flight, which cancel their runs. A read of stdin may never end.
    runtime.shutdown_timeout(SHUTDOWN_PATIENCE);
    left_running.cancel_all();
    served
}

async fn converse(server: Server) -> Result<()> {
    let server = server.serve(rmcp::transport::stdio()).await;
    server.context("no MCP client connected on stdin")?.waiting().await?;
    Ok(())
}

struct Server {
    project: Project,
    patience: Option<Duration>,
    left_running: LeftRunning,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("moonflow", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::V_2025_11_25)
            .with_instructions(INSTRUCTIONS)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        PROTOCOL_VERSIONS.into()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema = actions::schema().as_object().cloned().unwrap_or_default();
        let tool = Tool::new(actions::TOOL, actions::description(), Arc::new(schema));
        Ok(ListToolsResult::with_all_items(vec![tool]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name != actions::TOOL {
            return Err(ErrorData::invalid_params(
                format!("there is no tool {}", request.name),
                None,
            ));
        }
        // Only text: given structured content too, some clients show the model that instead.
        let result = match self.call(request.arguments.unwrap_or_default().into(), context).await {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => {
                CallToolResult::error(vec![ContentBlock::text(safe(&format!("{error:#}")))])
            }
        };
        Ok(result.into())
    }
}

impl Server {
    /// The action blocks on a thread of its own, while this passes on its messages.
    async fn call(&self, arguments: Value, context: RequestContext<RoleServer>) -> Result<String> {
        let (outbox, mut messages) = tokio::sync::mpsc::unbounded_channel();
        let (events, inbox) = mpsc::channel();
        let link = Link::new(move |message| drop(outbox.send(message)), inbox);
        let can_ask = context.peer.supported_elicitation_modes().contains(&ElicitationMode::Form);
        let is_patient =
            context.peer.peer_info().is_some_and(|it| it.client_info.name == PATIENT_CLIENT);
        let patience = self.patience.or((!is_patient).then_some(USUAL_PATIENCE));
        let deadline = patience.and_then(|time| Instant::now().checked_add(time));
        let kind = Kind::Client { can_ask, deadline, left_running: self.left_running.clone() };
        let host = Host::new(self.project.clone(), link, kind);
        let action = tokio::task::spawn_blocking(move || actions::perform(&host, arguments));

        let mut relay = Relay { context: &context, events, dialogs: HashMap::new(), updates: 0 };
        while let Some(Some(message)) = context.ct.run_until_cancelled(messages.recv()).await {
            relay.pass_on(message).await;
        }
        drop(relay);
        Ok(action.await??.text)
    }
}

struct Relay<'a> {
    context: &'a RequestContext<RoleServer>,
    events: mpsc::Sender<Event>,
    /// Dropping one withdraws its question.
    dialogs: HashMap<u64, DropGuard>,
    updates: u32,
}

impl Relay<'_> {
    async fn pass_on(&mut self, message: Message) {
        match message {
            Message::Progress { lines } => self.report(lines.into_iter().next()).await,
            Message::Notify { text, .. } => self.report(Some(text)).await,
            Message::Ask { id, question } => {
                let (peer, events) = (self.context.peer.clone(), self.events.clone());
                let withdrawn = CancellationToken::new();
                self.dialogs.insert(id, withdrawn.clone().drop_guard());
                tokio::spawn(async move {
                    let answer = elicit(&peer, &question, &withdrawn).await;
                    if !withdrawn.is_cancelled() {
                        let _ = events.send(Event::Reply { id, value: answer.unwrap_or_default() });
                    }
                });
            }
            Message::Close { id } => drop(self.dialogs.remove(&id)),
            // Only Pi's requests send these.
            Message::Show { .. }
            | Message::Edit { .. }
            | Message::Status { .. }
            | Message::Notice { .. }
            | Message::Done { .. }
            | Message::Failed { .. } => {}
        }
    }

    async fn report(&mut self, text: Option<String>) {
        let Some(token) = self.context.meta.get_progress_token() else { return };
        // Progress must grow with each notification, and a run's total is not known beforehand.
        self.updates += 1;
        let mut progress = ProgressNotificationParam::new(token, self.updates.into());
        progress.message = text;
        // A client that has gone is noticed by the request's cancellation.
        let _ = self.context.peer.notify_progress(progress).await;
    }
}

/// `None` dismisses the question. The protocol forbids asking for a secret in a form.
async fn elicit(
    peer: &Peer<RoleServer>,
    question: &Question,
    withdrawn: &CancellationToken,
) -> Option<Value> {
    if question.secret {
        return None;
    }
    let request = ServerRequest::ElicitRequest(ElicitRequest::new(
        serde_json::from_value(form(question)).ok()?,
    ));
    let mut pending =
        peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await.ok()?;
    match withdrawn.run_until_cancelled(&mut pending.rx).await {
        Some(Ok(Ok(ClientResult::ElicitResult(result))))
            if result.action == ElicitationAction::Accept =>
        {
            let answer = result.content?.get("answer")?.clone();
            question.accepts(&answer).then_some(answer)
        }
        Some(_) => None,
        None => {
            let _ = pending.cancel(Some("the question no longer needs an answer".into())).await;
            None
        }
    }
}

fn form(question: &Question) -> Value {
    let mut field = match question.kind {
        QuestionKind::Input => json!({ "type": "string" }),
        QuestionKind::Confirm => json!({ "type": "boolean" }),
        QuestionKind::Select => json!({ "type": "string", "enum": question.choices }),
    };
    if let Some(default) =
        question.default.as_ref().filter(|it| !it.is_null() && question.accepts(it))
    {
        field["default"] = default.clone();
    }
    if let Some(hint) = &question.placeholder {
        field["description"] = hint.as_str().into();
    }
    json!({
        "mode": "form",
        "message": question.text,
        "requestedSchema": { "type": "object", "properties": { "answer": field }, "required": ["answer"] },
    })
}
