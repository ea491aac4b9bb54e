//! The command line. One file for each command: its arguments, and its path through the pipeline.

mod apply;
mod approval;
mod args;
mod completion;
mod explain;
mod help;
mod history;
mod pause;
mod rebalance;
mod renew;
mod resize;
mod restart;
mod wait;
mod watching;
mod writing;

mod patch;

mod plan;
mod scale;
mod status;

mod templates;
mod undo;
mod warnings;

use std::ffi::OsString;

use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::base::failure::Result;
use crate::cluster::{ConnectionOptions, Session};
use crate::output::{Format, View, progress};

/// How a command that did its job ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Clean,
    /// It refused, found something, or its wait ended badly.
    Flagged,
}

impl Exit {
    fn flagged_if(is_flagged: bool) -> Self {
        if is_flagged { Self::Flagged } else { Self::Clean }
    }
}

/// Know what the Strimzi operator will do with an edit, and what it did
#[derive(Debug, Parser)]
#[command(
    name = "kubectl-strimzi",
    bin_name = "kubectl strimzi",
    version,
    max_term_width = 80,
    args_override_self = true
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Debug, Default, Args)]
pub struct Globals {
    /// Print tables without their headers
    #[arg(long, global = true, display_order = 100)]
    no_headers: bool,
    #[command(flatten)]
    connection: ConnectionOptions,
}

impl Globals {
    async fn connect(&self) -> Result<Session> {
        Session::connect(&self.connection, progress::show).await
    }

    fn view(&self, format: Format) -> View {
        View { format, shows_headers: !self.no_headers }
    }

    /// For files that name no namespace, when no cluster is asked.
    fn offline_namespace(&self) -> &str {
        self.connection.namespace.as_deref().unwrap_or("default")
    }
}

#[derive(Debug, Subcommand)]
enum Command {
    Status(status::StatusArgs),
    #[command(visible_alias = "check")]
    Warnings(warnings::WarningsArgs),
    Plan(plan::PlanArgs),
    Apply(apply::ApplyArgs),
    Patch(patch::PatchArgs),
    Scale(scale::ScaleArgs),
    Undo(undo::UndoArgs),
    Rebalance(rebalance::RebalanceArgs),
    Resize(resize::ResizeArgs),
    Restart(restart::RestartArgs),
    Renew(renew::RenewArgs),
    Pause(pause::PauseArgs),
    Resume(pause::ResumeArgs),
    Wait(wait::WaitArgs),
    History(history::HistoryArgs),
    #[command(visible_alias = "template")]
    Templates(templates::TemplatesArgs),
    Explain(explain::ExplainArgs),
    Completion(completion::CompletionArgs),
}

pub async fn run() -> Result<Exit> {
    if let Some(words) = completion::request() {
        return completion::answer(&words).await;
    }
    let words = without_switch_values(std::env::args_os());
    let Cli { command, mut globals } = match Cli::try_parse_from(&words) {
        Ok(cli) => cli,
        Err(error) => return help::answer(&error, &words),
    };
    globals.connection.drop_empty_values();
    match command {
        Command::Rebalance(args) => rebalance::run(args, &globals).await,
        Command::Resize(args) => resize::run(args, &globals).await,
        Command::Renew(args) => renew::run(args, &globals).await,
        Command::Restart(args) => restart::run(args, &globals).await,
        Command::Pause(args) => pause::run(&args.target, &args.write, true, &globals).await,
        Command::Resume(args) => pause::run(&args.target, &args.write, false, &globals).await,
        Command::Wait(args) => wait::run(args, &globals).await,
        Command::Scale(args) => scale::run(args, &globals).await,
        Command::Patch(args) => patch::run(args, &globals).await,
        Command::Apply(args) => apply::run(args, &globals).await,
        Command::Undo(args) => undo::run(args, &globals).await,
        Command::Plan(args) => plan::run(args, &globals).await,
        Command::History(args) => history::run(args, &globals).await,
        Command::Templates(args) => templates::run(args, &globals).await,
        Command::Warnings(args) => warnings::run(args, &globals).await,
        Command::Status(args) => status::run(args, &globals).await,
        Command::Explain(args) => explain::run(&args, &globals),
        Command::Completion(_) => completion::print_script(),
    }
}

/// kubectl takes `--wait=false` and `-A=true`, which scripts use to pass a variable.
fn without_switch_values(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let is_switch = |flag: &str| {
        let root = Cli::command();
        let mut all = root.get_subcommands().chain([&root]).flat_map(clap::Command::get_arguments);
        all.any(|arg| {
            matches!(arg.get_action(), clap::ArgAction::SetTrue)
                && completion::spellings(arg).any(|spelling| spelling == flag)
        })
    };
    let mut kept: Vec<OsString> = Vec::new();
    for word in words {
        match word.to_str().and_then(|word| word.split_once('=')) {
            Some((flag, "true")) if is_switch(flag) => kept.push(flag.into()),
            Some((flag, "false")) if is_switch(flag) => kept.retain(|earlier| earlier != flag),
            _ => kept.push(word),
        }
    }
    kept
}
