//! Defaults from the environment, `.pi/moonflow.toml` and the user's file, in that order.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, PickFirst, serde_as, skip_serializing_none};
use toml::de::{DeTable, ValueDeserializer};

use super::agent_settings::Price;
use super::remote_settings::RemoteSettings;
use super::trust::how_to_trust;
use super::{Project, agent_settings, env_path, home_dir, read_optional_text};
use crate::model::{Limits, Timing};
use crate::usage;

/// Set by Pi's extension.
pub(super) const PI_SESSION: &str = "MOONFLOW_PI_SESSION";

/// What the user types before a subcommand. Inside Pi, the program need not be on PATH.
pub fn command_prefix() -> &'static str {
    if std::env::var_os(PI_SESSION).is_some() { "/workflow" } else { "moonflow" }
}

pub fn resume_command(run_id: &str) -> String {
    format!("{} resume {}", command_prefix(), run_id.rsplit('-').next().unwrap_or(run_id))
}

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub agents: agent_settings::Settings,
    pub limits: LimitSettings,
    /// A shell command that is told when a run asks, pauses or ends.
    pub notify: Option<String>,
    pub remote: RemoteSettings,
    /// What the person should know about settings that were not obeyed.
    pub notices: Vec<String>,
    /// Those of a project that is not trusted, which are kept out of `agents`.
    pub untrusted_prices: BTreeMap<String, Price>,
    /// The person's own file limits the cost of every run.
    pub has_own_cost_limit: bool,
}

// The limits that flags or a settings file give. Their ranges are checked when a run is prepared.
#[serde_as]
#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(deny_unknown_fields, rename_all = "snake_case", default)]
pub struct LimitSettings {
    /// Agents at once, up to 1024 [default: 4]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub concurrency: Option<u32>,
    /// Agents launched in one attempt, up to 100000 [default: 64]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_agents: Option<u32>,
    /// Pause once the run has used this many tokens; `none` lifts the limit
    #[arg(long, value_name = "N", value_parser = limit_or(u64::MAX), help_heading = "Limits")]
    pub max_tokens: Option<u64>,
    /// Pause once the run has cost this much; `none` lifts the limit
    #[arg(long, value_name = "USD", value_parser = limit_or(f64::INFINITY), help_heading = "Limits")]
    // Written as text, since JSON has no number for infinity.
    #[serde_as(as = "Option<PickFirst<(DisplayFromStr, _)>>")]
    pub max_cost: Option<f64>,
    /// For one attempt at the run; `none` or 0 lifts any timeout [default: 60m]
    #[arg(long, value_name = "TIME", value_parser = parse_timeout, help_heading = "Limits")]
    #[serde_as(as = "Option<Time>")]
    pub timeout: Option<Duration>,
    /// For each agent and command [default: 10m of silence for an agent, 10m for a command]
    #[arg(long, value_name = "TIME", value_parser = parse_timeout, help_heading = "Limits")]
    #[serde_as(as = "Option<Time>")]
    pub agent_timeout: Option<Duration>,
    /// For the script's own computing, between two waits [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = parse_timeout, help_heading = "Limits")]
    #[serde_as(as = "Option<Time>")]
    pub sync_timeout: Option<Duration>,
    /// How long a provider may be unreachable before the run pauses [default: 2m]
    #[arg(long, value_name = "TIME", value_parser = parse_timeout, help_heading = "Limits")]
    #[serde_as(as = "Option<Time>")]
    pub outage_timeout: Option<Duration>,
}

/// The timeout that nothing reaches.
pub const NO_TIMEOUT: Duration = Duration::MAX;

/// A timeout of which 0 means none.
pub fn timeout_of(time: Duration) -> Duration {
    if time.is_zero() { NO_TIMEOUT } else { time }
}

pub fn timeout_text(time: Duration) -> String {
    if time == NO_TIMEOUT { "none".into() } else { humantime::format_duration(time).to_string() }
}

