//! The extensions and skills that a Pi agent gets without asking: web search, the package of its
//! provider, and the skill for reading documentation.

use std::path::{Path, PathBuf};

use super::install::Home;
use crate::agents::program::{list, read_json};
use crate::model::{Access, tools};

const WEB_SEARCH_PACKAGE: &str = "pi-codex-web-search";
const WEB_SEARCH_TOOL: &str = "web_search";
const DOCS_SKILL: &str = "context7-cli";

pub fn extend(asked: &Access, provider: Option<&str>, home: &Home) -> Access {
    let mut access = asked.clone();
    for tool in access.tools.iter_mut().flatten().chain(&mut access.exclude_tools) {
        *tool = tools::common_name(tool).into();
    }
    let mut can_search = asked.include_extensions == Some(true);
    if asked.include_extensions.is_none() {
        let entries = entry_points(WEB_SEARCH_PACKAGE, home);
        can_search = !entries.is_empty();
        append(&mut access.extensions, entries);
    }
    if asked.include_extensions != Some(true) {
        for package in provider.map(provider_packages).unwrap_or_default() {
            append(&mut access.extensions, entry_points(&package, home));
        }
    }
    can_search |= access.extensions.iter().any(|path| names_web_search(path));
    if let Some(tools) = access.tools.as_mut().filter(|tools| !tools.is_empty())
        && can_search
        && !asked.exclude_tools.iter().any(|tool| tool == WEB_SEARCH_TOOL)
    {
        append(tools, [WEB_SEARCH_TOOL.to_owned()]);
    }
    if !asked.skills.is_empty() && asked.include_skills != Some(false) {
        append(&mut access.skills, docs_skill(home));
    }
    access
}

fn append(names: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for name in more {
        if !names.contains(&name) {
            names.push(name);
        }
    }
}

fn names_web_search(path: &str) -> bool {
    let path = path.to_lowercase();
    ["websearch", "web-search", "web_search"].iter().any(|spelling| path.contains(spelling))
}

/// A provider that Pi has built in needs none, and the package of its name is likely its SDK.
fn provider_packages(provider: &str) -> Vec<String> {
    const BUILT_IN: &str = "amazon-bedrock ant-ling anthropic azure azure-openai-responses baseten \
        cerebras cloudflare-ai-gateway cloudflare-workers-ai deepseek fireworks github-copilot \
        google google-ai-ultra google-vertex groq huggingface kimi-coding llama.cpp meta minimax minimax-cn \
        mistral moonshotai moonshotai-cn nvidia openai openai-codex opencode opencode-go \
        openrouter radius together typesafe vercel-ai-gateway xai xiaomi zai zai-coding-cn";
    let is_package_name =
        !provider.is_empty() && !provider.contains('/') && !provider.starts_with('.');
    if !is_package_name || BUILT_IN.split(' ').any(|name| name == provider) {
        return Vec::new();
    }
    let special = (provider == "xai-auth").then(|| "pi-xai-oauth".to_owned());
    special.into_iter().chain([format!("pi-{provider}"), provider.into()]).collect()
}

fn entry_points(package: &str, home: &Home) -> Vec<String> {
    let roots = [Some(home.agent_dir.join("npm")), home.project.clone()];
    let folders = roots.into_iter().flatten().map(|root| root.join("node_modules").join(package));
    folders.filter(|folder| folder.is_dir()).flat_map(|folder| entries_of(&folder)).collect()
}

fn entries_of(package: &Path) -> Vec<String> {
    let manifest = read_json(&package.join("package.json")).unwrap_or_default();
    let existing = |entry: &str| real_path(package.join(entry));
    let declared = list(&manifest["pi"]["extensions"]).iter();
    let declared: Vec<_> = declared.filter_map(|entry| existing(entry.as_str()?)).collect();
    if declared.is_empty() {
        Vec::from_iter(["src/index.ts", "index.ts"].into_iter().find_map(existing))
    } else {
        declared
    }
}

fn docs_skill(home: &Home) -> Option<String> {
    let in_project = home.project.iter().flat_map(|it| [it.join(".agents"), it.join(".pi")]);
    let roots = in_project.chain([home.agent_dir.clone(), home.user.join(".agents")]);
    let mut folders = roots.map(|root| root.join("skills").join(DOCS_SKILL));
    real_path(folders.find(|folder| folder.join("SKILL.md").is_file())?)
}

fn real_path(path: PathBuf) -> Option<String> {
    path.canonicalize().ok()?.into_os_string().into_string().ok()
}
