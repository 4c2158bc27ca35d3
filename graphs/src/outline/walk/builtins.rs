//! The globals that bear on counts, labels and callbacks.

use super::Walker;
use super::calls::Arguments;
use super::number::Number;
use super::value::{Callable, Object, Part, Shape, Value};
use crate::outline::{Amount, Effect, Symbol};
use crate::plan::{Argument, Expr, Span};
use crate::primitives::{Global, Primitive, global, locales};

impl Walker<'_, '_> {
    pub(super) fn global(&mut self, name: &str) -> Value {
        match (name, global(name)) {
            (_, Some(Global::Primitive(primitive))) => {
                self.callable(Callable::Primitive(primitive))
            }
            ("args", _) => self.args.clone(),
            ("globalThis", _) => self.callable(Callable::Context),
            ("undefined", _) => Shape::Undefined.into(),
            ("Infinity", _) => Shape::from(Number::exactly(f64::INFINITY)).into(),
            ("module" | "kit", _) | (_, Some(Global::Standard | Global::Helper(_))) => {
                self.builtin(name)
            }
            _ => Value::default(),
        }
    }

    pub(super) fn builtin(&self, path: &str) -> Value {
        match path {
            "module.exports" => self.exported.clone(),
            "fence.notice" => Value { text: Some("\n\n".into()), ..Value::default() },
            _ if path.len() > 40 => Value::default(),
            _ => Shape::Builtin(path.into()).into(),
        }
    }

    pub(super) fn call_builtin(&mut self, path: &str, arguments: &Arguments, span: Span) -> Value {
        let ((first, first_span), (second, second_span)) = (arguments.get(0), arguments.get(1));
        let all = self.blend(&arguments.values);
        let numbers = arguments.values.iter().map(Value::to_number);
        let rounded =
            |round| Value { name: first.name, ..all.derive(first.to_number().rounded(round)) };
        let is_one_number = arguments.values.len() == 1 && first.type_name() == Some("number");
        match path {
            "Math.min" => all.derive(numbers.reduce(|a, b| a.min(&b)).unwrap_or_else(Number::any)),
            "Math.max" => all.derive(numbers.reduce(|a, b| a.max(&b)).unwrap_or_else(Number::any)),
            "Math.floor" => rounded(f64::floor),
            "Math.ceil" => rounded(f64::ceil),
            "Math.trunc" => rounded(f64::trunc),
            "Number" if !arguments.values.is_empty() => rounded(|number| number),
            "parseInt" | "Number.parseInt" if is_decimal_count(&first, &second) => {
                rounded(|number| number)
            }
            "Number.isFinite" => all.derive(number_test(&first, f64::is_finite)),
            "Number.isInteger" => {
                all.derive(number_test(&first, |it| it.is_finite() && it.fract() == 0.0))
            }
            "Boolean" => all.derive(first.is_truthy()),
            "Array.isArray" => all.derive(first.type_name().map(|_| first.as_list().is_some())),
            "String" => self.concatenate(&[(first, first_span)]),
            "Object.freeze" => first,
            "Promise.resolve" if matches!(first.shape, Shape::Promise(..)) => first,
            "Promise.resolve" => self.promise(first, None),
            // Unless it is used up or filled at once, its holes would be skipped.
            "Array" if self.iterated == Some(span) && is_one_number => {
                let length = self.amount(&first, first_span, f64::floor);
                self.list_of(length, Value::default())
            }
            "Array.from" => self.array_from(&first, first_span, &second),
            "Object.keys" | "Object.values" | "Object.entries" => self.entries(path, &first),
            "setTimeout" => {
                self.perform(Primitive::Sleep, second, span);
                let passed = arguments.values.get(2..).unwrap_or_default();
                self.call_perhaps(&first, passed, span);
                Value::default()
            }
            "compact" | "json" | "kit.clip" | "JSON.stringify" if second.carries.is_none() => {
                Value { text: Some(self.wording(&first, first_span)), ..all.derive(Shape::Unknown) }
            }
            "fence" => Value {
                text: Some(format!("{{{}}}", first.as_str().unwrap_or("…")).into()),
                ..all.derive(Shape::Unknown)
            },
            "role" => self.role(first, &second),
            "kit.text" | "kit.need" => self.input_text(arguments),
            "kit.number" => self.input_number(arguments),
            "kit.take" if second.to_number().low >= 0.0 && !second.to_number().may_be_nan => {
                let cap = self.amount(&second, second_span, f64::floor);
                let taken = self.some_of(&first, first_span, |times| times.capped(&cap));
                self.perhaps_text(&first, taken)
            }
            "kit.files" => self.input_files(&first, first_span, span),
            "kit.giveUp" => {
                self.perform(Primitive::Verdict, Value::string("false"), span);
                first
            }
            "kit.matching" => self.some_of(&first, first_span, Amount::or_fewer),
            _ => self.invoke_unknown(&Value::default(), arguments, span),
        }
    }

