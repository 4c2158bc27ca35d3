use super::{notices, pi_sandbox, program};
use crate::hosts::{RACE, TWO_STEPS};
use crate::support::mock::{Mock, Reply};
use crate::support::real::{OLD_PI, PI};
use crate::support::{Sandbox, wait_until};
use crate::watching::pty::Pty;

const CTRL_ALT_W: &str = "\x1b\x17";
const DOWN: &str = "\x1b[B";
const LEFT: &str = "\x1b[D";

fn open(version: &str) -> (Mock, Sandbox, Pty) {
    let mock = Mock::start(|_| Reply::text("the model woke"));
    let sandbox = pi_sandbox(Sandbox::new(), &mock, version);
    sandbox.workflow("steps", TWO_STEPS);
    let mut pi = Pty::start(&program(&sandbox, "pi", &[]), (120, 50));
    pi.sees("wf · /workflows").sees("uc:auto").sees("cg:on").sees("ultracode auto ──");
    (mock, sandbox, pi)
}

/// Pasted, so that no completion is in the way of the Enter.
fn submit<'a>(pi: &'a mut Pty, line: &str) -> &'a mut Pty {
    pi.press(&format!("\x1b[200~{line} \x1b[201~\r"))
}

fn back_to_pi(pi: &mut Pty) {
    pi.press("q").sees("uc:auto");
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn a_background_run_goes_on_through_the_dashboard_and_a_reload() {
    let (mock, sandbox, mut pi) = open(PI);
    submit(&mut pi, "/workflow run steps").sees("Started steps").sees("▶ wf 1 bg").sees("halfway");
    back_to_pi(pi.press(CTRL_ALT_W).sees("Monitor").sees("steps"));
    submit(&mut pi, "/reload").sees("Reloaded").sees("▶ wf 1 bg");
    sandbox.write("go", "");
    pi.sees("echo: second").sees("✓ wf steps");
    pi.press("\x04").ends();
    assert_eq!((sandbox.launches().len(), notices(&mock)), (2, 0));
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn a_question_is_a_dialog_that_closes_when_it_loses_a_race() {
    let (_mock, sandbox, mut pi) = open(PI);
    sandbox.workflow("asks", "return await ask('Which?', { choices: ['red', 'blue'] });");
    submit(&mut pi, "/workflow run asks")
        .sees("asks: Which?")
        .press(DOWN)
        .sees("→ blue")
        .press("\r");
    pi.sees("asks: completed");
    assert_eq!(sandbox.json_of(&["view"])["output"], "blue");

    sandbox.workflow("races", RACE);
    submit(&mut pi, "/workflow run races").sees("Too slow?");
    sandbox.write("go", "");
    pi.sees("✓ wf races").sees("ultracode auto");
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn keys_completion_and_toggles_work_and_quitting_cancels() {
    for version in [PI, OLD_PI] {
        let (_mock, sandbox, mut pi) = open(version);
        back_to_pi(pi.press(DOWN).sees("Monitor"));
        back_to_pi(pi.press(LEFT).sees("Monitor").sees("current"));
        pi.press("/workflow run st")
            .sees("workflows/steps.js")
            .press("\t")
            .sees("run steps")
            .press("\r");
        pi.sees("halfway");
        submit(&mut pi, "/ultracode-mode off").sees("uc:off");
        wait_until("the border is plain", || !pi.text().contains("ultracode auto"));
        pi.press("\x04").sees("steps was cancelled").ends();
        sandbox.wait_for_state("steps", "cancelled");
    }
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn the_dashboard_switches_to_another_session_and_a_killed_pi_cancels_its_runs() {
    let (_mock, sandbox, mut first) = open(PI);
    submit(&mut first, "words of the first session").sees("the model woke");
    submit(&mut first, "/workflow run steps").sees("halfway");
    let mut second = Pty::start(&program(&sandbox, "pi", &[]), (120, 50));
    second.sees("wf · /workflows").press(LEFT).sees("current");
    second.press(&format!("{DOWN}\r")).sees("Switch").press("y").sees("words of the first session");

    nix::sys::signal::kill(
        nix::unistd::Pid::from_raw(first.pid() as i32),
        nix::sys::signal::SIGKILL,
    )
    .unwrap();
    sandbox.wait_for_state("steps", "cancelled");
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn the_picker_the_editor_and_a_confirmation_are_pis_own() {
    let (_mock, sandbox, mut pi) = open(PI);
    pi.press("a workflow here").sees("a workflow here");
    wait_until("the word is coloured", || pi.written().contains("\x1b[38;5;203mw"));
    submit(pi.press("\x15"), "/workflow").sees("→ list").press("\r").sees("read-only");
    submit(&mut pi, "/workflow new mine --pattern hello").sees("return await agent(").press("\r");
    pi.sees("Saved .pi/workflows/mine.js");
    assert_eq!(
        sandbox.read(".pi/workflows/mine.js"),
        include_str!("../../../../scaffolds/examples/hello.js")
    );
    submit(&mut pi, "/workflow rm mine").sees("→ Yes").press("\r").sees("Deleted");
    submit(&mut pi, "/workflow run steps").sees("halfway");
    sandbox.write("go", "");
    pi.sees("steps: completed");
    submit(&mut pi, "/workflow graph hello").sees("haiku");
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn a_secret_is_never_drawn() {
    let (_mock, sandbox, mut pi) = open(PI);
    sandbox.workflow("asks", "return (await ask('Token?', { secret: true })).length;");
    submit(&mut pi, "/workflow run asks").sees("asks: Token?").press("hunter22").sees("••••••••");
    pi.press("\r").sees("asks: completed");
    assert_eq!(sandbox.json_of(&["view"])["output"], 8);
    assert!(!pi.written().contains("hunter"));
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn results_stay_on_the_screen_inert_and_unseen_by_the_model() {
    for version in [PI, OLD_PI] {
        let (mock, sandbox, mut pi) = open(version);
        let text = r"**bold** &#27;]0;owned&#7; \x1b]0;owned\x07 [link](https://example.invalid)";
        sandbox.workflow("says", &format!("return '{text}';"));
        sandbox.moonflow(&["run", "says"]).exits(0);
        submit(&mut pi, "/workflow check hello").sees("hello: ok");
        submit(&mut pi, "/workflow view").sees("**bold**").sees("example.invalid");
        submit(&mut pi, "/workflow check says").sees("says: ok").sees("**bold**");
        submit(&mut pi, "hi").sees("the model woke");
        assert!(!pi.written().contains("\x1b]0;owned") && !mock.requests()[0].mentions("says: ok"));
    }
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn a_pattern_from_the_dashboard_opens_in_pis_editor() {
    let (_mock, sandbox, mut pi) = open(PI);
    submit(&mut pi, "/workflow patterns").sees("PATTERN").press("\r\x15mine\r");
    pi.sees(".pi/workflows/drafts/mine.js").press("\r").sees("Saved");
    assert!(sandbox.read(".pi/workflows/drafts/mine.js").contains("name: \"mine\""));
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn a_new_session_says_which_runs_it_cancelled() {
    for version in [PI, OLD_PI] {
        let (_mock, sandbox, mut pi) = open(version);
        submit(&mut pi, "/workflow run steps").sees("halfway");
        submit(&mut pi, "/new").sees("steps was cancelled").sees("/workflow resume");
        sandbox.write("go", "");
        submit(&mut pi, "/workflow resume").sees("steps: completed");
    }
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn the_model_gets_the_result_of_its_own_run_without_another_call() {
    for version in [PI, OLD_PI] {
        let mock = Mock::start(|request| match request.tool_results().len() {
            0 => {
                Reply::tool("dynamic_workflow", serde_json::json!({ "action": "run", "name": "w" }))
            }
            _ if request.mentions("forty-two") => Reply::text("the model has it"),
            _ => Reply::text("the model waits"),
        });
        let sandbox = pi_sandbox(Sandbox::new(), &mock, version);
        sandbox.workflow("w", "return 'forty-' + 'two';");
        let mut pi = Pty::start(&program(&sandbox, "pi", &[]), (120, 50));
        submit(pi.sees("wf · /workflows"), "go").sees("the model has it");
        assert_eq!(notices(&mock), 1);
    }
}

/// Draws a line above the editor, through a proxy that passes every write on.
const PROXYING: &str = r#"import { CustomEditor } from "@earendil-works/pi-coding-agent";
export default (pi) => pi.on("session_start", (_, { ui }) => {
  const earlier = ui.getEditorComponent();
  ui.setEditorComponent((...parts) => {
    const inner = earlier?.(...parts) ?? new CustomEditor(...parts);
    const render = (width) => ["proxied " + (earlier ? "second" : "first"), ...inner.render(width)];
    return new Proxy(inner, {
      get: (_, key) => key === "render" ? render : inner[key]?.bind?.(inner) ?? inner[key],
      set: (_, key, value) => Reflect.set(inner, key, value),
    });
  });
});"#;

/// Does the same by replacing the editor's method.
const PATCHING: &str = r#"import { CustomEditor } from "@earendil-works/pi-coding-agent";
export default (pi) => pi.on("session_start", (_, { ui }) => {
  const earlier = ui.getEditorComponent();
  ui.setEditorComponent((...parts) => {
    const inner = earlier?.(...parts) ?? new CustomEditor(...parts);
    const render = inner.render.bind(inner);
    inner.render = (width) => ["patched " + (earlier ? "second" : "first"), ...render(width)];
    return inner;
  });
});"#;

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn another_extension_may_wrap_the_editor_before_or_after() {
    for (source, mark) in [(PROXYING, "proxied"), (PATCHING, "patched")] {
        for (name, place) in [("a", "first"), ("z", "second")] {
            let mock = Mock::start(|_| Reply::text("the model woke"));
            let sandbox = pi_sandbox(Sandbox::new(), &mock, PI);
            sandbox.write_home(&format!(".pi/agent/extensions/{name}/index.ts"), source);
            let mut pi = Pty::start(&program(&sandbox, "pi", &[]), (120, 50));
            pi.sees(&format!("{mark} {place}")).sees("wf · /workflows");
            back_to_pi(pi.press(DOWN).sees("Monitor"));
            submit(&mut pi, "hi").sees("the model woke");
        }
    }
}
