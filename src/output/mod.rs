//! Rendering. Every format of a command comes from the same data.

pub mod access;
pub mod ci;
mod connect;
pub mod data;
pub mod explain;
pub mod finding;
pub mod finding_json;
pub mod fleet;
pub mod footer;
pub mod history;
pub mod markdown;
pub mod overlays;
pub mod plan;
pub mod progress;
pub mod restarts;
pub mod route;
pub mod system;

pub mod status;
pub mod table;
pub mod templates;
pub mod terminal;
pub mod warnings;

use clap::ValueEnum;

use crate::ops::report::Report;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Wide,
    Json,
    Yaml,
    Markdown,
    Sarif,
    Github,
}

#[derive(Debug, Clone, Copy)]
pub struct View {
    pub format: Format,
    pub shows_headers: bool,
}

impl View {
    pub fn is_table(self) -> bool {
        matches!(self.format, Format::Table | Format::Wide)
    }
}

/// A report in any format but the tables, which differ from command to command.
pub fn for_machines(report: &Report, format: Format) -> Option<String> {
    match format {
        Format::Markdown => Some(markdown::render(report)),
        Format::Sarif => Some(data::json(&ci::sarif(report))),
        Format::Github => Some(ci::github(report)),
        _ => data::render(report, format),
    }
}
