//! The scaffolds that fan out and then reduce.

use super::*;

#[test]
fn file_reviews_obey_gitignore_and_account_for_every_file() {
    for (name, role, cap, artifact) in [
        ("fan-out-and-synthesize", "review", "limit", "reviews.json"),
        ("repo-bug-hunt", "bug-hunt", "maxFiles", "leads.json"),
    ] {
        let label = |file| format!("{role}:{file}");
        let answers = json!({label("a.js"): "a leak", label("b.py"): fail(), label("src/c.rs"): "", "synthesis": "report"});
        let run = rehearse(name, json!({"lens": "security"}), answers);
        assert_eq!((run.text(), run.labels().len()), ("report", 4));
        run.tells(&label("a.js"), "path traversal");
        run.tells("synthesis", "1 of 3 completed; 2 failed (b.py, src/c.rs)");
        assert_eq!(run.artifact(artifact)["reviews"], json!([{"name": "a.js", "text": "a leak"}]));

        let capped = rehearse(name, json!({cap: 1}), json!({}));
        capped.logged("first 1 of 3 files");
        capped.tells("synthesis", "2 more files were over the limit");
        assert_eq!(
            rehearse(name, json!({"pattern": "docs"}), json!({})).labels()[0],
            label("README.md")
        );
        assert!(rehearse(name, json!({"pattern": "^none$"}), json!({})).labels().is_empty());
        rehearse(name, json!({}), json!({label("*"): fail()})).is_inconclusive();
    }
}

