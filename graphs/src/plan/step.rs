//! What a node does.

use serde::{Deserialize, Serialize};

use super::{Call, Expr, FunctionId, NodeId, Pattern, Scope};
use crate::primitives::Primitive;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Step {
    /// The start of a function. Edges: `Body`.
    Entry(FunctionId),
    Compute(Expr),
    /// Initialises `let`, `const` or class bindings. A `var` with a value is an assignment.
    Declare {
        target: Pattern,
        value: Option<Expr>,
    },
    /// A call of a primitive. It behaves as any other call, and its requests carry this node.
    Effect {
        primitive: Primitive,
        call: Call,
    },
    /// Edges: `Then`, `Else`.
    Branch(Expr),
    /// `scope` holds the head's `let` or `const`, fresh in each iteration. Edges: `Init`, `Body`.
    Loop {
        scope: Box<Scope>,
        head: LoopHead,
    },
    /// One test a case, `None` for `default`. Edges: `Case(index)`; cases fall through.
    Switch {
        value: Expr,
        scope: Scope,
        tests: Vec<Option<Expr>>,
    },
    /// Edges: `Body`, `Catch`, `Finally`.
    Try {
        catch: Option<Catch>,
    },
    /// A block that declares something, or a labelled statement. Edges: `Body`.
    Block(Scope),
    /// Leaves a loop, switch or block.
    Break(NodeId),
    Continue(NodeId),
    Return(Option<Expr>),
    Throw(Expr),
    /// The last step of a file that exports its entry point: calls that with `(ctx, input)` and
    /// returns the result. A default export that is not a function is itself the result. For
    /// `module.exports`, the entry is that function, else its `default`, else `main`.
    Start {
        exported: Expr,
        main: Option<Expr>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum LoopHead {
    /// `while` and `for (;;)`.
    While {
        test: Option<Expr>,
        update: Option<Expr>,
    },
    DoWhile {
        test: Expr,
    },
    /// `declares` says that `target` initialises the loop's own bindings and is no assignment.
    Each {
        over: Iteration,
        target: Pattern,
        declares: bool,
        source: Expr,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Iteration {
    Keys,
    Values,
    AwaitedValues,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Catch {
    /// The bindings of `parameter`.
    pub scope: Scope,
    pub parameter: Option<Pattern>,
}
