//! Follows a plan as a run would, on what is known of each value, and notes its effects as a tree.
//!
//! Every path is taken, each loop once, and each call of one of the script's functions is entered.
//! Three rules keep the counts sound. A value keeps a shape only if it surely has it (`facts`). A
//! function that is handed to unseen code escapes, and may then run any number of times
//! (`escape`). An item is sure to finish only if its promise is awaited (`promises`).

mod agents;
mod builtins;
mod calls;
mod catching;
mod combinators;
mod combine;
mod copies;
mod counters;
mod doubts;
mod effects;
mod escape;
mod expressions;
mod facts;
mod lists;
mod loops;
mod number;
mod operators;
mod promises;
mod steps;
mod value;
mod variables;
mod wording;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};

use self::calls::{Activation, Closure};
use self::doubts::Doubts;
pub use self::facts::Facts;
use self::value::{Callable, Shape, Value};
use self::variables::Frame;
use super::flow::{Set, Sets};
use super::{Amount, Item, ItemId, Kind, Lane, Lookup, Wait, for_each_mut};
use crate::plan::{Dialect, FunctionId, NodeId, Plan, Span};

/// How many steps the walk may take, in all and for each byte of source. After that it enters no
/// function twice, so that its cost stays linear.
const BASE_STEPS: usize = 200_000;
const STEPS_PER_BYTE: usize = 2;
/// What copying an element or a field counts as, since the copy takes memory as well as time.
const STEPS_PER_COPY: usize = 4;

pub struct Walked {
    pub items: Vec<Item>,
    pub doubts: Doubts,
}

/// What a walk is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Everything,
    /// The most agents. It ends as soon as it is clear that no number bounds them.
    Ceiling,
    /// The calls that are sure to be refused. The rows of a table are followed one by one, so the
    /// tree is good for nothing else.
    Refusals,
}

pub fn walk(
    plan: &Plan,
    facts: &Facts,
    input: Option<&serde_json::Value>,
    goal: Goal,
    lookup: &mut dyn Lookup,
) -> Walked {
    let mut shared = Shared {
        goal,
        lookup,
        children: FxHashMap::default(),
        notes: Vec::new(),
        sources: Sets::default(),
        steps_left: usize::MAX,
        ids: 0,
        effects: 0,
        launches: 0,
        doubts: Doubts::default(),
    };
    let mut walker = Walker::new(plan, facts, &mut shared, None);
    let args = match input {
        Some(serde_json::Value::Null) if plan.dialect == Dialect::ClaudeCode => {
            Shape::Undefined.into()
        }
        Some(input) => walker.json(input),
        None => Value::default(),
    };
    // Reading the input is linear by itself, so a large one takes no steps from the script.
    walker.shared.steps_left = BASE_STEPS + STEPS_PER_BYTE * plan.source.text.len();
    let (mut items, _) = walker.file(args);
    let sources = shared.sources.members();
    for_each_mut(&mut items, |item| {
        let note = &shared.notes[item.id.0 as usize];
        (item.wait, item.uses) = (note.wait, sources(note.sources));
    });
    Walked { items, doubts: shared.doubts }
}

/// What is learned of an item after it has gone into the tree.
struct Note {
    wait: Wait,
    sources: Set,
}

type Child = Rc<(Arc<Plan>, Facts)>;

/// What a workflow's walk has in common with those of its sub-workflows.
struct Shared<'r> {
    goal: Goal,
    lookup: &'r mut dyn Lookup,
    children: FxHashMap<(String, bool), Option<Child>>,
    /// By [`ItemId`].
    notes: Vec<Note>,
    sources: Sets<ItemId>,
    steps_left: usize,
    ids: u32,
    /// How many items so far do something, and how many of those may launch agents.
    effects: u32,
    launches: u32,
    doubts: Doubts,
}

impl Shared<'_> {
    fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    fn is_settled(&self) -> bool {
        self.goal == Goal::Ceiling && self.doubts.unbounded
    }

    fn fresh_id(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }
}

/// Where the walk is.
#[derive(Clone, Copy, Default)]
struct Here {
    frame: usize,
    node: NodeId,
    /// Code in one region runs together: all of it or, after an exit, none of the rest.
    region: u32,
    /// A condition that is known, or an exit that is sure, rules this code out.
    is_dead: bool,
    /// How many lanes it is inside.
    depth: usize,
}

