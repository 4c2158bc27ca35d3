//! The artifacts. They are previewed and never linked, since a browser would run one that is HTML.

use maud::{Markup, html};

use super::text::Room;
use super::{Page, more};
use crate::project::format;
use crate::report::exchange::{is_markdown, preview};
use crate::store::layout::{self, RunFile};

const MOST_ARTIFACTS: usize = 100;
const PREVIEW_BYTES: usize = 160_000;

impl Page<'_> {
    pub(super) fn artifacts(&self) -> Option<Markup> {
        let mut files = layout::files(&self.ledger.run.dir);
        files.retain(|file| file.artifact);
        let mut room = Room::new();
        (!files.is_empty()).then(|| {
            html! {
                @for file in files.iter().take(MOST_ARTIFACTS) {
                    details {
                        summary.row.file {
                            span { code { (file.path.display()) } }
                            span.number.muted { (format::bytes(file.bytes)) }
                        }
                        .body { (self.preview(file, &mut room)) }
                    }
                }
                (more(files.len(), MOST_ARTIFACTS))
            }
        })
    }

    fn preview(&self, file: &RunFile, room: &mut Room) -> Markup {
        html! {
            @match preview(&self.ledger.run.dir.join(&file.path), PREVIEW_BYTES) {
                Err(error) => p.failed.toned { "It cannot be read: " (error) },
                Ok((text, is_whole)) => {
                    @if is_markdown(&file.path) {
                        (room.markdown(&text, PREVIEW_BYTES))
                    } @else {
                        (room.code(&text, PREVIEW_BYTES))
                    }
                    @if !is_whole { p.muted { "The rest is in the file." } }
                }
            }
        }
    }
}
