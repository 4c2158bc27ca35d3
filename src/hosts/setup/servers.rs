//! The server's entry in each agent's configuration. Everything else there stays as it is,
//! including whatever the user has added to that entry.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::NAME;

/// Codex gives up on a tool after a minute, unless told otherwise.
const CODEX_TOOL_TIMEOUT_SECONDS: i64 = 24 * 3600;

/// Codex hides from a server every variable that is not listed. Without the depth, a subagent
/// could start workflows without end.
const CODEX_VARIABLES: &str = "\
    PI_DYNAMIC_WORKFLOWS_DEPTH PI_DYNAMIC_WORKFLOWS_MAX_DEPTH MOONFLOW_OWNER \
    MOONFLOW_BACKEND MOONFLOW_MODEL MOONFLOW_EFFORT MOONFLOW_PI_PROGRAM MOONFLOW_PERSONA_DIRS \
    XDG_CONFIG_HOME XDG_STATE_HOME PI_CODING_AGENT_DIR CLAUDE_CONFIG_DIR CODEX_HOME \
    CODEX_API_KEY OPENAI_API_KEY OPENAI_BASE_URL \
    ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL CLAUDE_CODE_OAUTH_TOKEN \
    GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GEMINI_BASE_URL \
    OPENROUTER_API_KEY OPENROUTER_BASE_URL OLLAMA_BASE_URL \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS";

/// Only the text of `mcpServers` is replaced. The file also holds Claude Code's history, in which
/// a string may be cut in the middle of a character.
pub fn claude(text: &str, program: Option<&str>) -> Result<String> {
    if text.trim().is_empty() {
        return program.map_or_else(|| Ok(text.to_owned()), |_| claude("{}\n", program));
    }
    let fields: HashMap<String, &RawValue> = serde_json::from_str(text)?;
    let written = fields.get("mcpServers").map(|servers| servers.get());
    let old: Map<String, Value> =
        serde_json::from_str(written.unwrap_or("{}")).context("mcpServers is not an object")?;
    let mut new = old.clone();
    if let Some(program) = program {
        let entry = new.entry(NAME).or_insert_with(|| json!({})).as_object_mut();
        let entry = entry.with_context(|| format!("mcpServers.{NAME} is not an object"))?;
        let fields =
            [("type", json!("stdio")), ("command", json!(program)), ("args", json!(["mcp"]))];
        entry.extend(fields.map(|(name, value)| (name.to_owned(), value)));
    } else {
        new.shift_remove(NAME);
    }
    if new == old {
        return Ok(text.to_owned());
    }
    let servers = format!("{:#}", Value::Object(new)).replace('\n', "\n  ");
    let Some(written) = written else {
        let end = if fields.is_empty() { "\n" } else { "," };
        return Ok(text.replacen('{', &format!("{{\n  \"mcpServers\": {servers}{end}"), 1));
    };
    let start = written.as_ptr().addr() - text.as_ptr().addr();
    Ok([&text[..start], &servers, &text[start + written.len()..]].concat())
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
        let timeout = entry.entry("tool_timeout_sec").or_insert(value(CODEX_TOOL_TIMEOUT_SECONDS));
        let seconds = timeout.as_integer().or(timeout.as_float().map(|it| it as i64)).unwrap_or(60);
        let patience = format!("--patience={}s", (seconds - seconds / 6).max(1));
        entry.insert("args", value(Array::from_iter(["mcp", &patience])));
        // `codex exec` has nobody to ask, and refuses a tool that is not approved.
        entry.entry("default_tools_approval_mode").or_insert(value("approve"));
        let listed = entry.entry("env_vars").or_insert(value(Array::new())).as_array_mut();
        let listed =
            listed.with_context(|| format!("mcp_servers.{NAME}.env_vars is not a list"))?;
        for name in CODEX_VARIABLES.split_whitespace() {
            if !listed.iter().any(|it| it.as_str() == Some(name)) {
                listed.push(name);
            }
        }
    } else if servers.remove(NAME).is_none() {
        return Ok(text.to_owned());
    }
    Ok(document.to_string())
}
