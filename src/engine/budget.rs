//! The rules of `--max-tokens` and `--max-cost`.

use crate::model::{Limits, Spend, format};

/// What an agent is expected to use until one has finished.
const FIRST_GUESS: Amount = Amount { tokens: 50_000.0, dollars: 0.25 };

#[derive(Debug, Clone, Copy, Default)]
struct Amount {
    tokens: f64,
    dollars: f64,
}

impl Amount {
    fn of(spend: Spend) -> Self {
        Self { tokens: spend.tokens as f64, dollars: spend.known_cost }
    }
}

/// Why no further turn of a model may start, if that is so.
pub fn reached(limits: &Limits, spend: Spend) -> Option<String> {
    if let Some(most) = limits.max_tokens.filter(|&most| spend.tokens >= most) {
        return Some(format!("has used {} tokens, and --max-tokens is {most}", spend.tokens));
    }
    let most = limits.max_cost.filter(|&most| spend.known_cost >= most)?;
    Some(format!("has cost {}, and --max-cost is {most}", format::cost(Some(spend.known_cost))))
}

/// What this attempt's agents have used, and so what the next is likely to.
#[derive(Debug, Default)]
pub struct Appetite {
    finished: u32,
    by_finished: Spend,
}

impl Appetite {
    /// A try that used nothing, as in an outage, says nothing about the next.
    pub fn learn(&mut self, by_one_try: Spend) {
        if by_one_try.tokens > 0 {
            self.finished += 1;
            self.by_finished += by_one_try;
        }
    }

    /// Whether what is left is likely to cover one more agent beside those at work, each of which
    /// has spent so much so far. One agent alone may always start.
    pub fn leaves_room(&self, limits: &Limits, spend: Spend, at_work: &[Spend]) -> bool {
        let expected = self.expected();
        let covers = |most: Option<f64>, measure: fn(Amount) -> f64| {
            let so_far = || at_work.iter().map(|it| measure(Amount::of(*it)));
            let each = so_far().fold(measure(expected), f64::max);
            let to_come = each + so_far().map(|spent| each - spent).sum::<f64>();
            most.is_none_or(|most| measure(Amount::of(spend)) + to_come <= most)
        };
        at_work.is_empty()
            || (covers(limits.max_tokens.map(|most| most as f64), |it| it.tokens)
                && covers(limits.max_cost, |it| it.dollars))
    }

    fn expected(&self) -> Amount {
        if self.finished == 0 {
            return FIRST_GUESS;
        }
        let (all, count) = (Amount::of(self.by_finished), f64::from(self.finished));
        Amount { tokens: all.tokens / count, dollars: all.dollars / count }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dollars(known_cost: f64) -> Spend {
        Spend { tokens: 1, known_cost, ..Spend::default() }
    }

    fn width(appetite: &Appetite, spent: f64) -> Option<usize> {
        let limits = Limits { max_cost: Some(10.0), ..Limits::default() };
        (0..100).find(|&at_work| {
            !appetite.leaves_room(&limits, dollars(spent), &vec![Spend::default(); at_work])
        })
    }

    #[test]
    fn as_many_start_as_what_is_left_is_likely_to_cover() {
        let mut appetite = Appetite::default();
        assert_eq!(width(&appetite, 0.0), Some(40));
        appetite.learn(dollars(1.0));
        appetite.learn(dollars(3.0));
        appetite.learn(Spend::default());
        assert_eq!([4.0, 6.5, 9.9].map(|spent| width(&appetite, spent)), [3, 1, 1].map(Some));
    }

    #[test]
    fn an_agent_that_outgrows_the_guess_raises_it() {
        let limits = Limits { max_cost: Some(10.0), ..Limits::default() };
        let has_room =
            |so_far| Appetite::default().leaves_room(&limits, dollars(so_far), &[dollars(so_far)]);
        assert!(has_room(5.0) && !has_room(5.1));
    }
}
