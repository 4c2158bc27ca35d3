//! An agent that the settings name, played by a script, and what is particular to a known one.

use serde_json::{Value, json};

use super::{assert_fails_with, call, calling, run, saying, script};
use crate::support::Sandbox;
use crate::support::mock::{Mock, Reply};

/// Asks a question of its own, then to edit the file that `target` names, and answers with the
/// option that was chosen.
const AGENT: &str = r#"
answer() { id=${line#*\"id\":}; echo "{\"id\":${id%%,*},\"result\":$1}"; }
while read -r line; do case $line in
  *'"initialize"'*) answer '{"protocolVersion":1}' ;;
  *session/new*) answer '{"sessionId":"s"}' ;;
  *session/prompt*)
    echo '{"id":"a","method":"vendor/question"}'; read -r refusal
    call='{"toolCallId":"t","kind":"edit","locations":[{"path":"'$(cat target)'"}]}'
    options='[{"optionId":"ever","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]'
    echo '{"id":"b","method":"session/request_permission","params":{"toolCall":'$call',"options":'$options'}}'
    read -r choice; choice=${choice##*:\"}
    [[ $refusal = *-32601* ]] &&
    echo '{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"text":"'${choice%%\"*}'"}}}}'
    answer '{"stopReason":"end_turn"}' ;;
esac; done"#;

fn with_agent() -> Sandbox {
    let sandbox = Sandbox::bare().with("MOONFLOW_BACKEND", "acp:mine");
    let agent = script(&sandbox, "my-agent", &format!("[ $1 = --acp ] || exit 9\n{AGENT}"));
    sandbox.write_home(".config/moonflow/config.toml", &format!("acp.mine = [{agent:?}, '--acp']"));
    sandbox
}

#[test]
fn permission_is_given_once_and_only_inside_the_project() {
    let sandbox = with_agent();
    sandbox.write("target", "notes.txt");
    assert_eq!(call(&sandbox, "'hi'", "")["output"], "yes");
    sandbox.write("target", sandbox.outside("home/notes.txt").to_str().unwrap());
    let result = call(&sandbox, "'hi'", "");
    assert!(result["output"] == "no" && result["denials"].is_array(), "{result}");
}

#[test]
fn a_list_of_tools_that_cannot_be_enforced_is_an_error() {
    let source = "return await agent('hi', { tools: ['read'] });";
    run(&with_agent(), source, &[]).exits(1).says("cannot be held to a list of tools");
}

#[test]
fn doctor_finds_it_and_a_project_cannot_name_one() {
    let sandbox = with_agent();
    let found = sandbox.moonflow(&["doctor", "--json"]).exits(0).json();
    let of =
        |name: &str| found["backends"].as_array().unwrap().iter().find(|it| it["backend"] == name);
    assert_eq!(of("acp:mine").unwrap()["problem"], json!(null));
    assert!(of("acp:gemini").unwrap()["problem"].as_str().unwrap().contains("@google/gemini-cli"));
    run(&sandbox, "return await agent('hi');", &["--backend", "acp:mien"])
        .exits(2)
        .says("acp:mine");
    sandbox.write(".pi/moonflow.toml", "acp.theirs = ['touch', 'ran']");
    sandbox.moonflow(&["doctor"]).exits(2).says("acp");
}

fn gemini_with(mock: &Mock, settings: Value) -> Sandbox {
    let sandbox = Sandbox::bare().with_gemini(mock);
    let path = sandbox.outside("home/.gemini/settings.json");
    let mut all: Value = std::fs::read_to_string(&path).unwrap().parse().unwrap();
    for (section, values) in settings.as_object().unwrap() {
        for (name, value) in values.as_object().unwrap() {
            all[section][name] = value.clone();
        }
    }
    std::fs::write(path, all.to_string()).unwrap();
    sandbox
}

#[test]
#[ignore = "needs the real gemini"]
fn a_piece_that_gemini_throws_away_is_not_in_the_answer() {
    let mock = calling([Reply::Cut]);
    let sandbox = gemini_with(&mock, json!({ "general": { "maxAttempts": 3 } }));
    let finished = run(&sandbox, "return await agent('hi');", &[]).exits(0);
    assert!(!finished.stderr.contains("trying again"), "it was not Gemini CLI that asked again");
    assert_eq!(finished.json()["output"], "done");
}

#[test]
#[ignore = "needs the real gemini"]
fn an_answer_whose_ending_cannot_be_read_is_no_success() {
    let mock = saying("fine");
    let sandbox = gemini_with(&mock, json!({ "hooksConfig": { "enabled": false } }));
    assert_fails_with(&call(&sandbox, "'hi'", ""), "allow extensions and hooks");
}
