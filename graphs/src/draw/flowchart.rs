//! The outline as boxes and arrows, for programs that do their own layout.

use super::Tone;
use super::card::{Cards, lane_card};
use crate::outline::{Exit, Item, ItemId, Kind, Lane, Outline};
use crate::overlay::Overlay;
use crate::plan::{NodeId, with_stack};
use crate::words::{excerpt, wrap};

const LABEL_COLUMNS: usize = 44;

pub enum Element {
    Node(Node),
    /// The elements up to the matching `Close` are framed together.
    Open(ItemId),
    Close,
}

pub struct Node {
    pub id: ItemId,
    pub form: Form,
    pub lines: Vec<String>,
    pub tone: Tone,
    pub is_critical: bool,
}

#[derive(Clone, Copy)]
pub enum Form {
    Step,
    Phase,
    Group,
    Choice,
    End,
}

pub struct Arrow {
    pub from: ItemId,
    pub to: ItemId,
    pub label: String,
    /// It shows whose result feeds a call, and not what comes next.
    pub is_data: bool,
}

pub struct Flowchart {
    pub title: String,
    pub elements: Vec<Element>,
    pub arrows: Vec<Arrow>,
}

/// The tail and label of an arrow that leads to whatever comes next.
type LooseEnd = (ItemId, String);

/// A `break`, `continue` or `return` that has not met its target yet.
type Jump = (Exit, Option<NodeId>, ItemId);

/// Fill and outline.
pub fn colours(tone: Tone) -> (&'static str, &'static str) {
    match tone {
        Tone::Agent | Tone::Active => ("#e7f0ff", "#2f6fdb"),
        Tone::Effect => ("#e3f6f5", "#12817d"),
        Tone::Control | Tone::Critical => ("#fff6e0", "#b07400"),
        Tone::Heading => ("#ece6fb", "#6a4bc4"),
        Tone::Done => ("#e4f6e6", "#23843b"),
        Tone::Failed => ("#fde8e8", "#cc2f2f"),
        Tone::Plain | Tone::Muted => ("#f3f4f6", "#8b929c"),
    }
}

impl Flowchart {
    pub fn of(outline: &Outline, overlay: Option<&Overlay>) -> Self {
        let chart =
            Self { title: excerpt(&outline.name, 80), elements: Vec::new(), arrows: Vec::new() };
        let mut builder = Builder { cards: Cards::new(outline, overlay), chart, jumps: Vec::new() };
        builder.sequence(&outline.items, Vec::new());
        builder.chart
    }
}

struct Builder<'a> {
    cards: Cards<'a>,
    chart: Flowchart,
    jumps: Vec<Jump>,
}

fn lane_label(item: &Item, lane: &Lane) -> String {
    let card = lane_card(item, lane);
    excerpt(&format!("{} {}", card.title, card.facts().unwrap_or_default()), 80)
}

