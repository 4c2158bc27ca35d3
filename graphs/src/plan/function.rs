//! Functions, classes, and the names that they declare.

use serde::{Deserialize, Serialize};

use super::{Element, Expr, Key, NodeId, Pattern, Span, Text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FunctionId(pub u32);

impl FunctionId {
    pub const FILE: Self = Self(0);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BindingId(pub u32);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Function {
    /// Its `name`: declared, or inferred from a binding or a fixed key. Under a computed key it
    /// is empty, and the VM names it.
    pub name: Text,
    pub kind: FunctionKind,
    pub is_async: bool,
    pub is_generator: bool,
    /// All of its source, as `toString` gives it.
    pub span: Span,
    pub parent: Option<FunctionId>,
    pub entry: NodeId,
    pub parameters: Vec<Element>,
    pub rest: Option<Pattern>,
    /// The parameters' bindings.
    pub parameter_scope: Scope,
    /// Every `var`, and the body's own declarations.
    pub body_scope: Scope,
    /// A `var` that repeats a parameter's name shares its binding, unless the parameters hold
    /// expressions. Then it is a binding of its own, listed here as `(var, parameter)`, and starts
    /// with the parameter's value.
    pub shadowed_parameters: Vec<(BindingId, BindingId)>,
    /// The binding by which a named function expression refers to itself, if it does.
    pub own_name: Option<BindingId>,
    /// The binding of `arguments`, if it or an arrow inside it reads that.
    pub arguments: Option<BindingId>,
    pub uses: Uses,
}

/// What a function reads, itself or through arrows. Set on those arrows too.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uses {
    /// Also set by any use of `super`.
    pub this: bool,
    pub new_target: bool,
    pub super_property: bool,
    pub super_call: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FunctionKind {
    Plain,
    Arrow,
    /// Also accessors, field initialisers and static blocks.
    Method,
    BaseConstructor,
    DerivedConstructor,
}

/// The names that come into being on entering a block.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Scope {
    pub bindings: Vec<BindingId>,
    /// Function declarations, assigned in this order before the first step.
    pub hoisted: Vec<(BindingId, FunctionId)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Binding {
    pub name: String,
    pub kind: BindingKind,
    pub span: Span,
    pub owner: FunctionId,
    /// Another function refers to it.
    pub captured: bool,
    /// It is the target of an assignment or update, apart from its initialisation.
    pub assigned: bool,
    /// Some reference may meet it uninitialised, even when the order of calls is considered.
    pub has_dead_zone: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum BindingKind {
    /// Starts as `undefined`.
    Var,
    /// Also a class declaration and a `catch` parameter.
    Let,
    /// Assigning to it throws. Also the name that a class or function expression has inside itself.
    Const,
    Function,
    /// Also `arguments`.
    Parameter,
    /// A class's `#name`.
    PrivateName,
}

/// A reference to a binding.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Variable {
    pub binding: BindingId,
    /// False where its place in the source proves that the binding is initialised. See
    /// [`Plan::needs_check`](super::Plan::needs_check).
    pub may_be_uninitialised: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Class {
    /// As [`Function::name`].
    pub name: Text,
    /// Its own name and its private names.
    pub scope: Scope,
    pub own_name: Option<BindingId>,
    pub extends: Option<Expr>,
    pub constructor: Option<FunctionId>,
    pub members: Vec<ClassMember>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum ClassMember {
    Method {
        key: Key,
        is_static: bool,
        role: MethodRole,
        function: FunctionId,
    },
    /// The initialiser is a method without parameters that returns the value. If that value is an
    /// anonymous function and the key is computed, `takes_name` tells the VM to name it.
    Field {
        key: Key,
        is_static: bool,
        initialiser: Option<FunctionId>,
        takes_name: bool,
    },
    StaticBlock(FunctionId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum MethodRole {
    Method,
    Getter,
    Setter,
}
