//! The globals that are not primitives.

use std::str::FromStr;

use super::{Primitive, Signature};

/// A global that describes the run.
#[derive(Debug, Clone, Copy)]
pub struct GlobalValue {
    pub name: &'static str,
    /// In TypeScript.
    pub kind: &'static str,
    pub doc: &'static str,
}

/// A global function that has no effect.
#[derive(Debug, Clone, Copy)]
pub struct Helper {
    pub name: &'static str,
    pub signature: Signature,
}

#[derive(Debug, Clone, Copy)]
pub enum Global {
    Primitive(Primitive),
    Value(&'static GlobalValue),
    Helper(&'static Helper),
    /// One of [`JAVASCRIPT`] or [`WEB`].
    Standard,
    /// It exists elsewhere but not here. Holds what to do about that.
    Unsupported(&'static str),
}

/// What a name means when the script does not declare it.
pub fn global(name: &str) -> Option<Global> {
    let value = || VALUES.iter().find(|value| value.name == name).map(Global::Value);
    let helper = || HELPERS.iter().find(|helper| helper.name == name).map(Global::Helper);
    let standard =
        || (JAVASCRIPT.contains(&name) || WEB.contains(&name)).then_some(Global::Standard);
    let unsupported = || UNSUPPORTED.iter().find(|(names, _)| names.contains(&name));
    (Primitive::from_str(name).ok().map(Global::Primitive))
        .or_else(value)
        .or_else(helper)
        .or_else(standard)
        .or_else(|| unsupported().map(|(_, advice)| Global::Unsupported(advice)))
}

/// The name of every global that a script can use.
pub fn global_names() -> impl Iterator<Item = &'static str> {
    (<Primitive as strum::IntoEnumIterator>::iter().map(Primitive::name))
        .chain(VALUES.iter().map(|value| value.name))
        .chain(HELPERS.iter().map(|helper| helper.name))
        .chain(JAVASCRIPT.iter().chain(WEB).copied())
}

const fn value(name: &'static str, kind: &'static str, doc: &'static str) -> GlobalValue {
    GlobalValue { name, kind, doc }
}

const fn helper(name: &'static str, forms: &'static [&'static str], doc: &'static str) -> Helper {
    Helper { name, signature: Signature { forms, doc } }
}

#[rustfmt::skip]
pub const VALUES: &[GlobalValue] = &[
    value("args", "any", "The input. JSON is parsed, other text becomes `{text}`, and none is `{}`."),
    value("cwd", "string", "The project's folder."),
    value("runId", "string", "The run's id, which a resume keeps."),
    value("runDir", "string", "The run's folder, where artifacts go."),
    value("limits", "Limits", "The limits in force."),
    value("budget", "Budget", "The tokens allowed by `--max-tokens`, and those spent on the results delivered so far."),
    value("kit", "Kit", "Small helpers for reading the input, capping lists and summing up a panel of agents."),
    value("module", "{ exports: any }", "For the `module.exports = ...` form."),
    value("exports", "any", "The first value of `module.exports`."),
];

#[rustfmt::skip]
pub const HELPERS: &[Helper] = &[
    helper("compact", &["(value: unknown, maxChars?: number): string"], "Text as it is and anything else as JSON, cut to `maxChars` (24,000) with a note of what was dropped."),
    helper("json", &["(value: unknown, maxChars?: number): string"], "The same as `compact`."),
    helper("fence", &["(kind: string, content: unknown): string"], "Wraps untrusted text in tags that it cannot close. `fence.notice` is the sentence that tells an agent to treat such text as data."),
    helper("role", &["(name: string, defaults?: AgentOptions & { canEdit?: boolean }): AgentOptions"], "The options for a role: `name` as the label, read-only tools unless `canEdit` or `tools` is given, then `defaults`. These are overridden by the input's `model`, `effort`, `tools` and the like, then by `models[name]` and the like."),
];

#[rustfmt::skip]
pub const JAVASCRIPT: &[&str] = &[
    "undefined", "NaN", "Infinity", "globalThis", "Object", "Function", "Array", "String", "Number",
    "Boolean", "Symbol", "RegExp", "Math", "JSON", "Date", "Map", "Set", "WeakMap", "WeakSet",
    "Promise", "Iterator", "Reflect", "Uint8Array", "ArrayBuffer", "Intl", "Error", "AggregateError",
    "EvalError", "RangeError", "ReferenceError", "SyntaxError", "TypeError", "URIError", "parseInt",
    "parseFloat", "isNaN", "isFinite", "encodeURI", "encodeURIComponent", "decodeURI",
    "decodeURIComponent", "escape", "unescape",
];

#[rustfmt::skip]
pub const WEB: &[&str] = &[
    "console", "setTimeout", "clearTimeout", "setInterval", "clearInterval", "queueMicrotask", "URL",
    "URLSearchParams", "TextEncoder", "TextDecoder", "Buffer", "structuredClone", "AbortController",
    "AbortSignal", "crypto", "atob", "btoa", "DOMException", "Headers", "Response",
];

/// The functions that the most used built-in namespaces have of their own.
#[rustfmt::skip]
pub const STATIC_FUNCTIONS: &[(&str, &[&str])] = &[
    ("Math", &[
        "abs", "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "clz32",
        "cos", "cosh", "exp", "expm1", "floor", "fround", "hypot", "imul", "log", "log10", "log1p",
        "log2", "max", "min", "pow", "random", "round", "sign", "sin", "sinh", "sqrt", "tan",
        "tanh", "trunc",
    ]),
    ("JSON", &["parse", "stringify"]),
    ("Object", &[
        "keys", "values", "entries", "getOwnPropertyNames", "getOwnPropertySymbols", "hasOwn",
        "is", "assign", "fromEntries", "groupBy", "defineProperty", "defineProperties",
        "getOwnPropertyDescriptor", "getOwnPropertyDescriptors", "create", "getPrototypeOf",
        "setPrototypeOf", "freeze", "seal", "isFrozen", "isSealed", "isExtensible",
        "preventExtensions",
    ]),
    ("Array", &["isArray", "of", "from", "fromAsync"]),
    ("Number", &["isFinite", "isInteger", "isNaN", "isSafeInteger", "parseFloat", "parseInt"]),
    ("String", &["fromCharCode", "fromCodePoint", "raw"]),
    ("Date", &["now", "parse", "UTC"]),
    ("Promise", &["all", "allSettled", "any", "race", "resolve", "reject", "withResolvers", "try"]),
];

/// Globals of other JavaScript hosts, with what to do in their place.
#[rustfmt::skip]
pub const UNSUPPORTED: &[(&[&str], &str)] = &[
    (&["eval"], "write the code out, or use `JSON.parse` for data"),
    (&["Proxy"], "use a plain object, with getters if need be"),
    (&["BigInt"], "use numbers, which are exact up to 2^53"),
    (
        &[
            "Int8Array", "Uint8ClampedArray", "Int16Array", "Uint16Array", "Int32Array", "Uint32Array",
            "Float16Array", "Float32Array", "Float64Array", "BigInt64Array", "BigUint64Array", "DataView",
            "SharedArrayBuffer", "Atomics",
        ],
        "use an array, or a `Uint8Array` for bytes",
    ),
    (&["WeakRef", "FinalizationRegistry"], "hold the value itself"),
    (&["WebAssembly"], "run other programs with `bash`"),
    (&["require"], "a workflow is one file: use the primitives, or `workflow` to call another"),
    (&["process"], "use `args` for input, `cwd` for the folder and `bash` for the environment"),
    (&["performance"], "use `Date.now()`"),
    (&["setImmediate"], "use `setTimeout`"),
    (&["__dirname", "__filename"], "use `cwd` or `runDir`"),
];
