//! Destructuring.

use moonflow_graphs::plan::{Element, Expr, Key, Pattern, with_stack};

use super::assignments::Place;
use super::{Generator, Role, Type, Value, syntax};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Store {
    Initialise,
    Assign,
}

impl Generator<'_> {
    /// Stores `value` in a pattern. Errors name it by `source`.
    pub(super) fn bind(
        &mut self,
        target: &Pattern,
        value: Value,
        store: Store,
        source: Option<&Expr>,
    ) {
        let height = self.height();
        let role = source.map_or(Role::Step, |source| Role::Uses(source.span));
        with_stack(|| match target {
            Pattern::Place(_) => self.bind_with(target, None, store, |_| value),
            Pattern::Array { elements, rest } => {
                self.mark.role = role;
                let iterator = self.compute(format!("enter({value})"), Type::Unknown);
                self.bind_array(elements, rest.as_deref(), &iterator, store);
            }
            Pattern::Object { properties, rest } => {
                let value = self.pin(value);
                let value = self.prefix(value);
                let first = properties.first().and_then(|(key, _)| key.as_str());
                let first = first.map_or_else(|| "nil".to_owned(), syntax::quote);
                self.line_as(role, format!("check_destructurable({value}, {first})"));
                self.bind_object(properties, rest.as_deref(), &value, store);
            }
        });
        self.release(height);
    }

    pub(super) fn bind_element(
        &mut self,
        element: &Element,
        store: Store,
        fetch: impl FnOnce(&mut Self) -> Value,
    ) {
        self.bind_with(&element.target, element.default.as_ref(), store, fetch);
    }

    /// A member that is a target is evaluated before `fetch`, which gives a temporary if there is a
    /// default.
    fn bind_with(
        &mut self,
        target: &Pattern,
        default: Option<&Expr>,
        store: Store,
        fetch: impl FnOnce(&mut Self) -> Value,
    ) {
        let height = self.height();
        let place = match target {
            Pattern::Place(place) => Some(self.pinned_place(place)),
            _ => None,
        };
        let value = fetch(self);
        if let Some(default) = default {
            self.only_if(&format!("{value} == nil"), |this| {
                _ = this.expr_into(&value.code, default)
            });
        }
        match place {
            Some(Place::Variable(variable)) if store == Store::Initialise => {
                self.initialise(variable.binding, &value)
            }
            Some(place) => self.write(&place, &value),
            None => self.bind(target, value, store, None),
        }
        self.release(height);
    }

    fn bind_array(
        &mut self,
        elements: &[Option<Element>],
        rest: Option<&Pattern>,
        iterator: &Value,
        store: Store,
    ) {
        for (index, element) in elements.iter().enumerate() {
            let Some(element) = element else {
                self.line(format!("advance({iterator}, {index}, true)"));
                continue;
            };
            self.bind_element(element, store, |this| {
                this.compute(format!("take({iterator}, {index})"), Type::Unknown)
            });
        }
        if let Some(rest) = rest {
            let fetch = format!("take_rest({iterator}, {})", elements.len());
            self.bind_with(rest, None, store, |this| this.compute(fetch, Type::Unknown));
        }
        self.line(format!("leave({iterator})"));
    }

    fn bind_object(
        &mut self,
        properties: &[(Key, Element)],
        rest: Option<&Pattern>,
        object: &Value,
        store: Store,
    ) {
        let shape = rest.and_then(|_| names_of(properties)).map(|names| self.shape(&names));
        let taken = rest.filter(|_| shape.is_none()).map(|_| self.compute("{}", Type::Unknown));
        let height = self.height();
        for (key, element) in properties {
            let key = self.converted_key(key);
            if let Some(taken) = &taken {
                self.line(format!("{taken}[{key}] = true"));
            }
            self.bind_element(element, store, |this| {
                this.compute(format!("{object}[{key}]"), Type::Unknown)
            });
            self.release(height);
        }
        let fetch = match (shape, taken) {
            (Some(shape), _) => Some(format!("without({object}, {shape})")),
            (_, taken) => {
                taken.map(|taken| format!("copy_properties(new_object(), {object}, {taken})"))
            }
        };
        if let Some((rest, fetch)) = rest.zip(fetch) {
            self.bind_with(rest, None, store, |this| this.compute(fetch, Type::Unknown));
        }
    }
}

/// The keys as Lua, if they are all different names.
fn names_of(properties: &[(Key, Element)]) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for (key, _) in properties {
        let Key::Named(name) = key else { return None };
        let key = syntax::key(name);
        if key.ty != Type::String || names.contains(&key.code) {
            return None;
        }
        names.push(key.code);
    }
    Some(names)
}
