//! Which back end a run gets, and what `doctor` says about it.

use std::os::unix::fs::symlink;

use super::{run, saying};
use crate::support::{Sandbox, stand_in};

const ONE_CALL: &str = "await writeFile('began', ''); return await agent('hi');";

fn default_of(sandbox: &Sandbox) -> serde_json::Value {
    sandbox.moonflow(&["doctor", "--json"]).exits(0).json()["default"].take()
}

#[test]
fn the_order_of_preference() {
    let mock = saying("fine");
    let sandbox = Sandbox::bare().with_api(&mock);
    assert_eq!(default_of(&sandbox), "api");
    for program in ["codex", "claude", "pi"] {
        symlink(stand_in(), sandbox.outside("bin").join(program)).unwrap();
        assert_eq!(default_of(&sandbox), program);
    }
    sandbox.write(".pi/moonflow.toml", "backend = 'codex'");
    assert_eq!(default_of(&sandbox), "codex");
}

#[test]
fn a_missing_back_end_is_found_before_anything_runs() {
    let sandbox = Sandbox::bare();
    run(&sandbox, ONE_CALL, &[]).exits(2).says("npm install -g").says("OPENAI_API_KEY");
    run(&sandbox, ONE_CALL, &["--backend", "codex"]).exits(2).says("@openai/codex");
    run(&sandbox, ONE_CALL, &["--backend", "api"]).exits(2).says("ANTHROPIC_API_KEY");
    run(&sandbox, ONE_CALL, &["--backend", "api", "--model", "acme/x"])
        .exits(2)
        .says("[providers.acme]");
    assert!(sandbox.moonflow(&["doctor"]).exits(1).stdout.contains("A run could not start"));
    let sandbox = sandbox.with("PI_DYNAMIC_WORKFLOWS_PI_COMMAND", "pi --flag");
    run(&sandbox, ONE_CALL, &[]).exits(2).says("with no arguments");
    assert!(!sandbox.path("began").exists());
}

#[test]
fn doctor_shows_tiers_and_settings_but_no_key() {
    let sandbox = Sandbox::bare();
    let settings = "model = 'lab/big'\ntiers.lab.haiku = 'small'\nlimits.timeout = '90m'
        providers.lab = { base_url = 'http://me:hunter2@127.0.0.1:9/v1', api_key = 'hunter2-hunter2' }";
    sandbox.write_home(".config/moonflow/config.toml", settings);
    let shown = sandbox.moonflow(&["doctor"]).exits(0).stdout;
    for words in
        ["would use api", "haiku   lab/small", "opus    lab/big", "limits.timeout = \"1h 30m\""]
    {
        assert!(shown.contains(words), "no {words:?} in:\n{shown}");
    }
    assert!(!shown.contains("hunter2"), "{shown}");
}

#[test]
fn a_provider_that_is_half_set_up_is_told_what_it_lacks() {
    let sandbox = Sandbox::bare().with("OPENAI_BASE_URL", "127.0.0.1:9/v1");
    run(&sandbox, ONE_CALL, &["--model", "openai/x"]).exits(2).says("starts with http://");
    run(&sandbox, ONE_CALL, &[]).exits(2).says("starts with http://");
    let sandbox = Sandbox::bare();
    let settings = "providers.lab = { base_url = 'http://127.0.0.1:9', api_key_env = 'LAB_KEY' }";
    sandbox.write_home(".config/moonflow/config.toml", settings);
    run(&sandbox, ONE_CALL, &[]).exits(2).says("set LAB_KEY");
}

#[test]
fn doctor_refuses_the_settings_that_a_run_would() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json_of(&["doctor"])["settings"]["limits.concurrency"], 4);
    sandbox.write(".pi/moonflow.toml", "limits.concurrency = 0");
    sandbox.moonflow(&["doctor"]).exits(2).says("concurrency must be");
    let sandbox = Sandbox::new().with("MOONFLOW_EFFORT", "hgh");
    sandbox.moonflow(&["doctor"]).exits(2).says("MOONFLOW_EFFORT: effort \"hgh\"");
}
