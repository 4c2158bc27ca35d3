//! Calls, `new` and `super(...)`.

use moonflow_graphs::plan::{Argument, Call, Expr, ExprKind, FunctionId};

use super::assignments::Place;
use super::expressions::is_inert;
use super::syntax::list;
use super::{Generator, Role, Type, Value};

/// More arguments than this are gathered in a list.
const MAX_DIRECT_ARGUMENTS: usize = 16;

enum Arguments {
    /// Each after a comma.
    Direct(String),
    /// A list from 1, and its length.
    Listed(String),
}

fn are_direct(arguments: &[Argument]) -> bool {
    arguments.len() <= MAX_DIRECT_ARGUMENTS && !arguments.iter().any(|argument| argument.spread)
}

impl Generator<'_> {
    pub(super) fn call(&mut self, call: &Call) -> Value {
        if matches!(call.callee.kind, ExprKind::Super) {
            return self.super_call(&call.arguments);
        }
        let height = self.height();
        let (mut callee, mut this) = self.callee(&call.callee);
        if call.optional {
            self.cut_if_nullish(&callee);
        }
        if !call.arguments.iter().all(|argument| is_inert(&argument.value)) {
            (callee, this) = (self.pin(callee), self.pin(this));
        }
        let callee = self.prefix(callee);
        if let Some(callback) = self.callback_to_lend(call).filter(|_| are_direct(&call.arguments))
        {
            return self.lending_call(call, [callee, this], callback);
        }
        let code = match self.arguments(&call.arguments) {
            Arguments::Direct(arguments) => format!("{callee}({this}{arguments})"),
            Arguments::Listed(list) => format!("apply({callee}, {this}, {list})"),
        };
        self.mark.role = Role::Uses(call.callee.span);
        self.replace(height, code, Type::Unknown)
    }

    fn lending_call(
        &mut self,
        call: &Call,
        [callee, this]: [Value; 2],
        (position, callback): (usize, FunctionId),
    ) -> Value {
        let mut arguments = vec![this];
        let (before, after) = (&call.arguments[..position], &call.arguments[position + 1..]);
        arguments.extend(before.iter().map(|argument| self.pinned(&argument.value)));
        let previous = arguments.get(1).map_or("NO_ARGUMENT", |value| &value.code);
        let (callback, loan) = self.lend(callback, &format!("{callee}, {previous}"));
        arguments.push(callback);
        arguments.extend(after.iter().map(|argument| self.pinned(&argument.value)));
        self.mark.role = Role::Uses(call.callee.span);
        let result = self.compute(format!("{callee}({})", list(arguments)), Type::Unknown);
        if let Some(loan) = loan {
            self.line(format!("end_loan({loan})"));
        }
        result
    }

    /// The function, and its `this`.
    fn callee(&mut self, callee: &Expr) -> (Value, Value) {
        if let ExprKind::OptionalChain(inner) = &callee.kind {
            let receiver = self.compute("nil", Type::Unknown);
            let function = self.optional_chain("nil", |this| {
                let (function, object) = this.callee(inner);
                this.copy(&receiver.code, &object);
                function
            });
            return (function, receiver);
        }
        let place = self.place(callee);
        let this = match &place {
            Place::Member { object, .. } | Place::Private { object, .. } => object.clone(),
            Place::Super { .. } => Value::fixed("this", Type::Unknown),
            _ => Value::undefined(),
        };
        (self.read(&place), this)
    }

    fn arguments(&mut self, arguments: &[Argument]) -> Arguments {
        if !are_direct(arguments) {
            let arguments: Vec<_> = arguments.iter().map(Some).collect();
            let (list, end) = self.gather(&arguments, 1);
            return Arguments::Listed(format!("{list}, {end} - 1"));
        }
        let mut text = String::new();
        for (position, argument) in arguments.iter().enumerate() {
            let later = arguments[position + 1..].iter().map(|argument| &argument.value);
            text += ", ";
            text += &self.operand(&argument.value, later).code;
        }
        Arguments::Direct(text)
    }

    fn construction(&mut self, callee: &Value, new_target: &str, arguments: &[Argument]) -> String {
        match self.arguments(arguments) {
            Arguments::Direct(arguments) => format!("construct({callee}, {new_target}{arguments})"),
            Arguments::Listed(list) => format!("construct_list({callee}, {new_target}, {list})"),
        }
    }

    pub(super) fn new_expression(&mut self, callee: &Expr, arguments: &[Argument]) -> Value {
        let height = self.height();
        let constructor = self.pinned(callee);
        let code = self.construction(&constructor, &constructor.code, arguments);
        self.mark.role = Role::Uses(callee.span);
        self.replace(height, code, Type::Unknown)
    }

    fn super_call(&mut self, arguments: &[Argument]) -> Value {
        let class = self.lexical.derived_class.clone().unwrap_or_default();
        let parent = self.compute(format!("get_prototype({class})"), Type::Unknown);
        let code = self.construction(&parent, "new_target", arguments);
        self.line(format!("{parent} = {code}"));
        self.line("if this then throw_error(\"ReferenceError\", \"Super constructor may only be called once\") end");
        self.line(format!("this = {parent} initialise_instance({class}, this)"));
        parent
    }
}
