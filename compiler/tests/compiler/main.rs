#![allow(clippy::unwrap_used, clippy::panic, reason = "the helpers of tests may fail as tests do")]

mod accepted;
mod diagnostics;
mod limits;
mod lowering;
mod refusals;

use std::sync::Arc;

use moonflow_compiler::{Checked, Launch, Reference, SubWorkflow, Surroundings, compile};
use moonflow_graphs::plan::Dialect;
use moonflow_graphs::primitives::restrictions::{Options, Refusal};

/// A project with a few sub-workflows and one persona. The workflow under test is `main`.
struct Project;

impl Surroundings for Project {
    fn workflow(&self, reference: Reference) -> SubWorkflow {
        let name = reference.text();
        let source = match name {
            "main" => return SubWorkflow::Caller,
            "leaf" | "lib/leaf.js" => "return await agent('a');",
            "broken" => "\nreturn (;",
            "mistaken" => "log(1);\nreturn await agnet('a');",
            "guarded" => "if (await ask('a')) return await agent('a', { agentType: 'nope' });",
            "always" => "log('a');\nreturn await workflow('leaf');",
            "always-in-helper" => "const go = () => workflow('leaf');\nexport default () => go();",
            "sometimes" => "if (!args.deep) return 1;\nreturn await workflow('leaf');",
            "catching" => "return await workflow('leaf').catch(() => null);",
            _ => return SubWorkflow::Missing(format!("there is no workflow named {name}")),
        };
        let compiled = compile(&format!("{name}.js"), source).map(Arc::new);
        compiled.map_or_else(SubWorkflow::Broken, SubWorkflow::Found)
    }

    fn persona(&self, name: &str) -> Result<Options, Refusal> {
        if ["auditor", "explore", "general-purpose", "plan"].contains(&&*name.to_lowercase()) {
            return Ok(Options::new());
        }
        let (message, help) = (format!("there is no persona `{name}`"), "use `auditor`".into());
        Err(Refusal { message, help, meant: None })
    }

    fn dialect(&self) -> Dialect {
        Dialect::Pi
    }

    fn holds(&self, path: &str) -> bool {
        !path.starts_with('/')
    }
}

fn check(source: &str) -> Checked {
    let input = serde_json::json!({ "rounds": "three" });
    let launch = Launch { input: Some(&input), max_agents: Some(64) };
    moonflow_compiler::check("main.js", source, launch, &Project)
}

fn rendered(checked: &Checked) -> String {
    checked.diagnostics.iter().map(|diagnostic| format!("{diagnostic}\n")).collect()
}
