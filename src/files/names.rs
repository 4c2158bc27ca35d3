//! File names as text. A byte that is not UTF-8 becomes one of Unicode's last 128 private
//! characters, so that every name comes back exactly.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

const ESCAPES: u32 = 0x10_FF00;

pub fn from_bytes(name: &[u8]) -> String {
    let escape = |byte: u8| char::from_u32(ESCAPES + u32::from(byte));
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match escaped_byte(letter) {
                Some(_) => text.extend(letter.to_string().bytes().filter_map(escape)),
                None => text.push(letter),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(escape));
    }
    text
}

pub fn to_bytes(name: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(name.len());
    for letter in name.chars() {
        match escaped_byte(letter) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

pub fn from_path(path: &Path) -> String {
    from_bytes(path.as_os_str().as_bytes())
}

pub fn to_path(name: &str) -> PathBuf {
    OsString::from_vec(to_bytes(name)).into()
}

fn escaped_byte(letter: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(letter).checked_sub(ESCAPES)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}
