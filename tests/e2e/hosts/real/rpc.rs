use serde_json::json;

use super::{notices, pi_sandbox, program};
use crate::hosts::lines::Lines;
use crate::support::Sandbox;
use crate::support::mock::{Mock, Reply};
use crate::support::real::PI;

const OTHER_EXTENSION: &str = r#"export default (pi) => {
  globalThis[Symbol.for("@pandi-coding-agent/pandi-personas/directories")] = [`${process.cwd()}/cast`];
  pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });
  pi.registerCommand("effort", {
    handler: () => pi.events.emit("pandi-dynamic-workflows:ultracode-mode", { enabled: false }),
  });
};"#;

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn an_open_question_is_asked_again_after_a_reload_and_other_extensions_are_heard() {
    let mock = Mock::start(|_| Reply::text("noted"));
    let sandbox = pi_sandbox(Sandbox::new(), &mock, PI);
    sandbox.write("other.ts", OTHER_EXTENSION);
    sandbox.write("cast/poet.json", r#"{"model": "bard"}"#);
    sandbox.workflow(
        "w",
        "return await agent(await ask('Name?', { default: 'nobody' }), { agentType: 'poet' });",
    );
    let mut pi = Lines::start(program(
        &sandbox,
        "pi",
        &["--mode", "rpc", "--no-session", "-e", "./other.ts"],
    ));
    let prompt = |text: &str| json!({ "type": "prompt", "message": text });

    pi.send(prompt("/effort"));
    pi.until(|line| line["statusText"] == "uc:off");
    pi.send(prompt("/workflow run w"));
    pi.until(|line| line["method"] == "input");
    pi.send(prompt("/again"));
    let dialog = pi.until(|line| line["method"] == "input");
    pi.send(json!({ "type": "extension_ui_response", "id": dialog["id"], "value": "somebody" }));
    pi.next_of("agent_settled");
    pi.hang_up();
    assert_eq!(sandbox.prompts(), ["somebody"]);
    assert!(sandbox.launches()[0].option("--model").unwrap().ends_with("bard"));
    assert_eq!(notices(&mock), 1);
}
