//! Carries out what another process asks of the run.

use anyhow::{Context, Result, anyhow};
use moonflow_vm::RequestId;

use super::Driver;
use crate::engine::protocol::{Control, Event};
use crate::model::LogKind;
use crate::project::settings::LimitSettings;
use crate::runtime::control::Directive;
use crate::runtime::prepare::limits;
use crate::runtime::work::Work;

impl Driver<'_> {
    /// The sender hears of a success only once the journal has it.
    pub(super) fn take_directives(&mut self) {
        let taken = self.mailbox.as_ref().map(|mailbox| mailbox.take()).unwrap_or_default();
        for (directive, sender) in taken {
            match self.obey(directive) {
                Ok(note) => {
                    self.log(LogKind::Note, note);
                    self.ledger.reply_after_commit(sender);
                }
                Err(refusal) => sender.reply(&Err(format!("{refusal:#}"))),
            }
        }
    }

    /// Gives a line for the log.
    fn obey(&mut self, directive: Directive) -> Result<String> {
        match directive {
            Directive::Pause => {
                self.step(Event::Control(Control::Pause));
                self.executor.stop_agents_between_turns();
                Ok("Pausing, as asked.".into())
            }
            Directive::Skip { agent } => {
                self.live_agent(agent)?;
                self.step(Event::Control(Control::Skip(agent)));
                Ok(format!("Skipping agent {agent}, as asked."))
            }
            Directive::Retry { agent } => {
                self.live_agent(agent)?;
                self.step(Event::Control(Control::Retry(agent)));
                Ok(format!("Starting agent {agent} over, as asked."))
            }
            Directive::Steer { agent, text } => {
                let Some(Work::Agent(call)) = self.work.get(&self.live_agent(agent)?) else {
                    return Err(anyhow!("agent {agent} has not started"));
                };
                let sent = call.inbox().send(&text);
                sent.map_err(|why| anyhow!("the message to agent {agent} was not sent: {why}"))?;
                Ok(format!("Agent {agent} was told: {text}"))
            }
            Directive::Limits { limits, is_from_model } => {
                self.change_limits(limits, is_from_model)
            }
        }
    }

    fn live_agent(&self, number: u32) -> Result<RequestId> {
        self.engine.live_agent(number).with_context(|| format!("agent {number} is not at work"))
    }

    fn change_limits(&mut self, given: LimitSettings, is_from_model: bool) -> Result<String> {
        let limits = limits::changed(self.launch.limits, given, is_from_model)?;
        self.launch.limits = limits;
        self.ledger.change_launch(self.launch.clone());
        self.executor.set_limits(limits);
        self.resolver.set_limits(limits);
        self.script.set_concurrency(limits.concurrency);
        self.step(Event::Control(Control::MaxAgents(limits.max_agents)));
        Ok(format!("The limits are now {limits}."))
    }
}
