//! The plan: the only thing that passes from the compiler to the VM.
//!
//! Each function is a structured graph. A block is a chain of [`Edge::Next`] edges that simply
//! ends; a compound step points at the first node of each of its blocks, and an empty block has
//! no edge. An effect is a node of its own, which the expression around it names by
//! [`ExprKind::Effect`], so it runs exactly where JavaScript would evaluate the call.

mod deep;
mod expr;
mod function;
mod input;
mod source;
mod step;
mod text;
mod walk;

pub use deep::with_stack;
pub use expr::*;
pub use function::*;
pub use source::{Position, Source, Span};
pub use step::*;
pub use text::Text;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use serde::{Deserialize, Serialize};

/// Names a node in the drawings, the journal and the dashboard alike.
pub type NodeId = NodeIndex<u32>;

/// How deep expressions and blocks may nest. Each link of a method or `else if` chain is a level.
pub const MAX_DEPTH: usize = 2000;

/// How deep blocks, functions and classes may nest. Each takes several of Lua's 200 levels.
pub const MAX_BLOCK_DEPTH: usize = 32;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub source: Source,
    pub form: Form,
    pub dialect: Dialect,
    /// The function that [`Step::Start`] calls, where the source shows which it is.
    pub entry: Option<FunctionId>,
    /// The literal of `export const meta`.
    pub meta: Option<serde_json::Value>,
    pub graph: DiGraph<Node, Edge>,
    /// Indexed by [`FunctionId`]. The first is the file itself, as an async function.
    pub functions: Vec<Function>,
    /// Indexed by [`BindingId`].
    pub bindings: Vec<Binding>,
}

/// The runtime that a script was written for, where the two differ.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    #[default]
    Pi,
    /// `args` may be a string, or `undefined`, for which the input is null. In a pipeline, `null`
    /// ends an item.
    ClaudeCode,
}

/// How a file names its entry point.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// The file is the body of an async function.
    Script,
    DefaultExport,
    ModuleExports,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Node {
    pub step: Step,
    pub span: Span,
    pub function: FunctionId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edge {
    Next,
    Then,
    Else,
    Body,
    /// The first clause of a `for (;;)`.
    Init,
    Case(u32),
    Catch,
    Finally,
    /// From a node to each effect that its own expressions name.
    Evaluates,
    /// From a node to the entry of each function that it creates.
    Spawn,
}

impl Plan {
    pub fn node(&self, id: NodeId) -> &Node {
        &self.graph[id]
    }

    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.0 as usize]
    }

    pub fn binding(&self, id: BindingId) -> &Binding {
        &self.bindings[id.0 as usize]
    }

    /// Whether this reference may meet its binding uninitialised, and so must be checked.
    pub fn needs_check(&self, variable: Variable) -> bool {
        variable.may_be_uninitialised && self.binding(variable.binding).has_dead_zone
    }

    /// The first node of each case of a switch, in order.
    pub fn cases(&self, switch: NodeId) -> Vec<Option<NodeId>> {
        let Step::Switch { tests, .. } = &self.node(switch).step else { return Vec::new() };
        let mut cases = vec![None; tests.len()];
        for edge in self.graph.edges(switch) {
            if let Edge::Case(index) = *edge.weight() {
                cases[index as usize] = Some(edge.target());
            }
        }
        cases
    }

    /// The node at the end of a control edge.
    pub fn follow(&self, from: NodeId, edge: Edge) -> Option<NodeId> {
        let mut edges = self.graph.edges(from);
        edges.find(|e| *e.weight() == edge).map(|e| e.target())
    }

    /// The steps of the block that `edge` leads into, in order.
    pub fn block(&self, owner: NodeId, edge: Edge) -> impl Iterator<Item = NodeId> + '_ {
        self.chain(self.follow(owner, edge))
    }

    /// `first` and the steps after it in its block.
    pub fn chain(&self, first: Option<NodeId>) -> impl Iterator<Item = NodeId> + '_ {
        std::iter::successors(first, |&id| self.follow(id, Edge::Next))
    }
}
