//! How values, and the code behind them, read in a drawing.

use std::sync::Arc;

use super::Walker;
use super::number::Number;
use super::value::{Shape, Value};
use crate::plan::Span;
use crate::words::{excerpt, head};

/// The longest text that stays a constant, and how much of one is kept for drawing.
const CONSTANT_BYTES: usize = 400;
pub const TEXT_BYTES: usize = 2400;

/// `{a|b}`, if that is short.
pub fn alternatives(a: &Value, b: &Value) -> Option<Arc<str>> {
    fn bare(text: &str) -> &str {
        text.strip_prefix('{').and_then(|it| it.strip_suffix('}')).unwrap_or(text)
    }
    let (a, b) = (a.wording()?, b.wording()?);
    match a == b {
        true => Some(a),
        false if a.len() + b.len() > 36 || a.is_empty() || b.is_empty() => None,
        false if bare(&a).split('|').any(|known| known == &*b) => Some(a),
        false => Some(format!("{{{}|{}}}", bare(&a), bare(&b)))
            .filter(|both| both.matches('{').count() == 1)
            .map(Arc::from),
    }
}

impl Walker<'_, '_> {
    /// Source text that can stand as a factor.
    pub(super) fn operand(&self, span: Span) -> String {
        let text = self.quote(span, 36);
        let is_one_term = !text.contains(' ') || text.starts_with("Math.") && text.ends_with(')');
        if is_one_term { text } else { format!("({text})") }
    }

    pub(super) fn quote(&self, span: Span, columns: usize) -> String {
        excerpt(self.plan.source.slice(span), columns)
    }

    /// How a value reads inside a text.
    pub(super) fn wording(&self, value: &Value, span: Span) -> Arc<str> {
        value.wording().unwrap_or_else(|| {
            let source = head(self.plan.source.slice(value.name.unwrap_or(span)), 40);
            let plain = source.split(['{', '}', '\n', '`', '"']).next().unwrap_or_default();
            match (plain == source && (1..=28).contains(&source.len()), plain.split_once('(')) {
                (true, _) => format!("{{{source}}}").into(),
                (false, Some((callee, _))) if (1..=28).contains(&callee.len()) => {
                    format!("{{{callee}(…)}}").into()
                }
                (false, _) => "{…}".into(),
            }
        })
    }

    /// The values as one text, each with its place in the source.
    pub(super) fn concatenate(&mut self, pieces: &[(Value, Span)]) -> Value {
        let (mut text, mut is_constant) = (String::with_capacity(CONSTANT_BYTES), true);
        for (value, span) in pieces {
            let is_whole = |number: &Number| {
                number.whole().is_some() && number.exact().is_some_and(f64::is_sign_positive)
            };
            is_constant &= value.as_str().is_some()
                || matches!(&value.shape, Shape::Number(it) if is_whole(it));
            if text.len() <= TEXT_BYTES {
                text += head(&self.wording(value, *span), TEXT_BYTES + 4);
            }
        }
        self.shared.spend(text.len() / CONSTANT_BYTES);
        let made_from = self.blend(pieces.iter().map(|(value, _)| value));
        match is_constant && text.len() <= CONSTANT_BYTES {
            true => made_from.derive(Shape::String(text.into())),
            false => Value { text: Some(text.into()), ..made_from.derive(Shape::Unknown) },
        }
    }
}
