//! Bytes as text for a script.

/// Each takes up to six bytes in the journal, in every copy on the way there.
const MOST_UNPRINTABLE: usize = 4 << 20;

#[derive(Debug, thiserror::Error)]
#[error("over {} MiB of it is not text", MOST_UNPRINTABLE >> 20)]
pub struct NotText;

pub fn to_text(bytes: &[u8]) -> Result<String, NotText> {
    if bytes.len() > MOST_UNPRINTABLE && has_too_many_unprintable(bytes) {
        return Err(NotText);
    }
    Ok(String::from_utf8_lossy(bytes).into_owned())
}

fn has_too_many_unprintable(bytes: &[u8]) -> bool {
    let is_unprintable = |byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let mut unprintable = 0;
    bytes.utf8_chunks().any(|chunk| {
        let controls = chunk.valid().as_bytes().iter().filter(is_unprintable);
        unprintable += chunk.invalid().len() + controls.take(MOST_UNPRINTABLE + 1).count();
        unprintable > MOST_UNPRINTABLE
    })
}
