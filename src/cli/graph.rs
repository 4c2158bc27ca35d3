//! `graph`: a picture of what a workflow will do, or of what a run did.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use moonflow_graphs::draw::{self, Picture, Tone};
use moonflow_graphs::outline::Outline;

use super::check::print_diagnostics;
use super::{Exit, Global};
use crate::catalog::{self, preflight};
use crate::project::input::InputArgs;
use crate::project::{Project, now_ms, terminal};
use crate::store::Store;
use crate::views::Reading;
use crate::views::picture;

/// The width of a text picture that does not go to a terminal.
const PIPED_COLUMNS: u16 = 120;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Draw what a workflow will do, or what a run did
    #[command(visible_alias = "viz")]
    Graph(Graph),
}

#[derive(clap::Args)]
pub struct Graph {
    /// A name, or the path of a file
    #[arg(required_unless_present = "run")]
    workflow: Option<String>,
    #[command(flatten)]
    input: InputArgs,
    /// Draw a run as it was launched, with its counts, states, times, costs and critical path
    #[arg(long, value_name = "RUN", num_args = 0..=1, default_missing_value = "latest", conflicts_with_all = ["workflow", "input_file"])]
    run: Option<String>,
    /// Only phases, fan-outs, loops and agents [default for text that would pass 100 lines]
    #[arg(long)]
    outline: bool,
    /// Every step, however long the drawing
    #[arg(long, conflicts_with = "outline")]
    full: bool,
    /// How to draw it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// The width of the text [default: the terminal's]
    #[arg(long, value_name = "COLUMNS", value_parser = clap::value_parser!(u16).range(20..))]
    width: Option<u16>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Mermaid,
    Dot,
    Svg,
    Json,
}

impl Command {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let (Self::Graph(graph), project) = (self, global.project()?);
        let (full, reading) = graph.subject(&project)?;
        let format = if graph.json { Format::Json } else { graph.format };
        let columns = graph.width.or_else(terminal::columns).unwrap_or(PIPED_COLUMNS).into();
        let is_cut = matches!(format, Format::Text)
            && !graph.full
            && !graph.outline
            && draw::text(&full, None, columns).is_long();
        let outline = if graph.outline || is_cut { full.brief() } else { full };
        let overlay = reading.map(|reading| picture::overlay(&outline, &reading, now_ms()));
        let overlay = overlay.as_ref();
        match format {
            Format::Text => print_picture(&draw::text(&outline, overlay, columns)),
            Format::Mermaid => terminal::print(draw::mermaid(&outline, overlay)),
            Format::Dot => terminal::print(draw::dot(&outline, overlay)),
            Format::Svg => terminal::print(draw::svg(&outline, overlay)),
            Format::Json => terminal::print(draw::json(&outline, overlay)?),
        }?;
        if is_cut {
            terminal::note("This is the outline of a long workflow. --full draws every step.");
        }
        Ok(Exit::Success)
    }
}

impl Graph {
    fn subject(&self, project: &Project) -> Result<(Outline, Option<Reading>)> {
        if let Some(reference) = &self.workflow {
            let (workflow, input) =
                (catalog::resolve(project, reference)?, self.input.read_if_given()?);
            print_diagnostics(preflight::shadowing(project, &workflow).as_slice());
            return Ok((picture::outline_of_workflow(project, &workflow, input)?, None));
        }
        let store = Store::new(project);
        let run = store.find(self.run.as_deref())?;
        let outline = picture::outline_of_run(project, &store, &run)?;
        Ok((outline, Some(Reading::load(&store, &run)?)))
    }
}

fn print_picture(picture: &Picture) -> Result<()> {
    if anstream::AutoStream::choice(&io::stdout()) == anstream::ColorChoice::Never {
        return terminal::print(picture);
    }
    let spans = picture.lines.iter().flat_map(|line| {
        let coloured =
            line.spans.iter().map(|span| format!("{0}{1}{0:#}", style(span.tone), span.text));
        coloured.chain(["\n".to_owned()])
    });
    match io::stdout().write_all(spans.collect::<String>().as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Muted => Style::new().dimmed(),
        Tone::Heading => AnsiColor::Magenta.on_default().bold(),
        Tone::Agent => AnsiColor::Blue.on_default().bold(),
        Tone::Effect | Tone::Active => AnsiColor::Cyan.on_default(),
        Tone::Control => AnsiColor::Yellow.on_default(),
        Tone::Done => AnsiColor::Green.on_default(),
        Tone::Failed => AnsiColor::Red.on_default().bold(),
        Tone::Critical => AnsiColor::Yellow.on_default().bold(),
    }
}
