//! The real program, in a real terminal.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::fixture::{Stage, failed_run};
use super::pty::Pty;
use super::steering::heartbeat;
use crate::support::{Sandbox, wait_until};

const SMALL: (u16, u16) = (80, 24);

#[test]
fn a_run_is_watched_answered_cancelled_resumed_and_run_again() {
    let sandbox = Sandbox::new();
    sandbox.workflow(
        "trip",
        "const plan = await agent('[[say thinking aloud]] [[wait planned]] [[reply **the plan**]]', {label: 'planner'})
         const way = await ask('Which way?', {choices: ['north', 'south']})
         return await agent(`[[wait arrived]] [[reply went ${way}]]`, {label: 'walker'})",
    );
    let mut pty = Pty::start(&sandbox.command(&["dashboard"]), SMALL);
    pty.sees("no runs yet");
    sandbox.moonflow(&["start", "trip", "--wait-for-answers", "--max-cost", "5"]).exits(0);
    pty.sees("#1 planner").press("\r4").sees("refresh 1s").sees("thinking aloud");
    sandbox.write("planned", "");
    pty.sees("  the plan").press("q").sees("press Enter to answer");
    pty.press("i").sees("› north").press("j\r").sees("#2 walker");
    wait_until("the walker starts", || sandbox.launches().len() == 2);
    pty.press("c").sees("Cancel this run?").press("y").sees("trip  cancelled");
    sandbox.write("arrived", "");
    pty.press("u").sees("Resume this run?").press("y").sees("trip  completed").sees("1 cached");
    assert_eq!(sandbox.moonflow(&["view", "--json"]).json()["output"], "went south");
    assert_eq!(sandbox.launches().len(), 3);

    pty.press("r").sees("$5.00").press("y").sees("press Enter to answer");
    pty.press("c").sees("Cancel this run?").press("y").sees("trip  cancelled");
    assert_eq!(sandbox.launches().len(), 4);
    assert!(pty.press("q").ends().success());
    pty.is_restored();
}

#[test]
fn a_workflow_is_run_from_its_tab() {
    let sandbox = Sandbox::new();
    sandbox.workflow("greet", "log(`hello ${args.name}`)");
    let mut pty = Pty::start(&sandbox.command(&["tui", "--tab", "workflows"]), SMALL);
    pty.sees("greet").press("r\ry").sees("That did not work").sees("missing-return").press("q");
    sandbox.workflow("greet", "log(`hello ${args.name}`); return 1");
    pty.press("r\x7f\"name\":\"you\"}\r").sees("Run greet?");
    pty.press("y").sees("greet  completed").sees("hello you");
}

#[test]
fn a_signal_leaves_the_terminal_as_it_was() {
    let stage = Stage::typical();
    for signal in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP] {
        let mut pty = Pty::start(&stage.sandbox.command(&["dashboard"]), SMALL);
        kill(Pid::from_raw(pty.sees("Code review").pid().cast_signed()), signal).unwrap();
        assert!(pty.ends().signal().is_some());
        pty.is_restored();
    }
}

#[test]
fn a_panic_leaves_the_terminal_as_it_was_and_can_be_read() {
    const NAME: &str = "watching::live::a_panic_leaves_the_terminal_as_it_was_and_can_be_read";
    if std::env::var_os("PANIC_ON_THE_FULL_SCREEN").is_some() {
        // Forgotten, so that only the panic's own hook can restore it.
        std::mem::forget(moonflow::dashboard::FullScreen::enter().unwrap());
        panic!("on purpose");
    }
    let sandbox = Sandbox::bare().with("PANIC_ON_THE_FULL_SCREEN", "1");
    let mut pty = Pty::start(
        sandbox.program(std::env::current_exe().unwrap()).args([NAME, "--nocapture"]),
        SMALL,
    );
    assert!(!pty.ends().success());
    pty.sees("FAILED").sees("on purpose").is_restored();
    assert!(pty.written().contains("\x1b[?1049h"));
}

