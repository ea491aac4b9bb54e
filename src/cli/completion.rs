//! Shell completion. kubectl runs `kubectl_complete-strimzi` with the words typed so far, and
//! reads one candidate a line, then a directive.

use std::path::Path;
use std::time::Duration;

use clap::{Arg, Args, CommandFactory, FromArgMatches};
use futures::future::join_all;

use super::{Cli, Exit};
use crate::base::failure::Result;
use crate::checks::ALL_CODES;
use crate::cluster::kubeconfig_files::load_kubeconfig;
use crate::cluster::{ConnectionOptions, Session};
use crate::model::Kind;
use crate::model::kind::NAMESPACE;
use crate::ops::target::Target;
use crate::ops::write::edits::restart::RESTARTABLE;
use crate::output::terminal;

const SCRIPT: &str = "#!/bin/sh\nexec kubectl strimzi __complete \"$@\"\n";
const OFFER_FILES: &str = ":0";
const NO_FILES: &str = ":4";
const NO_FILES_NO_SPACE: &str = ":6";
const PATIENCE: Duration = Duration::from_secs(2);

/// Print the script that gives kubectl tab completion for this plugin
///
/// Save it as an executable named kubectl_complete-strimzi on your PATH. It needs kubectl 1.26 or later, with
/// kubectl's own completion set up.
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi completion > ~/.local/bin/kubectl_complete-strimzi
  chmod +x ~/.local/bin/kubectl_complete-strimzi")]
pub struct CompletionArgs {}

pub fn print_script() -> Result<Exit> {
    terminal::print(SCRIPT).map(|()| Exit::Clean)
}

/// The words to complete, when called through the script or under the script's name.
pub fn request() -> Option<Vec<String>> {
    let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let is_named_for_it = Path::new(words.first()?).file_stem()? == "kubectl_complete-strimzi";
    let skipped =
        if is_named_for_it { 1 } else { words.get(1).filter(|word| *word == "__complete").map(|_| 2)? };
    Some(words[skipped..].to_vec())
}

pub async fn answer(words: &[String]) -> Result<Exit> {
    let (partial, typed) = words.split_last().map_or(("", words), |(last, typed)| (last.as_str(), typed));
    let mut root = Cli::command();
    root.build();
    let command = typed.iter().find_map(|word| root.find_subcommand(word)).unwrap_or(&root);
    let flag =
        |word: &str| command.get_arguments().find(|arg| spellings(arg).any(|spelling| spelling == word));
    let awaits_value =
        |word: &str| flag(word).filter(|arg| arg.get_action().takes_values() && !arg.is_require_equals_set());
    let options = connection_options(typed);

    let inline = partial.split_once('=').and_then(|(name, value)| Some((flag(name)?, value)));
    let separate = typed.last().and_then(|word| Some((awaits_value(word)?, partial)));
    let (candidates, partial) = if let Some((arg, value)) = inline.or(separate) {
        (values(arg, &options).await, value)
    } else if partial.starts_with('-') {
        (
            Some(command.get_arguments().filter_map(|arg| Some(format!("--{}", arg.get_long()?))).collect()),
            partial,
        )
    } else if command.has_subcommands() {
        (Some(command.get_subcommands().map(|sub| sub.get_name().to_owned()).collect()), partial)
    } else {
        let is_positional = |index: usize| {
            !typed[index].starts_with('-') && (index == 0 || awaits_value(&typed[index - 1]).is_none())
        };
        let given: Vec<_> = (0..typed.len())
            .filter(|index| is_positional(*index))
            .skip(1)
            .map(|index| typed[index].as_str())
            .collect();
        (Some(positionals(command, &given, partial, &options).await), partial)
    };

    let matching: Option<Vec<_>> =
        candidates.map(|all| all.into_iter().filter(|candidate| candidate.starts_with(partial)).collect());
    let directive = match &matching {
        None => OFFER_FILES,
        Some(found) if !found.is_empty() && found.iter().all(|candidate| candidate.ends_with('/')) => {
            NO_FILES_NO_SPACE
        }
        Some(_) => NO_FILES,
    };
    let lines: String =
        matching.iter().flatten().map(|candidate| format!("{}\n", terminal::safe(candidate))).collect();
    terminal::print(&format!("{lines}{directive}\n")).map(|()| Exit::Clean)
}

pub fn spellings(arg: &Arg) -> impl Iterator<Item = String> {
    arg.get_long()
        .map(|long| format!("--{long}"))
        .into_iter()
        .chain(arg.get_short().map(|short| format!("-{short}")))
}

