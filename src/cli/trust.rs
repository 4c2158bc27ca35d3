//! `moonflow trust`.

use anyhow::Result;

use crate::project::Project;
use crate::project::console::Console;
use crate::usage;

#[derive(clap::Args)]
pub struct Command {
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
}

impl Command {
    pub fn perform(self, project: &Project, console: &mut dyn Console) -> Result<()> {
        let root = project.cwd.display();
        if !project.is_used() {
            return Err(usage!("{root} is ignored, because of --untrusted or a no given to Pi"));
        }
        if !self.revoke {
            project.record_consent()?;
            return console.show(&format!(
                "{root} is trusted. It may now replace built-in workflows, raise your limits, and have its agent extensions and hooks loaded."
            ));
        }
        project.withdraw_consent()?;
        console.show(&match project.has_consent() {
            true => {
                format!("{root} is still trusted, because you said so in Pi. Change that there.")
            }
            false => format!("{root} is no longer trusted."),
        })
    }
}
