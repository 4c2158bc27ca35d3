//! Columns that give way, least needed first, on a narrow screen.

use ratatui::text::{Line, Span};

use crate::dashboard::text::fit_line;
use crate::dashboard::theme::DIM;

const GAP: usize = 2;

#[derive(Clone, Copy)]
pub struct Column {
    title: &'static str,
    /// For one that grows, what it gets before any other does.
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
    /// A growing column takes no more than its cells need. The last holds free text, and takes the rest.
    pub fn new(columns: &[Column], width: usize, rows: &[Vec<Span>]) -> Self {
        let wanted = |place: usize| {
            let cells = rows.iter().filter_map(|row| row.get(place)).map(Span::width);
            let widest = cells.fold(columns[place].title.len(), usize::max);
            if place + 1 == columns.len() { usize::MAX } else { widest }
        };
        let wanted: Vec<_> = (0..columns.len()).map(wanted).collect();
        let narrowest = |(column, wanted): (&Column, &usize)| {
            let least = if column.share > 0 { column.width.min(*wanted) } else { column.width };
            (column.needs <= width).then_some(Column { width: least, ..*column })
        };
        let mut columns: Vec<_> = columns.iter().zip(&wanted).map(narrowest).collect();
        let used: usize = columns.iter().flatten().map(|column| column.width + GAP).sum();
        let (mut spare, mut before) = ((width + GAP).saturating_sub(used), usize::MAX);
        while spare < before {
            before = spare;
            for (column, wanted) in columns.iter_mut().zip(&wanted) {
                let Some(column) = column else { continue };
                let more = column.share.min(wanted.saturating_sub(column.width)).min(spare);
                column.width += more;
                spare -= more;
            }
        }
        Self { columns }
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
