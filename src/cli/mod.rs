//! The command line. One file for each command: its arguments, and its path through the pipeline.

mod apply;
mod args;
mod completion;
mod explain;
mod history;
mod writing;

mod patch;

mod plan;
mod scale;
mod status;

mod templates;
mod undo;
mod warnings;

use clap::{Args, Parser, Subcommand};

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
    after_help = "\
Examples:
  kubectl strimzi warnings -A
  kubectl strimzi scale kafka/my-cluster --replicas 5 --wait
  kubectl strimzi plan --from old/ -f new/

Exit status:
  0  done, or nothing found at the --fail-on level
  1  refused, found something, or a wait ended badly
  2  could not do the job"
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
    Scale(scale::ScaleArgs),
    Patch(patch::PatchArgs),
    Apply(apply::ApplyArgs),
    Undo(undo::UndoArgs),
    Plan(plan::PlanArgs),
    History(history::HistoryArgs),
    #[command(visible_alias = "template")]
    Templates(templates::TemplatesArgs),
    Warnings(warnings::WarningsArgs),
    Status(status::StatusArgs),
    Explain(explain::ExplainArgs),
    Completion(completion::CompletionArgs),
}

pub async fn run() -> Result<Exit> {
    if let Some(words) = completion::request() {
        return completion::answer(&words).await;
    }
    let Cli { command, globals } = Cli::parse();
    match command {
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
