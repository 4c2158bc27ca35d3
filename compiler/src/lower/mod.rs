//! swc's tree to a plan, in one pass that also resolves names.
//!
//! An error is recorded and lowering goes on with a placeholder, so that one pass finds them all.

mod call;
mod class;
mod dead_zone;
mod declare;
mod effect;
mod expr;
pub mod file;
mod function;
pub mod literal;
mod operator;
mod pattern;
mod repetition;
mod scope;
mod statement;

use moonflow_graphs::plan::{
    Edge, Expr, ExprKind, Function, MAX_BLOCK_DEPTH, MAX_DEPTH, Node, NodeId, Plan, Scope, Source,
    Span, Step,
};
use petgraph::graph::DiGraph;
use serde_json::Value;
use swc_common::Spanned;
use swc_ecma_ast as ast;

use crate::diagnostic::{Code, Finding};
use crate::literal::{Gaps, Literals};
use crate::parse::too_deep;

/// Of source, in a script that is dense with code.
const BYTES_PER_NODE: usize = 16;

pub struct Lowered {
    /// Fit to run only if there are no findings.
    pub plan: Plan,
    /// `meta` as it is written, for findings to point into.
    pub meta: Option<Expr>,
    pub findings: Vec<Finding>,
}

pub fn lower(source: &Source, module: &ast::Module) -> Result<Lowered, Vec<Finding>> {
    // Room that is never used costs nothing, but growing copies the whole to fresh pages.
    let nodes = source.text.len() / BYTES_PER_NODE;
    let (graph, functions) = (DiGraph::with_capacity(nodes, nodes), Vec::with_capacity(nodes / 4));
    let mut lowerer = Lowerer { text: &source.text, graph, functions, ..Lowerer::default() };
    let (form, written_meta) = lowerer.file(module);
    if let Some(finding) = lowerer.too_deep {
        return Err(vec![finding]);
    }
    let Lowerer { graph, functions, mut names, context, mut findings, .. } = lowerer;
    names.dead_zones.settle(&mut names.bindings);
    let meta = written_meta.as_ref().and_then(|written| {
        meta_json(written, source).map_err(|finding| findings.push(finding)).ok()
    });
    let (source, entry, bindings) = (source.clone(), context.entry, names.bindings);
    let plan =
        Plan { source, form, dialect: Default::default(), entry, meta, graph, functions, bindings };
    Ok(Lowered { plan, meta: written_meta, findings })
}

fn meta_json(written: &Expr, source: &Source) -> Result<Value, Finding> {
    let json = match written.kind {
        ExprKind::Object(_) | ExprKind::Array(_) => {
            Literals::new(Default::default(), source.text.len()).json(written, &Gaps::Refuse)
        }
        _ => Err(written.span),
    };
    let help = "it is read without running the script, so write the value out in full";
    json.map_err(|span| Code::MetaNotLiteral.at(span, "`meta` must be a literal object", help))
}

#[derive(Default)]
struct Lowerer<'a> {
    text: &'a str,
    graph: DiGraph<Node, Edge>,
    functions: Vec<Function>,
    /// The function being lowered, and those around it, outermost first.
    frame: function::Frame<'a>,
    outer_frames: Vec<function::Frame<'a>>,
    names: scope::Names<'a>,
    context: effect::Context<'a>,
    /// The node whose expressions are being lowered.
    evaluator: NodeId,
    depth: usize,
    block_depth: usize,
    too_deep: Option<Finding>,
    findings: Vec<Finding>,
}

/// Where the next step of a block is attached.
#[derive(Clone, Copy)]
struct Cursor {
    from: NodeId,
    edge: Edge,
}

impl Cursor {
    fn new(from: NodeId, edge: Edge) -> Self {
        Self { from, edge }
    }
}

fn span_of(syntax: &impl Spanned) -> Span {
    crate::parse::span(syntax.span())
}

impl Lowerer<'_> {
    /// Adds a node, whose step `build` makes. Effects and functions met meanwhile hang off it.
    fn node(&mut self, span: Span, build: impl FnOnce(&mut Self, NodeId) -> Step) -> NodeId {
        let step = Step::Block(Scope::default());
        let id = self.graph.add_node(Node { step, span, function: self.frame.id });
        let outer = std::mem::replace(&mut self.evaluator, id);
        self.graph[id].step = build(self, id);
        self.evaluator = outer;
        id
    }

    /// Adds a node to a block.
    fn push(&mut self, at: &mut Cursor, span: Span, build: impl FnOnce(&mut Self, NodeId) -> Step) {
        let id = self.node(span, build);
        self.graph.add_edge(at.from, id, at.edge);
        *at = Cursor::new(id, Edge::Next);
    }

    /// Runs `lower` one level deeper, unless that is too deep.
    fn nested<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            self.too_deep.get_or_insert_with(|| too_deep(span));
            return None;
        }
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        Some(lowered)
    }

    /// Runs `lower` inside one more block, function or class.
    fn enclosed<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        if self.block_depth == MAX_BLOCK_DEPTH {
            self.too_deep.get_or_insert_with(|| {
                let message = format!("blocks and functions nest more than {MAX_BLOCK_DEPTH} deep");
                Code::TooDeep.at(
                    span,
                    message,
                    "move the inner part to a function at the top level",
                )
            });
        }
        self.block_depth += 1;
        let lowered = lower(self);
        self.block_depth -= 1;
        lowered
    }

    /// Records an error, and gives a stand-in for the expression that has it.
    fn refuse(&mut self, finding: Finding) -> ExprKind {
        self.findings.push(finding);
        ExprKind::Undefined
    }

    fn syntax_error(&mut self, span: Span, message: impl Into<String>, help: &str) -> ExprKind {
        self.refuse(Code::Syntax.at(span, message, help))
    }

    fn unsupported(&mut self, span: Span, feature: &str, help: &str) -> ExprKind {
        self.refuse(Code::Unsupported.at(span, format!("{feature} not supported"), help))
    }

    /// For the parts of swc's tree that only TypeScript, JSX or a failed parse can produce.
    fn not_javascript(&mut self, span: Span) -> Expr {
        let help = "a workflow is plain JavaScript, in strict mode";
        Expr { kind: self.syntax_error(span, "this is not valid here", help), span }
    }
}
