//! The help pages, and what to say to a command line that cannot be parsed.

use std::ffi::OsString;
use std::path::Path;

use clap::error::{ContextKind, ErrorKind};
use clap::{Command, CommandFactory};

use super::{Cli, Exit};
use crate::base::failure::{Failure, Result};
use crate::base::words::{nearest, shell_word};
use crate::output::terminal;

const LOOK: &[&str] = &["status", "warnings", "templates", "history", "wait", "explain"];
const PREVIEW: &[&str] = &["plan"];
const CHANGE: &[&str] =
    &["apply", "patch", "scale", "undo", "rebalance", "resize", "restart", "renew", "pause", "resume"];

const GROUPS: [(&str, &[&str]); 4] = [
    ("Look at a cluster or at files", LOOK),
    ("Preview a change", PREVIEW),
    ("Change a cluster (each takes --dry-run)", CHANGE),
    ("Set up", &["completion"]),
];

const OVERVIEW_ENDING: &str = "\
Upgrade Strimzi:
  kubectl strimzi warnings --upgrade-to 1.2             The route, step by step
  kubectl strimzi warnings --upgrade-to 1.2 -f . --fix  Convert the files

Examples:
  kubectl strimzi status my-cluster
  kubectl strimzi plan -f cluster.yaml
  kubectl strimzi scale kafka/my-cluster --replicas 5 --wait

Exit status:
  0  done, or nothing found at the --fail-on level
  1  refused, found something, or a wait ended badly
  2  could not do the job
";

const COMMAND_PAGE: &str = "\
{about-with-newline}{after-help}

{usage-heading} {usage}

{all-args}

For -n, --context and the other connection flags: kubectl strimzi --help";

/// kubectl's words, each with our command for that job.
const HABITS: &[(&[&str], &str, &str)] = &[
    (&["get", "list", "describe", "show"], "To see a cluster", "status [NAME]"),
    (&["diff"], "To see what a change would do", "plan -f FILE"),
    (&["lint", "validate"], "To check files", "warnings -f FILE"),
    (&["create"], "To check files and then write them", "apply -f FILE"),
    (&["rollout restart"], "For a rolling restart", "restart KIND/NAME"),
    (&["rollout history"], "To see the changes of replica counts", "history KIND/NAME"),
    (&["rollout undo"], "To return to the previous replica count", "undo KIND/NAME"),
    (&["rollout pause"], "To stop the operator for a while", "pause KIND/NAME"),
    (&["rollout resume"], "To let the operator carry on", "resume KIND/NAME"),
    (&["rollout"], "To follow a change to its end", "wait KIND/NAME"),
    (&["logs"], "To see why a pod crashed", "status [NAME]"),
    (&["upgrade"], "For the route to a newer Strimzi", "warnings --upgrade-to 1.2"),
    (&["fix", "convert"], "To see how files would be converted", "warnings --upgrade-to 1.2 -f . --diff"),
];

/// The same command line as `Cli`, laid out for reading.
fn pages() -> Command {
    let mut root = Cli::command();
    root.build();
    let mut overview = String::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for (heading, names) in GROUPS {
        overview += &format!("{heading}:\n");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            overview += &terminal::wrap_to(
                Some(80),
                &about,
                &format!("  {:12}", command.get_name()),
                &" ".repeat(14),
            );
        }
        overview += "\n";
    }
    let template = format!("{overview}{OVERVIEW_ENDING}\nFlags of every command:\n{{options}}");
    root.help_template(template).mut_subcommands(|command| {
        let hide_connection = |arg: clap::Arg| {
            let is_for_the_connection = arg.get_help_heading() == Some("Connection");
            if is_for_the_connection { arg.hide(true) } else { arg }
        };
        command.help_template(COMMAND_PAGE).mut_args(hide_connection)
    })
}