    pub(super) fn construct(&mut self, class: &Expr, arguments: &[Argument], span: Span) -> Value {
        let (callee, arguments) = (self.evaluate(class), self.arguments(arguments));
        self.note_locale(class, &arguments, span);
        let (first, first_span) = arguments.get(0);
        let is_data = first.carries.is_none() && arguments.values.len() == 1;
        match class.as_global().unwrap_or_default() {
            "Array" => self.call_builtin("Array", &arguments, span),
            "Promise" => {
                // Its errors only reject, and nothing shows when it is settled.
                self.call_perhaps(&first, &[Value::default(), Value::default()], span);
                self.promise(Value::default(), None)
            }
            "Set" if is_data && self.iterated == Some(span) => {
                self.some_of(&first, first_span, Amount::or_fewer)
            }
            name if is_data && name.ends_with("Error") => {
                self.call_builtin("compact", &arguments, span)
            }
            _ => {
                self.escape(&callee);
                self.invoke_unknown(&Value::default(), &arguments, span)
            }
        }
    }

    /// A run only logs that it lacks a locale, but the check refuses one that it can foresee.
    pub(super) fn note_locale(&mut self, callee: &Expr, arguments: &Arguments, span: Span) {
        if self.goes_row_by_row()
            && let Some(position) = locales::position(callee)
            && let Some(name) = arguments.get(position).0.as_str()
            && let refusal @ Some(_) = locales::refusal(callee, name)
        {
            let effect = Effect { refusal, ..Effect::new(Primitive::Log, name.into()) };
            let noted = self.leaf(effect, &Value::default(), span);
            self.wait_for(&noted);
        }
    }

    fn array_from(&mut self, source: &Value, span: Span, callback: &Value) -> Value {
        let is_plain = source
            .as_object()
            .is_some_and(|it| it.fields.len() == 1 && !it.is_open && !it.is_stale);
        let (list, title) = match source.field("length").filter(|_| is_plain) {
            Some(_) => {
                let length = self.member(source, Some("length"), span);
                let times = self.amount(&length, span, f64::floor);
                (self.list_of(times, source.content()), String::new())
            }
            None => (source.clone(), self.each_title(self.parameter(callback), span)),
        };
        if callback.is_undefined() {
            return self.some_of(&list, span, Amount::clone);
        }
        let parts = self.for_each(&list, span, &title, callback, Amount::clone);
        self.list(parts)
    }

    pub(super) fn entries(&mut self, path: &str, object: &Value) -> Value {
        let is_fixed = self.facts.changed_fields.is_empty() || self.goes_row_by_row();
        let known = object.as_object().filter(|it| is_fixed && !it.is_open && !it.is_stale);
        let Some(fields) = known.filter(|_| self.shared.steps_left > 0) else {
            return object.content();
        };
        self.shared.spend(fields.fields.len());
        let entry = |(name, value): (&std::sync::Arc<str>, &Value)| match path {
            "Object.keys" => Value::string(name.clone()),
            "Object.values" => value.clone(),
            _ => self.list(vec![Part::one(Value::string(name.clone())), Part::one(value.clone())]),
        };
        let parts = fields.fields.iter().map(entry).map(Part::one).collect();
        let entries = self.list(parts);
        // On its way to a sub-workflow, an object loses the fields that are undefined.
        if self.workflow.is_some() {
            self.some_of(&entries, Span::default(), Amount::or_fewer)
        } else {
            entries
        }
    }

