//! Array, object and template literals.

use moonflow_graphs::plan::{Argument, Expr, ExprKind, Key, MethodRole, Property, Span, Text};

use super::cutting::cut;
use super::functions::Lexical;
use super::syntax::{self, list};
use super::{Form, Generator, Role, Type, Value};

/// A literal with more parts than this is filled one part at a time, and not by a constructor.
const MAX_CONSTRUCTED: usize = 16;
/// Growing a table costs far more than starting it with room for a few more values.
const SPARE_ROOM: usize = 4;

fn is_constant(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Boolean(_))
}

/// Whether there is a spread, and no method that would refer to the object before it is complete.
fn suits_merging(properties: &[Property]) -> bool {
    properties.len() <= MAX_CONSTRUCTED
        && properties.iter().any(|it| matches!(it, Property::Spread(_)))
        && properties.iter().all(|it| matches!(it, Property::Value { .. } | Property::Spread(_)))
}

pub(super) fn joined(parts: &[Value]) -> String {
    let parts: Vec<_> = parts.iter().filter(|part| part.code != "\"\"").collect();
    match parts[..] {
        [] => "\"\"".into(),
        // It may be a number that is yet to be printed.
        [part] if part.form != Form::Literal => format!("\"\" .. {part}"),
        _ => parts.iter().map(|part| part.code.as_str()).collect::<Vec<_>>().join(" .. "),
    }
}

