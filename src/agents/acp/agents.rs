//! What the protocol leaves to each agent: its tools' names, and how to narrow them.

use std::path::Path;

use moonflow_graphs::primitives::tools::is_built_in;
use serde_json::{Value, json};

use super::home;
use super::records::{self, ReadEnding, ReadTurns};
use super::spending::UsageCovers;
use crate::agents::AgentError;
use crate::agents::scratch::Scratch;
use crate::model::Access;
use crate::process::Launch;
use crate::project::variable;

pub struct Agent {
    /// Also its name after `acp:`.
    pub program: &'static str,
    pub argument: &'static str,
    pub package: &'static str,
    /// The maker of its models, if there is just one.
    pub provider: Option<&'static str>,
    /// Its own name for a tool, and the common one.
    pub tools: &'static [(&'static str, &'static str)],
    /// Its other tools that reach files or the network, which a narrowed agent loses.
    pub other_tools: &'static str,
    pub context_files: &'static [&'static str],
    /// Those that it needs to reach its model.
    pub variables: &'static str,
    pub totals: UsageCovers,
    pub set_up: fn(&mut Setup<'_>) -> Result<(), AgentError>,
    /// Has a new worker keep its records in a place of its own.
    pub keep_records_in: fn(&Path, &mut Launch),
    pub read_ending: Option<ReadEnding>,
    /// For one that reports too little of its usage, or too late.
    pub read_turns: Option<ReadTurns>,
}

pub struct Setup<'a> {
    pub launch: Launch,
    /// For the agent's state during this run.
    pub folder: &'a Path,
    /// Unless it is taken for a flag, it is chosen through the protocol.
    pub model: Option<String>,
    /// `None` is all of them.
    pub tools: Option<ToolChoice>,
    /// Whether the project's settings, code and context files are loaded.
    pub loads_project: bool,
    pub scratch: &'a Scratch,
}

/// By the agent's own names.
pub struct ToolChoice {
    allowed: Vec<String>,
    denied: Vec<&'static str>,
}

pub static KNOWN: [Agent; 4] = [
    Agent {
        program: "gemini",
        argument: "--acp",
        package: "@google/gemini-cli",
        provider: Some("google"),
        tools: &[
            ("read_file", "read"),
            ("grep_search", "grep"),
            ("glob", "find"),
            ("list_directory", "ls"),
            ("run_shell_command", "bash"),
            ("replace", "edit"),
            ("write_file", "write"),
            ("google_web_search", "web_search"),
            ("web_fetch", "web_fetch"),
        ],
        other_tools: "read_many_files invoke_agent activate_skill enter_plan_mode read_mcp_resource mcp_*",
        context_files: &["GEMINI.md", "AGENTS.md"],
        variables: "GEMINI_* GOOGLE_* CLOUDSDK_*",
        set_up: gemini,
        read_ending: Some(records::gemini::ending),
        ..OTHER
    },
    Agent {
        program: "opencode",
        argument: "acp",
        package: "opencode-ai",
        provider: None,
        // One permission covers its `edit` and `write`.
        tools: &[
            ("read", "read"),
            ("grep", "grep"),
            ("glob", "find"),
            ("bash", "bash"),
            ("edit", "edit"),
            ("edit", "write"),
            ("websearch", "web_search"),
            ("webfetch", "web_fetch"),
        ],
        other_tools: "task skill lsp *_*",
        context_files: &["AGENTS.md", "CLAUDE.md"],
        variables: "OPENCODE_* *_API_KEY *_BASE_URL",
        set_up: opencode,
        keep_records_in: records::opencode::keep_in,
        read_ending: Some(records::opencode::ending),
        read_turns: Some(records::opencode::turns),
        ..OTHER
    },
    Agent {
        program: "copilot",
        argument: "--acp",
        package: "@github/copilot",
        provider: None,
        tools: &[
            ("view", "read"),
            ("grep", "grep"),
            ("rg", "grep"),
            ("glob", "find"),
            ("bash", "bash"),
            ("read_bash", "bash"),
            ("stop_bash", "bash"),
            ("edit", "edit"),
            ("apply_patch", "edit"),
            ("create", "write"),
            ("web_search", "web_search"),
            ("web_fetch", "web_fetch"),
        ],
        other_tools: "",
        context_files: &["AGENTS.md", ".github/copilot-instructions.md", "CLAUDE.md"],
        variables: "COPILOT_* GH_TOKEN GH_HOST GITHUB_TOKEN",
        totals: UsageCovers::Session,
        set_up: copilot,
        read_ending: Some(records::copilot::ending),
        ..OTHER
    },
    Agent {
        program: "qwen",
        argument: "--acp",
        package: "@qwen-code/qwen-code",
        provider: None,
        tools: &[
            ("read_file", "read"),
            ("grep_search", "grep"),
            ("glob", "find"),
            ("list_directory", "ls"),
            ("run_shell_command", "bash"),
            ("edit", "edit"),
            ("notebook_edit", "edit"),
            ("write_file", "write"),
            ("web_search", "web_search"),
            ("web_fetch", "web_fetch"),
        ],
        other_tools: "agent skill monitor tool_call tool_search enter_plan_mode exit_plan_mode mcp__*",
        context_files: &["QWEN.md", "AGENTS.md"],
        variables: "QWEN_* OPENAI_* DASHSCOPE_* BAILIAN_*",
        set_up: qwen,
        keep_records_in: records::qwen::keep_in,
        read_ending: Some(records::qwen::ending),
        ..OTHER
    },
];

