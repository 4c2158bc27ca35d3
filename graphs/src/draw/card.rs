//! The words for each item, which all the drawings share.

use std::collections::{BTreeSet, HashMap};

use super::Tone;
use crate::outline::{Agent, Amount, Effect, Exit, Item, Kind, Lane, Outline, Wait};
use crate::overlay::Overlay;
use crate::primitives::Primitive;
use crate::words::{excerpt, one_line};

#[derive(Default)]
pub struct Card {
    pub glyph: &'static str,
    pub tone: Tone,
    pub title: String,
    /// Short, to go beside the title.
    pub facts: Vec<String>,
    /// The start of a prompt, or a description.
    pub quote: Option<String>,
    /// What goes in and what comes out.
    pub flow: Option<String>,
    /// What a run did here.
    pub outcome: Option<(Tone, String)>,
    pub is_critical: bool,
}

pub struct Cards<'a> {
    outline: &'a Outline,
    overlay: Option<&'a Overlay>,
    /// By item: what those that use its result call it.
    names: Vec<String>,
}

impl Card {
    fn control(glyph: &'static str, title: impl Into<String>) -> Self {
        Self { glyph, tone: Tone::Control, title: one_line(&title.into()), ..Self::default() }
    }

    pub fn facts(&self) -> Option<String> {
        (!self.facts.is_empty()).then(|| self.facts.join(" · "))
    }

    pub fn critical(&self) -> Option<String> {
        self.is_critical.then(|| "★ on the critical path".to_owned())
    }

    /// All of it but the title and the flow, a line each.
    pub fn details(&self) -> impl Iterator<Item = String> {
        let outcome = self.outcome.as_ref().map(|(_, text)| text.clone());
        [self.facts(), self.quote.as_deref().map(|it| excerpt(it, 60)), outcome, self.critical()]
            .into_iter()
            .flatten()
    }
}

impl<'a> Cards<'a> {
    pub fn new(outline: &'a Outline, overlay: Option<&'a Overlay>) -> Self {
        let names: Vec<_> = outline.all().map(short_name).collect();
        let mut lines = HashMap::<&str, BTreeSet<u32>>::new();
        for (name, item) in names.iter().zip(outline.all()) {
            lines.entry(name).or_default().insert(item.line);
        }
        let distinct = |(name, item): (&String, &Item)| match lines[name.as_str()].len() {
            2.. if !name.is_empty() => format!("{name} (line {})", item.line),
            _ => name.clone(),
        };
        Self { outline, overlay, names: names.iter().zip(outline.all()).map(distinct).collect() }
    }

    /// The summary, and then the run's own lines.
    pub fn rows(&self) -> Vec<(&'static str, String)> {
        let run = self.overlay.iter().flat_map(|overlay| &overlay.rows);
        self.outline
            .summary
            .rows()
            .into_iter()
            .chain(run.map(|(heading, text)| (*heading, one_line(text))))
            .collect()
    }

    /// A group with a single lane takes that lane's words. A branch has only its lanes'.
    pub fn item(&self, item: &Item) -> Card {
        let mut card = match &item.kind {
            Kind::Effect(effect) => effect_card(effect),
            Kind::Phase { title, detail } => {
                Card { tone: Tone::Heading, quote: detail.clone(), ..Card::control("━", title) }
            }
            Kind::Exit { how, detail, .. } => exit_card(*how, detail),
            _ => group_card(item),
        };
        match item.wait {
            Wait::AtOnce | Wait::UnlessCaught => {}
            Wait::Later => card.facts.push("goes on beside the next steps".into()),
            Wait::Unsure => card.facts.push("not waited for here".into()),
        }
        card.flow = self.flow(item);
        self.lay_over(item, &mut card);
        card
    }

