//! Runs as OpenTelemetry traces.

use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::pty::Pty;
use crate::support::mock::{Mock, Reply, Request};
use crate::support::{Sandbox, real, wait_until};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const CONTENT: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
const SCRIPT: &str = "phase('Look');
    await agent('a private prompt', {name: 'reader'});
    phase('Check');
    await bash('echo a private command; exit 3');
    return null;";

struct Collector {
    url: String,
    accepted: Arc<Mutex<Vec<Request>>>,
}

impl Collector {
    /// It answers with these statuses in turn, and then with the last again.
    fn answering(statuses: &'static [u16]) -> Self {
        let (listener, url) = listen();
        let accepted = Arc::<Mutex<Vec<Request>>>::default();
        let kept = Arc::clone(&accepted);
        std::thread::spawn(move || {
            for (turn, mut connection) in listener.incoming().flatten().enumerate() {
                let Some(request) = Request::read(&mut BufReader::new(&connection)) else {
                    continue;
                };
                let status = statuses[turn.min(statuses.len() - 1)];
                if status == 200 {
                    kept.lock().unwrap().push(request);
                }
                let reply = format!("HTTP/1.1 {status} \r\nconnection: close\r\n\r\n{{}}");
                connection.write_all(reply.as_bytes()).ok();
            }
        });
        Self { url, accepted }
    }

    fn start() -> Self {
        Self::answering(&[200])
    }

