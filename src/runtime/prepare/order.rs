//! The options of an attempt. A field here is at once a flag of the command line and a part of
//! the request that reaches a run's own process.

use moonflow_graphs::primitives::EFFORTS;
use serde::{Deserialize, Serialize};

use crate::engine::Commands;
use crate::model::SandboxLevel;
use crate::project::agent_settings;
use crate::project::sandbox_settings::SandboxSettings;
use crate::project::settings::LimitSettings;
use crate::runtime::Audience;
use crate::runtime::remote::worker::Assignment;

#[derive(Clone, Default, Serialize, Deserialize, clap::Args)]
pub struct Order {
    /// Skip every check but syntax
    #[arg(long = "no-check")]
    pub skips_check: bool,
    /// Run the script on made-up answers: launch, fetch and write nothing
    #[arg(id = "dry_run", long = "dry-run", help_heading = "Dry run")]
    pub is_dry: bool,

    /// Reuse the answers of the workflow's last run where what they read is unchanged
    #[arg(long = "incremental")]
    pub is_incremental: bool,

    /// What runs the agents: pi, claude, codex, api or acp:<name>
    #[arg(long, value_parser = crate::agents::backend_name, help_heading = "Agents")]
    pub backend: Option<String>,
    /// The model of calls that name none
    #[arg(long, help_heading = "Agents")]
    pub model: Option<String>,
    /// The effort of calls that name none
    #[arg(long, value_parser = EFFORTS.to_vec(), help_heading = "Agents")]
    pub effort: Option<String>,
    /// Where agents may write [default: workspace]
    #[arg(long, value_name = "LEVEL", help_heading = "Agents")]
    pub sandbox: Option<SandboxLevel>,
    /// Send agents, and commands that say `remote: true`, to workers on other machines
    #[arg(long = "remote", help_heading = "Agents")]
    pub is_remote: bool,

    #[command(flatten)]
    pub limits: LimitSettings,
    /// When a provider says when its quota is renewed, sleep until then instead of pausing
    #[arg(long = "wait-for-quota", help_heading = "Limits")]
    pub waits_for_quota: bool,

    #[command(flatten)]
    #[serde(skip)]
    pub assignment: Assignment,
    #[arg(skip)]
    pub resume: ResumeOptions,
    /// A model chose the limits.
    #[arg(skip)]
    pub is_from_model: bool,
    #[arg(skip)]
    pub is_background: bool,
    #[arg(skip)]
    pub audience: Audience,
    /// The host session that is told when it ends.
    #[arg(skip)]
    pub owner: Option<String>,
}

// The flags that only `resume` and `fork` have.
#[derive(Clone, Default, Serialize, Deserialize, clap::Args)]
pub struct ResumeOptions {
    /// Hand the script its failed calls again, and do not retry them
    #[arg(long)]
    pub keep_failures: bool,
    /// Where you have undone or contradicted the run's edits, put them back
    #[arg(long, conflicts_with = "redo")]
    pub reapply: bool,
    /// There, start from your version and run the calls that made them again
    #[arg(long)]
    pub redo: bool,
    /// Reuse answers although what they read has changed, and mark the result
    #[arg(long)]
    pub keep_stale: bool,
    /// What to do with the calls that the last pause asked about
    #[arg(long, value_name = "CHOICE")]
    pub commands: Option<Commands>,
}

impl Order {
    /// The topmost layer of the agents' settings.
    pub fn agents(&self) -> agent_settings::Settings {
        agent_settings::Settings {
            backend: self.backend.clone(),
            model: self.model.clone(),
            effort: self.effort.clone(),
            sandbox: SandboxSettings::at(self.sandbox),
            ..agent_settings::Settings::default()
        }
    }
}
