//! Progress on stderr: live lines on a terminal, and a line for each change in a pipe.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::terminal::{self, safe};
use crate::model::ResourceId;

pub struct Display {
    live: Option<MultiProgress>,
    lines: HashMap<String, (String, Option<ProgressBar>)>,
}

impl Display {
    pub fn new() -> Self {
        let live =
            Some(MultiProgress::new()).filter(|live| std::io::stderr().is_terminal() && !live.is_hidden());
        Self { live, lines: HashMap::new() }
    }

    pub fn show(&mut self, resource: &ResourceId, message: &str) {
        self.set(resource.to_string(), message);
    }

    pub fn trouble(&mut self, message: &str) {
        self.set("notice".to_owned(), message);
    }

    fn set(&mut self, label: String, message: &str) {
        let line = format!("{label}: {message}");
        let (shown, bar) =
            self.lines.entry(label).or_insert_with(|| (String::new(), self.live.as_ref().map(spinner)));
        match bar {
            _ if *shown == line => {}
            Some(bar) => bar.set_message(safe(&line).into_owned()),
            None => terminal::log(&line),
        }
        *shown = line;
    }

    pub fn finish(self) {
        self.lines.into_values().filter_map(|(_, bar)| bar).for_each(|bar| bar.finish_and_clear());
    }
}

fn spinner(live: &MultiProgress) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = live.add(ProgressBar::new_spinner().with_style(style));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
