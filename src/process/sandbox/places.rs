//! The places that the sandbox treats specially.

use std::fs;
use std::path::{Path, PathBuf};

use crate::project::{env_path, variable};

/// Under the home directory.
const CREDENTIALS: &str = "\
    .ssh .gnupg .aws .azure .kube .oci .docker/config.json .netrc .git-credentials .pypirc .pgpass \
    .my.cnf .s3cfg .boto .vault-token .password-store .env .gem/credentials .m2/settings.xml \
    .terraform.d/credentials.tfrc.json .terraformrc .databrickscfg .huggingface .kaggle .fly \
    .cache/huggingface/token .cache/huggingface/stored_tokens .local/share/keyrings \
    .local/share/opencode/auth.json .claude/.credentials.json .claude.json .codex/auth.json \
    .gemini/oauth_creds.json .gemini/.env .qwen/oauth_creds.json .copilot/config.json .mozilla \
    .bash_history .zsh_history .local/share/fish/fish_history Library/Keychains Library/Cookies";
/// Under `~/.config`.
const CONFIGURED_CREDENTIALS: &str = "gh hub glab-cli gcloud git/credentials op rclone doctl sops \
    github-copilot containers/auth.json pypoetry/auth.toml google-chrome chromium moonflow";
/// Builds need these for the address of a registry, so they are hidden only if they hold a login.
const REGISTRY_SETTINGS: &str = ".npmrc .yarnrc.yml .bunfig.toml .gradle/gradle.properties";
/// Under the home directory.
const CACHES: &str = "\
    .npm .yarn/berry .pnpm-store .local/share/pnpm/store .bun/install/cache .node-gyp .ccache \
    .m2/repository .gradle/caches .gradle/daemon .gradle/wrapper .gradle/native .nuget/packages \
    go/pkg Library/Caches Library/pnpm/store";
/// Variables that move a build's cache or output.
const CACHE_VARIABLES: &str = "CARGO_TARGET_DIR npm_config_cache NPM_CONFIG_CACHE PIP_CACHE_DIR \
    UV_CACHE_DIR YARN_CACHE_FOLDER GOCACHE GOMODCACHE SCCACHE_DIR CCACHE_DIR";

/// What in a project decides which code moonflow and the agents' programs run.
pub const PROJECT_CONTROLS: &str = "\
    .pi/moonflow.toml .pi/settings.json .pi/workflows .pi/personas .pi/extensions .mcp.json \
    .claude/settings.json .claude/settings.local.json .claude/agents .claude/hooks \
    .claude/workflows .codex/config.toml";
/// The same, in a git directory.
pub const GIT_CONTROLS: &str = "hooks config config.worktree commondir";

/// The folder that a repository's `core.hooksPath` names, as tools such as Husky set it.
pub fn moved_hooks(top: &Path, git_dir: &Path) -> Option<PathBuf> {
    let config = fs::read_to_string(git_dir.join("config")).ok()?;
    let mut settings = config.lines().filter_map(|line| line.split_once('='));
    let (_, path) = settings.rfind(|(key, _)| key.trim().eq_ignore_ascii_case("hooksPath"))?;
    // Husky's own folder only calls the scripts beside it.
    let hooks = top.join(path.trim().trim_matches('"').trim_end_matches("/_"));
    (hooks != top).then_some(hooks)
}

pub fn under<'a>(base: &'a Path, names: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
    names.split_whitespace().map(|name| base.join(name))
}

pub fn credentials(home: &Path, project: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = under(home, CREDENTIALS).collect();
    for config in [Some(home.join(".config")), env_path("XDG_CONFIG_HOME")].iter().flatten() {
        paths.extend(under(config, CONFIGURED_CREDENTIALS));
    }
    paths.extend(under(&cargo_home(home), "credentials credentials.toml"));
    paths.extend(under(home, REGISTRY_SETTINGS).filter(|path| holds_a_login(path)));
    let stored = crate::project::state_dir().into_iter().flat_map(|dir| dir.read_dir()).flatten();
    paths.extend(stored.flatten().map(|it| it.path()).filter(|it| !it.ends_with("worktrees")));
    if let Ok(pi) = crate::project::agent_dir(home) {
        paths.extend(under(&pi, "auth.json models.json"));
    }
    paths.extend(env_path("CODEX_HOME").map(|dir| dir.join("auth.json")));
    paths.extend(env_path("CLAUDE_CONFIG_DIR").map(|dir| dir.join(".credentials.json")));
    let named = "GOOGLE_APPLICATION_CREDENTIALS AWS_SHARED_CREDENTIALS_FILE KUBECONFIG NETRC";
    paths.extend(named.split(' ').filter_map(env_path).filter(|it| !it.starts_with(project)));
    paths
}

fn holds_a_login(path: &Path) -> bool {
    let text = String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).to_lowercase();
    ["_auth", "token", "password"].iter().any(|word| text.contains(word))
}

/// Sockets through which a process could have another, outside the sandbox, act for it.
pub fn powerful_sockets() -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        under(Path::new("/run"), "docker.sock podman containerd dbus systemd/private").collect();
    if let Some(dir) = env_path("XDG_RUNTIME_DIR") {
        paths.extend(under(&dir, "bus systemd docker.sock podman gnupg keyring"));
    }
    paths.extend(env_path("SSH_AUTH_SOCK"));
    paths.extend(variable("TMUX").and_then(|it| Some(it.split(',').next()?.into())));
    paths
}

/// The sockets on the disk that something listens at. A network namespace does not cut them off.
pub fn listening_sockets() -> Vec<PathBuf> {
    const LISTENING: &str = "00010000";
    // Looking up a user goes through these.
    const NAME_SERVICES: [&str; 3] = ["/nscd/", "/userdb/", "/sss/"];
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let rows = table.lines().filter(|row| row.split(' ').nth(3) == Some(LISTENING));
    let paths = rows.filter_map(|row| Some(&row[row.find(" /")? + 1..]));
    paths.filter(|path| !NAME_SERVICES.iter().any(|it| path.contains(it))).map(Into::into).collect()
}

pub fn caches(home: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = under(home, CACHES).collect();
    paths.push(general_cache(home));
    let cargo = cargo_home(home);
    paths.extend(under(&cargo, ".package-cache .package-cache-mutate .global-cache"));
    let named = CACHE_VARIABLES.split_whitespace().filter_map(env_path);
    for dir in under(&cargo, "registry git").chain(named.filter(|dir| dir.is_absolute())) {
        // Only what exists can be made writable. This fails if the tool has no home here.
        fs::create_dir(&dir).ok();
        paths.push(dir);
    }
    paths
}

/// The variables that move a cache, for those that do not exist and could not be made from inside.
pub fn missing_caches(home: &Path) -> impl Iterator<Item = &'static str> {
    let npm = env_path("npm_config_cache").or_else(|| env_path("NPM_CONFIG_CACHE"));
    let caches = [
        ("XDG_CACHE_HOME", general_cache(home)),
        ("npm_config_cache", npm.unwrap_or_else(|| home.join(".npm"))),
    ];
    caches.into_iter().filter(|(_, dir)| !dir.exists()).map(|(variable, _)| variable)
}

fn general_cache(home: &Path) -> PathBuf {
    env_path("XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache"))
}

fn cargo_home(home: &Path) -> PathBuf {
    env_path("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"))
}
