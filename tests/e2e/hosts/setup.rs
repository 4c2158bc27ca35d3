use serde_json::{Value, json};

use crate::commands::assert_has;
use crate::support::{MOONFLOW, Sandbox};

#[test]
fn the_extension_is_installed_for_the_user_or_the_project_and_removed() {
    let sandbox = Sandbox::bare();
    sandbox.write(
        "../home/.pi/agent/settings.json",
        r#"{"packages": ["npm:pandi-dynamic-workflows"]}"#,
    );
    for (flags, root) in [(&[][..], "../home/.pi/agent"), (&["--local"], ".pi")] {
        let folder = format!("{root}/extensions/moonflow");
        let setup = |more: &[&str]| {
            sandbox.moonflow(&[&["setup", "pi"], flags, more].concat()).exits(0).stdout
        };
        assert_has(&setup(&[]), &["Installed", "pi remove"]);
        sandbox.write(&format!("{folder}/from-an-older-release.ts"), "");
        setup(&[]);
        assert!(!sandbox.path(&format!("{folder}/from-an-older-release.ts")).exists());
        assert_has(
            &sandbox.read(&format!("{folder}/skills/ultracode/references/primitives.md")),
            &["`agent`"],
        );
        setup(&["--remove"]);
        assert!(!sandbox.path(&folder).exists());
        assert_has(&setup(&["--remove"]), &["nothing to remove"]);
    }
}

#[test]
fn a_folder_that_setup_did_not_make_is_left_alone() {
    let sandbox = Sandbox::bare();
    sandbox.write(".claude/skills/moonflow/SKILL.md", "mine");
    for flags in ["--local", "--local --remove"] {
        let arguments: Vec<_> = ["setup", "claude"].into_iter().chain(flags.split(' ')).collect();
        sandbox.moonflow(&arguments).exits(1).says("left as it is");
    }
    assert_eq!(sandbox.read(".claude/skills/moonflow/SKILL.md"), "mine");
    assert!(!sandbox.path(".mcp.json").exists());
}

#[test]
fn claudes_other_settings_stay_as_they_were() {
    let sandbox = Sandbox::bare();
    let file = "../home/.claude.json";
    let original = format!(
        "{:#}\n",
        json!({ "z": 0.1, "mcpServers": { "other": { "command": "x" } }, "a": [] })
    );
    sandbox.write(file, &original);
    sandbox.moonflow(&["setup", "claude"]).exits(0);
    let config: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    assert_eq!(
        config["mcpServers"]["moonflow"],
        json!({ "type": "stdio", "command": MOONFLOW, "args": ["mcp"] })
    );
    assert_has(&sandbox.read("../home/.claude/skills/moonflow/SKILL.md"), &["name: moonflow"]);
    sandbox.moonflow(&["setup", "claude", "--remove"]).exits(0);
    assert_eq!(sandbox.read(file), original);

    let odd = "\t\"cut\": \"\\ud83d\", \"large\": 1e999\r\n}";
    sandbox.write(file, format!("{{\r\n{odd}"));
    sandbox.moonflow(&["setup", "claude"]).exits(0);
    assert_has(&sandbox.read(file), &["\"moonflow\": {\r\n", &format!("}},\r\n{odd}")]);

    sandbox.write(file, "{ torn");
    sandbox.moonflow(&["setup", "claude"]).exits(1).says(".claude.json was left as it is");
    assert_eq!(sandbox.read(file), "{ torn");
}

#[test]
fn codexs_comments_and_layout_stay_as_they_were() {
    let sandbox = Sandbox::bare();
    let file = "../home/.codex/config.toml";
    for original in [
        "",
        "# mine\nmodel   = 'x' # why\n\n[mcp_servers.other]\ncommand = 'y'\n",
        "mcp_servers = {}\n",
        "# saved on Windows\r\nmodel = 'x'\r\n",
    ] {
        sandbox.write(file, original);
        sandbox.moonflow(&["setup", "codex"]).exits(0);
        let config: toml::Table = sandbox.read(file).parse().unwrap();
        assert_eq!(config["mcp_servers"]["moonflow"]["command"].as_str(), Some(MOONFLOW));
        assert_has(&sandbox.read(file), &["PI_DYNAMIC_WORKFLOWS_DEPTH"]);
        sandbox.moonflow(&["setup", "codex", "--remove"]).exits(0);
        assert_eq!(sandbox.read(file), original);
    }
}

#[test]
fn only_the_old_extension_of_a_suite_is_turned_off_and_only_with_consent() {
    let sandbox = Sandbox::bare();
    let (file, suite) = ("../home/.pi/agent/settings.json", "git:example.com/a/pandi-extensions");
    let original = json!({ "theme": "x", "packages": ["npm:other", suite] }).to_string();
    sandbox.write(file, &original);
    assert_has(&sandbox.moonflow(&["setup", "pi"]).exits(0).stdout, &["will not start", "--yes"]);
    assert_eq!(sandbox.read(file), original);

    for _ in 0..2 {
        sandbox.moonflow(&["setup", "pi", "--yes"]).exits(0);
        let filtered =
            json!({ "source": suite, "extensions": ["!extensions/pandi-dynamic-workflows/**"] });
        let settings: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
        assert_eq!(settings, json!({ "theme": "x", "packages": ["npm:other", filtered] }));
    }
}

#[test]
fn an_older_entry_of_codexs_gains_what_it_lacks_and_keeps_the_persons_choices() {
    let sandbox = Sandbox::bare();
    let file = "../home/.codex/config.toml";
    sandbox.write(file, "[mcp_servers.moonflow]\nenv_vars = ['MINE']\ntool_timeout_sec = 120\n");
    sandbox.moonflow(&["setup", "codex"]).exits(0);
    let parts = ["'MINE'", "HTTPS_PROXY", "CLAUDE_CONFIG_DIR", "--patience=100s", "\"approve\""];
    assert_has(&sandbox.read(file), &parts);
}
