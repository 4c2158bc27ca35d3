//! The errors of the real Claude Code and Codex, from what their services send them.

use serde_json::{Value, json};

use super::{calling, output, run};
use crate::support::Sandbox;
use crate::support::mock::{Mock, Reply};

const ONE_CALL: &str = "return await agent('hi');";

fn error(status: u16, error: Value) -> Reply {
    Reply::Raw(status, json!({ "type": "error", "error": error }).to_string())
}

fn subscriber(mock: &Mock) -> Sandbox {
    let sandbox = Sandbox::bare().with_claude(mock).with("ANTHROPIC_API_KEY", "");
    sandbox.with("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-mock")
}

#[test]
#[ignore = "needs the real claude"]
fn claude_pauses_when_the_account_cannot_pay() {
    let cases = [
        (400, "invalid_request_error", "Your credit balance is too low", "quota exhausted"),
        (400, "invalid_request_error", "This organization has been disabled.", "bad credentials"),
        (
            403,
            "permission_error",
            "OAuth authentication is currently not allowed for this organization.",
            "plan has ended",
        ),
    ];
    for (status, kind, message, said) in cases {
        let mock = Mock::in_turn([error(status, json!({ "type": kind, "message": message }))]);
        run(&subscriber(&mock), ONE_CALL, &[]).exits(4).says(said);
    }
}

#[test]
#[ignore = "needs the real claude"]
fn claude_pauses_at_its_plans_limit_and_waits_out_a_throttle() {
    let headers = "anthropic-ratelimit-unified-status: rejected\r\n\
        anthropic-ratelimit-unified-reset: 4000000000\r\n\
        anthropic-ratelimit-unified-representative-claim: five_hour\r\n";
    let throttle = error(429, json!({ "type": "rate_limit_error", "message": "no" }));
    let spent = Mock::in_turn([Reply::WithHeaders(headers, throttle.clone().into())]);
    run(&subscriber(&spent), ONE_CALL, &[]).exits(4).says("5-hour limit");
    assert_eq!(spent.requests().len(), 1);
    assert_eq!(output(&subscriber(&calling([throttle])), ONE_CALL), "done");
}

#[test]
#[ignore = "needs the real codex"]
fn codex_pauses_when_its_plan_is_spent_and_waits_for_capacity() {
    for kind in ["usage_limit_reached", "usage_not_included", "insufficient_quota"] {
        let mock = Mock::in_turn([error(429, json!({ "type": kind }))]);
        run(&Sandbox::bare().with_codex(&mock), ONE_CALL, &[]).exits(4).says("quota exhausted");
    }
    let mock = calling([error(503, json!({ "code": "server_is_overloaded" }))]);
    run(&Sandbox::bare().with_codex(&mock), ONE_CALL, &[]).exits(0).says("at capacity");
}
