//! The outline in Graphviz's DOT language.

use super::flowchart::{Arrow, Element, Flowchart, Form, Node, colours};
use crate::outline::Outline;
use crate::overlay::Overlay;

const STYLE: &str = r##"graph [fontname="Helvetica", labelloc=t, color="#8b929c", style=rounded];
  node [fontname="Helvetica", fontsize=11];
  edge [fontname="Helvetica", fontsize=10];"##;

pub fn dot(outline: &Outline, overlay: Option<&Overlay>) -> String {
    let chart = Flowchart::of(outline, overlay);
    let mut lines = vec![
        "digraph workflow {".to_owned(),
        STYLE.to_owned(),
        format!("label=\"{}\";", escape(&chart.title)),
    ];
    lines.extend(chart.elements.iter().map(|element| match element {
        Element::Node(it) => node(it),
        Element::Open(id) => format!("subgraph cluster_{} {{ label=\"\";", id.0),
        Element::Close => "}".to_owned(),
    }));
    lines.extend(chart.arrows.iter().map(arrow));
    lines.join("\n  ") + "\n}\n"
}

fn node(Node { id, form, lines, tone, is_critical }: &Node) -> String {
    let (shape, style) = match form {
        Form::Step | Form::End => ("box", "filled,rounded"),
        Form::Phase => ("tab", "filled"),
        Form::Group => ("box3d", "filled"),
        Form::Choice => ("hexagon", "filled"),
    };
    let label = lines.iter().map(|line| escape(line)).collect::<Vec<_>>().join("\\n");
    let ((fill, stroke), width) = (colours(*tone), if *is_critical { 4 } else { 1 });
    format!(
        r#"n{} [label="{label}", shape={shape}, style="{style}", fillcolor="{fill}", color="{stroke}", penwidth={width}];"#,
        id.0
    )
}

fn arrow(Arrow { from, to, label, is_data }: &Arrow) -> String {
    let attributes = match (is_data, label.is_empty()) {
        (true, _) => r##" [style=dashed, color="#2f6fdb", constraint=false]"##.to_owned(),
        (false, true) => String::new(),
        (false, false) => format!(" [label=\" {}\"]", escape(label)),
    };
    format!("n{} -> n{}{attributes};", from.0, to.0)
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
