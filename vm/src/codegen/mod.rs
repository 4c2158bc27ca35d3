//! Turns a plan into Lua source.
//!
//! Each operation gets a line of its own and leaves its result in a temporary, so that the order of
//! evaluation is the order of the lines, and a line of Lua names one place in the JavaScript. Names
//! that the code does not declare are the core's (see `core/scripts.lua`).

mod assignments;
mod calls;
mod choices;
mod classes;
mod control;
mod cutting;
mod expressions;
mod facts;
mod functions;
mod lifting;
mod literals;
mod loops;
mod operators;
mod output;
mod patterns;
mod ropes;
mod statements;
mod syntax;
mod variables;

use moonflow_graphs::plan::{BindingId, FunctionId, NodeId, Plan};
use rustc_hash::{FxHashMap, FxHashSet};

pub use classes::expected_arguments;
use control::Enclosing;
use facts::Facts;
use functions::Lexical;
use lifting::Lifting;
use output::{Line, LuaFunction};
pub use output::{Mark, Role};
use variables::Storage;

/// A chunk that gives the file's function and one that brings on a poll, and what each of its lines stands for.
pub struct Generated {
    pub lua: String,
    pub marks: Vec<Mark>,
}

pub fn generate(plan: &Plan) -> Generated {
    let facts = Facts::of(plan);
    let mut spilled = FxHashSet::default();
    // Which variables must be spilled shows only once the functions that use them are written.
    loop {
        let known = spilled.len();
        let mut generator = Generator::new(plan, &facts, &mut spilled);
        generator.chunk();
        if generator.spilled.len() == known {
            return generator.finish();
        }
    }
}

struct Generator<'p> {
    plan: &'p Plan,
    facts: &'p Facts,
    /// Variables that live in their scope's table, to keep closures within Lua's limit on upvalues
    /// or to be shared with a lifted function.
    spilled: &'p mut FxHashSet<BindingId>,
    storage: FxHashMap<BindingId, Storage>,
    lines: Vec<Line>,
    /// The lines of the functions that have been lifted, which go at the end of the chunk.
    lifted_lines: Vec<Line>,
    lifted_count: usize,
    lifting: Vec<Lifting>,
    /// The mark of the next line.
    mark: Mark,
    /// The Lua function being written, and those around it.
    current: LuaFunction,
    outer: Vec<LuaFunction>,
    /// What a jump may have to pass, within the JavaScript function being written.
    enclosing: Vec<Enclosing>,
    lexical: Lexical,
    /// The label at the end of the optional chain being written.
    chain_end: String,
    /// The name of the shape for each list of keys.
    shapes: FxHashMap<String, String>,
    names_made: u32,
}

impl<'p> Generator<'p> {
    fn new(plan: &'p Plan, facts: &'p Facts, spilled: &'p mut FxHashSet<BindingId>) -> Self {
        let function = FunctionId::FILE;
        Self {
            plan,
            facts,
            spilled,
            storage: FxHashMap::default(),
            lines: Vec::new(),
            lifted_lines: Vec::new(),
            lifted_count: 0,
            lifting: Vec::new(),
            mark: Mark { at: 0, node: NodeId::new(0), function, role: Role::Step },
            current: LuaFunction::default(),
            outer: Vec::new(),
            enclosing: Vec::new(),
            lexical: Lexical::default(),
            chain_end: String::new(),
            shapes: FxHashMap::default(),
            names_made: 0,
        }
    }

    fn chunk(&mut self) {
        let shapes = self.reserve_line();
        self.line("local fuel, t1 = 0");
        self.function_into("t1", FunctionId::FILE, Lexical::default());
        self.lines.append(&mut self.lifted_lines);
        self.line("return t1, function() fuel = 0 end");
        let mut definitions: Vec<_> = (self.shapes.iter())
            .map(|(keys, name)| format!("{name} = shape_of_keys({{{keys}}})"))
            .collect();
        definitions.sort();
        self.fill_line(shapes, definitions.join(" "));
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Type {
    /// A number that is a signed 32-bit integer.
    Int32,
    Number,
    String,
    Boolean,
    Unknown,
}

impl Type {
    fn is_number(self) -> bool {
        matches!(self, Self::Int32 | Self::Number)
    }
}

/// A result that is ready: reading `code` does nothing.
#[derive(Debug, Clone)]
struct Value {
    code: String,
    ty: Type,
    form: Form,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    Literal,
    /// A temporary, or a variable that keeps its value.
    Fixed,
    /// A variable that a later operand might assign to.
    Mutable,
}

impl Value {
    fn literal(code: impl Into<String>, ty: Type) -> Self {
        Self { code: code.into(), ty, form: Form::Literal }
    }

    fn fixed(code: impl Into<String>, ty: Type) -> Self {
        Self { code: code.into(), ty, form: Form::Fixed }
    }

    fn undefined() -> Self {
        Self::literal("nil", Type::Unknown)
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.code)
    }
}
