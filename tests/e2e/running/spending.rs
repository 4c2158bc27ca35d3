//! `--max-cost` and `--max-tokens`, prices, and the provider's cache.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::project;
use crate::support::mock::{Mock, Reply, Request};
use crate::support::{MOONFLOW, Sandbox};

/// A project on the built-in agent, where each of the mock's turns costs $0.30.
pub fn api_project(mock: &Mock, source: &str) -> Sandbox {
    let sandbox = Sandbox::bare().with("OPENAI_BASE_URL", &mock.url());
    sandbox.write(
        ".pi/moonflow.toml",
        "model = 'openai/m'\nprices.'openai/m' = {input = 3000, output = 0}",
    );
    sandbox.workflow("w", source);
    sandbox
}

fn fan_out(count: u32, options: &str) -> String {
    format!(
        "return parallel(Array.from({{length: {count}}}, (_, i) => () => agent(`item ${{i}}`, {{{options}}})))"
    )
}

/// The arguments of the last command that a run printed.
fn printed_command(stderr: &str) -> Vec<&str> {
    let (_, command) = stderr.rsplit_once("moonflow resume").unwrap();
    ["resume"].into_iter().chain(command.lines().next().unwrap().split_whitespace()).collect()
}

#[test]
fn agents_in_a_tool_loop_stop_within_a_turn_each_and_go_on_from_there() {
    let mock = Mock::start(|request| match request.tool_results().len() {
        0..5 => Reply::tool("ls", json!({})),
        _ => Reply::text("done"),
    });
    let sandbox = api_project(&mock, &fan_out(4, "tools: ['ls']"));
    let paused = sandbox.run(&["--max-cost", "1"]).exits(4).says("--max-cost is 1");
    let turns = mock.requests().len();
    assert!((4..=7).contains(&turns), "{turns}");
    assert!((paused.json()["cost"].as_f64().unwrap() - 0.3 * turns as f64).abs() < 1e-6);
    let record = sandbox.resume(&["--max-cost", "none"]).exits(0).json();
    assert_eq!(record["output"], json!(["done"; 4].to_vec()));
    assert_eq!(mock.requests().len(), 4 * 6);
}

#[test]
fn a_budget_that_runs_out_pauses_before_the_question_and_prints_a_command_that_works() {
    let mock = Mock::in_turn([Reply::text("fine")]);
    let source = fan_out(8, "tools: []").replace("return", "const all = await")
        + "; await ask('Ship these?', {default: 'no'}); return all";
    let sandbox = api_project(&mock, &source);
    let paused = sandbox.moonflow(&["run", "w", "--max-cost", "1.5"]).exits(4);
    assert!(!paused.stderr.contains("Ship these"), "{}", paused.stderr);
    // Once the cost of an agent is known, no more start than what is left covers.
    assert_eq!(mock.requests().len(), 5);
    let resumed = sandbox.moonflow(&printed_command(&paused.stderr)).exits(0);
    assert_eq!(resumed.json(), json!(["fine"; 8].to_vec()));
    assert_eq!(mock.requests().len(), 8);
}

