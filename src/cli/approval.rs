//! Asking the user, and the start and end of a command that may do so.

use std::io::IsTerminal;

use clap::Args;

use super::args::WriteArgs;
use super::{Exit, writing};
use crate::base::failure::Result;
use crate::cluster::Session;
use crate::cluster::options::zero_as_unlimited;
use crate::ops::report::Report;
use crate::ops::write::pipeline::WriteOptions;
use crate::ops::write::rebalance::{Approver, Driver};
use crate::output;
use crate::output::{View, terminal};

#[derive(Debug, Clone, Copy, Args)]
pub struct Approval {
    /// Approve the rebalance without asking
    #[arg(short, long)]
    pub yes: bool,
}

pub struct Prompt {
    yes: bool,
    view: View,
}

impl Approver for Prompt {
    fn show(&self, plan: &Report) {
        let text = output::plan::preview(plan, self.view);
        if self.view.is_table() {
            // If stdout is gone, printing the result will say so.
            let _ = terminal::print(&text);
        } else {
            text.lines().for_each(terminal::log);
        }
    }

    fn can_approve(&self) -> bool {
        self.yes || std::io::stdin().is_terminal()
    }

    async fn approves(&self, what: &str) -> bool {
        terminal::say(what);
        if self.yes || !self.can_approve() {
            return self.yes;
        }
        terminal::say("Go ahead? Type yes or no.");
        // On a thread of its own, so that Ctrl-C is still heard.
        let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()?.ok()).await;
        answer
            .ok()
            .flatten()
            .is_some_and(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
    }
}

impl Approval {
    pub fn driver<'a>(
        self,
        session: &'a Session,
        options: &'a WriteOptions,
        args: &WriteArgs,
        view: View,
    ) -> Driver<'a, Prompt> {
        // Moving data can take hours.
        let time_left = zero_as_unlimited(args.timeout.unwrap_or_default());
        Driver {
            session,
            options,
            approver: Prompt { yes: self.yes, view },
            time_left,
            report: Report::default(),
        }
    }
}

pub fn conclude(report: &Report, view: View) -> Result<Exit> {
    if view.is_table() {
        terminal::print(&output::plan::render(report, view, false))?;
    }
    writing::finish(report, view)
}