#[test]
fn pi_is_handed_the_chosen_session_or_the_error() {
    let stage = Stage::new();
    heartbeat(&stage, "other", std::process::id());
    let open = |options: serde_json::Value| {
        let request = serde_json::json!({ "session": "mine", "options": options });
        stage.sandbox.write("dashboard.json", request.to_string());
        Pty::start(&stage.sandbox.command(&["pi-dashboard", "dashboard.json"]), SMALL)
    };
    let reply = || stage.sandbox.read("dashboard.json").parse::<serde_json::Value>().unwrap();
    let mut pty = open(serde_json::json!({ "tab": "Sessions" }));
    assert!(pty.sees("session other").press("\ry").ends().success());
    assert_eq!(reply()["value"]["file"], "/sessions/other.jsonl");
    assert!(open(serde_json::json!({ "tab": "Runs", "run": "nope" })).ends().success());
    assert!(reply()["type"] == "failed" && reply()["text"].to_string().contains("nope"));
}

/// Opening a pipe waits for a writer, as a read waits for a disk that has stalled.
#[test]
fn keys_are_answered_while_a_page_is_being_read() {
    let stage = Stage::with([failed_run()]);
    let mut pty = Pty::start(&stage.sandbox.command(&["dashboard"]), SMALL);
    pty.sees("q quit");
    for run in moonflow::store::Store::new(&stage.project()).all().unwrap() {
        let source = run.dir.join(moonflow::project::layout::SOURCE);
        std::fs::remove_file(&source).unwrap();
        nix::unistd::mkfifo(&source, nix::sys::stat::Mode::S_IRWXU).unwrap();
    }
    pty.press("g").sees("Graph").press("qw").sees("SCOPE");
    assert!(pty.press("q").ends().success());
}