    fn flow(&self, item: &Item) -> Option<String> {
        // What an early exit returns is beside the point.
        let is_early = matches!(item.kind, Kind::Exit { .. })
            && self.outline.items.last().is_some_and(|last| last.id != item.id);
        let list = |lead: &str, is_carried: bool| {
            let mut seen = BTreeSet::new();
            let sources =
                item.uses.iter().filter(|source| !is_early && (**source >= item.id) == is_carried);
            let names = sources.map(|source| self.names[source.0 as usize].as_str());
            let names: Vec<_> = names.filter(|name| seen.insert(*name)).collect();
            (!names.is_empty()).then(|| format!("{lead}{}", names.join(", ")))
        };
        let lists = list("", false).into_iter().chain(list("earlier rounds' ", true));
        let uses = lists
            .reduce(|now, earlier| format!("{now} and {earlier}"))
            .map(|all| format!("uses {all}"));
        let fields = item.effect().and_then(|effect| effect.agent.as_ref()?.fields.as_ref());
        let shape = fields
            .map(|it| if it.is_empty() { "JSON".into() } else { format!("{{{}}}", it.join(", ")) });
        let gives = match (&item.result, shape) {
            (Some(name), Some(shape)) => Some(format!("gives {name}: {shape}")),
            _ if self.outline.is_brief => None,
            (name, shape) => name.clone().or(shape).map(|it| format!("gives {it}")),
        };
        uses.into_iter().chain(gives).reduce(|uses, gives| format!("{uses} → {gives}"))
    }

    fn lay_over(&self, item: &Item, card: &mut Card) {
        let Some(overlay) = self.overlay else { return };
        card.outcome = match overlay.activity(item.id) {
            Some(activity) => {
                card.is_critical = activity.is_critical;
                Some((activity.tone, one_line(&activity.text)))
            }
            None => item.effect().map(|_| (Tone::Muted, "no calls".to_owned())),
        };
    }
}

/// The heading of one of several lanes, or of any lane of a branch.
pub fn lane_card(item: &Item, lane: &Lane) -> Card {
    let mut card = Card::control(if item.kind == Kind::Branch { "◇" } else { "" }, &lane.title);
    match item.kind {
        Kind::Try if lane.items.is_empty() && lane.title != "try" => card.title += ", carry on",
        Kind::Branch if lane.times.is(0) => card.facts.push("ruled out".into()),
        Kind::Parallel | Kind::Race if !lane.times.is(1) => card.facts.push(times(&lane.times)),
        _ => {}
    }
    card
}

/// The exit of a branch that does nothing else.
pub fn guard(item: &Item) -> Option<(&Lane, &Item)> {
    let [lane] = item.lanes.as_slice() else { return None };
    let [exit @ Item { kind: Kind::Exit { .. }, .. }] = lane.items.as_slice() else { return None };
    (item.kind == Kind::Branch).then_some((lane, exit))
}

fn times(amount: &Amount) -> String {
    let default = match amount.symbols().as_slice() {
        [only] => only.default.map(|default| {
            match amount.to_string().ends_with(&*only.name)
                && !amount.to_string().contains(['+', '×'])
            {
                true => format!(" ({default} by default)"),
                false => format!(" ({} is {default} by default)", only.name),
            }
        }),
        _ => None,
    };
    format!("× {amount}{}", default.unwrap_or_default())
}

fn group_card(item: &Item) -> Card {
    let only = item.lanes.first().filter(|_| item.lanes.len() == 1);
    let led_by = |glyph, lead: &str| match only {
        Some(lane) if lane.title.is_empty() && lane.times.is(1) => Card::control(glyph, lead),
        Some(lane) => {
            let title = if lane.title.is_empty() {
                lead.to_owned()
            } else {
                format!("{lead}, {}", lane.title)
            };
            Card { facts: vec![times(&lane.times)], ..Card::control(glyph, title) }
        }
        None => Card::control(glyph, lead),
    };
    match &item.kind {
        Kind::Parallel => led_by("⇉", "in parallel"),
        Kind::Race => Card {
            quote: Some("The first accepted answer wins, and the rest are cancelled.".into()),
            ..led_by("⚑", "race")
        },
        Kind::Loop if only.is_some_and(|lane| lane.title.starts_with("for each")) => {
            led_by("↻", "one at a time")
        }
        Kind::Loop => {
            let card = led_by("↻", "repeat");
            Card { title: card.title.replacen(',', "", 1), ..card }
        }
        Kind::Pipeline { over } => Card {
            facts: item.lanes.iter().take(1).map(|lane| times(&lane.times)).collect(),
            ..Card::control("⇶", format!("pipeline, {over}"))
        },
        Kind::Try => Card::control("⊡", "try"),
        Kind::More { agents } => {
            let noun = if *agents == 1 { "agent call" } else { "agent calls" };
            Card { tone: Tone::Muted, ..Card::control("⋮", format!("{agents} more {noun}")) }
        }
        Kind::Call { name } => Card::control("ƒ", format!("{name}()")),
        Kind::Recursion { name } => {
            Card::control("↺", format!("{name}() again, with new arguments"))
        }
        Kind::Workflow { name, description } => Card {
            tone: Tone::Effect,
            quote: description.as_deref().map(|it| excerpt(it, 160)),
            ..Card::control("▣", format!("workflow {name}"))
        },
        Kind::Unfollowed { name } => Card {
            facts: vec!["may run at any time, any number of times".into()],
            ..Card::control(
                "?",
                format!(
                    "could not be followed: {}",
                    if name.is_empty() { "a function" } else { name }
                ),
            )
        },
        _ => only
            .filter(|_| item.kind == Kind::Branch)
            .map_or(Card::control("◇", "one of these"), |lane| lane_card(item, lane)),
    }
}