/// Prints the help that was asked for, or fails with a pointer to the right command.
pub fn answer(error: &clap::Error, words: &[OsString]) -> Result<Exit> {
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let is_given = |flag: &str| words.iter().any(|word| word == flag);
    let argument = context(ContextKind::InvalidArg);
    match error.kind() {
        ErrorKind::DisplayHelp => print_help(words),
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            terminal::print(&pages().render_help().to_string())?;
            Err(Failure::new("name a command"))
        }
        ErrorKind::InvalidSubcommand if context(ContextKind::InvalidSubcommand) == "version" => {
            terminal::print(&Cli::command().render_version()).map(|()| Exit::Clean)
        }
        ErrorKind::InvalidSubcommand => Err(no_such_command(&context(ContextKind::InvalidSubcommand), words)),
        ErrorKind::DisplayVersion => error.exit(),
        ErrorKind::UnknownArgument if argument == "--dry-run" && is_given("--fix") => {
            Err(Failure::new("--fix has no --dry-run")
                .hint("To see what it would change, use --diff in its place."))
        }
        ErrorKind::UnknownArgument if Path::new(&argument).exists() => {
            let path = if argument.starts_with('-') { format!("./{argument}") } else { argument.clone() };
            Err(Failure::new(format!("{argument} is a file or a folder"))
                .hint(format!("Name it with -f {}", shell_word(&path))))
        }
        ErrorKind::MissingRequiredArgument if argument.contains("--filename") => {
            let flags = if argument.contains("--helm") { "-f, -k or --helm" } else { "-f or -k" };
            Err(Failure::new("no files were named").hint(format!("Name the files with {flags}.")))
        }
        ErrorKind::MissingRequiredArgument if argument.contains("--from-ref") => {
            Err(Failure::new("without a cluster, there is nothing to compare the files with")
                .hint("Name the old files with --from, or a Git revision with --from-ref."))
        }
        _ => Err(in_own_words(error, words)),
    }
}

/// clap's own message, wrapped like any other, and without its usage line.
fn in_own_words(error: &clap::Error, words: &[OsString]) -> Failure {
    let rendered = error.render().to_string();
    let problem = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let failure = Failure::new(Vec::from_iter(problem.split_whitespace()).join(" "));
    let suggested = error.get(ContextKind::SuggestedArg).or(error.get(ContextKind::SuggestedValue));
    if let Some(meant) = suggested {
        return failure.hint(format!("Did you mean {meant}?"));
    }
    let root = Cli::command();
    let command = words.iter().find_map(|word| root.find_subcommand(word));
    let name = command.map(|command| format!("{} ", command.get_name())).unwrap_or_default();
    failure.hint(format!("For the usage: kubectl strimzi {name}--help"))
}

fn print_help(words: &[OsString]) -> Result<Exit> {
    let page = pages().try_get_matches_from(words).err().map(|help| help.render().ansi().to_string());
    // A target can be two words, but there is only ever one.
    let page = page.unwrap_or_default().replace("TARGET]...", "TARGET]").replace("TARGET>...", "TARGET>");
    terminal::print(&page).map(|()| Exit::Clean)
}

fn no_such_command(word: &str, words: &[OsString]) -> Failure {
    let failure = Failure::new(format!("there is no command \"{word}\""));
    let next = words.iter().skip_while(|typed| *typed != word).nth(1);
    let pair = format!("{word} {}", next.map(|next| next.to_string_lossy()).unwrap_or_default());
    let is_typed = |habit: &&str| *habit == word || *habit == pair;
    if let Some((_, purpose, command)) = HABITS.iter().find(|(habits, ..)| habits.iter().any(is_typed)) {
        return failure.hint(format!("{purpose}: kubectl strimzi {command}"));
    }
    // A guess from the spelling must never lead to a write.
    match nearest(word, LOOK.iter().chain(PREVIEW).copied().chain(["check"])) {
        Some(meant) => failure.hint(format!("Did you mean {meant}?")),
        None => failure.hint("kubectl strimzi --help lists the commands."),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_command_is_in_a_group() {
        let root = Cli::command();
        let declared: BTreeSet<_> = root.get_subcommands().map(Command::get_name).collect();
        assert_eq!(declared, GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect());
    }
}
