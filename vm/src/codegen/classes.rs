//! Classes and methods.

use moonflow_graphs::plan::{Class, ClassMember, Function, FunctionId, Key, MethodRole, Span};

use super::functions::Lexical;
use super::{Generator, Type, Value, syntax};

/// A function's `length`.
pub fn expected_arguments(function: &Function) -> usize {
    function.parameters.iter().take_while(|parameter| parameter.default.is_none()).count()
}

/// The Lua locals that hold a class while its members are defined, and for `super` afterwards.
struct Homes {
    constructor: String,
    prototype: String,
}

impl Homes {
    fn for_member(&self, is_static: bool) -> Lexical {
        let home = if is_static { &self.constructor } else { &self.prototype };
        Lexical { home: home.clone(), derived_class: None }
    }
}

impl Generator<'_> {
    pub(super) fn class(&mut self, class: &Class, span: Span) -> Value {
        let result = self.temporary();
        let homes = Homes { constructor: self.new_name("class"), prototype: self.new_name("home") };
        self.lua_block(|this| {
            this.current.locals += 2;
            this.line(format!("local {}, {}", homes.constructor, homes.prototype));
            this.declare(&class.scope.bindings);
            this.begin_class(class, span, &homes);
            let height = this.height();
            for member in &class.members {
                this.class_member(member, &homes);
                this.release(height);
            }
            this.finish_class(class, &homes);
            this.line(format!("{result} = {}", homes.constructor));
        });
        Value::fixed(result, Type::Unknown)
    }

    fn begin_class(&mut self, class: &Class, span: Span, homes: &Homes) {
        let parent =
            class.extends.as_ref().map_or_else(Value::undefined, |parent| self.expr(parent));
        self.line(format!(
            "{}, {} = new_class({}, {}, {{script = SCRIPT, from = {}, to = {}}}, {}, {parent})",
            homes.constructor,
            homes.prototype,
            syntax::string(&class.name),
            class.constructor.map_or(0, |id| expected_arguments(self.plan.function(id))),
            span.start,
            span.end,
            class.extends.is_some(),
        ));
    }

    fn finish_class(&mut self, class: &Class, homes: &Homes) {
        let constructor = &homes.constructor;
        let derived_class = class.extends.as_ref().map(|_| constructor.clone());
        let lexical = Lexical { derived_class, ..homes.for_member(false) };
        let body = class.constructor.map_or_else(Value::undefined, |id| self.method(id, lexical));
        let reads_new_target =
            class.constructor.is_some_and(|id| self.plan.function(id).uses.new_target);
        if let Some(name) = class.own_name {
            self.initialise(name, &Value::fixed(constructor, Type::Unknown));
        }
        self.line(format!("finish_class({constructor}, {body}, {reads_new_target})"));
    }

    fn class_member(&mut self, member: &ClassMember, homes: &Homes) {
        let constructor = &homes.constructor;
        match member {
            ClassMember::Method { key, is_static, role, function } => {
                self.define_method(
                    homes.for_member(*is_static),
                    key,
                    *role,
                    *function,
                    constructor,
                );
            }
            ClassMember::Field { key, is_static, initialiser, takes_name } => {
                let key = self.converted_key(key);
                let initialiser = initialiser.map_or_else(Value::undefined, |id| {
                    self.method(id, homes.for_member(*is_static))
                });
                self.line(format!(
                    "add_field({constructor}, {is_static}, {key}, {initialiser}, {takes_name})"
                ));
            }
            ClassMember::StaticBlock(id) => {
                let block = self.method(*id, homes.for_member(true));
                self.line(format!("add_field({constructor}, true, nil, {block})"));
            }
        }
    }

    /// `class` is `nil` for a method of an object literal.
    pub(super) fn define_method(
        &mut self,
        lexical: Lexical,
        key: &Key,
        role: MethodRole,
        id: FunctionId,
        class: &str,
    ) {
        let (role, prefix) = match role {
            MethodRole::Method => ("method", ""),
            MethodRole::Getter => ("get", "get "),
            MethodRole::Setter => ("set", "set "),
        };
        let home = lexical.home.clone();
        let name = self.converted_key(key);
        let method = self.method(id, lexical);
        if matches!(key, Key::Computed(_)) {
            self.line(format!("name_function({method}, {name}, \"{prefix}\")"));
        }
        self.line(format!("define_method({home}, {name}, \"{role}\", {method}, {class})"));
    }
}
