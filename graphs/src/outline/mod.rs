//! The plan with its pure parts folded away, and what can be read off that.
//!
//! `walk` follows the plan as a run would, on what is known of each value, and leaves a tree of
//! items. `count` bounds the agents in that tree, and `fold` drops what a reader does not need.

mod amount;
mod brief;
mod count;
mod flow;
mod fold;
mod formula;
mod rights;
mod subjects;
mod summary;
mod walk;

use std::sync::Arc;

pub use amount::Amount;
pub use formula::Symbol;
use serde::Serialize;
use serde_json::Value;
pub use summary::{Summary, Touch};

use self::walk::{Facts, Goal};
use crate::plan::{Dialect, NodeId, Plan};
use crate::primitives::Primitive;
use crate::primitives::restrictions::{Options, Refusal};

/// Finds what a script names.
pub trait Lookup {
    fn workflow(&mut self, name: &str, is_path: bool) -> Option<Arc<Plan>>;
    /// The options that a persona sets.
    fn persona(&mut self, name: &str) -> Result<Options, Refusal>;
    /// Whether an agent can start with these among its options.
    fn accepts_options(&mut self, options: &Options) -> Result<(), Refusal>;
    /// Why a primitive is sure to throw when it is given this path or name.
    fn refusal(&mut self, primitive: Primitive, subject: &str) -> Option<Refusal>;
}

/// The title of a lane that runs when an error is caught.
const ON_ERROR: &str = "if that throws";

#[derive(Debug, Clone, Serialize)]
pub struct Outline {
    pub name: String,
    pub description: Option<String>,
    pub summary: Summary,
    pub items: Vec<Item>,
    /// It was made by [`Outline::brief`].
    #[serde(skip)]
    pub is_brief: bool,
}

/// An item's place in [`Outline::all`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct ItemId(pub u32);

#[derive(Debug, Clone, Serialize)]
pub struct Item {
    pub id: ItemId,
    /// The sub-workflow whose plan `node` and `line` belong to.
    pub workflow: Option<Arc<str>>,
    /// Several items share a node when a helper function is called from several places.
    pub node: NodeId,
    pub line: u32,
    #[serde(flatten)]
    pub kind: Kind,
    /// The variable that takes its value.
    pub result: Option<String>,
    pub wait: Wait,
    /// The effects whose results reach its arguments.
    pub uses: Vec<ItemId>,
    pub lanes: Vec<Lane>,
}

/// A sequence of items inside another.
#[derive(Debug, Clone, Serialize)]
pub struct Lane {
    pub title: String,
    /// How often it runs each time that its item does. None means ruled out.
    pub times: Amount,
    pub items: Vec<Item>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Kind {
    Effect(Box<Effect>),
    Phase {
        title: String,
        detail: Option<String>,
    },
    /// Its lanes run at once.
    Parallel,
    /// Its lanes are the stages.
    Pipeline {
        over: String,
    },
    Race,
    Loop,
    /// One of its lanes runs, or none.
    Branch,
    /// Its lanes are the body, `catch` and `finally`.
    Try,
    /// A call of one of the script's functions.
    Call {
        name: String,
    },
    /// What a `break` leaves, when that is no loop. Never left after folding.
    Block,
    /// An expanded sub-workflow. One that cannot be expanded is an effect.
    Workflow {
        name: String,
        description: Option<String>,
    },
    /// A function or primitive that was handed to code which the walk cannot see into.
    Unfollowed {
        name: String,
    },
    Recursion {
        name: String,
    },
    /// Steps that a brief outline has no room for, with the number of agents among them.
    More {
        agents: usize,
    },
    Exit {
        how: Exit,
        detail: String,
        #[serde(skip)]
        target: Option<NodeId>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Exit {
    /// A `return` that ends a workflow.
    Finish,
    Return,
    Throw,
    Break,
    Continue,
}

/// When the script waits for an item.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Wait {
    AtOnce,
    /// At once, but an error may cut it short without failing the run.
    UnlessCaught,
    /// After it has started something else.
    Later,
    /// Nowhere that the walk is sure of.
    Unsure,
}

/// In its texts, `{braces}` stand for what is only known at run time.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Effect {
    pub primitive: Primitive,
    /// The start of its prompt, question, command, path or name.
    pub subject: String,
    /// It is called under another name.
    pub is_alias: bool,
    /// The helper function that makes the call.
    pub helper: Option<String>,
    pub agent: Option<Agent>,
    /// In a brief outline: how often that helper makes the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Amount>,
    /// Why the call is sure to fail. Only [`row_by_row`] looks for every reason.
    #[serde(skip)]
    pub refusal: Option<Refusal>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub label: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub backend: Option<String>,
    #[serde(skip)]
    pub is_backend_sure: bool,
    pub persona: Option<String>,
    pub phase: Option<String>,
    pub is_read_only: bool,
    pub has_worktree: bool,
    /// The top-level fields of its schema, if it has one.
    pub fields: Option<Vec<String>>,
    #[serde(skip)]
    pub prompt: Arc<str>,
    #[serde(skip)]
    pub touches: Vec<Touch>,
}

impl Outline {
    /// With an `input`, counts and conditions are worked out for it. Without, they hold for any.
    pub fn of(plan: &Plan, input: Option<&Value>, lookup: &mut dyn Lookup) -> Self {
        let facts = Facts::of(plan);
        let (items, agents) = counted(plan, &facts, input, Goal::Everything, lookup);
        let mut items = fold::fold(items);
        subjects::skip_preambles(&mut items);
        let mut summary = Summary::of(plan, &items, agents);
        if input.is_none() && !summary.agents.is(summary.agents.least) {
            let empty = match plan.dialect {
                Dialect::Pi => serde_json::json!({}),
                Dialect::ClaudeCode => Value::Null,
            };
            let (_, agents) = counted(plan, &facts, Some(&empty), Goal::Ceiling, lookup);
            // A workflow that launches none refuses such an input.
            let most = agents.most.filter(|&most| most > 0 && Some(most) != summary.agents.most);
            summary.by_default = most.map(|_| Amount::between(agents.least, most));
        }
        Self {
            name: meta_text(plan, "name").unwrap_or_else(|| plan.source.name.clone()),
            description: meta_text(plan, "description"),
            summary,
            items,
            is_brief: false,
        }
    }

