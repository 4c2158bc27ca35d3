use std::fs;

use serde_json::json;
use tempfile::TempDir;

use std::time::Duration;

use super::*;
use crate::project::Trust;

struct Fixture {
    root: TempDir,
    trust: Trust,
}

impl Fixture {
    fn with(files: &[(&str, &str)]) -> Self {
        let root = TempDir::with_prefix("é x").unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self { root, trust: Trust::AsRecorded }
    }

    fn resolve(&self, options: Value) -> Result<AgentCall> {
        let cwd = self.root.path().to_owned();
        let project = Project {
            start_dir: cwd.clone(),
            script: None,
            state_dir: cwd.join("state"),
            agent_dir: cwd.join("agent"),
            cwd,
            trust: self.trust,
        };
        let context = CallContext::new(project, Limits::default());
        AgentCall::resolve("hi".into(), options.as_object().unwrap(), &context)
    }

    fn request(&self, options: Value) -> AgentRequest {
        self.resolve(options).unwrap().request
    }

    fn error(&self, options: Value) -> String {
        format!("{:#}", self.resolve(options).err().unwrap())
    }
}

fn resolve(options: Value) -> AgentCall {
    Fixture::with(&[]).resolve(options).unwrap()
}

#[test]
fn each_option_wins_over_its_alias() {
    let call = resolve(
        json!({"name": "a", "label": "b", "thinking": "low", "effort": "max", "model": "m", "tier": "deep"}),
    );
    assert_eq!(call.name(1), "a");
    assert_eq!(
        json!(call.configuration),
        json!({"model": "m", "thinking": "low", "isolatedEnv": false})
    );
    assert_eq!(resolve(json!({"label": 3})).name(1), "3");
    assert_eq!(resolve(json!({"label": " "})).name(7), "agent-7");
}

#[test]
fn an_unknown_tier_or_effort_is_noted() {
    let call = resolve(json!({"tier": "huge"}));
    assert!(call.request.model.is_none() && call.notes[0].contains("huge"));
    let call = resolve(json!({"effort": "odd"}));
    assert!(call.request.effort.unwrap() == "odd" && call.notes[0].contains("odd"));
}

#[test]
fn the_key_holds_what_affects_the_answer_in_one_spelling() {
    let call = resolve(json!({
        "tier": "cheap", "effort": "low", "env": {"TOKEN": "abc"}, "label": "x", "phase": "p",
        "timeoutMs": 5, "stallMs": 5, "cache": true, "schemaRetries": 9, "tools": null, "mine": 1,
    }));
    let hash = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let expected =
        json!({"prompt": "hi", "model": "haiku", "thinking": "low", "env": {"TOKEN": hash}});
    assert_eq!(json!(call.key_fields()), expected);
    assert_eq!(resolve(json!({"schema": {"type": "null"}})).key_fields()["schema"]["type"], "null");
}

#[test]
fn selecting_variables_isolates_the_child() {
    for (options, isolated) in [
        (json!({}), false),
        (json!({"env": {}}), false),
        (json!({"keys": []}), true),
        (json!({"env": {"A": 1}}), true),
        (json!({"inheritEnv": false}), true),
        (json!({"keys": ["PATH"], "inheritEnv": true}), false),
    ] {
        assert_eq!(resolve(options.clone()).request.environment.isolated, isolated, "{options}");
    }
    let call = resolve(json!({"keys": ["PATH", "NOT_SET_ANYWHERE"], "env": {"PATH": 12}}));
    assert_eq!(json!(call.request.environment.set), json!({"PATH": "12"}));
    assert_eq!(call.configuration.missing_keys, ["NOT_SET_ANYWHERE"]);
}

#[test]
fn a_short_setting_is_no_secret() {
    let env = json!({"API_KEY": "abcd", "MODE": "test", "URL": "db://me:pw@host"});
    assert_eq!(resolve(json!({"env": env})).secrets, ["abcd", "db://me:pw@host"]);
}

