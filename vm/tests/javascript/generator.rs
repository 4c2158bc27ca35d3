//! Random programs from a grammar. Every loop is bounded, and only the names of errors are shown.
//!
//! In a rule, `«name»` stands for an expansion of that name and `#` for a number unique to the rule's use.

use std::collections::HashMap;
use std::sync::LazyLock;

use fastrand::Rng;

const CHECKS: usize = 24;
const DEPTH: u32 = 5;

static RULES: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let sections =
        include_str!("grammar.txt").split("\n\n").filter_map(|text| text.split_once(":\n"));
    sections.map(|(name, rules)| (name, rules.lines().map(str::trim).collect())).collect()
});

pub fn program(seed: u64) -> String {
    let mut generator = Generator { random: Rng::with_seed(seed), uses: 0 };
    (0..CHECKS).map(|_| generator.expand("check", DEPTH) + "\n").collect()
}

struct Generator {
    random: Rng,
    uses: u32,
}

impl Generator {
    fn expand(&mut self, name: &str, depth: u32) -> String {
        let rules = &RULES[name];
        // The first rule of a name leads to an end.
        let rule =
            rules[if depth == 0 { 0 } else { self.random.u32(..rules.len() as u32) as usize }];
        self.uses += 1;
        let rule = rule.replace('#', &self.uses.to_string());
        let mut text = String::new();
        for (index, piece) in rule.split(['«', '»']).enumerate() {
            match (index % 2, piece.split_once('¦')) {
                (0, _) => text += piece,
                (_, None) => text += &self.expand(piece, depth.saturating_sub(1)),
                (_, Some(_)) => text += self.choose(piece),
            }
        }
        text
    }

    /// `«a¦b»` is one of its alternatives.
    fn choose<'a>(&mut self, alternatives: &'a str) -> &'a str {
        let alternatives: Vec<_> = alternatives.split('¦').collect();
        alternatives[self.random.u32(..alternatives.len() as u32) as usize]
    }
}