    /// Every item, each before those inside it.
    pub fn all(&self) -> impl Iterator<Item = &Item> {
        descend(&self.items)
    }
}

/// The items with a call for each row of a literal table, so that each has its own [`Refusal`].
/// They are no good for drawing or counting.
pub fn row_by_row(plan: &Plan, input: Option<&Value>, lookup: &mut dyn Lookup) -> Vec<Item> {
    let mut facts = Facts::of(plan);
    // Most long scripts set some `object[key]`, and hardly any does that to its own tables.
    facts.any_field_changes = false;
    let mut items = walk::walk(plan, &facts, input, Goal::Refusals, lookup).items;
    for_each_mut(&mut items, fold::drop_decided_test);
    fold::fold(items)
}

impl Effect {
    fn new(primitive: Primitive, subject: String) -> Self {
        Self {
            primitive,
            subject,
            is_alias: false,
            helper: None,
            agent: None,
            repeats: None,
            refusal: None,
        }
    }
}

impl Lane {
    /// Whether it runs when an error is caught.
    pub fn is_handler(&self) -> bool {
        self.title == ON_ERROR
    }
}

impl Item {
    /// Whether it is an agent, or something that may launch agents which the outline cannot show.
    fn launches(&self) -> bool {
        match &self.kind {
            Kind::Effect(it) => it.agent.is_some() || it.primitive == Primitive::Workflow,
            Kind::Unfollowed { .. } => self.lanes.is_empty(),
            _ => false,
        }
    }

    pub fn effect(&self) -> Option<&Effect> {
        match &self.kind {
            Kind::Effect(effect) => Some(effect),
            _ => None,
        }
    }
}

/// The walk's tree, and the bounds on its agents.
fn counted(
    plan: &Plan,
    facts: &Facts,
    input: Option<&Value>,
    goal: Goal,
    lookup: &mut dyn Lookup,
) -> (Vec<Item>, Amount) {
    let walk::Walked { mut items, doubts } = walk::walk(plan, facts, input, goal, lookup);
    let agents = doubts.widen(count::agents(&items));
    doubts.reopen(&mut items);
    (items, agents)
}

/// Every item, each before those inside it.
pub fn descend(items: &[Item]) -> impl Iterator<Item = &Item> {
    descend_into(items, |_| true)
}

fn descend_into(items: &[Item], enters: fn(&Lane) -> bool) -> impl Iterator<Item = &Item> {
    let mut waiting: Vec<&Item> = items.iter().rev().collect();
    std::iter::from_fn(move || {
        let item = waiting.pop()?;
        let lanes = item.lanes.iter().filter(|lane| enters(lane));
        waiting.extend(lanes.flat_map(|lane| &lane.items).rev());
        Some(item)
    })
}

fn for_each_mut(items: &mut [Item], mut visit: impl FnMut(&mut Item)) {
    let mut waiting: Vec<&mut Item> = items.iter_mut().rev().collect();
    while let Some(item) = waiting.pop() {
        visit(item);
        waiting.extend(item.lanes.iter_mut().flat_map(|lane| &mut lane.items).rev());
    }
}

fn meta_text(plan: &Plan, key: &str) -> Option<String> {
    Some(plan.meta.as_ref()?.get(key)?.as_str()?.to_owned())
}

/// The titles of `meta.phases`, each with its detail.
fn meta_phases(plan: &Plan) -> impl Iterator<Item = (&str, Option<&str>)> {
    let phases = plan.meta.as_ref().and_then(|meta| meta.get("phases")?.as_array());
    phases.into_iter().flatten().filter_map(|phase| {
        Some((phase.as_str().or(phase["title"].as_str())?, phase["detail"].as_str()))
    })
}
