//! The options of each primitive.

use super::Primitive;
use OptionType::{Boolean, Number, OneOf, Other, Schema, Signal, Strings, Variables};

pub const EFFORTS: &[&str] = &["off", "minimal", "low", "medium", "high", "xhigh", "max"];
pub const BACKENDS: &[&str] = &["pi", "claude", "codex", "api"];
pub const SANDBOXES: &[&str] = &["workspace", "read-only", "off"];
pub const TIERS: &[&str] = &["cheap", "balanced", "deep"];
/// The model alias that each of [`TIERS`] stands for.
pub const TIER_MODELS: &[&str] = &["haiku", "sonnet", "opus"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OptionType {
    Boolean,
    Number,
    String,
    Strings,
    OneOf(&'static [&'static str]),
    /// A JSON Schema.
    Schema,
    /// An object of names and values.
    Variables,
    Signal,
    /// Anything else, as a TypeScript type.
    Other(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OptionSpec {
    pub name: &'static str,
    pub kind: OptionType,
    /// In words, for the reference page.
    pub default: &'static str,
    /// Misspelling it would leave the call with more access than its author meant.
    pub restricts_access: bool,
    /// It can change the answer, so it is part of the call's key in the journal.
    pub affects_answer: bool,
    pub doc: &'static str,
}

impl OptionSpec {
    const fn or(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    const fn keyed(self) -> Self {
        Self { affects_answer: true, ..self }
    }

    const fn restricts(self) -> Self {
        Self { restricts_access: true, ..self.keyed() }
    }
}

impl Primitive {
    /// Every option that it takes. Those of `agents` include those of `agent`.
    pub fn options(self) -> impl Iterator<Item = &'static OptionSpec> + Clone {
        let inherited = if self == Self::Agents { AGENT } else { &[] };
        self.own_options().iter().chain(inherited)
    }

    pub fn option(self, name: &str) -> Option<&'static OptionSpec> {
        self.options().find(|option| option.name == name)
    }

    /// Which of `count` arguments holds the options. For `pipeline` that is the last one, unless
    /// it is a function.
    pub fn options_position(self, count: usize) -> Option<usize> {
        let position = match self {
            Self::Pipeline => count.saturating_sub(1).max(1),
            Self::Worktree => 0,
            _ => 1,
        };
        (position < count && !self.own_options().is_empty()).then_some(position)
    }

    pub(super) fn own_options(self) -> &'static [OptionSpec] {
        match self {
            Self::Agent => AGENT,
            Self::Agents => AGENTS,
            Self::Pipeline => PIPELINE,
            Self::Race => RACE,
            Self::Ask => ASK,
            Self::Bash => BASH,
            Self::Fetch => FETCH,
            Self::ListFiles => LIST_FILES,
            Self::Worktree => WORKTREE,
            _ => &[],
        }
    }
}

const TEXT: OptionType = OptionType::String;
const SIGNAL: OptionSpec = option("signal", Signal, "Cancels the call when it aborts.");
#[rustfmt::skip]
const READS: OptionSpec = option("reads", Strings, "Globs of the files that its commands read. A resume reuses the call until one of those changes.").or("every file");
#[rustfmt::skip]
const ONCE: OptionSpec = option("once", Boolean, "With `true`, a resume never makes the call a second time. With `false`, it always may.").or("a resume asks before it repeats an effect");
#[rustfmt::skip]
const NETWORK: OptionSpec = option("network", Boolean, "Whether its commands may use the network.").or("true").restricts();

const fn option(name: &'static str, kind: OptionType, doc: &'static str) -> OptionSpec {
    OptionSpec { name, kind, default: "", restricts_access: false, affects_answer: false, doc }
}

