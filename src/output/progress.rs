//! Progress on stderr: live lines on a terminal, and a line for each change in a pipe.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::terminal::{self, safe};
use crate::base::notice::Notice;

thread_local! {
    static DISPLAY: RefCell<Option<Display>> = const { RefCell::new(None) };
}

pub fn show(notice: Notice) {
    DISPLAY.with_borrow_mut(|display| match notice {
        Notice::Remark(text) => terminal::notice(&text),
        Notice::Request(line) => terminal::log(&line),
        Notice::Progress { subject, state } => display.get_or_insert_with(Display::new).set(subject, &state),
        Notice::ProgressEnded => *display = None,
    });
}

struct Display {
    live: Option<MultiProgress>,
    lines: HashMap<String, (String, Option<ProgressBar>)>,
}

impl Display {
    fn new() -> Self {
        let live =
            Some(MultiProgress::new()).filter(|live| std::io::stderr().is_terminal() && !live.is_hidden());
        Self { live, lines: HashMap::new() }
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
}

fn spinner(live: &MultiProgress) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = live.add(ProgressBar::new_spinner().with_style(style));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}

impl Drop for Display {
    fn drop(&mut self) {
        for bar in self.lines.values().filter_map(|(_, bar)| bar.as_ref()) {
            bar.finish_and_clear();
        }
    }
}
