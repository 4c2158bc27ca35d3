//! An answer is what the model finally said, whole.

use serde_json::json;

use super::On;
use crate::backends::{assert_fails_with, call, calling, saying};
use crate::support::mock::wire::UNFINISHED;
use crate::support::mock::{Mock, Reply};

pub fn a_cut_stream_is_not_an_answer(on: On) {
    for replies in [vec![Reply::Cut], vec![on.shell("echo hi"), Reply::Cut]] {
        assert_eq!(call(&on.sandbox(&calling(replies)), "'hi'", "")["output"], "done");
    }
}

pub fn a_token_limit_stop_fails(on: On) {
    let mock = Mock::in_turn([Reply::Length]);
    assert_fails_with(&call(&on.sandbox(&mock), "'hi'", ""), "token limit");
}

pub fn a_filtered_answer_fails(on: On) {
    let mock = Mock::in_turn([Reply::Filtered]);
    assert_fails_with(&call(&on.sandbox(&mock), "'hi'", ""), "refused");
}

/// At the token limit, some programs have the model go on, and some have it start again.
pub fn an_answer_in_pieces_is_whole_or_fails(on: On) {
    let mock = Mock::start(|request| match request.mentions(UNFINISHED) {
        true => Reply::text(", and its end"),
        false => Reply::Length,
    });
    let result = call(&on.sandbox(&mock), "'hi'", "");
    if mock.requests().len() > 1 {
        assert_eq!(result["output"], format!("{UNFINISHED}, and its end"), "{result:#}");
    } else {
        assert_fails_with(&result, "token limit");
    }
}

pub fn an_answer_may_look_like_an_error(on: On) {
    let answer = "Error: rate limit exceeded (HTTP 429)";
    assert_eq!(call(&on.sandbox(&saying(answer)), "'hi'", "")["output"], answer);
}

pub fn reasoning_is_not_the_answer(on: On) {
    let mock = saying(r#"<think>Maybe {"safe": true}? No.</think>{"safe": false}"#);
    let result = call(&on.sandbox(&mock), "'hi'", "schema: { type: 'object' }");
    assert_eq!(result["data"], json!({ "safe": false }));
}
