//! Tables in kubectl's borderless style.

use comfy_table::{Cell, Color, ColumnConstraint, ContentArrangement, Width, presets};

use super::terminal::{self, safe};
use crate::checks::Severity;

pub struct Table {
    inner: comfy_table::Table,
    columns: usize,
}

/// A cell of one or more lines.
pub fn lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Cell {
    let escaped: Vec<String> = lines.into_iter().map(|line| safe(line.as_ref()).into_owned()).collect();
    Cell::new(escaped.join("\n"))
}

/// A blank would shift the columns for awk, so it becomes a dash.
pub fn cell(value: impl ToString) -> Cell {
    let text = value.to_string();
    lines([if text.is_empty() { "-" } else { &text }])
}

pub fn coloured(cell: Cell, severity: Severity) -> Cell {
    cell.fg(match severity {
        Severity::Error => Color::Red,
        Severity::Warning => Color::Yellow,
        Severity::Note => Color::Cyan,
    })
}

impl Table {
    pub fn new(headers: impl IntoIterator<Item = impl AsRef<str>>, shows_headers: bool) -> Self {
        let headers: Vec<Cell> = headers.into_iter().map(|header| lines([header])).collect();
        let (mut inner, columns) = (comfy_table::Table::new(), headers.len());
        inner.load_style(presets::NOTHING);
        if !terminal::has_colour() {
            inner.force_no_tty();
        }
        if let Some(width) = terminal::width() {
            inner.set_width(width as u16).set_content_arrangement(ContentArrangement::Dynamic);
        }
        if shows_headers {
            inner.set_header(headers);
        }
        Self { inner, columns }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.inner.add_row(cells.into_iter().collect::<Vec<_>>());
    }

    /// Lets only the last column wrap, as long as each other one stays within `most` characters.
    pub fn wrap_last_column(&mut self, most: u16) {
        let widths = self.inner.column_max_content_widths();
        let fixed = self
            .inner
            .column_iter_mut()
            .zip(widths)
            .take(self.columns - 1)
            .filter(|_| terminal::width().is_some());
        for (column, width) in fixed {
            column
                .set_constraint(ColumnConstraint::Absolute(Width::Fixed(width.min(most).saturating_add(2))));
        }
    }

    pub fn render(mut self) -> String {
        for (index, column) in self.inner.column_iter_mut().enumerate() {
            column.set_padding((0, if index + 1 == self.columns { 0 } else { 2 }));
        }
        self.inner.lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }
}
