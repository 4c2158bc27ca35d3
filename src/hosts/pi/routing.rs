//! Ultracode: prompt text that has the model weigh a workflow. Nothing here is enforced.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::FollowUp;
use crate::hosts::Host;
use crate::hosts::link::Level;
use crate::project::{Project, read_text, write_atomically};
use crate::usage;

// All of this, with the skills' descriptions, is paid for at every turn. A test keeps it short.

pub const GUIDELINES: [&str; 2] = [
    "Before writing a workflow for dynamic_workflow, read the ultracode skill and the nearest scaffold.",
    "After starting a background run, await its notice; never poll. Resume an interrupted run \
     rather than running it again. Offer to keep a draft that proved useful.",
];

const HEADING: &str = "# Ultracode routing";

const RULES: &str = "\
- Do small tasks directly. Ask only questions that block the work.
- Size a broad task with a cheap probe. Use dynamic_workflow only for exhaustive coverage, \
independent verification, or scale beyond one context.
- Consult the catalog (action scaffold). Run a pattern as it is only if it fits exactly; else \
write a draft, graph it, and start it with explicit limits. Keep workflow-factory for hard designs.
- Audits stay read-only. Log every cap and failure. Sub-workflows go one level deep. Leave web and \
docs lookup on.
- Mention this routing only when it matters.";

const GATE: &str = "\
- Contract Gate: it costs six agents, so skip it for a clear task or a job of under 20 agents. \
Before a larger, vague one, run the built-in contract-gate with input {request} and maxAgents 8. If it asks questions, put them to the user and stop; else route from its \
rewrittenPrompt. Say whether the gate ran, was skipped or blocked.";

const RESEARCH: &str = "\
Research this question. Once it is clear enough, run the complex-research workflow with it as \
`question`. Change no files, cite a source for each claim, and say what could not be established.";

const PREFIXES: [&str; 3] = ["ultracode", "dynamic workflow", "dynamic-workflow"];

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Toggles {
    pub always_on: bool,
    pub contract_gate: bool,
}

impl Default for Toggles {
    fn default() -> Self {
        Self { always_on: true, contract_gate: true }
    }
}

impl Toggles {
    fn file(project: &Project) -> PathBuf {
        project.agent_dir.join("moonflow.json")
    }

    /// A file that cannot be read must not stop Pi; the status line shows what applies.
    pub fn load(project: &Project) -> Self {
        let text = read_text(&Self::file(project)).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }

    pub fn save(self, project: &Project) -> Result<Self> {
        write_atomically(&Self::file(project), format!("{:#}\n", json!(self))).map(|()| self)
    }

    /// For the status line and the editor's border.
    pub fn display(self) -> Value {
        json!({
            "mode": if self.always_on { "uc:auto" } else { "uc:off" },
            "contract": if self.contract_gate { "cg:on" } else { "cg:off" },
            "border": self.always_on.then_some("ultracode auto"),
        })
    }

    fn rules(self) -> String {
        let gate = if self.contract_gate { format!("\n{GATE}") } else { String::new() };
        format!("{HEADING}\n{RULES}{gate}")
    }
}

/// What always-on routing adds to a turn's system prompt. A subagent has its task already.
pub fn standing_rules(prompt: &str, toggles: Toggles) -> Option<String> {
    let is_wanted = toggles.always_on && crate::process::depth() == 0 && !prompt.contains(HEADING);
    is_wanted.then(|| toggles.rules())
}

/// The message for typed text that starts with one of the prefixes.
pub fn rewrite(text: &str, toggles: Toggles) -> Option<String> {
    let text = text.trim_start();
    let is_separator = |c: char| c.is_whitespace() || c == ':' || c == '-';
    let rest = PREFIXES.iter().find_map(|prefix| {
        let (start, rest) = text.split_at_checked(prefix.len())?;
        (start.eq_ignore_ascii_case(prefix) && rest.starts_with(is_separator)).then_some(rest)
    })?;
    let task = rest.trim_start_matches(is_separator).trim_end();
    (!task.is_empty()).then(|| format!("{task}\n\n{}", toggles.rules()))
}

/// `/ultracode`, `/dynamic-workflow` and `/deep-research`.
pub fn task_command(name: &str, task: &str, toggles: Toggles) -> Result<FollowUp> {
    let (noun, lead) = match name {
        "deep-research" => ("question", format!("{RESEARCH}\n\n")),
        _ => ("task", String::new()),
    };
    if task.is_empty() {
        return Err(usage!("Usage: /{name} <{noun}>"));
    }
    Ok(FollowUp::Prompt { text: format!("{lead}{task}\n\n{}", toggles.rules()) })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    AlwaysOn,
    ContractGate,
}

pub fn toggle(host: &Host, switch: Switch, word: &str) -> Result<Option<FollowUp>> {
    let mut toggles = Toggles::load(&host.project);
    let (name, value) = match switch {
        Switch::AlwaysOn => ("Always-on Ultracode routing", &mut toggles.always_on),
        Switch::ContractGate => ("The Contract Gate", &mut toggles.contract_gate),
    };
    let word = match word {
        "" if switch == Switch::AlwaysOn && host.can_ask() => {
            host.link.choose(name, &["on", "off", "status"])?.unwrap_or_default()
        }
        word => word.to_lowercase(),
    };
    let old = *value;
    *value = match word.as_str() {
        "on" | "enable" | "enabled" | "true" | "1" => true,
        "off" | "disable" | "disabled" | "false" | "0" => false,
        "" | "status" => old,
        _ => return Err(usage!("say on, off or status")),
    };
    let new = *value;
    if new != old {
        toggles.save(&host.project)?;
    }
    host.link.notify(Level::Info, &format!("{name} is {}.", if new { "on" } else { "off" }));
    Ok(Some(FollowUp::Toggles { toggles: toggles.display() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_prefix_with_a_task_is_rewritten() {
        let task = |text| Some(rewrite(text, Toggles::default())?.lines().next()?.to_owned());
        for text in ["ultracode audit", " UltraCode: audit", "Dynamic Workflow - audit"] {
            assert_eq!(task(text).as_deref(), Some("audit"), "{text}");
        }
        for text in ["ultracode", "ultracode: ", "ultracoder x", "use ultracode x", "éééééééé x"]
        {
            assert_eq!(task(text), None, "{text}");
        }
    }
}