#[test]
fn a_wrong_option_is_named() {
    let fixture = Fixture::with(&[]);
    for (options, words) in [
        (json!({"tools": "read"}), "`tools`"),
        (json!({"isolation": "docker"}), "`isolation`"),
        (json!({"backend": "gpt"}), "`backend`"),
        (json!({"keys": ["A=B"]}), "A=B"),
        (json!({"env": {"1A": ""}}), "1A"),
        (json!({"schema": {"type": "strng"}}), "/type"),
        (json!({"agentType": "../x"}), "not a path"),
        (json!({"agentType": "reviwer"}), "did you mean `reviewer`"),
    ] {
        let error = fixture.error(options);
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_call_replaces_its_personas_options_but_null_does_not() {
    let persona = "\u{feff}{\r\n\"tools\": [\"read\"], \"model\": \"a\", \"thinking\": \"low\", \
                   \"effort\": 1, \"appendSystemPrompt\": \"first\", \"timeoutMs\": 1500}";
    let fixture = Fixture::with(&[(".pi/personas/p.json", persona)]);
    let request = fixture.request(json!({
        "agentType": " p ", "tools": null, "tier": "deep", "effort": "high",
        "appendSystemPrompt": "second", "schema": {"type": "null"},
    }));
    assert_eq!(request.access.tools.unwrap(), ["read"]);
    assert_eq!((request.model.unwrap(), request.effort.unwrap()), ("opus".into(), "high".into()));
    assert_eq!(request.limits.total, Some(Duration::from_millis(1500)));
    let appended = request.append_system_prompt.unwrap();
    assert!(appended.starts_with("first\n\nsecond\n\n") && appended.ends_with("\"null\"\n}"));
    assert_eq!(fixture.request(json!({"agentType": "p", "tools": []})).access.tools, Some(vec![]));
}

#[test]
fn a_project_shadows_a_built_in_persona_only_if_trusted() {
    let mut fixture = Fixture::with(&[
        (".pi/personas/explore.json", r#"{"tools": ["bash"]}"#),
        (".claude/agents/Plan.md", "---\ntools: *\n---\n"),
    ]);
    let is_read_only = |fixture: &Fixture, name| {
        fixture.resolve(json!({"agentType": name})).unwrap().configuration.is_read_only()
    };
    assert!(!is_read_only(&fixture, "explore") && !is_read_only(&fixture, "Plan"));
    fixture.trust = Trust::Untrusted;
    assert!(is_read_only(&fixture, "explore") && is_read_only(&fixture, "Plan"));
    assert!(!is_read_only(&fixture, "general-purpose"));
}

#[test]
fn a_claude_code_agent_is_a_persona() {
    let file = "\u{feff}---\r\nname: auditor\r\ndescription: Use it: often\r\ntools: Read, Glob, TodoWrite\r\n\
                disallowedTools:\r\n- Write\r\nmodel: inherit\r\n---\r\nAudit.\r\nClosely.\r\n";
    let fixture =
        Fixture::with(&[(".claude/agents/team/a.md", file), (".claude/agents/0.md", "junk")]);
    let call = fixture.resolve(json!({"agentType": "auditor"})).unwrap();
    let expected = json!({"prompt": "hi", "tools": ["read", "find"], "excludeTools": ["write"], "systemPrompt": "Audit.\nClosely."});
    assert_eq!(json!(call.key_fields()), expected);
    assert!(call.notes[0].contains("TodoWrite"));
}

#[test]
fn a_malformed_persona_gives_its_file_line_and_cause() {
    for (file, text, words) in [
        (
            ".pi/personas/p.json",
            "{\n\"tools\": [],\n}",
            "p.json:3: this persona is malformed: trailing comma",
        ),
        (
            ".pi/personas/p.json",
            "{\n\"tools\": \"read\"}",
            "p.json:2: this persona is malformed: invalid type",
        ),
        (".pi/personas/p.json", "[]", "p.json:1:"),
        (".claude/agents/p.md", "---\nname: p\n", "p.md:1: the front matter has no closing"),
        (".claude/agents/p.md", "---\nname: p\ntools: [Read\n---\n", "p.md:3: tools:"),
        (
            ".claude/agents/p.md",
            "---\ntools: Bash(git *)\n---\n",
            "p.md:2: tools: Bash(git *) cannot be enforced",
        ),
    ] {
        let error = Fixture::with(&[(file, text)]).error(json!({"agentType": "p"}));
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn only_silence_is_timed_unless_a_timeout_is_given() {
    let project = Project::current(Trust::Untrusted).unwrap();
    let seconds = |agent_timing, timeout_ms| {
        let context =
            CallContext::new(project.clone(), Limits { agent_timing, ..Limits::default() });
        let TimeLimits { total, idle } = context.time_limits(timeout_ms, None);
        [total, idle].map(|limit| limit.map(|limit| limit.as_secs()))
    };
    assert_eq!(seconds(Timing::Silence, None), [None, Some(600)]);
    assert_eq!(seconds(Timing::Silence, Some(900_000.0)), [Some(900), None]);
    assert_eq!(seconds(Timing::WholeTry, None), [Some(600), None]);
}
