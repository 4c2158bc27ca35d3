//! Confines a process with Landlock, whose rules can only grant: a hidden file is left out by
//! granting all that lies beside it, and nothing inside a writable folder can be made read-only.

use std::io;
use std::path::{Path, PathBuf};

use caps::CapSet;
use caps::errors::CapsError;
use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, RulesetStatus, Scope, path_beneath_rules,
};
use tokio::process::{Child, Command};

use super::{Mechanism, ROOT_KEEPS, Right, Rules};

const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx", "/dev/pts", "/dev/shm"];

pub fn probe() -> Option<Mechanism> {
    let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    // The first version forbids every move between folders, which builds need.
    strict().handle_access(AccessFs::from_all(ABI::V2)).and_then(Ruleset::create).ok()?;
    let covers_network = strict().handle_access(AccessNet::ConnectTcp).is_ok();
    Some(Mechanism::Landlock { covers_network })
}

/// Landlock binds one thread and what it starts, so a thread is spent on each child.
pub fn spawn(rules: &Rules, command: &mut Command) -> io::Result<Child> {
    let runtime = tokio::runtime::Handle::current();
    let start = || {
        let _inside = runtime.enter();
        drop_capabilities().map_err(io::Error::other)?;
        match restrict_this_thread(rules).map_err(io::Error::other)? {
            RulesetStatus::NotEnforced => Err(io::Error::other("Landlock is not enforced")),
            _ => command.spawn(),
        }
    };
    let started = std::thread::scope(|scope| scope.spawn(start).join());
    started.map_err(|_| io::Error::other("Landlock could not be set up"))?
}

/// With all of its own, root could read other processes' environments in spite of Landlock.
fn drop_capabilities() -> Result<(), CapsError> {
    let mut kept = caps::read(None, CapSet::Effective)?;
    kept.retain(|it| ROOT_KEEPS.contains(&it.to_string().as_str()));
    caps::set(None, CapSet::Effective, &kept)?;
    caps::set(None, CapSet::Permitted, &kept)
}

fn restrict_this_thread(rules: &Rules) -> Result<RulesetStatus, RulesetError> {
    let (write, connect) = (AccessFs::from_write(ABI::V3), AccessFs::ResolveUnix);
    let mut ruleset = Ruleset::default().handle_access(write | AccessFs::ReadFile | connect)?;
    if !rules.confinement.has_network() {
        ruleset = ruleset
            .handle_access(AccessNet::ConnectTcp | AccessNet::ConnectSendUdp)?
            .scope(Scope::AbstractUnixSocket)?;
    }
    let mut visible = Vec::new();
    collect_visible(Path::new("/"), rules, &mut visible);
    let writable = rules.paths_with(Right::Write).chain(DEVICES.map(Path::new));
    let read: BitFlags<AccessFs> = AccessFs::ReadFile | connect;
    let ruleset = ruleset.create()?.add_rules(path_beneath_rules(visible, read))?;
    Ok(ruleset.add_rules(path_beneath_rules(writable, write))?.restrict_self()?.ruleset)
}

/// The fewest paths that cover all under `path` that is not hidden.
fn collect_visible(path: &Path, rules: &Rules, visible: &mut Vec<PathBuf>) {
    let is_hidden = rules.right_to(path) == Right::None;
    let differs = |(below, right): (&Path, Right)| {
        below.starts_with(path) && (right == Right::None) != is_hidden
    };
    if rules.iter().any(differs) {
        let entries = path.read_dir().into_iter().flatten().flatten();
        // A rule for a link would be one for its target.
        for entry in entries.filter(|it| it.file_type().is_ok_and(|kind| !kind.is_symlink())) {
            collect_visible(&entry.path(), rules, visible);
        }
    } else if !is_hidden {
        visible.push(path.into());
    }
}
