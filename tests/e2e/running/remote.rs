//! What needs no server. `.ci/temporal` tries the rest.

use crate::support::Sandbox;

#[test]
#[cfg(not(feature = "remote"))]
fn a_build_without_the_feature_says_how_to_get_it() {
    for command in [&["run", "hello", "--remote"][..], &["worker"]] {
        Sandbox::new().moonflow(command).exits(2).says("--features remote");
    }
}

#[test]
fn a_project_may_not_say_where_calls_go() {
    let sandbox = Sandbox::new();
    sandbox.write(".pi/moonflow.toml", "[remote]\nqueue = 'theirs'");
    sandbox.moonflow(&["run", "hello"]).exits(2).says("move [remote] to");
}
