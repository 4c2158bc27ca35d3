//! The variables that Pi needs to reach one provider.

use super::install::Home;
use crate::agents::program::{ModelVariables, read_json};

const OWN: &str = "PI_CODING_AGENT_DIR PI_PACKAGE_DIR PI_OFFLINE PI_TELEMETRY PI_CACHE_RETENTION \
    PI_SKIP_VERSION_CHECK";

/// By the first word of a provider's name, where its variables do not all start with that word.
const IRREGULAR: [(&str, &str); 7] = [
    ("amazon", "AWS_*"),
    ("github", "COPILOT_* GH_TOKEN GITHUB_TOKEN"),
    ("google", "GOOGLE_* GEMINI_* GCLOUD_* CLOUDSDK_*"),
    ("huggingface", "HF_*"),
    ("moonshotai", "MOONSHOT_*"),
    ("radius", "RADIUS_* PI_RADIUS_*"),
    ("vercel", "AI_GATEWAY_*"),
];

pub fn of(provider: Option<&str>, home: &Home) -> ModelVariables {
    let in_file = |name| read_json(&home.agent_dir.join(name)).unwrap_or_default();
    let (models, logins) = (in_file("models.json"), in_file("auth.json"));
    let Some(provider) = provider else {
        // Pi chooses among those for which it finds a key.
        let patterns = format!("{OWN} *_API_KEY *_BASE_URL ANTHROPIC_* HF_TOKEN COPILOT_*");
        return ModelVariables { patterns, settings: format!("{models} {logins}") };
    };
    let word = provider.split(['-', '.']).next().unwrap_or(provider);
    let patterns = match IRREGULAR.iter().find(|(name, _)| *name == word) {
        Some((_, patterns)) => format!("{OWN} {patterns}"),
        None => format!("{OWN} {}_*", word.to_uppercase()),
    };
    let settings = format!("{} {}", models["providers"][provider], logins[provider]);
    ModelVariables { patterns, settings }
}
