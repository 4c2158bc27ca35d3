//! The functions that `lua/native.lua` calls through LuaJIT's FFI.
//!
//! Text comes as a pointer and a size, which must be those of a living string. It goes back as a
//! pointer that holds until the next call, with its size in the last argument.
#![allow(unsafe_code, reason = "they take raw pointers from LuaJIT")]

use std::cell::Cell;
use std::ffi::c_void;
use std::slice::from_raw_parts;

use mlua::{LightUserData, Result};

use super::regex::{self, Pattern, Subject};
use super::{Natives, cesu, number_syntax, unicode};

pub(super) fn install(natives: &Natives) -> Result<()> {
    let addresses = [
        ("number_to_string", number_to_string as *mut c_void),
        ("to_fixed", to_fixed as *mut c_void),
        ("to_lower_case", to_lower_case as *mut c_void),
        ("to_upper_case", to_upper_case as *mut c_void),
        ("string_to_number", string_to_number as *mut c_void),
        ("leading_space", leading_space as *mut c_void),
        ("trailing_space", trailing_space as *mut c_void),
        ("find_matches", find_matches as *mut c_void),
    ];
    let addresses = addresses.map(|(name, address)| (name, LightUserData(address)));
    natives.table.raw_set("addresses", natives.lua.create_table_from(addresses)?)
}

fn give(text: impl Into<Vec<u8>>, size: &mut i32) -> *const u8 {
    thread_local!(static LATEST: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
    let text = text.into();
    let start = text.as_ptr();
    *size = text.len() as i32;
    LATEST.set(text);
    start
}

extern "C" fn number_to_string(x: f64, given: &mut i32) -> *const u8 {
    give(ryu_js::Buffer::new().format(x), given)
}

extern "C" fn to_fixed(x: f64, places: i32, given: &mut i32) -> *const u8 {
    give(ryu_js::Buffer::new().format_to_fixed(x, places as u8), given)
}

unsafe extern "C" fn to_lower_case(text: *const u8, size: i32, given: &mut i32) -> *const u8 {
    let text = unsafe { from_raw_parts(text, size as usize) };
    give(unicode::map_text(text, str::to_lowercase), given)
}

unsafe extern "C" fn to_upper_case(text: *const u8, size: i32, given: &mut i32) -> *const u8 {
    let text = unsafe { from_raw_parts(text, size as usize) };
    give(unicode::map_text(text, str::to_uppercase), given)
}

unsafe extern "C" fn string_to_number(text: *const u8, size: i32) -> f64 {
    let text = unsafe { from_raw_parts(text, size as usize) };
    number_syntax::to_number(cesu::to_str(text).trim_matches(number_syntax::is_space))
}

fn is_space(unit: u16) -> bool {
    char::from_u32(unit.into()).is_some_and(number_syntax::is_space)
}

unsafe extern "C" fn leading_space(text: *const u8, size: i32) -> i32 {
    let text = unsafe { from_raw_parts(text, size as usize) };
    let first = cesu::unit_starts(text).zip(cesu::units(text)).find(|(_, unit)| !is_space(*unit));
    first.map_or(size, |(start, _)| start as i32)
}

unsafe extern "C" fn trailing_space(text: *const u8, size: i32) -> i32 {
    let mut kept = unsafe { from_raw_parts(text, size as usize) };
    while let Some(last) = cesu::unit_starts(kept).next_back()
        && cesu::units(&kept[last..]).all(is_space)
    {
        kept = &kept[..last];
    }
    size - kept.len() as i32
}

unsafe extern "C" fn find_matches(
    pattern: &Pattern,
    text: *const u8,
    size: i32,
    start: f64,
    limit: f64,
    given: &mut i32,
) -> *const u8 {
    let subject = Subject::new(unsafe { from_raw_parts(text, size as usize) });
    give(regex::pack(pattern, &subject, start as usize, limit as usize), given)
}
