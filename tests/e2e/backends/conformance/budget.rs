//! A limit holds in the middle of an agent's work.

use super::On;
use crate::support::mock::Mock;

pub fn a_limit_stops_a_tool_loop_within_a_turn(on: On) {
    let mock = Mock::start(move |_| on.shell("sleep 0.5"));
    let sandbox = on.sandbox(&mock);
    sandbox.workflow("w", "return agent('go on for ever')");
    // A turn is 110 tokens, so the third passes the limit.
    let paused = sandbox.moonflow(&["run", "w", "--max-tokens", "300", "--json"]).exits(4);
    assert_eq!(paused.says("--max-tokens is 300").json()["tokens"], 330);
    assert!((3..=4).contains(&mock.requests().len()), "{}", mock.requests().len());
}