/// One that the person's settings name, of which nothing is known.
pub const OTHER: Agent = Agent {
    program: "",
    argument: "",
    package: "",
    provider: None,
    tools: &[],
    other_tools: "",
    context_files: &["AGENTS.md"],
    variables: "*_API_KEY *_BASE_URL",
    totals: UsageCovers::Prompt,
    set_up: |_| Ok(()),
    keep_records_in: |_, _| {},
    read_ending: None,
    read_turns: None,
};

impl Agent {
    /// Its own notices come as if the model had said them.
    pub fn is_notice_of_retry(&self, chunk: &str) -> bool {
        self.program == "copilot" && chunk.starts_with("Info: ") && chunk.ends_with("Retrying...")
    }

    /// Its flag against them has no effect on sessions of the protocol.
    pub fn always_loads_context(&self) -> bool {
        self.program == "copilot"
    }

    /// It may drop a prompt that is cancelled, with all the work on it.
    pub fn forgets_when_cancelled(&self) -> bool {
        matches!(self.program, "gemini" | "qwen")
    }

    pub fn choose_tools(&self, access: &Access) -> ToolChoice {
        let permitted = self.tools.iter().filter(|(_, common)| access.allows(common));
        let listed = access.tools.iter().flatten().filter(|name| !is_built_in(name));
        let allowed: Vec<String> =
            permitted.map(|(own, _)| (*own).into()).chain(listed.cloned()).collect();
        let all = self.tools.iter().map(|(own, _)| *own).chain(self.other_tools.split_whitespace());
        let denied = all.filter(|own| !allowed.iter().any(|it| it == own)).collect();
        ToolChoice { allowed, denied }
    }
}

impl Setup<'_> {
    fn add<const N: usize>(&mut self, words: [&str; N]) {
        self.launch.arguments.extend(words.map(Into::into));
    }

    fn set(&mut self, name: &str, value: &str) {
        self.launch.environment.set.insert(name.into(), value.into());
    }

    fn get(&self, name: &str) -> Option<String> {
        self.launch.environment.set.get(name).cloned().or_else(|| variable(name))
    }

    fn model_as_flag(&mut self) {
        if let Some(model) = self.model.take() {
            self.add(["--model", &model]);
        }
    }
}

fn gemini(setup: &mut Setup<'_>) -> Result<(), AgentError> {
    setup.model_as_flag();
    setup.add(["--approval-mode", "default"]);
    setup.set("GEMINI_CLI_TRUST_WORKSPACE", &setup.loads_project.to_string());
    if let Some(tools) = &setup.tools {
        let rule =
            format!("[[rule]]\ntoolName = {:?}\ndecision = 'deny'\npriority = 999\n", tools.denied);
        let policy = setup.scratch.file_ending(".toml", &rule)?;
        setup.add(["--admin-policy", &policy.to_string_lossy()]);
    }
    let real = setup.get("GEMINI_CLI_HOME").map_or_else(home::usual, Into::into);
    home::mirror(&real, setup.folder, &[".gemini"])?;
    let (real, stand_in) = (real.join(".gemini"), setup.folder.join(".gemini"));
    home::mirror(&real, &stand_in, &["tmp", "history", "projects.json", "extensions"])?;
    let extensions = stand_in.join("extensions");
    home::mirror(&real.join("extensions"), &extensions, &[])?;
    records::gemini::add_extension(&extensions, setup.folder, setup.scratch)?;
    setup.set("GEMINI_CLI_HOME", &setup.folder.to_string_lossy());
    Ok(())
}

fn opencode(setup: &mut Setup<'_>) -> Result<(), AgentError> {
    const SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";
    let given = setup.get(SETTINGS).unwrap_or_else(|| "{}".into());
    let is_table = |value: &Value| value.is_object() || value.is_null();
    let settings = serde_json::from_str::<Value>(&given).ok();
    let settings =
        settings.filter(|it| [it, &it["agent"], &it["experimental"]].into_iter().all(is_table));
    let mut settings = settings
        .ok_or_else(|| AgentError::not_started(format!("{SETTINGS} is not plain JSON settings")))?;
    // A title would cost a request, and a refused tool would otherwise end the work.
    settings["agent"]["title"] = json!({ "disable": true });
    settings["experimental"]["continue_loop_on_deny"] = true.into();
    if let Some(tools) = &setup.tools {
        let permission: Value = tools.denied.iter().map(|name| (*name, "deny")).collect();
        settings["agent"]["moonflow"] = json!({ "mode": "primary", "permission": permission });
        settings["default_agent"] = "moonflow".into();
    }
    setup.set(SETTINGS, &settings.to_string());
    if !setup.loads_project {
        setup.set("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
    }
    Ok(())
}

fn copilot(setup: &mut Setup<'_>) -> Result<(), AgentError> {
    setup.model_as_flag();
    setup.add(["--no-ask-user", "--no-auto-update"]);
    if let Some(tools) = &setup.tools {
        // An empty list would mean all of them.
        let allowed =
            if tools.allowed.is_empty() { "none".into() } else { tools.allowed.join(",") };
        setup.add(["--available-tools", &allowed]);
    }
    let real = setup.get("COPILOT_HOME").map_or_else(|| home::usual().join(".copilot"), Into::into);
    home::mirror(&real, setup.folder, &["session-state", "session-store.db"])?;
    setup.set("COPILOT_HOME", &setup.folder.to_string_lossy());
    Ok(())
}

fn qwen(setup: &mut Setup<'_>) -> Result<(), AgentError> {
    setup.model_as_flag();
    setup.add(["--approval-mode", "default", "--chat-recording=false"]);
    if let Some(tools) = &setup.tools {
        setup.add(["--exclude-tools", &tools.denied.join(",")]);
    }
    if !setup.loads_project {
        setup.add(["--safe-mode"]);
    }
    Ok(())
}
