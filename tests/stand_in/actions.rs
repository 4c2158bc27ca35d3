//! What each directive does.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio, exit};
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::directives::{self, Directive, first_word};
use crate::{events, home_file, log, option, schema};

pub struct Agent<'a> {
    prompt: &'a str,
    arguments: &'a [String],
    log_length: usize,
    reply: Option<String>,
    usage: Value,
    /// A locked file, for as long as this agent counts as in flight.
    seat: Option<File>,
}

impl<'a> Agent<'a> {
    pub fn start(prompt: &'a str, arguments: &'a [String]) -> Self {
        let quiet = directives::all(prompt).iter().any(|directive| directive.name == "quiet");
        let log_length = if quiet { 0 } else { log::record(prompt, arguments) };
        let usage = events::usage(10, 5, Some(0.001));
        Self { prompt, arguments, log_length, reply: None, usage, seat: None }
    }

    pub fn obey(&mut self, directive: &Directive) {
        if let Some(reply) = self.reply_for(directive) {
            self.reply = Some(reply);
        } else if let Some(message) = self.error_for(directive) {
            let mut last = self.message("", "error");
            last["errorMessage"] = message.into();
            last["usage"] = events::usage(0, 0, Some(0.0));
            events::end(last);
        } else {
            self.act(directive);
        }
    }

    pub fn finish(self) -> ! {
        let reply = self.reply.clone().or_else(|| Some(self.fitting_value()?.to_string()));
        let reply = reply.unwrap_or_else(|| self.echo());
        events::emit(&[events::delta(&reply)]);
        events::end(self.message(&reply, "stop"))
    }

    fn reply_for(&self, Directive { name, argument }: &Directive) -> Option<String> {
        let (first, rest) = first_word(argument);
        Some(match name.as_str() {
            "reply" => argument.clone(),
            "replies" => {
                let same = |prompt: &String| {
                    directives::all(prompt).iter().any(|it| it.argument == *argument)
                };
                argument.split(" | ").take(self.launches(same)).last().unwrap().into()
            }
            "merge" => {
                let mut value = self.fitting_value()?;
                let laid_over: serde_json::Map<_, _> = serde_json::from_str(argument).unwrap();
                value.as_object_mut()?.extend(laid_over);
                value.to_string()
            }
            "echo" => self.echo(),
            "repeat" => rest.repeat(first.parse().unwrap()),
            "cat" => {
                let mut text = None;
                events::tool_call("read", json!({ "path": argument }), || {
                    text = fs::read_to_string(argument).ok();
                    text.is_some()
                });
                text.unwrap_or("<unset>".into())
            }
            "env" => std::env::var(argument).unwrap_or("<unset>".into()),
            _ => return None,
        })
    }

    fn error_for<'d>(&mut self, Directive { name, argument }: &'d Directive) -> Option<&'d str> {
        let (first, rest) = first_word(argument);
        let number = || first.parse::<usize>().unwrap();
        match name.as_str() {
            "error" => Some(argument),
            "error-until" if !Path::new(first).exists() => Some(rest),
            "error-times" if self.launches(|prompt| prompt == self.prompt) <= number() => {
                Some(rest)
            }
            "quota-from" if self.launches(|_| true) >= number() => {
                Some("429 insufficient_quota: You exceeded your current quota")
            }
            "max-in-flight" => {
                let seats = (0..number()).map(|seat| home_file(&format!("stand-in.seat{seat}")));
                let mut seats = seats.map(|seat| File::create(seat).unwrap());
                self.seat = seats.find(|seat| seat.try_lock().is_ok());
                self.seat.is_none().then_some("429 Rate limit reached, try again in 20ms")
            }
            _ => None,
        }
    }

    fn act(&mut self, Directive { name, argument }: &Directive) {
        let (first, rest) = first_word(argument);
        match name.as_str() {
            "usage" => {
                let (output, cost) = first_word(rest);
                self.usage = events::usage(
                    first.parse().unwrap(),
                    output.parse().unwrap(),
                    cost.parse().ok(),
                );
            }
            "say" => events::emit(&[events::delta(argument)]),
            "stderr" => eprintln!("{argument}"),
            "delay" => sleep(Duration::from_millis(argument.parse().unwrap())),
            "wait" => wait_for(argument),
            "hang" => sleep(Duration::from_secs(600)),
            "touch" => fs::write(argument, "").unwrap(),
            "write" => events::tool_call("write", json!({ "path": first }), || {
                fs::write(first, rest).is_ok()
            }),
            "append" => events::tool_call("edit", json!({ "path": first }), || {
                let file = File::options().create(true).append(true).open(first);
                file.and_then(|mut file| file.write_all(rest.as_bytes())).is_ok()
            }),
            "bash" => events::tool_call("bash", json!({ "command": argument }), || {
                Command::new("bash").args(["-c", argument]).output().unwrap().status.success()
            }),
            "tool" => events::tool_call(first, json!({ "path": rest }), || true),
            "fail" => fail(argument.parse().unwrap_or(1)),
            "fail-until" if !Path::new(argument).exists() => fail(1),
            "length" => events::end(self.message("the start of an answer", "length")),
            "cut" => {
                events::emit(&[events::delta("the start of an answer")]);
                exit(0);
            }
            "flood" => while std::io::stderr().write_all(&[b'x'; 1 << 16]).is_ok() {},
            "ignore-term" => {
                signal_hook::flag::register(signal_hook::consts::SIGTERM, Arc::default()).unwrap();
            }
            "grandchild" => leave(&mut Command::new("sleep"), argument),
            "daemon" => leave(Command::new("sleep").process_group(0), argument),
            // A condition that does not hold, or text that only looks like a directive.
            _ => {}
        }
    }

    fn launches(&self, counts: impl Fn(&String) -> bool) -> usize {
        log::prompts(self.log_length).into_iter().filter(counts).count()
    }

    fn echo(&self) -> String {
        format!("echo: {}", directives::removed_from(self.prompt))
    }

    fn fitting_value(&self) -> Option<Value> {
        let given = option(self.arguments, "--append-system-prompt")?;
        let schema = schema::find(&fs::read_to_string(given).unwrap_or(given.into()))?;
        Some(schema::sample(&schema, &schema, 1))
    }

    fn message(&self, text: &str, stop_reason: &str) -> Value {
        let model = option(self.arguments, "--model").unwrap_or("default");
        let provider = option(self.arguments, "--provider").unwrap_or("stand-in");
        let (provider, model) = model.split_once('/').unwrap_or((provider, model));
        json!({
            "role": "assistant",
            "content": [{ "type": "text", "text": text }],
            "provider": provider,
            "model": model,
            "usage": self.usage,
            "stopReason": stop_reason,
        })
    }
}

fn fail(code: i32) -> ! {
    eprintln!("the stand-in was told to fail");
    exit(code)
}

/// Gives up once the test's files are gone, so that a failed test leaves nothing running.
fn wait_for(file: &str) {
    while !Path::new(file).exists() {
        assert!(home_file("").exists(), "the test is over");
        sleep(Duration::from_millis(10));
    }
}

#[expect(clippy::zombie_processes, reason = "it is meant to be left behind")]
fn leave(sleeper: &mut Command, id_file: &str) {
    let child = sleeper.arg("600").stdin(Stdio::null()).spawn().unwrap();
    let draft = format!("{id_file}.draft");
    fs::write(&draft, child.id().to_string()).unwrap();
    fs::rename(draft, id_file).unwrap();
}
