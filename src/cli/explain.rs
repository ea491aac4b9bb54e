use clap::Args;

use super::args::OutputArg;
use super::{Exit, Globals};
use crate::base::failure::Result;
use crate::base::words::nearest;
use crate::checks::rule::Rule;
use crate::checks::rules::all_rules;
use crate::checks::{ALL_CODES, Code};
use crate::output::{data, explain, terminal};

/// Explain a finding's code or a rule, or list the codes
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  kubectl strimzi explain
  kubectl strimzi explain storage-rejected
  kubectl strimzi explain listener-port-duplicate")]
pub struct ExplainArgs {
    /// A finding's code, or the name of a rule
    #[arg(value_name = "CODE", value_parser = parse_name)]
    name: Option<String>,
    #[command(flatten)]
    output: OutputArg,
}

fn parse_name(name: &str) -> Result<String, String> {
    let names = || ALL_CODES.iter().map(|code| code.name).chain(all_rules().map(|rule| rule.name));
    match nearest(name, names()) {
        _ if names().any(|known| known == name) => Ok(name.to_owned()),
        Some(meant) => Err(format!("no such finding code or rule; did you mean {meant}?")),
        None => Err("no such finding code or rule; `kubectl strimzi explain` lists the codes".to_owned()),
    }
}

pub fn run(args: &ExplainArgs, globals: &Globals) -> Result<Exit> {
    let name = args.name.as_deref();
    let is_a_code = ALL_CODES.iter().any(|code| Some(code.name) == name);
    let is_chosen =
        |rule: &&Rule| name.is_none() || name == Some(if is_a_code { rule.code.name } else { rule.name });
    let rules: Vec<_> = all_rules().filter(is_chosen).collect();
    let is_asked_for = |code: &&Code| {
        name.is_none_or(|name| code.name == name) || rules.iter().any(|rule| rule.code == *code)
    };
    let codes: Vec<&Code> = ALL_CODES.iter().copied().filter(is_asked_for).collect();
    let text =
        data::render(&explain::as_data(&codes, &rules), args.output.output).unwrap_or_else(|| match name {
            None => explain::code_table(&codes, !globals.no_headers),
            Some(_) if is_a_code => explain::code_page(codes[0], &rules),
            Some(_) => explain::rule_page(&rules),
        });
    terminal::print(&text).map(|()| Exit::Clean)
}
