//! When to try again after a failure that may pass.

use std::time::Duration;

use jiff::Timestamp;

use crate::agents::{AgentError, Cause, Class};

/// Their waits add up to over a minute, which is what most limits count by.
const RATE_LIMIT_RETRIES: u32 = 8;
const FIRST_RATE_LIMIT_WAIT: Duration = Duration::from_millis(250);
/// For a failure that is this call's own, since other calls get through or it is paid for.
const OWN_RETRIES: u32 = 3;
const FIRST_OUTAGE_WAIT: Duration = Duration::from_secs(1);
const LONGEST_OUTAGE_WAIT: Duration = Duration::from_secs(15);
/// A provider that asks for more than this is as good as out of quota.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// The retries of one call.
#[derive(Default)]
pub struct Backoff {
    rate_limits: u32,
    outages: u32,
    /// Failures since other calls were first seen to get through.
    own_failures: u32,
    waited_for_outages: Duration,
}

/// What the rest of the run knows.
#[derive(Clone, Copy)]
pub struct Situation {
    /// Between this call's last two failures, the same model took up and answered another.
    pub others_get_through: bool,
    pub outage_timeout: Option<Duration>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    Wait(Duration),
    /// No call will work before this time, if it is known, or before a person acts.
    Pause {
        until: Option<Timestamp>,
    },
    GiveUp,
}

impl Backoff {
    pub fn after(&mut self, failure: &AgentError, situation: Situation) -> Next {
        self.own_failures += u32::from(situation.others_get_through || self.own_failures > 0);
        let wait = match failure.class() {
            Class::Fail => return Next::GiveUp,
            Class::Pause => return Next::Pause { until: renewal(failure) },
            Class::Retry { after: Some(wait), .. } if wait > LONGEST_WAIT => {
                return Next::Pause { until: renewal(failure) };
            }
            Class::Retry { rate_limit: true, .. } => self.after_rate_limit(),
            Class::Retry { .. } => self.after_outage(failure, situation),
        };
        let Next::Wait(wait) = wait else { return wait };
        // Calls that were refused together should not come back together.
        let wait = wait.max(failure.retry_after.unwrap_or_default());
        Next::Wait(wait.mul_f64(1.0 + fastrand::f64() / 4.0))
    }

    fn after_rate_limit(&mut self) -> Next {
        if self.rate_limits < RATE_LIMIT_RETRIES {
            self.rate_limits += 1;
            Next::Wait(FIRST_RATE_LIMIT_WAIT * 2_u32.pow(self.rate_limits - 1))
        } else if self.own_failures > 0 {
            Next::GiveUp
        } else {
            Next::Pause { until: None }
        }
    }

    fn after_outage(&mut self, failure: &AgentError, situation: Situation) -> Next {
        let is_paid = failure.cause == Cause::CutStream;
        let is_own = self.own_failures > 0 || is_paid;
        if self.outages >= OWN_RETRIES && (is_paid || self.own_failures >= OWN_RETRIES) {
            return Next::GiveUp;
        }
        if !is_own && situation.outage_timeout.is_some_and(|most| self.waited_for_outages >= most) {
            return Next::Pause { until: None };
        }
        let wait = (FIRST_OUTAGE_WAIT * 2_u32.pow(self.outages.min(8))).min(LONGEST_OUTAGE_WAIT);
        self.waited_for_outages += wait.max(failure.retry_after.unwrap_or_default());
        self.outages += 1;
        Next::Wait(wait)
    }

    /// The run has just narrowed, so earlier refusals say nothing about the next try.
    pub fn forgive_rate_limits(&mut self) {
        self.rate_limits = 0;
    }
}

fn renewal(failure: &AgentError) -> Option<Timestamp> {
    if failure.cause == Cause::Credentials {
        return None;
    }
    let asked = || Timestamp::now().checked_add(failure.retry_after?).ok();
    failure.resets_at.or_else(asked)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALONE: Situation =
        Situation { others_get_through: false, outage_timeout: Some(Duration::from_secs(120)) };

    /// The seconds waited in all, and what came then.
    fn course(failure: &AgentError, situation: Situation) -> (u64, Next) {
        let (mut backoff, mut waited) = (Backoff::default(), Duration::ZERO);
        loop {
            match backoff.after(failure, situation) {
                Next::Wait(wait) => waited += wait,
                end => return (waited.as_secs(), end),
            }
        }
    }

    #[test]
    fn a_rate_limit_and_an_outage_are_waited_out_and_then_pause_the_run() {
        for (cause, seconds) in [(Cause::RateLimit, 63..80), (Cause::Unavailable, 120..151)] {
            let (waited, end) = course(&AgentError::new(cause, ""), ALONE);
            assert!(seconds.contains(&waited), "{waited}");
            assert_eq!(end, Next::Pause { until: None });
        }
    }

    #[test]
    fn a_call_that_alone_keeps_failing_fails() {
        let situation = Situation { others_get_through: true, ..ALONE };
        assert!(matches!(
            course(&AgentError::new(Cause::Unavailable, ""), situation),
            (7 | 8, Next::GiveUp)
        ));
    }

    #[test]
    fn the_providers_own_wait_is_kept_or_pauses_the_run() {
        let asking = |seconds| AgentError {
            retry_after: Some(Duration::from_secs(seconds)),
            ..AgentError::new(Cause::RateLimit, "")
        };
        assert!(course(&asking(20), ALONE).0 >= 160);
        assert!(matches!(course(&asking(3600), ALONE), (0, Next::Pause { until: Some(_) })));
    }

    #[test]
    fn a_timeout_is_not_paid_for_again() {
        assert_eq!(course(&AgentError::new(Cause::TimedOut, ""), ALONE), (0, Next::GiveUp));
    }
}