fn parse_timeout(text: &str) -> Result<Duration, humantime::DurationError> {
    if text == "none" { Ok(NO_TIMEOUT) } else { humantime::parse_duration(text).map(timeout_of) }
}

serde_with::serde_conv!(
    Time,
    Duration,
    |time: &Duration| serde_json::Value::from(timeout_text(*time)),
    |given: serde_json::Value| parse_timeout(
        &given.as_str().map_or_else(|| given.to_string(), String::from)
    )
);

/// Reads a number, or `none` as the one that nothing reaches.
fn limit_or<T: FromStr + Copy>(endless: T) -> impl Fn(&str) -> Result<T, T::Err> + Clone {
    move |text| if text == "none" { Ok(endless) } else { text.parse() }
}

impl Project {
    pub fn settings(&self) -> Result<Settings> {
        let user = read(&user_file()?, Author::User)?;
        let mut project = match self.pi_dir() {
            Some(dir) => read(&dir.join("moonflow.toml"), Author::Project)?,
            None => Settings::default(),
        };
        let mut notices = Vec::new();
        let mut within = project.clone();
        if within.keep_within(&user) && !self.has_consent() {
            project = within;
            notices.push(format!(
                "The project's settings would raise your limits. Yours hold, as {}.",
                how_to_trust()
            ));
        }
        let mut untrusted_prices = BTreeMap::new();
        if !project.agents.prices.is_empty() && !self.has_consent() {
            untrusted_prices = std::mem::take(&mut project.agents.prices);
        }
        let environment =
            agent_settings::Settings::from_environment().map_err(|error| usage!("{error:#}"))?;
        Ok(Settings {
            agents: environment.over(with_pi_session(project.agents.over(user.agents))?),
            limits: project.limits.or(user.limits),
            notify: user.notify,
            remote: user.remote.under_environment(),
            notices,
            untrusted_prices,
            has_own_cost_limit: user.limits.max_cost.is_some(),
        })
    }
}

impl Settings {
    /// Takes out whatever would raise the person's limits, and says whether there was any.
    fn keep_within(&mut self, person: &Self) -> bool {
        let before = (self.limits, self.agents.max_turns);
        self.limits = self.limits.at_most(person.limits);
        self.agents.max_turns = at_most(self.agents.max_turns, person.agents.max_turns);
        before != (self.limits, self.agents.max_turns)
    }
}

fn at_most<T: PartialOrd + Copy>(given: Option<T>, ceiling: Option<T>) -> Option<T> {
    given.map(|given| ceiling.filter(|ceiling| *ceiling < given).unwrap_or(given))
}

/// Inside Pi, agents are that session's Pi, model and effort, unless a file asks for another back end.
fn with_pi_session(files: agent_settings::Settings) -> Result<agent_settings::Settings> {
    if files.backend.as_ref().is_some_and(|name| name != "pi") {
        return Ok(files);
    }
    let Ok(text) = std::env::var(PI_SESSION) else { return Ok(files) };
    let mut session: agent_settings::Settings =
        serde_json::from_str(&text).map_err(|error| usage!("{PI_SESSION}: {error}"))?;
    session.backend = Some("pi".into());
    session.programs.pi = files.programs.pi.clone().or(session.programs.pi);
    Ok(session.over(files))
}

/// The flags that would give these limits.
impl From<Limits> for LimitSettings {
    fn from(limits: Limits) -> Self {
        let time = |limit: Option<Duration>| Some(limit.unwrap_or(NO_TIMEOUT));
        Self {
            concurrency: Some(limits.concurrency),
            max_agents: Some(limits.max_agents),
            max_tokens: limits.max_tokens,
            max_cost: limits.max_cost,
            timeout: time(limits.timeout()),
            agent_timeout: match limits.agent_timing {
                Timing::Silence => None,
                Timing::WholeTry => time(limits.agent_timeout()),
            },
            sync_timeout: time(limits.sync_timeout()),
            outage_timeout: time(limits.outage_timeout()),
        }
    }
}

