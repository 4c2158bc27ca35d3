use serde_json::json;

use super::project;

#[test]
fn a_sub_workflow_has_fresh_globals_and_a_copy_of_its_input() {
    let sandbox = project(
        "globalThis.mine = 1; const input = {n: [1]}
         return [await workflow('lib/child', input), input, await workflow({scriptPath: 'other.js'}, 'text')]",
    );
    sandbox.workflow("lib/child", "args.n.push(2); return [args, typeof mine, await agent('a')]");
    sandbox.write("other.js", "export default (ctx, input) => input");
    let expected = json!([[{"n": [1, 2]}, "undefined", "echo: a"], {"n": [1]}, "text"]);
    assert_eq!(sandbox.run(&[]).exits(0).json()["output"], expected);
}

#[test]
fn its_errors_can_be_caught_and_it_cannot_nest_or_recurse() {
    let sandbox = project(
        "return Promise.all(['throws', 'nests', 'w', 'absent'].map((name) => workflow(name).catch((e) => e.message)))",
    );
    sandbox.workflow("throws", "throw new Error('inner')");
    sandbox.workflow("nests", "return workflow('throws')");
    let messages = sandbox.run(&[]).exits(0).json()["output"].take();
    for (at, part) in
        ["inner", "depth limit is 1", "refused recursive call", "absent"].iter().enumerate()
    {
        assert!(messages[at].as_str().unwrap().contains(part), "{messages}");
    }
}

#[test]
fn editing_a_sub_workflow_repays_only_what_changed() {
    let sandbox = project("return [await agent('a'), await workflow('child', {n: 1})]");
    sandbox.workflow("child", "return agent('a')");
    sandbox.run(&[]).exits(0);
    sandbox.workflow("child", "await agent('b'); return agent('a')");
    assert_eq!(sandbox.paid_for(|| sandbox.resume(&["--force"]).exits(0)), ["b"]);
}

#[test]
fn the_depth_guard_stops_every_way_in() {
    let sandbox = project("return agent('[[fail]]')");
    sandbox.run(&[]).exits(3);
    assert_eq!(sandbox.launches()[0].depth.as_deref(), Some("1"));
    for (name, value) in
        [("PI_DYNAMIC_WORKFLOWS_DEPTH", "2"), ("PI_DYNAMIC_WORKFLOWS_MAX_DEPTH", "0")]
    {
        for arguments in [["run", "w"], ["start", "w"], ["resume", "latest"], ["fork", "latest"]] {
            let output = sandbox.command(&arguments).env(name, value).output().unwrap();
            crate::support::Finished::from(output).exits(2).says("recursion guard");
        }
    }
    assert_eq!(sandbox.launches().len(), 1);
}

#[test]
fn its_input_keeps_what_json_would_lose() {
    let sandbox =
        project("return workflow('child', {seen: new Set([1]), at: new Date(5), most: Infinity})");
    sandbox.workflow("child", "return [args.seen.has(1), args.at.getTime(), args.most > 9]");
    assert_eq!(sandbox.run(&[]).exits(0).json()["output"], json!([true, 5, true]));
}

#[test]
fn it_shares_the_run_and_its_limits() {
    let sandbox = project(
        "await agent('a'); const [id, error] = await workflow('child'); return [id === runId, error]",
    );
    sandbox.workflow("child", "return [runId, await agent('b').then(Boolean)]");
    sandbox.run(&["--max-agents", "1"]).exits(4);
    assert_eq!(sandbox.resume(&[]).exits(0).json()["output"], json!([true, true]));
}
