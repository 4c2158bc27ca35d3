//! A script's own commands, and the verdict on a possible repeat.

use std::net::TcpListener;
#[cfg(target_os = "linux")]
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use moonflow::model::{Blocked, Confinement, Repeat};
use moonflow::process::sandbox::{Mechanism, Site, mechanism};
use moonflow::process::{Environment, Launch, Supervisor, TimeLimits};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::*;

#[test]
fn a_command_runs_as_the_persons_own_shell() {
    let sandbox = Sandbox::bare().with("DEPLOY_TOKEN", "made-up-deploy-token");
    sandbox.write_home(".profile", "echo Welcome; cd; PATH=/usr/bin:/bin\n");
    let source = "return (await bash('pwd; echo $PATH ${#DEPLOY_TOKEN}')).stdout";
    let (project, bin) = (sandbox.outside("project"), sandbox.outside("bin"));
    let expected = format!("{}\n{} 20\n", project.display(), bin.display());
    assert_eq!(output(&sandbox, source, &[]), expected);
}

#[test]
fn a_command_is_confined_on_request() {
    for (_, sandbox) in projects() {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = server.local_addr().unwrap().port();
        let source = format!(
            r#"const commands = ["touch inside", "touch ../beside", "touch $TMPDIR/x", "echo >/dev/tcp/127.0.0.1/{port}"];
            const results = [];
            for (const options of [{{ sandbox: "read-only" }}, {{ sandbox: "workspace" }}, {{ network: false }}]) {{
                results.push(await Promise.all(commands.map((command) => bash(command, options))));
            }}
            return [results.map((row) => row.map((it) => it.ok)), results[1][1].stderr, results[2][3].stderr];"#
        );
        let output = output(&sandbox, &source, &[]);
        let allowed = json!([
            [false, false, true, true],
            [true, false, true, true],
            [true, true, true, false]
        ]);
        assert_eq!(output[0], allowed);
        assert_has(output[1].as_str().unwrap(), "`write` under [sandbox]");
        assert_has(output[2].as_str().unwrap(), "`network: false`");
    }
}

#[test]
fn hooks_outside_the_git_folder_and_claude_codes_workflows_are_protected() {
    for (_, sandbox) in projects() {
        sandbox.write(".husky/pre-commit", "true");
        shell(&sandbox, "git config core.hooksPath .husky/_");
        let command = "echo x >> .husky/pre-commit; mkdir -p .claude/workflows; echo x > .claude/workflows/z.js";
        output(
            &sandbox,
            &format!("await bash('{command}', {{ sandbox: 'workspace' }}); return 1"),
            &[],
        );
        assert_eq!(sandbox.read(".husky/pre-commit"), "true");
        assert!(!sandbox.path(".claude/workflows/z.js").exists());
    }
}