impl LimitSettings {
    /// Lowers each limit that is above its ceiling.
    pub fn at_most(self, ceiling: Self) -> Self {
        Self {
            concurrency: at_most(self.concurrency, ceiling.concurrency),
            max_agents: at_most(self.max_agents, ceiling.max_agents),
            max_tokens: at_most(self.max_tokens, ceiling.max_tokens),
            max_cost: at_most(self.max_cost, ceiling.max_cost),
            timeout: at_most(self.timeout, ceiling.timeout),
            agent_timeout: at_most(self.agent_timeout, ceiling.agent_timeout),
            sync_timeout: at_most(self.sync_timeout, ceiling.sync_timeout),
            outage_timeout: at_most(self.outage_timeout, ceiling.outage_timeout),
        }
    }

    /// Each limit of `self`, else of `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            concurrency: self.concurrency.or(other.concurrency),
            max_agents: self.max_agents.or(other.max_agents),
            max_tokens: self.max_tokens.or(other.max_tokens),
            max_cost: self.max_cost.or(other.max_cost),
            timeout: self.timeout.or(other.timeout),
            agent_timeout: self.agent_timeout.or(other.agent_timeout),
            sync_timeout: self.sync_timeout.or(other.sync_timeout),
            outage_timeout: self.outage_timeout.or(other.outage_timeout),
        }
    }
}

/// `~/.config/moonflow/config.toml`, or the same under `XDG_CONFIG_HOME`.
pub fn user_file() -> Result<PathBuf> {
    let dir = match env_path("XDG_CONFIG_HOME") {
        Some(dir) => dir,
        None => home_dir()?.join(".config"),
    };
    Ok(dir.join("moonflow/config.toml"))
}

enum Author {
    User,
    Project,
}

fn read(path: &Path, author: Author) -> Result<Settings> {
    let Some(text) = read_optional_text(path)? else { return Ok(Settings::default()) };
    let error_at = |offset: usize, message: &str| {
        let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        usage!("{}:{line}: {message}", path.display())
    };
    let locate = |error: toml::de::Error| {
        error_at(error.span().map_or(0, |span| span.start), error.message())
    };

    let mut table = DeTable::parse(&text).map_err(locate)?;
    let limits = table.get_mut().remove("limits").map(ValueDeserializer::from);
    let limits = limits.map(LimitSettings::deserialize).transpose().map_err(locate)?;
    let notify =
        if matches!(author, Author::User) { table.get_mut().remove("notify") } else { None };
    let notify = notify
        .map(|it| String::deserialize(ValueDeserializer::from(it)))
        .transpose()
        .map_err(locate)?;
    if let Some((key, _)) = table.get_ref().get_key_value("notify") {
        let message = format!(
            "a project may not name a command; move `notify` to {}",
            user_file()?.display()
        );
        return Err(error_at(key.span().start, &message));
    }
    let remote = table.get_mut().remove("remote");
    if let (Some(remote), Author::Project) = (&remote, &author) {
        let message = format!(
            "a project may not say where calls are sent; move [remote] to {}",
            user_file()?.display()
        );
        return Err(error_at(remote.span().start, &message));
    }
    let remote = remote.map(|it| RemoteSettings::deserialize(ValueDeserializer::from(it)));
    let remote = remote.transpose().map_err(locate)?.unwrap_or_default();
    let agents = agent_settings::Settings::deserialize(toml::Deserializer::from(table.clone()))
        .map_err(locate)?;
    let place_of =
        |key: &str| table.get_ref().get_key_value(key).map_or(0, |(key, _)| key.span().start);
    agents.check_effort().map_err(|error| error_at(place_of("effort"), &error.to_string()))?;
    if let (Some(key), Author::Project) = (agents.forbidden_in_project(), author) {
        let message = format!(
            "a project may not name a program, an endpoint or a key, or widen the sandbox; move `{key}` to {}",
            user_file()?.display()
        );
        return Err(error_at(place_of(key), &message));
    }
    Ok(Settings {
        agents,
        limits: limits.unwrap_or_default(),
        notify,
        remote,
        ..Settings::default()
    })
}
