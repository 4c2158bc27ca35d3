//! Literals, templates and object literals.

use moonflow_graphs::plan::{
    BinaryOp, Expr, ExprKind, FunctionId, FunctionKind, Key, MethodRole, Property, Span, Text,
};
use regress::backends::try_parse;
use swc_atoms::Wtf8Atom;
use swc_ecma_ast as ast;

use super::expr::is_anonymous;
use super::function::Outline;
use super::{Lowerer, span_of};

fn text(value: &Wtf8Atom) -> Text {
    let from_units = || Text::from_units(value.to_ill_formed_utf16().collect());
    value.as_str().map_or_else(from_units, Text::from)
}

/// `None` if it holds an invalid escape, which only a tagged template may.
pub fn cooked(part: &ast::TplElement) -> Option<Text> {
    part.cooked.as_ref().map(text)
}

pub fn raw(part: &ast::TplElement) -> Text {
    Text::Unicode(part.raw.replace('\r', "\n").into())
}

fn number(value: f64, span: Span) -> ExprKind {
    if value.is_finite() {
        return ExprKind::Number(value);
    }
    let [one, zero] = [1.0, 0.0].map(|value| Expr { kind: ExprKind::Number(value), span });
    ExprKind::Binary { first: Box::new(one), rest: vec![(BinaryOp::Divide, zero)] }
}

pub fn regex_problem(pattern: &str, flags: &str) -> Option<String> {
    if flags.contains('u') && flags.contains('v') {
        return Some("the flags `u` and `v` exclude each other".to_owned());
    }
    let error = try_parse(pattern.chars().map(u32::from), flags.into()).err()?;
    // Without `u`, a pattern is read in UTF-16 units, except in the names of its groups.
    let by_units = || try_parse(pattern.encode_utf16().map(u32::from), flags.into());
    (flags.contains(['u', 'v']) || by_units().is_err()).then_some(error.text)
}

impl<'a> Lowerer<'a> {
    pub(super) fn literal(&mut self, literal: &'a ast::Lit) -> ExprKind {
        let span = span_of(literal);
        match literal {
            ast::Lit::Str(string) => ExprKind::String(text(&string.value)),
            ast::Lit::Bool(boolean) => ExprKind::Boolean(boolean.value),
            ast::Lit::Null(_) => ExprKind::Null,
            ast::Lit::Num(literal) => number(literal.value, span),
            ast::Lit::Regex(regex) => self.regex(regex),
            ast::Lit::BigInt(_) => self.big_int(span),
            ast::Lit::JSXText(_) => self.not_javascript(span).kind,
        }
    }

    fn big_int(&mut self, span: Span) -> ExprKind {
        self.unsupported(span, "BigInt is", "use a number, or `Math.imul` for 32-bit hashes")
    }

    fn regex(&mut self, regex: &ast::Regex) -> ExprKind {
        if let Some(problem) = regex_problem(&regex.exp, &regex.flags) {
            let message = format!("invalid regular expression: {problem}");
            let help = "put a backslash before each special character that stands for itself";
            return self.syntax_error(span_of(regex), message, help);
        }
        ExprKind::RegExp { pattern: regex.exp.as_str().into(), flags: regex.flags.as_str().into() }
    }

    pub(super) fn template(&mut self, template: &'a ast::Tpl) -> ExprKind {
        let Some(mut strings) = template.quasis.iter().map(cooked).collect::<Option<Vec<_>>>()
        else {
            let help = "write `\\\\` for a backslash";
            return self.syntax_error(span_of(template), "invalid escape in a template", help);
        };
        if template.exprs.is_empty()
            && let Some(only) = strings.pop()
        {
            return ExprKind::String(only);
        }
        let values = template.exprs.iter().map(|value| self.expr(value)).collect();
        ExprKind::Template { strings: strings.into(), values }
    }

