//! Names that do not exist, cannot be assigned, or stand for something unsupported.

use moonflow_graphs::plan::{Argument, BindingKind, Expr, ExprKind, Form, NodeId, Span, Variable};
use moonflow_graphs::primitives::restrictions::Refusal;
use moonflow_graphs::primitives::{Global, global, global_names, locales};
use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Facts;
use super::guards::Guards;
use crate::diagnostic::{Code, Finding, MOST_REPORTED};
use crate::lower::file::import;
use crate::parse::BACKTICK_HELP;
use moonflow_graphs::spelling::{did_you_mean, nearest};

/// The members of `Intl` that the VM has.
const INTL: &[&str] = &["Collator", "NumberFormat", "DateTimeFormat"];
/// With `$1` and the like, the members of `RegExp` that recall the latest match.
const LAST_MATCH: &[&str] = &["input", "lastMatch", "lastParen", "leftContext", "rightContext"];

pub fn check<'p>(facts: &Facts<'p>, guards: &Guards<'p>, findings: &mut Vec<Finding>) {
    let assigned = facts.assigned.iter().map(|place| place.span).collect();
    let mut names = Names { facts, guards, assigned, matches: FxHashMap::default() };
    for &(node, expr) in &facts.exprs {
        findings.extend(match &expr.kind {
            ExprKind::Global(name) => names.global(name, expr.span),
            ExprKind::Variable(variable) => names.variable(*variable, node, expr.span),
            ExprKind::New { callee, arguments } => names.call(callee, arguments),
            ExprKind::Call(call) => {
                let template =
                    call.argument(0).and_then(|first| stray_backtick(&call.callee, first));
                template.or_else(|| names.call(&call.callee, &call.arguments))
            }
            _ => names.missing_member(expr).or_else(|| names.formatter_member(expr)),
        });
    }
}

struct Names<'f, 'p> {
    facts: &'f Facts<'p>,
    guards: &'f Guards<'p>,
    assigned: FxHashSet<Span>,
    matches: FxHashMap<&'p str, Option<&'p str>>,
}