struct Walker<'a, 'r> {
    plan: &'a Plan,
    facts: &'a Facts,
    shared: &'a mut Shared<'r>,
    workflow: Option<Arc<str>>,
    args: Value,
    /// What `module.exports` holds.
    exported: Value,
    here: Here,
    /// The lane that is being built.
    items: Vec<Item>,
    /// How many `return`, `break` and `continue` steps the current function has passed.
    exits: u32,
    frames: Vec<Frame>,
    closures: Vec<Closure>,
    stack: Vec<Activation>,
    /// How much of `stack` is the file and its entry point.
    entry_depth: usize,
    callables: Sets<Callable>,
    /// The parts of `callables` that have escaped, and those that were stored.
    escaped: FxHashSet<NodeIndex>,
    seen_stored: FxHashSet<NodeIndex>,
    stored: Vec<Callable>,
    /// By function: whether it has been entered.
    entered: Vec<bool>,
    /// Some call was not followed, for lack of steps or depth.
    gave_up: bool,
    /// The closures that may also be called with arguments which the walk has not seen.
    called_unseen: BTreeSet<usize>,
    /// The options of agents that the script assigns to, on objects that cannot be named.
    changed_options: Vec<&'static str>,
    /// The expression that a loop or a spread is about to use up.
    iterated: Option<Span>,
}

impl<'a, 'r> Walker<'a, 'r> {
    fn new(
        plan: &'a Plan,
        facts: &'a Facts,
        shared: &'a mut Shared<'r>,
        workflow: Option<Arc<str>>,
    ) -> Self {
        shared.doubts.tampers |= facts.tampers;
        Self {
            plan,
            facts,
            shared,
            workflow,
            args: Value::default(),
            exported: Value::default(),
            here: Here::default(),
            items: Vec::new(),
            exits: 0,
            frames: Vec::new(),
            closures: Vec::new(),
            stack: Vec::new(),
            entry_depth: 0,
            callables: Sets::default(),
            escaped: FxHashSet::default(),
            stored: Vec::new(),
            seen_stored: FxHashSet::default(),
            entered: vec![false; plan.functions.len()],
            gave_up: false,
            called_unseen: BTreeSet::new(),
            changed_options: agents::options_among(&facts.changed_fields),
            iterated: None,
        }
    }

    /// The items of the whole file, and what it returns.
    fn file(mut self, args: Value) -> (Vec<Item>, Value) {
        self.args = Value { name: Some(Span::default()), ..self.shared_value(args) };
        self.closure(FunctionId::FILE);
        let result = self.enter_entry(0, &[]);
        let mut items = std::mem::take(&mut self.items);
        if self.workflow.is_some() {
            // The caller gets the functions in it as they are.
            self.escape(&result);
        }
        let result = self.transfer(&result, 0);
        self.account_for_the_stored();
        // These may run at any time, so they go before every exit.
        self.items.append(&mut items);
        self.widen_access();
        (self.items, result)
    }

    /// Adds an item to the current lane.
    fn emit(&mut self, kind: Kind, span: Span, lanes: Vec<Lane>) -> ItemId {
        let id = ItemId(self.shared.notes.len() as u32);
        self.shared.notes.push(Note { wait: Wait::AtOnce, sources: None });
        self.shared.spend(8);
        // Most lanes hold one item, and a vector would start with room for four.
        self.items.reserve_exact(usize::from(self.items.is_empty()));
        self.items.push(Item {
            id,
            workflow: self.workflow.clone(),
            node: self.here.node,
            line: self.plan.source.line(span.start),
            kind,
            result: None,
            wait: Wait::AtOnce,
            uses: Vec::new(),
            lanes,
        });
        id
    }

    /// Adds an item if any of its lanes has something in it.
    fn group(&mut self, kind: Kind, span: Span, lanes: Vec<Lane>) -> Option<ItemId> {
        lanes.iter().any(|lane| !lane.items.is_empty()).then(|| self.emit(kind, span, lanes))
    }

    /// Adds a call that has no name of its own, such as that of a callback.
    fn nameless_call(&mut self, span: Span, lane: Lane) -> Option<ItemId> {
        self.group(Kind::Call { name: String::new() }, span, vec![lane])
    }

    fn note(&mut self, item: ItemId) -> &mut Note {
        &mut self.shared.notes[item.0 as usize]
    }

    /// Walks code that may not run, or may run many times.
    fn lane<T>(
        &mut self,
        title: impl Into<String>,
        times: Amount,
        walk: impl FnOnce(&mut Self) -> T,
    ) -> (Lane, T) {
        let outer = self.here;
        self.here.region = self.shared.fresh_id();
        self.here.is_dead |= times.is(0);
        let (items, value) = self.collect(walk);
        self.here = outer;
        (Lane { title: title.into(), times, items }, value)
    }

    /// Gives the items of some code, in place of adding them to the current lane.
    fn collect<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> (Vec<Item>, T) {
        let outer = std::mem::take(&mut self.items);
        self.here.depth += 1;
        let value = crate::plan::with_stack(|| walk(self));
        self.here.depth -= 1;
        (std::mem::replace(&mut self.items, outer), value)
    }
}
