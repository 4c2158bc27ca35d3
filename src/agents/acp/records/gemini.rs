//! Gemini CLI records no reasons for stopping, so hooks write them down. They come as an
//! extension, since a folder that is not trusted turns off the hooks in its settings.

use std::fs;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Ending, Records};
use crate::agents::acp::home;
use crate::agents::scratch::Scratch;

const REASONS: &str = "reasons";
// Whatever a hook prints is taken for its verdict.
const BEFORE_REQUEST: &str = r#"exec 2>&-; : >"$MOONFLOW_REASONS"/$GEMINI_SESSION_ID"#;
const AFTER_PIECE: &str =
    r#"exec 2>&-; grep -o '"finishReason":"[A-Z_]*' >>"$MOONFLOW_REASONS"/$GEMINI_SESSION_ID; :"#;

pub fn add_extension(extensions: &Path, folder: &Path, scratch: &Scratch) -> io::Result<()> {
    let reasons = folder.join(REASONS);
    crate::project::private::create_dir(&reasons)?;
    let env = json!({ "MOONFLOW_REASONS": reasons.to_string_lossy() });
    let hook =
        |command| json!([{ "hooks": [{ "type": "command", "command": command, "env": env }] }]);
    let hooks = json!({ "BeforeModel": hook(BEFORE_REQUEST), "AfterModel": hook(AFTER_PIECE) });
    for (name, content) in [
        ("hooks/hooks.json", json!({ "hooks": hooks })),
        ("gemini-extension.json", json!({ "name": "moonflow-reasons", "version": "1.0.0" })),
    ] {
        let place = extensions.join("moonflow-reasons").join(name);
        home::link(&scratch.file(&content.to_string())?, &place)?;
    }
    Ok(())
}

pub fn ending(records: &Records) -> Result<Ending> {
    let found = fs::read_to_string(records.folder.join(REASONS).join(&records.session))
        .ok()
        .context("Gemini CLI ran no hook, so see that its settings allow extensions and hooks")?;
    Ok(match found.trim_end().rsplit_once('"') {
        Some((_, reason)) => Ending::AsStreamed.if_whole(reason),
        None => Ending::cut(),
    })
}
