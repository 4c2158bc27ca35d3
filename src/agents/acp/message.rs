//! The first message of a call. The protocol has no system prompt, and no way to give an agent
//! a conversation from elsewhere, so both go before the prompt as text.

use serde_json::{Value, json};

use crate::agents::program::text;

/// What the session keeps of one step.
pub fn step(kind: &str, text: &str) -> Value {
    json!({ "kind": kind, "text": text })
}

pub fn blocks(instructions: &[String], earlier: &[Value], prompt: &str) -> Value {
    let mut texts = Vec::new();
    if !instructions.is_empty() {
        texts.push(format!("<instructions>\n{}\n</instructions>\n\n", instructions.join("\n\n")));
    }
    if !earlier.is_empty() {
        let show = |step: &Value| {
            format!("<{0}>\n{1}\n</{0}>\n", text(&step["kind"]), text(&step["text"]))
        };
        let steps: String = earlier.iter().map(show).collect();
        texts.push(format!("<earlier-conversation>\n{steps}</earlier-conversation>\n\n"));
    }
    // Agents take a leading `/` or `$` for a command. They trim spaces first, but not one of zero width.
    let is_command = texts.is_empty() && prompt.trim_start().starts_with(['/', '$']);
    texts.push(if is_command { format!("\u{200b}{prompt}") } else { prompt.into() });
    texts.iter().map(|text| json!({ "type": "text", "text": text })).collect()
}
