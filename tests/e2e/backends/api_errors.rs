//! Errors on the way to a provider, and from it.

use serde_json::json;

use super::{assert_fails_with, call, calling, output, run, saying, speaking};
use crate::support::mock::{Mock, Reply};

const ASK: &str = "return await agent('hi');";

#[test]
fn an_error_in_mid_stream_is_tried_again_by_its_code() {
    let events = [
        (
            "anthropic",
            json!({ "type": "error", "error": { "type": "api_error", "message": "No" } }),
        ),
        ("openai", json!({ "error": { "code": 502, "message": "No" } })),
        (
            "responses",
            json!({ "type": "response.failed", "response": { "error": { "code": "rate_limit_exceeded" } } }),
        ),
    ];
    for (protocol, event) in events {
        let mock = calling([Reply::Events(vec![event])]);
        assert_eq!(output(&speaking(protocol, "lab/m", &mock), ASK), "done");
    }
}

#[test]
fn a_failed_response_pauses_or_fails_by_its_code() {
    let failing = |code| {
        let event = json!({ "type": "response.failed", "response": { "error": { "code": code } } });
        Mock::in_turn([Reply::Events(vec![event])])
    };
    let mock = failing("insufficient_quota");
    run(&speaking("responses", "lab/m", &mock), ASK, &[]).exits(4).says("quota exhausted");
    let mock = failing("invalid_prompt");
    assert_fails_with(&call(&speaking("responses", "lab/m", &mock), "'hi'", ""), "refused");
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn each_listed_error_that_needs_a_person_pauses_at_once() {
    let rows = include_str!("provider-errors.txt")
        .lines()
        .map(|line| Vec::from_iter(line.splitn(3, " | ")));
    let mut tried = 0;
    for row in rows {
        if let [cause @ ("quota exhausted" | "bad credentials"), status, body] = row[..]
            && let Ok(status) = status.parse()
        {
            let mock = Mock::in_turn([Reply::Raw(status, body.into())]);
            run(&speaking("openai", "lab/m", &mock), ASK, &[]).exits(4).says(cause);
            assert_eq!(mock.requests().len(), 1, "{body}");
            tried += 1;
        }
    }
    assert!(tried >= 10);
}

#[test]
fn a_page_in_place_of_a_stream_is_shown() {
    let mock = Mock::in_turn([Reply::Raw(200, "<html>Sign in to the guest network</html>".into())]);
    assert_fails_with(&call(&speaking("openai", "lab/m", &mock), "'hi'", ""), "guest network");
}

#[test]
fn a_proxy_is_used_but_not_for_a_model_on_this_machine() {
    let (model, proxy) = (saying("direct"), saying("by proxy"));
    let sandbox = speaking("openai", "openai/m", &model).with("HTTP_PROXY", &proxy.url());
    assert_eq!(output(&sandbox, ASK), "direct");
    assert_eq!(output(&sandbox.with("OPENAI_BASE_URL", "http://model.test/v1"), ASK), "by proxy");
}

#[test]
fn a_socks_proxy_is_used() {
    use std::io::{Read, Write, copy};
    use std::net::{TcpListener, TcpStream};

    let (mock, listener) = (saying("by proxy"), TcpListener::bind("127.0.0.1:0").unwrap());
    let proxy = format!("socks5h://{}", listener.local_addr().unwrap());
    let server = TcpStream::connect(mock.url().trim_start_matches("http://")).unwrap();
    std::thread::spawn(move || {
        let mut client = &listener.accept().unwrap().0;
        client.read_exact(&mut [0; 3]).unwrap();
        client.write_all(&[5, 0]).unwrap();
        client.read_exact(&mut [0; 7 + "model.test".len()]).unwrap();
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| copy(&mut &server, &mut { client }));
            copy(&mut { client }, &mut &server).ok();
            server.shutdown(std::net::Shutdown::Both).ok();
        });
    });
    let sandbox = speaking("openai", "openai/m", &mock).with("ALL_PROXY", &proxy);
    assert_eq!(output(&sandbox.with("OPENAI_BASE_URL", "http://model.test/v1"), ASK), "by proxy");
}

#[test]
#[ignore = "needs openssl: run .ci/provider-types"]
fn an_untrusted_certificate_stops_the_run() {
    use std::process::{Command, Stdio};

    let sandbox = crate::support::Sandbox::bare();
    let openssl = |arguments: &str| {
        let mut command = Command::new("openssl");
        command
            .args(arguments.split(' '))
            .current_dir(sandbox.outside("tmp"))
            .stderr(Stdio::null());
        command
    };
    let make = "req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key -out cert";
    assert!(openssl(make).status().unwrap().success());
    let log = std::fs::File::create(sandbox.path("log")).unwrap();
    let mut server = openssl("s_server -www -accept 127.0.0.1:0 -key key -cert cert")
        .stdout(log)
        .spawn()
        .unwrap();
    let address =
        || Some(sandbox.read("log").split_once("ACCEPT ")?.1.split_once('\n')?.0.to_owned());
    crate::support::wait_until("the server listens", || address().is_some());
    let url = format!("https://{}/v1", address().unwrap());
    let finished = run(&sandbox.with("OPENAI_BASE_URL", &url), ASK, &["--model", "openai/m"]);
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(!finished.exits(4).says("untrusted certificate").stderr.contains("trying again"));
}
