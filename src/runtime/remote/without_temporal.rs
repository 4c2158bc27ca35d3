//! Stands where `temporal.rs` does in a build without the `remote` feature.

use std::sync::Arc;

use anyhow::Result;

use super::Queue;
use super::worker::Worker;
use crate::project::remote_settings::RemoteSettings;

pub enum Server {}

impl Server {
    pub async fn connect(_: &RemoteSettings) -> Result<Self> {
        Err(crate::usage!(
            "this build cannot use other machines: take a release archive, or build with \
             `--features remote`"
        ))
    }

    pub(super) fn into_queue(self) -> Arc<dyn Queue> {
        match self {}
    }

    pub async fn serve(self, _: Worker, _: usize) -> Result<()> {
        match self {}
    }
}
