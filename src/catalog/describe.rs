//! What workflows say of themselves in their `meta`.

use std::collections::HashSet;

use anyhow::Result;
use moonflow_graphs::plan::{Dialect, Plan, Step};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Scope, Workflow, scaffolds};
use crate::model::format::clip;
use crate::project::Project;
use crate::project::settings::command_prefix;
use crate::project::terminal::{safe_line, table};
use crate::usage;

const CATEGORIES: [(&str, &str); 3] =
    [("scaffold", "Primary"), ("compose", "Composition"), ("use-case", "Use cases")];

const FROM_RESEARCH: &str = "\
From research to pattern
ReAct: react-scout · self-consistency: self-consistency · Reflexion: reflexion · \
Self-Refine: self-refine · Tree of Thoughts: tree-of-thoughts · \
debate: adversarial-verify, adversarial-plan-review · role-based teams: orchestrator-workers";

impl Workflow {
    /// `None` if it cannot be read or compiled.
    fn plan(&self) -> Option<Plan> {
        moonflow_compiler::compile(&self.name, &self.source().ok()?).ok()
    }

    /// Null if it has none, or does not compile.
    pub fn meta(&self) -> Value {
        self.plan().and_then(|plan| plan.meta).unwrap_or_default()
    }

    /// As `list --json` and the hosts' tools give it.
    pub fn record(&self) -> Value {
        let mut record = json!({
            "name": self.name,
            "scope": self.scope,
            "path": self.path().map(|path| path.to_string_lossy()),
            "relativePath": self.relative_path.to_string_lossy(),
            "draft": self.draft,
        });
        if self.path().is_none() {
            record["origin"] = "scaffold".into();
            record["readOnly"] = true.into();
        }
        record
    }
}

/// What `listWorkflows()` gives: each workflow that a name leads to.
pub fn entries(project: &Project) -> Result<Vec<Value>> {
    let mut names = HashSet::new();
    let mut workflows = super::list(project, Scope::Auto)?;
    workflows.retain(|it| {
        (super::Name::parse(&it.name).is_ok() || it.dialect() == Dialect::ClaudeCode)
            && names.insert(it.name.clone())
    });
    let entry = |workflow: Workflow| {
        let meta = workflow.meta();
        json!({
            "name": workflow.name,
            "description": meta["description"].as_str().unwrap_or_default(),
            "scope": workflow.scope,
            "draft": workflow.draft,
            "input": meta["input"],
        })
    };
    Ok(workflows.into_iter().map(entry).collect())
}

/// The table that `list` prints. The workflows are in lookup order.
pub fn workflows_table(project: &Project, workflows: &[Workflow]) -> String {
    if workflows.is_empty() {
        return format!(
            "There are no workflows here. Make one with: {} new <name>",
            command_prefix()
        );
    }
    let mut names = HashSet::new();
    let rows = workflows.iter().map(|workflow| {
        let place = workflow.path().map(|path| project.display_path(path));
        let notes = [(workflow.draft, "draft"), (!names.insert(&workflow.name), "shadowed")];
        let notes: Vec<_> =
            notes.iter().filter(|(holds, _)| *holds).map(|(_, note)| *note).collect();
        [
            workflow.name.clone(),
            workflow.scope.to_string(),
            place.unwrap_or_else(|| "built in, read-only".to_owned()),
            notes.join(", "),
        ]
    });
    table(rows)
}

/// An entry of the catalog of scaffolds.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pattern {
    pub key: String,
    pub title: String,
    pub category: String,
    pub blurb: String,
    pub use_when: String,
    /// Sample input, as JSON.
    pub input_hint: String,
    pub primitives: Vec<&'static str>,
    pub default_name: String,
    pub use_cases: Vec<String>,
    /// The JSON Schema of its input.
    pub input: Value,
    #[serde(skip)]
    order: Option<u64>,
}

/// The catalog, in its own order.
pub fn patterns() -> Vec<Pattern> {
    let scaffolds = scaffolds::all().into_iter().filter(|it| !scaffolds::is_example(it));
    let mut patterns: Vec<_> = scaffolds.filter_map(|it| Pattern::of(&it)).collect();
    patterns.sort_by_key(|pattern| pattern.order);
    patterns
}

/// The built-in of that key. An unknown key's error lists the valid ones.
pub fn scaffold(key: &str) -> Result<Workflow> {
    scaffolds::find(key).ok_or_else(|| {
        let keys: Vec<_> = scaffolds::all().into_iter().map(|scaffold| scaffold.name).collect();
        usage!("there is no pattern {key:?}; choose from: {}", keys.join(", "))
    })
}

impl Pattern {
    pub fn of(scaffold: &Workflow) -> Option<Self> {
        let mut plan = scaffold.plan()?;
        let meta = plan.meta.take().unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let mut primitives = Vec::new();
        for node in plan.graph.node_weights() {
            if let Step::Effect { primitive, .. } = &node.step
                && !primitives.contains(&primitive.name())
            {
                primitives.push(primitive.name());
            }
        }
        Some(Self {
            key: scaffold.name.clone(),
            title: meta["title"].as_str().unwrap_or(&scaffold.name).to_owned(),
            category: text(&meta["category"]),
            blurb: text(&meta["description"]),
            use_when: text(&meta["whenToUse"]),
            input_hint: meta.get("sample").map_or_else(|| "{}".to_owned(), Value::to_string),
            primitives,
            default_name: scaffold.name.clone(),
            use_cases: meta["useCases"].as_array().into_iter().flatten().map(text).collect(),
            input: meta["input"].clone(),
            order: meta["order"].as_u64(),
        })
    }

    pub fn details(&self) -> String {
        let Self { key, title, blurb, use_when, input_hint, .. } = self;
        let cases: String = self.use_cases.iter().map(|case| format!("\n  - {case}")).collect();
        format!(
            "{key}: {title}\n{blurb}\n\nWhen to use: {use_when}{cases}\n\nPrimitives: {}\n\
             Sample input: {input_hint}{}",
            self.primitives.join(", "),
            input_fields(&self.input),
        )
    }
}

fn input_fields(schema: &Value) -> String {
    let Some(fields) = schema["properties"].as_object() else { return String::new() };
    let rows = fields.iter().map(|(name, field)| {
        let default =
            field.get("default").map(|value| format!("= {}", clip(&value.to_string(), 30)));
        let description = field["description"].as_str().unwrap_or_default();
        [name.clone(), default.unwrap_or_default(), description.to_owned()]
    });
    let indented: String = table(rows).split_inclusive('\n').flat_map(|row| ["  ", row]).collect();
    format!("\n\nInput:\n{indented}")
}

/// The catalog by category, with what to choose each by.
pub fn catalog_text(patterns: &[Pattern]) -> String {
    let section = |(category, heading): &(&str, &str)| {
        let members = patterns.iter().filter(|pattern| pattern.category == *category);
        let lines = members.map(|it| format!("  {}: {}\n", it.key, safe_line(&it.blurb)));
        format!("{heading}\n{}\n", lines.collect::<String>())
    };
    CATEGORIES.iter().map(section).collect::<String>() + FROM_RESEARCH
}