    pub(super) fn key(&mut self, key: &'a ast::PropName) -> Key {
        let span = span_of(key);
        match key {
            ast::PropName::Ident(name) => Key::Named(name.sym.as_str().into()),
            ast::PropName::Str(name) => Key::Named(text(&name.value)),
            ast::PropName::Num(n) => Key::Computed(Expr { kind: number(n.value, span), span }),
            ast::PropName::BigInt(_) => Key::Computed(Expr { kind: self.big_int(span), span }),
            ast::PropName::Computed(computed) => Key::Computed(self.expr(&computed.expr)),
        }
    }

    /// The `name` of a function under this key. Empty where only the run can tell.
    pub(super) fn key_name(&mut self, key: &Key, role: MethodRole) -> Text {
        let name = match key {
            Key::Named(name) => name.clone(),
            Key::Private(binding) => self.names.binding(*binding).name.as_str().into(),
            Key::Computed(_) => return "".into(),
        };
        let prefix = match role {
            MethodRole::Method => return name,
            MethodRole::Getter => "get ",
            MethodRole::Setter => "set ",
        };
        match name {
            Text::Unicode(name) => Text::Unicode(format!("{prefix}{name}").into()),
            Text::Units(units) => Text::Units(prefix.encode_utf16().chain(units).collect()),
        }
    }

    pub(super) fn method(
        &mut self,
        key: &Key,
        role: MethodRole,
        function: &'a ast::Function,
        span: Span,
    ) -> FunctionId {
        let outline = Outline::of(function, self.key_name(key, role), FunctionKind::Method);
        self.function(Outline { span, ..outline })
    }

    pub(super) fn object(&mut self, object: &'a ast::ObjectLit) -> ExprKind {
        let properties: Vec<Property> = (object.props.iter())
            .map(|property| match property {
                ast::PropOrSpread::Spread(spread) => Property::Spread(self.expr(&spread.expr)),
                ast::PropOrSpread::Prop(property) => self.property(property),
            })
            .collect();
        let mut prototypes = properties.iter().filter(|p| matches!(p, Property::Prototype(_)));
        if let Some(Property::Prototype(second)) = prototypes.nth(1) {
            self.syntax_error(second.span, "`__proto__` is set twice", "remove one of the two");
        }
        ExprKind::Object(properties)
    }

    fn property(&mut self, property: &'a ast::Prop) -> Property {
        let (key, role, function) = match property {
            ast::Prop::Shorthand(name) => {
                let (key, value) = (Key::Named(name.sym.as_str().into()), self.identifier(name));
                return Property::Value { key, key_span: value.span, value, takes_name: false };
            }
            ast::Prop::KeyValue(pair) => return self.key_value(pair),
            ast::Prop::Assign(assign) => {
                let span = span_of(assign);
                let help = format!("write `{}: value`", assign.key.sym);
                let kind = self.syntax_error(span, "`=` cannot set a property", &help);
                return Property::Spread(Expr { kind, span });
            }
            ast::Prop::Getter(getter) => (&getter.key, MethodRole::Getter, &getter.function),
            ast::Prop::Setter(setter) => (&setter.key, MethodRole::Setter, &setter.function),
            ast::Prop::Method(method) => (&method.key, MethodRole::Method, &method.function),
        };
        let key = self.key(key);
        let function = self.method(&key, role, function, span_of(property));
        Property::Method { key, role, function }
    }

    fn key_value(&mut self, pair: &'a ast::KeyValueProp) -> Property {
        let key = self.key(&pair.key);
        let name = match &key {
            Key::Named(Text::Unicode(name)) if &**name == "__proto__" => {
                return Property::Prototype(self.expr(&pair.value));
            }
            Key::Named(name) => Some(name),
            _ => None,
        };
        let value = self.named_expr(&pair.value, || name.cloned().unwrap_or_else(|| "".into()));
        let takes_name = name.is_none() && is_anonymous(&pair.value);
        Property::Value { key, key_span: span_of(&pair.key), value, takes_name }
    }
}
