//! Expressions and patterns: the payload of nodes, with every name resolved.

use serde::{Deserialize, Serialize};

use super::{BindingId, Class, FunctionId, MethodRole, NodeId, Span, Text, Variable};

#[derive(Debug, Serialize, Deserialize)]
pub struct Expr {
    #[serde(with = "super::deep")]
    pub kind: ExprKind,
    pub span: Span,
}

impl Clone for Expr {
    fn clone(&self) -> Self {
        Self { kind: super::with_stack(|| self.kind.clone()), span: self.span }
    }
}

impl Expr {
    /// The name, if this is a global.
    pub fn as_global(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Global(name) => Some(name),
            _ => None,
        }
    }

    /// The binding, if this is a variable.
    pub fn as_variable(&self) -> Option<BindingId> {
        match self.kind {
            ExprKind::Variable(variable) => Some(variable.binding),
            _ => None,
        }
    }

    /// The text, if this is a well-formed string.
    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::String(Text::Unicode(text)) => Some(text),
            _ => None,
        }
    }

    /// The two parts of `object.name`.
    pub fn as_field(&self) -> Option<(&Expr, &str)> {
        match &self.kind {
            ExprKind::Member { object, key, .. } => Some((object, key.as_str()?)),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum ExprKind {
    Undefined,
    Null,
    Boolean(bool),
    /// Always finite, so that it serialises: `1e999` is lowered to `1 / 0`.
    Number(f64),
    String(Text),
    RegExp {
        pattern: Text,
        flags: Box<str>,
    },
    /// One more string than values.
    Template {
        strings: Box<[Text]>,
        values: Box<[Expr]>,
    },
    /// The first argument of a tagged template, which is lowered to a call.
    TemplateStrings {
        cooked: Box<[Option<Text>]>,
        raw: Box<[Text]>,
    },
    /// `None` is a hole.
    Array(Vec<Option<Argument>>),
    Object(Vec<Property>),
    Function(FunctionId),
    Class(Box<Class>),
    Variable(Variable),
    /// A name that the script does not declare.
    Global(String),
    This,
    NewTarget,
    /// Only as the object of a member, or as a callee.
    Super,
    Member {
        object: Box<Expr>,
        key: Box<Key>,
        optional: bool,
    },
    Call(Box<Call>),
    /// The value of a [`Step::Effect`](super::Step::Effect) node, evaluated here.
    Effect(NodeId),
    New {
        callee: Box<Expr>,
        arguments: Vec<Argument>,
    },
    /// How far the `?.` links inside it short-circuit.
    OptionalChain(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    /// `first op a op b`, folded from the left. Flat, so that long chains need no recursion.
    Binary {
        first: Box<Expr>,
        rest: Vec<(BinaryOp, Expr)>,
    },
    /// Two or more operands.
    Logical(LogicalOp, Vec<Expr>),
    /// `#name in object`.
    HasPrivate(BindingId, Box<Expr>),
    Conditional {
        test: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Assign {
        target: Box<Pattern>,
        value: Box<Expr>,
    },
    /// `target op= value`. The target is a variable, a global or a member.
    Compound {
        op: CompoundOp,
        target: Box<Expr>,
        value: Box<Expr>,
    },
    /// `++` or `--`, with a target as for `Compound`.
    Update {
        increments: bool,
        is_prefix: bool,
        target: Box<Expr>,
    },
    Sequence(Vec<Expr>),
    Await(Box<Expr>),
    Yield {
        value: Option<Box<Expr>>,
        delegates: bool,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    pub callee: Expr,
    pub arguments: Vec<Argument>,
    /// `callee?.()`.
    pub optional: bool,
}

impl Call {
    /// The argument at this position, unless a spread hides which that is.
    pub fn argument(&self, position: usize) -> Option<&Expr> {
        let up_to = self.arguments.get(..=position)?;
        up_to.iter().all(|argument| !argument.spread).then(|| &up_to[position].value)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Argument {
    pub value: Expr,
    pub spread: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Key {
    /// An identifier or a string literal.
    Named(Text),
    /// Also a number literal.
    Computed(Expr),
    Private(BindingId),
}

impl Key {
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Named(Text::Unicode(name)) => Some(name),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Property {
    /// `takes_name`: the value is an anonymous function or class under a computed key.
    Value {
        key: Key,
        key_span: Span,
        value: Expr,
        takes_name: bool,
    },
    Method {
        key: Key,
        role: MethodRole,
        function: FunctionId,
    },
    Spread(Expr),
    /// `__proto__: value`.
    Prototype(Expr),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Pattern {
    /// A variable; in an assignment, also a global or a member.
    Place(Expr),
    /// `None` is a hole.
    Array {
        elements: Vec<Option<Element>>,
        #[serde(with = "super::deep")]
        rest: Option<Box<Pattern>>,
    },
    Object {
        properties: Vec<(Key, Element)>,
        rest: Option<Box<Pattern>>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Element {
    #[serde(with = "super::deep")]
    pub target: Pattern,
    pub default: Option<Expr>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnaryOp {
    Negate,
    Plus,
    Not,
    BitNot,
    TypeOf,
    Void,
    Delete,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    LooseEqual,
    LooseNotEqual,
    StrictEqual,
    StrictNotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    InstanceOf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum LogicalOp {
    And,
    Or,
    Coalesce,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum CompoundOp {
    Binary(BinaryOp),
    Logical(LogicalOp),
}
