//! What running agents are doing.

use super::Driver;
use crate::model::format::clip;
use crate::model::{CallState, LogKind};
use crate::runtime::world::News;

/// How much of the end of an agent's text is kept, in bytes, and how much of a tool call.
const STREAMED_LENGTH: usize = 4000;
const TOOL_LENGTH: usize = 200;

/// Unmasked, since a secret may arrive in pieces.
#[derive(Default)]
pub struct Activity {
    streamed: String,
    tool: Option<String>,
    has_changed: bool,
}

impl Driver<'_> {
    pub(super) fn on_news(&mut self, id: u32, news: News) {
        let Some(open) = self.open.get_mut(&id) else { return };
        let (call, activity, totals) =
            (&mut open.call, &mut open.activity, &mut self.parts.ledger.totals);
        activity.has_changed = true;
        match news {
            News::Started => {
                *activity = Activity::default();
                totals.parallel_agents += 1;
                totals.peak_parallel_agents =
                    totals.peak_parallel_agents.max(totals.parallel_agents);
                if call.started_at.is_none() {
                    totals.agent_count += 1;
                    (call.state, call.started_at) = (CallState::Running, Some(self.clock.now_ms()));
                    self.parts.ledger.show(call);
                }
            }
            News::Stopped => totals.parallel_agents -= 1,
            News::Text(text) => {
                activity.streamed += &text;
                let excess = activity.streamed.len().saturating_sub(STREAMED_LENGTH);
                activity.streamed.drain(..activity.streamed.ceil_char_boundary(excess));
            }
            News::Tool(tool) => activity.tool = tool,
            // Should a crash cut it off, this is all that a resume knows of what it did. A first
            // attempt has no older records to put out of date.
            News::MayEdit if call.attempt > call.journal.may_have_edited_in.max(1) => {
                call.journal.may_have_edited_in = call.attempt;
                self.parts.ledger.keep(call);
                self.parts.ledger.hurry();
            }
            News::MayEdit => {}
            News::Usage(usage) => call.agent.iter_mut().for_each(|agent| agent.usage = usage),
            News::Note(note) => self.log(LogKind::Note, &note),
        }
    }

    pub(super) fn show_activity(&mut self) {
        let secrets = &self.parts.secrets;
        for open in self.open.values_mut().filter(|open| open.activity.has_changed) {
            let activity = &mut open.activity;
            activity.has_changed = false;
            if let Some(agent) = &mut open.call.agent {
                agent.tool = activity
                    .tool
                    .as_ref()
                    .map(|tool| clip(&secrets.mask(tool), TOOL_LENGTH).into());
                agent.streamed = Some(secrets.mask(&activity.streamed).into_owned())
                    .filter(|text| !text.is_empty());
            }
            self.parts.ledger.show(&open.call);
        }
    }
}
