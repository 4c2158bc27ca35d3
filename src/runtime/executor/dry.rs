//! The executor of a dry run, which makes its answers up.

use std::path::PathBuf;

use async_trait::async_trait;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{AgentJob, Executor, Job, Reporter};
use crate::engine::protocol::{Activity, Ended};
use crate::model::Question;
use crate::runtime::agent::Answers;
use crate::runtime::ask::question;
use crate::runtime::ended;
use crate::runtime::fetch::Fetched;

pub struct Dry {
    pub answers: Answers,
    pub run_dir: PathBuf,
}

#[async_trait(?Send)]
impl Executor for Dry {
    fn start(&mut self, job: Job, reporter: Reporter, _: CancellationToken) {
        reporter.end(match job {
            Job::Agent(AgentJob { call, record, .. }) => {
                reporter.tell(Activity::Started { may_write: None });
                reporter.tell(Activity::Stopped);
                ended::of_agent(self.answers.agent(&call, record.id, &self.run_dir), *record)
            }
            Job::Bash(call) => ended::of_command(self.answers.bash(&call.command)),
            Job::Fetch(fetch) => Ended::value(json!(Fetched::empty(&fetch.url))),
        });
    }

    fn answer(&mut self, asked: &Question) -> Option<Ended> {
        let answer = self.answers.ask(&asked.text).unwrap_or_else(|| Ok(question::made_up(asked)));
        Some(answer.map_or_else(Ended::thrown, Ended::value))
    }

    async fn shutdown(&mut self) -> Vec<String> {
        let unused = self.answers.unused();
        unused.iter().map(|key| format!("no call matched the answer {key:?}")).collect()
    }
}
