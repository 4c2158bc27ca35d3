//! The hashes of `crypto.subtle.digest`.

use mlua::{LuaString, Result};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha384, Sha512};

use super::Natives;

pub(super) fn install(natives: &Natives) -> Result<()> {
    natives.add("digest", |lua, (algorithm, bytes): (LuaString, LuaString)| {
        let hash = digest(&algorithm.as_bytes(), &bytes.as_bytes());
        hash.map(|hash| lua.create_string(hash)).transpose()
    })
}

fn digest(algorithm: &[u8], bytes: &[u8]) -> Option<Vec<u8>> {
    Some(match algorithm {
        b"SHA-1" => Sha1::digest(bytes).to_vec(),
        b"SHA-256" => Sha256::digest(bytes).to_vec(),
        b"SHA-384" => Sha384::digest(bytes).to_vec(),
        b"SHA-512" => Sha512::digest(bytes).to_vec(),
        _ => return None,
    })
}