#[test]
fn a_pattern_becomes_a_draft_in_the_editor() {
    let sandbox = Sandbox::bare().with("EDITOR", r#"sh -c 'echo // edited >> "$0"'"#);
    let mut pty = Pty::start(&sandbox.command(&["dashboard", "--tab", "patterns"]), SMALL);
    assert!(pty.sees("PATTERN").press("\r\x15mine\r").sees("Saved").ends().success());
    let draft = sandbox.read(".pi/workflows/drafts/mine.js");
    assert!(draft.contains("export const meta") && draft.ends_with("// edited\n"), "{draft}");
}

#[test]
fn the_dashboard_refuses_a_pipe_and_an_unknown_run() {
    let stage = Stage::typical();
    stage.sandbox.moonflow(&["dashboard"]).exits(2).says("needs a terminal");
    let mut pty = Pty::start(&stage.sandbox.command(&["agents", "nonsense"]), SMALL);
    assert_eq!(pty.sees("no run matches").ends().exit_code(), 2);
}

fn has_colour(written: &str) -> bool {
    regex::Regex::new(r"\x1b\[([0-9;]*;)?3[0-8][;m]").unwrap().is_match(written)
}

#[test]
fn the_dashboard_honours_no_color() {
    let stage = Stage::typical();
    for value in ["", "1"] {
        let mut pty =
            Pty::start(stage.sandbox.command(&["dashboard"]).env("NO_COLOR", value), SMALL);
        assert_eq!(has_colour(&pty.sees("q quit").written()), value.is_empty());
    }
}

const PAIR: &str = "phase('Reading')
    log('two \\x1b[2Jfiles')
    await agent('[[usage 1000 500 0.25]]', {label: 'first'})
    await agent('[[say so far]] [[wait go]] [[error-until mended 400 bad request]]', {label: 'second'})
    return 'the result'";

#[test]
fn a_foreground_run_shows_a_live_block_and_clears_it() {
    for no_color in ["", "1"] {
        let sandbox = Sandbox::new().with("NO_COLOR", no_color);
        sandbox.workflow("pair", PAIR);
        let mut pty = Pty::start(&sandbox.command(&["run", "pair"]), (80, 40));
        pty.sees("two files")
            .sees("Reading ━━━━━━━━──────── 1/2 · 1.5k tokens · $0.25")
            .sees("▶ #2 second")
            .sees("so far");
        sandbox.write("go", "");
        assert_eq!(pty.sees("the result").ends().exit_code(), 3);
        assert!(
            pty.text().contains("✗ #2 second  failed") && !pty.text().contains('━'),
            "{}",
            pty.text()
        );
        assert_eq!(has_colour(&pty.written()), no_color.is_empty());
    }
}

#[test]
fn a_pipe_gets_plain_lines_and_reused_calls_are_summed_up() {
    let sandbox = Sandbox::new();
    sandbox.workflow("pair", PAIR);
    sandbox.write("go", "");
    let run = sandbox
        .moonflow(&["run", "pair"])
        .exits(3)
        .says("◆ Reading\ntwo files\n▶ #1 first\n✓ #1 first  ");
    let run =
        run.says("1.5k tokens · $0.25\n▶ #2 second\n✗ #2 second  failed: ").says("bad request");
    assert!(!run.stderr.contains('\x1b'));
    sandbox.write("mended", "");
    let resumed = sandbox
        .moonflow(&["resume"])
        .exits(0)
        .says("↺ reused 1 finished call\n")
        .says("▶ #3 second\n");
    assert!(!resumed.stderr.contains("#1 first"), "{}", resumed.stderr);
}

#[test]
fn a_watched_report_reloads_until_its_run_stops() {
    let sandbox = Sandbox::new();
    sandbox.workflow("slow", "return await agent('[[wait go]] [[reply all done]]')");
    sandbox.moonflow(&["start", "slow"]).exits(0);
    let mut watch = sandbox
        .command(&["report", "--watch", "-o", "page.html"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("there is a page", || sandbox.path("page.html").exists());
    assert!(sandbox.read("page.html").contains(r#"http-equiv="refresh""#));
    sandbox.write("go", "");
    assert!(watch.wait().unwrap().success());
    let page = sandbox.read("page.html");
    assert!(page.contains("<p>all done</p>") && !page.contains(r#"http-equiv="refresh""#));
}

#[test]
fn a_live_run_is_steered_by_keys_and_rings_when_it_stops() {
    let sandbox = Sandbox::new();
    sandbox.workflow(
        "w",
        "await agent('[[wait never]]', {label: 'stuck'}); await bash('echo $((6*7))');
         await agent('[[wait go]]', {label: 'slow'}); return await agent('last');",
    );
    sandbox.moonflow(&["start", "w"]).exits(0);
    let mut pty = Pty::start(&sandbox.command(&["dashboard"]), SMALL);
    pty.sees("S skip")
        .press("L")
        .sees("Change the limits")
        .press("--max-cots 2\r")
        .sees("--max-cots'");
    pty.press("\x15--max-cost 2\r").sees("Limits: 4 at once, 64 agents, $2.00");
    pty.press("S").sees("Skip this agent?").press("y").sees("#2 slow").sees("$ echo");
    wait_until("the second agent starts", || sandbox.launches().len() == 2);
    pty.press("/slow\r").sees("T retry").press("T").sees("Retry this agent?").press("y");
    wait_until("it starts over", || sandbox.launches().len() == 3);
    pty.sees("starts over").press("P").sees("Pause this run?").press("y").sees("pauses when");
    assert!(!pty.written().contains('\x07'));
    sandbox.write("go", "");
    pty.sees("w  paused");
    wait_until("it rings", || pty.written().contains('\x07'));
    pty.press("U")
        .sees("The flags of")
        .press("--max-cost 3\r")
        .sees("y yes")
        .press("y")
        .sees("w  completed");
    assert_eq!(sandbox.json_of(&["view"])["limits"]["maxCost"], 3.0);
}

#[test]
fn a_run_is_undone_and_run_again_for_what_has_changed() {
    let sandbox = Sandbox::new();
    sandbox.workflow("w", "await writeFile('a.txt', await agent('hi', { tools: [] })); return 1;");
    sandbox.write("a.txt", "old");
    sandbox.moonflow(&["run", "w", "--sandbox", "off"]).exits(0);
    let mut pty = Pty::start(&sandbox.command(&["dashboard"]), SMALL);
    pty.sees("w  completed")
        .press("z")
        .sees("Undo this run?")
        .press("y")
        .sees("are off, in 1 file");
    assert_eq!(sandbox.read("a.txt"), "old");
    pty.press(" I").sees("reuses the answers").press("y").sees("Started");
    sandbox.moonflow(&["wait"]).exits(0);
    assert_eq!((sandbox.read("a.txt").as_str(), sandbox.launches().len()), ("echo: hi", 1));
}
