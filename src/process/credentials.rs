//! Tells credentials from settings, by their names and shapes.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// A name ends with one of these, or has it as a word.
const LONG_WORDS: &str = "KEY TOKEN SECRET PASSWORD PASSWD PASSPHRASE CREDENTIAL CREDENTIALS";
/// These count only as whole words: `COMPAT` and `AUTHOR` are not credentials.
const SHORT_WORDS: &str =
    "KEYS SECRETS PASS PWD PW PAT AUTH AUTHORIZATION BEARER JWT COOKIE DSN SALT WEBHOOK CREDS";
/// A name that ends so says something about a credential, and does not hold it.
const ABOUT_WORDS: &str = "FILE PATH DIR NAME TYPE MODE METHOD PROVIDER HOST PORT DOMAIN URL URI \
    ENDPOINT HEADER PREFIX LENGTH LIMIT TTL TIMEOUT EXPIRY ENABLED ALGORITHM BACKEND REGION USER";

/// Tokens that their issuers make recognisable, and private keys.
const TOKENS: &str = r"(?x-u)
    \b(?: (?:sk|rk)[-_] | gh[pousr]_ | github_pat_ | glpat- | xox[abeprs]- | hf_ | pypi- | whsec_ )
        [\w-]{20,}
    | \bnpm_[A-Za-z0-9]{30,}
    | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b
    | \bAIza[\w-]{30,}
    | \beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+
    | -----BEGIN[\ A-Z]*PRIVATE\ KEY[\ A-Z]*-----[\s\S]*";
/// The group is the secret: in a URL's user part or query, or in a connection string.
const EMBEDDED: &str = r"(?xi-u)
    ://[^/\s:@]*:([^/\s]+)@
    | ://[^/\s:@]*:([^\s@/]*[^\s@/\d][^\s@]*)@
    | https://hooks\.[\w.-]+/(\S{16,})
    | https?://([\w-]{20,})@
    | (?:^|[?&;\s])\w*(?:password|pwd|token|secret|key|sig)=([^&;\s]{8,})";

pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphabetic()).collect();
    let is_among = |list: &str, word: &str| list.split_whitespace().any(|it| it == word);
    let last = words.iter().rfind(|word| !word.is_empty()).unwrap_or(&"");
    let is_ordinary = name == "PWD" || name.starts_with("GIT_CONFIG_KEY_");
    if is_ordinary || is_among(ABOUT_WORDS, last) && !name.contains("WEBHOOK") {
        return false;
    }
    words.iter().any(|word| {
        is_among(SHORT_WORDS, word) || LONG_WORDS.split(' ').any(|long| word.ends_with(long))
    })
}

/// The parts of a value that look like credentials, whatever it is called.
pub fn shaped_like_credentials(value: &str) -> Vec<&str> {
    static SHAPES: LazyLock<Vec<Regex>> =
        LazyLock::new(|| [TOKENS, EMBEDDED].iter().flat_map(|shape| Regex::new(shape)).collect());
    // Most environments have no such value, and are spared the compiling.
    let is_path = value.starts_with('/') && !value.contains("://");
    if value.len() < 12 || is_path {
        return Vec::new();
    }
    let matches = SHAPES.iter().flat_map(|shape| shape.captures_iter(value.as_bytes()));
    matches.filter_map(|found| value.get(found.iter().flatten().last()?.range())).collect()
}

pub fn is_credential(name: &str, value: &str) -> bool {
    let is_switch = matches!(value, "" | "0" | "1" | "true" | "false");
    names_a_credential(name) && !is_switch || !shaped_like_credentials(value).is_empty()
}
