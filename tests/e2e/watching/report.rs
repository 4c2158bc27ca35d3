//! The HTML report and the metrics.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use moonflow::model::{CallState, RunState};
use regex::Regex;
use serde_json::{Value, json};

use super::fixture::{Seed, Stage, busy_run, failed_run, finished_run, run_full_of};
use crate::support::{Sandbox, wait_until};

pub fn report(sandbox: &Sandbox) -> String {
    let path = sandbox.moonflow(&["report"]).exits(0).stdout;
    std::fs::read_to_string(path.trim_end()).unwrap()
}

/// Markup that would run or fetch `address`, in each way that it might break out.
pub fn hostile(address: &str) -> String {
    format!(
        "\"'></title></pre></text></svg></style><script>document.title='ow'+'ned';fetch('{address}/script')</script>\n\n\
         <img src={address}/img onerror=\"document.title='ow'+'ned'\"><iframe src={address}/frame></iframe>\n\n\
         ![i]({address}/image) [l](javascript:alert(1)) <{address}/auto> [r][x]\n\n[x]: {address}/reference\n\n\
         ```\"><link rel=stylesheet href={address}/css>\ncode\n```\n<meta http-equiv=refresh content=0;{address}/go>\x1b[2J"
    )
}

pub fn hostile_stage(address: &str) -> Stage {
    let text = hostile(address);
    let run = run_full_of(&text, RunState::Running);
    let stage = Stage::with([run.clone()]);
    for name in ["page.html", "notes.md", "<img src=x>.txt"] {
        stage.sandbox.write(&Stage::file(&run, name), &text);
    }
    stage.sandbox.write(
        &Stage::file(&run, "workflow-source.js"),
        format!("phase({0}); await agent('', {{label: {0}}})", json!(text)),
    );
    stage
}

fn captures(pattern: &str, page: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(page).map(|found| found[1].to_owned()).collect()
}

#[test]
fn failures_come_first_and_every_part_is_there() {
    let stage = Stage::with([busy_run()]);
    stage.sandbox.write(&Stage::file(&busy_run(), "notes/plan.md"), "# The plan");
    stage
        .sandbox
        .write(&Stage::file(&busy_run(), "agents/0003-review-lexer.rs.stderr.log"), "last words");
    let page = report(&stage.sandbox);
    let sections = "failures progress input timeline plan cost agents artifacts log run";
    assert_eq!(captures(r#"<section id="(\w+)""#, &page).join(" "), sections);
    assert_eq!(captures(r#"id="call-(\d)""#, &page).join(" "), "3 1 2 4 5 6");
    let parts = [
        "400 prompt too long",
        "In progress",
        "<svg",
        "List what changed",
        "map-reduce (shape)",
        "$1.80",
        "Please review parser.rs.",
        "<strong>Unchecked length</strong>",
        "last words",
        "<h1>The plan</h1>",
        "prefers-color-scheme",
    ];
    for part in parts {
        assert!(page.contains(part), "no {part:?}");
    }
}

#[test]
fn what_is_wrong_with_a_run_is_called_out() {
    let mut stage = Stage::with([busy_run()]);
    stage.locks.clear();
    stage.sandbox.workflow("review", "return 1");
    std::fs::remove_file(stage.sandbox.path(&Stage::file(&busy_run(), "input.json"))).unwrap();
    let callouts =
        |stage: &Stage| captures(r#"callout \w+"><strong>([^<:]+)"#, &report(&stage.sandbox));
    assert_eq!(callouts(&stage), ["Stale", "Integrity", "Source", "Missing files", "Resumable"]);
    assert_eq!(callouts(&Stage::with([failed_run()])), ["Error", "Integrity", "Resumable"]);
    assert!(callouts(&Stage::with([finished_run("d09e0000", 1)])).is_empty());
}

#[test]
fn hostile_text_adds_no_active_element() {
    let page = report(&hostile_stage("http://127.0.0.1:1").sandbox);
    let body = page.split_once("</head>").unwrap().1;
    let tags: BTreeSet<_> = captures(r"<(\w+)", body).into_iter().collect();
    for active in ["script", "img", "iframe", "link", "meta", "form", "object"] {
        assert!(!tags.contains(active), "{active}");
    }
    let links = captures(r#"<a [^>]*href="([^"]*)""#, body);
    assert!(!links.is_empty() && links.iter().all(|link| link.starts_with('#')), "{links:?}");
    assert!(body.contains("&lt;script&gt;") && !page.contains('\x1b'));
}

#[test]
fn text_is_capped_and_every_agent_is_still_listed() {
    let mut run = Seed::new("00000001", RunState::Completed, 1);
    (0..60).for_each(|_| _ = run.agent("talker", CallState::Completed, &"word ".repeat(6000)));
    let page = report(&Stage::with([run]).sandbox);
    assert!(page.contains("… 6000 more characters") && page.contains("Shortened"));
    assert!(page.contains("See agents/0060-talker.md") && page.len() < 1_200_000, "{}", page.len());
}

#[test]
fn metrics_count_each_paid_agent_once() {
    let mut stage = Stage::with([busy_run()]);
    stage.locks.clear();
    report(&stage.sandbox);
    let metrics: Value =
        serde_json::from_str(&stage.sandbox.read(&Stage::file(&busy_run(), "metrics.json")))
            .unwrap();
    let names = [
        "measuredAgents",
        "okAgents",
        "failedAgents",
        "cachedCalls",
        "inputTokensPeak",
        "totalTokens",
        "outputTokensTotal",
    ];
    assert_eq!(json!(names.map(|name| &metrics[name])), json!([5, 2, 1, 1, 20_000, 22_000, 6000]));
    assert_eq!(metrics["agents"][1]["elapsedMs"], 16_200);
    insta::assert_snapshot!(stage.sandbox.read(&Stage::file(&busy_run(), "metrics.md")));
}

#[test]
fn a_browser_opens_only_when_asked() {
    let stage = Stage::with([failed_run()]);
    let sandbox = &stage.sandbox;
    for opener in ["xdg-open", "open"].map(|name| sandbox.outside("bin").join(name)) {
        std::fs::write(&opener, "#!/bin/sh\necho \"$1\" >> opened").unwrap();
        std::fs::set_permissions(opener, PermissionsExt::from_mode(0o755)).unwrap();
    }
    sandbox.moonflow(&["report", "-o", "quiet.html"]).exits(0);
    sandbox.moonflow(&["report", "--open", "--out", "new/asked.html"]).exits(0);
    wait_until("it opens", || {
        std::fs::read_to_string(sandbox.path("opened")).is_ok_and(|all| all.contains("asked.html"))
    });
    assert!(!sandbox.read("opened").contains("quiet"));
}

#[test]
fn a_secret_that_an_agent_repeats_is_masked() {
    let sandbox = Sandbox::new().with("SERVICE_TOKEN", "tok-0123456789abcdef");
    sandbox.workflow(
        "leak",
        "const said = await agent('[[env SERVICE_TOKEN]]', {keys: ['SERVICE_TOKEN']})
         log(said)
         await agent(`and ${said}`)
         await writeArtifact('./notes/said.json', { said })
         await bash(`echo by hand ${said} > ${runDir}/copy.txt`)
         return `the end: ${said}`",
    );
    assert!(sandbox.moonflow(&["run", "leak"]).exits(0).stdout.contains("tok-0123456789abcdef"));
    let page = report(&sandbox);
    assert!(page.contains("It holds a secret") && page.contains("by hand [secret]"));
    assert!(page.contains("the end: ") && !page.contains("tok-0123456789abcdef"));
}