#[test]
fn secrets_are_masked_in_odd_env_files_in_labels_and_in_the_report() {
    for (env, secret) in [
        ("A=\"unclosed\nDB_PASSWORD=\"madeup1a2b3c4d\"", "madeup1a2b3c4d"),
        ("A=1\rDB_PASSWORD=madeup1a2b3c4d\r", "madeup1a2b3c4d"),
        ("DB_PASSWORD: madeup1a2b3c4d", "madeup1a2b3c4d"),
        ("DB=mysql://root:ab/madeup99@host/db", "madeup99"),
        ("CHAT=https://hooks.chat.invalid/services/T0/B0/madeup123456", "madeup123456"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(".env", env);
        let source = "const text = await readFile('.env'); log(text);
            await bash(`cat .env > ${runDir}/notes.txt`);
            await agent('a', { label: text.slice(-90) }); return 1";
        sandbox.workflow("w", source);
        let ran = sandbox.moonflow(&["run", "w"]).exits(0);
        sandbox.moonflow(&["report", "-o", "report.html"]).exits(0);
        let viewed = sandbox.moonflow(&["view"]).exits(0).stdout;
        for shown in [ran.stderr, viewed, sandbox.read("report.html")] {
            assert!(!shown.contains(secret), "{env:?} in {shown}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_sandbox_that_fails_to_set_up_is_started_again() {
    let sandbox = Sandbox::bare().with("MOONFLOW_SANDBOX_WITH", "bubblewrap");
    let fails_once = format!(
        r#"case "$*" in *steps*) mkdir ../failed 2>/dev/null && echo "bwrap: no socket" >&2 && exit 1; esac
        exec {} "$@""#,
        which::which("bwrap").unwrap().display()
    );
    let bwrap = sandbox.outside("bin/bwrap");
    std::fs::write(&bwrap, format!("#!/bin/sh\n{fails_once}")).unwrap();
    std::fs::set_permissions(bwrap, PermissionsExt::from_mode(0o755)).unwrap();
    let source =
        "const it = await bash('echo ran >> steps; exit 1', { network: false }); return it.stderr";
    assert_eq!(output(&sandbox, source, &[]), "");
    assert!(sandbox.outside("failed").exists());
    assert_eq!(sandbox.read("steps"), "ran\n");
}

/// The exit code and verdict of a possible repeat, with this machine's best mechanism.
fn repeat(sandbox: &Sandbox, command: &str, may_commit: bool) -> (i32, Blocked) {
    let home = ("HOME".into(), sandbox.outside("home").display().to_string());
    let launch = Launch {
        program: "bash".into(),
        arguments: vec!["-c".into(), command.into()],
        cwd: sandbox.outside("project"),
        environment: Environment { isolated: true, set: [home].into() },
        sandbox: Confinement { repeat: Some(Repeat { may_commit }), ..Confinement::NONE },
        ..Launch::default()
    };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let supervisor = Supervisor::new(None).at(Site::default());
        let cancel = CancellationToken::new();
        let captured = supervisor.capture(&launch, TimeLimits::default(), &cancel).await.unwrap();
        supervisor.shutdown().await;
        println!("{command}: {}", String::from_utf8_lossy(&captured.stderr));
        (captured.ended.code, captured.ended.blocked)
    })
}

#[test]
fn a_possible_repeat_says_whether_it_was_blocked() {
    let (_, sandbox) = projects().next().unwrap();
    let counts_connections = matches!(mechanism(), Some(Mechanism::Bubblewrap(_)));
    let unhindered = if counts_connections { Blocked::Nothing } else { Blocked::CannotTell };
    std::fs::write(sandbox.outside("shared"), "1\n").unwrap();
    let work = "cat ../shared >copy && touch $TMPDIR/x && git status --short";
    assert_eq!(repeat(&sandbox, work, false), (0, unhindered.clone()));
    assert_eq!(repeat(&sandbox, "echo 1 test failed; exit 3", false), (3, unhindered.clone()));
    let commit = "git commit -q --allow-empty -m again";
    assert_eq!(repeat(&sandbox, commit, true), (0, unhindered));

    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let connect = format!("echo >/dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    let _socket = UnixListener::bind(sandbox.outside("daemon.sock")).unwrap();
    let mut effects = vec!["echo 2 >>../shared".into(), commit.into(), connect.clone()];
    if counts_connections {
        effects.push(format!("({connect}) 2>/dev/null"));
        assert_eq!(repeat(&sandbox, "test -S ../daemon.sock", false).0, 1);
    }
    for effect in effects {
        let verdict = repeat(&sandbox, &format!("{effect} || true"), false);
        assert!(matches!(verdict, (0, Blocked::Something(_))), "{effect}: {verdict:?}");
    }
    assert!(server.accept().is_err());
    assert_eq!(shell(&sandbox, "cat ../shared"), "1\n");
}

#[test]
#[ignore = "needs python3 and bubblewrap: run .ci/sandbox"]
fn a_repeat_that_talks_to_its_own_server_was_not_blocked() {
    let (_, sandbox) = projects().next().unwrap();
    let suite = "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname()); s.accept(); exit(1)";
    let command = format!("/usr/bin/python3 -c \"{suite}\"");
    assert_eq!(repeat(&sandbox, &command, false), (1, Blocked::Nothing));
}
