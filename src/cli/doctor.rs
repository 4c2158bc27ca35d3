use super::{Exit, Global};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Ends a run's processes if the run dies. Runs start it themselves
    #[command(hide = true)]
    Guardian { run_mark: String },
}

impl Command {
    pub fn run(self, _global: &Global) -> anyhow::Result<Exit> {
        match self {
            Self::Guardian { run_mark } => crate::agents::stand_guard(&run_mark)?,
        }
        Ok(Exit::Success)
    }
}