    /// `kit.files(max)`.
    fn input_files(&mut self, max: &Value, max_span: Span, span: Span) -> Value {
        let listed = self.perform(Primitive::ListFiles, Value::string("."), span);
        let cap = self.amount(max, max_span, f64::floor);
        let mut chosen = Object { is_open: true, hides_fields: true, ..Object::default() };
        chosen.set("files".into(), self.list_of(cap.or_fewer(), listed));
        let chosen = self.object(chosen);
        self.promise(chosen, None)
    }

    fn input_field(&mut self, name: &Value) -> Value {
        self.member(&self.args.clone(), name.as_str(), Span::default())
    }

    /// `kit.text(...names)`.
    fn input_text(&mut self, arguments: &Arguments) -> Value {
        let fields: Vec<_> = arguments.values.iter().map(|name| self.input_field(name)).collect();
        let is_words = |text: &str| !text.is_empty() && text.trim() == text;
        let shape = match fields.iter().find(|field| field.is_nullish() != Some(true)) {
            None => Shape::Undefined,
            Some(field) if field.as_str().is_some_and(is_words) => field.shape.clone(),
            Some(_) => Shape::Unknown,
        };
        self.blend(&fields).derive(shape)
    }

    /// `kit.number(name, fallback, min, max)`.
    fn input_number(&mut self, arguments: &Arguments) -> Value {
        let [name, fallback, min, max] = [0, 1, 2, 3].map(|index| arguments.get(index).0);
        let or = |limit: &Value, missing| match limit.shape {
            Shape::Undefined => Number::exactly(missing),
            _ => limit.to_number(),
        };
        let (min, max) = (or(&min, f64::NEG_INFINITY), or(&max, f64::INFINITY));
        let clamp = |number: &Number| number.rounded(f64::floor).max(&min).min(&max);
        let Shape::Number(fallback) = fallback.shape else { return Value::default() };
        let number = match self.input_field(&name).shape {
            Shape::Undefined | Shape::Null => return Shape::from(fallback).into(),
            Shape::Number(number) if number.is_finite() => clamp(&number),
            _ => clamp(&Number::between(f64::NEG_INFINITY, f64::INFINITY)).or(&fallback),
        };
        let number = Number { amount: None, ..number };
        let (least, most) = number.counts(f64::floor);
        let is_count = number.low >= 0.0 && number.exact().is_none() && fallback.whole().is_some();
        let symbol = name.as_str().filter(|_| is_count).map(|name| Symbol {
            name: crate::words::excerpt(name, 36).into(),
            least,
            most,
            default: fallback.exact().map(|it| it as u64),
        });
        Shape::from(symbol.map_or(number, |symbol| Number::counting(Amount::named(symbol)))).into()
    }
}

/// Whether `parseInt(value, radix)` is the same as `Number(value)`.
fn is_decimal_count(value: &Value, radix: &Value) -> bool {
    let number = value.to_number();
    let is_count = number.exact().and(number.whole()).is_some()
        && matches!(value.shape, Shape::Number(_) | Shape::String(_));
    let is_decimal = radix.is_undefined() || radix.to_number().exact() == Some(10.0);
    is_decimal && (is_count || number.is_nan)
}

fn number_test(value: &Value, test: impl Fn(f64) -> bool) -> Option<bool> {
    match &value.shape {
        Shape::Number(number) if number.is_nan => Some(false),
        Shape::Number(number) => number.exact().map(test),
        _ => value.type_name().map(|_| false),
    }
}