#[test]
fn a_known_price_is_built_in_and_an_unknown_one_is_refused_before_anything_is_spent() {
    let mock = Mock::in_turn([Reply::text("fine")]);
    let sandbox = api_project(&mock, "return agent('hi', {model: args.model})");
    let limited = |flags: &[&str]| sandbox.run(&[&["--max-cost", "1"], flags].concat());
    limited(&["--model", "openai/new"]).exits(2).says("openai/new has no known price");
    assert_eq!(sandbox.latest(), Value::Null);
    limited(&[r#"{"model": "openai/new"}"#]).exits(4).says("openai/new has no known price");
    assert!(mock.requests().is_empty());
    // 80 tokens at $2 a million, 20 cached at $0.50, and 10 of output at $8.
    assert_eq!(limited(&["--model", "openai/gpt-4.1"]).exits(0).json()["cost"], 0.00025);
}

#[test]
fn runs_that_agents_start_count_against_the_run_above() {
    let source = format!(
        "for (let i = 0; i < 3; i++) await agent(`[[bash {MOONFLOW} run child]] ${{i}}`); return 1"
    );
    for (flag, most, launches) in [("--max-agents", "3", 3), ("--max-cost", "0.002", 3)] {
        let sandbox = project(&source);
        sandbox.workflow("child", "for (let i = 0; i < 3; i++) await agent('inner'); return 1");
        let record = sandbox.run(&[flag, most, "--sandbox", "off"]).exits(4).says(flag).json();
        assert_eq!(sandbox.launches().len(), launches, "{flag}");
        assert!(record["cost"].as_f64().unwrap() >= 0.002, "{record}");
        assert_eq!(record["nestedAgents"], 2);
    }
}

/// Bills as Anthropic does: a request is cached up to each marked block, from when its answer
/// begins. A token is four bytes.
#[derive(Default)]
struct PromptCache {
    written_at: HashMap<String, Instant>,
}

const TIME_TO_ANSWER: Duration = Duration::from_millis(300);

impl PromptCache {
    fn usage(&mut self, request: &Request) -> Value {
        let blocks = [&request.body["system"], &request.messages()[0]["content"]];
        let (mut text, mut read, mut marked) = (String::new(), 0, 0);
        for block in blocks.into_iter().flat_map(|blocks| blocks.as_array().unwrap()) {
            text += block["text"].as_str().unwrap();
            if block["cache_control"].is_object() && text.len() >= 4096 {
                let ready =
                    self.written_at.entry(text.clone()).or_insert(Instant::now() + TIME_TO_ANSWER);
                read = if *ready <= Instant::now() { text.len() } else { read };
                marked = text.len();
            }
        }
        json!({
            "input_tokens": (text.len() - marked) / 4,
            "cache_read_input_tokens": read / 4,
            "cache_creation_input_tokens": (marked - read) / 4,
        })
    }
}

#[test]
fn siblings_that_begin_alike_pay_for_that_beginning_once() {
    let cache = Arc::new(Mutex::new(PromptCache::default()));
    let mock = Mock::start(move |request| {
        let usage = cache.lock().unwrap().usage(request);
        std::thread::sleep(TIME_TO_ANSWER);
        Reply::Events(vec![
            json!({ "type": "message_start", "message": { "usage": usage } }),
            json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
            json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": "ok" } }),
            json!({ "type": "content_block_stop", "index": 0 }),
            json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": { "output_tokens": 100 } }),
            json!({ "type": "message_stop" }),
        ])
    });
    let sandbox = Sandbox::bare().with("ANTHROPIC_BASE_URL", &mock.url());
    let cost = |prompt: &str| {
        let source = format!(
            "const guide = 'A rule of the house.\\n'.repeat(2000);
             return parallel(Array.from({{length: 16}}, (_, i) => () => agent({prompt}, {{tools: []}})))"
        );
        sandbox.workflow("w", &source);
        let flags = ["--concurrency", "16", "--model", "anthropic/claude-sonnet-4-6"];
        sandbox.run(&flags).exits(0).json()["cost"].as_f64().unwrap()
    };
    let (apart, alike) = (cost("`File ${i}\\n${guide}`"), cost("`${guide}File ${i}`"));
    println!("${apart} with nothing shared, ${alike} with a shared beginning");
    assert!(alike < apart / 4.0, "{alike} of {apart}");
    assert!(mock.requests()[16..].iter().all(|request| request.mentions("house")));
}

#[test]
fn an_estimate_comes_from_prompts_and_prices_and_then_from_earlier_runs() {
    let mock = Mock::in_turn([Reply::text("fine")]);
    let source =
        "phase('Review'); await parallel([1, 2, 3].map((n) => () => agent(`${n}`, {tools: []})));
        phase('Report'); return agent('sum up', {model: args.model})";
    let sandbox = api_project(&mock, source);
    let estimate = |command: &[&str]| sandbox.json_of(command)["estimate"].take();
    let (dry, check) = (["run", "w", "--dry-run"], ["check", "w", "{}"]);
    for command in [dry, check] {
        let phases = estimate(&command)["phases"].take();
        assert_eq!(crate::commands::column(&phases, "phase"), ["Review", "Report"]);
        assert_eq!(crate::commands::column(&phases, "basis"), ["prompts"; 2]);
        assert_eq!(phases[0]["agents"], json!({ "least": 3, "most": 3 }));
    }
    assert!(estimate(&["run", "w", r#"{"model": "openai/new"}"#, "--dry-run"])["high"].is_null());
    sandbox.run(&[]).exits(0);
    for command in [dry, check] {
        let bound = |name| estimate(&command)[name].as_f64().unwrap();
        assert!((0.3..1.2).contains(&bound("low")) && (1.2..4.0).contains(&bound("high")));
    }
    sandbox.moonflow(&dry).exits(0).says("LIKELY COST").says("earlier runs");
    assert_eq!(estimate(&["resume", "--dry-run"])["high"], 0.0);
}

/// Each run is estimated before it is made, from the runs before it. Costs are skewed, differ from
/// run to run as a whole, and now and then an agent takes five times as much.
#[test]
fn the_range_holds_for_most_runs_that_it_was_not_fitted_to() {
    let runs: u32 = std::env::var("ESTIMATED_RUNS").map_or(24, |it| it.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(7);
    let (mut held, mut widths) = (0, Vec::new());
    for _ in 0..runs / 8 {
        let sandbox = project(
            "const work = (cost) => agent(`[[usage 10 5 ${cost}]] [[quiet]]`);
             phase('Review'); await parallel(args.costs.slice(1).map((cost) => () => work(cost)));
             phase('Report'); return work(args.costs[0] * 4)",
        );
        let (scatter, drift) = (0.3 + random.f64() * 0.7, 0.1 + random.f64() * 0.4);
        for earlier_runs in 0..=8 {
            let count = random.usize(3..12);
            let mut skewed = |spread: f64| {
                let normal: f64 = (0..12).map(|_| random.f64() - 0.5).sum();
                (normal * spread).exp() * if random.f64() < 0.03 { 5.0 } else { 1.0 }
            };
            let level = 0.05 * skewed(drift);
            let costs: Vec<f64> = (0..count).map(|_| level * skewed(scatter)).collect();
            let input = json!({ "costs": costs }).to_string();
            let estimate = sandbox.run(&[&input, "--dry-run"]).exits(0).json()["estimate"].take();
            let cost = sandbox.run(&[&input]).exits(0).json()["cost"].as_f64().unwrap();
            if earlier_runs > 0 {
                let [low, high] = ["low", "high"].map(|name| estimate[name].as_f64().unwrap());
                held += u32::from((low..=high).contains(&cost));
                widths.push(high / low);
            }
        }
    }
    widths.sort_by(f64::total_cmp);
    let width = widths[widths.len() / 2];
    println!(
        "the range held for {held} of {runs} runs; its top was a median {width:.1} times its bottom"
    );
    assert!(held * 4 >= runs * 3 && width < 10.0, "{held} of {runs}, {width}");
}
