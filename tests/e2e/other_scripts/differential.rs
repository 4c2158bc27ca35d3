//! The same scripts on the real Claude Code and on moonflow send the same prompts, with the same
//! personas, and give the same result.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{script, write_plugin};
use crate::support::mock::{Mock, Reply, Request};
use crate::support::{Finished, Sandbox};

const LAUNCH: &str = "Launch the workflow.";
/// Every prompt of the scripts is one line that holds this.
const TASK: &str = "Survey";

#[rustfmt::skip]
const SCRIPTS: &[(&str, &str)] = &[
    (".claude/workflows/echo.js", "return [typeof args, await agent(`Survey ${args}`)];"),
    (".claude/workflows/parent.js", "return [
        await workflow('echo'), await workflow('echo', 'text'), await workflow('echo', '{\"a\":1}'),
        await workflow('echo', [1, 2]), await workflow('mine'), await workflow('my-plugin:survey', 'all'),
        await workflow({ scriptPath: '.claude/workflows/echo.js' }, 7)];"),
    (".claude/workflows/stages.js", "phase('Survey');
        const each = await pipeline(['a', null, 'skip', 'throw', false],
          (item) => { if (item === 'throw') throw new Error('no'); return item === 'skip' ? null : item; },
          (before, item, index) => agent(`Survey ${before} ${item} ${index}`));
        return [each, await parallel([() => agent('Survey more'), () => 2])];"),
    (".claude/workflows/types.js", "return await parallel(['auditor', 'personal', 'my-plugin:analyst', 'my-plugin:team:lead']
        .map((agentType) => () => agent(`Survey as ${agentType}`, { agentType })));"),
];

/// Each agent's task, its persona, and the tools that the persona leaves it.
fn task(request: &Request) -> Option<String> {
    let prompt = request.prompt();
    let task = prompt.lines().last()?.trim();
    let briefs = ["Audit.", "Be personal.", "Analyse.", "Lead."];
    let persona = briefs.into_iter().find(|brief| request.mentions(brief));
    // The placeholder is Claude Code's own, and cannot be called.
    let mut tools = BTreeSet::from_iter(request.tools());
    tools.remove("DeferredToolPlaceholder");
    let tools = persona.map(|_| tools);
    task.starts_with(TASK).then(|| format!("{task}, {persona:?}, {tools:?}"))
}

/// Has the main model launch the workflow, and each agent answer with its task.
fn model(launch: Value) -> Mock {
    Mock::start(move |request| match task(request) {
        Some(task) => Reply::text(task),
        None if request.mentions(LAUNCH) && request.tool_results().is_empty() => {
            Reply::tool("Workflow", launch.clone())
        }
        None => Reply::text("done"),
    })
}

fn project(mock: &Mock) -> Sandbox {
    let sandbox = Sandbox::bare().with_claude(mock);
    for (path, body) in SCRIPTS {
        let name = path.rsplit('/').next().unwrap().trim_end_matches(".js");
        sandbox.write(path, script(name, body));
    }
    let agent = |name: &str, tools: &str, brief: &str| {
        format!("---\nname: {name}\ndescription: d\ntools: {tools}\n---\n{brief}")
    };
    sandbox.write(".claude/agents/file-name.md", agent("auditor", "Read Grep", "Audit."));
    sandbox.write_home(".claude/agents/personal.md", &agent("personal", "", "Be personal."));
    sandbox.write_home(".claude/workflows/another-name.js", &script("mine", "return 'mine';"));
    write_plugin(
        |path, text| sandbox.write_home(&format!("market/p/{path}"), text),
        "my-plugin",
        "Read",
    );
    sandbox.write_home("market/p/agents/team/lead.md", &agent("lead", "Grep", "Lead."));
    let plugins = json!([{ "name": "my-plugin", "source": "./p" }]);
    let market = json!({ "name": "market", "owner": { "name": "tests" }, "plugins": plugins });
    sandbox.write_home("market/.claude-plugin/marketplace.json", &market.to_string());
    let market = sandbox.outside("home/market");
    claude(&sandbox, &["plugin", "marketplace", "add", market.to_str().unwrap()]);
    claude(&sandbox, &["plugin", "install", "my-plugin@market"]);
    sandbox
}

fn claude(sandbox: &Sandbox, arguments: &[&str]) {
    let mut command = sandbox.program(sandbox.outside("bin/claude"));
    Finished::from(command.args(arguments).output().unwrap()).exits(0);
}

/// The result, from the notice that Claude Code gives its model when a workflow ends.
fn result_in(requests: &[Request]) -> Value {
    let said = requests.iter().flat_map(Request::messages).flat_map(|message| {
        let parts = message["content"].as_array().into_iter().flatten();
        parts.map(|part| &part["text"]).chain([&message["content"]]).filter_map(Value::as_str)
    });
    let mut results =
        said.filter_map(|text| text.split_once("<result>")?.1.split_once("</result>"));
    serde_json::from_str(results.next().expect("the workflow gave no result").0).unwrap()
}

#[test]
#[ignore = "needs the real claude"]
fn claude_code_and_moonflow_agree() {
    for (name, input) in [
        ("echo", None),
        ("echo", Some("src/auth")),
        ("echo", Some("3")),
        ("echo", Some(r#"{"a": 1}"#)),
        ("parent", None),
        ("stages", None),
        ("types", None),
    ] {
        let mut launch = json!({ "name": name });
        input.inspect(|input| launch["args"] = (*input).into());
        let mock = model(launch);
        let sandbox = project(&mock);
        claude(&sandbox, &["-p", LAUNCH, "--allowedTools", "Workflow"]);
        let theirs = mock.requests();
        let arguments =
            Vec::from_iter([name, "--backend", "claude", "--json"].into_iter().chain(input));
        let record = sandbox.moonflow(&[&["run"], &arguments[..]].concat()).json();
        assert_eq!(record["output"], result_in(&theirs), "{name} {input:?}");
        let tasks = |requests: &[Request]| {
            let mut tasks: Vec<_> = requests.iter().filter_map(task).collect();
            tasks.sort();
            tasks
        };
        assert!(!tasks(&theirs).is_empty());
        assert_eq!(tasks(&mock.requests()[theirs.len()..]), tasks(&theirs), "{name} {input:?}");
    }
}
