//! What failed, with a row for each cause, so that a thousand calls refused by one limit read as one.

use std::collections::HashMap;

use maud::{Markup, html};

use super::agents::link;
use super::text::MESSAGE_LIMIT;
use super::{Page, more};
use crate::model::Call;
use crate::model::format::clip;

const MOST_CAUSES: usize = 100;
const MOST_LINKS: usize = 12;

struct Cause<'a> {
    text: &'a str,
    /// `None` for a branch.
    calls: Vec<Option<&'a Call>>,
}

impl Page<'_> {
    pub(super) fn failures(&self) -> Option<Markup> {
        let causes = self.causes();
        (!causes.is_empty()).then(|| {
            html! {
                table { @for cause in causes.iter().take(MOST_CAUSES) { (row(cause)) } }
                (more(causes.len(), MOST_CAUSES))
            }
        })
    }

    fn causes(&self) -> Vec<Cause<'_>> {
        let agents = self.ledger.agents().filter(|(_, standing)| standing.is_failure());
        let agents = agents.map(|(call, _)| {
            (call.error.as_deref().unwrap_or("no cause was recorded"), Some(call))
        });
        let branches = self.ledger.failed_branches().map(|entry| (entry.message.as_str(), None));
        let (mut causes, mut places) = (Vec::<Cause>::new(), HashMap::new());
        for (text, call) in agents.chain(branches) {
            let place = *places.entry(text).or_insert(causes.len());
            match causes.get_mut(place) {
                Some(cause) => cause.calls.push(call),
                None => causes.push(Cause { text, calls: vec![call] }),
            }
        }
        causes
    }
}

fn row(cause: &Cause) -> Markup {
    html! {
        tr {
            td.failed.toned {
                @for call in cause.calls.iter().take(MOST_LINKS) {
                    div { "✗ " @match call { Some(call) => (link(call)), None => "a branch" } }
                }
                (more(cause.calls.len(), MOST_LINKS))
            }
            td { (clip(cause.text, MESSAGE_LIMIT)) }
        }
    }
}
