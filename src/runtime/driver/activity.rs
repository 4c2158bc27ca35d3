//! What running agents show to people.

use moonflow_vm::RequestId;

use super::Driver;
use crate::engine::protocol::Entry;
use crate::model::format::clip;
use crate::model::{Call, LogKind};
use crate::runtime::executor::News;
use crate::runtime::trace::StepKind;

/// How much of the end of an agent's text is kept, in bytes, and how much of a tool call.
const STREAMED_LENGTH: usize = 4000;
const TOOL_LENGTH: usize = 200;

/// Unmasked, since a secret may arrive in pieces.
#[derive(Default)]
pub struct Streamed {
    text: String,
    tool: Option<String>,
    pub has_changed: bool,
}

impl Driver<'_> {
    pub(super) fn on_news(&mut self, request: RequestId, news: News) {
        let streamed = self.streamed.entry(request).or_default();
        streamed.has_changed = true;
        match news {
            News::Text(text) => {
                streamed.text += &text;
                let excess = streamed.text.len().saturating_sub(STREAMED_LENGTH);
                streamed.text.drain(..streamed.text.ceil_char_boundary(excess));
            }
            News::Tool(tool) => streamed.tool = tool,
            News::Note(note) => self.log(LogKind::Note, note),
            News::Step(mut step) => {
                if let StepKind::Tool { detail, .. } = &mut step.kind {
                    *detail = self.ledger.mask(detail);
                }
                // A trace with a gap is no reason to fail a call.
                self.prepared.order.assignment.keep(&step).ok();
                if let Some((tracer, call)) =
                    self.ledger.tracer.as_mut().zip(self.engine.call(request))
                {
                    tracer.step(call.id, step);
                }
            }
        }
    }

    pub(super) fn show_activity(&mut self) {
        for (request, streamed) in self.streamed.iter_mut().filter(|(_, it)| it.has_changed) {
            streamed.has_changed = false;
            let Some(mut call) = self.engine.call(*request).cloned() else { continue };
            if let Call { agent: Some(agent), .. } = &mut call {
                let tool = streamed.tool.as_ref().map(|tool| self.ledger.mask(tool));
                agent.tool = tool.map(|tool| clip(&tool, TOOL_LENGTH).into());
                agent.streamed = (!streamed.text.is_empty()).then(|| streamed.text.clone());
            }
            self.ledger.add(Entry::Shown(call.into()));
        }
    }
}
