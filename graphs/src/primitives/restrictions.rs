//! Restrictions that are not spelt as the table has them. Each is obeyed or refused, never ignored.
//! The checker, the outline, calls and personas all read them here.

use std::borrow::Cow;
use std::fmt;

use serde_json::{Map, Value};

use super::{OptionType, Primitive, SANDBOXES, tools};
use crate::spelling::{did_you_mean, slips, suggest};

pub type Options = Map<String, Value>;

#[derive(Debug, Clone, Copy)]
enum Meaning {
    /// This option, with the same value.
    Same(&'static str),
    /// Read-only, when it has this value.
    ReadOnlyIf(bool),
    /// Claude Code's `permissionMode`, of which only `plan` restricts.
    PermissionMode,
    Worktree,
    NoTools,
    Unenforceable,
}

/// The words of other runtimes. Case, `_` and `-` count for nothing in them.
const SPELLINGS: &[(&str, Meaning)] = &[
    ("allowedTools", Meaning::Same("tools")),
    ("disallowedTools", Meaning::Same("excludeTools")),
    ("deniedTools", Meaning::Same("excludeTools")),
    ("disabledTools", Meaning::Same("excludeTools")),
    ("blockedTools", Meaning::Same("excludeTools")),
    ("persona", Meaning::Same("agentType")),
    ("subagentType", Meaning::Same("agentType")),
    ("sandboxMode", Meaning::Same("sandbox")),
    ("networkAccess", Meaning::Same("network")),
    ("networkAccessEnabled", Meaning::Same("network")),
    ("allowNetwork", Meaning::Same("network")),
    ("readOnly", Meaning::ReadOnlyIf(true)),
    ("canEdit", Meaning::ReadOnlyIf(false)),
    ("canWrite", Meaning::ReadOnlyIf(false)),
    ("allowEdits", Meaning::ReadOnlyIf(false)),
    ("allowWrite", Meaning::ReadOnlyIf(false)),
    ("writable", Meaning::ReadOnlyIf(false)),
    ("permissionMode", Meaning::PermissionMode),
    ("worktree", Meaning::Worktree),
    ("noTools", Meaning::NoTools),
    ("permission", Meaning::Unenforceable),
    ("permissions", Meaning::Unenforceable),
    ("canUseTool", Meaning::Unenforceable),
];

/// Why a call cannot be made as its author meant.
#[derive(Debug, Clone, PartialEq)]
pub struct Refusal {
    pub message: String,
    pub help: String,
    /// The option that a misspelt name stands for. If that is given too, the name is no slip.
    pub meant: Option<&'static str>,
}

impl Refusal {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into(), meant: None }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.message, self.help)
    }
}

impl std::error::Error for Refusal {}

impl Meaning {
    fn option(self) -> &'static str {
        match self {
            Self::Same(option) => option,
            Self::ReadOnlyIf(_) | Self::PermissionMode | Self::Unenforceable => "sandbox",
            Self::Worktree => "isolation",
            Self::NoTools => "tools",
        }
    }
}

/// The options with each restriction in the table's spelling. Where one is given in two spellings,
/// both hold.
pub fn respelt(primitive: Primitive, given: &Options) -> Result<Cow<'_, Options>, Refusal> {
    let mut translated = Vec::new();
    for (name, value) in given.iter().filter(|(_, value)| !value.is_null()) {
        if *value == false && can_be_switched_off(primitive, name) {
            translated.push((name, "", Value::Null));
            continue;
        }
        match translate(primitive, name, Some(value)) {
            Ok(Some((option, meant))) if option != name || meant != *value => {
                translated.push((name, option, meant));
            }
            Err(refusal) if !refusal.meant.is_some_and(|it| given.contains_key(it)) => {
                return Err(refusal);
            }
            _ => {}
        }
    }
    let mut options = Cow::Borrowed(given);
    for (name, ..) in &translated {
        options.to_mut().remove(*name);
    }
    for (_, option, meant) in translated.into_iter().filter(|(.., meant)| !meant.is_null()) {
        let slot = options.to_mut().entry(option).or_insert(Value::Null);
        *slot = stricter(option, slot.take(), meant);
    }
    Ok(options)
}

/// Whether `false` leaves an option out, as in `model: isHard && "opus"`. For a list of tools or a
/// sandbox it might mean the most access or the least.
pub fn can_be_switched_off(primitive: Primitive, name: &str) -> bool {
    let is_named =
        |kind| matches!(kind, OptionType::String | OptionType::OneOf(_) | OptionType::Schema);
    name != "sandbox" && primitive.option(name).is_some_and(|option| is_named(option.kind))
}

/// Whether an agent can be given an environment variable by this name.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn stricter(option: &str, given: Value, other: Value) -> Value {
    match (option, given, other) {
        (_, Value::Null, other) => other,
        ("tools", Value::Array(mut listed), Value::Array(other)) => {
            let common = |tool: &Value| tool.as_str().map(|it| tools::common_name(it).to_owned());
            listed.retain(|tool| other.iter().any(|it| common(it) == common(tool)));
            listed.into()
        }
        ("excludeTools", Value::Array(given), Value::Array(other)) => {
            [given, other].concat().into()
        }
        (_, _, other) if other == "read-only" || other == false => other,
        (_, given, _) => given,
    }
}

