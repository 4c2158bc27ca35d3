//! What well-known models cost, and how much they can read.
//!
//! The table is searched as the text that it is, so a start pays nothing for it.

use super::{AgentRequest, Backend, BackendOptions, Backends, choice, tiers};
use crate::model::Usage;
use crate::process::{Secrets, Supervisor};
use crate::project::agent_settings::{Price, Settings};
use crate::project::{self, Project};

const TABLE: &str = include_str!("prices.txt");
const FREE: Price = Price { input: 0.0, output: 0.0, cache_read: None, cache_write: None };

/// The most tokens that `provider/id` takes in one request.
pub fn context_size(model: &str) -> Option<u64> {
    Some(*row(model)?.first()? as u64)
}

/// For an estimate, where a program picks the model by itself.
pub fn of_a_usual_model() -> Option<Price> {
    built_in(&format!("anthropic/{}", tiers::built_in("anthropic", "sonnet")?), 0)
}

impl Backends {
    /// Only for looking up models and prices, so it needs no back end to be installed.
    pub fn for_prices(project: &Project, settings: Settings) -> Self {
        // Claude Code's models are the tiers' own.
        let named = settings.backend.clone().unwrap_or_else(|| "claude".into());
        let backend = choice::choose(&settings).map_or(named, |choice| choice.name);
        let options = BackendOptions {
            settings,
            project: project.cwd.clone(),
            trusted: false,
            concurrency: 1,
        };
        Self::on(backend, options, Supervisor::new(None), Secrets::default())
    }

    /// The `provider/id` that would answer a request, as far as that can be told beforehand.
    pub fn model_of(&self, request: &AgentRequest) -> Option<String> {
        let backend = self.backend_of(request)?;
        let asked = match (&request.provider, &request.model) {
            (Some(provider), Some(model)) => Some(format!("{provider}/{model}")),
            (_, model) => model.clone(),
        };
        let model = backend.model_for(&self.run, asked.as_deref())?;
        // The tiers are Anthropic's names, and programs look there for them.
        let usual = backend.provider().or(tiers::TIERS.contains(&&*model).then_some("anthropic"));
        let Some((provider, id)) = model.split_once('/').or(usual.zip(Some(&model))) else {
            return Some(model);
        };
        Some(format!("{provider}/{}", tiers::built_in(provider, id).unwrap_or(id)))
    }

    /// The person's price for `provider/id`, or else the built-in one for short requests.
    pub fn price(&self, model: &str) -> Option<Price> {
        self.run.options.settings.prices.get(model).copied().or_else(|| built_in(model, 0))
    }

    /// Why the cost of a request could not be counted, if that is known beforehand.
    pub fn lack_of_price(&self, request: &AgentRequest) -> Option<String> {
        let backend = self.backend_of(request).filter(|backend| !backend.reports_cost())?;
        match self.model_of(request) {
            Some(model) => {
                self.price(&model).is_none().then(|| format!("{model} has no known price"))
            }
            // A request that the back end cannot serve has an error of its own.
            None if request.model.is_some() => None,
            None => {
                Some(format!("{} would choose the model; name one with --model", backend.name()))
            }
        }
    }

    fn backend_of(&self, request: &AgentRequest) -> Option<&dyn Backend> {
        choice::named(&self.all, request.backend.as_deref().unwrap_or(self.name())).ok()
    }
}

/// What one turn costs, unless the program that made it has a figure of its own.
pub(super) fn cost_of_turn(model: &str, turn: &Usage) -> Option<f64> {
    // A program reports nothing, or zero, for a model that it does not know.
    if turn.cost.is_some_and(|cost| cost > 0.0) || turn.tokens() == 0 {
        return turn.cost;
    }
    built_in(model, turn.peak_input).map(|price| price.of(turn)).or(turn.cost)
}

/// The agents' settings for a run with this limit on cost. A project that is not trusted may add
/// prices, but a price of nothing must not lift a limit.
pub fn settings_under(settings: &project::settings::Settings, max_cost: Option<f64>) -> Settings {
    let mut agents = settings.agents.clone();
    for (model, price) in &settings.untrusted_prices {
        let replaces_built_in = max_cost.is_some() && row(model).is_some();
        if !replaces_built_in && !settings.has_own_cost_limit {
            agents.prices.entry(model.clone()).or_insert(*price);
        }
    }
    agents
}

fn built_in(model: &str, input_tokens: u64) -> Option<Price> {
    if model.starts_with("ollama/") {
        return Some(FREE);
    }
    let row = row(model)?;
    let (tiers, _) = row.as_chunks::<5>();
    let dearer = tiers.iter().skip(1).rfind(|[size, ..]| input_tokens as f64 > *size);
    let [_, input, output, read, write] = *dearer.or(tiers.first())?;
    Some(Price { input, output, cache_read: Some(read), cache_write: Some(write) })
}

fn row(model: &str) -> Option<Vec<f64>> {
    // Claude Code asks for a long context with a suffix.
    let model = model.trim_end_matches("[1m]").replace("openai-codex/", "openai/");
    let find = |name: &str| {
        let start = memchr::memmem::find(TABLE.as_bytes(), format!("\n{name} ").as_bytes())?;
        TABLE[start + 1..].lines().next()
    };
    let line = find(&model).or_else(|| find(without_date(&model)?))?;
    line.split(' ').skip(1).map(|number| number.parse().ok()).collect()
}

/// A name without its `-20250929` or `-2025-09-29`.
fn without_date(model: &str) -> Option<&str> {
    let (name, date) = model.rsplit_once("-20")?;
    let digits = date.replace('-', "");
    (digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::tiers::TIERS;

    #[test]
    fn every_built_in_tier_has_a_price_and_a_context_size() {
        for (provider, tier) in ["anthropic", "openai", "openai-codex", "google"]
            .iter()
            .flat_map(|it| TIERS.map(|tier| (it, tier)))
        {
            let model = format!("{provider}/{}", tiers::built_in(provider, tier).unwrap());
            assert!(built_in(&model, 0).is_some_and(|price| price.output > 0.0), "{model}");
            assert!(context_size(&model) >= Some(100_000), "{model}");
        }
    }

    #[test]
    fn a_long_request_is_dearer_and_a_date_changes_nothing() {
        let input = |model, tokens| built_in(model, tokens).map(|price| price.input);
        assert_eq!(input("openai/gpt-6.2-sol", 272_000), Some(2.0));
        assert_eq!(input("openai/gpt-6.2-sol", 272_001), Some(4.0));
        assert_eq!(input("openai/gpt-6.2-sol-2026-11-03", 0), Some(2.0));
        assert_eq!(input("openai/gpt-6.2", 0), None);
    }
}
