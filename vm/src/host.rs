//! The module `host`: what the Lua core needs from Rust.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::c_void;
use std::rc::Rc;

use mlua::{
    Error, FromLuaMulti, Function, IntoLuaMulti, LightUserData, Lua, LuaString, Result, Table,
    Value,
};
use moonflow_graphs::plan::{FunctionKind, Span, Text};
use sha2::{Digest, Sha256};

use crate::direct::{array_index, count_units, skip_units, tracer};
use crate::interrupter::is_interrupted;
use crate::native::{self, cesu};
use crate::script::Script;
use crate::{Frame, Interrupter, RequestId, Setup, Turn, codegen, export};

/// The bytecode of each file under `lua/`, sorted by the name of its module.
const MODULES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// What the VM shares with the functions that Lua calls.
#[derive(Default)]
pub(crate) struct Shared {
    pub scripts: RefCell<Vec<Script>>,
    pub turn: RefCell<Turn>,
    /// For some requests, the only fields of the value that the script needs, between spaces.
    pub wanted: RefCell<HashMap<RequestId, String>>,
    pub interrupter: Interrupter,
}

pub(crate) fn load_module(lua: &Lua, name: &str) -> Result<Function> {
    let found = MODULES.binary_search_by_key(&name, |(name, _)| name);
    let index = found.map_err(|_| Error::runtime(format!("there is no module {name}")))?;
    lua.load(MODULES[index].1).into_function()
}

pub(crate) fn js_string(lua: &Lua, text: &str) -> Result<LuaString> {
    lua.create_string(cesu::from_str(text))
}

pub(crate) fn install(lua: &Lua, shared: &Rc<Shared>, setup: Setup) -> Result<Table> {
    let host = Host { lua, shared, table: lua.create_table()? };
    host.constants(&setup)?;
    host.outside(setup)?;
    host.reports()?;
    host.scripts()?;
    Ok(host.table)
}

struct Host<'a> {
    lua: &'a Lua,
    shared: &'a Rc<Shared>,
    table: Table,
}

