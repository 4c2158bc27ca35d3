//! Times whole processes, and prints the benchmark's rows.

use std::fmt::{self, Display};
use std::process::{Command, Stdio};
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde::{Deserialize, Serialize};

use crate::support::Sandbox;

/// Makes the benchmark run one command and report on it. The peak memory of a process's children
/// cannot be reset, so each measurement needs a process of its own.
pub const WRAPPER: &str = "--measure";

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Sample {
    pub wall_ms: f64,
    /// With that of its children.
    pub cpu_ms: f64,
    /// Of its largest process.
    pub peak_mb: f64,
}

impl Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { wall_ms, cpu_ms, peak_mb } = self;
        write!(f, "{wall_ms:.1} ms, {cpu_ms:.1} ms CPU, {peak_mb:.0} MB")
    }
}

pub fn wrap(command: &[String]) {
    let start = Instant::now();
    let output = Command::new(&command[0]).args(&command[1..]).stdout(Stdio::null()).output();
    let (output, wall_ms) = (output.unwrap(), start.elapsed().as_secs_f64() * 1000.0);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    let cpu_ms = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1000.0;
    let sample = Sample { wall_ms, cpu_ms, peak_mb: usage.max_rss() as f64 / 1024.0 };
    println!("{}", serde_json::to_string(&sample).unwrap());
}

/// The run of median wall time, of a program in a sandbox. It must succeed.
pub fn median(sandbox: &Sandbox, runs: usize, program: &str, arguments: &[&str]) -> Sample {
    let program = which::which(program).unwrap_or_else(|_| panic!("{program} is not installed"));
    let once = || {
        let mut command = sandbox.program(std::env::current_exe().unwrap());
        let output = command.arg(WRAPPER).arg(&program).args(arguments).stderr(Stdio::inherit());
        serde_json::from_slice::<Sample>(&output.output().unwrap().stdout).unwrap()
    };
    median_of(std::iter::repeat_with(once).take(runs).collect())
}

/// So many samples of each side. They take turns, so that a change in the machine's speed meets all.
pub fn by_turns<Side, T, const N: usize>(
    runs: usize,
    sides: &[Side; N],
    sample: impl Fn(&Side) -> T,
) -> [Vec<T>; N] {
    let mut samples = [(); N].map(|()| Vec::new());
    for _ in 0..runs {
        samples.iter_mut().zip(sides).for_each(|(taken, side)| taken.push(sample(side)));
    }
    samples
}

pub fn median_of(mut samples: Vec<Sample>) -> Sample {
    samples.sort_by(|a, b| a.wall_ms.total_cmp(&b.wall_ms));
    samples[samples.len() / 2]
}

pub fn time_ms(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

pub fn middle(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn row(
    work: impl Display,
    result: impl Display,
    baseline: impl Display,
    target: &str,
    is_met: bool,
) {
    let verdict = match (target, is_met) {
        ("", _) => "",
        (_, true) => ": met",
        (_, false) => ": **missed**",
    };
    println!("| {work} | {result} | {baseline} | {target}{verdict} |");
}
