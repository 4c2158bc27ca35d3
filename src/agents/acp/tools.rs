//! An agent's tool calls, as calls of the common tools.

use serde_json::{Map, Value, json};

use super::agents::Agent;
use crate::agents::program::{list, text};

/// All that has been said of one call so far. Its details come a few at a time.
#[derive(Default)]
pub struct ToolCall {
    fields: Value,
    /// The agent's own name for the tool, and the common one.
    known_as: Option<(&'static str, &'static str)>,
    pub has_started: bool,
    pub was_refused: bool,
}

impl ToolCall {
    pub fn update(&mut self, news: &Value, agent: &Agent) {
        let is_blank =
            |value: &Value| value.is_null() || *value == json!([]) || *value == json!({});
        for (key, value) in news.as_object().into_iter().flatten().filter(|it| !is_blank(it.1)) {
            self.fields[key] = value.clone();
        }
        // The protocol has no field for the name, so agents leave it in other places.
        let in_id = text(&news["toolCallId"]).split("__").next().unwrap_or_default();
        let is_first_title =
            |name: &str| !self.has_started && news["status"] == "pending" && news["title"] == name;
        let is_named =
            |name: &str| news["_meta"]["toolName"] == name || in_id == name || is_first_title(name);
        self.known_as =
            self.known_as.or_else(|| agent.tools.iter().copied().find(|(own, _)| is_named(own)));
    }

    pub fn status(&self) -> &str {
        text(&self.fields["status"])
    }

    pub fn name(&self) -> &'static str {
        match (text(&self.fields["kind"]), self.known_as) {
            ("execute", _) => "bash",
            ("edit", Some((_, "write"))) => "write",
            ("edit", _) if self.fields["rawInput"].get("content").is_some() => "write",
            ("edit", _) if self.fields["rawInput"].get("file_text").is_some() => "write",
            ("edit" | "delete" | "move", _) => "edit",
            ("read" | "search" | "fetch", Some((_, common))) => common,
            ("read", None) if self.fields["rawInput"].get("pattern").is_none() => "read",
            ("read" | "search", None) => "search",
            ("fetch", None) => "web_fetch",
            _ => "other",
        }
    }

    /// One for each file that it names.
    pub fn arguments(&self) -> Vec<Value> {
        let mut given: Map<_, _> = self.fields["rawInput"].as_object().cloned().unwrap_or_default();
        let title = &self.fields["title"];
        match self.name() {
            "bash" => _ = given.entry("command").or_insert_with(|| title.clone()),
            "ls" => _ = given.entry("path").or_insert_with(|| title.clone()),
            "read" | "edit" | "write" => {
                let places =
                    list(&self.fields["locations"]).iter().chain(list(&self.fields["content"]));
                let mut paths: Vec<_> = places.filter_map(|place| place["path"].as_str()).collect();
                paths.sort_unstable();
                paths.dedup();
                let with_path = |path: &&str| {
                    let mut arguments = given.clone();
                    arguments.insert("path".into(), (*path).into());
                    Value::from(arguments)
                };
                if !paths.is_empty() {
                    return paths.iter().map(with_path).collect();
                }
            }
            _ => _ = given.entry("title").or_insert_with(|| title.clone()),
        }
        vec![given.into()]
    }

    pub fn output(&self) -> String {
        let blocks = list(&self.fields["content"]).iter();
        let shown: String = blocks.map(|block| text(&block["content"]["text"])).collect();
        match self.fields.get("rawOutput") {
            Some(raw) if shown.is_empty() => raw.to_string(),
            _ => shown,
        }
    }
}
