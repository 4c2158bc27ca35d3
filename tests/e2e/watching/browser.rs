//! The report in a real browser. `.ci/browser` runs this.

use std::io::Write;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use regex::Regex;

use super::report::{hostile, hostile_stage, report};
use crate::support::Sandbox;

/// The page as Chromium holds it once it has loaded.
fn load(sandbox: &Sandbox, page: &str) -> String {
    sandbox.write("page.html", page);
    let mut chromium = sandbox.program(which::which("chromium").unwrap());
    chromium.env("PATH", std::env::var_os("PATH").unwrap());
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-sync",
        "--disable-quic",
    ]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    chromium.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    // Chromium does not start as root with its sandbox on.
    chromium.args(
        (sandbox.program("id").arg("-u").output().unwrap().stdout == b"0\n")
            .then_some("--no-sandbox"),
    );
    let output = chromium.arg("--dump-dom").arg(sandbox.path("page.html")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn a_hostile_answer_runs_nothing_and_fetches_nothing() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", server.local_addr().unwrap());
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            counter.fetch_add(1, Ordering::SeqCst);
            let _ = stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n");
        }
    });
    let stage = hostile_stage(&address);
    let page = report(&stage.sandbox);
    // The escaping has to hold by itself, and with every card open.
    let policy = Regex::new("<meta http-equiv=\"Content-Security-Policy\"[^>]*>").unwrap();
    assert!(policy.is_match(&page));
    for page in [&page, &policy.replace(&page, "").replace("<details", "<details open")] {
        let dom = load(&stage.sandbox, page);
        assert!(
            dom.contains("<title>Code review")
                && dom.contains("&lt;script&gt;")
                && dom.contains("<svg")
        );
        assert!(!dom.contains("owned"));
        assert_eq!(requests.load(Ordering::SeqCst), 0);
    }

    let unescaped = load(&stage.sandbox, hostile(&address).split("<meta").next().unwrap());
    assert!(
        unescaped.contains("owned") && requests.load(Ordering::SeqCst) > 0,
        "the check cannot fail"
    );
}
