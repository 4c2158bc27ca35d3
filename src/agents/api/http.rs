//! One request to the model and its streamed reply, or why there was none.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, Response, Url};
use tokio::sync::OnceCell;

use super::events::Events;
use super::history::Turn;
use super::providers::{Endpoint, shown_address};
use super::wire::{self, Exchange, HttpRequest, Question};
use crate::agents::job::Job;
use crate::agents::streams::LINE_LIMIT;
use crate::agents::{AgentError, Cause};
use crate::model::Usage;
use crate::process::Stop;

const LONGEST_ERROR: usize = 64 << 10;

/// By whether the address is secure, and then by whether it is on this machine.
#[derive(Default)]
pub struct Clients([[OnceCell<Client>; 2]; 2]);

impl Clients {
    pub async fn to(&self, url: &Url) -> Result<&Client, AgentError> {
        let (is_secure, is_local) = (url.scheme() == "https", is_on_this_machine(url));
        let build = async || {
            // A redirect would carry the key to another host.
            let mut builder = Client::builder()
                .redirect(reqwest::redirect::Policy::none())
                .user_agent(concat!("moonflow/", env!("CARGO_PKG_VERSION")))
                .connect_timeout(Duration::from_secs(30));
            if !is_secure {
                // Root certificates are slow to load, and may be missing.
                builder = builder.tls_certs_only([]);
            }
            if is_local {
                builder = builder.no_proxy();
            }
            builder.build().map_err(|error| {
                AgentError::not_started(format!("no HTTP client: {}", causes(error)))
            })
        };
        self.0[usize::from(is_secure)][usize::from(is_local)].get_or_try_init(build).await
    }
}

fn is_on_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_own = |address: IpAddr| address.is_loopback() || address.is_unspecified();
    host == "localhost" || host.ends_with(".localhost") || host.parse().is_ok_and(is_own)
}

pub struct Reply {
    /// As far as it got.
    pub turn: Turn,
    pub usage: Usage,
    pub failure: Option<AgentError>,
}

pub async fn ask(client: &Client, question: &Question<'_>, job: &mut Job<'_>) -> Reply {
    let endpoint = &question.target.endpoint;
    let mut exchange = wire::exchange(endpoint.protocol);
    let sent = send(client, endpoint, exchange.request(question));
    let broken = match job.clock.race(sent).await.flatten() {
        Ok(response) => receive(response, &mut *exchange, job).await.err(),
        Err(failure) => Some(failure),
    };
    let (turn, failure) = exchange.finish();
    Reply { turn, usage: exchange.usage(), failure: broken.or(failure) }
}

async fn send(
    client: &Client,
    endpoint: &Endpoint,
    request: HttpRequest,
) -> Result<Response, AgentError> {
    let HttpRequest { path, headers, body } = request;
    let mut url = endpoint.url.clone();
    let (path, query) = path.split_once('?').unwrap_or((&path, ""));
    url.set_path(&format!("{}{path}", endpoint.url.path()));
    let queries: Vec<_> =
        endpoint.url.query().into_iter().chain([query]).filter(|it| !it.is_empty()).collect();
    url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
    let mut builder = client.post(url).header("content-type", "application/json");
    for (name, value) in headers {
        builder = builder.header(name, value);
    }
    let sent = builder.body(body.to_string()).send().await;
    let response = sent.map_err(|error| unreachable(endpoint, error))?;
    if response.status().is_success() { Ok(response) } else { Err(refusal(response).await) }
}

async fn receive(
    mut response: Response,
    exchange: &mut dyn Exchange,
    job: &mut Job<'_>,
) -> Result<(), AgentError> {
    let (mut events, mut length) = (Events::default(), 0);
    loop {
        let chunk = job.clock.race(response.chunk()).await?;
        let chunk = chunk.map_err(|error| AgentError::new(Cause::CutStream, causes(error)))?;
        // The last event may lack its blank line.
        for event in events.read(chunk.as_deref().unwrap_or(b"\n\n")) {
            let event = event?;
            let text = exchange.event(&event)?;
            if !text.is_empty() {
                job.recorder.streamed(text);
            }
            // A gateway's comments, which keep the connection open, are no sign of the model.
            job.clock.heard();
        }
        let Some(chunk) = chunk else { break };
        length += chunk.len();
        // Most of a stream is the wrapping of its events.
        if events.is_flooded() || length > 4 * LINE_LIMIT {
            return Err(job.clock.failure(Stop::Flooded));
        }
    }
    match events.stray.trim() {
        stray if stray.len() * 2 > length || stray.starts_with('{') => Err(
            AgentError::of_provider(None, &format!("the reply is not a stream of events: {stray}")),
        ),
        _ => Ok(()),
    }
}

async fn refusal(mut response: Response) -> AgentError {
    let mut body = Vec::new();
    while body.len() < LONGEST_ERROR
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend(chunk);
    }
    let status = response.status();
    let message = format!("{status}: {}", String::from_utf8_lossy(&body));
    let mut failure = AgentError::of_provider(Some(status.as_u16()), &message);
    if status.as_u16() == 404 || status.is_redirection() {
        failure.message += " (check the model's name, and the address that `doctor` shows)";
    }
    failure.with_wait(wait_in(response.headers()))
}

fn unreachable(endpoint: &Endpoint, error: reqwest::Error) -> AgentError {
    let is_malformed = error.is_builder();
    let message = format!("{}: {}", shown_address(&endpoint.url), causes(error));
    if is_malformed {
        AgentError::not_started(message)
    } else if message.contains("invalid peer certificate") {
        AgentError::new(
            Cause::Certificate,
            message + ". SSL_CERT_FILE can name the authority that signed it",
        )
    } else {
        AgentError::new(Cause::Unavailable, message)
    }
}

/// Without the address, which may hold a key.
fn causes(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::new(error.without_url()))
}

/// `retry-after` holds seconds or a date.
fn wait_in(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name: &str| header(name)?.parse::<f64>().ok();
    if let Some(seconds) = number("retry-after-ms").map(|it| it / 1000.0).or(number("retry-after"))
    {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date =
        jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
    date.duration_since(jiff::Timestamp::now()).try_into().ok()
}
