use serde_json::json;

use super::Cause::*;
use super::*;

/// Lines of `cause | status | body or words`, where a dash is no status.
const FIXTURES: &str = include_str!("../../../tests/e2e/backends/provider-errors.txt");

#[test]
fn each_error_has_its_cause() {
    for line in FIXTURES.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let [cause, status, message] = line.splitn(3, " | ").collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let failure = AgentError::of_provider(status.parse().ok(), message);
        assert_eq!(failure.cause.to_string(), cause, "{line}");
    }
}

#[test]
fn no_code_has_two_meanings() {
    for (cause, names) in codes::ERRORS.into_iter().flatten() {
        for code in *names {
            assert_eq!(AgentError::of_code(code, None, "no").cause, *cause, "{code}");
        }
    }
}

#[test]
fn claude_codes_limit_lasts_only_if_it_has_an_end() {
    let limited =
        |info, words| AgentError::of_code("rate_limit", Some(429), words).with_claude_limit(&info);
    let spent = limited(json!({ "status": "rejected", "resetsAt": 1_900_000_000 }), "no");
    assert_eq!((spent.cause, spent.resets_at.unwrap().as_second()), (Quota, 1_900_000_000));
    let throttle = "Server is temporarily limiting requests (not your usage limit)";
    assert_eq!(limited(json!({ "status": "rejected" }), throttle).cause, RateLimit);
    assert_eq!(limited(json!({ "status": "allowed", "resetsAt": 1 }), "no").cause, RateLimit);
}

#[test]
fn only_a_whole_reply_is_an_answer() {
    let cause = |reason| AgentError::of_stop(reason).map(|failure| failure.cause);
    assert_eq!(["STOP", "end_turn", "tool_calls"].map(cause), [None; 3]);
    assert_eq!(
        ["MAX_TOKENS", "refusal", "SAFETY", "MALFORMED_FUNCTION_CALL", "novel"].map(cause),
        [TokenLimit, Refused, Refused, CutStream, Provider].map(Some)
    );
}

#[test]
fn waits_and_resets_are_read() {
    let read = |message| AgentError::of_provider(Some(429), message);
    let waits = [
        ("Please try again in 1.5s.", 1500),
        ("try again in 250ms", 250),
        ("Retry-After: 3", 3000),
        ("try again in 6m30s. Visit us", 390_000),
        ("Try again in 2 hours 5 minutes.", 7_500_000),
        (r#"{"error":{"details":[{"retryDelay": "17s"}]}}"#, 17_000),
    ];
    for (message, millis) in waits {
        assert_eq!(read(message).retry_after, Some(Duration::from_millis(millis)), "{message}");
    }
    assert_eq!(read("try again later").retry_after, None);
    assert_eq!(read("try again in 5s").resets_at, None);
    assert!(read("try again in 2h").resets_at.unwrap() > Timestamp::now());
    let spent = read(r#"{"error":{"type":"usage_limit_reached","resets_at":1900000000}}"#);
    assert_eq!(spent.resets_at.unwrap().as_second(), 1_900_000_000);
}
