//! Bytes as text for a script.

/// Each takes up to six bytes in the journal, in every copy on the way there.
const MOST_UNPRINTABLE: usize = 4 << 20;

#[derive(Debug, thiserror::Error)]
#[error("over {} MiB of it is not text", MOST_UNPRINTABLE >> 20)]
pub struct NotText;

pub fn to_text(bytes: &[u8]) -> Result<String, NotText> {
    let is_unprintable = |byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let mut unprintable = 0;
    for chunk in bytes.utf8_chunks().filter(|_| bytes.len() > MOST_UNPRINTABLE) {
        let controls = chunk.valid().as_bytes().iter().filter(is_unprintable);
        unprintable += chunk.invalid().len() + controls.take(MOST_UNPRINTABLE + 1).count();
        if unprintable > MOST_UNPRINTABLE {
            return Err(NotText);
        }
    }
    Ok(String::from_utf8_lossy(bytes).into_owned())
}
