//! Real Pi workers are reused, and nothing passes from one call to the next.

use std::collections::HashSet;
use std::fs;

use serde_json::{Value, json};

use super::{output, run};
use crate::support::Sandbox;
use crate::support::launches::is_running;
use crate::support::mock::{Mock, Reply};
use crate::support::real::{OLD_PI, PI};

/// Answers a prompt `$ command` with what the command prints in the agent's shell.
fn obedient() -> Mock {
    Mock::start(|request| {
        match (request.tool_results().pop(), request.prompt().strip_prefix("$ ")) {
            (Some(result), _) => Reply::Text(result),
            (None, Some(command)) => Reply::tool("bash", json!({ "command": command })),
            (None, None) if request.prompt() == "fail" => Reply::error(400, "no"),
            (None, None) if request.prompt() == "hang" => Reply::Hang,
            (None, None) => Reply::text("fine"),
        }
    })
}

/// With the sandbox off, the parent of an agent's shell is its worker.
fn unconfined(mock: &Mock, version: &str) -> Sandbox {
    let sandbox = Sandbox::bare().with_pi(mock, version);
    sandbox.write_home(".config/moonflow/config.toml", "sandbox.level = 'off'");
    sandbox
}

fn distinct(values: &Value) -> usize {
    values.as_array().unwrap().iter().collect::<HashSet<_>>().len()
}

fn nothing_passes_between_calls(version: &str) {
    let mock = obedient();
    let sandbox = unconfined(&mock, version).with("MY_KEY", "hunter2-hunter2");
    let settings = || fs::read(sandbox.outside("home/.pi/agent/settings.json")).unwrap();
    let settings_before = settings();
    let source = "const ask = (options) => agent('$ echo $PPID ${#MY_KEY}', { inheritEnv: false, ...options });
        const special = { model: 'opus', effort: 'high', tools: ['bash'], keys: ['MY_KEY'], appendSystemPrompt: 'be special' };
        const seen = [await ask({}), await ask(special), await ask({ keys: ['MY_KEY'] })];
        await writeFile('AGENTS.md', 'a new rule');
        return [...seen, await ask({}), await ask(special)];";
    let seen = output(&sandbox, source);

    assert_eq!(
        (distinct(&seen), &seen[0], &seen[1]),
        (3, &seen[3], &seen[4]),
        "workers were not reused"
    );
    assert!(
        seen[3].as_str().unwrap().ends_with(" 0") && seen[2].as_str().unwrap().ends_with(" 15")
    );
    let requests = mock.requests();
    let (first, special, plain) = (&requests[0], &requests[8], &requests[6]);
    assert_eq!((special.model(), special.tools()), ("opus", vec!["bash"]));
    assert_eq!(special.body["reasoning_effort"], "high");
    assert_eq!((plain.model(), plain.tools()), ("sonnet", first.tools()));
    assert_eq!(plain.body["reasoning_effort"], first.body["reasoning_effort"]);
    assert_eq!([plain.messages().len(), special.messages().len()], [2, 2], "history was kept");
    assert!(!plain.mentions("be special") && plain.mentions("a new rule"));
    assert_eq!(settings(), settings_before);
}

#[test]
#[ignore = "needs the real pi"]
fn nothing_passes_between_calls_in_pi() {
    nothing_passes_between_calls(PI);
}

#[test]
#[ignore = "needs the real pi"]
fn nothing_passes_between_calls_in_old_pi() {
    nothing_passes_between_calls(OLD_PI);
}

#[test]
#[ignore = "needs the real pi"]
fn the_pool_is_never_wider_than_the_run() {
    let mock = obedient();
    let sandbox = unconfined(&mock, PI);
    let count_living = "$ echo $PPID >> ids; for id in $(cat ids); do kill -0 $id 2>/dev/null && echo; done | wc -l";
    let source = format!(
        "const calls = [1, 2, 3, 4, 5].map((n) => ({{ prompt: '{count_living}', appendSystemPrompt: 'kind ' + n }}));
        return (await agents(calls)).map((result) => Number(result.output));"
    );
    let living = run(&sandbox, &source, &["--concurrency", "2"]).exits(0).json()["output"].take();
    assert!(living.as_array().unwrap().iter().all(|count| *count == 1 || *count == 2), "{living}");
    assert!(!sandbox.read("ids").lines().any(|id| is_running(id.parse().unwrap())));
}

#[test]
#[ignore = "needs the real pi"]
fn a_worker_is_retired_after_an_error_a_stop_its_death_or_many_calls() {
    let mock = obedient();
    let sandbox = unconfined(&mock, PI);
    let source = "const ids = [];
        const note = async () => ids.push(await agent('$ echo $PPID'));
        await note();
        await agent('fail');
        await note();
        await agent('hang', { timeoutMs: 500 });
        await note();
        await bash('kill -9 ' + ids[2]);
        await note();
        for (let n = 0; n < 49; n++) await agent('hi');
        await note();
        return ids;";
    let ids = run(&sandbox, source, &[]).exits(3).json()["output"].take();
    assert!(distinct(&ids) == 5 && !ids.as_array().unwrap().contains(&Value::Null), "{ids}");
}

#[test]
#[ignore = "needs the real pi"]
fn the_commands_of_a_killed_run_s_pi_are_ended() {
    let mock = obedient();
    let sandbox = Sandbox::bare().with_pi(&mock, PI);
    sandbox.workflow(
        "test",
        "return await agent('$ trap \"\" TERM; echo $$ > id; touch ready; sleep 600');",
    );
    let mut run =
        sandbox.command(&["run", "test"]).stderr(std::process::Stdio::null()).spawn().unwrap();
    crate::support::wait_until("the command runs", || sandbox.path("ready").exists());
    run.kill().unwrap();
    run.wait().unwrap();
    let id = sandbox.read("id").trim().parse().unwrap();
    crate::support::wait_until("the command is gone", || !is_running(id));
}

#[test]
#[ignore = "needs the real pi"]
fn a_default_model_that_pi_cannot_find_is_not_replaced_by_another() {
    let mock = obedient();
    let sandbox = Sandbox::bare().with_pi(&mock, PI);
    let settings = json!({ "defaultProvider": "from-an-extension", "defaultModel": "sonnet" });
    sandbox.write_home(".pi/agent/settings.json", &settings.to_string());
    run(&sandbox, "return await agent('hi');", &[]).exits(3).says("from-an-extension");
    assert!(mock.requests().is_empty());
}

#[test]
#[ignore = "needs the real pi"]
fn the_built_in_llama_cpp_provider_gets_its_prompts() {
    let (hosted, local) = (obedient(), obedient());
    let sandbox = Sandbox::bare().with_pi(&hosted, PI).with("LLAMA_BASE_URL", &local.url());
    let settings = json!({ "defaultProvider": "llama.cpp", "defaultModel": "tiny" });
    sandbox.write_home(".pi/agent/settings.json", &settings.to_string());
    // The mock lists no models, so Pi is told of this one.
    let models = sandbox.outside("home/.pi/agent/models.json");
    let mut known: Value = serde_json::from_slice(&fs::read(&models).unwrap()).unwrap();
    let tiny = json!({ "id": "tiny", "api": "openai-completions", "baseUrl": local.url() + "/v1" });
    known["providers"]["llama.cpp"] = json!({ "models": [tiny] });
    fs::write(models, known.to_string()).unwrap();
    run(&sandbox, "return await agent('hi', { inheritEnv: false });", &[])
        .exits(0)
        .says("llama.cpp/tiny");
    assert_eq!((hosted.requests().len(), local.requests().len()), (0, 1));
}