/// The restriction that a name and its value stand for, if any. The value is `None` where only a
/// run can know it, and what it stands for is then null.
pub fn translate(
    primitive: Primitive,
    name: &str,
    value: Option<&Value>,
) -> Result<Option<(&'static str, Value)>, Refusal> {
    let own = primitive.option(name);
    if own.is_some_and(|option| !option.restricts_access) {
        return Ok(None);
    }
    let other = spellings(primitive).find(|(other, _)| slips(name, other) == Some(0));
    let Some(meaning) = other.map(|it| it.1).or(own.map(|it| Meaning::Same(it.name))) else {
        return slip(primitive, name, value).map_or(Ok(None), Err);
    };
    let meant = match (meaning, value) {
        (Meaning::Unenforceable, _) => {
            return Err(Refusal::new(
                format!("`{name}` cannot be enforced"),
                "use `tools`, `excludeTools` or `sandbox`",
            ));
        }
        (_, None | Some(Value::Null)) => Value::Null,
        (Meaning::Same("sandbox"), Some(level)) => sandbox(level)?,
        (Meaning::Same("excludeTools"), Some(Value::Array(names))) => {
            names.iter().map(excluded_tool).collect::<Result<_, _>>()?
        }
        (Meaning::Same(_), Some(value)) => value.clone(),
        (Meaning::PermissionMode, Some(mode)) if mode == "plan" => "read-only".into(),
        (Meaning::ReadOnlyIf(wanted), Some(value)) if *value == wanted => "read-only".into(),
        (Meaning::NoTools, Some(Value::Bool(true))) => Value::Array(Vec::new()),
        (Meaning::Worktree, Some(wanted)) if *wanted != false => "worktree".into(),
        (Meaning::PermissionMode, _) | (_, Some(Value::Bool(_))) => Value::Null,
        _ => {
            return Err(Refusal::new(
                format!("`{name}` is not a boolean"),
                "give `true` or `false`",
            ));
        }
    };
    Ok(Some((meaning.option(), meant)))
}

fn spellings(primitive: Primitive) -> impl Iterator<Item = &'static (&'static str, Meaning)> {
    SPELLINGS.iter().filter(move |(_, meaning)| primitive.option(meaning.option()).is_some())
}

/// The refusal for a near miss that can only have meant a restriction.
fn slip(primitive: Primitive, name: &str, value: Option<&Value>) -> Option<Refusal> {
    let own = primitive.options().filter(|it| it.restricts_access).map(|it| it.name);
    let others = spellings(primitive).map(|(other, _)| *other);
    let is_near = |meant: &&str| {
        let most = if meant.len() > 8 { 2 } else { 1 };
        slips(name, meant).is_some_and(|edits| edits <= most)
    };
    let meant = own.chain(others).find(is_near)?;
    let is_in_capitals = |text: &str| !text.contains(|c: char| c.is_lowercase() || c == '-');
    // Other runtimes' `key` names a call, and is no slip for `keys`.
    let fits = match (meant, value) {
        ("keys", Some(Value::Array(_))) | ("env", Some(Value::Object(_))) => true,
        ("keys", Some(Value::String(text))) => is_in_capitals(text),
        ("keys" | "env", _) | (_, Some(Value::Number(_))) => false,
        _ => true,
    };
    let message = format!("unknown option `{name}`, so this call is not restricted");
    fits.then(|| Refusal { message, help: did_you_mean(meant), meant: Some(meant) })
}

/// Codex's names for the levels are understood too. Its widest restricts nothing.
fn sandbox(level: &Value) -> Result<Value, Refusal> {
    let written = level.as_str().map_or_else(|| level.to_string(), str::to_owned);
    let is_spelt = |known: &str| slips(&written, known) == Some(0);
    match SANDBOXES.iter().find(|known| is_spelt(known)) {
        Some(known) => Ok((*known).into()),
        None if is_spelt("workspace-write") => Ok("workspace".into()),
        None if is_spelt("danger-full-access") || written.is_empty() => Ok(Value::Null),
        None => Err(Refusal::new(
            format!("`{written}` is not a valid `sandbox`"),
            suggest(&written, SANDBOXES.iter().copied()),
        )),
    }
}

/// No back end can exclude just a part of a tool, as `Bash(rm *)` asks, so all of it goes.
fn excluded_tool(entry: &Value) -> Result<Value, Refusal> {
    let Some(tool) = entry.as_str().and_then(|it| it.split('(').next()) else {
        return Ok(entry.clone());
    };
    if tools::is_built_in(tool) || tool.contains('*') {
        return Ok(tool.into());
    }
    let near = tools::names().find(|known| slips(tool, known).is_some_and(|edits| edits <= 1));
    match near.or((tool == "shell").then_some("bash")) {
        Some(meant) => Err(Refusal::new(
            format!("there is no tool `{tool}`, so this excludes nothing"),
            did_you_mean(meant),
        )),
        None => Ok(entry.clone()),
    }
}
