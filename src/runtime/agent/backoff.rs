//! When to try again after a failure that may pass.

use std::time::Duration;

use crate::agents::{Class, Failure};

/// Their waits add up to over a minute, which is what most limits count by.
const RATE_LIMIT_RETRIES: u32 = 8;
const FIRST_RATE_LIMIT_WAIT: Duration = Duration::from_millis(250);
const OUTAGE_RETRIES: u32 = 3;
const FIRST_OUTAGE_WAIT: Duration = Duration::from_secs(1);
/// A provider that asks for more than this is as good as out of quota.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// The retries of one call.
#[derive(Default)]
pub struct Backoff {
    rate_limits: u32,
    outages: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    Wait(Duration),
    Pause,
    GiveUp,
}

impl Backoff {
    pub fn after(&mut self, failure: &Failure) -> Next {
        let (asked, (count, most, first)) = match failure.class() {
            Class::Fail => return Next::GiveUp,
            Class::Pause => return Next::Pause,
            Class::Retry { after: Some(wait), .. } if wait > LONGEST_WAIT => return Next::Pause,
            Class::Retry { after, rate_limit: true } => {
                (after, (&mut self.rate_limits, RATE_LIMIT_RETRIES, FIRST_RATE_LIMIT_WAIT))
            }
            Class::Retry { after, .. } => {
                (after, (&mut self.outages, OUTAGE_RETRIES, FIRST_OUTAGE_WAIT))
            }
        };
        if *count == most {
            return Next::GiveUp;
        }
        let wait = (first * 2_u32.pow(*count)).max(asked.unwrap_or_default());
        *count += 1;
        // Calls that were refused together should not come back together.
        Next::Wait(wait.mul_f64(1.0 + fastrand::f64() / 4.0))
    }

    /// The run has just narrowed, so earlier refusals say nothing about the next try.
    pub fn forgive_rate_limits(&mut self) {
        self.rate_limits = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::Cause;

    fn waits(failure: &Failure) -> Vec<Duration> {
        let mut backoff = Backoff::default();
        std::iter::from_fn(|| match backoff.after(failure) {
            Next::Wait(wait) => Some(wait),
            Next::Pause | Next::GiveUp => None,
        })
        .collect()
    }

    #[test]
    fn a_rate_limit_is_waited_out_for_a_minute() {
        let waits = waits(&Failure::new(Cause::RateLimit, ""));
        assert!(waits.is_sorted() && waits.iter().sum::<Duration>().as_secs() > 60);
    }

    #[test]
    fn the_providers_own_wait_is_kept_or_pauses_the_run() {
        let asking = |seconds| Failure {
            retry_after: Some(Duration::from_secs(seconds)),
            ..Failure::new(Cause::RateLimit, "")
        };
        assert!(waits(&asking(20))[0].as_secs() >= 20);
        assert_eq!(Backoff::default().after(&asking(3600)), Next::Pause);
    }

    #[test]
    fn a_timeout_is_not_paid_for_again() {
        assert_eq!(waits(&Failure::new(Cause::TimedOut, "")), []);
    }
}
