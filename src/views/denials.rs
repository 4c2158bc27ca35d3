//! The uses of tools that a run's agents were refused. Such an agent may still report success.

use serde::Serialize;

use super::Reading;
use super::standing::Standing;
use crate::model::format::{clip, count};
use crate::project::terminal::safe_line;

const MOST_LINES: usize = 10;

#[derive(Serialize)]
pub struct Denial<'a> {
    agent: u32,
    name: &'a str,
    denied: &'a str,
}

impl Reading {
    pub fn denials(&self) -> Vec<Denial<'_>> {
        let mut denials = Vec::new();
        for (call, standing) in self.agents() {
            if standing != Standing::Superseded
                && let Some(agent) = &call.agent
            {
                let denial = |denied| Denial { agent: agent.id, name: &call.label, denied };
                denials.extend(agent.denials.iter().map(String::as_str).map(denial));
            }
        }
        denials
    }

    pub fn denial_lines(&self) -> Vec<String> {
        let denials = self.denials();
        let line = |Denial { agent, name, denied }: &Denial<'_>| {
            safe_line(&format!("Denied to #{agent} {name}: {}", clip(denied, 200)))
        };
        let mut lines: Vec<_> = denials.iter().take(MOST_LINES).map(line).collect();
        if denials.len() > MOST_LINES {
            lines.push(format!("And {}", count(denials.len() - MOST_LINES, "other denial")));
        }
        lines
    }
}
