//! Jumps, and the regions that they may have to leave.
//!
//! A region is a part of a JavaScript function that is a Lua function of its own: the inside of a
//! `try`, or a stretch of a block too long for Lua's jumps. A jump out of one returns a number, on
//! which the code after the region takes the jump up again.

use moonflow_graphs::plan::{Catch, Edge, FunctionId, FunctionKind, NodeId};

use super::patterns::Store;
use super::{Generator, Role, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Jump {
    Break(NodeId),
    Continue(NodeId),
    Return,
}

pub(super) enum Enclosing {
    /// A loop, switch or block. `iterator` is the temporary to close on leaving it.
    Target { node: NodeId, iterator: Option<String> },
    /// With the jumps that leave it.
    Region(Vec<Jump>),
}

/// How a region ended.
struct Completion {
    is_ok: String,
    /// The number of its jump, or what it threw.
    exit: String,
    returned: String,
    jumps: Vec<Jump>,
}

impl Generator<'_> {
    /// Writes a statement that `break` can leave.
    pub(super) fn breakable(
        &mut self,
        node: NodeId,
        iterator: Option<String>,
        body: impl FnOnce(&mut Self),
    ) {
        self.enclosing.push(Enclosing::Target { node, iterator });
        body(self);
        self.enclosing.pop();
        self.line(format!("::break{}::", node.index()));
    }

    /// `value` is what a `return` returns.
    pub(super) fn jump(&mut self, jump: Jump, value: &Value) {
        for level in (0..self.enclosing.len()).rev() {
            let text = match &mut self.enclosing[level] {
                Enclosing::Target { node, .. } if jump == Jump::Break(*node) => {
                    format!("goto break{}", node.index())
                }
                Enclosing::Target { node, .. } if jump == Jump::Continue(*node) => {
                    format!("goto continue{}", node.index())
                }
                Enclosing::Target { iterator, .. } => {
                    if let Some(iterator) = iterator.clone() {
                        self.line(format!("leave({iterator})"));
                    }
                    continue;
                }
                Enclosing::Region(jumps) => {
                    let exit = jumps.iter().position(|&known| known == jump).unwrap_or_else(|| {
                        jumps.push(jump);
                        jumps.len() - 1
                    });
                    format!("do return {exit}, {value} end")
                }
            };
            return self.line(text);
        }
        self.return_from_function(value);
    }

    pub(super) fn return_from_function(&mut self, value: &Value) {
        let text =
            if self.plan.function(self.mark.function).kind == FunctionKind::DerivedConstructor {
                format!("do return {value}, this end")
            } else if self.mark.function == FunctionId::FILE {
                // The file stays on the stack while its result is pending, so a deadlock has a line.
                format!("do return (await({value})) end")
            } else {
                format!("do return {value} end")
            };
        self.line(text);
    }

    /// `write` is given a free temporary, writes the region's function, and gives Lua that runs it.
    fn region(&mut self, write: impl FnOnce(&mut Self, &str) -> String) -> Completion {
        let [is_ok, exit, returned] = [(); 3].map(|()| self.temporary());
        self.enclosing.push(Enclosing::Region(Vec::new()));
        let call = write(self, &exit);
        let jumps = match self.enclosing.pop() {
            Some(Enclosing::Region(jumps)) => jumps,
            _ => Vec::new(),
        };
        self.line_as(Role::Plumbing, format!("{is_ok}, {exit}, {returned} = {call}"));
        Completion { is_ok, exit, returned, jumps }
    }

    fn try_region(&mut self, body: impl FnOnce(&mut Self)) -> Completion {
        self.region(|this, holder| format!("try({})", this.try_body(holder, body)))
    }

    fn resume_jumps(&mut self, completion: &Completion) {
        for (number, &jump) in completion.jumps.iter().enumerate() {
            self.line(format!("if {} == {number} then", completion.exit));
            let returned = if jump == Jump::Return { &completion.returned } else { "nil" };
            self.jump(jump, &Value::fixed(returned, Type::Unknown));
            self.line("end");
        }
    }

    /// Writes `body` as a region, only to keep the Lua function around it small.
    pub(super) fn set_apart(&mut self, body: impl FnOnce(&mut Self)) {
        let height = self.height();
        let completion = self.region(|this, holder| {
            this.line_as(Role::Plumbing, format!("{holder} = function()"));
            this.lua_function(body);
            this.line_as(Role::Plumbing, "end");
            format!("run_region({holder})")
        });
        self.resume_jumps(&completion);
        self.release(height);
    }

    pub(super) fn try_statement(&mut self, node: NodeId, catch: Option<&Catch>) {
        if self.plan.follow(node, Edge::Finally).is_none() {
            return self.try_catch(node, catch);
        }
        let completion = self.try_region(|this| this.try_catch(node, catch));
        self.block(node, Edge::Finally);
        self.line(format!("if not {} then rethrow({}) end", completion.is_ok, completion.exit));
        self.resume_jumps(&completion);
    }

    fn try_catch(&mut self, node: NodeId, catch: Option<&Catch>) {
        let Some(catch) = catch else { return self.block(node, Edge::Body) };
        let completion = self.try_region(|this| this.block(node, Edge::Body));
        let thrown = Value::fixed(&completion.exit, Type::Unknown);
        self.line(format!("if {} then", completion.is_ok));
        self.resume_jumps(&completion);
        self.line("else");
        if self.plan.function(self.mark.function).is_generator {
            self.line(format!("if is_return({thrown}) then rethrow({thrown}) end"));
        }
        self.scoped(&catch.scope, |this| {
            if let Some(parameter) = &catch.parameter {
                this.bind(parameter, thrown, Store::Initialise, None);
            }
            this.block(node, Edge::Catch);
        });
        self.line("end");
    }
}
