//! What failed, with a row for each cause.

use maud::{Markup, html};

use super::agents::link;
use super::text::MESSAGE_LIMIT;
use super::{Page, more};
use crate::model::format::clip;
use crate::views::failures::Cause;

const MOST_CAUSES: usize = 100;
const MOST_LINKS: usize = 12;

impl Page<'_> {
    pub(super) fn failures(&self) -> Option<Markup> {
        let causes = self.reading.causes();
        (!causes.is_empty()).then(|| {
            html! {
                table { @for cause in causes.iter().take(MOST_CAUSES) { (row(cause)) } }
                (more(causes.len(), MOST_CAUSES))
            }
        })
    }
}

fn row(cause: &Cause) -> Markup {
    html! {
        tr {
            td.failed.toned {
                @for work in [&cause.first].into_iter().chain(&cause.others).take(MOST_LINKS) {
                    div { "✗ " @match work.call { Some(call) => (link(call)), None => "a branch" } }
                }
                (more(1 + cause.others.len(), MOST_LINKS))
            }
            td { (clip(cause.first.error, MESSAGE_LIMIT)) }
        }
    }
}