impl Generator<'_> {
    pub(super) fn template(&mut self, strings: &[Text], values: &[Expr]) -> Value {
        let height = self.height();
        let parts = self.template_parts(strings, values);
        self.replace(height, joined(&parts), Type::String)
    }

    pub(super) fn template_parts(&mut self, strings: &[Text], values: &[Expr]) -> Vec<Value> {
        let height = self.height();
        let mut parts: Vec<_> = strings.first().map(syntax::string).into_iter().collect();
        for (value, after) in values.iter().zip(strings.iter().skip(1)) {
            self.add_part(&mut parts, height, value, "to_piece");
            parts.push(syntax::string(after));
        }
        parts
    }

    /// Adds to the parts of a string, which are joined in one step. Theirs are the temporaries above
    /// `height`.
    pub(super) fn add_part(
        &mut self,
        parts: &mut Vec<Value>,
        height: usize,
        part: &Expr,
        convert: &str,
    ) {
        if parts.len() > MAX_CONSTRUCTED {
            *parts = vec![self.replace(height, joined(parts), Type::String)];
        }
        let below = self.height();
        let part = self.expr(part);
        if part.ty != Type::String {
            self.release(below);
        }
        parts.push(self.as_part(part, convert));
    }

    pub(super) fn as_part(&mut self, value: Value, convert: &str) -> Value {
        match value.ty {
            Type::String => self.pin(value),
            _ => self.compute(format!("{convert}({value})"), Type::String),
        }
    }

    /// The same array each time that this place in the source is evaluated.
    pub(super) fn template_strings(&mut self, cooked: &[Option<Text>], raw: &[Text]) -> Value {
        let name = self.new_name("STRINGS");
        let cooked = list(
            cooked.iter().map(|text| text.as_ref().map_or_else(Value::undefined, syntax::string)),
        );
        let raw = list(raw.iter().map(syntax::string));
        self.line(format!("{name} = {name} or template_strings({{{cooked}}}, {{{raw}}})"));
        Value::fixed(name, Type::Unknown)
    }

    pub(super) fn array(&mut self, elements: &[Option<Argument>]) -> Value {
        let height = self.height();
        let elements: Vec<_> = elements.iter().map(Option::as_ref).collect();
        let plain: Option<Vec<_>> = elements
            .iter()
            .map(|element| element.filter(|e| !e.spread).map(|e| &e.value))
            .collect();
        let fits = |plain: &Vec<&Expr>| {
            plain.len() <= MAX_CONSTRUCTED || plain.iter().all(|e| is_constant(e))
        };
        if let Some(plain) = plain.filter(fits) {
            let values = list(plain.iter().map(|element| self.pinned(element)));
            let code = match plain.len() {
                0 => "new_array()".to_owned(),
                length => format!("setmetatable({{[0] = {values}, length = {length}}}, DENSE)"),
            };
            return self.replace(height, code, Type::Unknown);
        }
        let (table, end) = self.gather(&elements, 0);
        let maker = if elements.iter().any(Option::is_none) { "array_with_holes" } else { "array" };
        self.replace(height, format!("{maker}({table}, {end})"), Type::Unknown)
    }

    /// Fills a table from the index `first` on. Gives it, and the index after the last.
    pub(super) fn gather(
        &mut self,
        elements: &[Option<&Argument>],
        first: usize,
    ) -> (Value, Value) {
        let room = elements.len() + 2 * SPARE_ROOM;
        let table = self.compute(format!("new_table({room}, 1)"), Type::Unknown);
        let end = self.compute(first, Type::Int32);
        let span_of =
            |element: &Option<&Argument>| element.map_or(Span::default(), |e| e.value.span);
        self.each_part(
            elements,
            span_of,
            [&table.code, &end.code],
            |this, [table, end], element| match element {
                None => this.line(format!("{table}[{end}] = HOLE {end} = {end} + 1")),
                Some(Argument { value, spread: false }) => {
                    let value = this.expr(value);
                    this.line(format!("{table}[{end}] = {value} {end} = {end} + 1"));
                }
                Some(Argument { value: source, spread: true }) => {
                    let value = this.expr(source);
                    this.line_as(
                        Role::Uses(source.span),
                        format!("{end} = spread({table}, {end}, enter({value}))"),
                    );
                }
            },
        );
        (table, end)
    }

    pub(super) fn object(&mut self, properties: &[Property]) -> Value {
        let (object, mut done) = self.constructed_object(properties);
        let plan = self.plan;
        let span_of = |property: &Property| match property {
            Property::Value { key_span, value, .. } => {
                Span { start: key_span.start, end: value.span.end }
            }
            Property::Method { function, .. } => plan.function(*function).span,
            Property::Spread(value) | Property::Prototype(value) => value.span,
        };
        if suits_merging(properties) && cut(properties, span_of).is_none() {
            while let Some(property) = properties.get(done) {
                let height = self.height();
                done += self.merge(&object, property, &properties[done..]);
                self.release(height);
            }
        }
        self.each_part(&properties[done..], span_of, [&object.code], |this, [object], property| {
            this.add_property(object, property);
        });
        object
    }

    /// Adds the first of `rest` to an object that nothing else refers to yet, so that a larger one may
    /// take its place. Gives how many properties it has added.
    fn merge(&mut self, object: &Value, first: &Property, rest: &[Property]) -> usize {
        let (source, count) = match first {
            Property::Spread(source) => (self.expr(source), 1),
            Property::Value { key: Key::Named(name), .. }
                if syntax::key(name).ty == Type::String =>
            {
                self.constructed_object(rest)
            }
            _ => {
                self.add_property(&object.code, first);
                return 1;
            }
        };
        self.line(format!("{object} = merged({object}, {source})"));
        count
    }

    /// The name of the shape with these keys, which are given as Lua.
    pub(super) fn shape(&mut self, keys: &[String]) -> String {
        let next_name = format!("SHAPE{}", self.shapes.len());
        self.shapes.entry(list(keys)).or_insert(next_name).clone()
    }

    /// Makes an object with its shape already, from as many of the first properties as allow that.
    fn constructed_object(&mut self, properties: &[Property]) -> (Value, usize) {
        let height = self.height();
        let (mut keys, mut fields) = (Vec::new(), Vec::new());
        for property in properties.iter().take(MAX_CONSTRUCTED) {
            let (Property::Value { key: Key::Named(name), .. }
            | Property::Method { key: Key::Named(name), .. }) = property
            else {
                break;
            };
            let key = syntax::key(name);
            if key.ty != Type::String || keys.contains(&key.code) {
                break;
            }
            let value = match property {
                Property::Value { value, .. } => self.pinned(value),
                Property::Method { role: MethodRole::Method, function, .. }
                    if !self.plan.function(*function).uses.super_property =>
                {
                    self.function(*function)
                }
                _ => break,
            };
            fields.push(format!("[{key}] = {value}"));
            keys.push(key.code);
        }
        let shape = self.shape(&keys);
        let table = if fields.is_empty() && !suits_merging(properties) {
            format!("new_table(0, {})", properties.len() + SPARE_ROOM)
        } else {
            format!("{{{}}}", list(fields))
        };
        let code = format!("setmetatable({table}, {shape})");
        (self.replace(height, code, Type::Unknown), keys.len())
    }

    fn add_property(&mut self, object: &str, property: &Property) {
        match property {
            Property::Value { key, value, takes_name, .. } => {
                let is_computed = matches!(key, Key::Computed(_));
                let key = self.converted_key(key);
                let value = self.expr(value);
                if *takes_name {
                    self.line(format!("name_function({value}, {key})"));
                }
                self.line(format!("create_property({object}, {key}, {value}, {is_computed})"));
            }
            Property::Method { key, role, function } => {
                let home = self.new_name("home");
                self.lua_block(|this| {
                    this.current.locals += 1;
                    this.line(format!("local {home} = {object}"));
                    let lexical = Lexical { home, derived_class: None };
                    this.define_method(lexical, key, *role, *function, "nil");
                });
            }
            Property::Spread(source) => {
                let source = self.expr(source);
                self.line(format!("copy_properties({object}, {source})"));
            }
            Property::Prototype(prototype) => {
                let prototype = self.expr(prototype);
                self.line(format!("set_literal_prototype({object}, {prototype})"));
            }
        }
    }
}
