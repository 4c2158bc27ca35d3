use super::{Exit, Global};

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _global: &Global) -> anyhow::Result<Exit> {
        match self {}
    }
}
