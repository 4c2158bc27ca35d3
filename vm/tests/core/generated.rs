//! The Lua that each kind of JavaScript becomes.

#[rustfmt::skip]
const SCRIPTS: &[(&str, &str)] = &[
    ("an_agent_call", "const answer = await agent(`Review ${args.file}`, { label: 'review' });\nreturn answer;"),
    ("a_fan_out", "return await parallel(args.files.map((file) => () => agent(file)));"),
    ("operators", "const { a, b = 2 } = args;\nreturn [a + b, a === b, a?.c ?? 'none', typeof a, a % 2 < 1];"),
    ("loops", "let sum = 0;\nfor (let i = 0; i < 3; i++) {\n  if (i === 1) continue;\n  for (const n of args) sum += n;\n}\nreturn sum;"),
    ("catching", "try {\n  return await bash('make');\n} catch (error) {\n  log(error.message);\n} finally {\n  log('done');\n}\nreturn null;"),
    ("a_class", "class Tally {\n  #count = 0;\n  add() { return ++this.#count; }\n}\nreturn new Tally().add();"),
    ("a_default_export", "export default async (ctx, input) => ctx.agent(input.text);"),
];

#[test]
fn each_script_is_shown_beside_its_lua() {
    for (name, source) in SCRIPTS {
        let plan = moonflow_compiler::compile("script.js", source).unwrap();
        let lua = moonflow_vm::generated_lua(&plan);
        let lua = String::from_utf8_lossy(lua.as_ref());
        insta::assert_snapshot!(*name, format!("{source}\n\n-- Lua --\n{lua}"));
    }
}