    fn spans(&self) -> Vec<Value> {
        let of = |request: &Request| {
            request.body["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap().clone()
        };
        self.accepted.lock().unwrap().iter().flat_map(of).collect()
    }

    fn span(&self, name: &str) -> Value {
        self.spans().into_iter().find(|span| span["name"] == name).expect(name)
    }

    /// Each span's name after those of its ancestors, with its error. It insists on one whole trace.
    fn outline(&self) -> Vec<String> {
        let spans = self.spans();
        let line = |span: &Value| {
            assert_eq!(span["traceId"], spans[0]["traceId"]);
            let (mut names, mut id) = (Vec::new(), &span["spanId"]);
            while id != "" {
                let found: Vec<_> = spans.iter().filter(|it| it["spanId"] == *id).collect();
                assert_eq!(found.len(), 1, "{id} in {spans:#?}");
                names.insert(0, found[0]["name"].as_str().unwrap().rsplit(' ').next().unwrap());
                id = &found[0]["parentSpanId"];
            }
            let error = attribute(span, "error.type");
            names.join(" > ") + &error.as_str().map_or(String::new(), |it| format!(" ({it})"))
        };
        let mut lines: Vec<_> = spans.iter().map(line).collect();
        lines.sort();
        lines
    }
}

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

fn attribute(span: &Value, key: &str) -> Value {
    let found = span["attributes"].as_array().unwrap().iter().find(|it| it["key"] == key);
    found
        .map_or(Value::Null, |it| it["value"].as_object().unwrap().values().next().unwrap().clone())
}

fn reading_model() -> Mock {
    Mock::start(|request| match request.tool_results().len() {
        0 => Reply::tool("read", json!({"path": "private.txt"})),
        _ => Reply::text("a private answer"),
    })
}

fn project(model: &Mock, script: &str, collector: &str) -> Sandbox {
    let sandbox = Sandbox::bare().with_api(model).with(ENDPOINT, collector);
    let prices = "prices.'openai/m' = { input = 1000, output = 10000, cache_read = 100 }";
    sandbox.write(".pi/moonflow.toml", format!("model = 'openai/m'\n{prices}"));
    sandbox.write("private.txt", "text");
    sandbox.workflow("w", script);
    sandbox.with("OTEL_EXPORTER_OTLP_TIMEOUT", "60000")
}

#[test]
fn a_run_is_a_tree_of_phases_agents_turns_and_tools() {
    let (model, collector) = (reading_model(), Collector::start());
    let script = "phase('Look');
        const {usage} = (await agents([{prompt: 'a private prompt', name: 'reader'}]))[0];
        phase('Check');
        await bash('echo a private command; exit 3');
        return usage;";
    let sandbox = project(&model, script, &collector.url)
        .with("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Basic%20YTpi==, x-team=red")
        .with("OTEL_SERVICE_NAME", "audits");
    let run = sandbox.moonflow(&["run", "w", "--json"]).exits(0);
    assert_eq!(
        collector.outline(),
        [
            "w",
            "w > Check",
            "w > Check > bash (failed)",
            "w > Look",
            "w > Look > reader",
            "w > Look > reader > m",
            "w > Look > reader > m",
            "w > Look > reader > read",
        ]
    );
    let (usage, agent) = (&run.json()["output"], collector.span("invoke_agent reader"));
    let input = usage["input"].as_u64().unwrap() + usage["cacheRead"].as_u64().unwrap();
    assert!(usage["cacheRead"] != 0 && usage["cost"] != 0);
    assert_eq!(attribute(&agent, "gen_ai.usage.input_tokens"), input.to_string());
    assert_eq!(attribute(&agent, "moonflow.cost.usd"), usage["cost"]);
    let turn = collector.span("chat m");
    assert_eq!(attribute(&turn, "gen_ai.usage.input_tokens"), (input / 2).to_string());
    assert_eq!(attribute(&turn, "gen_ai.provider.name"), "openai");

    assert!(!json!(collector.spans()).to_string().contains("private"));
    let request = collector.accepted.lock().unwrap()[0].clone();
    assert_eq!(request.path, "/v1/traces");
    assert_eq!(request.headers["authorization"], "Basic YTpi==");
    assert_eq!(attribute(&request.body["resourceSpans"][0]["resource"], "service.name"), "audits");
}

#[test]
fn content_goes_on_request_and_never_a_secret() {
    let (model, collector) = (reading_model(), Collector::start());
    let script =
        SCRIPT.replace("return null", "throw new Error('a private error, hunter2hunter2')");
    let script = script.replace("prompt", "prompt, hunter2hunter2");
    let sandbox = project(&model, &script, &collector.url).with("DB_PASSWORD", "hunter2hunter2");
    sandbox.moonflow(&["run", "w"]).exits(1);
    assert!(!json!(collector.spans()).to_string().contains("private"));

    sandbox.with(CONTENT, "true").moonflow(&["run", "w"]).exits(1);
    let sent = json!(collector.spans()).to_string();
    for text in ["prompt, [secret]", "answer", "command", "error, [secret]"] {
        assert!(sent.contains(&format!("a private {text}")), "{text} in {sent}");
    }
    assert!(sent.contains("private.txt") && !sent.contains("hunter2"));
}

#[test]
fn a_resume_completes_the_trace_of_a_killed_run() {
    let model = Mock::in_turn([Reply::text("one"), Reply::Hang, Reply::text("two")]);
    let collector = Collector::start();
    let script = "phase('P'); await agent('1', {name: 'a'}); return agent('2', {name: 'b'});";
    let sandbox = project(&model, script, &collector.url);
    let mut run = sandbox.command(&["run", "w"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the second call", || model.requests().len() == 2 && collector.spans().len() == 2);
    run.kill().unwrap();
    run.wait().unwrap();
    sandbox.moonflow(&["resume"]).exits(0);
    assert_eq!(
        collector.outline(),
        [
            "w (interrupted)",
            "w > P",
            "w > P > a",
            "w > P > a > m",
            "w > P > b (interrupted)",
            "w > w",
            "w > w > P",
            "w > w > P > b",
            "w > w > P > b > m",
        ]
    );
}

#[test]
fn spans_outlast_a_collector_that_is_busy_for_a_while() {
    let collector = Collector::answering(&[503, 429, 200]);
    let accepted = Arc::clone(&collector.accepted);
    let model = Mock::start(move |_| {
        wait_until("the collector to recover", || !accepted.lock().unwrap().is_empty());
        Reply::text("done")
    });
    let script = "await bash('true'); return agent('1', {name: 'a'});";
    project(&model, script, &collector.url).moonflow(&["run", "w"]).exits(0);
    assert_eq!(collector.outline(), ["w", "w > a", "w > a > m", "w > bash"]);
}

#[test]
fn trouble_with_the_collector_is_only_a_warning() {
    let (model, refusing) = (reading_model(), Collector::answering(&[401]));
    let (_silent, silent_url) = listen();
    for (url, warning) in [
        (refusing.url.as_str(), "missed 8 spans: it answered 401"),
        ("localhost:4318", "No trace is sent: the OTLP endpoint must be an address"),
    ] {
        project(&model, SCRIPT, url).moonflow(&["run", "w"]).exits(0).says(warning);
    }
    let sandbox = project(&model, SCRIPT, &silent_url).with("OTEL_EXPORTER_OTLP_TIMEOUT", "");
    sandbox.moonflow(&["run", "w"]).exits(0).says("missed 8 spans: it did not answer in time");
}

#[test]
fn nothing_is_sent_by_a_dry_run_or_when_switched_off() {
    let (model, collector) = (reading_model(), Collector::start());
    let traced = || project(&model, SCRIPT, &collector.url);
    traced().moonflow(&["run", "w", "--dry-run"]).exits(0);
    for (name, value) in
        [(ENDPOINT, ""), ("OTEL_SDK_DISABLED", "true"), ("OTEL_TRACES_EXPORTER", "none")]
    {
        let run = traced().with(name, value).moonflow(&["run", "w"]).exits(0);
        assert!(!run.stderr.contains("trace"), "{}", run.stderr);
    }
    assert!(collector.accepted.lock().unwrap().is_empty());
}

#[test]
#[ignore = "needs .ci/traces"]
fn a_real_receiver_accepts_the_trace() {
    let [http, grpc] = [listen().0, listen().0].map(|it| it.local_addr().unwrap());
    let model = reading_model();
    let sandbox = project(&model, SCRIPT, &format!("http://{http}")).with(CONTENT, "true");
    let mut command = sandbox.program(real::tool("otel-tui/bin/otel-tui"));
    command.args(["--host", "127.0.0.1", "--disable-internal-metrics"]);
    command.args(["--http", &http.port().to_string(), "--grpc", &grpc.port().to_string()]);
    let mut receiver = Pty::start(command.env("TERM", "xterm-256color"), (200, 50));
    wait_until("the receiver to listen", || TcpStream::connect(http).is_ok());
    let run = sandbox.moonflow(&["run", "w"]).exits(0);
    assert!(!run.stderr.contains("missed"), "{}", run.stderr);
    receiver.sees("invoke_workflow w").press("\r");
    for span in ["phase Look", "invoke_agent reader", "chat m", "execute_tool read"] {
        receiver.sees(span);
    }
}
