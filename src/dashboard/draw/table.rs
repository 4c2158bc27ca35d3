//! Columns that give way, least needed first, on a narrow screen.

use ratatui::text::{Line, Span};

use crate::dashboard::text::fit_line;
use crate::dashboard::theme::DIM;

const GAP: usize = 2;

#[derive(Clone, Copy)]
pub struct Column {
    title: &'static str,
    width: usize,
    /// Its share of the spare room.
    share: usize,
    is_number: bool,
    /// The table's width below which it is left out.
    needs: usize,
}

pub const fn column(title: &'static str, width: usize) -> Column {
    Column { title, width, share: 0, is_number: false, needs: 0 }
}

impl Column {
    pub const fn grows(self, share: usize) -> Self {
        Self { share, ..self }
    }

    pub const fn number(self) -> Self {
        Self { is_number: true, ..self }
    }

    pub const fn needs(self, needs: usize) -> Self {
        Self { needs, ..self }
    }
}

pub struct Table {
    /// `None` for one that is left out.
    columns: Vec<Option<Column>>,
}

impl Table {
    pub fn new(columns: &[Column], width: usize) -> Self {
        let shown = || columns.iter().filter(|column| column.needs <= width);
        let spare = (width + GAP).saturating_sub(shown().map(|column| column.width + GAP).sum());
        let shares = shown().map(|column| column.share).sum::<usize>().max(1);
        let widen = |column: &Column| Column {
            width: column.width + spare * column.share / shares,
            ..*column
        };
        Self {
            columns: columns
                .iter()
                .map(|column| (column.needs <= width).then(|| widen(column)))
                .collect(),
        }
    }

    pub fn last_width(&self) -> usize {
        self.columns.last().copied().flatten().map_or(0, |column| column.width)
    }

    pub fn header(&self) -> Line<'static> {
        let titles = self.columns.iter().map(|column| column.map_or("", |column| column.title));
        self.row(titles.map(|title| Span::styled(title, DIM)))
    }

    pub fn row(&self, cells: impl IntoIterator<Item = impl Into<Line<'static>>>) -> Line<'static> {
        let mut spans = Vec::new();
        for (column, cell) in self.columns.iter().zip(cells) {
            let Some(column) = column else { continue };
            let cell = fit_line(cell.into(), column.width);
            let padding = column.width.saturating_sub(cell.width());
            let before = if column.is_number { padding } else { 0 };
            spans.push(Span::raw(" ".repeat(before + if spans.is_empty() { 0 } else { GAP })));
            spans.extend(cell.spans);
            spans.push(Span::raw(" ".repeat(padding - before)));
        }
        Line::from(spans)
    }
}
