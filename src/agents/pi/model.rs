//! What Pi is given for `--provider` and `--model`.

use super::install::Home;
use crate::agents::Run;
use crate::agents::tiers::{self, TIERS};

pub struct Model {
    pub provider: Option<String>,
    pub id: Option<String>,
    /// The provider that will answer, whether or not it is passed.
    pub effective_provider: Option<String>,
    pub note: Option<String>,
}

impl Model {
    /// Gives the provider of a `provider/id` apart. Pi otherwise looks for the whole among the ids
    /// of gateways too.
    pub fn pinned(self) -> Self {
        match self.id.as_ref().and_then(|id| id.split_once('/')) {
            Some((provider, id)) if self.provider.is_none() => {
                Self { provider: Some(provider.into()), id: Some(id.into()), ..self }
            }
            _ => self,
        }
    }

    pub fn name(&self) -> Option<String> {
        let id = self.id.as_ref()?;
        Some(self.provider.as_ref().map_or(id.clone(), |provider| format!("{provider}/{id}")))
    }
}

pub(super) fn choose(run: &Run, home: &Home, provider: Option<&str>, model: Option<&str>) -> Model {
    let run_model = run.model_on(super::NAME);
    let inherited = run_model.or(home.default_model.as_deref());
    let id = model.or_else(|| match provider {
        // Left to itself, Pi falls back on any provider that has a key.
        None => inherited,
        // Pi refuses a provider without a model.
        Some(provider) => inherited?.strip_prefix(provider)?.strip_prefix('/'),
    });
    let provider = provider.or_else(|| match id? {
        id if id.contains('/') => None,
        // Left to search every provider for a tier, Pi may find several.
        id if TIERS.contains(&id) => {
            run_model.and_then(prefix).or(home.default_provider.as_deref())
        }
        _ => run_model.and_then(prefix),
    });
    let mapped = provider.zip(id).and_then(|(provider, tier)| {
        // Among Anthropic's models, Pi finds the newest of a tier by itself.
        let built_in = if provider == "anthropic" { None } else { tiers::built_in(provider, tier) };
        run.tiers.configured(provider, tier).or(built_in)
    });
    let effective = provider.or(id.and_then(prefix)).or(home.default_provider.as_deref());
    Model {
        provider: provider.map(Into::into),
        id: mapped.or(id).map(Into::into),
        effective_provider: effective.map(Into::into),
        note: id.zip(mapped).map(|(tier, id)| format!("tier alias mapped: {tier} is {id}")),
    }
}

fn prefix(model: &str) -> Option<&str> {
    Some(model.split_once('/')?.0)
}