#[rustfmt::skip]
const AGENT: &[OptionSpec] = &[
    option("label", TEXT, "What progress, drawings and reports call it.").or("`agent-<id>`"),
    option("name", TEXT, "The same as `label`, and wins over it."),
    option("phase", TEXT, "The phase that it is listed under.").or("the latest `phase()`"),
    option("model", TEXT, "A model id, `provider/id`, or an alias: `haiku`, `sonnet`, `opus`, `fable`.").or("the run's").keyed(),
    option("tier", OneOf(TIERS), "Picks `haiku`, `sonnet` or `opus` when no `model` is given.").keyed(),
    option("provider", TEXT, "The provider of the model.").or("the run's").keyed(),
    option("backend", OneOf(BACKENDS), "The agent program that answers, or `acp:<name>` for one that speaks ACP.").or("the run's").keyed(),
    option("effort", OneOf(EFFORTS), "How hard the model thinks.").or("the run's").keyed(),
    option("thinking", OneOf(EFFORTS), "The same as `effort`, and wins over it.").keyed(),
    option("agentType", TEXT, "A persona, which supplies defaults for the other options.").restricts(),
    option("schema", Schema, "The JSON Schema that the answer must meet. The call then gives the parsed value.").keyed(),
    option("schemaRetries", Number, "How many more tries an invalid answer gets.").or("2"),
    option("schemaOnInvalid", OneOf(&["throw", "null"]), "What happens when no try meets the schema.").or("`\"throw\"`"),
    option("tools", Strings, "The only tools that it may use. An empty list means none.").or("the back end's").restricts(),
    option("excludeTools", Strings, "Tools that it may not use.").restricts(),
    option("allowedTools", Strings, "The same as `tools`.").restricts(),
    option("disallowedTools", Strings, "The same as `excludeTools`.").restricts(),
    option("skills", Strings, "Paths of skills to load.").keyed(),
    option("includeSkills", Boolean, "Whether installed skills are loaded too.").or("true if `skills` is empty").restricts(),
    option("extensions", Strings, "Paths of Pi extensions to load.").keyed(),
    option("includeExtensions", Boolean, "Whether installed Pi extensions are loaded too.").or("web search only").restricts(),
    option("keys", Strings, "The environment variables that it is given, beside basics such as `PATH`.").or("all").restricts(),
    option("env", Variables, "Environment variables to set. Like `keys`, it hides the others.").restricts(),
    option("inheritEnv", Boolean, "Whether it sees the whole environment.").or("true without `keys` and `env`").restricts(),
    option("systemPrompt", TEXT, "Replaces the system prompt.").keyed(),
    option("appendSystemPrompt", TEXT, "Is added to the system prompt.").keyed(),
    option("approve", Boolean, "Whether it trusts the project's own settings.").or("the run's trust").restricts(),
    option("useContextFiles", Boolean, "Whether it reads context files such as AGENTS.md.").or("true").keyed(),
    option("cwd", TEXT, "The directory that it works in.").or("the run's").keyed(),
    option("isolation", OneOf(&["worktree"]), "Gives it a `worktree()` of its own, which is kept if it changes anything.").restricts(),
    option("sandbox", OneOf(SANDBOXES), "Where its tools and commands may write: in its directory, nowhere, or anywhere.").or("the run's").restricts(),
    option("readOnly", Boolean, "`true` is the same as `sandbox: \"read-only\"`.").restricts(),
    NETWORK,
    option("session", TEXT, "Calls with the same name continue one conversation.").keyed(),
    READS,
    ONCE,
    option("timeoutMs", Number, "The longest that one try may take.").or("`limits.agentTimeoutMs`"),
    option("stallMs", Number, "The longest that it may stay silent."),
    option("cache", Boolean, "Whether a resume may reuse its answer.").or("true"),
    SIGNAL,
];

#[rustfmt::skip]
const AGENTS: &[OptionSpec] = &[
    option("concurrency", Number, "How many of these run at once.").or("`limits.concurrency`"),
    option("settle", Boolean, "Gives `null` for each item that fails, and lets the others finish.").or("false"),
];

#[rustfmt::skip]
const PIPELINE: &[OptionSpec] = &[
    option("inFlight", Number, "How many items are under way at once.").or("`limits.concurrency`"),
];

#[rustfmt::skip]
const RACE: &[OptionSpec] = &[
    option("accept", Other("(value: any, index: number) => unknown"), "Says whether a value wins.").or("any but `null` and `undefined`"),
];

#[rustfmt::skip]
const ASK: &[OptionSpec] = &[
    option("kind", OneOf(&["input", "select", "confirm"]), "The kind of question.").or("follows from `choices` and `default`").keyed(),
    option("choices", Strings, "The answers to pick from.").keyed(),
    option("placeholder", TEXT, "A hint shown with the question.").keyed(),
    option("default", Other("string | boolean"), "The answer when there is nobody to ask, or the time is up.").keyed(),
    option("timeoutMs", Number, "How long to wait for an answer."),
    option("cache", Boolean, "Whether a resume may reuse the answer.").or("true"),
    OptionSpec { restricts_access: true, ..option("secret", Boolean, "Keeps the answer out of the journal and the logs. A resume asks again.").or("false") },
    SIGNAL,
];

#[rustfmt::skip]
const BASH: &[OptionSpec] = &[
    option("cwd", TEXT, "The directory that it runs in.").or("the run's").keyed(),
    option("timeoutMs", Number, "When to kill it.").or("`limits.agentTimeoutMs`"),
    option("throwOnError", Boolean, "Throws unless the command succeeds.").or("false"),
    option("cache", Boolean, "Lets a resume reuse its result even after new work was done.").or("false"),
    option("sandbox", OneOf(SANDBOXES), "Where it may write: in its directory, nowhere, or anywhere.").or("`\"off\"`").restricts(),
    NETWORK,
    READS,
    ONCE,
    option("remote", Boolean, "Runs it on a worker when the run has `--remote`.").or("false"),
    SIGNAL,
];

/// Beside those of the standard `RequestInit`.
const FETCH: &[OptionSpec] = &[ONCE];

#[rustfmt::skip]
const LIST_FILES: &[OptionSpec] = &[
    option("maxFiles", Number, "Where to stop. Reaching it is logged.").or("10000").keyed(),
    option("gitignore", Boolean, "Leaves out what git ignores.").or("false").keyed(),
    option("ranked", Boolean, "Puts the files most worth reading first: large and often changed ones, before tests and generated code.").or("false").keyed(),
];

#[rustfmt::skip]
const WORKTREE: &[OptionSpec] = &[
    option("name", TEXT, "Names its folder and branch, and lets a resume recognise it after the script or its list of items has changed.").or("its place in the script"),
    option("setup", TEXT, "A command that prepares it, such as `npm ci`. What this changes is not merged.").keyed(),
    option("ignore", Strings, "Files whose changes are no part of its edits, such as a report that the tests write.").keyed(),
];
