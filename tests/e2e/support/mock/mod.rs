//! A model server on loopback, whose replies a test scripts. It speaks OpenAI's chat completions
//! and responses, Anthropic's messages and Gemini's streaming, each at its usual path.
//!
//! Every reply reports 100 input tokens, 20 of them cached, and 10 output tokens.
//!
//! A request of the built-in agent that the real service would refuse is refused here too.

mod request;
mod rules;
mod types;
pub mod wire;

use std::io::{BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::Value;

pub use self::request::{Protocol, Request};

#[derive(Debug, Clone)]
pub enum Reply {
    Text(String),
    /// Calls a tool by name, with these arguments.
    Tool(String, Value),
    Error {
        status: u16,
        message: String,
        retry_after: Option<u32>,
    },
    /// A stream of just these events. A string stands for an event's data as it is.
    Events(Vec<Value>),
    /// Adds lines to the head of a reply.
    WithHeaders(&'static str, Box<Reply>),
    /// Just this status and body.
    Raw(u16, String),
    /// Starts an answer and closes the connection.
    Cut,
    /// Starts an answer and stops at the token limit.
    Length,
    /// Starts an answer, which the provider's filter then stops.
    Filtered,
    /// Says nothing until the client goes away.
    Hang,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::Tool(name.into(), arguments)
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::Error { status, message: message.into(), retry_after: None }
    }
}

pub struct Mock {
    address: SocketAddr,
    state: Arc<State>,
}

struct State {
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    hang_ups: AtomicUsize,
    closed: AtomicBool,
}

impl Mock {
    /// The script runs on the request's own thread, so it may wait.
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        // A thousand connections at once need more than the usual limit on open files.
        let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
        setrlimit(Resource::RLIMIT_NOFILE, most, most).ok();
        let address = listener.local_addr().unwrap();
        let (requests, hang_ups, closed) = Default::default();
        let state = Arc::new(State { script: Box::new(script), requests, hang_ups, closed });
        let shared = state.clone();
        thread::spawn(move || {
            let open = listener.incoming().take_while(|_| !shared.closed.load(Ordering::Relaxed));
            for connection in open.flatten() {
                let shared = shared.clone();
                thread::spawn(move || serve(&connection, &shared));
            }
        });
        Self { address, state }
    }

    /// Gives these replies in turn, and then the last again.
    pub fn in_turn(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Mutex::new(Vec::from_iter(replies));
        Self::start(move |_| {
            let mut left = replies.lock().unwrap();
            if left.len() > 1 { left.remove(0) } else { left[0].clone() }
        })
    }

    /// Without `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// How many clients have given up on a `Reply::Hang`.
    pub fn hang_ups(&self) -> usize {
        self.state.hang_ups.load(Ordering::Relaxed)
    }

    /// The requests for a model's reply so far.
    pub fn requests(&self) -> Vec<Request> {
        self.state.requests.lock().unwrap().clone()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.state.closed.store(true, Ordering::Relaxed);
        TcpStream::connect(self.address).ok();
    }
}

/// Why the real service would refuse a request, if it would.
pub fn objection(request: &Request) -> Option<String> {
    rules::check(request).err().or_else(|| types::objection(request))
}

fn serve(mut connection: &TcpStream, state: &State) -> Option<()> {
    connection.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(connection);
    loop {
        let request = Request::read(&mut reader)?;
        let reply = match request.protocol {
            Protocol::Other => Reply::error(404, "not served"),
            _ => {
                state.requests.lock().unwrap().push(request.clone());
                // The agent programs also use features that their makers have not published.
                let is_ours =
                    request.headers.get("user-agent").is_some_and(|it| it.starts_with("moonflow/"));
                match if is_ours { objection(&request) } else { None } {
                    Some(objection) => Reply::error(400, &objection),
                    None => (state.script)(&request),
                }
            }
        };
        if let Reply::Hang = reply {
            reader.read_to_end(&mut Vec::new()).ok();
            state.hang_ups.fetch_add(1, Ordering::Relaxed);
            return None;
        }
        connection.write_all(wire::response(&request, &reply).as_bytes()).ok()?;
        if let Reply::Cut = reply {
            return None;
        }
    }
}
