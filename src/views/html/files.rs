//! The artifacts. They are previewed and never linked, since a browser would run one that is HTML.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use maud::{Markup, html};

use super::text::Room;
use super::{Page, more};
use crate::model::{CallKind, format};
use crate::process::Secrets;
use crate::project::layout;
use crate::project::paths::absolute;
use crate::store::Part;
use crate::views::exchange::{is_markdown, preview};

const MOST_ARTIFACTS: usize = 100;
const PREVIEW_BYTES: usize = 160_000;

impl Page<'_> {
    pub(super) fn artifacts(&self) -> Result<Option<Markup>> {
        let mut files = layout::files(&self.reading.run.dir);
        files.retain(|file| file.artifact);
        if files.is_empty() {
            return Ok(None);
        }
        let mut room = Room::new();
        let (withheld, secrets) = (self.written_with_secrets()?, self.secrets());
        Ok(Some(html! {
            @for file in files.iter().take(MOST_ARTIFACTS) {
                details {
                    summary.row.file {
                        span { code { (file.path.display()) } }
                        span.number.muted { (format::bytes(file.bytes)) }
                    }
                    @let path = self.reading.run.dir.join(&file.path);
                    .body {
                        @if withheld.contains(&path) {
                            p.muted { "It holds a secret, so it is not shown here." }
                        } @else {
                            (shown(&path, secrets, &mut room))
                        }
                    }
                }
            }
            (more(files.len(), MOST_ARTIFACTS))
        }))
    }

    /// Only the run knew its secrets, but it masked them in its record of each write.
    fn written_with_secrets(&self) -> Result<HashSet<PathBuf>> {
        let (run, mut paths) = (&self.reading.run, HashSet::new());
        for call in self.reading.calls.values() {
            if matches!(call.kind, CallKind::WriteArtifact | CallKind::AppendArtifact)
                && let Some(request) = self.store.call_value(run, call.id, Part::Request)?
                && request["data"].to_string().contains(Secrets::MASK)
            {
                paths.extend(request["path"].as_str().map(|path| absolute(&run.dir, path)));
            }
        }
        Ok(paths)
    }
}

fn shown(path: &Path, secrets: &Secrets, room: &mut Room) -> Markup {
    html! {
        @match preview(path, PREVIEW_BYTES) {
            Err(error) => p.failed.toned { "It cannot be read: " (error) },
            Ok((text, is_whole)) => {
                @if is_markdown(path) {
                    (room.markdown(&secrets.mask(&text), PREVIEW_BYTES))
                } @else {
                    (room.code(&secrets.mask(&text), PREVIEW_BYTES))
                }
                @if !is_whole { p.muted { "The rest is in the file." } }
            }
        }
    }
}
