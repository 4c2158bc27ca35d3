//! The kernels of `kernels.js`, beside Node and QuickJS.

use crate::measure::{by_turns, median, middle, row};
use crate::support::{MOONFLOW, Sandbox};

const KERNELS: &str = include_str!("kernels.js");
/// The size that the kernels' names describe.
const SIZE: u32 = 10;
const RUNS: usize = 7;
/// Ten times the input may cost this many times as much and still count as linear.
const LINEAR: f64 = 15.0;

#[derive(Clone, Copy)]
enum Engine {
    Moonflow,
    QuickJs,
    Node,
}

impl Engine {
    /// Writes a script that prints the value of `expression`, and gives the command that runs it.
    fn prepare(self, sandbox: &Sandbox, expression: &str) -> (&'static str, Vec<&'static str>) {
        sandbox.workflow("kernel", &format!("{KERNELS}\nreturn String(await {expression});"));
        let print =
            format!("Promise.resolve({expression}).then((sum) => console.log(String(sum)));");
        sandbox.write("kernel.js", format!("'use strict';\n{KERNELS}\n{print}"));
        match self {
            Self::Moonflow => (MOONFLOW, vec!["run", "kernel"]),
            Self::QuickJs => ("qjs", vec!["kernel.js"]),
            Self::Node => ("node", vec!["kernel.js"]),
        }
    }

    fn cpu_ms(self, sandbox: &Sandbox, expression: &str) -> f64 {
        let (program, arguments) = self.prepare(sandbox, expression);
        median(sandbox, 1, program, &arguments).cpu_ms
    }

    fn checksum(self, sandbox: &Sandbox, expression: &str) -> String {
        let (program, arguments) = self.prepare(sandbox, expression);
        let output = sandbox.program(which::which(program).unwrap()).args(arguments).output();
        String::from_utf8(output.unwrap().stdout).unwrap().trim().to_owned()
    }
}

pub fn kernels() {
    measure_set("tuned", "tuned");
    measure_set("heldOut", "held out");
}

fn measure_set(set: &str, mark: &str) {
    let sandbox = Sandbox::new();
    let engines = [Engine::Moonflow, Engine::QuickJs, Engine::Node];
    let time = |(engine, expression): &(Engine, String)| {
        engine.cpu_ms(&sandbox, expression) - engine.cpu_ms(&sandbox, "0")
    };
    let mut speeds = Vec::new();
    let names = Engine::Node.checksum(&sandbox, &format!("Object.keys(kernels.{set}).join('\\n')"));
    for name in names.lines() {
        let call = |size: u32| format!("kernels.{set}[{name:?}]({size})");
        let checksums = engines.map(|engine| engine.checksum(&sandbox, &call(SIZE)));
        assert!(checksums.iter().all(|sum| *sum == checksums[0]), "{name}: {checksums:?}");
        let work = [
            (Engine::Moonflow, call(SIZE)),
            (Engine::QuickJs, call(SIZE)),
            (Engine::Node, call(SIZE)),
            (Engine::Moonflow, call(SIZE / 10)),
        ];
        let [ours, quickjs, node, tenth] =
            by_turns(RUNS, &work, time).map(|it| middle(it).max(1.0));
        let growth = ours / tenth;
        speeds.push(quickjs / ours);
        row(
            format!("{name} ({mark})"),
            format!("{ours:.0} ms CPU; ten times the input costs {growth:.1} times as much"),
            format!("QuickJS {quickjs:.0} ms, Node {node:.0} ms"),
            "within twice QuickJS; linear",
            ours <= 2.0 * quickjs && growth <= LINEAR,
        );
    }
    let mean = (speeds.iter().map(|speed| speed.ln()).sum::<f64>() / speeds.len() as f64).exp();
    let speed = format!("{mean:.2} times QuickJS's speed");
    row(format!("Geometric mean ({mark})"), speed, "", "twice", mean >= 2.0);
}
