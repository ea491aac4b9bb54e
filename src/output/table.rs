//! Tables in kubectl's borderless style. No cell is ever broken inside a word.

use comfy_table::{Cell, Color, presets};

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
        let mut inner = comfy_table::Table::new();
        let columns = headers.len();
        inner.load_style(presets::NOTHING);
        if !terminal::has_colour() {
            inner.force_no_tty();
        }

        if shows_headers {
            inner.set_header(headers);
        }
        Self { inner, columns }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.inner.add_row(cells.into_iter().collect::<Vec<_>>());
    }

    /// What a terminal leaves for a last column after these. None in a pipe.
    pub fn room_after<'a>(
        headers: &[&str],
        rows: impl Iterator<Item = &'a [String]> + Clone,
    ) -> Option<usize> {
        let width = |(column, header): (usize, &&str)| {
            rows.clone()
                .map(|row| safe(&row[column]).chars().count())
                .chain([header.len()])
                .max()
                .unwrap_or(0)
                + 2
        };
        Some(terminal::width()?.saturating_sub(headers.iter().enumerate().map(width).sum()))
    }

    pub fn render(mut self) -> String {
        for (index, column) in self.inner.column_iter_mut().enumerate() {
            column.set_padding((0, if index + 1 == self.columns { 0 } else { 2 }));
        }
        self.inner.lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }
}

/// Paragraphs that wrap between words only. In a pipe they make one line.
pub fn wrapped(paragraphs: &[String], room: Option<usize>) -> Cell {
    match room {
        Some(room) => lines(
            paragraphs
                .iter()
                .map(|text| terminal::wrap_to(Some(room), text, "", ""))
                .collect::<String>()
                .lines(),
        ),
        None => cell(paragraphs.join(" ")),
    }
}
