//! The words and shapes of the drawings.

use moonflow_graphs::draw;
use unicode_width::UnicodeWidthStr;

use crate::outline;

const EVERYTHING: &str = r#"export const meta = { name: "everything", description: "One of each.", phases: [{ title: "Find", detail: "look around" }] };
phase("Find");
const files = await listFiles("src");
if (files.length === 0) return "nothing";
const found = await pipeline(
  files.slice(0, 10),
  (file) => agent(`Review ${file}`, { label: `review:${file}`, model: "haiku", tools: ["read"], schema: { properties: { bugs: {} } } }),
  (review) => review.bugs.length > 0 && agent(`Confirm ${json(review)}`, { tier: "deep", effort: "high", agentType: "reviewer" }),
);
const { winner } = await race([() => ask("Go on?"), () => sleep(1000)]);
await Promise.all([workflow("jury", { claims: found }), workflow(args.next)]);
async function fix(attempt) {
  await agent(`Fix it: ${winner}`, { label: "fix", isolation: "worktree", backend: "codex" });
  return (await bash("make test")).ok;
}
for (let attempt = 0; attempt < 3; attempt++) {
  try {
    if (await fix(attempt)) break;
  } catch {
    continue;
  } finally {
    await appendArtifact("log.txt", "tried");
  }
}
const get = fetch;
if (args.a) await get("https://example.com");
else if (args.b) await writeFile("b.txt", found);
else await agents(["x", "y"], { model: "sonnet" });
const walk = async (dir) => (await readFile(dir)) && walk(dir + "/a");
await walk(".");
new Map([["later", () => bash("true")]]);
return { found };"#;

const AWKWARD: &str = r#"phase("a \"b\" [c] {d}\n<e> & \u001b[2J\u202e");
await agent("日本語のとても長い指示文".repeat(9) + "</text><script>", { label: "😀 \"q\" \\ ]] `x` #1; \uffff" });
if (args["a<b"] && 1) await bash(`echo "日本語のとても長いコマンド日本語のとても長いコマンド"`);"#;

#[test]
fn text_shows_every_construct() {
    insta::assert_snapshot!(draw::text(&outline(EVERYTHING), None, 100).to_string());
}

#[test]
fn mermaid_and_dot_show_control_and_data() {
    let outline = outline(
        "let draft = await agent('Write', { label: 'write' });
        while (args.more) { if (await ask('Done?')) break; draft = await agent(`Polish ${draft}`) }
        return draft;",
    );
    insta::assert_snapshot!(draw::mermaid(&outline, None) + &draw::dot(&outline, None));
}

#[test]
fn text_fits_any_width() {
    let deep = format!(
        "{}await agent('deep'){}",
        "if (args.a) for (const x of args.b) { ".repeat(16),
        "}".repeat(16)
    );
    for outline in [EVERYTHING, AWKWARD, &deep].map(outline) {
        for columns in 20..130 {
            let picture = draw::text(&outline, None, columns).to_string();
            assert!(picture.lines().all(|line| line.width() <= columns), "{columns}:\n{picture}");
        }
    }
}

#[test]
fn a_script_cannot_write_markup_or_steer_a_terminal() {
    let outline = outline(AWKWARD);
    let (text, svg) = (draw::text(&outline, None, 200).to_string(), draw::svg(&outline, None));
    for drawing in [&text, &svg, &draw::mermaid(&outline, None), &draw::dot(&outline, None)] {
        assert!(!drawing.contains(['\u{1b}', '\u{202e}', '\u{ffff}']), "{drawing}");
    }
    assert!(text.contains(r#"a "b" [c] {d} <e> & [2J"#), "{text}");
    assert!(
        svg.contains("&lt;e&gt; &amp;") && !svg.contains("<e>") && !svg.contains("<script"),
        "{svg}"
    );
}

#[test]
fn json_names_the_nodes_of_the_plan() {
    let source = "return await agent('a', { model: 'haiku' })";
    let json: serde_json::Value =
        serde_json::from_str(&draw::json(&outline(source), None).unwrap()).unwrap();
    let (item, plan) = (&json["items"][0], crate::compile(source));
    let node = plan.node((item["node"].as_u64().unwrap() as u32).into());
    assert_eq!(plan.source.slice(node.span), "agent('a', { model: 'haiku' })");
    assert_eq!(
        (&item["agent"]["model"], &json["summary"]["agents"]["most"]),
        (&"haiku".into(), &1.into())
    );
}
