//! The VM as its host sees it.

use std::rc::Rc;
use std::sync::Arc;

use mlua::{Error, Function, IntoLuaMulti, Table, Value};
use moonflow_graphs::plan::Plan;

use crate::heap::State;
use crate::host::{self, Shared, js_string};
use crate::script::Script;
use crate::{Delivery, Failure, Interrupter, Outcome, RequestId, Setup, Turn};

type Result<T, E = Error> = std::result::Result<T, E>;

/// One run of a script, and of the workflows that it calls. It stays on the thread that made it,
/// which needs [`STACK_BYTES`] of stack.
pub struct Vm {
    shared: Rc<Shared>,
    /// The module `core.turns`.
    turns: Table,
    /// The argument for `turns.start`.
    launch: Table,
    /// Last, so that it is dropped last.
    state: State,
}

/// The stack that the deepest recursion which a script is allowed fits in.
pub const STACK_BYTES: usize = 16 << 20;

impl Vm {
    pub fn new(plan: Arc<Plan>, mut setup: Setup) -> Result<Self, Failure> {
        plan.drop_null_options(&mut setup.context.args);
        let vm = Self::boot(setup)?;
        vm.launch.raw_set("script", vm.load(plan, None)?)?;
        Ok(vm)
    }

    fn boot(setup: Setup) -> Result<Self> {
        let state = State::new()?;
        let lua = state.lua();
        // The core turns the collector on again, once it has set the pace.
        lua.gc_stop();
        let shared = Rc::new(Shared::default());
        let context = serde_json::to_string(&setup.context).map_err(Error::external)?;
        let launch = lua.create_table_from([("context", js_string(lua, &context)?)])?;
        let memory_limit = setup.memory_limit;
        let host = host::install(lua, &shared, setup)?;
        host.raw_set("large_bytes", state.large_bytes())?;
        let turns = host::load_module(lua, "boot")?.call(host)?;
        state.set_memory_limit(memory_limit);
        Ok(Self { shared, turns, launch, state })
    }

    pub fn interrupter(&self) -> Interrupter {
        self.shared.interrupter.clone()
    }

    /// Runs the script until it ends or has to wait. Call it once, first.
    pub fn start(&mut self) -> Turn {
        self.take_turn("start", Ok(self.launch.clone()))
    }

    /// Answers a request, and runs the script until it ends or has to wait again.
    pub fn deliver(&mut self, delivery: Delivery) -> Turn {
        self.take_turn("deliver", self.import(delivery))
    }

    /// Gives the argument for `js.run_script`.
    fn load(&self, plan: Arc<Plan>, workflow: Option<RequestId>) -> Result<Table, Failure> {
        let id = self.shared.scripts.borrow().len();
        let is_claude = plan.dialect == moonflow_graphs::plan::Dialect::ClaudeCode;
        let (script, chunk) = Script::load(self.state.lua(), id, plan, workflow)?;
        self.shared.scripts.borrow_mut().push(script);
        let loaded = self.state.lua().create_table_from([("chunk", chunk)])?;
        loaded.raw_set("id", id)?;
        loaded.raw_set("is_for_claude_code", is_claude)?;
        Ok(loaded)
    }

    /// The arguments of `turns.deliver`.
    fn import(&self, delivery: Delivery) -> Result<impl IntoLuaMulti> {
        let text = |text: &str| js_string(self.state.lua(), text).map(Value::String);
        let wanted = self.shared.wanted.borrow_mut().remove(&delivery.id);
        let (kind, value) = match delivery.outcome {
            Outcome::Value(mut value) => {
                if let Some((fields, wanted)) = value.as_object_mut().zip(wanted) {
                    fields.retain(|name, _| wanted.split(' ').any(|field| field == name));
                }
                ("value", text(&value.to_string())?)
            }
            Outcome::Error(message) => ("error", text(&message)?),
            Outcome::Workflow(plan) => match self.load(plan, Some(delivery.id)) {
                Ok(script) => ("workflow", Value::Table(script)),
                Err(failure) => ("error", text(&failure.message)?),
            },
        };
        let Delivery { id, epoch, time_ms, tokens, .. } = delivery;
        Ok((id.0, epoch, time_ms as f64, tokens as f64, kind, value))
    }

    fn take_turn(&self, action: &str, argument: Result<impl IntoLuaMulti>) -> Turn {
        let Err(error) = argument.and_then(|argument| self.call(action, argument)) else {
            return self.shared.turn.take();
        };
        // The script is over, and wording its failure takes memory.
        self.state.set_memory_limit(usize::MAX);
        _ = self.call("explain", matches!(error, Error::MemoryError(_)));
        let Turn { events, end } = self.shared.turn.take();
        Turn { events, end: end.or_else(|| Some(Err(error.into()))) }
    }

    fn call(&self, name: &str, argument: impl IntoLuaMulti) -> Result<()> {
        self.turns.raw_get::<Function>(name)?.call(argument)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = match error {
            Error::MemoryError(_) => "The script ran out of memory".to_owned(),
            other => format!("Internal error in moonflow: {other}"),
        };
        Self { message, stack: Vec::new() }
    }
}
