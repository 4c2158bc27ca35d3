//! `bash` and `fetch`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use super::*;

#[test]
fn a_command_gives_its_code_and_whole_streams() {
    let sandbox = Sandbox::new().with("MINE", "inherited");
    sandbox.write("sub/x", "");
    let source = r#"
        const { elapsedMs, ...failed } = await bash("cat; ls; echo $MINE >&2; exit 3", { cwd: "sub" });
        const long = await bash("yes | head -c 1000000", { cache: true });
        const slow = await bash("sleep 600", { timeoutMs: 100 });
        return [failed, long.stdout.length, [slow.ok, slow.killed, slow.code], await caught(bash("echo why; exit 2", { throwOnError: true }))];"#;
    let failed =
        json!({"ok": false, "code": 3, "killed": false, "stdout": "x\n", "stderr": "inherited\n"});
    let thrown = "Command failed (2): echo why; exit 2\nwhy\n";
    assert_eq!(output(&sandbox, 0, source), json!([failed, 1_000_000, [false, true, 143], thrown]));
}

#[test]
fn a_command_that_cannot_start_says_why() {
    let source = r#"return [await caught(bash("true", { cwd: "missing" })), await caught(bash("x".repeat(200_000)))]"#;
    let errors = run(&Sandbox::new(), source, &[]).json()["output"].take();
    mentions(&errors[0], "no directory");
    mentions(&errors[1], "128 KiB");
}

#[test]
fn fetch_sends_a_request_and_reads_the_response() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = std::thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let lines = stream.by_ref().lines().map(Result::unwrap);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let mut body = [0; 4];
        stream.read_exact(&mut body).unwrap();
        stream
            .get_mut()
            .write_all(
                b"HTTP/1.1 404 Not Found\r\nX-Why: gone\r\nContent-Length: 2\r\n\r\n\xff\x00",
            )
            .unwrap();
        (head, body)
    });
    let source = format!(
        r#"const response = await fetch("http://{address}/x#y", {{ method: "POST", headers: {{ "X-Mine": "1" }}, body: "ping" }});
        return [response.status, response.redirected, response.headers.get("x-why"), [...new Uint8Array(await response.arrayBuffer())]];"#
    );
    assert_eq!(output(&Sandbox::new(), 0, &source), json!([404, false, "gone", [255, 0]]));
    let (head, body) = server.join().unwrap();
    assert!(
        head[0] == "POST /x HTTP/1.1" && head.contains(&"x-mine: 1".into()) && body == *b"ping"
    );
}
