//! Which endpoint and model a call goes to.

use reqwest::Url;

use crate::agents::AgentError;
use crate::agents::tiers::{self, TIERS, Tiers};
use crate::project::agent_settings::{Protocol, Settings};
use crate::project::variable;

/// A provider that needs no configuration.
struct Known {
    name: &'static str,
    protocol: Protocol,
    url: &'static str,
    url_variable: &'static str,
    key_variables: &'static [&'static str],
}

const KNOWN: [Known; 5] = [
    Known {
        name: "anthropic",
        protocol: Protocol::Anthropic,
        url: "https://api.anthropic.com",
        url_variable: "ANTHROPIC_BASE_URL",
        key_variables: &["ANTHROPIC_API_KEY"],
    },
    Known {
        name: "openai",
        protocol: Protocol::OpenAi,
        url: "https://api.openai.com/v1",
        url_variable: "OPENAI_BASE_URL",
        key_variables: &["OPENAI_API_KEY"],
    },
    Known {
        name: "google",
        protocol: Protocol::Gemini,
        url: "https://generativelanguage.googleapis.com",
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    },
    Known {
        name: "openrouter",
        protocol: Protocol::OpenAi,
        url: "https://openrouter.ai/api/v1",
        url_variable: "OPENROUTER_BASE_URL",
        key_variables: &["OPENROUTER_API_KEY"],
    },
    Known {
        name: "ollama",
        protocol: Protocol::OpenAi,
        url: "http://localhost:11434/v1",
        url_variable: "OLLAMA_BASE_URL",
        key_variables: &[],
    },
];

const NO_PROVIDER: &str = "the api back end has no provider. Set ANTHROPIC_API_KEY, OPENAI_API_KEY \
    or GEMINI_API_KEY, or set OPENAI_BASE_URL and pass --model openai/<id>";

pub struct Endpoint {
    pub provider: String,
    pub protocol: Protocol,
    /// Ends with the API's version and a slash.
    pub url: Url,
    pub key: Option<String>,
    /// Somewhere other than the provider's own address.
    moved: bool,
}

impl Endpoint {
    fn find(settings: &Settings, name: &str) -> Result<Self, AgentError> {
        let known = KNOWN.iter().find(|known| known.name == name);
        let given = settings.providers.get(name).cloned().unwrap_or_default();
        let moved_to = known.and_then(|known| variable(known.url_variable)).or(given.base_url);
        let Some(address) = moved_to.as_deref().or(known.map(|known| known.url)) else {
            return Err(AgentError::not_started(format!(
                "provider {name:?} is unknown: give it a base_url under [providers.{name}] in your settings, \
                 or put a provider before the model's id, as in openai/{name}/..."
            )));
        };
        let moved = known.is_none_or(|known| known.url != address.trim_end_matches('/'));
        let usual = known.map_or(&[][..], |known| known.key_variables);
        let variables = given.api_key_env.as_deref().map_or(usual.to_vec(), |name| vec![name]);
        let key = variables.iter().find_map(|name| variable(name)).or(given.api_key);
        if let (None, Some(wanted), false) =
            (&key, variables.first(), moved && given.api_key_env.is_none())
        {
            return Err(AgentError::not_started(format!(
                "provider {name} needs a key: set {wanted}"
            )));
        }
        // OpenAI's own endpoint keeps a model's reasoning between tool calls only in responses.
        let preferred = (name == "openai" && !moved).then_some(Protocol::Responses);
        let protocol = given
            .protocol
            .or(preferred)
            .or(known.map(|it| it.protocol))
            .unwrap_or(Protocol::OpenAi);
        let url = versioned(address, protocol).ok_or_else(|| {
            AgentError::not_started(format!(
                "the address of provider {name} must be a URL that starts with http:// or https://"
            ))
        })?;
        Ok(Self {
            provider: name.into(),
            protocol,
            url,
            key: key.map(|it| it.trim().into()),
            moved,
        })
    }

    /// Whether it is this service, by the provider's name or by its host.
    pub fn is(&self, service: &str) -> bool {
        let host = format!(".{}.", self.url.host_str().unwrap_or_default());
        self.provider == service || host.contains(&format!(".{service}."))
    }

    pub fn is_ollama(&self) -> bool {
        self.provider == "ollama" || self.url.port() == Some(11434)
    }

    /// Those that the user has set up, in order of preference.
    fn configured(settings: &Settings) -> impl Iterator<Item = Self> {
        let unlisted =
            KNOWN.iter().map(|it| it.name).filter(|it| !settings.providers.contains_key(*it));
        let names = settings.providers.keys().map(String::as_str).chain(unlisted);
        names.filter_map(|name| Self::find(settings, name).ok()).filter(|endpoint| {
            endpoint.key.is_some()
                || endpoint.moved
                || settings.providers.contains_key(&endpoint.provider)
        })
    }

