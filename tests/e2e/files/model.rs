//! A model that takes its prompt as an order, and whose answers depend only on what its tools gave.

use serde_json::{Value, json};

use crate::support::mock::{Reply, Request};

/// The first prompt, since a session that goes on adds another.
pub fn order(request: &Request) -> String {
    let first = request.messages().iter().find(|message| message["role"] == "user").unwrap();
    let content = &first["content"];
    content.as_str().or(content[0]["text"].as_str()).unwrap().to_owned()
}

pub fn reply(request: &Request) -> Reply {
    let mut tools = Tools(request.tool_results().into_iter());
    obey(&order(request), &mut tools).map_or_else(|next_tool| *next_tool, Reply::Text)
}

/// The results so far. Asking for one more gives the call that fetches it.
struct Tools(std::vec::IntoIter<String>);

type Step = Result<String, Box<Reply>>;

impl Tools {
    fn call(&mut self, name: &str, arguments: Value) -> Step {
        let result = self.0.find(|result| !result.contains("you were interrupted"));
        result.ok_or_else(|| Box::new(Reply::tool(name, arguments)))
    }

    fn read(&mut self, path: &str) -> Step {
        self.call("read", json!({ "path": path }))
    }

    fn edit(&mut self, path: &str, old: &str, new: &str) -> Step {
        self.call("edit", json!({ "path": path, "edits": [{ "oldText": old, "newText": new }] }))
    }
}

/// What follows ` #` only tells one call from another.
fn obey(order: &str, tools: &mut Tools) -> Step {
    let order = order.split(" #").next().unwrap();
    let (verb, rest) = order.split_once(' ').unwrap_or((order, ""));
    Ok(match verb {
        "say" => rest.to_owned(),
        "review" => {
            let text = tools.read(rest)?;
            format!("{} bugs in {rest}, version {}", text.matches("BUG").count(), version(&text))
        }
        "fix" => {
            let text = tools.read(rest)?;
            let bugs: Vec<_> = text.split_whitespace().filter(|it| it.ends_with("BUG")).collect();
            for bug in &bugs {
                tools.edit(rest, bug, &bug.replace("BUG", "FIXED"))?;
            }
            format!("fixed {}", bugs.len())
        }
        "bump" => {
            for path in rest.split(' ') {
                let old = version(&tools.read(path)?);
                tools.edit(path, &format!("version={old};"), &format!("version={};", old + 1))?;
            }
            "bumped".into()
        }
        "write" => {
            let (path, content) = rest.split_once(' ').unwrap();
            tools.call("write", json!({ "path": path, "content": content }))?;
            "written".into()
        }
        "search" => sorted(&tools.call("grep", json!({ "pattern": rest, "path": "src" }))?),
        "list" => sorted(&tools.call("ls", json!({ "path": rest }))?),
        "shell" => sorted(&tools.call("bash", json!({ "command": rest }))?),
        _ => return as_a_scaffolds_agent(order, tools),
    })
}

/// For `large-migration` a migration is a fix, and for `bug-verify` a trial is a review.
fn as_a_scaffolds_agent(prompt: &str, tools: &mut Tools) -> Step {
    let file = prompt.find("src/").map_or("", |at| &prompt[at..at + "src/0".len()]);
    let report = if prompt.starts_with("You are applying") {
        let notes = obey(&format!("fix {file}"), tools)?;
        json!({"status": if notes == "fixed 0" { "skipped" } else { "migrated" }, "notes": notes})
    } else if prompt.starts_with("You are reviewing") {
        json!({"objections": [], "approvesAll": true})
    } else if prompt.starts_with("Find out whether") {
        obey("write trial text", tools)?;
        let found = obey(&format!("review {file}"), tools)?;
        let status = if found.starts_with('0') { "not-reproduced" } else { "reproduced" };
        json!({"status": status, "repro": "trial", "evidence": found})
    } else {
        panic!("unknown order: {prompt}")
    };
    Ok(report.to_string())
}

fn version(text: &str) -> u32 {
    let number = text.split_once("version=").and_then(|(_, rest)| rest.split(';').next());
    number.map_or(0, |number| number.parse().unwrap())
}

fn sorted(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines.join("\n")
}
