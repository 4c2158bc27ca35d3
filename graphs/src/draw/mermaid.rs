//! The outline as a Mermaid flowchart.

use super::flowchart::{Arrow, Element, Flowchart, Form, Node, colours};
use crate::outline::Outline;
use crate::overlay::Overlay;

/// The labels come wrapped already.
const SETTINGS: &str = r#"%%{init: {"flowchart": {"wrappingWidth": 480}}}%%"#;

pub fn mermaid(outline: &Outline, overlay: Option<&Overlay>) -> String {
    let chart = Flowchart::of(outline, overlay);
    let mut lines = vec!["flowchart TD".to_owned(), SETTINGS.to_owned()];
    for element in &chart.elements {
        match element {
            Element::Node(it) => lines.extend(node(it)),
            Element::Open(id) => lines.extend([
                format!("subgraph g{0} [\" \"]", id.0),
                format!("style g{} fill:none,stroke:#8b929c", id.0),
            ]),
            Element::Close => lines.push("end".to_owned()),
        }
    }
    lines.extend(chart.arrows.iter().map(arrow));
    lines.join("\n  ") + "\n"
}

fn node(Node { id, form, lines, tone, is_critical }: &Node) -> [String; 2] {
    let (open, close) = match form {
        Form::Step => ("(", ")"),
        Form::Phase => ("[", "]"),
        Form::Group => ("[[", "]]"),
        Form::Choice => ("{{", "}}"),
        Form::End => ("([", "])"),
    };
    let label = lines.iter().map(|line| escape(line)).collect::<Vec<_>>().join("<br>");
    let ((fill, stroke), width) = (colours(*tone), if *is_critical { 4 } else { 1 });
    [
        format!("n{}{open}\"{label}\"{close}", id.0),
        format!("style n{} fill:{fill},stroke:{stroke},stroke-width:{width}px,color:#1b1f24", id.0),
    ]
}

fn arrow(Arrow { from, to, label, is_data }: &Arrow) -> String {
    let label = if label.is_empty() { String::new() } else { format!("|\"{}\"|", escape(label)) };
    format!("n{} {}{label} n{}", from.0, if *is_data { "-.->" } else { "-->" }, to.0)
}

/// Mermaid reads labels as Markdown, HTML and more, so only what is known to be safe stays as it is.
fn escape(text: &str) -> String {
    let is_safe = |it: char| {
        !it.is_ascii() && !"ﬂ°¶ß".contains(it)
            || it.is_ascii_alphanumeric()
            || " ,.-/=?'{}()".contains(it)
    };
    text.chars()
        .map(|it| if is_safe(it) { it.to_string() } else { format!("#{};", u32::from(it)) })
        .collect()
}