impl<'p> Names<'_, 'p> {
    fn global(&mut self, name: &'p str, span: Span) -> Option<Finding> {
        if self.guards.tests(name) {
            return None;
        }
        match global(name) {
            Some(Global::Unsupported(_)) if name == "require" => Some(import(span)),
            Some(Global::Unsupported(advice)) => Some(self.unsupported(span, name, advice)),
            Some(_)
                if self.assigned.contains(&span)
                    && matches!(name, "undefined" | "NaN" | "Infinity") =>
            {
                let message = format!("`{name}` is a constant, and cannot be assigned");
                Some(Code::ConstantAssigned.at(span, message, "declare a variable of your own"))
            }
            Some(_) => None,
            None => Some(self.undeclared(name, span)),
        }
    }

    fn unsupported(&self, span: Span, what: &str, advice: &str) -> Finding {
        let code =
            if self.guards.shelters(span) { Code::MaybeUndeclared } else { Code::Unsupported };
        code.at(span, format!("`{what}` is not supported"), advice)
    }

    fn undeclared(&mut self, name: &'p str, span: Span) -> Finding {
        let advice = self.known_mistake(name);
        let near = self.nearest(name).filter(|_| advice.is_none());
        let may_be_meant =
            self.guards.defines_globals || self.guards.shelters(span) && near.is_none();
        let code = if may_be_meant { Code::MaybeUndeclared } else { Code::Undeclared };
        let general = match self.assigned.contains(&span) {
            true => "declare it with `let` or `const`",
            false => "declare it, or test for it with `typeof` if it may be missing",
        };
        let help = near.map_or_else(|| advice.unwrap_or(general).to_owned(), did_you_mean);
        code.at(span, format!("`{name}` is not declared"), help)
    }

    fn known_mistake(&self, name: &str) -> Option<&'static str> {
        let is_script = self.facts.plan.form == Form::Script;
        Some(match name {
            "input" | "arguments" => "the workflow's input is in `args`",
            "ctx" if is_script => "only an exported function is given `ctx`: use the globals",
            "meta" => "`meta` only labels the workflow: keep a value that both need in a constant",
            _ => return None,
        })
    }

    fn nearest(&mut self, name: &'p str) -> Option<&'p str> {
        // Each search reads every name, so only those that can be shown get one.
        if self.matches.len() > MOST_REPORTED && !self.matches.contains_key(name) {
            return None;
        }
        let declared = self.facts.plan.bindings.iter().map(|binding| binding.name.as_str());
        let known = declared.chain(global_names().map(|name| -> &'p str { name }));
        *self.matches.entry(name).or_insert_with(|| nearest(name, known))
    }

    fn variable(&self, variable: Variable, node: NodeId, span: Span) -> Option<Finding> {
        let plan = self.facts.plan;
        let binding = plan.binding(variable.binding);
        let (name, line) = (&binding.name, || plan.source.line(binding.span.start));
        if binding.kind == BindingKind::Const && binding.assigned && self.assigned.contains(&span) {
            let message = format!("`{name}` is a constant, and cannot be assigned");
            let help = format!("declare it with `let` on line {}", line());
            return Some(Code::ConstantAssigned.at(span, message, help));
        }
        let is_early = variable.may_be_uninitialised
            && binding.owner == plan.node(node).function
            && span.start < binding.span.start;
        is_early.then(|| {
            let message = format!("`{name}` is used before its declaration, which throws");
            let is_caught = self.guards.shelters(span);
            let code = if is_caught { Code::MaybeUndeclared } else { Code::UsedTooEarly };
            code.at(span, message, format!("move line {} above this one", line()))
        })
    }

    fn call(&self, callee: &Expr, arguments: &'p [Argument]) -> Option<Finding> {
        self.function_constructor(callee)
            .or_else(|| self.locale(callee, arguments))
            .or_else(|| self.format_option(callee, arguments))
    }

    fn function_constructor(&self, callee: &Expr) -> Option<Finding> {
        (callee.as_global() == Some("Function") && !self.guards.tests("Function"))
            .then(|| self.unsupported(callee.span, "Function(...)", "write the function out"))
    }

    fn locale(&self, callee: &Expr, arguments: &'p [Argument]) -> Option<Finding> {
        let given = &arguments.get(locales::position(callee)?)?.value;
        let literals = &self.facts.literals;
        let first = self.facts.items(given).first().copied().unwrap_or(given);
        let mut names = literals.alternatives(first).into_iter().filter_map(Expr::as_str);
        let Refusal { message, help, .. } = names.find_map(|it| locales::refusal(callee, it))?;
        Some(Finding { message, ..self.unsupported(given.span, "", &help) })
    }

    fn format_option(&self, callee: &Expr, arguments: &'p [Argument]) -> Option<Finding> {
        let given = &arguments.get(locales::position(callee)? + 1)?.value;
        let fields = self.facts.literals.fields(given)?.all;
        let field = fields.iter().find(|it| locales::MISSING_OPTIONS.contains(&it.name))?;
        Some(self.unsupported(
            field.name_span,
            field.name,
            "leave it out, and add that text yourself",
        ))
    }

    fn formatter_member(&self, expr: &'p Expr) -> Option<Finding> {
        let (object, name) =
            expr.as_field().filter(|it| locales::MISSING_METHODS.contains(&it.1))?;
        let class = match &self.facts.literals.resolve(object).kind {
            ExprKind::New { callee, .. } => callee,
            ExprKind::Call(call) => &call.callee,
            _ => return None,
        };
        let is_of_intl = class.as_field()?.0.as_global() == Some("Intl");
        (is_of_intl && !self.guards.tests("Intl"))
            .then(|| self.unsupported(expr.span, name, "use `format`, or the methods of `Date`"))
    }

    fn missing_member(&self, expr: &Expr) -> Option<Finding> {
        let (object, name) = expr.as_field()?;
        let owner = object.as_global()?;
        let advice = match owner {
            "Intl" if !INTL.contains(&name) => "use `localeCompare` or `toLocaleString`",
            "RegExp" if name.starts_with('$') || LAST_MATCH.contains(&name) => {
                "keep the result of `match` or `exec`, and read that"
            }
            _ => return None,
        };
        (!self.guards.tests(owner))
            .then(|| self.unsupported(expr.span, &format!("{owner}.{name}"), advice))
    }
}

/// In `` `open `.env` now` `` the second backtick ends a template and the third starts another.
/// That parses, as a tagged template, but can only throw.
fn stray_backtick(tag: &Expr, first_argument: &Expr) -> Option<Finding> {
    if !matches!(first_argument.kind, ExprKind::TemplateStrings { .. }) {
        return None;
    }
    let mut text = tag;
    while let ExprKind::Member { object, .. } = &text.kind {
        text = object;
    }
    let span = Span { start: text.span.end.saturating_sub(1), end: first_argument.span.start + 1 };
    matches!(text.kind, ExprKind::String(_) | ExprKind::Template { .. })
        .then(|| Code::StrayBacktick.at(span, "this text is outside its template", BACKTICK_HELP))
}
