//! Runs scripts in Node, as the bodies of strict async functions.

use std::env;
use std::io::Write;
use std::process::{Command, Stdio};

const RUNNER: &str = r#"
const AsyncFunction = (async () => {}).constructor;
(async () => {
  const outputs = [];
  for (const source of JSON.parse(require("fs").readFileSync(0, "utf8"))) {
    outputs.push(await new AsyncFunction('"use strict";' + source)());
  }
  process.stdout.write(JSON.stringify(outputs));
})();
"#;

/// Versions differ in some messages and formats. The older is the reference for all that it has.
#[derive(Clone, Copy)]
pub enum Node {
    V20,
    V22,
}

impl Node {
    /// The text that each script returns.
    pub fn run(self, scripts: &[String]) -> Vec<String> {
        let variable = match self {
            Self::V20 => "NODE_20",
            Self::V22 => "NODE_22",
        };
        let mut node = Command::new(env::var_os(variable).expect(variable))
            .args(["--unhandled-rejections=none", "-e", RUNNER])
            .env_clear()
            .envs([("TZ", "America/New_York"), ("LC_ALL", "en_US.UTF-8")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        node.stdin.take().unwrap().write_all(&serde_json::to_vec(scripts).unwrap()).unwrap();
        serde_json::from_slice(&node.wait_with_output().unwrap().stdout).expect("Node's output")
    }
}
