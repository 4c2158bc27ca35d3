//! `worker`.

use anyhow::Result;

use super::{Exit, Global};
use crate::runtime::remote;

#[derive(clap::Args)]
pub struct Options {
    /// Calls at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    slots: u16,
    /// What runs call this worker [default: the machine's name]
    #[arg(long)]
    name: Option<String>,
}

impl Options {
    pub fn run(self, global: &Global) -> Result<Exit> {
        remote::serve(&global.project()?, self.name, self.slots.into()).map(|()| Exit::Success)
    }
}
