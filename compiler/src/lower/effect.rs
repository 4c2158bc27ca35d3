//! Recognises calls of primitives: by their global names, or through an entry function's `ctx`.

use moonflow_graphs::plan::{BindingId, BindingKind, Expr, ExprKind, FunctionId, Key, Span};
use moonflow_graphs::primitives::Primitive;
use rustc_hash::FxHashMap;
use swc_ecma_ast as ast;

use super::Lowerer;
use super::function::Outline;
use super::scope::Name;

#[derive(Default)]
pub struct Context<'a> {
    entry_span: Option<Span>,
    pub entry: Option<FunctionId>,
    /// What the entry function calls its first parameter. Helpers that are handed it do the same.
    name: Option<&'a str>,
    /// The names that were destructured from it.
    members: FxHashMap<BindingId, Primitive>,
}

fn context_member(name: &str) -> Option<Primitive> {
    name.parse().ok().filter(|primitive: &Primitive| primitive.is_on_context())
}

fn without_default(pattern: &ast::Pat) -> &ast::Pat {
    pattern.as_assign().map_or(pattern, |assign| &assign.left)
}

impl<'a> Context<'a> {
    pub fn expect_entry(&mut self, entry: &Outline<'a>) {
        self.entry_span = Some(entry.span);
        let first = entry.parameters.first().and_then(|first| without_default(first).as_ident());
        self.name = first.map(|name| name.sym.as_str());
    }
}

impl<'a> Lowerer<'a> {
    /// Notes the entry function, once its parameters are declared.
    pub(super) fn find_context(&mut self, outline: &Outline<'a>) {
        if self.context.entry_span == Some(outline.span) {
            self.context.entry = Some(self.frame.id);
            if let Some(first) = outline.parameters.first() {
                self.note_members(without_default(first));
            }
        }
    }

    /// Notes `const { agent } = ctx`.
    pub(super) fn follow_context(&mut self, declarator: &'a ast::VarDeclarator) {
        let source = declarator.init.as_deref().and_then(ast::Expr::as_ident);
        if source.and_then(|name| self.lookup(name)).is_some_and(|found| self.is_context(found)) {
            self.note_members(&declarator.name);
        }
    }

    fn note_members(&mut self, pattern: &'a ast::Pat) {
        for property in pattern.as_object().into_iter().flat_map(|object| &object.props) {
            let (key, local) = match property {
                ast::ObjectPatProp::Assign(shorthand) => (&shorthand.key.sym, &shorthand.key.sym),
                ast::ObjectPatProp::KeyValue(pair) => match (&pair.key, &*pair.value) {
                    (ast::PropName::Ident(key), ast::Pat::Ident(local)) => (&key.sym, &local.sym),
                    _ => continue,
                },
                ast::ObjectPatProp::Rest(_) => continue,
            };
            let binding = self.names.lookup(Name::Public(local));
            self.context.members.extend(binding.zip(context_member(key)));
        }
    }

    fn is_context(&self, binding: BindingId) -> bool {
        let binding = &self.names.bindings[binding.0 as usize];
        binding.kind == BindingKind::Parameter && self.context.name == Some(&binding.name)
    }

    /// The primitive that a callee is.
    pub(super) fn primitive(&self, callee: &Expr) -> Option<Primitive> {
        match &callee.kind {
            ExprKind::Global(name) => name.parse().ok(),
            ExprKind::Variable(variable) => self.context.members.get(&variable.binding).copied(),
            ExprKind::Member { object, key, .. } => match (&object.kind, &**key) {
                (ExprKind::Variable(object), Key::Named(name))
                    if self.is_context(object.binding) =>
                {
                    context_member(&name.lossy())
                }
                _ => None,
            },
            _ => None,
        }
    }
}
