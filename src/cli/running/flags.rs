//! The flags of every command that runs a workflow.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use moonflow_graphs::primitives::EFFORTS;
use nix::unistd::{getpgrp, tcgetpgrp};

use crate::project::settings::LimitSettings;
use crate::project::{agent_settings, terminal};
use crate::runtime::Audience;
use crate::runtime::prepare::Order;

#[derive(clap::Args)]
pub struct Flags {
    /// Print the run's record as JSON
    #[arg(long)]
    pub json: bool,
    /// Skip every check but syntax
    #[arg(long)]
    no_check: bool,
    /// Let questions wait for `moonflow answer`
    #[arg(long)]
    wait_for_answers: bool,

    /// Run the script on made-up answers: launch, fetch and write nothing
    #[arg(long, help_heading = "Dry run")]
    pub dry_run: bool,
    /// Script the answers and failures by label
    #[arg(long, value_name = "FILE", requires = "dry_run", help_heading = "Dry run")]
    pub answers: Option<PathBuf>,
    /// Show each prompt
    #[arg(long, requires = "dry_run", help_heading = "Dry run")]
    pub show_prompts: bool,

    /// What runs the agents: pi, claude, codex or api
    #[arg(long, value_parser = crate::agents::backend_name, help_heading = "Agents")]
    backend: Option<String>,
    /// The model of calls that name none
    #[arg(long, help_heading = "Agents")]
    model: Option<String>,
    /// The effort of calls that name none
    #[arg(long, value_parser = EFFORTS.to_vec(), help_heading = "Agents")]
    effort: Option<String>,

    /// Agents at once, up to 1024 [default: 4]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    concurrency: Option<u32>,
    /// Agents launched in one attempt, up to 100000 [default: 64]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_agents: Option<u32>,
    /// Start no agent once the run has used this many tokens; `none` lifts the limit
    #[arg(long, value_name = "N", value_parser = limit_or(u64::MAX), help_heading = "Limits")]
    max_tokens: Option<u64>,
    /// Start no agent once the run has cost this much; `none` lifts the limit
    #[arg(long, value_name = "USD", value_parser = limit_or(f64::INFINITY), help_heading = "Limits")]
    max_cost: Option<f64>,
    /// For one attempt at the run [default: 60m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = "Limits")]
    timeout: Option<Duration>,
    /// For each agent and command [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = "Limits")]
    agent_timeout: Option<Duration>,

    /// The limits come from a model's tool call, and get its lower ceilings
    #[arg(long, hide = true)]
    model_limits: bool,
    /// The host session that is told when it ends
    #[arg(long, hide = true)]
    owner: Option<String>,
    /// This is the process of a background run
    #[arg(long, hide = true)]
    pub detached: bool,
}

/// Reads a number, or `none` as the one that nothing reaches.
fn limit_or<T: FromStr + Copy>(endless: T) -> impl Fn(&str) -> Result<T, T::Err> + Clone {
    move |text| if text == "none" { Ok(endless) } else { text.parse() }
}

impl Flags {
    pub fn order(&self) -> Order {
        let Self { concurrency, max_agents, max_tokens, max_cost, timeout, agent_timeout, .. } =
            *self;
        Order {
            limits: LimitSettings {
                concurrency,
                max_agents,
                max_tokens,
                max_cost,
                timeout,
                agent_timeout,
            },
            is_from_model: self.model_limits,
            agents: agent_settings::Settings {
                backend: self.backend.clone(),
                model: self.model.clone(),
                effort: self.effort.clone(),
                ..agent_settings::Settings::default()
            },
            skips_check: self.no_check,
            is_dry: self.dry_run,
            is_background: self.detached,
            keep_failures: false,
            audience: self.audience(),
            owner: self.owner.clone(),
        }
    }

    fn audience(&self) -> Audience {
        // A shell's background job would be stopped for reading its terminal.
        let has_terminal =
            terminal::is_interactive() && tcgetpgrp(std::io::stdin()) == Ok(getpgrp());
        match (has_terminal, self.wait_for_answers) {
            (true, _) => Audience::Terminal,
            (false, true) => Audience::Remote,
            (false, false) => Audience::Nobody,
        }
    }
}
