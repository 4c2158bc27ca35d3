//! The drawings and the type declarations, given to the programs that are meant to read them.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::scaffolds;
use crate::support::{Finished, Sandbox};

/// Each line must come out of Mermaid and Graphviz as it is here, apart from its spaces.
const LABELS: &[&str] = &[
    r#"say "hi" and 'bye'"#,
    "a[0] (b) {c} <d> ]] }} |e|",
    "back\\slash \\n \\N `tick` #35; &amp; 100%%",
    "**bold** _it_ $$x$$ fa:fa-car --> end;",
    "日本語 😀 ß °",
];

fn tools() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools/drawing")
}

fn run(sandbox: &Sandbox, script: impl AsRef<Path>, arguments: &[&str]) -> Finished {
    let mut node = Command::new(tools().join("node_modules/node/bin/node"));
    node.arg(script.as_ref()).args(arguments).current_dir(sandbox.path("")).env("TOOLS", tools());
    node.output().unwrap().into()
}

#[test]
#[ignore = "needs Mermaid and Graphviz: .ci/drawing"]
fn mermaid_and_graphviz_accept_every_drawing() {
    let sandbox = Sandbox::bare();
    let step = |label: &&str| {
        let text = serde_json::to_string(&label.replacen(' ', "\n", 1)).unwrap();
        format!(
            "phase({text}); if (args[{text}]) await agent({text}, {{ label: {text} }}); else await bash({text});\n"
        )
    };
    sandbox.workflow("awkward", &LABELS.iter().map(step).collect::<String>());
    let mut files = Vec::new();
    for name in scaffolds().into_iter().map(|(name, _)| name).chain(["awkward".to_owned()]) {
        for format in ["mermaid", "dot", "svg"] {
            let file = format!("{name}.{format}");
            sandbox.write(
                &file,
                sandbox.moonflow(&["graph", &name, "--format", format]).exits(0).stdout,
            );
            files.push(file);
        }
    }
    let reader = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/drawing/read.mjs");
    let texts = run(&sandbox, &reader, &files.iter().map(String::as_str).collect::<Vec<_>>())
        .exits(0)
        .json();
    for format in ["mermaid", "dot"] {
        let shown = texts[format!("awkward.{format}")].as_str().unwrap().replace(' ', "");
        LABELS.iter().for_each(|label| {
            assert!(shown.contains(&label.replace(' ', "")), "{format} lost {label}:\n{shown}")
        });
    }
    for (file, broken) in [
        ("bad.mermaid", "flowchart TD\n a(\"\"x\")"),
        ("bad.dot", "digraph { a -> }"),
        ("bad.svg", "<svg>&</svg>"),
    ] {
        sandbox.write(file, broken);
        run(&sandbox, &reader, &[file]).exits(1);
    }
}

#[test]
#[ignore = "needs TypeScript: .ci/drawing"]
fn typescript_checks_a_workflow_against_the_declarations() {
    let sandbox = Sandbox::bare();
    sandbox.write("globals.d.ts", moonflow_graphs::primitives::type_declarations());
    let check = |source: &str| {
        sandbox
            .write("workflow.js", format!("export default async function main() {{ {source} }}"));
        let flags = [
            "--noEmit",
            "--strict",
            "--allowJs",
            "--checkJs",
            "--target",
            "es2024",
            "globals.d.ts",
            "workflow.js",
        ];
        run(&sandbox, tools().join("node_modules/typescript/bin/tsc"), &flags)
    };
    check(
        "const files = kit.take(await listFiles('.', { gitignore: true }), limits.maxAgents, 'files');
        const notes = await pipeline(files, (file) => agent(fence('file', file) + fence.notice, role('a', { schema: {} })), { inFlight: 2 });
        const { winner } = await race([(signal) => ask('Go?', { default: true, signal })]);
        const [first] = await agents(['a', { prompt: 'b', effort: 'low' }]);
        return [notes, winner, first.output.length, (await bash('ls')).stdout, await workflow({ scriptPath: 'a.js' })];",
    )
    .exits(0);
    let wrong =
        check("await agent('a', { modle: 'x' }); await agent('a', { effort: 'extreme' });").stdout;
    assert!(wrong.contains("modle") && wrong.contains("extreme"), "{wrong}");
}
