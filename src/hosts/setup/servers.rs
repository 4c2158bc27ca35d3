//! The server's entry in each agent's configuration. Everything else there stays as it is,
//! including whatever the user has added to that entry.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::NAME;

/// Codex gives up on a tool after a minute, unless told otherwise.
const CODEX_TOOL_TIMEOUT_SECONDS: i64 = 24 * 3600;

/// Codex hides from a server every variable that is not listed. Without the depth, a subagent
/// could start workflows without end.
const CODEX_VARIABLES: [&str; 12] = [
    "PI_DYNAMIC_WORKFLOWS_DEPTH",
    "PI_DYNAMIC_WORKFLOWS_MAX_DEPTH",
    "PI_CODING_AGENT_DIR",
    "MOONFLOW_BACKEND",
    "MOONFLOW_MODEL",
    "MOONFLOW_EFFORT",
    "XDG_CONFIG_HOME",
    "CODEX_HOME",
    "CODEX_API_KEY",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
];

pub fn claude(text: &str, program: Option<&str>) -> Result<String> {
    let old: Map<String, Value> =
        serde_json::from_str(if text.trim().is_empty() { "{}" } else { text })?;
    let mut new = old.clone();
    if let Some(program) = program {
        let entry = object(object(&mut new, "mcpServers")?, NAME)?;
        let fields =
            [("type", json!("stdio")), ("command", json!(program)), ("args", json!(["mcp"]))];
        entry.extend(fields.map(|(name, value)| (name.to_owned(), value)));
    } else if let Some(Value::Object(servers)) = new.get_mut("mcpServers") {
        servers.shift_remove(NAME);
    }
    Ok(if new == old { text.to_owned() } else { format!("{:#}\n", Value::Object(new)) })
}

fn object<'a>(parent: &'a mut Map<String, Value>, key: &str) -> Result<&'a mut Map<String, Value>> {
    let child = parent.entry(key).or_insert_with(|| json!({}));
    child.as_object_mut().with_context(|| format!("{key} is not an object"))
}

pub fn codex(text: &str, program: Option<&str>) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let mut headless = Table::new();
    headless.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(headless));
    let is_inline = servers.is_inline_table();
    let servers = servers.as_table_like_mut().context("mcp_servers is not a table")?;
    if let Some(program) = program {
        let empty =
            if is_inline { value(toml_edit::InlineTable::new()) } else { toml_edit::table() };
        let entry = servers.entry(NAME).or_insert(empty).as_table_like_mut();
        let entry = entry.with_context(|| format!("mcp_servers.{NAME} is not a table"))?;
        entry.insert("command", value(program));
        entry.insert("args", value(Array::from_iter(["mcp"])));
        entry.entry("tool_timeout_sec").or_insert(value(CODEX_TOOL_TIMEOUT_SECONDS));
        entry.entry("env_vars").or_insert(value(Array::from_iter(CODEX_VARIABLES)));
    } else if servers.remove(NAME).is_none() {
        return Ok(text.to_owned());
    }
    Ok(document.to_string())
}
