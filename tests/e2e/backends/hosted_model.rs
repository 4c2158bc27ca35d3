//! A few short calls to a real provider, which cost money. Only `.ci/hosted-model` runs them.

use serde_json::json;

use super::run;
use crate::support::Sandbox;

const WORKFLOW: &str = r#"
    const schema = { type: "object", required: ["word"], properties: { word: { type: "string" } } };
    const options = { session: "one", effort: "low", tools: ["read", "edit"], schema };
    const read = await agent("What word is in word.txt?", options);
    await agent("Replace it there with the word pear.", options);
    const recalled = await agent("Without a tool: what was the word at first?", options);
    return [read.word, recalled.word, (await readFile("word.txt")).trim()];"#;

#[test]
#[ignore = "needs a key, and spends a few cents: run .ci/hosted-model"]
fn tools_a_schema_and_a_session() {
    let model = std::env::var("HOSTED_MODEL").expect("run .ci/hosted-model");
    let is_needed = |name: &str| {
        ["_API_KEY", "_BASE_URL", "_PROXY", "SSL_CERT_FILE"]
            .iter()
            .any(|end| name.to_uppercase().ends_with(end))
    };
    let variables = std::env::vars().filter(|(name, _)| is_needed(name));
    let sandbox =
        variables.fold(Sandbox::bare(), |sandbox, (name, value)| sandbox.with(&name, &value));
    sandbox.write("word.txt", "quince\n");
    let flags = ["--backend", "api", "--model", &model, "--max-tokens", "30000"];
    let finished = run(&sandbox, WORKFLOW, &flags).exits(0);
    println!("{}", finished.stderr);
    assert_eq!(finished.json()["output"], json!(["quince", "quince", "pear"]));
}
