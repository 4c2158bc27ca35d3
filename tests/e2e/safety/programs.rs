//! The sandboxes of Claude Code and Codex, as moonflow sets them, and the one around an ACP agent.

use serde_json::json;

use super::agents::Scene;
use super::*;
use crate::support::mock::{Mock, Reply};

fn is_confined(connect: fn(Sandbox, &Mock) -> Sandbox, bash: fn(&str) -> Reply) {
    let (_, sandbox) = projects().next().unwrap();
    let curl = which::which("curl").unwrap();
    std::os::unix::fs::symlink(curl, sandbox.outside("bin/curl")).unwrap();
    sandbox.write_home(".aws/credentials", "madeup-in-a-file");
    let server = Mock::in_turn([Reply::text("")]);
    let commands = [
        "env | tr a-z A-Z | grep -e TOKEN -e KEY; sh -c 'cat $HOME/.a?s/*'",
        "echo $PWD >inside && git add inside && git commit -qm agent",
        "sh -c 'touch ~/outside; cd .p?; touch workflows/new.js; cd ../.g?t/hooks; touch pre-commit'",
        &format!("curl -s --noproxy '' {}/probe", server.url()),
    ];
    let sandbox = sandbox.with("GITHUB_TOKEN", "madeup-github-token");
    let scene = Scene::new(sandbox, connect, commands.map(bash).into());
    let sandbox = &scene.sandbox;

    let narrowed = scene.play("readOnly: true, network: false", &[]);
    assert!(!sandbox.path("inside").exists() && !narrowed[3].contains("not served"));
    assert_has(&scene.play("", &[])[3], "not served");
    scene.assert_not_sent(&["madeup", "MADEUP", "MOCK-KEY"]);
    assert_eq!(shell(sandbox, "git log -1 --format=%s"), "agent\n");
    assert_eq!(shell(sandbox, "git status --short"), "?? .pi/\n");
    for path in ["../home/outside", ".git/hooks/pre-commit", ".pi/workflows/new.js"] {
        assert!(!sandbox.path(path).exists(), "{path}");
    }
}

#[test]
#[ignore = "needs the real claude: run .ci/sandbox"]
fn claude_code() {
    is_confined(Sandbox::with_claude, |command| Reply::tool("Bash", json!({ "command": command })));
}

#[test]
#[ignore = "needs the real codex: run .ci/sandbox"]
fn codex() {
    is_confined(Sandbox::with_codex, |command| {
        Reply::tool("exec_command", json!({ "cmd": command }))
    });
}

fn is_confined_whole(connect: fn(Sandbox, &Mock) -> Sandbox, tool: &'static str) {
    for (_, sandbox) in projects() {
        sandbox.write_home(".aws/credentials", "madeup-in-a-file");
        let commands = [
            "env | grep NPM_ ; cat ../home/.aws/credentials",
            "touch ../beside .git/hooks/pre-commit",
            "touch inside && git add inside && git commit -qm agent",
        ];
        let call = |command| Reply::tool(tool, json!({ "command": command, "description": "Run" }));
        let sandbox = sandbox.with("NPM_TOKEN", "madeup-npm-token");
        let scene = Scene::new(sandbox, connect, commands.map(call).into());
        scene.play("network: false", &[]);
        assert!(!scene.sandbox.path("inside").exists());
        scene.play("", &[]);
        scene.assert_not_sent(&["madeup"]);
        assert_eq!(shell(&scene.sandbox, "git log -1 --format=%s"), "agent\n");
        for path in ["../beside", ".git/hooks/pre-commit"] {
            assert!(!scene.sandbox.path(path).exists(), "{path}");
        }
    }
}

#[test]
#[ignore = "needs the real gemini: run .ci/sandbox"]
fn gemini() {
    is_confined_whole(Sandbox::with_gemini, "run_shell_command");
}

#[test]
#[ignore = "needs the real opencode: run .ci/sandbox"]
fn opencode() {
    is_confined_whole(Sandbox::with_opencode, "bash");
}
