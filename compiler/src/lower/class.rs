//! Classes.

use moonflow_graphs::plan::{
    BindingKind, Class, ClassMember, ExprKind, FunctionId, FunctionKind, Key, MethodRole, Span,
    Text,
};
use rustc_hash::FxHashMap;
use swc_ecma_ast as ast;

use super::expr::is_anonymous;
use super::function::{Body, Outline};
use super::scope::{Name, ScopeKind};
use super::{Lowerer, span_of};

fn role(kind: ast::MethodKind) -> MethodRole {
    match kind {
        ast::MethodKind::Method => MethodRole::Method,
        ast::MethodKind::Getter => MethodRole::Getter,
        ast::MethodKind::Setter => MethodRole::Setter,
    }
}

fn decorators(member: &ast::ClassMember) -> &[ast::Decorator] {
    match member {
        ast::ClassMember::Method(method) => &method.function.decorators,
        ast::ClassMember::PrivateMethod(method) => &method.function.decorators,
        ast::ClassMember::ClassProp(field) => &field.decorators,
        ast::ClassMember::PrivateProp(field) => &field.decorators,
        _ => &[],
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn class(
        &mut self,
        ident: Option<&'a ast::Ident>,
        class: &'a ast::Class,
        inferred: Text,
    ) -> ExprKind {
        self.enclosed(span_of(class), |this| this.class_definition(ident, class, inferred))
    }

    fn class_definition(
        &mut self,
        ident: Option<&'a ast::Ident>,
        class: &'a ast::Class,
        inferred: Text,
    ) -> ExprKind {
        for decorator in class.decorators.iter().chain(class.body.iter().flat_map(decorators)) {
            self.unsupported(span_of(decorator), "decorators are", "call the function yourself");
        }
        let name = ident.map_or(inferred, |ident| ident.sym.as_str().into());
        self.names.open(ScopeKind::Block);
        let own_name =
            ident.map(|name| self.bind(Name::Public(&name.sym), BindingKind::Const, span_of(name)));
        let extends = class.super_class.as_deref().map(|parent| self.expr(parent));
        self.declare_private_names(class);

        // Computed keys run before the class has its name; everything else runs after.
        let keys: Vec<_> = class.body.iter().map(|member| self.member_key(member)).collect();
        own_name.into_iter().for_each(|binding| self.names.initialise(binding));
        let constructor = class.body.iter().find_map(ast::ClassMember::as_constructor);
        let constructor = constructor.map(|found| self.constructor(found, class, name.clone()));
        let members = class.body.iter().zip(keys);
        let members = members.filter_map(|(member, key)| self.class_member(member, key)).collect();
        let scope = self.names.close();
        ExprKind::Class(Box::new(Class { name, scope, own_name, extends, constructor, members }))
    }

    fn declare_private_names(&mut self, class: &'a ast::Class) {
        // For each name, the one accessor that may still share it.
        let mut partners = FxHashMap::default();
        for member in &class.body {
            let (key, kind, is_static) = match member {
                ast::ClassMember::PrivateMethod(it) => (&it.key, role(it.kind), it.is_static),
                ast::ClassMember::PrivateProp(it) => (&it.key, MethodRole::Method, it.is_static),
                _ => continue,
            };
            let partner = match kind {
                MethodRole::Getter => Some((MethodRole::Setter, is_static)),
                MethodRole::Setter => Some((MethodRole::Getter, is_static)),
                MethodRole::Method => None,
            };
            let name = key.name.as_str();
            let Some(allowed) = partners.get_mut(name).map(Option::take) else {
                partners.insert(name, partner);
                self.bind(Name::Private(name), BindingKind::PrivateName, span_of(key));
                continue;
            };
            if allowed != Some((kind, is_static)) {
                let message = format!("`#{name}` has already been declared");
                self.syntax_error(span_of(key), message, "rename one of the two");
            }
        }
    }

    fn member_key(&mut self, member: &'a ast::ClassMember) -> Option<Key> {
        match member {
            ast::ClassMember::Method(ast::ClassMethod { key, .. })
            | ast::ClassMember::ClassProp(ast::ClassProp { key, .. }) => Some(self.key(key)),
            ast::ClassMember::PrivateMethod(ast::PrivateMethod { key, .. })
            | ast::ClassMember::PrivateProp(ast::PrivateProp { key, .. }) => {
                Some(Key::Private(self.private_name(key)))
            }
            _ => None,
        }
    }

    fn constructor(
        &mut self,
        constructor: &'a ast::Constructor,
        class: &ast::Class,
        name: Text,
    ) -> FunctionId {
        let kind = match class.super_class {
            Some(_) => FunctionKind::DerivedConstructor,
            None => FunctionKind::BaseConstructor,
        };
        let body = Body::Statements(constructor.body.as_ref().map_or(&[], |body| &body.stmts));
        let parameters = constructor.params.iter().filter_map(|p| p.as_param()).map(|p| &p.pat);
        let parameters = parameters.collect();
        self.function(Outline { parameters, ..Outline::new(name, kind, span_of(class), body) })
    }

    fn class_member(
        &mut self,
        member: &'a ast::ClassMember,
        key: Option<Key>,
    ) -> Option<ClassMember> {
        use ast::ClassMember as Member;
        let span = span_of(member);
        match member {
            Member::Method(ast::ClassMethod { function, kind, is_static, .. })
            | Member::PrivateMethod(ast::PrivateMethod { function, kind, is_static, .. }) => {
                let (key, role, is_static) = (key?, role(*kind), *is_static);
                let span = if is_static { self.after_static(span) } else { span };
                let function = self.method(&key, role, function, span);
                Some(ClassMember::Method { key, is_static, role, function })
            }
            Member::ClassProp(ast::ClassProp { value, is_static, .. })
            | Member::PrivateProp(ast::PrivateProp { value, is_static, .. }) => {
                Some(self.field(key?, *is_static, value.as_deref()))
            }
            Member::StaticBlock(block) => {
                let body = Body::Statements(&block.body.stmts);
                let outline = Outline::new("".into(), FunctionKind::Method, span, body);
                Some(ClassMember::StaticBlock(self.function(outline)))
            }
            Member::AutoAccessor(_) | Member::TsIndexSignature(_) => {
                self.unsupported(span, "`accessor` fields are", "write a getter and a setter");
                None
            }
            Member::Constructor(_) | Member::Empty(_) => None,
        }
    }

    fn field(&mut self, key: Key, is_static: bool, value: Option<&'a ast::Expr>) -> ClassMember {
        let takes_name = matches!(key, Key::Computed(_)) && value.is_some_and(is_anonymous);
        let initialiser = value.map(|value| {
            let body = Body::Value(value, self.key_name(&key, MethodRole::Method));
            self.function(Outline::new("".into(), FunctionKind::Method, span_of(value), body))
        });
        ClassMember::Field { key, is_static, initialiser, takes_name }
    }

    /// A method's own source leaves out `static`.
    fn after_static(&self, span: Span) -> Span {
        let source = self.text.get(span.start as usize..span.end as usize).unwrap_or_default();
        let rest = source.strip_prefix("static").unwrap_or(source).trim_start();
        Span { start: span.end - rest.len() as u32, end: span.end }
    }
}