fn exit_card(how: Exit, detail: &str) -> Card {
    match how {
        Exit::Finish if detail.is_empty() => Card::control("■", "finish"),
        Exit::Finish => Card::control("■", format!("finish with {detail}")),
        Exit::Return => Card::control("↲", format!("return {detail}")),
        Exit::Throw => Card::control("✕", format!("throw: {detail}")),
        Exit::Break if detail.is_empty() => Card::control("↳", "leave the loop"),
        Exit::Break => Card::control("↳", format!("leave {detail}")),
        Exit::Continue if detail.is_empty() => Card::control("↰", "go to the next round"),
        Exit::Continue => Card::control("↰", format!("go to the next round of {detail}")),
    }
}

fn short_name(item: &Item) -> String {
    let Some(effect) = item.effect() else { return String::new() };
    let label = effect.agent.as_ref().and_then(|agent| agent.label.as_ref());
    // Of `review:{file}`, `review` is enough.
    let stem = label.map(|label| {
        label
            .split('{')
            .next()
            .unwrap_or_default()
            .trim_end_matches(|it: char| !it.is_alphanumeric())
    });
    let name =
        stem.filter(|stem| !stem.is_empty()).or(label.or(item.result.as_ref()).map(String::as_str));
    name.map_or_else(|| effect.primitive.to_string(), str::to_owned)
}

fn effect_card(effect: &Effect) -> Card {
    let glyph = match effect.primitive {
        Primitive::Bash => "$",
        Primitive::Ask => "?",
        Primitive::Verdict => "!",
        Primitive::Workflow => "▣",
        Primitive::WriteArtifact
        | Primitive::AppendArtifact
        | Primitive::WriteFile
        | Primitive::AppendFile => "▤",
        _ => "○",
    };
    let mut card = match &effect.agent {
        Some(agent) => Card {
            tone: Tone::Agent,
            facts: agent_facts(agent),
            quote: (!effect.subject.is_empty()).then(|| format!("“{}”", effect.subject)),
            ..Card::control(
                "●",
                agent.label.as_ref().map_or("agent".to_owned(), |label| format!("agent {label}")),
            )
        },
        None => Card {
            tone: Tone::Effect,
            ..Card::control(glyph, format!("{} {}", effect.primitive, excerpt(&effect.subject, 80)))
        },
    };
    let notes = [
        (effect.primitive == Primitive::Workflow)
            .then(|| "its steps are known only at run time".to_owned()),
        effect.is_alias.then(|| "called through an alias".to_owned()),
        effect.helper.as_ref().map(|helper| format!("in {helper}()")),
        effect.repeats.as_ref().map(times),
    ];
    card.facts.extend(notes.into_iter().flatten());
    card
}

fn agent_facts(agent: &Agent) -> Vec<String> {
    let facts = [
        agent.backend.clone(),
        Some(agent.model.clone().unwrap_or_else(|| "default model".to_owned())),
        agent.effort.as_ref().map(|effort| format!("{effort} effort")),
        agent.persona.as_ref().map(|persona| format!("as {persona}")),
        Some(if agent.is_read_only { "read-only" } else { "may edit" }.to_owned()),
        agent.has_worktree.then(|| "own worktree".to_owned()),
        agent.phase.as_ref().map(|phase| format!("phase {phase}")),
    ];
    facts.into_iter().flatten().collect()
}
