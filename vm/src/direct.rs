//! Functions that Lua calls without going through mlua, because they are hot or must see its stack.
#![allow(unsafe_code, reason = "they take raw pointers from LuaJIT")]

use std::ffi::{CStr, c_int};
use std::io::{Cursor, Write};

use mlua::{Function, Lua, Result, ffi};

use crate::native::cesu;

const MAX_LEVELS: c_int = 64;

/// The UTF-16 length of CESU-8 text. Called through LuaJIT's FFI, to stay inside compiled code.
///
/// # Safety
/// `text` must have at least `size` bytes.
pub(crate) unsafe extern "C" fn count_units(text: *const u8, size: i32) -> i32 {
    let bytes = unsafe { std::slice::from_raw_parts(text, size as usize) };
    cesu::count_units(bytes) as i32
}

/// The byte offset that is `count` units after the byte offset `from`, or before it if `count` is
/// negative. Called as [`count_units`] is.
///
/// # Safety
/// `text` must have at least `size` bytes.
pub(crate) unsafe extern "C" fn skip_units(
    text: *const u8,
    size: i32,
    from: i32,
    count: i32,
) -> i32 {
    let bytes = unsafe { std::slice::from_raw_parts(text, size as usize) };
    let (before, after) = bytes.split_at(bytes.len().min(from as usize));
    match count {
        0.. => (before.len() + cesu::unit_start(after, count as usize)) as i32,
        _ => cesu::relative_start(before, count.into()) as i32,
    }
}

/// The array index that a text spells, or -1. Called as [`count_units`] is.
///
/// # Safety
/// `text` must have at least `size` bytes.
pub(crate) unsafe extern "C" fn array_index(text: *const u8, size: i32) -> f64 {
    let add_digit =
        |index: u32, &byte| index.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?);
    let index = match unsafe { std::slice::from_raw_parts(text, size as usize) } {
        [] | [b'0', _, ..] => None,
        digits => digits.iter().try_fold(0, add_digit),
    };
    index.filter(|&index| index < u32::MAX).map_or(-1.0, f64::from)
}

/// `trace(thread?)` gives `#script:line;` for each of the innermost frames that belong to a script.
pub(crate) fn tracer(lua: &Lua) -> Result<Function> {
    unsafe { lua.create_c_function(trace) }
}

unsafe extern "C-unwind" fn trace(state: *mut ffi::lua_State) -> c_int {
    let mut text = Cursor::new([0; 512]);
    unsafe {
        let given = ffi::lua_tothread(state, 1);
        let thread = if given.is_null() { state } else { given };
        let mut frame: ffi::lua_Debug = std::mem::zeroed();
        for level in 0..MAX_LEVELS {
            if ffi::lua_getstack(thread, level, &mut frame) == 0 {
                break;
            }
            ffi::lua_getinfo(thread, c"S".as_ptr(), &mut frame);
            let [b'=', name @ ..] = CStr::from_ptr(frame.source).to_bytes() else { continue };
            if name.starts_with(b"#") {
                ffi::lua_getinfo(thread, c"l".as_ptr(), &mut frame);
                // A frame that does not fit is cut short, and then matches nothing.
                _ = text.write_all(name).and_then(|()| write!(text, ":{};", frame.currentline));
            }
        }
        ffi::lua_pushlstring(state, text.get_ref().as_ptr().cast(), text.position() as usize);
    }
    1
}