#[test]
fn scout_fanout_reviews_only_risky_files_and_keeps_a_mention_of_no_findings() {
    let answers = json!({
        "classify:low": {"risk": "low", "why": "constants"},
        "classify:unrated": fail(),
        "deep:clean": "`NO_FINDINGS`",
        "deep:mention": "Line 3 returns NO_FINDINGS on error.",
        "deep:aside": "NO_FINDINGS 不成立：会丢失数据",
        "deep:dead": fail(),
        "synthesis": "report",
    });
    let (sandbox, files) = (project(), ["low", "unrated", "clean", "mention", "aside", "dead"]);
    files.iter().for_each(|file| sandbox.write(file, "text"));
    let run = rehearse_in(&sandbox, "scout-fanout", json!({"files": files}), answers);
    assert_eq!(run.text(), "report");
    let states = column(&run.artifact("classification.json"), "state");
    assert_eq!(states, json!(["skipped", "failed", "clean", "findings", "findings", "failed"]));
    assert!(!run.labels().contains(&"deep:low"));
    run.tells("synthesis", "Line 3 returns");
    run.tells("synthesis", r#"1 skipped as low risk, 2 failed ["unrated","dead"]"#);
}

#[test]
fn the_audits_fit_the_default_limit_or_say_up_front_that_they_may_not() {
    let sandbox = project();
    (0..100).for_each(|n| sandbox.write(&format!("{n}.js"), "text"));
    for name in ["scout-fanout", "repo-bug-hunt", "fan-out-and-synthesize"] {
        let run = rehearse_in(&sandbox, name, json!({}), json!({"synthesis": "report"}));
        assert_eq!((run.text(), &run.0["ok"]), ("report", &json!(true)), "{name}");
    }
    let low = json!({"classify:*": {"risk": "low", "why": ""}});
    rehearse_in(&sandbox, "scout-fanout", json!({"maxFiles": 40}), low).logged("--max-agents 81");
}

#[test]
fn an_audit_names_what_it_did_not_find_and_fails_if_it_read_nothing() {
    for name in ["scout-fanout", "repo-bug-hunt", "fan-out-and-synthesize"] {
        let run = rehearse(name, json!({"files": ["a.js", "gone.js"]}), json!({}));
        run.tells("synthesis", "not found: gone.js");
        let unread = json!({
            "classify:a.js": {"risk": "low", "why": ""},
            "classify:b.py": {"risk": "high", "why": ""},
            "*": "INSUFFICIENT_EVIDENCE: no access",
        });
        let run = rehearse(name, json!({"files": ["a.js", "b.py"]}), unread);
        assert_eq!(run.0["verdict"]["passed"], false, "{name}");
    }
}

#[test]
fn an_incremental_audit_pays_only_for_the_files_that_changed() {
    for (name, calls_a_file) in
        [("repo-bug-hunt", 1), ("fan-out-and-synthesize", 1), ("scout-fanout", 2)]
    {
        let sandbox = Sandbox::new();
        ["a.js", "b.js", "c.js"].iter().for_each(|file| sandbox.write(file, "text"));
        sandbox.commit_all();
        // It might have read anything, but for the call's `reads`.
        sandbox.steer(&[("file", "[[bash git log]]")]);
        let paid = || {
            let before = sandbox.launches().len();
            sandbox.moonflow(&["run", name, "--incremental"]).exits(0);
            sandbox.launches().len() - before
        };
        assert_eq!([paid(), paid()], [3 * calls_a_file + 1, 0], "{name}");
        sandbox.write("b.js", "a longer text, which ranks first");
        sandbox.commit_all();
        assert_eq!(paid(), calls_a_file + 1, "{name}");
    }
}

#[test]
fn panels_name_the_branches_that_failed() {
    for (name, role, branch, judge, artifact) in [
        ("complex-research", "research", "primary sources", "research-synthesis", "research.json"),
        ("adversarial-plan-review", "reviewer", "security", "plan-synthesis", "critiques.json"),
    ] {
        let run = rehearse(
            name,
            json!({"text": "X"}),
            json!({format!("{role}:{branch}"): fail(), judge: "final"}),
        );
        assert_eq!(run.text(), "final");
        run.tells(judge, &format!("3 of 4 completed; 1 failed ({branch})"));
        assert!(run.artifact(artifact)["coverage"].as_str().unwrap().contains(branch));
        rehearse(name, json!({"text": "X"}), json!({format!("{role}:*"): fail()}))
            .is_inconclusive();
    }
}

#[test]
fn map_reduce_splits_at_blank_lines_and_merges_in_rounds() {
    let content = ["é".repeat(400), "b".repeat(400), "😀".repeat(300)].join("\n\n");
    let input =
        json!({"instruction": "list", "content": content, "chunkChars": 500, "reduceBatch": 2});
    let run =
        rehearse("map-reduce", input, json!({"mapper:2": "NO_FINDINGS", "reducer:2:1": "all"}));
    assert_eq!(
        *run.output(),
        json!({"result": "all", "chunks": 4, "mapCount": 4, "reduceRounds": 2})
    );
    assert!(!run.prompt("mapper:1").contains("bb"));
    let emoji = |label| run.prompt(label).matches('😀').count();
    assert_eq!(emoji("mapper:3") + emoji("mapper:4"), 300);
    run.tells("reducer:2:1", "4 of 4 chunks were read");
    assert_eq!(run.artifact("partials.json")[1], "NO_FINDINGS");
}

#[test]
fn map_reduce_loses_no_partial_and_hides_no_failure() {
    let result = |answers| {
        let run =
            rehearse("map-reduce", json!({"instruction": "list", "items": [1, 2, 3]}), answers);
        run.output()["result"].as_str().unwrap().to_owned()
    };
    let unmerged = result(
        json!({"mapper:1": "one", "mapper:2": "two", "mapper:3": fail(), "reducer:*": fail()}),
    );
    assert!(
        ["UNMERGED", "one", "two", "Failed: [3]"].iter().all(|part| unmerged.contains(part)),
        "{unmerged}"
    );
    assert!(result(json!({"mapper:*": "NO_FINDINGS"})).starts_with("NO_FINDINGS:"));
    assert!(
        result(json!({"mapper:1": fail(), "mapper:*": "NO_FINDINGS"}))
            .starts_with("INSUFFICIENT_EVIDENCE:")
    );
    assert_eq!(result(json!({"mapper:1": "sole", "mapper:*": "NO_FINDINGS"})), "sole");
    assert!(
        result(json!({"mapper:1": "NO_FINDINGS 除了这个", "mapper:*": "NO_FINDINGS"}))
            .contains("除了")
    );
    let empty = rehearse("map-reduce", json!({}), json!({}));
    assert!(empty.output()["result"].as_str().unwrap().starts_with("ERROR:"));
}
