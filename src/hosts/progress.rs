//! What a host is told of a run that is going.

use anstyle::Style;
use anyhow::Result;

use super::Host;
use crate::model::LogKind;
use crate::model::format::{clip, count};
use crate::project::terminal::safe_line;
use crate::store::Run;
use crate::views::progress::{self, BOLD, CYAN, DIM, Palette, Row, YELLOW};

const LONGEST_LOG: usize = 160;
const LONGEST_NAME: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Look {
    Plain,
    /// With a bar, and colour unless that is turned off.
    Terminal,
}

impl Host {
    /// A headline, then the latest logs.
    pub fn progress_lines(&self, run: &Run, logs: usize, look: Look) -> Result<Vec<String>> {
        let logs = self.store.last_logs(run, 0, logs)?.into_iter().map(|log| {
            let mark = if log.entry.kind == LogKind::Phase { "◆ " } else { "" };
            vec![(DIM, format!("{mark}{}", clip(&safe_line(&log.entry.message), LONGEST_LOG)))]
        });
        let palette = Palette { colour: look == Look::Terminal && !progress::is_colour_refused() };
        let paint =
            |row: Row| row.iter().map(|(style, text)| palette.paint(*style, text)).collect();
        Ok([headline(run, look)].into_iter().chain(logs).map(paint).collect())
    }

    /// `notes` are what the run said as it started.
    pub fn start_notice(&self, run: &Run, notes: &str) -> String {
        let (limits, view, cancel) =
            (&run.launch.limits, run.command("view"), run.command("cancel"));
        format!(
            "Started {} in the background, with up to {} at once and {} in all.\n{notes}\n\
             Directory: {}\nSee it with {view}; stop it with {cancel}.",
            run.workflow,
            count(limits.concurrency, "agent"),
            limits.max_agents,
            self.project.display_path(&run.dir),
        )
    }
}

/// What matters most comes first, since a narrow window cuts it.
fn headline(run: &Run, look: Look) -> Row {
    let totals = &run.totals;
    let name = |text: &str| clip(&safe_line(text), LONGEST_NAME).into_owned();
    let mut row = vec![(CYAN, format!("{} ", run.icon())), (BOLD, name(&run.workflow))];
    row.extend(totals.phase.as_deref().map(|phase| (Style::new(), format!(" · {}", name(phase)))));
    row.extend((totals.waiting_questions > 0).then(|| (YELLOW, format!(" · {}", run.status()))));
    row.extend(match look {
        Look::Plain => [vec![(DIM, " · ".into())], progress::figures(totals, " agents")].concat(),
        Look::Terminal => {
            [vec![(DIM, " ".into())], progress::bar(totals), progress::figures(totals, "")].concat()
        }
    });
    let details = [
        Some(format!("{}s", run.elapsed_ms() / 1000)),
        Some(format!("{}/{} at work", totals.parallel_agents, run.launch.limits.concurrency)),
        (totals.commands > 0).then(|| count(totals.commands, "command")),
    ];
    row.extend(details.into_iter().flatten().map(|detail| (DIM, format!(" · {detail}"))));
    row
}
