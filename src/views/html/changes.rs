//! What the run changed in the project's files.

use anyhow::Result;
use maud::{Markup, html};

use super::{Page, more};
use crate::views::changes::{Changes, Line, lines};

const MOST_FILES: usize = 100;
const MOST_LINES: usize = 400;
const LONGEST_LINE: usize = 300;

impl Page<'_> {
    pub(super) fn changes(&self) -> Option<Markup> {
        self.changed_files().unwrap_or_else(|error| {
            Some(html! { p.failed.toned { "They cannot be read: " (format!("{error:#}")) } })
        })
    }

    fn changed_files(&self) -> Result<Option<Markup>> {
        let changes = Changes::load(self.project, self.store, &self.reading.run, None)?;
        let count = changes.files().len();
        if count == 0 {
            return Ok(None);
        }
        // Only the run knew its secret answers, so they cannot be masked here.
        let had_secrets = self.reading.calls.values().any(|call| call.is_secret());
        let secrets = self.secrets();
        Ok(Some(html! {
            @for (file, patch) in changes.files().zip(changes.patches()).take(MOST_FILES) {
                details {
                    summary.row.file {
                        span { code { (file.path) } }
                        span.number.muted { (file.change) }
                    }
                    .body {
                        @if had_secrets || file.path.split('/').any(|it| it.starts_with(".env")) {
                            p.muted { "It may hold a secret, so it is not shown here." }
                        } @else {
                            (shown(&secrets.mask(&patch?)))
                        }
                    }
                }
            }
            (more(count, MOST_FILES))
        }))
    }
}

fn shown(patch: &str) -> Markup {
    html! {
        pre {
            @for (kind, line) in lines(patch).take(MOST_LINES) {
                @let line = crate::model::format::clip(line, LONGEST_LINE);
                @match kind {
                    Line::Heading => span.muted { (line) },
                    Line::Added => ins { (line) },
                    Line::Removed => del { (line) },
                    Line::Same => (line),
                }
                "\n"
            }
        }
        (more(lines(patch).count(), MOST_LINES))
    }
}
