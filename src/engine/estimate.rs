//! What agent calls are likely to cost. docs/limits.md explains the method.

use serde::Serialize;

/// How far the average call is taken to differ from run to run, as the deviation of its logarithm,
const USUAL_DRIFT: f64 = 0.3;
/// and how far the calls of one run differ. Each counts as much as this many observations.
const USUAL_SCATTER: f64 = 0.5;
const WEIGHT_OF_USUAL: f64 = 2.0;
/// The range reaches this many deviations each way.
const DEVIATIONS: f64 = 1.4;
/// The length assumed at most for a prompt that is only known at run time.
const LONG_PROMPT_BYTES: u64 = 30_000;

/// In US dollars.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl std::iter::Sum for Range {
    fn sum<I: Iterator<Item = Self>>(ranges: I) -> Self {
        ranges.fold(Self::default(), |a, b| Self { low: a.low + b.low, high: a.high + b.high })
    }
}

/// How many calls of one kind there will be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Count {
    pub least: u64,
    pub most: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tools {
    None,
    Reading,
    Editing,
}

/// From what such calls cost in each of some earlier runs. `None` if there were none.
pub fn from_history(count: Count, runs: &[Vec<f64>]) -> Option<Range> {
    let runs: Vec<&Vec<f64>> = runs.iter().filter(|costs| !costs.is_empty()).collect();
    let typical = mean(runs.iter().filter_map(|costs| mean(costs.iter().copied())))?;
    let paid = || {
        runs.iter().filter_map(|it| Some((it, mean(it.iter().copied()).filter(|it| *it > 0.0)?)))
    };
    let centre = mean(paid().map(|(_, average)| average.ln())).unwrap_or(0.0);
    let drift = variance(USUAL_DRIFT, paid().map(|(_, average)| average.ln() - centre), 1);
    let within_runs =
        paid().flat_map(|(costs, average)| costs.iter().map(move |it| it / average - 1.0));
    let scatter = variance(USUAL_SCATTER, within_runs, runs.len());
    let seen = runs.iter().map(|costs| costs.len()).sum::<usize>() as f64;
    let factor = |calls: u64| {
        let variance = drift * (1.0 + 1.0 / runs.len() as f64)
            + (scatter * (1.0 / calls.max(1) as f64 + 1.0 / seen)).ln_1p();
        (DEVIATIONS * variance.sqrt()).exp()
    };
    Some(Range {
        low: count.least as f64 * typical / factor(count.least),
        high: count.most as f64 * typical * factor(count.most),
    })
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0_u32), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// Of deviations from `means` fitted means, drawn toward `usual` while they are few.
fn variance(usual: f64, deviations: impl Iterator<Item = f64>, means: usize) -> f64 {
    let (squares, count) =
        deviations.fold((0.0, 0_usize), |(sum, count), it| (sum + it * it, count + 1));
    (WEIGHT_OF_USUAL * usual * usual + squares)
        / (WEIGHT_OF_USUAL + count.saturating_sub(means) as f64)
}

/// What one call with a prompt of this many bytes uses at least, and at most as a rule.
pub fn likely_usage(prompt_bytes: Option<u64>, tools: Tools) -> [crate::model::Usage; 2] {
    use crate::model::Usage;
    let least = Usage { input: prompt_bytes.unwrap_or(0) / 5, output: 10, ..Usage::default() };
    // What it reads beyond its prompt, its turns, and what it writes.
    let (read, turns, output) = match tools {
        Tools::None => (3_000, 1, 4_000),
        Tools::Reading => (50_000, 12, 8_000),
        Tools::Editing => (100_000, 30, 20_000),
    };
    let prompt = prompt_bytes.unwrap_or(LONG_PROMPT_BYTES) / 3;
    let cache_read = (turns - 1) * (prompt + read / 2);
    [least, Usage { cache_write: prompt + read, cache_read, output, ..Usage::default() }]
}