/// The connection flags among words that are not yet a valid command line.
fn connection_options(typed: &[String]) -> ConnectionOptions {
    let parser =
        ConnectionOptions::augment_args(clap::Command::new("")).no_binary_name(true).ignore_errors(true);
    let known: Vec<String> = parser.get_arguments().flat_map(spellings).collect();
    let is_known = |word: &str| known.iter().any(|flag| word.split('=').next() == Some(flag));
    let is_value =
        |index: usize| index > 0 && known.contains(&typed[index - 1]) && !typed[index].starts_with('-');
    let own = typed
        .iter()
        .enumerate()
        .filter(|(index, word)| is_known(word) || is_value(*index))
        .map(|(_, word)| word);
    let options =
        parser.try_get_matches_from(own).and_then(|matches| ConnectionOptions::from_arg_matches(&matches));
    ConnectionOptions { request_timeout: Some(PATIENCE), verbose: None, ..options.unwrap_or_default() }
}

/// None when the value is a file.
async fn values(arg: &Arg, options: &ConnectionOptions) -> Option<Vec<String>> {
    let kubeconfig = || load_kubeconfig(options).unwrap_or_default();
    let value_name = arg.get_value_names().and_then(|names| names.first()).map(|name| name.as_str());
    Some(match (arg.get_id().as_str(), value_name) {
        (_, Some("PATH" | "FILE" | "DIR")) => return None,
        (_, Some("CODE" | "NAME[:KIND/NAME]")) => ALL_CODES.iter().map(|code| code.name.to_owned()).collect(),
        ("namespace", _) => {
            live_names(options, &[NAMESPACE]).await.into_iter().map(|(_, name)| name).collect()
        }
        ("context" | "contexts", _) => kubeconfig().contexts.into_iter().map(|named| named.name).collect(),
        ("cluster", _) => kubeconfig().clusters.into_iter().map(|named| named.name).collect(),
        ("user", _) => kubeconfig().auth_infos.into_iter().map(|named| named.name).collect(),
        _ => arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect(),
    })
}

async fn positionals(
    command: &clap::Command,
    given: &[&str],
    partial: &str,
    options: &ConnectionOptions,
) -> Vec<String> {
    let Some(arg) = command.get_positionals().next() else { return Vec::new() };
    let kinds = match command.get_name() {
        "explain" if given.is_empty() => return values(arg, options).await.unwrap_or_default(),
        "scale" | "undo" | "history" => Kind::SCALABLE.to_vec(),
        "rebalance" => vec![Kind::Kafka, Kind::NodePool, Kind::Rebalance],
        "restart" => RESTARTABLE.to_vec(),
        "status" | "templates" | "resize" => vec![Kind::Kafka, Kind::NodePool],
        _ => Target::any_kind(),
    };
    let names_of = async |word: &str| {
        live_names(options, Kind::spelled(word).filter(|kind| kinds.contains(kind)).as_slice()).await
    };
    match (given, partial.split_once('/')) {
        ([], Some((word, _))) => {
            names_of(word).await.into_iter().map(|(_, name)| format!("{word}/{name}")).collect()
        }
        ([word], None) => names_of(word).await.into_iter().map(|(_, name)| name).collect(),
        ([], None) => {
            // Topics and users would drown the rest, so they come once their kind is typed.
            let (numerous, few): (Vec<Kind>, Vec<Kind>) = kinds.iter().partition(|kind| kind.is_numerous());
            let live = live_names(options, &few).await;
            let mut words: Vec<String> =
                live.iter().map(|(kind, name)| format!("{}/{name}", kind.singular())).collect();
            if !partial.is_empty() {
                words.extend(live.into_iter().map(|(_, name)| name));
            }
            words.extend(numerous.iter().map(|kind| format!("{}/", kind.singular())));
            words
        }
        _ => Vec::new(),
    }
}

/// Any error gives no candidates: a message would land in the middle of the command line.
async fn live_names(options: &ConnectionOptions, kinds: &[Kind]) -> Vec<(Kind, String)> {
    let Ok(session) = Session::connect(options, |_| {}).await else { return Vec::new() };
    let scope = (kinds != [NAMESPACE]).then(|| session.namespace());
    let served = kinds.iter().filter(|kind| scope.is_none() || session.served.has(**kind));
    let lists = join_all(served.map(|kind| session.list(*kind, scope, None))).await;
    lists.into_iter().flatten().flatten().map(|stored| (stored.id().kind, stored.id().name.clone())).collect()
}
