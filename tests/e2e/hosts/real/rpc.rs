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
    pi.until(|line| line["message"].as_str().is_some_and(|text| text.contains("echo: somebody")));
    pi.hang_up();
    assert_eq!(sandbox.prompts(), ["somebody"]);
    assert!(sandbox.launches()[0].option("--model").unwrap().ends_with("bard"));
    assert_eq!(notices(&mock), 0);
}

#[test]
#[ignore = "needs Pi: run .ci/hosts"]
fn pi_starts_once_setup_has_turned_off_the_old_extension_in_its_suite() {
    let mock = Mock::start(|_| Reply::text("noted"));
    let sandbox = pi_sandbox(Sandbox::new(), &mock, PI);
    let with_tool = |name: &str| {
        format!(
            "export default (pi) => pi.registerTool({{ name: '{name}', label: 'x', description: 'x',
               parameters: {{ type: 'object', properties: {{}} }}, execute() {{}} }});"
        )
    };
    sandbox
        .write("suite/extensions/pandi-dynamic-workflows/index.ts", with_tool("dynamic_workflow"));
    sandbox.write("suite/extensions/pandi-other/index.ts", with_tool("other_tool"));
    super::finish(&sandbox, "pi", &["install", "./suite"]).exits(0);
    super::finish(&sandbox, "pi", &["-p", "hi"]).exits(1).says("conflicts");

    assert!(sandbox.moonflow(&["setup", "pi"]).exits(0).stdout.contains("--yes"));
    assert!(sandbox.moonflow(&["setup", "pi", "--yes"]).exits(0).stdout.contains("Turned off"));
    super::finish(&sandbox, "pi", &["-p", "hi"]).exits(0);
    let request = &mock.requests()[0];
    assert!(["other_tool", "dynamic_workflow"].iter().all(|name| request.tools().contains(name)));
}
