//! Codex's commands, patches and other items, as calls of the common tools.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agents::program::{list, parse, text};
use crate::agents::recorder::Recorder;

/// By such words Codex takes a command to have been stopped by its sandbox, and may report no item.
const DENIED: [&str; 3] = ["read-only file system", "permission denied", "operation not permitted"];

pub struct Tools {
    cwd: PathBuf,
    /// The model's calls that no item has shown yet, by their ids.
    unshown: HashMap<String, Value>,
    pub started_agents: bool,
}

impl Tools {
    pub fn new(cwd: &Path) -> Self {
        Self { cwd: cwd.into(), unshown: HashMap::new(), started_agents: false }
    }

    pub fn started(&mut self, item: &Value, recorder: &mut Recorder<'_>) {
        self.unshown.remove(text(&item["id"]));
        self.started_agents |=
            matches!(text(&item["type"]), "collabAgentToolCall" | "subAgentActivity");
        for (id, name, arguments) in self.calls_in(item) {
            if !recorder.is_running(&id) {
                recorder.tool_started(&id, name, &arguments);
            }
        }
    }

    pub fn completed(&mut self, item: &Value, recorder: &mut Recorder<'_>) {
        self.started(item, recorder);
        let status = text(&item["status"]);
        let output = match item.get("result").filter(|result| !result.is_null()) {
            Some(result) => result.to_string(),
            None => text(&item["aggregatedOutput"]).into(),
        };
        for (id, name, arguments) in self.calls_in(item) {
            recorder.tool_ended(&id, &output, matches!(status, "failed" | "declined"));
            if status == "declined" || status == "failed" && tells_of_denial(&output) {
                recorder.denied(name, &arguments);
            }
        }
    }

    pub fn called(&mut self, call: &Value) {
        self.unshown.insert(text(&call["call_id"]).into(), call.clone());
    }

    /// Reports a call that got no item, though it may have read or changed files before it failed.
    pub fn answered(&mut self, result: &Value, recorder: &mut Recorder<'_>) {
        let id = text(&result["call_id"]);
        let Some(call) = self.unshown.remove(id) else { return };
        let output = match &result["output"] {
            Value::Array(parts) => parts.iter().map(|part| text(&part["text"])).collect(),
            output => text(output).to_owned(),
        };
        let was_denied = tells_of_denial(&output);
        let (name, arguments) = match (text(&call["name"]), parse(text(&call["arguments"]))) {
            ("exec_command", Some(given)) if was_denied => {
                ("bash", self.command(text(&given["cmd"]), text(&given["workdir"])))
            }
            // A script's commands have items of their own, and any of them may be missing.
            ("exec", _) if was_denied => ("exec", json!({ "script": call["input"] })),
            _ => return,
        };
        recorder.tool_started(id, name, &arguments);
        recorder.tool_ended(id, &output, true);
        if name == "bash" {
            recorder.denied(name, &arguments);
        }
    }

    /// The id, name and arguments of each call. A patch is one for each of its files.
    fn calls_in<'a>(&self, item: &'a Value) -> Vec<(String, &'a str, Value)> {
        let id = text(&item["id"]);
        let (name, arguments) = match text(&item["type"]) {
            "commandExecution" => {
                ("bash", self.command(&script(text(&item["command"])), text(&item["cwd"])))
            }
            "fileChange" => {
                return list(&item["changes"]).iter().flat_map(|it| edits(id, it)).collect();
            }
            "imageView" => ("read", json!({ "path": item["path"] })),
            "webSearch" => ("web_search", json!({ "query": item["query"] })),
            "mcpToolCall" | "dynamicToolCall" => {
                // Its own name could pass for one of the common tools.
                (
                    "mcp",
                    json!({ "server": item["server"], "tool": item["tool"], "arguments": item["arguments"] }),
                )
            }
            "collabAgentToolCall" => (text(&item["tool"]), json!({ "prompt": item["prompt"] })),
            "imageGeneration" => ("image_generation", json!({})),
            _ => return Vec::new(),
        };
        vec![(id.into(), name, arguments)]
    }

    fn command(&self, script: &str, folder: &str) -> Value {
        if self.cwd.join(folder) == self.cwd {
            return json!({ "command": script });
        }
        json!({ "command": format!("cd {} && {script}", shell_words::quote(folder)) })
    }
}

fn tells_of_denial(output: &str) -> bool {
    let output = output.to_lowercase();
    DENIED.iter().any(|words| output.contains(words))
}

/// What the model wrote, without the shell that Codex puts around it.
fn script(command: &str) -> String {
    match shell_words::split(command).as_deref() {
        Ok([_, flag, script]) if flag == "-lc" || flag == "-c" => script.clone(),
        _ => command.into(),
    }
}

fn edits(id: &str, change: &Value) -> Vec<(String, &'static str, Value)> {
    let name = if change["kind"]["type"] == "add" { "write" } else { "edit" };
    let paths = [(name, &change["path"]), ("write", &change["kind"]["move_path"])];
    let call = |(name, path): (_, &Value)| {
        let arguments = json!({ "path": path, "diff": change["diff"] });
        Some((format!("{id} {}", path.as_str()?), name, arguments))
    };
    paths.into_iter().filter_map(call).collect()
}