impl Builder<'_> {
    fn sequence(&mut self, items: &[Item], ends: Vec<LooseEnd>) -> Vec<LooseEnd> {
        items.iter().fold(ends, |ends, item| with_stack(|| self.item(item, ends)))
    }

    fn connect(&mut self, ends: Vec<LooseEnd>, to: ItemId) {
        self.chart.arrows.extend(ends.into_iter().map(|(from, label)| Arrow {
            from,
            to,
            label,
            is_data: false,
        }));
    }

    fn node(&mut self, item: &Item, form: Form) {
        let card = self.cards.item(item);
        let place = matches!(form, Form::Step).then(|| format!("line {}", item.line));
        let texts = [format!("{} {}", card.glyph, card.title)]
            .into_iter()
            .chain(card.details())
            .chain(place);
        let lines = texts
            .flat_map(|text| wrap(&text, LABEL_COLUMNS).map(str::to_owned).collect::<Vec<_>>())
            .collect();
        let tone = card.outcome.map_or(card.tone, |(tone, _)| tone);
        self.chart.elements.push(Element::Node(Node {
            id: item.id,
            form,
            lines,
            tone,
            is_critical: card.is_critical,
        }));
        let feeds =
            |&from: &ItemId| Arrow { from, to: item.id, label: String::new(), is_data: true };
        self.chart.arrows.extend(item.uses.iter().map(feeds));
    }

    fn item(&mut self, item: &Item, ends: Vec<LooseEnd>) -> Vec<LooseEnd> {
        self.connect(ends, item.id);
        match item.kind {
            Kind::Effect(_) | Kind::Recursion { .. } | Kind::More { .. } => {
                self.node(item, Form::Step)
            }
            Kind::Phase { .. } => self.node(item, Form::Phase),
            Kind::Branch => return self.branch(item),
            Kind::Exit { how, target, .. } => {
                self.node(item, Form::End);
                self.jumps.push((how, target, item.id));
                return Vec::new();
            }
            _ => return self.group(item),
        }
        vec![(item.id, String::new())]
    }

    fn branch(&mut self, item: &Item) -> Vec<LooseEnd> {
        self.node(item, Form::Choice);
        let is_single = item.lanes.len() == 1;
        let label = |lane| if is_single { "then".to_owned() } else { lane_label(item, lane) };
        let mut ends: Vec<_> = item
            .lanes
            .iter()
            .flat_map(|lane| self.sequence(&lane.items, vec![(item.id, label(lane))]))
            .collect();
        if item.lanes.last().is_none_or(|lane| lane.title != "otherwise") {
            ends.push((item.id, "otherwise".to_owned()));
        }
        ends
    }

    fn group(&mut self, item: &Item) -> Vec<LooseEnd> {
        self.chart.elements.push(Element::Open(item.id));
        self.node(item, Form::Group);
        let (start, jumps) = (|label| vec![(item.id, label)], self.jumps.len());
        let mut ends = match (&item.kind, item.lanes.as_slice()) {
            (Kind::Pipeline { .. }, stages) => {
                stages.iter().fold(start(String::new()), |ends, stage| {
                    self.sequence(
                        &stage.items,
                        ends.into_iter().map(|(from, _)| (from, stage.title.clone())).collect(),
                    )
                })
            }
            (Kind::Try, lanes) => self.try_statement(item, lanes),
            (_, []) => start(String::new()),
            (_, [only]) => self.sequence(&only.items, start(String::new())),
            (_, lanes) => lanes
                .iter()
                .flat_map(|lane| self.sequence(&lane.items, start(lane_label(item, lane))))
                .collect(),
        };
        self.chart.elements.push(Element::Close);
        if item.kind == Kind::Loop {
            ends.extend(self.arrivals(jumps, Exit::Continue, Some(item.node)));
            self.connect(ends, item.id);
            ends = start("done".to_owned());
            ends.extend(self.arrivals(jumps, Exit::Break, Some(item.node)));
        } else if item.kind != Kind::Try {
            let is_workflow = matches!(item.kind, Kind::Workflow { .. });
            ends.extend(self.arrivals(
                jumps,
                if is_workflow { Exit::Finish } else { Exit::Return },
                None,
            ));
        }
        ends
    }

    fn try_statement(&mut self, item: &Item, lanes: &[Lane]) -> Vec<LooseEnd> {
        lanes.iter().fold(Vec::new(), |mut ends, lane| match lane.title.as_str() {
            "finally" => self.sequence(&lane.items, ends),
            title => {
                let label = if title == "try" { "" } else { title };
                ends.extend(self.sequence(&lane.items, vec![(item.id, label.to_owned())]));
                ends
            }
        })
    }

    /// Takes the jumps of one kind that were made since there were `since`.
    fn arrivals(&mut self, since: usize, how: Exit, target: Option<NodeId>) -> Vec<LooseEnd> {
        let arrived = self.jumps.extract_if(since.., |jump| (jump.0, jump.1) == (how, target));
        arrived.map(|(.., from)| (from, String::new())).collect()
    }
}
