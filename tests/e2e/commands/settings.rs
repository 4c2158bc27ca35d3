use serde_json::json;

use crate::support::Sandbox;

const USER_FILE: &str = "../home/.config/moonflow/config.toml";
const PROJECT_FILE: &str = ".pi/moonflow.toml";

#[test]
fn flags_beat_the_environment_then_the_project_then_the_user() {
    let sandbox = Sandbox::new();
    sandbox.workflow("w", "return [limits.concurrency, limits.maxAgents, limits.timeoutMs];");
    sandbox.write(
        USER_FILE,
        "model = 'user'\n[limits]\nconcurrency = 2\nmax_agents = 5\ntimeout = '2m'",
    );
    sandbox.write(
        PROJECT_FILE,
        "\u{feff}model = 'project'\r\n[limits]\r\nconcurrency = 3\r\nmax_agents = 6",
    );
    sandbox.moonflow(&["trust"]).exits(0);
    let record = sandbox.json_of(&["run", "w", "--max-agents=7"]);
    assert_eq!((&record["model"], &record["output"]), (&json!("project"), &json!([3, 7, 120_000])));
    assert_eq!(sandbox.json_of(&["run", "hello", "--untrusted"])["model"], "user");
    let sandbox = sandbox.with("MOONFLOW_MODEL", "environment");
    assert_eq!(sandbox.json_of(&["run", "w"])["model"], "environment");
    assert_eq!(sandbox.json_of(&["run", "w", "--model=flag"])["model"], "flag");
}

#[test]
fn a_bad_setting_is_refused_with_its_file_and_line() {
    let sandbox = Sandbox::new();
    let cases = [
        ("\nmodle = 'x'", "moonflow.toml:2: unknown field `modle`"),
        ("[limits]\n\ntimeout = 'soon'", "moonflow.toml:3: "),
        ("[limits]\nconcurrency = -1", "moonflow.toml:2: "),
        ("\neffort = 'hgh'", "moonflow.toml:2: effort \"hgh\" is not one of off, "),
        ("model = ", "moonflow.toml:1: "),
        ("\n[programs]\npi = './mine'", "moonflow.toml:2: a project may not name"),
        ("providers.mine.api_key_env = 'X'", "moonflow.toml:1: a project may not name"),
    ];
    for (text, message) in cases {
        sandbox.write(PROJECT_FILE, text);
        sandbox.moonflow(&["run", "hello"]).exits(2).says(message);
    }
    assert!(sandbox.launches().is_empty());
}