    /// What is wrong with the first provider that the user has begun to set up.
    fn first_fault(settings: &Settings) -> Option<AgentError> {
        let moved = KNOWN.iter().filter(|it| variable(it.url_variable).is_some());
        let mut names =
            settings.providers.keys().map(String::as_str).chain(moved.map(|it| it.name));
        names.find_map(|name| Self::find(settings, name).err())
    }
}

/// By custom, Anthropic's and Google's addresses are given without a version, and OpenAI's with.
fn versioned(address: &str, protocol: Protocol) -> Option<Url> {
    let mut url =
        Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let version = match protocol {
        Protocol::Anthropic => "/v1",
        Protocol::Gemini => "/v1beta",
        Protocol::OpenAi | Protocol::Responses => "",
    };
    let path = format!("{}{version}/", url.path().trim_end_matches('/').trim_end_matches(version));
    url.set_path(&path);
    Some(url)
}

pub fn is_configured(settings: &Settings) -> bool {
    let names_a_usable_provider = |(name, _)| Endpoint::find(settings, name).is_ok();
    Endpoint::configured(settings).next().is_some()
        || Endpoint::first_fault(settings).is_some()
        || settings
            .model
            .as_ref()
            .and_then(|it| it.split_once('/'))
            .is_some_and(names_a_usable_provider)
}

/// The providers that are set up, without their keys.
pub fn describe(settings: &Settings) -> Vec<String> {
    let line = |it: Endpoint| format!("{} at {}", it.provider, shown_address(&it.url));
    Endpoint::configured(settings).map(line).collect()
}

/// An address without the password or key that it may hold.
pub fn shown_address(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

pub fn keys(settings: &Settings) -> impl Iterator<Item = String> {
    let written = settings.providers.values().filter_map(|provider| provider.api_key.clone());
    // A placeholder such as `none` or `ollama` is no secret, and would be masked everywhere.
    written.chain(key_variables(settings).filter_map(variable)).filter(|key| key.len() >= 8)
}

pub fn key_variables(settings: &Settings) -> impl Iterator<Item = &str> {
    let usual = KNOWN.iter().flat_map(|known| known.key_variables).copied();
    let named = settings.providers.values().filter_map(|provider| provider.api_key_env.as_deref());
    named.chain(usual.map(|name| -> &str { name }))
}

pub struct Target {
    pub endpoint: Endpoint,
    pub id: String,
    pub note: Option<String>,
}

impl Target {
    pub fn choose(
        settings: &Settings,
        tiers: &Tiers,
        run_model: Option<&str>,
        provider: Option<&str>,
        model: Option<&str>,
    ) -> Result<Self, AgentError> {
        let (run_provider, run_id) = split(run_model);
        let (provider, id) = match provider {
            Some(name) => {
                (provider, model.map(|it| it.strip_prefix(&format!("{name}/")).unwrap_or(it)))
            }
            None => split(model),
        };
        let endpoint = match provider.or(run_provider) {
            Some(name) => Endpoint::find(settings, name)?,
            None => Endpoint::configured(settings).next().ok_or_else(|| {
                Endpoint::first_fault(settings).unwrap_or(AgentError::not_started(NO_PROVIDER))
            })?,
        };
        let name = &endpoint.provider;
        let run_id = if provider.is_none() || provider == run_provider { run_id } else { None };
        let asked = id.or(run_id).unwrap_or("sonnet");
        let own_model = run_id.filter(|id| !TIERS.contains(id));
        // A server at another address is unlikely to have the provider's models.
        let built_in =
            if endpoint.moved && own_model.is_some() { None } else { tiers::built_in(name, asked) };
        let (id, note) = match (tiers.configured(name, asked).or(built_in), own_model) {
            (Some(id), _) => (id, None),
            (None, _) if !TIERS.contains(&asked) => (asked, None),
            (None, Some(id)) => {
                (id, Some(format!("[tiers.{name}] has no {asked}, so {id} is used")))
            }
            (None, None) => {
                return Err(AgentError::not_started(format!(
                    "provider {name} has no model for {asked}: pass --model {name}/<id>, or set it under [tiers.{name}]"
                )));
            }
        };
        Ok(Self { id: id.into(), note, endpoint })
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.endpoint.provider, self.id)
    }
}

fn split(model: Option<&str>) -> (Option<&str>, Option<&str>) {
    model
        .and_then(|it| it.split_once('/'))
        .map_or((None, model), |(name, id)| (Some(name), Some(id)))
}
