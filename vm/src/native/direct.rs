//! The functions that `lua/native.lua` calls through LuaJIT's FFI.
//!
//! Text comes as a pointer and a size, which must be those of a living string. It goes back as a
//! pointer that holds until the next call, with its size in the last argument.
#![allow(unsafe_code, reason = "they take raw pointers from LuaJIT")]

use std::cell::RefCell;
use std::ffi::c_void;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use mlua::{LightUserData, Result};

use super::collation::Collator;
use super::packed::Packed;
use super::regex::{Matcher, matches};
use super::unicode::Case;
use super::{Natives, cesu, date_syntax, json, math, number, number_syntax, unicode, uri};

/// The room for results that is kept from one call to the next.
const KEPT_BYTES: usize = 1 << 16;

pub(super) fn install(natives: &Natives) -> Result<()> {
    let addresses = [
        ("number_to_string", number_to_string as *mut c_void),
        ("to_fixed", to_fixed as *mut c_void),
        ("to_radix", to_radix as *mut c_void),
        ("decimal_digits", decimal_digits as *mut c_void),
        ("string_to_number", string_to_number as *mut c_void),
        ("parse_float", parse_float as *mut c_void),
        ("parse_int", parse_int as *mut c_void),
        ("unary_math", math::unary as *mut c_void),
        ("atan2", math::atan2 as *mut c_void),
        ("pow", math::pow as *mut c_void),
        ("to_lower_case", to_lower_case as *mut c_void),
        ("to_upper_case", to_upper_case as *mut c_void),
        ("normalize", normalize as *mut c_void),
        ("leading_space", leading_space as *mut c_void),
        ("trailing_space", trailing_space as *mut c_void),
        ("holds_at", holds_at as *mut c_void),
        ("find_last", find_last as *mut c_void),
        ("collate", collate as *mut c_void),
        ("sort_texts", sort_texts as *mut c_void),
        ("parse_date", parse_date as *mut c_void),
        ("encode_uri", convert_uri::<true> as *mut c_void),
        ("decode_uri", convert_uri::<false> as *mut c_void),
        ("scan_json", scan_json as *mut c_void),
        ("quote_json", quote_json as *mut c_void),
        ("slice_range", slice_range as *mut c_void),
        ("find_match", find_match as *mut c_void),
        ("list_matches", list_matches as *mut c_void),
        ("split_at_matches", split_at_matches as *mut c_void),
        ("replace_matches", replace_matches as *mut c_void),
        ("replace_text", replace_text as *mut c_void),
    ];
    let addresses = addresses.map(|(name, address)| (name, LightUserData(address)));
    natives.table.raw_set("addresses", natives.lua.create_table_from(addresses)?)
}

