//! A request to the mock, and its parts whatever the protocol.

use std::collections::HashMap;
use std::io::BufRead;

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Other,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub protocol: Protocol,
    pub path: String,
    /// By names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Value,
}

impl Request {
    pub fn read(reader: &mut impl BufRead) -> Option<Self> {
        let mut head = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first_line = head.next()?;
        let path = first_line.split([' ', '?']).nth(1)?.to_owned();
        let headers: HashMap<String, String> = head
            .filter_map(|line| {
                line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()))
            })
            .collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |it| it.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let protocol = match path.rsplit(['/', ':']).next()? {
            _ if body.is_empty() => Protocol::Other,
            "completions" => Protocol::Chat,
            "responses" => Protocol::Responses,
            "messages" => Protocol::Anthropic,
            "streamGenerateContent" => Protocol::Gemini,
            _ => Protocol::Other,
        };
        Some(Self {
            protocol,
            path,
            headers,
            body: serde_json::from_slice(&body).unwrap_or_default(),
        })
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_else(|| self.path.rsplit(['/', ':']).nth(1).unwrap())
    }

    /// The last words of the user.
    pub fn prompt(&self) -> String {
        let from_user = self.messages().iter().filter(|message| message["role"] == "user");
        let parts = from_user
            .flat_map(|message| texts(message.get("parts").unwrap_or(&message["content"])));
        parts.last().unwrap_or_default().into()
    }

    /// Whether any string in the request holds this text.
    pub fn mentions(&self, text: &str) -> bool {
        descendants(&self.body)
            .iter()
            .any(|value| value.as_str().is_some_and(|it| it.contains(text)))
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        let additional = self.messages().iter().map(|message| &message["tools"]);
        [&self.body["tools"]].into_iter().chain(additional).flat_map(tool_names).collect()
    }

    /// What the tools called so far gave, oldest first.
    pub fn tool_results(&self) -> Vec<String> {
        let values = self.messages().iter().flat_map(descendants);
        let results = values.filter_map(|value| match value["type"].as_str() {
            Some("tool_result") => Some(texts(&value["content"]).concat()),
            Some("function_call_output" | "custom_tool_call_output") => {
                Some(texts(&value["output"]).concat())
            }
            _ if value["role"] == "tool" => Some(texts(&value["content"]).concat()),
            _ => value.get("functionResponse").map(|call| call["response"].to_string()),
        });
        results.collect()
    }

    pub fn messages(&self) -> &[Value] {
        let list =
            ["messages", "input", "contents"].iter().find_map(|key| self.body[key].as_array());
        list.map_or(&[], Vec::as_slice)
    }
}

fn texts(content: &Value) -> Vec<&str> {
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        text => Vec::from_iter(text.as_str()),
    }
}

fn tool_names(tools: &Value) -> Vec<&str> {
    let tools = tools.as_array().into_iter().flatten();
    let names =
        tools.flat_map(|tool| match tool.get("functionDeclarations").or(tool.get("tools")) {
            Some(group) => tool_names(group),
            None => Vec::from_iter(
                tool.get("function").unwrap_or(tool).get("name").unwrap_or(&tool["type"]).as_str(),
            ),
        });
    names.collect()
}

pub(super) fn descendants(value: &Value) -> Vec<&Value> {
    let children: Vec<&Value> = match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(members) => members.values().collect(),
        _ => Vec::new(),
    };
    [value].into_iter().chain(children.into_iter().flat_map(descendants)).collect()
}
