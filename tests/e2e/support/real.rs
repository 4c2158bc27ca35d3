//! Sandboxes whose agents are real, and talk to the mock. `.ci/real-agents` installs the programs.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Sandbox;
use super::mock::Mock;

pub const PI: &str = "1.11.0";
/// The oldest supported, whose RPC commands overwrite the user's settings.
pub const OLD_PI: &str = "0.80.10";

/// A path in the folder of installed programs.
pub fn tool(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools").join(path);
    assert!(path.exists(), "{} is missing: run .ci/real-agents", path.display());
    path
}

/// For Gemini CLI and Qwen Code.
fn quiet_settings(login: &str) -> String {
    let settings = json!({
        "security": { "auth": { "selectedType": login } },
        "privacy": { "usageStatisticsEnabled": false },
        "telemetry": { "enabled": false },
        "general": { "enableAutoUpdate": false, "maxAttempts": 1 },
    });
    settings.to_string()
}

impl Sandbox {
    /// Pi is on PATH, with the models `mock/haiku`, `mock/sonnet` (the default) and `mock/opus`.
    pub fn with_pi(self, mock: &Mock, version: &str) -> Self {
        self.install(&format!("pi-{version}"), "pi");
        let cost = json!({ "input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75 });
        let models = ["haiku", "sonnet", "opus"].map(
            |id| json!({ "id": id, "reasoning": true, "contextWindow": 1_000_000, "cost": cost }),
        );
        let provider = json!({
            "baseUrl": mock.url() + "/v1",
            "api": "openai-completions",
            "apiKey": "test",
            "models": models,
        });
        self.write_home(
            ".pi/agent/models.json",
            &json!({ "providers": { "mock": provider } }).to_string(),
        );
        let settings = json!({ "defaultProvider": "mock", "defaultModel": "sonnet", "retry": { "enabled": false } });
        self.write_home(".pi/agent/settings.json", &settings.to_string());
        self.with("PI_OFFLINE", "1").with("PI_TELEMETRY", "0")
    }

    pub fn with_claude(self, mock: &Mock) -> Self {
        self.install("claude", "claude");
        // Its sandbox needs these on Linux.
        for name in ["bwrap", "socat"] {
            if let Ok(program) = which::which(name) {
                std::os::unix::fs::symlink(program, self.outside("bin").join(name)).unwrap();
            }
        }
        self.with("ANTHROPIC_BASE_URL", &mock.url())
            .with("ANTHROPIC_API_KEY", "sk-ant-mock-key")
            .with("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .with("CLAUDE_CODE_MAX_RETRIES", "0")
    }

    pub fn with_codex(self, mock: &Mock) -> Self {
        self.install("codex", "codex");
        let config = format!(
            "model_provider = 'mock'
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features.plugins = false
            [model_providers.mock]
            name = 'mock'
            base_url = '{}/v1'
            wire_api = 'responses'
            request_max_retries = 0
            stream_max_retries = 0",
            mock.url()
        );
        self.write_home(".codex/config.toml", &config);
        self
    }

    pub fn with_gemini(self, mock: &Mock) -> Self {
        self.install("gemini", "gemini");
        self.write_home(".gemini/settings.json", &quiet_settings("gemini-api-key"));
        self.with("GEMINI_API_KEY", "mock-gemini-key")
            .with("GOOGLE_GEMINI_BASE_URL", &mock.url())
            .with("GEMINI_MODEL", "gemini-3.8-flash")
            .with("MOONFLOW_BACKEND", "acp:gemini")
    }

    /// With the models `mock/big` (the default) and `mock/small`.
    pub fn with_opencode(self, mock: &Mock) -> Self {
        let package = tool("opencode/node_modules").read_dir().unwrap().flatten();
        let program = package.map(|it| it.path().join("bin/opencode")).find(|it| it.exists());
        std::os::unix::fs::symlink(program.unwrap(), self.outside("bin/opencode")).unwrap();
        let model = json!({ "cost": { "input": 3, "output": 15 }, "limit": { "context": 1_000_000, "output": 1000 } });
        let provider = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": { "baseURL": mock.url() + "/v1" },
            "models": { "big": model, "small": model },
        });
        let settings = json!({ "provider": { "mock": provider }, "enabled_providers": ["mock"], "model": "mock/big" });
        self.with("OPENCODE_CONFIG_CONTENT", &settings.to_string())
            .with("OPENCODE_DISABLE_MODELS_FETCH", "1")
            .with("OPENCODE_DISABLE_AUTOUPDATE", "1")
            .with("MOONFLOW_BACKEND", "acp:opencode")
    }

    pub fn with_qwen(self, mock: &Mock) -> Self {
        self.install("qwen", "qwen");
        self.write_home(".qwen/settings.json", &quiet_settings("openai"));
        self.with_api(mock).with("OPENAI_MODEL", "big").with("MOONFLOW_BACKEND", "acp:qwen")
    }

    pub fn with_copilot(self, mock: &Mock) -> Self {
        self.install("copilot", "copilot");
        self.with("COPILOT_OFFLINE", "true")
            .with("COPILOT_PROVIDER_BASE_URL", &(mock.url() + "/v1"))
            .with("COPILOT_MODEL", "big")
            .with("MOONFLOW_BACKEND", "acp:copilot")
    }

    /// The built-in agent, on chat completions. It needs nothing installed.
    pub fn with_api(self, mock: &Mock) -> Self {
        self.with("OPENAI_BASE_URL", &(mock.url() + "/v1")).with("OPENAI_API_KEY", "sk-mock-key")
    }

    pub fn write_home(&self, name: &str, contents: &str) {
        let path = self.outside("home").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Puts a program, and the Node that it needs, on PATH.
    fn install(&self, folder: &str, name: &str) {
        for (folder, name) in [("node", "node"), (folder, name)] {
            let link = self.outside("bin").join(name);
            if !link.exists() {
                let program = tool(&format!("{folder}/node_modules/.bin/{name}"));
                std::os::unix::fs::symlink(program, link).unwrap();
            }
        }
    }
}