fn give(size: &mut i32, write: impl FnOnce(&mut Vec<u8>)) -> *const u8 {
    thread_local!(static LATEST: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    LATEST.with_borrow_mut(|text| {
        text.clear();
        text.shrink_to(KEPT_BYTES);
        write(text);
        *size = text.len().try_into().unwrap_or(i32::MAX);
        text.as_ptr()
    })
}

/// As [`give`], but the size is -1 if `change` says that the text stays as it is.
fn give_changed(size: &mut i32, change: impl FnOnce(&mut Vec<u8>) -> bool) -> *const u8 {
    let mut is_changed = false;
    let changed = give(size, |out| is_changed = change(out));
    if !is_changed {
        *size = -1;
    }
    changed
}

fn give_packed(size: &mut i32, write: impl FnOnce(&mut Packed)) -> *const u8 {
    give(size, |out| {
        let mut packed = Packed(std::mem::take(out));
        write(&mut packed);
        *out = packed.0;
    })
}

unsafe fn bytes<'a>(text: *const u8, size: i32) -> &'a [u8] {
    unsafe { from_raw_parts(text, size as usize) }
}

extern "C" fn number_to_string(x: f64, given: &mut i32) -> *const u8 {
    give(given, |out| out.extend(ryu_js::Buffer::new().format(x).as_bytes()))
}

extern "C" fn to_fixed(x: f64, places: i32, given: &mut i32) -> *const u8 {
    give(given, |out| number::to_fixed(out, x, places as u8))
}

extern "C" fn to_radix(x: f64, radix: i32, given: &mut i32) -> *const u8 {
    give(given, |out| number::to_radix(out, x, radix as u32))
}

/// A `count` of 0 asks for the fewest digits that identify `x`.
extern "C" fn decimal_digits(x: f64, count: i32, exponent: &mut i32, given: &mut i32) -> *const u8 {
    give(given, |out| *exponent = number::digits(out, x, (count > 0).then_some(count as usize)))
}

unsafe extern "C" fn string_to_number(text: *const u8, size: i32) -> f64 {
    number_syntax::to_number(unsafe { bytes(text, size) })
}

unsafe extern "C" fn parse_float(text: *const u8, size: i32) -> f64 {
    number_syntax::parse_float(unsafe { bytes(text, size) })
}

unsafe extern "C" fn parse_int(text: *const u8, size: i32, radix: i32) -> f64 {
    number_syntax::parse_int(unsafe { bytes(text, size) }, radix as u32)
}

unsafe extern "C" fn to_lower_case(text: *const u8, size: i32, given: &mut i32) -> *const u8 {
    let text = unsafe { bytes(text, size) };
    give_changed(given, |out| {
        unicode::change_case(out, text, Case::Lower);
        out != text
    })
}

unsafe extern "C" fn to_upper_case(text: *const u8, size: i32, given: &mut i32) -> *const u8 {
    give(given, |out| unicode::change_case(out, unsafe { bytes(text, size) }, Case::Upper))
}

unsafe extern "C" fn normalize(
    text: *const u8,
    size: i32,
    form: *const u8,
    form_size: i32,
    given: &mut i32,
) -> *const u8 {
    give(given, |out| {
        out.extend(unsafe { unicode::normalize(bytes(text, size), bytes(form, form_size)) })
    })
}

fn is_space(unit: u16) -> bool {
    char::from_u32(unit.into()).is_some_and(number_syntax::is_space)
}

unsafe extern "C" fn leading_space(text: *const u8, size: i32) -> i32 {
    let mut kept = unsafe { bytes(text, size) };
    while !kept.first().is_none_or(u8::is_ascii_graphic)
        && cesu::units(kept).next().is_some_and(is_space)
    {
        kept = &kept[cesu::unit_size(kept[0])..];
    }
    size - kept.len() as i32
}

unsafe extern "C" fn trailing_space(text: *const u8, size: i32) -> i32 {
    let mut kept = unsafe { bytes(text, size) };
    while !kept.last().is_none_or(u8::is_ascii_graphic)
        && let Some(last) = cesu::unit_starts(kept).next_back()
        && cesu::units(&kept[last..]).all(is_space)
    {
        kept = &kept[..last];
    }
    size - kept.len() as i32
}

/// Gives the byte at which a slice starts, and leaves that at which it ends in `end`.
unsafe extern "C" fn slice_range(
    text: *const u8,
    size: i32,
    from: f64,
    to: f64,
    end: &mut i32,
) -> i32 {
    let text = unsafe { bytes(text, size) };
    let start = cesu::relative_start(text, from);
    let stop = if from >= 0.0 && to >= from {
        start + cesu::relative_start(&text[start..], f64::from(to as i32 - from as i32))
    } else {
        cesu::relative_start(text, to).max(start)
    };
    *end = stop as i32;
    start as i32
}

unsafe extern "C" fn holds_at(
    text: *const u8,
    size: i32,
    at: i32,
    part: *const u8,
    part_size: i32,
) -> i32 {
    let (text, part) = unsafe { (bytes(text, size), bytes(part, part_size)) };
    text.get(at as usize..).is_some_and(|rest| rest.starts_with(part)).into()
}

unsafe extern "C" fn find_last(text: *const u8, size: i32, part: *const u8, part_size: i32) -> i32 {
    let (text, part) = unsafe { (bytes(text, size), bytes(part, part_size)) };
    let Some(first) = part.first() else { return size };
    let found = text.windows(part.len()).rposition(|window| window[0] == *first && window == part);
    found.map_or(-1, |offset| offset as i32)
}

unsafe extern "C" fn collate(
    collator: &Collator,
    left: *const u8,
    left_size: i32,
    right: *const u8,
    right_size: i32,
) -> i32 {
    let (left, right) = unsafe { (bytes(left, left_size), bytes(right, right_size)) };
    collator.compare(left, right) as i32
}

#[repr(C)]
struct ListedText {
    start: *const u8,
    size: i32,
    index: i32,
}

unsafe extern "C" fn sort_texts(texts: *mut ListedText, count: i32) {
    let texts = unsafe { from_raw_parts_mut(texts, count as usize) };
    texts.sort_unstable_by_key(|text| unsafe { bytes(text.start, text.size) });
}

/// Gives -1 for what is not a date, and else whether it has an offset.
unsafe extern "C" fn parse_date(text: *const u8, size: i32, parts: &mut [i32; 8]) -> i32 {
    date_syntax::parse(&cesu::to_str(unsafe { bytes(text, size) }), parts).map_or(-1, i32::from)
}

unsafe extern "C" fn convert_uri<const ENCODES: bool>(
    text: *const u8,
    size: i32,
    keep_reserved: i32,
    is_valid: &mut i32,
    given: &mut i32,
) -> *const u8 {
    let text = unsafe { bytes(text, size) };
    let convert = if ENCODES { uri::encode } else { uri::decode };
    give(given, |out| *is_valid = convert(out, text, keep_reserved != 0).is_some().into())
}

unsafe extern "C" fn scan_json(
    text: *const u8,
    size: i32,
    is_json: &mut i32,
    given: &mut i32,
) -> *const u8 {
    give(given, |out| *is_json = json::scan(out, unsafe { bytes(text, size) }).into())
}

unsafe extern "C" fn quote_json(text: *const u8, size: i32, given: &mut i32) -> *const u8 {
    give(given, |out| json::quote(out, unsafe { bytes(text, size) }))
}

unsafe extern "C" fn find_match(matcher: &Matcher, text: *const u8, size: i32, start: i32) -> i32 {
    let slots = &mut matcher.slots.borrow_mut();
    matcher.find(unsafe { bytes(text, size) }, start as usize, slots).into()
}

unsafe extern "C" fn list_matches(
    matcher: &Matcher,
    text: *const u8,
    size: i32,
    given: &mut i32,
) -> *const u8 {
    let slots = &mut matcher.slots.borrow_mut();
    give_packed(given, |out| matcher.matches(unsafe { bytes(text, size) }, slots).list(out))
}

unsafe extern "C" fn split_at_matches(
    matcher: &Matcher,
    text: *const u8,
    size: i32,
    limit: f64,
    given: &mut i32,
) -> *const u8 {
    let (text, slots) = (unsafe { bytes(text, size) }, &mut matcher.slots.borrow_mut());
    give_packed(given, |out| matcher.matches(text, slots).split(out, limit as u32))
}

unsafe extern "C" fn replace_matches(
    matcher: &Matcher,
    text: *const u8,
    size: i32,
    template: *const u8,
    template_size: i32,
    is_global: i32,
    given: &mut i32,
) -> *const u8 {
    let (text, template) = unsafe { (bytes(text, size), bytes(template, template_size)) };
    let slots = &mut matcher.slots.borrow_mut();
    give_changed(given, |out| matcher.matches(text, slots).replace(out, template, is_global != 0))
}

#[allow(clippy::too_many_arguments, reason = "each text takes two")]
unsafe extern "C" fn replace_text(
    text: *const u8,
    size: i32,
    part: *const u8,
    part_size: i32,
    template: *const u8,
    template_size: i32,
    is_global: i32,
    given: &mut i32,
) -> *const u8 {
    let (text, part) = unsafe { (bytes(text, size), bytes(part, part_size)) };
    let template = unsafe { bytes(template, template_size) };
    give_changed(given, |out| {
        matches::of_plain(text, part, &mut [0; 2]).replace(out, template, is_global != 0)
    })
}
