//! `hello` on the built-in agent, against a real model in llama.cpp's server.

use std::net::TcpListener;
use std::process::{Child, Stdio};

use crate::support::real::tool;
use crate::support::{Sandbox, wait_until};

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

#[test]
#[ignore = "needs llama.cpp and a model: run .ci/local-model"]
fn hello_with_a_real_model() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let sandbox = Sandbox::bare().with("OPENAI_BASE_URL", &format!("http://127.0.0.1:{port}/v1"));
    let mut server = sandbox.program(tool("llama/bin/llama-server"));
    server.arg("--model").arg(tool("smollm2/model.gguf")).args([
        "--host",
        "127.0.0.1",
        "--port",
        &port,
    ]);
    // So small a model repeats itself for ever unless it is discouraged.
    server.args("--threads 1 --ctx-size 4096 --seed 1 --temp 0 --repeat-penalty 1.2".split(' '));
    let log = std::fs::File::create(sandbox.path("server.log")).unwrap();
    let _server = Server(server.stdout(Stdio::null()).stderr(log).spawn().unwrap());
    wait_until("the model is loaded", || sandbox.read("server.log").contains("model loaded"));

    let input = r#"{"topic": "circuit breakers"}"#;
    let record = sandbox
        .moonflow(&["run", "hello", input, "--json", "--model", "openai/smollm2"])
        .exits(0)
        .json();
    println!("{}", record["output"]);
    assert_eq!(record["agentCount"], 2);
    assert!(record["output"].as_str().unwrap().to_lowercase().contains("circuit"));
}
