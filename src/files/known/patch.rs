//! Edits as a diff that `git apply` takes.

use std::fmt::Write as _;
use std::io::Write as _;

use anyhow::Result;
use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::KnownFiles;
use super::merge::is_rewritten;
use super::write::net_edits;
use crate::files::names;
use crate::files::objects::{LINK, id_of, mode_of};
use crate::model::files::{Content, Edit, FilePath, Place};

const BASE_85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

impl KnownFiles {
    /// What the edits come to, for the project's files. Names are from the project's root.
    pub fn patch(&self, edits: &[Edit]) -> Result<String> {
        let mut patch = String::new();
        for Edit { path, before, after } in net_edits(edits) {
            if !matches!(path.place(), Place::Project(_)) {
                continue;
            }
            match (before.as_ref(), after.as_ref()) {
                // Git has no way to say that a file became a link.
                (Some(old), Some(new)) if (mode_of(old) == LINK) != (mode_of(new) == LINK) => {
                    patch += &self.file_patch(&path, Some(old), None)?;
                    patch += &self.file_patch(&path, None, Some(new))?;
                }
                (old, new) => patch += &self.file_patch(&path, old, new)?,
            }
        }
        Ok(patch)
    }

    fn file_patch(
        &self,
        path: &FilePath,
        old: Option<&Content>,
        new: Option<&Content>,
    ) -> Result<String> {
        let read = |it: Option<&Content>| it.map_or(Ok(Vec::new()), |it| self.bytes(path, it));
        let (old_name, new_name) = (quoted(&format!("a/{path}")), quoted(&format!("b/{path}")));
        let (Ok(old_bytes), Ok(new_bytes)) = (read(old), read(new)) else {
            return Ok(format!("# {new_name} changed, but no copy of it was kept\n"));
        };
        let mut patch = format!("diff --git {old_name} {new_name}\n");
        match (old.map(mode_of), new.map(mode_of)) {
            (None, Some(mode)) => writeln!(patch, "new file mode {mode}")?,
            (Some(mode), None) => writeln!(patch, "deleted file mode {mode}")?,
            (Some(old), Some(new)) if old != new => {
                writeln!(patch, "old mode {old}\nnew mode {new}")?;
            }
            _ => {}
        }
        if old_bytes == new_bytes {
            return Ok(patch);
        }
        if let (Some(old_text), Some(new_text)) = (as_text(&old_bytes), as_text(&new_bytes)) {
            let label = |side: Option<&Content>, name: String| match side {
                Some(_) if name.contains(' ') => name + "\t",
                Some(_) => name,
                None => "/dev/null".into(),
            };
            writeln!(patch, "--- {}\n+++ {}", label(old, old_name), label(new, new_name))?;
            patch += &hunks(old_text, new_text);
        } else {
            let nothing = "0".repeat(old.or(new).map_or(0, |it| id_of(it).len()));
            let [old_id, new_id] = [old, new].map(|side| side.map_or(&*nothing, id_of));
            writeln!(patch, "index {old_id}..{new_id}\nGIT binary patch")?;
            patch += &(literal(&new_bytes)? + &literal(&old_bytes)?);
        }
        Ok(patch)
    }
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

fn hunks(old: &str, new: &str) -> String {
    if !is_rewritten(old.as_bytes(), new.as_bytes()) {
        let patch = diffy::create_patch(old, new);
        let patch =
            diffy::PatchFormatter::new().suppress_blank_empty(false).fmt_patch(&patch).to_string();
        return patch.splitn(3, '\n').last().unwrap_or_default().to_owned();
    }
    let mut hunk = format!("@@ -1,{} +1,{} @@\n", old.lines().count(), new.lines().count());
    for (sign, text) in [("-", old), ("+", new)] {
        hunk.extend(text.split_inclusive('\n').flat_map(|line| [sign, line]));
        if !text.ends_with('\n') {
            hunk += "\n\\ No newline at end of file\n";
        }
    }
    hunk
}

/// A whole file, compressed, in lines of base 85 that each begin with a letter for their length.
fn literal(bytes: &[u8]) -> Result<String> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    let mut text = format!("literal {}\n", bytes.len());
    for line in encoder.finish()?.chunks(52) {
        text.push(BASE_85[9 + line.len()].into());
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let digit = |place| u32::from_be_bytes(padded) / 85_u32.pow(place) % 85;
            text.extend((0..5).rev().map(|place| char::from(BASE_85[digit(place) as usize])));
        }
        text.push('\n');
    }
    Ok(text + "\n")
}

fn quoted(name: &str) -> String {
    let bytes = names::to_bytes(name);
    let is_plain = |letter: char| !letter.is_control() && !matches!(letter, '"' | '\\');
    if bytes == name.as_bytes() && name.chars().all(is_plain) {
        return name.into();
    }
    let escape = |byte: u8| match char::from(byte) {
        letter if letter.is_ascii() && is_plain(letter) => letter.to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.into_iter().map(escape).collect::<String>())
}
