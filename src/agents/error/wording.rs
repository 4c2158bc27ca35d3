//! What an error's words say, where its codes say too little.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::Cause;

// Phrases are separated by `|` and matched in lower case.
const QUOTA: &str = "insufficient_quota|exceeded your current quota|quota exceeded|quota exhausted|\
    credit balance|insufficient credits|insufficient balance|out of credits|usage limit|\
    usage_limit|billing_error|billing_hard_limit|key limit exceeded|spend cap|spend limit|\
    out of budget|available balance|usagelimiterror|per day|perday";
/// How Claude Code and Codex say that a subscription is spent, or does not cover the call.
const PLAN: &str = "you've hit your|you've reached your|hit your limit|out of usage|\
    out of extra usage|seat type doesn't include|usage allocation has been disabled|\
    requires usage credits|service is disabled for your org|to use codex with your chatgpt plan|\
    plan has ended|subscription has ended|subscription has expired";
/// Google words a limit on the minute just as it does a spent quota.
const BRIEF_LIMIT: &str = "per minute|perminute|per min |not your usage limit";
const DAILY_LIMIT: &str = "per day|perday";
const CREDENTIALS: &str = "invalid api key|invalid_api_key|incorrect api key|invalid x-api-key|\
    api key not valid|api key expired|no api key|authentication_error|authentication_failed|\
    unauthorized|not logged in|authentication required|api key is missing|/login|token has expired|token expired|token has been revoked|\
    token could not be refreshed|organization has been disabled|organization is disabled|\
    organization has disabled|does not have access to claude|account is on hold";
const CERTIFICATE: &str = "invalid peer certificate|self signed certificate|self-signed certificate|\
    unable to verify the first certificate|unable to get local issuer|certificate has expired|\
    certificate verify failed|certificate verification failed|self_signed_cert";
const OVERFLOW: &str = "context_length_exceeded|context length|context window|context size|\
    context limit|prompt is too long|prompt too long|input is too long|maximum prompt length|\
    exceeds the maximum number of tokens|request_too_large|input_too_large|\
    reduce the length of the messages|maximum allowed input length|range of input length|\
    exceeded model token limit|prompt token count of|decoded body exceeds|\
    prompt exceeds max length";
const OUTPUT_LIMIT: &str = "reason: max_output_tokens|output token maximum";
const RATE_LIMIT: &str = "rate limit|rate_limit|too many requests|resource_exhausted|throttl|\
    temporarily limiting requests|rate increased too quickly";
const CUT: &str = "stream ended|stream closed|stream disconnected|terminated|socket hang up|\
    other side closed|premature close|unexpected eof|stream was interrupted|\
    socket connection was closed|stream_truncated|connection closed";
const UNAVAILABLE: &str = "overloaded|high demand|at capacity|server error|server_error|\
    internal error|unavailable|bad gateway|provider returned error|connection error|\
    connection refused|connection reset|econnre|enotfound|eai_again|etimedout|fetch failed|\
    unable to connect|error sending request|network error|timed out|connection lost|\
    upstream connect|upstream request failed|currently busy";

/// An error's text, in lower case.
pub struct Wording(String);

impl Wording {
    pub fn new(message: &str) -> Self {
        Self(message.to_lowercase().replace('’', "'"))
    }

    fn says(&self, phrases: &str) -> bool {
        phrases.split('|').any(|phrase| self.0.contains(phrase))
    }

    /// Providers use one code, and the status 429, for limits that pass and for those that do not.
    pub fn kind_of_limit(&self) -> Cause {
        static NO_ALLOWANCE: Pattern = LazyLock::new(|| pattern(r"limit: 0(?:[^0-9.]|$)"));
        if self.outgrows_allowance() {
            return Cause::ContextOverflow;
        }
        let has_no_allowance = NO_ALLOWANCE.as_ref().is_some_and(|it| it.is_match(&self.0));
        let is_spent = (self.says(QUOTA) || self.says(PLAN)) && !self.says(BRIEF_LIMIT);
        if has_no_allowance || is_spent || self.says(DAILY_LIMIT) {
            Cause::Quota
        } else {
            Cause::RateLimit
        }
    }

    /// One request is larger than all that a minute allows, so no wait would help.
    fn outgrows_allowance(&self) -> bool {
        static SIZES: Pattern = LazyLock::new(|| pattern(r"limit:? (\d+),.*?requested:? (\d+)"));
        let sizes = SIZES.as_ref().and_then(|it| it.captures(&self.0));
        let exceeds = |it: regex::Captures| it[2].parse::<u64>().ok() > it[1].parse().ok();
        self.says("request too large") || sizes.is_some_and(exceeds)
    }

    pub fn cause(&self, status: Option<u16>) -> Cause {
        match status {
            Some(429) => self.kind_of_limit(),
            Some(402) => Cause::Quota,
            _ if self.says(QUOTA) || self.says(PLAN) => self.kind_of_limit(),
            Some(401) => Cause::Credentials,
            _ if self.says(OVERFLOW) => Cause::ContextOverflow,
            Some(413) => Cause::ContextOverflow,
            Some(408 | 500..=599) => Cause::Unavailable,
            _ if self.says(CREDENTIALS) => Cause::Credentials,
            Some(400..=499) => Cause::Provider,
            _ if self.says(CERTIFICATE) => Cause::Certificate,
            _ if self.says(OUTPUT_LIMIT) => Cause::TokenLimit,
            _ if self.says(RATE_LIMIT) => self.kind_of_limit(),
            _ if self.says(CUT) => Cause::CutStream,
            _ if self.says(UNAVAILABLE) => Cause::Unavailable,
            _ => Cause::Provider,
        }
    }

    pub fn status(&self) -> Option<u16> {
        static STATUS: Pattern = LazyLock::new(|| {
            pattern(r"(?:^|status:? |error:? \(?|http )([45][0-9]{2})(?:[^0-9]|$)")
        });
        STATUS.as_ref()?.captures(&self.0)?[1].parse().ok()
    }

    /// The stop reason that an agent program passes on as an error.
    pub fn stop_reason(&self) -> Option<&str> {
        static REASON: Pattern = LazyLock::new(|| {
            pattern(r"(?:finish_reason|stopped with|response returned, reason): (\w+)")
        });
        Some(REASON.as_ref()?.captures(&self.0)?.get(1)?.as_str())
    }

    pub fn wait(&self) -> Option<Duration> {
        static WAIT: Pattern = LazyLock::new(|| {
            pattern(
                r#"(?:try again in|retry in|retry.after:?|"retrydelay":) ?["~]?((?:[0-9.]*[0-9] ?(?:ms|min|[smhd])?[a-z]* ?)+)"#,
            )
        });
        static TERM: Pattern = LazyLock::new(|| pattern(r"([0-9.]*[0-9]) ?(ms|milli|[smhd])?"));
        let terms = WAIT.as_ref()?.captures(&self.0)?.get(1)?.as_str();
        let seconds = TERM.as_ref()?.captures_iter(terms).map(|term| {
            let unit = match term.get(2).map(|unit| unit.as_str()) {
                Some("ms" | "milli") => 0.001,
                Some("m") => 60.0,
                Some("h") => 3600.0,
                Some("d") => 86_400.0,
                _ => 1.0,
            };
            Some(term[1].parse::<f64>().ok()? * unit)
        });
        Duration::try_from_secs_f64(seconds.sum::<Option<f64>>()?).ok()
    }
}

type Pattern = LazyLock<Option<Regex>>;

fn pattern(source: &str) -> Option<Regex> {
    Regex::new(source).ok()
}