impl Host<'_> {
    fn add<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        function: impl Fn(&Lua, &Shared, A) -> Result<R> + 'static,
    ) -> Result<()> {
        let shared = Rc::clone(self.shared);
        let function = move |lua: &Lua, arguments| function(lua, &shared, arguments);
        self.table.raw_set(name, self.lua.create_function(function)?)
    }

    fn constants(&self, setup: &Setup) -> Result<()> {
        let table = &self.table;
        table.raw_set("null", Value::NULL)?;
        table.raw_set("started_at", setup.started_at_ms as f64)?;
        table.raw_set("memory_limit", setup.memory_limit as f64)?;
        table.raw_set("trace", tracer(self.lua)?)?;
        table.raw_set("array_index", LightUserData(array_index as *mut c_void))?;
        table.raw_set("count_units", LightUserData(count_units as *mut c_void))?;
        table.raw_set("skip_units", LightUserData(skip_units as *mut c_void))?;
        table.raw_set("is_interrupted", LightUserData(is_interrupted as *mut c_void))?;
        table.raw_set("interrupter", LightUserData(self.shared.interrupter.as_ptr() as *mut c_void))
    }

    fn outside(&self, setup: Setup) -> Result<()> {
        let Setup { time_zone, seed, read_stream, is_isolated, .. } = setup;
        self.add("load_module", |lua, _, name: String| load_module(lua, &name))?;
        self.add("install_natives", move |lua, _, ()| native::install(lua, time_zone.clone()))?;
        self.add("interrupt_reason", |lua, shared, ()| {
            shared.interrupter.reason().map(|reason| js_string(lua, reason)).transpose()
        })?;
        self.add("tell_place", |_, shared, place: LuaString| {
            shared.interrupter.tell_place(place.to_string_lossy());
            Ok(())
        })?;
        self.add("changed_concurrency", |_, shared, ()| Ok(shared.interrupter.concurrency()))?;
        self.add("read_stream", move |lua, _, (page, name): (String, String)| {
            js_string(lua, &read_stream(&page, &name))
        })?;
        self.add("is_isolated", move |_, _, options: LuaString| {
            Ok(is_isolated(&export::to_rust(&options)?))
        })?;
        self.add("new_random", move |lua, _, name: LuaString| {
            let digest = Sha256::new()
                .chain_update(seed.to_le_bytes())
                .chain_update(name.as_bytes())
                .finalize();
            let seed = digest.iter().take(8).fold(0, |seed, &byte| seed << 8 | u64::from(byte));
            let mut stream = fastrand::Rng::with_seed(seed);
            lua.create_function_mut(move |_, ()| Ok(stream.f64()))
        })
    }

    fn reports(&self) -> Result<()> {
        self.add("emit", |_, shared, event: LuaString| {
            shared.turn.borrow_mut().events.push(export::to_rust(&event)?);
            Ok(())
        })?;
        self.add("want_only", |_, shared, (id, fields): (u32, String)| {
            shared.wanted.borrow_mut().insert(RequestId(id), fields);
            Ok(())
        })?;
        self.add("succeed", |_, shared, output: Option<LuaString>| {
            shared.turn.borrow_mut().end =
                Some(Ok(output.as_ref().map(export::to_rust).transpose()?));
            Ok(())
        })?;
        self.add("fail", |_, shared, failure: LuaString| {
            shared.turn.borrow_mut().end = Some(Err(export::to_rust(&failure)?));
            Ok(())
        })
    }

    /// A function whose first argument is a script's number.
    fn add_query<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        query: impl Fn(&Lua, &Script, A) -> Result<R> + 'static,
    ) -> Result<()> {
        self.add(name, move |lua, shared, (id, arguments): (usize, A)| {
            let scripts = shared.scripts.borrow();
            query(
                lua,
                scripts.get(id).ok_or_else(|| Error::runtime("there is no such script"))?,
                arguments,
            )
        })
    }

    fn scripts(&self) -> Result<()> {
        self.add_query("frame", |lua, script, line: usize| {
            script.frame(line).map(|frame| frame_table(lua, &frame)).transpose()
        })?;
        self.add_query("site", |_, script, line: usize| {
            Ok((script.workflow.map(|id| id.0), script.mark(line).map(|mark| mark.node.index())))
        })?;
        self.add_query("subject", |lua, script, line: usize| {
            script.subject(line).map(|text| js_string(lua, &text)).transpose()
        })?;
        self.add_query("source_text", |lua, script, (start, end): (u32, u32)| {
            js_string(lua, script.text(Span { start, end }))
        })?;
        self.add_query("describe_function", describe_function)
    }
}

fn frame_table(lua: &Lua, frame: &Frame) -> Result<Table> {
    let texts =
        [("function", &frame.function), ("file", &frame.file), ("line_text", &frame.line_text)];
    let table = lua.create_table()?;
    for (key, text) in texts {
        table.raw_set(key, js_string(lua, text)?)?;
    }
    let position = [("line", frame.position.line), ("column", frame.position.column)];
    table.raw_set("position", lua.create_table_from(position)?)?;
    Ok(table)
}

fn describe_function(lua: &Lua, script: &Script, line: usize) -> Result<Table> {
    let mark = script.mark(line).ok_or_else(|| Error::runtime("there is no such line"))?;
    let function = script.plan.function(mark.function);
    let is_plain =
        function.kind == FunctionKind::Plain && !function.is_async && !function.is_generator;
    let facts = lua.create_table_from([
        ("is_async", function.is_async),
        ("is_generator", function.is_generator),
        ("is_constructor", is_plain),
        ("reads_new_target", function.uses.new_target),
    ])?;
    let name = match &function.name {
        Text::Unicode(name) => js_string(lua, name)?,
        Text::Units(units) => lua.create_string(cesu::from_units(units))?,
    };
    facts.raw_set("name", name)?;
    facts.raw_set("length", codegen::expected_arguments(function))?;
    facts.raw_set("from", function.span.start)?;
    facts.raw_set("to", function.span.end)?;
    Ok(facts)
}
