//! A stand-in for `pi -p --mode json`, for tests. It reads a prompt from stdin and prints Pi's
//! events, steered by directives.
//!
//! A directive is `[[name]]` or `[[name argument]]`. They are taken, in this order, from:
//! - the variable `STAND_IN`, for every call;
//! - `$HOME/stand-in.rules`, whose lines are `text => directives`, for prompts that hold the text;
//! - the prompt.
//!
//! They act in order, and of those that set the reply the last wins. With none, the reply is a
//! value that fits the JSON Schema at the end of the appended system prompt, if there is one, and
//! else `echo: ` and the prompt without its directives. Paths are relative to the agent's directory.
//!
//! | Directive | Effect |
//! |---|---|
//! | `reply TEXT` | Replies with the text (`\n` is a line break) |
//! | `replies A \| B` | Replies A on the first launch with this directive, then B; the last repeats |
//! | `merge JSON` | Lays these properties over the value made for the schema |
//! | `echo` | Echoes, even with a schema |
//! | `repeat N TEXT` | Replies with the text N times over |
//! | `cat FILE`, `env NAME` | Replies with the file or the variable, or `<unset>` |
//! | `usage IN OUT [COST]` | Reports these in place of 10, 5 and 0.001. No cost is unknown |
//! | `say TEXT`, `stderr TEXT` | Streams text before the reply, or prints it on stderr |
//! | `delay MS`, `wait FILE`, `hang` | Sleeps; until the file exists; for ever |
//! | `touch FILE` | Creates the file, and reports no tool call |
//! | `write FILE TEXT`, `append FILE TEXT` | Edits the file, as a `write` or `edit` tool call |
//! | `bash COMMAND`, `tool NAME` | Runs a `bash` tool call; reports a call that does nothing |
//! | `fail [CODE]` | Exits with the code, or 1 |
//! | `fail-until FILE` | Exits with 1 unless the file exists |
//! | `error MESSAGE` | A provider error, such as `400 bad request` or `429 try again in 10ms` |
//! | `error-until FILE MESSAGE`, `error-times N MESSAGE` | The same, unless the file exists; on the first N launches with this prompt |
//! | `max-in-flight N` | A 429 while N others are at work past this directive |
//! | `quota-from N` | A spent quota from the Nth launch on, counted over all runs |
//! | `length`, `cut` | Stops at the token limit; in mid-stream, with exit code 0 |
//! | `flood` | Prints one endless line on stderr |
//! | `ignore-term` | Ignores SIGTERM |
//! | `grandchild FILE`, `daemon FILE` | Leaves a `sleep` that holds stdout, in this process group or its own, and writes its id to the file |
//! | `quiet` | Leaves this launch out of the log |
//!
//! Each launch appends `{pid, prompt, args, cwd, depth}` to `$HOME/stand-in.jsonl`, which
//! `Sandbox::launches` reads.

// A test fixture fails as tests do.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod actions;
mod directives;
mod events;
mod log;
mod schema;

use std::io::Read;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let mut prompt = String::new();
    std::io::stdin().read_to_string(&mut prompt).unwrap();
    // It keeps no session, so a named one comes back as text, which must not steer it again.
    let prompt = prompt.rsplit("</earlier-conversation>\n\n").next().unwrap().to_owned();
    let mut agent = actions::Agent::start(&prompt, &arguments);
    for directive in directives::all(&prompt) {
        agent.obey(&directive);
    }
    agent.finish();
}

fn home_file(name: &str) -> std::path::PathBuf {
    std::path::Path::new(&std::env::var_os("HOME").expect("HOME is set")).join(name)
}

fn option<'a>(arguments: &'a [String], name: &str) -> Option<&'a str> {
    arguments.iter().skip_while(|argument| *argument != name).nth(1).map(String::as_str)
}
