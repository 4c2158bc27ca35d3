//! What `view`, `summary.md` and the report show of agents and commands.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use crate::commands::assert_has;
use crate::support::Sandbox;
use crate::support::mock::{Mock, Reply};

fn file_of_run(sandbox: &Sandbox, name: &str) -> String {
    sandbox.read(&format!("{}/{name}", sandbox.json_of(&["view"])["runDir"].as_str().unwrap()))
}

#[test]
fn an_agents_transcript_and_a_commands_output_can_be_read() {
    let mock =
        Mock::in_turn([Reply::tool("read", json!({ "path": "a.txt" })), Reply::text("Done.")]);
    let sandbox = Sandbox::bare().with_api(&mock);
    sandbox.write("a.txt", "what the file holds");
    let source = "await agent('Read it.'); await bash('echo $((6*7))out; echo $((7*8))err >&2; exit 3'); return 1;";
    sandbox.workflow("w", source);
    sandbox.moonflow(&["run", "w"]).exits(0);
    let view = |flags: &[&str]| sandbox.moonflow(&[&["view"], flags].concat());

    let turns = ["Read it.", "a.txt", "what the file holds", "Done."];
    assert_has(&view(&["--agent", "1"]).exits(0).stdout, &turns);
    assert_has(view(&["--agent", "1", "--json"]).json()["transcript"].as_str().unwrap(), &turns);
    let printed = ["42out", "56err"];
    assert_has(&view(&[]).stdout, &[&printed[..], &["Command 2, exit 3"]].concat());
    assert_has(&view(&["--command", "2"]).exits(0).stdout, &printed);
    view(&["--agent", "2"]).exits(2).says("has no agent 2");
    view(&["--command", "1"]).exits(2).says("has no command 1");

    sandbox.moonflow(&["report"]).exits(0);
    assert_has(&file_of_run(&sandbox, "report.html"), &[&turns[..], &printed].concat());
}

#[test]
fn text_from_agents_stays_text_in_markdown() {
    let texts = [
        "<img src=x onerror=alert(1)>",
        "![a](https://example.invalid/a.png) [b](javascript:c) <javascript:d>",
        "![name]\n\n[name]: https://example.invalid/a.png",
        "```\n````\n<script>\n```\n<img src=x>",
        "| a | b |\n|-|-|\n| `x | <img src=x>` |",
        "\\<b> \\\\<i> \\![a]\\(b) `<u>",
        "a\r\r<img src=x>",
    ];
    let source = "phase(args.text); log(args.text); await agent('[[fail]]', { label: args.text });
        await agent(args.text); await bash('cat text.txt');
        await parallel([() => { throw new Error(args.text); }]);
        if (args.how === 'throw') throw new Error(args.text);
        return args.how === 'text' ? args.text : [args.text];";
    let sandbox = Sandbox::new();
    sandbox.workflow("w", source);
    for (text, how) in
        texts.iter().flat_map(|text| ["text", "list", "throw"].map(|how| (text, how)))
    {
        sandbox.write("text.txt", text);
        sandbox.moonflow(&["run", "w", &json!({ "text": text, "how": how }).to_string()]);
        let pages = [&["view"][..], &["view", "--agent", "2"]]
            .map(|arguments| sandbox.moonflow(arguments).exits(0).stdout);
        let files = ["summary.md", "agents/0002-agent-2.md"].map(|it| file_of_run(&sandbox, it));
        for page in pages.iter().chain(&files) {
            let live = Parser::new_ext(page, Options::ENABLE_TABLES).find(|event| {
                matches!(
                    event,
                    Event::Html(_)
                        | Event::InlineHtml(_)
                        | Event::Start(Tag::Image { .. } | Tag::Link { .. })
                )
            });
            assert_eq!(live, None, "{page}");
        }
    }
}

#[test]
fn an_error_is_one_json_value_under_json() {
    let sandbox = Sandbox::new();
    sandbox.workflow("broken", "return nothing;");
    let lines = [
        "run missing",
        "run hello --no-such-flag",
        "run hello {",
        "view",
        "resume x",
        "start broken",
        "run broken",
    ];
    for line in lines {
        let words: Vec<_> = line.split(' ').chain(["--json"]).collect();
        let value = sandbox.moonflow(&words).exits(2).json();
        assert_eq!((&value["ok"], &value["kind"]), (&json!(false), &json!("usage")), "{line}");
        assert!(value["error"].is_string(), "{line}");
        assert_eq!(value["diagnostics"].is_array(), line.ends_with("broken"), "{line}");
    }
}
