//! The table as a page of the manual.

use strum::IntoEnumIterator;

use super::declarations::SHAPES;
use super::{HELPERS, JAVASCRIPT, OptionSpec, Primitive, Signature, UNSUPPORTED, VALUES, WEB};

const INTRODUCTION: &str = "\
# Primitives and globals

<!-- Made from graphs/src/primitives/. To renew it: INSTA_UPDATE=always cargo test -p moonflow-graphs reference -->

Everything that a workflow can use without declaring it. A script may declare any of these names
for itself. `moonflow new` writes the same facts as type declarations, so that editors complete them.

In the tables of options, **key** marks those that can change the answer: edit one, and a resume
runs the call again ([resume.md](resume.md)). **Access** marks those that restrict a call:
`moonflow check` treats a misspelling of one as an error.
";

/// The text of `docs/primitives.md`.
pub fn reference_page() -> String {
    let mut page = format!("{INTRODUCTION}\n## Primitives\n");
    for primitive in Primitive::iter() {
        page += &function(primitive.name(), primitive.signature());
        page += &options(primitive);
    }
    page += "\n## Helpers\n\nThese have no effect, and give their value at once.\n";
    page.extend(HELPERS.iter().map(|helper| function(helper.name, helper.signature)));
    page += "\n## Values\n\n| Name | Type | Meaning |\n|---|---|---|\n";
    page.extend(VALUES.iter().map(|it| row(&[&code(&[it.name]), &code(&[it.kind]), it.doc])));
    page += &format!("\n## Types\n\n```ts\n{SHAPES}```\n");
    page += "\n## Standard globals\n\nSee [javascript.md](javascript.md) for what each supports.\n";
    page += &format!("\n{}.\n\n{}.\n", code(JAVASCRIPT), code(WEB));
    page += "\n| Not available | Instead |\n|---|---|\n";
    page.extend(UNSUPPORTED.iter().map(|(names, advice)| row(&[&code(names), advice])));
    page
}

fn function(name: &str, Signature { forms, doc }: Signature) -> String {
    let forms: String = forms.iter().map(|form| format!("{name}{form}\n")).collect();
    format!("\n### `{name}`\n\n```ts\n{forms}```\n\n{doc}\n")
}

fn options(primitive: Primitive) -> String {
    let rows: String = primitive.own_options().iter().map(option).collect();
    let inherited = match primitive {
        Primitive::Agents => "\nIt takes every option of `agent`, and an item's own win. Also:\n",
        _ if rows.is_empty() => return rows,
        _ => "",
    };
    format!(
        "{inherited}\n| Option | Type | Default | Meaning | Marks |\n|---|---|---|---|---|\n{rows}"
    )
}

fn option(option: &OptionSpec) -> String {
    let marks = [(option.affects_answer, "key"), (option.restricts_access, "access")];
    let marks: Vec<_> = marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| *mark).collect();
    let kind = code(&[&option.kind.typescript().replace("`acp:${string}`", "\"acp:<name>\"")]);
    row(&[&code(&[option.name]), &kind, option.default, option.doc, &marks.join(", ")])
}

fn code(names: &[&str]) -> String {
    format!("`{}`", names.join("`, `"))
}

fn row(cells: &[&str]) -> String {
    cells.iter().map(|cell| format!("| {} ", cell.replace('|', "\\|"))).collect::<String>() + "|\n"
}
