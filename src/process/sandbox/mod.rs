//! The one sandbox: bubblewrap where it works, else Landlock, and Seatbelt on macOS.

mod bubblewrap;
mod denials;
#[cfg(target_os = "linux")]
mod landlock;
mod places;
mod restore;
mod rules;
mod seatbelt;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tokio::process::{Child, Command};

use self::denials::Listener;
pub use self::denials::{Denial, complaint_in};
pub use self::restore::Originals;
pub use self::rules::{Right, Rules, Site};
use crate::model::{Blocked, Confinement, Repeat};
use crate::project::variable;

/// Names the only mechanism to try, or `none`.
const CHOICE_VARIABLE: &str = "MOONFLOW_SANDBOX_WITH";
/// Root's everyday power over other people's files, which the sandbox still bounds.
const ROOT_KEEPS: [&str; 3] = ["CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_CHOWN"];

#[derive(Debug, Clone, PartialEq, Eq, strum::Display)]
pub enum Mechanism {
    #[strum(to_string = "bubblewrap")]
    Bubblewrap(PathBuf),
    /// Before Linux 6.7 it has no say over the network.
    #[strum(to_string = "Landlock")]
    Landlock {
        covers_network: bool,
    },
    Seatbelt,
}

type Probe = fn() -> Option<Mechanism>;

/// What confines processes on this machine. It is looked for once, in a few milliseconds.
pub fn mechanism() -> Option<&'static Mechanism> {
    static FOUND: LazyLock<Option<Mechanism>> = LazyLock::new(|| {
        let choice = variable(CHOICE_VARIABLE);
        let probes: &[(&str, Probe)] = &[
            ("seatbelt", seatbelt::probe),
            ("bubblewrap", bubblewrap::probe),
            #[cfg(target_os = "linux")]
            ("landlock", landlock::probe),
        ];
        let is_wanted = |name| choice.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(name));
        probes.iter().filter(|(name, _)| is_wanted(name)).find_map(|(_, probe)| probe())
    });
    FOUND.as_ref()
}

fn mechanism_for(confinement: Confinement) -> Option<&'static Mechanism> {
    match mechanism()? {
        Mechanism::Landlock { covers_network: false } if !confinement.has_network() => None,
        mechanism => Some(mechanism),
    }
}

pub fn can_enforce(confinement: Confinement) -> bool {
    confinement == Confinement::NONE || mechanism_for(confinement).is_some()
}

/// Whether this machine can run a possible repeat.
pub fn can_confine_repeats() -> bool {
    can_enforce(Confinement { repeat: Some(Repeat::default()), ..Confinement::NONE })
}

/// The sandbox of one process, from before its start until after its end.
pub(super) struct Sandbox {
    mechanism: &'static Mechanism,
    rules: Rules,
    originals: Originals,
    listener: Listener,
    /// Where a process without a network leaves the counters of its namespace.
    counters: Option<tempfile::TempPath>,
    /// The state of the branches, where the mechanism cannot keep a repeat from changing them.
    branches: Option<restore::Files>,
}

impl Sandbox {
    pub fn new(rules: Rules) -> io::Result<Self> {
        let confinement = rules.confinement;
        let mechanism = mechanism_for(confinement).ok_or_else(|| {
            io::Error::other("this machine has no sandbox that can confine it: install bubblewrap")
        })?;
        let (mut counters, mut branches) = (None, None);
        match mechanism {
            Mechanism::Bubblewrap(_) if !confinement.has_network() => {
                counters = Some(tempfile::NamedTempFile::new_in(&rules.scratch)?.into_temp_path());
            }
            Mechanism::Landlock { .. } if confinement.repeat.is_some_and(|it| !it.may_commit) => {
                branches = Some(restore::Files::read(&rules.branches));
            }
            _ => {}
        }
        let (originals, listener) = (Originals::of(&rules), Listener::default());
        Ok(Self { mechanism, rules, originals, listener, counters, branches })
    }

    /// The command that runs `program` inside. It is to be started by [`Self::spawn`].
    pub fn command(&self, program: &Path) -> Command {
        match self.mechanism {
            Mechanism::Bubblewrap(bwrap) => {
                bubblewrap::command(bwrap, &self.rules, self.counters.as_deref(), program)
            }
            Mechanism::Landlock { .. } => Command::new(program),
            Mechanism::Seatbelt => seatbelt::command(&self.rules, program),
        }
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.envs(self.rules.variables.iter().cloned());
        match self.mechanism {
            #[cfg(target_os = "linux")]
            Mechanism::Landlock { .. } => landlock::spawn(&self.rules, command),
            _ => command.spawn(),
        }
    }

    /// Whether the program is known not to have been started yet.
    pub fn is_setting_up(&self) -> bool {
        self.counters.as_ref().is_some_and(|file| file.metadata().is_ok_and(|it| it.len() == 0))
    }

    pub fn hear(&mut self, output: &[u8]) {
        self.listener.hear(output, self.mechanism, &self.rules);
    }

    /// Once the process has ended: puts back what it should not have changed, and says what the
    /// sandbox stopped.
    pub fn finish(mut self) -> (Blocked, Option<Denial>) {
        self.hear(b"\n");
        let restored = self.originals.restore();
        let moved_branches =
            self.branches.is_some_and(|old| old != restore::Files::read(&self.rules.branches));
        let traffic = self.counters.as_deref().and_then(bubblewrap::Traffic::read);
        let denial = if restored.is_some() {
            restored
        } else if moved_branches {
            Some(Denial::Commit)
        } else {
            self.listener.denial(traffic)
        };
        let blocked = match (&denial, traffic) {
            (Some(denial), _) => Blocked::Something(denial.to_string()),
            (None, Some(traffic)) if !traffic.has_failures() => Blocked::Nothing,
            (None, _) => Blocked::CannotTell,
        };
        (blocked, denial)
    }
}
